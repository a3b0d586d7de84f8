//! One nest, whose iterations are independent.

use crate::{assert_fault, matrix, noise, vector};

#[vx::topology(machine = h100_sxm)]
mod gpu {
    #[vx::kernel]
    pub fn mirror_rows(x: &mut Tensor![u32, [?rows, ?], Memory::HBM]) {
        let mut row = [0; 4];
        let mut held;
        for i in 0..rows {
            for j in 0..4 {
                row[j] = x[i][j];
            }
            for j in 0..4 {
                held = row[3 - j];
                x[i][j] = held;
            }
        }
    }

    #[vx::kernel]
    pub fn count_the_triangle(x: &mut Tensor![u32, [?n, ?n], Memory::HBM]) {
        for i in 0..n {
            for j in i + 1..n {
                x[i][j] += (i + 2 * j) as u32;
            }
        }
    }

    #[vx::kernel]
    pub fn clamped_transpose(
        x: &Tensor![u32, [?rows, ?cols], Memory::HBM],
        y: &mut Tensor![u32, [?cols, ?rows], Memory::HBM],
    ) {
        for i in 0..cols {
            for j in 0..rows {
                let near = (j as i32 - 3).clamp(0, rows as i32 - 1) as usize;
                y[i][j] = x[j.saturating_sub(2)][i]
                    + 3 * x[(j + 5).min(rows - 1)][i]
                    + 7 * x[near][i]
                    + x[j][i];
            }
        }
    }

    #[vx::kernel]
    pub fn distances(
        points: &Tensor![f32, [?n, ?size], Memory::HBM],
        offsets: &Tensor![i32, [?n, ?n], Memory::HBM],
        y: &mut Tensor![f32, [?n, ?n], Memory::HBM],
    ) {
        for j in 1..n {
            for i in 0..n {
                let mut sum = offsets[j][i] as f32;
                for e in 2..size {
                    sum += (points[i][e] - 2.0 * points[j][e]).abs();
                }
                y[i][j] = sum;
            }
        }
    }

    #[vx::kernel]
    pub fn number(x: &mut Tensor![u32, [?a, ?b, ?c, ?d], Memory::HBM]) {
        for i in 0..a {
            for j in 0..b {
                for k in 0..c {
                    for l in 0..d {
                        x[i][j][k][l] += (((i * b + j) * c + k) * d + l) as u32;
                    }
                }
            }
        }
    }

    #[vx::kernel]
    pub fn add_to_rows(
        bias: &Tensor![u32, [?], Memory::HBM],
        rows: &Tensor![u32, [?count], Memory::HBM],
        x: &mut Tensor![u32, [?count, ?cols], Memory::HBM],
    ) {
        for i in 0..count {
            let amount = bias[rows[i] as usize];
            for j in 0..cols {
                x[i][j] += amount;
            }
        }
    }
}

#[test]
fn each_iteration_has_its_own_scratch() {
    let mut x = vx::transfer(
        &vx::Tensor::from_vec([3000, 4], Vec::from_iter(0..12_000)),
        crate::HBM,
    );
    gpu::mirror_rows(&mut x);
    assert_eq!(x.to_vec(), Vec::from_iter((0..12_000).map(|i| i ^ 3)));
}

#[test]
fn a_triangle_runs_each_iteration_once() {
    for n in [0, 1, 2, 70] {
        let mut x = matrix([n, n], |_, _| 1);
        gpu::count_the_triangle(&mut x);
        let expected = matrix([n, n], |i, j| {
            1 + if j > i { (i + 2 * j) as u32 } else { 0 }
        });
        assert_eq!(x.to_vec(), expected.to_vec());
    }
}

#[test]
fn clamped_indices_stop_at_the_edges() {
    for [rows, cols] in [[1, 1], [4, 300], [70, 9]] {
        let x = |i: usize, j| (i * i + 1000 * j) as u32;
        let mut y = matrix([cols, rows], |_, _| 0);
        gpu::clamped_transpose(&matrix([rows, cols], x), &mut y);
        let expected = matrix([cols, rows], |i, j| {
            x(j.saturating_sub(2), i)
                + 3 * x((j + 5).min(rows - 1), i)
                + 7 * x(j.saturating_sub(3), i)
                + x(j, i)
        });
        assert_eq!(y.to_vec(), expected.to_vec());
    }
}

#[test]
fn loads_across_rows_give_their_own_elements() {
    for [n, size] in [[1, 5], [70, 0], [67, 21], [3, 1026], [3, 1027]] {
        let points = noise(n * size);
        let (at, offset) = (
            |i: usize, e| points[i * size + e],
            |i: usize, j| (100 * i + j) as i32,
        );
        let mut y = matrix([n, n], |_, _| -1.0);
        gpu::distances(&matrix([n, size], at), &matrix([n, n], offset), &mut y);
        let expected = matrix([n, n], |i, j| match j {
            0 => -1.0,
            _ => (2..size).fold(offset(j, i) as f32, |sum, e| {
                sum + (at(i, e) - 2.0 * at(j, e)).abs()
            }),
        });
        assert_eq!(y.to_vec(), expected.to_vec(), "{n} of {size}");
    }
}

#[test]
fn a_nest_may_be_deeper_than_a_grid() {
    let mut x = vx::transfer(
        &vx::Tensor::from_vec([2, 3, 5, 7], vec![0; 210]),
        crate::HBM,
    );
    gpu::number(&mut x);
    assert_eq!(x.to_vec(), Vec::from_iter(0..210));
}

#[test]
fn a_check_between_two_loops_faults_even_if_the_inner_is_empty() {
    let bias = vector([10, 20]);
    let mut x = matrix([2, 40], |_, j| j as u32);
    gpu::add_to_rows(&bias, &vector([1, 0]), &mut x);
    assert_eq!(x.to_vec(), Vec::from_iter((20..60).chain(10..50)));
    for cols in [0, 40] {
        assert_fault(
            gpu::try_add_to_rows(&bias, &vector([1, 2]), &mut matrix([2, cols], |_, _| 0)),
            "bias",
        );
    }
}
