//! Pads or swizzles each tile so that its accesses meet the fewest bank conflicts.
//!
//! It reads the accesses off a trial lowering, follows their indices for the lanes of the first subgroup,
//! and counts the passes through the banks that each layout would take.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::workers::is_seldom;
use crate::analysis::affine::Affine;
use crate::analysis::arena::Arena;
use crate::analysis::tensor_cores::Product;
use crate::ir::{
    Access, Buffer, BufferId, Instruction, Layout, Phase, Scramble, Space, Stmt, Symbols, Value,
    Var, count, declared,
};
use crate::passes::allocate_shared;
use crate::target::{Gpu, SUBGROUP_WIDTH};
use vx_program::scalar::Scalar;

const BANKS: u64 = 32;
const BANK_BYTES: u64 = 4;
/// The bytes that the banks serve at once.
const LINE: u64 = BANKS * BANK_BYTES;
/// A swizzle may follow strides of up to so many doublings of a line.
const SHIFTS: u32 = 5;
/// The instructions that a swizzle adds to an access.
const SCRAMBLING: u64 = 2;
/// In bytes. The first of equals wins, so those that keep rows aligned for the widest access come first.
const PADDINGS: [u64; 5] = [16, 32, 64, 8, 4];
/// What a loop is taken to run if its count is not a constant.
const UNKNOWN_TRIP_COUNT: u64 = 16;
/// The most nodes of an index that is followed.
const LARGEST: usize = 256;

/// `lowered` gives what one lane runs of a phase.
pub fn spread_banks(phase: &mut Phase, gpu: &Gpu, lowered: &dyn Fn(Phase) -> Phase) {
    let mut tiles = declared(&phase.body);
    tiles.retain(|tile| {
        let tile = &phase.symbols[*tile];
        tile.space == Space::Shared && tile.layout == Layout::DENSE && tile.bytes() > LINE
    });
    for Product { a, b, .. } in Product::all(&phase.body, gpu, &phase.symbols) {
        tiles.retain(|tile| ![a.view.buffer(), b.view.buffer()].contains(tile));
    }
    if tiles.is_empty() {
        return;
    }
    let trial = lowered(phase.clone());
    let mut survey = Survey {
        symbols: &trial.symbols,
        lane: None,
        values: HashMap::new(),
        cells: HashMap::new(),
        patterns: HashMap::new(),
        fixed: BTreeSet::new(),
        is_in_seldom_loop: false,
    };
    survey.stmts(&trial.prelude, 1);
    survey.stmts(&trial.body, 1);

    let mut requests: BTreeMap<BufferId, Vec<Request>> = BTreeMap::new();
    for (pattern, weight) in &survey.patterns {
        let request = survey.request(pattern, *weight);
        requests.entry(pattern.tile).or_default().extend(request);
    }
    for tile in tiles.difference(&survey.fixed) {
        let requests = requests.remove(tile).unwrap_or_default();
        for layout in best_first(&phase.symbols[*tile], &requests) {
            phase.symbols[*tile].layout = layout;
            if Arena::shared(phase, gpu).bytes() <= gpu.shared_bytes {
                break;
            }
            phase.symbols[*tile].layout = Layout::DENSE;
        }
    }
    allocate_shared(phase, gpu);
}

