//! Walks over expressions and patterns, in the order they are evaluated.

use std::collections::HashSet;

use super::{Block, Contents, Expr, ExprKind, LocalId, Pattern, PatternKind, RangeLoop, Stmt};

/// Defines the visit of children, once for shared access and once for mutable.
macro_rules! children {
    ($each:ident $($mutable:tt)?) => {
        impl Expr {
            /// Visits the expressions directly inside this one, those of its blocks included. A
            /// region's captured places come before its body.
            pub fn $each<'e>(&'e $($mutable)? self, visit: &mut dyn FnMut(&'e $($mutable)? Expr)) {
                use ExprKind::*;
                match &$($mutable)? self.kind {
                    Const(_) | Zeroed | HostConstant(_) | Local(_) | Continue(_) => {}
                    Variant(_, None) | Break(_, None) | Return(None) => {}
                    Field(inner, _)
                    | Deref(inner)
                    | Ref { place: inner, .. }
                    | Unary(_, inner)
                    | Cast(inner)
                    | FromBits(inner)
                    | Repeat(inner)
                    | Variant(_, Some(inner))
                    | Matches { value: inner, .. }
                    | Break(_, Some(inner))
                    | Return(Some(inner))
                    | Try(inner)
                    | Unwrap(inner)
                    | AsRef(inner)
| Is(_, inner)
                    | Extent { tensor: inner, .. }
                    | Clone(inner)
                    | Drop { value: inner, .. }
                    | Transfer(inner)
                    | Wait(inner)
                    | Channel { room: inner, .. }
                    | Join(inner)
                    | Closure { body: inner, .. } => visit(inner),
                    Index { base: first, index: second }
                    | Binary(_, first, second)
                    | And(first, second)
                    | Or(first, second)
                    | Replace { place: first, value: second }
                    | Assign { value: first, place: second, .. } => {
                        visit(first);
                        visit(second);
                    }
                    Apply(args) | ConstCall(_, args) => each(args, visit),
                    Method(_, args) | Call(_, args) | Intrinsic(_, args) | Send(args) | Receive(args) | Foreign(args) | Extending(args) => {
                        each(args, visit);
                    }
                    EachItem(items) => {
                        visit(&$($mutable)? items.earlier);
                        visit(&$($mutable)? items.last);
                    }
                    Aggregate(parts) => each(parts, |part| visit(&$($mutable)? part.value)),
                    Block(block) | Labelled(_, block) | Tasks(block) | Spawn(block) => {
                        block.$each(visit);
                    }
                    If { condition, then, otherwise } => {
                        visit(condition);
                        then.$each(visit);
                        each(otherwise, |otherwise| visit(otherwise));
                    }
                    Match { value, arms } => {
                        visit(value);
                        for arm in arms {
                            each(&$($mutable)? arm.guard, &mut *visit);
                            visit(&$($mutable)? arm.body);
                        }
                    }
                    For(range) => {
                        let RangeLoop { start, end, step, across, body, .. } = &$($mutable)? **range;
                        each([start, end].into_iter().chain(step), &mut *visit);
                        each(across, |across| each(&$($mutable)? across.width, &mut *visit));
                        body.$each(visit);
                    }
                    ForEach { items, body, .. } => {
                        visit(items);
                        body.$each(visit);
                    }
                    While { condition, body, .. } => {
                        each(condition, |condition| visit(condition));
                        body.$each(visit);
                    }
                    Assert { condition, values, .. } => {
                        visit(condition);
                        each(values, visit);
                    }
                    NewTensor { contents, extents } => {
                        each(extents, &mut *visit);
                        match contents {
                            Contents::Fill(value) => visit(value),
                            Contents::Elements(values) | Contents::Loaded(values) => each(values, visit),
                            Contents::Zeros | Contents::Uninit => {}
                        }
                    }
                    Region(region) => {
                        let super::Region { captures, body, .. } = &$($mutable)? **region;
                        each(captures, |capture| visit(&$($mutable)? capture.place));
                        body.$each(visit);
                    }
                }
            }
        }

        impl Block {
            /// Visits the expressions of the block's statements, then its tail.
            pub fn $each<'e>(&'e $($mutable)? self, visit: &mut dyn FnMut(&'e $($mutable)? Expr)) {
                each(&$($mutable)? self.stmts, |stmt| stmt.$each(visit));
                each(&$($mutable)? self.tail, |tail| visit(tail));
            }
        }

        impl Stmt {
            pub fn $each<'e>(&'e $($mutable)? self, visit: &mut dyn FnMut(&'e $($mutable)? Expr)) {
                match self {
                    Stmt::Let { init, otherwise, .. } => {
                        each(init, &mut *visit);
                        each(otherwise, |block| block.$each(visit));
                    }
                    Stmt::Expr(expr) => visit(expr),
                }
            }
        }
    };
}

children!(for_each_child);
children!(for_each_child_mut mut);

fn each<T>(items: impl IntoIterator<Item = T>, visit: impl FnMut(T)) {
    items.into_iter().for_each(visit);
}

impl Expr {
    /// Visits the expression, then all that lies inside it.
    pub fn walk<'e>(&'e self, visit: &mut dyn FnMut(&'e Expr)) {
        visit(self);
        self.for_each_child(&mut |child| child.walk(visit));
    }

