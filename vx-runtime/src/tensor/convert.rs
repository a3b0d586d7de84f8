//! Changing what a tensor's type says about its extents or its memory. Nothing is copied.

use std::ptr;

use super::{Bounded, Dim, Dyn, Element, Fixed, Shape, Tensor, shape};
use crate::error::{Error, or_panic};
use crate::machine::{Memory, PresetHbm};

impl<T: Element, S: Shape, M: Memory> Tensor<T, S, M> {
    fn with_shape<To: Shape<Extents = S::Extents>>(self) -> Result<Tensor<T, To, M>, Error> {
        shape::check(To::AXES, self.extents.as_ref())?;
        // SAFETY: the new shape admits the extents, and nothing else changes.
        Ok(unsafe { Tensor::from_storage(self.extents, self.storage) })
    }

    /// Passes a tensor for a type of the same rank. Panics if that does not admit its extents.
    #[doc(hidden)]
    #[track_caller]
    pub fn __widen<To: Shape<Extents = S::Extents>>(self) -> Tensor<T, To, M> {
        or_panic(self.with_shape())
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn __widen_ref<To: Shape<Extents = S::Extents>>(&self) -> &Tensor<T, To, M> {
        or_panic(self.__try_widen_ref())
    }

    #[doc(hidden)]
    pub fn __try_widen_ref<To: Shape<Extents = S::Extents>>(
        &self,
    ) -> Result<&Tensor<T, To, M>, Error> {
        shape::check(To::AXES, self.extents.as_ref())?;
        // SAFETY: both types are `repr(C)` with the same fields, and the shape admits the extents.
        Ok(unsafe { &*ptr::from_ref(self).cast() })
    }

    #[doc(hidden)]
    pub fn __try_widen_mut<To: Shape<Extents = S::Extents>>(
        &mut self,
    ) -> Result<&mut Tensor<T, To, M>, Error> {
        shape::check(To::AXES, self.extents.as_ref())?;
        Ok(self.__widen_mut())
    }
}

/// Holds only for a shape itself. It is there for its message.
#[diagnostic::on_unimplemented(
    message = "this tensor has the shape `{Self}`, where `{To}` is needed",
    label = "a `?` does not pass for a fixed extent here",
    note = "write `t.try_into()?`, `(&t).try_into()?` or `(&mut t).try_into()?`, which check the extents and copy nothing"
)]
pub trait Is<To>: Shape {}

#[diagnostic::do_not_recommend]
impl<S: Shape> Is<S> for S {}

#[doc(hidden)]
impl<T: Element, S: Shape, M: Memory> Tensor<T, S, M> {
    pub fn __exactly<To: Shape>(self) -> Tensor<T, To, M>
    where
        S: Is<To>,
    {
        let extents = or_panic(shape::complete::<To>(self.extents.as_ref()));
        // SAFETY: the shapes are the same.
        unsafe { Tensor::from_storage(extents, self.storage) }
    }

    pub fn __exactly_ref<To: Shape>(&self) -> &Tensor<T, To, M>
    where
        S: Is<To>,
    {
        // SAFETY: the types are the same.
        unsafe { &*ptr::from_ref(self).cast() }
    }

    pub fn __exactly_mut<To: Shape>(&mut self) -> &mut Tensor<T, To, M>
    where
        S: Is<To>,
    {
        // SAFETY: the types are the same.
        unsafe { &mut *ptr::from_mut(self).cast() }
    }
}

/// The `HBM` of every preset is the same memory of the same GPU, under another capacity.
impl<T: Element, S: Shape, M: PresetHbm> Tensor<T, S, M> {
    /// The same tensor in another preset's `HBM`, which counts it from now on. Nothing is copied.
    ///
    /// # Panics
    /// If that memory has no room for it.
    #[track_caller]
    pub fn into_memory<To: PresetHbm>(mut self, memory: To) -> Tensor<T, S, To> {
        or_panic(self.storage.recharge(memory.__place()));
        self.__recast()
    }

    /// It stays in the ledger that it is in.
    #[doc(hidden)]
    pub fn __recast<To: PresetHbm>(self) -> Tensor<T, S, To> {
        // SAFETY: nothing changes but the marker.
        unsafe { Tensor::from_storage(self.extents, self.storage) }
    }

    /// Borrows it as another preset's, such as for an `Option<&Tensor>` of a library for `any_gpu`.
    /// It is still counted where it was.
    pub fn as_memory<To: PresetHbm>(&self) -> &Tensor<T, S, To> {
        // SAFETY: both types are `repr(C)` with the same fields.
        unsafe { &*ptr::from_ref(self).cast() }
    }

    /// As [`as_memory`](Self::as_memory), exclusively.
    pub fn as_memory_mut<To: PresetHbm>(&mut self) -> &mut Tensor<T, S, To> {
        // SAFETY: as above.
        unsafe { &mut *ptr::from_mut(self).cast() }
    }
}

