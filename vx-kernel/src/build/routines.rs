//! The `lanes::` routines and the atomics, as operations.

use proc_macro2::Span;

use super::Builder;
use super::operand::Operand;
use super::reductions::Reducing;
use crate::ir::{
    Atomic, Group, Instruction, SiteKind, Space, Stmt, SumOrder, TileKind, TileOp, Value, View,
    count,
};
use vx_program::diagnostic::{Code, Diagnostic};
use vx_program::program::{AtomicOp, Expr, ExprKind, Intrinsic, Ordering};
use vx_program::scalar::Scalar;

/// A routine's arguments, by kind, each in the order of the source.
pub struct Arguments {
    pub views: Vec<View>,
    pub values: Vec<Value>,
    pub span: Span,
}

impl Builder<'_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        operands: &[Expr],
        span: Span,
    ) -> Operand {
        match *intrinsic {
            Intrinsic::Atomic(op, ordering) => self.atomic(op, ordering, operands, span),
            Intrinsic::Print(ref format) => self.print(format, operands),
            Intrinsic::PrintTensor => self.print_tensor(&operands[0]),
            Intrinsic::Fence(ordering, scope) => {
                self.emit(Instruction::Fence(ordering, scope).into());
                Operand::UNIT
            }
            _ => self
                .routine(intrinsic, operands, span)
                .unwrap_or(Operand::Nothing),
        }
    }

    /// The lanes that run a routine here.
    fn routine_group(&mut self, span: Span) -> Option<Group> {
        self.has_routines = true;
        let place = match self.level() {
            Some(_) => "inside a lane loop, where each lane is on its own",
            None => "outside any `across blocks` loop",
        };
        let message = format!(
            "all the lanes of a block or a subgroup do this together, but it stands {place}"
        );
        self.group()
            .or_else(|| self.misuse(span, message, "move it to block or subgroup code"))
    }

    pub(super) fn misuse<T>(
        &mut self,
        span: Span,
        message: impl Into<String>,
        help: &str,
    ) -> Option<T> {
        self.refuse(Diagnostic::new(Code::E6032, span, message).help(help));
        None
    }

    fn routine(&mut self, intrinsic: &Intrinsic, operands: &[Expr], span: Span) -> Option<Operand> {
        let group = self.routine_group(span)?;
        let reducing = |reduction| Reducing {
            reduction,
            group,
            span,
        };
        match *intrinsic {
            Intrinsic::ReduceRange {
                reduction,
                inclusive,
                is_unordered,
            } => return self.reduce_range(&reducing(reduction), inclusive, is_unordered, operands),
            Intrinsic::ReduceWith { inclusive } => {
                return self.reduce_with(group, inclusive, operands, span);
            }
            Intrinsic::Fill | Intrinsic::Copy { .. }
                if let Some(tensor) = operands[0].ty.tensor()
                    && tensor.element.scalar().is_none() =>
            {
                return self.on_each_field(intrinsic, group, tensor.shape.len(), operands, span);
            }
            _ => {}
        }
        let mut args = Arguments {
            views: Vec::new(),
            values: Vec::new(),
            span,
        };
        for operand in operands {
            match self.operand(operand) {
                Operand::View(view) => args.views.push(view.spanned(span)),
                Operand::Value(value) => args.values.push(self.named("argument", value)),
                Operand::Parts(_) | Operand::Closure(_) | Operand::Nothing => return None,
            }
        }
        if let Intrinsic::Reduce(_) | Intrinsic::Scan | Intrinsic::Sort { .. } = intrinsic {
            self.count_within_bounds(&mut args);
        }
        let tile = args.views.first()?.clone();
        let kind = match *intrinsic {
            Intrinsic::Reduce(reduction) => {
                return self
                    .reduce_tile(&reducing(reduction), &args)
                    .map(Operand::Value);
            }
            Intrinsic::Fill => {
                self.write(
                    &Operand::View(tile),
                    &Operand::Value(args.values[0].clone()),
                );
                return Some(Operand::UNIT);
            }
            Intrinsic::ScaleRows => {
                self.scale_rows(tile, &args.views[1]);
                return Some(Operand::UNIT);
            }
            Intrinsic::Scan => TileKind::Scan {
                tile,
                count: self.clamped_count(&args)?,
            },
            Intrinsic::Sort { descending } => TileKind::Sort {
                tile,
                count: self.clamped_count(&args)?,
                descending,
            },
            Intrinsic::Copy { in_background } => self.copy(in_background, &args)?,
            Intrinsic::CopyRows => self.gather(&args)?,
            Intrinsic::Matmul => self.matmul(&args)?,
            _ => return None,
        };
        let op = TileOp {
            kind,
            group: Some(group),
            span,
        };
        let token = op
            .is_async()
            .then(|| self.symbols.var("token", Scalar::U32));
        self.emit(Stmt::Tile(Box::new(op)));
        Some(token.map_or(Operand::UNIT, |token| {
            self.emit(Instruction::CommitCopies { token }.into());
            Operand::Value(token.into())
        }))
    }

    /// A fill or a copy of tiles whose elements are structs or arrays.
    fn on_each_field(
        &mut self,
        routine: &Intrinsic,
        group: Group,
        rank: usize,
        operands: &[Expr],
        span: Span,
    ) -> Option<Operand> {
        let (target, source) = (self.operand(&operands[0]), self.operand(&operands[1]));
        if let Intrinsic::Fill = routine {
            self.fill(&target, rank, &source);
            return Some(Operand::UNIT);
        }
        let origin = self.scalars(&operands[2..]);
        let origin: Vec<Value> = origin
            .into_iter()
            .map(|it| self.named("argument", it))
            .collect();
        for (to, from) in target.views().into_iter().zip(source.views()) {
            let mut values = origin.clone();
            values.resize(to.extents.len(), Value::usize(0));
            let views = [to, from].map(|it| it.clone().spanned(span)).into();
            let kind = self.copy(
                false,
                &Arguments {
                    views,
                    values,
                    span,
                },
            )?;
            self.emit(Stmt::Tile(Box::new(TileOp {
                kind,
                group: Some(group),
                span,
            })));
        }
        Some(Operand::UNIT)
    }

    /// `operands` are the source and the origin. Unlike a copy's, that is in the source, whichever is larger.
    pub(super) fn load_tile(&mut self, tile: &Operand, operands: &[Operand], span: Span) {
        let (Some(group), [source, origin @ ..]) = (self.routine_group(span), operands) else {
            return;
        };
        let origin = self.flattened(&Operand::Parts(origin.to_vec()));
        let mut origin = Vec::from_iter(origin.into_iter().map(|it| self.named("argument", it)));
        for (to, from) in tile.views().into_iter().zip(source.views()) {
            origin.resize(to.extents.len(), Value::usize(0));
            let kind = TileKind::Copy {
                from: window(&from.clone().spanned(span), &origin, &to.extents),
                to: to.clone().spanned(span),
                is_async: false,
            };
            let group = Some(group);
            self.emit(Stmt::Tile(Box::new(TileOp { kind, group, span })));
        }
    }

    pub(super) fn wait(&mut self, token: &Expr, span: Span) -> Operand {
        let token = self.scalar(token);
        if self.routine_group(span).is_some() {
            self.emit(Instruction::WaitCopies { token }.into());
        }
        Operand::UNIT
    }

    fn tile_extents(&mut self, tile: &View) -> Option<Vec<u64>> {
        let name = &self.symbols[tile.buffer()].name;
        let message = format!(
            "this routine needs a tile of constant shape, and this part of `{name}` has none"
        );
        let help = "take a range of constant length, as in `t[a..a + 32]`";
        tile.constant_extents()
            .or_else(|| self.misuse(tile.element.span, message, help))
    }

    /// How much of a tile its count takes in.
    pub(super) fn clamped_count(&mut self, args: &Arguments) -> Option<Value> {
        let length = Value::usize(self.tile_extents(args.views.first()?)?[0]);
        let count = args.values.first()?;
        let natural = count.below(&count.like(0)).select(&count.like(0), count);
        Some(self.named("count", natural.cast(Scalar::Usize).min(&length)))
    }

    fn scale_rows(&mut self, tile: View, factors: &View) {
        let [rows, count] = [&tile, factors].map(|view| view.extents[0].clone());
        let kind = SiteKind::Assert {
            message: "`scale_rows` needs a factor for each row".into(),
        };
        self.check(
            rows.at_most(&count),
            kind,
            vec![rows, count],
            tile.element.span,
        );
        self.elementwise(TileKind::ScaleRows {
            tile,
            factors: factors.clone(),
        });
    }

    /// The origin is in the larger tensor.
    fn copy(&mut self, is_async: bool, args: &Arguments) -> Option<TileKind> {
        let [target, source] = &args.views[..] else {
            return None;
        };
        let ((large_target, in_target), (large_source, in_source)) =
            (self.at_its_bounds(target), self.at_its_bounds(source));
        let size = |view: &View| match self.symbols[view.buffer()].space {
            Space::Shared if view.constant_extents().is_some() => count(&view.extents),
            _ => u64::MAX,
        };
        let is_inward = (size(target), size(&large_target)) <= (size(source), size(&large_source));
        if size(&large_target).min(size(&large_source)) == u64::MAX || is_async && !is_inward {
            let direction = if is_async { "into" } else { "into or out of" };
            let message = format!("this copy must go {direction} a shared tile of constant shape");
            return self.misuse(args.span, message, "copy other elements in a lane loop");
        }
        let (mut to, from, is_own) = match is_inward {
            true => {
                let from = window(source, &args.values, &large_target.extents);
                (large_target, from, in_target)
            }
            false => (
                window(target, &args.values, &large_source.extents),
                large_source,
                in_source,
            ),
        };
        to.mask = to.mask.and(&is_own);
        Some(TileKind::Copy { to, from, is_async })
    }

    fn gather(&mut self, args: &Arguments) -> Option<TileKind> {
        let ([tile, source, rows], [first, column]) = (&args.views[..], &args.values[..]) else {
            return None;
        };
        self.tile_extents(tile)?;
        let columns = [source.extents[0].clone(), tile.extents[1].clone()];
        Some(TileKind::Gather {
            to: tile.clone(),
            from: window(source, &[Value::usize(0), column.clone()], &columns),
            rows: window(rows, std::slice::from_ref(first), &tile.extents[..1]),
        })
    }

    fn matmul(&mut self, args: &Arguments) -> Option<TileKind> {
        let [sums, a, b]: [View; 3] = args.views.clone().try_into().ok()?;
        let (of_sums, of_a, of_b) = (
            self.tile_extents(&sums)?,
            self.tile_extents(&a)?,
            self.tile_extents(&b)?,
        );
        if of_a[1] != of_b[0] || of_sums != [of_a[0], of_b[1]] {
            let message =
                format!("tiles of shapes {of_a:?} and {of_b:?} do not multiply to {of_sums:?}");
            self.refuse(
                Diagnostic::new(Code::E7001, args.span, message)
                    .help("the shapes are `[R, K]`, `[K, C]` and `[R, C]`"),
            );
            return None;
        }
        Some(TileKind::Matmul {
            sums,
            a,
            b,
            order: SumOrder::OldValueLast,
        })
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        ordering: Ordering,
        operands: &[Expr],
        span: Span,
    ) -> Operand {
        let [
            values @ ..,
            Expr {
                kind: ExprKind::Ref { place, .. },
                ..
            },
        ] = operands
        else {
            return Operand::Nothing;
        };
        let ExprKind::Index { base, index } = &place.kind else {
            return Operand::Nothing;
        };
        // As in any call, all the arguments run in the order written, and only then is one judged.
        let (tensor, position) = (self.place(base), self.scalar(index));
        let operands = self.scalars(values);
        let Operand::View(element) = self.item(&tensor, position, index.span, base.span) else {
            return Operand::Nothing;
        };
        let result = self
            .symbols
            .var("old", self.symbols[element.buffer()].element);
        self.emit(Stmt::Atomic(Atomic {
            op,
            ordering,
            access: element.spanned(span).element,
            operands,
            result,
        }));
        if op == AtomicOp::Store {
            Operand::UNIT
        } else {
            Operand::Value(result.into())
        }
    }
}

/// The part of `whole` that has these extents and starts at `origin`, masked where it reaches outside.
fn window(whole: &View, origin: &[Value], extents: &[Value]) -> View {
    let shifted = |axis: usize| {
        origin[axis]
            .cast(Scalar::Usize)
            .plus(&Value::coordinate(axis))
    };
    let indices: Vec<Value> = (0..origin.len()).map(shifted).collect();
    let may_leave =
        |axis: &usize| origin[*axis].as_int() != Some(0) || extents[*axis] != whole.extents[*axis];
    let inside = (0..origin.len())
        .filter(may_leave)
        .map(|axis| indices[axis].below(&whole.extents[axis]));
    View {
        mask: Value::all(inside),
        ..whole.remapped(&indices, extents.to_vec())
    }
}
