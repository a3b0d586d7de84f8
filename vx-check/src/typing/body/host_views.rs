//! Views in host code. Borrowed, each is a `&Tensor` to Rust and so to the checks.
//!
//! A row of the host's own matrix is the exception: it stays a `vx::Row`, which is a slice and costs
//! nothing, unless something takes it for a tensor.

use std::collections::HashMap;

use super::Body;
use super::call::Call;
use super::coerce::Role;
use super::expr::unparenthesised;
use crate::typing::{Coercion, Edit, NodeId};
use vx_program::machine::MemoryId;
use vx_program::program::{Cut, Expr, ExprKind, Extent, LocalId, TensorTy, Ty, Variant, ViewKind};

#[derive(Default)]
pub struct HostViews {
    /// The `t[i]` that each variable was given, where that is a `vx::Row` so far.
    rows: HashMap<LocalId, NodeId>,
    /// Each such `t[i]`.
    slices: Vec<NodeId>,
    /// The operand of the `&` or the index that is being typed.
    borrowed: Option<NodeId>,
}

/// The methods that a tensor has and a slice lacks, or has with another meaning.
const OF_TENSORS: [&str; 10] = [
    "extent",
    "copy_from",
    "clone",
    "row",
    "row_mut",
    "slice",
    "slice_mut",
    "reshape",
    "reshaped",
    "reshaped_mut",
];

pub fn is_in_host_memory(tensor: &TensorTy) -> bool {
    tensor
        .placement
        .is_none_or(|placement| placement.memory == MemoryId::HOST)
}

/// Without the parentheses and borrows around it.
fn referent(node: &syn::Expr) -> &syn::Expr {
    match unparenthesised(node) {
        syn::Expr::Reference(reference) => referent(&reference.expr),
        node => node,
    }
}

/// The result of one of the runtime's methods that give views, with whether it borrows exclusively.
pub fn view_method(tensor: &TensorTy, name: &str, argument: &Ty) -> Option<(bool, Ty)> {
    let mutable = name.ends_with("_mut");
    let shape = match (name.trim_end_matches("_mut"), &tensor.shape[..], argument) {
        ("row", [_, rest @ ..], _) => rest.to_vec(),
        ("slice" | "split_at", [_, rest @ ..], _) => [&[Extent::UNKNOWN], rest].concat(),
        (
            "reshaped",
            _,
            Ty::Array {
                len: Some(rank @ ..=8),
                ..
            },
        ) => vec![Extent::UNKNOWN; *rank as usize],
        _ => return None,
    };
    let view = Ty::reference(
        mutable,
        Ty::Tensor(TensorTy {
            shape,
            claim: None,
            ..tensor.clone()
        }),
    );
    Some((
        mutable,
        if name == "split_at_mut" {
            Ty::Tuple(vec![view; 2])
        } else {
            view
        },
    ))
}

impl Body<'_, '_> {
    /// Types what is only borrowed, so that a `reshape` there is a view.
    pub(super) fn borrowed_operand(&mut self, node: &syn::Expr, expected: &Ty) -> Expr {
        let operand = NodeId::of(unparenthesised(node));
        let outer = self.views.borrowed.replace(operand);
        let place = self.expr(node, expected);
        self.views.borrowed = outer;
        place
    }

    /// `node` is `t[i]`, and a row of this type.
    pub(super) fn host_row(&mut self, node: &syn::Expr, row: &TensorTy) {
        match row.shape.len() == 1 && is_in_host_memory(row) {
            true => self.views.slices.push(NodeId::of(node)),
            false => self.edit(node, Edit::Row),
        }
    }

    /// Whether host code indexes a tensor with a range. A range's type is not followed, so one that
    /// is not written out is told by the rank that is expected.
    pub(super) fn takes_rows(&self, base: &Expr, index: &syn::Expr, expected: &Ty) -> bool {
        let rank = base.ty.tensor().map_or(0, |it| it.shape.len());
        let is_range = match unparenthesised(index) {
            syn::Expr::Range(_) => true,
            syn::Expr::Lit(_) | syn::Expr::Binary(_) | syn::Expr::Cast(_) | syn::Expr::Tuple(_) => {
                false
            }
            _ => expected.tensor().is_some_and(|it| it.shape.len() == rank),
        };
        rank > 0 && is_range && !self.is_device()
    }

