//! `vx::tiles`. In device code a `for` over it becomes a nest of range loops, one for each axis.

use syn::spanned::Spanned;

use super::call::Call;
use super::coerce::Role;
use super::expr::{first_token, unparenthesised};
use super::literal::constant;
use super::path::Meaning;
use super::{Body, USIZE};
use crate::typing::names::Namespace;
use vx_program::diagnostic::Code;
use vx_program::program::{
    Across, Block, Constants, Expr, ExprKind, LabelId, LocalId, Pattern, PatternKind, RangeLoop,
    Stmt, Ty,
};
use vx_program::scalar::{Const, Scalar};

const EXAMPLE: &str = "write `for [top, left] in vx::tiles([m, n], [64, 64])`";

struct Axis {
    extent: Expr,
    /// `None` for 1.
    step: Option<Expr>,
}

impl Body<'_, '_> {
    /// The arguments, if this calls `vx::tiles`. A bare `tiles` that nothing imports may be anyone's.
    pub(super) fn as_tiles<'s>(&mut self, node: &'s syn::Expr) -> Option<Vec<&'s syn::Expr>> {
        let syn::Expr::Call(call) = unparenthesised(node) else {
            return None;
        };
        let syn::Expr::Path(callee) = &*call.func else {
            return None;
        };
        let is_named = callee.path.get_ident().is_none_or(|name| {
            (self
                .typer
                .names
                .lookup(self.env.scope, Namespace::Value, name))
            .is_some()
        });
        (is_named && matches!(self.meaning(callee), Meaning::Outer(path) if path == ["tiles"]))
            .then(|| call.args.iter().collect())
    }

    /// A call that is not the head of a `for` in device code.
    pub(super) fn tiles_iterator(&mut self, call: &Call) -> Expr {
        self.unsupported(call.span, "keep or adapt the iterator `tiles`", EXAMPLE);
        let args = call.args.iter();
        let args = Vec::from_iter(args.map(|arg| self.expr(arg, &Ty::sequence(USIZE))));
        let origin = args.first().map(|extents| origin_type(rank(extents)));
        self.foreign(args, origin.map_or(Ty::Unknown, Ty::sequence), call.span)
    }

    pub(super) fn tile_nest(
        &mut self,
        written: &syn::ExprForLoop,
        args: &[&syn::Expr],
        across: Option<Across>,
    ) -> Expr {
        let (span, mut stmts) = (written.for_token.span, Vec::new());
        let axes = self.axes(written, args, &mut stmts);
        if let (Some(width), 2..) = (across.as_ref().and_then(|it| it.width.as_ref()), axes.len()) {
            let message = "a width belongs to one axis, and this loop has several";
            let help = "write a loop for each axis, each with its own `across`";
            self.error(Code::E6032, width.span, message, help);
        }
        let origin = match axes.len() {
            0 => Ty::Unknown,
            rank => origin_type(Some(rank as u64)),
        };
        let outer_labels = Vec::from_iter(axes.iter().skip(1).map(|_| self.label()));
        let (innermost, _, (variables, mut body)) =
            self.target(written.label.as_ref(), true, &Ty::UNIT, |this| {
                let errors_before = this.errors;
                let pattern = this.irrefutable(&written.pat, &origin);
                let variables = this.origin_variables(&pattern);
                if variables.is_none() && this.errors == errors_before && !axes.is_empty() {
                    let what = "bind a tile's origin other than by a name or a `_` for each axis";
                    this.unsupported(written.pat.span(), what, EXAMPLE);
                }
                (variables.unwrap_or_default(), this.loop_body(&written.body))
            });

        // `continue` takes the next tile, and `break` leaves all the axes.
        let outermost = outer_labels.first().copied().unwrap_or(innermost);
        body.for_each_child_mut(&mut |expr| redirect_breaks(expr, innermost, outermost));
        let (mut stages, is_unordered) = (self.stages(written), self.is_unordered(&written.attrs));
        let labels = Vec::from_iter(outer_labels.into_iter().chain([innermost]));
        for ((axis, variable), label) in axes.into_iter().zip(variables).zip(labels).rev() {
            let each = RangeLoop {
                label,
                variable,
                start: constant(Const::Int(0), Scalar::Usize, axis.extent.span),
                end: axis.extent,
                inclusive: false,
                step: axis.step,
                reversed: false,
                across: across.clone(),
                stages: std::mem::replace(&mut stages, 1),
                is_unordered,
                body,
            };
            let each = self.make(ExprKind::For(Box::new(each)), Ty::UNIT, span);
            body = Block {
                stmts: vec![Stmt::Expr(each)],
                tail: None,
                span,
            };
        }
        stmts.append(&mut body.stmts);
        self.sequence(stmts, None, span)
    }

    /// None, after an error. `stmts` evaluate the arguments, which an inner axis must not do again.
    fn axes(
        &mut self,
        written: &syn::ExprForLoop,
        args: &[&syn::Expr],
        stmts: &mut Vec<Stmt>,
    ) -> Vec<Axis> {
        let errors_before = self.errors;
        if let [extents, tile] = args {
            let extents = self.check(extents, &Ty::sequence(USIZE), Role::Argument);
            let tile = self.check(tile, &origin_type(rank(&extents)), Role::Argument);
            if self.errors == errors_before && rank(&extents) > Some(0) {
                let [extents, tile] = [extents, tile].map(|array| self.items(array, stmts));
                let is_one = |step: &Expr| Constants::default().integer(step) == Some(1);
                let axis = |(extent, step)| Axis {
                    extent,
                    step: Some(step).filter(|step| !is_one(step)),
                };
                return extents.into_iter().zip(tile).map(axis).collect();
            }
        }
        if self.errors == errors_before {
            let message = "`tiles` takes two arrays, with an extent and a step for each axis";
            self.error(Code::E3003, first_token(&written.expr), message, EXAMPLE);
        }
        Vec::new()
    }

    /// Each item of an array, as a constant or a variable that `stmts` bind.
    fn items(&mut self, array: Expr, stmts: &mut Vec<Stmt>) -> Vec<Expr> {
        let len = rank(&array).unwrap_or(0);
        let mut evaluated = |this: &mut Self, item: Expr| match Constants::default().value(&item) {
            Some(_) => item,
            None => this.temporary("size", item, stmts),
        };
        match array.kind {
            ExprKind::Aggregate(parts) => (parts.into_iter())
                .map(|part| evaluated(self, part.value))
                .collect(),
            ExprKind::Repeat(item) => vec![evaluated(self, *item); len as usize],
            _ => {
                let base = Box::new(evaluated(self, array));
                let item = |position: u64| {
                    let index = constant(Const::Int(position.into()), Scalar::Usize, base.span);
                    let kind = ExprKind::Index {
                        base: base.clone(),
                        index: Box::new(index),
                    };
                    let item = self.make(kind, USIZE, base.span);
                    evaluated(self, item)
                };
                (0..len).map(item).collect()
            }
        }
    }

    fn origin_variables(&mut self, origin: &Pattern) -> Option<Vec<LocalId>> {
        let PatternKind::Aggregate(parts) = &origin.kind else {
            return None;
        };
        let variable = |part: &Pattern| match part.kind {
            PatternKind::Binding(local) if self.scope[local].ty != USIZE => None,
            PatternKind::Binding(_) | PatternKind::Wildcard => Some(self.loop_variable(part)),
            _ => None,
        };
        parts.iter().map(variable).collect()
    }
}

fn redirect_breaks(expr: &mut Expr, from: LabelId, to: LabelId) {
    match &mut expr.kind {
        ExprKind::Break(label, _) if *label == from => *label = to,
        _ => expr.for_each_child_mut(&mut |child| redirect_breaks(child, from, to)),
    }
}

fn rank(array: &Expr) -> Option<u64> {
    match array.ty {
        Ty::Array { len, .. } => len,
        _ => None,
    }
}

fn origin_type(len: Option<u64>) -> Ty {
    let item = Box::new(USIZE);
    Ty::Array { item, len }
}
