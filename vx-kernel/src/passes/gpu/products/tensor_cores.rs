//! A large product of `i8`s, or an `#[unordered]` one of 16-bit floats, as the tile operations that a user could write.

use super::{Block, Part, count, lies_along_depth};
use crate::analysis::contraction::{Contraction, Factor};
use crate::ir::{
    Access, Buffer, Group, Instruction, Loop, Op, Range, Role, Space, Stmt, SumOrder, Symbols,
    TileKind, TileOp, Value, View, contains, counters,
};
use crate::target::{Gpu, MatrixShape, SUBGROUP_WIDTH, WARPGROUP};
use vx_program::scalar::Scalar;

/// Of a block's sums. Two such blocks fit a multiprocessor, so one multiplies while the other stores.
const SIDE: u64 = 128;
const STAGES: u32 = 3;
/// Below so many sums, a few blocks' tensor cores are slower than all the lanes without them.
const MANY_SUMS: u64 = 1 << 16;

pub struct TensorCores {
    pub shape: MatrixShape,
    pub lanes: u32,
    pub resident_blocks: u32,
    /// The left and the right, each before it is widened.
    factors: [Factor; 2],
}

/// The factor without its cast from a 16-bit float or an `i8`.
fn narrow(factor: &Factor) -> Option<Factor> {
    let (mut stmts, mut value) = (factor.stmts.clone(), factor.value.clone());
    while let Some(at) = stmts
        .iter()
        .position(|it| matches!(it, Stmt::Let(var, _) if value.as_var() == Some(*var)))
    {
        value = stmts.remove(at).values()[0].clone();
    }
    match value.as_apply()? {
        (Op::Cast, [narrow]) if narrow.ty().is_half() || narrow.ty() == Scalar::I8 => {
            Some(Factor {
                stmts,
                value: narrow.clone(),
            })
        }
        _ => None,
    }
}

fn by_the_block(kind: TileKind) -> Stmt {
    Stmt::Tile(Box::new(TileOp {
        kind,
        group: Some(Group::Block),
        span: proc_macro2::Span::call_site(),
    }))
}

impl TensorCores {
    /// `body` holds the contraction's sum. A block has `lanes`, unless it is for Hopper alone.
    pub fn of(
        contraction: &Contraction,
        body: &[Stmt],
        lanes: u32,
        gpu: &Gpu,
        symbols: &Symbols,
    ) -> Option<Self> {
        let outermost = contraction.depth.first()?.counter;
        let may_regroup = |stmt: &Stmt| matches!(stmt, Stmt::For(it) if it.range.counter == outermost && it.is_unordered);
        let factors = [narrow(&contraction.left)?, narrow(&contraction.right)?];
        let (lanes, depth_bytes) = match gpu.has_warpgroups {
            true => (WARPGROUP as u32 * SUBGROUP_WIDTH, 128),
            false => (lanes, 64),
        };
        let element = factors[0].value.ty();
        let may_take_sum = match symbols[contraction.sum.buffer].element {
            Scalar::F32 => element.is_half() && contains(body, &may_regroup),
            // They wrap as the loops do, so no order changes a bit.
            Scalar::I32 => element == Scalar::I8,
            _ => false,
        };
        let is_suitable = gpu.mma.is_some() && may_take_sum && factors[1].value.ty() == element;
        // `ldmatrix` cannot transpose bytes, and to gather them takes more than half the registers.
        let mut sides = factors
            .iter()
            .zip([&contraction.rows, &contraction.columns]);
        let gathers = element == Scalar::I8
            && sides.any(|(factor, axes)| !lies_along_depth(contraction, factor, axes, symbols));
        is_suitable.then_some(Self {
            shape: MatrixShape {
                m: SIDE,
                n: SIDE,
                k: depth_bytes / element.bytes(),
            },
            lanes,
            resident_blocks: if gathers { 1 } else { 2 },
            factors,
        })
    }

    /// Whether a product is large enough. The host can compute it.
    pub fn gains(contraction: &Contraction) -> Value {
        const FEW: u64 = 16;
        let [batch, rows, columns] =
            [&contraction.batch, &contraction.rows, &contraction.columns].map(|it| count(it));
        Value::all([
            count(&contraction.depth)
                .as_u64()
                .is_none_or(|it| it >= FEW)
                .into(),
            Value::usize(FEW).at_most(&rows),
            Value::usize(FEW).at_most(&columns),
            Value::usize(MANY_SUMS).at_most(&Value::product(&[batch, rows, columns])),
        ])
    }

    pub(super) fn block(&self, block: &Block, symbols: &mut Symbols) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        let element = symbols[block.contraction.sum.buffer].element;
        let sums = tile("sums", element, [SIDE; 2], symbols, &mut stmts);
        symbols[sums.buffer()].role = Role::Registers;
        stmts.push(symbols.clear(sums.buffer(), Some(Group::Block)));
        stmts.push(self.each_element(&sums, symbols, |at, kept, symbols| {
            block.at(at, &block.before(kept, symbols), symbols)
        }));

