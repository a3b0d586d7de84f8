//! Views in host code, and the casts between a card's `HBM` and that of `any_gpu`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use super::tensor_ops::extents;
use super::types::{Axis, RustTensor};
use super::{Host, argument, generated, hidden};
use crate::program::Ty;
use crate::typing::{Edit, Recast};

impl Host<'_> {
    /// Each view becomes an index, so that rustc borrows it as its use needs.
    pub fn view(&self, edit: &Edit, expr: &mut Expr) -> Option<Expr> {
        let span = generated(expr.span());
        match (edit, expr) {
            (Edit::Row, Expr::Index(syn::ExprIndex { index, .. })) => {
                let position = argument(index);
                **index = Expr::Verbatim(quote_spanned!(span=> ::vx::__private::RowAt(#position)));
            }
            (Edit::Rows(first), Expr::Index(syn::ExprIndex { index, .. })) => {
                let (range, first) = (argument(index), Axis::of(*first));
                **index = Expr::Verbatim(quote_spanned! {span=>
                    ::vx::__private::RowsIn::<#first, _>(#range, ::core::marker::PhantomData)
                });
            }
            (Edit::Reshape { ty, moves }, Expr::MethodCall(call)) => {
                let shape = RustTensor::of(&self.program.machine, ty, span).shape();
                let (tensor, extents) = (&call.receiver, extents(call.args.first()?));
                return Some(Expr::Verbatim(match moves {
                    true => quote_spanned!(span=> (#tensor).reshape(#extents).__widen::<#shape>()),
                    false => {
                        quote_spanned!(span=> (#tensor)[::vx::__private::Reshaped::<#shape>(#extents)])
                    }
                }));
            }
            _ => {}
        }
        None
    }

    pub fn recast(&self, recast: &Recast, expr: &mut Expr) {
        let (span, value) = (generated(expr.span()), argument(expr).to_token_stream());
        let card = quote_spanned!(span=> Memory::HBM);
        let cast = match recast {
            Recast::OnCard => {
                Some(quote_spanned!(span=> ::vx::__private::OnCard::enter(#card).leave(#value)))
            }
            Recast::ToCard(ty) => self.cast(ty, value, &card, span),
            Recast::ToPortable(ty) => self.cast(
                ty,
                value,
                &quote!(::vx::machines::any_gpu::Memory::HBM),
                span,
            ),
        };
        if let Some(cast) = cast {
            *expr = Expr::Verbatim(cast);
        }
    }

    /// `None` if the type has no tensor that a cast can reach.
    fn cast(
        &self,
        ty: &Ty,
        value: TokenStream,
        memory: &TokenStream,
        span: Span,
    ) -> Option<TokenStream> {
        let machine = &self.program.machine;
        if ty
            .tensor()
            .is_some_and(|it| machine.is_preset_hbm(it.placement) && it.claim.is_none())
        {
            let method = match ty {
                Ty::Ref { mutable: true, .. } => quote!(as_memory_mut),
                Ty::Ref { .. } => quote!(as_memory),
                _ => quote!(__recast),
            };
            return Some(quote_spanned!(span=> ::vx::Tensor::#method::<#memory>(#value)));
        }
        let name = |position: usize| hidden(&format!("part_{position}"), span).into_token_stream();
        let casts = ty
            .parts()
            .enumerate()
            .map(|(at, part)| self.cast(part, name(at), memory, span));
        let casts: Vec<_> = casts.collect();
        casts.iter().flatten().next()?;
        let names: Vec<_> = (0..casts.len()).map(name).collect();
        let parts = casts
            .into_iter()
            .zip(&names)
            .map(|(cast, name)| cast.unwrap_or_else(|| name.clone()));
        let parts: Vec<_> = parts.collect();
        let (name, first) = (&names[0], &parts[0]);
        Some(match ty {
            Ty::Tuple(_) => {
                quote_spanned!(span=> (match (#value) { (#(#names,)*) => (#(#parts,)*) }))
            }
            Ty::Option(_) | Ty::Result(..) | Ty::Array { len: Some(_), .. } => {
                quote_spanned!(span=> (#value).map(|#name| #first))
            }
            Ty::Token(_) => quote_spanned!(span=> (#value).__map(|#name| #first)),
            _ => return None,
        })
    }
}
