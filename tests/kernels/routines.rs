use vx::{bf16, f16};

use crate::{bits, block_sum, noise, vector};

#[vx::topology(machine = h100_sxm)]
mod gpu {
    #[vx::kernel]
    pub fn of_a_tile(
        count: i32,
        x: &Tensor![f32, [?], Memory::HBM],
        ids: &Tensor![i32, [?], Memory::HBM],
        out: &mut Tensor![f32, [?], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let mut tile = <Tensor![f32, [90], Memory::SMEM]>::new();
            #[across(lanes(96))]
            for l in 0..90 {
                tile[l] = x[l];
            }
            out[0] = lanes::sum(&tile, count);
            out[1] = lanes::max(&tile, count);
            out[2] = lanes::min_unordered(&tile, count);
            out[3] = lanes::argmax(&tile, ids, count) as f32;
        }
    }

    #[vx::kernel]
    pub fn of_a_range(
        first: i32,
        x: &Tensor![f32, [?n], Memory::HBM],
        out: &mut Tensor![f32, [?], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let end = n as i32;
            out[0] = lanes::sum(first..end, |i| x[i]);
            out[1] = lanes::argmax(first..end, |i| x[i].round().min(100.0)) as f32;
            out[2] = lanes::sum(first..end, |i| (i as u64) << 40) as f32;
            out[3] = lanes::min(first..end, |i| x[i] as i8) as f32;
        }
    }

    #[vx::kernel]
    pub fn sort_floats(
        singles: &mut Tensor![f32, [?n], Memory::HBM],
        doubles: &mut Tensor![f64, [?n], Memory::HBM],
        halves: &mut Tensor![f16, [?n], Memory::HBM],
        brains: &mut Tensor![bf16, [?n], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let mut a = <Tensor![f32, [12], Memory::SMEM]>::new();
            let mut b = <Tensor![f64, [12], Memory::SMEM]>::new();
            let mut c = <Tensor![f16, [12], Memory::SMEM]>::new();
            let mut d = <Tensor![bf16, [12], Memory::SMEM]>::new();
            lanes::copy(&mut a, singles, [0]);
            lanes::copy(&mut b, doubles, [0]);
            lanes::copy(&mut c, halves, [0]);
            lanes::copy(&mut d, brains, [0]);
            lanes::sort(&mut a, n);
            lanes::sort_descending(&mut b, n);
            lanes::sort_descending(&mut c, n);
            lanes::sort(&mut d, n);
            lanes::copy(singles, &a, [0]);
            lanes::copy(doubles, &b, [0]);
            lanes::copy(halves, &c, [0]);
            lanes::copy(brains, &d, [0]);
        }
    }

    #[vx::kernel]
    pub fn scan_and_sort(
        count: usize,
        scanned: &mut Tensor![f32, [?], Memory::HBM],
        sorted: &mut Tensor![i64, [?], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let mut sums = <Tensor![f32, [300], Memory::SMEM]>::new();
            let mut keys = <Tensor![i64, [2, 75], Memory::SMEM]>::new();
            lanes::copy(&mut sums, scanned, [0]);
            lanes::scan(&mut sums, count);
            lanes::copy(scanned, &sums, [0]);
            lanes::copy(&mut keys.reshape([150]), sorted, [0]);
            #[across(subgroups)]
            for w in 0..2 {
                if w == 0 {
                    lanes::sort(&mut keys[w], count);
                } else {
                    lanes::sort_descending(&mut keys[w], count);
                }
                lanes::copy(sorted, &keys[w], [w * 75]);
            }
        }
    }
}

fn of_a_tile(count: i32, x: &[f32], ids: impl IntoIterator<Item = i32>) -> Vec<f32> {
    let mut out = vector([0.0; 4]);
    gpu::of_a_tile(count, &vector(x.iter().copied()), &vector(ids), &mut out);
    out.to_vec()
}

