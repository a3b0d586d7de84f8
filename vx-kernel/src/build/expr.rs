//! Blocks, places and the dispatch over expressions.

use super::operand::{Operand, Origin};
use super::wide::is_wide;
use super::{Builder, Jump};
use crate::ir::{Op, Value};
use vx_program::program::{self, Block, Expr, ExprKind, Intrinsic, Part, Ty};
use vx_program::scalar::{BinOp, Method, Scalar};

pub fn is_place(expr: &Expr) -> bool {
    matches!(
        expr.kind,
        ExprKind::Local(_)
            | ExprKind::Field(..)
            | ExprKind::Index { .. }
            | ExprKind::Deref(_)
            | ExprKind::HostConstant(_)
    )
}

/// The type of a scalar expression. One that never yields may stand in for any.
pub fn scalar_type(ty: &Ty) -> Scalar {
    match ty.peeled() {
        Ty::Scalar(scalar) => *scalar,
        _ => Scalar::Bool,
    }
}

impl Builder<'_> {
    pub(super) fn block(&mut self, block: &Block) -> Operand {
        self.statements(&block.stmts);
        block
            .tail
            .as_ref()
            .map_or(Operand::UNIT, |tail| self.operand(tail))
    }

    pub(super) fn statements(&mut self, stmts: &[program::Stmt]) {
        for stmt in stmts {
            match stmt {
                program::Stmt::Let {
                    pattern,
                    init,
                    otherwise,
                } => self.let_(pattern, init.as_ref(), otherwise.as_ref()),
                program::Stmt::Expr(expr) => drop(self.operand(expr)),
            }
        }
    }

    pub(super) fn scalar(&mut self, expr: &Expr) -> Value {
        if is_wide(&expr.ty) {
            self.refuse_wide(expr.span);
        }
        match self.operand(expr) {
            Operand::Value(value) => value,
            Operand::View(view) => self.load(&view),
            _ => Value::zero(scalar_type(&expr.ty)),
        }
    }

    pub(super) fn scalars(&mut self, exprs: &[Expr]) -> Vec<Value> {
        exprs.iter().map(|expr| self.scalar(expr)).collect()
    }

    /// The expression's value.
    pub(super) fn operand(&mut self, expr: &Expr) -> Operand {
        let place = self.place(expr);
        if is_place(expr) {
            self.read(&place, &expr.ty, expr.span)
        } else {
            place
        }
    }

    /// The place that the expression names, without reading it; or else its value.
    pub(super) fn place(&mut self, expr: &Expr) -> Operand {
        if !self.within_limits(expr.span) {
            return Operand::Nothing;
        }
        self.depth += 1;
        let operand = (self.wide(expr))
            .or_else(|| self.computed(expr).map(Operand::Value))
            .unwrap_or_else(|| self.other(expr));
        self.depth -= 1;
        operand
    }

    /// The expressions that always give a scalar.
    fn computed(&mut self, expr: &Expr) -> Option<Value> {
        let ty = scalar_type(&expr.ty);
        Some(match &expr.kind {
            ExprKind::Const(constant) => Value::constant(*constant, ty),
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, expr.span),
            ExprKind::And(left, right) => self.short_circuit(BinOp::And, left, right),
            ExprKind::Or(left, right) => self.short_circuit(BinOp::Or, left, right),
            ExprKind::Cast(operand) => self.scalar(operand).cast(ty),
            ExprKind::FromBits(bits) => Value::apply(Op::FromBits, vec![self.scalar(bits)], ty),
            ExprKind::Method(Method::SinCos, _) => return None,
            ExprKind::Method(method, args) => self.method(*method, args, expr.span),
            ExprKind::Matches { pattern, value } => {
                let place = self.place(value);
                self.matches(pattern, &place)
            }
            ExprKind::Extent { tensor, axis } => {
                let tensor = self.place(tensor);
                let extent = tensor
                    .view()
                    .and_then(|view| view.extents.get(*axis).cloned());
                extent.unwrap_or(Value::usize(0))
            }
            _ => return None,
        })
    }

    fn other(&mut self, expr: &Expr) -> Operand {
        match &expr.kind {
            ExprKind::Local(local) => self
                .frame
                .locals
                .get(local)
                .cloned()
                .unwrap_or(Operand::Nothing),
            ExprKind::Field(base, position) => self.place(base).part(*position),
            ExprKind::Zeroed => self.zeroed(&expr.ty, expr.span),
            ExprKind::HostConstant(constant) => self.host_constant(constant, &expr.ty, expr.span),
            ExprKind::Closure { is_move, .. } => self.closure(expr, *is_move),
            ExprKind::AsRef(option) => {
                let option = self.operand(option);
                self.read(&option, &expr.ty, expr.span)
            }
            ExprKind::Apply(operands) => self.call_closure(operands),
            ExprKind::Index { base, index } => match &index.kind {
                ExprKind::Intrinsic(Intrinsic::View(kind), operands) => {
                    self.view(base, kind, operands)
                }
                _ => self.index(base, index),
            },
            ExprKind::Intrinsic(intrinsic, operands) => {
                self.intrinsic(intrinsic, operands, expr.span)
            }
            ExprKind::Method(Method::SinCos, args) => self.sin_cos(&args[0]),
            ExprKind::Wait(token) => self.wait(token, expr.span),
            ExprKind::Deref(reference) => self.place(reference),
            ExprKind::Ref { mutable, place } => {
                let referent = match (&place.kind, mutable) {
                    // As in Rust, this changes a copy.
                    (ExprKind::HostConstant(_), true) => self.operand(place),
                    _ => self.place(place),
                };
                // A temporary, or a field of one, needs storage before it can be written.
                if *mutable || !is_place(place) && !self.is_table(&referent) {
                    self.stored(referent, &place.ty, Origin::temporary(expr.span))
                } else {
                    referent
                }
            }
            ExprKind::Assign {
                place,
                op,
                value,
                is_call,
            } => {
                match op {
                    Some(op) => self.update(place, *op, value, *is_call, expr.span),
                    None => self.assign(place, value, expr.span),
                }
                Operand::UNIT
            }
            ExprKind::Aggregate(parts) => self.aggregate(parts, expr),
            ExprKind::Repeat(item) => self.repeat(item, expr),
            ExprKind::Block(block) => self.block(block),
            ExprKind::Labelled(label, block) => {
                self.landing(Jump::Break(*label), expr, |this| this.block(block))
            }
            ExprKind::If {
                condition,
                then,
                otherwise,
            } => self.if_(condition, then, otherwise.as_deref(), expr),
            ExprKind::Match { value, arms } => self.match_(value, arms, expr),
            ExprKind::For(each) => self.unordered(each.is_unordered, |this| this.for_(each, expr)),
            ExprKind::ForEach {
                label,
                pattern,
                items,
                is_unordered,
                body,
            } => self.unordered(*is_unordered, |this| {
                this.for_each_item(*label, pattern, items, body, expr)
            }),
            ExprKind::While {
                label,
                condition,
                is_unordered,
                body,
            } => self.unordered(*is_unordered, |this| {
                this.while_(*label, condition.as_deref(), body, expr)
            }),
            ExprKind::Break(label, value) => {
                self.jump(Jump::Break(*label), value.as_deref(), expr.span)
            }
            ExprKind::Continue(label) => self.jump(Jump::Continue(*label), None, expr.span),
            ExprKind::Return(value) => self.jump(Jump::Return, value.as_deref(), expr.span),
            ExprKind::Call(callee, args) => self.call(*callee, args, expr.span),
            ExprKind::Assert {
                condition,
                message,
                values,
            } => {
                self.assertion(condition, message, values, expr.span);
                if expr.ty == Ty::Never {
                    Operand::Nothing
                } else {
                    Operand::UNIT
                }
            }
            ExprKind::NewTensor { contents, extents } => self.new_tensor(contents, extents, expr),
            ExprKind::Clone(source) => self.clone_(source, expr),
            ExprKind::Drop { value, .. } => {
                self.place(value);
                Operand::UNIT
            }
            // Typing has refused everything else in device code.
            _ => {
                self.abandoned = true;
                Operand::Nothing
            }
        }
    }

    fn aggregate(&mut self, parts: &[Part], whole: &Expr) -> Operand {
        if let Ty::Array { .. } = whole.ty
            && let Some(table) = self.table(whole)
        {
            return table;
        }
        let mut values = vec![Operand::Nothing; parts.len()];
        for part in parts {
            values[part.position] = self.operand(&part.value);
        }
        if !matches!(whole.ty.peeled(), Ty::Array { .. }) {
            return Operand::Parts(values);
        }
        if self.holds_places(&whole.ty) {
            return self.stacked(&values, whole.span);
        }
        if let Some(table) = self.table_of_integers(&values, whole.span) {
            return table;
        }
        let array = self.allocate(&whole.ty, Origin::temporary(whole.span));
        for (position, value) in (0..).zip(&values) {
            self.write(&array.at(&Value::usize(position), whole.span), value);
        }
        array
    }

    fn repeat(&mut self, item: &Expr, whole: &Expr) -> Operand {
        let item = self.operand(item);
        let array = self.allocate(&whole.ty, Origin::temporary(whole.span));
        if let Operand::Value(_) = item {
            self.write(&array, &item);
        } else if let Ty::Array { len: Some(len), .. } = whole.ty {
            self.counted(Value::usize(len), |this, index| {
                this.write(&array.at(&index, whole.span), &item)
            });
        }
        array
    }

    fn clone_(&mut self, source: &Expr, clone: &Expr) -> Operand {
        let source = self.place(source);
        let origin = Origin::temporary(clone.span);
        let copy = match (&clone.ty, &source) {
            (Ty::Tensor(ty), Operand::View(view)) => {
                self.allocate_within_bounds(ty, view.extents.clone(), origin)
            }
            (ty, _) => self.allocate(ty, origin),
        };
        self.write(&copy, &source);
        self.read(&copy, &clone.ty, clone.span)
    }
}
