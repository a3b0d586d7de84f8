//! Reductions of tuples, and with a combiner of the program's own.

use crate::{assert_fault, bits, folded, noise, vector};

#[vx::topology(machine = h100_sxm)]
mod gpu {
    /// `x -> scale * x + shift`
    #[derive(Clone, Copy)]
    struct Map {
        scale: u32,
        shift: u32,
    }

    #[vx::kernel]
    pub fn compose(x: &Tensor![u32, [?n], Memory::HBM], out: &mut Tensor![u32, [?], Memory::HBM]) {
        #[across(blocks)]
        for _ in 0..1 {
            #[across(subgroups)]
            for w in 0..3 {
                let (_, shift) = lanes::reduce(
                    0..n,
                    (1, 0),
                    |i| (x[i] | 1, x[i]),
                    |(p, q), (r, s)| (p * r, q * r + s),
                );
                out[w + 1] = shift;
            }
            let map = lanes::reduce(
                0..n,
                Map { scale: 1, shift: 0 },
                |i| Map {
                    scale: x[i] | 1,
                    shift: x[i],
                },
                |a, b| Map {
                    scale: a.scale * b.scale,
                    shift: a.shift * b.scale + b.shift,
                },
            );
            out[0] = map.shift;
        }
    }

    /// Two identities would give 0 / 0.
    #[vx::kernel]
    pub fn mean(x: &Tensor![f32, [?n], Memory::HBM], out: &mut Tensor![f32, [?], Memory::HBM]) {
        #[across(blocks)]
        for _ in 0..1 {
            let (_, mean) = lanes::reduce(
                0..n,
                (0.0, 0.0),
                |i| (1.0_f32, x[i]),
                |(m, a), (n, b)| (m + n, a.mul_add(m, b * n) / (m + n)),
            );
            out[0] = mean;
        }
    }

    #[vx::kernel]
    pub fn weighted(
        weights: &Tensor![i32, [?n], Memory::HBM],
        out: &mut Tensor![i32, [?], Memory::HBM],
    ) {
        #[across(blocks)]
        for _ in 0..1 {
            let (_, mean) = lanes::reduce(
                0..n,
                (0, 0),
                |i| (weights[i], 840),
                |(m, a), (n, b)| (m + n, (a * m + b * n) / (m + n)),
            );
            out[0] = mean;
        }
    }

    #[vx::kernel]
    pub fn greatest(x: &Tensor![i32, [?n], Memory::HBM], out: &mut Tensor![i32, [?], Memory::HBM]) {
        #[across(blocks)]
        for _ in 0..1 {
            let two = lanes::reduce(
                0..n,
                [i32::MIN; 2],
                |i| [x[i], i32::MIN],
                |a, b| {
                    if a[1] >= b[0] {
                        return a;
                    }
                    [a[0].max(b[0]), a[0].min(b[0]).max(a[1]).max(b[1])]
                },
            );
            let at = lanes::reduce(0..n, 0, |i| i, |a, b| if x[b] > x[a] { b } else { a });
            (out[0], out[1], out[2]) = (two[0], two[1], at as i32);
        }
    }

    #[vx::kernel]
    pub fn parts(x: &Tensor![i32, [?n], Memory::HBM], out: &mut Tensor![i64, [?], Memory::HBM]) {
        #[across(blocks)]
        for _ in 0..1 {
            let (sum, count) = lanes::sum(0..n, |i| (x[i] as i64, 1.0_f32));
            let (least, negated) = lanes::min(0..n, |i| (x[i], -x[i]));
            let (most, last) = lanes::max(0..n, |i| (x[i], i));
            (out[0], out[1], out[2]) = (sum, count as i64, least as i64);
            (out[3], out[4], out[5]) = (negated as i64, most as i64, last as i64);
        }
    }

