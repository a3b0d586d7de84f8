//! Blocks too small to have huge pages of their own share those of a slab.
//!
//! A model's weights are hundreds of such blocks. In small pages they stream a fifth slower, since
//! every 4 KiB misses the TLB and stops the prefetcher.

use std::ops::{Range, RangeInclusive};
use std::ptr::NonNull;
use std::sync::Mutex;

use range_alloc::RangeAllocator;

use super::allocation::{ALIGNMENT, Allocation, HUGE_PAGE, Start};
use crate::lock;

/// Smaller blocks are cheaper from the allocator, and larger ones are mostly whole huge pages.
const SIZES: RangeInclusive<usize> = 32 << 10..=8 << 20;
const SLAB_BYTES: usize = 32 << 20;

/// At most one of them is empty, so that a loop that makes and drops a tensor maps no pages.
static SLABS: Mutex<Vec<Slab>> = Mutex::new(Vec::new());

struct Slab {
    memory: Allocation,
    ranges: RangeAllocator<usize>,
}

/// A part of a slab, which is free again once this is dropped.
pub(super) struct Piece {
    slab: NonNull<u8>,
    range: Range<usize>,
}

impl Piece {
    /// `None` if blocks of this size are better off alone, or there is no memory for another slab.
    pub fn take(len: usize, start: Start) -> Option<Self> {
        if !cfg!(target_os = "linux") || !SIZES.contains(&len) {
            return None;
        }
        let len = len.next_multiple_of(ALIGNMENT);
        let mut slabs = lock(&SLABS);
        let piece = match slabs.iter_mut().find_map(|slab| slab.cut(len)) {
            Some(piece) => piece,
            None => slabs.push_mut(Slab::new()?).cut(len)?,
        };
        drop(slabs);
        if start == Start::Zeroed {
            // SAFETY: nothing else knows the new piece.
            unsafe { piece.start().write_bytes(0, len) };
        }
        Some(piece)
    }

    pub fn start(&self) -> NonNull<u8> {
        // SAFETY: the range lies within the slab.
        unsafe { self.slab.add(self.range.start) }
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        let mut slabs = lock(&SLABS);
        let is_ours = |slab: &Slab| slab.memory.start() == self.slab;
        let at = slabs
            .iter()
            .position(is_ours)
            .expect("a slab outlives its pieces");
        slabs[at].ranges.free_range(self.range.clone());
        if slabs.iter().filter(|slab| slab.ranges.is_empty()).count() > 1 {
            let spare = slabs.remove(at);
            // Unmapping it takes a while.
            drop(slabs);
            drop(spare);
        }
    }
}

impl Slab {
    fn new() -> Option<Self> {
        Some(Self {
            memory: Allocation::new(SLAB_BYTES, HUGE_PAGE, Start::Unwritten)?,
            ranges: RangeAllocator::new(0..SLAB_BYTES),
        })
    }

    fn cut(&mut self, len: usize) -> Option<Piece> {
        Some(Piece {
            range: self.ranges.allocate_range(len).ok()?,
            slab: self.memory.start(),
        })
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn bytes(piece: &mut Piece) -> &mut [u8] {
        // SAFETY: the piece is zeroed, and owns these bytes.
        unsafe { std::slice::from_raw_parts_mut(piece.start().as_ptr(), piece.range.len()) }
    }

    #[test]
    fn pieces_stay_apart_start_from_zero_and_give_their_slabs_back() {
        let mut pieces: Vec<(Piece, u8)> = Vec::new();
        for mark in 1..=90 {
            let len = SIZES.start() + usize::from(mark) * 2_718_281 % (7 << 20);
            let mut piece = Piece::take(len, Start::Zeroed).unwrap();
            assert!(piece.range.len() >= len);
            assert_eq!(piece.start().addr().get() % ALIGNMENT, 0);
            assert!(vec![0; piece.range.len()] == bytes(&mut piece));
            bytes(&mut piece).fill(mark);
            pieces.push((piece, mark));
            if mark % 3 > 0 {
                pieces.swap_remove(usize::from(mark) * 7 % pieces.len());
            }
        }
        assert!(lock(&SLABS).len() > 2);
        for (mut piece, mark) in pieces {
            assert!(vec![mark; piece.range.len()] == bytes(&mut piece));
        }
        assert!(
            lock(&SLABS)
                .iter()
                .filter(|slab| slab.ranges.is_empty())
                .count()
                <= 1
        );
    }
}
