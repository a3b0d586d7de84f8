//! Gives each lane of a lane loop or a reduction runs of neighbouring iterations, whose accesses
//! [`vectorise`](super::vectorise) then merges. The first form stays, for rows that are not aligned.

use super::vectorise::{alignment, run_length};
use super::workers::strided;
use crate::analysis::cost::instructions;
use crate::ir::{
    Access, Buffer, BufferId, DivMod, Group, Instruction, Loop, Phase, Range, Reduce, Sharing,
    Space, Stmt, Symbols, Value, Var, contains, rewrite_accesses, rewrite_values, store_all,
    touched,
};
use crate::passes::expand_reductions::expand;
use crate::target::{Gpu, SUBGROUP_WIDTH, Sweep};
use vx_program::scalar::Scalar;

/// Past so many instructions in an iteration, memory does not set the speed.
const LONGEST: u64 = 96;
/// The instructions of the rounds of a reduction whose loads are in flight together.
const BATCH: u64 = 256;
const MOST_LOADS: u64 = 8;
const MOST_RUNS: u64 = 4;
/// Of the tuple that a reduction folds.
const MOST_PARTS: usize = 4;

/// Any lane may run any iteration, unless a tile in registers ties the two.
pub fn widen_lane_loops(phase: &mut Phase, gpu: &Gpu) {
    widen_loops(&mut phase.body, gpu, &mut phase.symbols);
}

fn widen_loops(stmts: &mut Vec<Stmt>, gpu: &Gpu, symbols: &mut Symbols) {
    for mut stmt in std::mem::take(stmts) {
        if let Stmt::For(each) = &stmt
            && stmt.is_lane_loop()
            && let Some((condition, wide)) = in_runs(each, gpu, symbols)
        {
            stmts.extend(Stmt::branch(condition, vec![wide], vec![stmt]));
            continue;
        }
        if stmt.holds_group_code() {
            (stmt.bodies_mut().into_iter()).for_each(|body| widen_loops(body, gpu, symbols));
        }
        stmts.push(stmt);
    }
}

fn in_runs(each: &Loop, gpu: &Gpu, symbols: &mut Symbols) -> Option<(Value, Stmt)> {
    let (range, count) = (&each.range, each.range.trip_count());
    let (run, is_aligned) = runs(range, &each.body, u64::MAX, gpu, symbols)?;
    let is_tied = |buffer: &BufferId| symbols[*buffer].layout.is_distributed();
    if touched(&each.body, |_| true).iter().any(is_tied)
        || count
            .upper_bound()
            .is_some_and(|most| most <= each.width().into())
    {
        return None;
    }
    let length = Value::usize(run);
    let runs = symbols.range("run", count.over(&length));
    let within = symbols.range("within", length.clone());
    let iteration = length
        .times(&runs.counter.into())
        .plus(&within.counter.into());
    let body = symbols.instantiate(&each.body, [(range.counter, range.at(&iteration))]);
    let wide = Stmt::across_lanes(runs, each.width(), vec![Stmt::sequential(within, body)]);
    Some((
        is_aligned.and(&count.modulo(&length).equals(&count.like(0))),
        wide,
    ))
}

/// The length of a run, and the condition under which the runs of a tensor that it touches are aligned.
fn runs(
    range: &Range,
    body: &[Stmt],
    longest: u64,
    gpu: &Gpu,
    symbols: &Symbols,
) -> Option<(u64, Value)> {
    let is_obstacle = |stmt: &Stmt| {
        stmt.is_check()
            || stmt.is_collective()
            || matches!(stmt, Stmt::Instruction(_) | Stmt::Break(_))
    };
    let run = run_length(range.counter, body, gpu, symbols)?.min(longest);
    if run < 2 || contains(body, &is_obstacle) || instructions(body) > LONGEST {
        return None;
    }
    // An access that stayed narrow would be spread over several sectors, so all must merge.
    let moves = |stmt: &Stmt| {
        stmt.element().is_some_and(|access| {
            symbols[access.buffer].space.is_memory()
                && symbols.offset(access).mentions(range.counter)
        })
    };
    let is_nested = |stmt: &Stmt| stmt.bodies().into_iter().any(|body| contains(body, &moves));
    let accesses: Vec<&Access> = body
        .iter()
        .filter(|it| moves(it))
        .filter_map(Stmt::element)
        .collect();
    let conditions = accesses
        .iter()
        .map(|access| alignment(access, range, run, symbols));
    let is_aligned = Value::all(conditions.collect::<Option<Vec<_>>>()?);
    let is_global = accesses
        .iter()
        .any(|access| symbols[access.buffer].space == Space::Global);
    (is_global && !body.iter().any(is_nested)).then_some((run, is_aligned))
}