    #[vx::kernel]
    pub fn votes(x: &Tensor![i32, [?n], Memory::HBM], out: &mut Tensor![u32, [?], Memory::HBM]) {
        #[across(blocks)]
        for _ in 0..1 {
            out[0] = lanes::any(0..n, |i| x[i] < 0) as u32;
            out[1] = lanes::all(0..n, |i| x[i] > 0) as u32;
            #[across(subgroups)]
            for w in 0..2 {
                let (first, end) = (32 * w, n.min(32 * w + 32));
                out[2 + w] = lanes::ballot(first..end, |i| x[i] < 0);
                out[4 + w] = lanes::any(first..end, |i| x[i] < 0) as u32;
            }
        }
    }

    #[vx::kernel]
    pub fn ballot_of(count: usize, out: &mut Tensor![u32, [?], Memory::HBM]) {
        #[across(blocks)]
        for _ in 0..1 {
            out[0] = lanes::ballot(0..count, |i| i != 1);
        }
    }
}

#[test]
fn a_combiner_that_does_not_commute_keeps_the_order() {
    for n in [0, 1, 21, 70, 500] {
        let x = bits(noise(n));
        let maps = Vec::from_iter(x.iter().map(|x| (x | 1, *x)));
        let then = |(p, q): (u32, u32), (r, s): (u32, u32)| {
            (p.wrapping_mul(r), q.wrapping_mul(r).wrapping_add(s))
        };
        let mut out = vector([9; 4]);
        gpu::compose(&vector(x), &mut out);
        let want = [96, 32, 32, 32].map(|lanes| folded(&maps, lanes, (1, 0), then).1);
        assert_eq!(out.to_vec(), want, "of {n}");
    }
}

#[test]
fn lanes_with_no_iteration_are_passed_over() {
    for n in [1, 3, 40, 1300] {
        let x = noise(n);
        let pairs = Vec::from_iter(x.iter().map(|x| (1.0_f32, *x)));
        let (_, want) = folded(&pairs, 128, (0.0, 0.0), |(m, a), (n, b)| {
            (m + n, a.mul_add(m, b * n) / (m + n))
        });
        let mut out = vector([0.0]);
        gpu::mean(&vector(x), &mut out);
        assert_eq!(out.to_vec()[0].to_bits(), want.to_bits(), "of {n}");
    }
}

#[test]
fn a_combiner_faults_only_on_the_values_that_it_folds() {
    let mut out = vector([0]);
    gpu::weighted(&vector([3, 1, 2]), &mut out);
    assert_eq!(out.to_vec(), [840]);
    // Only the last step joins these two, which lie in different subgroups.
    let weights = (0..64).map(|i| if i < 32 { 1 } else { -1 });
    assert_fault(gpu::try_weighted(&vector(weights), &mut out), "zero");
}

#[test]
fn a_combiner_takes_arrays_and_reads_tensors() {
    let x = Vec::from_iter((0..211).map(|i| i * 37 % 211));
    let at = x.iter().position(|x| *x == 210).unwrap();
    let mut out = vector([0; 3]);
    gpu::greatest(&vector(x), &mut out);
    assert_eq!(out.to_vec(), [210, 209, at as i32]);
}

#[test]
fn each_part_of_a_tuple_is_folded_on_its_own() {
    let mut out = vector([0; 6]);
    gpu::parts(&vector((0..211).map(|i| i * 37 % 211 - 5)), &mut out);
    assert_eq!(out.to_vec(), [211 * 100, 211, -5, -205, 205, 210]);
}

#[test]
fn lanes_vote() {
    let votes = |n: i32, negative: &[i32]| {
        let mut out = vector([9; 6]);
        let x = (0..n).map(|i| if negative.contains(&i) { -1 } else { 1 });
        gpu::votes(&vector(x), &mut out);
        out.to_vec()
    };
    assert_eq!(votes(0, &[]), [0, 1, 0, 0, 0, 0]);
    assert_eq!(votes(50, &[]), [0, 1, 0, 0, 0, 0]);
    assert_eq!(votes(50, &[33, 49]), [1, 0, 0, 0x2_0002, 0, 1]);
    assert_eq!(votes(200, &[31, 199]), [1, 0, 1 << 31, 0, 1, 0]);

    let mut out = vector([0]);
    gpu::ballot_of(32, &mut out);
    assert_eq!(out.to_vec(), [!2]);
    assert_fault(gpu::try_ballot_of(33, &mut out), "at most 32");
}
