//! Libraries for `any_gpu`, in a program that names a card.
//!
//! The importer builds each of their free functions again, for its own chip and memory, unless that
//! names something which only the library can. The rest is called as the library built it, and there
//! `HBM` is another Rust type, so tensors are recast as they pass.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{ImplItem, Item, TraitItem, UseTree, Visibility};

use super::imports::add_words;
use super::names::{Def, Namespace, ScopeId, name_of, type_segment};
use super::pinned::HbmTypes;
use super::{Env, NodeId, Typer};
use vx_program::program::Ty;
use vx_program::scalar::Scalar;
use vx_program::syntax::{Form, Library};

/// What the importer knows of its libraries for `any_gpu`.
#[derive(Default)]
pub struct Portable {
    libraries: HashSet<usize>,
    /// The signatures of the functions that can be built elsewhere.
    movable: HashSet<NodeId>,
}

impl Portable {
    pub fn of(libraries: &[Library]) -> Self {
        let mut portable = Self::default();
        // Each library comes after those whose types it may name.
        let mut private = Private::default();
        for (position, library) in libraries
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_portable())
        {
            portable.libraries.insert(position);
            private.add(library);
            let functions = library.items.iter().filter_map(|item| match item {
                Item::Fn(function) if private.lets_move(function) => {
                    Some(NodeId::of(&function.sig))
                }
                _ => None,
            });
            portable.movable.extend(functions);
        }
        portable
    }
}

/// What keeps a function in its library. It errs towards keeping, which costs only the chip.
#[derive(Default)]
struct Private {
    /// The items that an importer can neither name nor copy, and those whose use leads to one.
    names: HashSet<Ident>,
    /// The lower-case names that may begin a path.
    modules: HashSet<Ident>,
    /// Host code may use a name or a trait that none of the items shows.
    has_unknown_names: bool,
    is_lost: bool,
    /// See [`super::pinned`].
    pinned: Vec<String>,
    hbm: HbmTypes,
}

impl Private {
    fn add(&mut self, library: &Library) {
        let record = &library.record;
        self.is_lost = record.has_errors || !record.text.homonyms.is_empty();
        self.has_unknown_names = record.text.is_vx_spelling;
        self.pinned.clone_from(&record.pinned);
        self.modules = library
            .links
            .iter()
            .map(|it| it.import.name.clone())
            .collect();
        let aliases = library.items.iter().filter_map(|item| match item {
            Item::Type(alias) => Some(alias),
            _ => None,
        });
        self.hbm.add_aliases(&Vec::from_iter(aliases));
        for item in &library.items {
            match item {
                Item::Use(syn::ItemUse {
                    tree: UseTree::Path(root),
                    ..
                }) if self.is_module(&root.ident) => {
                    add_words(root.to_token_stream(), &mut self.modules);
                }
                Item::Trait(it) if is_public(&it.vis) => {}
                Item::Macro(it) if it.ident.is_some() => {}
                Item::Fn(_) | Item::Impl(_) | Item::Struct(_) | Item::Enum(_) => {}
                Item::Const(_) | Item::Type(_) | Item::Static(_) => {}
                _ => self.has_unknown_names = true,
            }
        }
        loop {
            let found = library
                .items
                .iter()
                .filter_map(|item| self.name_if_private(item));
            let found: Vec<Ident> = found
                .filter(|it| !self.names.contains(it))
                .cloned()
                .collect();
            if found.is_empty() {
                return;
            }
            self.names.extend(found);
        }
    }

