//! The functions from outside a program that the checker knows.

use super::call::Call;
use super::coerce::Role;
use super::{ANY, Body, bytes};
use crate::typing::infer::Kind;
use vx_program::program::{Claim, Expr, ExprKind, Ty, Variant};
use vx_program::scalar::{Method, Scalar};

impl Body<'_, '_> {
    /// `None` for a function that is not known, with nothing typed yet.
    pub(super) fn builtin(&mut self, path: &[String], call: &Call) -> Option<Expr> {
        let path: Vec<&str> = path.iter().map(String::as_str).collect();
        Some(match (&path[..], &call.args[..]) {
            (["drop"] | ["mem", "drop" | "forget"], [value]) => {
                let (value, forget) =
                    (Box::new(self.expr(value, ANY)), path.ends_with(&["forget"]));
                self.make(ExprKind::Drop { value, forget }, Ty::UNIT, call.span)
            }
            (["assert"], [_] | [_, _]) => self.vx_assert(call),
            (["print"], [value]) if self.is_vx_source() => self.vx_print(value, call),
            (["cmp", name @ ("min" | "max")], [first, rest @ ..]) if self.is_device() => {
                let receiver = self.operand(first, call.expected);
                self.scalar_method(
                    Method::from_name(name)?,
                    receiver,
                    &Call {
                        args: rest.to_vec(),
                        generics: Vec::new(),
                        ..*call
                    },
                )
            }
            (["lanes", name], _) => self.routine(name, call),
            (["tiles"], _) if self.as_tiles(call.node).is_some() => self.tiles_iterator(call),
            (["scoped_fence"], [ordering, scope]) if self.is_device() => {
                self.fence(ordering, scope, call)
            }
            (["barrier"], []) if self.is_device() => {
                self.unsupported(
                    call.span,
                    "call `barrier()`",
                    "end the lane loop here and start another; vx places the barriers",
                );
                self.foreign(Vec::new(), Ty::UNIT, call.span)
            }
            ([name], _) if self.is_device() && name.starts_with("atomic_") => {
                return self.atomic(name, call);
            }
            (["Tensor", name], _) => return self.tensor_function(None, name, call),
            ([name @ ("transfer" | "transfer_async" | "try_transfer")], [source, target]) => {
                self.transfer(name, source, target, call)
            }
            (["Some"] | [.., "Option", "Some"], [value]) => {
                self.variant_value(Variant::Some, value, call)
            }
            (["Ok"] | [.., "Result", "Ok"], [value]) => {
                self.variant_value(Variant::Ok, value, call)
            }
            (["Err"] | [.., "Result", "Err"], [value]) => {
                self.variant_value(Variant::Err, value, call)
            }
            (["array", "from_fn"], [function]) if self.is_device() => {
                self.array_by_items(None, function, call)
            }
            ([.., "Default", "default"], []) if self.is_device() => {
                let by_use = self.fresh(call.node, Kind::Any);
                self.default_of(
                    if *call.expected == Ty::Unknown {
                        &by_use
                    } else {
                        call.expected
                    },
                    call.span,
                )
            }
            (["mem", name], _) if self.is_device() => return self.exchange(name, call),
            _ if self.is_device() => return None,
            ([name] | [name, "check"], [tensor]) if let Some(claim) = Claim::from_name(name) => {
                self.checked(claim, tensor, path.len() == 2, call)
            }
            (["array", "from_fn"], [function]) => return self.array_from_fn(function, call),
            (["mem", "replace"], [place, value]) => {
                let place = Box::new(self.expr(place, ANY));
                let ty = place.ty.parts().next().map_or(Ty::Unknown, Ty::anonymous);
                let value = Box::new(self.expr(value, &ty));
                self.make(ExprKind::Replace { place, value }, ty, call.span)
            }
            _ => {
                let result = library_result(&path)?;
                let args = self.exprs(call.args.iter().copied());
                let ty = result(args.first().map_or(Ty::Unknown, |first| first.ty.clone()));
                self.foreign(args, ty, call.span)
            }
        })
    }

    fn variant_value(&mut self, variant: Variant, node: &syn::Expr, call: &Call) -> Expr {
        let expected = match (variant, call.expected) {
            (Variant::Some, Ty::Option(inner))
            | (Variant::Ok, Ty::Result(inner, _))
            | (Variant::Err, Ty::Result(_, inner)) => inner,
            _ => ANY,
        };
        let value = self.branch(node, expected);
        let (inner, other) = (
            Box::new(self.join(Ty::Never, &value, expected)),
            Box::new(self.fresh(call.node, Kind::Any)),
        );
        // Device code has a place for the other payload too.
        let other = match (variant, call.expected) {
            (Variant::Ok, Ty::Result(_, wanted)) | (Variant::Err, Ty::Result(wanted, _))
                if self.has_flat_options() && **wanted != Ty::Unknown =>
            {
                wanted.clone()
            }
            _ => other,
        };
        let ty = match variant {
            Variant::Ok => Ty::Result(inner, other),
            Variant::Err => Ty::Result(other, inner),
            Variant::Some | Variant::None => Ty::Option(inner),
        };
        self.std_variant(variant, Some(value), ty, call.span)
    }

