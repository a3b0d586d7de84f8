//! Calls, and the instance of a generic function that each one needs.

use proc_macro2::Span;

use super::aggregate::Initialiser;
use super::coerce::Role;
use super::expr::first_token;
use super::path::{Meaning, last_span, path_text};
use super::{ANY, Body};
use crate::typing::instances::Instance;
use crate::typing::names::{Def, Namespace, name_of, segments_of};
use crate::typing::types::written_generics;
use crate::typing::unseen::Reach;
use crate::typing::{Arguments, Edit, Env, NodeId};
use vx_program::diagnostic::{Code, Diagnostic, Missing};
use vx_program::machine::{Placement, Scope};
use vx_program::program::{Expr, ExprKind, TensorTy, Ty};
use vx_program::suggest::did_you_mean;
use vx_program::syntax::KnownMacro;

/// A call as it is written, of a function or a method.
pub struct Call<'s> {
    pub node: &'s syn::Expr,
    /// That of the callee's name.
    pub span: Span,
    pub generics: Vec<&'s syn::GenericArgument>,
    /// Without a method's receiver.
    pub args: Vec<&'s syn::Expr>,
    pub expected: &'s Ty,
}

impl Body<'_, '_> {
    pub(super) fn call(
        &mut self,
        node: &syn::Expr,
        written: &syn::ExprCall,
        expected: &Ty,
    ) -> Expr {
        let syn::Expr::Path(callee) = &*written.func else {
            let span = first_token(&written.func);
            if self.is_device() {
                let callee = self.expr(&written.func, ANY);
                return self.call_closure(
                    callee,
                    &Call {
                        node,
                        span,
                        generics: Vec::new(),
                        args: written.args.iter().collect(),
                        expected,
                    },
                );
            }
            let operands = self.exprs([&*written.func].into_iter().chain(&written.args));
            return self.foreign(operands, Ty::Unknown, span);
        };
        let generics = callee
            .path
            .segments
            .last()
            .into_iter()
            .flat_map(written_generics)
            .collect();
        let call = Call {
            node,
            span: last_span(&callee.path),
            generics,
            args: written.args.iter().collect(),
            expected,
        };
        if let Some(known) = KnownMacro::of(written) {
            return self.known_macro(known, &callee.path, &call);
        }
        let fields = written
            .args
            .iter()
            .enumerate()
            .map(|(position, value)| Initialiser {
                member: position.into(),
                value,
            });
        let fields: Vec<_> = fields.collect();
        if let Some(value) = self.variant_literal(&callee.path, &fields, expected) {
            return value;
        }
        let is_self = callee.path.is_ident("Self");
        let followed = match self.meaning(callee) {
            Meaning::Item(Def::Function(declaration), owner) => {
                Some(self.call_function(declaration, &owner, None, &call))
            }
            meaning if is_self || matches!(meaning, Meaning::Item(Def::Struct(_), _)) => {
                Some(self.construct(&callee.path, fields, None, expected))
            }
            Meaning::Local(_) if self.is_device() => {
                let closure = self.expr(&written.func, ANY);
                Some(self.call_closure(closure, &call))
            }
            Meaning::Item(Def::Foreign, _)
                if let Some(typed) = self.call_through_trait(callee, &call) =>
            {
                Some(typed)
            }
            Meaning::Associated(owner, name) => self.associated_function(&owner, &name, &call),
            Meaning::Outer(path) => self
                .try_kernel(&callee.path, &call)
                .or_else(|| self.builtin(&path, &call)),
            Meaning::Local(_) | Meaning::Item(..) => None,
        };
        followed.unwrap_or_else(|| self.unknown_function(callee, &call))
    }

