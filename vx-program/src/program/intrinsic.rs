//! What only device code can do: `lanes::` routines, atomics, printing, and views of a tensor.

/// Each says what its operands are. A tensor among them is borrowed.
#[derive(Clone, Debug)]
pub enum Intrinsic {
    /// Stands as the index of an `Index`, which is then a view.
    View(ViewKind),
    /// A tile and a count. `argmax` has a tile of ids between the two.
    Reduce(Reduction),
    /// A start, an end, and a closure of one parameter.
    ReduceRange {
        reduction: Reduction,
        inclusive: bool,
        /// Whether its name ends in `_unordered`.
        is_unordered: bool,
    },
    /// A start, an end, the identity, a closure of one parameter, and one of two that combines.
    ReduceWith {
        inclusive: bool,
    },
    /// A tile and a count.
    Scan,
    /// A tile and a count.
    Sort {
        descending: bool,
    },
    /// A tile and a value.
    Fill,
    /// A tile, and a factor for each of its rows.
    ScaleRows,
    /// The target, the source, and an origin for each axis.
    Copy {
        in_background: bool,
    },
    /// The tile, the source, the rows' numbers, the first of those to use, and the first column.
    CopyRows,
    /// The accumulator, and the two factors.
    Matmul,
    /// The values that the operation takes, and then the borrowed element. The element's tensor
    /// and index are evaluated first, but the borrow starts last.
    Atomic(AtomicOp, Ordering),
    Fence(Ordering, FenceScope),
    /// The borrowed value of each argument that the device computes.
    Print(super::Format),
    /// A tensor, for Vx's `print`. Host code has this one too.
    PrintTensor,
}

#[derive(Clone, Debug)]
pub enum ViewKind {
    /// One for each leading axis, each with its own operands.
    Window(Vec<Cut>),
    /// The new extents.
    Reshape,
    /// The axes in reverse order.
    Transposed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// An index.
    At,
    /// A start.
    From,
    /// A start and an end.
    Between { inclusive: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Min,
    Max,
    Argmax,
    Any,
    All,
    Ballot,
}

macro_rules! named {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal),+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant,)+
        }

        impl $name {
            pub const NAMES: &[&str] = &[$($text),+];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            pub fn from_name(name: &str) -> Option<Self> {
                [$(Self::$variant),+].into_iter().find(|it| it.name() == name)
            }
        }
    )+};
}

named! {
    AtomicOp {
        Load "load", Store "store", Swap "swap", CompareAndSwap "compare_and_swap",
        Add "fetch_add", Sub "fetch_sub", Max "fetch_max", Min "fetch_min"
    }
    /// As in Rust.
    Ordering { Relaxed "Relaxed", Acquire "Acquire", Release "Release", AcqRel "AcqRel", SeqCst "SeqCst" }
    FenceScope { Block "Block", Device "Device", System "System" }
}

impl AtomicOp {
    /// How many values it takes.
    pub fn operands(self) -> usize {
        match self {
            AtomicOp::Load => 0,
            AtomicOp::CompareAndSwap => 2,
            _ => 1,
        }
    }
}
