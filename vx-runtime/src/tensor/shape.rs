//! Shapes as types: a tuple with one dimension for each axis.

use std::fmt;

use crate::error::{Cause, Error};
use crate::sealed::Sealed;

/// An axis of exactly `N` elements.
///
/// Where rustc finds it and expects another kind of axis, convert the tensor as [`Dyn`] shows.
#[derive(Debug)]
pub enum Fixed<const N: usize> {}

/// An axis whose extent is known only at run time: `?`.
///
/// Where rustc finds it and expects a [`Fixed`], write `t.try_into()?`, `(&t).try_into()?` or
/// `(&mut t).try_into()?`. Each checks the extents, and copies nothing.
#[derive(Debug)]
pub enum Dyn {}

/// An axis of at most `N` elements: `?t <= N`.
#[derive(Debug)]
pub enum Bounded<const N: usize> {}

/// What a type says about one axis: [`Fixed`], [`Dyn`] or [`Bounded`].
pub trait Dim: Sealed + 'static {
    #[doc(hidden)]
    const AXIS: Axis;
}

impl<const N: usize> Sealed for Fixed<N> {}
impl<const N: usize> Dim for Fixed<N> {
    const AXIS: Axis = Axis::Fixed(N);
}

impl Sealed for Dyn {}
impl Dim for Dyn {
    const AXIS: Axis = Axis::Dyn;
}

impl<const N: usize> Sealed for Bounded<N> {}
impl<const N: usize> Dim for Bounded<N> {
    const AXIS: Axis = Axis::Bounded(N);
}

/// A [`Dim`] as a value.
#[derive(Clone, Copy)]
pub enum Axis {
    Fixed(usize),
    Dyn,
    Bounded(usize),
}

impl Axis {
    fn admits(self, extent: usize) -> bool {
        match self {
            Self::Fixed(fixed) => extent == fixed,
            Self::Dyn => true,
            Self::Bounded(bound) => extent <= bound,
        }
    }
}

impl fmt::Debug for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(extent) => write!(f, "{extent}"),
            Self::Dyn => write!(f, "?"),
            Self::Bounded(bound) => write!(f, "? <= {bound}"),
        }
    }
}

/// What passes for an axis of `N` elements, in a borrowed parameter that has a `?` elsewhere.
#[diagnostic::on_unimplemented(
    message = "this tensor has an axis of `{Self}`, where the parameter has {N} elements",
    note = "`t.reshaped(extents)` and `t.reshaped_mut(extents)` view it under other extents"
)]
pub trait PassesFor<const N: usize>: Dim {}

#[diagnostic::do_not_recommend]
impl<const N: usize> PassesFor<N> for Fixed<N> {}
#[diagnostic::do_not_recommend]
impl<const N: usize> PassesFor<N> for Dyn {}
#[diagnostic::do_not_recommend]
impl<const N: usize, const BOUND: usize> PassesFor<N> for Bounded<BOUND> {}

/// A tuple of up to eight [`Dim`]s. `vx::Tensor![..]` writes it for you.
pub trait Shape: Sealed + 'static {
    /// `[usize; RANK]`.
    type Extents: Extents;

    #[doc(hidden)]
    const AXES: &'static [Axis];
}

/// A [`Shape`] whose every axis is [`Fixed`].
#[diagnostic::on_unimplemented(
    message = "this shape has a `?`, so its extents must be given",
    note = "`Tensor::zeros(extents, memory)` and `Tensor::from_vec(extents, data)` take them"
)]
pub trait FixedShape: Shape {}

/// A [`Shape`] of one axis or more.
#[diagnostic::on_unimplemented(message = "a tensor of rank 0 has no rows")]
pub trait Rows: Shape {
    /// Without its first axis.
    type Row: Shape;
    /// With another first axis.
    type With<First: Dim>: Shape;
}

/// `[usize; RANK]`: the extent of each axis.
pub trait Extents:
    Sealed + Copy + Default + AsRef<[usize]> + AsMut<[usize]> + Send + Sync + 'static
{
    /// The shape of this rank whose every axis is [`Dyn`].
    type Shape: Shape<Extents = Self>;
}

macro_rules! dynamic {
    ($dim:ident) => {
        Dyn
    };
}

macro_rules! rows {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Dim, $($rest: Dim),*> Rows for ($first, $($rest,)*) {
            type Row = ($($rest,)*);
            type With<First: Dim> = (First, $($rest,)*);
        }
    };
}

macro_rules! shapes {
    ($($rank:literal: $($dim:ident)*;)*) => {$(
        impl<$($dim: Dim),*> Sealed for ($($dim,)*) {}
        impl<$($dim: Dim),*> Shape for ($($dim,)*) {
            type Extents = [usize; $rank];
            const AXES: &'static [Axis] = &[$($dim::AXIS),*];
        }

        impl<$(const $dim: usize),*> FixedShape for ($(Fixed<$dim>,)*) {}

        rows!($($dim)*);

        impl Sealed for [usize; $rank] {}
        impl Extents for [usize; $rank] {
            type Shape = ($(dynamic!($dim),)*);
        }
    )*};
}

shapes! {
    0: ;
    1: A;
    2: A B;
    3: A B C;
    4: A B C D;
    5: A B C D E;
    6: A B C D E F;
    7: A B C D E F G;
    8: A B C D E F G H;
}

pub(super) fn check(shape: &'static [Axis], extents: &[usize]) -> Result<(), Error> {
    let admits = |(axis, &extent): (&Axis, &usize)| axis.admits(extent);
    if shape.len() == extents.len() && shape.iter().zip(extents).all(admits) {
        return Ok(());
    }
    let extents = extents.to_vec();
    Err(Cause::WrongShape { extents, shape }.into())
}

/// The extents of a shape, from one for each axis or one for each axis that is not fixed.
pub(super) fn complete<S: Shape>(given: &[usize]) -> Result<S::Extents, Error> {
    let is_open = |axis: &&Axis| !matches!(axis, Axis::Fixed(_));
    let mut extents = S::Extents::default();
    if given.len() == S::AXES.iter().filter(is_open).count() {
        let mut given = given.iter();
        for (extent, axis) in extents.as_mut().iter_mut().zip(S::AXES) {
            *extent = match axis {
                Axis::Fixed(fixed) => *fixed,
                Axis::Dyn | Axis::Bounded(_) => *given.next().expect("they were counted"),
            };
        }
        check(S::AXES, extents.as_ref())?;
    } else {
        check(S::AXES, given)?;
        extents.as_mut().copy_from_slice(given);
    }
    Ok(extents)
}

/// The most elements that a tensor of this shape can have, if there is a most.
pub(super) const fn most_elements(shape: &[Axis]) -> Option<u64> {
    let [Axis::Fixed(extent) | Axis::Bounded(extent), rest @ ..] = shape else {
        return if shape.is_empty() { Some(1) } else { None };
    };
    match most_elements(rest) {
        Some(elements) => Some(elements.saturating_mul(*extent as u64)),
        None => None,
    }
}
