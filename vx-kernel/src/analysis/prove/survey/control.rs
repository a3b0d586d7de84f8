//! Branches, loops and jumps: what holds inside them, and what mutable scalars hold after them.

use super::{Iterations, Walker};
use crate::analysis::prove::atoms::Meaning;
use crate::analysis::prove::integers::Origin;
use crate::analysis::prove::knowledge::Role;
use crate::analysis::prove::memory::Cells;
use crate::analysis::prove::predicate::Predicate;
use crate::ir::{BufferId, If, Label, Loop, Range, Stmt, Value, contains, declared, size};
use vx_program::scalar::Scalar;

/// How many jumps out of one statement are told apart.
const MOST_EXITS: usize = 8;
/// Past this many known mutable scalars, a jump forgets them.
const MOST_CELLS: usize = 32;

/// In statements.
const MOST_UNROLLED: i128 = 128;

pub struct Exit {
    to: Label,
    /// When it is taken, given that the statement which is being walked is reached.
    condition: Value,
    cells: Cells,
}

impl Walker {
    pub(super) fn stmts(&mut self, stmts: &[Stmt]) {
        let mut is_reached = Value::from(true);
        for (position, stmt) in stmts.iter().enumerate() {
            let first = self.exits.len();
            self.stmt(stmt, stmts.get(position + 1));
            let goes_on = match &self.exits[first..] {
                [] => continue,
                exits if exits.len() > MOST_EXITS => self.unfollowed(),
                exits => Value::all(exits.iter().map(|exit| exit.condition.not())),
            };
            self.only_if(first, &is_reached);
            self.suppose(&goes_on);
            is_reached = self.named(is_reached.and(&goes_on));
        }
    }

