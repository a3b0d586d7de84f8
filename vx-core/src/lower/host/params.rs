//! Tensor parameters: which shapes they take, and the checks and names of their extents.
//!
//! A `?` in a borrowed parameter takes any axis, so that a fixed extent passes for it, and the fixed
//! axes beside it take a `?`. On `any_gpu`, `HBM` takes that of any preset. What the type then no
//! longer says is checked at the start of the body, which sees the declared type.
//!
//! Any other shape stays exact. A bound in its place could word its own error, but rustc would no
//! longer infer the argument of `k(&t.try_into()?)`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, FnArg, Pat, PatType, Signature, Type, parse_quote};

use super::function::{Declaration, Parent};
use super::generics::{bare_name, mentions};
use super::types::{Axis, RustTensor};
use super::{Host, generated, hidden};
use crate::machine::Preset;
use crate::program::{Function, Ty};
use crate::syntax::{ComputedExtent, Dim, Node, NodeMut, Place, TensorType, computed_extents};

/// The tensor parameters that have a `?`, or take more than their declared type.
pub struct Params(Vec<Param>);

struct Param {
    name: Ident,
    /// That of the variable in which the body sees it.
    mutability: Option<syn::Token![mut]>,
    /// Its type as declared.
    tensor: RustTensor,
    /// Its axes as the signature has them.
    taken: Vec<Axis>,
    /// The name of each axis's extent.
    extents: Vec<Option<Ident>>,
    /// Each axis whose extent follows from other parameters, with an `Option` of that extent.
    computed: Vec<(usize, TokenStream)>,
    passing: Passing,
    takes_any_shape: bool,
    takes_any_hbm: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    Owned,
    Shared,
    Exclusive,
}

/// What decides whether a function's parameters can take any shape.
struct Openness<'a> {
    /// The signature must stay as it is written.
    is_exact: bool,
    is_kernel: bool,
    block: Option<&'a Block>,
}

/// What a failed check does.
#[derive(Clone, Copy)]
pub enum Failure {
    Panic,
    Return,
}

