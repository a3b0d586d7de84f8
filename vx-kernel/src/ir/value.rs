//! Pure expressions over immutable variables, folded as they are built.

use std::rc::Rc;

use super::TableId;
use vx_program::scalar::{BinOp, Const, Method, Scalar, UnOp};

/// An immutable scalar. What the source mutates is a [`Buffer`](super::Buffer) of rank 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var {
    pub id: usize,
    pub ty: Scalar,
}

/// Evaluating a value reads no memory and cannot fault, so it may be moved or repeated freely.
/// What the source calls a fault, such as division by zero, is a separate [`Check`](super::Check).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value(Rc<Node>);

#[derive(Debug, PartialEq, Eq, Hash)]
struct Node {
    ty: Scalar,
    size: usize,
    kind: ValueKind,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    Const(Const),
    Var(Var),
    /// The index on this axis of the [`View`](super::View) that holds the value.
    Coordinate(usize),
    Apply(Op, Vec<Value>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Unary(UnOp),
    Binary(BinOp),
    Cast,
    FromBits,
    Method(Method),
    /// The sine, cosine or tangent of an angle that has been found not to be huge.
    Moderate(Method),
    /// The element at a position. Past the end it gives the last.
    Lookup(TableId),
    /// The high half of the product of two `u64`.
    MulHigh,
    /// Of a condition and two alternatives.
    Select,
}

impl From<Var> for Value {
    fn from(var: Var) -> Self {
        Self::leaf(ValueKind::Var(var), var.ty)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::constant(Const::Bool(value), Scalar::Bool)
    }
}

impl Value {
    fn leaf(kind: ValueKind, ty: Scalar) -> Self {
        Self(Rc::new(Node { ty, size: 1, kind }))
    }

    pub fn constant(value: Const, ty: Scalar) -> Self {
        Self::leaf(ValueKind::Const(value), ty)
    }

    pub fn coordinate(axis: usize) -> Self {
        Self::leaf(ValueKind::Coordinate(axis), Scalar::Usize)
    }

    pub fn int(value: impl Into<i128>, ty: Scalar) -> Self {
        Self::constant(Const::Int(ty.wrap(value.into())), ty)
    }

    pub fn usize(value: u64) -> Self {
        Self::int(value, Scalar::Usize)
    }

    pub fn zero(ty: Scalar) -> Self {
        Self::constant(Const::zero(ty), ty)
    }

    /// An integer of the same type as `self`.
    pub fn like(&self, value: impl Into<i128>) -> Self {
        Self::int(value, self.ty())
    }

    pub fn apply(op: Op, args: Vec<Value>, ty: Scalar) -> Self {
        super::fold::fold(op, &args, ty).unwrap_or_else(|| {
            let size = args
                .iter()
                .fold(1_usize, |size, arg| size.saturating_add(arg.size()));
            Self(Rc::new(Node {
                ty,
                size,
                kind: ValueKind::Apply(op, args),
            }))
        })
    }

    pub fn ty(&self) -> Scalar {
        self.0.ty
    }

    pub fn kind(&self) -> &ValueKind {
        &self.0.kind
    }

    /// How many nodes it prints as.
    pub fn size(&self) -> usize {
        self.0.size
    }

