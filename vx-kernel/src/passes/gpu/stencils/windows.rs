//! The elements of a row that an interior lane reads: its run, and some to each side.
//!
//! The lane loads the aligned vectors that it needs whole, and takes the other elements from those of the
//! lanes beside it. It loads such an element itself only where that lane is not interior, or there is none.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::affine::Affine;
use crate::ir::{
    Access, Buffer, Instruction, Loop, Range, ShuffleSource, Space, Stmt, Symbols, Value, Var,
};
use crate::passes::gpu::vectorise::{LEAST_BYTES, alignment, run_length};
use crate::target::{Gpu, SUBGROUP_WIDTH};
use vx_program::scalar::{BinOp, Scalar};

/// The lanes of a subgroup that take consecutive runs of one row.
pub struct Row {
    /// This lane's number in its block.
    pub lane: Var,
    /// A bit for each interior lane of the subgroup.
    pub members: Var,
    /// A power of two. A subgroup has several rows if it is less than 32.
    pub width: u32,
}

#[derive(Clone, Copy)]
enum Side {
    Before,
    After,
}

impl Row {
    /// This lane's bit in a ballot.
    pub fn bit(&self) -> Value {
        Value::from(self.lane).modulo(&Value::int(SUBGROUP_WIDTH, Scalar::U32))
    }

    fn has_neighbour(&self, side: Side) -> Value {
        let firsts = u64::from(u32::MAX) / ((1 << self.width) - 1);
        let members = Value::from(self.members);
        let (followers, one) = (members.like(!firsts), members.like(1));
        let lanes = match side {
            Side::Before => members.binary(BinOp::Shl, &one).and(&followers),
            Side::After => members.and(&followers).binary(BinOp::Shr, &one),
        };
        has_bit(&lanes, &self.bit())
    }
}

pub fn has_bit(word: &Value, bit: &Value) -> Value {
    let mask = word.like(1).binary(BinOp::Shl, bit);
    word.and(&mask).differs(&word.like(0))
}

pub struct Windows {
    /// For the interior lanes, before their loop.
    pub stmts: Vec<Stmt>,
    pub are_aligned: Value,
}

/// The loads whose offsets are constants apart.
struct Window {
    /// In each iteration, the element at distance 0. The first iteration's is aligned.
    origin: Access,
    /// The place of each load in the loop's body, and its distance.
    taps: Vec<(usize, i128)>,
}

impl Windows {
    /// Makes each load that moves along a read-only tensor take its element from registers.
    pub fn take_from(each: &mut Loop, row: &Row, gpu: &Gpu, symbols: &mut Symbols) -> Option<Self> {
        let length = run_length(each.range.counter, &each.body, gpu, symbols)?;
        if each.count() != Some(length) {
            return None;
        }
        let mut reader = Reader {
            range: &each.range,
            length: length.into(),
            row,
            loads: Vec::new(),
            exchanges: Vec::new(),
        };
        let mut conditions = Vec::new();
        for window in windows(each, length, symbols)? {
            conditions.push(alignment(&window.origin, &each.range, length, symbols)?);
            let elements = reader.elements(&window, symbols);
            for (place, distance) in window.taps {
                let var = each.body[place].results()[0];
                let tap = symbols.buffer(Buffer {
                    space: Space::Registers,
                    ..Buffer::temporary("tap", var.ty, vec![Value::usize(length)])
                });
                let at = |index: Value| Access::new(tap, vec![index]);
                reader.exchanges.push(Stmt::Declare(tap));
                reader.exchanges.extend((0..length).map(|within| {
                    let element = &elements[&(distance + i128::from(within))];
                    Stmt::Store(at(Value::usize(within)), element.clone())
                }));
                each.body[place] = Stmt::Load(var, at(each.range.counter.into()));
            }
        }
        Some(Self {
            stmts: [reader.loads, reader.exchanges].concat(),
            are_aligned: Value::all(conditions),
        })
    }
}

