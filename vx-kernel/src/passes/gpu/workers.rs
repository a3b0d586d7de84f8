//! Which iterations of a parallel loop one lane, one subgroup or one block runs.

use crate::analysis::cost::instructions;
use crate::ir::{Access, Instruction, Range, Stmt, Symbols, Value};
use vx_program::scalar::Scalar;

/// Some lanes or subgroups that share a loop.
#[derive(Clone)]
pub struct Workers {
    /// Which of them this one is. It is a `u32`, so LLVM knows that little computed from it wraps.
    pub me: Value,
    pub count: u32,
}

impl Workers {
    /// Each group of `size` neighbours as one worker, and the lanes within such a group.
    pub fn grouped(&self, size: u32) -> (Workers, Workers) {
        let groups = Workers {
            me: self.me.over(&self.me.like(size)),
            count: self.count.div_ceil(size),
        };
        let within = Workers {
            me: self.me.modulo(&self.me.like(size)),
            count: size,
        };
        (groups, within)
    }

    pub fn index(&self) -> Value {
        self.me.cast(Scalar::Usize)
    }

    pub fn is_among_first(&self, count: u32) -> Value {
        Value::from(count >= self.count).or(&self.me.below(&self.me.like(count)))
    }

    /// Runs `body` on the first `count` of them only.
    pub fn first(&self, count: u32, body: Vec<Stmt>) -> Vec<Stmt> {
        Stmt::when(self.is_among_first(count), body)
    }

    /// Worker `w` of `width` runs the iterations `w`, `w + width`, and so on.
    pub fn share(
        &self,
        range: &Range,
        width: u32,
        body: Vec<Stmt>,
        symbols: &mut Symbols,
    ) -> Vec<Stmt> {
        let count = range.trip_count();
        let size = Value::usize(width.into());
        let has_one_round = count.upper_bound().is_some_and(|most| most <= width.into());
        let bound = |iteration: &Value, body| [vec![range.bind(iteration)], body].concat();
        match count.as_u64() {
            Some(count) if has_one_round => self.first(count as u32, bound(&self.index(), body)),
            None if has_one_round => {
                Stmt::when(self.index().below(&count), bound(&self.index(), body))
            }
            None => self.first(
                width,
                in_batches(range, &self.index(), &size, body, symbols),
            ),
            Some(constant) => {
                let rounds = symbols.range("round", count.div_ceil(&size));
                let iteration = size.times(&rounds.counter.into()).plus(&self.index());
                let is_inside =
                    Value::from(constant.is_multiple_of(width.into())).or(&iteration.below(&count));
                self.first(
                    width,
                    vec![Stmt::sequential(
                        rounds,
                        Stmt::when(is_inside, bound(&iteration, body)),
                    )],
                )
            }
        }
    }
}

/// Runs the iterations `first`, `first + stride`, and so on.
pub fn strided(
    range: &Range,
    first: &Value,
    stride: &Value,
    body: Vec<Stmt>,
    symbols: &mut Symbols,
) -> Vec<Stmt> {
    let next = symbols.cell("next", Scalar::Usize);
    let done = symbols.label();
    let mut step = Vec::new();
    let iteration = symbols.load(Access::cell(next), &mut step);
    step.extend(Stmt::when(
        range.trip_count().at_most(&iteration),
        vec![Stmt::Break(done)],
    ));
    step.extend([
        Stmt::set(next, stride.plus(&iteration)),
        range.bind(&iteration),
    ]);
    step.extend(body);
    vec![
        Stmt::Declare(next),
        Stmt::set(next, first.clone()),
        Stmt::Block(done, vec![Stmt::Repeat(step)]),
    ]
}

/// As [`strided`]. A short body runs several iterations at a time, so that their loads are in flight together.
fn in_batches(
    range: &Range,
    first: &Value,
    stride: &Value,
    body: Vec<Stmt>,
    symbols: &mut Symbols,
) -> Vec<Stmt> {
    let Some(batch) = batch(&body) else {
        return strided(range, first, stride, body, symbols);
    };
    let length = stride.times(&Value::usize(batch));
    let batches = symbols.range("batch", range.trip_count().over(&length));
    let start = length.times(&batches.counter.into()).plus(first);
    let bound = |iteration: Value| [&[range.bind(&iteration)], &body[..]].concat();
    let copies = (0..batch).flat_map(|number| {
        symbols.instantiate(&bound(start.plus(&stride.times(&Value::usize(number)))), [])
    });
    let rest = batches.end.times(&length).plus(first);
    // ptxas would multiply the copies again, and spill for it.
    let rolled = || [Stmt::from(Instruction::NoUnroll)].into_iter();
    let mut stmts = vec![Stmt::sequential(batches, rolled().chain(copies).collect())];
    stmts.extend(strided(
        range,
        &rest,
        stride,
        rolled().chain(body).collect(),
        symbols,
    ));
    stmts
}

/// How many iterations are worth their copies of the body, which may be a loop over one run of neighbours.
fn batch(body: &[Stmt]) -> Option<u64> {
    const MOST: u64 = 8;
    const MOST_RUNS: u64 = 4;
    const INSTRUCTIONS: u64 = 192;
    const LOADED_BYTES: u64 = 96;
    let (most, repeats, body) = match body {
        [Stmt::For(run)] => (MOST_RUNS, run.range.trip_count().as_u64()?, &run.body[..]),
        _ => (MOST, 1, body),
    };
    let batch = INSTRUCTIONS / instructions(body).saturating_mul(repeats).max(1);
    let loads = body
        .iter()
        .filter(|stmt| matches!(stmt, Stmt::Load(_, from) if !from.indices.is_empty()));
    let loaded: u64 = loads
        .flat_map(Stmt::results)
        .map(|var| var.ty.bytes())
        .sum();
    let batch = batch.min(LOADED_BYTES / loaded.saturating_mul(repeats).max(1));
    let is_flat = body.iter().all(|stmt| stmt.bodies().is_empty());
    (is_flat && batch > 1).then(|| 1 << batch.min(most).ilog2())
}

/// As [`strided`], for a loop that seldom runs.
///
/// LLVM would give each address in it a counter of its own, set up in the loops outside. That costs
/// registers and instructions even where this loop never runs, so its own counter is made opaque.
pub fn seldom_repeated(
    range: &Range,
    first: &Value,
    stride: &Value,
    body: Vec<Stmt>,
    symbols: &mut Symbols,
) -> Vec<Stmt> {
    let plain = symbols.range("iteration", range.trip_count());
    let result = symbols.twin(plain.counter);
    let start = [
        Instruction::NoUnroll.into(),
        Instruction::Opaque {
            result,
            value: plain.counter.into(),
        }
        .into(),
        range.bind(&result.into()),
    ];
    strided(&plain, first, stride, [&start[..], &body].concat(), symbols)
}

/// Whether it is a loop that [`seldom_repeated`] has made, or the rest of one in batches.
pub fn is_seldom(stmt: &Stmt) -> bool {
    let is_mark = |it: &Stmt| matches!(it, Stmt::Instruction(Instruction::NoUnroll));
    matches!(stmt, Stmt::Repeat(body) if body.iter().any(is_mark))
}