    /// The block directly inside this expression. The `else` of an `if` is an expression.
    pub fn block(&self) -> Option<&Block> {
        use ExprKind::*;
        match &self.kind {
            Block(block) | Labelled(_, block) | Tasks(block) | Spawn(block) => Some(block),
            If { then: body, .. } | ForEach { body, .. } | While { body, .. } => Some(body),
            For(range) => Some(&range.body),
            Region(region) => Some(&region.body),
            _ => None,
        }
    }

    /// Whether it joins the task on every path that reaches its end.
    fn always_joins(&self, handle: LocalId) -> bool {
        use ExprKind::*;
        match &self.kind {
            Join(task) if matches!(task.kind, Local(joined) if joined == handle) => true,
            If {
                condition: first, ..
            }
            | Match { value: first, .. }
            | And(first, _)
            | Or(first, _)
            | ForEach { items: first, .. } => first.always_joins(handle),
            Block(block) => block.always_joins(handle),
            For(_) | While { .. } | Labelled(..) | Closure { .. } | EachItem(_) | Spawn(_) => false,
            _ => {
                let mut joins = false;
                self.for_each_child(&mut |child| joins |= child.always_joins(handle));
                joins
            }
        }
    }

    /// The locals at the roots of the places that it assigns, or borrows mutably.
    pub fn changed_locals(&self) -> HashSet<LocalId> {
        let mut changed = HashSet::new();
        self.walk(&mut |expr| {
            if let ExprKind::Assign { place, .. }
            | ExprKind::Ref {
                mutable: true,
                place,
            } = &expr.kind
            {
                changed.extend(place.root_local());
            }
        });
        changed
    }

    /// Whether it assigns, or borrows mutably, a local that `other` names.
    pub fn changes_input_of(&self, other: &Expr) -> bool {
        let changed = self.changed_locals();
        let mut is_named = false;
        other.walk(&mut |expr| {
            is_named |= matches!(expr.kind, ExprKind::Local(local) if changed.contains(&local));
        });
        is_named
    }

    /// Whether it names storage, rather than making a value.
    pub fn is_place(&self) -> bool {
        use ExprKind::*;
        matches!(self.kind, Local(_) | Field(..) | Index { .. } | Deref(_))
    }

    /// Whether a place is, or lies in, a range or a rearrangement of a tensor.
    pub fn is_within_a_view(&self) -> bool {
        matches!(&self.kind, ExprKind::Index { base, index }
            if matches!(index.kind, ExprKind::Intrinsic(super::Intrinsic::View(_), _)) || base.is_within_a_view())
    }

    /// The local at the root of a place: `a` in `a.b[i]`.
    pub fn root_local(&self) -> Option<LocalId> {
        match &self.kind {
            ExprKind::Local(local) => Some(*local),
            ExprKind::Field(base, _)
            | ExprKind::Index { base, .. }
            | ExprKind::Deref(base)
            | ExprKind::Ref { place: base, .. } => base.root_local(),
            _ => None,
        }
    }
}

impl Block {
    /// Visits every expression in the block, each before those inside it.
    pub fn walk<'e>(&'e self, visit: &mut dyn FnMut(&'e Expr)) {
        self.for_each_child(&mut |child| child.walk(visit));
    }

    /// The locals that some expression in the block names.
    pub fn named_locals(&self) -> HashSet<LocalId> {
        let mut named = HashSet::new();
        self.walk(&mut |expr| {
            if let ExprKind::Local(local) = expr.kind {
                named.insert(local);
            }
        });
        named
    }

    /// Visits the block and every block in it.
    pub fn walk_blocks<'e>(&'e self, visit: &mut dyn FnMut(&'e Block)) {
        let mut with_else_blocks = |block: &'e Block| {
            let mut pending = vec![block];
            while let Some(block) = pending.pop() {
                visit(block);
                pending.extend(block.stmts.iter().filter_map(|stmt| match stmt {
                    Stmt::Let { otherwise, .. } => otherwise.as_ref(),
                    Stmt::Expr(_) => None,
                }));
            }
        };
        with_else_blocks(self);
        self.walk(&mut |expr| expr.block().into_iter().for_each(&mut with_else_blocks));
    }

    /// Whether it joins the task on every path that reaches its end. On a path that leaves early,
    /// the handle waits for the task as it is dropped.
    pub fn always_joins(&self, handle: LocalId) -> bool {
        let mut expressions = self.stmts.iter().filter_map(|stmt| match stmt {
            Stmt::Let { init, .. } => init.as_ref(),
            Stmt::Expr(expr) => Some(expr),
        });
        expressions.any(|expr| expr.always_joins(handle))
            || self
                .tail
                .as_ref()
                .is_some_and(|tail| tail.always_joins(handle))
    }
}

impl Pattern {
    /// Visits each local that the pattern binds; of alternatives, those of the first.
    pub fn for_each_binding(&self, visit: &mut dyn FnMut(LocalId)) {
        match &self.kind {
            PatternKind::Binding(local) => visit(*local),
            PatternKind::Aggregate(parts)
            | PatternKind::All(parts)
            | PatternKind::Foreign(parts) => {
                parts.iter().for_each(|part| part.for_each_binding(visit));
            }
            PatternKind::Or(choices) => {
                if let Some(first) = choices.first() {
                    first.for_each_binding(visit);
                }
            }
            PatternKind::Variant(_, Some(inner)) | PatternKind::Deref(inner) => {
                inner.for_each_binding(visit);
            }
            PatternKind::Wildcard | PatternKind::Variant(_, None) | PatternKind::Range(..) => {}
        }
    }
}
