//! The walk that finds the items of a program and of its imports, and gives each its name.

use proc_macro2::Ident;
use syn::visit::{self, Visit};

use super::NodeId;
use super::members::Member;
use super::names::{
    ConstItem, DataItem, Declared, Def, FnItem, Import, Names, Namespace, Scope, ScopeId, name_of,
};
use vx_program::sort::sort_by_key;
use vx_program::syntax::{Link, Shell, Source};

const NAMESPACES: [Namespace; 2] = [Namespace::Type, Namespace::Value];

impl<'a> Names<'a> {
    pub fn collect(source: &'a Source) -> Self {
        let mut collector = Collector::default();
        collector.names.scopes.push(Scope {
            is_vx_source: source.text.is_vx_spelling,
            ..Scope::default()
        });
        for (position, library) in source.libraries.all.iter().enumerate() {
            let [inside, outside] = [(); 2].map(|()| collector.add_scope(None, Some(position)));
            collector.names.libraries.push(library.name.to_string());
            collector.names.scopes[inside.0].is_vx_source = library.record.text.is_vx_spelling;
            collector.names.scopes[inside.0].homonyms = library.record.text.homonyms.clone();
            collector.program(inside, &library.items, &library.links);
            collector.publish(inside, outside);
        }
        collector.program(Self::MODULE, &source.items, &source.libraries.links);
        collector.names.portable = super::portable::Portable::of(&source.libraries.all);
        collector.names.is_lone_kernel = matches!(source.shell, Shell::Kernel { .. });
        collector.names
    }
}

#[derive(Default)]
struct Collector<'a> {
    names: Names<'a>,
    scope: ScopeId,
    parent: Option<&'a syn::ItemImpl>,
    /// The scope that shows each library from outside.
    outsides: Vec<ScopeId>,
    // The rest is of the program being read.
    is_public: bool,
    public: Vec<String>,
    members: Vec<(&'a Ident, Member<'a>)>,
    uses: Vec<Use<'a>>,
}

/// One name or glob of a `use`.
struct Use<'a> {
    import: Declared<Import<'a>>,
    /// `None` for a glob.
    name: Option<String>,
    is_public: bool,
}

impl<'a> Collector<'a> {
    fn add_scope(&mut self, parent: Option<ScopeId>, library: Option<usize>) -> ScopeId {
        self.names.scopes.push(Scope {
            parent,
            library,
            ..Scope::default()
        });
        ScopeId(self.names.scopes.len() - 1)
    }

    fn program(&mut self, module: ScopeId, items: &'a [syn::Item], links: &[Link]) {
        self.scope = module;
        let first_impl = self.names.impls.len();
        for Link { import, library } in links {
            let program = self.outsides[*library];
            let path = import.path.segments.iter().map(|it| name_of(&it.ident));
            self.names.scopes[module.0]
                .programs
                .push((path.collect(), program));
            self.insert(
                module,
                Namespace::Type,
                name_of(&import.name),
                Def::Program(program),
            );
        }
        items.iter().for_each(|item| self.visit_item(item));
        // A name that is listed hides one from a glob.
        let mut uses = std::mem::take(&mut self.uses);
        sort_by_key(&mut uses, |it| it.name.is_none());
        uses.into_iter().for_each(|it| self.apply(it));
        let impls = self.names.impls[first_impl..].iter();
        let provided: Vec<_> = impls
            .flat_map(|block| self.names.provided(*block))
            .collect();
        for (name, member) in self.members.drain(..).chain(provided) {
            self.names
                .members
                .entry(name_of(name))
                .or_default()
                .push(member);
        }
    }

    fn publish(&mut self, inside: ScopeId, outside: ScopeId) {
        for name in std::mem::take(&mut self.public) {
            for namespace in NAMESPACES {
                if let Some(&def) = self.names.scopes[inside.0]
                    .defs
                    .get(&(namespace, name.clone()))
                {
                    self.insert(outside, namespace, name.clone(), def);
                }
            }
        }
        self.outsides.push(outside);
    }

