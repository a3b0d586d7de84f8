//! Which iterations of the grid's loops each block runs.

use super::stencils::in_windows;
use super::vectorise::run_length;
use super::workers::{seldom_repeated, strided};
use crate::analysis::cost::instructions;
use crate::ir::{Axis, Phase, Range, Stmt, Symbols, Unit, Value};
use crate::passes::tiling::{Ragged, tile};
use crate::target::{Gpu, SUBGROUP_WIDTH};
use vx_program::scalar::Scalar;

const MOST_AXES: usize = 3;
/// A loop of so many iterations, and of at most so many instructions in each, is bound by memory.
const LONG: u64 = 1 << 16;
const SHORT: u64 = 8;
/// The same for a body with no branch, and for a run of it.
const STRAIGHT: u64 = 40;
const STRAIGHT_RUN: u64 = 160;

/// Gives each iteration of plain loops a lane. Neighbouring lanes take neighbours on the innermost axis.
pub fn tile_grid(phase: &mut Phase, gpu: &Gpu) {
    if phase.unit == Unit::Block {
        return;
    }
    share_ragged_rows(phase);
    while phase.axes.len() > MOST_AXES {
        fuse_outer_axes(phase);
    }
    let ragged = if in_windows(phase, gpu).is_some() {
        Ragged::Unguarded
    } else if in_pairs_of_runs(phase, gpu).is_some() {
        return;
    } else {
        in_runs(phase, gpu).map_or(Ragged::Guarded, |()| Ragged::GuardedOutside)
    };
    let mut block = vec![1; phase.axes.len()];
    let mut left = phase.lanes;
    for (position, axis) in phase.axes.iter().enumerate().rev() {
        let wanted = row_lanes(&axis.range);
        let is_innermost = position + 1 == block.len();
        let takes_the_rest = position == 0 || !is_innermost && wanted == SUBGROUP_WIDTH;
        block[position] = if takes_the_rest {
            left
        } else {
            wanted.min(left)
        };
        left /= block[position];
    }
    tile(phase, &block, ragged);
    // The hardware's first axis is the one that moves fastest.
    phase.axes.reverse();
}

/// How many neighbouring lanes share an axis that has another around it.
pub fn row_lanes(range: &Range) -> u32 {
    let count = range.trip_count().as_u64().unwrap_or(u64::MAX);
    count.min(SUBGROUP_WIDTH.into()).next_power_of_two() as u32
}

fn share_ragged_rows(phase: &mut Phase) {
    if let Some(lanes) = phase.ragged_axis.take()
        && let Some(Stmt::For(row)) = phase.body.pop_if(|last| matches!(last, Stmt::For(_)))
    {
        let columns = phase.symbols.range("column", lanes);
        phase.body.extend(strided(
            &row.range,
            &columns.counter.into(),
            &columns.end,
            row.body,
            &mut phase.symbols,
        ));
        phase.axes.push(columns.into());
    }
}

fn fuse_outer_axes(phase: &mut Phase) {
    let (outer, inner) = (phase.axes.remove(0).range, &mut phase.axes[0].range);
    let length = inner.trip_count();
    // A product that wrapped could be small enough to launch.
    let rows = outer
        .trip_count()
        .min(&Value::usize(u64::MAX).over(&length));
    let fused = phase.symbols.range("fused", rows.times(&length));
    let point = Value::from(fused.counter);
    phase.body.splice(
        ..0,
        [
            outer.bind(&point.over(&length)),
            inner.bind(&point.modulo(&length)),
        ],
    );
    *inner = fused;
}

/// Gives a lane as many neighbouring iterations as fill one wide access.
fn in_runs(phase: &mut Phase, gpu: &Gpu) -> Option<()> {
    let range = &mut phase.axes.last_mut()?.range;
    let length = Value::usize(run_length(range.counter, &phase.body, gpu, &phase.symbols)?);
    let runs = phase
        .symbols
        .range("run", range.trip_count().div_ceil(&length));
    let within = phase.symbols.range("within", length.clone());
    let iteration = length
        .times(&runs.counter.into())
        .plus(&within.counter.into());
    let body = [
        vec![range.bind(&iteration)],
        std::mem::take(&mut phase.body),
    ]
    .concat();
    let body = Stmt::when(iteration.below(&range.trip_count()), body);
    phase.body = vec![Stmt::sequential(within, body)];
    *range = runs;
    Some(())
}

/// In one long loop of little work, a lane takes a second run, a block's width further on. That halves the
/// cost of finding its place, and doubles the loads in flight. Only the last block has guards.
fn in_pairs_of_runs(phase: &mut Phase, gpu: &Gpu) -> Option<()> {
    let ([Axis { range, .. }], symbols) = (&mut phase.axes[..], &mut phase.symbols) else {
        return None;
    };
    let (count, body) = (range.trip_count(), &phase.body);
    let (length, work) = (
        run_length(range.counter, body, gpu, symbols)?,
        instructions(body),
    );
    let is_straight = body.iter().all(|stmt| stmt.bodies().is_empty());
    let is_short =
        work <= SHORT || is_straight && work <= STRAIGHT && length * work <= STRAIGHT_RUN;
    if count.as_u64().is_some_and(|it| it < LONG) || !is_short {
        return None;
    }
    let length = Value::usize(length);
    let lanes = symbols.range("lane", Value::usize(phase.lanes.into()));
    let width = lanes.end.times(&length);
    let size = width.times(&Value::usize(2));
    let blocks = symbols.range("block", count.div_ceil(&size));
    let [block, lane] = [&blocks, &lanes].map(|it| Value::from(it.counter));
    let first = size.times(&block);
    let at = |position: &Value, symbols: &mut Symbols| {
        symbols.instantiate(body, [(range.counter, range.at(&first.plus(position)))])
    };
    let runs = [Value::usize(0), width].map(|start| {
        let within = symbols.range("within", length.clone());
        let body = at(
            &start
                .plus(&length.times(&lane))
                .plus(&within.counter.into()),
            symbols,
        );
        Stmt::sequential(within, body)
    });
    let rest = symbols.range("rest", count.minus(&first));
    let ragged = seldom_repeated(
        &rest,
        &lane,
        &lanes.end,
        at(&rest.counter.into(), symbols),
        symbols,
    );
    let body = Stmt::branch(block.below(&count.over(&size)), runs.into(), ragged);
    phase.body = vec![Stmt::across_lanes(lanes, phase.lanes, body)];
    phase.unit = Unit::Block;
    *range = blocks;
    Some(())
}

/// Makes each axis count its blocks from 0. Where the source caps them, each runs several iterations.
pub fn stride_blocks(phase: &mut Phase) {
    for axis in phase.axes.iter_mut().rev() {
        let mut blocks = phase.symbols.range("block", axis.range.trip_count());
        let block = Value::from(blocks.counter);
        let body = std::mem::take(&mut phase.body);
        phase.body = match &axis.most {
            Some(most) => {
                let at_least_one = most.below(&most.like(1)).select(&most.like(1), most);
                blocks.end = blocks.end.min(&at_least_one.cast(Scalar::Usize));
                strided(&axis.range, &block, &blocks.end, body, &mut phase.symbols)
            }
            None => [vec![axis.range.bind(&block)], body].concat(),
        };
        *axis = blocks.into();
    }
}