    /// `node` is `indexed`, whose index is a range.
    pub(super) fn host_rows(
        &mut self,
        node: &syn::Expr,
        indexed: &syn::ExprIndex,
        base: Expr,
    ) -> Expr {
        let mut tensor = base.ty.tensor().expect("only a tensor has rows").clone();
        tensor.claim = None;
        self.take_for_tensor(&indexed.expr, &base);
        let rows = match unparenthesised(&indexed.index) {
            syn::Expr::Range(_) => self.window(base, &tensor, &indexed.index),
            _ => {
                tensor.shape[0] = Extent::UNKNOWN;
                let range = self.exprs([&*indexed.index]);
                self.view(base, ViewKind::Window(vec![Cut::From]), range, tensor)
            }
        };
        if let Ty::View(view) = &rows.ty {
            self.edit(node, Edit::Rows(view.shape[0]));
        }
        rows
    }

    /// It moves a tensor that could be moved, unless the result is only borrowed.
    pub(super) fn host_reshape(
        &mut self,
        receiver: Expr,
        tensor: &TensorTy,
        extents: &syn::Expr,
        call: &Call,
    ) -> Expr {
        let moves = matches!(receiver.ty, Ty::Tensor(_))
            && !is_behind_a_reference(&receiver)
            && self.views.borrowed != Some(NodeId::of(call.node));
        let view = self.reshape(receiver, tensor, extents, call);
        let (Ty::View(ty), span) = (view.ty.clone(), view.span) else {
            return view;
        };
        self.edit(
            call.node,
            Edit::Reshape {
                ty: ty.clone(),
                moves,
            },
        );
        match view.kind {
            // It is the same tensor, so it passes through what only changes its type.
            ExprKind::Index { base, index } if moves => {
                let (old, both) = (base.ty.clone(), Ty::Tuple(vec![base.ty.clone(), Ty::UNIT]));
                let both = self.aggregate(vec![*base, *index], both, span);
                let moved = self.make(ExprKind::Field(Box::new(both), 0), old, span);
                let ty = Ty::Tensor(ty);
                let some = ExprKind::Variant(Variant::Some, Some(Box::new(moved)));
                let some = self.make(some, Ty::Option(Box::new(ty.clone())), span);
                self.make(ExprKind::Unwrap(Box::new(some)), ty, span)
            }
            _ => view,
        }
    }

    pub(super) fn note_row_in(&mut self, local: LocalId, value: &syn::Expr) {
        self.views.rows.insert(local, NodeId::of(referent(value)));
    }

    /// Makes a tensor of the row that `value` is, or borrows.
    pub(super) fn take_for_tensor(&mut self, node: &syn::Expr, value: &Expr) {
        let written = NodeId::of(referent(node));
        self.make_tensor_of(written);
        if let (syn::Expr::Path(_), Some(local)) = (referent(node), value.root_local()) {
            self.take_variable_for_tensor(local);
        }
    }

    pub(super) fn take_variable_for_tensor(&mut self, local: LocalId) {
        if let Some(&row) = self.views.rows.get(&local) {
            self.make_tensor_of(row);
        }
    }

    fn make_tensor_of(&mut self, row: NodeId) {
        if self.views.slices.contains(&row) {
            self.edits.exprs.insert(row, Edit::Row);
        }
    }

    pub(super) fn note_receiver(&mut self, node: &syn::Expr, receiver: &Expr, method: &str) {
        if OF_TENSORS.contains(&method) {
            self.take_for_tensor(node, receiver);
        }
    }

