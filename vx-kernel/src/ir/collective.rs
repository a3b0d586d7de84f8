//! Reductions: how lanes fold their values into one that all of them know.

use proc_macro2::Span;

use super::{Access, BufferId, Range, Stmt, Symbols, Value, Var};
use crate::target::SUBGROUP_WIDTH;
use vx_program::scalar::{Const, Scalar};

/// The lanes that run one piece of block or subgroup code together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Block,
    Subgroup,
}

/// Lane `l` of `n` runs the iterations `l`, `l + n`, and so on, on accumulators of its own that start
/// as the identity. A [`Combine`] then folds those.
#[derive(Clone, Debug)]
pub struct Reduce {
    pub group: Group,
    /// Of `usize`, from 0.
    pub range: Range,
    pub sharing: Sharing,
    /// Cells that are declared before it, and that only the body touches.
    pub accumulators: Vec<BufferId>,
    pub body: Vec<Stmt>,
    pub combiner: Combiner,
    pub results: Vec<Var>,
    pub span: Span,
}

/// Which of a reduction's iterations a lane may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// At most its own, since the body sets the accumulators.
    OneEach,
    /// Those of the stated order.
    Strided,
    /// Any: the order changes no bit, or the source has left it open.
    Free,
}

/// Folds one tuple from each lane.
///
/// In each subgroup, `a[i]` takes in `a[i + d]` for `d` = 16, 8, 4, 2, 1. A block then does the same
/// with its subgroups' results, padded with the identity.
#[derive(Clone, Debug)]
pub struct Combine {
    pub group: Group,
    /// For each part of the tuple, an element for each lane.
    pub partials: Vec<BufferId>,
    /// Likewise an element for each subgroup, where there are several.
    pub scratch: Vec<BufferId>,
    pub combiner: Combiner,
    pub results: Vec<Var>,
}

/// A function of two tuples that writes only what it declares. That of a [`Combine`] cannot fault.
#[derive(Clone, Debug)]
pub struct Combiner {
    pub identity: Vec<Value>,
    /// The parts of the left tuple, and then those of the right.
    pub parameters: Vec<Var>,
    /// It ends in a `Yield`.
    pub body: Vec<Stmt>,
    /// The vote that gives the result of all a subgroup's steps at once, if there is one.
    pub tally: Option<Tally>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tally {
    /// `|` of one `bool`.
    Any,
    /// `|` of one `u32`, in which a lane sets at most the bit of its own number.
    Ballot,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Min,
    Max,
}

impl Group {
    pub fn lanes(self, block_size: u32) -> u32 {
        match self {
            Group::Block => block_size,
            Group::Subgroup => SUBGROUP_WIDTH,
        }
    }
}

impl Combiner {
    /// One whose body is yet to be written.
    pub fn of(identity: Vec<Value>, symbols: &mut Symbols) -> Self {
        let parts = ["left", "right"]
            .into_iter()
            .flat_map(|side| identity.iter().map(move |part| (side, part.ty())));
        Self {
            parameters: parts.map(|(side, ty)| symbols.var(side, ty)).collect(),
            body: Vec::new(),
            tally: None,
            identity,
        }
    }

    /// `combined` gives the result from the left tuple and the right.
    pub fn new(
        identity: Vec<Value>,
        symbols: &mut Symbols,
        combined: impl FnOnce(&[Value], &[Value]) -> Vec<Value>,
    ) -> Self {
        let combiner = Self::of(identity, symbols);
        let [left, right] = combiner.operands();
        Self {
            body: vec![Stmt::Yield(combined(&left, &right))],
            ..combiner
        }
    }

    /// The left tuple and the right.
    pub fn operands(&self) -> [Vec<Value>; 2] {
        let (left, right) = self.parameters.split_at(self.identity.len());
        [left, right].map(|side| side.iter().copied().map(Value::from).collect())
    }

    /// Adds to `stmts` what computes the result, and gives it.
    pub fn apply(
        &self,
        left: &[Value],
        right: &[Value],
        symbols: &mut Symbols,
        stmts: &mut Vec<Stmt>,
    ) -> Vec<Value> {
        let arguments = left
            .iter()
            .chain(right)
            .map(|value| symbols.named("value", value.clone(), stmts));
        let bindings: Vec<(Var, Value)> = self.parameters.iter().copied().zip(arguments).collect();
        stmts.extend(symbols.instantiate(&self.body, bindings));
        let Some(Stmt::Yield(values)) = stmts.pop() else {
            unreachable!("a combiner ends in a `Yield`");
        };
        values
            .into_iter()
            .map(|value| symbols.named("folded", value, stmts))
            .collect()
    }
}

impl Fold {
    pub fn apply(self, a: &Value, b: &Value) -> Value {
        match self {
            Fold::Sum => a.plus(b),
            Fold::Min => b.below(a).select(b, a),
            Fold::Max => a.below(b).select(b, a),
        }
    }

    pub fn identity(self, ty: Scalar) -> Value {
        match self {
            Fold::Sum => Value::zero(ty),
            Fold::Min if ty.is_float() => Value::constant(Const::Float(f64::INFINITY), ty),
            Fold::Max if ty.is_float() => Value::constant(Const::Float(f64::NEG_INFINITY), ty),
            Fold::Min => Value::int(*ty.range().end(), ty),
            Fold::Max => Value::int(*ty.range().start(), ty),
        }
    }
}

impl Combine {
    /// The distances of the steps that fold `count` values. Steps that meet only padding are left out.
    pub fn distances(count: u64) -> impl Iterator<Item = u64> {
        (0..count.next_power_of_two().ilog2())
            .rev()
            .map(|step| 1 << step)
    }

    pub fn subgroups(&self, symbols: &Symbols) -> u64 {
        symbols[self.partials[0]].elements() / u64::from(SUBGROUP_WIDTH)
    }

    /// Defines the results. One step stands for all that were left out: it turns a sum of `-0.0` into `0.0`.
    pub fn finish(&self, mut folded: Vec<Value>, symbols: &mut Symbols, stmts: &mut Vec<Stmt>) {
        if self.group == Group::Block && self.subgroups(symbols) < SUBGROUP_WIDTH.into() {
            folded = self
                .combiner
                .apply(&folded, &self.combiner.identity, symbols, stmts);
        }
        stmts.extend(
            self.results
                .iter()
                .zip(folded)
                .map(|(result, value)| Stmt::Let(*result, value)),
        );
    }
}

impl Symbols {
    /// Declares a cell for each part of a tuple like this one.
    pub fn declare_cells(
        &mut self,
        name: &str,
        like: &[Value],
        stmts: &mut Vec<Stmt>,
    ) -> Vec<BufferId> {
        let cells: Vec<BufferId> = like.iter().map(|it| self.cell(name, it.ty())).collect();
        stmts.extend(cells.iter().copied().map(Stmt::Declare));
        cells
    }

    /// Loads the element at these indices from each of the buffers.
    pub fn load_all(
        &mut self,
        buffers: &[BufferId],
        indices: &[Value],
        stmts: &mut Vec<Stmt>,
    ) -> Vec<Value> {
        buffers
            .iter()
            .map(|buffer| self.load(Access::new(*buffer, indices.to_vec()), stmts))
            .collect()
    }
}

/// Stores a value at these indices in each of the buffers.
pub fn store_all(buffers: &[BufferId], indices: &[Value], values: &[Value]) -> Vec<Stmt> {
    let store = |(buffer, value): (&BufferId, &Value)| {
        Stmt::Store(Access::new(*buffer, indices.to_vec()), value.clone())
    };
    buffers.iter().zip(values).map(store).collect()
}
