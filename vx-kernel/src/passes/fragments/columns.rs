//! The code for one row of tiles in fragments: its loops over the columns, and what they fold.

use std::collections::BTreeSet;

use proc_macro2::Span;

use super::edges::Edge;
use super::rows::{covers, is_counter};
use super::{Member, Obstacle, Rewriter};
use crate::analysis::accumulators::{Reduction, Unfit};
use crate::analysis::guards::{Guards, Invariants};
use crate::analysis::runs::Run;
use crate::ir::{
    Access, Arrangement, BufferId, Combiner, Effect, Holder, Instruction, Loop, Range, Reduce,
    ShuffleSource, Space, Stmt, Symbols, Value, Var, contains, counters, declared,
    rewrite_accesses, store_all, touched, walk,
};
use vx_program::scalar::Scalar;

pub(super) struct Row<'a, 'r> {
    pub rewriter: &'a mut Rewriter<'r>,
    /// The members that the loop uses, and the first of them.
    pub tiles: Vec<BufferId>,
    pub member: Member,
    /// Of the loop over the rows.
    pub counter: Var,
    pub holder: Holder,
    /// Of the row, in a lane's part.
    pub position: Vec<Value>,
    /// The variables that may differ from row to row.
    pub own: BTreeSet<Var>,
    pub span: Span,
    /// Then the race rule has shown that all its elements can run at once.
    pub has_two_axes: bool,
    pub can_fault: bool,
    pub touches: Vec<Touch>,
}

/// An access to memory.
pub(super) struct Touch {
    /// With a coordinate in place of the column.
    access: Access,
    effect: Effect,
    /// How many the loop around it goes over, if there is one.
    columns: Option<u64>,
}

impl Row<'_, '_> {
    fn symbols(&mut self) -> &mut Symbols {
        self.rewriter.symbols
    }

    fn obstacle(&self, why: &'static str) -> Obstacle {
        Obstacle::Use {
            tiles: self.tiles.clone(),
            span: self.span,
            why,
        }
    }

    /// With `is_uniform`, all the lanes of a subgroup run them together.
    pub fn stmts(&mut self, stmts: Vec<Stmt>, is_uniform: bool) -> Result<Vec<Stmt>, Obstacle> {
        let is_uniform = is_uniform && !stmts.iter().any(Stmt::jumps_out);
        let mut rewritten = Vec::new();
        for mut stmt in stmts {
            match (self.columns_of(&stmt), &stmt) {
                (Some(columns), Stmt::For(each)) => {
                    rewritten.extend(self.column_loop(each, columns, is_uniform)?)
                }
                (Some(columns), Stmt::Reduce(reduce)) => {
                    self.require_exchange(is_uniform)?;
                    rewritten.extend(self.reduce(reduce, columns)?)
                }
                _ if stmt.is_collective()
                    || matches!(stmt, Stmt::Atomic(_) | Stmt::Instruction(_)) =>
                {
                    let why = "a row of it has a routine, an atomic or a parallel loop that is not over its columns";
                    return Err(self.obstacle(why));
                }
                _ if stmt.bodies().is_empty() => rewritten.extend(self.of_the_row(stmt)?),
                _ => {
                    let varies = |value: &Value| value.any_var(&|var| self.own.contains(&var));
                    let is_uniform = is_uniform && !stmt.values().into_iter().any(varies);
                    for body in stmt.bodies_mut() {
                        *body = self.stmts(std::mem::take(body), is_uniform)?;
                    }
                    rewritten.push(stmt);
                }
            }
        }
        Ok(rewritten)
    }

    /// The width of a member whose columns the statement counts.
    fn columns_of(&self, stmt: &Stmt) -> Option<u64> {
        let counter = stmt.range()?.counter;
        let mut accesses = self.rewriter.accesses(stmt).into_iter();
        let counted =
            accesses.find(|it| matches!(&it.indices[..], [_, j] if is_counter(j, counter)))?;
        self.rewriter.members[&counted.buffer].columns
    }

    /// All that hold the row run it, but only one of them writes memory.
    fn of_the_row(&mut self, stmt: Stmt) -> Result<Vec<Stmt>, Obstacle> {
        let noted = self.touches.len();
        let stmts = self.own_elements(vec![stmt], None)?;
        if !self.touches[noted..].iter().any(|it| it.effect.writes()) {
            return Ok(stmts);
        }
        let zero = Value::usize(0);
        let first_column = self.holder.column(
            Arrangement::COLUMNS * self.member.arrangement.across,
            &[zero.clone(), zero.clone()],
        );
        Ok(Stmt::when(first_column.equals(&zero), stmts))
    }