        let (loops, length) = (&block.contraction.depth, Value::usize(self.shape.k));
        let panels = symbols.range("panel", count(loops).div_ceil(&length));
        let depth = Part {
            loops,
            first: length.times(&panels.counter.into()),
        };
        let mut body = Vec::new();
        let [a, b] = [(0, &block.rows), (1, &block.columns)].map(|(side, part)| {
            self.fetch(
                block.contraction,
                &self.factors[side],
                [part, &depth],
                symbols,
                &mut body,
            )
        });
        body.push(by_the_block(TileKind::Matmul {
            sums: sums.clone(),
            a,
            b: b.transposed(),
            order: SumOrder::OldValueLast,
        }));
        stmts.push(Stmt::For(Loop {
            stages: STAGES,
            ..Loop::new(panels, None, body)
        }));

        // Otherwise LLVM keeps the first loop's tests and addresses for this one, in registers that the sums need.
        let [rows, columns] = [&block.rows, &block.columns].map(|part| {
            let (result, side) = (symbols.var("tile", Scalar::Usize), Value::usize(SIDE));
            let value = part.first.over(&side);
            stmts.push(Instruction::Opaque { result, value }.into());
            Part {
                first: side.times(&result.into()),
                ..*part
            }
        });
        let block = Block {
            rows,
            columns,
            ..*block
        };
        stmts.push(self.each_element(&sums, symbols, |at, kept, symbols| {
            block.at(at, &block.after(kept, symbols), symbols)
        }));
        stmts
    }

    /// Brings a panel of a factor into a tile, in the order in which it lies. The view's second axis is the depth.
    fn fetch(
        &self,
        contraction: &Contraction,
        factor: &Factor,
        mut parts: [&Part; 2],
        symbols: &mut Symbols,
        stmts: &mut Vec<Stmt>,
    ) -> View {
        let is_along_depth = lies_along_depth(contraction, factor, parts[0].loops, symbols);
        let mut shape = [SIDE, self.shape.k];
        if !is_along_depth {
            parts.reverse();
            shape.reverse();
        }
        let to = tile("factor", factor.value.ty(), shape, symbols, stmts);
        let point = |at: &[Value; 2]| {
            let is_inside = parts[0].has(&at[0]).and(&parts[1].has(&at[1]));
            (
                is_inside,
                [parts[0].counters(&at[0]), parts[1].counters(&at[1])].concat(),
            )
        };
        stmts.push(match factor.element(symbols) {
            Some(element) => {
                let (mask, counters) = point(&[0, 1].map(Value::coordinate));
                // Inside the mask a narrower counter has not wrapped, so an index can do without it.
                let counter = |value: &Value| {
                    let var = value.without_widening().as_var()?;
                    let (_, at) = counters.iter().find(|it| it.0 == var)?;
                    Some(match at.as_apply() {
                        Some((Op::Cast, [wide])) if wide.ty() == value.ty() => wide.clone(),
                        _ => at.cast(value.ty()),
                    })
                };
                let from = View {
                    element: element.rewrite(&counter),
                    extents: to.extents.clone(),
                    mask,
                };
                by_the_block(TileKind::Copy {
                    to: to.clone(),
                    from,
                    is_async: false,
                })
            }
            None => self.each_element(&to, symbols, |at, element, symbols| {
                let (is_inside, counters) = point(at);
                let store = |value| vec![Stmt::Store(element.clone(), value)];
                let computed = [factor.stmts.clone(), store(factor.value.clone())].concat();
                Stmt::branch(
                    is_inside,
                    symbols.instantiate(&computed, counters),
                    store(Value::zero(factor.value.ty())),
                )
            }),
        });
        if is_along_depth { to } else { to.transposed() }
    }

    fn each_element(
        &self,
        tile: &View,
        symbols: &mut Symbols,
        body: impl FnOnce(&[Value; 2], Access, &mut Symbols) -> Vec<Stmt>,
    ) -> Stmt {
        let axes: [Range; 2] =
            [0, 1].map(|axis| symbols.range("element", tile.extents[axis].clone()));
        let at = axes.each_ref().map(|axis| Value::from(axis.counter));
        let body = body(&at, tile.at(&counters(&axes)).element, symbols);
        let [rows, columns] = axes;
        let row = Stmt::across_lanes(columns, SUBGROUP_WIDTH, body);
        Stmt::across_lanes(rows, self.lanes / SUBGROUP_WIDTH, vec![row])
    }
}

fn tile(
    name: &str,
    element: Scalar,
    shape: [u64; 2],
    symbols: &mut Symbols,
    stmts: &mut Vec<Stmt>,
) -> View {
    let shape = Vec::from(shape.map(Value::usize));
    let tile = symbols.buffer(Buffer {
        space: Space::Shared,
        ..Buffer::temporary(name, element, shape.clone())
    });
    stmts.push(Stmt::Declare(tile));
    View::whole(tile, shape, symbols[tile].span)
}
