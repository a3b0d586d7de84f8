//! Methods of Rust and of the runtime in host code, as far as the checks must follow them.

use super::call::Call;
use super::coerce::Role;
use super::host_views::view_method;
use super::loops::item_type;
use super::{ANY, BOOL, Body, USIZE};
use crate::typing::infer::Kind;
use crate::typing::unseen::Reach;
use vx_program::program::{Expr, ExprKind, Ty, Variant};

/// How a method that the checker does not follow takes its receiver.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Value,
    Shared,
    Exclusive,
}

impl Body<'_, '_> {
    pub(super) fn host_method(&mut self, receiver: Expr, name: &str, call: &Call) -> Expr {
        let result = |ok: &Ty| Ty::Result(Box::new(ok.clone()), Box::new(Ty::Unknown));
        let (kind, ty) = match (
            &receiver.ty.clone(),
            receiver.ty.peeled().clone(),
            name,
            &call.args[..],
        ) {
            (Ty::Token(tensor), _, "wait", []) => {
                (ExprKind::Wait(Box::new(receiver)), (**tensor).clone())
            }
            (Ty::Option(inner) | Ty::Result(inner, _), _, "unwrap" | "expect", messages) => {
                let messages = self.exprs(messages.iter().copied());
                let receiver = self.beside_messages(receiver, messages);
                self.note_unwrap(call.node, &receiver);
                (ExprKind::Unwrap(Box::new(receiver)), (**inner).clone())
            }
            (_, Ty::Option(_) | Ty::Result(..), _, [])
                if let Some(variant) = variant_tested_by(name) =>
            {
                let borrow = self.borrow_receiver(receiver, false);
                (ExprKind::Is(variant, Box::new(borrow)), BOOL)
            }
            // It is the same tensor, under the shape that its later uses give it.
            (Ty::Tensor(_), _, "try_into", []) => {
                let fixed = self.fresh(call.node, Kind::Any).anonymous();
                (
                    ExprKind::Variant(Variant::Ok, Some(Box::new(receiver))),
                    result(&fixed),
                )
            }
            (_, whole @ Ty::Option(_), "take", []) | (_, whole @ Ty::Option(_), "replace", [_]) => {
                let place = Box::new(self.borrow_receiver(receiver, true));
                let new = call.args.first().zip(whole.parts().next());
                let new = match new.map(|(value, item)| self.check(value, item, Role::Value)) {
                    Some(value) => ExprKind::Variant(Variant::Some, Some(Box::new(value))),
                    None => ExprKind::Variant(Variant::None, None),
                };
                let value = Box::new(self.make(new, whole.clone(), call.span));
                (ExprKind::Replace { place, value }, whole)
            }
            (_, Ty::Sender(item), "send" | "send_for", [value, limit @ ..]) => {
                let operands = [
                    self.borrow_receiver(receiver, false),
                    self.check(value, &item, Role::Value),
                ];
                (
                    ExprKind::Send(
                        operands
                            .into_iter()
                            .chain(self.exprs(limit.iter().copied()))
                            .collect(),
                    ),
                    Ty::Result(Box::new(Ty::UNIT), Box::new(self.typer.unsent(*item))),
                )
            }
            (_, Ty::Receiver(item), "recv" | "try_recv" | "recv_for", limit) => {
                let end = self.borrow_receiver(receiver, false);
                (
                    ExprKind::Receive(
                        [end]
                            .into_iter()
                            .chain(self.exprs(limit.iter().copied()))
                            .collect(),
                    ),
                    result(&item),
                )
            }
            (Ty::Array { .. }, _, "map", [function]) => {
                let mapped = self.array_map(&receiver, function, call);
                return mapped.unwrap_or_else(|| self.library_method(receiver, name, call));
            }
            _ => return self.library_method(receiver, name, call),
        };
        self.make(kind, ty, call.span)
    }

    /// One of the program's methods, though the checker cannot tell which.
    pub(super) fn unseen_method(&mut self, receiver: Expr, name: &str, call: &Call) -> Expr {
        self.typer
            .unseen_calls
            .add(name.into(), Reach::Method, call.span);
        self.library_method(receiver, name, call)
    }