/// Expands the reductions. Where their order is free, each lane takes runs.
///
/// The stated order gives neighbouring elements to different lanes, so a lane that loads a run folds for several:
/// a part of the block folds all the whole rounds, and hands the results out. A subgroup has no such part.
pub fn widen_reductions(phase: &mut Phase, gpu: &Gpu) {
    let lanes = phase.lanes;
    let block = (phase.axes.last()).map_or(Value::usize(0), |axis| {
        Value::from(axis.range.counter).cast(Scalar::Usize)
    });
    let mut has_free_runs = false;
    phase.flat_map(|stmt, symbols| {
        let Stmt::Reduce(reduce) = stmt else {
            return vec![stmt];
        };
        let in_runs = FreeRuns::of(&reduce, reduce.group.lanes(lanes), gpu, symbols);
        has_free_runs |= in_runs.is_some();
        let whole = reduce.range.end.over(&Value::usize(lanes.into()));
        let longest = 1 << (lanes / SUBGROUP_WIDTH).trailing_zeros().min(4);
        let runs = runs(&reduce.range, &reduce.body, longest, gpu, symbols).filter(|_| {
            reduce.group == Group::Block
                && reduce.accumulators.len() <= MOST_PARTS
                && whole.as_u64().is_none_or(|rounds| rounds > 1)
        });
        let reads_global =
            (touched(&reduce.body, |_| true).iter()).any(|it| symbols[*it].space == Space::Global);
        // Shared memory answers soon, and rows that are not aligned are rare.
        let sweep = Sweep {
            rounds: if runs.is_none() && in_runs.is_none() && reads_global {
                gpu.sweep.rounds
            } else {
                4
            },
            ..gpu.sweep
        };
        expand(
            *reduce,
            lanes,
            sweep,
            symbols,
            &|reduce, partials, narrow, symbols| {
                if let Some(it) = &in_runs {
                    let wide = it.stmt(reduce, partials, symbols);
                    return Stmt::branch(it.is_aligned.clone(), vec![wide], narrow);
                }
                let Some((run, is_aligned)) = runs.clone() else {
                    return narrow;
                };
                let folder = Folder {
                    reduce,
                    lanes,
                    run,
                    whole: whole.clone(),
                };
                Stmt::branch(is_aligned, folder.stmts(partials, &block, symbols), narrow)
            },
        )
    });
    if has_free_runs {
        // ptxas would spill some of a batch to make room for more blocks.
        phase.resident_blocks.get_or_insert(1);
    }
}

/// The whole rounds of a reduction whose order is free.
struct FreeRuns {
    lanes: u32,
    run: u64,
    is_aligned: Value,
    /// The reduction's, with `first` for its counter where all of a run gives the same value.
    body: Vec<Stmt>,
    /// The first iteration of a run.
    first: Var,
}

impl FreeRuns {
    fn of(reduce: &Reduce, lanes: u32, gpu: &Gpu, symbols: &mut Symbols) -> Option<Self> {
        let Reduce { range, .. } = reduce;
        let is_short = (range.end.upper_bound()).is_some_and(|most| most < 2 * u64::from(lanes));
        // A tile in registers ties an iteration to its lane.
        let is_tied = |stmt: &Stmt| {
            stmt.element().is_some_and(|access| {
                !symbols[access.buffer].space.is_memory()
                    && access.any_var(&|var| var == range.counter)
            })
        };
        if reduce.sharing != Sharing::Free || is_short || contains(&reduce.body, &is_tied) {
            return None;
        }
        // Such as the scale that a group of quantised weights shares.
        let (first, mut body) = (symbols.twin(range.counter), reduce.body.clone());
        rewrite_values(&mut body, &|value| match value.as_division()? {
            (dividend, DivMod::Quotient(divisor))
                if dividend.as_var() == Some(range.counter)
                    && divisor.is_multiple_of(gpu.vector_bytes) =>
            {
                Some(value.substitute(dividend, &first.into()))
            }
            _ => None,
        });
        let (run, is_aligned) = runs(range, &body, u64::MAX, gpu, symbols)?;
        Some(Self {
            lanes,
            run,
            is_aligned,
            body,
            first,
        })
    }

    fn stmt(&self, reduce: &Reduce, partials: &[BufferId], symbols: &mut Symbols) -> Stmt {
        let [lanes, length] = [self.lanes.into(), self.run].map(Value::usize);
        let all = symbols.range("lane", lanes.clone());
        let lane = Value::from(all.counter);
        let of_run = |run: Value, symbols: &mut Symbols| {
            let (first, within) = (length.times(&run), symbols.range("within", length.clone()));
            let iteration = first.plus(&within.counter.into());
            let bindings = [(reduce.range.counter, iteration), (self.first, first)];
            let mut body = symbols.instantiate(&self.body, bindings);
            rewrite_accesses(&mut body, &|access| {
                let part = (reduce.accumulators.iter()).position(|it| *it == access.buffer)?;
                Some(Access::new(partials[part], vec![lane.clone()]))
            });
            Stmt::sequential(within, body)
        };
        let count = reduce.range.end.over(&lanes).times(&lanes.over(&length));
        let together = (BATCH / (self.run * instructions(&self.body))).clamp(1, MOST_RUNS);
        let size = lanes.times(&Value::usize(together));
        let batches = symbols.range("batch", count.over(&size));
        let rest = Range {
            start: batches.end.times(&size),
            ..symbols.range("run", count)
        };
        let first = size.times(&batches.counter.into()).plus(&lane);
        let rolled = || [Stmt::from(Instruction::NoUnroll)].into_iter();
        let batch = (0..together)
            .map(|more| of_run(first.plus(&lanes.times(&Value::usize(more))), symbols));
        let mut stmts = vec![Stmt::sequential(batches, rolled().chain(batch).collect())];
        let one = rolled()
            .chain([of_run(rest.counter.into(), symbols)])
            .collect();
        stmts.extend(strided(&rest, &lane, &lanes, one, symbols));
        Stmt::across_lanes(all, self.lanes, stmts)
    }
}

