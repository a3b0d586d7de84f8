//! Constants whose values only rustc knows: those from outside the program, and what vx cannot fold.

use std::rc::Rc;

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::quote;

use super::Body;
use super::path::{last_span, path_text};
use crate::typing::Assumption;
use crate::typing::infer::Kind;
use crate::typing::names::{Def, Names, Namespace, ScopeId};
use vx_program::program::{Expr, ExprKind, HostConstant, Ty};
use vx_program::syntax::{Form, restore_macros};

fn is_capitals(name: &Ident) -> bool {
    let name = name.to_string();
    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

impl Body<'_, '_> {
    /// One of the program's constants, which has this type.
    pub(super) fn declared_host_constant(
        &mut self,
        index: usize,
        owner: &Ty,
        ty: Ty,
        span: Span,
    ) -> Expr {
        let names = self.typer.names;
        let declared = names.consts[index];
        let name = declared.item.ident;
        let is_own = names.library_of(declared.scope).is_none();
        let value = if declared.item.parent.is_some() || declared.item.is_provided {
            let is_named = self.typer.can_spell(owner);
            format!("&<{}>::{name}", self.describe(owner))
                .parse()
                .ok()
                .filter(|_| is_named)
        } else if names.is_module(declared.scope) {
            let path =
                syn::parse_str::<syn::Path>(&format!("{}{name}", names.prefix(declared.scope)))
                    .ok();
            // A block around the launch might hide it, unless it comes by a library's name.
            let is_hidden = is_own
                && names
                    .statements
                    .keys()
                    .any(|it| names.declared_in(*it, Namespace::Value, name).is_some());
            let is_found = |path: &syn::Path| {
                names.item_at(Names::MODULE, Namespace::Value, path) == Some(Def::Const(index))
            };
            path.filter(|path| is_found(path) && !is_hidden)
                .map(|path| quote!(&#path))
        } else {
            self.within_blocks(quote!(&#name), declared.scope)
        };
        let constant = HostConstant {
            name: name.to_string(),
            value,
            is_exported: declared.scope == Names::MODULE
                && declared.item.parent.is_none()
                && matches!(declared.item.vis, syn::Visibility::Public(_)),
        };
        self.make(ExprKind::HostConstant(Rc::new(constant)), ty, span)
    }

    /// A name in capitals that may come from outside. Its type is what its use asks for, which rustc
    /// confirms when it is passed to the launch.
    pub(super) fn outer_constant(&mut self, path: &syn::ExprPath, expected: &Ty) -> Option<Expr> {
        self.may_be_outer_constant(path).then_some(())?;
        let (name, span) = (path_text(&path.path), last_span(&path.path));
        let mut ty = self.fresh(path, Kind::Any);
        self.infer
            .lean(&ty, |it| (it.is_position, it.is_narrow) = (true, true));
        if ty == Ty::Unknown {
            ty = expected.clone();
        }
        if ty.contains(&|it| *it == Ty::Unknown) {
            let help =
                format!("declare it again with its type, as in `const VALUE: u32 = {name};`");
            self.unsupported(
                span,
                &format!("tell the type of `{name}`, which is declared outside the program"),
                &help,
            );
            return Some(self.foreign(Vec::new(), Ty::Unknown, span));
        }
        let written: TokenStream = self.describe(&ty).replace("; _]", "]").parse().ok()?;
        let value = self.within_blocks(quote!(&#path), self.env.scope);
        let value = value.map(|value| quote!({ let value: &#written = #value; value }));
        Some(self.unexported(name, value, ty, span))
    }

    fn unexported(&self, name: String, value: Option<TokenStream>, ty: Ty, span: Span) -> Expr {
        self.make(
            ExprKind::HostConstant(Rc::new(HostConstant {
                name,
                value,
                is_exported: false,
            })),
            ty,
            span,
        )
    }

    fn may_be_outer_constant(&self, path: &syn::ExprPath) -> bool {
        let (names, scope) = (self.typer.names, self.env.scope);
        let (first, last) = (
            &path.path.segments[0].ident,
            &path.path.segments[path.path.segments.len() - 1].ident,
        );
        let may_be_outer = path.path.segments.len() > 1 && first != "Memory" && first != "Topology"
            || names.is_lone_kernel
            || names.lookup(scope, Namespace::Value, first).is_some()
            || names.chain(scope).any(|it| !it.globs.is_empty());
        self.is_device()
            && may_be_outer
            && is_capitals(last)
            && self.undecided_at != Some(last.span().start())
    }

    /// The value in copies of the blocks around it, with the items that a constant can name.
    fn within_blocks(&mut self, mut value: TokenStream, scope: ScopeId) -> Option<TokenStream> {
        let names = self.typer.names;
        for stmts in names
            .enclosing(scope)
            .filter_map(|it| names.statements.get(&it))
        {
            let items = stmts.iter().filter_map(|stmt| match stmt {
                syn::Stmt::Item(
                    item @ (syn::Item::Const(_) | syn::Item::Static(_) | syn::Item::Use(_)),
                ) => Some(item),
                syn::Stmt::Item(item @ syn::Item::Fn(function))
                    if function.sig.constness.is_some()
                        && !function.attrs.iter().any(Form::is_form) =>
                {
                    Some(item)
                }
                _ => None,
            });
            let mut items: Vec<syn::Item> = items.cloned().collect();
            items.iter_mut().for_each(restore_macros);
            value = quote!({ #(#[allow(unused)] #items)* #value });
        }
        if names.is_lone_kernel {
            let value = self.one_module_down(value, scope);
            return Some(quote!({ #[allow(unused_imports)] use super::*; #value }));
        }
        names.library_of(scope).is_none().then_some(value)
    }

    /// A lone kernel is launched from a module of its own, inside the one where it is written.
    fn one_module_down(&mut self, tokens: TokenStream, scope: ScopeId) -> TokenStream {
        let (mut moved, mut marks) = (TokenStream::new(), String::new());
        for token in tokens {
            let is_root = !marks.ends_with("::") && (marks != ".");
            match &token {
                TokenTree::Punct(mark) => marks.push(mark.as_char()),
                _ => marks.clear(),
            }
            moved.extend(match token {
                TokenTree::Ident(word) if is_root && word == "super" => quote!(super::#word),
                TokenTree::Ident(word) if is_root && word == "self" => quote!(super),
                TokenTree::Ident(word)
                    if is_root
                        && is_capitals(&word)
                        && self
                            .typer
                            .names
                            .lookup(scope, Namespace::Value, &word)
                            .is_none() =>
                {
                    self.assume(Assumption::OfModule(word.clone()));
                    quote!(#word)
                }
                TokenTree::Group(group) => {
                    let inner = Group::new(
                        group.delimiter(),
                        self.one_module_down(group.stream(), scope),
                    );
                    quote!(#inner)
                }
                token => quote!(#token),
            });
        }
        moved
    }

    /// `NAME as f32`, where nothing else tells the type of `NAME`. The host then casts it.
    pub(super) fn cast_outer_constant(&mut self, operand: &syn::Expr, to: &Ty) -> Option<Expr> {
        let (syn::Expr::Path(path), Ty::Scalar(scalar)) = (operand, to) else {
            return None;
        };
        if scalar.is_half() || !self.may_be_outer_constant(path) || !self.is_outer(path) {
            return None;
        }
        let scalar = quote::format_ident!("{}", scalar.name());
        let value = self.within_blocks(
            quote!(&(#path as ::core::primitive::#scalar)),
            self.env.scope,
        );
        Some(self.unexported(
            path_text(&path.path),
            value,
            to.clone(),
            last_span(&path.path),
        ))
    }
}
