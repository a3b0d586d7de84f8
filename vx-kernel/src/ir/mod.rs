//! The kernel IR: one region with its calls inlined and its aggregates taken apart.
//!
//! - **Scope.** A variable or a buffer is defined once, and is visible from there to the end of its
//!   list of statements, with the lists inside that. A variable never changes.
//! - **Order.** Statements run in the order of their list. A [`Value`] reads no memory and cannot
//!   fault, so it may be computed anywhere in its scope, any number of times.
//! - **Parallelism.** Erasing every `across` leaves a sequential program with the same result.
//!
//! `docs/ir.md` follows a kernel through its [`Stage`]s.

mod arrangement;
mod classify;
mod cloner;
mod collective;
mod fold;
mod hopper;
mod instruction;
mod layout;
mod phase;
mod stmt;
mod symbols;
mod text;
mod tile;
mod value;
mod verify;
mod visit;

pub use arrangement::*;
pub use collective::*;
pub use hopper::*;
pub use instruction::*;
pub use layout::*;
pub use phase::*;
pub use stmt::*;
pub use symbols::*;
pub use tile::*;
pub use value::*;
pub use verify::{Stage, verify};
pub use visit::*;
