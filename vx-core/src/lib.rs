//! The vx compiler: a plain library with no I/O. [`compile`] is the whole pipeline.
//!
//! Its larger parts are crates of their own, so that a user's first build compiles them side by side.

pub mod device_crate;
pub mod lower;
pub mod report;
mod trial;

#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;

pub use vx_check::{check, typing};
pub use vx_kernel as kernel;
pub use vx_program::{diagnostic, machine, program, scalar, sort, suggest, syntax};

use proc_macro2::TokenStream;
use quote::quote;

use device_crate::DeviceCrate;
use diagnostic::{Diagnostic, Diagnostics};
use kernel::{EntryPoint, Trace, Variant};
use lower::host::{DeviceCode, HostCode};
use machine::Machine;
use report::Report;
use syntax::{Invocation, Shell, Source};

/// Builds a device crate to PTX. `None` leaves the program's PTX empty.
pub type BuildPtx = fn(&DeviceCrate, &mut Diagnostics) -> Option<GpuImage>;

/// What a device crate is built to.
#[derive(Default)]
pub struct GpuImage {
    pub ptx: String,
    /// Empty where there is no ptxas.
    pub cubin: Vec<u8>,
}

pub struct Expansion {
    pub items: TokenStream,
    /// What the items are to stand in.
    pub shell: Shell,
    /// In the order of the source, without the warnings that the header allows.
    pub diagnostics: Vec<Diagnostic>,
    pub report: Report,
}

/// Expands one program. Without `build_ptx` its device code is lowered for the CPU alone.
pub fn compile(
    invocation: Invocation,
    build_ptx: Option<BuildPtx>,
    trace: &mut Trace,
) -> Expansion {
    expand(invocation, build_ptx, trace, false)
}

/// [`compile`], with an [outline](lower::outline) and with the signatures of device functions.
pub fn compile_for_editor(
    invocation: Invocation,
    build_ptx: Option<BuildPtx>,
    trace: &mut Trace,
) -> Expansion {
    expand(invocation, build_ptx, trace, true)
}

fn expand(
    invocation: Invocation,
    build_ptx: Option<BuildPtx>,
    trace: &mut Trace,
    is_for_editor: bool,
) -> Expansion {
    let mut diagnostics = Diagnostics::default();
    let mut source = match invocation.parse(&mut diagnostics) {
        Ok(source) => source,
        Err(items) => {
            return Expansion {
                items,
                shell: Shell::None,
                diagnostics: diagnostics.into_report(&[]),
                report: Report::default(),
            };
        }
    };
    // Whatever else is wrong with a program that did not parse may only follow from that.
    let mut discarded = Diagnostics::default();
    let found = match diagnostics.error_count() {
        0 => &mut diagnostics,
        _ => &mut discarded,
    };

    let machine = Machine::build(&source.header, found);
    let (program, edits) = typing::type_program(&source, machine, found);
    let working_sets = check::check_program(&program, found);
    let kernels = kernel::plan_kernels(&program, trace, found);
    trial::check_uninstantiated(&source, &program.machine, &edits, found);

    let report = Report::of(&program, &working_sets, &kernels);

    // One device crate serves all the kernels, so it is for the oldest of their chips.
    let gpus = kernels.iter().filter_map(|kernel| kernel.gpu);
    let gpu = build_ptx.and(gpus.min_by_key(|gpu| gpu.chip));
    let kernels =
        (diagnostics.error_count() == 0).then(|| kernel::lower(&kernels, gpu.as_ref(), trace));
    let ptx = build_ptx.map(|build| {
        let picks: [fn(&Variant) -> Option<&EntryPoint>; 2] =
            [|it| it.gpu.as_ref(), |it| it.hopper.as_ref()];
        let [portable, hopper] = picks.map(|pick| {
            let device_crate = lower::kernel::device_crate(kernels.as_ref()?, pick)?;
            build(&device_crate, &mut diagnostics)
        });
        lower::machine::ptx(&portable.unwrap_or_default(), &hopper.unwrap_or_default())
    });
    let device = kernels.as_ref().map(|kernels| DeviceCode {
        kernels,
        module: ptx.is_some().then(lower::machine::device_module),
    });
    let has_errors = device.is_none();
    let (machine, markers) = lower::machine::types(&program.machine, &source.libraries.all);
    let outline = is_for_editor.then(|| lower::outline::outline(&source, &edits.methods));
    let HostCode {
        items: host,
        beside,
    } = lower::host::lower(
        &mut source,
        &program,
        &edits,
        &report,
        device,
        is_for_editor,
    );
    let Source {
        header,
        mut shell,
        libraries,
        text,
        ..
    } = source;
    if let Shell::Kernel { tests, .. } = &mut shell {
        *tests = beside;
    }
    let paths = lower::export::paths(&libraries, &shell);
    let is_importable = !matches!(shell, Shell::Kernel { .. });
    let pinned = edits.pinned;
    let answer =
        is_importable.then(|| lower::export::answer(text, &libraries, markers, pinned, has_errors));

    let diagnostics = diagnostics.into_report(&header.allowed).into_iter();
    let is_portable = program.machine.is_portable();
    let diagnostics =
        Vec::from_iter(diagnostics.filter_map(|it| libraries.attribute(it, is_portable)));
    // With no error of its own to stand for it, what was refused takes the type that an import has.
    let refused = lower::host::refused_type();
    let broken = libraries.all.iter().find(|it| it.record.has_errors);
    let broken = broken
        .filter(|_| diagnostics.iter().all(|it| it.code.is_warning()))
        .map(lower::export::mirror);
    let refused =
        broken.map(|broken| quote!(#[doc(hidden)] pub type #refused = #broken::#refused;));
    Expansion {
        items: quote!(#paths #machine #ptx #host #outline #answer #refused),
        shell,
        diagnostics,
        report,
    }
}