/// Implements `TryFrom` between shapes of one rank.
///
/// One impl over any two shapes would overlap the standard library's, from each type to itself. So
/// there is one for each axis and pair of kinds: the axes before it are the same in both shapes,
/// it is of a different kind in each, and the axes after it are anything.
macro_rules! conversions {
    ([$($same:ident)*]) => {};
    ([$($same:ident)*] ($axis:ident $other:ident) $($rest:tt)*) => {
        conversions!(@one [$($same)*] [N] Dyn => Fixed<N>; $($rest)*);
        conversions!(@one [$($same)*] [N] Dyn => Bounded<N>; $($rest)*);
        conversions!(@one [$($same)*] [N] Fixed<N> => Dyn; $($rest)*);
        conversions!(@one [$($same)*] [N K] Fixed<N> => Bounded<K>; $($rest)*);
        conversions!(@one [$($same)*] [N] Bounded<N> => Dyn; $($rest)*);
        conversions!(@one [$($same)*] [N K] Bounded<N> => Fixed<K>; $($rest)*);
        conversions!([$($same)* $axis] $($rest)*);
    };
    (@one [$($same:ident)*] [$($n:ident)*] $from:ty => $to:ty; $(($was:ident $is:ident))*) => {
        #[doc(hidden)]
        impl<T: Element, M: Memory, $($same: Dim,)* $($was: Dim, $is: Dim,)* $(const $n: usize),*>
            TryFrom<Tensor<T, ($($same,)* $from, $($was,)*), M>>
            for Tensor<T, ($($same,)* $to, $($is,)*), M>
        {
            type Error = Error;

            fn try_from(
                tensor: Tensor<T, ($($same,)* $from, $($was,)*), M>,
            ) -> Result<Self, Error> {
                tensor.with_shape()
            }
        }
    };
}

/// Runs `conversions!` for every rank up to the number of axes given.
macro_rules! each_rank {
    () => {};
    ($first:tt $($rest:tt)*) => {
        conversions!([] $first $($rest)*);
        each_rank!($($rest)*);
    };
}

each_rank!((A A2) (B B2) (C C2) (D D2) (E E2) (F F2) (G G2) (H H2));

/// `Was<A>: Becomes<B>` holds if an axis may stay as it is, or change its kind. Where `B` is still
/// open, rustc takes it to be `A`, as the `dyn` says.
///
/// A `?` in a parameter takes any axis, so in `kernel((&t).try_into()?)` nothing else would tell.
pub trait Becomes<B> {
    type Axis;
}

type Was<A> = dyn Becomes<A, Axis = A>;

impl<A: ?Sized + OtherKind<B>, B> Becomes<B> for A {
    type Axis = B;
}

pub trait OtherKind<B> {}

impl<const N: usize> OtherKind<Fixed<N>> for Was<Dyn> {}
impl<const N: usize> OtherKind<Bounded<N>> for Was<Dyn> {}
impl<const N: usize> OtherKind<Dyn> for Was<Fixed<N>> {}
impl<const N: usize, const K: usize> OtherKind<Bounded<K>> for Was<Fixed<N>> {}
impl<const N: usize> OtherKind<Dyn> for Was<Bounded<N>> {}
impl<const N: usize, const K: usize> OtherKind<Fixed<K>> for Was<Bounded<N>> {}

/// [`conversions!`] for borrowed tensors. Each impl is for the last axis that differs, since a
/// parameter's fixed axes are mostly its last, and they alone can pick one.
macro_rules! borrowed_conversions {
    ([$($before:tt)*]) => {};
    ([$($before:tt)*] $axis:tt $($rest:tt)*) => {
        borrowed_conversions!(@one [$($before)*] [N] Dyn => Fixed<N>; $($rest)*);
        borrowed_conversions!(@one [$($before)*] [N] Dyn => Bounded<N>; $($rest)*);
        borrowed_conversions!(@one [$($before)*] [N] Fixed<N> => Dyn; $($rest)*);
        borrowed_conversions!(@one [$($before)*] [N K] Fixed<N> => Bounded<K>; $($rest)*);
        borrowed_conversions!(@one [$($before)*] [N] Bounded<N> => Dyn; $($rest)*);
        borrowed_conversions!(@one [$($before)*] [N K] Bounded<N> => Fixed<K>; $($rest)*);
        borrowed_conversions!([$($before)* $axis] $($rest)*);
    };
    (@one $before:tt $sizes:tt $from:ty => $to:ty; $($rest:tt)*) => {
        borrowed_conversions!(@for [] __try_widen_ref $before $sizes $from => $to; $($rest)*);
        borrowed_conversions!(@for [mut] __try_widen_mut $before $sizes $from => $to; $($rest)*);
    };
    (@for [$($mut:tt)?] $widen:ident [$(($was:ident $is:ident))*] [$($n:ident)*] $from:ty => $to:ty;
        $(($same:ident $_other:ident))*) => {
        #[doc(hidden)]
        impl<'a, T: Element, M: Memory, $($same: Dim,)* $($was: Dim, $is: Dim,)* $(const $n: usize),*>
            TryFrom<&'a $($mut)? Tensor<T, ($($was,)* $from, $($same,)*), M>>
            for &'a $($mut)? Tensor<T, ($($is,)* $to, $($same,)*), M>
        where
            $(Was<$was>: Becomes<$is, Axis = $is>,)*
        {
            type Error = Error;

            fn try_from(
                tensor: &'a $($mut)? Tensor<T, ($($was,)* $from, $($same,)*), M>,
            ) -> Result<Self, Error> {
                tensor.$widen()
            }
        }
    };
}

// Each further rank would lengthen every first build.
borrowed_conversions!([] (A A2));
borrowed_conversions!([] (A A2) (B B2));
borrowed_conversions!([] (A A2) (B B2) (C C2));
borrowed_conversions!([] (A A2) (B B2) (C C2) (D D2));
