//! Loops with `#[pipeline]`, most of them around a product.

use vx::{bf16, f16};

use super::{left, product, right};
use crate::{assert_fault, each, matrix, vector};

#[vx::topology(machine = h100_sxm)]
pub(super) mod gpu {
    /// Rows of 32, 64 or 128 bytes, as `DEPTH` says, and of 64 for the right factor.
    #[vx::kernel(instances(straight::<16>, straight::<64>))]
    pub fn straight<const DEPTH: usize>(
        a: &Tensor![f16, [?m, ?k], Memory::HBM],
        b: &Tensor![f16, [?k, ?n], Memory::HBM],
        c: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        // Each block goes on to other tiles, with the same stages.
        #[across(blocks(1))]
        for top in (0..m).step_by(64) {
            #[across(blocks(2))]
            for left in (0..n).step_by(32) {
                let mut sums = <Tensor![f32, [64, 32], Memory::REG]>::new();
                #[pipeline(3)]
                for depth in (0..k).step_by(DEPTH) {
                    let mut of_a = <Tensor![f16, [64, DEPTH], Memory::SMEM]>::new();
                    let mut of_b = <Tensor![f16, [DEPTH, 32], Memory::SMEM]>::new();
                    lanes::copy(&mut of_a, a, [top, depth]);
                    lanes::copy(&mut of_b, b, [depth, left]);
                    lanes::matmul(&mut sums, &of_a, &of_b);
                }
                lanes::copy(c, &sums, [top, left]);
            }
        }
    }

    /// `a` and `b` hold the factors' transposes. The loop starts before the edge, and counts down.
    #[vx::kernel]
    pub fn transposed(
        a: &Tensor![bf16, [?k, ?m], Memory::HBM],
        b: &Tensor![bf16, [?n, ?k], Memory::HBM],
        c: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        #[across(blocks)]
        for top in (0..m).step_by(128) {
            #[across(blocks)]
            for left in (0..n).step_by(24) {
                let mut sums = <Tensor![f32, [128, 24], Memory::SMEM]>::new();
                #[pipeline(2)]
                for step in (-1..k as i32 / 32 + 1).rev() {
                    let (mut of_a, mut of_b) = (
                        <Tensor![bf16, [32, 128], Memory::SMEM]>::new(),
                        <Tensor![bf16, [24, 32], Memory::SMEM]>::new(),
                    );
                    lanes::copy(&mut of_a, a, [step * 32 + 8, top]);
                    lanes::copy(&mut of_b, b, [left, step * 32 + 8]);
                    lanes::matmul(&mut sums, of_a.transposed(), of_b.transposed());
                }
                #[across(lanes(8))]
                for j in 0..(n - left).min(24) {
                    #[across(lanes(16))]
                    for i in 0..128 {
                        if top + i < m {
                            c[top + i][left + j] = sums[i][j];
                        }
                    }
                }
            }
        }
    }

    #[vx::kernel]
    pub fn bytes(
        a: &Tensor![i8, [?m, ?k], Memory::HBM],
        b: &Tensor![i8, [?n, ?k], Memory::HBM],
        c: &mut Tensor![i32, [?m, ?n], Memory::HBM],
    ) {
        #[across(blocks)]
        for top in (0..m).step_by(64) {
            #[across(blocks)]
            for left in (0..n).step_by(32) {
                let mut sums = <Tensor![i32, [64, 32], Memory::REG]>::new();
                #[pipeline(4)]
                for depth in (0..k).step_by(64) {
                    let mut of_a = <Tensor![i8, [64, 64], Memory::SMEM]>::new();
                    let mut of_b = <Tensor![i8, [32, 64], Memory::SMEM]>::new();
                    lanes::copy(&mut of_a, a, [top, depth]);
                    lanes::copy(&mut of_b, b, [left, depth]);
                    lanes::matmul(&mut sums, &of_a, of_b.transposed());
                }
                #[across(lanes(256))]
                for e in 0..64 * 32 {
                    let (i, j) = (e / 32, e % 32);
                    if top + i < m && left + j < n {
                        c[top + i][left + j] += sums[i][j];
                    }
                }
            }
        }
    }

    /// The left factor is one head of several, and each head adds its product. The sums need all the registers.
    #[vx::kernel]
    pub fn heads(
        a: &Tensor![bf16, [?m, ?heads, 32], Memory::HBM],
        b: &Tensor![bf16, [?k, ?n], Memory::HBM],
        c: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        #[across(blocks)]
        for top in (0..m).step_by(128) {
            let mut sums = <Tensor![f32, [128, 256], Memory::REG]>::new();
            let mut depth = 0;
            for h in 0..heads {
                #[pipeline(3)]
                for half in 0..2 {
                    let mut of_a = <Tensor![bf16, [128, 16], Memory::SMEM]>::new();
                    let mut of_b = <Tensor![bf16, [16, 256], Memory::SMEM]>::new();
                    lanes::copy(&mut of_a, &a[(.., h)], [top, half * 16]);
                    lanes::copy(&mut of_b, b, [depth + half * 16, 0]);
                    lanes::matmul(&mut sums, &of_a, &of_b);
                }
                depth += 32;
            }
            lanes::copy(c, &sums, [top, 0]);
        }
    }

