//! Loops, and the ranges that they count over.

use syn::spanned::Spanned;

use super::coerce::Role;
use super::expr::{first_token, unparenthesised};
use super::{ANY, BOOL, Body, USIZE};
use vx_program::diagnostic::Code;
use vx_program::program::{
    Across, Block, Constants, Expr, ExprKind, Level, Local, LocalId, Pattern, PatternKind,
    RangeLoop, Ty,
};
use vx_program::suggest::one_of;
use vx_program::syntax::Form;

/// `(start..end).step_by(step).rev()`, where either call may be absent.
struct WrittenRange<'s> {
    start: &'s syn::Expr,
    end: &'s syn::Expr,
    inclusive: bool,
    step: Option<&'s syn::Expr>,
    reversed: bool,
}

impl<'s> WrittenRange<'s> {
    fn read(node: &'s syn::Expr) -> Option<Self> {
        match unparenthesised(node) {
            syn::Expr::Range(range) => Some(Self {
                start: range.start.as_ref()?,
                end: range.end.as_ref()?,
                inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)),
                step: None,
                reversed: false,
            }),
            syn::Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => {
                Self::read(&call.receiver).map(|range| Self {
                    reversed: !range.reversed,
                    ..range
                })
            }
            syn::Expr::MethodCall(call) if call.method == "step_by" && call.args.len() == 1 => {
                let range = Self::read(&call.receiver)
                    .filter(|range| !range.reversed && range.step.is_none())?;
                Some(Self {
                    step: call.args.first(),
                    ..range
                })
            }
            _ => None,
        }
    }
}

impl Body<'_, '_> {
    pub(super) fn for_(&mut self, written: &syn::ExprForLoop) -> Expr {
        let across = self.across(written);
        if self.is_device()
            && let Some(args) = self.as_tiles(&written.expr)
        {
            return self.tile_nest(written, &args, across);
        }
        let is_variable = matches!(&*written.pat, syn::Pat::Ident(_) | syn::Pat::Wild(_));
        let kind = match WrittenRange::read(&written.expr).filter(|_| is_variable) {
            Some(range) => ExprKind::For(Box::new(self.range_loop(written, range, across))),
            None => self.for_each(written, across.is_some()),
        };
        self.make(kind, Ty::UNIT, written.for_token.span)
    }

    fn range_loop(
        &mut self,
        written: &syn::ExprForLoop,
        range: WrittenRange,
        across: Option<Across>,
    ) -> RangeLoop {
        let start = self.expr(range.start, ANY);
        let end = self.check(range.end, &start.ty, Role::Operand);
        let step = range
            .step
            .map(|step| self.check(step, &USIZE, Role::Argument));
        let ty = if end.ty == Ty::Unknown {
            Ty::Unknown
        } else {
            self.infer.resolve(&start.ty)
        };
        if matches!(ty, Ty::Scalar(scalar) if !scalar.is_int())
            || !super::operator::is_scalar(&ty) && ty != Ty::Unknown
        {
            let message = format!(
                "a range counts integers, and this is `{}`",
                self.describe(&ty)
            );
            self.device_error(
                Code::E3004,
                start.span,
                message,
                "count with an integer, and convert it in the loop",
            );
        }
        let (label, _, (variable, body)) =
            self.target(written.label.as_ref(), true, &Ty::UNIT, |this| {
                let pattern = this.irrefutable(&written.pat, &ty);
                (this.loop_variable(&pattern), this.loop_body(&written.body))
            });
        RangeLoop {
            label,
            variable,
            start,
            end,
            inclusive: range.inclusive,
            step,
            reversed: range.reversed,
            across,
            stages: self.stages(written),
            is_unordered: self.is_unordered(&written.attrs),
            body,
        }
    }

    /// Of a pattern that is a name or a `_`.
    pub(super) fn loop_variable(&mut self, pattern: &Pattern) -> LocalId {
        let PatternKind::Binding(variable) = pattern.kind else {
            return self.scope.add(Local {
                is_temporary: false,
                name: "_".into(),
                span: pattern.span,
                ty: pattern.ty.clone(),
                mutable: false,
            });
        };
        if self.scope[variable].mutable {
            self.unsupported(
                self.scope[variable].span,
                "change the variable of a `for` loop",
                "copy it with `let mut`",
            );
        }
        variable
    }

    fn for_each(&mut self, written: &syn::ExprForLoop, is_across: bool) -> ExprKind {
        let (span, help) = (
            first_token(&written.expr),
            "write `for i in a..b`, which `.step_by(n)` and then `.rev()` may follow",
        );
        let errors_before = self.errors;
        let items = match (self.is_device(), unparenthesised(&written.expr)) {
            (false, _) => self.expr(&written.expr, ANY),
            (true, syn::Expr::MethodCall(call)) if call.method == "iter" => {
                let array = self.expr(&call.receiver, ANY);
                match self.method(&array, &call.method) {
                    Some(_) => self.expr(&written.expr, ANY),
                    None => self.borrow_receiver(array, false),
                }
            }
            (true, syn::Expr::MethodCall(call))
                if call.method == "clone"
                    || !self.typer.names.members_named(&call.method).is_empty() =>
            {
                self.expr(&written.expr, ANY)
            }
            (true, syn::Expr::MethodCall(_) | syn::Expr::Range(_)) => {
                self.foreign(Vec::new(), Ty::Unknown, span)
            }
            (true, _) => self.expr(&written.expr, ANY),
        };
        if self.stages(written) > 1 {
            self.device_error(
                Code::E6032,
                span,
                "a pipelined loop runs over a range",
                help,
            );
        }
        if is_across {
            self.device_error(
                Code::E6032,
                span,
                "an `across` loop runs over a range",
                help,
            );
        } else if !matches!(items.ty.peeled(), Ty::Array { len: Some(_), .. })
            && self.errors == errors_before
        {
            self.unsupported(
                span,
                "loop over anything but a range, an array or `vx::tiles`",
                help,
            );
        }
        let item = item_type(&items.ty).unwrap_or(Ty::Unknown);
        let (label, _, (pattern, body)) =
            self.target(written.label.as_ref(), true, &Ty::UNIT, |this| {
                (
                    this.pattern(&written.pat, &item),
                    this.loop_body(&written.body),
                )
            });
        ExprKind::ForEach {
            label,
            pattern,
            items: Box::new(items),
            is_unordered: self.is_unordered(&written.attrs),
            body,
        }
    }