impl Host<'_> {
    /// Lowers a signature. `block` is the body, unless that is device code.
    pub fn signature(
        &mut self,
        declaration: Declaration,
        function: Option<&Function>,
        sig: &mut Signature,
        block: Option<&Block>,
    ) -> Params {
        self.generics_and_result(sig);
        // `use<..>` must list every type parameter, and a parameter of any shape is one with no name.
        let is_exact = matches!(declaration.parent, Parent::TraitImpl(_))
            || mentions(sig.output.to_token_stream(), &|word| word == "use");
        let (mut params, computed) = (Vec::new(), computed_extents(sig));
        for (position, input) in sig.inputs.iter_mut().enumerate() {
            let typed = function.and_then(|function| function.params.get(position));
            match input {
                FnArg::Receiver(receiver) => self.visit_receiver_mut(receiver),
                FnArg::Typed(param) => {
                    let ty = typed.map(|pattern| &pattern.ty);
                    let openness = Openness {
                        is_exact,
                        is_kernel: declaration.is_kernel(),
                        block,
                    };
                    params.extend(self.param(openness, param, position, ty, &computed));
                }
            }
        }
        self.substitute_constants(sig);
        Params(params)
    }

    fn param(
        &mut self,
        Openness {
            is_exact,
            is_kernel,
            block,
        }: Openness,
        param: &mut PatType,
        position: usize,
        typed: Option<&Ty>,
        computed: &[ComputedExtent],
    ) -> Option<Param> {
        let (ty, passing) = match &mut *param.ty {
            Type::Reference(it) if it.mutability.is_some() => (&mut *it.elem, Passing::Exclusive),
            Type::Reference(it) => (&mut *it.elem, Passing::Shared),
            ty => (ty, Passing::Owned),
        };
        let Some(mut tensor) = self
            .tensor_at(ty)
            .or_else(|| self.aliased_tensor(ty, typed?, passing))
        else {
            self.visit_type_mut(ty);
            return None;
        };
        let written = TensorType::read(ty).and_then(Result::ok);
        let takes_any_hbm = !is_exact && self.is_in_portable_hbm(written.as_ref(), typed);
        let computed = computed.iter().filter(|it| it.param == position);
        let axes = Vec::from_iter(computed.clone().map(|it| it.axis));
        let dims = written.map_or(Vec::new(), |it| it.opened(&axes).dims);
        axes.iter().for_each(|axis| tensor.axes[*axis] = Axis::Dyn);
        let has_run_time_axis = tensor
            .axes
            .iter()
            .any(|axis| !matches!(axis, Axis::Fixed(_)));
        let is_bound = has_run_time_axis || takes_any_hbm;
        if is_bound && !matches!(*param.pat, Pat::Ident(_)) {
            let name = hidden(&format!("argument_{position}"), param.pat.span());
            *param.pat = parse_quote!(#name);
        }
        let binding = match &mut *param.pat {
            Pat::Ident(binding) if is_bound => Some(binding),
            _ => None,
        };
        let is_replaced = block
            .zip(binding.as_ref())
            .is_some_and(|(body, it)| replaces(body, &it.ident));
        let takes_any_shape = has_run_time_axis
            && !is_exact
            && (passing == Passing::Shared || passing == Passing::Exclusive && !is_replaced);

        let mut taken = tensor.clone();
        for (index, axis) in taken.axes.iter_mut().enumerate() {
            *axis = match (dims.get(index), &*axis) {
                // The launch checks it.
                (Some(Dim::Fixed(size)), _) if is_kernel && self.generics.computes(size) => {
                    Axis::Any
                }
                // The argument may have to tell the parameter.
                (Some(Dim::Fixed(size)), _) if self.generics.is_named_in(size) => continue,
                (_, _) if !takes_any_shape => continue,
                (_, Axis::Fixed(_)) if tensor.claim.is_some() => continue,
                (_, Axis::Fixed(size)) => Axis::Checked(size.clone()),
                _ => Axis::Any,
            };
        }
        if takes_any_hbm {
            taken.memory = quote!(impl ::vx::__private::PresetHbm);
        }
        *ty = Type::Verbatim(taken.to_token_stream());
        let extent_name = |axis| match dims.get(axis) {
            Some(Dim::RunTime { name, .. }) => name.clone(),
            _ => None,
        };
        let binding = binding?;
        let is_rebound = (takes_any_shape || takes_any_hbm) && tensor.claim.is_none() && !is_kernel;
        Some(Param {
            name: binding.ident.clone(),
            mutability: binding
                .mutability
                .take_if(|_| is_rebound || is_kernel && passing == Passing::Shared),
            extents: (0..tensor.axes.len()).map(extent_name).collect(),
            computed: computed
                .map(|it| (it.axis, self.checked_size(&it.size)))
                .collect(),
            taken: taken.axes,
            tensor,
            passing,
            takes_any_shape,
            takes_any_hbm,
        })
    }

    /// An `Option<usize>`, so that no argument makes the arithmetic panic or wrap.
    fn checked_size(&self, size: &Expr) -> TokenStream {
        let (operation, method) = match size {
            Expr::Paren(inner) => return self.checked_size(&inner.expr),
            Expr::Binary(it) if let Some(method) = checked_method(it.op) => (it, method),
            _ => {
                let mut size = size.clone();
                self.generics.apply(NodeMut::Expr(&mut size));
                return quote!(::vx::__private::Integer::__to_usize(#size));
            }
        };
        let [left, right] = [&operation.left, &operation.right].map(|it| self.checked_size(it));
        quote!(#left.zip(#right).and_then(|both| both.0.#method(both.1)))
    }

    /// By the type as it is written, so that a generic kernel and its instances agree.
    fn is_in_portable_hbm(&self, written: Option<&TensorType>, typed: Option<&Ty>) -> bool {
        let machine = &self.program.machine;
        let is_hbm = |place: &Place| {
            (place.name == Preset::HBM || place.name == Preset::DEVICE)
                && self.generics.marker(&place.name).is_none()
        };
        machine.is_portable()
            && match written {
                Some(written) => written.place.as_ref().is_some_and(is_hbm),
                None => typed
                    .and_then(Ty::tensor)
                    .is_some_and(|it| machine.is_preset_hbm(it.placement)),
            }
    }

    /// The type of a parameter that takes a tensor under another name.
    fn aliased_tensor(&self, written: &Type, typed: &Ty, passing: Passing) -> Option<RustTensor> {
        let machine = &self.program.machine;
        let tensor = match (passing, typed) {
            (Passing::Shared | Passing::Exclusive, Ty::Ref { to, .. }) => &**to,
            (Passing::Owned, _) if machine.is_portable() => typed,
            _ => return None,
        };
        match (written, tensor) {
            (Type::Path(_), Ty::Tensor(tensor)) if !self.generics.keeps_any() => {
                Some(RustTensor::of(machine, tensor, written.span()))
            }
            _ => None,
        }
    }
}

impl Params {
    /// Binds each named extent, and checks the others of its name and every bound.
    pub fn prologue(&self, failure: Failure) -> TokenStream {
        let mut first_of_name: Vec<(&Ident, TokenStream)> = Vec::new();
        let (mut checks, mut bindings, mut computed) = (Vec::new(), TokenStream::new(), Vec::new());
        for param in &self.0 {
            let (variable, at) = (&param.name, source_line(param.name.span()));
            let text = variable.unraw().to_string();
            for (axis, name) in param.extents.iter().enumerate() {
                let value = quote!(#variable.extent(#axis));
                let extent =
                    quote!(::vx::__private::Extent { tensor: #text, axis: #axis, value: #value });
                if let Axis::Bounded(bound) = &param.tensor.axes[axis] {
                    checks.push(quote!(::vx::__private::check_bound(#at, #extent, #bound)));
                }
                if let Some((_, size)) = param.computed.iter().find(|it| it.0 == axis) {
                    computed.push(quote!(::vx::__private::check_computed(#at, #extent, #size)));
                }
                if let Axis::Checked(size) = &param.taken[axis] {
                    checks.push(quote!(::vx::__private::check_fixed(#at, #extent, #size)));
                }
                let Some(name) = name else { continue };
                if let Some((_, first)) = first_of_name.iter().find(|(other, _)| *other == name) {
                    let name = name.unraw().to_string();
                    checks.push(quote!(::vx::__private::check_same(#at, #name, #first, #extent)));
                } else {
                    bindings.extend(quote!(let #name = #value; let _ = &#name;));
                    first_of_name.push((name, extent));
                }
            }
        }
        match failure {
            Failure::Return => quote!(#(#checks?;)* #bindings #(#computed?;)*),
            Failure::Panic => {
                let views = self.0.iter().filter_map(Param::declared_view);
                quote!(#(::vx::__private::or_panic(#checks);)* #bindings #(::vx::__private::or_panic(#computed);)* #(#views)*)
            }
        }
    }
}

impl Param {
    fn declared_view(&self) -> Option<TokenStream> {
        if !self.takes_any_shape && !self.takes_any_hbm || self.tensor.claim.is_some() {
            return None;
        }
        let (name, mutability) = (&self.name, self.mutability);
        let (shape, memory) = (self.tensor.shape(), &self.tensor.memory);
        let (widen, recast) = match self.passing {
            Passing::Owned => (quote!(__widen), quote!(__recast)),
            Passing::Shared => (quote!(__widen_ref), quote!(as_memory)),
            Passing::Exclusive => (quote!(__widen_mut), quote!(as_memory_mut)),
        };
        let widen = self.takes_any_shape.then(|| quote!(.#widen::<#shape>()));
        let recast = self.takes_any_hbm.then(|| quote!(.#recast::<#memory>()));
        let used = self
            .extents
            .iter()
            .any(Option::is_some)
            .then(|| quote!(let _ = &#name;));
        Some(quote_spanned! {generated(name.span())=>
            let #mutability #name = #name #widen #recast; #used
        })
    }
}

fn checked_method(op: syn::BinOp) -> Option<TokenStream> {
    Some(match op {
        syn::BinOp::Add(_) => quote!(checked_add),
        syn::BinOp::Sub(_) => quote!(checked_sub),
        syn::BinOp::Mul(_) => quote!(checked_mul),
        syn::BinOp::Div(_) => quote!(checked_div),
        syn::BinOp::Rem(_) => quote!(checked_rem),
        _ => return None,
    })
}

/// The runtime's `At` for a span. `line!()` gives the line of its own tokens.
fn source_line(span: Span) -> TokenStream {
    let (file, line) = (
        quote_spanned!(span=> ::core::file!()),
        quote_spanned!(span=> ::core::line!()),
    );
    quote!(::vx::__private::At { file: #file, line: #line })
}

/// Whether a body puts another tensor behind a `&mut`, which only the declared type allows.
fn replaces(body: &Block, name: &Ident) -> bool {
    let is_param = |expr: &Expr| bare_name(referent(expr)) == Some(name);
    Node::Block(body).contains(&|node| match node {
        Node::Expr(Expr::Assign(assign)) => {
            is_param(&assign.left) || bare_name(&assign.right) == Some(name)
        }
        Node::Expr(Expr::Call(call)) => is_exchange(&call.func) && call.args.iter().any(is_param),
        _ => false,
    })
}

fn is_exchange(function: &Expr) -> bool {
    let Expr::Path(function) = function else {
        return false;
    };
    let name = function.path.segments.last();
    name.is_some_and(|name| name.ident == "swap" || name.ident == "replace")
}

/// The expression inside any borrows, dereferences and parentheses.
fn referent(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Unary(syn::ExprUnary {
            op: syn::UnOp::Deref(_),
            expr,
            ..
        }) => referent(expr),
        _ => expr,
    }
}
