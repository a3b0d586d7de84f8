//! Sums of products keep the bits of their plain loops, however they are blocked.

use vx::{Tensor, bf16};

use crate::{HBM, assert_fault, bits, each, matrix, noise, vector};

#[vx::topology(machine = h100_sxm)]
mod gpu {
    type Matrix = Tensor![f32, [?, ?], Memory::HBM];

    #[vx::kernel]
    pub fn add_product(
        a: &Tensor![f32, [?m, ?k], Memory::HBM],
        b: &Tensor![f32, [?k, ?n], Memory::HBM],
        c: &mut Matrix,
    ) {
        for i in 0..m {
            for j in 0..n {
                for e in 0..k {
                    c[i][j] += a[i][e] * b[e][j];
                }
            }
        }
    }

    #[vx::kernel]
    pub fn by_rows(
        a: &Tensor![f32, [?k, ?m], Memory::HBM],
        b: &Tensor![f32, [?k, ?n], Memory::HBM],
        c: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        for i in 0..m {
            for j in 0..n {
                c[i][j] *= 0.5;
            }
            for e in 0..k {
                let scaled = 3.0 * a[e][i];
                for j in 0..n {
                    c[i][j] += scaled * b[e][j];
                }
            }
        }
    }

    #[vx::kernel]
    pub fn linear(
        x: &Tensor![f32, [?m, ?k], Memory::HBM],
        w: &Tensor![f32, [?n, ?k], Memory::HBM],
        y: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        for i in 0..m {
            for j in 0..n {
                let old = y[i][j];
                let mut sum = j as f32;
                for e in 0..k {
                    sum += w[j][e] * x[i][e];
                }
                y[i][j] = sum.max(0.0) - old;
            }
        }
    }

    #[vx::kernel]
    pub fn quantised(
        x: &Tensor![f32, [?m, ?k], Memory::HBM],
        w: &Tensor![i8, [?n, ?k], Memory::HBM],
        scales: &Tensor![bf16, [?n, ?], Memory::HBM],
        y: &mut Tensor![f32, [?m, ?n], Memory::HBM],
    ) {
        #[unordered]
        for i in 0..m {
            for j in 0..n {
                let mut sum = j as f32;
                for e in 0..k {
                    sum += w[j][e] as f32 * scales[j][e / 32] as f32 * x[i][e];
                }
                y[i][j] -= sum;
            }
        }
    }

    #[vx::kernel]
    pub fn chosen_rows(
        ids: &Tensor![u32, [?m], Memory::HBM],
        x: &Tensor![f32, [?, ?k], Memory::HBM],
        w: &Tensor![bf16, [?n, ?k], Memory::HBM],
        y: &mut Tensor![f64, [?m, ?n], Memory::HBM],
    ) {
        for i in 0..m {
            let row = &x[ids[i] as usize];
            for j in 0..n {
                let mut sum = 0.0;
                for e in 0..k {
                    sum += row[e] as f64 * w[j][e] as f64;
                }
                y[i][j] = sum;
            }
        }
    }

    /// A batch of matrices that lie in one vector, each read backwards.
    #[vx::kernel]
    pub fn times_vectors(
        flat: &Tensor![f32, [?], Memory::HBM],
        x: &Tensor![f32, [?count, ?k], Memory::HBM],
        y: &mut Tensor![f32, [?count, ?n], Memory::HBM],
    ) {
        for t in 0..count {
            for j in 0..n {
                y[t][j] = 0.0;
                for e in 0..k {
                    y[t][j] += flat[(t * n + (n - 1 - j)) * k + e] * x[t][e];
                }
            }
        }
    }

    #[vx::kernel]
    pub fn convolve(
        x: &Tensor![f32, [?inputs, ?, ?], Memory::HBM],
        w: &Tensor![f32, [?outputs, ?inputs, ?size, ?size], Memory::HBM],
        y: &mut Tensor![f32, [?outputs, ?height, ?width], Memory::HBM],
    ) {
        for o in 0..outputs {
            for i in 0..height {
                for j in 0..width {
                    let mut sum = 0.0;
                    for c in 0..inputs {
                        for u in 0..size {
                            for v in 0..size {
                                sum += x[c][i + u][j + v] * w[o][c][u][v];
                            }
                        }
                    }
                    y[o][i][j] = sum;
                }
            }
        }
    }

    #[vx::kernel]
    pub fn in_lanes(a: &Matrix, b: &Matrix, c: &mut Matrix) {
        #[across(blocks)]
        for block in 0..2 {
            #[across(lanes)]
            for i in 0..7 {
                #[across(lanes)]
                for j in 0..19 {
                    let mut sum = 1.0;
                    for e in 2..a.extent(1) {
                        sum += a[7 * block + i][e] * b[j][e];
                    }
                    c[7 * block + i][j] -= sum;
                }
            }
        }
    }
}

