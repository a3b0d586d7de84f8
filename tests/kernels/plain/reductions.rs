//! Loops that reduce or search.

use crate::{assert_fault, bits, matrix, noise, vector};

#[vx::topology(machine = h100_sxm)]
mod gpu {
    #[vx::kernel]
    pub fn statistics(
        x: &Tensor![i32, [?n], Memory::HBM],
        out: &mut Tensor![i32, [?], Memory::HBM],
    ) {
        let (mut least, mut mask, mut last_odd) = (i32::MAX, 0, -1);
        let (mut best, mut at) = (i32::MIN, 0);
        for i in 0..n {
            out[0] += x[i];
            least = least.min(x[i]);
            mask ^= x[i];
            if x[i] % 2 != 0 {
                out[1] -= 1;
                last_odd = x[i];
            }
            if x[i] > best {
                best = x[i];
                at = i;
            }
        }
        out[2] = least;
        out[3] = mask;
        out[4] = last_odd;
        out[5] = at as i32;
    }

    #[vx::kernel]
    pub fn centre(x: &mut Tensor![f32, [?n], Memory::HBM]) {
        let (mut sum, mut most) = (0.0, f32::NEG_INFINITY);
        #[unordered]
        for i in 0..n {
            sum += x[i];
            most = most.max(x[i]);
        }
        for i in 0..n {
            x[i] = x[i] * most - sum;
        }
    }

    #[vx::kernel]
    pub fn last_minimum(
        x: &Tensor![f32, [?n], Memory::HBM],
        at: &mut Tensor![u64, [?], Memory::HBM],
    ) {
        let mut least = f32::INFINITY;
        for i in 0..n {
            if x[i] <= least {
                least = x[i];
                at[0] = i as u64;
            }
        }
    }

    /// With few rows, the host takes them in turn and each is split.
    #[vx::kernel]
    pub fn subtract_maxima(x: &mut Tensor![i32, [?rows, ?cols], Memory::HBM]) {
        for i in 0..rows {
            let mut most = i32::MIN;
            for j in 0..cols {
                most = most.max(x[i][j]);
            }
            for j in 0..cols {
                x[i][j] -= most;
            }
        }
    }

    #[vx::kernel]
    pub fn summarise_rows(
        x: &Tensor![f32, [?rows, ?cols], Memory::HBM],
        y: &mut Tensor![f32, [?rows, ?], Memory::HBM],
    ) {
        for i in 0..rows {
            let (mut least, mut best, mut at) = (0.5, f32::NEG_INFINITY, 0);
            #[unordered]
            for j in 1..cols {
                y[i][0] += x[i][j];
                least = x[i][j].min(least);
                if x[i][j] > best {
                    best = x[i][j];
                    at = j;
                }
            }
            (y[i][1], y[i][2]) = (least, at as f32);
        }
    }
}

const SIZES: [usize; 5] = [1, 2, 33, 2049, 20_001];

fn integers(count: usize) -> Vec<i32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.i32(-500..500)).collect()
}

#[test]
fn exact_reductions_give_the_sequential_result() {
    for count in [0].into_iter().chain(SIZES) {
        let x = integers(count);
        let mut out = vector([5; 6]);
        gpu::statistics(&vector(x.clone()), &mut out);
        let odd = || x.iter().copied().filter(|it| it % 2 != 0);
        let expected = [
            5 + x.iter().sum::<i32>(),
            5 - odd().count() as i32,
            x.iter().copied().fold(i32::MAX, i32::min),
            x.iter().fold(0, |mask, it| mask ^ it),
            odd().next_back().unwrap_or(-1),
            x.iter()
                .position(|it| Some(it) == x.iter().max())
                .unwrap_or(0) as i32,
        ];
        assert_eq!(out.to_vec(), expected, "of {count}");
    }
}

#[test]
fn a_nest_uses_what_a_reduction_gave() {
    for count in SIZES {
        // Small whole numbers, whose sum is the same in any order.
        let x: Vec<f32> = integers(count).into_iter().map(|it| it as f32).collect();
        let (sum, most) = (
            x.iter().sum::<f32>(),
            x.iter().copied().fold(f32::MIN, f32::max),
        );
        let mut centred = vector(x.clone());
        gpu::centre(&mut centred);
        assert_eq!(
            bits(centred.to_vec()),
            bits(x.iter().map(|it| it * most - sum))
        );
    }
}

#[test]
fn a_search_passes_over_nans_and_breaks_ties_as_written() {
    let mut x = noise(9000);
    (x[0], x[8999]) = (f32::NAN, f32::NAN);
    (x[17], x[5000]) = (-1e9, -1e9);
    for (x, expected) in [
        (x, 5000),
        (vec![f32::NAN; 9], 77),
        (vec![f32::INFINITY; 9], 8),
    ] {
        let mut at = vector([77]);
        gpu::last_minimum(&vector(x), &mut at);
        assert_eq!(at.to_vec(), [expected]);
    }
    gpu::last_minimum(&vector([f32::NAN]), &mut vector([]));
    assert_fault(gpu::try_last_minimum(&vector([1.0]), &mut vector([])), "at");
}

#[test]
fn few_rows_and_many_rows_give_the_same() {
    for [rows, cols] in [[2, 5000], [300, 7], [0, 500], [3, 0]] {
        let values = integers(rows * cols);
        let mut x = matrix([rows, cols], |i, j| values[i * cols + j]);
        gpu::subtract_maxima(&mut x);
        let expected = values.chunks(cols.max(1)).flat_map(|row| {
            let most = *row.iter().max().unwrap();
            row.iter().map(move |it| it - most)
        });
        assert_eq!(x.to_vec(), Vec::from_iter(expected));
    }
}

#[test]
fn a_reduction_along_each_row_gives_what_its_loop_would() {
    for cols in [1, 40, 65, 300] {
        let x = Vec::from_iter(integers(9 * cols).into_iter().map(|it| (it / 20) as f32));
        let mut y = matrix([9, 3], |_, _| 2.0);
        gpu::summarise_rows(&matrix([9, cols], |i, j| x[i * cols + j]), &mut y);
        let expected = x.chunks(cols).flat_map(|row| {
            let row = &row[1..];
            let best = row.iter().copied().fold(f32::MIN, f32::max);
            let at = row.iter().position(|it| *it == best).map_or(0, |at| at + 1);
            [
                2.0 + row.iter().sum::<f32>(),
                row.iter().copied().fold(0.5, f32::min),
                at as f32,
            ]
        });
        assert_eq!(y.to_vec(), Vec::from_iter(expected), "of {cols}");
    }
}