    /// `Type::name(..)`, where the program does not declare `name`.
    pub(super) fn associated_function(
        &mut self,
        owner: &Ty,
        name: &str,
        call: &Call,
    ) -> Option<Expr> {
        match (owner, &call.args[..]) {
            (Ty::Tensor(tensor), _) => self.tensor_function(Some(tensor), name, call),
            (Ty::Scalar(scalar), [first, rest @ ..]) => self.scalar_function(
                *scalar,
                name,
                first,
                &Call {
                    args: rest.to_vec(),
                    generics: Vec::new(),
                    ..*call
                },
            ),
            (_, []) if name == "default" && self.is_device() && *owner != Ty::Unknown => {
                let owner = self.with_arguments_by_use(owner, call.node);
                Some(self.default_of(&owner, call.span))
            }
            (Ty::Struct(_), []) if name == "default" && !self.is_device() => {
                Some(self.foreign(Vec::new(), owner.clone(), call.span))
            }
            // The type has been refused.
            (Ty::Unknown, _) if self.typer.has_refused_declarations => {
                self.errors += 1;
                let operands = self.exprs(call.args.iter().copied());
                Some(self.foreign(operands, Ty::Unknown, call.span))
            }
            _ => None,
        }
    }

    /// `rest` is the call without its first argument.
    fn scalar_function(
        &mut self,
        scalar: Scalar,
        name: &str,
        first: &syn::Expr,
        rest: &Call,
    ) -> Option<Expr> {
        let ty = Ty::Scalar(scalar);
        if let Some(method) = Method::from_name(name) {
            let receiver = self.check(first, &ty, Role::Argument);
            return Some(self.scalar_method(method, receiver, rest));
        }
        if self.is_device() && rest.args.is_empty() {
            if let Some(shifts) = bytes::shifts(name, "from", scalar) {
                return Some(self.join_bytes(first, scalar, &shifts, rest.span));
            }
            if let Some(shifts) = bytes::shifts(name, "to", scalar) {
                let number = self.check(first, &ty, Role::Argument);
                return Some(self.split_bytes(number, scalar, &shifts, rest.span));
            }
        }

        if self.is_device() && (name.starts_with("checked_") || name.starts_with("overflowing_")) {
            let receiver = self.check(first, &ty, Role::Argument);
            return self.checked_method(&receiver, name, rest);
        }
        let (kind, from): (fn(Box<Expr>) -> ExprKind, _) = match name {
            _ if !rest.args.is_empty() => return None,
            "from_bits" if scalar.is_float() => (ExprKind::FromBits, Some(scalar.unsigned())),
            "from_f32" if scalar.is_half() => (ExprKind::Cast, Some(Scalar::F32)),
            "from_f64" if scalar.is_half() => (ExprKind::Cast, Some(Scalar::F64)),
            "from" => (ExprKind::Cast, None),
            _ => return None,
        };
        let mut value = match from {
            Some(from) => self.check(first, &Ty::Scalar(from), Role::Argument),
            None => self.expr(first, ANY),
        };
        // No other type of its kind converts to these.
        if matches!(scalar, Scalar::F32 | Scalar::I8 | Scalar::U8)
            && matches!(value.ty, Ty::Variable(_))
        {
            self.infer.unify(&value.ty, &ty);
        }
        match value.ty {
            Ty::Scalar(Scalar::Bool) => {
                value = self.make(
                    ExprKind::Cast(Box::new(value)),
                    Ty::Scalar(Scalar::U8),
                    rest.span,
                )
            }
            Ty::Scalar(found) if from.is_some() || is_lossless(found, scalar) => {}
            _ if self.is_final() => self.require(&value, &ty, Role::Argument),
            _ => {}
        }
        Some(self.make(kind(Box::new(value)), ty, rest.span))
    }
}

fn is_lossless(from: Scalar, to: Scalar) -> bool {
    let is_wider = from.bits() < to.bits();
    match (from.is_float(), to.is_float()) {
        (false, false) => is_wider && to.range().contains(from.range().start()),
        (true, false) => false,
        (_, true) => is_wider,
    }
}

/// The type that a function of std gives, from that of its first argument.
fn library_result(path: &[&str]) -> Option<fn(Ty) -> Ty> {
    Some(match path {
        [.., "Mutex" | "RwLock", "new"] => |value| Ty::Lock(Box::new(value)),
        [.., "Arc" | "Rc" | "Box", "new" | "clone"] => |value| {
            Some(value.peeled().clone())
                .filter(Ty::is_lock)
                .unwrap_or(Ty::Unknown)
        },
        [.., "mpsc", "channel" | "sync_channel"] => |_| {
            Ty::Tuple(vec![
                Ty::Sender(Box::new(Ty::Unknown)),
                Ty::Receiver(Box::new(Ty::Unknown)),
            ])
        },
        ["mem", "take"] | ["cmp", "min" | "max"] => |value| value.peeled().anonymous(),
        _ => return None,
    })
}