    /// A function that runs anywhere may bear the attribute. On the host it keeps its order.
    pub(super) fn is_unordered(&mut self, attrs: &[syn::Attribute]) -> bool {
        let is_it = |attr: &&syn::Attribute| matches!(Form::read(attr), Some(Ok(Form::Unordered)));
        let Some(attr) = attrs.iter().find(is_it) else {
            return false;
        };
        if !self.is_device() && !self.env.runs_anywhere {
            self.error(
                Code::E6032,
                attr.path().span(),
                "`#[unordered]` lets a device reorder a loop, and this is host code",
                "remove it, or move it to a loop in a kernel or a `spawn_on` region",
            );
        }
        true
    }

    pub(super) fn stages(&mut self, written: &syn::ExprForLoop) -> u32 {
        const MOST: i128 = 16;
        let forms = self.typer.forms(&written.attrs);
        let Some(Form::Pipeline(stages)) = forms.first() else {
            return 1;
        };
        let errors_before = self.errors;
        let count = self.integer(stages);
        let (message, help) = match Constants::default().integer(&count) {
            _ if !self.is_device() => (
                "`pipeline` runs a block's copies ahead, and this is host code".to_owned(),
                "remove it, or move it to a loop in a kernel or a `spawn_on` region",
            ),
            Some(count @ 1..=MOST) => return count as u32,
            _ if self.errors > errors_before || !self.is_final() => return 1,
            _ => (
                format!("the number of stages must be a constant from 1 to {MOST}"),
                "write a literal, or name a `const`",
            ),
        };
        self.error(Code::E6032, count.span, message, help);
        1
    }

    fn across(&mut self, written: &syn::ExprForLoop) -> Option<Across> {
        let forms = self.typer.forms(&written.attrs);
        let Some(Form::Across { level, width }) = forms.first() else {
            return None;
        };
        let span = level.span();
        if !self.is_device() {
            let message = "`across` shares a loop out on a device, and this is host code";
            self.error(
                Code::E6032,
                span,
                message,
                "move the loop into a kernel or a `spawn_on` region",
            );
            return None;
        }
        let level = match level.to_string().as_str() {
            "blocks" => Level::Blocks,
            "subgroups" => Level::Subgroups,
            "lanes" => Level::Lanes,
            other => {
                self.error(
                    Code::E6032,
                    span,
                    format!("`{other}` is not a level"),
                    one_of(other, &["blocks", "subgroups", "lanes"]),
                );
                return None;
            }
        };
        let width = width.as_ref().map(|width| self.integer(width));
        Some(Across { level, width, span })
    }

    /// An integer of any type.
    pub(super) fn integer(&mut self, node: &syn::Expr) -> Expr {
        let value = self.operand(node, ANY);
        if !matches!(value.ty, Ty::Scalar(scalar) if scalar.is_int()) && self.is_final() {
            self.require(&value, &USIZE, Role::Argument);
        }
        value
    }

    pub(super) fn while_(&mut self, written: &syn::ExprWhile) -> Expr {
        let (label, _, (condition, body)) =
            self.target(written.label.as_ref(), true, &Ty::UNIT, |this| {
                (
                    Some(Box::new(this.check(&written.cond, &BOOL, Role::Operand))),
                    this.loop_body(&written.body),
                )
            });
        let is_unordered = self.is_unordered(&written.attrs);
        self.make(
            ExprKind::While {
                label,
                condition,
                is_unordered,
                body,
            },
            Ty::UNIT,
            written.while_token.span,
        )
    }

    pub(super) fn loop_(&mut self, written: &syn::ExprLoop, expected: &Ty) -> Expr {
        let (label, ty, body) = self.target(written.label.as_ref(), true, expected, |this| {
            this.loop_body(&written.body)
        });
        let is_unordered = self.is_unordered(&written.attrs);
        self.make(
            ExprKind::While {
                label,
                condition: None,
                is_unordered,
                body,
            },
            ty,
            written.loop_token.span,
        )
    }

    pub(super) fn loop_body(&mut self, body: &syn::Block) -> Block {
        self.block_of_type(body, &Ty::UNIT, Role::Branch)
    }
}

/// What a loop over a value of this type is given. An iterator is typed as a slice of its items.
pub fn item_type(items: &Ty) -> Option<Ty> {
    match (items, items.peeled()) {
        (Ty::Ref { mutable, .. }, Ty::Array { item, .. }) => {
            Some(Ty::reference(*mutable, (**item).clone()))
        }
        (Ty::Array { item, .. }, _) => Some((**item).clone()),
        _ => None,
    }
}
