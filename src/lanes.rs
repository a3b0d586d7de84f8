//! The routines that the lanes of a block or a subgroup run together.
//!
//! They stand in block or subgroup code, and not in a lane loop. Every lane gets the result. Device
//! code needs no import for them, and no other code can call them. vx types each call itself, so the
//! signatures here are a guide: a view such as `&t[i]` passes for a tensor, and any integer for an index.
//!
//! ```
//! #[vx::kernel(machine = h100_sxm)]
//! fn normalise(x: &mut Tensor![f32, [?rows, ?cols], Memory::HBM]) {
//!     #[across(blocks)]
//!     for r in 0..rows {
//!         let total = lanes::sum(0..cols, |c| x[r][c]);
//!         #[across(lanes(128))]
//!         for c in 0..cols {
//!             x[r][c] /= total;
//!         }
//!     }
//! }
//!
//! let rows = vx::Tensor::from_vec([1, 2], vec![1.0, 3.0]);
//! let mut x = vx::transfer(&rows, normalise::Memory::HBM);
//! normalise(&mut x);
//! assert_eq!(x.to_vec(), [0.25, 0.75]);
//! ```
//!
//! # Order
//! A reduction gives the same bits on every target. Lane `l` of `n` first folds the positions `l`,
//! `l + n`, .. in order. In each group of 32 lanes, `a[i]` then takes in `a[i + d]` for `d` = 16, 8,
//! 4, 2, 1, and a block does the same with its groups' results.

#![expect(unused_variables, reason = "the names are for the reader")]

use std::ops::RangeBounds;

use crate::{Element, Memory, Shape, Tensor, Token, device_only};

/// Each example is the body of a block that has `x = [3, 1, 4, 1]`, and writes `y`.
macro_rules! example {
    ($ty:literal, $($line:expr),+ => $y:literal) => {
        concat!(
            "```\n# #[vx::kernel(machine = h100_sxm)]\n",
            "# fn k(x: &Tensor![i32, [4], Memory::HBM], y: &mut Tensor![", $ty, ", [4], Memory::HBM]) {\n",
            "# #[across(blocks)] for _ in 0..1 {\n// x is [3, 1, 4, 1]\n",
            $($line, "\n",)+
            "// y is ", $y, "\n# }}\n",
            "# let x = vx::transfer(&vx::Tensor::from([3, 1, 4, 1]), k::Memory::HBM);\n",
            "# let mut y = vx::Tensor::new();\n# k(&x, &mut y);\n",
            "# assert_eq!(y.to_vec(), ", $y, ");\n```"
        )
    };
}