    fn unknown_function(&mut self, callee: &syn::ExprPath, call: &Call) -> Expr {
        let mut operands = Vec::new();
        if self.undecided_at == Some(call.span.start()) && self.is_device() {
        } else if self.is_device() {
            let name = path_text(&callee.path);
            let root = callee.path.segments[0].ident.to_string();
            let is_of_std = callee.path.segments.len() > 1
                && ["std", "core", "Vec", "Box", "String"].contains(&root.as_str());
            if is_of_std {
                self.unsupported(
                    call.span,
                    &format!("call `{name}`"),
                    "write it out with numbers, arrays and tensors, or call it on the host",
                );
                return self.foreign(Vec::new(), Ty::Unknown, call.span);
            }
            let help = did_you_mean(&name, self.typer.names.visible(self.env.scope));
            let help = help.unwrap_or_else(|| match name.as_str() {
                "tiles" => "write `vx::tiles`".into(),
                _ => "declare it in this program, with `#[on(..)]`".into(),
            });
            let message = format!("device code knows no function `{name}`");
            let error = Diagnostic::new(Code::E2002, call.span, message).help(help);
            self.report(error.missing(Missing::at(&callee.path)));
        } else if let Meaning::Local(_) = self.meaning(callee) {
            let closure = self.path(callee, ANY);
            operands.push(self.borrow(closure, false));
        } else if let Some(last) = callee.path.segments.last() {
            self.typer
                .unseen_calls
                .add(name_of(&last.ident), Reach::TraitItem, call.span);
        }
        operands.extend(self.exprs(call.args.iter().copied()));
        self.foreign(operands, Ty::Unknown, call.span)
    }

    /// `try_k`, for a kernel `k`.
    fn try_kernel(&mut self, path: &syn::Path, call: &Call) -> Option<Expr> {
        let segments = segments_of(path);
        let (scope, [name]) = self.typer.names.locate(self.env.scope, &segments) else {
            return None;
        };
        let kernel = fallible_form_of(&name.ident)?;
        let def = self.typer.names.lookup(scope, Namespace::Value, &kernel)?;
        let kernel = self.typer.as_kernel(def)?;
        Some(self.call_fallible(kernel, &Ty::Unknown, None, call))
    }

    pub(super) fn call_fallible(
        &mut self,
        kernel: usize,
        owner: &Ty,
        receiver: Option<Expr>,
        call: &Call,
    ) -> Expr {
        let ty = Ty::Result(Box::new(Ty::UNIT), Box::new(Ty::Unknown));
        let typed = self.call_function(kernel, owner, receiver, call);
        self.catch_misfits(call);
        Expr { ty, ..typed }
    }

    /// `owner` is the type whose `impl` holds the function.
    pub(super) fn call_function(
        &mut self,
        declaration: usize,
        owner: &Ty,
        receiver: Option<Expr>,
        call: &Call,
    ) -> Expr {
        let item = self.typer.names.functions[declaration].item;
        let skipped = usize::from(receiver.is_some());
        let arity = item.sig.inputs.len().saturating_sub(skipped);
        if !self.takes(arity, &item.sig.ident.to_string(), call) {
            let operands = receiver
                .into_iter()
                .chain(self.exprs(call.args.iter().copied()));
            return self.foreign(operands.collect(), Ty::Unknown, call.span);
        }
        if self.is_device() && self.is_final() {
            self.typer
                .note_device_call(declaration, receiver.as_ref().map(|_| call.span));
        }
        let mut params = self.typer.params(declaration);
        let early = (!params.is_empty())
            .then(|| self.infer_arguments(&mut params, declaration, owner, call));
        // On the host a trait's method stays generic. Device code inlines each instance.
        let is_inlined =
            self.constant.is_some() || self.is_device() && self.typer.on_clause(item).is_some();
        let arguments = Arguments::of(&params, |param| {
            param.argument.clone().filter(|_| param.is_vx || is_inlined)
        });
        let caller = self.typer.runs_anywhere(item).then_some(self.env.on);
        let instance = Instance {
            declaration,
            arguments,
            caller,
        };
        if !self.has_its_arguments(&params, declaration, call.span) {
            return self.foreign(
                receiver
                    .into_iter()
                    .chain(early.into_iter().flatten())
                    .collect(),
                Ty::Unknown,
                call.span,
            );
        }

        let signature = self.typer.signature(&instance);
        let mut args: Vec<Expr> = receiver
            .into_iter()
            .zip(&signature.params)
            .map(|(receiver, ty)| self.receiver(receiver, ty))
            .collect();
        let mut early = early.into_iter().flatten();
        for (node, ty) in call.args.iter().zip(&signature.params[skipped..]) {
            let arg = early.next().unwrap_or_else(|| self.expr(node, ty));
            let ty = &self.placed_like(ty, &arg.ty, &signature.env);
            if item.implements_trait() {
                self.widen_borrowed(node, &arg.ty, ty);
            }
            args.push(match ty {
                // The size is rustc's to infer, so the argument must keep it.
                Ty::Tensor(_) if instance.arguments.any_opaque() => arg,
                _ => self.coerce(node, arg, ty, Role::Argument),
            });
        }
        let (result, is_instance) = (
            signature.result.anonymous(),
            instance.arguments.is_instance(),
        );
        if self.constant.is_some()
            && self.infer.is_final()
            && let Some(function) = self.typer.const_fn(&instance)
        {
            self.typer
                .edits
                .resolved
                .insert(NodeId::of(&item.sig.ident));
            return self.make(ExprKind::ConstCall(function, args), result, call.span);
        }
        let id = if self.is_final() {
            self.typer.instance(instance, call.span)
        } else {
            None
        };
        let Some(id) = id else {
            self.errors += 1;
            return self.make(ExprKind::Foreign(args), result, call.span);
        };
        if is_instance && !self.typer.is_generic_elsewhere(declaration)
            || self.typer.is_rebuilt(declaration)
        {
            self.edit(call.node, Edit::Instance(id));
        }
        if self.typer.has_other_hbm(signature.env.scope)
            && !self.typer.has_own_copy(declaration, is_instance)
        {
            self.recast_call(call, &args, &signature);
        }
        self.make(ExprKind::Call(id, args), result, call.span)
    }

