//! Loops over some of the columns of sums that lie in fragments.

// W1037 would say that they do not lie there.
#![deny(deprecated)]

use crate::matrix;

/// Each range's columns get its bit, in a kernel and in plain Rust.
macro_rules! masks {
    ($i:ident, $shift:ident: $($bit:literal $range:expr),+) => {
        #[vx::kernel(machine = h100_sxm)]
        fn masked($shift: i32, y: &mut Tensor![f32, [32, 32], Memory::HBM]) {
            #[across(blocks)]
            for _ in 0..1 {
                let factor = <Tensor![bf16, [32, 32], Memory::SMEM]>::new();
                let mut sums = <Tensor![f32, [32, 32], Memory::REG]>::new();
                lanes::matmul(&mut sums, &factor, &factor);
                #[across(lanes)]
                for $i in 0..32_i32 {
                    $(for j in $range {
                        sums[$i][j] += $bit as f32;
                    })+
                }
                lanes::copy(y, &sums, [0, 0]);
            }
        }

        fn expected($i: i32, j: i32, $shift: i32) -> f32 {
            (0 $(+ $bit * i32::from(($range).contains(&j)))+) as f32
        }
    };
}

masks! {
    i, shift:
    1 i + 1..32,
    2 0..i,
    4 0..=i,
    8 i..=31,
    16 (i + shift).max(0)..32,
    32 8..(i - shift).min(32)
}

#[test]
fn a_range_may_depend_on_the_row() {
    for shift in [-40, -3, 0, 5, 40] {
        let mut y = matrix([32, 32], |_, _| -1.0).try_into().unwrap();
        masked(shift, &mut y);
        let expected = (0..32 * 32).map(|e| expected(e / 32, e % 32, shift));
        assert_eq!(y.to_vec(), Vec::from_iter(expected), "{shift}");
    }
}
