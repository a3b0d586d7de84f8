//! Fills, copies and products as loops. What one iteration does is each operation's meaning.

use crate::ir::{Access, Phase, Stmt, SumOrder, Symbols, TileKind, TileOp, Value, View, counters};
use vx_program::scalar::{BinOp, Scalar};

/// Those that one lane does on its own.
pub fn expand_lone_tile_ops(phase: &mut Phase) {
    phase.flat_map(|stmt, symbols| match stmt {
        Stmt::Tile(op) if op.group.is_none() => {
            let ranges = symbols.ranges("element", &op.target().extents);
            Stmt::nest(&ranges, op.element(&counters(&ranges), symbols))
        }
        _ => vec![stmt],
    });
}

/// Those of a group, as lane loops.
pub fn expand_tile_ops(phase: &mut Phase) {
    phase.flat_map(|stmt, symbols| match stmt {
        Stmt::Tile(op) if op.group.is_some() => {
            let ranges = symbols.ranges("element", &op.target().extents);
            let body = op.element(&counters(&ranges), symbols);
            ranges
                .into_iter()
                .rev()
                .fold(body, |body, range| vec![Stmt::across_lanes(range, 1, body)])
        }
        _ => vec![stmt],
    });
}

impl TileOp {
    /// What it does to the element of its target at these coordinates.
    pub fn element(&self, at: &[Value], symbols: &mut Symbols) -> Vec<Stmt> {
        let View {
            element: to, mask, ..
        } = self.target().at(at);
        let ty = symbols[to.buffer].element;
        let mut stmts = Vec::new();
        let value = match &self.kind {
            TileKind::Fill { value, .. } => value.clone(),
            TileKind::Copy { from, .. } => {
                return Stmt::when(mask, copy_or(&to, from.at(at), Value::zero(ty), symbols));
            }
            TileKind::Gather { from, rows, .. } => {
                let source = gathered(from, rows, at, symbols, &mut stmts);
                stmts.extend(copy_or(&to, source, Value::zero(ty), symbols));
                return stmts;
            }
            TileKind::ScaleRows { factors, .. } => {
                let old = symbols.load(to.clone(), &mut stmts);
                old.arithmetic(
                    BinOp::Mul,
                    &symbols.load(factors.at(&at[..1]).element, &mut stmts),
                )
            }
            TileKind::Matmul { a, b, order, .. } => {
                let sum = Access::cell(symbols.cell("sum", ty));
                let depth = symbols.range("depth", a.extents[1].clone());
                let k = Value::from(depth.counter);
                let mut step = Vec::new();
                let [left, right, so_far] = [
                    a.at(&[at[0].clone(), k.clone()]).element,
                    b.at(&[k, at[1].clone()]).element,
                    sum.clone(),
                ]
                .map(|element| symbols.load(element, &mut step).cast(ty));
                step.push(Stmt::set(sum.buffer, left.mul_add(&right, &so_far)));
                let first = match order {
                    SumOrder::OldValueFirst => symbols.load(to.clone(), &mut stmts),
                    SumOrder::OldValueLast => Value::zero(ty),
                };
                stmts.extend([
                    Stmt::Declare(sum.buffer),
                    Stmt::set(sum.buffer, first),
                    Stmt::sequential(depth, step),
                ]);
                match order {
                    SumOrder::OldValueFirst => symbols.load(sum, &mut stmts),
                    SumOrder::OldValueLast => symbols
                        .load(to.clone(), &mut stmts)
                        .plus(&symbols.load(sum, &mut stmts)),
                }
            }
            TileKind::Scan { .. } | TileKind::Sort { .. } => {
                unreachable!("a network has been expanded")
            }
        };
        stmts.push(Stmt::Store(to, value));
        stmts
    }

    /// The element that a copy or a gather reads at these coordinates. It adds to `stmts` what finds that.
    #[cfg(feature = "gpu")]
    pub fn source(
        &self,
        at: &[Value],
        symbols: &mut Symbols,
        stmts: &mut Vec<Stmt>,
    ) -> Option<View> {
        match &self.kind {
            TileKind::Copy { from, .. } => Some(from.at(at)),
            TileKind::Gather { from, rows, .. } => Some(gathered(from, rows, at, symbols, stmts)),
            _ => None,
        }
    }
}

fn gathered(
    from: &View,
    rows: &View,
    at: &[Value],
    symbols: &mut Symbols,
    stmts: &mut Vec<Stmt>,
) -> View {
    let cell = Access::cell(symbols.cell("row", Scalar::Usize));
    stmts.push(Stmt::Declare(cell.buffer));
    stmts.extend(copy_or(
        &cell,
        rows.at(&at[..1]),
        Value::usize(u64::MAX),
        symbols,
    ));
    let row = symbols.load(cell, stmts);
    let mut source = from.at(&[row.clone(), at[1].clone()]);
    source.mask = row.below(&from.extents[0]).and(&source.mask);
    source
}

/// Copies one element, or stores `outside` where its mask is false.
fn copy_or(to: &Access, from: View, outside: Value, symbols: &mut Symbols) -> Vec<Stmt> {
    let mut inside = Vec::new();
    let value = symbols.load(from.element, &mut inside).cast(outside.ty());
    inside.push(Stmt::Store(to.clone(), value));
    Stmt::branch(from.mask, inside, vec![Stmt::Store(to.clone(), outside)])
}
