//! Which iterations a lane takes: a run of columns, in each of a few turns.

use super::interior::column_offset;
use super::windows::{Row, has_bit};
use crate::ir::{Instruction, Range, Space, Stmt, Symbols, Value, Var, accesses};
use crate::passes::gpu::workers::seldom_repeated;
use crate::target::Gpu;
use vx_program::scalar::Scalar;

const TURNS: u64 = 4;

/// Whether the range has the iteration `number + more`. A range from a constant is spared its trip count.
pub fn has_iteration(range: &Range, number: &Value, more: u64) -> Value {
    match range.start.as_u64() {
        Some(start @ ..0x1_0000_0000) if range.counter.ty == Scalar::Usize => {
            number.plus(&Value::usize(start + more)).below(&range.end)
        }
        _ => number.plus(&Value::usize(more)).below(&range.trip_count()),
    }
}

/// The innermost loop, cut where its stores are aligned. A *position* counts from the start of the first run.
pub struct Runs {
    pub columns: Range,
    pub range: Range,
    pub length: u64,
    /// The positions before the first iteration.
    pub skipped: u64,
}

impl Runs {
    pub fn of(columns: &Range, body: &[Stmt], gpu: &Gpu, symbols: &mut Symbols) -> Option<Self> {
        let counter = columns.counter;
        let mut moving = accesses(body);
        moving.retain(|(_, access, _)| {
            symbols[access.buffer].space == Space::Global && access.any_var(&|var| var == counter)
        });
        let widths = moving.iter().map(|it| symbols[it.1.buffer].element.bytes());
        let length = gpu.vector_bytes / widths.max()?;
        let (_, store, _) = moving.iter().find(|(.., effect)| effect.writes())?;
        let first = columns.start.as_int()? + column_offset(store.indices.last()?, counter)?;
        let skipped = first.rem_euclid(length.into()) as u64;

        let (count, size) = (columns.trip_count(), Value::usize(length));
        let runs = match skipped {
            0 => count.div_ceil(&size),
            _ => {
                let last = count.modulo(&size).plus(&Value::usize(skipped));
                let runs = count.over(&size).plus(&last.div_ceil(&size));
                runs.min(&count)
            }
        };
        Some(Self {
            columns: columns.clone(),
            range: symbols.range("run", runs),
            length,
            skipped,
        })
    }

    pub fn counter(&self) -> Var {
        self.range.counter
    }

    /// The position at which this lane's run starts.
    pub fn first(&self) -> Value {
        Value::usize(self.length).times(&self.counter().into())
    }

    pub fn bind(&self, position: &Value) -> Stmt {
        let Range { counter, start, .. } = &self.columns;
        let origin = start.minus(&start.like(self.skipped));
        Stmt::Let(*counter, position.cast(counter.ty).plus(&origin))
    }

    /// Whether each position of this lane's run is an iteration.
    pub fn is_whole(&self) -> Value {
        let (first, last) = (self.first(), self.length - 1 - self.skipped);
        let has_begun = Value::usize(self.skipped).at_most(&first);
        has_begun.and(&has_iteration(&self.columns, &first, last))
    }

    /// The iterations of the row's lanes that have a bit in `owners`. Neighbouring lanes take neighbouring ones.
    pub fn rest(
        &self,
        row: &Row,
        owners: &Value,
        body: Vec<Stmt>,
        symbols: &mut Symbols,
    ) -> Vec<Stmt> {
        let [width, length] = [row.width.into(), self.length].map(Value::usize);
        let positions = symbols.range("position", width.times(&length));
        let (position, run) = (Value::from(positions.counter), Value::from(self.counter()));
        let place = run.modulo(&width);
        let first_lane = row.bit().minus(&place.cast(Scalar::U32));
        let owner = first_lane.plus(&position.over(&length).cast(Scalar::U32));
        let position = run.minus(&place).times(&length).plus(&position);
        // A skipped position wraps, and so is past the end too.
        let iteration = position.minus(&Value::usize(self.skipped));
        let is_left = has_bit(owners, &owner);
        let body = symbols.instantiate(&[vec![self.bind(&position)], body].concat(), []);
        let is_due = is_left.and(&iteration.below(&self.columns.trip_count()));
        seldom_repeated(
            &positions,
            &place,
            &width,
            Stmt::when(is_due, body),
            symbols,
        )
    }
}

/// A lane takes several iterations of one axis, which spreads the cost of finding its place.
pub struct Turns {
    /// What that axis then counts.
    pub lanes: Range,
    range: Range,
    /// The iteration of this lane's first turn.
    pub first: Value,
    /// Binds that of the current one.
    iteration: Stmt,
}

impl Turns {
    /// In each turn, `width` lanes take neighbouring iterations.
    pub fn of(axis: &Range, width: u32, symbols: &mut Symbols) -> Self {
        let width = Value::usize(width.into());
        let all = axis.end.div_ceil(&width);
        let count = Value::usize(all.as_u64().map_or(TURNS, |all| all.clamp(1, TURNS)));
        let lanes = symbols.range("lane", all.div_ceil(&count).times(&width));
        let lane = Value::from(lanes.counter);
        let first = (lane.over(&width).times(&count.times(&width))).plus(&lane.modulo(&width));
        let range = Range::up_to(symbols.var("turn", Scalar::U32), count.cast(Scalar::U32));
        let turn = Value::from(range.counter).cast(Scalar::Usize);
        let iteration = axis.bind(&first.plus(&width.times(&turn)));
        Self {
            lanes,
            range,
            first,
            iteration,
        }
    }

    pub fn each(&self, body: Vec<Stmt>, symbols: &mut Symbols) -> Vec<Stmt> {
        let start = vec![Instruction::NoUnroll.into(), self.iteration.clone()];
        let each = Stmt::sequential(self.range.clone(), [start, body].concat());
        symbols.instantiate(&[each], [])
    }
}
