//! One walk over a kernel, which tries to prove its checks and records its accesses for the race rule.

mod control;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use super::atoms::{Meaning, Source};
use super::integers::{Integers, Origin};
use super::knowledge::{Knowledge, Path, Purpose, Role};
use super::memory::Memory;
use super::predicate::Predicate;
use super::slice;
use super::slots::{Slot, slots, slots_fit};
use super::solver::{Fact, Premises};
use crate::analysis::affine::{Affine, Atom};
use crate::ir::{
    Access, Atomic, BufferId, Check, Effect, Name, Param, Phase, SiteId, SiteKind, Stmt, Symbols,
    TileKind, Value, Var, View, contains, touched,
};
use control::Exit;

/// An access to memory that the kernel writes somewhere.
pub struct Reference {
    pub access: Access,
    pub effect: Effect,
    pub indices: Vec<Affine>,
    /// `None` unless it only stores, and could do so atomically.
    pub stores: Option<Stored>,
    /// What is known there about the indices and the loops around them.
    pub facts: Vec<Fact>,
    pub guards: Vec<Rc<Predicate>>,
    /// All that leads to it. A witness must meet this, but no proof may use it.
    pub path: Path,
}

#[derive(Clone, PartialEq)]
pub struct Stored {
    /// With the depth of the innermost loop in which it changes. A copy has no one value.
    value: Option<(Value, usize)>,
}

impl Stored {
    /// Its value, if that is the same throughout a loop at this depth.
    pub fn invariant(&self, depth: usize) -> Option<&Value> {
        let (value, changes_at) = self.value.as_ref()?;
        (*changes_at < depth).then_some(value)
    }
}

impl Reference {
    /// Whether what keeps its indices apart from others does the same for those of `other`.
    pub fn covers(&self, other: &Reference) -> bool {
        self.indices == other.indices
            && self.facts.iter().all(|fact| other.facts.contains(fact))
            && self.guards.iter().all(|guard| other.guards.contains(guard))
    }
}

pub struct Iterations {
    pub counter: Atom,
    /// The loop's variable in the source.
    pub variable: (Var, Affine),
    /// The references inside the loop, and those in the range of an inner axis of lanes.
    pub references: std::ops::Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Proof {
    Always,
    /// Under assumptions that the host tests.
    AtLaunch,
}

/// An index that is out of range whenever the kernel runs.
pub struct CertainFault {
    pub site: SiteId,
    pub index: i128,
    pub extent: i128,
}

#[derive(Default)]
pub struct Survey {
    pub knowledge: Knowledge,
    pub references: Vec<Reference>,
    /// By the loop's counter.
    pub loops: HashMap<Var, Iterations>,
    /// Of the checks that hold.
    pub proofs: HashMap<SiteId, Proof>,
    /// What the proofs at the launch rest on.
    pub unchecked: Premises,
    pub certain_faults: Vec<CertainFault>,
    pub slots: Vec<Slot>,
}

/// Of a kernel as it is built, in which each check has a site of its own.
pub fn survey(phase: &Phase) -> Survey {
    let mut written = touched(&phase.body, Effect::writes);
    let is_plain = !contains(&phase.body, &Stmt::is_across);
    written.retain(|buffer| {
        let buffer = &phase.symbols[*buffer];
        buffer.space.is_memory() || is_plain && !buffer.shape.is_empty()
    });
    let mut walker = Walker {
        symbols: phase.symbols.clone(),
        written,
        relevant: slice::relevant(&phase.body),
        ..Walker::default()
    };
    walker.inputs(&phase.params);
    walker.stmts(&phase.body);
    Survey {
        knowledge: walker.integers.knowledge,
        ..walker.found
    }
}

#[derive(Default)]
struct Walker {
    /// With the walker's own variables, which name what mutable scalars hold.
    symbols: Symbols,
    written: BTreeSet<BufferId>,
    relevant: HashSet<Name>,
    integers: Integers,
    memory: Memory,
    /// Of the loops around this point; `None` for one that does not count.
    counters: Vec<Option<Var>>,
    /// Whether an iteration of those loops may miss this point.
    conditional: bool,
    /// The jumps that have not landed yet.
    exits: Vec<Exit>,
    found: Survey,
}

impl Walker {
    fn inputs(&mut self, params: &[Param]) {
        let scalars = params.iter().filter_map(Param::scalar);
        for var in scalars.clone().filter(|var| var.ty.is_int()) {
            self.input(var, Meaning::Input(var));
        }
        for buffer in params.iter().filter_map(Param::buffer) {
            for var in self.symbols[buffer]
                .shape
                .clone()
                .iter()
                .filter_map(Value::as_var)
            {
                self.input(var, Meaning::Extent(var));
            }
        }
        for var in scalars.filter(|var| !var.ty.is_int()) {
            self.data(var);
        }
    }

