//! A GPU's own passes. They end in the code that each lane of each block runs.

pub mod hopper;

mod distribute;
mod expand_combines;
mod faults;
mod grid;
mod insert_barriers;
mod keep_rows;
mod merge_fields;
mod order_blocks;
mod products;
mod read_only;
mod residency;
mod split_registers;
mod spread_banks;
mod stencils;
mod unroll;
mod vectorise;
mod widen;
mod workers;

pub use distribute::distribute;
pub use expand_combines::expand_combines;
pub use faults::{insert_votes, lower_faults};
pub use grid::{stride_blocks, tile_grid};
pub use insert_barriers::insert_barriers;
pub use keep_rows::keep_rows;
pub use merge_fields::merge_fields;
pub use order_blocks::order_blocks;
pub use products::block_contraction;
pub use read_only::mark_read_only;
pub use residency::plan_residency;
pub use split_registers::split_registers;
pub use spread_banks::spread_banks;
pub use unroll::{unroll_register_loops, unroll_tile_loops};
pub use vectorise::vectorise;
pub use widen::{widen_lane_loops, widen_reductions};
