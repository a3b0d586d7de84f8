//! Hopper's instructions. Those with a list of registers are spelled out.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::device_crate::tensor_map_parameter;
use crate::kernel::analysis::swizzle::PERIOD;
use crate::kernel::ir::{Access, Descriptor, Hopper, LeftFactor, Value, Var, WarpgroupProduct};
use crate::lower::kernel::print::{Printer, scalar};

pub fn instruction(printer: &Printer, instruction: &Hopper) -> TokenStream {
    let address = |access: &Access| {
        let address = printer.address(access);
        quote!((#address).address())
    };
    match instruction {
        Hopper::ProxyFence => quote!(gpu::hopper::proxy_fence()),
        Hopper::InitBarrier { barrier, arrivals } => {
            let barrier = address(barrier);
            quote!(gpu::hopper::init_barrier(#barrier, #arrivals))
        }
        Hopper::WaitBarrier { barrier, parity } => {
            let (barrier, parity) = (address(barrier), printer.argument(parity));
            quote!(gpu::hopper::wait_barrier(#barrier, #parity))
        }
        Hopper::Arrive { barrier } => {
            let barrier = address(barrier);
            quote!(gpu::hopper::arrive(#barrier))
        }
        Hopper::Expect { barrier, bytes } => {
            let (barrier, bytes) = (address(barrier), *bytes as u32);
            quote!(gpu::hopper::expect_bytes(#barrier, #bytes))
        }
        Hopper::LoadTensor {
            to,
            barrier,
            map,
            origin,
        } => {
            let take_address = format!(
                "mov.b64 {{0}}, {}; cvta.param.u64 {{0}}, {{0}};",
                tensor_map_parameter(*map)
            );
            let load = format!(
                "cp.async.bulk.tensor.{}d.shared::cluster.global.mbarrier::complete_tx::bytes [{{}}], [{{}}, {{{{{}}}}}], [{{}}];",
                origin.len(),
                vec!["{}"; origin.len()].join(", ")
            );
            let origin = origin.iter().rev().map(|index| printer.argument(index));
            let (to, barrier) = (address(to), address(barrier));
            quote!({
                let map: u64;
                core::arch::asm!(#take_address, out(reg64) map, options(pure, nomem, nostack));
                core::arch::asm!(#load, in(reg32) #to, in(reg64) map, #(in(reg32) #origin,)* in(reg32) #barrier, options(nostack))
            })
        }
        Hopper::Product(product) => warpgroup_product(printer, product),
        Hopper::AwaitProducts {
            pending,
            sums,
            results,
        } => {
            // The sums are operands, so that nothing which uses them is moved before the wait.
            let named = Vec::from_iter((0..sums.len()).map(|number| format!("{{{number}}}")));
            let wait = format!(
                "wgmma.wait_group.sync.aligned {pending}; // {}",
                named.join(" ")
            );
            on_sums(printer, &[wait], sums, results, Vec::new())
        }
        Hopper::ConsumerBarrier { lanes } => quote!(gpu::hopper::barrier_of(#lanes)),
        Hopper::SetRegisters { count, grows } => {
            let direction = if *grows { "inc" } else { "dec" };
            let text = format!("setmaxnreg.{direction}.sync.aligned.u32 {count};");
            quote!(core::arch::asm!(#text, options(nostack)))
        }
    }
}

/// The fence, the products and their commit are one `asm!`, so that no move of a register comes between them.
fn warpgroup_product(printer: &Printer, product: &WarpgroupProduct) -> TokenStream {
    let WarpgroupProduct {
        element,
        sums,
        results,
        columns,
        steps,
        waits,
    } = product;
    let list = |numbers: std::ops::Range<usize>| {
        let operands = Vec::from_iter(numbers.map(|number| format!("{{{number}}}")));
        format!("{{{{{}}}}}", operands.join(", "))
    };
    let types = match element.is_half() {
        true => format!("k16.f32.{element}.{element}"),
        false => "k32.s32.s8.s8".to_owned(),
    };
    let mut lines = vec!["wgmma.fence.sync.aligned;".to_owned()];
    let mut inputs = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        let next = results.len() + inputs.len();
        let mut transposes = Vec::new();
        let a = match &step.a {
            LeftFactor::Shared(a) => {
                inputs.push(descriptor(printer, a));
                transposes.push(a.is_transposed);
                format!("{{{next}}}")
            }
            LeftFactor::Registers(words) => {
                let words = words.iter().map(|word| printer.argument(word));
                inputs.extend(words.map(|word| quote!(in(reg32) #word)));
                list(next..next + 4)
            }
        };
        let b = results.len() + inputs.len();
        inputs.push(descriptor(printer, &step.b));
        transposes.push(step.b.is_transposed);

        let (band, width) = (step.band as usize, *columns as usize / 2);
        let d = list(band * width..(band + 1) * width);
        let adds =
            u8::from(!sums.is_empty() || steps[..position].iter().any(|it| it.band == step.band));
        let mut line =
            format!("wgmma.mma_async.sync.aligned.m64n{columns}{types} {d}, {a}, {{{b}}}, {adds}");
        if element.is_half() {
            line += ", 1, 1";
            line.extend(
                transposes
                    .into_iter()
                    .map(|it| if it { ", 1" } else { ", 0" }),
            );
        }
        lines.push(line + ";");
    }
    lines.push("wgmma.commit_group.sync.aligned;".to_owned());
    lines.extend(waits.then(|| "wgmma.wait_group.sync.aligned 0;".to_owned()));
    on_sums(printer, &lines, sums, results, inputs)
}

/// The results are the first operands, and start as `sums` if there are any.
fn on_sums(
    printer: &Printer,
    lines: &[String],
    sums: &[Value],
    results: &[Var],
    inputs: Vec<TokenStream>,
) -> TokenStream {
    let names = Vec::from_iter((0..results.len()).map(|number| format_ident!("sum{number}")));
    let types = results.iter().map(|result| scalar(result.ty));
    let outputs = names
        .iter()
        .enumerate()
        .map(|(number, name)| match sums.get(number) {
            Some(sum) => {
                let sum = printer.argument(sum);
                quote!(inout(reg32) #sum => #name)
            }
            None => quote!(out(reg32) #name),
        });
    let given = (!names.is_empty()).then(|| quote!([#(#names),*]));
    quote!({
        #(let #names: #types;)*
        core::arch::asm!(#(#lines,)* #(#outputs,)* #(#inputs,)* options(nostack));
        #given
    })
}

/// Beside the address it has, in units of 16 bytes, how far apart the panels and each 8 rows are, and the swizzle.
fn descriptor(printer: &Printer, matrix: &Descriptor) -> TokenStream {
    let Descriptor {
        first,
        is_transposed,
        panel,
        rows,
    } = matrix;
    // An instruction that reads along the rows stays within one panel.
    let leading = if *is_transposed { rows * panel / 16 } else { 1 };
    let swizzle = u64::from((256 / panel).ilog2());
    let fields = swizzle << 62 | (PERIOD * panel / 16) << 32 | leading << 16;
    let first = printer.address(first);
    quote!(in(reg64) gpu::hopper::descriptor(#first, #fields))
}
