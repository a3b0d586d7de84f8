//! E6032: nothing that one iteration of a parallel loop writes is read or written by another.
//!
//! Two stores may meet if they store one value, or if the loop is `#[unordered]` and does not read their
//! tensor. Such stores are *contested*, and become atomic.

mod messages;

use std::collections::{BTreeSet, HashSet};

use proc_macro2::{LineColumn, Span};

use crate::analysis::prove::{
    Conflict, Pair, Premises, Prover, Purpose, Reference, Slot, Stride, Survey, slots,
};
use crate::ir::{
    Access, BufferId, Effect, Loop, Space, Stmt, Symbols, accesses, contains, declared, touched,
    walk,
};
use crate::limits;
use vx_program::diagnostic::{Code, Diagnostic, Diagnostics};
use vx_program::program::Level;

/// How many more pairs of accesses are searched for a race, once one has no proof.
const OTHER_PAIRS: usize = 4;

pub struct Races<'a> {
    survey: &'a Survey,
    /// What the loops that were accepted rest on.
    pub premises: Premises,
    /// What the plain loops that were accepted need of their strides. The caller takes them.
    pub strides: BTreeSet<Stride>,
    pub contested: Contested,
    prover: Prover,
    pairs: usize,
}

/// The stores that may meet in an accepted loop. Each is known by its place in the source, which its copies keep.
#[derive(Default)]
pub struct Contested(HashSet<(BufferId, LineColumn)>);

impl Contested {
    pub fn contains(&self, access: &Access) -> bool {
        self.0.contains(&(access.buffer, access.span.start()))
    }
}

/// Why a loop's iterations cannot run at once.
#[derive(Clone)]
pub struct Obstacle {
    pub span: Span,
    pub what: String,
    pub notes: Vec<String>,
    pub help: &'static str,
    /// E6104 where the rule gave up, and found nothing.
    code: Code,
}

impl Obstacle {
    pub fn new(span: Span, what: String, help: &'static str) -> Self {
        Self {
            span,
            what,
            notes: Vec::new(),
            help,
            code: Code::E6032,
        }
    }

    pub fn report(self, code: Code, consequence: &str) -> Diagnostic {
        let diagnostic =
            Diagnostic::new(code, self.span, format!("{consequence}{}", self.what)).help(self.help);
        self.notes.into_iter().fold(diagnostic, Diagnostic::note)
    }
}

