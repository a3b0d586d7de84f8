//! What ptxas makes of the examples for sm_90. It needs the GPU tools, and with `cuda` the test driver.

#![cfg(feature = "ptx")]

#[cfg(feature = "cuda")]
#[path = "sass/edges.rs"]
mod edges;
#[path = "../benches/speed/kernels.rs"]
mod kernels;
#[path = "../benches/speed/library.rs"]
mod library;
#[path = "../benches/speed/sass/mod.rs"]
mod sass;
#[cfg(feature = "cuda")]
#[path = "sass/traffic.rs"]
mod traffic;

use sass::triton::{self, TRITON_PAIRS};
use sass::{Kernel, PAIRS, Work};

#[track_caller]
fn assert_has(example: &str, opcodes: &[&str]) {
    let [ours, _] = PAIRS
        .iter()
        .find(|pair| pair.name == example)
        .unwrap()
        .build()
        .unwrap();
    for opcode in opcodes {
        assert!(ours.listing.has(opcode), "{example} has no {opcode}");
    }
}

#[test]
fn the_tiled_product_reads_shared_memory_and_fuses() {
    assert_has("sgemm", &["LDS", "FFMA"]);
}

#[test]
fn neighbouring_accesses_are_sixteen_bytes_wide() {
    assert_has(
        "sgemm_registers",
        &["LDG.E.128", "STS.128", "LDS.128", "STG.E.128"],
    );
}

#[test]
fn the_bf16_product_uses_tensor_cores_and_background_copies() {
    assert_has(
        "gemm_bf16",
        &[
            "HMMA.16816.F32.BF16",
            "LDSM.16.M88.4",
            "LDSM.16.MT88.4",
            "LDGSTS.E.BYPASS.128",
        ],
    );
}

/// The examples that miss a goal, with the figures that they must not fall behind.
/// docs/performance.md says why.
#[rustfmt::skip]
const BEHIND: &[Behind] = &[
    Behind { example: "sgemm", instructions: 1.2, warps: 32 },
    Behind { example: "sgemm_registers", instructions: 1.05, warps: 8 },
];

struct Behind {
    example: &'static str,
    instructions: f64,
    warps: u32,
}

#[test]
fn each_example_keeps_up_with_its_peer() {
    let mut faults = Vec::new();
    for pair in PAIRS {
        let ([ours, theirs], name) = (pair.build().unwrap(), pair.name);
        let behind = BEHIND.iter().find(|behind| behind.example == name);
        let ratio = pair.cost(&ours) / pair.cost(&theirs);
        let figures = format!(
            "{name}: {}, against {}",
            pair.describe(&ours),
            pair.describe(&theirs)
        );
        println!("{figures}");
        let is_busy = pair.keeps_as_busy([&ours, &theirs])
            || behind.is_some_and(|behind| ours.resident_warps() >= behind.warps);
        if ratio > behind.map_or(pair.goal(), |behind| behind.instructions)
            || !is_busy
            || !ours.moves_data_as_well_as(&theirs)
        {
            faults.push(figures);
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_tile_product_keeps_up_with_triton() {
    for pair in TRITON_PAIRS {
        let ([ours, theirs], name) = (pair.build().unwrap(), pair.name);
        assert_eq!(theirs.hopper_faults(), [""; 0], "Triton's {name}");
        let ratio = ours.tensor_cost() / theirs.tensor_cost();
        let worst = ours.listing.worst_loop_cost(Work::TensorProducts);
        println!(
            "{name}: {} at best and {worst} at worst, against {}",
            ours.tensor_cost(),
            theirs.tensor_cost()
        );
        assert!(ratio <= pair.goal, "{name}: {ratio} times the instructions");
        assert_eq!(ours.hopper_faults(), [""; 0], "{name}");
        // Only the copy engine writes shared memory, and only `wgmma` reads it. So no score gets there.
        for opcode in ["STS", "LDS"] {
            assert!(!ours.listing.has(opcode), "{name} has {opcode}");
        }
        if pair.entry == "gemm" {
            // A block at an edge has no other loop to run, and no longer way through this one.
            assert!(worst <= 1.2 * ours.tensor_cost(), "{name}: {worst}");
            let stages = pair.ptx.matches("mbarrier.init").count() / 2;
            assert!(stages >= 3, "{name} has {stages} stages");
        }
    }
}

#[test]
fn a_product_that_is_read_before_its_wait_shows_as_serialised() {
    let ptx = triton::ptx("attention_64").unwrap();
    let hasty = Kernel::assemble("hasty", &ptx.replace("aligned 0;", "aligned 1;")).unwrap();
    assert_eq!(hasty.hopper_faults(), ["serialised wgmma"]);
}

#[vx::topology(machine = h100_sxm)]
mod numbers {
    const STEPS: [f32; 5] = [0.1, 0.7, -2.0, 9.5, 3.0];

    #[vx::kernel]
    pub fn every_method(x: &mut Tensor![f32, [?n], Memory::HBM]) {
        for i in 0..n {
            let (a, b) = (x[i], STEPS[i % 5]);
            let circular =
                a.sin() + b.cos() + a.tan() + a.asin() + a.acos() + a.atan() + a.atan2(b);
            let powers = a.powf(b) + a.cbrt() + a.hypot(b) + a.rsqrt() + a % b;
            let exponentials = a.exp() + a.exp_m1() + a.sinh() + a.cosh() + a.tanh() + a.erf();
            x[i] = circular + powers + exponentials + a.ln() + a.ln_1p() + a.log2() + a.log10();
        }
    }
}

#[test]
fn the_methods_of_f32_and_a_table_need_neither_f64_nor_local_memory() {
    assert!(numbers::PTX.contains("fma.rn.f32"));
    for word in ["f64", ".local"] {
        assert!(!numbers::PTX.contains(word), "it has `{word}`");
    }
}
