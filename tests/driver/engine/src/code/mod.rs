//! A kernel as the interpreter wants it: flat code over numbered registers, with calls inlined.

mod hopper;

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use crate::number::{Float, Int};
pub use hopper::Swizzle;
pub(crate) use hopper::*;

pub(crate) const WARP: usize = 32;

/// Where a block's shared memory starts. As on a GPU, it is not zero.
pub(crate) const SHARED_BASE: u32 = 1024;

/// One bit for each lane of a warp.
pub(crate) type Mask = u32;

pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// An entry point of a [`Module`](crate::Module).
#[derive(Default)]
pub struct Kernel {
    pub(crate) name: String,
    pub(crate) text: Arc<str>,
    /// Each parameter's place among the argument bytes.
    pub(crate) params: Vec<Range<usize>>,
    pub(crate) max_threads: Option<u32>,
    pub(crate) required_block: Option<[u32; 3]>,
    /// The registers that each thread starts with, if its directives fix that.
    pub(crate) registers_at_entry: Option<u32>,
    pub(crate) static_shared_bytes: u32,
    pub(crate) frame_bytes: u32,
    pub(crate) register_count: u32,
    pub(crate) presets: Vec<(Reg, Preset)>,
    pub(crate) code: Vec<Instruction>,
    /// The place in `code` of each [`Label`].
    pub(crate) labels: Vec<usize>,
}

impl Kernel {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size in bytes of each parameter.
    pub fn param_sizes(&self) -> impl Iterator<Item = usize> {
        self.params.iter().map(Range::len)
    }

    /// The largest block that its launch bounds allow.
    pub fn max_threads(&self) -> u32 {
        self.max_threads.unwrap_or(crate::MAX_THREADS)
    }

    pub fn static_shared_bytes(&self) -> u32 {
        self.static_shared_bytes
    }

