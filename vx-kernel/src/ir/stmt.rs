//! Statements: structured control flow around loads and stores.

use proc_macro2::Span;

use super::{
    Atomic, BufferId, Combine, Group, Instruction, Label, Reduce, SiteId, TileOp, Value, Var,
};
use vx_program::program::Level;
use vx_program::scalar::Scalar;

#[derive(Clone, Debug)]
pub enum Stmt {
    Let(Var, Value),
    /// The variable of a loop with a step: `value` is computed from the loop's counter, lies in
    /// `low..=high`, and has not wrapped.
    Step {
        var: Var,
        value: Value,
        low: Value,
        high: Value,
    },
    /// Starts a buffer's life, with nothing in it.
    Declare(BufferId),
    Load(Var, Access),
    Store(Access, Value),
    Check(Check),
    If(If),
    For(Loop),
    /// Runs until a `Break` leaves it.
    Repeat(Vec<Stmt>),
    Block(Label, Vec<Stmt>),
    /// To the end of that block.
    Break(Label),
    Atomic(Atomic),
    Tile(Box<TileOp>),
    Reduce(Box<Reduce>),
    /// Ends a combiner, with its result.
    Yield(Vec<Value>),
    Combine(Box<Combine>),
    /// Code in which only some lanes may fault. The group then waits, and leaves together if any did.
    Vote(Group, Vec<Stmt>),
    Instruction(Instruction),
}

/// One element. Its indices are `usize`, and a [`Check`] or a proof has put them in range.
#[derive(Clone, Debug)]
pub struct Access {
    pub buffer: BufferId,
    pub indices: Vec<Value>,
    pub span: Span,
}

/// Faults unless `holds`.
#[derive(Clone, Debug)]
pub struct Check {
    pub holds: Value,
    pub site: SiteId,
    /// What the fault's message shows.
    pub values: Vec<Value>,
    /// The host has shown that it holds, if it launches the kernel's unchecked variant.
    pub at_launch: bool,
}

#[derive(Clone, Debug)]
pub struct If {
    pub condition: Value,
    pub then: Vec<Stmt>,
    pub otherwise: Vec<Stmt>,
    pub span: Span,
}

/// Counts up by one.
#[derive(Clone, Debug)]
pub struct Loop {
    pub range: Range,
    pub across: Option<Across>,
    /// Whether it, or a loop around it, is `#[unordered]`.
    pub is_unordered: bool,
    /// The `n` of `#[pipeline(n)]`, until its copies run ahead. Otherwise 1.
    pub stages: u32,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Range {
    pub counter: Var,
    pub start: Value,
    pub end: Value,
}

#[derive(Clone, Debug)]
pub enum Across {
    /// With the most blocks to launch, if the source states it.
    Blocks(Option<Value>),
    /// With how many share the iterations: number `w` of `n` runs `w`, `w + n`, and so on.
    Subgroups(u32),
    Lanes(u32),
}

impl Access {
    pub fn new(buffer: BufferId, indices: Vec<Value>) -> Self {
        Self {
            buffer,
            indices,
            span: Span::call_site(),
        }
    }

    /// The one element of a buffer of rank 0.
    pub fn cell(buffer: BufferId) -> Self {
        Self::new(buffer, Vec::new())
    }

    pub fn any_var(&self, test: &dyn Fn(Var) -> bool) -> bool {
        self.indices.iter().any(|index| index.any_var(test))
    }

    pub fn has_constant_indices(&self) -> bool {
        self.indices.iter().all(|index| index.as_const().is_some())
    }

    /// Whether both spell one element in the same way.
    pub fn is_same(&self, other: &Self) -> bool {
        self.buffer == other.buffer && self.indices == other.indices
    }

    /// Applies [`Value::rewrite`] to each index.
    pub fn rewrite(&self, replace: &dyn Fn(&Value) -> Option<Value>) -> Self {
        let indices = self.indices.iter().map(|index| index.rewrite(replace));
        Self {
            indices: indices.collect(),
            ..*self
        }
    }
}

impl Range {
    /// `0..count`
    pub fn up_to(counter: Var, count: Value) -> Self {
        Self {
            counter,
            start: count.like(0),
            end: count,
        }
    }

    /// The number of iterations, as a `usize`.
    pub fn trip_count(&self) -> Value {
        Self::distance(&self.start, &self.end)
    }

    /// How far `end` lies past `start`, or else zero, as a `usize`.
    pub fn distance(start: &Value, end: &Value) -> Value {
        let ty = start.ty();
        if !ty.is_signed() && start.as_int() == Some(0) {
            return end.cast(Scalar::Usize);
        }
        let distance = end.minus(start).cast(ty.unsigned()).cast(Scalar::Usize);
        start.below(end).select(&distance, &Value::usize(0))
    }

    /// `n`, if it is `0..n` for a constant.
    pub fn constant_extent(&self) -> Option<u64> {
        self.end.as_u64().filter(|_| self.start.as_int() == Some(0))
    }

