//! Gathers the iterations of plain loops into blocks.

use super::inline_indices;
use crate::ir::{Phase, Stmt, Unit, Value};

/// What becomes of the last block of an axis, which may reach past its end.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "gpu"), expect(dead_code))]
pub enum Ragged {
    /// Its loop is shorter.
    Shortened,
    /// Its surplus lanes do nothing.
    Guarded,
    /// As `Guarded`, but the body has its own guard for the innermost axis.
    GuardedOutside,
    /// The body has its own guards for all the axes.
    Unguarded,
}

/// `block` gives the extent of a block on each axis.
pub fn tile(phase: &mut Phase, block: &[u32], ragged: Ragged) {
    let (mut loops, mut inside) = (Vec::new(), Vec::new());
    for (position, (axis, &lanes)) in phase.axes.iter_mut().zip(block).enumerate() {
        let count = axis.range.trip_count();
        let size = Value::usize(lanes.into());
        let blocks = phase.symbols.range("block", count.div_ceil(&size));
        let mut within = phase.symbols.range("lane", size.clone());
        let first = size.times(&blocks.counter.into());
        let iteration = if lanes == 1 {
            first.clone()
        } else {
            first.plus(&within.counter.into())
        };
        match ragged {
            _ if count.modulo(&size).as_u64() == Some(0) => {}
            Ragged::Shortened => within.end = count.minus(&first).min(&size),
            Ragged::Unguarded => {}
            Ragged::GuardedOutside if position + 1 == block.len() => {}
            Ragged::Guarded | Ragged::GuardedOutside => inside.push(iteration.below(&count)),
        }
        phase.body.insert(0, axis.range.bind(&iteration));
        *axis = blocks.into();
        loops.extend((lanes > 1).then_some((within, lanes)));
    }
    let body = Stmt::when(Value::all(inside), std::mem::take(&mut phase.body));
    phase.body = (loops.into_iter().rev()).fold(body, |body, (range, lanes)| {
        vec![Stmt::across_lanes(range, lanes, body)]
    });
    phase.unit = Unit::Block;
    phase.lanes = block.iter().product();
    inline_indices(phase);
}
