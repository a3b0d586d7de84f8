//! Stencils in plain loops, which a GPU takes in runs whose ends come from the neighbouring lanes.

use super::*;

#[vx::topology(machine = h100_sxm)]
pub mod gpu {
    /// Its neighbours reach past the next run, and its own run is not aligned with its stores.
    #[vx::kernel]
    pub fn far(x: &Tensor![i32, [?n], Memory::HBM], y: &mut Tensor![i32, [?n], Memory::HBM]) {
        for i in 0..n.saturating_sub(14) {
            y[i + 5] = x[i] + 3 * x[i + 4] + 5 * x[i + 6] + 7 * x[i + 14];
        }
    }

    #[vx::kernel]
    pub fn edges(
        x: &Tensor![i64, [?rows, ?cols], Memory::HBM],
        y: &mut Tensor![i64, [?rows, ?cols], Memory::HBM],
    ) {
        for r in 0..rows {
            for c in 0..cols {
                let clamped = x[r.saturating_sub(1)][(c + 1).min(cols - 1)];
                let periodic = x[r][(c + cols - 1) % cols] + 3 * x[r][(c + 2) % cols];
                let chosen = x[r][if c + 3 < cols { c + 3 } else { c }];
                y[r][c] += clamped + 5 * periodic + 7 * chosen;
            }
        }
    }

    #[vx::kernel]
    pub fn filter(
        x: &Tensor![u8, [?rows, ?cols], Memory::HBM],
        y: &mut Tensor![i32, [?rows, ?cols], Memory::HBM],
    ) {
        for r in 0..rows as i32 {
            for c in 0..cols as i32 {
                let mut sum = 0;
                for down in -1..2 {
                    for along in -1..2 {
                        let (r, c) = (r + down, c + along);
                        if r < 0 || r >= rows as i32 || c < 0 || c >= cols as i32 {
                            continue;
                        }
                        sum = 3 * sum + x[r as usize][c as usize] as i32;
                    }
                }
                y[r as usize][c as usize] = sum;
            }
        }
    }

    /// A subgroup takes several of its rows.
    #[vx::kernel]
    pub fn cube(
        x: &Tensor![f32, [?n, 7, 24], Memory::HBM],
        y: &mut Tensor![f32, [?n, 7, 24], Memory::HBM],
    ) {
        for i in 1..n - 1 {
            for j in 1..6 {
                for k in 1..23 {
                    y[i][j][k] = x[i - 1][j][k] - x[i + 1][j][k] + x[i][j - 1][k] - x[i][j + 1][k]
                        + (x[i][j][k - 1] - x[i][j][k + 1]);
                }
            }
        }
    }
}

/// Rows that are not aligned, that end within a subgroup's first turn or its last, and that need a second.
const SHAPES: [[usize; 2]; 7] = [
    [1, 1],
    [2, 4],
    [4, 7],
    [3, 36],
    [9, 128],
    [3, 500],
    [3, 652],
];

fn at(r: usize, c: usize) -> u8 {
    ((r * 1009 + c) * 7919 % 251) as u8
}

#[test]
fn a_line_takes_neighbours_from_several_runs() {
    for n in [3, 14, 15, 19, 141, 527, 4200] {
        let x: Vec<i32> = (0..n).map(|i| at(0, i).into()).collect();
        let (mut want, mut y) = (vec![-1; n], vector(vec![-1; n]));
        for i in 0..n.saturating_sub(14) {
            want[i + 5] = x[i] + 3 * x[i + 4] + 5 * x[i + 6] + 7 * x[i + 14];
        }
        gpu::far(&vector(x), &mut y);
        assert_eq!(y.to_vec(), want, "{n}");
    }
}

#[test]
fn edges_may_clamp_wrap_or_choose() {
    for shape @ [_, cols] in SHAPES {
        let x = |r, c| i64::from(at(r, c)) << 29;
        let mut y = matrix(shape, |r, c| (r + c) as i64);
        gpu::edges(&matrix(shape, x), &mut y);
        let want = matrix(shape, |r, c| {
            let clamped = x(r.saturating_sub(1), (c + 1).min(cols - 1));
            let periodic = x(r, (c + cols - 1) % cols) + 3 * x(r, (c + 2) % cols);
            (r + c) as i64 + clamped + 5 * periodic + 7 * x(r, if c + 3 < cols { c + 3 } else { c })
        });
        assert_eq!(y.to_vec(), want.to_vec(), "{shape:?}");
    }
}

#[test]
fn a_filter_may_loop_over_signed_distances() {
    for shape @ [rows, cols] in SHAPES {
        let mut y = matrix(shape, |_, _| -1);
        gpu::filter(&matrix(shape, at), &mut y);
        let around = |at: usize, end: usize| at.saturating_sub(1)..(at + 2).min(end);
        let want = matrix(shape, |r, c| {
            let taps = around(r, rows).flat_map(|r| around(c, cols).map(move |c| at(r, c)));
            taps.fold(0, |sum, tap| 3 * sum + i32::from(tap))
        });
        assert_eq!(y.to_vec(), want.to_vec(), "{shape:?}");
    }
}

#[test]
fn a_cube_keeps_its_faces() {
    for n in [2, 3, 11] {
        let x = noise(n * 7 * 24);
        let mut want = vec![9.0; x.len()];
        for at in 168..x.len() - 168 {
            if (1..6).contains(&(at / 24 % 7)) && (1..23).contains(&(at % 24)) {
                want[at] =
                    x[at - 168] - x[at + 168] + x[at - 24] - x[at + 24] + (x[at - 1] - x[at + 1]);
            }
        }
        let cube = |all| vx::transfer(&Tensor::from_vec([n, 7, 24], all), HBM);
        let mut y = cube(vec![9.0; x.len()]);
        gpu::cube(&cube(x), &mut y);
        assert_eq!(bits(y.to_vec()), bits(want), "{n}");
    }
}
