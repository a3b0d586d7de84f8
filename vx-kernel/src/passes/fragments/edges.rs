//! A row of fragments at a tensor's edge. The lane finds once how far it may go, so that each of its
//! elements takes one comparison with a constant.

use crate::ir::{Loop, Stmt, Value};
use vx_program::scalar::{BinOp, Method, Scalar};

/// A loop over columns that runs `body` where `is_inside & (first + column < extent)`.
pub struct Edge<'l> {
    pub body: &'l [Stmt],
    is_inside: Value,
    first: &'l Value,
    extent: &'l Value,
    columns: u64,
}

impl<'l> Edge<'l> {
    pub fn of(each: &'l Loop, columns: u64) -> Option<Self> {
        let [Stmt::If(branch)] = &each.body[..] else {
            return None;
        };
        let column = each.range.counter;
        let (mut pending, mut of_column, mut others) = (vec![&branch.condition], vec![], vec![]);
        while let Some(test) = pending.pop() {
            match test.as_binary() {
                _ if !test.mentions(column) => others.push(test.clone()),
                Some((BinOp::And, a, b)) => pending.extend([a, b]),
                comparison => of_column.push(comparison?),
            }
        }
        let [(BinOp::Lt, index, extent)] = of_column[..] else {
            return None;
        };
        let (BinOp::Add, first, offset) = index.as_binary()? else {
            return None;
        };
        // From a multiple of a power of two, a shorter row cannot wrap.
        let is_aligned = first.multiple_of(columns.next_power_of_two(), &|_| false)?;
        let is_edge = branch.otherwise.is_empty()
            && column.ty == Scalar::Usize
            && offset.as_var() == Some(column)
            && !first.mentions(column)
            && !extent.mentions(column)
            && is_aligned.as_bool() == Some(true);
        is_edge.then(|| Self {
            body: &branch.then,
            is_inside: Value::all(others),
            first,
            extent,
            columns,
        })
    }

    /// How many columns from this one on lie inside, up to the width of the row.
    pub fn room(&self, column: &Value) -> Value {
        let rest = (self.extent).method(Method::SaturatingSub, &[self.first.plus(column)]);
        let rest = rest.min(&Value::usize(self.columns));
        self.is_inside.select(&rest, &rest.like(0))
    }
}
