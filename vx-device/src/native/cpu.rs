//! The operations that are one instruction on a GPU, in the form that LLVM vectorises on a CPU.

// On stable Rust, only std's methods become the instructions that the caller's features allow.
extern crate std;

pub use half::{bf16, f16};

pub use crate::cast::f32_to_bf16;
pub use crate::float::exp::{exp as fast_exp, tanh as fast_tanh};
pub use crate::float::log::ln as fast_ln;
pub use crate::float::trig::single::{cos as fast_cos, sin as fast_sin};

macro_rules! from_std {
    ($float:ident: $($method:ident($($param:ident),*)),+) => {$(
        #[inline(always)]
        pub fn $method(x: $float, $($param: $float),*) -> $float {
            x.$method($($param),*)
        }
    )+};
}

macro_rules! arithmetic {
    ($module:ident $float:ident) => {
        pub mod $module {
            from_std!($float: mul_add(a, b), sqrt(), floor(), ceil(), trunc(), round_ties_even());

            #[inline(always)]
            pub fn min(a: $float, b: $float) -> $float {
                let b = if b.is_nan() { a } else { b };
                let least = if a < b { a } else { b };
                // Of two equal values only zeros can differ, and there the minus sign wins.
                let tied = $float::from_bits(a.to_bits() | b.to_bits());
                if a == b { tied } else { least }
            }

            #[inline(always)]
            pub fn max(a: $float, b: $float) -> $float {
                let b = if b.is_nan() { a } else { b };
                let greatest = if a > b { a } else { b };
                let tied = $float::from_bits(a.to_bits() & b.to_bits());
                if a == b { tied } else { greatest }
            }
        }
    };
}

arithmetic!(single f32);
arithmetic!(double f64);

/// The lesser, or `x` if that is a NaN.
#[inline(always)]
pub fn at_most(x: f32, limit: f32) -> f32 {
    if x > limit { limit } else { x }
}

#[inline(always)]
pub fn moderate_quotient(a: f32, b: f32) -> f32 {
    a / b
}

/// How many more bits of fraction an `f32` has than an `f16`.
const EXTRA_BITS: u32 = 13;
/// The difference of the two exponent biases, as the bits of an `f32`.
const REBIAS: u32 = (127 - 15) << 23;
const F16_MIN_NORMAL: f32 = 1.0 / 16384.0;
const F16_INFINITY: u32 = 0x7c00;
const F16_NAN: u32 = 0x7e00;
const F16_SIGN: u32 = 0x8000;

// half's own conversions branch, or ask for F16C at each call, and neither vectorises.

#[inline(always)]
pub fn f16_to_f32(x: f16) -> f32 {
    let bits = u32::from(x.to_bits());
    let magnitude = bits & !F16_SIGN;
    let normal = (magnitude << EXTRA_BITS) + REBIAS;
    // A subnormal is the normal number of the same fraction, less the implicit one.
    let subnormal = (f32::from_bits(normal + (1 << 23)) - F16_MIN_NORMAL).to_bits();
    let finite = if magnitude < 0x0400 {
        subnormal
    } else {
        normal
    };
    let wide = if magnitude < F16_INFINITY {
        finite
    } else {
        normal + REBIAS
    };
    f32::from_bits(wide | (bits & F16_SIGN) << 16)
}

#[inline(always)]
pub fn f32_to_f16(x: f32) -> f16 {
    let magnitude = x.abs();
    let bits = magnitude.to_bits();
    // Between 0.5 and 1 the last place of an `f32` is that of a subnormal `f16`, so the sum rounds.
    let subnormal = (magnitude + 0.5).to_bits().wrapping_sub(0.5_f32.to_bits());
    let normal = crate::cast::shift_rounding(bits.wrapping_sub(REBIAS), EXTRA_BITS);
    let number = if magnitude < F16_MIN_NORMAL {
        subnormal
    } else {
        normal.min(F16_INFINITY)
    };
    let narrow = if x.is_nan() { F16_NAN } else { number };
    f16::from_bits((narrow | (x.to_bits() >> 16) & F16_SIGN) as u16)
}
