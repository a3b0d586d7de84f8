//! Statements and expressions. Each is lowered after those inside it.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut;
use syn::{Expr, ExprCall, GenericArgument, Lit, PathArguments, Stmt};

use super::generics::spell;
use super::{Host, argument, block, generated, ident, statements, types};
use crate::program::{FunctionId, Ty};
use crate::scalar::Scalar;
use crate::syntax::{Place, TensorType, restore_macro};
use crate::typing::{Argument, Edit};

impl<'p> Host<'p> {
    pub fn edit(&self, expr: &Expr) -> Option<&'p Edit> {
        self.body.as_ref()?.edits.exprs.get(&self.copies.id(expr))
    }

    pub fn stmt(&mut self, stmt: &mut Stmt) {
        let sequel = match stmt {
            Stmt::Local(binding) => match self.unread_transfer(binding) {
                Some(variable) => Some(quote!(::core::mem::drop(#variable);)),
                None => self.hide_handle(binding),
            },
            // As a statement, a task has no value, with a semicolon or without.
            Stmt::Expr(expr, semicolon) if matches!(self.edit(expr), Some(Edit::Spawn(_))) => {
                semicolon.get_or_insert_default();
                None
            }
            _ => None,
        };
        visit_mut::visit_stmt_mut(self, stmt);
        if let Some(sequel) = sequel {
            *stmt = statements(quote!(#stmt #sequel));
        }
    }

    /// The variable of a transfer that the checker takes to be freed at once.
    fn unread_transfer(&self, binding: &syn::Local) -> Option<syn::Ident> {
        let body = self.body.as_ref()?;
        let id = body.edits.lets.get(&self.copies.id(binding))?;
        let local = &body.function[*id];
        let is_transfer = matches!(
            self.edit(&binding.init.as_ref()?.expr),
            Some(Edit::Transfer { .. })
        );
        (is_transfer && matches!(local.ty, Ty::Tensor(_)) && !body.named.contains(id))
            .then(|| ident(&local.name, local.span))
    }

    pub fn expr(&mut self, expr: &mut Expr) {
        let id = self.copies.id(expr);
        match self.edit(expr) {
            Some(edit) => self.apply(edit, expr),
            None => self.pass_through(expr),
        }
        if let Some(coercion) = self
            .body
            .as_ref()
            .and_then(|body| body.edits.coercions.get(&id))
        {
            *expr = self.coerce(coercion, expr);
        }
        let recasts = self
            .body
            .as_ref()
            .and_then(|body| body.edits.recasts.get(&id));
        recasts
            .into_iter()
            .flatten()
            .for_each(|it| self.recast(it, expr));
    }

    fn pass_through(&mut self, expr: &mut Expr) {
        if self.assign_element(expr) || self.control(expr) {
            return;
        }
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::Path(_) => self.path(expr),
            // A field in shorthand is printed without its value, which may now be a conversion.
            Expr::Struct(literal) => {
                for field in &mut literal.fields {
                    if !matches!(field.expr, Expr::Path(_)) {
                        field.colon_token.get_or_insert_default();
                    }
                }
            }
            _ => restore_macro(expr),
        }
    }

    /// `Memory::M` of a parameter `M`, and a path that starts with a tensor type.
    fn path(&self, expr: &mut Expr) {
        let is_parameter = |it: &Place| {
            let argument = self.generics.arguments().get(&it.name);
            it.is_bare() && matches!(argument, Some(Argument::Memory(_) | Argument::Topology(_)))
        };
        let place = Place::from_expr(expr).or_else(|| Place::of_alias(expr).filter(is_parameter));
        let marker = place.and_then(|place| self.generics.marker(&place.name));
        if let Some(marker) = marker {
            *expr = Expr::Verbatim(quote!(<#marker as ::core::default::Default>::default()));
        } else if let Expr::Path(syn::ExprPath {
            qself: None, path, ..
        }) = expr
            && let [.., ty, function] = &path.segments.iter().collect::<Vec<_>>()[..]
            && let Some(Ok(written)) = TensorType::from_segment(ty)
        {
            let ty = self.generics.tensor(written);
            *expr = Expr::Verbatim(quote!(<#ty>::#function));
        }
    }

    fn apply(&mut self, edit: &'p Edit, expr: &mut Expr) {
        let id = self.copies.id(expr);
        let lowered = match (edit, &mut *expr) {
            (Edit::Launch(region), Expr::Block(written)) => self.body.as_ref().map(|body| {
                let (tests, launch) = (
                    self.tests_of(id),
                    self.launch_or_panic(body.function, *region),
                );
                block(
                    written.block.brace_token.span.open(),
                    quote!(#tests #launch),
                )
            }),
            (Edit::Tasks(tasks), Expr::Block(written)) => self.tasks(*tasks, written),
            (Edit::Join(join), Expr::MethodCall(call)) => self.join(*join, call),
            (Edit::UnwrapWait, Expr::MethodCall(call)) => return self.unwrap_wait(call),
            (Edit::Spawn(spawn), Expr::Block(task)) => self.spawn(spawn, task),
            (Edit::Transfer { target, claim }, Expr::Call(call)) => {
                if let (Some(claim), Some(name)) =
                    (claim, callee(call).map(|name| name.ident.clone()))
                {
                    let wrapper = syn::Ident::new(claim.name(), name.span());
                    *call.func = Expr::Verbatim(quote!(::vx::#wrapper::#name));
                }
                return self.transfer(call, *target);
            }
            (Edit::NewTensor(new), Expr::Call(call)) => self.new_tensor(new, call),
            (
                Edit::Element {
                    rank,
                    in_host_memory,
                    written,
                },
                _,
            ) => {
                let element = self.element(expr, *rank, *in_host_memory);
                Some(element.into_place(*written))
            }
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                self.rewrite(edit, expr)
            }
        };
        if let Some(lowered) = lowered {
            *expr = lowered;
        }
    }

    /// The edits that need only the lowered parts of their expression.
    fn rewrite(&self, edit: &Edit, expr: &mut Expr) -> Option<Expr> {
        let tokens = match (edit, expr) {
            (Edit::Row | Edit::Rows(_) | Edit::Reshape { .. }, expr) => {
                return self.view(edit, expr);
            }
            (Edit::Instance(id), Expr::Call(call)) => {
                let callee = callee(call)?;
                let declared = &self.edits.functions[id.0].name;
                if callee.ident != format!("try_{declared}") && callee.ident != declared {
                    callee.ident = ident(declared, callee.ident.span());
                }
                callee.ident = self.instance_name(&callee.ident, *id);
                if let PathArguments::AngleBracketed(list) = &mut callee.arguments {
                    self.drop_known_arguments(list, *id);
                }
                if let Some(mut path) = self.path_to_instance(*id) {
                    path.segments.push(callee.clone());
                    *call.func = Expr::Verbatim(path.into_token_stream());
                }
                return None;
            }
            (Edit::Instance(id), Expr::MethodCall(call)) => {
                call.method = self.instance_name(&call.method, *id);
                self.drop_known_arguments(call.turbofish.as_mut()?, *id);
                return None;
            }
            (Edit::ArrayIndex, Expr::Index(syn::ExprIndex { index, .. })) => {
                let span = generated(index.span());
                **index = Expr::Verbatim(quote_spanned!(span=> ::vx::__private::position(#index)));
                return None;
            }
            (Edit::HalfCast(to), Expr::Cast(cast)) => half_cast(
                *to,
                argument(&cast.expr).to_token_stream(),
                cast.as_token.span,
            ),
            (Edit::HalfCast(to), Expr::Lit(literal)) => {
                half_cast(*to, wide_literal(&literal.lit)?, literal.span())
            }
            (
                Edit::NarrowLiteral,
                Expr::Lit(syn::ExprLit {
                    lit: Lit::Float(literal),
                    ..
                }),
            ) => {
                let mut narrow = Literal::f32_suffixed(
                    literal
                        .base10_parse()
                        .ok()
                        .filter(|it: &f32| it.is_finite())?,
                );
                narrow.set_span(literal.span());
                narrow.into_token_stream()
            }
            (Edit::FloatMethod(method), Expr::MethodCall(call)) => {
                let (receiver, args, span) =
                    (argument(&call.receiver), &call.args, call.method.span());
                let name = syn::Ident::new(method.name(), span);
                quote_spanned!(generated(span)=> ::vx::__private::vx_device::Float::#name(#receiver, #args))
            }
            (Edit::Assert, Expr::Call(call)) => {
                let mut args = call.args.iter();
                let condition = args.next()?;
                quote_spanned!(call.func.span()=> ::core::assert!(#condition #(, "{}", #args)*))
            }
            (Edit::Print { ends_line }, Expr::Call(call)) => {
                let (format, value) = (if *ends_line { "{}\n" } else { "{}" }, call.args.first());
                quote_spanned!(call.func.span()=> ::std::print!(#format, &(#value)))
            }
            (Edit::FirstArgument, Expr::Call(call)) => {
                let value = call.args.first();
                quote_spanned!(call.func.span()=> ::core::convert::identity(#value))
            }
            (Edit::Channel, Expr::Call(call)) => {
                let room = call.args.clone();
                let syn::PathSegment { ident, arguments } = callee(call)?;
                quote_spanned!(ident.span()=> ::vx::__private::#ident #arguments(#room))
            }
            _ => return None,
        };
        Some(Expr::Verbatim(tokens))
    }

    /// An instance keeps only the parameters that stay Rust's.
    fn drop_known_arguments(&self, list: &mut syn::AngleBracketedGenericArguments, id: FunctionId) {
        let is_lifetime = |it: &GenericArgument| matches!(it, GenericArgument::Lifetime(_));
        // The function's own parameters come after those of its `impl`.
        let mut arguments = self.edits.functions[id.0].arguments.all().rev();
        let mut kept = Vec::new();
        for written in std::mem::take(&mut list.args).into_iter().rev() {
            let spelled = |known| spell(self.program, known, Span::call_site());
            if is_lifetime(&written) || arguments.next().and_then(spelled).is_none() {
                kept.push(written);
            }
        }
        list.args.extend(kept.into_iter().rev());
    }
}

/// The last segment of the path that is called.
fn callee(call: &mut ExprCall) -> Option<&mut syn::PathSegment> {
    match &mut *call.func {
        Expr::Path(function) => function.path.segments.last_mut(),
        _ => None,
    }
}

fn half_cast(to: Scalar, value: TokenStream, span: Span) -> TokenStream {
    let to = types::scalar(to);
    quote_spanned!(generated(span)=> ::vx::__private::vx_device::Cast::<#to>::cast(#value))
}

/// The literal of a 16-bit float as an `f64`, so that it rounds once.
fn wide_literal(literal: &Lit) -> Option<TokenStream> {
    let digits = match literal {
        Lit::Float(literal) => literal.base10_digits(),
        Lit::Int(literal) => literal.base10_digits(),
        _ => return None,
    };
    let value = digits
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())?;
    Some(Literal::f64_suffixed(value).into_token_stream())
}
