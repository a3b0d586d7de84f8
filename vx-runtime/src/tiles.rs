//! Walking over a tensor's extents a tile at a time.

use std::cmp::Ordering;
use std::{array, iter};

/// The origins of the tiles of shape `tile` that cover `extents`, with the last axis changing fastest.
///
/// It stands for a nest of `(0..extent).step_by(step)`, one for each axis. Device code takes it at the
/// head of a `for`, where `#[across(..)]` then shares out all the axes.
///
/// ```
/// # use vx_runtime as vx;
/// let origins = Vec::from_iter(vx::tiles([3, 8], [2, 4]));
/// assert_eq!(origins, [[0, 0], [0, 4], [2, 0], [2, 4]]);
/// ```
///
/// # Panics
/// Where that nest would: at a step of 0 on an axis that it reaches.
pub fn tiles<const RANK: usize>(
    extents: [usize; RANK],
    tile: [usize; RANK],
) -> impl Iterator<Item = [usize; RANK]> + Clone {
    let has_any = (0..RANK).all(|axis| (0..extents[axis]).step_by(tile[axis]).len() > 0);
    iter::successors(has_any.then_some([0; RANK]), move |origin| {
        let stepped = (0..RANK).rfind(|&axis| extents[axis] - origin[axis] > tile[axis])?;
        Some(array::from_fn(|axis| match axis.cmp(&stepped) {
            Ordering::Less => origin[axis],
            Ordering::Equal => origin[axis] + tile[axis],
            Ordering::Greater => 0,
        }))
    })
}
