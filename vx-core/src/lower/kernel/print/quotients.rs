//! Prints each division once in a scope. Indices repeat them often, and rustc is slow to inline each
//! before LLVM shares them again.

use std::cell::RefCell;
use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};

use super::value::bare;
use crate::kernel::ir::Value;

/// The open scopes, outermost first.
#[derive(Default)]
pub struct Quotients(RefCell<Vec<Scope>>);

#[derive(Default)]
struct Scope {
    names: HashMap<Value, Ident>,
    /// Those that the part being printed is the first to use.
    lets: TokenStream,
}

impl Quotients {
    /// The contents of a pair of braces. Each part is printed only when it is taken.
    pub fn scope(&self, parts: &mut dyn Iterator<Item = TokenStream>) -> TokenStream {
        self.0.borrow_mut().push(Scope::default());
        let mut tokens = TokenStream::new();
        for part in parts {
            let mut scopes = self.0.borrow_mut();
            tokens.extend(scopes.last_mut().map(|it| std::mem::take(&mut it.lets)));
            tokens.extend(part);
        }
        self.0.borrow_mut().pop();
        tokens
    }

    /// The value's name, or outside any scope, what `print` gives.
    pub fn named(&self, value: &Value, print: &dyn Fn() -> TokenStream) -> TokenStream {
        if let Some(name) = self.0.borrow().iter().find_map(|it| it.names.get(value)) {
            return name.to_token_stream();
        }
        let expression = print();
        let mut scopes = self.0.borrow_mut();
        let number: usize = scopes.iter().map(|it| it.names.len()).sum();
        let Some(scope) = scopes.last_mut() else {
            return expression;
        };
        // The IR's own names all have an underscore.
        let name = format_ident!("quotient{number}");
        let expression = bare(&expression);
        scope.lets.extend(quote!(let #name = #expression;));
        scope.names.insert(value.clone(), name.clone());
        name.into_token_stream()
    }
}
