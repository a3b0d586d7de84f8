//! Drops the comparisons that others imply. A stencil has several for each edge, and each takes 64 bits.

use crate::analysis::affine::Affine;
use crate::ir::{Op, Value, Var};
use vx_program::scalar::{BinOp, Method, Scalar, UnOp};

/// No sum of a few counters wraps if its coefficients and its constant are below this.
const SMALL: i128 = 1 << 16;

/// `low + gap <= high`, over the integers.
struct Bound {
    low: Value,
    gap: i128,
    high: Value,
}

/// Conditions that all hold exactly when this one does. The counters are those of a GPU's grid, which are below 2^42.
pub fn tightest(condition: &Value, counters: &[Var]) -> Vec<Value> {
    let mut parts = Vec::new();
    conjuncts(condition, true, &mut parts);
    let mut kept: Vec<(Value, Option<Bound>)> = Vec::new();
    for part in parts {
        let part = unsaturated(&part, counters).unwrap_or(part);
        let Some(bound) = Bound::of(&part, counters) else {
            if kept.iter().all(|(other, _)| *other != part) {
                kept.push((part, None));
            }
            continue;
        };
        if bound.gap <= 0 && (bound.low == bound.high || bound.low.as_int() == Some(0)) {
            continue;
        }
        let is_rival = |it: &Bound| it.low == bound.low && it.high == bound.high;
        match (kept.iter_mut()).find(|(_, other)| other.as_ref().is_some_and(is_rival)) {
            Some((_, Some(other))) if other.gap >= bound.gap => {}
            Some(rival) => *rival = (part, Some(bound)),
            None => kept.push((part, Some(bound))),
        }
    }
    kept.into_iter().map(|(part, _)| part).collect()
}

/// Adds conditions that all hold exactly when this one is `truth`.
fn conjuncts(condition: &Value, truth: bool, parts: &mut Vec<Value>) {
    match condition.as_apply() {
        Some((Op::Unary(UnOp::Not), [inner])) => conjuncts(inner, !truth, parts),
        Some((Op::Binary(op @ (BinOp::And | BinOp::Or)), sides)) if (op == BinOp::And) == truth => {
            sides.iter().for_each(|it| conjuncts(it, truth, parts));
        }
        Some((Op::Binary(op), [a, b])) if a.ty() == Scalar::Usize => {
            parts.push(match (op, truth) {
                (BinOp::Gt, true) | (BinOp::Le, false) => b.below(a),
                (BinOp::Ge, true) | (BinOp::Lt, false) => b.at_most(a),
                (BinOp::Gt, false) => a.at_most(b),
                (BinOp::Ge, false) => a.below(b),
                (_, true) => condition.clone(),
                (_, false) => condition.not(),
            });
        }
        _ if truth => parts.push(condition.clone()),
        _ => parts.push(condition.not()),
    }
}

/// `a + k < e` for `a < e - min(e, k)`, where that sum cannot wrap.
fn unsaturated(condition: &Value, counters: &[Var]) -> Option<Value> {
    let (BinOp::Lt, index, limit) = condition.as_binary()? else {
        return None;
    };
    let (BinOp::Sub, extent, less) = limit.as_binary()? else {
        return None;
    };
    let (Op::Method(Method::Min), [other, rise]) = less.as_apply()? else {
        return None;
    };
    let is_exact = other == extent && [index, rise].iter().all(|it| small(it, counters).is_some());
    is_exact.then(|| index.plus(rise).below(extent))
}

/// The terms and the constant of a sum that cannot wrap.
fn small(value: &Value, counters: &[Var]) -> Option<(Value, i128)> {
    let sum = (value.ty() == Scalar::Usize).then(|| Affine::of(value))?;
    let is_small = |number: &i128| (0..SMALL).contains(number);
    let is_counter = |term: &Value| term.as_var().is_some_and(|it| counters.contains(&it));
    let mut terms = sum.terms.iter();
    (is_small(&sum.constant) && terms.all(|(term, factor)| is_counter(term) && is_small(factor)))
        .then(|| (sum.varying(Scalar::Usize), sum.constant))
}

impl Bound {
    fn of(condition: &Value, counters: &[Var]) -> Option<Self> {
        let (op @ (BinOp::Lt | BinOp::Le), low, high) = condition.as_binary()? else {
            return None;
        };
        let split = |side: &Value| small(side, counters).unwrap_or((side.clone(), 0));
        let [(low, above_low), (high, above_high)] = [low, high].map(split);
        (low.ty() == Scalar::Usize).then(|| Self {
            gap: above_low - above_high + i128::from(op == BinOp::Lt),
            low,
            high,
        })
    }
}
