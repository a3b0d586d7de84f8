//! A value against the type that its position asks for: what converts, and what does not fit.

use std::collections::HashSet;
use std::mem::discriminant;

use super::Body;
use super::expr::unparenthesised;
use crate::typing::{Argument, Coercion, NodeId};
use vx_program::diagnostic::Code;
use vx_program::machine::Placement;
use vx_program::program::{Contents, Expr, ExprKind, Extent, TensorTy, Ty};

/// The position that asks for a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Of a `let`, an assignment or a field.
    Value,
    Result,
    Argument,
    /// Of an operator, or a condition.
    Operand,
    Branch,
}

impl Role {
    fn code(self) -> Code {
        match self {
            Role::Value => Code::E3001,
            Role::Result => Code::E3002,
            Role::Argument => Code::E3003,
            Role::Operand => Code::E3004,
            Role::Branch => Code::E3007,
        }
    }
}

impl Body<'_, '_> {
    /// Types an expression that must have the type `wanted`.
    pub(super) fn check(&mut self, node: &syn::Expr, wanted: &Ty, role: Role) -> Expr {
        let expr = self.expr(node, wanted);
        self.coerce(node, expr, wanted, role)
    }

    pub(super) fn coerce(&mut self, node: &syn::Expr, expr: Expr, wanted: &Ty, role: Role) -> Expr {
        let expr = self.convert(node, expr, wanted, role);
        self.require(&expr, wanted, role);
        expr
    }

    pub(super) fn require(&mut self, expr: &Expr, wanted: &Ty, role: Role) {
        self.unify(&expr.ty, wanted);
        // Rust's types do not tell one device of a topology from another.
        let is_ours = self.is_device() || differ_only_in_device(&expr.ty, wanted);
        if !self.is_final() || !is_ours || fits(&expr.ty, wanted) {
            return;
        }
        let (found, needed) = (self.describe(&expr.ty), self.describe(wanted));
        let (code, help) = match (&expr.ty, wanted) {
            (Ty::View(_), Ty::Tensor(_)) => (
                Code::E4011,
                "a row only borrows; take it by reference, or `.clone()` it".into(),
            ),
            (Ty::Scalar(_), Ty::Scalar(to)) if to.is_int() || to.is_float() => {
                (role.code(), format!("convert it with `as {to}`"))
            }
            (Ty::Tensor(_), Ty::Ref { mutable: true, .. }) => {
                (role.code(), "borrow it with `&mut`".into())
            }
            (Ty::Tensor(_), Ty::Ref { .. }) => (role.code(), "borrow it with `&`".into()),
            _ => (role.code(), format!("give it a value of type `{needed}`")),
        };
        self.error(
            code,
            expr.span,
            format!("this is `{found}`, where `{needed}` is needed"),
            help,
        );
    }

    /// Makes two types equal as far as their variables allow, those in a struct's arguments too.
    pub(super) fn unify(&mut self, a: &Ty, b: &Ty) {
        let mut pending = vec![(a.clone(), b.clone())];
        let mut seen = HashSet::new();
        while let Some((a, b)) = pending.pop().filter(|_| !self.infer.is_final()) {
            self.infer.unify(&a, &b);
            match (self.infer.resolve(&a), self.infer.resolve(&b)) {
                (a, b) if a == b => {}
                (Ty::Struct(a), Ty::Struct(b)) => {
                    let [a_facts, b_facts] = [a, b].map(|id| self.typer.struct_facts(id));
                    if a_facts.declaration == b_facts.declaration && seen.insert((a, b)) {
                        let pairs = a_facts.arguments.all().zip(b_facts.arguments.all());
                        pending.extend(pairs.filter_map(|pair| match pair {
                            (Argument::Type(a), Argument::Type(b)) => Some((a.clone(), b.clone())),
                            _ => None,
                        }));
                    }
                }
                (a, b) if discriminant(&a) == discriminant(&b) => {
                    pending.extend(a.parts().cloned().zip(b.parts().cloned()));
                }
                _ => {}
            }
        }
    }

