//! Several nests in one region, and the statements and loops around them.

use crate::{assert_fault, vector};

#[vx::topology(machine = h100_sxm)]
mod gpu {
    #[vx::kernel]
    pub fn in_a_row(
        reverse: bool,
        x: &mut Tensor![u32, [?n], Memory::HBM],
        y: &mut Tensor![u32, [?n], Memory::HBM],
    ) {
        let first = x[0];
        x[0] = 7;
        for i in 0..n {
            y[i] = x[i] + first;
        }
        if reverse {
            for i in 0..n {
                x[i] = y[n - 1 - i];
            }
        }
        y[0] = first;
    }

    /// Hillis and Steele's scan. The host runs the outer loop.
    #[vx::kernel]
    pub fn prefix_sums(
        x: &mut Tensor![u32, [?n], Memory::HBM],
        spare: &mut Tensor![u32, [?n], Memory::HBM],
    ) {
        let mut stride = 1;
        while stride < n {
            for i in 0..n {
                spare[i] = if i >= stride {
                    x[i] + x[i - stride]
                } else {
                    x[i]
                };
            }
            for i in 0..n {
                x[i] = spare[i];
            }
            stride *= 2;
        }
    }

    /// Only the device knows when to stop.
    #[vx::kernel]
    pub fn halve_until_small(
        x: &mut Tensor![u32, [?n], Memory::HBM],
        rounds: &mut Tensor![u32, [?], Memory::HBM],
    ) {
        loop {
            let mut is_large = false;
            for i in 0..n {
                is_large |= x[i] > 9;
            }
            if !is_large {
                break;
            }
            for i in 0..n {
                x[i] /= 2;
            }
            rounds[0] += 1;
        }
    }

    #[vx::kernel]
    pub fn through_a_table(x: &mut Tensor![u32, [?n], Memory::HBM]) {
        let mut squares = [0_u32; 2048];
        for k in 0..2048 {
            squares[k] = (k * k) as u32;
        }
        for i in 0..n {
            x[i] = squares[x[i] as usize % 2048];
        }
    }

    /// The nest's index is in range only because the statement before it has not faulted.
    #[vx::kernel]
    pub fn spread(
        at: &mut Tensor![u32, [?], Memory::HBM],
        x: &mut Tensor![u32, [?], Memory::HBM],
        y: &mut Tensor![u32, [?n], Memory::HBM],
    ) {
        let source = at[0] as usize;
        at[0] = 0;
        x[source] += 1;
        for i in 0..n {
            y[i] = x[source];
        }
    }
}

#[test]
fn each_nest_sees_what_came_before_it() {
    for reverse in [false, true] {
        let (mut x, mut y) = (vector(3..3003), vector([0; 3000]));
        gpu::in_a_row(reverse, &mut x, &mut y);
        let mut expected: Vec<u32> = [7].into_iter().chain(4..3003).collect();
        let mut sums: Vec<u32> = expected.iter().map(|it| it + 3).collect();
        if reverse {
            expected = sums.iter().rev().copied().collect();
        }
        sums[0] = 3;
        assert_eq!((x.to_vec(), y.to_vec()), (expected, sums));
    }
}

#[test]
fn a_while_runs_around_nests() {
    for count in [0, 1, 1000] {
        let mut x = vector(1..=count);
        gpu::prefix_sums(&mut x, &mut vector(0..count));
        assert_eq!(
            x.to_vec(),
            Vec::from_iter((1..=count).map(|i| i * (i + 1) / 2))
        );
    }
}

#[test]
fn the_device_can_end_a_loop_of_the_host() {
    let (mut x, mut rounds) = (vector(0..1000), vector([0]));
    gpu::halve_until_small(&mut x, &mut rounds);
    assert_eq!(rounds.to_vec(), [7]);
    assert_eq!(x.to_vec(), Vec::from_iter((0..1000).map(|i| i >> 7)));
    assert_fault(
        gpu::try_halve_until_small(&mut vector([99]), &mut vector([])),
        "rounds",
    );
}

#[test]
fn one_nest_fills_a_local_array_for_the_next() {
    let mut x = vector(0..3000);
    gpu::through_a_table(&mut x);
    assert_eq!(
        x.to_vec(),
        Vec::from_iter((0..3000_u32).map(|i| (i % 2048).pow(2)))
    );
}

#[test]
fn no_nest_runs_on_the_word_of_a_check_that_failed() {
    let mut y = vector([0; 100]);
    gpu::spread(&mut vector([1]), &mut vector([4, 8]), &mut y);
    assert_eq!(y.to_vec(), [9; 100]);
    assert_fault(
        gpu::try_spread(&mut vector([u32::MAX]), &mut vector([4, 8]), &mut y),
        "`x`",
    );
    assert_eq!(y.to_vec(), [9; 100]);
}
