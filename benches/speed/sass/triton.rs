//! The examples that use tensor cores, beside Triton's kernels for an H100.

use std::path::Path;
use std::process::Command;

use super::{Kernel, Work};
use crate::kernels::*;

pub struct TritonPair {
    pub name: &'static str,
    /// As `scripts/compile-triton` names it.
    pub peer: &'static str,
    pub ptx: &'static str,
    /// A part of the name of vx's entry point.
    pub entry: &'static str,
    /// The most instructions that vx may take, as a multiple of Triton's.
    pub goal: f64,
}

pub const TRITON_PAIRS: &[TritonPair] = &[
    TritonPair {
        name: "gemm_bf16",
        peer: "gemm_bf16_nn",
        ptx: gemm_bf16::gpu::PTX_SM_90A,
        entry: "gemm",
        goal: 1.1,
    },
    TritonPair {
        name: "gemm_bf16_in_loops",
        peer: "gemm_bf16_nn",
        ptx: in_loops::PTX_SM_90A,
        entry: "gemm",
        goal: 1.1,
    },
    TritonPair {
        name: "attention_64",
        peer: "attention_64",
        ptx: attention::gpu::PTX_SM_90A,
        entry: "attend_64",
        goal: 1.25,
    },
    TritonPair {
        name: "attention_128",
        peer: "attention_128",
        ptx: attention::gpu::PTX_SM_90A,
        entry: "attend_128",
        goal: 1.25,
    },
];

impl TritonPair {
    /// vx's kernel, and then the peer's.
    pub fn build(&self) -> Result<[Kernel; 2], String> {
        let ours = Kernel::assemble_entry(self.name, self.ptx, |it| it.contains(self.entry))?;
        let theirs = Kernel::assemble(&format!("{}_triton", self.name), &ptx(self.peer)?)?;
        Ok([ours, theirs])
    }
}

/// The first call installs Triton.
pub fn ptx(name: &str) -> Result<String, String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/compile-triton");
    let output = Command::new(script).output();
    let output = output.map_err(|error| format!("{script}: {error}"))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    let folder = String::from_utf8_lossy(&output.stdout);
    let file = Path::new(folder.trim()).join(name).with_extension("ptx");
    std::fs::read_to_string(&file).map_err(|error| format!("{}: {error}", file.display()))
}

impl Kernel {
    /// A warp's instructions in the main loop, for each product of 16 by 8 by 16 on tensor cores.
    pub fn tensor_cost(&self) -> f64 {
        self.listing.main_loop_cost(Work::TensorProducts)
    }

    /// What keeps it from the speed of Hopper's tensor cores.
    pub fn hopper_faults(&self) -> Vec<&'static str> {
        let faults = [
            (!self.listing.has("HGMMA"), "no HGMMA"),
            (!self.listing.has("UTMALDG"), "no UTMALDG"),
            (self.local_bytes > 0, "spills"),
            (self.is_serialised, "serialised wgmma"),
        ];
        let found = faults.into_iter().filter(|(is_there, _)| *is_there);
        found.map(|(_, fault)| fault).collect()
    }
}
