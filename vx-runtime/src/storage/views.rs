//! Views. Each is a tensor of its own over part of another's bytes, so that a reference to it passes
//! for any borrowed tensor.
//!
//! A reference must point somewhere, so the viewed tensor keeps its views until it is next borrowed
//! exclusively. Through `&mut`, safe code can move a view out of there, where it would outlive its
//! borrow. So a view knows its address, and refuses to work at any other. So does its tensor then,
//! whose elements are not what such an assignment or swap was meant to leave.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex};

use super::Storage;
use crate::lock;
use crate::machine::Charge;

const MAX_RANK: usize = 8;

/// Which of a tensor's bytes a view has, and under which extents.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Window {
    start: usize,
    end: usize,
    extents: [usize; MAX_RANK],
    /// Tells apart exclusive views that are otherwise equal.
    copy: u8,
}

impl Window {
    pub fn new(bytes: Range<usize>, extents: &[usize]) -> Self {
        Self {
            start: bytes.start,
            end: bytes.end,
            extents: std::array::from_fn(|axis| extents.get(axis).copied().unwrap_or(0)),
            copy: 0,
        }
    }
}

/// It begins with the fields of a tensor of any rank.
#[repr(C)]
struct View {
    storage: Storage,
    extents: [usize; MAX_RANK],
}

/// The only address at which a storage may be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Home(usize);

impl Home {
    /// That of a tensor which is no view.
    pub const ANYWHERE: Self = Self(0);

    fn at(storage: &Storage) -> Self {
        Self(ptr::from_ref(storage).addr())
    }

    #[inline]
    pub fn admits(self, storage: &Storage) -> bool {
        self == Self::ANYWHERE || self == Self::at(storage)
    }
}

#[cold]
pub(super) fn displaced() -> ! {
    panic!(
        "a view of a tensor was assigned to, swapped or replaced; write its elements with `copy_from`"
    );
}

/// Each pointer is a leaked box.
#[derive(Default)]
pub(super) struct Views(BTreeMap<Window, NonNull<View>>);

// SAFETY: it owns the views, which are tensors.
unsafe impl Send for Views {}

impl Drop for Views {
    fn drop(&mut self) {
        for view in self.0.values() {
            // SAFETY: the box is live, and no borrow of it is.
            let mut view = ManuallyDrop::new(unsafe { Box::from_raw(view.as_ptr()) });
            let is_in_place = view.storage.home == Home::at(&view.storage);
            view.storage.home = Home::ANYWHERE;
            match is_in_place {
                true => drop(ManuallyDrop::into_inner(view)),
                // The view that has left would work again at this address, so that is never reused.
                // SAFETY: nothing uses the storage afterwards.
                false => unsafe { ptr::drop_in_place(&raw mut view.storage) },
            }
        }
    }
}

/// Those of a storage's views that were lent exclusively, and so may have been moved.
#[derive(Default)]
pub(super) struct Lent([Option<NonNull<Storage>>; 2]);

// SAFETY: it only reads storages, which are `Sync`, and which its own storage owns.
unsafe impl Send for Lent {}
// SAFETY: as above.
unsafe impl Sync for Lent {}

impl Lent {
    #[inline]
    pub fn are_in_place(&self) -> bool {
        self.0[0].is_none() || self.each_is_in_place()
    }

    fn each_is_in_place(&self) -> bool {
        self.0.iter().flatten().all(|view| {
            // SAFETY: the view is live, and its loan has ended, since its storage is in use.
            let view = unsafe { view.as_ref() };
            view.home == Home::at(view) && view.lent.are_in_place()
        })
    }
}

impl Storage {
    /// A storage with the window's extents behind it, as in a tensor. Equal windows give the same one.
    /// It lasts until `self` is next borrowed exclusively.
    pub fn view(&self, window: Window) -> NonNull<Self> {
        let len = self.bytes().slice(window.start..window.end).len();
        let start = self.range.start + window.start;
        let make = || {
            let view = Box::leak(Box::new(View {
                storage: Self {
                    block: Arc::clone(&self.block),
                    range: start..start + len,
                    charge: Charge::nothing(self.place()),
                    home: Home::ANYWHERE,
                    lent: Lent::default(),
                    dependents: Mutex::default(),
                    #[cfg(feature = "dlpack")]
                    lender: None,
                },
                extents: window.extents,
            }));
            view.storage.home = Home::at(&view.storage);
            NonNull::from(view)
        };
        let mut dependents = lock(&self.dependents);
        let Views(views) = &mut dependents.get_or_insert_default().views;
        views.entry(window).or_insert_with(make).cast()
    }

    /// [`Self::view`] for one window, or two that share no byte. Each is a view that nothing else has.
    pub fn views_mut<const N: usize>(&mut self, windows: [Window; N]) -> [NonNull<Self>; N] {
        const { assert!(N <= 2) };
        self.bytes_mut();
        let views = std::array::from_fn(|at| {
            self.view(Window {
                copy: at as u8,
                ..windows[at]
            })
        });
        self.lent = Lent([0, 1].map(|at| views.get(at).copied()));
        views
    }

    pub fn is_view(&self) -> bool {
        self.home != Home::ANYWHERE
    }
}
