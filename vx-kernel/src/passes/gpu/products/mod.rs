//! Sums of products in plain loops, as blocks that copy their factors into tiles.
//!
//! A block owns some rows and columns of sums, and takes their products a panel at a time, so each sum
//! keeps its order. [`panels`] moves the factors, and a [`Multiplier`] holds the sums and multiplies.
//! The sizes are mostly known only at the launch, so one kernel has a way for each kind of size.
//! Where the sums may be regrouped, [`tensor_cores`] take the large ones.

mod dots;
mod outer;
mod panels;
mod tensor_cores;

use super::order_blocks::in_bands;
use crate::analysis::contraction::{Contraction, Factor};
use crate::ir::{Access, Phase, Range, Stmt, Symbols, Unit, Value, Var, View};
use crate::target::{Gpu, MatrixShape};
use tensor_cores::TensorCores;
use vx_program::scalar::Scalar;

/// Of each block.
const LANES: u32 = 256;
/// Below so many rows or columns, most of a large block's sums would be idle.
const FEW: u64 = 32;
/// Below so many sums, large blocks would leave four fifths of an H100 idle, and small ones are faster.
const MANY_SUMS: u64 = 3 << 17;
/// A sum of fewer products does not repay a small block's tiles.
const SHORT: u64 = 32;

/// Keeps one block's sums, and adds products to them.
trait Multiplier {
    /// The block's sums, and the depth of a panel.
    fn shape(&self) -> MatrixShape;
    /// How it wants a factor in shared memory.
    fn staging(&self, factor: &Staged) -> Staging;
    /// Declares the sums, and gives each its first value.
    fn start(&self, block: &Block, symbols: &mut Symbols) -> Vec<Stmt>;
    /// Adds the first `depth` products of a panel. Each view has a row for each row or column of sums.
    fn multiply(
        &self,
        block: &Block,
        factors: [&View; 2],
        depth: &Value,
        symbols: &mut Symbols,
    ) -> Vec<Stmt>;
    fn finish(&self, block: &Block, symbols: &mut Symbols) -> Vec<Stmt>;
}

/// What is known of a factor in memory.
struct Staged {
    /// The type of the element that it is, or that it is converted from. `None` if it is computed.
    element: Option<Scalar>,
    lies_along_depth: bool,
}

/// A factor's tile.
struct Staging {
    element: Scalar,
    lies_along_depth: bool,
}

/// Neighbouring points of some loops.
struct Part<'c> {
    loops: &'c [Range],
    first: Value,
}

/// The sums of one block.
struct Block<'c> {
    contraction: &'c Contraction,
    rows: Part<'c>,
    columns: Part<'c>,
}

/// One way to run the loops.
struct Way {
    /// The host and the device can both compute these two.
    is_taken: Value,
    blocks: Value,
    body: Vec<Stmt>,
}

