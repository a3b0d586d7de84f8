//! Merges the accesses that a short loop makes to neighbouring elements into the widest that there are.
//!
//! Where a row's start depends on a run-time extent, the kernel tests that extent, and keeps the plain
//! loop for when the row is not aligned.

use std::collections::BTreeSet;

use super::workers::seldom_repeated;
use crate::analysis::guards::{Guards, Invariants};
use crate::analysis::runs::Run;
use crate::ir::{
    Access, Effect, Instruction, Loop, Phase, Range, Stmt, Symbols, Value, Var, contains, flat_map,
    size, touched, walk,
};
use crate::target::Gpu;
use vx_program::program::Ordering;

/// The narrowest vector.
pub const LEAST_BYTES: u64 = 4;
/// The most iterations of a loop that is merged, since it is unrolled.
const LONGEST: u64 = 16;
/// The most statements in its body. Copies of a longer one take minutes to build.
const LARGEST: u64 = 1024;

pub fn vectorise(phase: &mut Phase, gpu: &Gpu) {
    let symbols = &mut phase.symbols;
    phase.body = flat_map(std::mem::take(&mut phase.body), &mut |stmt| match stmt {
        Stmt::For(each) => match merged(&each, gpu, symbols) {
            Some((condition, fast)) => Stmt::branch(condition, fast, one_by_one(each, symbols)),
            None => vec![Stmt::For(each)],
        },
        _ => vec![stmt],
    });
}

/// How many neighbouring iterations fill the widest access, if the body has neighbours to merge.
pub fn run_length(counter: Var, body: &[Stmt], gpu: &Gpu, symbols: &Symbols) -> Option<u64> {
    let mut widest = None;
    let mut is_simple = size(body) <= LARGEST;
    walk(body, &mut |stmt| {
        is_simple &= !stmt.is_loop() && !orders_memory(stmt);
        if let Some(access) = stmt
            .element()
            .filter(|access| symbols[access.buffer].space.is_memory())
        {
            let stride = symbols.offset(access).stride(&counter.into());
            // No atomic is merged, and those of neighbouring lanes would lie far apart.
            is_simple &= stride == Some(0) || stride == Some(1) && !matches!(stmt, Stmt::Atomic(_));
            widest =
                widest.max((stride == Some(1)).then_some(symbols[access.buffer].element.bytes()));
        }
    });
    widest
        .filter(|_| is_simple)
        .map(|bytes| gpu.vector_bytes / bytes)
}

/// The condition on the extents under which the access, over the range, is aligned vectors of `len`.
pub fn alignment(access: &Access, range: &Range, len: u64, symbols: &Symbols) -> Option<Value> {
    // An extent is the same in every lane, so a test of it is cheap and does not divide them.
    let is_extent = |var: Var| {
        symbols
            .buffers()
            .any(|(_, buffer)| buffer.shape.contains(&var.into()))
    };
    alignment_by(access, range, len, &is_extent, symbols)
}

/// As [`alignment`], in terms of the variables that `may_test`.
pub fn alignment_by(
    access: &Access,
    range: &Range,
    len: u64,
    may_test: &dyn Fn(Var) -> bool,
    symbols: &Symbols,
) -> Option<Value> {
    let counter = range.counter.into();
    let offset =
        Some(symbols.offset(access)).filter(|offset| offset.stride(&counter) == Some(1))?;
    offset
        .substitute(&counter, &range.start)
        .multiple_of(len, may_test)
}

/// Whether other accesses must keep their places around it.
fn orders_memory(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Atomic(atomic) if atomic.ordering != Ordering::Relaxed)
}

/// A loop over registers stays as it is, to be unrolled.
fn one_by_one(each: Loop, symbols: &mut Symbols) -> Vec<Stmt> {
    let indexes_registers = |stmt: &Stmt| {
        stmt.element().is_some_and(|access| {
            !access.indices.is_empty() && !symbols[access.buffer].space.is_memory()
        })
    };
    if contains(&each.body, &indexes_registers) {
        return vec![Stmt::For(each)];
    }
    seldom_repeated(
        &each.range,
        &Value::usize(0),
        &Value::usize(1),
        each.body,
        symbols,
    )
}

/// A load or a store of the loop's, and how many iterations of it one vector serves.
struct Merge {
    /// What a load defines.
    result: Option<Var>,
    access: Access,
    len: usize,
    /// What it loads or stores in each iteration.
    elements: Vec<Value>,
}