macro_rules! reductions {
    ($($(#[$doc:meta])+ $name:ident, $unordered:ident -> $result:ident;)+) => {$(
        $(#[$doc])+
        pub fn $name<I, T>(range: impl RangeBounds<I>, value: impl Fn(I) -> T) -> $result {
            device_only()
        }

        #[doc = concat!("[`", stringify!($name), "`], with the order left to vx.")]
        pub fn $unordered<I, T>(range: impl RangeBounds<I>, value: impl Fn(I) -> T) -> $result {
            device_only()
        }
    )+};
}

reductions! {
    /// The sum of a value over a range. Each part of a tuple is summed on its own.
    ///
    /// `sum(&tile, count)` sums the first elements of a tile, and needs a lane for each element.
    #[doc = example!("i32", "(y[0], y[1]) = lanes::sum(0..4, |i| (x[i], x[i] * x[i]));" => "[9, 27, 0, 0]")]
    sum, sum_unordered -> T;

    /// The least of a value over a range, passing over NaN. `min(&tile, count)` takes a tile's first elements.
    #[doc = example!("i32", "y[0] = lanes::min(0..4, |i| x[i]);" => "[1, 0, 0, 0]")]
    min, min_unordered -> T;

    /// The greatest of a value over a range, passing over NaN. `max(&tile, count)` takes a tile's first elements.
    #[doc = example!("i32", "y[0] = lanes::max(0..4, |i| x[i]);" => "[4, 0, 0, 0]")]
    max, max_unordered -> T;

    /// The first position with the greatest value, or the one after the range if there is none.
    ///
    /// `argmax(&values, &ids, count)` gives the id of a tile's greatest element. The lowest id wins a
    /// tie, a negative id is no entry, and no entry gives -1.
    #[doc = example!("i32", "y[0] = lanes::argmax(0..4, |i| x[i]);" => "[2, 0, 0, 0]")]
    argmax, argmax_unordered -> I;
}

/// Folds numbers, or tuples, arrays and structs of them, with your own combiner.
///
/// Each lane starts from `identity`, so combining that with a value must give the value.
#[doc = example!("i32", "y[0] = lanes::reduce(0..4, 1, |i| x[i], |a, b| a * b);" => "[12, 0, 0, 0]")]
pub fn reduce<I, T>(
    range: impl RangeBounds<I>,
    identity: T,
    value: impl Fn(I) -> T,
    combine: impl Fn(T, T) -> T,
) -> T {
    device_only()
}

/// Whether the condition holds at any position. It is evaluated at all of them.
#[doc = example!("bool", "y[0] = lanes::any(0..4, |i| x[i] > 3);" => "[true, false, false, false]")]
pub fn any<I>(range: impl RangeBounds<I>, condition: impl Fn(I) -> bool) -> bool {
    device_only()
}

/// Whether the condition holds at every position. It is evaluated at all of them.
#[doc = example!("bool", "y[0] = lanes::all(0..4, |i| x[i] > 0);" => "[true, false, false, false]")]
pub fn all<I>(range: impl RangeBounds<I>, condition: impl Fn(I) -> bool) -> bool {
    device_only()
}

/// A bit for each position, the first one lowest. A range of more than 32 is a fault.
#[doc = example!("u32", "y[0] = lanes::ballot(0..4, |i| x[i] == 1);" => "[0b1010, 0, 0, 0]")]
pub fn ballot<I>(range: impl RangeBounds<I>, condition: impl Fn(I) -> bool) -> u32 {
    device_only()
}

macro_rules! networks {
    ($($(#[$doc:meta])+ $name:ident => $y:literal;)+) => {$(
        $(#[$doc])+
        #[doc = example!("i32",
            "let mut tile = <Tensor![i32, [4], Memory::SMEM]>::new();",
            "lanes::copy(&mut tile, x, [0]);",
            concat!("lanes::", stringify!($name), "(&mut tile, 4);"),
            "lanes::copy(y, &tile, [0]);" => $y)]
        pub fn $name<T: Element>(tile: &mut Tensor<T, impl Shape, impl Memory>, count: usize) {
            device_only()
        }
    )+};
}

networks! {
    /// Running sums of the first `count` elements, each with its own element.
    scan => "[3, 4, 8, 9]";
    /// Sorts the first `count` elements. Floats take the order of `total_cmp`.
    sort => "[1, 1, 3, 4]";
    /// [`sort`], with the greatest first.
    sort_descending => "[4, 3, 1, 1]";
}

/// Sets every element.
#[doc = example!("i32", "lanes::fill(&mut y[1..3], x[2]);" => "[0, 4, 4, 0]")]
pub fn fill<T: Element>(tile: &mut Tensor<T, impl Shape, impl Memory>, value: T) {
    device_only()
}

/// Multiplies row `r` of the tile by `factors[r]`.
#[doc = example!("i32",
    "let mut tile = <Tensor![i32, [2, 2], Memory::SMEM]>::fill(10);",
    "lanes::scale_rows(&mut tile, x);",
    "lanes::copy(&mut y.reshape([2, 2]), &tile, [0, 0]);" => "[30, 30, 10, 10]")]