    /// Makes each access to a member name the element of the lane's part, and notes those to memory.
    fn own_elements(
        &mut self,
        mut stmts: Vec<Stmt>,
        column: Option<Column>,
    ) -> Result<Vec<Stmt>, Obstacle> {
        let mut accesses = Vec::new();
        walk(&stmts, &mut |stmt| {
            let is_atomic = matches!(stmt, Stmt::Atomic(_));
            accesses.extend((stmt.accesses().into_iter()).map(|it| (it, is_atomic)))
        });
        for ((access, effect), is_atomic) in accesses {
            if let Some(member) = self.rewriter.members.get(&access.buffer) {
                let is_own = |index: &Value| {
                    column.is_some_and(|it| {
                        is_counter(index, it.counter) && Some(it.count) == member.columns
                    })
                };
                if is_atomic || !access.indices[1..].iter().all(is_own) {
                    let why = "this is not the column of a loop over its columns, from left to right in steps of 1";
                    return Err(Obstacle::at(access, why));
                }
            } else if self.rewriter.symbols[access.buffer].space.is_memory() {
                let is_column =
                    |value: &Value| column.is_some_and(|it| is_counter(value, it.counter));
                let any_column = |value: &Value| Value::coordinate(0).cast(value.ty());
                self.touches.push(Touch {
                    access: access.rewrite(&|it| is_column(it).then(|| any_column(it))),
                    effect,
                    columns: column.map(|it| it.count),
                });
            }
        }
        rewrite_accesses(&mut stmts, &|access| {
            let is_matrix = self.rewriter.members.get(&access.buffer)?.columns.is_some();
            let of_column = column.filter(|_| is_matrix).map(|it| it.position);
            let position = [&self.position[..], of_column.unwrap_or_default()].concat();
            Some(Access::new(access.buffer, position))
        });
        Ok(stmts)
    }

    /// The iteration for the column at this position of the lane's part.
    fn iteration(
        &mut self,
        range: &Range,
        body: &[Stmt],
        count: u64,
        position: &[Value],
    ) -> Result<Vec<Stmt>, Obstacle> {
        let counter = range.counter;
        let index = self.holder.column(count, position);
        let row = |var| (var == self.counter).then(|| 0..=i128::from(self.member.rows) - 1);
        let Some(is_run) = covers(range, count, &index, &row) else {
            let why = "a loop over its columns could reach outside them, which `.max(0)` and `.min(WIDTH)` on its ends would rule out";
            return Err(self.obstacle(why));
        };
        if contains(body, &Stmt::is_collective) || body.iter().any(Stmt::jumps_out) {
            return Err(self.obstacle("a loop over its columns holds a routine, or is left early"));
        }
        let column = Column {
            counter,
            count,
            position,
        };
        let body = self.own_elements(body.to_vec(), Some(column))?;
        let body = (self.symbols()).instantiate(&body, [(counter, index.cast(counter.ty))]);
        Ok(Stmt::when(is_run, body))
    }

    /// The loops over a lane's pairs of columns, and over the two of a pair.
    fn column_rounds(&mut self, count: u64) -> Vec<Range> {
        let rounds = [self.member.arrangement.octets(count), 2].map(Value::usize);
        self.symbols().ranges("column", &rounds)
    }

    /// Neighbours stand in a loop of two, whose accesses are then merged.
    fn all_columns(
        &mut self,
        range: &Range,
        body: &[Stmt],
        count: u64,
    ) -> Result<Vec<Stmt>, Obstacle> {
        let rounds = self.column_rounds(count);
        let body = self.iteration(range, body, count, &counters(&rounds))?;
        Ok(Stmt::nest(&rounds, body))
    }

