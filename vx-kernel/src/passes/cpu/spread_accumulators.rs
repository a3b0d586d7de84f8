//! Gives a loop that reduces along a row a vector of accumulators, where it may be regrouped.
//!
//! LLVM does that for integers alone. The iterations keep their order.

use super::expand_combines::fold_vector;
use super::strips::walks_a_row;
use crate::analysis::accumulators::Reduction;
use crate::ir::{
    Buffer, BufferId, Instruction, Loop, Name, Phase, Space, Stmt, Symbols, Unit, Value, Var,
    contains, store_all,
};
use crate::target::Cpu;

pub fn spread_accumulators(phase: &mut Phase, cpu: &Cpu) {
    let Some(axis) = phase.axes.last().filter(|_| phase.unit == Unit::Lane) else {
        return;
    };
    let axis = axis.range.counter;
    phase.flat_map(|stmt, symbols| along_its_row(&stmt, axis, cpu, symbols).unwrap_or(vec![stmt]));
}

/// The statement with a vector of accumulators, if it reduces a row that is another for each value of `axis`.
pub fn along_its_row(
    stmt: &Stmt,
    axis: Var,
    cpu: &Cpu,
    symbols: &mut Symbols,
) -> Option<Vec<Stmt>> {
    match stmt {
        Stmt::For(each)
            if !contains(&each.body, &Stmt::is_loop)
                && !stmt.jumps_out()
                && walks_a_row(each, axis, symbols) =>
        {
            spread(each, axis, cpu, symbols)
        }
        _ => None,
    }
}

fn spread(each: &Loop, axis: Var, cpu: &Cpu, symbols: &mut Symbols) -> Option<Vec<Stmt>> {
    let reduction = Reduction::of(each, symbols).ok()?;
    let cells = reduction.cells();
    let floats = cells
        .iter()
        .map(|cell| symbols[*cell].element)
        .filter(|ty| ty.is_float());
    let widest = floats.map(|ty| ty.bytes().max(4)).max()?;
    let width = cpu.accumulator_bytes / widest;
    let (count, size) = (each.range.trip_count(), Value::usize(width));

    let array = |cell: &BufferId| {
        symbols.buffer(Buffer::temporary(
            "partials",
            symbols[*cell].element,
            vec![size.clone()],
        ))
    };
    let partials: Vec<BufferId> = cells.iter().map(array).collect();
    let combiner = reduction.combiner(symbols);
    let mut stmts: Vec<Stmt> = partials.iter().copied().map(Stmt::Declare).collect();
    let slots = symbols.range("slot", size.clone());
    let fill = store_all(&partials, &[slots.counter.into()], &combiner.identity);
    stmts.push(Stmt::sequential(slots, fill));

    let round = |first: Value, length: Value, symbols: &mut Symbols| {
        let slots = symbols.range("slot", length);
        let slot = [Value::from(slots.counter)];
        let position = first.plus(&slot[0]);
        let mut body: Vec<Stmt> = cells.iter().copied().map(Stmt::Declare).collect();
        let old = symbols.load_all(&partials, &slot, &mut body);
        body.extend(store_all(&cells, &[], &old));
        body.extend(reduction.body.clone());
        let new = symbols.load_all(&cells, &[], &mut body);
        body.extend(store_all(&partials, &slot, &new));
        let bindings = [
            (each.range.counter, each.range.at(&position)),
            (reduction.position, position),
        ];
        Stmt::sequential(slots, symbols.instantiate(&body, bindings))
    };
    let rounds = symbols.range("round", count.over(&size));
    let first = size.times(&rounds.counter.into());
    let mut whole = prefetches(each, axis, (&first, width), cpu, symbols);
    whole.push(round(first, size.clone(), symbols));
    let rest = round(size.times(&rounds.end), count.modulo(&size), symbols);
    stmts.extend([Stmt::sequential(rounds, whole), rest]);

    let totals = fold_vector(
        &combiner,
        (&partials, Value::usize(0)),
        width,
        symbols,
        &mut stmts,
    );
    stmts.extend(reduction.assign(&totals, symbols));
    // So few iterations would not repay the fold.
    let fewest = Value::usize(cpu.cache_line / widest);
    Some(Stmt::branch(
        count.below(&fewest),
        vec![Stmt::For(each.clone())],
        stmts,
    ))
}

/// Asks for what lies ahead of these iterations, in each tensor whose row is another for each value of `axis`.
fn prefetches(
    each: &Loop,
    axis: Var,
    (first, count): (&Value, u64),
    cpu: &Cpu,
    symbols: &Symbols,
) -> Vec<Stmt> {
    let counter = Value::from(each.range.counter);
    let defined: Vec<Name> = each.body.iter().flat_map(Stmt::defines).collect();
    let mut stmts = Vec::new();
    for stmt in &each.body {
        if let Stmt::Load(_, access) = stmt
            && symbols[access.buffer].space == Space::Global
            && let offset = symbols.offset(access)
            && offset.stride(&counter) == Some(1)
            && offset.mentions(axis)
            && !offset.any_var(&|var| defined.contains(&Name::Var(var)))
        {
            let bytes = symbols[access.buffer].element.bytes();
            let start = offset.substitute(&counter, &each.range.at(first));
            let lines = (0..count * bytes).step_by(cpu.cache_line as usize);
            stmts.extend(lines.map(|line| {
                Stmt::from(Instruction::PrefetchLine {
                    buffer: access.buffer,
                    offset: start.plus(&Value::usize((cpu.prefetch_distance + line) / bytes)),
                })
            }));
        }
    }
    stmts
}
