//! Loops. Every `for` becomes one that counts up by one.

use proc_macro2::Span;

use super::control::links;
use super::operand::Operand;
use super::{Builder, Jump};
use crate::ir::{Loop, Range, SiteKind, Stmt, Value};
use vx_program::program::{Block, Expr, LabelId, Level, Pattern, RangeLoop, Ty};
use vx_program::scalar::Scalar;

impl Builder<'_> {
    /// Builds a loop. If it is marked, so is every loop inside it.
    pub(super) fn unordered(
        &mut self,
        is_marked: bool,
        build: impl FnOnce(&mut Self) -> Operand,
    ) -> Operand {
        let outside = self.is_unordered;
        self.is_unordered |= is_marked;
        let result = build(self);
        self.is_unordered = outside;
        result
    }

    pub(super) fn for_(&mut self, each: &RangeLoop, whole: &Expr) -> Operand {
        self.landing(Jump::Break(each.label), whole, |this| {
            let (range, step) = this.range(each);
            let variable = step
                .as_ref()
                .map_or(range.counter, |step| step.results()[0]);
            this.frame
                .locals
                .insert(each.variable, Operand::Value(variable.into()));

            let outside = this.enclosing.len();
            let across = each
                .across
                .as_ref()
                .map(|across| this.enter(across, each, &range));
            let (body, ()) = this.nested(|this| {
                this.emit_all(step.into_iter().collect());
                this.iteration(each.label, &each.body, outside);
            });
            this.enclosing.truncate(outside);
            let span = this.frame.function[each.variable].span;
            if each.stages > 1 && this.level() != Some(Level::Blocks) {
                let message = "only a loop in block code can be pipelined";
                let help = "put it inside the `across blocks` loop, and outside any loop across subgroups or lanes";
                this.misuse::<()>(span, message, help);
            }
            this.emit(Stmt::For(Loop {
                range,
                across,
                is_unordered: this.is_unordered,
                stages: each.stages,
                body,
                span,
            }));
            Operand::UNIT
        })
    }

    pub(super) fn for_each_item(
        &mut self,
        label: LabelId,
        pattern: &Pattern,
        items: &Expr,
        body: &Block,
        whole: &Expr,
    ) -> Operand {
        let &Ty::Array { len: Some(len), .. } = items.ty.peeled() else {
            return Operand::Nothing;
        };
        self.landing(Jump::Break(label), whole, |this| {
            let array = this.operand(items);
            this.counted(Value::usize(len), |this, index| {
                this.matches(pattern, &array.at(&index, pattern.span));
                this.iteration(label, body, this.enclosing.len());
            });
            Operand::UNIT
        })
    }

    pub(super) fn while_(
        &mut self,
        label: LabelId,
        condition: Option<&Expr>,
        body: &Block,
        whole: &Expr,
    ) -> Operand {
        self.landing(Jump::Break(label), whole, |this| {
            let (stmts, ()) = this.nested(|this| {
                for condition in condition.into_iter().flat_map(links) {
                    let goes_on = this.scalar(condition);
                    let (leave, _) =
                        this.nested(|this| this.jump(Jump::Break(label), None, condition.span));
                    this.branch(goes_on.not(), leave, Vec::new(), condition.span);
                }
                this.iteration(label, body, this.enclosing.len());
            });
            if this.is_unordered {
                let block = this.frame.exits[&Jump::Break(label)].label;
                this.intents.unordered.insert(block);
            }
            this.emit(Stmt::Repeat(stmts));
            Operand::Nothing
        })
    }

    /// A loop of the compiler's own, over `0..count`.
    pub(super) fn counted(&mut self, count: Value, body: impl FnOnce(&mut Self, Value)) {
        let range = self.symbols.range("element", count);
        let (body, ()) = self.nested(|this| body(this, range.counter.into()));
        self.emit(Stmt::For(Loop {
            range,
            across: None,
            is_unordered: self.is_unordered,
            stages: 1,
            body,
            span: Span::call_site(),
        }));
    }

    fn iteration(&mut self, label: LabelId, body: &Block, across_depth: usize) {
        self.landing_of(
            Jump::Continue(label),
            &Ty::UNIT,
            body.span,
            across_depth,
            |this| this.block(body),
        );
    }

    /// The range to count over and, where its counter is not the loop's variable, what binds that.
    fn range(&mut self, each: &RangeLoop) -> (Range, Option<Stmt>) {
        let name = &self.frame.function[each.variable].name;
        let mut interval = self.interval(&each.start, &each.end, each.inclusive);
        let variable = self.symbols.var(name, interval.start.ty());
        let is_plain = !each.reversed && each.step.is_none();
        if is_plain {
            interval.exclude_a_constant_end();
        }
        if is_plain && !interval.inclusive {
            let plain = Range {
                counter: variable,
                start: interval.start,
                end: interval.end,
            };
            return (plain, None);
        }

        let step = each
            .step
            .as_ref()
            .map_or(Value::usize(1), |step| self.step(step));
        let count = self.named("count", interval.count(&step));
        let counter = self.symbols.var("iteration", Scalar::Usize);
        let steps = match each.reversed {
            true => self
                .named("last", interval.steps(&step))
                .minus(&counter.into()),
            false => counter.into(),
        };
        (
            Range::up_to(counter, count),
            Some(interval.bind(variable, &steps.times(&step))),
        )
    }

    fn step(&mut self, step: &Expr) -> Value {
        let value = self.scalar(step);
        let value = self.named("step", value);
        let kind = SiteKind::Assert {
            message: "`step_by` needs a step of at least 1".into(),
        };
        self.check(value.differs(&value.like(0)), kind, Vec::new(), step.span);
        value
    }
}