    /// Those of the enum at this path, by name.
    fn variants(&self, scope: ScopeId, path: &[String]) -> Vec<(String, Def)> {
        let names = &self.names;
        let (scope, path) = match (names.program_at(scope, path), path) {
            (Some((program, len)), _) => (program, &path[len..]),
            (_, [root, rest @ ..]) if root == "self" => (names.module_of(scope), rest),
            _ => (scope, path),
        };
        let [name] = path else { return Vec::new() };
        let key = (Namespace::Type, name.clone());
        let Some(&Def::Struct(index)) = names.chain(scope).find_map(|it| it.defs.get(&key)) else {
            return Vec::new();
        };
        let variants = names.structs[index].item.variants().enumerate();
        variants
            .map(|(position, it)| (name_of(&it.ident), Def::Variant(index, position)))
            .collect()
    }

    /// What a `use` of the program's own items means in each namespace, or `None` if it leads out.
    fn renamed(&self, scope: ScopeId, path: &[String]) -> Option<Vec<(Namespace, Def)>> {
        let (scope, path) = match path {
            [root, rest @ ..] if root == "self" => (self.names.module_of(scope), rest),
            _ => (scope, path),
        };
        let own = |namespace| {
            let key = (namespace, path.first()?.clone());
            let def = self.names.chain(scope).find_map(|it| it.defs.get(&key))?;
            Some((namespace, *def))
        };
        let defs: Vec<_> = match path {
            [_] => NAMESPACES.into_iter().filter_map(own).collect(),
            _ if let Some((name, owner)) = path.split_last()
                && let Some((_, def)) = self
                    .variants(scope, owner)
                    .into_iter()
                    .find(|(it, _)| it == name) =>
            {
                NAMESPACES.map(|namespace| (namespace, def)).into()
            }
            // What lies inside a module is not followed.
            _ => match own(Namespace::Type)? {
                (_, Def::Import(_)) => return None,
                _ => NAMESPACES.map(|namespace| (namespace, Def::Foreign)).into(),
            },
        };
        (!defs.is_empty()).then_some(defs)
    }

    fn apply(
        &mut self,
        Use {
            import,
            name,
            is_public,
        }: Use<'a>,
    ) {
        let (scope, path) = (import.scope, &import.item.path);
        let program = self.names.program_at(scope, path);
        let shown = |program: ScopeId| self.names.scopes[program.0].defs.iter();
        let defs: Vec<_> = match (program.map(|(program, len)| (program, &path[len..])), name) {
            (Some((program, [])), None) => shown(program)
                .map(|(key, def)| (key.clone(), *def))
                .collect(),
            (Some((program, [])), Some(name)) => {
                vec![((Namespace::Type, name), Def::Program(program))]
            }
            (Some((program, [item])), Some(name))
                if shown(program).any(|(key, _)| key.1 == *item) =>
            {
                let named = shown(program).filter(|(key, _)| key.1 == *item);
                named
                    .map(|(key, def)| ((key.0, name.clone()), *def))
                    .collect()
            }
            (None, Some(name)) if let Some(defs) = self.renamed(scope, path) => {
                let node = NodeId::of(&import.item.item.tree);
                self.names.resolved_uses.push(node);
                if defs.iter().all(|(_, def)| *def != Def::Foreign) {
                    self.names.renames.push(node);
                }
                defs.into_iter()
                    .map(|(namespace, def)| ((namespace, name.clone()), def))
                    .collect()
            }
            (_, None) if let variants @ [_, ..] = &self.variants(scope, path)[..] => {
                self.names
                    .resolved_uses
                    .push(NodeId::of(&import.item.item.tree));
                let in_both = |(name, def): &(String, Def)| {
                    NAMESPACES.map(|namespace| ((namespace, name.clone()), *def))
                };
                variants.iter().flat_map(in_both).collect()
            }
            (_, Some(name)) => {
                let def = Def::Import(self.names.imports.len());
                NAMESPACES
                    .map(|namespace| ((namespace, name.clone()), def))
                    .into()
            }
            (_, None) => {
                self.names.scopes[scope.0]
                    .globs
                    .push(self.names.imports.len());
                Vec::new()
            }
        };
        if program.is_some() {
            self.names
                .resolved_uses
                .push(NodeId::of(&import.item.item.tree));
        }
        self.names.imports.push(import.item);
        for ((namespace, name), def) in defs {
            if name == "_" {
                self.names.scopes[scope.0].unnamed.push(def);
                continue;
            }
            self.public.extend(is_public.then(|| name.clone()));
            self.insert(scope, namespace, name, def);
        }
    }

