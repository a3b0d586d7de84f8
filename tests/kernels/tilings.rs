//! Loops over `vx::tiles`, and the tiles that `load` makes.

use crate::{assert_fault, each, matrix, vector};

#[vx::topology(machine = h100_sxm)]
mod gpu {
    use vx::tiles;

    const SHAPE: [usize; 2] = [4, 8];

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    pub struct Pair {
        pub key: u32,
        pub value: f32,
    }

    /// Each element becomes the sum of its tile.
    #[vx::kernel]
    pub fn pool(
        x: &Tensor![i32, [?m, ?n], Memory::HBM],
        y: &mut Tensor![i32, [?m, ?n], Memory::HBM],
    ) {
        #[across(blocks)]
        for [top, left] in tiles([m, n], SHAPE) {
            let tile = <Tensor![i32, [4, 8], Memory::SMEM]>::load(x, [top, left]);
            let total = lanes::sum(0..32, |e| tile[e / 8][e % 8]);
            #[across(lanes(3))]
            for [i, j] in tiles([4, 8], [1; 2]) {
                if top + i < m && left + j < n {
                    y[top + i][left + j] = total;
                }
            }
        }
    }

    #[vx::kernel]
    pub fn as_inner_axes(y: &mut Tensor![usize, [?m, ?n], Memory::HBM]) {
        #[across(blocks)]
        for i in 0..m {
            #[across(blocks)]
            for [left, j] in vx::tiles([n / 3 * 3, 3], [3, 1]) {
                y[i][left + j] = 100 * i + 10 * left + j;
            }
        }
    }

    #[vx::kernel]
    pub fn in_plain_loops(y: &mut Tensor![usize, [?m, ?n], Memory::HBM]) {
        let shape = [m, n];
        for [i, j] in vx::tiles(shape, [2, 3]) {
            y[i][j] = 10 * i + j;
        }
    }

    /// The host runs it on the real iterator. Its arguments' order shows, and the body changes one.
    #[on(Topology::Any)]
    pub fn trail(mut extent: usize, step: usize) -> u64 {
        let mut seen = 1_u64;
        'walk: for [a, _, c] in vx::tiles(
            [3, extent, {
                extent += 2;
                extent
            }],
            [1, 2, step],
        ) {
            extent += 1;
            if (a + c) % 3 == 1 {
                continue;
            }
            for round in 0..2 {
                if extent + round > 40 {
                    break 'walk;
                }
            }
            seen = seen.wrapping_mul(31).wrapping_add((10 * a + c) as u64);
            if seen % 16 == 7 {
                break;
            }
        }
        seen ^ extent as u64
    }

    #[vx::kernel]
    pub fn trails(step: usize, y: &mut Tensor![u64, [?n], Memory::HBM]) {
        for extent in 0..n {
            y[extent] = trail(extent, step);
        }
    }

    pub fn from_the_host(y: &mut Tensor![usize, [?m, ?n], Memory::HBM]) {
        for [i, j] in vx::tiles([m, n], [2, 3]) {
            #[spawn_on(Topology::Device)]
            {
                y[i][j] = 10 * i + j;
            }
        }
    }

    /// An array of a few integers has no storage until it is written.
    #[vx::kernel]
    pub fn picks(y: &mut Tensor![usize, [?n], Memory::HBM]) {
        for i in 0..n {
            let mut first = y[i];
            let before = [first, i, n];
            first += 1;
            let mut after = before;
            after[i % 3] = first;
            y[i] = 100 * before[y[i]] + 10 * after[0] + after[i % 3];
        }
    }

    /// The origin is in the source, though that is the smaller.
    #[vx::kernel]
    pub fn widen(x: &Tensor![f32, [?], Memory::HBM], y: &mut Tensor![f32, [?], Memory::HBM]) {
        #[across(blocks)]
        for _ in 0..1 {
            let small = <Tensor![bf16, [4], Memory::SMEM]>::load(x, [1]);
            let large: Tensor![f32, [8], Memory::SMEM] = Tensor::load(&small, [-2]);
            lanes::copy(y, &large, [0]);
        }
    }

    #[vx::kernel]
    pub fn shift(x: &Tensor![Pair, [?], Memory::HBM], y: &mut Tensor![Pair, [?], Memory::HBM]) {
        #[across(blocks)]
        for _ in 0..1 {
            let pairs = <Tensor![Pair, [2], Memory::SMEM]>::load(x, [1]);
            lanes::copy(y, &pairs, [0]);
        }
    }

    #[vx::kernel]
    pub fn corners(
        x: &Tensor![i32, [?m, ?n], Memory::HBM],
        y: &mut Tensor![i32, [?], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let mut digits = 0;
            #[pipeline(3)]
            for origin in tiles([m, n], SHAPE) {
                let tile = <Tensor![i32, [4, 8], Memory::SMEM]>::load(x, origin);
                digits = 7 * digits + tile[0][0] + tile[3][7];
            }
            y[0] = digits;
        }
    }
}

