//! Unrolls the loops whose indices must be constants, and those that gain from it.

use crate::analysis::unrolling::{feeds_a_register_index, fits};
use crate::ir::{Instruction, Loop, Phase, Space, Stmt, Symbols, Value};

/// The most statements that unrolling makes of a loop over tiles: about a thousand fused products.
const UNROLLED_LOOP: u64 = 4800;

/// A register has no address. Past the limit, what vx itself has put in registers stays in local memory.
pub fn unroll_register_loops(phase: &mut Phase) {
    for stmts in [&mut phase.prelude, &mut phase.body] {
        if fits(stmts, &phase.symbols).is_ok() {
            outermost_first(stmts, &mut phase.symbols);
        }
    }
}

/// That order makes the bounds of a triangular nest constant.
fn outermost_first(stmts: &mut Vec<Stmt>, symbols: &mut Symbols) {
    for mut stmt in std::mem::take(stmts) {
        if let Stmt::For(each) = &stmt
            && let Some(count) = each.range.trip_count().as_u64()
            && feeds_a_register_index(each, symbols)
        {
            let mut copies = unrolled(each, count, symbols);
            outermost_first(&mut copies, symbols);
            stmts.extend(copies);
            continue;
        }
        stmt.bodies_mut()
            .into_iter()
            .for_each(|body| outermost_first(body, symbols));
        stmts.push(stmt);
    }
}

/// Each innermost constant loop that stays in tiles. Then its offsets are constants, and ptxas merges
/// the loads of neighbouring iterations.
pub fn unroll_tile_loops(phase: &mut Phase) {
    phase.flat_map(|stmt, symbols| {
        let Stmt::For(each) = &stmt else {
            return vec![stmt];
        };
        let reaches = |space| {
            each.body
                .iter()
                .filter_map(|stmt| match stmt {
                    Stmt::Instruction(Instruction::LoadVector { from, .. }) => Some(from),
                    _ => stmt.element(),
                })
                .any(|it| symbols[it.buffer].space == space)
        };
        let gains = reaches(Space::Shared)
            && !reaches(Space::Global)
            && each
                .body
                .iter()
                .all(|stmt| stmt.bodies().is_empty() && !stmt.is_collective());
        match each.range.trip_count().as_u64() {
            Some(count)
                if gains && count.saturating_mul(each.body.len() as u64) <= UNROLLED_LOOP =>
            {
                unrolled(each, count, symbols)
            }
            _ => vec![stmt],
        }
    });
}

pub fn unrolled(each: &Loop, count: u64, symbols: &mut Symbols) -> Vec<Stmt> {
    let copy = |iteration| {
        symbols.instantiate(
            &each.body,
            [(each.range.counter, each.range.at(&Value::usize(iteration)))],
        )
    };
    (0..count).flat_map(copy).collect()
}