    fn insert(&mut self, scope: ScopeId, namespace: Namespace, name: String, def: Def) {
        self.names.scopes[scope.0]
            .defs
            .entry((namespace, name))
            .or_insert(def);
    }

    fn define(&mut self, namespace: Namespace, ident: &Ident, def: Def) {
        self.public.extend(self.is_public.then(|| name_of(ident)));
        self.insert(self.scope, namespace, name_of(ident), def);
    }

    fn define_value(&mut self, ident: &'a Ident, def: Def, receiver: Option<&'a syn::Receiver>) {
        match self.parent {
            Some(parent) => {
                let block = self.declared(parent);
                self.members.push((
                    ident,
                    Member {
                        def,
                        block,
                        receiver,
                    },
                ));
            }
            None => self.define(Namespace::Value, ident, def),
        }
    }

    fn declared<T>(&self, item: T) -> Declared<T> {
        Declared {
            item,
            scope: self.scope,
        }
    }

    fn constant(
        &mut self,
        vis: &'a syn::Visibility,
        ident: &'a Ident,
        ty: &'a syn::Type,
        value: &'a syn::Expr,
    ) {
        self.define_value(ident, Def::Const(self.names.consts.len()), None);
        let parent = self.parent.take();
        self.names.consts.push(self.declared(ConstItem {
            vis,
            ident,
            ty,
            value,
            parent,
            is_provided: false,
        }));
        self.visit_expr(value);
        self.parent = parent;
    }

    fn function(
        &mut self,
        attrs: &'a [syn::Attribute],
        vis: &'a syn::Visibility,
        sig: &'a syn::Signature,
        block: &'a syn::Block,
    ) {
        self.define_value(
            &sig.ident,
            Def::Function(self.names.functions.len()),
            sig.receiver(),
        );
        let parent = self.parent.take();
        self.names.functions.push(self.declared(FnItem {
            attrs,
            vis,
            sig,
            block,
            parent,
            is_provided: false,
        }));
        self.visit_block(block);
        self.parent = parent;
    }

    fn provided_method(&mut self, method: &'a syn::TraitItemFn) {
        let Some(block) = &method.default else { return };
        self.names.functions.push(self.declared(FnItem {
            attrs: &method.attrs,
            vis: &syn::Visibility::Inherited,
            sig: &method.sig,
            block,
            parent: None,
            is_provided: true,
        }));
        self.visit_block(block);
    }

    fn import(&mut self, item: &'a syn::ItemUse, tree: &syn::UseTree, mut path: Vec<String>) {
        let (ident, rename) = match tree {
            syn::UseTree::Path(tree) => {
                path.push(name_of(&tree.ident));
                return self.import(item, &tree.tree, path);
            }
            syn::UseTree::Group(group) => {
                return (group.items.iter()).for_each(|tree| self.import(item, tree, path.clone()));
            }
            syn::UseTree::Name(tree) => (Some(&tree.ident), None),
            syn::UseTree::Rename(tree) => (Some(&tree.ident), Some(&tree.rename)),
            syn::UseTree::Glob(_) => (None, None),
        };
        path.extend(ident.filter(|ident| *ident != "self").map(name_of));
        self.uses.push(Use {
            name: rename.map(name_of).or(ident.and(path.last().cloned())),
            import: self.declared(Import { item, path }),
            is_public: self.is_public,
        });
    }
}