fn windows(each: &Loop, length: u64, symbols: &Symbols) -> Option<Vec<Window>> {
    let (mut windows, mut defined) = (Vec::<Window>::new(), BTreeSet::<Var>::new());
    for (place, stmt) in each.body.iter().enumerate() {
        defined.extend(stmt.results());
        let Stmt::Load(var, from) = stmt else {
            continue;
        };
        let offset = symbols.offset(from);
        if !symbols[from.buffer].is_read_only || !offset.mentions(each.range.counter) {
            continue;
        }
        if from.any_var(&|var| defined.contains(&var)) || length * var.ty.bytes() < LEAST_BYTES {
            return None;
        }
        let known = windows.iter_mut().find_map(|window| {
            let distance = offset.distance_from(&symbols.offset(&window.origin))?;
            (window.origin.buffer == from.buffer).then_some((window, distance))
        });
        if let Some((window, distance)) = known {
            window.taps.push((place, distance));
            continue;
        }
        let distance = Affine::of(&offset).constant.rem_euclid(length.into());
        windows.push(Window {
            origin: moved(from, -distance),
            taps: vec![(place, distance)],
        });
    }
    Some(windows)
}

fn moved(access: &Access, distance: i128) -> Access {
    let mut moved = access.clone();
    if let Some(index) = moved.indices.last_mut() {
        let sum = Affine::of(&index.plus(&index.like(distance)));
        *index = sum.varying(index.ty()).plus(&index.like(sum.constant));
    }
    moved
}

struct Reader<'r> {
    range: &'r Range,
    length: i128,
    row: &'r Row,
    /// They stand before all that waits for one, so they are in flight together.
    loads: Vec<Stmt>,
    exchanges: Vec<Stmt>,
}

impl Reader<'_> {
    /// By their distances from the window's first aligned element.
    fn elements(&mut self, window: &Window, symbols: &mut Symbols) -> BTreeMap<i128, Value> {
        let (Range { counter, start, .. }, length) = (self.range, self.length);
        let first =
            (window.origin).rewrite(&|it| (*it == (*counter).into()).then(|| start.clone()));
        let run = |first: i128| first..first + length;
        let vector_of = |distance: i128| distance - distance.rem_euclid(length);

        let needed: BTreeSet<i128> = window.taps.iter().flat_map(|tap| run(tap.1)).collect();
        let mut vectors: BTreeSet<i128> = needed.iter().copied().map(vector_of).collect();
        vectors.retain(|vector| run(*vector).all(|it| needed.contains(&it)));
        // A tap reads the last element of its first vector, so all of that one lies in the tensor.
        for (_, distance) in &window.taps {
            let [low, high] = [*distance, distance + length - 1].map(vector_of);
            if !vectors.contains(&high) {
                vectors.insert(low);
            }
        }

        let tensor = &symbols[first.buffer];
        let (name, ty) = (tensor.name.clone(), tensor.element);
        let mut loaded: BTreeMap<i128, Value> = BTreeMap::new();
        for vector in vectors {
            let results: Vec<Var> = run(vector).map(|_| symbols.var(&name, ty)).collect();
            loaded.extend(run(vector).zip(results.iter().copied().map(Value::from)));
            let from = moved(&first, vector);
            (self.loads).push(Instruction::LoadVector { results, from }.into());
        }
        let element = |distance: i128| {
            let element = match [0, length, -length].map(|it| loaded.get(&(distance + it))) {
                [Some(own), ..] => own.clone(),
                [_, Some(own), _] => {
                    self.beside(Side::Before, own, moved(&first, distance), symbols)
                }
                [.., Some(own)] => self.beside(Side::After, own, moved(&first, distance), symbols),
                _ => unreachable!("one of each tap's two vectors is loaded"),
            };
            (distance, element)
        };
        needed.into_iter().map(element).collect()
    }

    /// The element, which the lane on that side has loaded as its `own`.
    fn beside(&mut self, side: Side, own: &Value, element: Access, symbols: &mut Symbols) -> Value {
        let has_neighbour = self.row.has_neighbour(side);
        let (halo, mut load) = (symbols.cell("halo", own.ty()), Vec::new());
        let loaded = symbols.load(element, &mut load);
        load.push(Stmt::set(halo, loaded));
        self.loads.push(Stmt::Declare(halo));
        self.loads.push(Stmt::set(halo, Value::zero(own.ty())));
        self.loads.extend(Stmt::when(has_neighbour.not(), load));

        let members = Value::from(self.row.members);
        let result = symbols.var("shuffled", own.ty());
        self.exchanges.push(Stmt::from(Instruction::Shuffle {
            source: match side {
                Side::Before => ShuffleSource::Before { members },
                Side::After => ShuffleSource::After { members },
            },
            result,
            value: own.clone(),
        }));
        let loaded = symbols.load(Access::cell(halo), &mut self.exchanges);
        let element = has_neighbour.select(&result.into(), &loaded);
        symbols.named("neighbour", element, &mut self.exchanges)
    }
}
