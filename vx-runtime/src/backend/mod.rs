//! Where bytes really live and kernels really run. The rest of the crate is the same on each.

mod allocation;
mod bytes;
mod caller;
mod choice;
pub(crate) mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod host;
pub(crate) mod scratch;
mod slabs;

use std::ops::Range;
use std::sync::Arc;

use crate::Error;
use crate::launch::{Grid, Kernel};
use crate::machine::{Place, TopologySpec};
use crate::profile::{self, Work};
use choice::Backend;

pub(crate) use bytes::{Access, Bytes};
pub use caller::on_stream;
pub(crate) use host::HostBlock;

/// The hardware behind a declared memory or topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Location {
    Host,
    #[cfg(feature = "cuda")]
    Gpu(&'static cuda::Gpu),
}

impl Location {
    pub fn of_memory(place: Place) -> Result<Self, Error> {
        match place.memory().on_gpu {
            true => Self::of_device(place),
            false => Ok(Self::Host),
        }
    }

    pub fn of_topology(topology: &TopologySpec, own_memory: Place) -> Result<Self, Error> {
        if topology.chip.is_none() {
            return Ok(Self::Host);
        }
        let location = Self::of_device(own_memory)?;
        #[cfg(feature = "cuda")]
        if let Self::Gpu(gpu) = location {
            gpu.check_against(topology, own_memory)?;
        }
        Ok(location)
    }

    /// What stands in for a GPU that the machine declares.
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    fn of_device(place: Place) -> Result<Self, Error> {
        match choice::chosen()? {
            Backend::Cpu => Ok(Self::Host),
            #[cfg(feature = "cuda")]
            Backend::Cuda => cuda::Gpu::get(place.device).map(Self::Gpu),
        }
    }

    /// Runs or queues work here, and tells the profile if there is one.
    #[inline]
    fn profiled(
        self,
        work: impl FnOnce() -> Result<Work, Error>,
        run: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        match (profile::get()?, self) {
            (None, _) => run(),
            (Some(profile), Self::Host) => profile.on_cpu(work()?, run),
            #[cfg(feature = "cuda")]
            (Some(profile), Self::Gpu(gpu)) => cuda::timed(gpu, profile, work()?, run),
        }
    }

    /// `bytes` are those of the kernel's tensors.
    ///
    /// # Safety
    /// As for [`crate::Launch::run`], and on a GPU `operands` are all that the words point into.
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    pub unsafe fn run<'a>(
        self,
        kernel: &'static Kernel,
        grid: Grid,
        words: &[u64],
        operands: impl Iterator<Item = (Bytes<'a>, Access)>,
        bytes: usize,
    ) -> Result<(), Error> {
        let work = || {
            let blocks = match self {
                Self::Host => grid.cpu_blocks,
                // The first launch of a module loads it, which is no time of the kernel's.
                #[cfg(feature = "cuda")]
                Self::Gpu(gpu) => gpu
                    .choose(kernel, grid, words)
                    .map(|it| it.blocks.into_iter().fold(1, u64::saturating_mul))?,
            };
            Ok(Work::Launch {
                kernel: kernel.name,
                blocks,
                bytes,
            })
        };
        self.profiled(work, || match self {
            // SAFETY: the caller's promise.
            Self::Host => unsafe { cpu::run(kernel, grid, words) },
            #[cfg(feature = "cuda")]
            Self::Gpu(gpu) => {
                let touch = |(bytes, access): (Bytes<'a>, _)| bytes.touch(access);
                let touches: Vec<_> = operands.filter_map(touch).collect();
                // SAFETY: the caller's promise.
                unsafe { cuda::run(gpu, kernel, grid, words, &touches) }.map_err(reported)
            }
        })
    }
}

/// What a new block holds.
#[derive(Clone, Copy)]
pub(crate) enum Contents<'a> {
    /// The caller will write every byte before any is read.
    Unwritten,
    /// The bytes of one element, over and over.
    Repeated(&'a [u8]),
}

/// One allocation.
pub(crate) enum Block {
    Host(HostBlock),
    #[cfg(feature = "cuda")]
    Gpu(cuda::GpuBlock),
}

impl Block {
    pub fn new(location: Location, len: usize, contents: Contents<'_>) -> Result<Self, Error> {
        match location {
            Location::Host => HostBlock::new(len, contents).map(Self::Host),
            #[cfg(feature = "cuda")]
            Location::Gpu(gpu) => cuda::GpuBlock::new(gpu, len, contents).map(Self::Gpu),
        }
    }