pub fn block_contraction(phase: &mut Phase, gpu: &Gpu) {
    let axes: Vec<Range> = phase.axes.iter().map(|axis| axis.range.clone()).collect();
    let is_plain = phase.unit == Unit::Lane && phase.ragged_axis.is_none();
    let of = |types| Contraction::of_types(types, &axes, &phase.body, &phase.symbols);
    let found = is_plain.then(|| of(&[Scalar::F32, Scalar::F64]).or_else(|| of(&[Scalar::I32])));
    let Some(contraction) = found.flatten().map(with_the_longer_side_as_columns) else {
        return;
    };
    let cores = TensorCores::of(&contraction, &phase.body, LANES, gpu, &phase.symbols);
    let is_large = match cores {
        Some(_) => TensorCores::gains(&contraction),
        None => is_large(&contraction),
    };
    let depth = count(&contraction.depth);
    let is_deep = match depth.any_var(&|var| !phase.is_known_to_host(var)) {
        true => true.into(),
        false => Value::usize(SHORT).at_most(&depth),
    };
    let is_small = is_deep.and(&gains_from_tiles(&contraction, &phase.symbols).into());
    if is_large.or(&is_small).as_bool() == Some(false) {
        return;
    }

    let symbols = &mut phase.symbols;
    let number = symbols.var("block", Scalar::Usize);
    let element = symbols[contraction.sum.buffer].element;
    let by_lanes = |multiplier: &dyn Multiplier, is_taken, symbols: &mut Symbols| {
        in_blocks(
            &contraction,
            multiplier.shape(),
            is_taken,
            number,
            symbols,
            &|block, symbols| {
                let start = multiplier.start(block, symbols);
                let products = panels::multiply(block, multiplier, gpu, symbols);
                [start, products, multiplier.finish(block, symbols)].concat()
            },
        )
    };
    let large = (is_large.as_bool() != Some(false)).then(|| match &cores {
        Some(cores) => in_blocks(
            &contraction,
            cores.shape,
            is_large.clone(),
            number,
            symbols,
            &|block, symbols| cores.block(block, symbols),
        ),
        None => by_lanes(
            &outer::OuterProducts::new(element, gpu, symbols),
            is_large.clone(),
            symbols,
        ),
    });
    phase.lanes = cores.as_ref().map_or(LANES, |cores| cores.lanes);
    let way = match large {
        // With no blocks, the launch takes the portable entry point.
        Some(large) if cores.is_some() && gpu.has_warpgroups => Way {
            blocks: large.is_taken.select(&large.blocks, &Value::usize(0)),
            ..large
        },
        _ => {
            let mut way = in_lanes(&axes, std::mem::take(&mut phase.body), number, symbols);
            if is_small.as_bool() != Some(false) && is_large.as_bool() != Some(true) {
                way = by_lanes(
                    &dots::Dots::new(&contraction, element, symbols),
                    is_small,
                    symbols,
                )
                .or_else(way);
            }
            phase.resident_blocks = Some(match (&large, &cores) {
                (Some(_), Some(cores)) => cores.resident_blocks,
                (Some(_), None) => outer::RESIDENT_BLOCKS,
                (None, _) => dots::RESIDENT_BLOCKS,
            });
            large.into_iter().fold(way, |way, large| large.or_else(way))
        }
    };
    phase.axes = vec![Range::up_to(number, way.blocks).into()];
    phase.body = way.body;
    phase.unit = Unit::Block;
}

/// A small block has more columns than rows.
fn with_the_longer_side_as_columns(mut contraction: Contraction) -> Contraction {
    let [rows, columns] = [&contraction.rows, &contraction.columns].map(|it| count(it).as_u64());
    if columns.is_some_and(|columns| columns < FEW && rows.is_none_or(|rows| rows > columns)) {
        std::mem::swap(&mut contraction.rows, &mut contraction.columns);
        std::mem::swap(&mut contraction.left, &mut contraction.right);
    }
    contraction
}

fn is_large(contraction: &Contraction) -> Value {
    let [batch, rows, columns] =
        [&contraction.batch, &contraction.rows, &contraction.columns].map(|it| count(it));
    let is_shallow = count(&contraction.depth).as_u64().is_some_and(|it| it < 8);
    Value::all([
        (!is_shallow).into(),
        Value::usize(FEW).at_most(&rows),
        Value::usize(FEW).at_most(&columns),
        Value::usize(MANY_SUMS).at_most(&Value::product(&[batch, rows, columns])),
    ])
}

/// With no rows nothing is used twice, so it gains only where neighbouring lanes would read far apart.
fn gains_from_tiles(contraction: &Contraction, symbols: &Symbols) -> bool {
    !contraction.rows.is_empty()
        || lies_along_depth(
            contraction,
            &contraction.right,
            &contraction.columns,
            symbols,
        )
}

/// Whether more of its loads run along the sum's innermost loop than along that of `axes`.
fn lies_along_depth(
    contraction: &Contraction,
    factor: &Factor,
    axes: &[Range],
    symbols: &Symbols,
) -> bool {
    let runs = |loops: &[Range]| {
        let along = |load: &&Access| {
            let stride = |range: &Range| symbols.offset(load).stride(&range.counter.into());
            loops.last().and_then(stride) == Some(1)
        };
        factor.loads().into_iter().filter(along).count()
    };
    axes.is_empty() || runs(&contraction.depth) > runs(axes)
}

impl Way {
    fn or_else(self, other: Way) -> Way {
        Way {
            blocks: self.is_taken.select(&self.blocks, &other.blocks),
            body: Stmt::branch(self.is_taken, self.body, other.body),
            is_taken: true.into(),
        }
    }
}

/// The loops as they stand, with a lane for each sum.
fn in_lanes(axes: &[Range], body: Vec<Stmt>, block: Var, symbols: &mut Symbols) -> Way {
    let lanes = symbols.range("lane", Value::usize(LANES.into()));
    let all = Part {
        loops: axes,
        first: lanes.end.times(&block.into()),
    };
    let lane = Value::from(lanes.counter);
    let body = symbols.instantiate(&body, all.counters(&lane));
    Way {
        is_taken: true.into(),
        blocks: count(axes).div_ceil(&lanes.end),
        body: vec![Stmt::across_lanes(
            lanes,
            LANES,
            Stmt::when(all.has(&lane), body),
        )],
    }
}

