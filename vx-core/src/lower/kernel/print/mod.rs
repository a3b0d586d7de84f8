//! The kernel IR as Rust. Both targets print alike, but for their instructions and atomics.

mod quotients;
mod register_kernels;
mod scopes;
mod value;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote};

pub use value::{from_word, scalar, to_word};

use crate::kernel::ir::{
    Access, Atomic, BufferId, Instruction, Label, Loop, Phase, SiteId, Space, Stmt, Symbols, Value,
    Var,
};
use crate::program::AtomicOp;
use crate::scalar::{Method, Scalar, UnOp};

/// What each target spells in its own way.
pub trait Dialect {
    fn instruction(&self, printer: &Printer, instruction: &Instruction) -> TokenStream;
    /// The element's earlier value as a `ty`. A subtraction's operand has been negated.
    fn atomic(
        &self,
        printer: &Printer,
        atomic: &Atomic,
        ty: Scalar,
        operands: &[TokenStream],
    ) -> TokenStream;
    /// Whether `+`, `-`, `*` and shifts wrap in every profile. rustc takes them much faster than calls.
    fn operators_wrap(&self) -> bool {
        false
    }
    /// Whether its indices have so many divisions that each is worth a name.
    fn names_quotients(&self) -> bool {
        false
    }
    /// What a failed check returns.
    fn error(&self, fault: TokenStream) -> TokenStream {
        fault
    }
}

pub struct Printer<'k> {
    pub symbols: &'k Symbols,
    dialect: &'k dyn Dialect,
    quotients: quotients::Quotients,
}

/// The user's name, in ASCII, and a suffix that keeps it apart from every other.
fn identifier(name: &str, suffix: impl std::fmt::Display) -> Ident {
    let name: String = name
        .chars()
        .map(|char| {
            if char.is_ascii_alphanumeric() {
                char
            } else {
                '_'
            }
        })
        .collect();
    format_ident!("{}_{}", name, suffix.to_string())
}

fn label(Label(id): Label) -> syn::Lifetime {
    syn::Lifetime::new(&format!("'block_{id}"), Span::call_site())
}

impl<'k> Printer<'k> {
    pub fn new(phase: &'k Phase, dialect: &'k dyn Dialect) -> Self {
        Self {
            symbols: &phase.symbols,
            dialect,
            quotients: Default::default(),
        }
    }

    pub fn var(&self, var: Var) -> Ident {
        identifier(self.symbols.name(var), var.id)
    }

    pub fn buffer(&self, buffer: BufferId) -> Ident {
        identifier(&self.symbols[buffer].name, format_args!("b{}", buffer.0))
    }

