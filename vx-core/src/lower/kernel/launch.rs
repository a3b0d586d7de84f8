//! A region's launch: a module with all of its host-side code, and the call into it.
//!
//! The module sees none of the user's names, and none of the user's tokens stands in its `unsafe`.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::host::host_code;
use super::print::{Printer, from_word, scalar};
use super::{allow_lints, assumptions, cpu, sites};
use crate::kernel::analysis::prove::{Assumption, Purpose};
use crate::kernel::ir::{BufferId, Param, Phase, Var, Word};
use crate::kernel::{EntryPoint, Kernel, Lowered, Variant};
use crate::sort::sort_by_key;

/// What host lowering knows of a region.
pub struct LaunchSite {
    /// The value that stands for its device.
    pub device: TokenStream,
    /// The place of each capture, and then of each part of a constant.
    pub captures: Vec<TokenStream>,
    /// The path of the program's `DeviceModule`, if it has PTX.
    pub module: Option<TokenStream>,
}

/// An expression of the type `Result<(), vx::Error>`.
pub fn launch(lowered @ Lowered { kernel, variants }: &Lowered, site: &LaunchSite) -> TokenStream {
    let phase = &kernel.host;
    let entry = Entry {
        kernel,
        phase,
        printer: Printer::new(phase, &cpu::Cpu),
    };
    let numbered = || variants.iter().enumerate();
    let statics = numbered().map(|(number, variant)| entry.describe(variant, &code(number)));
    let cpu_code = numbered().map(|(number, variant)| cpu::kernel(variant, &code(number)));
    let count = variants.len();
    let launch = entry.launch(count, host_code(lowered));
    let sites = phase.symbols.sites.iter().map(sites::site);
    let (tables, lints) = (entry.printer.tables(), allow_lints());

    // Scalars go first, since a tensor that is written borrows all of an array that holds both.
    let mut operands: Vec<_> = phase.operands().zip(&site.captures).collect();
    sort_by_key(&mut operands, |(param, _)| param.buffer().is_some());
    let operands = operands.into_iter().map(|(param, place)| match param {
        Param::Scalar(_) => quote!(#place),
        Param::Tensor {
            buffer,
            written: false,
            ..
        } if let Some(claim) = phase.symbols[*buffer].claim => {
            let wrapper = format_ident!("{}", claim.name());
            quote!(::vx::#wrapper::__checked_input(&#place))
        }
        Param::Tensor {
            buffer, written, ..
        } if phase.symbols[*buffer].overlays.is_some() => {
            let borrow = if *written {
                quote!(__output)
            } else {
                quote!(__input)
            };
            quote!(#place.#borrow().numbers())
        }
        Param::Tensor { written: false, .. } => quote!(#place.__input()),
        Param::Tensor { written: true, .. } => quote!(#place.__output()),
        Param::Cell(_) => quote!(::vx::__private::Output::cell(&mut #place)),
    });
    let device = &site.device;
    let module = site
        .module
        .as_ref()
        .filter(|_| kernel.gpu.is_some())
        .map(|module| quote!(&#module));
    let takes_module = module
        .as_ref()
        .map(|_| quote!(module: &'static rt::DeviceModule));
    quote!({
        #lints
        mod __vx_kernel {
            use ::vx::__private as rt;
            use rt::vx_device::{Cast, Fault, Float, Int, Local, Unsigned, bf16, f16};

            const SITES: &[rt::Site] = &[#(#sites),*];
            #tables

            pub const fn variants(#takes_module) -> [rt::Kernel; #count] {
                [#(#statics),*]
            }
            #launch
            #(#cpu_code)*
        }
        static __VX_VARIANTS: [::vx::__private::Kernel; #count] = __vx_kernel::variants(#module);
        __vx_kernel::launch(&__VX_VARIANTS, #device, #(#operands),*)
    })
}

/// Binds each of the kernel's words, from a slice `words`.
pub fn unpack(phase: &Phase, printer: &Printer) -> TokenStream {
    let bind = |(position, word): (usize, Word)| match word {
        Word::Scalar(var) => {
            let (name, value) = (
                printer.var(var),
                from_word(quote!(*words.get_unchecked(#position)), var.ty),
            );
            quote!(let #name = #value;)
        }
        Word::Address(buffer) => {
            let (name, element) = (
                printer.buffer(buffer),
                scalar(phase.symbols[buffer].element),
            );
            quote!(let #name = *words.get_unchecked(#position) as usize as *mut #element;)
        }
    };
    phase.words().into_iter().enumerate().map(bind).collect()
}

/// The function that takes the captures, and checks them.
struct Entry<'k> {
    kernel: &'k Kernel,
    phase: &'k Phase,
    printer: Printer<'k>,
}

impl Entry<'_> {
    /// The value that describes it to the runtime.
    fn describe(&self, variant: &Variant, code: &Ident) -> TokenStream {
        let name = &self.kernel.name;
        let gpu = variant.gpu.as_ref().map_or(
            quote!(None),
            |EntryPoint {
                 symbol,
                 phase,
                 shared_bytes,
                 ..
             }| {
                let [lanes, shared_bytes] = [phase.lanes, *shared_bytes as u32];
                let hopper = variant.hopper.iter().map(for_hopper);
                quote!(Some(rt::GpuCode::new(module, #symbol, #lanes, #shared_bytes) #(.with_hopper(#hopper))*))
            },
        );
        // With no sites, the runtime has no need to wait and see whether it faulted.
        let sites = if variant.can_fault() {
            quote!(SITES)
        } else {
            quote!(&[])
        };
        let cpu = match variant.gpu {
            Some(_) => quote!(rt::CpuCode::beside_ptx::<#code>()),
            None => quote!(rt::CpuCode::of::<#code>()),
        };
        quote!(rt::Kernel::new(#name, #sites, #cpu, #gpu))
    }

    fn launch(&self, variants: usize, code: TokenStream) -> TokenStream {
        let Self {
            kernel,
            phase,
            printer,
        } = self;
        let mut params: Vec<&Param> = phase.operands().collect();
        sort_by_key(&mut params, |param| param.buffer().is_some());
        let declared = params.iter().map(|param| self.parameter(param));
        let (extents, required) = (self.extents(), self.required());
        let test = (variants > kernel.phases.len()).then(|| {
            let hold = assumptions::hold(
                &kernel.preconditions.unchecked,
                &kernel.preconditions.atoms,
                printer,
            );
            quote!(let is_vouched_for = #hold;)
        });
        quote! {
            #[inline]
            pub fn launch<D: rt::Topology>(variants: &'static [rt::Kernel; #variants], device: D, #(#declared),*) -> Result<(), rt::Error> {
                #extents
                #required
                #test
                let mut launch = rt::Launch::on(device)?;
                #code
                launch.finish()
            }
        }
    }

    fn parameter(&self, param: &Param) -> TokenStream {
        let (Param::Tensor { buffer, .. } | Param::Cell(buffer)) = param else {
            let declared = param
                .scalar()
                .map(|var| (self.printer.var(var), scalar(var.ty)));
            return declared
                .map(|(name, ty)| quote!(#name: #ty))
                .unwrap_or_default();
        };
        let tensor = &self.phase.symbols[*buffer];
        let (name, element, rank) = (
            self.printer.buffer(*buffer),
            scalar(tensor.element),
            tensor.shape.len(),
        );
        let kind = if param.is_written() {
            quote!(Output)
        } else {
            quote!(Input)
        };
        quote!(#name: rt::#kind<'_, #element, #rank>)
    }

    /// Binds each run-time extent, and checks all that the proofs take from the tensors' types.
    fn extents(&self) -> TokenStream {
        let scalars: Vec<Var> = self.phase.params.iter().filter_map(Param::scalar).collect();
        let mut first_uses: Vec<(Var, TokenStream)> = Vec::new();
        let mut checks = TokenStream::new();
        // A tensor that may be absent gives no other its extents.
        let mut params: Vec<&Param> = self.phase.operands().collect();
        sort_by_key(&mut params, |param| {
            param
                .buffer()
                .is_some_and(|it| self.phase.symbols[it].is_optional)
        });
        for param in params {
            let Param::Tensor { buffer, bounds, .. } = param else {
                continue;
            };
            let name = self.printer.buffer(*buffer);
            let check = |check: TokenStream| match self.phase.symbols[*buffer].is_optional {
                true => quote!(if #name.is_present() { #check }),
                false => check,
            };
            let tensor = &self.phase.symbols[*buffer];
            let location = sites::location(tensor.span);
            let at = quote!(rt::At { #location });
            for (axis, (extent, bound)) in tensor.shape.iter().zip(bounds).enumerate() {
                let (found, expected) = (self.extent(*buffer, axis), self.printer.value(extent));
                let open = extent.as_var().filter(|var| !scalars.contains(var));
                checks.extend(
                    match open.map(|var| (var, first_uses.iter().find(|(other, _)| *other == var)))
                    {
                        None => check(quote!(rt::check_fixed(#at, #found, #expected)?;)),
                        Some((var, Some((_, first)))) => {
                            let name = self.phase.symbols.name(var);
                            check(quote!(rt::check_same(#at, #name, #first, #found)?;))
                        }
                        Some((var, None)) => {
                            first_uses.push((var, found.clone()));
                            quote!(let #expected = #found.value;)
                        }
                    },
                );
                checks.extend(
                    bound.map(|bound| quote!(rt::check_bound(#at, #found, #bound as usize)?;)),
                );
            }
        }
        checks
    }

    fn extent(&self, buffer: BufferId, axis: usize) -> TokenStream {
        let (text, name) = (
            &self.phase.symbols[buffer].name,
            self.printer.buffer(buffer),
        );
        quote!(rt::Extent { tensor: #text, axis: #axis, value: #name.extents[#axis] })
    }

    /// A launch could race if it is so large that an index wraps, or if a stride is not positive.
    fn required(&self) -> TokenStream {
        let preconditions = &self.kernel.preconditions;
        let location = sites::location(self.kernel.span);
        let check = |assumption: &Assumption| {
            let holds = assumptions::hold([assumption], &preconditions.atoms, &self.printer);
            let at = quote!(rt::At { #location });
            let ty = match assumption.purpose {
                Purpose::Stride(stride) => {
                    let name = self.phase.symbols.name(stride.argument);
                    let value = self.printer.var(stride.argument);
                    return quote!(rt::check_stride(#at, #holds, #name, #value as i64)?;);
                }
                Purpose::Fits(ty) => ty.name(),
                Purpose::Check => "usize",
            };
            quote!(rt::check_no_wrap(#at, #holds, #ty)?;)
        };
        preconditions.required.iter().map(check).collect()
    }
}

/// The entry point's description, which says where in the launch's words each tensor of a map is.
fn for_hopper(
    EntryPoint {
        symbol,
        phase,
        shared_bytes,
        ..
    }: &EntryPoint,
) -> TokenStream {
    let words = phase.words();
    let position = |word: Word| words.iter().position(|it| *it == word);
    let maps = phase.symbols.tensor_maps.iter().map(|map| {
        let (tensor, address) = (&phase.symbols[map.tensor], position(Word::Address(map.tensor)));
        let shape = tensor.shape.iter().map(|extent| {
            match (extent.as_u64(), extent.as_var().and_then(|var| position(Word::Scalar(var)))) {
                (Some(extent), _) => quote!(rt::MapExtent::Fixed(#extent)),
                (_, word) => quote!(rt::MapExtent::Word(#word)),
            }
        });
        let element_bytes = tensor.element.bytes() as u32;
        let tile = map.extents.iter().map(|extent| *extent as u32);
        quote!(rt::TensorMap { address: #address, element_bytes: #element_bytes, shape: &[#(#shape),*], tile: &[#(#tile),*] })
    });
    let [lanes, shared_bytes] = [phase.lanes, *shared_bytes as u32];
    quote!(#symbol, #lanes, #shared_bytes, &[#(#maps),*])
}

fn code(variant: usize) -> Ident {
    format_ident!("Variant{variant}")
}
