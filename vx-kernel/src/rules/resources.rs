//! E6101 and E6104: a block has the registers, memory and parameter space that its kernel needs.

use crate::analysis::arena::Arena;
use crate::analysis::unrolling;
use crate::ir::{BufferId, Layout, Phase, Role, Space, Stmt, declared};
use crate::target::Gpu;
use crate::{Kernel, limits};
use vx_program::diagnostic::{Code, Diagnostic};

/// The fault record's address, the launch's tag, and its first block on each axis.
const OWN_WORDS: u64 = 5;

pub fn check(kernel: &Kernel) -> Result<(), Diagnostic> {
    kernel.phases.iter().try_for_each(unrolled_size)?;
    if let Some(gpu) = &kernel.gpu {
        for phase in &kernel.placed {
            registers(kernel, phase, gpu)?;
            shared_memory(kernel, phase, gpu)?;
            parameters(kernel, phase, gpu)?;
        }
    }
    kernel
        .phases
        .iter()
        .try_for_each(|phase| local_bytes(kernel, phase))
}

fn unrolled_size(phase: &Phase) -> Result<(), Diagnostic> {
    let code: Vec<Stmt> = phase.code().cloned().collect();
    unrolling::fits(&code, &phase.symbols).map_err(|span| {
        let message = format!(
            "with the loops over its register tensors unrolled, this kernel has more than {} statements",
            limits::UNROLLED_STATEMENTS
        );
        Diagnostic::new(Code::E6104, span, message).help("use smaller register tensors, or keep the data in a tile")
    })
}

fn registers(kernel: &Kernel, phase: &Phase, gpu: &Gpu) -> Result<(), Diagnostic> {
    // A tile has moved to registers only if there was room for it.
    let stated = Arena::pack(phase, &|buffer| {
        (buffer.space == Space::Registers && buffer.layout == Layout::DENSE)
            .then(|| buffer.bytes().div_ceil(4))
    });
    let (need, limit) = (stated.bytes(), gpu.registers_for_each_lane(phase.lanes));
    if need <= limit {
        return Ok(());
    }
    let message = format!(
        "the register tensors of `{}` need {need} registers in each lane, and a block of {} lanes has {limit} for each",
        kernel.name, phase.lanes
    );
    Err(Diagnostic::new(Code::E6101, kernel.span, message)
        .note(format!("a block has {} registers of 4 bytes, handed to 128 lanes at a time, and a lane at most {}", gpu.block_registers, gpu.lane_registers))
        .help(match kernel.states_lanes {
            true => "use fewer lanes with `lanes(n)`, or smaller register tensors",
            false => "use smaller register tensors",
        }))
}

fn shared_memory(kernel: &Kernel, phase: &Phase, gpu: &Gpu) -> Result<(), Diagnostic> {
    let need = Arena::shared(phase, gpu).bytes();
    if need <= gpu.shared_bytes {
        return Ok(());
    }
    let message = format!(
        "the tiles of `{}` need {need} bytes of shared memory, and a block on {} has {}",
        kernel.name, gpu.chip, gpu.shared_bytes
    );
    let is_staged = |tile: BufferId| matches!(phase.symbols[tile].role, Role::Stages | Role::Fed);
    let help = match declared(&phase.body).into_iter().any(is_staged) {
        true => "use smaller tiles, or fewer stages in `#[pipeline(..)]`",
        false => "use smaller tiles, or fewer at once",
    };
    Err(Diagnostic::new(Code::E6101, kernel.span, message).help(help))
}

pub fn parameter_bytes(phase: &Phase) -> u64 {
    (phase.words().len() as u64 + OWN_WORDS) * 8
}

fn parameters(kernel: &Kernel, phase: &Phase, gpu: &Gpu) -> Result<(), Diagnostic> {
    let need = parameter_bytes(phase);
    if need <= gpu.parameter_bytes {
        return Ok(());
    }
    let message = format!(
        "the parameters of `{}` need {need} bytes, and a launch has {}",
        kernel.name, gpu.parameter_bytes
    );
    Err(Diagnostic::new(Code::E6101, kernel.span, message)
        .note("each scalar, tensor and run-time extent takes 8 bytes")
        .help("pass the values in a tensor"))
}

fn local_bytes(kernel: &Kernel, phase: &Phase) -> Result<(), Diagnostic> {
    let need = Arena::pack(phase, &|buffer| {
        (!buffer.shape.is_empty()).then(|| buffer.bytes())
    })
    .bytes()
    .saturating_add(kernel.scratch.bytes());
    if need <= limits::LOCAL_BYTES {
        return Ok(());
    }
    let message = format!(
        "`{}` makes {need} bytes of tensors and arrays, and a kernel may make {}",
        kernel.name,
        limits::LOCAL_BYTES
    );
    Err(Diagnostic::new(Code::E6104, kernel.span, message)
        .help("make the large ones on the host, and pass them in"))
}
