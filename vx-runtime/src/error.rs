//! Everything that can go wrong at run time, each with its cause and its remedy.

use std::fmt;
use std::sync::Arc;

use crate::launch::{At, Extent, Faulted};
use crate::machine::Place;
use crate::tensor::Axis;

/// Why an allocation, a copy or a launch failed. Its text names the cause and the remedy.
#[derive(Clone)]
pub struct Error(Arc<Cause>);

/// What sort of thing went wrong, for a caller that would go on in some cases.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A memory's capacity, or the hardware, has no room. A smaller tensor may fit.
    OutOfMemory,
    /// Extents do not fit a type, a bound or each other.
    Shape,
    /// Another argument does not suit the launch, which has written nothing.
    InvalidArgument,
    /// A kernel indexed out of range, divided by zero or failed an assertion.
    Fault,
    /// A tensor from a file or another framework is not what was asked for.
    InvalidData,
    /// There is no GPU that the program can run on.
    Unavailable,
    /// The driver refused a call.
    Driver,
    /// A variable such as `VX_BACKEND` has a bad value, or the system refused a thread or a file.
    Environment,
}

impl Error {
    /// Where a wait found several errors, that of the first.
    pub fn kind(&self) -> ErrorKind {
        use Cause::*;
        match &*self.0 {
            OverCapacity { .. } | HostOutOfMemory { .. } | TooLarge { .. } => {
                ErrorKind::OutOfMemory
            }
            WrongShape { .. }
            | ExtentsDiffer { .. }
            | WrongExtent { .. }
            | NoExtent { .. }
            | PastBound { .. } => ErrorKind::Shape,
            IndexWraps { .. } | Stride { .. } | WrongDevice { .. } => ErrorKind::InvalidArgument,
            Fault(_) => ErrorKind::Fault,
            #[cfg(feature = "safetensors")]
            Unreadable { .. } => ErrorKind::InvalidData,
            #[cfg(feature = "dlpack")]
            Dlpack(_) => ErrorKind::InvalidData,
            NoThreads(_) | UnknownBackend(_) | NoProfile { .. } => ErrorKind::Environment,
            #[cfg(not(feature = "cuda"))]
            BuiltWithoutCuda => ErrorKind::Environment,
            #[cfg(feature = "cuda")]
            Gpu(error) => error.kind(),
        }
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

/// `unwrap` and `main` print errors this way, so it gives the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(feature = "cuda")]
impl Error {
    /// Whether one is a clone of the other. Two faults may have the same text.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl From<Cause> for Error {
    #[cold]
    fn from(cause: Cause) -> Self {
        Self(Arc::new(cause))
    }
}

#[derive(Debug)]
pub(crate) enum Cause {
    OverCapacity {
        place: Place,
        bytes: u64,
        used: u64,
        capacity: u64,
    },
    HostOutOfMemory {
        bytes: usize,
    },
    TooLarge {
        element: &'static str,
        extents: Vec<usize>,
    },
    WrongShape {
        extents: Vec<usize>,
        shape: &'static [Axis],
    },
    ExtentsDiffer {
        at: At,
        name: &'static str,
        first: Extent,
        other: Extent,
    },
    WrongExtent {
        at: At,
        found: Extent,
        expected: usize,
    },
    NoExtent {
        at: At,
        found: Extent,
    },
    PastBound {
        at: At,
        found: Extent,
        bound: usize,
    },
    IndexWraps {
        at: At,
        ty: &'static str,
    },
    Stride {
        at: At,
        name: &'static str,
        value: i64,
    },
    Fault(Faulted),
    WrongDevice {
        topology: &'static str,
        launched: u32,
        found: u32,
    },
    #[cfg(feature = "safetensors")]
    Unreadable {
        name: String,
        reason: String,
    },
    #[cfg(feature = "dlpack")]
    Dlpack(String),
    NoProfile {
        path: String,
        reason: String,
    },
    NoThreads(String),
    UnknownBackend(String),
    #[cfg(not(feature = "cuda"))]
    BuiltWithoutCuda,
    #[cfg(feature = "cuda")]
    Gpu(crate::backend::cuda::GpuError),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OverCapacity {
                place,
                bytes,
                used,
                capacity,
            } => write!(
                f,
                "{place} cannot take {bytes} more bytes: it holds {used} of its capacity of {capacity}; \
                 drop a tensor first, or raise the memory's `capacity`"
            ),
            Self::HostOutOfMemory { bytes } => write!(
                f,
                "the host is out of memory for {bytes} bytes; use smaller tensors, or drop some first"
            ),
            Self::TooLarge { element, extents } => write!(
                f,
                "a tensor of `{element}` with extents {extents:?} is too large: its bytes, with empty axes \
                 counted as 1, must not pass {}",
                isize::MAX
            ),
            Self::WrongShape { extents, shape } => write!(
                f,
                "a tensor with extents {extents:?} does not have the shape {shape:?}"
            ),
            Self::ExtentsDiffer {
                at,
                name,
                first,
                other,
            } => write!(
                f,
                "{at}: the extents named `{name}` differ: {first}, but {other}; pass tensors that agree"
            ),
            Self::WrongExtent {
                at,
                found,
                expected,
            } => write!(f, "{at}: {found}, but its type says {expected}"),
            Self::NoExtent { at, found } => write!(
                f,
                "{at}: {found}, but what its type computes is negative, too large or a division by zero"
            ),
            Self::PastBound { at, found, bound } => write!(
                f,
                "{at}: {found}, past its bound of {bound}; pass a smaller tensor, or raise the bound"
            ),
            Self::IndexWraps { at, ty } => write!(
                f,
                "{at}: this launch is so large that an index of type `{ty}` would wrap; \
                 compute the index in a wider type, or launch on less data"
            ),
            Self::Stride { at, name, value } => write!(
                f,
                "{at}: `{name}` is {value}, so the iterations that it spaces out could share their elements"
            ),
            Self::Fault(fault) => write!(f, "{fault}"),
            Self::WrongDevice {
                topology,
                launched,
                found,
            } => write!(
                f,
                "a launch on device {launched} of `{topology}` was given a tensor on device {found}; \
                 transfer it to `Topology::{topology}[{launched}]` first"
            ),
            #[cfg(feature = "safetensors")]
            Self::Unreadable { name, reason } => {
                write!(f, "cannot read the tensor `{name}`: {reason}")
            }
            #[cfg(feature = "dlpack")]
            Self::Dlpack(reason) => write!(f, "cannot pass this tensor by DLPack: {reason}"),
            Self::NoProfile { path, reason } => write!(
                f,
                "`VX_PROFILE` names {path}, which cannot be written: {reason}; name another file, or unset it"
            ),
            Self::NoThreads(reason) => write!(
                f,
                "vx cannot start its threads: {reason}; raise the process's limit on threads or memory"
            ),
            Self::UnknownBackend(value) => write!(
                f,
                "`VX_BACKEND` is `{value}`, which names no back end; set it to `cpu` or `cuda`, or unset it"
            ),
            #[cfg(not(feature = "cuda"))]
            Self::BuiltWithoutCuda => write!(
                f,
                "`VX_BACKEND` is `cuda`, but vx was built without it; turn on the feature `cuda`, or unset it"
            ),
            #[cfg(feature = "cuda")]
            Self::Gpu(error) => write!(f, "{error}"),
        }
    }
}

/// Turns a `try_` form into the plain form, which panics with the error's message.
#[track_caller]
#[inline]
pub fn or_panic<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
