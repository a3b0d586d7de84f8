//! A GPU's instructions: calls into vx-device, and the few that are spelled out.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::kernel::ir::{Atomic, Group, Instruction, ShuffleSource, Value};
use crate::lower::kernel::print::{Dialect, Printer, scalar};
use crate::program::{AtomicOp, FenceScope, Ordering};
use crate::scalar::Scalar;

pub struct Gpu;

impl Dialect for Gpu {
    fn names_quotients(&self) -> bool {
        true
    }

    /// Both builders turn the checks for overflow off.
    fn operators_wrap(&self) -> bool {
        true
    }

    fn instruction(&self, printer: &Printer, instruction: &Instruction) -> TokenStream {
        use Instruction::*;
        let call = |function: &str, argument: &Value| {
            let function = format_ident!("{function}");
            let argument = printer.argument(argument);
            quote!(gpu::#function(#argument))
        };
        let array = |values: &[Value]| {
            let values = values.iter().map(|value| printer.argument(value));
            quote!([#(#values),*])
        };
        match instruction {
            Fence(ordering, scope) => {
                let instruction = fence_instruction(*ordering, *scope);
                quote!(core::arch::asm!(#instruction, options(nostack)))
            }
            CommitCopies { .. } => quote!(copies.end()),
            WaitCopies { token } => {
                let token = printer.argument(token);
                quote!(copies.wait(#token))
            }
            Hopper(it) => super::hopper::instruction(printer, it),
            WaitAllBut { groups } => quote!(gpu::wait_for_all_but::<#groups>()),
            Pack { halves, .. } => {
                let [low, high] = halves.each_ref().map(|half| printer.value(half));
                quote!(gpu::pack(#low.to_bits(), #high.to_bits()))
            }
            Opaque { value, .. } => call("conceal", value),
            Launch { .. } | Fetch { .. } | Prefetch { .. } | PrefetchLine { .. } => {
                unreachable!("the verifier keeps these to the host")
            }
            Print { .. } => unreachable!("it has been expanded"),
            LaneIndex { .. } => quote!(gpu::lane()),
            Barrier(Group::Block) => quote!(gpu::barrier()),
            Barrier(Group::Subgroup) => quote!(gpu::subgroup_barrier()),
            Any {
                group: Group::Block,
                condition,
                ..
            } => call("barrier_any", condition),
            Any {
                group: Group::Subgroup,
                condition,
                ..
            } => call("subgroup_any", condition),
            Ballot { condition, .. } => call("ballot", condition),
            Shuffle { source, value, .. } => {
                let (function, lane) = match source {
                    ShuffleSource::Xor(bits) => (quote!(shuffle_xor), quote!(#bits)),
                    ShuffleSource::First => (quote!(shuffle), quote!(0)),
                    ShuffleSource::Lane(lane) => (quote!(shuffle), printer.argument(lane)),
                    ShuffleSource::Before { members } => {
                        (quote!(shuffle_before), printer.argument(members))
                    }
                    ShuffleSource::After { members } => {
                        (quote!(shuffle_after), printer.argument(members))
                    }
                };
                let high = match value.ty().bytes() > 4 {
                    true => quote!(gpu::#function(high, #lane)),
                    false => quote!(high),
                };
                let value = printer.argument(value);
                quote!({
                    let [low, high] = gpu::to_words(#value);
                    gpu::from_words([gpu::#function(low, #lane), #high])
                })
            }
            Report { site, values } => {
                let fault = printer.fault(*site, values);
                quote!(gpu::report(record, tag, #fault))
            }
            Return => quote!(return),
            NoUnroll => quote!(gpu::keep_rolled()),
            LoadVector { from, .. } => {
                let address = printer.address(from);
                match printer.symbols[from.buffer].is_read_only {
                    true => quote!(gpu::load_read_only(#address)),
                    false => quote!(gpu::Address::load(#address)),
                }
            }
            LoadUnaligned { from, .. } => {
                let from = printer.address(from);
                quote!(gpu::load_unaligned(#from))
            }
            StoreVector { to, values } => {
                let to = printer.address(to);
                let values = array(values);
                quote!(gpu::Address::store(#to, #values))
            }
            CopyAsync {
                to,
                from,
                bytes,
                source_bytes,
            } => {
                let (to, bytes) = (printer.address(to), *bytes as usize);
                let Some(source_bytes) = source_bytes else {
                    let from = printer.address(from);
                    return quote!(gpu::copy_in_background::<#bytes>(#from.cast(), (#to).address()));
                };
                let tensor = printer.buffer(from.buffer);
                let offset = printer.argument(&printer.symbols.offset(from));
                let source_bytes = printer.argument(source_bytes);
                quote!(gpu::copy_part_in_background::<#bytes>(#tensor.wrapping_add(#offset).cast(), (#to).address(), #source_bytes))
            }
            LoadMatrices {
                row, transposed, ..
            } => {
                let row = printer.address(row);
                quote!(gpu::load_matrices::<#transposed>((#row).address()))
            }
            Mma(mma) => {
                let name = format_ident!("mma_{}", mma.element.name());
                let [a, b, sums] = [&mma.a[..], &mma.b, &mma.sums].map(array);
                quote!(gpu::#name(#a, #b, #sums))
            }
        }
    }

    /// Spelled out, because LLVM has been known to drop the orderings of its own atomics.
    fn atomic(
        &self,
        printer: &Printer,
        atomic: &Atomic,
        ty: Scalar,
        operands: &[TokenStream],
    ) -> TokenStream {
        let address = printer.address(&atomic.access);
        let (scope, space, address) = match printer.symbols[atomic.access.buffer].offset.is_some() {
            true => (
                FenceScope::Block,
                "shared",
                quote!(in(reg32) (#address).address()),
            ),
            false => (
                FenceScope::System,
                "global",
                quote!(in(reg64) gpu::global_address(#address)),
            ),
        };
        let semantics = match (atomic.ordering, atomic.op) {
            (Ordering::Relaxed, _) => "relaxed",
            (Ordering::Acquire, _) | (_, AtomicOp::Load) => "acquire",
            (Ordering::Release, _) | (_, AtomicOp::Store) => "release",
            (Ordering::AcqRel | Ordering::SeqCst, _) => "acq_rel",
        };
        let bits = ty.bits();
        let qualifiers = format!("{semantics}.{}.{space}", scope_name(scope));
        let sign = if ty.is_signed() { 's' } else { 'u' };
        let instruction = match atomic.op {
            AtomicOp::Load => format!("ld.{qualifiers}.b{bits} {{}}, [{{}}];"),
            AtomicOp::Store => format!("st.{qualifiers}.b{bits} [{{}}], {{}};"),
            AtomicOp::CompareAndSwap => {
                format!("atom.{qualifiers}.cas.b{bits} {{}}, [{{}}], {{}}, {{}};")
            }
            AtomicOp::Swap => format!("atom.{qualifiers}.exch.b{bits} {{}}, [{{}}], {{}};"),
            AtomicOp::Add | AtomicOp::Sub => format!(
                "atom.{qualifiers}.add.{}{bits} {{}}, [{{}}], {{}};",
                if ty.is_float() { 'f' } else { 'u' }
            ),
            AtomicOp::Max => format!("atom.{qualifiers}.max.{sign}{bits} {{}}, [{{}}], {{}};"),
            AtomicOp::Min => format!("atom.{qualifiers}.min.{sign}{bits} {{}}, [{{}}], {{}};"),
        };
        let fence = (atomic.ordering == Ordering::SeqCst)
            .then(|| fence_instruction(Ordering::SeqCst, scope))
            .into_iter();
        // PTX has no registers of 8 bits.
        let (class, ty) = (format_ident!("reg{}", bits.max(16)), scalar(ty));
        let operands = operands.iter().map(|operand| match bits {
            8 => quote!((#operand) as u16),
            _ => operand.clone(),
        });
        let inputs = quote!(#address, #(in(#class) #operands,)* options(nostack));
        match atomic.op {
            AtomicOp::Store => quote!(core::arch::asm!(#(#fence,)* #instruction, #inputs)),
            _ => {
                quote!({ let old: #ty; core::arch::asm!(#(#fence,)* #instruction, out(#class) old, #inputs); old })
            }
        }
    }
}

fn fence_instruction(ordering: Ordering, scope: FenceScope) -> String {
    format!(
        "fence.{}.{};",
        if ordering == Ordering::SeqCst {
            "sc"
        } else {
            "acq_rel"
        },
        scope_name(scope)
    )
}

fn scope_name(scope: FenceScope) -> &'static str {
    match scope {
        FenceScope::Block => "cta",
        FenceScope::Device => "gpu",
        FenceScope::System => "sys",
    }
}
