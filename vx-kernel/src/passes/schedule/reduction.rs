//! A plain loop that reduces: each block folds a chunk of it, and one lane then folds the blocks' results.
//!
//! The chunks depend on the trip count alone, so the result does not change with the number of threads.

use super::grid::source_loop;
use crate::analysis::accumulators::Reduction;
use crate::ir::{
    Buffer, BufferId, Group, Loop, Phase, Reduce, Sharing, Stmt, Symbols, Value, contains,
    store_all,
};

struct Partition {
    lanes: u32,
    most_blocks: u64,
    least_chunk: u64,
}

/// Enough lanes to keep a large GPU's memory busy, and few results for one lane to fold.
const OF_SHORT_BODIES: Partition = Partition {
    lanes: 512,
    most_blocks: 256,
    least_chunk: 2048,
};
/// An iteration that holds a loop may be long, so a few of them are already worth a block.
const OF_LONG_BODIES: Partition = Partition {
    lanes: 32,
    most_blocks: 1024,
    least_chunk: 32,
};

/// Makes `phase` the blocks, and gives what finishes their work.
pub fn in_blocks(
    phase: &mut Phase,
    each: &Loop,
    reduction: Reduction,
    is_counted_by_host: bool,
    symbols: &mut Symbols,
) -> Vec<Stmt> {
    let partition = match contains(&each.body, &Stmt::is_loop) {
        true => OF_LONG_BODIES,
        false => OF_SHORT_BODIES,
    };
    let lanes = Value::usize(partition.lanes.into());
    let most = Value::usize(partition.most_blocks);
    let least = Value::usize(partition.least_chunk);
    let count = each.range.trip_count();
    let blocks = if is_counted_by_host {
        count.div_ceil(&least).min(&most)
    } else {
        most.clone()
    };

    let combiner = reduction.combiner(symbols);
    let mut buffers = |name: &str, shape: &[Value]| -> Vec<BufferId> {
        let buffer =
            |part: &Value| symbols.buffer(Buffer::temporary(name, part.ty(), shape.to_vec()));
        combiner.identity.iter().map(buffer).collect()
    };
    let partials = buffers("partials", &[most]);
    let totals = buffers("total", &[]);

    let mut finish: Vec<Stmt> = totals.iter().copied().map(Stmt::Declare).collect();
    finish.extend(store_all(&totals, &[], &combiner.identity));
    let all = symbols.range("block", blocks.clone());
    let mut step = Vec::new();
    let so_far = symbols.load_all(&totals, &[], &mut step);
    let next = symbols.load_all(&partials, &[all.counter.into()], &mut step);
    let folded = combiner.apply(&so_far, &next, symbols, &mut step);
    step.extend(store_all(&totals, &[], &folded));
    finish.push(Stmt::sequential(all, step));
    let totals = symbols.load_all(&totals, &[], &mut finish);
    finish.extend(reduction.assign(&totals, symbols));

    let axis = symbols.range("block", blocks.clone());
    let block = Value::from(axis.counter);
    let body = &mut phase.body;
    let chunk = count.div_ceil(&blocks.times(&lanes)).times(&lanes);
    let chunk = symbols.named("chunk", chunk, body);
    let first = symbols.named("first", chunk.times(&block).min(&count), body);
    let length = symbols.named("length", count.minus(&first).min(&chunk), body);
    let range = symbols.range("iteration", length);
    let position = first.plus(&range.counter.into());
    let result = |part: &Value| symbols.var("reduced", part.ty());
    let results: Vec<_> = combiner.identity.iter().map(result).collect();
    let reduced: Vec<_> = results.iter().copied().map(Value::from).collect();
    let stores = store_all(&partials, &[block], &reduced);
    let mut iteration = vec![each.range.bind(&position)];
    iteration.push(Stmt::Let(reduction.position, position));
    let accumulators = reduction.cells();
    body.extend(accumulators.iter().copied().map(Stmt::Declare));
    body.push(Stmt::Reduce(Box::new(Reduce {
        group: Group::Block,
        range,
        sharing: Sharing::Strided,
        accumulators,
        body: [iteration, reduction.body].concat(),
        combiner,
        results,
        span: each.span,
    })));
    body.extend(stores);
    phase.axes.push(axis.into());
    phase.lanes = partition.lanes;
    phase.loops.push(source_loop(each, symbols));
    finish
}