/// Rows, depth and columns. Each back end has those that pass its own blocks.
fn shapes() -> Vec<[usize; 3]> {
    let small = [
        [1, 1, 1],
        [0, 9, 9],
        [9, 0, 9],
        [9, 9, 0],
        [1, 300, 21],
        [8, 33, 70],
        [9, 17, 19],
    ];
    let large: &[_] = match vector([0]).is_on_gpu() {
        true => &[[11, 256, 36], [388, 36, 1028]],
        false => &[[271, 9, 67], [13, 530, 23], [10, 3, 4200]],
    };
    [&small, large].concat()
}

/// A matrix of noise, on the host.
struct Noise {
    shape: [usize; 2],
    elements: Vec<f32>,
}

impl Noise {
    fn new(rows: usize, cols: usize) -> Self {
        Self {
            shape: [rows, cols],
            elements: noise(rows * cols),
        }
    }

    fn at(&self, i: usize, j: usize) -> f32 {
        self.elements[i * self.shape[1] + j]
    }

    fn placed(&self) -> Tensor<f32, (vx::Dyn, vx::Dyn), HBM> {
        matrix(self.shape, |i, j| self.at(i, j))
    }
}

fn fused(first: f32, pairs: impl Iterator<Item = (f32, f32)>) -> f32 {
    pairs.fold(first, |sum, (a, b)| a.mul_add(b, sum))
}

#[track_caller]
fn assert_each(
    found: Vec<f32>,
    shape @ [m, _, n]: [usize; 3],
    expected: impl Fn(usize, usize) -> f32,
) {
    let expected = each([m, n], expected);
    assert!(bits(found) == bits(expected), "at {shape:?}");
}

#[test]
fn a_sum_in_memory_starts_from_its_old_value() {
    for shape @ [m, k, n] in shapes() {
        let (a, b, old) = (Noise::new(m, k), Noise::new(k, n), Noise::new(m, n));
        let mut c = old.placed();
        gpu::add_product(&a.placed(), &b.placed(), &mut c);
        assert_each(c.to_vec(), shape, |i, j| {
            fused(old.at(i, j), (0..k).map(|e| (a.at(i, e), b.at(e, j))))
        });
    }
}

/// A GPU fills a ragged panel with zeros, and adding their product would lose the sign.
#[test]
fn a_sum_of_negative_zeros_stays_negative() {
    for shape @ [m, k, n] in [[3, 131, 5], [1201, 17, 329], [641, 3, 641]] {
        let mut c = matrix([m, n], |_, _| -0.0);
        gpu::add_product(
            &matrix([m, k], |_, _| -1.0),
            &matrix([k, n], |_, _| 0.0),
            &mut c,
        );
        assert_each(c.to_vec(), shape, |_, _| -0.0);
    }
}

#[test]
fn a_sum_with_no_products_is_never_touched() {
    let mut c = Noise::new(1, 1).placed();
    gpu::add_product(
        &Noise::new(90, 0).placed(),
        &Noise::new(0, 900).placed(),
        &mut c,
    );
    assert_eq!(c.to_vec(), noise(1));
    assert_fault(
        gpu::try_add_product(
            &Noise::new(9, 9).placed(),
            &Noise::new(9, 9).placed(),
            &mut c,
        ),
        "`c`",
    );
}

#[test]
fn loops_in_another_order_give_the_same() {
    for shape @ [m, k, n] in shapes() {
        let (a, b, old) = (Noise::new(k, m), Noise::new(k, n), Noise::new(m, n));
        let mut c = old.placed();
        gpu::by_rows(&a.placed(), &b.placed(), &mut c);
        assert_each(c.to_vec(), shape, |i, j| {
            fused(
                old.at(i, j) * 0.5,
                (0..k).map(|e| (3.0 * a.at(e, i), b.at(e, j))),
            )
        });
    }
}

#[test]
fn code_runs_before_and_after_each_sum() {
    for shape @ [m, k, n] in shapes() {
        let (x, w, old) = (Noise::new(m, k), Noise::new(n, k), Noise::new(m, n));
        let mut y = old.placed();
        gpu::linear(&x.placed(), &w.placed(), &mut y);
        assert_each(y.to_vec(), shape, |i, j| {
            fused(j as f32, (0..k).map(|e| (x.at(i, e), w.at(j, e)))).max(0.0) - old.at(i, j)
        });
    }
}

