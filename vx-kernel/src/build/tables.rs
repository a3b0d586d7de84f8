//! Arrays of constants, or of a few integers. Until the program needs a copy that it can write, they have no storage.

use proc_macro2::Span;

use super::Builder;
use super::operand::Operand;
use crate::ir::{Buffer, Op, Table, Value, View, count};
use vx_program::program::{Expr, ExprKind, Ty};
use vx_program::scalar::{Const, Method, Scalar, UnOp};
use vx_program::sort::sort_by_key;

/// A copy of more elements than this is a loop.
const MOST_STORES: u64 = 256;
/// An absent payload is spelled out as zeros up to this many.
const MOST_ENTRIES: usize = 1 << 20;
/// A table with a larger entry is taken to hold data.
const LARGEST_INDEX: i128 = 1 << 20;
/// As many as a tensor has axes, so that the passes see through a shape or an origin.
const MOST_INTEGERS: usize = 8;

impl Builder<'_> {
    /// The array that the expression spells out, if all its elements are constants.
    pub(super) fn table(&mut self, array: &Expr) -> Option<Operand> {
        self.tables_of(&array.ty, &[array], &[], array.span)
    }

    /// The array of these items, if they are a few integers.
    pub(super) fn table_of_integers(&mut self, items: &[Operand], span: Span) -> Option<Operand> {
        let integer = |item: &Operand| match item {
            Operand::Value(value) if value.ty().is_int() => Some(value.clone()),
            _ => None,
        };
        let values: Vec<Value> = items.iter().map(integer).collect::<Option<_>>()?;
        (1..=MOST_INTEGERS).contains(&values.len()).then(|| {
            let values = Vec::from_iter(values.into_iter().map(|it| self.named("item", it)));
            self.new_table(&[Value::usize(values.len() as u64)], values, span)
        })
    }

    fn new_table(&mut self, shape: &[Value], values: Vec<Value>, span: Span) -> Operand {
        let buffer = self.symbols.buffer(Buffer {
            span,
            ..Buffer::temporary("table", values[0].ty(), shape.to_vec())
        });
        self.tables.insert(buffer, values);
        Operand::View(View::whole(buffer, shape.to_vec(), span))
    }

    /// `items` are the elements of an array of this shape. It has a table for each of their fields.
    fn tables_of(
        &mut self,
        ty: &Ty,
        items: &[&Expr],
        shape: &[Value],
        span: Span,
    ) -> Option<Operand> {
        match ty {
            Ty::Scalar(element) if !element.is_wide() => {
                let values = items.iter().map(|item| constant(item, *element));
                let values = values
                    .collect::<Option<_>>()
                    .filter(|_| !items.is_empty())?;
                Some(self.new_table(shape, values, span))
            }
            Ty::Array { item, len } => {
                let count = usize::try_from((*len)?)
                    .ok()
                    .filter(|it| it.saturating_mul(items.len()) <= MOST_ENTRIES)?;
                let rows: Vec<_> = items
                    .iter()
                    .map(|it| parts(it, count))
                    .collect::<Option<_>>()?;
                let shape = [shape, &[Value::usize((*len)?)]].concat();
                self.tables_of(item, &rows.concat(), &shape, span)
            }
            Ty::Tuple(_) | Ty::Struct(_) | Ty::Option(_) | Ty::Result(..) => {
                let count = self.part_types(ty).len();
                let rows: Vec<_> = items
                    .iter()
                    .map(|it| parts(it, count))
                    .collect::<Option<_>>()?;
                let fields = self
                    .part_types(ty)
                    .into_iter()
                    .enumerate()
                    .map(|(position, ty)| {
                        let column: Vec<_> = rows.iter().map(|row| row[position]).collect();
                        self.tables_of(&ty, &column, shape, span)
                    });
                fields.collect::<Option<_>>().map(Operand::Parts)
            }
            _ => None,
        }
    }

    pub(super) fn is_table(&self, operand: &Operand) -> bool {
        (operand.view()).is_some_and(|view| self.tables.contains_key(&view.buffer()))
    }

    /// The element, if it is one of a table.
    pub(super) fn look_up(&mut self, element: &View) -> Option<Value> {
        let values = self.tables.get(&element.buffer())?;
        let (position, ty) = (self.symbols.offset(&element.element), values[0].ty());
        if let Some(position) = position.as_u64() {
            // Its check has failed, if there is no such element.
            return Some(
                values
                    .get(position as usize)
                    .map_or(Value::zero(ty), Value::clone),
            );
        }
        if values.iter().any(|it| it.as_const().is_none()) {
            let choose = |others: Value, (at, item): (u64, &Value)| {
                position.equals(&Value::usize(at)).select(item, &others)
            };
            let item = (1..).zip(&values[1..]).fold(values[0].clone(), choose);
            return Some(self.named("entry", item));
        }
        let table = stored(values);
        let stored_as = table.element;
        let lookup = Op::Lookup(self.symbols.table(table));
        let value = Value::apply(lookup, vec![position], stored_as).cast(ty);
        let value = bounded(value, values);
        Some(self.named("entry", value))
    }

    pub(super) fn copy_table(&mut self, to: &View, table: &View) {
        let copy = |this: &mut Self, position: Value| {
            let indices = position.delinearise(&table.extents);
            let value = this.load(&table.at(&indices));
            this.store(&to.at(&indices), value);
        };
        match count(&table.extents) {
            few @ ..=MOST_STORES => {
                (0..few).for_each(|position| copy(self, Value::usize(position)))
            }
            many => self.counted(Value::usize(many), copy),
        }
    }
}

/// Shows the prover the range of entries that could be indices. It knows nothing else of a table.
fn bounded(entry: Value, values: &[Value]) -> Value {
    let numbers = || values.iter().filter_map(Value::as_int);
    let (Some(least), Some(most)) = (numbers().min(), numbers().max()) else {
        return entry;
    };
    if least.abs().max(most.abs()) > LARGEST_INDEX {
        return entry;
    }
    let raised = entry.method(Method::Max, &[entry.like(least)]);
    raised.min(&entry.like(most))
}

fn constant(expr: &Expr, ty: Scalar) -> Option<Value> {
    match &expr.kind {
        ExprKind::Const(value) => Some(Value::constant(*value, ty)),
        ExprKind::Zeroed => Some(Value::zero(ty)),
        ExprKind::Unary(op @ UnOp::Neg, operand) => {
            Some(constant(operand, ty)?.unary(*op)).filter(|it| it.as_const().is_some())
        }
        _ => None,
    }
}

/// In the order of their positions.
fn parts(expr: &Expr, count: usize) -> Option<Vec<&Expr>> {
    let ExprKind::Aggregate(parts) = &expr.kind else {
        return matches!(expr.kind, ExprKind::Zeroed).then(|| vec![expr; count]);
    };
    let mut parts = Vec::from_iter(parts);
    sort_by_key(&mut parts, |part| part.position);
    Some(parts.into_iter().map(|part| &part.value).collect())
}

/// A 16-bit constant is rounded where it is used, so its table has the narrowest float that holds it as written.
fn stored(values: &[Value]) -> Table {
    let constants = || values.iter().filter_map(Value::as_const);
    let is_single = |it| matches!(it, Const::Float(x) if x.is_nan() || f64::from(x as f32) == x);
    let element = match values[0].ty() {
        ty if !ty.is_half() => ty,
        _ if constants().all(is_single) => Scalar::F32,
        _ => Scalar::F64,
    };
    Table {
        element,
        values: constants().map(|it| Value::constant(it, element)).collect(),
    }
}
