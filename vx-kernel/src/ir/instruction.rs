//! Atomics, and the operations that stand for one instruction of a target.

use super::{Access, BufferId, Fold, Group, SiteId, Value, Var};
use vx_program::program::{AtomicOp, FenceScope, Format, Ordering};
use vx_program::scalar::{Method, Scalar};

#[derive(Clone, Debug)]
pub enum Instruction {
    Fence(Ordering, FenceScope),
    /// Each word is a `u64`. It stands only until `expand_prints`.
    Print {
        format: Box<Format>,
        words: Vec<Value>,
    },
    /// Makes one group of the asynchronous copies since the last.
    CommitCopies {
        token: Var,
    },
    /// Each lane waits for its own part of that group.
    WaitCopies {
        token: Value,
    },
    /// The same `usize`, of which LLVM then knows nothing.
    Opaque {
        result: Var,
        value: Value,
    },
    /// Ends this lane, or this run of blocks.
    Return,
    /// The host's. Queues the region's phase of this number.
    Launch {
        phase: usize,
        /// What the phase's grid and arguments are computed from.
        known: Vec<Value>,
    },
    /// The host's. Waits for a cell of scratch memory.
    Fetch {
        result: Var,
        from: BufferId,
    },
    /// The CPU's. The next products fetch these elements into the cache. They need not be in range.
    Prefetch {
        buffer: BufferId,
        /// Of the first, and from one row to the next.
        offset: Value,
        stride: Value,
        rows: Value,
        columns: Value,
    },
    /// The CPU's. Fetches the line of this element into the cache. It need not be in range.
    PrefetchLine {
        buffer: BufferId,
        offset: Value,
    },
    /// This and those below are a GPU's. The lane's number in its block, as a `u32`.
    LaneIndex {
        result: Var,
    },
    Barrier(Group),
    /// A barrier that also tells whether the condition holds in any lane.
    Any {
        group: Group,
        result: Var,
        condition: Value,
    },
    /// A `u32` with a bit for each lane of the subgroup in which the condition holds.
    Ballot {
        result: Var,
        condition: Value,
    },
    Shuffle {
        source: ShuffleSource,
        result: Var,
        value: Value,
    },
    /// Records a fault, and goes on.
    Report {
        site: SiteId,
        values: Vec<Value>,
    },
    /// Asks that the loop which it begins not be unrolled.
    NoUnroll,
    /// Of neighbours in memory, from an aligned first one.
    LoadVector {
        results: Vec<Var>,
        from: Access,
    },
    /// Of the widest vector, from any element. It also reads up to a vector's length on each side.
    LoadUnaligned {
        results: Vec<Var>,
        from: Access,
    },
    StoreVector {
        to: Access,
        values: Vec<Value>,
    },
    CopyAsync {
        to: Access,
        from: Access,
        bytes: u64,
        /// A `u32`. Only so many bytes are read, and zeros follow. With none, `from` need not be in range.
        source_bytes: Option<Value>,
    },
    /// Each lane waits for its own part of every group of copies but so many of the last.
    WaitAllBut {
        groups: u32,
    },
    /// Two 16-bit floats as a `u32`, with the first in its low half.
    Pack {
        result: Var,
        halves: [Value; 2],
    },
    /// Four matrices of 8 by 8. Each lane names one row, and gets two elements of each matrix.
    LoadMatrices {
        results: [Var; 4],
        row: Access,
        transposed: bool,
    },
    Mma(Box<Mma>),
    Hopper(Box<super::Hopper>),
}

/// The lane of the subgroup whose value a shuffle gives.
#[derive(Clone, Debug)]
pub enum ShuffleSource {
    /// The one whose number differs by these bits.
    Xor(u32),
    First,
    /// The one with this number, a `u32` that is taken modulo 32.
    Lane(Value),
    /// The one before this lane. Only the lanes with a bit in this `u32` take part, and another's value is arbitrary.
    Before {
        members: Value,
    },
    /// Likewise the one after it.
    After {
        members: Value,
    },
}

/// One lane's fragments of `results = a * b + sums`. A `u32` of a factor holds two or four elements.
#[derive(Clone, Debug)]
pub struct Mma {
    pub element: Scalar,
    pub a: [Value; 4],
    pub b: [Value; 2],
    pub sums: [Value; 4],
    pub results: [Var; 4],
}

#[derive(Clone, Debug)]
pub struct Atomic {
    pub op: AtomicOp,
    pub ordering: Ordering,
    pub access: Access,
    pub operands: Vec<Value>,
    /// The element's earlier value.
    pub result: Var,
}

impl Atomic {
    /// What it leaves in an element that held `old`.
    pub fn new_value(&self, old: &Value) -> Value {
        let operand = self.operands.last().unwrap_or(old);
        let bits = |value: &Value| match value.ty().is_float() {
            true => value.method(Method::ToBits, &[]),
            false => value.clone(),
        };
        match self.op {
            AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap => operand.clone(),
            AtomicOp::CompareAndSwap => bits(old)
                .equals(&bits(&self.operands[0]))
                .select(operand, old),
            AtomicOp::Add => old.plus(operand),
            AtomicOp::Sub => old.minus(operand),
            AtomicOp::Max => Fold::Max.apply(old, operand),
            AtomicOp::Min => Fold::Min.apply(old, operand),
        }
    }
}
