//! Branches, jumps and closures.

use proc_macro2::Span;

use super::coerce::Role;
use super::{ANY, BOOL, Body};
use vx_program::diagnostic::Code;
use vx_program::program::{Arm, Block, Expr, ExprKind, LabelId, LocalId, Ty};
use vx_program::syntax::Context;

/// What a jump may land on, or be stopped by.
pub enum Enclosing {
    Target(Target),
    Closure,
    /// A device region that is not the whole body of a kernel.
    Region,
    Tasks {
        first_local: LocalId,
        /// The type of the `Err` with which a join can leave it.
        error: Option<Ty>,
    },
    Task {
        first_local: LocalId,
    },
}

/// A loop or a labelled block.
pub struct Target {
    id: LabelId,
    name: Option<syn::Ident>,
    is_loop: bool,
    expected: Ty,
    /// That of the values which `break`s have given it so far.
    ty: Ty,
}

impl Body<'_, '_> {
    pub(super) fn if_(&mut self, written: &syn::ExprIf, expected: &Ty) -> Expr {
        let span = written.if_token.span;
        let (condition, (then, mut ty)) = self.scoped(|this| {
            (
                Box::new(this.check(&written.cond, &BOOL, Role::Operand)),
                this.block(&written.then_branch, expected),
            )
        });
        let hint = if *expected == Ty::Unknown && ty != Ty::Never {
            ty.clone()
        } else {
            expected.clone()
        };
        let otherwise = written
            .else_branch
            .as_ref()
            .map(|(_, node)| Box::new(self.expr(node, &hint)));
        ty = match &otherwise {
            Some(otherwise) => self.join(ty, otherwise, expected),
            None if matches!(ty, Ty::Never | Ty::Unknown) || ty == Ty::UNIT => Ty::UNIT,
            None => {
                let message = format!(
                    "this `if` gives `{}`, but has no `else`",
                    self.describe(&ty)
                );
                self.device_error(
                    Code::E3007,
                    span,
                    message,
                    "add an `else` that gives one too",
                );
                ty
            }
        };
        self.make(
            ExprKind::If {
                condition,
                then,
                otherwise,
            },
            ty,
            span,
        )
    }

    pub(super) fn matches(&mut self, test: &syn::ExprLet) -> Expr {
        let value = Box::new(self.expr(&test.expr, ANY));
        let pattern = self.pattern(&test.pat, &value.ty);
        self.make(
            ExprKind::Matches { pattern, value },
            BOOL,
            test.let_token.span,
        )
    }

    pub(super) fn match_(&mut self, written: &syn::ExprMatch, expected: &Ty) -> Expr {
        let (value, span) = (
            Box::new(self.expr(&written.expr, ANY)),
            written.match_token.span,
        );
        let errors_before = self.errors;
        let mut ty = Ty::Never;
        let mut arms = Vec::new();
        for (arm, pattern) in written
            .arms
            .iter()
            .flat_map(|arm| {
                self.alternatives_of(&arm.pat)
                    .into_iter()
                    .map(move |it| (arm, it))
            })
            .collect::<Vec<_>>()
        {
            let arm = self.scoped(|this| Arm {
                pattern: this.pattern(pattern, &value.ty),
                guard: arm
                    .guard
                    .as_ref()
                    .map(|(_, guard)| this.check(guard, &BOOL, Role::Operand)),
                body: this.branch(&arm.body, expected),
            });
            ty = self.join(ty, &arm.body, expected);
            arms.push(arm);
        }
        if self.errors == errors_before {
            let unguarded = arms
                .iter()
                .filter(|arm| arm.guard.is_none())
                .map(|arm| &arm.pattern);
            self.require_exhaustive(unguarded.collect(), span, "end it with an arm for `_`");
        }
        self.make(ExprKind::Match { value, arms }, ty, span)
    }

    pub(super) fn labelled(
        &mut self,
        label: &syn::Label,
        written: &syn::Block,
        expected: &Ty,
    ) -> Expr {
        let (id, broken, (block, ty)) = self.target(Some(label), false, expected, |this| {
            this.block(written, expected)
        });
        let span = label.name.ident.span();
        let block = self.make(ExprKind::Labelled(id, block), ty, span);
        Expr {
            ty: self.join(broken, &block, expected),
            ..block
        }
    }

    pub(super) fn label(&mut self) -> LabelId {
        self.labels += 1;
        LabelId(self.labels - 1)
    }

