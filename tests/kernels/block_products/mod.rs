//! Products that a whole block makes. The factors are small whole numbers, whose sums are exact on
//! tensor cores too.

mod fragments;
mod loops;
mod pipelines;

use crate::each;

fn left(i: usize, e: usize) -> f32 {
    ((i * 7 + e * 3 + i * e) % 5) as f32 - 2.0
}

fn right(e: usize, j: usize) -> f32 {
    ((e * 5 + j * 11 + e * j / 3) % 7) as f32 - 3.0
}

fn product([m, n, k]: [usize; 3]) -> Vec<f32> {
    each([m, n], |i, j| {
        (0..k).map(|e| left(i, e) * right(e, j)).sum()
    })
}

/// So these tests reach each of Hopper's ways, where they run on an H100.
#[test]
#[cfg(feature = "ptx")]
fn these_kernels_have_hoppers_instructions() {
    let modules = [
        fragments::gpu::PTX_SM_90A,
        loops::gpu::PTX_SM_90A,
        pipelines::gpu::PTX_SM_90A,
    ];
    let entries = Vec::from_iter(modules.iter().flat_map(|ptx| ptx.split(".entry ").skip(1)));
    let with = |instruction: &str| {
        let found = entries.iter().filter(|entry| entry.contains(instruction));
        let mut names = Vec::from_iter(found.filter_map(|entry| entry.split('_').nth(1)));
        names.sort();
        names.dedup();
        names.join(" ")
    };
    assert_eq!(
        with("wgmma.mma_async"),
        "batched bytes chained first heads integers linear straight transposed"
    );
    assert_eq!(
        with("cp.async.bulk.tensor"),
        "batched bytes chained heads integers linear straight transposed"
    );
    assert_eq!(with("cp.async.cg"), "first");
    assert_eq!(with("setmaxnreg"), "heads");
}