    /// The counter's value in the iteration with this number.
    pub fn at(&self, iteration: &Value) -> Value {
        self.start.plus(&iteration.cast(self.counter.ty))
    }

    pub fn bind(&self, iteration: &Value) -> Stmt {
        Stmt::Let(self.counter, self.at(iteration))
    }
}

pub fn counters(ranges: &[Range]) -> Vec<Value> {
    ranges.iter().map(|range| range.counter.into()).collect()
}

impl Loop {
    /// One of the compiler's own.
    pub fn new(range: Range, across: Option<Across>, body: Vec<Stmt>) -> Self {
        Self {
            range,
            across,
            is_unordered: false,
            stages: 1,
            body,
            span: Span::call_site(),
        }
    }

    pub fn level(&self) -> Option<Level> {
        self.across.as_ref().map(|across| match across {
            Across::Blocks(_) => Level::Blocks,
            Across::Subgroups(_) => Level::Subgroups,
            Across::Lanes(_) => Level::Lanes,
        })
    }

    /// Its number of iterations, if that is a constant.
    pub fn count(&self) -> Option<u64> {
        self.range.trip_count().as_u64()
    }

    pub fn with_body(&self, body: Vec<Stmt>) -> Self {
        Self {
            range: self.range.clone(),
            across: self.across.clone(),
            body,
            ..*self
        }
    }

    /// How many lanes or subgroups share it.
    pub fn width(&self) -> u32 {
        match self.across {
            Some(Across::Lanes(width) | Across::Subgroups(width)) => width,
            _ => 1,
        }
    }

    /// This loop and the axes of lanes inside it.
    pub fn lane_axes(&self) -> Vec<&Loop> {
        let axes = std::iter::successors(Some(self), |each| {
            each.body.iter().find_map(|stmt| match stmt {
                Stmt::For(inner) if stmt.is_lane_loop() => Some(inner),
                _ => None,
            })
        });
        axes.collect()
    }

    /// The axes of lanes, if each counts from 0 to a constant and is the whole body of the one before.
    pub fn constant_lane_axes(&self) -> Option<Vec<&Loop>> {
        let axes = self.lane_axes();
        let is_constant = axes
            .iter()
            .all(|each| each.range.constant_extent().is_some());
        let is_perfect = axes.iter().rev().skip(1).all(|each| each.body.len() == 1);
        (is_constant && is_perfect).then_some(axes)
    }
}

impl From<Instruction> for Stmt {
    fn from(instruction: Instruction) -> Self {
        Stmt::Instruction(instruction)
    }
}

impl Stmt {
    pub fn set(cell: BufferId, value: impl Into<Value>) -> Self {
        Stmt::Store(Access::cell(cell), value.into())
    }

    /// What the host knows of the launch's variables is filled in when it is linked.
    pub fn launch(phase: usize) -> Self {
        let known = Vec::new();
        Instruction::Launch { phase, known }.into()
    }

    pub fn sequential(range: Range, body: Vec<Stmt>) -> Self {
        Stmt::For(Loop::new(range, None, body))
    }

    /// A loop that `width` lanes share.
    pub fn across_lanes(range: Range, width: u32, body: Vec<Stmt>) -> Self {
        Stmt::For(Loop::new(range, Some(Across::Lanes(width)), body))
    }

    /// Sequential loops, outermost first, each the whole body of the one before.
    pub fn nest(ranges: &[Range], body: Vec<Stmt>) -> Vec<Self> {
        let around = |body, range: &Range| vec![Self::sequential(range.clone(), body)];
        ranges.iter().rev().fold(body, around)
    }

    /// An `if`, or only the arm that runs where the condition is a constant.
    pub fn branch(condition: Value, then: Vec<Stmt>, otherwise: Vec<Stmt>) -> Vec<Self> {
        If {
            condition,
            then,
            otherwise,
            span: Span::call_site(),
        }
        .folded()
    }

    pub fn when(condition: Value, then: Vec<Stmt>) -> Vec<Self> {
        Self::branch(condition, then, Vec::new())
    }

    /// The body of a block that is left only at its end, and any other statement as it is.
    pub fn without_idle_block(self) -> Vec<Self> {
        let Stmt::Block(label, mut body) = self else {
            return vec![self];
        };
        body.pop_if(|last| matches!(last, Stmt::Break(to) if *to == label));
        match body.iter().any(|stmt| stmt.exits().contains(&label)) {
            true => vec![Stmt::Block(label, body)],
            false => body,
        }
    }
}

impl If {
    pub fn folded(self) -> Vec<Stmt> {
        match self.condition.as_bool() {
            Some(true) => self.then,
            Some(false) => self.otherwise,
            None if self.then.is_empty() && self.otherwise.is_empty() => Vec::new(),
            None => vec![Stmt::If(self)],
        }
    }
}
