//! Reductions over a tile and over a range.

use proc_macro2::Span;

use super::Builder;
use super::interval::Interval;
use super::operand::Operand;
use super::routines::Arguments;
use crate::ir::{
    BufferId, Combiner, Fold, Group, Range, Reduce, Sharing, SiteKind, Stmt, Tally, Value, Var,
    store_all,
};
use crate::target::SUBGROUP_WIDTH;
use vx_program::diagnostic::{Code, Diagnostic};
use vx_program::program::{Expr, ExprKind, Reduction, Ty};
use vx_program::scalar::{BinOp, Scalar};

/// The position of a lane that has found nothing.
const NOWHERE: u64 = u64::MAX;

/// What is common to both kinds.
pub struct Reducing {
    pub reduction: Reduction,
    pub group: Group,
    pub span: Span,
}

struct Accumulators {
    cells: Vec<BufferId>,
    combiner: Combiner,
}

/// The iterations of a reduction over a range.
struct Iterations {
    interval: Interval,
    /// Counts them from 0.
    range: Range,
}

impl Builder<'_> {
    /// For one of the built-in reductions, of tuples like `sample`. A 16-bit float is reduced in `f32`.
    fn accumulate(&mut self, reduction: Reduction, sample: &[Value]) -> Accumulators {
        let types = sample.iter().map(|part| part.widened().ty());
        let mut each_part = |identity: &dyn Fn(Scalar) -> Value,
                             fold: &dyn Fn(&Value, &Value) -> Value| {
            let identity = types.clone().map(identity).collect();
            Combiner::new(identity, &mut self.symbols, |left, right| {
                left.iter().zip(right).map(|(a, b)| fold(a, b)).collect()
            })
        };
        let mut by = |fold: Fold| each_part(&|ty| fold.identity(ty), &|a, b| fold.apply(a, b));
        let combiner = match reduction {
            Reduction::Sum => by(Fold::Sum),
            Reduction::Min => by(Fold::Min),
            Reduction::Max => by(Fold::Max),
            Reduction::Any | Reduction::All | Reduction::Ballot => Combiner {
                tally: Some(match reduction {
                    Reduction::Ballot => Tally::Ballot,
                    _ => Tally::Any,
                }),
                ..each_part(&Value::zero, &Value::or)
            },
            Reduction::Argmax => self.argmax(sample[0].widened().ty()),
        };
        self.accumulators(combiner)
    }

    /// It folds a value and its position. A NaN is never the greatest.
    fn argmax(&mut self, ty: Scalar) -> Combiner {
        let identity = vec![Fold::Max.identity(ty), Value::usize(NOWHERE)];
        Combiner::new(identity, &mut self.symbols, |left, right| {
            let ((a, at_a), (b, at_b)) = ((&left[0], &left[1]), (&right[0], &right[1]));
            let wins = a.below(b).or(&a.equals(b).and(&at_b.below(at_a)));
            vec![Fold::Max.apply(a, b), wins.select(at_b, at_a)]
        })
    }

    fn accumulators(&mut self, combiner: Combiner) -> Accumulators {
        Accumulators {
            cells: self.cells("accumulator", &combiner.identity),
            combiner,
        }
    }

    fn cells(&mut self, name: &str, like: &[Value]) -> Vec<BufferId> {
        let mut stmts = Vec::new();
        let cells = self.symbols.declare_cells(name, like, &mut stmts);
        self.emit_all(stmts);
        cells
    }

    fn load_cells(&mut self, cells: &[BufferId]) -> Vec<Value> {
        let mut stmts = Vec::new();
        let values = self.symbols.load_all(cells, &[], &mut stmts);
        self.emit_all(stmts);
        values
    }

    /// Adds a tuple to what this lane has found.
    fn contribute(&mut self, to: &Accumulators, tuple: &[Value]) -> Vec<Stmt> {
        let mut stmts = Vec::new();
        let so_far = self.symbols.load_all(&to.cells, &[], &mut stmts);
        let tuple: Vec<Value> = tuple.iter().map(Value::widened).collect();
        let folded = (to.combiner).apply(&so_far, &tuple, &mut self.symbols, &mut stmts);
        stmts.extend(store_all(&to.cells, &[], &folded));
        stmts
    }

    /// The folded tuple.
    fn reduce(
        &mut self,
        group: Group,
        span: Span,
        range: Range,
        sharing: Sharing,
        into: Accumulators,
        body: Vec<Stmt>,
    ) -> Vec<Value> {
        let results: Vec<Var> = (into.combiner.identity.iter())
            .map(|part| self.symbols.var("reduced", part.ty()))
            .collect();
        let folded = results.iter().copied().map(Value::from).collect();
        self.needs_whole_subgroups |= group == Group::Block && sharing != Sharing::OneEach;
        self.emit(Stmt::Reduce(Box::new(Reduce {
            group,
            range,
            sharing,
            accumulators: into.cells,
            body,
            combiner: into.combiner,
            results,
            span,
        })));
        folded
    }

    pub(super) fn reduce_tile(&mut self, it: &Reducing, args: &Arguments) -> Option<Value> {
        let count = self.clamped_count(args)?;
        let (tile, ids) = (&args.views[0], args.views.get(1));
        let count = ids.map_or(count.clone(), |ids| count.min(&ids.extents[0]));
        let element = self.symbols[tile.buffer()].element;
        let accumulators = self.accumulate(it.reduction, &[Value::zero(element)]);
        let range = self.symbols.range("element", tile.extents[0].clone());
        let at = [Value::from(range.counter)];
        let (body, ()) = self.nested(|this| {
            let value = this.load(&tile.at(&at));
            let Some(ids) = ids else {
                return this.emit(Stmt::set(accumulators.cells[0], value.widened()));
            };
            let id = this.load(&ids.at(&at));
            let contribution = this.contribute(&accumulators, &[value, id.cast(Scalar::Usize)]);
            this.emit_all(Stmt::when(id.like(0).at_most(&id), contribution));
        });
        let body = Stmt::when(at[0].below(&count), body);
        let mut folded = self.reduce(
            it.group,
            it.span,
            range,
            Sharing::OneEach,
            accumulators,
            body,
        );
        let ty = ids.map_or(element, |ids| self.symbols[ids.buffer()].element);
        Some(folded.pop()?.cast(ty))
    }

    pub(super) fn reduce_range(
        &mut self,
        it: &Reducing,
        inclusive: bool,
        is_unordered: bool,
        operands: &[Expr],
    ) -> Option<Operand> {
        let [start, end, closure] = operands else {
            return None;
        };
        let ExprKind::Closure { body, .. } = &closure.kind else {
            return None;
        };
        let iterations = self.iterations(start, end, inclusive);
        self.require_plain_data(&body.ty, body.span)?;
        let (mut stmts, mut tuple) = self.nested(|this| this.iteration_of(&iterations, closure));
        let Iterations { interval, range } = iterations;
        let (first, position) = (tuple.first()?.clone(), Value::from(range.counter));
        match it.reduction {
            Reduction::Argmax => tuple.push(position),
            Reduction::All => tuple = vec![first.not()],
            Reduction::Ballot => {
                self.require_a_bit_each(&range.end, it.span)?;
                tuple = vec![first.cast(Scalar::U32).binary(BinOp::Shl, &position)];
            }
            Reduction::Any => {}
            Reduction::Sum | Reduction::Min | Reduction::Max => {
                self.require_numbers(&tuple, body.span)?
            }
        }
        let accumulators = self.accumulate(it.reduction, &tuple);
        stmts.extend(self.contribute(&accumulators, &tuple));
        let has_floats = tuple.iter().any(|part| part.ty().is_float());
        let sharing = match it.reduction {
            Reduction::Ballot => Sharing::Strided,
            Reduction::Sum | Reduction::Min | Reduction::Max if has_floats && !is_unordered => {
                Sharing::Strided
            }
            _ => Sharing::Free,
        };
        let folded = self.reduce(it.group, it.span, range, sharing, accumulators, stmts);
        Some(match it.reduction {
            Reduction::Argmax => Operand::Value(folded[1].equals(&Value::usize(NOWHERE)).select(
                &interval.end.plus(&interval.end.like(inclusive)),
                &interval.start.plus(&folded[1].cast(interval.start.ty())),
            )),
            Reduction::All => Operand::Value(folded[0].not()),
            Reduction::Any | Reduction::Ballot => Operand::Value(folded[0].clone()),
            Reduction::Sum | Reduction::Min | Reduction::Max => {
                self.assembled(&body.ty, &mut folded.iter(), it.span)
            }
        })
    }

    /// `lanes::reduce`. The last part of its tuple tells whether a lane has had an iteration.
    pub(super) fn reduce_with(
        &mut self,
        group: Group,
        inclusive: bool,
        operands: &[Expr],
        span: Span,
    ) -> Option<Operand> {
        let [start, end, identity, closure, combine] = operands else {
            return None;
        };
        let ty = &identity.ty;
        let iterations = self.iterations(start, end, inclusive);
        self.require_plain_data(ty, identity.span)?;
        let identity = self.operand(identity);
        let identity = self.named_parts("identity", identity);
        let identity = Some(self.flattened(&identity)).filter(|parts| !parts.is_empty())?;

        let mut combiner = Combiner::of([identity, vec![false.into()]].concat(), &mut self.symbols);
        let [left, right] = combiner.operands();
        // A lane with no iteration is passed over, so the closure never has to join two identities.
        (combiner.body, ()) = self.nested(|this| {
            let cells = this.cells("combined", &left);
            this.emit_all(store_all(&cells, &[], &left));
            let (then, ()) = this.nested(|this| this.combine(combine, ty, [&left, &right], &cells));
            this.emit_all(Stmt::when(right[right.len() - 1].clone(), then));
            let result = this.load_cells(&cells);
            this.emit(Stmt::Yield(result));
        });
        let into = self.accumulators(combiner);
        let (body, ()) = self.nested(|this| {
            let tuple = this.iteration_of(&iterations, closure);
            let so_far = this.load_cells(&into.cells);
            this.combine(combine, ty, [&so_far, &tuple], &into.cells);
            this.emit(Stmt::set(into.cells[into.cells.len() - 1], true));
        });
        let folded = self.reduce(group, span, iterations.range, Sharing::Strided, into, body);
        Some(self.assembled(ty, &mut folded.iter(), span))
    }

    /// Stores what the closure makes of two tuples in the first of the cells.
    fn combine(&mut self, closure: &Expr, ty: &Ty, operands: [&[Value]; 2], into: &[BufferId]) {
        let operands = operands.map(|tuple| self.assembled(ty, &mut tuple.iter(), closure.span));
        let combined = self.apply(closure, &operands);
        self.emit_all(store_all(into, &[], &combined));
    }

    fn iterations(&mut self, start: &Expr, end: &Expr, inclusive: bool) -> Iterations {
        let interval = self.interval(start, end, inclusive);
        let count = self.named("count", interval.count(&Value::usize(1)));
        Iterations {
            interval,
            range: self.symbols.range("iteration", count),
        }
    }

    fn iteration_of(&mut self, iterations: &Iterations, closure: &Expr) -> Vec<Value> {
        let Iterations { interval, range } = iterations;
        let var = self.symbols.var("position", interval.start.ty());
        self.emit(interval.bind(var, &range.counter.into()));
        self.apply(closure, &[Operand::Value(var.into())])
    }

    fn require_numbers(&mut self, tuple: &[Value], span: Span) -> Option<()> {
        if tuple.iter().all(|part| part.ty() != Scalar::Bool) {
            return Some(());
        }
        let message = "this reduction folds numbers, and its closure gives a `bool`";
        let help = "count with `as u32`, or use `lanes::any` or `lanes::all`";
        self.refuse(Diagnostic::new(Code::E3003, span, message).help(help));
        None
    }

    fn require_a_bit_each(&mut self, count: &Value, span: Span) -> Option<()> {
        let message = format!("a ballot has a bit for at most {SUBGROUP_WIDTH} iterations");
        let fits = count.at_most(&count.like(SUBGROUP_WIDTH));
        if fits.as_bool() == Some(false) {
            return self.misuse(span, message, "take one ballot for each part of the range");
        }
        let kind = SiteKind::Assert { message };
        self.check(fits, kind, vec![count.clone()], span);
        Some(())
    }
}
