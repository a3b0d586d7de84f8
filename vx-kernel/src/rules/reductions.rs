//! E6032: a reduction over a tile has a lane for each element.

use super::nest::misuse;
use crate::ir::{Phase, Sharing, Stmt, walk_group_code};
use crate::target::SUBGROUP_WIDTH;
use vx_program::diagnostic::Diagnostics;

pub fn check(phase: &Phase, diagnostics: &mut Diagnostics) {
    walk_group_code(&phase.body, &mut |stmt| {
        if let Stmt::Reduce(reduce) = stmt
            && reduce.sharing == Sharing::OneEach
            && let Some(length) = reduce.range.constant_extent()
            && let lanes = reduce.group.lanes(phase.lanes)
            && (length > lanes.into() || !lanes.is_multiple_of(SUBGROUP_WIDTH))
        {
            let message = format!(
                "a reduction over a tile needs whole subgroups, and a lane for each of its {length} elements; there are {lanes} lanes"
            );
            let help = "use more lanes, or reduce over a range, as in `lanes::sum(0..n, |i| t[i])`";
            diagnostics.push(misuse(reduce.span, message, help));
        }
    });
}