/// The layouts that are better for a tile than the dense one.
fn best_first(tile: &Buffer, requests: &[Request]) -> Vec<Layout> {
    let element = tile.element.bytes();
    let (rows, row) = tile.shape.split_at(tile.shape.len().saturating_sub(1));
    let cost = |layout: &Layout| {
        let costs = requests
            .iter()
            .map(|it| it.cost(element, count(row), layout));
        costs.fold(0, u64::saturating_add)
    };
    let dense = cost(&Layout::DENSE);
    if requests
        .iter()
        .map(Request::least_cost)
        .fold(0, u64::saturating_add)
        == dense
    {
        return Vec::new();
    }
    let paddings = (PADDINGS.into_iter())
        .filter(|bytes| count(rows) > 1 && bytes.is_multiple_of(element))
        .map(|bytes| Layout::RowMajor {
            padding: bytes / element,
        });
    // It moves whole accesses, and only within a line.
    let unit = requests
        .iter()
        .map(|it| it.bytes)
        .fold(BANK_BYTES, u64::max);
    let swizzles = (1..=(LINE / unit).ilog2())
        .flat_map(|bits| (0..SHIFTS).map(move |shift| (bits, LINE << shift)))
        .filter(|(_, stride)| *stride < tile.bytes() && tile.bytes().is_multiple_of(LINE))
        .map(|(bits, stride)| {
            Layout::Scrambled(Scramble {
                unit,
                stride,
                period: 1 << bits,
            })
        });
    let mut better: Vec<(u64, Layout)> = (paddings.chain(swizzles))
        .map(|layout| (cost(&layout), layout))
        .filter(|(cost, _)| *cost < dense)
        .collect();
    better.sort_by_key(|(cost, _)| *cost);
    better.into_iter().map(|(_, layout)| layout).collect()
}

/// Accesses that differ only by constants, and so meet the same conflicts.
#[derive(PartialEq, Eq, Hash)]
struct Pattern {
    tile: BufferId,
    /// In terms of the lane's number.
    indices: Vec<Value>,
    bytes: u64,
    /// Whether narrower accesses would do as well.
    can_be_split: bool,
}

/// One instruction of a subgroup.
struct Request {
    /// The row and the column of each lane's first element.
    elements: Vec<[u64; 2]>,
    bytes: u64,
    can_be_split: bool,
    /// How often it runs.
    weight: u64,
}

struct Survey<'k> {
    symbols: &'k Symbols,
    lane: Option<Var>,
    /// The integers that are known in terms of the lane's number, in the first iteration of each loop.
    values: HashMap<Var, Value>,
    cells: HashMap<BufferId, Value>,
    patterns: HashMap<Pattern, u64>,
    /// The tiles that an instruction needs as they are.
    fixed: BTreeSet<BufferId>,
    is_in_seldom_loop: bool,
}

