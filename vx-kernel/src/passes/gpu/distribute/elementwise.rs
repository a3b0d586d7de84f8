//! Fills and copies. Any lane may take any element, so each takes as many as one access can move.

use super::partition::Partition;
use crate::ir::{Access, Space, Stmt, Symbols, TileOp, Value};
use crate::passes::gpu::vectorise::{alignment, run_length};
use crate::passes::gpu::workers::Workers;
use crate::target::Gpu;

/// A tile that lies wholly inside its tensor takes a copy with no masks. The other is kept short.
pub fn share_out(op: &TileOp, group: &Workers, gpu: &Gpu, symbols: &mut Symbols) -> Vec<Stmt> {
    let partition = Partition::of(op, group, symbols);
    if let Some(stmts) = super::background::copy(op, &partition, gpu, symbols) {
        return stmts;
    }
    let (is_inside, fast) = without_masks(op, &partition).unwrap_or((true.into(), op.clone()));
    let body = fast.element(&partition.at, symbols);
    let counter = partition.row().counter;
    // A tile that is transposed has no runs, but the tensor on the other side has.
    let of_tensor = |access: &Access| {
        let tensor = &symbols[access.buffer];
        let run = gpu.vector_bytes / tensor.element.bytes();
        let is_aligned = alignment(access, partition.row(), run, symbols).is_some();
        (partition.transposes && tensor.space == Space::Global && is_aligned).then_some(run)
    };
    let run = run_length(counter, &body, gpu, symbols)
        .or_else(|| body.iter().filter_map(Stmt::element).find_map(of_tensor))
        .filter(|run| partition.divides_rows(*run))
        .unwrap_or(1);
    let is_aligned = |stmt: &Stmt| alignment(stmt.element()?, partition.row(), run, symbols);
    let is_aligned = Value::all(body.iter().filter_map(is_aligned));

    let (within, body) = partition.along_run(run, &body, symbols);
    let runs = partition.in_rounds(run, &[Stmt::sequential(within, body)], symbols);
    let element = op.element(&partition.at, symbols);
    let mut rest = partition.in_a_loop(1, &element, symbols);
    if run > 1 && !partition.transposes && is_inside.as_bool().is_none() {
        // At an edge each run tests the masks for itself, and only one that crosses the edge is narrow.
        let (within, body) = partition.along_run(run, &element, symbols);
        let at_an_edge = partition.in_a_loop(run, &[Stmt::sequential(within, body)], symbols);
        rest = Stmt::branch(is_aligned.clone(), at_an_edge, rest);
    }
    Stmt::branch(is_inside.and(&is_aligned), runs, rest)
}

/// The operation without its masks, after the condition under which they hold throughout.
fn without_masks(op: &TileOp, partition: &Partition) -> Option<(Value, TileOp)> {
    let mut unmasked = op.clone();
    let views = unmasked.views_mut().into_iter();
    let masks = views.map(|(view, _)| {
        let mask = view.at(&partition.at[..view.extents.len()]).mask;
        view.mask = true.into();
        mask
    });
    Some((partition.throughout(Value::all(masks))?, unmasked))
}
