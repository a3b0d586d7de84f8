//! A block's sweeps over a row give the same bits whether a GPU keeps the row in a tile, loads it in runs, or neither.

use crate::{bits, block_sum, matrix, noise};

#[vx::topology(machine = h100_sxm)]
mod gpu {
    #[vx::kernel]
    pub fn balance(
        x: &Tensor![f32, [?rows, ?cols], Memory::HBM],
        y: &mut Tensor![f32, [?rows, ?cols], Memory::HBM],
    ) {
        #[across(blocks)]
        for r in 0..rows {
            let first = lanes::sum(0..cols, |c| x[r][c]);
            #[across(lanes(128))]
            for c in 0..cols {
                y[r][c] = x[r][c] - first;
            }
            let second = lanes::sum(0..cols, |c| y[r][c]);
            #[across(lanes(128))]
            for c in 0..cols {
                y[r][c] += second;
            }
        }
    }

    /// Its reductions have no order to keep.
    #[vx::kernel]
    pub fn quantised(
        w: &Tensor![i8, [?rows, ?cols], Memory::HBM],
        scales: &Tensor![f32, [?rows, ?], Memory::HBM],
        x: &Tensor![f32, [?rows, ?cols], Memory::HBM],
        y: &mut Tensor![f32, [?rows, ?], Memory::HBM],
    ) {
        #[across(blocks)]
        for r in 0..rows {
            y[r][0] = lanes::argmax(0..cols, |c| x[r][c]) as f32;
            #[across(subgroups)]
            for s in 1..3 {
                y[r][s] = match s {
                    1 => lanes::sum(0..cols, |c| w[r][c] as i32) as f32,
                    _ => lanes::sum_unordered(0..cols, |c| {
                        w[r][c] as f32 * scales[r][c / 32] * x[r][c]
                    }),
                };
            }
        }
    }

    /// `x` outlives the first store to `y`, whose last store is read again.
    #[vx::kernel]
    pub fn in_place(
        x: &mut Tensor![i32, [?rows, ?cols], Memory::HBM],
        y: &mut Tensor![i32, [?rows, ?cols], Memory::HBM],
    ) {
        #[across(blocks)]
        for r in 0..rows {
            let top = lanes::max(0..cols, |c| x[r][c]);
            #[across(lanes(64))]
            for c in 0..cols {
                y[r][c] = top - x[r][c];
                x[r][c] += 1;
            }
            let total = lanes::sum(0..cols, |c| y[r][c]);
            #[across(lanes(64))]
            for c in 0..cols {
                x[r][c] += total + y[r][c];
            }
        }
    }
}

/// Short and long, each with and without aligned rows.
const LENGTHS: [usize; 8] = [0, 3, 132, 1023, 1024, 4096, 4099, 5000];

#[test]
fn sums_of_a_row_keep_their_order() {
    for cols in LENGTHS {
        let x = noise(5 * cols);
        let mut y = matrix([5, cols], |_, _| 9.0);
        gpu::balance(&matrix([5, cols], |r, c| x[r * cols + c]), &mut y);
        let expected = x.chunks(cols.max(1)).flat_map(|row| {
            let first = block_sum(row);
            let row: Vec<f32> = row.iter().map(|x| x - first).collect();
            let second = block_sum(&row);
            row.into_iter().map(move |y| y + second)
        });
        assert!(bits(y.to_vec()) == bits(expected), "{cols} columns");
    }
}

#[test]
fn each_row_that_is_written_reaches_its_tensor() {
    for cols in LENGTHS {
        let at = |r: usize, c: usize| ((r + 1) * c % 97) as i32;
        let (mut x, mut y) = (matrix([2, cols], at), matrix([2, cols], |_, _| 9));
        gpu::in_place(&mut x, &mut y);
        let tops = [0, 1].map(|r| (0..cols).map(|c| at(r, c)).max().unwrap_or(0));
        let gap = |r: usize, c| tops[r] - at(r, c);
        let totals = [0, 1].map(|r| (0..cols).map(|c| gap(r, c)).sum::<i32>());
        let expected = matrix([2, cols], |r, c| at(r, c) + 1 + totals[r] + gap(r, c));
        assert!(
            y.to_vec() == matrix([2, cols], gap).to_vec(),
            "{cols} columns"
        );
        assert!(x.to_vec() == expected.to_vec(), "{cols} columns");
    }
}

#[test]
fn reductions_in_any_order_take_each_element_once() {
    for cols in [1_usize, 48, 132, 1023, 1024, 2736] {
        let shape = [2, cols];
        let w = |r: usize, c: usize| ((r + 3) * c % 251) as i8;
        let scale = |r: usize, group: usize| ((r + group) % 3) as f32;
        // Small whole numbers, whose sum is exact in any order.
        let x = |r: usize, c: usize| ((r + 7 * c) % 5 + 9 * usize::from(c % 700 == 37)) as f32;
        let mut y = matrix([2, 3], |_, _| -1.0);
        let scales = matrix([2, cols.div_ceil(32)], scale);
        gpu::quantised(&matrix(shape, w), &scales, &matrix(shape, x), &mut y);
        let expected = [0, 1].map(|r| {
            let top = (0..cols).rev().max_by_key(|c| x(r, *c) as u32).unwrap();
            let weights = (0..cols).map(|c| f32::from(w(r, c)));
            let products =
                (weights.clone().enumerate()).map(|(c, w)| w * scale(r, c / 32) * x(r, c));
            [top as f32, weights.sum(), products.sum()]
        });
        assert_eq!(y.to_vec(), expected.concat(), "{cols} columns");
    }
}