impl<'a> Visit<'a> for Collector<'a> {
    fn visit_item(&mut self, item: &'a syn::Item) {
        self.is_public = self.names.is_module(self.scope)
            && !matches!(visibility(item), syn::Visibility::Inherited);
        match item {
            syn::Item::Const(item) => self.constant(&item.vis, &item.ident, &item.ty, &item.expr),
            syn::Item::Fn(item) => self.function(&item.attrs, &item.vis, &item.sig, &item.block),
            syn::Item::Use(item) => self.import(item, &item.tree, Vec::new()),
            syn::Item::Type(item) => {
                self.define(
                    Namespace::Type,
                    &item.ident,
                    Def::Alias(self.names.aliases.len()),
                );
                self.names.aliases.push(self.declared(item));
            }
            syn::Item::Struct(item) => {
                let def = Def::Struct(self.names.structs.len());
                self.define(Namespace::Type, &item.ident, def);
                if !matches!(item.fields, syn::Fields::Named(_)) {
                    self.define(Namespace::Value, &item.ident, def);
                }
                self.names.structs.push(self.declared(DataItem {
                    attrs: &item.attrs,
                    vis: &item.vis,
                    ident: &item.ident,
                    generics: &item.generics,
                    fields: &item.fields,
                    variants: None,
                }));
            }
            syn::Item::Enum(item) => {
                self.define(
                    Namespace::Type,
                    &item.ident,
                    Def::Struct(self.names.structs.len()),
                );
                self.names.structs.push(self.declared(DataItem {
                    attrs: &item.attrs,
                    vis: &item.vis,
                    ident: &item.ident,
                    generics: &item.generics,
                    fields: &syn::Fields::Unit,
                    variants: Some(&item.variants),
                }));
            }
            syn::Item::Impl(item) => {
                self.names.impls.push(self.declared(item));
                self.parent = Some(item);
                item.items
                    .iter()
                    .for_each(|member| self.visit_impl_item(member));
                self.parent = None;
            }
            syn::Item::Trait(item) => {
                self.define(
                    Namespace::Type,
                    &item.ident,
                    Def::Trait(self.names.traits.len()),
                );
                self.names.traits.push(self.declared(item));
                for member in &item.items {
                    match member {
                        syn::TraitItem::Fn(method) => self.provided_method(method),
                        syn::TraitItem::Const(syn::TraitItemConst {
                            ident,
                            ty,
                            default: Some((_, value)),
                            ..
                        }) => {
                            self.names.consts.push(self.declared(ConstItem {
                                vis: &syn::Visibility::Inherited,
                                ident,
                                ty,
                                value,
                                parent: None,
                                is_provided: true,
                            }));
                        }
                        _ => {}
                    }
                }
            }
            syn::Item::Static(item) => self.define(Namespace::Value, &item.ident, Def::Foreign),
            syn::Item::Mod(syn::ItemMod { ident, .. })
            | syn::Item::Union(syn::ItemUnion { ident, .. }) => {
                self.define(Namespace::Type, ident, Def::Foreign);
            }
            _ => {}
        }
    }

    fn visit_impl_item(&mut self, item: &'a syn::ImplItem) {
        match item {
            syn::ImplItem::Const(item) => {
                self.constant(&item.vis, &item.ident, &item.ty, &item.expr)
            }
            syn::ImplItem::Fn(item) => {
                self.function(&item.attrs, &item.vis, &item.sig, &item.block)
            }
            _ => {}
        }
    }

    fn visit_block(&mut self, block: &'a syn::Block) {
        let outer = self.scope;
        if block
            .stmts
            .iter()
            .any(|stmt| matches!(stmt, syn::Stmt::Item(_)))
        {
            self.scope = self.add_scope(Some(outer), self.names.scopes[outer.0].library);
            self.names.blocks.insert(NodeId::of(block), self.scope);
            self.names.statements.insert(self.scope, &block.stmts);
        }
        visit::visit_block(self, block);
        self.scope = outer;
    }
}

fn visibility(item: &syn::Item) -> &syn::Visibility {
    use syn::Item::*;
    match item {
        Const(syn::ItemConst { vis, .. })
        | Enum(syn::ItemEnum { vis, .. })
        | Fn(syn::ItemFn { vis, .. })
        | Struct(syn::ItemStruct { vis, .. })
        | Trait(syn::ItemTrait { vis, .. })
        | Type(syn::ItemType { vis, .. })
        | Use(syn::ItemUse { vis, .. }) => vis,
        _ => &syn::Visibility::Inherited,
    }
}
