//! Stencils in plain loops: those that read a row at constant distances from their own column.
//!
//! In each of a few turns, a lane takes an aligned run of columns. If every guard goes its usual way throughout
//! the run, the lane is *interior*: it runs the body without them, on [`windows`] of the rows. Afterwards the
//! lanes of a row share out what the others have left, one column each.

mod bounds;
mod interior;
mod runs;
mod windows;

use super::grid::row_lanes;
use super::read_only::mark_read_only;
use super::vectorise::merged;
use crate::analysis::affine::Affine;
use crate::analysis::cost::instructions;
use crate::ir::{
    Access, Axis, Instruction, Loop, Phase, Stmt, Symbols, Value, Var, contains, walk_mut,
};
use crate::passes::inline_indices::inlined;
use crate::target::{Gpu, SUBGROUP_WIDTH};
use interior::Interior;
use runs::{Runs, Turns, has_iteration};
use vx_program::scalar::Scalar;
use windows::{Row, Windows};

/// The most instructions in a run, which is written out.
const LARGEST: u64 = 2048;
/// Enough for all the turns of a block.
const MANY_ROWS: u64 = 32;

/// Every lane of the grid must then run the body, which has its own guards.
pub fn in_windows(phase: &mut Phase, gpu: &Gpu) -> Option<()> {
    // A lane that faulted would miss the ballots.
    if !phase.lanes.is_multiple_of(SUBGROUP_WIDTH) || contains(&phase.body, &Stmt::is_check) {
        return None;
    }
    let mut rewritten = phase.clone();
    mark_read_only(&mut rewritten);
    let stencil = Stencil::of(&mut rewritten, gpu)?;
    rewritten.body = stencil.stmts(&mut rewritten.axes, &mut rewritten.symbols);
    // ptxas would recompute or spill to make room for more blocks.
    rewritten.resident_blocks = Some(1);
    *phase = rewritten;
    Some(())
}

struct Stencil {
    runs: Runs,
    row: Row,
    /// The source's body, for one column.
    plain: Vec<Stmt>,
    /// What an interior lane does with its run.
    wide: Vec<Stmt>,
    /// A lane is interior if all of these hold.
    conditions: Vec<Value>,
    /// Whether the outer axes have this iteration.
    has_row: Value,
}

impl Stencil {
    /// Makes each axis count from 0, and the innermost one count runs.
    fn of(phase: &mut Phase, gpu: &Gpu) -> Option<Self> {
        let (symbols, (innermost, outer)) = (&mut phase.symbols, phase.axes.split_last_mut()?);
        let (mut has_row, mut counters) = (Value::from(true), Vec::new());
        for axis in outer {
            let rows = symbols.range("row", axis.range.trip_count());
            let row = Value::from(rows.counter);
            has_row = has_row.and(&has_iteration(&axis.range, &row, 0));
            counters.push(rows.counter);
            phase.body.insert(0, axis.range.bind(&row));
            axis.range = rows;
        }
        let plain = inlined(std::mem::take(&mut phase.body));
        let straight = interior::without_short_loops(plain.clone(), symbols);
        let runs = Runs::of(&innermost.range, &straight, gpu, symbols)?;
        let width = match counters[..] {
            [] => SUBGROUP_WIDTH,
            _ => row_lanes(&runs.range),
        };
        counters.push(runs.counter());
        innermost.range = runs.range.clone();

        let within = symbols.range("within", Value::usize(runs.length));
        let bound = runs.bind(&runs.first().plus(&within.counter.into()));
        let each = Loop::new(within, None, inlined([vec![bound], straight].concat()));
        let mut interior = Interior::of(each, &runs, symbols)?;
        let size = runs.length * instructions(&interior.each.body);
        if size > LARGEST || width < 2 || runs.skipped == 0 && !interior.has_neighbours {
            return None;
        }

        let [lane, members] = ["lane", "members"].map(|name| symbols.var(name, Scalar::U32));
        let row = Row {
            lane,
            members,
            width,
        };
        let windows = Windows::take_from(&mut interior.each, &row, gpu, symbols)?;
        let (is_aligned, wide) = merged(&interior.each, gpu, symbols)?;
        let moves = |access: &Access| access.any_var(&|var| var == runs.counter());
        if contains(&wide, &|stmt| stmt.element().is_some_and(moves)) {
            return None;
        }
        let own = [
            has_row.clone(),
            runs.is_whole(),
            windows.are_aligned,
            is_aligned,
        ];
        let condition = Value::all(own.into_iter().chain(interior.conditions));
        Some(Self {
            wide: with_shared_offsets([windows.stmts, wide].concat(), &moves, &counters, symbols),
            conditions: bounds::tightest(&condition, &counters),
            runs,
            row,
            plain,
            has_row,
        })
    }

