//! `vx::tiles`. In device code a `for` over it becomes a nest of range loops, one for each axis.

use super::call::Call;
use super::coerce::Role;
use super::expr::{first_token, unparenthesised};
use super::literal::constant;
use super::loops::item_type;
use super::path::Meaning;
use super::{Body, USIZE};
use crate::typing::names::Namespace;
use vx_program::diagnostic::Code;
use vx_program::program::{
    Across, Block, Constants, Expr, ExprKind, LabelId, Local, LocalId, Pattern, PatternKind,
    RangeLoop, Stmt, Ty,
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
        self.unsupported(call.span, "use `tiles` but at the head of a `for`", EXAMPLE);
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
        let origin = match axes.len() {
            0 => Ty::Unknown,
            rank => origin_type(Some(rank as u64)),
        };
        let outer_labels = Vec::from_iter(axes.iter().skip(1).map(|_| self.label()));
        let (innermost, _, (variables, mut body)) =
            self.target(written.label.as_ref(), true, &Ty::UNIT, |this| {
                let pattern = this.irrefutable(&written.pat, &origin);
                let (variables, binding) = this.origin_variables(pattern, axes.len());
                let mut body = this.loop_body(&written.body);
                body.stmts.splice(..0, binding);
                (variables, body)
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
                let array = evaluated(self, array);
                let items = self.items_in(&array, len).into_iter();
                items.map(|item| evaluated(self, item)).collect()
            }
        }
    }

    /// Of a place that holds an array, which each of them evaluates again.
    pub(super) fn items_in(&self, array: &Expr, len: u64) -> Vec<Expr> {
        let ty = item_type(array.ty.peeled()).unwrap_or(Ty::Unknown);
        let item = |position: u64| {
            let index = constant(Const::Int(position.into()), Scalar::Usize, array.span);
            let [base, index] = [array.clone(), index].map(Box::new);
            self.make(ExprKind::Index { base, index }, ty.clone(), array.span)
        };
        (0..len).map(item).collect()
    }

    /// The variable of each axis. Unless the pattern just names those, also the `let` that binds it.
    fn origin_variables(&mut self, origin: Pattern, rank: usize) -> (Vec<LocalId>, Option<Stmt>) {
        let is_counter = |part: &Pattern| match part.kind {
            PatternKind::Binding(local) => {
                self.scope[local].ty == USIZE && !self.scope[local].mutable
            }
            _ => matches!(part.kind, PatternKind::Wildcard),
        };
        if let PatternKind::Aggregate(parts) = &origin.kind
            && parts.iter().all(is_counter)
        {
            return (
                parts.iter().map(|it| self.loop_variable(it)).collect(),
                None,
            );
        }
        let span = origin.span;
        let counter = |axis| Local {
            is_temporary: false,
            name: format!("origin[{axis}]"),
            span,
            ty: USIZE,
            mutable: false,
        };
        let counters = Vec::from_iter((0..rank).map(|axis| self.scope.add(counter(axis))));
        let items = (counters.iter()).map(|it| self.make(ExprKind::Local(*it), USIZE, span));
        let binding = Stmt::Let {
            init: Some(self.aggregate(items.collect(), origin.ty.clone(), span)),
            pattern: origin,
            otherwise: None,
        };
        (counters, Some(binding))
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
