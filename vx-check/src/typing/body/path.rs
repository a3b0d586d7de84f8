//! What a path means: a local, a constant, a function, or something outside the program.

use proc_macro2::{Ident, Span};
use quote::ToTokens;

use super::Body;
use super::literal::{associated_constant, constant, mathematical_constant};
use crate::typing::constants::{Constant, NoSize};
use crate::typing::fold::Value;
use crate::typing::infer::Kind;
use crate::typing::names::{Def, Namespace, Resolved, name_of, segments_of};
use crate::typing::{Argument, NodeId};
use vx_program::diagnostic::{Code, Diagnostic, Missing};
use vx_program::program::{Expr, ExprKind, LocalId, Part, Ty};
use vx_program::scalar::{Const, Scalar};
use vx_program::suggest::did_you_mean;
use vx_program::syntax::TensorType;

pub enum Meaning {
    Local(LocalId),
    /// With the type that it is a member of.
    Item(Def, Ty),
    /// `Type::name`, where the program does not declare `name`.
    Associated(Ty, String),
    Outer(Vec<String>),
}

impl Body<'_, '_> {
    pub(super) fn meaning(&mut self, path: &syn::ExprPath) -> Meaning {
        let segments = segments_of(&path.path);
        let Some((last, prefix)) = segments.split_last() else {
            return Meaning::Outer(Vec::new());
        };
        let owner = match (&path.qself, prefix) {
            (Some(qself), _) => self.typer.ty(&qself.ty, &self.env),
            (None, []) => match path.path.get_ident().and_then(|name| self.variable(name)) {
                Some(local) => return Meaning::Local(local),
                None => Ty::Unknown,
            },
            (None, [.., ty]) => {
                let tensor = self.typer.tensor_type(
                    NodeId::of(*ty),
                    || TensorType::from_segment(ty),
                    &self.env,
                );
                tensor.unwrap_or_else(|| self.typer.path_type(prefix, &self.env))
            }
        };
        if let Some(def) = self.associated_item(path, &owner, &last.ident) {
            return Meaning::Item(def, owner);
        }
        if path.qself.is_some() || matches!(owner, Ty::Scalar(_) | Ty::Tensor(_) | Ty::Struct(_)) {
            return Meaning::Associated(owner, name_of(&last.ident));
        }
        let (scope, located) = self.typer.names.locate(self.env.scope, &segments);
        match self.typer.resolve(located, Namespace::Value, scope) {
            Resolved::Item(def) if located.len() == 1 => Meaning::Item(def, Ty::Unknown),
            Resolved::Item(owner @ Def::Struct(_)) => {
                Meaning::Item(self.member_of_enum(owner, &last.ident), Ty::Unknown)
            }
            Resolved::Item(_) => Meaning::Item(Def::Foreign, Ty::Unknown),
            Resolved::Outer(path) => Meaning::Outer(path),
        }
    }

    pub(super) fn path(&mut self, path: &syn::ExprPath, expected: &Ty) -> Expr {
        let span = last_span(&path.path);
        let variant = self
            .variant_at(&path.path)
            .map(|it| self.declared_variant(&it).fields.len());
        match variant {
            Some(arity @ 1..) if self.is_device() => return self.forwarder(path, arity, expected),
            Some(_) if let Some(value) = self.variant_literal(&path.path, &[], expected) => {
                return value;
            }
            _ => {}
        }
        let value = match self.meaning(path) {
            Meaning::Local(local) => Some(self.local(local, NodeId::of(path), span)),
            _ if let Some(value) = path
                .path
                .get_ident()
                .and_then(|name| self.const_parameter(name)) =>
            {
                Some(value)
            }
            Meaning::Item(Def::Const(index), owner) => {
                Some(self.named_constant(index, &owner, span))
            }
            _ if let (Ty::Closure(types), true) = (expected, self.is_device()) => {
                Some(self.forwarder(path, types.len() - 1, expected))
            }
            Meaning::Item(Def::Function(declaration), _) if self.is_device() => {
                let arity = self.typer.names.functions[declaration]
                    .item
                    .sig
                    .inputs
                    .len();
                Some(self.forwarder(path, arity, expected))
            }
            Meaning::Item(Def::Struct(index), _) => self.unit_struct(index, span),
            Meaning::Item(Def::Function(declaration), _) => self.function_value(declaration, span),
            Meaning::Item(Def::Foreign, Ty::Unknown) => self.outer_constant(path, expected),
            Meaning::Item(..) => None,
            Meaning::Associated(Ty::Scalar(owner), name) => {
                associated_constant(owner, &name).map(|(value, ty)| constant(value, ty, span))
            }
            Meaning::Associated(..) => None,
            Meaning::Outer(names) if names.last().is_some_and(|name| name == "None") => {
                let written = path.path.segments.iter().find(|it| !it.arguments.is_none());
                let ty = match expected {
                    _ if let Some(segment) = written => {
                        Ty::Option(Box::new(self.typer.type_argument(segment, 0, &self.env)))
                    }
                    Ty::Option(_) => expected.clone(),
                    _ => Ty::Option(Box::new(self.fresh(path, Kind::Any))),
                };
                Some(self.none(ty, span))
            }
            Meaning::Outer(names) => {
                numeric_constant(&names, span).or_else(|| self.outer_constant(path, expected))
            }
        };
        value.unwrap_or_else(|| {
            self.unknown_value(&path.path, span);
            self.foreign(Vec::new(), Ty::Unknown, span)
        })
    }

