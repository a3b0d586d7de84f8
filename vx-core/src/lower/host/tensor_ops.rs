//! What host code does with tensors: makes, copies, indexes and converts them.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{BinOp, Expr, ExprCall, Lifetime};

use super::generics::mentions;
use super::types::{self, RustTensor};
use super::{Host, block, generated, hidden, ident};
use crate::machine::Placement;
use crate::syntax::Place;
use crate::typing::{Coercion, Constructor, Edit, Extents, NewTensor};

impl Host<'_> {
    /// The copy goes straight to its target. It makes none of the tiles that the checker counts
    /// along a longer route, since one device memory backs all the memories of a device.
    pub fn transfer(&mut self, call: &mut ExprCall, target: Option<Placement>) {
        let mut args = call.args.iter_mut();
        let (Some(source), Some(written)) = (args.next(), args.next()) else {
            return;
        };
        self.visit_expr_mut(source);
        let span = generated(call.paren_token.span.open());
        *source = Expr::Verbatim(quote_spanned!(span=> &(#source)));
        match (
            target,
            Place::from_expr(written).or_else(|| Place::of_alias(written)),
        ) {
            (Some(_), Some(place)) => {
                let target = types::target(&self.program.machine, target, place.span);
                *written = Expr::Verbatim(target);
            }
            _ => self.visit_expr_mut(written),
        }
    }

    pub fn new_tensor(&mut self, new: &NewTensor, call: &mut ExprCall) -> Option<Expr> {
        let (machine, span) = (&self.program.machine, call.func.span());
        let ty = match &*call.func {
            Expr::Path(syn::ExprPath {
                qself: Some(ty), ..
            }) => self.tensor_at(&ty.ty),
            _ => None,
        };
        let ty = ty.unwrap_or_else(|| RustTensor::of(machine, &new.ty, span));
        call.args
            .iter_mut()
            .for_each(|arg| self.visit_expr_mut(arg));
        let mut args: Vec<&Expr> = call.args.iter().collect();
        let extents = match &new.extents {
            Extents::Argument(position) => extents(args.remove(*position)),
            Extents::Named(locals) => {
                let function = self.body.as_ref()?.function;
                let names = locals
                    .iter()
                    .map(|id| ident(&function[*id].name, function[*id].span));
                quote!([#(::vx::__private::extent(#names)),*])
            }
        };
        let constructor = match new.constructor {
            Constructor::New => quote_spanned!(span=> __new),
            Constructor::Fill => quote_spanned!(span=> __fill),
            Constructor::Uninit => quote_spanned!(span=> __uninit),
        };
        let target = types::target(machine, new.ty.placement, span);
        Some(Expr::Verbatim(
            quote_spanned!(span=> <#ty>::#constructor(#target, &#extents #(, #args)*)),
        ))
    }

    /// Takes apart the chain of `rank` indices that `expr` is.
    pub fn element(&mut self, expr: &mut Expr, rank: usize, in_host_memory: bool) -> Element {
        let mut element = Element {
            span: Span::call_site(),
            tensor: TokenStream::new(),
            indices: Vec::new(),
            in_host_memory,
        };
        let mut base = expr;
        while element.indices.len() < rank {
            match base {
                Expr::Paren(inner) => base = &mut inner.expr,
                Expr::Index(indexed) => {
                    self.visit_expr_mut(&mut indexed.index);
                    element.span = indexed.bracket_token.span.join();
                    element.indices.insert(0, indexed.index.to_token_stream());
                    base = &mut indexed.expr;
                }
                _ => break,
            }
        }
        self.visit_expr_mut(base);
        element.tensor = base.to_token_stream();
        element
    }

    /// An assignment borrows its tensor only once its value and indices are known, since either may
    /// read that tensor.
    pub fn assign_element(&mut self, expr: &mut Expr) -> bool {
        let (place, operator, value) = match expr {
            Expr::Assign(it) => (&mut *it.left, it.eq_token.to_token_stream(), &mut *it.right),
            Expr::Binary(it) if is_assignment(it.op) => {
                (&mut *it.left, it.op.to_token_stream(), &mut *it.right)
            }
            _ => return false,
        };
        let Some(&Edit::Element {
            rank,
            in_host_memory,
            ..
        }) = self.edit(place)
        else {
            return false;
        };
        let mut element = self.element(place, rank, in_host_memory);
        self.visit_expr_mut(value);
        let is_in_tensor = |name: &syn::Ident| mentions(element.tensor.clone(), &|it| it == name);
        let operands = element
            .indices
            .iter()
            .cloned()
            .chain([value.to_token_stream()]);
        if !operands
            .into_iter()
            .any(|operand| mentions(operand, &is_in_tensor))
        {
            *place = element.into_place(true);
            return true;
        }
        let (span, new_value) = (element.span, hidden("value", value.span()));
        let indices = std::mem::take(&mut element.indices);
        let names: Vec<_> = (0..indices.len())
            .map(|axis| hidden(&format!("index_{axis}"), span))
            .collect();
        element.indices = names.iter().map(ToTokens::to_token_stream).collect();
        let place = element.into_place(true);
        *expr = block(
            span,
            quote! {
                let #new_value = #value;
                #(let #names = #indices;)*
                #place #operator #new_value;
            },
        );
        true
    }

    pub fn coerce(&self, coercion: &Coercion, value: &Expr) -> Expr {
        let span = generated(value.span());
        let shape = |ty| RustTensor::of(&self.program.machine, ty, span).shape();
        let call = Lifetime::new("'call", Span::mixed_site().located_at(span));
        Expr::Verbatim(match coercion {
            Coercion::Widen(ty) => {
                let shape = shape(ty);
                quote_spanned!(span=> (#value).__widen::<#shape>())
            }
            Coercion::WidenBorrowed(ty) => widened(value, "__widen_ref", shape(ty)),
            Coercion::WidenExclusive(ty) => widened(value, "__widen_mut", shape(ty)),
            Coercion::TryWiden { ty, mutable } => {
                let method = if *mutable {
                    "__try_widen_mut"
                } else {
                    "__try_widen_ref"
                };
                let (result, it) = (widened(value, method, shape(ty)), hidden("it", span));
                quote_spanned! {span=>
                    match #result {
                        ::core::result::Result::Ok(#it) => #it,
                        ::core::result::Result::Err(#it) => break #call ::core::result::Result::Err(#it),
                    }
                }
            }
            Coercion::CatchMisfit => quote_spanned!(span=> (#call: { #value })),
            Coercion::Exactly { ty, borrow } => {
                let method = match borrow {
                    None => quote_spanned!(span=> __exactly),
                    Some(false) => quote_spanned!(span=> __exactly_ref),
                    Some(true) => quote_spanned!(span=> __exactly_mut),
                };
                let shape = shape(ty);
                quote_spanned!(span=> ::vx::Tensor::#method::<#shape>(#value))
            }
            Coercion::ToTensor(ty) => {
                let (element, shape) = (types::element(&ty.element), shape(ty));
                quote_spanned!(span=> ::vx::Tensor::<#element, _>::from(#value).__widen::<#shape>())
            }
            Coercion::Borrow { mutable: false } => quote_spanned!(span=> (&#value)),
            Coercion::Borrow { mutable: true } => quote_spanned!(span=> (&mut #value)),
        })
    }
}

/// The method has the value's own span, so that a panic names that line.
fn widened(value: &Expr, method: &str, shape: TokenStream) -> TokenStream {
    let (span, method) = (value.span(), Ident::new(method, value.span()));
    let receiver = quote_spanned!(generated(span)=> (#value));
    quote_spanned!(span=> #receiver.#method::<#shape>())
}

/// One element of a tensor.
pub struct Element {
    span: Span,
    tensor: TokenStream,
    indices: Vec<TokenStream>,
    in_host_memory: bool,
}

impl Element {
    pub fn into_place(self, written: bool) -> Expr {
        let Self {
            span,
            tensor,
            indices,
            in_host_memory,
        } = self;
        let ours = generated(span);
        let tensor = quote_spanned!(ours=> (#tensor));
        let indices = quote_spanned!(ours=> (#(#indices,)*));
        Expr::Verbatim(match (in_host_memory, written) {
            (true, _) => quote_spanned!(span=> #tensor[#indices]),
            (false, false) => quote_spanned!(span=> #tensor.__get(#indices)),
            (false, true) => quote_spanned!(ours=> (*#tensor.__at(#indices))),
        })
    }
}

/// An array of `usize` from one of any integers.
pub fn extents(array: &Expr) -> TokenStream {
    match array {
        Expr::Array(array) => {
            let extents = array.elems.iter();
            quote!([#(::vx::__private::extent(#extents)),*])
        }
        _ => quote!((#array).map(::vx::__private::extent)),
    }
}

fn is_assignment(operator: BinOp) -> bool {
    use BinOp::*;
    matches!(
        operator,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitXorAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}
