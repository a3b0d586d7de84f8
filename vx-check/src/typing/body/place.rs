//! Places: fields, elements and what references point to, and whether they may be written.

use syn::spanned::Spanned;

use super::expr::unparenthesised;
use super::host_views::is_in_host_memory;
use super::{ANY, Body};
use crate::typing::infer::Kind;
use crate::typing::names::name_of;
use crate::typing::{Edit, NodeId};
use vx_program::diagnostic::Code;
use vx_program::program::{Expr, ExprKind, Intrinsic, LocalId, TensorTy, Ty};
use vx_program::scalar::Scalar;
use vx_program::suggest::did_you_mean;

/// Why a place cannot be written.
enum ReadOnly {
    NotMutable(LocalId),
    BehindSharedReference,
    Constant,
    Checked,
}

impl Body<'_, '_> {
    pub(super) fn field(&mut self, field: &syn::ExprField) -> Expr {
        let (base, span) = (self.expr(&field.base, ANY), field.member.span());
        let owner = base.ty.peeled();
        let position = self.position_of(owner, &field.member);
        match position.and_then(|position| Some((position, self.typer.part_type(owner, position)?)))
        {
            Some((position, ty)) => self.make(ExprKind::Field(Box::new(base), position), ty, span),
            None => {
                self.refuse_field(owner, &field.member);
                self.edits.unseen_members.insert(member_name(&field.member));
                let base = self.borrow(base, false);
                self.foreign(vec![base], Ty::Unknown, span)
            }
        }
    }

    pub(super) fn position_of(&self, owner: &Ty, member: &syn::Member) -> Option<usize> {
        match (owner, member) {
            _ if self.typer.program.has_variants(owner) => None,
            (Ty::Struct(id), _) => self.typer.program[*id]
                .fields
                .iter()
                .position(|field| field.name == member_name(member)),
            (Ty::Unsent(_), _) => ["value", "cancelled", "timed_out"]
                .iter()
                .position(|it| *it == member_name(member)),
            (Ty::Tuple(_), syn::Member::Unnamed(index)) => Some(index.index as usize),
            _ => None,
        }
    }

    pub(super) fn refuse_field(&mut self, owner: &Ty, member: &syn::Member) {
        let name = member_name(member);
        let help = match owner {
            Ty::Unknown => return,
            Ty::Struct(id) => did_you_mean(
                &name,
                self.typer.program[*id]
                    .fields
                    .iter()
                    .map(|field| &*field.name),
            ),
            _ => None,
        };
        let message = format!("`{}` has no field `{name}`", self.describe(owner));
        self.device_error(
            Code::E2007,
            member.span(),
            message,
            help.unwrap_or("name one of its fields".into()),
        );
    }

    pub(super) fn index(
        &mut self,
        node: &syn::Expr,
        indexed: &syn::ExprIndex,
        expected: &Ty,
    ) -> Expr {
        let mut base = self.borrowed_operand(&indexed.expr, ANY);
        // The length of a table from outside the program comes with it.
        if let (ExprKind::HostConstant(_), Ty::Variable(_)) = (&base.kind, &base.ty) {
            let table = Ty::sequence(self.fresh(node, Kind::Any));
            self.infer.unify(&base.ty, &table);
            base.ty = table;
        }
        let is_window = matches!(
            unparenthesised(&indexed.index),
            syn::Expr::Range(_) | syn::Expr::Tuple(_)
        );
        if let Some(tensor) = base
            .ty
            .tensor()
            .cloned()
            .filter(|_| is_window && self.is_device())
        {
            return self.window(base, &tensor, &indexed.index);
        }
        if self.takes_rows(&base, &indexed.index, expected) {
            return self.host_rows(node, indexed, base);
        }
        if is_window && self.is_device() && *base.ty.peeled() == Ty::Unknown {
            return self.foreign(Vec::new(), Ty::Unknown, base.span);
        }
        let index = self.operand(&indexed.index, ANY);
        if let ExprKind::HostConstant(_) = index.kind {
            self.infer.unify(&index.ty, &super::USIZE);
        }
        if self.is_device()
            && matches!(base.ty.peeled(), Ty::Struct(_))
            && let Some(item) = self.overloaded_index(
                &base,
                &index,
                self.written_places.contains(&NodeId::of(node)),
            )
        {
            return item;
        }
        let is_range = matches!(unparenthesised(&indexed.index), syn::Expr::Range(_));
        let is_position = match &index.ty {
            Ty::Scalar(scalar) => scalar.is_int(),
            other => matches!(other, Ty::Variable(_) | Ty::Unknown) && !is_range,
        };
        let ty = match base.ty.peeled() {
            Ty::Tensor(tensor) | Ty::View(tensor) if is_position && !tensor.shape.is_empty() => {
                Some(self.tensor_part(node, &base, tensor))
            }
            Ty::Array { item, .. } if is_position => {
                self.array_index(node, &index.ty);
                Some((**item).clone())
            }
            _ => None,
        };
        let span = base.span;
        match ty {
            Some(ty) => self.make(
                ExprKind::Index {
                    base: Box::new(base),
                    index: Box::new(index),
                },
                ty,
                span,
            ),
            None => {
                self.refuse_index(&base, &index, is_position || is_range);
                let base = self.borrow(base, false);
                self.foreign(vec![base, index], Ty::Unknown, span)
            }
        }
    }

