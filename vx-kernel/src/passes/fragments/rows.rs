//! A parallel loop over the rows of tiles in fragments. The four lanes that hold a row all run its
//! iteration, and share out the loops over its columns.

use std::collections::BTreeSet;

use super::columns::Row;
use super::{Obstacle, Rewriter};
use crate::analysis::indices::Bounds;
use crate::ir::{
    Access, Across, DivMod, Holder, Loop, Name, Op, Range, Stmt, TileKind, TileOp, Value, Var,
    contains, counters, rewrite_values, walk,
};
use crate::target::SUBGROUP_WIDTH;
use vx_program::scalar::Scalar;

/// Through casts that keep any index of a tile.
pub fn is_counter(index: &Value, counter: Var) -> bool {
    match index.without_widening().as_apply() {
        Some((Op::Cast, [inner])) if index.ty().is_int() && inner.ty().is_int() => {
            index.without_widening().ty().bits() >= 32 && is_counter(inner, counter)
        }
        _ => index.without_widening().as_var() == Some(counter),
    }
}

/// Whether a range has this index of an axis. `None` if it may also have one outside the axis.
pub fn covers(
    range: &Range,
    extent: u64,
    index: &Value,
    known: &dyn Fn(Var) -> Option<Bounds>,
) -> Option<Value> {
    let ty = range.counter.ty;
    let is_from_zero = range.start.as_int() == Some(0);
    let is_inside = *range.start.bounds(known).start() >= 0
        && *range.end.bounds(known).end() <= extent.into()
        && ty.range().contains(&extent.into());
    let index = index.cast(ty);
    is_inside.then(|| {
        let is_begun = Value::from(is_from_zero).or(&range.start.at_most(&index));
        is_begun.and(&Value::from(range.end.as_u64() == Some(extent)).or(&index.below(&range.end)))
    })
}

fn across_lanes(range: Range, body: Vec<Stmt>, like: &Access) -> Loop {
    Loop {
        span: like.span,
        ..Loop::new(range, Some(Across::Lanes(1)), body)
    }
}

impl Rewriter<'_> {
    /// A routine that treats each element on its own.
    pub(super) fn as_loops(&mut self, op: &TileOp, first: &Access) -> Result<Loop, Obstacle> {
        use TileKind::{Copy, Fill, ScaleRows};
        let extents = &op.target().extents;
        if !matches!(op.kind, Copy { .. } | Fill { .. } | ScaleRows { .. }) || extents.len() > 2 {
            return Err(Obstacle::at(first, "this routine needs it in memory"));
        }
        let mut ranges = self.symbols.ranges("element", extents);
        let mut body = op.element(&counters(&ranges), self.symbols);
        let outer = ranges.remove(0);
        if let Some(inner) = ranges.pop() {
            body = vec![Stmt::For(across_lanes(inner, body, first))];
        }
        Ok(across_lanes(outer, body, first))
    }

    pub(super) fn row_loop(&mut self, each: &Loop, first: &Access) -> Result<Stmt, Obstacle> {
        let each = self.rows_outermost(each);
        let whole = Stmt::For(each.clone());
        let accesses = self.accesses(&whole);
        let member = self.members[&first.buffer];
        let subgroups = Value::usize(member.arrangement.subgroups());
        let subgroups = self.symbols.range("subgroup", subgroups);
        let lanes = (self.symbols).range("lane", Value::usize(SUBGROUP_WIDTH.into()));
        let rounds = self.symbols.ranges("row", &member.part()[..2]);
        let holder = Holder {
            arrangement: member.arrangement,
            subgroup: subgroups.counter.into(),
            lane: lanes.counter.into(),
        };
        let index = holder.row(&counters(&rounds));

        let why = "this does not take each row where it lies, as a parallel loop over its rows or a copy of all of it does";
        let is_foreign = |access: &&Access| !is_counter(&access.indices[0], each.range.counter);
        let is_taller = |access: &&Access| self.members[&access.buffer].rows != member.rows;
        let odd = accesses.iter().find(is_foreign);
        if let Some(access) = odd.or(accesses.iter().find(is_taller)) {
            return Err(Obstacle::at(access, why));
        }
        let is_run =
            covers(&each.range, member.rows, &index, &|_| None).ok_or(Obstacle::at(first, why))?;

        let mut own = BTreeSet::from([each.range.counter]);
        walk(&each.body, &mut |stmt| {
            own.extend(stmt.results().iter().chain(stmt.parameters()))
        });
        let mut row = Row {
            tiles: accesses.iter().map(|it| it.buffer).collect(),
            member,
            counter: each.range.counter,
            holder,
            position: counters(&rounds),
            own,
            span: each.span,
            has_two_axes: whole.is_lane_loop() && each.lane_axes().len() == 2,
            can_fault: contains(&each.body, &Stmt::is_check),
            touches: Vec::new(),
            rewriter: self,
        };
        let body = row.stmts(each.body.clone(), is_run.as_bool() == Some(true))?;
        row.require_one_lane_for_each_element()?;

        let counter = each.range.counter;
        let body = (self.symbols).instantiate(&body, [(counter, index.cast(counter.ty))]);
        let body = Stmt::nest(&rounds, Stmt::when(is_run, body));
        let width = Across::Subgroups(member.arrangement.subgroups() as u32);
        let lanes = Stmt::across_lanes(lanes, SUBGROUP_WIDTH, body);
        Ok(Stmt::For(Loop::new(subgroups, Some(width), vec![lanes])))
    }

    /// Turns lanes that go down the columns, or through all the elements, into two axes in order.
    fn rows_outermost(&mut self, each: &Loop) -> Loop {
        let whole = Stmt::For(each.clone());
        let accesses = self.accesses(&whole);
        let Some((access, [row, column])) = (accesses.iter())
            .find_map(|it| Some((it, <&[Value; 2]>::try_from(&it.indices[..]).ok()?)))
            .filter(|_| whole.is_lane_loop())
        else {
            return each.clone();
        };
        let counter = each.range.counter;
        if let [only @ Stmt::For(inner)] = &each.body[..]
            && each.lane_axes().len() == 2
            && !only.uses().contains(&Name::Var(counter))
            && is_counter(row, inner.range.counter)
            && is_counter(column, counter)
        {
            let columns = across_lanes(each.range.clone(), inner.body.clone(), access);
            return across_lanes(inner.range.clone(), vec![Stmt::For(columns)], access);
        }
        let member = self.members[&access.buffer];
        let (height, width) = (member.rows, member.columns.unwrap_or(1));
        let part = |value: &Value| {
            let (whole, part) = value.as_part();
            is_counter(whole, counter).then_some(part)
        };
        if each.range.constant_extent() != Some(height * width)
            || each.lane_axes().len() > 1
            || part(row) != Some(DivMod::Quotient(width))
        {
            return each.clone();
        }
        let [rows, columns] =
            [height, width].map(|extent| self.symbols.range("element", Value::usize(extent)));
        let [i, j] = [&rows, &columns].map(|range| Value::from(range.counter));
        let mut body = each.body.clone();
        rewrite_values(&mut body, &|value| {
            let index = match part(value)? {
                DivMod::Quotient(by) if by == width => i.clone(),
                DivMod::Remainder(by) if by == width => j.clone(),
                DivMod::Whole => i.times(&columns.end).plus(&j),
                _ => return None,
            };
            Some(index.cast(value.ty())).filter(|_| value.ty() != Scalar::Bool)
        });
        let columns = across_lanes(columns, body, access);
        across_lanes(rows, vec![Stmt::For(columns)], access)
    }
}
