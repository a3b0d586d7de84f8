//! The exponentials of `f32`, without a branch or a table, so that loops over them vectorise.
//!
//! Each writes its argument as `n ln 2 + r`, with `n` whole and `|r| <= ln 2 / 2`. The polynomials
//! are minimax fits of the relative error on that range.

use core::f32::consts::LOG2_E;

use super::{Float, LN_2, ROUNDER, mul_add_split, polynomial, power_of_two};
use crate::native::single::mul_add;
use crate::native::{at_most, moderate_quotient};

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let (n, r) = reduce(Float::clamp(x, -104.0, 89.0));
    scale(exp_near_zero(r), n)
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    let x = Float::clamp(x, -151.0, 129.0);
    let rounded = x + ROUNDER;
    let r = mul_add_split(x - (rounded - ROUNDER), LN_2, 0.0);
    scale(exp_near_zero(r), whole_number(rounded))
}

#[inline(always)]
pub fn exp_m1(x: f32) -> f32 {
    let (n, r) = reduce(Float::clamp(x, -20.0, 89.0));
    // Half the result, since 2^n alone may overflow. Halving would cost a subnormal its last bit.
    let power = power_of_two(n.wrapping_sub(1));
    let half = mul_add(power, exp_m1_near_zero(r), power - 0.5);
    if x.abs() < 1e-8 { x } else { half + half }
}

#[inline(always)]
pub fn sinh(x: f32) -> f32 {
    let (half, square) = (half_exp(x.abs()), x * x);
    // Near zero the two powers would cancel.
    let tail = polynomial!(square; 2.783_925e-6, 1.984_263_5e-4, 8.333_311e-3, 0.166_666_67);
    let (near, far) = (mul_add(tail, square * x, x), half - 0.25 / half);
    if square < 1.0 { near } else { far }.copysign(x)
}

#[inline(always)]
pub fn cosh(x: f32) -> f32 {
    let half = half_exp(x.abs());
    half + 0.25 / half
}

/// Past this `tanh` rounds to one.
const FLAT: f32 = 10.0;

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let [numerator, denominator] = tanh_fraction(at_most(x.abs(), FLAT));
    moderate_quotient(numerator, denominator).copysign(x)
}

/// With `2x = n ln 2 + 2r` and `g = r coth r`, `exp(2x)` is `2^n (g + r) / (g - r)`. `g` takes only two terms.
#[inline(always)]
fn tanh_fraction(x: f32) -> [f32; 2] {
    // It leaves the biased exponent of `2^(n - 1)` in the low bits.
    const BIASED: f32 = ROUNDER + 126.0;
    let rounded = mul_add(x, 2.0 * LOG2_E, BIASED);
    // The result flattens faster than the error of a single product grows.
    let r = mul_add(rounded - BIASED, -0.5 * LN_2[0], x);
    let g = polynomial!(r * r; -2.213_37e-2, 0.333_332_5, 1.0);
    let excess = f32::from_bits(rounded.to_bits() << 23) - 0.5;
    let numerator = mul_add(excess, g, mul_add(excess, r, r));
    [numerator, numerator + (g - r)]
}

/// `a / b`, from an estimate of `1 / b`: one step of Newton's method for that, and one for the quotient.
#[cfg(any(test, target_arch = "nvptx64"))]
#[inline(always)]
pub fn refined_quotient(a: f32, b: f32, estimate: f32) -> f32 {
    let reciprocal = mul_add(mul_add(-b, estimate, 1.0), estimate, estimate);
    let quotient = a * reciprocal;
    mul_add(mul_add(-b, quotient, a), reciprocal, quotient)
}

/// `exp(x) / 2`, which is still finite a little past where `exp(x)` overflows.
#[inline(always)]
fn half_exp(x: f32) -> f32 {
    let (n, r) = reduce(Float::clamp(x, 0.0, 90.0));
    scale(exp_near_zero(r), n.wrapping_sub(1))
}

/// `(n, r)`.
#[inline(always)]
fn reduce(x: f32) -> (i32, f32) {
    let rounded = mul_add(x, LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let r = mul_add(n, -LN_2[1], mul_add(n, -LN_2[0], x));
    (whole_number(rounded), r)
}

#[inline(always)]
pub fn whole_number(rounded: f32) -> i32 {
    rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

#[inline(always)]
fn exp_near_zero(r: f32) -> f32 {
    polynomial!(r; 1.382_074_3e-3, 8.368_676e-3, 4.166_826_6e-2, 0.166_665_21, 0.499_999_94, 1.0, 1.0)
}

#[inline(always)]
fn exp_m1_near_zero(r: f32) -> f32 {
    let tail =
        polynomial!(r; 1.387_064_6e-3, 8.366_259e-3, 4.166_743_5e-2, 0.166_665_46, 0.499_999_97);
    mul_add(r * r, tail, r)
}

/// `x * 2^n`, in two steps so that it overflows and underflows as one product would.
#[inline(always)]
pub fn scale(x: f32, n: i32) -> f32 {
    let half = n >> 1;
    x * power_of_two(half) * power_of_two(n.wrapping_sub(half))
}

#[cfg(test)]
mod tests {
    extern crate std;

    use super::{FLAT, refined_quotient, tanh_fraction};

    /// The PTX ISA lets `rcp.approx` be one place off. The long run tries every argument.
    #[test]
    fn a_gpu_divides_for_tanh_as_the_cpu_does_whatever_its_estimate() {
        let step = std::env::var_os("VX_LONG_RUN").map_or(4099, |_| 1);
        for x in (0..=FLAT.to_bits()).rev().step_by(step).map(f32::from_bits) {
            let [a, b] = tanh_fraction(x);
            for error in -1..=1 {
                let estimate = f32::from_bits(b.recip().to_bits().wrapping_add_signed(error));
                let found = refined_quotient(a, b, estimate);
                assert_eq!(
                    found.to_bits(),
                    (a / b).to_bits(),
                    "at {x:e}, off by {error}"
                );
            }
        }
    }
}