impl<'a> Races<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        Self {
            survey,
            premises: Premises::NONE,
            strides: BTreeSet::new(),
            contested: Contested::default(),
            prover: Prover::default(),
            pairs: 0,
        }
    }

    pub fn check_across_loops(
        &mut self,
        body: &[Stmt],
        symbols: &Symbols,
        diagnostics: &mut Diagnostics,
    ) {
        // An access that races in two loops of a nest is one mistake.
        let mut reported = HashSet::new();
        walk(body, &mut |stmt| {
            if let Stmt::For(each) = stmt
                && stmt.is_across()
                && self.pairs <= limits::ACCESS_PAIRS
                && let Err(obstacle) = self.accept(each, &BTreeSet::new(), symbols)
                && reported.insert(obstacle.span.start())
            {
                let code = obstacle.code;
                diagnostics.push(obstacle.report(code, ""));
            }
        });
    }

    /// The `exempt` buffers are left to the caller.
    pub fn accept(
        &mut self,
        each: &Loop,
        exempt: &BTreeSet<BufferId>,
        symbols: &Symbols,
    ) -> Result<(), Obstacle> {
        let iterations = &self.survey.loops[&each.range.counter];
        let variable = symbols.name(iterations.variable.0);
        let own: BTreeSet<BufferId> = &declared(&each.body) | exempt;
        assigns_no_outer_local(each, &own, variable, symbols)?;
        if each.count().is_some_and(|count| count <= 1) {
            return Ok(());
        }

        let depth = self.survey.knowledge.atoms[iterations.counter].depth;
        let invariant = |it: &Reference| it.stores.as_ref()?.invariant(depth).cloned();
        let stands_for = |seen: &'a Reference, other: &'a Reference| {
            (seen.access.buffer, seen.effect) == (other.access.buffer, other.effect)
                && seen.covers(other)
                && seen.stores.is_some() == other.stores.is_some()
                && invariant(seen).is_none_or(|value| invariant(other) == Some(value))
        };
        let all = &self.survey.references[iterations.references.clone()];
        let mut references: Vec<&Reference> = Vec::new();
        for reference in all.iter().filter(|it| !own.contains(&it.access.buffer)) {
            if !references.iter().any(|seen| stands_for(seen, reference)) {
                references.push(reference);
            }
        }

        let read = touched(&each.body, Effect::reads);
        let may_meet = |pair: &Pair| {
            let [a, b] = pair.references;
            let is_scatter = each.is_unordered && !read.contains(&a.access.buffer);
            is_scatter && a.stores.is_some() && b.stores.is_some()
                || invariant(a).is_some_and(|value| invariant(b) == Some(value))
        };
        let slots = self.slots(each, &own);
        // The same indices often recur, in other tensors or with other effects.
        let kind = |it: &&Reference| {
            references
                .iter()
                .position(|other| other.covers(it) && it.covers(other))
        };
        let kinds: Vec<_> = references.iter().map(kind).collect();
        let (mut proved, mut premises) = (HashSet::new(), Premises::NONE);
        let mut contested = HashSet::new();
        let survey = self.survey;
        let pair_of = |(first, second): (usize, usize)| Pair {
            survey,
            iterations,
            slots: &slots,
            references: [references[first], references[second]],
        };
        let mut pairs = pairs(&references);
        while let Some((first, second)) = pairs.next() {
            self.count_pair(each.span)?;
            let [a, b] = [kinds[first], kinds[second]];
            let key = [a.min(b), a.max(b)];
            if proved.contains(&key) {
                continue;
            }
            let pair = pair_of((first, second));
            let outcome = match self.prover.separate(&pair, self.premises | premises) {
                // This would hold only of one iteration, and the host would refuse a launch with more.
                Ok(more)
                    if more != Premises::NONE
                        && always_stores(each, &pair.references[0].access) =>
                {
                    Err(Conflict::Unproved)
                }
                outcome => outcome,
            };
            match outcome {
                // Stores that may meet need no test of a stride.
                Ok(more) if !may_meet(&pair) || !more.meets(survey.knowledge.strides) => {
                    proved.insert(key);
                    premises = premises | more;
                }
                Err(_) if is_in_the_range(pair.references[1], each) && !may_meet(&pair) => {
                    return Err(messages::changed_range(&pair, symbols));
                }
                Err(conflict) if !may_meet(&pair) => {
                    // A race that can be shown says more than a proof that has failed.
                    let is_unproved = matches!(conflict, Conflict::Unproved);
                    let others = pairs.map(pair_of).filter(|it| !may_meet(it));
                    let shown = (others.take(if is_unproved { OTHER_PAIRS } else { 0 }))
                        .find_map(|it| Some((Conflict::Race(it.witness()?), it)));
                    let (conflict, pair) = shown.unwrap_or((conflict, pair));
                    let is_read = read.contains(&pair.references[0].access.buffer);
                    return Err(messages::obstacle(&pair, conflict, is_read, symbols));
                }
                _ => contested.extend([first, second]),
            }
        }

        self.rest_on(premises, each);
        for seen in contested.into_iter().map(|position| references[position]) {
            let stores = all.iter().filter(|it| stands_for(seen, it));
            let places = stores.map(|it| (it.access.buffer, it.access.span.start()));
            self.contested.0.extend(places);
        }
        Ok(())
    }

    fn rest_on(&mut self, mut premises: Premises, each: &Loop) {
        let knowledge = &self.survey.knowledge;
        if each.across.is_none() {
            for assumption in knowledge.assumed(premises) {
                if let Purpose::Stride(stride) = assumption.purpose {
                    self.strides.insert(stride);
                }
            }
            premises = premises.without(knowledge.strides);
        }
        self.premises = self.premises | premises;
    }

    /// A counter keeps iterations apart only if they all take from one element of it, and nothing sets it back.
    fn slots(&self, each: &Loop, own: &BTreeSet<BufferId>) -> Vec<&'a Slot> {
        let atoms = &self.survey.knowledge.atoms;
        let iterations = &self.survey.loops[&each.range.counter];
        let depth = atoms[iterations.counter].depth;
        let only_counts = |counter: BufferId| {
            let is_other_use = |stmt: &Stmt| {
                stmt.effects().iter().any(|(buffer, _)| *buffer == counter)
                    && !matches!(stmt, Stmt::Atomic(atomic) if slots(atomic).is_some())
            };
            !own.contains(&counter) && !contains(&each.body, &is_other_use)
        };
        let is_usable = |slot: &&Slot| {
            atoms[slot.first].depth >= depth
                && slot.at.iter().all(|index| atoms.depth(index) < depth)
                && only_counts(slot.counter)
        };
        self.survey.slots.iter().filter(is_usable).collect()
    }

    fn count_pair(&mut self, span: Span) -> Result<(), Obstacle> {
        self.pairs += 1;
        if self.pairs <= limits::ACCESS_PAIRS {
            return Ok(());
        }
        let most = limits::ACCESS_PAIRS;
        let what =
            format!("the race rule would have to compare more than {most} pairs of accesses");
        let help = "turn repeated accesses into a loop, or split the kernel";
        Err(Obstacle {
            code: Code::E6104,
            ..Obstacle::new(span, what, help)
        })
    }
}