    /// Types the inside of a loop or a labelled block. Also gives the type that `break`s give it.
    pub(super) fn target<T>(
        &mut self,
        label: Option<&syn::Label>,
        is_loop: bool,
        expected: &Ty,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> (LabelId, Ty, T) {
        let id = self.label();
        let target = Target {
            id,
            name: label.map(|label| label.name.ident.clone()),
            is_loop,
            expected: expected.clone(),
            ty: Ty::Never,
        };
        match self.within(Enclosing::Target(target), |this| this.scoped(inside)) {
            (Some(Enclosing::Target(target)), inside) => (id, target.ty, inside),
            (_, inside) => (id, Ty::Unknown, inside),
        }
    }

    pub(super) fn within<T>(
        &mut self,
        enclosing: Enclosing,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> (Option<Enclosing>, T) {
        self.enclosing.push(enclosing);
        let inside = inside(self);
        (self.enclosing.pop(), inside)
    }

    /// The depth of the loop or block that a `break` or `continue` goes to.
    fn find_target(
        &mut self,
        keyword: &str,
        label: Option<&syn::Lifetime>,
        span: Span,
    ) -> Option<usize> {
        let is_named = |target: &Target, label: &syn::Lifetime| {
            target.name.as_ref().is_some_and(|name| {
                *name == label.ident && Context::of(name.span()) == Context::of(label.ident.span())
            })
        };
        if let Some(label) = label {
            let is_target = |it: &&Enclosing| matches!(it, Enclosing::Target(target) if is_named(target, label));
            if self.enclosing.iter().filter(is_target).count() > 1 {
                self.note_shadowing(&label.ident);
            }
        }
        let depth = self
            .enclosing
            .iter()
            .rposition(|enclosing| match enclosing {
                Enclosing::Target(target) if let Some(label) = label => {
                    is_named(target, label) && (target.is_loop || keyword == "break")
                }
                Enclosing::Target(target) => target.is_loop,
                _ => false,
            });
        match depth {
            Some(depth) => self.may_leave(depth, keyword, span).then_some(depth),
            None => {
                self.device_error(
                    Code::E1001,
                    span,
                    format!("this `{keyword}` has no loop to go to"),
                    "put it inside one",
                );
                None
            }
        }
    }

    /// Whether a jump may leave all that lies deeper than `depth`.
    fn may_leave(&mut self, depth: usize, keyword: &str, span: Span) -> bool {
        let is_barrier = |it: &&Enclosing| {
            matches!(
                it,
                Enclosing::Closure | Enclosing::Region | Enclosing::Task { .. }
            )
        };
        let (code, place, help) = match self.enclosing[depth..].iter().rfind(is_barrier) {
            Some(Enclosing::Task { .. }) => (
                Code::E3058,
                "task",
                "let the task end with a value, and decide after its `join()`",
            ),
            Some(Enclosing::Region) => (
                Code::E6032,
                "region",
                "put the rest of the region under an `if`",
            ),
            Some(_) => {
                self.device_error(
                    Code::E1001,
                    span,
                    format!("`{keyword}` cannot leave a closure"),
                    "give a value from it, and decide outside",
                );
                return false;
            }
            None => return true,
        };
        self.error(
            code,
            span,
            format!("`{keyword}` cannot leave a {place}"),
            help,
        );
        false
    }

    fn target_at(&mut self, depth: Option<usize>) -> Option<&mut Target> {
        match &mut self.enclosing[depth?] {
            Enclosing::Target(target) => Some(target),
            _ => None,
        }
    }

    /// To the checks, a `return` in a task of Vx source leaves a block around the task's body.
    pub(super) fn task_body(&mut self, written: &syn::Block) -> (Block, Ty) {
        let (id, returned, (block, ty)) =
            self.target(None, false, ANY, |this| this.block(written, ANY));
        if returned == Ty::Never {
            return (block, ty);
        }
        let span = block.span;
        let mut body = self.make(ExprKind::Labelled(id, block), ty, span);
        body.ty = self.join(returned, &body, ANY);
        let ty = body.ty.clone();
        let (stmts, tail) = (Vec::new(), Some(Box::new(body)));
        (Block { stmts, tail, span }, ty)
    }

    pub(super) fn break_(&mut self, jump: &syn::ExprBreak) -> Expr {
        let span = jump.break_token.span;
        let depth = self.find_target("break", jump.label.as_ref(), span);
        self.break_to(depth, jump.expr.as_deref(), span)
    }

    fn break_to(&mut self, depth: Option<usize>, value: Option<&syn::Expr>, span: Span) -> Expr {
        let expected = self
            .target_at(depth)
            .map_or(Ty::Unknown, |target| target.expected.clone());
        let value = value.map(|value| self.branch(value, &expected));
        let Some(&mut Target { id, ref ty, .. }) = self.target_at(depth) else {
            return self.foreign(value.into_iter().collect(), Ty::Never, span);
        };
        let (so_far, unit) = (
            ty.clone(),
            Expr {
                kind: ExprKind::Aggregate(Vec::new()),
                ty: Ty::UNIT,
                span,
            },
        );
        let ty = self.join(so_far, value.as_ref().unwrap_or(&unit), &expected);
        if let Some(target) = self.target_at(depth) {
            target.ty = ty;
        }
        self.make(ExprKind::Break(id, value.map(Box::new)), Ty::Never, span)
    }

    pub(super) fn continue_(&mut self, jump: &syn::ExprContinue) -> Expr {
        let span = jump.continue_token.span;
        let depth = self.find_target("continue", jump.label.as_ref(), span);
        let kind = self
            .target_at(depth)
            .map_or(ExprKind::Foreign(Vec::new()), |target| {
                ExprKind::Continue(target.id)
            });
        self.make(kind, Ty::Never, span)
    }

    /// The type that a `return` here must give, if that is known.
    pub(super) fn returned_type(&self) -> Ty {
        let closure = self
            .enclosing
            .iter()
            .rposition(|it| matches!(it, Enclosing::Closure));
        match (closure, &self.closure_result) {
            (None, _) => self.result.clone(),
            (Some(depth), Some((at, ty))) if depth == *at => ty.clone(),
            _ => Ty::Unknown,
        }
    }

    pub(super) fn return_(&mut self, jump: &syn::ExprReturn) -> Expr {
        let span = jump.return_token.span;
        let is_crossed =
            |it: &Enclosing| matches!(it, Enclosing::Target(_) | Enclosing::Tasks { .. });
        if let Some(depth) = self.enclosing.iter().rposition(|it| !is_crossed(it))
            && matches!(self.enclosing[depth], Enclosing::Task { .. })
            && self.is_vx_source()
        {
            return self.break_to(Some(depth + 1), jump.expr.as_deref(), span);
        }
        self.leave_with(jump.expr.as_deref(), "return", span)
    }

    /// Leaves the function or the closure. `word` is what the source has.
    fn leave_with(&mut self, value: Option<&syn::Expr>, word: &str, span: Span) -> Expr {
        let closure = self
            .enclosing
            .iter()
            .rposition(|enclosing| matches!(enclosing, Enclosing::Closure));
        let may_leave = self.may_leave(closure.map_or(0, |depth| depth + 1), word, span);
        let result = if may_leave {
            self.returned_type()
        } else {
            Ty::Unknown
        };
        let value = value.map(|value| Box::new(self.check(value, &result, Role::Result)));
        if value.is_none() {
            self.require(
                &Expr {
                    kind: ExprKind::Aggregate(Vec::new()),
                    ty: Ty::UNIT,
                    span,
                },
                &result,
                Role::Result,
            );
        }
        self.make(ExprKind::Return(value), Ty::Never, span)
    }

    pub(super) fn try_(&mut self, attempt: &syn::ExprTry) -> Expr {
        let span = attempt.question_token.span;
        // It always leaves, so nothing tells the type of a value that it might give.
        if self.is_device() && is_failure(&attempt.expr) {
            return self.leave_with(Some(&attempt.expr), "?", span);
        }
        let value = self.expr(&attempt.expr, ANY);
        if self.is_device() {
            let closure = self
                .enclosing
                .iter()
                .rposition(|it| matches!(it, Enclosing::Closure));
            return match self.may_leave(closure.map_or(0, |depth| depth + 1), "?", span) {
                true => self.early_return(value, span),
                false => self.foreign(Vec::new(), Ty::Unknown, span),
            };
        }
        let ty = match &value.ty {
            Ty::Option(inner) | Ty::Result(inner, _) => (**inner).clone(),
            _ => Ty::Unknown,
        };
        self.make(ExprKind::Try(Box::new(value)), ty, span)
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure) -> Expr {
        let span = closure.or1_token.span;

        let (_, kind) = self.within(Enclosing::Closure, |this| {
            this.scoped(|this| {
                let params = closure
                    .inputs
                    .iter()
                    .map(|param| this.pattern(param, ANY))
                    .collect();
                let result = match &closure.output {
                    syn::ReturnType::Type(_, ty) => this.typer.ty(ty, &this.env),
                    syn::ReturnType::Default => Ty::Unknown,
                };
                let body = Box::new(this.check(&closure.body, &result, Role::Result));
                ExprKind::Closure {
                    params,
                    body,
                    is_move: closure.capture.is_some(),
                }
            })
        });
        self.make(kind, Ty::Unknown, span)
    }

    /// Like a closure, it runs later or never.
    pub(super) fn async_block(&mut self, written: &syn::ExprAsync) -> Expr {
        let span = written.async_token.span;
        self.unsupported(span, "be `async`", "remove it");
        let (_, body) = self.within(Enclosing::Closure, |this| {
            Box::new(this.plain_block(&written.block, ANY))
        });
        self.make(
            ExprKind::Closure {
                params: Vec::new(),
                body,
                is_move: written.capture.is_some(),
            },
            Ty::Unknown,
            span,
        )
    }
}

/// Whether it is `Err(..)` or `None`, as written.
fn is_failure(node: &syn::Expr) -> bool {
    let is = |node: &syn::Expr, name| matches!(node, syn::Expr::Path(it) if it.path.is_ident(name));
    is(node, "None") || matches!(node, syn::Expr::Call(call) if is(&call.func, "Err"))
}