    /// Whether nothing that vx knows has this path.
    pub(super) fn is_outer(&mut self, path: &syn::ExprPath) -> bool {
        let is_parameter = path
            .path
            .get_ident()
            .is_some_and(|name| self.env.arguments.get(name).is_some());
        self.is_device()
            && !is_parameter
            && self.variant_at(&path.path).is_none()
            && match self.meaning(path) {
                Meaning::Outer(names) => numeric_constant(&names, last_span(&path.path)).is_none(),
                meaning => matches!(meaning, Meaning::Item(Def::Foreign, Ty::Unknown)),
            }
    }

    fn unknown_value(&mut self, path: &syn::Path, span: Span) {
        if !self.is_device() || self.undecided_at == Some(span.start()) {
            return;
        }
        let name = path_text(path);
        let known = self
            .scope
            .names()
            .chain(self.typer.names.visible(self.env.scope));
        let help = did_you_mean(&name, known).unwrap_or_else(|| {
            "device code sees variables and this program's constants; bind any other value with `let` before the region".into()
        });
        let error = Diagnostic::new(
            Code::E2001,
            span,
            format!("device code knows no value `{name}`"),
        );
        self.report(error.help(help).missing(Missing::at(path)));
    }

    /// A use of a local, which `node` names.
    pub(super) fn local(&mut self, local: LocalId, node: NodeId, span: Span) -> Expr {
        let expr = self.make(ExprKind::Local(local), self.scope[local].ty.clone(), span);
        if self.is_captured(local) {
            return self.admit_capture(local, node, expr);
        }
        if let Ty::Task(_) = expr.ty {
            self.refuse_handle(span);
        }
        expr
    }

    fn const_parameter(&mut self, name: &Ident) -> Option<Expr> {
        Some(
            match *self.typer.parameter(name, Namespace::Value, &self.env)? {
                Argument::Const(value, Scalar::Bool) => {
                    constant(Const::Bool(value != 0), Scalar::Bool, name.span())
                }
                Argument::Const(value, ty) => constant(Const::Int(value), ty, name.span()),
                _ => {
                    self.constant = self.constant.map(|state| state.and(Err(NoSize::Opaque)));
                    self.foreign(Vec::new(), Ty::Unknown, name.span())
                }
            },
        )
    }

    pub(super) fn named_constant(&mut self, index: usize, owner: &Ty, span: Span) -> Expr {
        let name = self.typer.names.consts[index].item.ident;
        self.typer.edits.resolved.insert(NodeId::of(name));
        let ty = match self
            .typer
            .constant(index, &self.infer.resolve(owner), span, &self.env)
        {
            Constant::Known(ty, value) => return self.spelled_out(value, ty, span),
            Constant::Foreign(ty) if self.is_device() && ty != Ty::Unknown => {
                return self.declared_host_constant(index, owner, ty, span);
            }
            Constant::Foreign(ty) => ty,
            Constant::Refused => {
                self.constant = self.constant.map(|_| Err(NoSize::Refused));
                self.errors += 1;
                Ty::Unknown
            }
        };
        self.foreign(Vec::new(), ty, span)
    }

    fn spelled_out(&self, value: Value, ty: Ty, span: Span) -> Expr {
        let kind = match value {
            Value::Scalar(value) => ExprKind::Const(value),
            Value::Zeroed => ExprKind::Zeroed,
            Value::Aggregate(items) => {
                let parts = items.into_iter().enumerate().map(|(position, item)| {
                    let ty = self.typer.part_type(&ty, position).unwrap_or(Ty::Unknown);
                    Part {
                        position,
                        value: self.spelled_out(item, ty, span),
                    }
                });
                ExprKind::Aggregate(parts.collect())
            }
        };
        Expr { kind, ty, span }
    }

    fn unit_struct(&mut self, index: usize, span: Span) -> Option<Expr> {
        let is_unit = matches!(
            self.typer.names.structs[index].item.fields,
            syn::Fields::Unit
        );
        let ty = is_unit.then(|| self.typer.struct_type(index, Default::default()))?;
        Some(self.make(ExprKind::Aggregate(Vec::new()), ty, span))
    }
}

fn numeric_constant(path: &[String], span: Span) -> Option<Expr> {
    let ty = Scalar::from_name(path.first()?)?;
    let (value, ty) = match &path[1..] {
        [name] => associated_constant(ty, name)?,
        [module, name] if module == "consts" => (mathematical_constant(ty, name)?, ty),
        _ => return None,
    };
    Some(constant(value, ty, span))
}

pub fn last_span(path: &syn::Path) -> Span {
    path.segments
        .last()
        .map_or_else(Span::call_site, |last| last.ident.span())
}

pub fn path_text(path: &syn::Path) -> String {
    let names = path
        .segments
        .iter()
        .map(|segment| segment.ident.to_token_stream().to_string());
    names.collect::<Vec<_>>().join("::")
}