    /// The type of a row or an element.
    fn tensor_part(&mut self, node: &syn::Expr, base: &Expr, tensor: &TensorTy) -> Ty {
        if let [_, inner @ ..] = &tensor.shape[..]
            && !inner.is_empty()
        {
            let row = TensorTy {
                shape: inner.to_vec(),
                claim: tensor.claim.filter(|_| self.is_device()),
                ..tensor.clone()
            };
            self.host_row(node, &row);
            return Ty::View(row);
        }
        let mut whole = base;
        while let (ExprKind::Index { base, index }, Ty::View(_)) = (&whole.kind, &whole.ty)
            && !matches!(index.kind, ExprKind::Intrinsic(Intrinsic::View(_), _))
        {
            whole = base;
        }
        if let Some(whole) = whole.ty.tensor() {
            let in_host_memory = is_in_host_memory(whole);
            self.edit(
                node,
                Edit::Element {
                    rank: whole.shape.len(),
                    in_host_memory,
                    written: self.written_places.contains(&NodeId::of(node)),
                },
            );
        }
        tensor.element.ty()
    }

    fn array_index(&mut self, node: &syn::Expr, index: &Ty) {
        self.infer.lean(index, |it| it.is_position = true);
        if matches!(index, Ty::Scalar(scalar) if *scalar != Scalar::Usize) {
            self.edit(node, Edit::ArrayIndex);
        }
    }

    fn refuse_index(&mut self, base: &Expr, index: &Expr, is_position: bool) {
        let described = self.describe(base.ty.peeled());
        match base.ty.peeled() {
            Ty::Token(_) => {
                let message = format!(
                    "this is a `{described}`, which has no elements: its copy may still be under way"
                );
                self.error(
                    Code::E3004,
                    base.span,
                    message,
                    "take the tensor with `.wait()`, and index that",
                );
            }
            Ty::Unknown => {}
            _ if *index.ty.peeled() == Ty::Unknown => {}
            _ if is_position => {
                let message = format!("`{described}` has no axis to index");
                self.device_error(
                    Code::E3004,
                    base.span,
                    message,
                    "give one index for each axis",
                );
            }
            _ => {
                let message = format!(
                    "an index is an integer, and this is `{}`",
                    self.describe(&index.ty)
                );
                self.device_error(
                    Code::E3004,
                    index.span,
                    message,
                    "index one axis at a time, with an integer: `t[i][j]`",
                );
            }
        }
    }

    /// Types a place that is assigned or borrowed mutably, which decides what each index in it means.
    pub(super) fn written_place(&mut self, node: &syn::Expr, expected: &Ty) -> Expr {
        self.writing(node, |this| this.expr(node, expected))
    }

    fn writing(&mut self, node: &syn::Expr, typed: impl FnOnce(&mut Self) -> Expr) -> Expr {
        let outer = self.written_places.len();
        self.written_places
            .extend(indices_in(node).into_iter().map(NodeId::of));
        let place = typed(self);
        self.written_places.truncate(outer);
        place
    }

    /// A receiver, once its method is found to take `&mut self`.
    pub(super) fn as_written(&mut self, node: &syn::Expr, receiver: Expr) -> Expr {
        let indices = indices_in(node);
        for index in &indices {
            if let Some(Edit::Element { written, .. }) =
                self.edits.exprs.get_mut(&NodeId::of(*index))
            {
                *written = true;
            }
        }
        let mut has_call = false;
        receiver.walk(&mut |part| has_call |= matches!(&part.kind, ExprKind::Deref(it) if matches!(it.kind, ExprKind::Call(..))));
        match self.is_device() && has_call && !indices.is_empty() {
            true => self.written_place(node, ANY),
            false => receiver,
        }
    }

    pub(super) fn reference(&mut self, reference: &syn::ExprReference, expected: &Ty) -> Expr {
        let mutable = reference.mutability.is_some();
        let expected = match expected {
            Ty::Ref { to, .. } => to,
            _ => ANY,
        };
        let mut place = match mutable {
            true => self.writing(&reference.expr, |this| {
                this.borrowed_operand(&reference.expr, expected)
            }),
            false => self.borrowed_operand(&reference.expr, expected),
        };
        if let (Ty::Array { .. }, Ty::Tensor(_)) = (&place.ty, expected) {
            place = self.convert(&reference.expr, place, expected, super::Role::Value);
        }

        self.borrow(place, mutable)
    }

