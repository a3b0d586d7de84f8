//! Tiles too large for the stack of a thread that is not ours. Each thread keeps them for its next launch.

use std::cell::RefCell;

use super::{Contents, HostBlock};
use crate::error::or_panic;

thread_local! {
    /// A stack, so that a kernel gets each tile that it had the last time.
    static FREE: RefCell<Vec<HostBlock>> = const { RefCell::new(Vec::new()) };
}

/// Memory that starts a cache line, with nothing in it.
pub struct Scratch {
    start: *mut u8,
    /// `None` once it is dropped.
    block: Option<HostBlock>,
}

impl Scratch {
    /// At least this many bytes.
    pub fn take(bytes: usize) -> Self {
        let kept = FREE.try_with(|free| free.borrow_mut().pop()).ok().flatten();
        let block = kept
            .filter(|kept| kept.bytes().len() >= bytes)
            .unwrap_or_else(|| or_panic(HostBlock::new(bytes, Contents::Unwritten)));
        Self {
            start: block.bytes().as_ptr().cast(),
            block: Some(block),
        }
    }

    /// It is valid until this is dropped.
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.start
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // A thread that is ending frees it instead.
        _ = FREE.try_with(|free| free.borrow_mut().extend(self.block.take()));
    }
}
