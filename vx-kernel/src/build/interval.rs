//! The ranges of loops, reductions and views. Nothing here wraps, whatever their ends are.

use super::Builder;
use crate::ir::{Range, Stmt, Value, Var};
use vx_program::program::Expr;
use vx_program::scalar::Scalar;

/// `start..end` or `start..=end`.
pub struct Interval {
    pub start: Value,
    pub end: Value,
    pub inclusive: bool,
}

impl Builder<'_> {
    /// With its ends as variables or constants.
    pub(super) fn interval(&mut self, start: &Expr, end: &Expr, inclusive: bool) -> Interval {
        let (start, end) = (self.scalar(start), self.scalar(end));
        Interval {
            start: self.named("start", start),
            end: self.named("end", end),
            inclusive,
        }
    }
}

impl Interval {
    /// `a..=7` becomes `a..8`.
    pub fn exclude_a_constant_end(&mut self) {
        let past = self.end.as_int().map(|end| end + 1);
        if let Some(past) = past.filter(|it| self.inclusive && self.end.ty().range().contains(it)) {
            (self.end, self.inclusive) = (self.end.like(past), false);
        }
    }

    /// How many values a walk in steps of `step` meets, as a `usize`.
    ///
    /// A count of 2^64 is given as one less. No loop lives to tell the difference.
    pub fn count(&self, step: &Value) -> Value {
        if !self.inclusive {
            return self.width().div_ceil(step);
        }
        let mut steps = self.steps(step);
        if self.start.ty().bits() == Scalar::Usize.bits() {
            steps = steps.min(&Value::usize(u64::MAX - 1));
        }
        self.start
            .at_most(&self.end)
            .select(&steps.plus(&Value::usize(1)), &Value::usize(0))
    }

    /// How many steps lead to the last of those values, if there are any.
    pub fn steps(&self, step: &Value) -> Value {
        if self.inclusive {
            self.width().over(step)
        } else {
            self.count(step).minus(&Value::usize(1))
        }
    }

    /// Binds `var` to the value that lies `offset` past the start, which must be in the interval.
    pub fn bind(&self, var: Var, offset: &Value) -> Stmt {
        Stmt::Step {
            var,
            value: self.start.plus(&offset.cast(var.ty)),
            low: self.start.clone(),
            high: self.end.minus(&self.end.like(!self.inclusive)),
        }
    }

    fn width(&self) -> Value {
        Range::distance(&self.start, &self.end)
    }
}
