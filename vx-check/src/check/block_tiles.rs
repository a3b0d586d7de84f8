//! The tiles that count differently from their types: those that a block spreads over its lanes'
//! registers, and those of a pipelined loop.

use std::collections::{HashMap, HashSet};

use vx_program::machine::Scope;
use vx_program::program::{
    Contents, Expr, ExprKind, Function, Intrinsic, Level, LocalId, Pattern, PatternKind, Program,
    Stmt, TensorTy,
};

/// The types of the tensors that block code makes in a `scope: thread` memory, if it multiplies tiles.
/// No lane holds all of one, so the kernel compiler judges their sizes and their indices.
pub fn spread_types(program: &Program) -> HashSet<TensorTy> {
    let (mut types, mut multiplies) = (HashSet::new(), false);
    for function in &program.functions {
        let mut has_block_code = false;
        function.body.walk(&mut |expr| {
            let is_product = matches!(expr.kind, ExprKind::Intrinsic(Intrinsic::Matmul, _));
            multiplies |= is_product;
            has_block_code |= is_product || level(expr).is_some();
        });
        if has_block_code {
            (function.body).for_each_child(&mut |expr| outside_lanes(expr, &mut types));
        }
    }
    let is_in_registers = |tensor: &TensorTy| {
        let memory = tensor.placement.map(|it| &program.machine[it.memory]);
        memory.is_some_and(|memory| memory.scope == Some(Scope::Thread))
    };
    types.retain(|tensor| multiplies && is_in_registers(tensor));
    types
}

fn level(expr: &Expr) -> Option<Level> {
    match &expr.kind {
        ExprKind::For(each) => Some(each.across.as_ref()?.level),
        _ => None,
    }
}

fn outside_lanes(expr: &Expr, types: &mut HashSet<TensorTy>) {
    if let ExprKind::NewTensor { .. } = expr.kind {
        types.extend(expr.ty.tensor().cloned());
    }
    if level(expr) != Some(Level::Lanes) {
        expr.for_each_child(&mut |child| outside_lanes(child, types));
    }
}

/// For each expression that makes a tile which a pipelined loop copies into, how many stages it has.
pub fn stages(function: &Function) -> HashMap<*const Expr, u32> {
    let mut stages = HashMap::new();
    function.body.walk(&mut |expr| {
        let ExprKind::For(each) = &expr.kind else {
            return;
        };
        let (mut made, mut copied) = (Vec::new(), HashSet::new());
        for stmt in each.body.stmts.iter().filter(|_| each.stages > 1) {
            match stmt {
                Stmt::Let {
                    pattern,
                    init: Some(init),
                    ..
                } => bindings(pattern, init, &mut made),
                Stmt::Let { .. } => {}
                Stmt::Expr(expr) => copied.extend(copy_target(expr)),
            }
        }
        copied.extend(each.body.tail.as_deref().and_then(copy_target));
        made.retain(|(local, _)| copied.contains(local));
        let mut tiles = Vec::from_iter(made.into_iter().map(|(_, init)| init));
        if each.stages > 1 {
            each.body
                .for_each_child(&mut |expr| loads(expr, &mut tiles));
        }
        stages.extend(tiles.into_iter().map(|tile| (tile, each.stages)));
    });
    stages
}

/// Each `load` that an iteration reaches under no branch and in no inner loop.
fn loads(expr: &Expr, found: &mut Vec<*const Expr>) {
    use ExprKind::*;
    match expr.kind {
        NewTensor {
            contents: Contents::Loaded(_),
            ..
        } => found.push(expr),
        If {
            condition: ref first,
            ..
        }
        | Match {
            value: ref first, ..
        }
        | And(ref first, _)
        | Or(ref first, _) => loads(first, found),
        For(_) | ForEach { .. } | While { .. } | Closure { .. } => {}
        _ => expr.for_each_child(&mut |child| loads(child, found)),
    }
}

/// Each local of a pattern, with the expression that gives its value.
fn bindings(pattern: &Pattern, value: &Expr, found: &mut Vec<(LocalId, *const Expr)>) {
    match (&pattern.kind, &value.kind) {
        (_, ExprKind::Block(block)) if let Some(tail) = &block.tail => {
            bindings(pattern, tail, found)
        }
        (PatternKind::Binding(local), _) => found.push((*local, value)),
        (PatternKind::Aggregate(patterns), ExprKind::Aggregate(parts)) => {
            for part in parts {
                if let Some(pattern) = patterns.get(part.position) {
                    bindings(pattern, &part.value, found);
                }
            }
        }
        _ => {}
    }
}

fn copy_target(expr: &Expr) -> Option<LocalId> {
    match &expr.kind {
        ExprKind::Intrinsic(
            Intrinsic::Copy {
                in_background: false,
            },
            operands,
        ) if let ExprKind::Ref { place, .. } = &operands.first()?.kind => place.root_local(),
        _ => None,
    }
}
