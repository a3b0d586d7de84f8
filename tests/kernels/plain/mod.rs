//! Regions with no `across`, against the same loops in plain Rust.

mod nests;
mod reductions;
mod sequences;
