//! One lane's part of a product that a whole block makes.

use super::tensor_cores;
use crate::analysis::tensor_cores::{Product, arrangement};
use crate::ir::{
    Access, Buffer, Holder, Layout, Space, Stmt, SumOrder, Symbols, TileKind, TileOp, Value, View,
};
use crate::passes::gpu::workers::Workers;
use crate::target::{Gpu, SUBGROUP_WIDTH};

/// The most sums that a lane makes at once with no tensor cores.
const MOST_SUMS: usize = 64;

/// `None` where neither tensor cores nor fragments have a part in it.
pub fn multiply(
    op: &TileOp,
    block: &Workers,
    subgroups: &Workers,
    gpu: &Gpu,
    symbols: &mut Symbols,
) -> Option<Vec<Stmt>> {
    let product = Product::of(op, gpu, symbols);
    let arrangement = match symbols[op.target().buffer()].layout {
        Layout::Part(arrangement) => arrangement,
        _ => {
            let shape = product.as_ref()?.shape;
            arrangement(shape.m, &[shape.n], block.count, gpu)
        }
    };
    let holder = Holder {
        arrangement,
        subgroup: subgroups.index(),
        lane: block.grouped(SUBGROUP_WIDTH).1.index(),
    };
    let stmts = match product {
        Some(product) => tensor_cores::multiply(&product, &holder, symbols),
        None => fused(op, &holder, symbols)?,
    };
    Some(subgroups.first(arrangement.subgroups() as u32, stmts))
}

/// A register tile: each element of a factor that a lane loads serves several of its sums.
fn fused(op: &TileOp, holder: &Holder, symbols: &mut Symbols) -> Option<Vec<Stmt>> {
    let TileKind::Matmul { sums, a, b, order } = &op.kind else {
        return None;
    };
    let (ty, arrangement) = (symbols[sums.buffer()].element, holder.arrangement);
    let [height, width] = sums.constant_extents()?.try_into().ok()?;
    let pairs =
        |count: u64| Vec::from_iter((0..2 * count).map(|it| [it / 2, it % 2].map(Value::usize)));
    let (rows, columns) = (
        pairs(arrangement.bands(height)),
        pairs(arrangement.octets(width)),
    );

    let mut stmts = Vec::new();
    for columns in columns.chunks((MOST_SUMS / rows.len()).max(1)) {
        let shape = vec![Value::usize((rows.len() * columns.len()) as u64)];
        let partial = symbols.buffer(Buffer {
            space: Space::Registers,
            ..Buffer::temporary("sum", ty, shape)
        });
        let depth = symbols.range("depth", a.extents[1].clone());
        let k = Value::from(depth.counter);
        let (mut step, mut finish) = (Vec::new(), Vec::new());
        let mut load =
            |view: &View, at: [Value; 2]| symbols.load(view.at(&at).element, &mut step).cast(ty);
        let left: Vec<Value> = (rows.iter())
            .map(|row| load(a, [holder.row(row), k.clone()]))
            .collect();
        let right: Vec<Value> = (columns.iter())
            .map(|column| load(b, [k.clone(), holder.column(width, column)]))
            .collect();

        stmts.push(Stmt::Declare(partial));
        for number in 0..rows.len() * columns.len() {
            let (row, column) = (number / columns.len(), number % columns.len());
            let position = [&rows[row][..], &columns[column]].concat();
            let element = Access::new(sums.buffer(), position);
            let sum = Access::new(partial, vec![Value::usize(number as u64)]);
            let so_far = symbols.load(sum.clone(), &mut step);
            let more = left[row].mul_add(&right[column], &so_far);
            step.push(Stmt::Store(sum.clone(), more));

            let total = symbols.load(sum.clone(), &mut finish);
            let old = symbols.load(element.clone(), &mut stmts);
            let (first, last) = match order {
                SumOrder::OldValueFirst => (old, total),
                SumOrder::OldValueLast => (Value::zero(ty), old.plus(&total)),
            };
            stmts.push(Stmt::Store(sum, first));
            finish.push(Stmt::Store(element, last));
        }
        stmts.push(Stmt::sequential(depth, step));
        stmts.extend(finish);
    }
    Some(stmts)
}
