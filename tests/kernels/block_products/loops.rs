//! Plain loops that the compiler turns into a block's products.

use vx::{bf16, f16};

use super::{left, product, right};
use crate::{each, matrix, vector};

#[vx::topology(machine = h100_sxm)]
pub(super) mod gpu {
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
