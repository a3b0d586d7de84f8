//! The items that a program declares, and what a path refers to.

use std::collections::{BTreeSet, HashMap};

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;

use super::members::Member;
use super::{NodeId, Typer};

/// The program's module, or a block that declares items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ScopeId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Type,
    Value,
}

/// An item, by its position in the list of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Def {
    Const(usize),
    Alias(usize),
    /// A struct or an enum.
    Struct(usize),
    /// Of that enum, by position.
    Variant(usize, usize),
    Function(usize),
    Trait(usize),
    Import(usize),
    /// An imported program, with the scope of its public items.
    Program(ScopeId),
    /// An item that the checker does not follow.
    Foreign,
}

pub enum Resolved {
    /// The first segment names this item.
    Item(Def),
    /// A path out of the program, such as `mem::drop`, less the name of a well-known crate.
    Outer(Vec<String>),
}

#[derive(Clone, Copy)]
pub struct Declared<T> {
    pub item: T,
    pub scope: ScopeId,
}

impl<T> Declared<T> {
    pub fn map<U>(self, part: impl FnOnce(T) -> U) -> Declared<U> {
        Declared {
            item: part(self.item),
            scope: self.scope,
        }
    }
}

/// A struct, or an enum, whose `fields` are then none.
#[derive(Clone, Copy)]
pub struct DataItem<'a> {
    pub attrs: &'a [syn::Attribute],
    pub vis: &'a syn::Visibility,
    pub ident: &'a Ident,
    pub generics: &'a syn::Generics,
    pub fields: &'a syn::Fields,
    pub variants: Option<&'a syn::punctuated::Punctuated<syn::Variant, syn::Token![,]>>,
}

impl<'a> DataItem<'a> {
    pub fn variants(self) -> impl Iterator<Item = &'a syn::Variant> {
        self.variants.into_iter().flatten()
    }

    /// The fields of the struct, or those of each variant.
    pub fn all_fields(self) -> impl Iterator<Item = &'a syn::Fields> {
        self.variants().map(|it| &it.fields).chain([self.fields])
    }

    pub fn field_tokens(self) -> TokenStream {
        self.all_fields().map(ToTokens::to_token_stream).collect()
    }
}

#[derive(Clone, Copy)]
pub struct ConstItem<'a> {
    pub vis: &'a syn::Visibility,
    pub ident: &'a Ident,
    pub ty: &'a syn::Type,
    pub value: &'a syn::Expr,
    pub parent: Option<&'a syn::ItemImpl>,
    /// Whether it is a default of a trait's.
    pub is_provided: bool,
}

#[derive(Clone, Copy)]
pub struct FnItem<'a> {
    pub attrs: &'a [syn::Attribute],
    pub vis: &'a syn::Visibility,
    pub sig: &'a syn::Signature,
    pub block: &'a syn::Block,
    pub parent: Option<&'a syn::ItemImpl>,
    /// Whether it is a method that a trait provides.
    pub is_provided: bool,
}

impl FnItem<'_> {
    pub fn implements_trait(&self) -> bool {
        self.is_provided || self.parent.is_some_and(|parent| parent.trait_.is_some())
    }

    /// Whether it is a trait's default that device code may call. Each `Self` then has an instance.
    pub fn has_self_parameter(&self) -> bool {
        self.is_provided && self.attrs.iter().any(vx_program::syntax::Form::is_form)
    }

    pub fn is_visible_outside(&self) -> bool {
        !matches!(self.vis, syn::Visibility::Inherited) || self.implements_trait()
    }
}

pub struct Import<'a> {
    pub item: &'a syn::ItemUse,
    pub path: Vec<String>,
}

#[derive(Default)]
pub struct Scope {
    pub parent: Option<ScopeId>,
    pub defs: HashMap<(Namespace, String), Def>,
    /// The imported program that it is part of.
    pub library: Option<usize>,
    /// The full path of each program that a module imports.
    pub programs: Vec<(Vec<String>, ScopeId)>,
    /// Its imports of the form `use Trait as _`, which no name leads to.
    pub unnamed: Vec<Def>,
    /// Its globs whose contents vx cannot see, among [`Names::imports`].
    pub globs: Vec<usize>,
    /// Whether its program is a `vx::program!`.
    pub is_vx_source: bool,
    /// For an imported program, the names whose hygiene its text has lost.
    pub homonyms: BTreeSet<String>,
}

#[derive(Default)]
pub struct Names<'a> {
    pub scopes: Vec<Scope>,
    pub blocks: HashMap<NodeId, ScopeId>,
    /// The statements of each of those blocks.
    pub statements: HashMap<ScopeId, &'a [syn::Stmt]>,
    /// Whether the program is one kernel, which sees the items around it.
    pub is_lone_kernel: bool,
    /// The functions and constants of `impl` blocks, by name.
    pub members: HashMap<String, Vec<Member<'a>>>,
    /// The name of each imported program.
    pub libraries: Vec<String>,
    pub portable: super::portable::Portable,
    /// Each `use` that takes from this program or an imported one.
    pub resolved_uses: Vec<NodeId>,
    /// Each `use` that only gives one of the program's own items another name.
    pub renames: Vec<NodeId>,
    pub imports: Vec<Import<'a>>,
    pub consts: Vec<Declared<ConstItem<'a>>>,
    pub aliases: Vec<Declared<&'a syn::ItemType>>,
    pub structs: Vec<Declared<DataItem<'a>>>,
    pub traits: Vec<Declared<&'a syn::ItemTrait>>,
    pub impls: Vec<Declared<&'a syn::ItemImpl>>,
    pub functions: Vec<Declared<FnItem<'a>>>,
}

