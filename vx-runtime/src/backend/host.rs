//! Allocations in the process's own memory: host tensors, and every tensor of the CPU back end.

use std::mem::MaybeUninit;
use std::ptr::NonNull;

use super::Contents;
use super::allocation::{ALIGNMENT, Allocation, Start};
use super::slabs::Piece;
use crate::Element;
use crate::error::{Cause, Error};

pub(crate) struct HostBlock {
    bytes: NonNull<[u8]>,
    owner: Owner,
}

/// What frees a block's bytes.
#[expect(dead_code, reason = "some are kept only to be dropped")]
enum Owner {
    Allocator(Allocation),
    Slab(Piece),
    #[cfg(feature = "cuda")]
    Driver(super::cuda::PageLocked),
    Lender,
}

// SAFETY: the block owns plain bytes, as a `Box<[u8]>` does.
unsafe impl Send for HostBlock {}
// SAFETY: a shared block gives out only a raw pointer, whose users keep their accesses apart.
unsafe impl Sync for HostBlock {}

impl HostBlock {
    pub fn new(len: usize, contents: Contents<'_>) -> Result<Self, Error> {
        match contents {
            Contents::Unwritten => Self::allocate(len, Start::Unwritten),
            Contents::Repeated(pattern) if pattern.iter().all(|&byte| byte == 0) => {
                Self::allocate(len, Start::Zeroed)
            }
            Contents::Repeated(pattern) => {
                let block = Self::allocate(len, Start::Unwritten)?;
                let bytes = block.bytes.as_ptr() as *mut [MaybeUninit<u8>];
                // SAFETY: nothing else knows the new block.
                repeat(pattern, unsafe { &mut *bytes });
                Ok(block)
            }
        }
    }

    fn allocate(len: usize, start: Start) -> Result<Self, Error> {
        if let Some(piece) = Piece::take(len, start) {
            return Ok(Self::at(piece.start(), len, Owner::Slab(piece)));
        }
        let own =
            Allocation::new(len, ALIGNMENT, start).ok_or(Cause::HostOutOfMemory { bytes: len })?;
        Ok(Self::at(own.start(), len, Owner::Allocator(own)))
    }

    fn at(start: NonNull<u8>, len: usize, owner: Owner) -> Self {
        let bytes = NonNull::slice_from_raw_parts(start, len);
        Self { bytes, owner }
    }

    pub(super) fn borrowed(start: *mut u8, len: usize) -> Self {
        let start = NonNull::new(start).expect("a tensor's pointer is not null");
        Self::at(start, len, Owner::Lender)
    }

    #[cfg(feature = "cuda")]
    pub(super) fn page_locked(len: usize) -> Result<Self, Error> {
        let pages = super::cuda::PageLocked::new(len)?;
        let mut block = Self::borrowed(pages.start(), len);
        block.owner = Owner::Driver(pages);
        Ok(block)
    }

    /// Gives its allocation away, if that is one which a `Vec<T>` could have made.
    ///
    /// # Safety
    /// The bytes are valid elements, and after `Some` the block is only dropped.
    pub unsafe fn take_vec<T>(&mut self) -> Option<Vec<T>> {
        let Owner::Allocator(own) = &mut self.owner else {
            return None;
        };
        // SAFETY: the caller's promise.
        unsafe { own.take_vec(self.bytes.len() / size_of::<T>()) }
    }

    #[inline]
    pub fn bytes(&self) -> NonNull<[u8]> {
        self.bytes
    }
}

impl<T: Element> From<Vec<T>> for HostBlock {
    fn from(elements: Vec<T>) -> Self {
        let (len, own) = (size_of_val(&elements[..]), Allocation::of_vec(elements));
        Self::at(own.start(), len, Owner::Allocator(own))
    }
}

/// Fills by doubling what is there, so that it runs at `memcpy`'s speed in a debug build too.
pub(super) fn repeat(pattern: &[u8], target: &mut [MaybeUninit<u8>]) {
    for (slot, &byte) in target.iter_mut().zip(pattern) {
        slot.write(byte);
    }
    let mut filled = pattern.len();
    while filled < target.len() {
        let more = filled.min(target.len() - filled);
        target.copy_within(..more, filled);
        filled += more;
    }
}