    /// Each element has its own guard, so neighbours are written out.
    fn ragged_columns(&mut self, each: &Loop, count: u64) -> Result<Vec<Stmt>, Obstacle> {
        let rounds = self.column_rounds(count);
        let position = counters(&rounds);
        let in_pairs = |body: Vec<Stmt>, symbols: &mut Symbols| {
            let neighbour = |it| [(rounds[1].counter, Value::usize(it))];
            let both = [0, 1].map(|it| symbols.instantiate(&body, neighbour(it)));
            Stmt::nest(&rounds[..1], both.concat())
        };
        let Some(edge) = Edge::of(each, count) else {
            let body = self.iteration(&each.range, &each.body, count, &position)?;
            return Ok(in_pairs(body, self.symbols()));
        };
        // LLVM would take the room apart again.
        let result = self.symbols().var("room", Scalar::Usize);
        let value = edge.room(&self.holder.column(count, &[0, 0].map(Value::usize)));
        let past = (position[0].times(&Value::usize(Arrangement::COLUMNS))).plus(&position[1]);
        let [room, past] = [result.into(), past].map(|it| it.cast(Scalar::U32));
        // With a jump in place of guards, the later elements can reuse the first one's address.
        let done = self.symbols().label();
        let mut body = Stmt::when(room.at_most(&past), vec![Stmt::Break(done)]);
        body.extend(self.iteration(&each.range, edge.body, count, &position)?);
        Ok(vec![
            Instruction::Opaque { result, value }.into(),
            Stmt::Block(done, in_pairs(body, self.symbols())),
        ])
    }

    /// A row that lies wholly inside its tensors is tested once, and not at each column.
    fn independent_columns(&mut self, each: &Loop, count: u64) -> Result<Vec<Stmt>, Obstacle> {
        let (guards, inside) = Guards::of(each, Run::of(&each.range), Invariants::Assumed);
        let is_tensor = |buffer: &BufferId| self.rewriter.symbols[*buffer].space == Space::Global;
        if guards.conditions.is_empty()
            || each.range.constant_extent() != Some(count)
            || !touched(&each.body, |_| true).iter().any(is_tensor)
        {
            return self.all_columns(&each.range, &each.body, count);
        }
        let at_an_edge = self.ragged_columns(each, count)?;
        let inside = self.all_columns(&each.range, &inside, count)?;
        Ok(Stmt::branch(
            Value::all(guards.conditions),
            inside,
            at_an_edge,
        ))
    }

    /// What the iterations write that is not their own, nor memory, nor an element in their column.
    fn carried(&self, body: &[Stmt]) -> BTreeSet<BufferId> {
        let mut written = &touched(body, Effect::writes) - &declared(body);
        written.retain(|buffer| match self.rewriter.members.get(buffer) {
            Some(member) => member.columns.is_none(),
            None => !self.rewriter.symbols[*buffer].space.is_memory(),
        });
        written
    }

    fn column_loop(
        &mut self,
        each: &Loop,
        count: u64,
        is_uniform: bool,
    ) -> Result<Vec<Stmt>, Obstacle> {
        if self.carried(&each.body).is_empty() {
            // A mask's range is empty in most rows, which one test then spares those of the columns.
            let has_any = each.range.start.below(&each.range.end);
            return Ok(Stmt::when(has_any, self.independent_columns(each, count)?));
        }
        let depends = "an iteration over its columns needs what the one before has left";
        let reduction = Reduction::of(each, self.symbols()).map_err(|unfit| match unfit {
            Unfit::Ordered(_) => self.obstacle(
                "a sum of floats along its rows must keep its order, since the loop is not `#[unordered]`",
            ),
            _ => self.obstacle(depends),
        })?;
        let cells = reduction.cells();
        if !self
            .carried(&reduction.body)
            .iter()
            .all(|it| cells.contains(it))
        {
            return Err(self.obstacle(depends));
        }
        self.require_exchange(is_uniform)?;

        let combiner = reduction.combiner(self.symbols());
        let mut stmts: Vec<Stmt> = cells.iter().copied().map(Stmt::Declare).collect();
        stmts.extend(store_all(&cells, &[], &combiner.identity));
        let number = Value::from(each.range.counter).cast(Scalar::Usize);
        let body = [
            &[Stmt::Let(reduction.position, number)],
            &reduction.body[..],
        ]
        .concat();
        stmts.extend(self.all_columns(&each.range, &body, count)?);
        let mut totals = self.symbols().load_all(&cells, &[], &mut stmts);
        // This combiner commutes, so all four lanes get the same.
        for bits in [1, 2] {
            totals = self.take_in(&combiner, &totals, bits, &mut stmts);
        }
        let assign = reduction.assign(&totals, self.symbols());
        stmts.extend(self.stmts(assign, false)?);
        Ok(stmts)
    }