pub fn name_of(ident: &Ident) -> String {
    ident.unraw().to_string()
}

/// The last segment of a type's path.
pub fn type_segment(ty: &syn::Type) -> Option<&syn::PathSegment> {
    match ty {
        syn::Type::Path(ty) if ty.qself.is_none() => ty.path.segments.last(),
        _ => None,
    }
}

impl<'a> Names<'a> {
    pub const MODULE: ScopeId = ScopeId(0);

    pub fn scope_of(&self, block: &syn::Block) -> Option<ScopeId> {
        self.blocks.get(&NodeId::of(block)).copied()
    }

    pub fn lookup(&self, scope: ScopeId, namespace: Namespace, ident: &Ident) -> Option<Def> {
        let key = (namespace, name_of(ident));
        self.chain(scope)
            .find_map(|scope| scope.defs.get(&key).copied())
    }

    /// The item of that name in the blocks from `scope` out to `outer`, which is not searched. It
    /// hides a variable or a generic parameter that is declared in `outer`.
    pub fn hiding(
        &self,
        scope: ScopeId,
        outer: ScopeId,
        namespace: Namespace,
        ident: &Ident,
    ) -> Option<Def> {
        let mut blocks = self.enclosing(scope).take_while(|id| *id != outer);
        let def = blocks.find_map(|id| self.declared_in(id, namespace, ident))?;
        // An import may belong to another namespace.
        (!matches!(def, Def::Import(_))).then_some(def)
    }

    pub fn declared_in(&self, scope: ScopeId, namespace: Namespace, ident: &Ident) -> Option<Def> {
        let defs = &self.scopes[scope.0].defs;
        defs.get(&(namespace, name_of(ident))).copied()
    }

    /// Whether a name in a pattern is known to stand for a value, and so binds nothing.
    pub fn is_constant(&self, scope: ScopeId, name: &Ident) -> bool {
        match self.lookup(scope, Namespace::Value, name) {
            Some(Def::Const(_) | Def::Variant(..)) => true,
            Some(Def::Struct(index)) => {
                matches!(self.structs[index].item.fields, syn::Fields::Unit)
            }
            _ => name == "None",
        }
    }

    pub fn visible(&self, scope: ScopeId) -> impl Iterator<Item = &str> {
        let keys = self.chain(scope).flat_map(|scope| scope.defs.keys());
        keys.map(|(_, name)| name.as_str())
    }

    pub fn module_of(&self, scope: ScopeId) -> ScopeId {
        self.enclosing(scope).last().unwrap_or(scope)
    }

    pub fn is_vx_source(&self, scope: ScopeId) -> bool {
        self.scopes[self.module_of(scope).0].is_vx_source
    }

    pub fn is_module(&self, scope: ScopeId) -> bool {
        self.scopes[scope.0].parent.is_none()
    }

    pub fn library_of(&self, scope: ScopeId) -> Option<usize> {
        self.scopes[scope.0].library
    }

    /// What a message puts before the name of an item of the scope: `filters::`, or nothing.
    pub fn prefix(&self, scope: ScopeId) -> String {
        self.library_of(scope).map_or(String::new(), |library| {
            format!("{}::", self.libraries[library])
        })
    }

    /// The imported program that a path starts with, and how many of its words name that.
    pub fn program_at(&self, scope: ScopeId, path: &[String]) -> Option<(ScopeId, usize)> {
        let skipped = usize::from(path.first()? == "self");
        let key = (Namespace::Type, path.get(skipped)?.clone());
        if let Some(Def::Program(program)) = self.chain(scope).find_map(|it| it.defs.get(&key)) {
            return Some((*program, skipped + 1));
        }
        let programs = self.chain(scope).flat_map(|scope| &scope.programs);
        let matching = programs.filter(|(full, _)| path.starts_with(full));
        matching
            .map(|(full, program)| (*program, full.len()))
            .max_by_key(|(_, len)| *len)
    }

    /// The scope, and then each one around it.
    pub fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |scope| self.scopes[scope.0].parent)
    }

    pub fn chain(&self, scope: ScopeId) -> impl Iterator<Item = &Scope> {
        self.enclosing(scope).map(|scope| &self.scopes[scope.0])
    }
}

impl Typer<'_> {
    pub(super) fn resolve(
        &mut self,
        segments: &[&syn::PathSegment],
        namespace: Namespace,
        scope: ScopeId,
    ) -> Resolved {
        let namespace = if segments.len() > 1 {
            Namespace::Type
        } else {
            namespace
        };
        let mut path: Vec<String> = segments
            .iter()
            .map(|segment| name_of(&segment.ident))
            .collect();
        let first = segments.first().map(|segment| &segment.ident);
        match first.and_then(|ident| self.names.lookup(scope, namespace, ident)) {
            Some(Def::Import(index)) => {
                let import = &self.names.imports[index];
                self.edits.resolved.insert(NodeId::of(&import.item.tree));
                path.splice(..1, import.path.iter().cloned());
            }
            Some(def) => return Resolved::Item(def),
            None => {}
        }
        if path.len() > 1 && ["vx", "std", "core", "half"].contains(&path[0].as_str()) {
            path.drain(..if path[..2] == ["vx", "atomics"] { 2 } else { 1 });
        }
        Resolved::Outer(path)
    }
}

pub fn segments_of(path: &syn::Path) -> Vec<&syn::PathSegment> {
    path.segments.iter().collect()
}