    fn stmts(self, axes: &mut [Axis], symbols: &mut Symbols) -> Vec<Stmt> {
        let (runs, row) = (&self.runs, &self.row);
        // Rows are the better way to take turns, since the cache then has most of what a turn reads.
        let has_many = |axis: &Axis| axis.range.end.as_u64().is_none_or(|it| it >= MANY_ROWS);
        let (axis, width) = match axes {
            [.., rows, _] if row.width == SUBGROUP_WIDTH && has_many(rows) => (&mut rows.range, 1),
            [.., columns] => (&mut columns.range, row.width),
            [] => unreachable!("a stencil has an axis"),
        };
        let (turns, walked) = (Turns::of(axis, width, symbols), axis.counter);
        // A subgroup that is past the last row leaves at once.
        let is_busy = Value::from(walked == runs.counter()).or(&turns.first.below(&axis.end));
        *axis = turns.lanes.clone();

        let (mut stmts, mut turn) = (
            vec![Instruction::LaneIndex { result: row.lane }.into()],
            Vec::new(),
        );
        let (varying, fixed): (Vec<Value>, Vec<Value>) =
            (self.conditions.iter().cloned()).partition(|it| it.mentions(walked));
        let fixed = symbols.named("fits", Value::all(fixed), &mut stmts);
        let is_interior = Value::all(varying.iter().cloned()).and(&fixed);
        let voters = if varying.iter().any(|it| it.mentions(runs.counter())) {
            row.members
        } else {
            // Each turn then has these lanes, or none.
            stmts.push(ballot(row.members, fixed));
            symbols.twin(row.members)
        };
        let (always, everyone) = (
            symbols.cell("always", Scalar::U32),
            Value::int(u32::MAX, Scalar::U32),
        );
        stmts.extend([Stmt::Declare(always), Stmt::set(always, everyone.clone())]);
        turn.push(ballot(voters, is_interior.clone()));
        let so_far = symbols.load(Access::cell(always), &mut turn);
        turn.push(Stmt::set(always, so_far.and(&voters.into())));
        turn.extend(Stmt::when(is_interior.clone(), self.wide));
        stmts.extend(turns.each(turn, symbols));

        // The edges come last, so that they take no registers from the interior.
        let owners = symbols.var("owners", Scalar::U32);
        let has_run = Value::from(runs.counter()).below(&runs.range.end);
        let mut turn = vec![ballot(
            owners,
            Value::all([is_interior.not(), self.has_row, has_run]),
        )];
        let rest = runs.rest(row, &owners.into(), self.plain, symbols);
        turn.extend(Stmt::when(
            Value::from(owners).differs(&everyone.like(0)),
            rest,
        ));
        let always = symbols.load(Access::cell(always), &mut stmts);
        stmts.extend(Stmt::when(
            always.differs(&everyone),
            turns.each(turn, symbols),
        ));
        Stmt::when(is_busy, stmts)
    }
}

fn ballot(result: Var, condition: Value) -> Stmt {
    Instruction::Ballot { result, condition }.into()
}

/// Writes each access that `moves` as an offset from its tensor's start, whose part that depends on the grid is
/// opaque. LLVM would otherwise set up a pointer for each, which takes more than a few turns win back.
fn with_shared_offsets(
    mut stmts: Vec<Stmt>,
    moves: &dyn Fn(&Access) -> bool,
    counters: &[Var],
    symbols: &mut Symbols,
) -> Vec<Stmt> {
    let mut shared: Vec<(Value, Var)> = Vec::new();
    walk_mut(&mut stmts, &mut |stmt| {
        for (access, _) in stmt.accesses_mut().into_iter().filter(|it| moves(it.0)) {
            let mut rest = Affine::of(&symbols.offset(access));
            let mut own = Affine::from(0);
            own.terms.extend(
                (rest.terms)
                    .extract_if(.., |(term, _)| term.any_var(&|var| counters.contains(&var))),
            );
            let own = own.varying(Scalar::Usize);
            let known = shared.iter().find(|it| it.0 == own).map(|it| it.1);
            let start = known.unwrap_or_else(|| symbols.var("offset", Scalar::Usize));
            shared.extend(known.is_none().then_some((own, start)));
            let offset = Value::from(start).plus(&rest.varying(Scalar::Usize));
            access.indices.fill(Value::usize(0));
            access.indices.pop();
            access
                .indices
                .push(offset.plus(&offset.like(rest.constant)));
        }
    });
    let opaque = |(value, result)| Instruction::Opaque { result, value }.into();
    shared.into_iter().map(opaque).chain(stmts).collect()
}
