//! Products that a whole block makes, the loops on their sums, and pipelines. The factors are small
//! whole numbers, whose sums are exact on tensor cores too.

use vx::{bf16, f16};

use crate::{assert_fault, bits, matrix, noise, vector};

#[vx::topology(machine = h100_sxm)]
mod gpu {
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

    /// `c = relu(a x b) x b`, with the left factor written by lanes, and each row's best column.
    #[vx::kernel]
    pub fn chained(
        a: &Tensor![f32, [64, 32], Memory::HBM],
        b: &Tensor![bf16, [32, 32], Memory::HBM],
        c: &mut Tensor![f32, [64, 32], Memory::HBM],
        best: &mut Tensor![u32, [64], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let mut of_a = <Tensor![bf16, [64, 32], Memory::SMEM]>::new();
            let mut of_b = <Tensor![bf16, [32, 32], Memory::SMEM]>::new();
            #[across(lanes)]
            for i in 0..64 {
                for j in 0..32 {
                    of_a[i][j] = a[i][j] as bf16;
                }
            }
            lanes::copy(&mut of_b, b, [0, 0]);
            let mut hidden = <Tensor![f32, [64, 32], Memory::REG]>::new();
            let mut narrow = <Tensor![bf16, [64, 32], Memory::REG]>::new();
            let mut sums = <Tensor![f32, [64, 32], Memory::REG]>::fill(1.0);
            lanes::matmul(&mut hidden, &of_a, &of_b);
            #[across(lanes)]
            for i in 0..64 {
                let (mut greatest, mut at) = (f32::MIN, 0);
                for j in 0..32 {
                    if hidden[i][j] > greatest {
                        (greatest, at) = (hidden[i][j], j);
                    }
                    hidden[i][j] = hidden[i][j].max(0.0);
                }
                best[i] = at;
            }
            lanes::copy(&mut narrow, &hidden, [0, 0]);
            lanes::matmul(&mut sums, &narrow, &of_b);
            lanes::copy(c, &sums, [0, 0]);
        }
    }

    /// No tensor cores take these, so every bit is fixed, and so is the order of the reductions.
    #[vx::kernel]
    pub fn singles(
        a: &Tensor![f32, [32, 5], Memory::HBM],
        b: &Tensor![f32, [5, 72], Memory::HBM],
        c: &mut Tensor![f32, [32, 72], Memory::HBM],
        folds: &mut Tensor![f32, [32, 2], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let mut sums = <Tensor![f32, [32, 72], Memory::REG]>::fill(0.1);
            lanes::matmul(&mut sums, a, b);
            #[across(subgroups(4))]
            for i in 0..32 {
                let total = lanes::sum(0..72, |j| sums[i][j]);
                folds[i][0] = total;
                folds[i][1] = lanes::reduce(0..70, 0.0, |j| sums[i][j], |x, y| x - y * 2.0);
                #[across(lanes(32))]
                for j in 0..72 {
                    c[i][j] = sums[i][j] - total;
                }
            }
        }
    }

    #[vx::kernel]
    pub fn linear(
        x: &Tensor![bf16, [?m, ?k], Memory::HBM],
        w: &Tensor![bf16, [?n, ?k], Memory::HBM],
        bias: &Tensor![f32, [?n], Memory::HBM],
        y: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        #[unordered]
        for i in 0..m {
            for j in 0..n {
                let mut sum = bias[j];
                for e in 0..k {
                    sum += x[i][e] as f32 * w[j][e] as f32;
                }
                y[i][j] = sum.max(0.0);
            }
        }
    }

    /// The left factor is computed, and the sums lie in the tensor.
    #[vx::kernel]
    pub fn batched(
        a: &Tensor![f32, [?batch, 128, ?k], Memory::HBM],
        b: &Tensor![f16, [?batch, ?k, 136], Memory::HBM],
        c: &mut Tensor![f32, [?batch, 128, 136], Memory::HBM],
    ) {
        #[unordered]
        for t in 0..batch {
            for i in 0..128 {
                for e in 0..k {
                    let left = (a[t][i][e] * 2.0) as f16 as f32;
                    for j in 0..136 {
                        c[t][i][j] += left * b[t][e][j] as f32;
                    }
                }
            }
        }
    }