    /// A view cuts the tiles short of the tensors' edges, so the copy engine cannot load them.
    #[vx::kernel]
    pub fn first_terms(
        terms: usize,
        a: &Tensor![f16, [64, ?k], Memory::HBM],
        b: &Tensor![f16, [?k, 16], Memory::HBM],
        c: &mut Tensor![f32, [64, 16], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let (mut sums, rows) = (<Tensor![f32, [64, 16], Memory::REG]>::new(), &b[..terms]);
            #[pipeline(2)]
            for depth in (0..k).step_by(16) {
                let mut of_a = <Tensor![f16, [64, 16], Memory::SMEM]>::new();
                let mut of_b = <Tensor![f16, [16, 16], Memory::SMEM]>::new();
                lanes::copy(&mut of_a, a, [0, depth]);
                lanes::copy(&mut of_b, rows, [depth, 0]);
                lanes::matmul(&mut sums, &of_a, &of_b);
            }
            lanes::copy(c, &sums, [0, 0]);
        }
    }

    /// Adds up the pages that a table names. Each is doubled where it has landed.
    #[vx::kernel]
    pub fn paged(
        pages: &Tensor![f32, [?, 64], Memory::HBM],
        table: &Tensor![u32, [?n], Memory::HBM],
        out: &mut Tensor![f32, [64], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            #[pipeline(3)]
            for i in 0..n {
                let mut page = <Tensor![f32, [64], Memory::SMEM]>::new();
                lanes::copy(&mut page, &pages[table[i]], [0]);
                #[across(lanes)]
                for l in 0..64 {
                    page[l] *= 2.0;
                }
                #[across(lanes)]
                for l in 0..64 {
                    out[l] += page[63 - l];
                }
            }
        }
    }
}

/// Rows that the copy engine takes and rows that it does not, with more steps than stages and with none.
const SIZES: [[usize; 3]; 4] = [[144, 80, 272], [67, 35, 77], [16, 16, 16], [16, 16, 0]];

#[test]
fn a_pipelined_product_is_right_at_every_edge() {
    for size @ [m, n, k] in SIZES {
        let a = matrix([m, k], |i, e| f16::from_f32(left(i, e)));
        let b = matrix([k, n], |e, j| f16::from_f32(right(e, j)));
        let [mut shallow, mut deep] = [(); 2].map(|()| matrix([m, n], |_, _| f32::NAN));
        gpu::straight::<16>(&a, &b, &mut shallow);
        gpu::straight::<64>(&a, &b, &mut deep);
        assert_eq!(shallow.to_vec(), product(size), "{size:?}");
        assert_eq!(deep.to_vec(), product(size), "{size:?}");
    }
}

#[test]
fn either_factor_may_be_transposed() {
    for size @ [m, n, k] in SIZES {
        let a = matrix([k, m], |e, i| bf16::from_f32(left(i, e)));
        let b = matrix([n, k], |j, e| bf16::from_f32(right(e, j)));
        let mut c = matrix([m, n], |_, _| f32::NAN);
        gpu::transposed(&a, &b, &mut c);
        assert_eq!(c.to_vec(), product(size), "{size:?}");
    }
}

#[test]
fn bytes_are_summed_exactly() {
    for size @ [m, n, k] in SIZES {
        let a = matrix([m, k], |i, e| (left(i, e) * 63.0) as i8);
        let b = matrix([n, k], |j, e| (right(e, j) * 42.0) as i8);
        let mut c = matrix([m, n], |_, _| 1);
        gpu::bytes(&a, &b, &mut c);
        let want = product(size).into_iter().map(|it| it as i32 * 63 * 42 + 1);
        assert_eq!(c.to_vec(), Vec::from_iter(want), "{size:?}");
    }
}

#[test]
fn a_pipeline_may_run_many_times_on_part_of_a_tensor() {
    let size @ [m, n, k] = [70, 200, 96];
    let a = each([m, k], |i, e| bf16::from_f32(left(i, e)));
    let a = vx::transfer(&vx::Tensor::from_vec([m, k / 32, 32], a), gpu::Memory::HBM);
    let a: vx::Tensor![bf16, [?, ?, 32], gpu::Memory::HBM] = a.try_into().unwrap();
    let mut c = matrix([m, n], |_, _| f32::NAN);
    gpu::heads(
        &a,
        &matrix([k, n], |e, j| bf16::from_f32(right(e, j))),
        &mut c,
    );
    assert_eq!(c.to_vec(), product(size));

    let a = matrix([64, 56], |i, e| f16::from_f32(left(i, e)));
    let b = matrix([56, 16], |e, j| f16::from_f32(right(e, j)));
    let a: vx::Tensor![f16, [64, ?], gpu::Memory::HBM] = a.try_into().unwrap();
    let b: vx::Tensor![f16, [?, 16], gpu::Memory::HBM] = b.try_into().unwrap();
    let mut c = vx::Tensor::new();
    gpu::first_terms(37, &a, &b, &mut c);
    assert_eq!(c.to_vec(), product([64, 16, 37]));
}

#[test]
fn a_pipeline_looks_its_origins_up_and_faults_where_the_loop_would() {
    let pages = matrix([4, 64], |page, l| (page * 100 + l) as f32);
    let pages: vx::Tensor![f32, [?, 64], gpu::Memory::HBM] = pages.try_into().unwrap();
    let mut out = vx::Tensor::new();
    gpu::paged(&pages, &vector([3, 0, 3, 1, 2]), &mut out);
    let want = (0..64).map(|l| (2 * (900 + 5 * (63 - l))) as f32);
    assert_eq!(out.to_vec(), Vec::from_iter(want));
    let result = gpu::try_paged(&pages, &vector([3, 0, 1, 1 << 30, 2]), &mut out);
    assert_fault(result, "index 1073741824");
}