    pub fn as_const(&self) -> Option<Const> {
        match self.kind() {
            ValueKind::Const(value) => Some(*value),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i128> {
        self.as_const()?.as_int()
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.as_int()?.try_into().ok()
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.as_const()? {
            Const::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_var(&self) -> Option<Var> {
        match self.kind() {
            ValueKind::Var(var) => Some(*var),
            _ => None,
        }
    }

    pub fn as_coordinate(&self) -> Option<usize> {
        match self.kind() {
            ValueKind::Coordinate(axis) => Some(*axis),
            _ => None,
        }
    }

    pub fn as_apply(&self) -> Option<(Op, &[Value])> {
        match self.kind() {
            ValueKind::Apply(op, args) => Some((*op, args)),
            _ => None,
        }
    }

    pub fn as_binary(&self) -> Option<(BinOp, &Value, &Value)> {
        match self.as_apply()? {
            (Op::Binary(op), [left, right]) => Some((op, left, right)),
            _ => None,
        }
    }

    pub fn binary(&self, op: BinOp, right: &Value) -> Self {
        let ty = if op.is_comparison() {
            Scalar::Bool
        } else {
            self.ty()
        };
        Self::apply(Op::Binary(op), vec![self.clone(), right.clone()], ty)
    }

    /// A 16-bit float is computed in `f32`, which is wide enough that the result is rounded only once.
    pub fn widened(&self) -> Self {
        self.cast(if self.ty().is_half() {
            Scalar::F32
        } else {
            self.ty()
        })
    }

    /// As [`Self::binary`], for operands that may be 16-bit floats.
    pub fn arithmetic(&self, op: BinOp, right: &Value) -> Self {
        let result = self.widened().binary(op, &right.widened());
        result.cast(if op.is_comparison() {
            Scalar::Bool
        } else {
            self.ty()
        })
    }

    pub fn unary(&self, op: UnOp) -> Self {
        Self::apply(Op::Unary(op), vec![self.clone()], self.ty())
    }

    pub fn not(&self) -> Self {
        self.unary(UnOp::Not)
    }

    pub fn cast(&self, to: Scalar) -> Self {
        Self::apply(Op::Cast, vec![self.clone()], to)
    }

    pub fn method(&self, method: Method, args: &[Value]) -> Self {
        let args = [std::slice::from_ref(self), args].concat();
        Self::apply(Op::Method(method), args, method.result().of(self.ty()))
    }

    /// `self * factor + addend`, which floats round once.
    pub fn mul_add(&self, factor: &Value, addend: &Value) -> Self {
        match self.ty().is_float() {
            true => self.method(Method::MulAdd, &[factor.clone(), addend.clone()]),
            false => self.times(factor).plus(addend),
        }
    }

    pub fn select(&self, then: &Value, otherwise: &Value) -> Self {
        Self::apply(
            Op::Select,
            vec![self.clone(), then.clone(), otherwise.clone()],
            then.ty(),
        )
    }

    /// True for no conditions.
    pub fn all(conditions: impl IntoIterator<Item = Value>) -> Self {
        Self::chain(&Vec::from_iter(conditions), &true.into(), Self::and)
    }

    /// Folds by an associative operation. Many values make a tree, since rustc recurses into each operand.
    pub fn chain(values: &[Value], identity: &Value, combine: fn(&Value, &Value) -> Value) -> Self {
        const LONGEST: usize = 16;
        if values.len() <= LONGEST {
            return values
                .iter()
                .fold(identity.clone(), |all, next| combine(&all, next));
        }
        let (left, right) = values.split_at(values.len() / 2);
        combine(
            &Self::chain(left, identity, combine),
            &Self::chain(right, identity, combine),
        )
    }

    /// Of `usize`s.
    pub fn product(factors: &[Value]) -> Self {
        factors
            .iter()
            .fold(Self::usize(1), |all, factor| all.times(factor))
    }

    /// The indices of the element at this row-major position.
    pub fn delinearise(&self, extents: &[Value]) -> Vec<Value> {
        let mut rest = self.clone();
        let mut indices = Vec::new();
        for extent in extents.iter().skip(1).rev() {
            indices.push(rest.modulo(extent));
            rest = rest.over(extent);
        }
        indices.extend(extents.first().map(|_| rest));
        indices.reverse();
        indices
    }

    /// Calls `visit` on this value and on every value inside it.
    pub fn walk(&self, visit: &mut dyn FnMut(&Value)) {
        visit(self);
        if let ValueKind::Apply(_, args) = self.kind() {
            args.iter().for_each(|arg| arg.walk(visit));
        }
    }

    pub fn any_var(&self, test: &dyn Fn(Var) -> bool) -> bool {
        match self.kind() {
            ValueKind::Const(_) | ValueKind::Coordinate(_) => false,
            ValueKind::Var(var) => test(*var),
            ValueKind::Apply(_, args) => args.iter().any(|arg| arg.any_var(test)),
        }
    }

    pub fn mentions(&self, var: Var) -> bool {
        self.any_var(&|other| other == var)
    }

    pub fn contains(&self, part: &Value) -> bool {
        self == part
            || self
                .as_apply()
                .is_some_and(|(_, args)| args.iter().any(|arg| arg.contains(part)))
    }

    /// Replaces the outermost parts for which `replace` has an answer, and folds again.
    pub fn rewrite(&self, replace: &dyn Fn(&Value) -> Option<Value>) -> Self {
        replace(self).unwrap_or_else(|| match self.kind() {
            ValueKind::Apply(op, args) => Self::apply(
                *op,
                args.iter().map(|arg| arg.rewrite(replace)).collect(),
                self.ty(),
            ),
            _ => self.clone(),
        })
    }

    pub fn substitute(&self, part: &Value, with: &Value) -> Self {
        self.rewrite(&|value| (value == part).then(|| with.clone()))
    }
}

macro_rules! shorthands {
    (binary { $($name:ident $op:ident),+ } methods { $($method_name:ident $method:ident),+ }) => {
        impl Value {
            $(pub fn $name(&self, right: &Value) -> Self {
                self.binary(BinOp::$op, right)
            })+
            $(pub fn $method_name(&self, right: &Value) -> Self {
                self.method(Method::$method, std::slice::from_ref(right))
            })+
        }
    };
}

shorthands! {
    binary {
        plus Add, minus Sub, times Mul, over Div, modulo Rem, and And, or Or,
        equals Eq, differs Ne, below Lt, at_most Le
    }
    methods { min Min, div_ceil DivCeil }
}