    pub(super) fn control(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::If(branch) => self.branch(branch, &self.cells_of(stmt)),
            Stmt::Block(label, body) => self.block(*label, body, &self.cells_of(stmt)),
            Stmt::Break(label) => self.exits.push(Exit {
                to: *label,
                condition: true.into(),
                cells: match self.memory.cells.len() {
                    ..=MOST_CELLS => self.memory.cells.clone(),
                    _ => Cells::new(),
                },
            }),
            _ if stmt.bodies().is_empty() => {}
            Stmt::For(each) if let Some(values) = self.short_course(each) => {
                let changed = self.cells_of(stmt);
                let before = self.memory.known(&changed);
                self.repeated(stmt);
                if before.len() < changed.len() {
                    return;
                }
                self.memory.restore(&changed, before);
                for value in values {
                    let counter = each.range.counter;
                    let bound = [(counter, Value::int(value, counter.ty))];
                    let body = self.symbols.instantiate(&each.body, bound);
                    self.relevant.extend(body.iter().flat_map(Stmt::names));
                    self.stmts(&body);
                }
            }
            _ => self.repeated(stmt),
        }
    }

    /// The counter's values, if the loop is short and only computes scalars, as one that reverses bits does.
    ///
    /// What it leaves in them is found by running through its iterations.
    fn short_course(&self, each: &Loop) -> Option<std::ops::Range<i128>> {
        let values = each.range.start.as_int()?..each.range.end.as_int()?;
        let does_more = |stmt: &Stmt| match stmt {
            Stmt::Let(..) | Stmt::If(_) => false,
            Stmt::Load(_, cell) | Stmt::Store(cell, _) => !self.is_followed(cell.buffer),
            _ => true,
        };
        let is_short = (values.end - values.start).max(0) * i128::from(size(&each.body).max(1))
            <= MOST_UNROLLED;
        (is_short && !contains(&each.body, &does_more)).then_some(values)
    }

    /// A loop, or anything else whose bodies may run any number of times.
    fn repeated(&mut self, stmt: &Stmt) {
        let changed = &stmt.written() | &declared(std::slice::from_ref(stmt));
        let (first, depth) = (self.exits.len(), self.counters.len());
        let mut bodies = stmt.bodies().into_iter();
        if let Some(range) = stmt.range()
            && let Some(body) = bodies.next()
        {
            self.counted(range, |this| {
                this.memory.forget(changed.iter().copied(), depth + 1);
                if stmt.jumps_out() {
                    let is_first = Value::from(range.counter).equals(&range.start);
                    let has_gone_on = is_first.or(&this.unfollowed());
                    let predicate = this.integers.predicate(&has_gone_on);
                    this.integers.knowledge.suppose(predicate, Role::Range);
                }
                this.stmts(body);
            });
            // Each lane of an inner axis computes that axis's range, while others may be in its body.
            if let (Stmt::For(each), true) = (stmt, stmt.is_lane_loop())
                && let Some(inner) = each.lane_axes().get(1)
                && let start = self.found.loops[&range.counter].references.start
                && let Some(inner) = self.found.loops.get_mut(&inner.range.counter)
            {
                inner.references.start = start;
            }
        }
        self.counters.push(None);
        let counted = usize::from(stmt.range().is_some());
        for var in stmt.parameters().into_iter().skip(counted) {
            self.data(*var);
        }
        for body in bodies {
            self.memory.forget(changed.iter().copied(), depth + 1);
            self.scope(true, |this| this.stmts(body));
        }
        self.counters.pop();
        self.memory.forget(changed, depth);
        for position in first..self.exits.len() {
            self.exits[position].condition = self.unfollowed();
            self.exits[position].cells.clear();
        }
    }

    pub(super) fn counted(&mut self, range: &Range, body: impl FnOnce(&mut Self)) {
        let var = range.counter;
        let first = self.integers.exact(&range.start);
        let end = self.integers.exact(&range.end);
        let last = end.offset(-1).unwrap_or(end);
        self.counters.push(Some(var));
        let meaning = Meaning::Counter(var, first.clone(), last.clone());
        let counter = (self.integers.knowledge.atoms).at_depth(meaning, self.counters.len());
        self.integers.define_as(var, counter.into());

        let start = self.found.references.len();
        let iterations = Iterations {
            counter,
            variable: (var, counter.into()),
            references: start..start,
        };
        self.found.loops.insert(var, iterations);
        self.scope(false, |this| {
            let inside = [
                Predicate::at_most(&first, &counter.into()),
                Predicate::at_most(&counter.into(), &last),
            ];
            (this.integers.knowledge).suppose(Predicate::all(inside), Role::Range);
            body(this);
        });
        self.counters.pop();
        if let Some(iterations) = self.found.loops.get_mut(&var) {
            iterations.references.end = self.found.references.len();
        }
    }

    fn branch(&mut self, branch: &If, changed: &[BufferId]) {
        let before = self.memory.known(changed);
        // The facts about its atoms then outlast the arms.
        self.integers.predicate(&branch.condition);
        let arms = [
            (branch.condition.clone(), &branch.then),
            (branch.condition.not(), &branch.otherwise),
        ];
        let [then, otherwise] = arms.map(|(condition, body)| {
            let first = self.exits.len();
            self.memory.restore(changed, before.clone());
            if !body.is_empty() {
                self.provided(&condition, |this| this.stmts(body));
            }
            self.only_if(first, &condition);
            ends(body).then(|| self.memory.known(changed))
        });
        let after = self.either(&branch.condition, then, otherwise);
        self.memory.restore(changed, after.unwrap_or_default());
    }

    fn block(&mut self, label: Label, body: &[Stmt], changed: &[BufferId]) {
        let first = self.exits.len();
        self.scope(true, |this| this.stmts(body));
        let landed: Vec<Exit> = (self.exits.extract_if(first.., |it| it.to == label)).collect();
        let mut after = ends(body).then(|| self.memory.known(changed));
        if landed.len() > MOST_EXITS {
            return self.memory.restore(changed, Cells::new());
        }
        for mut exit in landed.into_iter().rev() {
            exit.cells.retain(|cell, _| changed.contains(cell));
            after = self.either(&exit.condition, Some(exit.cells), after);
        }
        self.memory.restore(changed, after.unwrap_or_default());
    }

    /// Where two ways meet. `None` is a way that does not get here.
    fn either(&mut self, test: &Value, a: Option<Cells>, b: Option<Cells>) -> Option<Cells> {
        let (Some(a), Some(b)) = (&a, &b) else {
            return a.or(b);
        };
        let mut cells = Cells::new();
        for (cell, a) in a {
            match b.get(cell) {
                Some(b) if a == b => cells.insert(*cell, a.clone()),
                Some(b) => cells.insert(*cell, self.named(test.select(a, b))),
                None => continue,
            };
        }
        Some(cells)
    }

    pub(super) fn provided(&mut self, condition: &Value, walk: impl FnOnce(&mut Self)) {
        self.scope(true, |this| {
            this.suppose(condition);
            walk(this);
        });
    }

    fn suppose(&mut self, condition: &Value) {
        let predicate = self.integers.predicate(condition);
        self.integers.knowledge.suppose(predicate, Role::Branch);
    }

    fn scope(&mut self, conditional: bool, walk: impl FnOnce(&mut Self)) {
        let (mark, was_conditional) = (self.integers.knowledge.mark(), self.conditional);
        self.conditional |= conditional;
        walk(self);
        self.integers.knowledge.reset(mark);
        self.conditional = was_conditional;
    }

    /// Adds a condition to the exits from this position on.
    fn only_if(&mut self, first: usize, condition: &Value) {
        for position in first..self.exits.len() {
            let both = condition.and(&self.exits[position].condition);
            self.exits[position].condition = self.named(both);
        }
    }

    /// A condition about which nothing is known.
    fn unfollowed(&mut self) -> Value {
        let var = self.symbols.var("unfollowed", Scalar::Bool);
        let origin = Origin {
            depth: self.counters.len(),
            is_data: false,
        };
        self.integers.define_unknown(var, origin);
        var.into()
    }

    /// The mutable scalars that a statement may change.
    fn cells_of(&self, stmt: &Stmt) -> Vec<BufferId> {
        let written = stmt.written().into_iter();
        written.filter(|it| self.is_followed(*it)).collect()
    }
}

/// Whether running the statements may come to their end.
fn ends(body: &[Stmt]) -> bool {
    !body.iter().any(|stmt| matches!(stmt, Stmt::Break(_)))
}
