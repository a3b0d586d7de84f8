//! W1037 and W1104: a tile stays in shared memory, or a copy waits, although the source asks for better.

use std::collections::BTreeMap;

use crate::analysis::tensor_cores::{LARGEST_ACCUMULATOR, Product};
use crate::ir::{
    Buffer, BufferId, Effect, Phase, Role, Space, Stmt, contains, declared, tally, walk,
};
use crate::target::Gpu;
use vx_program::diagnostic::{Code, Diagnostic, Diagnostics};

/// Of a phase that is placed.
pub fn check(phase: &Phase, gpu: &Gpu, diagnostics: &mut Diagnostics) {
    let mut stuck = BTreeMap::new();
    walk(&phase.body, &mut |stmt| {
        let (Stmt::For(each), false) = (stmt, stmt.is_across()) else {
            return;
        };
        if each.stages > 1 {
            diagnostics.push(waits(each.span));
        }
        // A loop sums into these, and writes them in no other way.
        let products = Product::all(&each.body, gpu, &phase.symbols);
        for sums in products.iter().map(|product| &product.sums.element) {
            let writes_it =
                |(buffer, effect): &(BufferId, Effect)| *buffer == sums.buffer && effect.writes();
            let writes = tally(&each.body, &|it| it.effects().iter().any(writes_it).into());
            let into_it = products
                .iter()
                .filter(|other| other.sums.buffer() == sums.buffer);
            if writes == into_it.count() || phase.symbols[sums.buffer].obstacle.is_some() {
                stuck.insert(
                    sums.buffer,
                    (sums.span, ", so each product loads and stores all of it"),
                );
            }
        }
    });
    for tile in declared(&phase.body) {
        if phase.symbols[tile].role == Role::Registers {
            stuck.insert(
                tile,
                (
                    phase.symbols[tile].span,
                    ", although it is declared in registers",
                ),
            );
        }
    }
    let by_the_block = contains(&phase.body, &Stmt::is_block_product);
    for (tile, (span, consequence)) in stuck {
        let Buffer {
            name,
            space,
            obstacle,
            ..
        } = &phase.symbols[tile];
        if *space != Space::Shared {
            continue;
        }
        let message = format!("`{name}` stays in shared memory{consequence}");
        diagnostics.push(match obstacle {
            Some((at, why)) => Diagnostic::new(Code::W1037, span, message)
                .note(format!("at line {}, {why}", at.start().line))
                .help("use it whole in routines, or as `t[i][j]` in a lane loop `i` over its rows and a loop `j` over its columns; for any other use, copy it to a shared tile"),
            None if by_the_block => Diagnostic::new(Code::W1037, span, message)
                .help("give it a multiple of 16 rows, and a multiple of 8 columns or none"),
            None => Diagnostic::new(Code::W1037, span, message).help(format!(
                "give it a row of at most {LARGEST_ACCUMULATOR} elements for each subgroup, and use that row only in `fill`, `scale_rows`, `matmul` and `copy`"
            )),
        });
    }
}

fn waits(span: proc_macro2::Span) -> Diagnostic {
    Diagnostic::new(Code::W1104, span, "this loop is pipelined, but not all that it copies can run ahead")
        .note("a copy runs ahead if it is the first use of a tile that the loop's body makes, stands under no `if`, and depends on nothing that the loop changes; a loop with `break`, `continue` or `return` has none")
        .help("make each tile in the loop, with `load` or for a `lanes::copy`, from an origin that is computed from the loop's variable")
}
