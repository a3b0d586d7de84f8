//! Runs a kernel's blocks on the CPU, with the widest vector instructions that it has.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};

use rayon_core::ThreadPoolBuilder;
use vx_device::Fault;

use crate::launch::{Grid, Kernel};
use crate::pool::{self, Caller, Workers};
use crate::{Error, lock};

/// Less work than this is over before another thread would have woken.
const SMALL_LAUNCH: u64 = 1 << 17;
/// The most bytes of tiles to put on the caller's stack, whose size is unknown.
const SMALL_STACK: usize = 64 << 10;
/// Room for 512 KiB of tiles, and for the many copies of them that a debug build makes.
const WORKER_STACK: usize = 64 << 20;
/// A thread's share of a launch is cut into no smaller parts than this many.
const MOST_CHUNKS: u64 = 32;

/// A kernel lowered for the CPU.
pub trait CpuKernel {
    /// The bytes of tiles that a block keeps on the stack.
    const STACK_BYTES: usize = 0;

    /// Runs these blocks in order, up to the first fault. Implementations are `#[inline(always)]`,
    /// so that each copy takes on the instruction set of its caller.
    ///
    /// # Safety
    /// `args` are the words that the kernel was lowered for, and the blocks are within its grid.
    unsafe fn run(args: &[u64], blocks: Range<u64>) -> Result<(), Fault>;
}

type Entry = unsafe fn(&[u64], Range<u64>) -> Result<(), Fault>;

/// A kernel's machine code for the CPU.
#[derive(Clone, Copy, Debug)]
pub struct CpuCode {
    pick: fn() -> Entry,
    stack_bytes: usize,
}

impl CpuCode {
    /// One copy of `K` for each instruction set.
    pub const fn of<K: CpuKernel>() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            pick: x86::widest::<K>,
            ..Self::baseline::<K>()
        }
    }

    /// For a kernel that also has PTX. With `cuda` only `VX_BACKEND=cpu` runs this, which is not
    /// worth making every build wait for more copies.
    pub const fn beside_ptx<K: CpuKernel>() -> Self {
        cfg_select! {
            feature = "cuda" => Self::baseline::<K>(),
            _ => Self::of::<K>(),
        }
    }

    /// A single copy of `K`, for the instruction set that the crate is compiled for.
    const fn baseline<K: CpuKernel>() -> Self {
        Self {
            pick: || K::run,
            stack_bytes: K::STACK_BYTES,
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use super::{CpuKernel, Entry, Fault, Range};

    macro_rules! instruction_sets {
        ($($name:ident: [$($feature:tt)*];)*) => {
            /// The standard library asks the processor once, and remembers.
            pub fn widest<K: CpuKernel>() -> Entry {
                $(
                    $(#[target_feature(enable = $feature)])*
                    unsafe fn $name<K: CpuKernel>(
                        args: &[u64],
                        blocks: Range<u64>,
                    ) -> Result<(), Fault> {
                        // SAFETY: the caller's promise.
                        unsafe { K::run(args, blocks) }
                    }

                    if $(is_x86_feature_detected!($feature))&&* {
                        return $name::<K>;
                    }
                )*
                K::run
            }
        };
    }

    instruction_sets! {
        avx512: ["avx512f" "avx512bw" "avx512dq" "avx512vl" "bmi2"];
        avx2: ["avx2" "fma" "f16c" "bmi2"];
    }
}

/// # Safety
/// As for [`crate::Launch::run`].
pub(super) unsafe fn run(kernel: &'static Kernel, grid: Grid, words: &[u64]) -> Result<(), Error> {
    let blocks = grid.cpu_blocks;
    if blocks == 0 {
        return Ok(());
    }
    let entry = (kernel.cpu.pick)();
    // SAFETY: the caller vouches for the words and the grid, and for blocks that run at once.
    // `pick` gives only code that this processor can run.
    let run_blocks = |blocks| unsafe { entry(words, blocks) };
    let is_small = blocks == 1 || blocks.saturating_mul(grid.work_per_block) < SMALL_LAUNCH;
    let outcome = if kernel.cpu.stack_bytes > SMALL_STACK {
        share_out(pool()?, Caller::Waits, blocks, run_blocks)
    } else if is_small {
        run_blocks(0..blocks)
    } else {
        share_out(pool()?, Caller::Works, blocks, run_blocks)
    };
    outcome.map_err(|fault| kernel.error(fault))
}

/// A pool of our own, since the stacks of rayon's global one are the application's to choose.
fn pool() -> Result<&'static Workers, Error> {
    static POOL: LazyLock<Result<Workers, Error>> = LazyLock::new(|| {
        pool::start("kernel", ThreadPoolBuilder::new().stack_size(WORKER_STACK)).map(Workers::new)
    });
    POOL.as_ref().map_err(Error::clone)
}

/// Runs the blocks on several threads. Chunks are taken in ascending order and each is run to its
/// end or its fault, so the fault that is kept is that of the lowest block.
fn share_out(
    pool: &'static Workers,
    caller: Caller,
    blocks: u64,
    run_blocks: impl Fn(Range<u64>) -> Result<(), Fault> + Sync,
) -> Result<(), Fault> {
    let threads = blocks.min(pool.count() as u64);
    let shortest = blocks.div_ceil(threads * MOST_CHUNKS);
    // Memory is fastest in long runs, and the short ones at the end let threads finish together.
    let end = |start: u64| {
        let left = blocks - start;
        start + (left / (2 * threads)).max(shortest).min(left)
    };
    let next = AtomicU64::new(0);
    let faults = Mutex::new(Vec::new());
    let take = |start| (start < blocks).then(|| end(start));
    let work = || {
        while let Ok(start) = next.try_update(Ordering::Relaxed, Ordering::Relaxed, take) {
            if let Err(fault) = run_blocks(start..end(start)) {
                next.store(blocks, Ordering::Relaxed);
                lock(&faults).push((start, fault));
            }
        }
    };
    pool.share(threads as usize, caller, &work);
    let first = lock(&faults)
        .iter()
        .copied()
        .min_by_key(|(start, _)| *start);
    first.map_or(Ok(()), |(_, fault)| Err(fault))
}