    /// The lanes of a row are about to shuffle.
    fn require_exchange(&self, is_uniform: bool) -> Result<(), Obstacle> {
        if self.can_fault {
            return Err(self.obstacle("a row of it is folded in a loop that can fault"));
        }
        if !is_uniform {
            return Err(
                self.obstacle("a row of it is folded under a condition that differs between rows")
            );
        }
        self.member.require_whole_rows()
    }

    fn shuffled(
        &mut self,
        source: ShuffleSource,
        tuple: &[Value],
        stmts: &mut Vec<Stmt>,
    ) -> Vec<Value> {
        let shuffle = |value: &Value| {
            let result = self.symbols().var("shuffled", value.ty());
            let (source, value) = (source.clone(), value.clone());
            stmts.push(
                Instruction::Shuffle {
                    source,
                    result,
                    value,
                }
                .into(),
            );
            result.into()
        };
        tuple.iter().map(shuffle).collect()
    }

    /// Combines a tuple with that of the lane whose number differs by these bits.
    fn take_in(
        &mut self,
        combiner: &Combiner,
        tuple: &[Value],
        bits: u32,
        stmts: &mut Vec<Stmt>,
    ) -> Vec<Value> {
        let other = self.shuffled(ShuffleSource::Xor(bits), tuple, stmts);
        combiner.apply(tuple, &other, self.symbols(), stmts)
    }

    /// A subgroup's reduction, in its own order. Each lane of the row stands in for 8 of those 32.
    fn reduce(&mut self, reduce: &Reduce, count: u64) -> Result<Vec<Stmt>, Obstacle> {
        const OCTETS: u64 = 4;
        let Reduce {
            accumulators,
            combiner,
            ..
        } = reduce;
        if combiner
            .body
            .iter()
            .any(|it| !self.rewriter.accesses(it).is_empty())
        {
            return Err(self.obstacle("a combiner reads it"));
        }
        let mut stmts = Vec::new();
        let mut neighbours = Vec::new();
        for neighbour in 0..2 {
            let mut partials = Vec::new();
            for first in 0..OCTETS {
                stmts.extend(store_all(accumulators, &[], &combiner.identity));
                for octet in (first..count / Arrangement::COLUMNS).step_by(OCTETS as usize) {
                    let position = [octet, neighbour].map(Value::usize);
                    stmts.extend(self.iteration(&reduce.range, &reduce.body, count, &position)?);
                }
                partials.push(self.symbols().load_all(accumulators, &[], &mut stmts));
            }
            for (left, right) in [(0, 2), (1, 3), (0, 1)] {
                partials[left] = combiner.apply(
                    &partials[left],
                    &partials[right],
                    self.symbols(),
                    &mut stmts,
                );
            }
            let half = self.take_in(combiner, &partials[0], 2, &mut stmts);
            neighbours.push(self.take_in(combiner, &half, 1, &mut stmts));
        }
        let folded = combiner.apply(&neighbours[0], &neighbours[1], self.symbols(), &mut stmts);
        // Only the row's first lane has met the operands in their order.
        let first = self.holder.lane.minus(&self.holder.in_quad());
        let folded = self.shuffled(
            ShuffleSource::Lane(first.cast(Scalar::U32)),
            &folded,
            &mut stmts,
        );
        let results = reduce.results.iter().zip(folded);
        stmts.extend(results.map(|(result, value)| Stmt::Let(*result, value)));
        Ok(stmts)
    }

    /// What one lane did in order, several now do at once, so no two may meet in memory.
    pub fn require_one_lane_for_each_element(&self) -> Result<(), Obstacle> {
        let column = Value::coordinate(0);
        let tells_the_column = |index: &Value| {
            index.stride(&column).is_some_and(|stride| stride != 0)
                && !index.any_var(&|var| self.own.contains(&var))
        };
        let is_apart = |write: &Touch, other: &Touch| match (write.columns, other.columns) {
            (None, None) => other.effect == Effect::Write,
            _ if self.has_two_axes => true,
            _ => {
                (write.columns, &write.access.indices) == (other.columns, &other.access.indices)
                    && write.access.indices.iter().any(tells_the_column)
            }
        };
        for write in self.touches.iter().filter(|it| it.effect.writes()) {
            let mut others =
                (self.touches.iter()).filter(|it| it.access.buffer == write.access.buffer);
            if !others.all(|other| is_apart(write, other)) {
                let why =
                    "the lanes that share a row of it could meet in memory that the loop writes";
                return Err(self.obstacle(why));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Column<'p> {
    counter: Var,
    count: u64,
    position: &'p [Value],
}