    fn name_if_private<'i>(&self, item: &'i Item) -> Option<&'i Ident> {
        let is_restricted = |vis: &Visibility| matches!(vis, Visibility::Restricted(_));
        let (name, is_private) = match item {
            Item::Fn(it) if is_public(&it.vis) => (
                &it.sig.ident,
                self.is_named_in(&it.sig)
                    || self.hbm.is_buried_in_signature(&it.sig) && !self.lets_move(it),
            ),
            Item::Fn(it) => (&it.sig.ident, !self.lets_move(it)),
            Item::Const(it) if is_public(&it.vis) => (&it.ident, self.is_named_in(&it.ty)),
            Item::Const(it) => (&it.ident, is_restricted(&it.vis) || self.is_named_in(it)),
            Item::Type(it) => (
                &it.ident,
                is_restricted(&it.vis)
                    || self.is_named_in(&it.ty)
                    || is_public(&it.vis) && self.hbm.is_inside(&it.ty),
            ),
            Item::Static(it) => (&it.ident, !is_public(&it.vis) || self.is_named_in(&it.ty)),
            Item::Enum(it) => (
                &it.ident,
                !is_public(&it.vis) || self.is_named_in(&it.variants),
            ),
            Item::Struct(it) => {
                let mut parts = it.fields.iter().map(|field| &field.vis).chain([&it.vis]);
                (
                    &it.ident,
                    !parts.all(is_public)
                        || self.is_named_in(&it.fields)
                        || it.fields.iter().any(|it| self.hbm.is_buried_in(&it.ty)),
                )
            }
            // Its methods take the library's `HBM` alone, and vx cannot follow every call of one.
            Item::Trait(it) => {
                let has_hbm = |member: &TraitItem| matches!(member, TraitItem::Fn(it) if self.hbm.is_named_in(&it.sig));
                (&it.ident, it.items.iter().any(has_hbm))
            }
            Item::Impl(block) if block.trait_.is_none() => {
                let is_private = |member: &ImplItem| match member {
                    ImplItem::Fn(it) => {
                        !is_public(&it.vis)
                            || self.is_named_in(&it.sig)
                            || self.hbm.is_buried_in_signature(&it.sig)
                    }
                    ImplItem::Const(it) => !is_public(&it.vis) || self.is_named_in(&it.ty),
                    _ => true,
                };
                (
                    &type_segment(&block.self_ty)?.ident,
                    block.items.iter().any(is_private),
                )
            }
            _ => return None,
        };
        is_private.then_some(name)
    }

    /// Of device code, the host's side has only the signature.
    fn lets_move(&self, function: &syn::ItemFn) -> bool {
        let (attrs, sig) = (&function.attrs, &function.sig);
        let is_kernel = |attr| matches!(Form::read(attr), Some(Ok(Form::Kernel(_))));
        let stays = match attrs.iter().any(is_kernel) {
            true => self.is_named_in(&quote!(#(#attrs)* #sig)),
            false => self.has_unknown_names || self.is_named_in(function),
        };
        !stays && !self.is_lost && !self.pinned.contains(&name_of(&sig.ident))
    }

    fn is_module(&self, name: &Ident) -> bool {
        const EVERYWHERE: [&str; 5] = ["std", "core", "vx", "lanes", "clippy"];
        EVERYWHERE.iter().any(|it| name == it) || self.modules.contains(name)
    }

    fn is_named_in(&self, syntax: &impl ToTokens) -> bool {
        self.is_among(syntax.to_token_stream())
    }

    fn is_among(&self, tokens: TokenStream) -> bool {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_mark =
            |token: &TokenTree, mark| matches!(token, TokenTree::Punct(it) if it.as_char() == mark);
        tokens.iter().enumerate().any(|(at, token)| {
            let word = match token {
                TokenTree::Group(group) => return self.is_among(group.stream()),
                TokenTree::Ident(word) => word,
                _ => return false,
            };
            let text = word.to_string();
            let continues_a_path = matches!(&tokens[..at], [.., TokenTree::Ident(_), first, second]
                if is_mark(first, ':') && is_mark(second, ':'));
            let leads_out = match &tokens[at + 1..] {
                [bang, TokenTree::Group(_), ..] if is_mark(bang, '!') => {
                    !["Tensor", "matches", "if", "while", "return"].contains(&&*text)
                }
                [first, second, TokenTree::Ident(_), ..]
                    if is_mark(first, ':') && is_mark(second, ':') =>
                {
                    let is_type =
                        text.starts_with(char::is_uppercase) || Scalar::from_name(&text).is_some();
                    !is_type && !continues_a_path && !self.is_module(word)
                }
                // A copy of the function would have a `static` of its own.
                _ => text == "static" && !tokens[..at].last().is_some_and(|it| is_mark(it, '\'')),
            };
            leads_out || self.names.contains(word)
        })
    }
}

fn is_public(vis: &Visibility) -> bool {
    matches!(vis, Visibility::Public(_))
}

impl Typer<'_> {
    /// Whether the scope is in a library for `any_gpu`, whatever this program's machine.
    pub(super) fn is_in_portable_library(&self, scope: ScopeId) -> bool {
        let library = self.names.library_of(scope);
        library.is_some_and(|it| self.names.portable.libraries.contains(&it))
    }

    /// Whether `HBM` is another Rust type there than here.
    pub(super) fn has_other_hbm(&self, scope: ScopeId) -> bool {
        self.is_in_portable_library(scope) && !self.program.machine.is_portable()
    }

    /// Whether this program builds its own copy of a library's function, for its card.
    pub(super) fn is_rebuilt(&self, declaration: usize) -> bool {
        let declared = self.names.functions[declaration];
        let is_movable = self
            .names
            .portable
            .movable
            .contains(&NodeId::of(declared.item.sig));
        is_movable && self.has_other_hbm(declared.scope)
    }

    /// Whether the fields of a struct have the other `HBM`. Those that its arguments give do not.
    pub(super) fn holds_other_hbm(&self, owner: &Ty) -> bool {
        let Ty::Struct(id) = owner.peeled() else {
            return false;
        };
        let facts = self.struct_facts(*id);
        self.has_other_hbm(self.names.structs[facts.declaration].scope)
            && !facts.arguments.types().any(|ty| self.names_hbm(ty))
    }

    /// Has a library's alias of a tensor spelled out, since in Rust it names the other `HBM`.
    pub(super) fn respell_alias(
        &mut self,
        node: NodeId,
        path: &syn::Path,
        meaning: &Ty,
        env: &Env,
    ) {
        if let Ty::Tensor(tensor) = meaning
            && let Some(Def::Alias(alias)) = self.names.item_at(env.scope, Namespace::Type, path)
            && self.has_other_hbm(self.names.aliases[alias].scope)
            && !env.arguments.any_opaque()
        {
            self.edits
                .tensors
                .insert((node, env.arguments.clone()), Some(tensor.clone()));
        }
    }

    pub(super) fn names_hbm(&self, ty: &Ty) -> bool {
        let machine = &self.program.machine;
        ty.contains(&|part| {
            part.tensor()
                .is_some_and(|it| machine.is_preset_hbm(it.placement))
        })
    }
}