impl Survey<'_> {
    /// What is not known is taken for zero in every lane.
    fn known(&self, value: &Value) -> Value {
        let known = value.rewrite(&|part| {
            let var = part.as_var().filter(|var| Some(*var) != self.lane)?;
            Some(
                self.values
                    .get(&var)
                    .cloned()
                    .unwrap_or(Value::zero(var.ty)),
            )
        });
        match known.size() <= LARGEST {
            true => known,
            false => Value::zero(value.ty()),
        }
    }

    fn stmts(&mut self, stmts: &[Stmt], weight: u64) {
        use Instruction::*;
        for stmt in stmts {
            let mut repeats = 1;
            match stmt {
                Stmt::Instruction(LaneIndex { result }) => self.lane = Some(*result),
                Stmt::Let(var, value)
                | Stmt::Step { var, value, .. }
                | Stmt::Instruction(Opaque { result: var, value })
                    if var.ty.is_int() =>
                {
                    self.values.insert(*var, self.known(value));
                }
                Stmt::Store(cell, value) if cell.indices.is_empty() && value.ty().is_int() => {
                    self.cells.insert(cell.buffer, self.known(value));
                }
                Stmt::Load(var, cell) if let Some(value) = self.cells.get(&cell.buffer) => {
                    self.values.insert(*var, value.clone());
                }
                Stmt::Load(_, access) | Stmt::Store(access, _) => {
                    self.access(access, 1, true, weight)
                }
                Stmt::Atomic(atomic) => self.access(&atomic.access, 1, true, weight),
                Stmt::Instruction(LoadVector { results, from }) => {
                    self.access(from, results.len() as u64, true, weight)
                }
                Stmt::Instruction(StoreVector { to, values }) => {
                    self.access(to, values.len() as u64, true, weight)
                }
                Stmt::Instruction(CopyAsync { to, bytes, .. }) => self.access(
                    to,
                    bytes / self.symbols[to.buffer].element.bytes(),
                    false,
                    weight,
                ),
                Stmt::For(each) => {
                    self.values
                        .insert(each.range.counter, self.known(&each.range.start));
                    repeats = each
                        .range
                        .trip_count()
                        .as_u64()
                        .unwrap_or(UNKNOWN_TRIP_COUNT);
                }
                // A seldom loop within another takes the odd run that crosses an edge.
                Stmt::Repeat(_) if is_seldom(stmt) && self.is_in_seldom_loop => repeats = 0,
                Stmt::Repeat(_) if is_seldom(stmt) => {}
                Stmt::Repeat(_) => repeats = UNKNOWN_TRIP_COUNT,
                _ => self
                    .fixed
                    .extend(stmt.effects().into_iter().map(|(buffer, _)| buffer)),
            }
            let outside = self.is_in_seldom_loop;
            self.is_in_seldom_loop |= is_seldom(stmt);
            for body in stmt.bodies() {
                self.stmts(body, weight.saturating_mul(repeats));
            }
            self.is_in_seldom_loop = outside;
        }
    }

    fn access(&mut self, access: &Access, elements: u64, can_be_split: bool, weight: u64) {
        let tile = &self.symbols[access.buffer];
        if tile.space != Space::Shared {
            return;
        }
        let varying = |index: &Value| Affine::of(&self.known(index)).varying(Scalar::Usize);
        let pattern = Pattern {
            tile: access.buffer,
            indices: access.indices.iter().map(varying).collect(),
            bytes: elements * tile.element.bytes(),
            can_be_split,
        };
        let total = self.patterns.entry(pattern).or_default();
        *total = total.saturating_add(weight);
    }

    fn request(&self, pattern: &Pattern, weight: u64) -> Option<Request> {
        let (lane, shape) = (Value::from(self.lane?), &self.symbols[pattern.tile].shape);
        let element = |number: u32| {
            let at = |index: &Value| index.substitute(&lane, &lane.like(number)).as_u64();
            let (column, outer) = pattern.indices.split_last()?;
            let row = outer
                .iter()
                .zip(shape)
                .try_fold(0_u64, |row, (index, extent)| {
                    Some(row.wrapping_mul(extent.as_u64()?).wrapping_add(at(index)?))
                });
            Some([row?, at(column)?])
        };
        Some(Request {
            elements: (0..SUBGROUP_WIDTH).map(element).collect::<Option<_>>()?,
            bytes: pattern.bytes,
            can_be_split: pattern.can_be_split,
            weight,
        })
    }
}

impl Request {
    /// Its instructions and their passes through the banks, in a tile with rows of so many elements.
    fn cost(&self, element: u64, row: u64, layout: &Layout) -> u64 {
        let (padding, scramble) = match layout {
            Layout::RowMajor { padding } => (*padding, None),
            Layout::Scrambled(scramble) => (0, Some(scramble)),
            _ => unreachable!("no other is weighed"),
        };
        let (bytes, accesses) = match (padding * element).is_multiple_of(self.bytes) {
            true => (self.bytes, 1),
            false if self.can_be_split => (element, self.bytes / element),
            false => return u64::MAX,
        };
        let word = |[down, along]: &[u64; 2]| {
            let byte =
                (down.wrapping_mul(row + padding).wrapping_add(*along)).wrapping_mul(element);
            let moved = scramble.map_or(0, |it| byte / it.stride % it.period * it.unit);
            (byte ^ moved) / BANK_BYTES
        };
        // The banks serve a line at once, so wider accesses go by halves or quarters of a subgroup.
        let together = (BANKS / bytes.div_ceil(BANK_BYTES)) as usize;
        let passes = self.elements.chunks(together).map(|elements| {
            let mut banks = [0; BANKS as usize];
            for word in elements.iter().map(word).collect::<BTreeSet<u64>>() {
                banks[(word % BANKS) as usize] += 1;
            }
            banks.into_iter().fold(1, u64::max)
        });
        let instructions = 1 + scramble.map_or(0, |_| SCRAMBLING);
        (self.weight).saturating_mul(accesses * (instructions + passes.sum::<u64>()))
    }

    fn least_cost(&self) -> u64 {
        (self.weight).saturating_mul(1 + self.bytes.div_ceil(BANK_BYTES))
    }
}
