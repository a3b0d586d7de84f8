//! Function bodies: from syntax to typed expressions.
//!
//! Device code is typed in full, and each fault in it is reported here. In host code the same rules
//! only follow what the checks need: a mismatch is left to rustc, and what cannot be followed is
//! [`ExprKind::Foreign`].

mod aggregate;
mod array_fn;
mod assignment;
mod atomics;
mod block;
mod bounds;
mod builtin;
mod bytes;
mod call;
mod captures;
mod checked;
mod clones;
mod closures;
mod coerce;
mod control;
mod enums;
mod exchanges;
mod exhaustive;
mod expr;
mod futures;
mod generic_arguments;
mod host_constants;
mod host_methods;
mod host_views;
mod literal;
mod loops;
mod macros;
mod member;
mod method;
mod operator;
mod options;
mod overloads;
mod ownership;
mod path;
mod pattern;
mod place;
mod print;
mod recasts;
mod reductions;
mod region;
mod routines;
mod scope;
mod task_captures;
mod tasks;
mod temporaries;
mod tensor;
mod tiles;
mod views;

use proc_macro2::{LineColumn, Span};

pub use region::has_region;

use super::constants::NoSize;
use super::infer::{Inference, Kind};
use super::instances::{Signature, param_type};
use super::names::FnItem;
use super::{Assumption, Env, FunctionEdits, NodeId, Typer};
use bounds::Bounds;
use coerce::Role;
use control::Enclosing;
use scope::Scope;
use vx_program::diagnostic::{Code, Diagnostic};
use vx_program::program::{ConstFn, Expr, ExprKind, Function, LocalId, Pattern, Ty};
use vx_program::scalar::Scalar;
use vx_program::syntax::Syntax;

const USIZE: Ty = Ty::Scalar(Scalar::Usize);
const BOOL: Ty = Ty::Scalar(Scalar::Bool);

/// Stands for the expected type where nothing is expected.
const ANY: &Ty = &Ty::Unknown;

pub fn type_function(
    typer: &mut Typer,
    item: FnItem,
    signature: &Signature,
) -> (Function, FunctionEdits) {
    let mut first = Body::new(typer, &signature.env, Inference::default());
    first.function(item, signature);
    let solved = first.infer.solved(typer);
    let mut second = Body::new(typer, &signature.env, solved);
    let function = second.function(item, signature);
    (function, second.edits)
}

/// Types the value of a constant or a size. It reports nothing: folding says what is not constant.
pub fn type_constant(
    typer: &mut Typer,
    value: &syn::Expr,
    ty: &Ty,
    env: &Env,
) -> Result<Expr, NoSize> {
    let mut first = Body::new(typer, env, Inference::default());
    first.constant = Some(Ok(()));
    first.check(value, ty, Role::Value);
    let solved = first.infer.solved(typer);
    let mut second = Body::new(typer, env, solved);
    second.constant = Some(Ok(()));
    let typed = second.check(value, ty, Role::Value);
    second.constant.unwrap_or(Ok(())).map(|()| typed)
}

/// The same for a `const fn` that a constant calls.
pub fn type_const_fn(typer: &mut Typer, item: FnItem, signature: &Signature) -> Option<ConstFn> {
    let mut first = Body::new(typer, &signature.env, Inference::default());
    first.constant = Some(Ok(()));
    first.function(item, signature);
    let solved = first.infer.solved(typer);
    let mut second = Body::new(typer, &signature.env, solved);
    second.constant = Some(Ok(()));
    let Function { params, body, .. } = second.function(item, signature);
    second.constant?.ok().map(|()| ConstFn { params, body })
}

struct Body<'t, 'a> {
    typer: &'t mut Typer<'a>,
    env: Env,
    infer: Inference,
    scope: Scope,
    bounds: Bounds,
    edits: FunctionEdits,
    views: host_views::HostViews,
    /// Outermost first.
    enclosing: Vec<Enclosing>,
    labels: usize,
    result: Ty,
    /// The type that the innermost closure of device code gives, and its depth in `enclosing`.
    closure_result: Option<(usize, Ty)>,
    /// Set while the place of an assignment or of a mutable borrow is typed.
    written_places: Vec<NodeId>,
    /// Inside a device region, the first local that is its own.
    region_start: Option<LocalId>,
    is_unsafe: bool,
    /// Set while a constant is typed. It turns to `Err` if the constant can have no value.
    constant: Option<Result<(), NoSize>>,
    errors: usize,
    /// Where a member was last refused as ambiguous, which is then not also called unknown.
    undecided_at: Option<LineColumn>,
}

impl<'t, 'a> Body<'t, 'a> {
    fn new(typer: &'t mut Typer<'a>, env: &Env, infer: Inference) -> Self {
        Self {
            typer,
            env: env.clone(),
            infer,
            scope: Scope::default(),
            bounds: Bounds::default(),
            edits: FunctionEdits {
                arguments: env.arguments.clone(),
                ..FunctionEdits::default()
            },
            views: Default::default(),
            enclosing: Vec::new(),
            labels: 0,
            result: Ty::Unknown,
            closure_result: None,
            written_places: Vec::new(),
            region_start: None,
            is_unsafe: false,
            constant: None,
            errors: 0,
            undecided_at: None,
        }
    }

