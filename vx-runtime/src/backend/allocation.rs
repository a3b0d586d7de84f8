//! Bytes from the global allocator, in huge pages where they fill any.

use std::alloc::{self, Layout};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

/// A cache line, and the widest vector.
pub(super) const ALIGNMENT: usize = 64;
pub(super) const HUGE_PAGE: usize = 2 << 20;

/// What new bytes hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Unwritten,
    Zeroed,
}

pub(super) struct Allocation {
    base: NonNull<u8>,
    layout: Layout,
    padding: usize,
}

// SAFETY: it owns plain bytes, as a `Box<[u8]>` does.
unsafe impl Send for Allocation {}

impl Allocation {
    /// Aligns by hand: asked for the alignment, the system allocator zeroes every page itself
    /// instead of mapping fresh ones.
    pub fn new(len: usize, alignment: usize, start: Start) -> Option<Self> {
        let layout = Layout::array::<u8>(len.saturating_add(alignment)).ok()?;
        // SAFETY: the layout is not empty.
        let base = NonNull::new(unsafe {
            match start {
                Start::Unwritten => alloc::alloc(layout),
                Start::Zeroed => alloc::alloc_zeroed(layout),
            }
        })?;
        let padding = base.addr().get().wrapping_neg() % alignment;
        let allocation = Self {
            base,
            layout,
            padding,
        };
        #[cfg(target_os = "linux")]
        prefer_huge_pages(allocation.start(), len);
        Some(allocation)
    }

    /// Its elements are never dropped.
    pub fn of_vec<T: Copy>(elements: Vec<T>) -> Self {
        let mut elements = ManuallyDrop::new(elements);
        Self {
            base: NonNull::new(elements.as_mut_ptr().cast()).expect("a vector is not null"),
            layout: Layout::array::<T>(elements.capacity()).expect("the vector has this layout"),
            padding: 0,
        }
    }

    pub fn start(&self) -> NonNull<u8> {
        // SAFETY: the layout has room for the padding.
        unsafe { self.base.add(self.padding) }
    }

    /// Gives the bytes away, if a `Vec<T>` could have allocated them.
    ///
    /// # Safety
    /// They start with `len` valid elements, and after `Some` this is only dropped.
    pub unsafe fn take_vec<T>(&mut self, len: usize) -> Option<Vec<T>> {
        let capacity = self.layout.size() / size_of::<T>();
        if capacity == 0 || Layout::array::<T>(capacity) != Ok(self.layout) || self.padding > 0 {
            return None;
        }
        self.layout = Layout::new::<()>();
        // SAFETY: the global allocator gave it for this layout, and this no longer frees it.
        Some(unsafe { Vec::from_raw_parts(self.base.as_ptr().cast(), len, capacity) })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.layout.size() > 0 {
            // SAFETY: the global allocator gave this pointer for this layout, here or to a `Vec`.
            unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) };
        }
    }
}

/// Tiles and columns of a large tensor would otherwise miss the TLB on every row.
#[cfg(target_os = "linux")]
fn prefer_huge_pages(start: NonNull<u8>, len: usize) {
    const MADV_HUGEPAGE: i32 = 14;
    unsafe extern "C" {
        fn madvise(start: *mut u8, len: usize, advice: i32) -> i32;
    }
    let padding = start.addr().get().wrapping_neg() % HUGE_PAGE;
    let whole_pages = len.saturating_sub(padding) / HUGE_PAGE;
    if whole_pages > 0 {
        // SAFETY: the pages lie within the block, and advice changes no byte. It may be refused.
        unsafe {
            madvise(
                start.as_ptr().add(padding),
                whole_pages * HUGE_PAGE,
                MADV_HUGEPAGE,
            )
        };
    }
}
