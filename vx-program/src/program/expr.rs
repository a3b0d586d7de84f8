//! Statements, expressions and patterns.
//!
//! As in Rust, a place (`Local`, `Field`, `Index`, `Deref`) used as a value is moved unless its type
//! is `Copy`. Borrows that the source leaves implicit, such as a method's receiver, are explicit
//! here. `Field`, `Index` and `Extent` look through references.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};

use super::{FunctionId, LocalId, Region, Ty};
use crate::scalar::{BinOp, Const, Method, UnOp};

#[derive(Clone, Debug)]
pub struct Block {
    pub stmts: Vec<Stmt>,
    pub tail: Option<Box<Expr>>,
    pub span: Span,
}

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "most statements are `let`s")]
pub enum Stmt {
    Let {
        pattern: Pattern,
        init: Option<Expr>,
        /// The block of `let .. else`.
        otherwise: Option<Block>,
    },
    Expr(Expr),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    /// One token that stands for the expression, since stable Rust cannot join spans.
    pub span: Span,
}

/// Names a loop or a labelled block of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(pub usize);

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A literal, a `const` or `f32::MAX`.
    Const(Const),
    /// Zero in every number, and no referent in a reference. It is the payload of each variant that a
    /// value does not have.
    Zeroed,
    HostConstant(Rc<HostConstant>),
    Local(LocalId),
    /// Of a struct or a tuple, by position.
    Field(Box<Expr>, usize),
    /// One axis of a tensor or view, or an item of an array.
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    Deref(Box<Expr>),
    Ref {
        mutable: bool,
        place: Box<Expr>,
    },

    Unary(UnOp, Box<Expr>),
    Binary(BinOp, Box<Expr>, Box<Expr>),
    /// `&&`
    And(Box<Expr>, Box<Expr>),
    /// `||`
    Or(Box<Expr>, Box<Expr>),
    /// To this expression's type.
    Cast(Box<Expr>),
    /// `f32::from_bits` and its like.
    FromBits(Box<Expr>),
    /// The receiver comes first.
    Method(Method, Vec<Expr>),
    /// `place = value`, or `place op= value`.
    Assign {
        place: Box<Expr>,
        op: Option<BinOp>,
        value: Box<Expr>,
        /// The value is evaluated first, unless the operator is a call of its trait's method.
        is_call: bool,
    },

    /// A tuple, an array or a struct, with its parts in the order they are evaluated. With the type
    /// of a reference it borrows a host value whose parts are captures, and each part is a borrow.
    Aggregate(Vec<Part>),
    /// `[item; len]`, where the length is in the type.
    Repeat(Box<Expr>),
    EachItem(Box<EachItem>),
    /// In host code. Device code has an `Aggregate` of the type's [`fields`](super::Program::fields).
    Variant(Variant, Option<Box<Expr>>),

    Block(Block),
    Labelled(LabelId, Block),
    If {
        condition: Box<Expr>,
        then: Block,
        otherwise: Option<Box<Expr>>,
    },
    /// `let pattern = value` in the condition of an `if` or a `while`.
    Matches {
        pattern: Pattern,
        value: Box<Expr>,
    },
    Match {
        value: Box<Expr>,
        arms: Vec<Arm>,
    },
    For(Box<RangeLoop>),
    /// A host loop over anything but a range.
    ForEach {
        label: LabelId,
        pattern: Pattern,
        items: Box<Expr>,
        is_unordered: bool,
        body: Block,
    },
    /// `while`, or `loop` with no condition.
    While {
        label: LabelId,
        condition: Option<Box<Expr>>,
        is_unordered: bool,
        body: Block,
    },
    Break(LabelId, Option<Box<Expr>>),
    Continue(LabelId),
    Return(Option<Box<Expr>>),
    /// `value?`
    Try(Box<Expr>),
    /// `unwrap` or `expect`, of an `Option` or a `Result`.
    Unwrap(Box<Expr>),
    /// In device code: `as_ref` or `as_mut` of a borrowed `Option`.
    AsRef(Box<Expr>),
    /// In host code: `is_some` and its like, of a borrowed `Option` or `Result`.
    Is(Variant, Box<Expr>),
    Call(FunctionId, Vec<Expr>),
    /// In device code: a closure, and its arguments.
    Apply(Vec<Expr>),
    /// In the value of a constant.
    ConstCall(Rc<ConstFn>, Vec<Expr>),
    /// In device code: `assert!` and its like, or `panic!` with a false condition. `values` are the
    /// message's arguments that a fault shows, which are evaluated only then.
    Assert {
        condition: Box<Expr>,
        message: String,
        values: Vec<Expr>,
    },

    Intrinsic(super::Intrinsic, Vec<Expr>),

    /// A constructor of this expression's type. `extents` gives those that the type leaves open.
    NewTensor {
        contents: Contents,
        extents: Vec<Expr>,
    },
    Extent {
        tensor: Box<Expr>,
        axis: usize,
    },
    /// Of a borrowed value.
    Clone(Box<Expr>),
    /// `drop`, or `mem::forget`, which frees nothing.
    Drop {
        value: Box<Expr>,
        forget: bool,
    },
    /// In host code: `mem::replace`, or `take` or `replace` of an `Option`. The place is borrowed.
    Replace {
        place: Box<Expr>,
        value: Box<Expr>,
    },
    /// Of a borrowed tensor, to the placement in this expression's type: the tensor, a `Token` of it
    /// for `transfer_async`, or a `Result` of it for `try_transfer`.
    Transfer(Box<Expr>),
    Wait(Box<Expr>),
    Region(Box<Region>),

    /// Yields `(Sender, Receiver)`. `constant` is the room, if literals and `const`s alone make it.
    Channel {
        room: Box<Expr>,
        constant: Option<i128>,
    },
    /// `send` or `send_for`: the borrowed end, the value, and any limit.
    Send(Vec<Expr>),
    /// `recv`, `try_recv` or `recv_for`: the borrowed end, and any limit.
    Receive(Vec<Expr>),
    Tasks(Block),
    Spawn(Block),
    Join(Box<Expr>),

    Closure {
        params: Vec<Pattern>,
        body: Box<Expr>,
        is_move: bool,
    },
    /// Host code that the checker does not follow. It evaluates and consumes its operands in order.
    Foreign(Vec<Expr>),
    /// Foreign code through which a `let` extends the temporaries that its operands borrow.
    Extending(Vec<Expr>),
}