#[test]
fn a_tile_is_reduced_in_the_stated_order_up_to_its_count() {
    let x = noise(90);
    for count in [1, 33, 90, 1000] {
        let taken = &x[..count.min(90)];
        let (least, most) = (
            taken.iter().copied().fold(x[0], f32::min),
            taken.iter().copied().fold(x[0], f32::max),
        );
        let position = taken.iter().position(|&x| x == most).unwrap();
        assert_eq!(
            of_a_tile(count as i32, &x, 0..90),
            [block_sum(taken), most, least, position as f32]
        );
    }
    assert_eq!(
        of_a_tile(-5, &x, 0..90),
        [0.0, f32::NEG_INFINITY, f32::INFINITY, -1.0]
    );
    assert_eq!(
        bits(of_a_tile(90, &[-0.0; 90], 0..90))[..2],
        bits([0.0, -0.0])
    );
}

#[test]
fn argmax_takes_the_lowest_id_that_is_not_negative() {
    assert_eq!(
        of_a_tile(90, &[2.0; 90], (0..90).map(|i| 80 - 3 * i))[3],
        2.0
    );
    let mut x = [f32::NEG_INFINITY; 90];
    x[0] = f32::NAN;
    assert_eq!(of_a_tile(90, &x, 0..90)[3], 1.0);
}

#[test]
fn each_lane_folds_its_part_of_a_range_in_order() {
    for (first, n) in [(0, 1000), (7, 135), (9, 9)] {
        let (x, mut out) = (noise(n), vector([0.0; 4]));
        gpu::of_a_range(first as i32, &vector(x.clone()), &mut out);

        let key = |i: &usize| x[*i].round().min(100.0) as i32;
        let position = (first..n).rev().max_by_key(key).unwrap_or(n);
        let least = x[first..].iter().map(|&x| x as i8).min().unwrap_or(i8::MAX);
        assert_eq!(
            out.to_vec(),
            [
                block_sum(&x[first..]),
                position as f32,
                ((first..n).sum::<usize>() << 40) as f32,
                least.into()
            ]
        );
    }
}

#[test]
fn scan_and_sort_leave_what_lies_past_the_count() {
    for count in [0, 2, 61, 290] {
        let (mut sums, mut keys) = (
            noise(300),
            Vec::from_iter(noise(150).iter().map(|&x| x as i64)),
        );
        let (mut scanned, mut sorted) = (vector(sums.clone()), vector(keys.clone()));
        gpu::scan_and_sort(count, &mut scanned, &mut sorted);

        for distance in (0..9).map(|step| 1 << step) {
            (distance..count)
                .rev()
                .for_each(|i| sums[i] += sums[i - distance]);
        }
        keys[..count.min(75)].sort();
        keys[75..][..count.min(75)].sort_by_key(|key| -key);
        assert_eq!((scanned.to_vec(), sorted.to_vec()), (sums, keys));
    }
}

#[test]
fn floats_are_sorted_in_their_total_order() {
    let (nan, infinity) = (f32::NAN.copysign(1.0), f32::INFINITY);
    let rising = [
        -nan, -infinity, -2.0, -0.5, -0.0, 0.0, 1.0, 3.0, infinity, nan,
    ];
    let mixed = [7, 9, 5, 2, 0, 8, 4, 1, 6, 3].map(|rank| rising[rank]);
    let (mut singles, mut doubles) = (vector(mixed), vector(mixed.map(f64::from)));
    let mut halves = vector(mixed.map(f16::from_f32));
    let mut brains = vector(mixed.map(bf16::from_f32));
    gpu::sort_floats(&mut singles, &mut doubles, &mut halves, &mut brains);

    let expected = bits(rising);
    assert_eq!(bits(singles.to_vec()), expected);
    assert_eq!(
        bits(doubles.to_vec().iter().rev().map(|&x| x as f32)),
        expected
    );
    assert_eq!(
        bits(halves.to_vec().iter().rev().map(|x| x.to_f32())),
        expected
    );
    assert_eq!(bits(brains.to_vec().iter().map(|x| x.to_f32())), expected);
}
