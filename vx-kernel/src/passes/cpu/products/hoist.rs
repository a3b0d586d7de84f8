//! Makes the tiles that are the same in every block, such as a small layer's weights, once for a run of blocks.

use std::collections::BTreeSet;

use crate::ir::{BufferId, Name, Phase, Stmt, TileKind, contains, walk};

pub fn hoist_common_tiles(phase: &mut Phase) {
    let is_product =
        |stmt: &Stmt| matches!(stmt, Stmt::Tile(op) if matches!(op.kind, TileKind::Matmul { .. }));
    if phase.axes.is_empty() || !contains(&phase.body, &is_product) {
        return;
    }
    while let Some((position, tile)) = common_copy(phase) {
        let copy = phase.body.remove(position);
        phase.body.retain(|stmt| !stmt.declares(tile));
        phase.prelude.extend([Stmt::Declare(tile), copy]);
    }
}

/// A copy that every block makes alike, into a tile that nothing else writes.
fn common_copy(phase: &Phase) -> Option<(usize, BufferId)> {
    let body = &phase.body;
    let counters = phase.axes.iter().map(|axis| Name::Var(axis.range.counter));
    let mut changing: BTreeSet<Name> = counters.collect();
    walk(body, &mut |stmt| changing.extend(stmt.defines()));
    changing.extend(body.iter().flat_map(Stmt::written).map(Name::Buffer));

    // A view may be in range only because a check before it has passed.
    let reached =
        (body.iter()).take_while(|stmt| !stmt.contains(&Stmt::is_check) && !stmt.jumps_out());
    reached.enumerate().find_map(|(position, stmt)| {
        let Stmt::Tile(op) = stmt else {
            return None;
        };
        let TileKind::Copy {
            to,
            from,
            is_async: false,
        } = &op.kind
        else {
            return None;
        };
        let tile = to.buffer();
        let writers = body.iter().filter(|it| it.written().contains(&tile));
        let is_settled = |name: &Name| *name == Name::Buffer(tile) || !changing.contains(name);
        let mut users = body[..position]
            .iter()
            .filter(|it| it.names().contains(&Name::Buffer(tile)));
        (from.buffer() != tile
            && body.iter().any(|it| it.declares(tile))
            && users.all(|it| it.declares(tile))
            && writers.filter(|it| !it.declares(tile)).count() == 1
            && stmt.uses().iter().all(is_settled))
        .then_some((position, tile))
    })
}