struct Folder<'k> {
    reduce: &'k Reduce,
    lanes: u32,
    run: u64,
    /// The rounds in which every lane has an iteration.
    whole: Value,
}

impl Folder<'_> {
    fn stmts(&self, partials: &[BufferId], block: &Value, symbols: &mut Symbols) -> Vec<Stmt> {
        let [lanes, run] = [self.lanes.into(), self.run].map(Value::usize);
        let mut arrays = |name, space, length: &Value| -> Vec<BufferId> {
            let array = |part: &Value| Buffer {
                space,
                ..Buffer::temporary(name, part.ty(), vec![length.clone()])
            };
            let parts = self.reduce.combiner.identity.iter();
            parts.map(|part| symbols.buffer(array(part))).collect()
        };
        let own = arrays("own", Space::Registers, &run);
        let handed = arrays("handed", Space::Shared, &lanes);

        let all = symbols.range("lane", lanes.clone());
        let (lane, workers) = (Value::from(all.counter), lanes.over(&run));
        let first = lane.modulo(&workers).times(&run);
        let mut work: Vec<Stmt> = own.iter().copied().map(Stmt::Declare).collect();
        work.push(self.along_run(symbols, |within, _| {
            store_all(&own, &[within], &self.reduce.combiner.identity)
        }));
        work.extend(self.rounds(&own, &first, symbols));
        work.push(self.along_run(symbols, |within, symbols| {
            let mut stmts = Vec::new();
            let values = symbols.load_all(&own, std::slice::from_ref(&within), &mut stmts);
            [stmts, store_all(&handed, &[first.plus(&within)], &values)].concat()
        }));
        // Blocks take turns, so that the work does not all fall to one of a multiprocessor's schedulers.
        let is_worker = lane.over(&workers).equals(&block.modulo(&run));
        let work = Stmt::across_lanes(all, self.lanes, Stmt::when(is_worker, work));

        let all = symbols.range("lane", lanes);
        let (lane, mut take) = ([Value::from(all.counter)], Vec::new());
        let values = symbols.load_all(&handed, &lane, &mut take);
        take.extend(store_all(partials, &lane, &values));
        let declared = handed.into_iter().map(Stmt::Declare);
        declared
            .chain([work, Stmt::across_lanes(all, self.lanes, take)])
            .collect()
    }

    fn rounds(&self, own: &[BufferId], first: &Value, symbols: &mut Symbols) -> Vec<Stmt> {
        let Reduce {
            range,
            body,
            accumulators,
            ..
        } = self.reduce;
        let of_round = |round: Value, symbols: &mut Symbols| {
            self.along_run(symbols, |within, symbols| {
                let iteration = round
                    .times(&round.like(self.lanes))
                    .plus(first)
                    .plus(&within);
                let mut body = symbols.instantiate(body, [(range.counter, iteration)]);
                rewrite_accesses(&mut body, &|access| {
                    let part = accumulators.iter().position(|it| *it == access.buffer)?;
                    Some(Access::new(own[part], vec![within.clone()]))
                });
                body
            })
        };
        let loads = body
            .iter()
            .filter(|stmt| stmt.element().is_some_and(|it| !it.indices.is_empty()));
        let most =
            (BATCH / (self.run * instructions(body))).min(MOST_LOADS / loads.count().max(1) as u64);
        // Ever smaller batches take what is left, so that a short row too has several loads in flight.
        let mut done = Value::usize(0);
        let batches = (0..=most.max(1).ilog2()).rev().map(|bits| {
            let size = Value::usize(1 << bits);
            let batches = Range {
                start: done.over(&size),
                ..symbols.range("batch", self.whole.over(&size))
            };
            done = batches.end.times(&size);
            let start = size.times(&batches.counter.into());
            let rounds =
                (0..1 << bits).map(|more| of_round(start.plus(&Value::usize(more)), symbols));
            let body = [Instruction::NoUnroll.into()]
                .into_iter()
                .chain(rounds)
                .collect();
            let is_idle = batches.trip_count().as_u64() == Some(0);
            (!is_idle).then(|| Stmt::sequential(batches, body))
        });
        batches.flatten().collect()
    }

    fn along_run(
        &self,
        symbols: &mut Symbols,
        body: impl FnOnce(Value, &mut Symbols) -> Vec<Stmt>,
    ) -> Stmt {
        let within = symbols.range("within", Value::usize(self.run));
        let body = body(within.counter.into(), symbols);
        Stmt::sequential(within, body)
    }
}