    fn input(&mut self, var: Var, meaning: Meaning) {
        let atom = self.integers.knowledge.atoms.derived(meaning);
        self.integers.define_as(var, atom);
    }

    /// Of a variable that may hold anything, in any iteration.
    fn data(&mut self, var: Var) {
        let origin = Origin {
            depth: self.counters.len(),
            is_data: true,
        };
        self.integers.define_unknown(var, origin);
    }

    fn stmt(&mut self, stmt: &Stmt, next: Option<&Stmt>) {
        if stmt.element().is_some() {
            for (access, effect) in stmt.accesses() {
                let stores = self.stored(stmt);
                self.reference(access, effect, stores);
            }
        }
        stmt.results().iter().for_each(|var| self.data(*var));
        match stmt {
            Stmt::Let(var, value) => self.define(*var, value),
            Stmt::Step {
                var,
                value,
                low,
                high,
            } => self.step(*var, value, low, high),
            Stmt::Declare(buffer) => self.memory.forget([*buffer], self.counters.len()),
            Stmt::Load(var, access) => self.load(*var, access),
            Stmt::Check(check) => self.check(check),
            Stmt::Atomic(atomic) => {
                if matches!(next, Some(Stmt::Check(it)) if Some(&it.holds) == slots_fit(atomic).as_ref())
                {
                    self.slot(atomic);
                }
            }
            Stmt::Tile(op) => {
                for (view, effect) in op.views() {
                    if self.written.contains(&view.buffer()) {
                        let stores = self.stored(stmt).filter(|_| effect == Effect::Write);
                        self.view(view, effect, stores);
                    }
                }
            }
            _ => self.control(stmt),
        }
        let changed = stmt.effects().into_iter().filter(|(_, it)| it.writes());
        (self.memory).forget(changed.map(|(buffer, _)| buffer), self.counters.len());
        if let Stmt::Store(to, value) = stmt
            && self.is_followed(to.buffer)
        {
            let value = self.named(value.clone());
            self.memory.cells.insert(to.buffer, value);
        }
    }

    fn is_followed(&self, id: BufferId) -> bool {
        let buffer = &self.symbols[id];
        buffer.is_variable()
            && !buffer.element.is_float()
            && self.relevant.contains(&Name::Buffer(id))
    }

    fn define(&mut self, var: Var, value: &Value) {
        match self.relevant.contains(&Name::Var(var)) {
            true => self.integers.define(var, value),
            false => (self.integers).define_unknown(var, self.integers.origin(value)),
        }
    }

    fn named(&mut self, value: Value) -> Value {
        if value.size() == 1 {
            return value;
        }
        let var = self.symbols.var("value", value.ty());
        self.integers.define(var, &value);
        var.into()
    }

    /// Two loads of one element are one value, unless a write lies between them.
    fn load(&mut self, var: Var, from: &Access) {
        if let Some(value) = self.memory.cells.get(&from.buffer) {
            return self.define(var, &value.clone());
        }
        let contents = self.memory.contents(from.buffer, &self.symbols);
        if !var.ty.is_float() && self.relevant.contains(&Name::Var(var)) {
            let element = Meaning::Element(contents, self.indices(from));
            let atoms = &mut self.integers.knowledge.atoms;
            let atom = atoms.at_depth(element, contents.depth);
            return self.integers.define_as(var, atom.into());
        }
        let depths = from.indices.iter().map(|it| self.integers.origin(it).depth);
        let origin = Origin {
            depth: depths.fold(contents.depth, usize::max),
            is_data: contents.source == Source::Data || var.ty.is_float(),
        };
        self.integers.define_unknown(var, origin);
    }

    fn indices(&mut self, access: &Access) -> Vec<Affine> {
        let indices = access.indices.iter();
        indices.map(|index| self.integers.exact(index)).collect()
    }

    fn slot(&mut self, atomic: &Atomic) {
        let at = self.indices(&atomic.access);
        let first = self.integers.exact(&atomic.result.into()).atoms().next();
        let slot = first.zip(slots(atomic)).map(|(first, count)| Slot {
            first,
            count,
            counter: atomic.access.buffer,
            at,
        });
        self.found.slots.extend(slot);
    }