/// A constant whose value only rustc knows. The host passes it to each launch that uses it.
#[derive(Debug)]
pub struct HostConstant {
    pub name: String,
    /// A constant expression that borrows it, where a region is launched. `None` if it has no name there.
    pub value: Option<TokenStream>,
    /// Whether every program that imports this one can name it too.
    pub is_exported: bool,
}

#[derive(Debug)]
pub struct ConstFn {
    pub params: Vec<Pattern>,
    pub body: Block,
}

/// An array that a closure makes item by item, as it is while the closure runs for the last time.
#[derive(Clone, Debug)]
pub struct EachItem {
    /// An array of all the items before the last.
    pub earlier: Expr,
    pub params: Vec<Pattern>,
    /// The closure's body.
    pub last: Expr,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub position: usize,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    Some,
    None,
    Ok,
    Err,
}

#[derive(Clone, Debug)]
pub enum Contents {
    Zeros,
    Fill(Box<Expr>),
    Uninit,
    /// An array literal, in row-major order.
    Elements(Vec<Expr>),
    /// `load`: the borrowed source, and an origin in it for each axis.
    Loaded(Vec<Expr>),
}

/// `for variable in (start..end).step_by(step).rev()`.
#[derive(Clone, Debug)]
pub struct RangeLoop {
    pub label: LabelId,
    pub variable: LocalId,
    pub start: Expr,
    pub end: Expr,
    /// `..=`
    pub inclusive: bool,
    /// A `usize`.
    pub step: Option<Expr>,
    /// The same iterations, last first.
    pub reversed: bool,
    pub across: Option<Across>,
    /// The `n` of `#[pipeline(n)]`, or else 1.
    pub stages: u32,
    /// Whether it bears `#[unordered]` itself.
    pub is_unordered: bool,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub struct Across {
    pub level: Level,
    /// The `n` of `lanes(n)`.
    pub width: Option<Expr>,
    pub span: Span,
}

/// From outermost to innermost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Blocks,
    Subgroups,
    Lanes,
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    /// Of the value that it is matched against.
    pub ty: Ty,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum PatternKind {
    Wildcard,
    /// The local's type says whether it borrows the value or takes it.
    Binding(LocalId),
    /// A tuple, an array or a struct, with a pattern for every position.
    Aggregate(Vec<Pattern>),
    Variant(Variant, Option<Box<Pattern>>),
    /// `&pattern`
    Deref(Box<Pattern>),
    /// Both ends included; a literal has equal ends.
    Range(Const, Const),
    Or(Vec<Pattern>),
    /// `name @ pattern`, in device code.
    All(Vec<Pattern>),
    /// A host pattern that the checker does not follow, with those inside it.
    Foreign(Vec<Pattern>),
}
