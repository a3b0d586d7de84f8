//! E6032: a region with `across` loops is `let`s, one nest of block loops, and code that runs after it.

use proc_macro2::Span;

use crate::ir::{Space, Stmt, Symbols, walk};
use vx_program::diagnostic::{Code, Diagnostic};

pub fn misuse(span: Span, message: impl Into<String>, help: &str) -> Diagnostic {
    Diagnostic::new(Code::E6032, span, message).help(help)
}

/// `nest` is the first statement that holds an `across` loop.
pub fn check(before: &[Stmt], nest: &Stmt, symbols: &Symbols) -> Result<(), Diagnostic> {
    let written = nest.written();
    let mut first = None;
    nest.walk(&mut |stmt| match stmt {
        Stmt::For(each) if stmt.is_across() && !nest.is_across() => {
            let message = "`across blocks` must stand at the top of its region, with no branch, loop or `return` around it";
            first.get_or_insert(misuse(each.span, message, "move that control flow into the blocks, or out to the host"));
        }
        Stmt::For(each)
            if stmt.is_lane_loop()
                && let Some((Stmt::For(inner), header)) = each.body.split_last()
                && inner.across.is_some()
                && header.iter().any(|stmt| symbols.writes_memory(stmt)) =>
        {
            let message = "every lane computes this loop's range, so that cannot write a tensor, or print";
            first.get_or_insert(misuse(inner.span, message, "do that in a lane loop before this nest"));
        }
        _ => {}
    });
    walk(before, &mut |stmt| {
        if let Stmt::Declare(tile) = stmt
            && let tile = &symbols[*tile]
            && tile.space == Space::Shared
        {
            let message = format!(
                "`{}` is made before the block nest, where there is no block to hold it",
                tile.name
            );
            let help = "make it inside the `across blocks` loop";
            first.get_or_insert(misuse(tile.span, message, help));
        }
        for (access, effect) in stmt.accesses() {
            let name = &symbols[access.buffer].name;
            let (message, help) = match effect.writes() {
                _ if !symbols[access.buffer].space.is_memory() => continue,
                true => (
                    format!(
                        "code before the block nest writes `{name}`, and every block runs that code"
                    ),
                    "write it in an earlier region",
                ),
                false if written.contains(&access.buffer) => (
                    format!("code before the block nest reads `{name}`, which the blocks write"),
                    "read it in an earlier region, and pass the value in",
                ),
                false => continue,
            };
            first.get_or_insert(misuse(access.span, message, help));
        }
    });
    first.map_or(Ok(()), Err)
}