/// The unrolled loop, and the condition under which it can run.
pub fn merged(each: &Loop, gpu: &Gpu, symbols: &mut Symbols) -> Option<(Value, Vec<Stmt>)> {
    let count = each
        .range
        .trip_count()
        .as_u64()
        .filter(|count| (2..=LONGEST).contains(count) && size(&each.body) <= LARGEST)?;
    let (guards, body) = Guards::of(each, Run::of(&each.range), Invariants::Assumed);
    // Lanes may take different copies, so the loop as it is written must have nothing for them to wait at.
    let waits = |stmt: &Stmt| matches!(stmt, Stmt::Instruction(_) | Stmt::Vote(..));
    let is_obstacle = |stmt: &Stmt| stmt.is_loop() || stmt.is_check() || orders_memory(stmt);
    if contains(&each.body, &waits)
        || contains(&body, &is_obstacle)
        || body.iter().any(Stmt::jumps_out)
    {
        return None;
    }
    let mut conditions = guards.conditions;
    let mut merges = Vec::new();
    for (position, stmt) in body.iter().enumerate() {
        let Some(access) = stmt
            .element()
            .filter(|_| !matches!(stmt, Stmt::Atomic(_)))
            .filter(|access| can_move(access, position, &body, symbols))
        else {
            continue;
        };
        let bytes = symbols[access.buffer].element.bytes();
        let len = (gpu.vector_bytes / bytes).min(1 << count.trailing_zeros());
        if len > 1
            && len * bytes >= LEAST_BYTES
            && let Some(is_aligned) = alignment(access, &each.range, len, symbols)
        {
            conditions.push(is_aligned);
            merges.push(Merge {
                result: stmt.results().first().copied(),
                access: access.clone(),
                len: len as usize,
                elements: Vec::new(),
            });
        }
    }
    (!merges.is_empty()).then(|| {
        (
            Value::all(conditions),
            unrolled(&each.range, count, body, merges, symbols),
        )
    })
}

/// Loads go before all the iterations and stores after them, which must not change what any load sees.
fn can_move(access: &Access, position: usize, body: &[Stmt], symbols: &Symbols) -> bool {
    let mut defined: BTreeSet<Var> = BTreeSet::new();
    let mut others = Vec::new();
    for (at, stmt) in body.iter().enumerate() {
        stmt.walk(&mut |inner| {
            defined.extend(inner.results());
            let same_buffer = inner
                .accesses()
                .into_iter()
                .filter(|(other, _)| other.buffer == access.buffer);
            others.extend(same_buffer.map(|(other, effect)| (at, other, effect)));
        });
    }
    let stores: Vec<usize> = others
        .iter()
        .filter(|(.., effect)| effect.writes())
        .map(|(at, ..)| *at)
        .collect();
    let is_in_order = match stores[..] {
        _ if others.iter().any(|(.., effect)| *effect == Effect::Atomic) => false,
        [] => true,
        [store] => {
            position <= store
                && others
                    .iter()
                    .all(|(at, other, _)| *at <= store && other.indices == access.indices)
        }
        _ => false,
    };
    let is_known_before = |index: &Value| !index.any_var(&|var| defined.contains(&var));
    symbols[access.buffer].space.is_memory()
        && is_in_order
        && access.indices.iter().all(is_known_before)
}

fn unrolled(
    range: &Range,
    count: u64,
    mut body: Vec<Stmt>,
    merges: Vec<Merge>,
    symbols: &mut Symbols,
) -> Vec<Stmt> {
    let in_iteration = |access: &Access, iteration: usize| {
        let counter = range.at(&Value::usize(iteration as u64));
        access.rewrite(&|value| (value.as_var() == Some(range.counter)).then(|| counter.clone()))
    };
    let written = touched(&body, Effect::writes);
    let (mut loads, mut stores): (Vec<Merge>, Vec<Merge>) =
        merges.into_iter().partition(|merge| merge.result.is_some());
    body.retain(|stmt| {
        loads
            .iter()
            .all(|load| stmt.results().first() != load.result.as_ref())
    });

    let mut stmts = Vec::new();
    for load in &mut loads {
        let results: Vec<Var> = (0..count)
            .filter_map(|_| Some(symbols.twin(load.result?)))
            .collect();
        for (number, results) in results.chunks(load.len).enumerate() {
            let from = in_iteration(&load.access, number * load.len);
            stmts.push(
                Instruction::LoadVector {
                    results: results.into(),
                    from,
                }
                .into(),
            );
        }
        load.elements = results.into_iter().map(Value::from).collect();
    }
    // An iteration may want what a vector has loaded for its neighbour.
    let loaded = |access: &Access, symbols: &Symbols| {
        let mut unchanged = loads.iter().filter(|load| {
            load.access.buffer == access.buffer && !written.contains(&access.buffer)
        });
        unchanged.find_map(|load| {
            let distance = symbols
                .offset(access)
                .distance_from(&symbols.offset(&in_iteration(&load.access, 0)))?;
            load.elements.get(usize::try_from(distance).ok()?).cloned()
        })
    };
    for iteration in 0..count {
        let elements = loads
            .iter()
            .filter_map(|load| Some((load.result?, load.elements[iteration as usize].clone())));
        let bindings = elements.chain([(range.counter, range.at(&Value::usize(iteration)))]);
        for stmt in symbols.instantiate(&body, bindings) {
            match stmt {
                Stmt::Store(to, value)
                    if let Some(store) =
                        stores.iter_mut().find(|it| it.access.buffer == to.buffer) =>
                {
                    store.elements.push(value)
                }
                Stmt::Load(var, from) if let Some(element) = loaded(&from, symbols) => {
                    stmts.push(Stmt::Let(var, element))
                }
                _ => stmts.push(stmt),
            }
        }
    }
    for store in stores {
        for (number, values) in store.elements.chunks(store.len).enumerate() {
            let to = in_iteration(&store.access, number * store.len);
            stmts.push(
                Instruction::StoreVector {
                    to,
                    values: values.into(),
                }
                .into(),
            );
        }
    }
    stmts
}
