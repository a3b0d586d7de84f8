//! Method calls.

use proc_macro2::Span;

use super::call::{Call, fallible_form_of};
use super::coerce::Role;
use super::literal::constant;
use super::operator::{is_scalar, scalar_hint};
use super::{ANY, BOOL, Body, USIZE, bytes};
use crate::typing::Edit;
use crate::typing::fold::{Integers, fold_scalar};
use crate::typing::names::{Def, name_of};
use vx_program::diagnostic::Code;
use vx_program::program::{Expr, ExprKind, Stmt, TensorTy, Ty};
use vx_program::scalar::{BinOp, Const, Method, Param, Scalar};
use vx_program::suggest::did_you_mean;

impl Body<'_, '_> {
    pub(super) fn method_call(
        &mut self,
        node: &syn::Expr,
        written: &syn::ExprMethodCall,
        expected: &Ty,
    ) -> Expr {
        let generics = written.turbofish.iter().flat_map(|list| &list.args);
        let generics = generics
            .filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)))
            .collect();
        let call = Call {
            node,
            span: written.method.span(),
            generics,
            args: written.args.iter().collect(),
            expected,
        };
        let name = name_of(&written.method);
        if let Some(join) = self.join_call(&name, &written.receiver, &call) {
            return join;
        }
        let keeps_type =
            Method::from_name(&name).is_some_and(|method| method.result() == Param::Same);
        let receiver = self.expr(
            &written.receiver,
            if keeps_type {
                scalar_hint(expected)
            } else {
                ANY
            },
        );
        match self.method(&receiver, &written.method) {
            Some((Def::Function(declaration), owner)) => {
                let takes = self.typer.names.functions[declaration].item.sig.receiver();
                let is_written =
                    takes.is_some_and(|it| it.reference.is_some() && it.mutability.is_some());
                let receiver = if is_written {
                    self.as_written(&written.receiver, receiver)
                } else {
                    receiver
                };
                return self.call_function(declaration, &owner, Some(receiver), &call);
            }
            Some(_) if self.is_device() => return self.refused_call(receiver, &call),
            Some(_) => return self.unseen_method(receiver, &name, &call),
            None => {}
        }
        if let Some(name) = fallible_form_of(&written.method).filter(|_| !self.is_device())
            && let Some((def, owner)) = self.method(&receiver, &name)
            && let Some(kernel) = self.typer.as_kernel(def)
        {
            return self.call_fallible(kernel, &owner, Some(receiver), &call);
        }
        let mut receiver = self.through_references(receiver);
        let owner = receiver.ty.peeled().clone();
        self.note_receiver(&written.receiver, &receiver, &name);
        match (&owner, name.as_str(), &call.args[..]) {
            (_, _, _)
                if is_scalar(&owner)
                    && let Some(method) = Method::from_name(&name) =>
            {
                self.scalar_method(method, receiver, &call)
            }
            (Ty::Scalar(half), "to_f32" | "to_f64", []) if half.is_half() => {
                let to = if name == "to_f32" {
                    Scalar::F32
                } else {
                    Scalar::F64
                };
                self.make(
                    ExprKind::Cast(Box::new(receiver)),
                    Ty::Scalar(to),
                    call.span,
                )
            }
            (&Ty::Scalar(ty), _, [])
                if self.is_device()
                    && let Some(shifts) = bytes::shifts(&name, "to", ty) =>
            {
                self.split_bytes(receiver, ty, &shifts, call.span)
            }
            (Ty::Tensor(tensor) | Ty::View(tensor), "len" | "is_empty", []) if self.is_device() => {
                let len = self.tensor_len(receiver, tensor.shape.len(), call.span);
                match name == "len" {
                    true => len,
                    false => self.operate(
                        BinOp::Eq,
                        len,
                        constant(Const::Int(0), Scalar::Usize, call.span),
                        call.span,
                    ),
                }
            }
            (Ty::Tensor(tensor) | Ty::View(tensor), "extent", [axis]) => {
                self.extent(receiver, tensor, axis, &call)
            }
            (Ty::Tensor(tensor) | Ty::View(tensor), "reshape", [extents]) if self.is_device() => {
                self.reshape(receiver, tensor, extents, &call)
            }
            (Ty::Tensor(tensor) | Ty::View(tensor), "reshape", [extents @ syn::Expr::Array(_)]) => {
                self.host_reshape(
                    receiver,
                    &TensorTy {
                        claim: None,
                        ..tensor.clone()
                    },
                    extents,
                    &call,
                )
            }
            (Ty::Tensor(tensor) | Ty::View(tensor), "transposed", []) if self.is_device() => {
                self.transposed(receiver, tensor)
            }
            (Ty::Array { len: Some(len), .. }, "len", [])
                if self.is_device() || self.constant.is_some() =>
            {
                self.array_len(receiver, *len, call.span)
            }
            (_, "clone", []) if owner != Ty::Unknown => {
                self.require_derived_clone(&owner, call.span);
                let ty = match owner {
                    Ty::View(tensor) | Ty::Tensor(tensor) if self.is_device() => {
                        Ty::Tensor(TensorTy {
                            claim: None,
                            ..tensor
                        })
                    }
                    Ty::View(tensor) => Ty::Tensor(tensor),
                    _ => owner,
                };
                receiver = self.borrow_receiver(receiver, false);
                self.make(ExprKind::Clone(Box::new(receiver)), ty, call.span)
            }
            (Ty::Token(_), "wait", []) => self.host_method(receiver, &name, &call),
            _ if !self.is_device() => self.host_method(receiver, &name, &call),
            (Ty::Array { len: None, .. }, "len", []) => self.make(
                ExprKind::Extent {
                    tensor: Box::new(receiver),
                    axis: 0,
                },
                USIZE,
                call.span,
            ),
            (&BOOL, "then" | "then_some", [argument]) => {
                self.bool_method(receiver, &name, argument, &call)
            }
            (Ty::Array { len: Some(_), .. }, "map", [function]) => {
                self.array_by_items(Some(receiver), function, &call)
            }
            _ if let Some(typed) = self.option_method(&receiver, &name, &call) => typed,
            _ if let Some(typed) = self.checked_method(&receiver, &name, &call) => typed,
            _ => self.unknown_method(receiver, &name, &call),
        }
    }

    pub(super) fn scalar_method(&mut self, method: Method, receiver: Expr, call: &Call) -> Expr {
        let ty = receiver.ty.clone();
        // Rust refuses a method of a float whose type is still open.
        let is_narrow = self.may_be_device();
        self.infer.lean(&ty, |it| it.is_narrow |= is_narrow);
        let is_refused =
            matches!(ty, Ty::Scalar(scalar) if !method.accepts(scalar)) || !is_scalar(&ty);
        if is_refused || !self.takes(method.params().len(), method.name(), call) {
            return self.unknown_method(receiver, method.name(), call);
        }
        let type_of = |param: Param| match (param, &ty) {
            (Param::Pair, _) => Ty::Tuple(vec![ty.clone(); 2]),
            (_, Ty::Scalar(receiver)) => Ty::Scalar(param.of(*receiver)),
            (Param::Fixed(scalar), _) => Ty::Scalar(scalar),
            (Param::Same, _) => ty.clone(),
            (Param::Bits, _) => Ty::Unknown,
        };
        let rest = call.args.iter().zip(method.params());
        let rest: Vec<Expr> = rest
            .map(|(arg, param)| self.check(arg, &type_of(*param), Role::Argument))
            .collect();
        let rust_lacks_it = method.accepts(Scalar::F32) && !method.is_in_rust(Scalar::F32);
        if rust_lacks_it || matches!(ty, Ty::Scalar(scalar) if scalar.is_half()) {
            self.edit(call.node, Edit::FloatMethod(method));
        }
        self.make(
            ExprKind::Method(method, [receiver].into_iter().chain(rest).collect()),
            type_of(method.result()),
            call.span,
        )
    }

    /// A constant, once the array has been evaluated for its effects and faults.
    fn array_len(&mut self, array: Expr, len: u64, span: Span) -> Expr {
        let len = constant(Const::Int(len.into()), Scalar::Usize, span);
        let mut is_inert = true;
        array.walk(&mut |part| {
            use ExprKind::*;
            is_inert &= matches!(
                part.kind,
                Const(_) | Local(_) | Field(..) | Deref(_) | Ref { .. } | Aggregate(_) | Repeat(_)
            );
        });
        match is_inert {
            true => len,
            false => {
                let evaluated = Stmt::Expr(self.borrow(array, false));
                self.sequence(vec![evaluated], Some(len), span)
            }
        }
    }

    /// The product of its extents.
    fn tensor_len(&mut self, mut tensor: Expr, rank: usize, span: Span) -> Expr {
        let mut stmts = Vec::new();
        if rank != 1 && !matches!(tensor.kind, ExprKind::Local(_)) {
            let borrow = self.borrow(tensor, false);
            tensor = self.temporary("measured", borrow, &mut stmts);
        }
        let extent = |axis| {
            let tensor = Box::new(tensor.clone());
            self.make(ExprKind::Extent { tensor, axis }, USIZE, span)
        };
        let len = (0..rank)
            .map(extent)
            .reduce(|a, b| bytes::binary(BinOp::Mul, a, b));
        let len = len.unwrap_or(constant(Const::Int(1), Scalar::Usize, span));
        match stmts.is_empty() {
            true => len,
            false => self.sequence(stmts, Some(len), span),
        }
    }

    fn extent(&mut self, tensor: Expr, ty: &TensorTy, axis: &syn::Expr, call: &Call) -> Expr {
        let (written, rank) = (self.integer(axis), ty.shape.len());
        let axis = fold_scalar(&written, Integers::Exact)
            .ok()
            .and_then(|axis| axis.as_int());
        let help = format!("name one of its {rank} axes, which count from 0");
        match axis.map(usize::try_from) {
            Some(Ok(axis)) if axis < rank => {
                return self.make(
                    ExprKind::Extent {
                        tensor: Box::new(tensor),
                        axis,
                    },
                    USIZE,
                    call.span,
                );
            }
            Some(_) => self.error(
                Code::E3025,
                written.span,
                format!("`{}` has no such axis", self.describe(tensor.ty.peeled())),
                help,
            ),
            None => self.device_error(
                Code::E3025,
                written.span,
                "in device code the axis of `extent` is a constant",
                help,
            ),
        }
        let tensor = self.borrow(tensor, false);
        self.foreign(vec![tensor, written], USIZE, call.span)
    }

    fn unknown_method(&mut self, receiver: Expr, name: &str, call: &Call) -> Expr {
        let owner = receiver.ty.peeled();
        let known: Vec<&str> = match owner {
            Ty::Scalar(scalar) => Method::ALL
                .iter()
                .filter(|method| method.accepts(*scalar))
                .map(|method| method.name())
                .collect(),
            Ty::Option(_) | Ty::Result(..) => super::options::METHODS.split(' ').collect(),
            _ => vec!["extent", "clone", "reshape", "transposed"],
        };
        // These have many more methods in Rust.
        let way_round = match owner {
            Ty::Option(_) | Ty::Result(..) => Some("use `match`, or `if let`"),
            Ty::Array { .. } => Some("loop over its indices"),
            Ty::Scalar(_)
                if ["checked_", "overflowing_", "saturating_", "wrapping_"]
                    .iter()
                    .any(|it| name.starts_with(it)) =>
            {
                Some("compute it with `checked_add`, `checked_mul` and their like")
            }
            _ if ["into", "try_into", "partial_cmp", "cmp", "total_cmp"].contains(&name) => {
                Some("convert with `as` or `from`, and compare with `<` and `==`")
            }
            _ => None,
        };
        if let Some(help) = way_round {
            let help = did_you_mean(name, known)
                .filter(|_| self.typer.program.has_variants(owner))
                .map_or(help.into(), |likely| format!("{likely} If not, {help}"));
            self.unsupported(
                call.span,
                &format!("call `{name}` of `{}`", self.describe(owner)),
                &help,
            );
            return self.refused_call(receiver, call);
        }
        if *owner != Ty::Unknown && !known.contains(&name) {
            let message = format!(
                "in device code `{}` has no method `{name}`",
                self.describe(owner)
            );
            let help = did_you_mean(name, known)
                .unwrap_or("write it as a function, with `#[on(..)]`".into());
            self.device_error(Code::E2007, call.span, message, help);
        }
        self.refused_call(receiver, call)
    }

    fn refused_call(&mut self, receiver: Expr, call: &Call) -> Expr {
        let receiver = self.borrow(receiver, false);
        let operands = [receiver]
            .into_iter()
            .chain(self.exprs(call.args.iter().copied()));
        self.foreign(operands.collect(), Ty::Unknown, call.span)
    }
}