fn number(i: usize, j: usize) -> i32 {
    (i * i + 3 * j) as i32
}

#[test]
fn blocks_and_lanes_share_out_all_the_axes() {
    for shape @ [m, n] in [[9, 21], [4, 8], [0, 5], [5, 0]] {
        let mut y = matrix(shape, |_, _| -1);
        gpu::pool(&matrix(shape, number), &mut y);
        let of_tile = |i: usize, j: usize| {
            let columns = j / 8 * 8..n.min(j / 8 * 8 + 8);
            let rows = i / 4 * 4..m.min(i / 4 * 4 + 4);
            rows.flat_map(|i| columns.clone().map(move |j| number(i, j)))
                .sum::<i32>()
        };
        assert_eq!(y.to_vec(), each(shape, of_tile));
    }
}

#[test]
fn they_may_be_the_inner_axes_of_a_grid() {
    let mut y = matrix([2, 7], |_, _| 9);
    gpu::as_inner_axes(&mut y);
    let expected = |i, j| match j {
        6 => 9,
        _ => 100 * i + 10 * (j / 3 * 3) + j % 3,
    };
    assert_eq!(y.to_vec(), each([2, 7], expected));
}

#[test]
fn plain_loops_and_host_code_meet_the_same_origins() {
    let expected = each([5, 7], |i, j| match (i % 2, j % 3) {
        (0, 0) => 10 * i + j,
        _ => 1,
    });
    for run in [gpu::in_plain_loops, gpu::from_the_host] {
        let mut y = matrix([5, 7], |_, _| 1);
        run(&mut y);
        assert_eq!(y.to_vec(), expected);
    }
}

#[test]
fn arguments_and_jumps_mean_what_they_do_in_rust() {
    for step in [1, 2, 5] {
        let mut y = vector([0; 12]);
        gpu::trails(step, &mut y);
        let expected = (0..12).map(|extent| gpu::trail(extent, step));
        assert_eq!(y.to_vec(), Vec::from_iter(expected));
    }
}

#[test]
fn a_step_of_zero_is_a_fault_on_an_axis_that_is_reached() {
    let mut y = vector([0]);
    gpu::trails(0, &mut y);
    assert_eq!(y.to_vec(), [gpu::trail(0, 0)]);
    assert_fault(gpu::try_trails(0, &mut vector([0; 2])), "at least 1");
}

#[test]
fn a_load_reads_at_its_origin_in_the_source() {
    let mut y = vector([9.0; 8]);
    gpu::widen(&vector([1.0, 2.0, 3.001, 4.0]), &mut y);
    assert_eq!(y.to_vec(), [0.0, 0.0, 2.0, 3.0, 4.0, 0.0, 0.0, 0.0]);

    let pair = |key, value| gpu::Pair { key, value };
    let mut y = vector([pair(9, 9.0); 2]);
    gpu::shift(&vector([pair(1, 1.5), pair(2, 2.5)]), &mut y);
    assert_eq!(y.to_vec(), [pair(2, 2.5), pair(0, 0.0)]);
}

#[test]
fn a_pipeline_runs_its_loads_along_the_last_axis() {
    let (shape @ [m, n], mut y) = ([7, 29], vector([0]));
    gpu::corners(&matrix(shape, number), &mut y);
    let at = |i, j| if i < m && j < n { number(i, j) } else { 0 };
    let corners = vx::tiles(shape, [4, 8]).map(|[i, j]| at(i, j) + at(i + 3, j + 7));
    let digits = corners.fold(0, |digits, corner| 7 * digits + corner);
    assert_eq!(y.to_vec(), [digits]);
}

#[test]
fn an_array_of_sizes_is_an_array_like_any_other() {
    let mut y = vector([1, 2, 0, 2]);
    gpu::picks(&mut y);
    assert_eq!(y.to_vec(), [22, 423, 1, 433]);
    assert_fault(gpu::try_picks(&mut vector([3])), "out of range");
}
