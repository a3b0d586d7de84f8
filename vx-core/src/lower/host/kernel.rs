//! A kernel's host functions: `k`, `try_k`, and the launch that they share.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, GenericParam, Pat, Signature, Visibility, parse_quote};

use super::function::{Declaration, Parent};
use super::generics::spell;
use super::params::Failure;
use super::{Host, generated, hidden};
use crate::program::{FunctionId, PatternKind, Ty};
use crate::typing::Arguments;

impl Host<'_> {
    pub fn kernel(
        &mut self,
        declaration: Declaration,
        id: FunctionId,
        sig: &mut Signature,
    ) -> TokenStream {
        let (function, edits) = self.instance(id);
        let prologue = self
            .signature(declaration, Some(function), sig, None)
            .prologue(Failure::Return);
        let launch = edits
            .kernel
            .and_then(|region| self.launch(function, region));

        // A launch takes nothing of a struct with no fields, and rustc would call it unused.
        let empty =
            function
                .params
                .iter()
                .filter_map(|param| match (&param.kind, param.ty.peeled()) {
                    (PatternKind::Binding(local), Ty::Struct(id))
                        if self.program[*id].fields.is_empty() =>
                    {
                        Some(&function[*local])
                    }
                    _ => None,
                });
        let empty: Vec<Ident> = empty.map(|it| super::ident(&it.name, it.span)).collect();

        let mut inner = launching(sig, launch_name(&sig.ident, id));
        inner.unsafety = None;
        let lints = declaration.rust_attrs().filter(is_lint_level);
        let name = &inner.ident;
        let callee = match declaration.parent {
            Parent::Module => quote!(#name),
            Parent::Impl(_) | Parent::TraitImpl(_) => quote!(Self::#name),
        };
        let rename = |name: &Ident| self.instance_name(name, id);
        let forms = both_forms(
            declaration,
            sig,
            callee,
            rename,
            edits.arguments.is_instance(),
        );
        quote! {
            #forms
            #(#lints)*
            #[allow(clippy::too_many_arguments)]
            #inner { #(let _ = &#empty;)* #prologue #launch }
        }
    }

    /// What ordinary Rust calls for a generic kernel. A trait leads it to each listed instance.
    pub fn generic_entry(
        &mut self,
        declaration: Declaration,
        sig: &Signature,
        instances: &[FunctionId],
    ) -> Option<TokenStream> {
        let is_listed = |id: &FunctionId| self.edits.functions[id.0].is_listed;
        let listed: Vec<FunctionId> = instances.iter().copied().filter(is_listed).collect();
        let is_generic = sig.generics.params.len() > sig.generics.lifetimes().count();
        let is_private = matches!(declaration.vis, Visibility::Inherited);
        if !is_generic
            || !matches!(declaration.parent, Parent::Module)
            || is_private && listed.is_empty()
        {
            return None;
        }
        let name = &sig.ident;
        let dispatch = format_ident!(
            "__vx_instances_of_{name}",
            name = name,
            span = generated(name.span())
        );
        let impls: TokenStream = (listed.into_iter())
            .map(|id| self.listed_instance(declaration, sig, &dispatch, id))
            .collect();

        let mut entry = self.lowered_copy(declaration, sig, Arguments::default());
        let method = trait_method(&entry);
        let is_lifetime = |param: &&GenericParam| matches!(param, GenericParam::Lifetime(_));
        let params: Vec<_> = entry
            .generics
            .params
            .iter()
            .filter(|it| !is_lifetime(it))
            .cloned()
            .collect();
        let names: Vec<_> = params.iter().filter_map(super::generics::name_of).collect();
        let bound = quote!(#dispatch<#(#names),*>);
        entry
            .generics
            .make_where_clause()
            .predicates
            .push(parse_quote!((): #bound));
        let forms = both_forms(
            declaration,
            &entry,
            quote!(<() as #bound>::launch),
            Ident::clone,
            false,
        );

        let arguments: Vec<_> = names.iter().map(|name| format!("{{{name}}}")).collect();
        let instance = format!("{name}::<{}>", arguments.join(", "));
        let message = format!("`{instance}` is not an instance that this kernel lists");
        // With no impl at all, rustc gives up before it has inferred the arguments.
        let note = match impls.is_empty() {
            true => "list it with its arguments, in `#[vx::kernel(instances(..))]`".to_owned(),
            false => format!("list it, as in `#[vx::kernel(instances({instance}))]`"),
        };
        let from_a_program =
            "a program needs no list, for its own kernels or for those that it imports";
        Some(quote! {
            #[doc(hidden)]
            #[allow(non_camel_case_types, clippy::too_many_arguments)]
            #[diagnostic::on_unimplemented(message = #message, label = "not listed", note = #note, note = #from_a_program)]
            pub trait #dispatch<#(#params),*> { #method; }
            #impls
            #forms
        })
    }

    fn listed_instance(
        &mut self,
        declaration: Declaration,
        sig: &Signature,
        dispatch: &Ident,
        id: FunctionId,
    ) -> TokenStream {
        let arguments = &self.edits.functions[id.0].arguments;
        let method = trait_method(&self.lowered_copy(declaration, sig, arguments.clone()));
        let arguments = arguments
            .known()
            .map(|it| spell(self.program, it, dispatch.span()));
        let (launch, operands) = (launch_name(&sig.ident, id), operands(&method));
        quote!(impl #dispatch<#(#arguments),*> for () { #method { #launch(#operands) } })
    }

    fn lowered_copy(
        &mut self,
        declaration: Declaration,
        sig: &Signature,
        arguments: Arguments,
    ) -> Signature {
        self.enter(declaration, arguments);
        let mut copy = self.copies.copy(sig, &parse_quote!({}));
        self.signature(declaration, None, &mut copy.0, None);
        copy.0
    }
}

/// `k` and `try_k`, which pass their parameters on to `callee`.
fn both_forms(
    declaration: Declaration,
    sig: &Signature,
    callee: TokenStream,
    rename: impl Fn(&Ident) -> Ident,
    is_hidden: bool,
) -> TokenStream {
    let mut plain = forwarding(sig);
    let mut fallible = fallible(&plain);
    (plain.ident, fallible.ident) = (rename(&plain.ident), rename(&fallible.ident));
    let operands = operands(&plain);
    let vis = declaration.vis;
    let attrs = declaration
        .rust_attrs()
        .filter(|attr| !attr.path().is_ident("expect"));
    let doc = format!(
        "Launches `{}`, and waits for it.\n\n# Errors\n\
         If the extents disagree, the device cannot be used, or the kernel faults.",
        sig.ident
    );
    let hidden = is_hidden.then(|| quote!(#[doc(hidden)]));
    // A caller needs only one of the two.
    let shared = quote!(#hidden #[allow(dead_code, clippy::too_many_arguments)]);
    quote! {
        #(#attrs)* #shared #[track_caller]
        #vis #plain { ::vx::__private::or_panic(#callee(#operands)); }

        #[doc = #doc] #shared
        #vis #fallible { ::vx::__private::launch_and_wait(|| #callee(#operands)) }
    }
}

/// The signature of `try_k`.
pub fn fallible(sig: &Signature) -> Signature {
    let name = &sig.ident;
    launching(
        sig,
        format_ident!("try_{name}", name = name, span = generated(name.span())),
    )
}

fn launching(sig: &Signature, ident: Ident) -> Signature {
    Signature {
        fn_token: syn::Token![fn](generated(sig.fn_token.span)),
        ident,
        output: parse_quote!(-> ::core::result::Result<(), ::vx::Error>),
        ..sig.clone()
    }
}

fn launch_name(kernel: &Ident, id: FunctionId) -> Ident {
    format_ident!(
        "__vx_launch_{}_{kernel}",
        id.0,
        kernel = kernel,
        span = generated(kernel.span())
    )
}

fn trait_method(sig: &Signature) -> Signature {
    let mut method = launching(&forwarding(sig), Ident::new("launch", Span::call_site()));
    let lifetimes = sig.generics.lifetimes();
    method.generics = parse_quote!(<#(#lifetimes),*>);
    method.unsafety = None;
    method
}

/// The signature with a plain name for each parameter.
fn forwarding(sig: &Signature) -> Signature {
    let mut sig = sig.clone();
    for (position, input) in sig.inputs.iter_mut().enumerate() {
        match input {
            FnArg::Receiver(receiver) if receiver.reference.is_none() => receiver.mutability = None,
            FnArg::Receiver(_) => {}
            FnArg::Typed(param) => {
                let name = match &*param.pat {
                    Pat::Ident(binding) => binding.ident.clone(),
                    other => hidden(&format!("argument_{position}"), other.span()),
                };
                *param.pat = parse_quote!(#name);
            }
        }
    }
    sig
}

/// The parameters of a [`forwarding`] signature, as arguments.
fn operands(sig: &Signature) -> TokenStream {
    let names = sig.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
        FnArg::Typed(param) => param.pat.to_token_stream(),
    });
    quote!(#(#names),*)
}

fn is_lint_level(attr: &Attribute) -> bool {
    ["allow", "expect", "warn", "deny"]
        .iter()
        .any(|level| attr.path().is_ident(level))
}
