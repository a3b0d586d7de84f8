//! A small block: one sum for each lane, and deep panels.
//!
//! It suits a few rows, as in a matrix times a vector, where memory sets the speed. All the lanes fetch the
//! matrix in wide runs, whichever way it lies, and however few of them have a sum.

use super::{Block, LANES, Multiplier, Staged, Staging, count, each_lane};
use crate::analysis::contraction::Contraction;
use crate::ir::{Access, Buffer, BufferId, Layout, Stmt, Symbols, Value, View};
use crate::target::{MatrixShape, SUBGROUP_WIDTH};
use vx_program::scalar::Scalar;

/// Enough to keep memory busy. Left alone, ptxas would spill to make room for more.
pub const RESIDENT_BLOCKS: u32 = 4;
const COLUMNS: u64 = SUBGROUP_WIDTH as u64;
/// Of one row of a panel. Two panels of both factors then fit in 48 KiB.
const DEPTH_BYTES: u64 = 512;
/// The products whose factors are loaded together.
const RUN: u64 = 16;

pub struct Dots {
    rows: u64,
    element: Scalar,
    sums: BufferId,
}

impl Dots {
    pub fn new(contraction: &Contraction, element: Scalar, symbols: &mut Symbols) -> Self {
        let most = u64::from(LANES) / COLUMNS;
        let rows = count(&contraction.rows).as_u64();
        let sums = symbols.buffer(Buffer {
            layout: Layout::PerLane,
            ..Buffer::temporary("sums", element, vec![Value::usize(LANES.into())])
        });
        Self {
            rows: rows.map_or(most, |rows| rows.next_power_of_two().min(most)),
            element,
            sums,
        }
    }

    fn place(lane: &Value) -> [Value; 2] {
        [Value::over, Value::modulo].map(|part| part(lane, &Value::usize(COLUMNS)))
    }

    fn own(&self, lane: &Value) -> Access {
        Access::new(self.sums, vec![lane.clone()])
    }
}

impl Multiplier for Dots {
    fn shape(&self) -> MatrixShape {
        MatrixShape {
            m: self.rows,
            n: COLUMNS,
            k: DEPTH_BYTES / self.element.bytes(),
        }
    }

    /// A narrower element is converted only when it is read, so that its copy can run in the background.
    fn staging(&self, factor: &Staged) -> Staging {
        let element = (factor.element).filter(|it| it.bytes() <= self.element.bytes());
        Staging {
            element: element.unwrap_or(self.element),
            lies_along_depth: factor.lies_along_depth,
        }
    }

    fn start(&self, block: &Block, symbols: &mut Symbols) -> Vec<Stmt> {
        let start = each_lane(symbols, |lane, symbols| {
            let zero = Stmt::Store(self.own(&lane), Value::zero(self.element));
            let before = block.before(self.own(&lane), symbols);
            [vec![zero], block.at(&Self::place(&lane), &before, symbols)].concat()
        });
        vec![Stmt::Declare(self.sums), start]
    }

    fn multiply(
        &self,
        block: &Block,
        factors: [&View; 2],
        depth: &Value,
        symbols: &mut Symbols,
    ) -> Vec<Stmt> {
        let (run, zero) = (Value::usize(RUN), Value::usize(0));
        let parts = [
            (zero, [depth.over(&run), run.clone()]),
            (
                depth.over(&run).times(&run),
                [depth.modulo(&run), Value::usize(1)],
            ),
        ];
        vec![each_lane(symbols, |lane, symbols| {
            let place = Self::place(&lane);
            let steps = parts
                .iter()
                .filter(|(_, counts)| counts[0].as_u64() != Some(0));
            let steps = steps.flat_map(|(first, counts)| {
                let loops = symbols.ranges("step", counts);
                let step = (counts[1].times(&loops[0].counter.into()))
                    .plus(&loops[1].counter.into())
                    .plus(first);
                let mut body = Vec::new();
                let [left, right] = [0, 1].map(|side| {
                    let element = factors[side]
                        .at(&[place[side].clone(), step.clone()])
                        .element;
                    symbols.load(element, &mut body).cast(self.element)
                });
                let so_far = symbols.load(self.own(&lane), &mut body);
                body.push(Stmt::Store(self.own(&lane), left.mul_add(&right, &so_far)));
                Stmt::nest(&loops, body)
            });
            Stmt::when(block.rows.has(&place[0]), steps.collect())
        })]
    }

    fn finish(&self, block: &Block, symbols: &mut Symbols) -> Vec<Stmt> {
        vec![each_lane(symbols, |lane, symbols| {
            let after = block.after(self.own(&lane), symbols);
            block.at(&Self::place(&lane), &after, symbols)
        })]
    }
}
