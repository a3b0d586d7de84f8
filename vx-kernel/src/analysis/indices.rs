//! What the passes ask of an index: its stride, its alignment, its parts and its address.

use super::affine::Affine;
use super::swizzle;
use crate::ir::{Access, DivMod, Layout, Op, Symbols, Value, Var};
use vx_program::scalar::{BinOp, Method, Scalar};

const LARGEST_STRIDE: i128 = 1 << 16;
/// Constants below this stay within an instruction's own offset.
const LARGEST_DISPLACEMENT: i128 = 1 << 20;

pub type Bounds = std::ops::RangeInclusive<i128>;

impl Value {
    /// How much it grows as a counter or a coordinate grows by one, if that is a small constant.
    pub fn stride(&self, along: &Value) -> Option<i128> {
        if !self.contains(along) {
            return Some(0);
        }
        let of_term = |(term, coefficient): &(Value, i128)| match term.as_apply() {
            _ if term == along => Some(*coefficient),
            Some((Op::Cast, [inner])) => Some(coefficient * inner.stride(along)?),
            _ => (!term.contains(along)).then_some(0),
        };
        let sum = self.ty().is_int().then(|| Affine::of(self))?;
        let stride: Option<i128> = sum.terms.iter().map(of_term).sum();
        stride.filter(|stride| stride.abs() <= LARGEST_STRIDE)
    }

    /// As [`Self::stride`], for a stride that may be known only at run time. Both wrap alike.
    pub fn slope(&self, along: &Value) -> Option<Value> {
        use BinOp::{Add, Mul, Sub};
        if !self.contains(along) {
            return Some(self.like(0));
        }
        match self.as_apply() {
            _ if self.without_widening() == along && self.size() <= 2 => Some(self.like(1)),
            Some((Op::Binary(op @ (Add | Sub)), [a, b])) => {
                Some(a.slope(along)?.binary(op, &b.slope(along)?))
            }
            Some((Op::Binary(Mul), [a, b])) if !b.contains(along) => Some(a.slope(along)?.times(b)),
            Some((Op::Binary(Mul), [a, b])) if !a.contains(along) => {
                Some(a.times(&b.slope(along)?))
            }
            _ if let Some(inner) = self.as_integer_cast()
                && inner.ty().bits() >= self.ty().bits() =>
            {
                Some(inner.slope(along)?.cast(self.ty()))
            }
            _ => None,
        }
    }

    /// `self - other`, if that is a constant. It is right only modulo the width of their type.
    pub fn distance_from(&self, other: &Value) -> Option<i128> {
        Affine::of(&self.minus(other)).as_constant()
    }

    /// A condition on the variables that `may_test`, under which it is a multiple of a power of two.
    pub fn multiple_of(&self, unit: u64, may_test: &dyn Fn(Var) -> bool) -> Option<Value> {
        let of_term = |(term, coefficient): &(Value, i128)| {
            let unit = unit >> coefficient.trailing_zeros().min(unit.ilog2());
            let of = |factor: &Value| factor.multiple_of(unit, may_test);
            match term.as_apply() {
                _ if unit == 1 => Some(true.into()),
                Some((Op::Cast, [inner])) => of(inner),
                Some((Op::Binary(BinOp::Mul), factors)) => {
                    factors.iter().filter_map(of).reduce(|a, b| a.or(&b))
                }
                Some((Op::Method(Method::Min), [a, b])) if let Some((a, b)) = of(a).zip(of(b)) => {
                    Some(a.and(&b))
                }
                _ => (term.is_made_of(may_test) && term.ty().range().contains(&unit.into()))
                    .then(|| term.modulo(&term.like(unit)).equals(&term.like(0))),
            }
        };
        let sum = self.ty().is_int().then(|| Affine::of(self))?;
        let conditions: Vec<Value> = sum.terms.iter().map(of_term).collect::<Option<_>>()?;
        (sum.constant % i128::from(unit) == 0).then(|| Value::all(conditions))
    }

    /// Whether it has no coordinates, and only these variables.
    fn is_made_of(&self, allowed: &dyn Fn(Var) -> bool) -> bool {
        match self.as_apply() {
            Some((_, args)) => args.iter().all(|arg| arg.is_made_of(allowed)),
            None => self.as_const().is_some() || self.as_var().is_some_and(allowed),
        }
    }

    /// The most that an unsigned value can be, if it says so itself.
    pub fn upper_bound(&self) -> Option<u64> {
        match (self.as_division(), self.as_apply()) {
            (Some((_, DivMod::Remainder(divisor))), _) => Some(divisor - 1),
            (_, Some((Op::Method(Method::Min), args))) => {
                args.iter().filter_map(Self::upper_bound).min()
            }
            _ => self.as_u64(),
        }
    }

