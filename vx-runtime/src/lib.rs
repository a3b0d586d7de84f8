//! Tensors, transfers, tasks and launches. Use them through the `vx` crate.
//!
//! | Module | Job |
//! |---|---|
//! | `machine` | Memories and topologies as Rust types, and the ledger |
//! | `tensor` | The typed tensor: shapes, constructors, indexing, views |
//! | `storage` | A tensor's bytes, its charge in the ledger, and the views and copies that use it |
//! | `transfer` | Copies between memories, at once or in the background |
//! | `launch` | What lowered code calls to run a kernel |
//! | `task` | Tasks, cancellation, channels and deadlock |
//! | `pool` | The runtime's own threads |
//! | `product` | The CPU's register kernels |
//! | `profile` | The trace and the table of `VX_PROFILE` |
//! | `backend` | Where bytes really live and kernels really run: the CPU, or a GPU |

#![warn(missing_docs)]

mod backend;
mod claims;
mod error;
mod integer;
mod launch;
mod machine;
mod pool;
mod product;
mod profile;
mod storage;
mod task;
mod tensor;
mod tiles;
mod transfer;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use backend::cpu::{CpuCode, CpuKernel};
pub use backend::scratch::Scratch;
pub use backend::{launch_and_wait, on_stream};
pub use claims::{DisjointRanges, Distinct};
#[cfg(feature = "dlpack")]
pub use dlpark;
pub use error::{Error, ErrorKind, or_panic};
pub use integer::{Integer, extent, position};
pub use launch::{
    At, DeviceModule, Extent, FaultKind, GpuCode, Grid, Input, Kernel, Launch, MapExtent, Optional,
    Output, Site, Table, TensorMap, ValueKind, check_bound, check_fixed, check_no_wrap, check_same,
    check_stride, sync, try_sync,
};
pub use launch::{Log, Print, check_computed};
pub use machine::{
    Device, Devices, Host, Ledger, Memory, MemorySpec, OnCard, Place, PresetHbm, Target, Topology,
    TopologySpec, Usage, usage,
};
pub use product::{Matrix, Product, Real, prefetch, prefetch_line, transpose};
pub use task::{
    JoinedTask, Moved, OnlyJoinedOutsideMacros, Outcome, Receiver, RecvError, RecvTimeoutError,
    SendError, SendTimeoutError, Sender, Task, Tasks, TasksExit, TryRecvError, Unjoined, channel,
    room,
};
#[cfg(feature = "dlpack")]
pub use tensor::ReadOnly;
pub use tensor::{
    AxisRange, Bounded, Dim, Dyn, Element, Extents, Fixed, FixedShape, NoArray, PassesFor, Plain,
    Reshaped, Row, RowAt, Rows, RowsIn, Shape, Tensor,
};
pub use tiles::tiles;
pub use transfer::{Token, transfer, transfer_async, try_transfer};

/// No lock in this crate is held across a user's code, so a panic leaves no broken state behind it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps other crates from implementing the traits whose answers unsafe code relies on.
mod sealed {
    pub trait Sealed {}
}