    fn stmt(&self, stmt: &Stmt) -> TokenStream {
        match stmt {
            Stmt::Let(var, value) | Stmt::Step { var, value, .. } => {
                self.let_(*var, self.argument(value))
            }
            Stmt::Declare(buffer) => self.declare(*buffer),
            Stmt::Load(var, access) => self.let_(*var, self.load(access)),
            Stmt::Store(access, value) => self.store(access, self.argument(value)),
            Stmt::Check(check) => {
                let fails = self.argument(&check.holds.not());
                let fault = self.dialect.error(self.fault(check.site, &check.values));
                quote!(if #fails { return Err(#fault); })
            }
            Stmt::If(branch) => {
                let (condition, then) =
                    (self.argument(&branch.condition), self.stmts(&branch.then));
                let otherwise = (!branch.otherwise.is_empty())
                    .then(|| self.stmts(&branch.otherwise))
                    .into_iter();
                quote!(if #condition { #then } #(else { #otherwise })*)
            }
            Stmt::For(each) => self.for_(each),
            Stmt::Repeat(body) => {
                let body = self.stmts(body);
                quote!(loop { #body })
            }
            Stmt::Block(name, body) => {
                let (name, body) = (label(*name), self.stmts(body));
                quote!(#name: { #body })
            }
            Stmt::Break(name) => {
                let name = label(*name);
                quote!(break #name;)
            }
            Stmt::Atomic(atomic) => self.atomic(atomic),
            Stmt::Instruction(instruction) => {
                let call = self.dialect.instruction(self, instruction);
                match stmt.results() {
                    [] => quote!(#call;),
                    [result] => self.let_(*result, call),
                    results => {
                        let names = results.iter().map(|var| self.var(*var));
                        let (ty, len) = (scalar(results[0].ty), results.len());
                        quote!(let [#(#names),*]: [#ty; #len] = #call;)
                    }
                }
            }
            Stmt::Tile(op) => self.tile_op(op),
            Stmt::Reduce(_) | Stmt::Yield(_) | Stmt::Combine(_) | Stmt::Vote(..) => {
                unreachable!("the verifier lets none through")
            }
        }
    }

    /// Both targets move a float as its bits, but a GPU adds it as it is.
    fn atomic(&self, atomic: &Atomic) -> TokenStream {
        let ty = atomic.result.ty;
        let as_bits = ty.is_float() && !matches!(atomic.op, AtomicOp::Add | AtomicOp::Sub);
        let operand = |value: &Value| match atomic.op {
            AtomicOp::Sub => self.value(&value.unary(UnOp::Neg)),
            _ if as_bits => self.value(&value.method(Method::ToBits, &[])),
            _ => self.value(value),
        };
        let operands: Vec<TokenStream> = atomic.operands.iter().map(operand).collect();
        let old = self.dialect.atomic(
            self,
            atomic,
            if as_bits { ty.unsigned() } else { ty },
            &operands,
        );
        let name = scalar(ty);
        match atomic.op {
            AtomicOp::Store => quote!(#old;),
            _ if as_bits => self.let_(atomic.result, quote!(#name::from_bits(#old))),
            _ => self.let_(atomic.result, old),
        }
    }

    fn let_(&self, var: Var, value: TokenStream) -> TokenStream {
        let (name, ty) = (self.var(var), scalar(var.ty));
        quote!(let #name: #ty = #value;)
    }

    /// A `while`, since a debug build would call a range's iterator for each iteration.
    fn for_(&self, Loop { range, body, .. }: &Loop) -> TokenStream {
        let (counter, ty) = (self.var(range.counter), scalar(range.counter.ty));
        // With `<` and a second exit, LLVM computes the trip count again in each iteration.
        let is_from_zero = range.start.as_int() == Some(0) && !range.counter.ty.is_signed();
        let goes_on = match is_from_zero && body.iter().any(Stmt::is_check) {
            true => quote!(#counter != end),
            false => quote!(#counter < end),
        };
        let body = self.stmts(body);
        let (start, end) = (self.value(&range.start), self.value(&range.end));
        quote!({
            let (mut #counter, end): (#ty, #ty) = (#start, #end);
            while #goes_on { #body #counter += 1; }
        })
    }

    fn declare(&self, id: BufferId) -> TokenStream {
        let (buffer, name) = (&self.symbols[id], self.buffer(id));
        let element = scalar(buffer.element);
        let len = Literal::u64_unsuffixed(buffer.bytes() / buffer.element.bytes());
        if buffer.offset.is_some() {
            TokenStream::new()
        } else if buffer.space == Space::Heap {
            let bytes = Literal::u64_unsuffixed(buffer.bytes());
            quote!(let mut #name = rt::Scratch::take(#bytes); let #name = #name.as_mut_ptr().cast::<#element>();)
        } else if self.is_variable(id) {
            let zero = self.value(&Value::zero(buffer.element));
            quote!(let mut #name: #element = #zero;)
        } else {
            quote!(let mut #name = Local::<#element, #len>::uninit(); let #name = #name.as_mut_ptr().cast::<#element>();)
        }
    }

    fn is_variable(&self, buffer: BufferId) -> bool {
        self.symbols[buffer].shape.is_empty() && self.symbols[buffer].space != Space::Global
    }

    fn load(&self, access: &Access) -> TokenStream {
        let element = scalar(self.symbols[access.buffer].element);
        match self.shared_address(access) {
            Some((address, offset)) => quote!(<#element as Shared>::load::<#offset>(#address)),
            None if self.symbols[access.buffer].is_read_only => {
                let address = self.address(access);
                quote!(<#element as gpu::ReadOnly>::read(#address))
            }
            None => self.place(access),
        }
    }

    fn store(&self, access: &Access, value: TokenStream) -> TokenStream {
        let element = scalar(self.symbols[access.buffer].element);
        match self.shared_address(access) {
            Some((address, offset)) => {
                quote!(<#element as Shared>::store::<#offset>(#address, #value);)
            }
            None => {
                let place = self.place(access);
                quote!(#place = #value;)
            }
        }
    }

    fn place(&self, access: &Access) -> TokenStream {
        let name = self.buffer(access.buffer);
        if self.is_variable(access.buffer) {
            return quote!(#name);
        }
        let offset = self.argument(&self.symbols.offset(access));
        quote!(*#name.add(#offset))
    }

    /// A pointer, or an `InShared`.
    pub fn address(&self, access: &Access) -> TokenStream {
        if let Some((address, displacement)) = self.shared_address(access) {
            return quote!(gpu::InShared::<#displacement>(#address));
        }
        let name = self.buffer(access.buffer);
        let offset = self.argument(&self.symbols.offset(access));
        quote!(#name.add(#offset))
    }

    /// A 32-bit address, and the constant bytes to add to it.
    fn shared_address(&self, access: &Access) -> Option<(TokenStream, Literal)> {
        let address = self.symbols.shared_address(access)?;
        let varying = self.argument(&address.varying);
        Some((
            quote!(shared.wrapping_add(#varying)),
            Literal::u32_unsuffixed(address.displacement),
        ))
    }

    pub fn fault(&self, site: SiteId, values: &[Value]) -> TokenStream {
        let word = |position: usize| {
            values
                .get(position)
                .map_or(quote!(0), |value| to_word(self.value(value), value.ty()))
        };
        let (site, first, second) = (Literal::usize_unsuffixed(site.0), word(0), word(1));
        quote!(Fault { site: #site, values: [#first, #second] })
    }
}
