//! The functions of a library for `any_gpu` that typing finds no importer could build again.
//!
//! The library tells its importers, since they must know before they type a call.

use std::collections::HashSet;

use proc_macro2::Ident;
use quote::ToTokens;
use syn::{GenericArgument, Pat, PathArguments, Type};

use super::Typer;
use super::imports::add_words;
use super::names::{FnItem, Names, name_of, type_segment};
use vx_program::machine::Preset;
use vx_program::program::{Expr, ExprKind, FunctionId, Ty};
use vx_program::syntax::{Node, TensorType};

/// Tells by their words which types may hold a tensor in `HBM`. It errs towards yes.
#[derive(Default)]
pub(super) struct HbmTypes {
    aliases: HashSet<Ident>,
}

impl HbmTypes {
    pub fn add_aliases(&mut self, aliases: &[&syn::ItemType]) {
        let is_new = |known: &Self, it: &syn::ItemType| {
            !known.aliases.contains(&it.ident) && known.is_named_in(&it.ty)
        };
        while let Some(alias) = aliases.iter().find(|it| is_new(self, it)) {
            self.aliases.insert(alias.ident.clone());
        }
    }

    pub fn is_named_in(&self, syntax: &dyn ToTokens) -> bool {
        let mut words = HashSet::new();
        add_words(syntax.to_token_stream(), &mut words);
        (words.iter())
            .any(|it| it == Preset::HBM || it == Preset::DEVICE || self.aliases.contains(it))
    }

    /// Whether such a tensor is only a part of the type.
    pub fn is_inside(&self, ty: &Type) -> bool {
        let is_whole = TensorType::read(ty).is_some()
            || type_segment(ty).is_some_and(|it| self.aliases.contains(&it.ident));
        !is_whole && self.is_named_in(ty)
    }

    /// Whether such a tensor is where no recast reaches it, as in a `Vec` or a closure's parameter.
    pub fn is_buried_in(&self, ty: &Type) -> bool {
        match ty {
            Type::Reference(it) => self.is_inside(&it.elem),
            Type::Array(it) => self.is_buried_in(&it.elem),
            Type::Tuple(it) => it.elems.iter().any(|it| self.is_buried_in(it)),
            _ if let Some(segment) = type_segment(ty)
                && ["Option", "Result", "Token"]
                    .iter()
                    .any(|it| segment.ident == it)
                && let PathArguments::AngleBracketed(list) = &segment.arguments
                && let Some(GenericArgument::Type(first)) = list.args.first() =>
            {
                self.is_buried_in(first) || list.args.iter().skip(1).any(|it| self.is_named_in(it))
            }
            _ => self.is_inside(ty),
        }
    }

    pub fn is_buried_in_signature(&self, sig: &syn::Signature) -> bool {
        let mut params = sig.inputs.iter().map(super::instances::param_type);
        params.any(|it| self.is_buried_in(it))
            || matches!(&sig.output, syn::ReturnType::Type(_, it) if self.is_buried_in(it))
            || self.is_named_in(&sig.generics)
            || self.is_named_in(&sig.generics.where_clause)
    }
}

/// The names by which host code reaches a tensor that keeps the library's `HBM` in an importer.
#[derive(Default)]
struct Holders {
    /// Methods and fields.
    members: HashSet<String>,
    structs: HashSet<Ident>,
    enums: HashSet<Ident>,
}

impl Holders {
    fn of(names: &Names) -> Self {
        let (mut holders, mut hbm) = (Self::default(), HbmTypes::default());
        hbm.add_aliases(&Vec::from_iter(names.aliases.iter().map(|it| it.item)));
        for method in names.functions.iter().map(|it| it.item) {
            if (method.parent.is_some() || method.is_provided) && hbm.is_named_in(method.sig) {
                let name = name_of(&method.sig.ident);
                holders.members.extend([format!("try_{name}"), name]);
            }
        }
        for data in names.structs.iter().map(|it| it.item) {
            for (position, field) in data.fields.iter().enumerate() {
                if hbm.is_named_in(&field.ty) {
                    let name = field.ident.as_ref().map_or(position.to_string(), name_of);
                    holders.members.insert(name);
                    holders.structs.insert(data.ident.clone());
                }
            }
            if hbm.is_named_in(&data.variants) {
                holders.enums.insert(data.ident.clone());
            }
        }
        holders
    }

    /// Whether a function has a pattern for such a struct, or a variant of such an enum.
    fn are_unpacked_in(&self, function: FnItem) -> bool {
        let is_struct = |path: &syn::Path| {
            path.segments
                .iter()
                .any(|it| self.structs.contains(&it.ident))
        };
        let unpacks = |node: Node| match node {
            Node::Pat(Pat::Struct(it)) => is_struct(&it.path),
            Node::Pat(Pat::TupleStruct(it)) => is_struct(&it.path),
            Node::Path(path) => path
                .segments
                .iter()
                .rev()
                .skip(1)
                .any(|it| self.enums.contains(&it.ident)),
            _ => false,
        };
        Node::Signature(function.sig).contains(&unpacks)
            || Node::Block(function.block).contains(&unpacks)
    }
}

impl Typer<'_> {
    /// One is pinned if its device code uses a constant that only this program can pass to a launch,
    /// or if its host code reaches a tensor in a way that gets no recast.
    pub(super) fn pin_functions(&mut self) {
        let program = &self.program;
        if !program.machine.is_portable() {
            return;
        }
        let is_inlined = |id: FunctionId| self.is_device(program[id].on);
        let holders = Holders::of(self.names);
        let mut has_hidden_constant = vec![false; program.functions.len()];
        let mut pinned = Vec::new();
        for id in program.call_groups().into_iter().flat_map(|it| it.members) {
            program[id].body.walk(&mut |expr| {
                has_hidden_constant[id.0] |= match &expr.kind {
                    ExprKind::HostConstant(constant) => !constant.is_exported,
                    ExprKind::Call(callee, _) => {
                        is_inlined(*callee) && has_hidden_constant[callee.0]
                    }
                    _ => false,
                }
            });
            let edits = &self.edits.functions[id.0];
            let escapes_recasts = || {
                let item = self.names.functions[self.declaration_of(id)].item;
                let mut handles_a_field = false;
                program[id]
                    .body
                    .for_each_child(&mut |it| handles_a_field |= self.handles_a_field(it, false));
                !edits.unseen_members.is_disjoint(&holders.members)
                    || holders.are_unpacked_in(item)
                    || handles_a_field
            };
            if edits.library.is_none()
                && !is_inlined(id)
                && (has_hidden_constant[id.0] || edits.kernel.is_none() && escapes_recasts())
            {
                pinned.push(edits.name.clone());
            }
        }
        self.edits.pinned = pinned;
    }

    /// Whether it does more with a field's tensor than to measure it, clone it, or pass it or a part of it.
    fn handles_a_field(&self, expr: &Expr, is_passed: bool) -> bool {
        use ExprKind::*;
        let is_part = matches!(expr.ty.peeled(), Ty::Tensor(_) | Ty::View(_));
        let passes = match &expr.kind {
            Region(_) => return false,
            Field(base, _)
                if matches!(base.ty.peeled(), Ty::Struct(_))
                    && self.names_hbm(&expr.ty)
                    && !is_passed =>
            {
                return true;
            }
            Call(..) | Extent { .. } => true,
            Clone(_) => is_part,
            Ref { .. } | Index { .. } | Deref(_) | Foreign(_) => is_passed && is_part,
            _ => false,
        };
        let mut handles = false;
        expr.for_each_child(&mut |child| handles |= self.handles_a_field(child, passes));
        handles
    }
}
