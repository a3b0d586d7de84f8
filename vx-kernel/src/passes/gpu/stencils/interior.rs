//! A stencil's body as it is away from the edges: with no guards, no clamps and no loops.

use std::collections::BTreeSet;

use super::runs::Runs;
use crate::analysis::affine::Affine;
use crate::analysis::guards::{Guards, Invariants};
use crate::analysis::runs::Run;
use crate::ir::{Loop, Op, Space, Stmt, Symbols, Value, Var, flat_map, size, walk};
use crate::passes::gpu::unroll::unrolled;
use crate::passes::inline_indices::inlined;
use vx_program::scalar::{BinOp, Scalar};

/// The most statements that a loop over a filter's taps is written out to.
const LONGEST_FILTER: u64 = 512;
/// Two columns below this that agree in 32 bits are one, with room to spare for a neighbour's distance.
const NARROW: u64 = 1 << 30;

pub struct Interior {
    /// Over one run. Each access that moves with it stands in the body itself, and its last index is affine.
    pub each: Loop,
    /// Under all of these it does what the source does.
    pub conditions: Vec<Value>,
    /// Whether an access is not aligned with the run.
    pub has_neighbours: bool,
}

impl Interior {
    pub fn of(mut each: Loop, runs: &Runs, symbols: &Symbols) -> Option<Self> {
        let (mut conditions, mut has_neighbours) = (Vec::new(), false);
        // The second round leaves only the clamps to remove.
        for invariants in [Invariants::Assumed, Invariants::Kept] {
            let (guards, body) = Guards::of(&each, Run::of(&each.range), invariants);
            conditions.extend(guards.conditions);
            // A guard that has gone may have been the only way out of a block.
            each.body = inlined(flat_map(body, &mut Stmt::without_idle_block));
        }
        let (run, within) = (Run::of(&each.range), each.range.counter);
        let position = runs.first().plus(&within.into());
        for stmt in &mut each.body {
            let (Stmt::Load(_, access) | Stmt::Store(access, _)) = stmt else {
                continue;
            };
            let tensor = &symbols[access.buffer];
            if tensor.space != Space::Global || !access.any_var(&|var| var == within) {
                continue;
            }
            let index = access.indices.last_mut()?;
            *index = unwrapped(index, &run, &runs.columns.end, &mut conditions);
            let offset = column_offset(index, within)?;
            if Affine::of(index).coefficient(&within.into()) != 1 {
                let widened = position.plus(&position.like(offset));
                through_casts(&index.minus(&widened), within)?.as_constant()?;
                let extents = [tensor.shape.last()?, &runs.first()];
                conditions.extend(extents.map(|it| it.below(&Value::usize(NARROW))));
                *index = widened;
            }
            has_neighbours |= offset % i128::from(runs.length) != 0;
        }
        let mut defined: BTreeSet<Var> = BTreeSet::new();
        walk(&each.body, &mut |stmt| defined.extend(stmt.results()));
        let is_late = |condition: &Value| condition.any_var(&|var| defined.contains(&var));
        (!conditions.iter().any(is_late)).then_some(Self {
            each,
            conditions,
            has_neighbours,
        })
    }
}

/// The constant term of an index that rises by one with the counter. It is right modulo 2^32.
pub fn column_offset(index: &Value, counter: Var) -> Option<i128> {
    let sum = through_casts(index, counter)?;
    let is_near = sum.constant.unsigned_abs() < NARROW.into();
    (is_near && sum.coefficient(&counter.into()) == 1).then_some(sum.constant)
}

/// What the value is congruent to modulo 2^32, if that is affine in the counter.
fn through_casts(value: &Value, counter: Var) -> Option<Affine<Value>> {
    if !value.ty().is_int() || value.ty().bits() < Scalar::U32.bits() {
        return None;
    }
    let own = Affine::of(value);
    let mut sum = Affine::from(own.constant);
    for (term, coefficient) in &own.terms {
        let part = match term.as_apply().filter(|_| term.mentions(counter)) {
            None => term.clone().into(),
            Some((Op::Cast, [inner])) => through_casts(inner, counter)?,
            Some(_) => return None,
        };
        sum = sum.plus_times(*coefficient, &part)?;
    }
    Some(sum)
}

/// The index away from the edge, where it chooses another column there or wraps round to the other `end`.
fn unwrapped(index: &Value, run: &Run, end: &Value, conditions: &mut Vec<Value>) -> Value {
    let moves = |value: &Value| value.mentions(run.counter);
    let Some((op, args)) = index.as_apply().filter(|_| moves(index)) else {
        return index.clone();
    };
    let inside = match (op, args) {
        (Op::Select, [condition, then, otherwise]) => {
            // The other arm is a constant or the column itself.
            let rank = |arm: &Value| (moves(arm), arm.size());
            let truth = rank(then) > rank(otherwise);
            let arm = if truth { then } else { otherwise };
            run.throughout(condition, truth).map(|it| (it, arm.clone()))
        }
        (Op::Binary(BinOp::Rem), [sum, divisor]) if divisor == end && !end.ty().is_signed() => {
            let offset = Affine::of(sum);
            let free = match divisor.as_int() {
                Some(end) if 2 * offset.constant > end => Some(offset.offset(-end)),
                None if offset.coefficient(end) == 1 => Some(offset.minus(&Affine::of(end))),
                _ => None,
            };
            let (free, is_exact) = match free.flatten() {
                Some(free) => {
                    let free = free.varying(end.ty()).plus(&end.like(free.constant));
                    (free.clone(), free.at_most(sum))
                }
                None => (sum.clone(), true.into()),
            };
            let holds = run.throughout(&free.below(end).and(&is_exact), true);
            holds.map(|it| (it, free))
        }
        _ => None,
    };
    match inside {
        Some((holds, inside)) => {
            conditions.push(holds);
            unwrapped(&inside, run, end, conditions)
        }
        None => {
            let args = args.iter().map(|it| unwrapped(it, run, end, conditions));
            Value::apply(op, args.collect(), index.ty())
        }
    }
}

pub fn without_short_loops(body: Vec<Stmt>, symbols: &mut Symbols) -> Vec<Stmt> {
    inlined(flat_map(body, &mut |stmt| match &stmt {
        Stmt::For(each)
            if let Some(count) = each.count()
                && count.saturating_mul(size(&each.body).max(1)) <= LONGEST_FILTER =>
        {
            unrolled(each, count, symbols)
        }
        _ => vec![stmt],
    }))
}
