//! The operations that are one PTX instruction.
//!
//! They are written in `asm!` because the two builders agree on few intrinsics, and LLVM's `min`
//! and `max` leave the sign of a zero open.

#[cfg(not(vx_sm_80))]
pub use crate::{cast::f32_to_bf16, float::exp::tanh as fast_tanh};

/// The result of an instruction that reads and writes only registers.
macro_rules! compute {
    ($text:expr, $result:ident: $ty:ty $(, $class:ident: $operand:expr)+) => {{
        let result: $ty;
        // SAFETY: the instruction is defined for all operands, and touches only those named.
        unsafe {
            core::arch::asm!(
                $text, out($result) result, $(in($class) $operand,)+ options(pure, nomem, nostack)
            );
        }
        result
    }};
}

macro_rules! instructions {
    ($float:ident in $class:ident: $($name:ident($($param:ident),+) = $text:literal,)+) => {$(
        #[inline(always)]
        pub fn $name($($param: $float),+) -> $float {
            compute!($text, $class: $float $(, $class: $param)+)
        }
    )+};
}

/// An intrinsic rather than `asm!`, so that LLVM still counts and folds the hottest instruction.
macro_rules! mul_add {
    ($float:ident $intrinsic:ident) => {
        #[inline(always)]
        #[allow(unused_unsafe, reason = "the intrinsic is unsafe in Rust 1.85")]
        pub fn mul_add(x: $float, a: $float, b: $float) -> $float {
            // SAFETY: it is defined for all operands.
            unsafe { core::intrinsics::$intrinsic(x, a, b) }
        }
    };
}

pub mod single {
    mul_add!(f32 fmaf32);
    instructions! {
        f32 in reg32:
        sqrt(x) = "sqrt.rn.f32 {}, {};",
        floor(x) = "cvt.rmi.f32.f32 {}, {};",
        ceil(x) = "cvt.rpi.f32.f32 {}, {};",
        trunc(x) = "cvt.rzi.f32.f32 {}, {};",
        round_ties_even(x) = "cvt.rni.f32.f32 {}, {};",
        min(a, b) = "min.f32 {}, {}, {};",
        max(a, b) = "max.f32 {}, {}, {};",
    }
}

pub mod double {
    mul_add!(f64 fmaf64);
    instructions! {
        f64 in reg64:
        sqrt(x) = "sqrt.rn.f64 {}, {};",
        floor(x) = "cvt.rmi.f64.f64 {}, {};",
        ceil(x) = "cvt.rpi.f64.f64 {}, {};",
        trunc(x) = "cvt.rzi.f64.f64 {}, {};",
        round_ties_even(x) = "cvt.rni.f64.f64 {}, {};",
        min(a, b) = "min.f64 {}, {}, {};",
        max(a, b) = "max.f64 {}, {}, {};",
    }
}

/// The lesser, or a NaN if `x` is one.
#[inline(always)]
pub fn at_most(x: f32, limit: f32) -> f32 {
    #[cfg(vx_sm_80)]
    return compute!("min.NaN.f32 {}, {}, {};", reg32: f32, reg32: x, reg32: limit);
    #[cfg(not(vx_sm_80))]
    if x > limit { limit } else { x }
}

/// `a / b`, for the fractions of `tanh`. `div.rn` would also test for the extremes, and have a routine for them.
#[inline(always)]
pub fn moderate_quotient(a: f32, b: f32) -> f32 {
    let estimate = compute!("rcp.approx.ftz.f32 {}, {};", reg32: f32, reg32: b);
    crate::float::exp::refined_quotient(a, b, estimate)
}

#[inline(always)]
pub fn fast_exp(x: f32) -> f32 {
    compute!("ex2.approx.ftz.f32 {}, {};", reg32: f32, reg32: x * core::f32::consts::LOG2_E)
}

#[inline(always)]
pub fn fast_ln(x: f32) -> f32 {
    compute!("lg2.approx.ftz.f32 {}, {};", reg32: f32, reg32: x) * core::f32::consts::LN_2
}

instructions! {
    f32 in reg32:
    fast_sin(x) = "sin.approx.ftz.f32 {}, {};",
    fast_cos(x) = "cos.approx.ftz.f32 {}, {};",
}

#[cfg(vx_sm_80)]
#[inline(always)]
pub fn fast_tanh(x: f32) -> f32 {
    compute!("tanh.approx.f32 {}, {};", reg32: f32, reg32: x)
}

/// Device code only stores, casts and calls [`crate::Float`] on these types, so a device build is
/// spared the half crate and its procedural macros.
macro_rules! bits_of {
    ($($name:ident)+) => {$(
        /// The bits of the half crate's type of this name.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name(u16);

        impl $name {
            #[inline(always)]
            pub const fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            #[inline(always)]
            pub const fn to_bits(self) -> u16 {
                self.0
            }
        }
    )+};
}

bits_of!(f16 bf16);

#[inline(always)]
pub fn f16_to_f32(x: f16) -> f32 {
    compute!("cvt.f32.f16 {}, {};", reg32: f32, reg16: x.0)
}

#[inline(always)]
pub fn f32_to_f16(x: f32) -> f16 {
    f16(compute!("cvt.rn.f16.f32 {}, {};", reg16: u16, reg32: x))
}

#[cfg(vx_sm_80)]
#[inline(always)]
pub fn f32_to_bf16(x: f32) -> bf16 {
    bf16(compute!("cvt.rn.bf16.f32 {}, {};", reg16: u16, reg32: x))
}
