//! Loops and reductions on a product's sums.

use vx::{bf16, f16};

use super::{left, product, right};
use crate::{bits, each, folded, matrix, noise};

#[vx::topology(machine = h100_sxm)]
pub(super) mod gpu {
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
        let total = folded(row, 32, 0.0, |x, y| x + y);
        want_folds.extend([total, folded(&row[..70], 32, 0.0, |x, y| x - y * 2.0)]);
        want.extend(row.iter().map(|it| it - total));
    }
    assert_eq!(bits(folds.to_vec()), bits(want_folds));
    assert_eq!(bits(c.to_vec()), bits(want));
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