pub fn scale_rows<T: Element>(
    tile: &mut Tensor<T, impl Shape, impl Memory>,
    factors: &Tensor<T, impl Shape, impl Memory>,
) {
    device_only()
}

/// Copies into or out of a shared tile, converting between floats.
///
/// `origin` is in the larger tensor. Outside that, loads give 0 and stores are dropped.
#[doc = example!("i32",
    "let mut tile = <Tensor![i32, [4], Memory::SMEM]>::new();",
    "lanes::copy(&mut tile, x, [2]);",
    "lanes::copy(y, &tile, [1]);" => "[0, 4, 1, 0]")]
///
/// `load` makes a tile and copies into it in one step.
#[doc = example!("i32",
    "let tile = <Tensor![i32, [4], Memory::SMEM]>::load(x, [2]);",
    "lanes::copy(y, &tile, [0]);" => "[4, 1, 0, 0]")]
pub fn copy<const RANK: usize>(
    to: &mut Tensor<impl Element, impl Shape, impl Memory>,
    from: &Tensor<impl Element, impl Shape, impl Memory>,
    origin: [usize; RANK],
) {
    device_only()
}

/// Starts a [`copy`] into a tile. The token holds both tensors until `.wait()`.
#[doc = example!("i32",
    "let mut tile = <Tensor![i32, [4], Memory::SMEM]>::new();",
    "let token = lanes::copy_async(&mut tile, x, [0]);",
    "token.wait();",
    "y[0] = tile[2];" => "[4, 0, 0, 0]")]
pub fn copy_async<T: Element, const RANK: usize>(
    tile: &mut Tensor<T, impl Shape, impl Memory>,
    from: &Tensor<T, impl Shape, impl Memory>,
    origin: [usize; RANK],
) -> Token<()> {
    device_only()
}

/// Starts a gather: row `r` of the tile is row `rows[first + r]` of `from`, from `column` on.
///
/// A number that is no row's gives zeros. The token holds the tensors until `.wait()`.
#[doc = example!("i32",
    "let mut tile = <Tensor![i32, [4, 1], Memory::SMEM]>::new();",
    "lanes::copy_rows_async(&mut tile, &x.reshape([4, 1]), x, [0, 0]).wait();",
    "lanes::copy(&mut y.reshape([4, 1]), &tile, [0, 0]);" => "[1, 1, 0, 1]")]
pub fn copy_rows_async<T: Element>(
    tile: &mut Tensor<T, impl Shape, impl Memory>,
    from: &Tensor<T, impl Shape, impl Memory>,
    rows: &Tensor<impl Element, impl Shape, impl Memory>,
    [first, column]: [usize; 2],
) -> Token<()> {
    device_only()
}

/// `sums += a x b`, for tiles of `[R, K]` and `[K, C]`.
///
/// `sums` is `f32` and the factors are `f32`, `f16` or `bf16`; or `sums` is `i32` and both are `i8`.
/// A GPU uses tensor cores where the types and the sizes allow. In block code all the subgroups share
/// the product, and `sums` may be declared in `Memory::REG`. In subgroup code each makes its own.
#[doc = example!("f32",
    "let a = <Tensor![f32, [2, 3], Memory::SMEM]>::fill(x[0] as f32);",
    "let mut sums = <Tensor![f32, [1, 2, 2], Memory::SMEM]>::new();",
    "#[across(subgroups)]",
    "for w in 0..1 {",
    "    lanes::matmul(&mut sums[w], &a, a.transposed());",
    "}",
    "lanes::copy(&mut y.reshape([2, 2]), &sums[0], [0, 0]);" => "[27.0; 4]")]
pub fn matmul(
    sums: &mut Tensor<impl Element, impl Shape, impl Memory>,
    a: &Tensor<impl Element, impl Shape, impl Memory>,
    b: &Tensor<impl Element, impl Shape, impl Memory>,
) {
    device_only()
}
