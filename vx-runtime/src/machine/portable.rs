//! What lets a library for `any_gpu` serve a program that names its card.

use std::cell::Cell;

use super::{Ledger, Memory, Place};

/// The `HBM` of a preset. A kernel for `any_gpu` takes tensors in any of them.
#[diagnostic::on_unimplemented(
    message = "this tensor is in `{Self}`, and the parameter takes one in a preset's `HBM`",
    note = "copy it there with `vx::transfer(&t, Memory::HBM)`"
)]
pub trait PresetHbm: Memory {}

thread_local! {
    static CARD: Cell<Option<&'static Ledger>> = const { Cell::new(None) };
}

/// While it lasts, what this thread or its tasks put in the `HBM` of `any_gpu` counts in that of a card.
pub struct OnCard {
    outer: Option<&'static Ledger>,
}

impl OnCard {
    /// Begins a call into a library.
    pub fn enter(card: impl PresetHbm) -> Self {
        let outer = CARD.replace(Some(card.__place().ledger));
        Self { outer }
    }

    /// Makes `body` count as this thread's code does now, whichever thread runs it.
    pub(crate) fn inherit<R>(body: impl FnOnce() -> R) -> impl FnOnce() -> R {
        let card = CARD.get();
        move || {
            Self {
                outer: CARD.replace(card),
            }
            .leave(body())
        }
    }

    /// Ends the call, and gives its result.
    pub fn leave<R>(self, result: R) -> R {
        result
    }

    /// Where a tensor goes that is put in the portable memory with this ledger.
    #[inline]
    pub fn place(portable: &'static Ledger) -> Place {
        Place::first(CARD.get().unwrap_or(portable))
    }
}

impl Drop for OnCard {
    fn drop(&mut self) {
        CARD.set(self.outer);
    }
}
