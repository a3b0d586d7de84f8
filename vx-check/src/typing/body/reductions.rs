//! The `lanes::` reductions over a range, and their closures.

use super::call::Call;
use super::coerce::Role;
use super::control::Enclosing;
use super::expr::unparenthesised;
use super::operator::{is_scalar, scalar_hint};
use super::routines::{Refused, Typed};
use super::{ANY, BOOL, Body};
use vx_program::program::{Expr, ExprKind, Intrinsic, Pattern, Reduction, Ty};
use vx_program::scalar::Scalar;

/// The range of a reduction.
struct Positions {
    start: Expr,
    end: Expr,
    inclusive: bool,
    ty: Ty,
}

struct Closure {
    params: Vec<Pattern>,
    body: Expr,
}

impl Body<'_, '_> {
    pub(super) fn reduce_range(
        &mut self,
        reduction: Reduction,
        is_unordered: bool,
        call: &Call,
    ) -> Typed {
        let [range, closure] = call.args[..] else {
            return Err(Refused);
        };
        let positions = self.positions(range)?;
        let hint = match (reduction, call.expected) {
            (Reduction::Argmax, _) => ANY,
            (Reduction::Any | Reduction::All | Reduction::Ballot, _) => &BOOL,
            (_, tuple @ Ty::Tuple(_)) => tuple,
            (_, expected) => scalar_hint(expected),
        };
        let value = self.reduction_closure(closure, &[&positions.ty], hint)?;
        let body = &value.body;
        let ty = match reduction {
            Reduction::Argmax if is_scalar(&body.ty) && body.ty != BOOL => positions.ty,
            Reduction::Argmax => return Err(Refused),
            Reduction::Any | Reduction::All | Reduction::Ballot => {
                self.require(body, &BOOL, Role::Result);
                match reduction {
                    Reduction::Ballot => Ty::Scalar(Scalar::U32),
                    _ => BOOL,
                }
            }
            Reduction::Sum | Reduction::Min | Reduction::Max => body.ty.clone(),
        };
        let intrinsic = Intrinsic::ReduceRange {
            reduction,
            inclusive: positions.inclusive,
            is_unordered,
        };
        let operands = vec![
            positions.start,
            positions.end,
            self.closure_operand(value, call),
        ];
        Ok((intrinsic, operands, ty))
    }

    pub(super) fn reduce_with(&mut self, call: &Call) -> Typed {
        let [range, identity, value, combine] = call.args[..] else {
            return Err(Refused);
        };
        let positions = self.positions(range)?;
        let identity = self.expr(identity, call.expected);
        let identity = self.through_references(identity);
        let value = self.reduction_closure(value, &[&positions.ty], &identity.ty)?;
        self.require(&value.body, &identity.ty, Role::Result);
        let ty = self.infer.resolve(&identity.ty);
        let combine = self.reduction_closure(combine, &[&ty, &ty], &ty)?;
        self.require(&combine.body, &ty, Role::Result);

        let [value, combine] = [value, combine].map(|closure| self.closure_operand(closure, call));
        let intrinsic = Intrinsic::ReduceWith {
            inclusive: positions.inclusive,
        };
        let operands = vec![positions.start, positions.end, identity, value, combine];
        Ok((intrinsic, operands, self.infer.resolve(&ty)))
    }

    fn positions(&mut self, node: &syn::Expr) -> Result<Positions, Refused> {
        let syn::Expr::Range(range) = unparenthesised(node) else {
            return Err(Refused);
        };
        let (mut start, Some(end)) = self.range_ends(range) else {
            return Err(Refused);
        };
        if range.start.is_none() {
            start.ty = end.ty.clone();
        }
        self.require(&end, &start.ty, Role::Operand);
        Ok(Positions {
            ty: self.infer.resolve(&start.ty),
            start,
            end,
            inclusive: super::views::is_inclusive(range),
        })
    }

    fn reduction_closure(
        &mut self,
        node: &syn::Expr,
        inputs: &[&Ty],
        hint: &Ty,
    ) -> Result<Closure, Refused> {
        let written = match unparenthesised(node) {
            syn::Expr::Closure(closure) if closure.inputs.len() == inputs.len() => closure,
            _ => return Err(Refused),
        };
        let typed = |this: &mut Self| {
            let params = written.inputs.iter().zip(inputs);
            let params = params.map(|(param, ty)| this.irrefutable(param, ty));
            let params = params.collect();
            let body = match &written.output {
                syn::ReturnType::Type(_, ty) => {
                    let ty = this.typer.ty(ty, &this.env);
                    this.check(&written.body, &ty, Role::Result)
                }
                syn::ReturnType::Default => this.expr(&written.body, hint),
            };
            let body = this.through_references(body);
            Closure { params, body }
        };
        let (_, mut closure) = self.within(Enclosing::Closure, |this| this.scoped(typed));
        for (param, ty) in closure.params.iter().zip(inputs) {
            let argument = self.make(ExprKind::Foreign(Vec::new()), (*ty).clone(), param.span);
            self.require(&argument, &param.ty, Role::Argument);
        }

        let mut returned = Vec::new();
        closure.body.walk(&mut |expr| match &expr.kind {
            ExprKind::Return(Some(value)) => returned.push((**value).clone()),
            ExprKind::Return(None) => {
                returned.push(self.make(ExprKind::Aggregate(Vec::new()), Ty::UNIT, expr.span))
            }
            _ => {}
        });
        for value in returned {
            closure.body.ty = self.join(closure.body.ty.clone(), &value, ANY);
        }
        Ok(closure)
    }

    fn closure_operand(&mut self, closure: Closure, call: &Call) -> Expr {
        let kind = ExprKind::Closure {
            params: closure.params,
            body: Box::new(closure.body),
            is_move: false,
        };
        self.make(kind, Ty::UNIT, call.span)
    }
}