    fn function(&mut self, item: FnItem, signature: &Signature) -> Function {
        self.result = signature.result.clone();
        self.bounds = Bounds::of(self.typer.names, item, &signature.env);
        self.is_unsafe = item.sig.unsafety.is_some();
        for name in signature.env.extents.iter() {
            self.scope.declare(name, USIZE, false, self.env.scope);
        }
        let inputs = item.sig.inputs.iter().zip(&signature.params);
        let params: Vec<_> = inputs.map(|(input, ty)| self.param(input, ty)).collect();
        let checks = self.extent_checks(&signature.computed, &params);
        let mut body = match self.typer.kernel_args(item) {
            Some(kernel) => self.kernel_body(item, &kernel),
            None => self.block_of_type(item.block, &signature.result, Role::Result),
        };
        body.stmts.splice(..0, checks);
        Function {
            name: signature.name.clone(),
            span: item.sig.ident.span(),
            on: signature.env.on,
            is_instance: signature.env.arguments.is_instance(),
            is_entry_point: item.is_visible_outside(),
            is_generic: signature.env.arguments.any_opaque(),
            unseen_call: None,
            is_async: item.sig.asyncness.is_some(),
            is_built_elsewhere: false,
            params,
            result: signature.result.clone(),
            locals: std::mem::take(&mut self.scope).into_locals(),
            body,
            has_errors: self.errors > 0,
        }
    }

    fn param(&mut self, input: &syn::FnArg, ty: &Ty) -> Pattern {
        let pattern = match input {
            syn::FnArg::Typed(param) => self.irrefutable(&param.pat, ty),
            syn::FnArg::Receiver(receiver) => {
                let is_mutable = receiver.reference.is_none() && receiver.mutability.is_some();
                self.binding(&receiver.self_token.into(), ty, ty.clone(), is_mutable)
            }
        };
        let mut written = param_type(input);
        while let syn::Type::Reference(reference) = written {
            written = &reference.elem;
        }
        if matches!(written, syn::Type::ImplTrait(_) | syn::Type::TraitObject(_))
            && *ty.peeled() == Ty::Unknown
            && self.is_device()
        {
            self.unsupported(
                pattern.span,
                "take an `impl Trait` or a `dyn Trait`",
                "name a type parameter, as in `fn f<T: Trait>(value: &T)`",
            );
        } else {
            self.require_device_type(ty, pattern.span);
        }
        self.bounds.note(&pattern, param_type(input));
        pattern
    }

    fn is_device(&self) -> bool {
        self.constant.is_none() && self.typer.is_device(self.env.on)
    }

    /// Whether this pass is the one that reports, and whose result is kept.
    fn is_final(&self) -> bool {
        self.infer.is_final() && self.constant.is_none()
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if self.is_final() {
            self.errors += usize::from(!diagnostic.code.is_warning());
            self.typer.report(diagnostic, &self.env);
        }
    }

    fn error(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.report(Diagnostic::new(code, span, message).help(help));
    }

    /// Reports a fault that in host code is rustc's to report.
    fn device_error(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        if self.is_device() {
            self.error(code, span, message, help);
        }
    }

    fn unsupported(&mut self, span: Span, what: &str, help: &str) {
        self.device_error(
            Code::E6103,
            span,
            format!("device code cannot {what}"),
            help,
        );
    }

    fn make(&self, kind: ExprKind, ty: Ty, span: Span) -> Expr {
        Expr {
            kind,
            ty: self.infer.resolve(&ty),
            span,
        }
    }

    /// Code that is not followed, or that has been refused, with the operands that it takes.
    fn foreign(&mut self, operands: Vec<Expr>, ty: Ty, span: Span) -> Expr {
        operands
            .iter()
            .for_each(|operand| self.infer.escape(&operand.ty));
        self.make(ExprKind::Foreign(operands), ty, span)
    }

    fn fresh(&mut self, node: &impl Syntax, kind: Kind) -> Ty {
        self.infer
            .fresh(NodeId::of(node), kind, self.has_narrow_floats())
    }

    /// Several types for one node.
    fn fresh_types(&mut self, node: &impl Syntax, count: usize) -> Vec<Ty> {
        let parts: Vec<Ty> = (0..count).map(|_| self.fresh(node, Kind::Any)).collect();
        // The node's last variable is the one whose solution is kept.
        match self.fresh(node, Kind::Any) {
            Ty::Tuple(solved) if solved.len() == count => solved,
            whole => {
                self.infer.unify(&whole, &Ty::Tuple(parts.clone()));
                parts
            }
        }
    }

    /// Whether this code runs on a device, if only for other callers.
    fn may_be_device(&self) -> bool {
        self.is_device() || self.constant.is_none() && self.env.runs_anywhere
    }

    /// In Vx source the floats of device code default to `f32`.
    fn has_narrow_floats(&self) -> bool {
        self.may_be_device() && self.is_vx_source()
    }

    fn is_vx_source(&self) -> bool {
        self.typer.names.is_vx_source(self.env.scope)
    }

    /// Has rustc confirm what the meaning of device code rests on. An imported program has done so.
    fn assume(&mut self, assumption: Assumption) {
        let is_own = self.typer.names.library_of(self.env.scope).is_none();
        if self.is_device() && self.is_final() && is_own {
            self.typer.edits.assumptions.add(assumption);
        }
    }

    fn describe(&self, ty: &Ty) -> String {
        self.typer.describe(ty)
    }
}
