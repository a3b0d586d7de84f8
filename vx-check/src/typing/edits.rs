//! What host lowering must change in the source, keyed by the identity of syntax nodes.

use std::collections::{HashMap, HashSet};

use proc_macro2::TokenStream;

use super::{Arguments, Assumptions};
use vx_program::machine::Placement;
use vx_program::program::{Claim, Extent, FunctionId, LocalId, RegionId, TensorTy, Ty};
use vx_program::scalar::{Method, Scalar};
pub use vx_program::syntax::NodeId;

#[derive(Default)]
pub struct Edits {
    /// The instances of each function, by its signature.
    pub instances: HashMap<NodeId, Vec<FunctionId>>,
    /// In the order of the program's functions.
    pub functions: Vec<FunctionEdits>,
    /// The meaning of each tensor type. `None` where it is refused, or depends on a generic
    /// parameter that stays Rust's.
    pub tensors: HashMap<(NodeId, Arguments), Option<TensorTy>>,
    /// Constants, types and imports, by name, that typing resolved. Lowered code may not name them.
    pub resolved: HashSet<NodeId>,
    /// The structs that a tensor can hold, by name.
    pub elements: HashSet<NodeId>,
    /// The values of constants that were refused.
    pub refused_constants: HashSet<NodeId>,
    pub assumptions: Assumptions,
    /// For an editor: `Type::method` for each call of one in device code, with the call's span.
    pub methods: Vec<TokenStream>,
    /// For the program's record: the functions that no importer could build again.
    pub pinned: Vec<String>,
}

/// The edits of one instance of a function.
#[derive(Debug, Default)]
pub struct FunctionEdits {
    /// As it is declared. A call may have another, from a `use`.
    pub name: String,
    pub arguments: Arguments,
    /// The region that is the whole body of a kernel.
    pub kernel: Option<RegionId>,
    /// The imported program that declares it.
    pub library: Option<usize>,
    /// In an imported function, a name that has two meanings which only hygiene could tell apart.
    pub homonym: Option<String>,
    /// Whether `instances(..)` lists it.
    pub is_listed: bool,
    pub exprs: HashMap<NodeId, Edit>,
    pub coercions: HashMap<NodeId, Coercion>,
    /// They apply in order, after any coercion.
    pub recasts: HashMap<NodeId, Vec<Recast>>,
    /// The methods and the fields that it names where vx cannot see the call, or the value's type.
    pub unseen_members: HashSet<String>,
    /// The local of each `let` that binds just one.
    pub lets: HashMap<NodeId, LocalId>,
    /// The handles of tasks that are always joined in the block that starts them.
    pub joined: HashSet<LocalId>,
    /// The handles that nothing names.
    pub unnamed: HashSet<LocalId>,
    /// Variables that a task takes with it and that are read again, so it may not write its copy.
    pub read_again: HashSet<LocalId>,
}

impl FunctionEdits {
    pub fn is_always_joined(&self, handle: Handle) -> bool {
        match handle {
            Handle::Dropped => false,
            Handle::JoinedAtOnce => true,
            Handle::Variable(local) => self.joined.contains(&local),
        }
    }

    pub fn is_never_joined(&self, handle: Handle) -> bool {
        match handle {
            Handle::Dropped => true,
            Handle::JoinedAtOnce => false,
            Handle::Variable(local) => self.unnamed.contains(&local),
        }
    }
}

/// What an expression means, where Rust would not read it so.
#[derive(Debug)]
pub enum Edit {
    Launch(RegionId),
    /// A call to an instance of a generic function.
    Instance(FunctionId),
    Transfer {
        target: Option<Placement>,
        claim: Option<Claim>,
    },
    NewTensor(NewTensor),
    /// A chain of indices that reaches an element of a tensor.
    Element {
        rank: usize,
        in_host_memory: bool,
        written: bool,
    },
    /// `t[i]`, as a tensor.
    Row,
    /// `t[a..b]`, whose first axis is this.
    Rows(Extent),
    Reshape {
        ty: TensorTy,
        /// Otherwise it gives a view.
        moves: bool,
    },
    /// An array's index that is not a `usize`.
    ArrayIndex,
    /// A cast from or to a 16-bit float, or a literal of one.
    HalfCast(Scalar),
    /// A float literal that is `f32`, though nothing tells rustc so.
    NarrowLiteral,
    /// A method of floats that Rust's own lack.
    FloatMethod(Method),
    /// Vx's `assert(..)`, which is no macro.
    Assert,
    /// Vx's `print(..)`.
    Print {
        ends_line: bool,
    },
    /// A call that only gives its first argument.
    FirstArgument,
    Channel,
    Tasks(Tasks),
    Spawn(Spawn),
    Join(Join),
    /// `unwrap` or `expect` of what a channel gives, which a cancellation makes panic.
    UnwrapWait,
}

#[derive(Debug)]
pub struct NewTensor {
    pub ty: TensorTy,
    pub constructor: Constructor,
    pub extents: Extents,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constructor {
    New,
    Fill,
    Uninit,
}

/// Where a constructor finds the extents that its type leaves open.
#[derive(Debug)]
pub enum Extents {
    /// In the array that is this argument.
    Argument(usize),
    /// In the variables that the type names.
    Named(Vec<LocalId>),
}

#[derive(Clone, Copy, Debug)]
pub struct Tasks {
    /// A join can leave it with an `Err`.
    pub is_fallible: bool,
    /// It is fallible, and its own value is no `Result`.
    pub wraps_in_ok: bool,
    /// Some task of its own gives a `Result`. One that it only joins may be an outer block's.
    pub has_errors: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Join {
    pub handle: Handle,
    pub is_fallible: bool,
    /// Whether the innermost `tasks` block is the task's own.
    pub is_in_own_block: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    Dropped,
    /// As in `spawn { .. }.join()`.
    JoinedAtOnce,
    Variable(LocalId),
}

#[derive(Debug)]
pub struct Spawn {
    pub handle: Handle,
    pub is_fallible: bool,
    /// `Copy` variables that the task only reads.
    pub copied: Vec<LocalId>,
    /// Other variables that it names, and that do not outlive its `tasks` block.
    pub short_lived: Vec<LocalId>,
}

/// A conversion of an expression's value that the source leaves implicit.
#[derive(Debug)]
pub enum Coercion {
    /// To a tensor with fewer fixed extents.
    Widen(TensorTy),
    WidenBorrowed(TensorTy),
    WidenExclusive(TensorTy),
    /// Of a borrowed argument of `try_k`. If its extents do not fit, that call gives the error.
    TryWiden {
        ty: TensorTy,
        mutable: bool,
    },
    /// Of such a call.
    CatchMisfit,
    /// None at all, but if the shape is another, rustc says which to write.
    Exactly {
        ty: TensorTy,
        /// Whether it is exclusive, if there is one.
        borrow: Option<bool>,
    },
    /// Of an array.
    ToTensor(TensorTy),
    /// Of a row, which is a view.
    Borrow {
        mutable: bool,
    },
}

/// What stands between a program that names a card and a library that was built for `any_gpu`.
#[derive(Debug)]
pub enum Recast {
    /// What this call puts in `HBM` counts in the card's.
    OnCard,
    /// The tensors in a value of this type get the card's `HBM` for their Rust type.
    ToCard(Ty),
    ToPortable(Ty),
}