/// `multiply` gives the code of one block of this shape.
fn in_blocks(
    contraction: &Contraction,
    shape: MatrixShape,
    is_taken: Value,
    number: Var,
    symbols: &mut Symbols,
    multiply: &dyn Fn(&Block, &mut Symbols) -> Vec<Stmt>,
) -> Way {
    let [height, width] = [shape.m, shape.n].map(Value::usize);
    let down = count(&contraction.rows).div_ceil(&height);
    let along = count(&contraction.columns).div_ceil(&width);
    let of_matrix = down.times(&along);

    let mut body = Vec::new();
    let [batch, within] = match contraction.batch[..] {
        [] => [Value::usize(0), number.into()],
        _ => [Value::over, Value::modulo].map(|part| part(&number.into(), &of_matrix)),
    };
    let batch = Part {
        loops: &contraction.batch,
        first: batch,
    };
    let counters = batch.counters(&Value::usize(0)).into_iter();
    body.extend(counters.map(|(counter, value)| Stmt::Let(counter, value)));
    let [row, column] = match down.as_u64() {
        Some(1) => [Value::usize(0), within],
        _ => in_bands(&within, [&down, &along], symbols, &mut body),
    };
    let block = Block {
        contraction,
        rows: Part {
            loops: &contraction.rows,
            first: height.times(&row),
        },
        columns: Part {
            loops: &contraction.columns,
            first: width.times(&column),
        },
    };
    body.extend(multiply(&block, symbols));
    Way {
        is_taken,
        blocks: count(&contraction.batch).times(&of_matrix),
        body: symbols.instantiate(&body, []),
    }
}

/// The points of some loops.
fn count(loops: &[Range]) -> Value {
    Value::product(&Vec::from_iter(loops.iter().map(Range::trip_count)))
}

impl Part<'_> {
    /// Whether the loops reach the point so far past its first.
    fn has(&self, position: &Value) -> Value {
        self.first.plus(position).below(&count(self.loops))
    }

    /// The loops' counters at that point.
    fn counters(&self, position: &Value) -> Vec<(Var, Value)> {
        let counts: Vec<Value> = self.loops.iter().map(Range::trip_count).collect();
        let iterations = self.first.plus(position).delinearise(&counts);
        let loops = self.loops.iter().zip(iterations);
        loops
            .map(|(range, at)| (range.counter, range.at(&at)))
            .collect()
    }
}

impl Block<'_> {
    /// Runs `body` for the sum at this row and column of the block, if there is one.
    fn at(&self, [row, column]: &[Value; 2], body: &[Stmt], symbols: &mut Symbols) -> Vec<Stmt> {
        let counters = [self.rows.counters(row), self.columns.counters(column)].concat();
        let is_inside = self.rows.has(row).and(&self.columns.has(column));
        Stmt::when(is_inside, symbols.instantiate(body, counters))
    }

    /// What comes before a sum. It leaves the first value in `kept`.
    fn before(&self, kept: Access, symbols: &mut Symbols) -> Vec<Stmt> {
        let (contraction, mut copy) = (self.contraction, Vec::new());
        let first = symbols.load(contraction.sum.clone(), &mut copy);
        copy.push(Stmt::Store(kept, first));
        [
            contraction.before.clone(),
            contraction.where_the_sum_exists(copy),
        ]
        .concat()
    }

    /// What comes after a sum whose value is in `kept`.
    fn after(&self, kept: Access, symbols: &mut Symbols) -> Vec<Stmt> {
        let (contraction, mut copy) = (self.contraction, Vec::new());
        let last = symbols.load(kept, &mut copy);
        copy.push(Stmt::Store(contraction.sum.clone(), last));
        let copy = contraction.where_the_sum_exists(copy);
        [
            contraction.recalled.clone(),
            copy,
            contraction.after.clone(),
        ]
        .concat()
    }
}

/// A loop over all the lanes. `body` is given the lane's number.
fn each_lane(symbols: &mut Symbols, body: impl FnOnce(Value, &mut Symbols) -> Vec<Stmt>) -> Stmt {
    let lanes = symbols.range("lane", Value::usize(LANES.into()));
    let body = body(lanes.counter.into(), symbols);
    Stmt::across_lanes(lanes, LANES, body)
}