    /// Makes explicit what the source leaves implicit.
    pub(super) fn convert(
        &mut self,
        node: &syn::Expr,
        expr: Expr,
        wanted: &Ty,
        role: Role,
    ) -> Expr {
        let wanted = self.infer.resolve(wanted);
        if !self.is_device() {
            self.fit_view(node, &expr, &wanted, role);
            self.ask_for_conversion(node, &expr.ty, &wanted, role);
            if expr.is_place() {
                self.recast_from_field(node, &expr);
            }
        }
        match (&self.infer.resolve(&expr.ty), &wanted) {
            (Ty::Array { .. }, Ty::Tensor(tensor)) => self.tensor_from_array(node, expr, tensor),
            (Ty::View(_), &Ty::Ref { mutable, .. }) if self.is_device() => {
                self.borrow(expr, mutable)
            }
            (Ty::View(_), &Ty::Ref { mutable, ref to }) if to.tensor().is_some() => {
                self.edits
                    .coercions
                    .insert(NodeId::of(node), Coercion::Borrow { mutable });
                self.borrow(expr, mutable)
            }

            // A reference to a closure is called as the closure is.
            (Ty::Ref { to, .. }, Ty::Closure(_)) if matches!(**to, Ty::Closure(_)) => {
                self.dereference(expr)
            }
            (Ty::Tensor(from), Ty::Tensor(to)) => {
                self.widen(node, from, to, Coercion::Widen);
                expr
            }
            (
                Ty::Ref {
                    to: from,
                    mutable: was_mutable,
                },
                &Ty::Ref { ref to, mutable },
            ) => {
                // A borrowed parameter takes any shape as it stands.
                if let (Ty::Tensor(from), Ty::Tensor(to), false) =
                    (from.peeled(), &**to, mutable || role == Role::Argument)
                {
                    self.widen(node, from, to, Coercion::WidenBorrowed);
                }
                match expr.is_place() && *was_mutable || from.ref_depth() > to.ref_depth() {
                    true => self.reborrow(expr, to.ref_depth(), mutable),
                    false => expr,
                }
            }
            _ => expr,
        }
    }

    fn reborrow(&mut self, mut expr: Expr, depth: usize, mutable: bool) -> Expr {
        while expr.ty.ref_depth() > depth {
            expr = self.dereference(expr);
        }
        self.borrow(expr, mutable)
    }

    /// For a borrowed parameter that takes only its declared shape, as that of a trait's method does.
    pub(super) fn widen_borrowed(&mut self, node: &syn::Expr, found: &Ty, wanted: &Ty) {
        if let (found @ Ty::Ref { .. }, Ty::Ref { mutable, to }) =
            (self.infer.resolve(found), wanted)
            && let (Ty::Tensor(from) | Ty::View(from), Ty::Tensor(to)) = (found.peeled(), &**to)
        {
            match mutable {
                true => self.widen(node, from, to, Coercion::WidenExclusive),
                false => self.widen(node, from, to, Coercion::WidenBorrowed),
            }
        }
    }

    fn widen(
        &mut self,
        node: &syn::Expr,
        from: &TensorTy,
        to: &TensorTy,
        coercion: fn(TensorTy) -> Coercion,
    ) {
        // A size that rustc alone knows looks like `?` here.
        let is_exact = !self.env.arguments.any_opaque();
        let differs = from.anonymous().shape != to.anonymous().shape;
        if is_exact && differs && to.claim.is_none() && tensor_fits(from, to) && !self.is_device() {
            self.edits
                .coercions
                .insert(NodeId::of(node), coercion(to.clone()));
        }
    }

    fn tensor_from_array(&mut self, node: &syn::Expr, array: Expr, wanted: &TensorTy) -> Expr {
        let Some(mut tensor) = self.array_as_tensor(&array.ty) else {
            return array;
        };
        let span = array.span;
        if !self.is_device() {
            let to = if tensor_fits(&tensor, wanted) {
                wanted
            } else {
                &tensor
            };
            self.edits
                .coercions
                .insert(NodeId::of(node), Coercion::ToTensor(to.clone()));
            return self.foreign(vec![array], Ty::Tensor(tensor), span);
        }
        let mut elements = Vec::new();
        let contents = match (unparenthesised(node), array) {
            (
                syn::Expr::Repeat(_),
                Expr {
                    kind: ExprKind::Repeat(item),
                    ..
                },
            ) if tensor.shape.len() == 1 => Contents::Fill(item),
            (_, array) if is_spelled_out(&array) && tensor.element == wanted.element => {
                flatten(array, &mut elements);
                Contents::Elements(elements)
            }
            (_, array) => return array,
        };
        tensor.placement = wanted.placement;
        self.make(
            ExprKind::NewTensor {
                contents,
                extents: Vec::new(),
            },
            Ty::Tensor(tensor),
            span,
        )
    }