    /// A line of the PTX, with its number.
    pub(crate) fn quote(&self, line: u32) -> String {
        let text = self.text.lines().nth(line as usize - 1).unwrap_or_default();
        let words: Vec<_> = text.split_whitespace().collect();
        format!("PTX line {line}: {}", words.join(" "))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Reg(pub u32);

#[derive(Clone, Copy)]
pub(crate) struct Label(pub usize);

/// The registers of one warp: a row of lanes for each [`Reg`].
pub(crate) struct Registers(pub Vec<[u64; WARP]>);

impl Registers {
    /// The lanes in which a predicate holds.
    pub fn mask(&self, predicate: Predicate) -> Mask {
        let row = &self[predicate.register];
        let set = (0..WARP).fold(0, |mask, lane| mask | (row[lane] as Mask & 1) << lane);
        if predicate.negated { !set } else { set }
    }
}

impl Index<Reg> for Registers {
    type Output = [u64; WARP];

    fn index(&self, register: Reg) -> &Self::Output {
        &self.0[register.0 as usize]
    }
}

impl IndexMut<Reg> for Registers {
    fn index_mut(&mut self, register: Reg) -> &mut Self::Output {
        &mut self.0[register.0 as usize]
    }
}

/// A value that is in a register before the block starts, so that every operand is a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Preset {
    Constant(u64),
    /// The argument bytes from this offset on.
    Argument(usize),
    DynamicSharedBase {
        align: u32,
    },
    DynamicSharedBytes,
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Lane,
    Warp,
}

pub(crate) struct Instruction {
    pub line: u32,
    pub guard: Option<Predicate>,
    pub op: Op,
    /// Whether it is the first operation of a PTX instruction other than `mov`, which ptxas mostly removes.
    pub is_counted: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Predicate {
    pub register: Reg,
    pub negated: bool,
}

/// Arithmetic on registers alone, for the given lanes.
pub(crate) type Compute = Box<dyn Fn(&mut Registers, Mask) + Send + Sync>;

pub(crate) enum Op {
    Compute(Compute),
    Memory(MemoryOp),
    Branch(Label),
    BranchTable(Reg, Vec<Label>),
    /// Waits for the lanes in `members`.
    Collective {
        members: Reg,
        op: Collective,
    },
    /// Waits for the whole block.
    Barrier(Option<BarrierVote>),
    Wait(Wait),
    RegisterUse(RegisterUse),
    Exit,
    Trap,
}

pub(crate) enum MemoryOp {
    Load(Transfer),
    Store(Transfer),
    Atomic(Atomic),
    Fence(Strength),
    CopyAsync {
        to: Address,
        from: Address,
        bytes: usize,
        source_bytes: Reg,
    },
    CommitCopies,
    /// Lands all committed groups of copies but the newest `pending`.
    AwaitCopies {
        pending: usize,
    },
    Mbarrier(Address, MbarrierOp),
    Bulk(BulkOp),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Generic,
    Global,
    Shared,
    Local,
    /// The entry's parameters. Their address is always a generic one.
    Argument,
}

impl Space {
    /// The generic address of this space's address zero.
    pub fn window(self) -> u64 {
        match self {
            Self::Generic | Self::Global => 0,
            Self::Shared => 0xffff_0001 << 32,
            Self::Local => 0xffff_0002 << 32,
            Self::Argument => 0xffff_0003 << 32,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub space: Space,
    pub base: Reg,
    pub offset: u64,
}

/// A load or a store, of a scalar or a vector.
pub(crate) struct Transfer {
    pub address: Address,
    pub element: Int,
    pub registers: Vec<Reg>,
    /// `None` for a plain access.
    pub strength: Option<Strength>,
    /// `.nc`: through a cache that does not see the launch's own writes.
    pub is_read_only: bool,
}

/// An atomic's new value, from the old one, two operands and the space that it is in.
pub(crate) type Update = Box<dyn Fn(u64, [u64; 2], Space) -> u64 + Send + Sync>;

pub(crate) struct Atomic {
    pub address: Address,
    pub element: Int,
    pub old: Reg,
    pub operands: [Reg; 2],
    pub update: Update,
    pub is_compare_and_swap: bool,
    pub strength: Strength,
}

/// The ordering and scope of an atomic access or a fence.
#[derive(Clone, Copy)]
pub(crate) struct Strength {
    pub acquire: bool,
    pub release: bool,
    pub scope: Scope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    Block,
    /// `.gpu` and `.sys`, which are alike within one launch.
    Device,
}

pub(crate) enum Collective {
    Sync,
    Shuffle {
        mode: Shuffle,
        into: Reg,
        in_range: Reg,
        operands: [Reg; 3],
    },
    Vote {
        tally: Tally,
        into: Reg,
        predicate: Predicate,
    },
    Reduce {
        into: Reg,
        value: Reg,
        combine: Update,
    },
    Elect {
        leader: Reg,
        is_leader: Reg,
    },
    LoadMatrices(Matrices),
    StoreMatrices(Matrices),
    MultiplyMatrices(MatrixProduct),
    Products(ProductSync),
}

impl Collective {
    pub fn needs_whole_warp(&self) -> bool {
        matches!(
            self,
            Self::LoadMatrices(_)
                | Self::StoreMatrices(_)
                | Self::MultiplyMatrices(_)
                | Self::Products(_)
        )
    }
}

/// Tiles of 8 by 8, one in each register. Lane `8 * tile + row` gives the address of that row.
pub(crate) struct Matrices {
    pub registers: Vec<Reg>,
    pub rows: Address,
    pub transposed: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy)]
pub(crate) enum Tally {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

pub(crate) struct BarrierVote {
    pub tally: Tally,
    pub into: Reg,
    pub predicate: Predicate,
}

#[derive(Clone, Copy)]
pub(crate) enum Factors {
    /// 16 deep, and summed in `f32`.
    Halves(Float),
    /// 32 deep, and summed in `s32`.
    Bytes { signed: [bool; 2], saturates: bool },
}

impl Factors {
    pub fn depth(self) -> usize {
        match self {
            Self::Halves(_) => 16,
            Self::Bytes { .. } => 32,
        }
    }
}

/// `d = a * b + c`, where `c` and `d` are 16 by 8.
pub(crate) struct MatrixProduct {
    pub input: Factors,
    pub d: [Reg; 4],
    pub a: [Reg; 4],
    pub b: [Reg; 2],
    pub c: [Reg; 4],
}