    /// A method of Rust's, of which at most the result's type is known.
    fn library_method(&mut self, receiver: Expr, name: &str, call: &Call) -> Expr {
        if let Ty::Unknown | Ty::Lock(_) | Ty::Struct(_) = receiver.ty.peeled() {
            self.edits.unseen_members.insert(name.into());
            self.typer
                .unseen_calls
                .add(name.into(), Reach::Method, call.span);
        }
        let args = self.exprs(call.args.iter().copied());
        if let ("copy_from", [node], [source]) = (name, &call.args[..], &args[..]) {
            self.take_for_tensor(node, source);
        }
        let (takes, ty) = signature(
            &receiver.ty,
            name,
            args.first().map_or(ANY, |first| &first.ty),
        );
        let takes = takes.unwrap_or(match &receiver.ty {
            Ty::Option(_) | Ty::Result(..) | Ty::Scalar(_) | Ty::Variable(_) => Takes::Value,
            _ if name.starts_with("into") || name == "map" => Takes::Value,
            _ if self.is_writable(&receiver) => Takes::Exclusive,
            _ => Takes::Shared,
        });
        let receiver = if takes == Takes::Value {
            receiver
        } else {
            self.borrow(receiver, takes == Takes::Exclusive)
        };
        let operands: Vec<Expr> = [receiver].into_iter().chain(args).collect();
        match ty {
            Ty::Unknown => self.foreign(operands, ty, call.span),
            _ => self.make(ExprKind::Foreign(operands), ty, call.span),
        }
    }
}

fn variant_tested_by(method: &str) -> Option<Variant> {
    match method {
        "is_some" => Some(Variant::Some),
        "is_none" => Some(Variant::None),
        "is_ok" => Some(Variant::Ok),
        "is_err" => Some(Variant::Err),
        _ => None,
    }
}

fn signature(receiver: &Ty, name: &str, argument: &Ty) -> (Option<Takes>, Ty) {
    use Takes::*;
    let (takes, ty) = match (receiver.peeled(), name) {
        (_, "len" | "extent") => (Shared, USIZE),
        (_, "is_empty" | "is_some" | "is_none" | "is_ok" | "is_err") => (Shared, BOOL),
        (Ty::Tensor(tensor) | Ty::View(tensor), _)
            if let Some((mutable, ty)) = view_method(tensor, name, argument) =>
        {
            (if mutable { Exclusive } else { Shared }, ty)
        }
        (Ty::Tensor(tensor) | Ty::View(tensor), "to_vec") => {
            (Shared, Ty::sequence(tensor.element.ty()))
        }
        (Ty::Tensor(tensor), "as_slice") => (
            Shared,
            Ty::reference(false, Ty::sequence(tensor.element.ty())),
        ),
        (Ty::Tensor(tensor), "as_mut_slice") => (
            Exclusive,
            Ty::reference(true, Ty::sequence(tensor.element.ty())),
        ),
        (Ty::Array { item, .. }, "to_vec") => (Shared, Ty::sequence((**item).clone())),
        (Ty::Array { item, .. }, "iter") => {
            (Shared, Ty::sequence(Ty::reference(false, (**item).clone())))
        }
        (Ty::Array { item, .. }, "iter_mut") => (
            Exclusive,
            Ty::sequence(Ty::reference(true, (**item).clone())),
        ),
        (Ty::Array { item, .. }, "rev" | "skip" | "take" | "step_by") => {
            (Value, Ty::sequence((**item).clone()))
        }
        (Ty::Array { item, .. }, "enumerate") => (
            Value,
            Ty::sequence(Ty::Tuple(vec![USIZE, (**item).clone()])),
        ),
        (Ty::Array { item, .. }, "zip") => (
            Value,
            Ty::sequence(Ty::Tuple(vec![
                (**item).clone(),
                item_type(argument).unwrap_or(Ty::Unknown),
            ])),
        ),
        (whole @ (Ty::Option(_) | Ty::Result(..)), "as_ref") => (
            Shared,
            whole.map_parts(|part| Ty::reference(false, part.clone())),
        ),
        (whole @ (Ty::Option(_) | Ty::Result(..)), "as_mut") => (
            Exclusive,
            whole.map_parts(|part| Ty::reference(true, part.clone())),
        ),
        (
            Ty::Option(_) | Ty::Result(..),
            "insert"
            | "get_or_insert"
            | "get_or_insert_with"
            | "get_or_insert_default"
            | "take_if"
            | "iter_mut"
            | "as_deref_mut"
            | "as_mut_slice",
        ) => (Exclusive, Ty::Unknown),
        (Ty::Result(ok, _), "ok") => (Value, Ty::Option(ok.clone())),
        (Ty::Option(ok), "ok_or") => (Value, Ty::Result(ok.clone(), Box::new(argument.clone()))),
        (Ty::Option(ok), "ok_or_else") | (Ty::Result(ok, _), "map_err") => {
            (Value, Ty::Result(ok.clone(), Box::new(Ty::Unknown)))
        }
        (
            Ty::Option(inner) | Ty::Result(inner, _),
            "unwrap_or" | "unwrap_or_else" | "unwrap_or_default",
        ) => (Value, (**inner).clone()),
        (lock @ Ty::Lock(_), "lock" | "read" | "write") => (
            Shared,
            Ty::Result(Box::new(lock.clone()), Box::new(Ty::Unknown)),
        ),
        _ => return (None, Ty::Unknown),
    };
    (Some(takes), ty)
}