#[test]
fn factors_may_be_gathered_and_converted() {
    for [m, k, n] in shapes() {
        let (x, w) = (Noise::new(3, k), Noise::new(n, k));
        let narrow = |j, e| bf16::from_f32(w.at(j, e));
        let (on_x, on_w, mut y) = (
            x.placed(),
            matrix([n, k], narrow),
            matrix([m, n], |_, _| 1.0),
        );
        gpu::chosen_rows(&vector((0..m).map(|i| i as u32 % 3)), &on_x, &on_w, &mut y);
        let expected = matrix([m, n], |i, j| {
            (0..k).fold(0.0, |sum, e| {
                f64::from(x.at(i % 3, e)).mul_add(narrow(j, e).into(), sum)
            })
        });
        assert!(y.to_vec() == expected.to_vec(), "at {m}, {k}, {n}");
        if m > 0 {
            assert_fault(
                gpu::try_chosen_rows(&vector(vec![3; m]), &on_x, &on_w, &mut y),
                "`x`",
            );
        }
    }
}

#[test]
fn each_matrix_of_a_batch_takes_its_own_vector() {
    // Each of its sums has a row of its own, so the largest shape would take long.
    for shape @ [count, k, n] in shapes().into_iter().filter(|[m, k, n]| m * k * n < 1 << 20) {
        let (flat, x) = (Noise::new(count * n, k), Noise::new(count, k));
        let mut y = Noise::new(count, n).placed();
        gpu::times_vectors(&vector(flat.elements.clone()), &x.placed(), &mut y);
        assert_each(y.to_vec(), shape, |t, j| {
            fused(
                0.0,
                (0..k).map(|e| (flat.at(t * n + n - 1 - j, e), x.at(t, e))),
            )
        });
    }
}

#[test]
fn a_convolution_sums_in_the_order_of_its_loops() {
    for [outputs, inputs, size, height, width] in [
        [9, 31, 3, 5, 15],
        [1, 2, 2, 30, 3],
        [100, 2, 3, 63, 63],
        [2, 3, 0, 4, 4],
        [2, 3, 1, 4, 0],
    ] {
        let (tall, wide) = (height + size, width + size);
        let (x, w) = (
            Noise::new(inputs * tall, wide),
            Noise::new(outputs, inputs * size * size),
        );
        let mut y = vx::transfer(
            &Tensor::from_vec([outputs, height, width], noise(outputs * height * width)),
            HBM,
        );
        gpu::convolve(
            &vx::transfer(
                &Tensor::from_vec([inputs, tall, wide], x.elements.clone()),
                HBM,
            ),
            &vx::transfer(
                &Tensor::from_vec([outputs, inputs, size, size], w.elements.clone()),
                HBM,
            ),
            &mut y,
        );
        assert_each(y.to_vec(), [outputs, size, height * width], |o, at| {
            let pair = |e| {
                let (c, u, v) = (e / size / size, e / size % size, e % size);
                (x.at(c * tall + at / width + u, at % width + v), w.at(o, e))
            };
            fused(0.0, (0..inputs * size * size).map(pair))
        });
    }
}

/// The numbers are whole, so every order gives the same sums.
#[test]
fn unordered_sums_take_every_product_once_however_few_the_rows() {
    let x = |i: usize, e: usize| ((i + 3 * e) % 7) as f32;
    let w = |j: usize, e: usize| ((5 * j + e) % 11) as i8 - 5;
    let scale = |j: usize, block: usize| (1 + (j + block) % 3) as f32;
    for shape @ [m, k, n] in [
        [1, 0, 3],
        [1, 63, 17],
        [1, 229, 35],
        [2, 128, 16],
        [3, 70, 19],
    ] {
        let scales = matrix([n, k.div_ceil(32)], |j, b| bf16::from_f32(scale(j, b)));
        let mut y = matrix([m, n], |i, _| i as f32);
        gpu::quantised(&matrix([m, k], x), &matrix([n, k], w), &scales, &mut y);
        assert_each(y.to_vec(), shape, |i, j| {
            let product = |e| f32::from(w(j, e)) * scale(j, e / 32) * x(i, e);
            i as f32 - (j as f32 + (0..k).map(product).sum::<f32>())
        });
    }
}

#[test]
fn lane_loops_keep_their_order_too() {
    for k in [0, 2, 37] {
        let (a, b, old) = (Noise::new(14, k), Noise::new(19, k), Noise::new(14, 19));
        let mut c = old.placed();
        gpu::in_lanes(&a.placed(), &b.placed(), &mut c);
        assert_each(c.to_vec(), [14, k, 19], |i, j| {
            old.at(i, j) - fused(1.0, (2..k).map(|e| (a.at(i, e), b.at(j, e))))
        });
    }
}
