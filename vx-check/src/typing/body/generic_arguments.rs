//! What a call tells of its function's generic parameters.

use proc_macro2::Span;

use super::call::Call;
use super::coerce::Role;
use super::{ANY, Body};
use crate::typing::binding::give;
use crate::typing::generics::{Param, ParamKind, params_of};
use crate::typing::infer::Kind;
use crate::typing::instances::param_type;
use crate::typing::names::Declared;
use crate::typing::types::FnBound;
use crate::typing::{Argument, Arguments, Env};
use vx_program::diagnostic::Code;
use vx_program::program::{Expr, ExprKind, Ty};
use vx_program::suggest::quoted;

impl Body<'_, '_> {
    /// Gives the generic parameters what the call says of them, and returns its typed arguments.
    pub(super) fn infer_arguments(
        &mut self,
        params: &mut [Param],
        declaration: usize,
        owner: &Ty,
        call: &Call,
    ) -> Vec<Expr> {
        let Declared { item, scope } = self.typer.names.functions[declaration];
        let own = params.len() - params_of(&item.sig.generics).len();
        self.typer
            .bind_written(&mut params[own..], call.generics.iter().copied(), &self.env);
        item.parent
            .inspect(|parent| self.typer.bind(params, scope, &parent.self_ty, owner));
        if *owner != Ty::Unknown {
            give(
                params,
                &Param::of_self(None).ident,
                Argument::Type(owner.clone()),
            );
        }
        let inputs = item
            .sig
            .inputs
            .iter()
            .skip(item.sig.inputs.len() - call.args.len());
        let mut args: Vec<Expr> = Vec::new();
        for (input, node) in inputs.clone().zip(&call.args) {
            let Some(bound) = fn_bound(item.sig, param_type(input)).filter(|_| self.is_device())
            else {
                args.push(self.expr(node, ANY));
                continue;
            };
            // A closure takes its types from its bound, as far as the arguments before it tell them.
            for (input, arg) in inputs.clone().zip(&args) {
                self.typer.bind(
                    params,
                    scope,
                    param_type(input),
                    &self.infer.resolve(&arg.ty),
                );
            }
            let mut env = Env::new(
                scope,
                Arguments::of(params, |it| it.argument.clone()),
                self.env.owner.to_string(),
            );
            env.self_ty = owner.clone();
            let wanted = self.typer.closure_type(bound, &env);
            let mut closure = self.expr(node, &wanted);
            let ty = closure.ty.peeled().clone();
            closure.ty = self.infer.resolve(&closure.ty);
            self.require(
                &Expr {
                    kind: ExprKind::Zeroed,
                    ty: ty.clone(),
                    span: closure.span,
                },
                &wanted,
                Role::Argument,
            );
            self.typer
                .bind_closure(params, scope, bound, &self.infer.resolve(&ty));
            args.push(closure);
        }
        for (input, arg) in item.sig.inputs.iter().rev().zip(args.iter().rev()) {
            self.typer.bind(
                params,
                scope,
                param_type(input),
                &self.infer.resolve(&arg.ty),
            );
        }
        if let syn::ReturnType::Type(_, result) = &item.sig.output {
            let is_self = matches!(&**result, syn::Type::Path(ty) if ty.path.is_ident("Self"));
            let parent = item.parent.filter(|_| is_self);
            self.typer.bind(
                params,
                scope,
                parent.map_or(result, |it| &it.self_ty),
                call.expected,
            );
        }
        // A function that is generic over where it runs, runs where it is called.
        let on = self.typer.on_clause(item).map(|place| place.name);
        on.filter(|name| {
            params
                .iter()
                .any(|param| param.ident == *name && param.kind == ParamKind::Topology)
        })
        .inspect(|name| give(params, name, Argument::Topology(self.env.on)));
        // A later use of the result may tell one more type.
        let open = params
            .iter_mut()
            .find(|it| it.kind == ParamKind::Type && it.argument.is_none());
        if let Some(param) = open.filter(|_| !self.typer.forms(item.attrs).is_empty()) {
            let ty = Some(self.fresh(call.node, Kind::Any));
            param.argument = ty.filter(|ty| *ty != Ty::Unknown).map(Argument::Type);
        }
        args
    }

    /// Plain host code may leave its parameters to rustc. Device code may not.
    pub(super) fn has_its_arguments(
        &mut self,
        params: &[Param],
        declaration: usize,
        span: Span,
    ) -> bool {
        let item = self.typer.names.functions[declaration].item;
        let missing: Vec<_> = params
            .iter()
            .filter(|param| param.is_vx && param.argument.is_none())
            .collect();
        if missing.is_empty()
            || self.typer.forms(item.attrs).is_empty() && !super::has_region(item.block)
        {
            return true;
        }
        let (name, missing) = (
            &item.sig.ident,
            quoted(missing.iter().map(|param| &param.ident)),
        );
        if self.errors == 0 && !self.typer.has_refused_declarations {
            let message =
                format!("nothing in this call tells what {missing} of `{name}` stands for");
            self.error(
                Code::E3016,
                span,
                message,
                format!("state it, as in `{name}::<..>`"),
            );
        }
        self.errors += 1;
        false
    }
}

/// The `Fn` bound of a parameter's type: `impl Fn(..)`, or a type parameter that has one.
fn fn_bound<'s>(sig: &'s syn::Signature, ty: &'s syn::Type) -> Option<FnBound<'s>> {
    match ty {
        syn::Type::Reference(ty) => fn_bound(sig, &ty.elem),
        syn::Type::ImplTrait(ty) => FnBound::among(&ty.bounds),
        syn::Type::Path(ty) => FnBound::of_parameter(sig, ty.path.get_ident()?),
        _ => None,
    }
}