    /// Has rustc name the conversion, if a `?` stands where a fixed extent must. The checker cannot,
    /// since a size that it does not know looks like `?` too.
    pub(super) fn ask_for_conversion(
        &mut self,
        node: &syn::Expr,
        found: &Ty,
        wanted: &Ty,
        role: Role,
    ) {
        let (Some(from), Some(to)) = (found.tensor(), wanted.tensor()) else {
            return;
        };
        let is_fixed = |extent: &Extent| matches!(extent, Extent::Fixed(_));
        let narrows = |(from, to)| !is_fixed(from) && is_fixed(to);
        let is_checked =
            role == Role::Argument && wanted.ref_depth() > 0 && !to.shape.iter().all(is_fixed);
        if from.shape.iter().zip(&to.shape).any(narrows)
            && from.shape.len() == to.shape.len()
            && found.ref_depth() == wanted.ref_depth()
            && !matches!(found, Ty::View(_))
            && from.claim.is_none()
            && !is_checked
            && !self.env.arguments.any_opaque()
        {
            let exactly = Coercion::Exactly {
                ty: to.clone(),
                borrow: match wanted {
                    Ty::Ref { mutable, .. } => Some(*mutable),
                    _ => None,
                },
            };
            self.edits
                .coercions
                .entry(NodeId::of(node))
                .or_insert(exactly);
        }
    }

    /// A view has the shape that its position asks for, which is checked as it passes.
    pub(super) fn fit_view(&mut self, node: &syn::Expr, view: &Expr, wanted: &Ty, role: Role) {
        let (Some(from), &Ty::Ref { mutable, ref to }) = (view.ty.tensor(), wanted) else {
            return;
        };
        let Ty::Tensor(to) = &**to else { return };
        self.take_for_tensor(node, view);
        let is_view = match referent(node) {
            syn::Expr::Index(_) => {
                matches!(&view.kind, ExprKind::Ref { place, .. } if matches!(place.ty, Ty::View(_)))
            }
            syn::Expr::MethodCall(call) => OF_TENSORS[3..].iter().any(|it| call.method == it),
            _ => false,
        };
        let (from_shape, to_shape) = (from.anonymous().shape, to.anonymous().shape);
        let narrows = |pair| matches!(pair, (&Extent::RunTime { .. }, &Extent::Fixed(_)));
        let conflicts = |pair| matches!(pair, (Extent::Fixed(a), Extent::Fixed(b)) if a != b);
        // A `?` in a parameter takes any axis, and may be a size that rustc is to infer.
        let needs_it = match role {
            Role::Argument => from_shape.iter().zip(&to_shape).any(narrows),
            _ => from_shape != to_shape,
        };
        if is_view
            && needs_it
            && from_shape.len() == to_shape.len()
            && !from_shape.into_iter().zip(to_shape).any(conflicts)
            && !self.env.arguments.any_opaque()
        {
            let coercion = if mutable {
                Coercion::WidenExclusive
            } else {
                Coercion::WidenBorrowed
            };
            self.edits
                .coercions
                .entry(NodeId::of(node))
                .or_insert(coercion(to.clone()));
        }
    }

    /// Makes it the error of a call of `try_k` that an argument does not have its parameter's shape.
    pub(super) fn catch_misfits(&mut self, call: &Call) {
        let coercions = &mut self.edits.coercions;
        for arg in call.args.iter().map(|arg| NodeId::of(*arg)) {
            let (ty, mutable) = match coercions.get(&arg) {
                Some(Coercion::WidenBorrowed(ty)) => (ty.clone(), false),
                Some(Coercion::WidenExclusive(ty)) => (ty.clone(), true),
                _ => continue,
            };
            coercions.insert(arg, Coercion::TryWiden { ty, mutable });
            coercions.insert(NodeId::of(call.node), Coercion::CatchMisfit);
        }
    }
}

fn is_behind_a_reference(place: &Expr) -> bool {
    match &place.kind {
        ExprKind::Deref(_) | ExprKind::Index { .. } => true,
        ExprKind::Field(base, _) => base.ty.ref_depth() > 0 || is_behind_a_reference(base),
        _ => false,
    }
}