/// The positions of each write, and of each reference that it could race with.
fn pairs(references: &[&Reference]) -> impl Iterator<Item = (usize, usize)> {
    let numbered = || references.iter().enumerate();
    let writes = numbered().filter(|(_, reference)| reference.effect.writes());
    writes.flat_map(move |(first, write)| {
        let others = numbered().filter(move |&(second, other)| {
            other.access.buffer == write.access.buffer
                && (other.effect == Effect::Read || second >= first)
                && (other.effect, write.effect) != (Effect::Atomic, Effect::Atomic)
        });
        others.map(move |(second, _)| (first, second))
    })
}

/// Of a reference that the survey gives the loop.
fn is_in_the_range(reference: &Reference, each: &Loop) -> bool {
    let place = |access: &Access| (access.buffer, access.span.start());
    let is_it = |(_, access, _)| place(access) == place(&reference.access);
    each.level() == Some(Level::Lanes) && !accesses(&each.body).into_iter().any(is_it)
}

/// Whether every iteration of a plain loop stores to this element, at constant indices.
fn always_stores(each: &Loop, element: &Access) -> bool {
    let stores = |stmt: &Stmt| matches!(stmt, Stmt::Store(to, _) if to.is_same(element));
    each.across.is_none() && element.has_constant_indices() && each.body.iter().any(stores)
}

fn assigns_no_outer_local(
    each: &Loop,
    own: &BTreeSet<BufferId>,
    variable: &str,
    symbols: &Symbols,
) -> Result<(), Obstacle> {
    for (_, access, effect) in accesses(&each.body) {
        let buffer = &symbols[access.buffer];
        // Plain loops can share a local array, which then moves to memory.
        let is_shared =
            buffer.space.is_memory() || buffer.space == Space::Private && each.across.is_none();
        if effect.writes()
            && !own.contains(&access.buffer)
            && (!is_shared || buffer.shape.is_empty())
        {
            let what = format!(
                "each iteration over `{variable}` assigns `{}`, which is declared outside the loop",
                buffer.name
            );
            let help =
                "declare it inside the loop, or give each iteration its own element of a tensor";
            return Err(Obstacle::new(access.span, what, help));
        }
    }
    Ok(())
}