    /// A block that is never freed.
    ///
    /// # Safety
    /// `start` leads to `len` bytes at the location, which nothing else uses while the block lives.
    pub unsafe fn borrowed(location: Location, start: *mut u8, len: usize) -> Result<Self, Error> {
        match location {
            Location::Host => Ok(Self::Host(HostBlock::borrowed(start, len))),
            #[cfg(feature = "cuda")]
            Location::Gpu(gpu) => {
                cuda::GpuBlock::borrowed(gpu, start.addr() as u64, len).map(Self::Gpu)
            }
        }
    }

    /// # Safety
    /// Nothing else may write `source` during the call.
    pub unsafe fn copy_of(
        source: Bytes<'_>,
        location: Location,
        memory: &'static str,
    ) -> Result<Self, Error> {
        let block = match location {
            #[cfg(feature = "cuda")]
            Location::Gpu(gpu) if source.on_host().is_some() => {
                Self::Gpu(cuda::GpuBlock::for_upload(gpu, source.len())?)
            }
            _ => Self::new(location, source.len(), Contents::Unwritten)?,
        };
        // SAFETY: the caller keeps writers from the source, and nothing else knows the new block.
        unsafe { source.copy_to(block.bytes().in_memory(memory)) }?;
        Ok(block)
    }

    /// `None` if that would gain nothing.
    ///
    /// # Safety
    /// As for [`Self::copy_of`].
    #[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
    pub unsafe fn page_locked_copy(source: Bytes<'_>) -> Result<Option<Self>, Error> {
        match choice::chosen()? {
            Backend::Cpu => Ok(None),
            #[cfg(feature = "cuda")]
            Backend::Cuda
                if source
                    .on_host()
                    .is_some_and(|it| cuda::PageLocked::holds(it, source.len())) =>
            {
                Ok(None)
            }
            #[cfg(feature = "cuda")]
            Backend::Cuda => {
                let block = Self::Host(HostBlock::page_locked(source.len())?);
                // SAFETY: the caller keeps writers from the source, and the block is new.
                unsafe { source.copy_to(block.bytes()) }?;
                Ok(Some(block))
            }
        }
    }

    /// A [`Self::copy_of`] for any thread to make later. It waits for the launches that write this
    /// range, and not for those that are queued in the meantime.
    ///
    /// # Safety
    /// Nothing may write the range until the copy has been made or dropped.
    pub unsafe fn later_copy(
        self: Arc<Self>,
        range: Range<usize>,
        location: Location,
        [from, to]: [&'static str; 2],
    ) -> Result<impl FnOnce() -> Result<Self, Error> + Send, Error> {
        #[cfg(feature = "cuda")]
        let written = match &*self {
            Self::Host(_) => Vec::new(),
            Self::Gpu(block) => block.written(&range)?,
        };
        // SAFETY: the caller's promise.
        let copy = move || unsafe {
            Self::copy_of(self.bytes().slice(range).in_memory(from), location, to)
        };
        #[cfg(feature = "cuda")]
        let copy = move || {
            written.into_iter().try_for_each(cuda::Outcome::wait)?;
            cuda::apart(copy)
        };
        Ok(copy)
    }

    #[inline]
    pub fn bytes(&self) -> Bytes<'_> {
        match self {
            Self::Host(block) => Bytes::host(block.bytes()),
            #[cfg(feature = "cuda")]
            Self::Gpu(block) => Bytes::gpu(block),
        }
    }
}

/// Waits for what every thread has queued, and reports the faults that nothing has reported yet.
#[inline]
pub(crate) fn sync() -> Result<(), Error> {
    #[cfg(feature = "cuda")]
    cuda::sync()?;
    Ok(())
}

/// Waits for what this thread has queued. Its fault is reported even if another thread's [`sync`]
/// found it first.
#[inline]
pub(crate) fn finish_own_work() -> Result<(), Error> {
    #[cfg(feature = "cuda")]
    cuda::finish_own_work()?;
    Ok(())
}

/// A kernel's `try_` form. It reports the faults of this thread alone, and no other reports them.
#[inline]
pub fn launch_and_wait(launch: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
    #[cfg(feature = "cuda")]
    let launch = || cuda::launch_and_wait(launch);
    launch()
}

/// Notes that this thread is being given the error. If it is a fault, no later wait repeats it.
#[cold]
pub(crate) fn reported(error: Error) -> Error {
    #[cfg(feature = "cuda")]
    cuda::acknowledge(&error);
    error
}