    /// In Vx source, a function on any topology takes a device's tensor for a parameter with no place.
    fn placed_like(&self, param: &Ty, arg: &Ty, callee: &Env) -> Ty {
        let is_open =
            self.is_device() && callee.runs_anywhere && self.typer.names.is_vx_source(callee.scope);
        // The callee's indices are not held to the rule for registers.
        let is_addressed =
            |it: &Placement| self.typer.program.machine[it.memory].scope != Some(Scope::Thread);
        match param {
            Ty::Tensor(tensor) if is_open && tensor.placement.is_none() => Ty::Tensor(TensorTy {
                placement: arg
                    .tensor()
                    .and_then(|it| it.placement)
                    .filter(is_addressed),
                ..tensor.clone()
            }),
            Ty::Ref { mutable, to } => Ty::reference(*mutable, self.placed_like(to, arg, callee)),
            _ => param.clone(),
        }
    }

    /// To the checks, a host function that is passed by name is a closure that calls it.
    pub(super) fn function_value(&mut self, declaration: usize, span: Span) -> Option<Expr> {
        let item = self.typer.names.functions[declaration].item;
        if self.is_device() || !self.is_final() {
            return None;
        }
        if item.parent.is_some() {
            self.edits.unseen_members.insert(name_of(&item.sig.ident));
        }
        if !self.typer.params(declaration).is_empty() {
            self.typer
                .unseen_calls
                .add(name_of(&item.sig.ident), Reach::Any, span);
            return None;
        }
        let instance = Instance {
            declaration,
            arguments: Arguments::default(),
            caller: self.typer.runs_anywhere(item).then_some(self.env.on),
        };
        let call = ExprKind::Call(self.typer.instance(instance, span)?, Vec::new());
        let body = Box::new(self.make(call, Ty::Unknown, span));
        let closure = ExprKind::Closure {
            params: Vec::new(),
            body,
            is_move: false,
        };
        Some(self.make(closure, Ty::Unknown, span))
    }

    /// Whether the call has this many arguments.
    pub(super) fn takes(&mut self, count: usize, name: &str, call: &Call) -> bool {
        let given = call.args.len();
        if given != count {
            let message = format!(
                "`{name}` takes {count} argument{}, and is given {given}",
                if count == 1 { "" } else { "s" }
            );
            self.device_error(
                Code::E3010,
                call.span,
                message,
                "give one for each parameter",
            );
        }
        given == count
    }

    fn receiver(&mut self, mut receiver: Expr, param: &Ty) -> Expr {
        self.unify(receiver.ty.peeled(), param.peeled());
        if let Ty::Ref { mutable, .. } = param {
            return self.borrow_receiver(receiver, *mutable);
        }
        while let Ty::Ref { .. } = receiver.ty {
            receiver = self.dereference(receiver);
        }
        receiver
    }
}

/// `k`, for `try_k`.
pub fn fallible_form_of(name: &syn::Ident) -> Option<syn::Ident> {
    syn::parse_str(name.to_string().strip_prefix("try_")?).ok()
}