    #[vx::kernel]
    pub fn integers(
        x: &Tensor![i8, [?m, ?k], Memory::HBM],
        w: &Tensor![i8, [?n, ?k], Memory::HBM],
        y: &mut Tensor![i32, [?m, ?n], Memory::HBM],
    ) {
        for i in 0..m {
            for j in 0..n {
                for e in 0..k {
                    y[i][j] += x[i][e] as i32 * w[j][e] as i32;
                }
            }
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

#[vx::topology(machine = h100_sxm, allow(W1037))]
mod in_shared_memory {
    #[vx::kernel]
    pub fn running(
        a: &Tensor![f16, [32, 16], Memory::HBM],
        c: &mut Tensor![f32, [32, 32], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let mut of_a = <Tensor![f16, [32, 16], Memory::SMEM]>::new();
            let mut sums = <Tensor![f32, [32, 32], Memory::REG]>::new();
            lanes::copy(&mut of_a, a, [0, 0]);
            lanes::matmul(&mut sums, &of_a, of_a.transposed());
            #[across(lanes)]
            for i in 0..32 {
                let mut so_far = 0.0;
                for j in 0..32 {
                    so_far += sums[i][j];
                    c[i][j] = so_far;
                }
            }
        }
    }
}

fn left(i: usize, e: usize) -> f32 {
    ((i * 7 + e * 3 + i * e) % 5) as f32 - 2.0
}

fn right(e: usize, j: usize) -> f32 {
    ((e * 5 + j * 11 + e * j / 3) % 7) as f32 - 3.0
}

fn each<T>([rows, columns]: [usize; 2], at: impl Fn(usize, usize) -> T) -> Vec<T> {
    Vec::from_iter((0..rows * columns).map(|n| at(n / columns, n % columns)))
}

fn product([m, n, k]: [usize; 3]) -> Vec<f32> {
    each([m, n], |i, j| {
        (0..k).map(|e| left(i, e) * right(e, j)).sum()
    })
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
fn unordered_loops_over_halves_are_such_products_where_they_are_large() {
    for size @ [m, n, k] in [[260, 254, 72], [259, 255, 19], [3, 40, 72]] {
        let x = matrix([m, k], |i, e| bf16::from_f32(left(i, e)));
        let w = matrix([n, k], |j, e| bf16::from_f32(right(e, j)));
        let mut y = matrix([m, n], |_, _| f32::NAN);
        gpu::linear(&x, &w, &vector((0..n).map(|j| j as f32 - 99.0)), &mut y);
        let sums = product(size);
        let want = each([m, n], |i, j| (sums[i * n + j] + j as f32 - 99.0).max(0.0));
        assert_eq!(y.to_vec(), want, "{size:?}");
    }

    let [batch, m, n, k] = [4, 128, 136, 20];
    let a = vx::Tensor::from_vec([batch, m, k], each([batch * m, k], left));
    let b = each([batch * k, n], |e, j| f16::from_f32(right(e, j)));
    let b = vx::Tensor::from_vec([batch, k, n], b);
    let c = vx::Tensor::from_vec([batch, m, n], vec![1.0; batch * m * n]);
    let a: vx::Tensor![f32, [?, 128, ?], gpu::Memory::HBM] =
        vx::transfer(&a, gpu::Memory::HBM).try_into().unwrap();
    let b: vx::Tensor![f16, [?, ?, 136], gpu::Memory::HBM] =
        vx::transfer(&b, gpu::Memory::HBM).try_into().unwrap();
    let mut c: vx::Tensor![f32, [?, 128, 136], gpu::Memory::HBM] =
        vx::transfer(&c, gpu::Memory::HBM).try_into().unwrap();
    gpu::batched(&a, &b, &mut c);
    let sum = |i: usize, j| {
        (0..k).fold(1.0, |sum, e| {
            sum + 2.0 * left(i, e) * right(i / m * k + e, j)
        })
    };
    assert_eq!(c.to_vec(), each([batch * m, n], sum));
}

/// The sums start near both ends of `i32`, and wrap.
#[test]
fn loops_over_bytes_keep_their_bits_on_tensor_cores() {
    let byte = |seed: usize, e: usize| (seed * 37 + e * 101 + seed * e) as i8;
    let first = |i: usize, j: usize| i32::MAX.wrapping_add(i as i32 - j as i32);
    for size @ [m, n, k] in [[260, 254, 144], [259, 255, 19], [3, 40, 600], [3, 5, 7]] {
        let (x, w) = (matrix([m, k], byte), matrix([n, k], |j, e| byte(m + j, e)));
        let mut y = matrix([m, n], first);
        gpu::integers(&x, &w, &mut y);
        let want = each([m, n], |i, j| {
            let products = (0..k).map(|e| i32::from(byte(i, e)) * i32::from(byte(m + j, e)));
            products.fold(first(i, j), i32::wrapping_add)
        });
        assert!(y.to_vec() == want, "{size:?}");
    }
}

/// So the tests above reach each of Hopper's ways, where they run on an H100.
#[test]
#[cfg(feature = "ptx")]
fn these_kernels_have_hoppers_instructions() {
    let entries = Vec::from_iter(gpu::PTX_SM_90A.split(".entry ").skip(1));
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

#[test]
fn sums_become_the_next_factor_in_place() {
    let a = matrix([64, 32], left).try_into().unwrap();
    let b = matrix([32, 32], |e, j| bf16::from_f32(right(e, j)));
    let (mut c, mut best) = (vx::Tensor::new(), vx::Tensor::new());
    gpu::chained(&a, &b.try_into().unwrap(), &mut c, &mut best);
    let hidden = product([64, 32, 32]);
    let second = |i: usize, j| {
        (0..32).fold(1.0, |sum, e| {
            sum + hidden[i * 32 + e].max(0.0) * right(e, j)
        })
    };
    assert_eq!(c.to_vec(), each([64, 32], second));
    let first_best =
        |row: &[f32]| (0..32).fold(0, |at, j| if row[j] > row[at] { j } else { at }) as u32;
    assert_eq!(
        best.to_vec(),
        Vec::from_iter(hidden.chunks(32).map(first_best))
    );
}

/// The order of a subgroup's reduction.
fn folded(values: &[f32], combine: impl Fn(f32, f32) -> f32) -> f32 {
    let own = |lane| {
        values
            .iter()
            .copied()
            .skip(lane)
            .step_by(32)
            .fold(0.0, &combine)
    };
    let mut lanes = Vec::from_iter((0..32).map(own));
    for distance in [16, 8, 4, 2, 1] {
        lanes = Vec::from_iter((0..distance).map(|i| combine(lanes[i], lanes[i + distance])));
    }
    lanes[0]
}

#[test]
fn a_reduction_of_fragments_keeps_its_order() {
    let (a, b) = (noise(32 * 5), noise(5 * 72));
    let of_a = matrix([32, 5], |i, e| a[i * 5 + e]).try_into().unwrap();
    let of_b = matrix([5, 72], |e, j| b[e * 72 + j]).try_into().unwrap();
    let (mut c, mut folds) = (vx::Tensor::new(), vx::Tensor::new());
    gpu::singles(&of_a, &of_b, &mut c, &mut folds);
    let sum =
        |i: usize, j: usize| (0..5).fold(0.0, |sum, e| a[i * 5 + e].mul_add(b[e * 72 + j], sum));
    let sums = each([32, 72], |i, j| 0.1 + sum(i, j));
    let (mut want_folds, mut want) = (Vec::new(), Vec::new());
    for row in sums.chunks(72) {
        let total = folded(row, |x, y| x + y);
        want_folds.extend([total, folded(&row[..70], |x, y| x - y * 2.0)]);
        want.extend(row.iter().map(|it| it - total));
    }
    assert_eq!(bits(folds.to_vec()), bits(want_folds));
    assert_eq!(bits(c.to_vec()), bits(want));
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

#[test]
fn a_use_that_fragments_cannot_serve_is_still_right() {
    let a = matrix([32, 16], |i, e| f16::from_f32(left(i, e)));
    let mut c = vx::Tensor::new();
    in_shared_memory::running(&a.try_into().unwrap(), &mut c);
    let sum = |i, j| (0..16).map(|e| left(i, e) * left(j, e)).sum::<f32>();
    assert_eq!(
        c.to_vec(),
        each([32, 32], |i, j| (0..=j).map(|j| sum(i, j)).sum::<f32>())
    );
}
