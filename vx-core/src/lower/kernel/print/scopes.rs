//! Lists of statements. Each `let` opens a scope that rustc recurses into, so a long list is printed as
//! blocks that each hand on only what is used after them.

use proc_macro2::TokenStream;
use quote::quote;

use super::Printer;
use crate::kernel::ir::{Name, Stmt, last_uses};
use crate::program::AtomicOp;

/// The most statements, or blocks, in one list.
const LONGEST: usize = 128;

impl Printer<'_> {
    pub fn stmts(&self, stmts: &[Stmt]) -> TokenStream {
        self.list(stmts, &|_| false)
    }

    /// All that it defines stays in scope.
    pub fn prelude(&self, stmts: &[Stmt]) -> TokenStream {
        self.list(stmts, &|_| true)
    }

    fn list(&self, stmts: &[Stmt], is_used_after: &dyn Fn(Name) -> bool) -> TokenStream {
        if stmts.len() <= LONGEST {
            return (self.quotients).scope(&mut stmts.iter().map(|stmt| self.stmt(stmt)));
        }
        let last_uses = last_uses(stmts);
        let length = stmts.len().div_ceil(LONGEST).max(LONGEST);
        let blocks = stmts.chunks(length).enumerate().map(|(number, block)| {
            self.block(block, &|name| {
                is_used_after(name) || last_uses[&name] >= (number + 1) * length
            })
        });
        blocks.collect()
    }

    fn block(&self, stmts: &[Stmt], is_used_after: &dyn Fn(Name) -> bool) -> TokenStream {
        // An array cannot move, since its name is a pointer to it.
        let (arrays, inside): (Vec<Stmt>, Vec<Stmt>) = stmts.iter().cloned().partition(|stmt| {
            matches!(*stmt, Stmt::Declare(buffer) if !self.is_variable(buffer) && is_used_after(Name::Buffer(buffer)))
        });
        let has_result =
            |stmt: &&Stmt| !matches!(stmt, Stmt::Atomic(atomic) if atomic.op == AtomicOp::Store);
        let defined = inside.iter().filter(has_result).flat_map(Stmt::defines);
        let handed_on = defined
            .filter(|name| is_used_after(*name))
            .filter_map(|name| match name {
                Name::Var(var) => Some(self.var(var)),
                Name::Buffer(buffer) => Some(self.buffer(buffer)),
                Name::Label(_) => None,
            });
        let names: Vec<_> = handed_on.collect();
        let arrays = arrays.iter().map(|stmt| self.stmt(stmt));
        let inside = self.list(&inside, is_used_after);
        quote!(#(#arrays)* let (#(mut #names,)*) = { #inside (#(#names,)*) };)
    }
}
