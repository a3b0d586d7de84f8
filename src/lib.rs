//! The Vx language, embedded in Rust.
//!
//! Declare a machine, write kernels as plain loops beside the host code, and run `cargo build`. A
//! program that cannot fit its memories, reads memory that it cannot see, loses a copy in flight or
//! races does not compile.
//!
//! | To | Use |
//! |---|---|
//! | Write a program | [`macro@topology`], [`macro@kernel`], [`program!`] |
//! | Work together in a kernel | [`lanes`], [`atomics`], [`tiles`] |
//! | Name a GPU | [`machines`] |
//! | Hold data | [`struct@Tensor`], whose types [`Tensor!`] spells |
//! | Move data | [`transfer`], [`transfer_async`], [`channel!`] |
//! | Wait for launches | [`sync`] |
//! | Share a CUDA stream | [`on_stream`] |
//! | See how full a memory is | [`usage`] |
//! | Look up a code such as `E6010` | [`errors`] |
//!
//! | Feature | Effect |
//! |---|---|
//! | none | Kernels run on the CPU, threaded and vectorised |
//! | `ptx` | Each program's device code is also built to PTX, and embedded |
//! | `cuda` | That PTX is launched on an NVIDIA GPU; `VX_BACKEND=cpu` goes back to the CPU |
//! | `dlpack` | Tensors pass to and from PyTorch and other frameworks, with no copy |
//! | `ndarray`, `safetensors` | Host tensors convert to and from those crates' own |

#![warn(missing_docs)]

// Generated code names this crate `::vx`, here as everywhere.
extern crate self as vx;

pub mod atomics;
pub mod errors;
pub mod lanes;

#[doc(no_inline)]
pub use vx_device::{bf16, f16};
pub use vx_runtime::{
    AxisRange, Bounded, Device, Dim, DisjointRanges, Distinct, Dyn, Element, Error, ErrorKind,
    Extents, Fixed, FixedShape, Host, Integer, Ledger, Memory, PassesFor, PresetHbm, Receiver,
    RecvError, RecvTimeoutError, Row, Rows, SendError, SendTimeoutError, Sender, Shape, Target,
    Tensor, Token, Topology, TryRecvError, Usage, on_stream, sync, tiles, transfer, transfer_async,
    try_sync, try_transfer, usage,
};
#[cfg(feature = "dlpack")]
pub use vx_runtime::{ReadOnly, dlpark};

/// Makes an inline module one Vx program: `#[vx::topology(machine = h100_sxm)] mod gpu { .. }`.
///
/// The header holds `Memory` and `Topology` declarations, `machine = PRESET`, `import path` and
/// `allow(W1029)`. The macro sees the whole module, so it sums each memory's use over calls, tasks
/// and channels. It adds `gpu::Memory::X` and `gpu::Topology::X`, and with the feature `ptx` the
/// constant `gpu::PTX`.
pub use vx_macro::topology;

/// Makes a function's body one region of device code, which a call from the host launches.
///
/// Inside a [`macro@topology`] module it runs on the machine's only device, or on
/// `on = Topology::X`. Outside one it takes a header of its own:
/// `#[vx::kernel(machine = h100_sxm)]`. Beside each kernel `k` stands `try_k`, which waits for the
/// launch and gives an [`Error`] where `k` would panic.
pub use vx_macro::kernel;

/// Vx source as it stands, header lines first. It expands to items in place.
pub use vx_macro::program;

/// The Rust type of a Vx tensor type: an element, a shape and, but for the host, a memory.
///
/// An axis is a constant, `?` or `?name` for any extent, or `?name <= BOUND`.
///
/// ```
/// use vx::machines::h100_sxm::Memory;
///
/// let host: vx::Tensor![f32, [2, 3]] = vx::Tensor::fill(1.5);
/// let device: vx::Tensor![f32, [2, 3], Memory::HBM] = vx::transfer(&host, Memory::HBM);
/// let any_rows: vx::Tensor![f32, [?, 3], Memory::HBM] = device.try_into()?;
/// assert_eq!(any_rows.to_vec(), [1.5; 6]);
/// # Ok::<(), vx::Error>(())
/// ```
pub use vx_macro::Tensor;

/// `vx::channel!(T, room)` gives the [`Sender`] and [`Receiver`] of a queue of up to `room` values.
///
/// Where `T` holds tensors in a memory with a capacity, `room` must be a constant (E6040) and that
/// many must fit (E6009).
///
/// ```
/// use vx::machines::h100_sxm::Memory;
///
/// let (sender, receiver) = vx::channel!(Tensor![f32, [1024], Memory::HBM], 4);
/// std::thread::spawn(move || sender.send(vx::Tensor::fill(2.0)));
/// assert_eq!(receiver.recv()?.to_vec()[0], 2.0);
/// # Ok::<(), vx::RecvError>(())
/// ```
pub use vx_macro::channel;

/// The memories and topologies of each preset: the same types that `machine = PRESET` gives.
#[allow(non_snake_case)]
pub mod machines {
    vx_macro::machines!();
}

/// The body of a function that vx compiles itself. To use one in ordinary Rust fails the build.
// Inlined with a known `T`, the constant would fail an optimised build of this crate.
#[inline(never)]
fn device_only<T>() -> T {
    const { panic!("only device code can call the functions of `vx::lanes` and `vx::atomics`") }
}

/// What generated code names. None of it is stable.
#[doc(hidden)]
pub mod __private {
    pub use vx_device::{self, bf16, f16};
    pub use vx_runtime::*;

    /// The parameter of a function that ordinary Rust cannot call.
    pub enum CalledOnlyFromVx {}

    /// To an editor, the type of each variable that device code names.
    pub struct InDeviceCode;

    /// Lets a type name generic parameters that it has no use for.
    pub trait Naming<Params> {
        type Same;
    }

    impl<T, Params> Naming<Params> for T {
        type Same = T;
    }

    /// The names that a Vx program has without importing them.
    pub mod prelude {
        pub use crate::{
            DisjointRanges, Distinct, Receiver, RecvError, RecvTimeoutError, SendError,
            SendTimeoutError, Sender, Tensor, Token, TryRecvError, bf16, f16, transfer,
            transfer_async, try_transfer,
        };
    }
}

/// The manual's pages, so that their snippets are built and run.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/programs.md")]
    struct Programs;

    #[doc = include_str!("../docs/rust.md")]
    struct Rust;

    #[doc = include_str!("../docs/interop.md")]
    struct Interop;

    #[doc = include_str!("../docs/imports.md")]
    struct Imports;

    #[doc = include_str!("../docs/machines.md")]
    struct Machines;

    #[doc = include_str!("../docs/from-cuda.md")]
    struct FromCuda;

    #[doc = include_str!("../docs/first-kernel.md")]
    struct FirstKernel;

    #[doc = include_str!("../docs/capacity.md")]
    struct Capacity;

    #[doc = include_str!("../docs/runtime.md")]
    struct Runtime;

    #[doc = include_str!("../docs/differences.md")]
    struct Differences;

    #[doc = include_str!("../README.md")]
    struct Readme;
}
