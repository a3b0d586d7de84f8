//! What the lanes of a subgroup exchange: values, and the fragments of a matrix product.

use core::mem::size_of;

const WHOLE_SUBGROUP: u32 = u32::MAX;
/// The last lane that a shuffle may read.
const LAST_LANE: u32 = 31;

// LLVM's intrinsics, because it clones such instructions when they are in `asm!`. It clones a call of a
// function that holds one too, so each function must be small enough for rustc to inline it first.
unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    fn butterfly(members: u32, value: u32, bits: u32, limit: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn from_lane(members: u32, value: u32, lane: u32, limit: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    fn from_below(members: u32, value: u32, distance: u32, limit: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    fn from_above(members: u32, value: u32, distance: u32, limit: u32) -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    fn votes(members: u32, vote: bool) -> u32;
}

/// A number of up to 8 bytes, as the words that shuffles move.
#[inline(always)]
pub fn to_words<T: Copy>(value: T) -> [u32; 2] {
    const { assert!(size_of::<T>() <= 8) };
    let mut words = [0_u32; 2];
    // SAFETY: the words have room for the value.
    unsafe { (&raw mut words).cast::<T>().write_unaligned(value) };
    words
}

/// # Safety
///
/// The words must be those of a `T`.
#[inline(always)]
pub unsafe fn from_words<T: Copy>(words: [u32; 2]) -> T {
    // SAFETY: the caller's promise.
    unsafe { (&raw const words).cast::<T>().read_unaligned() }
}

/// The word of the lane whose number differs from this one's by `bits`.
///
/// # Safety
///
/// Every thread of the subgroup must reach this same call.
#[inline(always)]
pub unsafe fn shuffle_xor(word: u32, bits: u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { butterfly(WHOLE_SUBGROUP, word, bits, LAST_LANE) }
}

/// The word of the lane with this number, modulo 32.
///
/// # Safety
///
/// As for [`shuffle_xor`].
#[inline(always)]
pub unsafe fn shuffle(word: u32, lane: u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { from_lane(WHOLE_SUBGROUP, word, lane, LAST_LANE) }
}

/// The word of the lane before this one. It is arbitrary unless that lane has a bit in `members`.
///
/// # Safety
///
/// Exactly the threads with a bit in `members` must reach this same call, all with the same `members`.
#[inline(always)]
pub unsafe fn shuffle_before(word: u32, members: u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { from_below(members, word, 1, 0) }
}

/// As [`shuffle_before`], of the lane after this one.
///
/// # Safety
///
/// As for [`shuffle_before`].
#[inline(always)]
pub unsafe fn shuffle_after(word: u32, members: u32) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { from_above(members, word, 1, LAST_LANE) }
}

/// Bit `l` is the vote of lane `l`.
///
/// # Safety
///
/// Every thread of the subgroup must reach this same call.
#[inline(always)]
pub unsafe fn ballot(vote: bool) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { votes(WHOLE_SUBGROUP, vote) }
}

/// Loads four matrices of 8 by 8 16-bit elements. Lane `8 * m + r` gives row `r` of matrix `m`.
///
/// # Safety
///
/// Every thread of the subgroup must reach this same call, with 16 aligned, written bytes at `row`.
#[cfg(vx_sm_80)]
#[inline(always)]
pub unsafe fn load_matrices<const TRANSPOSED: bool>(row: u32) -> [u32; 4] {
    let (a, b, c, d);
    macro_rules! load {
        ($layout:literal) => {
            core::arch::asm!(
                concat!("ldmatrix.sync.aligned.m8n8.x4", $layout, ".shared.b16 {{{}, {}, {}, {}}}, [{}];"),
                out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in(reg32) row, options(nostack),
            )
        };
    }
    // SAFETY: the caller's promise.
    unsafe {
        if TRANSPOSED {
            load!(".trans")
        } else {
            load!("")
        }
    };
    [a, b, c, d]
}

/// Two elements of a factor in one register. In this form ptxas also makes one instruction of their roundings.
#[inline(always)]
pub fn pack(low: u16, high: u16) -> u32 {
    let both;
    // SAFETY: it touches only its operands.
    unsafe {
        core::arch::asm!(
            "mov.b32 {}, {{{}, {}}};",
            out(reg32) both, in(reg16) low, in(reg16) high, options(pure, nomem, nostack),
        );
    }
    both
}

macro_rules! products {
    ($($name:ident $sum:ident $shape:literal $types:literal,)+) => {$(
        /// This lane's four sums of a tile of 16 by 8, with a product 32 bytes deep added to them.
        ///
        /// # Safety
        ///
        /// Every thread of the subgroup must reach this same call.
        #[cfg(vx_sm_80)]
        #[inline(always)]
        pub unsafe fn $name(a: [u32; 4], b: [u32; 2], sums: [$sum; 4]) -> [$sum; 4] {
            let [mut s0, mut s1, mut s2, mut s3] = sums;
            // SAFETY: the caller's promise.
            unsafe {
                core::arch::asm!(
                    concat!(
                        "mma.sync.aligned.", $shape, ".row.col.", $types, " ",
                        "{{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};",
                    ),
                    inout(reg32) s0, inout(reg32) s1, inout(reg32) s2, inout(reg32) s3,
                    in(reg32) a[0], in(reg32) a[1], in(reg32) a[2], in(reg32) a[3],
                    in(reg32) b[0], in(reg32) b[1],
                    options(nomem, nostack),
                );
            }
            [s0, s1, s2, s3]
        }
    )+};
}

products! {
    mma_f16 f32 "m16n8k16" "f32.f16.f16.f32",
    mma_bf16 f32 "m16n8k16" "f32.bf16.bf16.f32",
    mma_i8 i32 "m16n8k32" "s32.s8.s8.s32",
}