    /// The host tensor that holds the same as a nest of arrays of numbers.
    pub(super) fn array_as_tensor(&mut self, mut ty: &Ty) -> Option<TensorTy> {
        let mut shape = Vec::new();
        while let Ty::Array { item, len } = ty {
            shape.push(len.map_or(Extent::UNKNOWN, Extent::Fixed));
            ty = item;
            // The items of a `Vec` are the elements, whatever they are.
            if len.is_none() {
                break;
            }
        }
        let element = self.infer.settle(ty);
        let element = self
            .typer
            .program
            .element(&element)
            .filter(|_| !shape.is_empty())?;
        Some(TensorTy {
            element,
            shape,
            placement: None,
            claim: None,
        })
    }

    /// The type of a choice between a value of type `so_far` and `branch`.
    pub(super) fn join(&mut self, so_far: Ty, branch: &Expr, expected: &Ty) -> Ty {
        let is_expected = expected.tensor().is_some() && fits(&branch.ty, expected);
        let ty = if is_expected && branch.ty != Ty::Never {
            expected
        } else {
            &branch.ty
        };
        if so_far == Ty::Never || so_far == Ty::Unknown && *ty != Ty::Never {
            self.infer.unify(&so_far, ty);
            return ty.clone();
        }
        self.require(branch, &so_far, Role::Branch);
        let so_far = self.infer.resolve(&so_far);
        if so_far == *ty || *ty == Ty::Never {
            so_far
        } else {
            so_far.anonymous()
        }
    }
}

fn is_spelled_out(array: &Expr) -> bool {
    match (&array.kind, &array.ty) {
        (ExprKind::Aggregate(parts), _) => parts.iter().all(|part| is_spelled_out(&part.value)),
        (_, ty) => !matches!(ty, Ty::Array { .. }),
    }
}

fn flatten(array: Expr, elements: &mut Vec<Expr>) {
    match array.kind {
        ExprKind::Aggregate(parts) => parts
            .into_iter()
            .for_each(|part| flatten(part.value, elements)),
        _ => elements.push(array),
    }
}

/// Whether a value of type `found` can stand where `wanted` is needed.
pub fn fits(found: &Ty, wanted: &Ty) -> bool {
    match (found, wanted) {
        (Ty::Unknown | Ty::Never, _) | (_, Ty::Unknown) => true,
        (Ty::Tensor(found), Ty::Tensor(wanted)) | (Ty::View(found), Ty::View(wanted)) => {
            tensor_fits(found, wanted)
        }
        (Ty::Ref { mutable: false, .. }, Ty::Ref { mutable: true, .. }) => false,
        (Ty::Ref { to: found, .. }, Ty::Ref { to: wanted, .. }) => match (&**found, &**wanted) {
            (Ty::View(found), Ty::Tensor(wanted)) => tensor_fits(found, wanted),
            (found, wanted) => fits(found, wanted),
        },
        (
            Ty::Array { len: found, .. },
            Ty::Array {
                len: wanted @ Some(_),
                ..
            },
        ) if found != wanted => false,
        (Ty::Scalar(_) | Ty::Struct(_), _) => found == wanted,
        _ => {
            discriminant(found) == discriminant(wanted)
                && found.parts().count() == wanted.parts().count()
                && found
                    .parts()
                    .zip(wanted.parts())
                    .all(|(found, wanted)| fits(found, wanted))
        }
    }
}

fn tensor_fits(found: &TensorTy, wanted: &TensorTy) -> bool {
    let extent_fits = |(found, wanted): (&Extent, &Extent)| match (*found, *wanted) {
        (_, Extent::Fixed(_)) => found == wanted,
        (Extent::Fixed(extent), Extent::RunTime { bound, .. }) => {
            bound.is_none_or(|bound| extent <= bound)
        }
        (Extent::RunTime { .. }, Extent::RunTime { .. }) => true,
    };
    found.element == wanted.element
        && wanted.claim.is_none_or(|claim| found.claim == Some(claim))
        && found.shape.len() == wanted.shape.len()
        && found.shape.iter().zip(&wanted.shape).all(extent_fits)
        && found.placement.unwrap_or(Placement::HOST) == wanted.placement.unwrap_or(Placement::HOST)
}

fn differ_only_in_device(found: &Ty, wanted: &Ty) -> bool {
    let placement = |ty: &Ty| ty.tensor()?.placement;
    match (placement(found), placement(wanted)) {
        (Some(found), Some(wanted)) => {
            found.memory == wanted.memory && found.device != wanted.device
        }
        _ => found
            .parts()
            .zip(wanted.parts())
            .any(|(found, wanted)| differ_only_in_device(found, wanted)),
    }
}