    fn stored(&self, stmt: &Stmt) -> Option<Stored> {
        let value = match stmt {
            Stmt::Store(_, value) => Some(value),
            Stmt::Tile(op) => match &op.kind {
                TileKind::Fill { value, .. } => Some(value),
                TileKind::Copy {
                    is_async: false, ..
                } => None,
                _ => return None,
            },
            _ => return None,
        };
        let value = value.map(|value| (value.clone(), self.integers.origin(value).depth));
        Some(Stored { value })
    }

    /// As one access, inside a loop for each axis.
    fn view(&mut self, view: &View, effect: Effect, stores: Option<Stored>) {
        if let Some(extent) = view.extents.first() {
            let range = self.symbols.range("element", extent.clone());
            return self.counted(&range, |this| {
                this.view(&view.at(&[range.counter.into()]), effect, stores)
            });
        }
        self.provided(&view.mask, |this| {
            this.reference(&view.element, effect, stores)
        });
    }

    fn step(&mut self, var: Var, value: &Value, low: &Value, high: &Value) {
        let [Some(expr), Some(low), Some(high)] =
            [value, low, high].map(|value| self.integers.unwrapped(value))
        else {
            return self.integers.define(var, value);
        };
        let inside = [
            Predicate::at_most(&low, &expr),
            Predicate::at_most(&expr, &high),
        ];
        (self.integers.knowledge).suppose(Predicate::all(inside), Role::Range);
        if let Some(Some(counter)) = self.counters.last()
            && let Some(iterations) = self.found.loops.get_mut(counter)
        {
            iterations.variable = (var, expr.clone());
        }
        self.integers.define_as(var, expr);
    }

    fn reference(&mut self, access: &Access, effect: Effect, stores: Option<Stored>) {
        if !self.written.contains(&access.buffer) {
            return;
        }
        let indices = self.indices(access);
        let counters = self.counters.iter().flatten();
        let counters: Vec<Affine> = counters
            .map(|var| self.found.loops[var].counter.into())
            .collect();
        let (knowledge, roots) = (&self.integers.knowledge, indices.iter().chain(&counters));
        self.found.references.push(Reference {
            access: access.clone(),
            effect,
            stores,
            facts: knowledge.about(roots.clone().flat_map(Affine::atoms)),
            guards: knowledge.guards(&knowledge.atoms.cone(roots)),
            path: knowledge.path,
            indices,
        });
    }

    fn check(&mut self, check: &Check) {
        self.found.certain_faults.extend(self.certain_fault(check));
        let predicate = self.integers.predicate(&check.holds);
        let premises = self.integers.knowledge.prove(&predicate);
        match premises.or_else(|| self.left_to_the_host(&predicate)) {
            Some(Premises::NONE) => {
                self.found.proofs.insert(check.site, Proof::Always);
                return;
            }
            Some(premises) => {
                self.found.proofs.insert(check.site, Proof::AtLaunch);
                self.found.unchecked = self.found.unchecked | premises;
            }
            None => {}
        }
        let role = match self.symbols[check.site].kind {
            SiteKind::Index { .. } => Role::Bound,
            _ => Role::Assertion,
        };
        self.integers.knowledge.suppose(predicate, role);
    }

    /// Under a condition, the host's bound would often fail for a launch that is fine.
    fn left_to_the_host(&mut self, predicate: &Predicate) -> Option<Premises> {
        match predicate {
            Predicate::NotNegative(expr) if !self.conditional => {
                (self.integers.knowledge).assume(expr.clone(), Purpose::Check)
            }
            _ => None,
        }
    }

    /// A constant, or the counter of a constant loop, that is past a fixed extent.
    fn certain_fault(&self, check: &Check) -> Option<CertainFault> {
        let (SiteKind::Index { .. }, [index, extent]) =
            (&self.symbols[check.site].kind, &check.values[..])
        else {
            return None;
        };
        let counted = || {
            let counter = self.found.loops.get(&index.as_var()?)?.counter;
            match &self.integers.knowledge.atoms[counter].meaning {
                Meaning::Counter(_, first, last) if !self.conditional => {
                    Some([first.as_constant()?, last.as_constant()?])
                }
                _ => None,
            }
        };
        let constant = index.as_int().map(|index| [index, index]);
        let [first, last] = constant.or_else(counted)?;
        let extent = extent.as_int().filter(|_| first <= last)?;
        let is_outside = |end: &i128| !(0..extent).contains(end);
        let index = [first, last].into_iter().find(is_outside)?;
        Some(CertainFault {
            site: check.site,
            index,
            extent,
        })
    }
}
