//! The kernel language against plain Rust. Each result is exact, so it is the same on each back end.

mod atomics;
mod block_products;
mod control;
mod copies;
mod counting;
mod elements;
mod enums;
mod evaluation;
mod exchanges;
mod folds;
mod grids;
mod literals;
mod long;
mod masks;
mod moves;
mod names;
mod numbers;
mod plain;
mod products;
mod ranges;
mod reductions;
mod routines;
mod rows;
mod runs;
mod scatter;
mod stencils;
mod tables;
mod tiles;
mod tilings;
mod traits;
mod views;
mod words;

use vx::machines::h100_sxm::Memory::HBM;
use vx::{Dyn, Element, Tensor};

fn vector<T: Element>(elements: impl IntoIterator<Item = T>) -> Tensor<T, (Dyn,), HBM> {
    vx::transfer(&Tensor::from(Vec::from_iter(elements)), HBM)
}

/// A matrix's elements, row by row.
fn each<T>([rows, cols]: [usize; 2], at: impl Fn(usize, usize) -> T) -> Vec<T> {
    Vec::from_iter((0..rows * cols).map(|n| at(n / cols, n % cols)))
}

fn matrix<T: Element>(
    shape: [usize; 2],
    at: impl Fn(usize, usize) -> T,
) -> Tensor<T, (Dyn, Dyn), HBM> {
    vx::transfer(&Tensor::from_vec(shape, each(shape, at)), HBM)
}

/// Numbers of very different sizes, whose sum depends on its order.
fn noise(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count)
        .map(|_| (random.f32() - 0.5) * 2_f32.powi(random.i32(-12..12)))
        .collect()
}

/// A reduction by so many lanes, in the documented order.
fn folded<T: Copy>(values: &[T], lanes: usize, identity: T, combine: fn(T, T) -> T) -> T {
    let tree = |values: &[T]| {
        let mut a = values.to_vec();
        for d in [16, 8, 4, 2, 1] {
            for i in 0..a.len().saturating_sub(d).min(d) {
                a[i] = combine(a[i], a[i + d]);
            }
        }
        a.first().copied().unwrap_or(identity)
    };
    let of_lane = |l| (values[l..].iter().step_by(lanes)).fold(identity, |a, b| combine(a, *b));
    let own = Vec::from_iter((0..lanes.min(values.len())).map(of_lane));
    tree(&Vec::from_iter(own.chunks(32).map(tree)))
}

/// The sum that a block of 128 lanes makes.
fn block_sum(values: &[f32]) -> f32 {
    folded(values, 128, 0.0, |x, y| x + y)
}

/// Every NaN counts as the same.
fn bits(values: impl IntoIterator<Item = f32>) -> Vec<u32> {
    values
        .into_iter()
        .map(|value| {
            if value.is_nan() {
                u32::MAX
            } else {
                value.to_bits()
            }
        })
        .collect()
}

#[track_caller]
fn assert_fault(result: Result<(), vx::Error>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