    /// Where an integer lies, by its own shape and by what is `known` of its variables.
    pub fn bounds(&self, known: &dyn Fn(Var) -> Option<Bounds>) -> Bounds {
        let of = |it: &Value| it.bounds(known).into_inner();
        let found = match self.as_apply() {
            None => (self.as_int().map(|it| it..=it)).or_else(|| known(self.as_var()?)),
            Some(_) if let Some(inner) = self.as_integer_cast() => Some(inner.bounds(known)),
            Some((op, [.., a, b])) if a.ty().is_int() => {
                let ((a, b), (c, d)) = (of(a), of(b));
                match op {
                    Op::Binary(BinOp::Add) => Some(a + c..=b + d),
                    Op::Binary(BinOp::Sub) => Some(a - d..=b - c),
                    Op::Binary(BinOp::Rem | BinOp::And) if a >= 0 => {
                        self.upper_bound().map(|most| 0..=most.into())
                    }
                    Op::Method(Method::Min) => Some(a.min(c)..=b.min(d)),
                    Op::Method(Method::Max) => Some(a.max(c)..=b.max(d)),
                    Op::Select => Some(a.min(c)..=b.max(d)),
                    _ => None,
                }
            }
            Some(_) => None,
        };
        let any = self.ty().range();
        let never_wraps = |it: &Bounds| any.contains(it.start()) && any.contains(it.end());
        found.filter(never_wraps).unwrap_or(any)
    }

    /// The dividend, and its part that this is, in any spelling. It holds where the dividend is not negative.
    pub fn as_division(&self) -> Option<(&Value, DivMod)> {
        let (op, dividend, by) = self.as_binary().filter(|_| self.ty().is_int())?;
        let part = match (op, by.as_u64()?) {
            (BinOp::Div, divisor @ 1..) => DivMod::Quotient(divisor),
            (BinOp::Rem, divisor @ 1..) => DivMod::Remainder(divisor),
            (BinOp::Shr, shift) => DivMod::Quotient(1 << (shift % u64::from(self.ty().bits()))),
            (BinOp::And, mask) => {
                DivMod::Remainder(mask.checked_add(1).filter(|it| it.is_power_of_two())?)
            }
            _ => return None,
        };
        Some((dividend, part))
    }

    /// What it is a part of, through casts that lose nothing.
    pub fn as_part(&self) -> (&Value, DivMod) {
        let value = self.without_widening();
        let (whole, part) = value.as_division().unwrap_or((value, DivMod::Whole));
        (whole.without_widening(), part)
    }

    pub fn without_widening(&self) -> &Value {
        match self.as_integer_cast() {
            Some(inner) if inner.ty().bits() <= self.ty().bits() => inner.without_widening(),
            _ => self,
        }
    }

    /// The operand of a cast from one integer type to another.
    fn as_integer_cast(&self) -> Option<&Value> {
        match self.as_apply()? {
            (Op::Cast, [inner]) if inner.ty().is_int() && self.ty().is_int() => Some(inner),
            _ => None,
        }
    }
}

/// A byte of shared memory, as `varying + displacement` from its start.
pub struct SharedAddress {
    /// A `u32`.
    pub varying: Value,
    pub displacement: u32,
}

impl Symbols {
    /// How many elements lie before this one in its buffer's layout, before any swizzle.
    pub fn offset(&self, access: &Access) -> Value {
        let extents = self[access.buffer].padded_shape();
        let axes = access.indices.iter().zip(&extents);
        axes.fold(Value::usize(0), |offset, (index, extent)| {
            // Rows a constant apart then share one product.
            let rows = Affine::of(&offset);
            let first = match rows.constant {
                0 => offset,
                _ => rows.varying(Scalar::Usize),
            };
            let more = extent.like(rows.constant);
            first.times(extent).plus(&more.times(extent)).plus(index)
        })
    }

    /// `None` unless the element is in a tile that has been allocated.
    pub fn shared_address(&self, access: &Access) -> Option<SharedAddress> {
        let tile = &self[access.buffer];
        let start = tile.offset?;
        let bytes = Affine::of(&match tile.layout {
            Layout::Swizzled { panel } => swizzle::byte(tile, panel, access),
            Layout::Scrambled(scramble) => swizzle::scrambled(
                &self
                    .offset(access)
                    .times(&Value::usize(tile.element.bytes())),
                scramble,
            ),
            _ => (self.offset(access)).times(&Value::usize(tile.element.bytes())),
        });
        // The varying part must be an address on its own, so it cannot be left negative.
        let is_split = bytes.terms.iter().all(|(_, coefficient)| *coefficient > 0)
            && (0..LARGEST_DISPLACEMENT).contains(&bytes.constant);
        let displacement = if is_split { bytes.constant } else { 0 };
        let rest = Value::int(bytes.constant - displacement, Scalar::U32);
        Some(SharedAddress {
            varying: bytes.varying(Scalar::U32).plus(&rest),
            displacement: (start + displacement as u64) as u32,
        })
    }
}
