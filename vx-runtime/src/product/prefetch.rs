//! Fetches the next tiles into the cache, a row at a time between products.
//!
//! A block first copies its tiles and then multiplies them, so memory and arithmetic would take turns.

use std::cell::Cell;

use super::Matrix;

const CACHE_LINE: usize = 64;
/// So many products of a block take about as long as a short row of a tile takes to come.
const FEWEST_STEPS: usize = 4;

/// Any addresses will do, since nothing is read through them.
#[derive(Clone, Copy)]
struct Rows {
    next: *const u8,
    stride: usize,
    bytes: usize,
    count: usize,
}

/// The rows that this thread is about to need.
pub struct Queue {
    tiles: [Rows; 2],
    pace: usize,
}

thread_local! {
    /// The two that were named last.
    static TILES: Cell<[Rows; 2]> = const {
        Cell::new([Rows { next: std::ptr::null(), stride: 0, bytes: 0, count: 0 }; 2])
    };
}

/// Has this thread's next products fetch a matrix with contiguous rows. It may lie anywhere.
#[inline]
pub fn prefetch<T>(matrix: Matrix<T>, rows: usize, columns: usize) {
    let [_, last] = TILES.get();
    let rows = Rows {
        next: matrix.first.cast(),
        stride: matrix.strides[0].wrapping_mul(size_of::<T>()),
        bytes: columns * size_of::<T>(),
        count: rows,
    };
    TILES.set([last, rows]);
}

impl Queue {
    /// For a product of at least so many steps. Fetches that came faster than memory does would stall it.
    #[inline(always)]
    pub fn load(steps: usize) -> Self {
        let tiles = TILES.get();
        let pace = steps / (tiles[0].count + tiles[1].count + 1);
        Self {
            tiles,
            pace: pace.max(FEWEST_STEPS),
        }
    }

    /// The steps from one fetch to the next.
    #[inline(always)]
    pub fn pace(&self) -> usize {
        self.pace
    }

    #[inline(always)]
    pub fn store(self) {
        TILES.set(self.tiles);
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.tiles[0].count == 0 && self.tiles[1].count == 0
    }

    #[inline(always)]
    pub fn fetch_a_row(&mut self) {
        let rows = &mut self.tiles[usize::from(self.tiles[0].count == 0)];
        if rows.count > 0 {
            let lines = (rows.next.addr() % CACHE_LINE + rows.bytes).div_ceil(CACHE_LINE);
            for line in 0..lines {
                prefetch_line(rows.next.wrapping_add(line * CACHE_LINE));
            }
            rows.next = rows.next.wrapping_add(rows.stride);
            rows.count -= 1;
        }
    }
}

/// Into the first cache: on a Zen 5, much of what is fetched only into the second is lost again.
/// Stable Rust has the instruction only for x86-64.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch_line(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has it, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}