    pub(super) fn borrow(&mut self, place: Expr, mutable: bool) -> Expr {
        if mutable && place.is_place() {
            self.require_assignable(&place);
        }
        let referent = match &place.ty {
            Ty::View(view) if !self.is_device() => Ty::Tensor(view.clone()),
            ty => ty.clone(),
        };
        let (ty, span) = (Ty::reference(mutable, referent), place.span);
        self.make(
            ExprKind::Ref {
                mutable,
                place: Box::new(place),
            },
            ty,
            span,
        )
    }

    /// Borrows what lies behind all of a receiver's references.
    pub(super) fn borrow_receiver(&mut self, mut receiver: Expr, mutable: bool) -> Expr {
        while let Ty::Ref { .. } = receiver.ty {
            receiver = self.dereference(receiver);
        }
        self.borrow(receiver, mutable)
    }

    pub(super) fn dereference(&mut self, reference: Expr) -> Expr {
        let span = reference.span;
        let ty = match &reference.ty {
            Ty::Ref { to, .. } => (**to).clone(),
            Ty::Unknown | Ty::Lock(_) => Ty::Unknown,
            other => {
                let message = format!("`{}` is not a reference", self.describe(other));
                self.device_error(Code::E3004, span, message, "remove the `*`");
                Ty::Unknown
            }
        };
        self.make(ExprKind::Deref(Box::new(reference)), ty, span)
    }

    pub(super) fn is_writable(&self, place: &Expr) -> bool {
        self.read_only(place).is_none()
    }

    fn read_only(&self, place: &Expr) -> Option<ReadOnly> {
        match &place.kind {
            ExprKind::Index { base, .. }
                if base
                    .ty
                    .tensor()
                    .is_some_and(|tensor| tensor.claim.is_some()) =>
            {
                Some(ReadOnly::Checked)
            }
            _ if self.is_device()
                && matches!(&place.ty, Ty::Tensor(tensor) if tensor.claim.is_some()) =>
            {
                Some(ReadOnly::Checked)
            }
            ExprKind::Local(local) => {
                (!self.scope[*local].mutable).then_some(ReadOnly::NotMutable(*local))
            }
            ExprKind::Field(base, _) | ExprKind::Index { base, .. } | ExprKind::Deref(base) => {
                match &base.ty {
                    Ty::Ref { .. } if is_shared(&base.ty) => Some(ReadOnly::BehindSharedReference),
                    Ty::Ref { .. } => self
                        .read_only(base)
                        .filter(|cause| matches!(cause, ReadOnly::BehindSharedReference)),
                    Ty::Unknown => None,
                    _ => self.read_only(base),
                }
            }
            ExprKind::Const(_) | ExprKind::HostConstant(_) | ExprKind::Aggregate(_) => {
                Some(ReadOnly::Constant)
            }
            _ => None,
        }
    }

    pub(super) fn require_assignable(&mut self, place: &Expr) {
        let name = place.root_local().map_or("this".to_owned(), |local| {
            format!("`{}`", self.scope[local].name)
        });
        let (code, message, help) = match self.read_only(place) {
            None if place.is_place() || place.ty == Ty::Unknown => return,
            Some(ReadOnly::NotMutable(local)) => (
                Code::E4010,
                format!("{name} is written here, but is not `mut`"),
                format!("declare it as `mut {}`", self.scope[local].name),
            ),
            Some(ReadOnly::BehindSharedReference) => (
                Code::E4006,
                format!("{name} is written here, through a `&` reference"),
                "borrow it with `&mut`".to_owned(),
            ),
            Some(ReadOnly::Checked) => (
                Code::E4006,
                format!("{name} is written here, which could undo what the host has checked of it"),
                "write another tensor, and check that".to_owned(),
            ),
            None | Some(ReadOnly::Constant) => (
                Code::E4010,
                "this is a value, and only a variable can be written".to_owned(),
                "bind it with `let mut`".to_owned(),
            ),
        };
        self.device_error(code, place.span, message, help);
    }
}

fn is_shared(reference: &Ty) -> bool {
    matches!(reference, Ty::Ref { mutable, to } if !mutable || is_shared(to))
}

/// The index expressions on the way from a place to its root.
fn indices_in(node: &syn::Expr) -> Vec<&syn::Expr> {
    match unparenthesised(node) {
        node @ syn::Expr::Index(index) => [vec![node], indices_in(&index.expr)].concat(),
        syn::Expr::Field(field) => indices_in(&field.base),
        syn::Expr::Tuple(places) => places.elems.iter().flat_map(indices_in).collect(),
        _ => Vec::new(),
    }
}

pub fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name_of(name),
        syn::Member::Unnamed(index) => index.index.to_string(),
    }
}
