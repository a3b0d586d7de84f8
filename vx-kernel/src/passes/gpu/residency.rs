//! Tells ptxas how many blocks that hold fragments or large tiles are to share a multiprocessor. Left alone, it spills
//! to make room for more than their tiles allow, or takes just too many registers for a second.

use super::workers::is_seldom;
use crate::analysis::arena::Arena;
use crate::ir::{Phase, Stmt, contains};
use crate::passes::assign_layouts::RESERVED;
use crate::target::Gpu;

/// What a lane that makes its own copies needs for their addresses.
const FOR_COPIES: u64 = 24;
/// The most that any multiprocessor runs at once.
const RESIDENT_LANES: u64 = 2048;

/// `fragments` is how many registers those take in a lane.
pub fn plan_residency(phase: &mut Phase, fragments: u64, gpu: &Gpu) {
    if phase.resident_blocks.is_some() {
        return;
    }
    if fragments == 0 {
        // Otherwise it has few loads in flight, to save registers for blocks whose tiles would not fit.
        let blocks = RESIDENT_LANES / u64::from(phase.lanes);
        let is_main_loop = |stmt: &Stmt| stmt.is_loop() && !is_seldom(stmt);
        let is_one_pass = blocks * Arena::shared(phase, gpu).bytes() > gpu.shared_bytes
            && !contains(&phase.body, &is_main_loop);
        phase.resident_blocks = is_one_pass.then_some(1);
        return;
    }
    let copies = if phase.symbols.tensor_maps.is_empty() {
        FOR_COPIES
    } else {
        0
    };
    let has_room_for_two = fragments + RESERVED + copies
        <= gpu.registers_for_each_lane(2 * phase.lanes)
        && 2 * Arena::shared(phase, gpu).bytes() < gpu.shared_bytes;
    phase.resident_blocks = Some(1 + u32::from(has_room_for_two));
}
