//! The operands, results and effects of each statement, and walks over them.

use std::collections::{BTreeSet, HashMap};

use super::{
    Access, Across, Atomic, BufferId, Instruction, Label, Mma, Range, Reduce, ShuffleSource, Stmt,
    TileKind, TileOp, Value, Var, View,
};

/// Something that a statement can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name {
    Var(Var),
    Buffer(BufferId),
    Label(Label),
}

impl Name {
    pub fn as_var(self) -> Option<Var> {
        match self {
            Name::Var(var) => Some(var),
            _ => None,
        }
    }
}

impl Value {
    /// Its variables, as often as it mentions them.
    pub fn names(&self) -> Vec<Name> {
        let mut names = Vec::new();
        self.walk(&mut |part| names.extend(part.as_var().map(Name::Var)));
        names
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// Reads, and then writes.
    Update,
    /// An update that races with no other of its kind.
    Atomic,
}

impl Effect {
    pub fn reads(self) -> bool {
        self != Effect::Write
    }

    pub fn writes(self) -> bool {
        self != Effect::Read
    }
}

/// Declares what each statement holds once, for shared and for mutable references.
macro_rules! parts {
    ($views:ident, $accesses:ident, $values:ident, $parameters:ident, $results:ident, $bodies:ident, $one:ident $(, $mut:tt)?) => {
        impl TileOp {
            pub fn $views(&$($mut)? self) -> Vec<(&$($mut)? View, Effect)> {
                use {Effect::*, TileKind::*};
                match &$($mut)? self.kind {
                    Fill { to, .. } => vec![(to, Write)],
                    Copy { to, from, .. } => vec![(to, Write), (from, Read)],
                    Gather { to, from, rows } => vec![(to, Write), (from, Read), (rows, Read)],
                    ScaleRows { tile, factors } => vec![(tile, Update), (factors, Read)],
                    Matmul { sums, a, b, .. } => vec![(sums, Update), (a, Read), (b, Read)],
                    Scan { tile, .. } | Sort { tile, .. } => vec![(tile, Update)],
                }
            }
        }

        impl Stmt {
            /// What the statement itself does to buffers. A view gives its element at any coordinates.
            pub fn $accesses(&$($mut)? self) -> Vec<(&$($mut)? Access, Effect)> {
                use {Effect::*, Instruction::*};
                match self {
                    Stmt::Load(_, from)
                    | Stmt::Instruction(LoadVector { from, .. } | LoadUnaligned { from, .. } | LoadMatrices { row: from, .. }) => vec![(from, Read)],
                    Stmt::Store(to, _) | Stmt::Instruction(StoreVector { to, .. }) => vec![(to, Write)],
                    Stmt::Instruction(CopyAsync { to, from, .. }) => vec![(to, Write), (from, Read)],
                    Stmt::Atomic(atomic) => vec![(&$($mut)? atomic.access, Atomic)],
                    Stmt::Instruction(Hopper(it)) => it.$accesses().into_iter().map(|(access, writes)| (access, if writes { Write } else { Read })).collect(),
                    Stmt::Tile(op) => op.$views().into_iter().map(|(view, effect)| (&$($mut)? view.element, effect)).collect(),
                    _ => Vec::new(),
                }
            }

            /// The values in the statement itself, not those in its bodies.
            pub fn $values(&$($mut)? self) -> Vec<&$($mut)? Value> {
                use {Instruction::*, TileKind::*};
                fn of_view(View { element, extents, mask }: &$($mut)? View) -> impl Iterator<Item = &$($mut)? Value> {
                    (&$($mut)? element.indices).into_iter().chain(extents).chain([mask])
                }
                match self {
                    Stmt::Let(_, value) => vec![value],
                    Stmt::Step { value, low, high, .. } => vec![value, low, high],
                    Stmt::Load(_, Access { indices, .. }) => indices.into_iter().collect(),
                    Stmt::Store(Access { indices, .. }, value) => indices.into_iter().chain([value]).collect(),
                    Stmt::Check(check) => [&$($mut)? check.holds].into_iter().chain(&$($mut)? check.values).collect(),
                    Stmt::Atomic(Atomic { access: Access { indices, .. }, operands, .. }) => indices.into_iter().chain(operands).collect(),
                    Stmt::If(branch) => vec![&$($mut)? branch.condition],
                    Stmt::For(each) => match &$($mut)? each.across {
                        Some(Across::Blocks(Some(most))) => vec![&$($mut)? each.range.start, &$($mut)? each.range.end, most],
                        _ => vec![&$($mut)? each.range.start, &$($mut)? each.range.end],
                    },
                    Stmt::Reduce(reduce) => {
                        let Reduce { range, combiner, .. } = &$($mut)? **reduce;
                        [&$($mut)? range.start, &$($mut)? range.end].into_iter().chain(&$($mut)? combiner.identity).collect()
                    }
                    Stmt::Combine(combine) => (&$($mut)? combine.combiner.identity).into_iter().collect(),
                    Stmt::Yield(values) => values.into_iter().collect(),
                    Stmt::Tile(op) => match &$($mut)? op.kind {
                        Fill { to: tile, value } | Scan { tile, count: value } | Sort { tile, count: value, .. } => of_view(tile).chain([value]).collect(),
                        Copy { to, from, .. } | ScaleRows { tile: to, factors: from } => of_view(to).chain(of_view(from)).collect(),
                        Gather { to, from: a, rows: b } | Matmul { sums: to, a, b, .. } => [to, a, b].into_iter().flat_map(of_view).collect(),
                    },
                    Stmt::Instruction(instruction) => match instruction {
                        Shuffle { source: ShuffleSource::Lane(lanes) | ShuffleSource::Before { members: lanes } | ShuffleSource::After { members: lanes }, value, .. } => vec![value, lanes],
                        WaitCopies { token: value } | Opaque { value, .. } | Any { condition: value, .. } | Ballot { condition: value, .. } | Shuffle { value, .. } => vec![value],
                        Report { values, .. }
                        | Print { words: values, .. }
                        | Launch { known: values, .. }
                        | LoadVector { from: Access { indices: values, .. }, .. }
                        | LoadUnaligned { from: Access { indices: values, .. }, .. }
                        | LoadMatrices { row: Access { indices: values, .. }, .. } => values.into_iter().collect(),
                        StoreVector { to, values } => (&$($mut)? to.indices).into_iter().chain(values).collect(),
                        CopyAsync { to, from, source_bytes, .. } => (&$($mut)? to.indices).into_iter().chain(&$($mut)? from.indices).chain(source_bytes).collect(),
                        Prefetch { offset, stride, rows, columns, .. } => vec![offset, stride, rows, columns],
                        Pack { halves, .. } => halves.into_iter().collect(),
                        WaitAllBut { .. } => Vec::new(),
                        PrefetchLine { offset, .. } => vec![offset],
                        Hopper(it) => it.$values(),
                        Instruction::Mma(mma) => {
                            let self::Mma { a, b, sums, .. } = &$($mut)? **mma;
                            a.into_iter().chain(b).chain(sums).collect()
                        }
                        Fence(..) | Fetch { .. } | CommitCopies { .. } | LaneIndex { .. } | Barrier(_) | Return | NoUnroll => Vec::new(),
                    },
                    Stmt::Declare(_) | Stmt::Repeat(_) | Stmt::Block(..) | Stmt::Break(_) | Stmt::Vote(..) => Vec::new(),
                }
            }

            /// The variables that it defines for its bodies.
            pub fn $parameters(&$($mut)? self) -> Vec<&$($mut)? Var> {
                match self {
                    Stmt::For(each) => vec![&$($mut)? each.range.counter],
                    Stmt::Reduce(reduce) => {
                        let Reduce { range, combiner, .. } = &$($mut)? **reduce;
                        [&$($mut)? range.counter].into_iter().chain(&$($mut)? combiner.parameters).collect()
                    }
                    Stmt::Combine(combine) => (&$($mut)? combine.combiner.parameters).into_iter().collect(),
                    _ => Vec::new(),
                }
            }

            /// The variables that it defines for the statements after it.
            pub fn $results(&$($mut)? self) -> &$($mut)? [Var] {
                use {Instruction::*, std::slice::$one};
                match self {
                    Stmt::Let(var, _) | Stmt::Step { var, .. } | Stmt::Load(var, _) => $one(var),
                    Stmt::Atomic(atomic) => $one(&$($mut)? atomic.result),
                    Stmt::Reduce(reduce) => &$($mut)? reduce.results,
                    Stmt::Combine(combine) => &$($mut)? combine.results,
                    Stmt::Instruction(
                        CommitCopies { token: result } | Opaque { result, .. } | LaneIndex { result } | Any { result, .. } | Ballot { result, .. } | Shuffle { result, .. } | Fetch { result, .. },
                    ) => $one(result),
                    Stmt::Instruction(LoadVector { results, .. } | LoadUnaligned { results, .. }) => results,
                    Stmt::Instruction(LoadMatrices { results, .. }) => results,
                    Stmt::Instruction(Hopper(it)) => it.$results(),
                    Stmt::Instruction(Pack { result, .. }) => $one(result),
                    Stmt::Instruction(Instruction::Mma(mma)) => &$($mut)? mma.results,
                    _ => &$($mut)? [],
                }
            }

            pub fn $bodies(&$($mut)? self) -> Vec<&$($mut)? Vec<Stmt>> {
                match self {
                    Stmt::If(branch) => vec![&$($mut)? branch.then, &$($mut)? branch.otherwise],
                    Stmt::For(each) => vec![&$($mut)? each.body],
                    Stmt::Reduce(reduce) => {
                        let Reduce { body, combiner, .. } = &$($mut)? **reduce;
                        vec![body, &$($mut)? combiner.body]
                    }
                    Stmt::Combine(combine) => vec![&$($mut)? combine.combiner.body],
                    Stmt::Repeat(body) | Stmt::Block(_, body) | Stmt::Vote(_, body) => vec![body],
                    _ => Vec::new(),
                }
            }
        }
    };
}

parts!(
    views, accesses, values, parameters, results, bodies, from_ref
);
parts!(
    views_mut,
    accesses_mut,
    values_mut,
    parameters_mut,
    results_mut,
    bodies_mut,
    from_mut,
    mut
);

impl Stmt {
    /// The access of a load, a store or an atomic.
    pub fn element(&self) -> Option<&Access> {
        match self {
            Stmt::Load(_, access) | Stmt::Store(access, _) => Some(access),
            Stmt::Atomic(atomic) => Some(&atomic.access),
            _ => None,
        }
    }

    /// What it counts over.
    pub fn range(&self) -> Option<&Range> {
        match self {
            Stmt::For(each) => Some(&each.range),
            Stmt::Reduce(reduce) => Some(&reduce.range),
            _ => None,
        }
    }

    /// Each buffer that the statement itself touches, and how.
    pub fn effects(&self) -> Vec<(BufferId, Effect)> {
        if let Stmt::Combine(combine) = self {
            let reads = combine.partials.iter().map(|it| (*it, Effect::Read));
            let updates = combine.scratch.iter().map(|it| (*it, Effect::Update));
            return reads.chain(updates).collect();
        }
        let accesses = self.accesses().into_iter();
        accesses
            .map(|(access, effect)| (access.buffer, effect))
            .collect()
    }

    /// The variables and the buffer that it defines for the statements after it.
    pub fn defines(&self) -> Vec<Name> {
        match self {
            Stmt::Declare(buffer) => vec![Name::Buffer(*buffer)],
            _ => self.results().iter().copied().map(Name::Var).collect(),
        }
    }

    /// What the statement itself reads, writes or jumps to.
    pub fn uses(&self) -> Vec<Name> {
        let mut names = Vec::new();
        for value in self.values() {
            value.walk(&mut |part| names.extend(part.as_var().map(Name::Var)));
        }
        for (buffer, _) in self.effects() {
            names.push(Name::Buffer(buffer));
        }
        if let Stmt::Break(label) = self {
            names.push(Name::Label(*label));
        }
        names
    }

    /// What it, or a statement inside it, uses or defines.
    pub fn names(&self) -> BTreeSet<Name> {
        let mut names = BTreeSet::new();
        self.walk(&mut |stmt| names.extend(stmt.uses().into_iter().chain(stmt.defines())));
        names
    }

    /// What it, or a statement inside it, uses of the names that are defined before it.
    pub fn free_names(&self) -> BTreeSet<Name> {
        let (mut used, mut defined) = (BTreeSet::new(), BTreeSet::new());
        self.walk(&mut |stmt| {
            used.extend(stmt.uses());
            defined.extend(stmt.defines());
            defined.extend(stmt.parameters().into_iter().copied().map(Name::Var));
            if let Stmt::Block(label, _) = stmt {
                defined.insert(Name::Label(*label));
            }
        });
        &used - &defined
    }

    /// Calls `visit` on this statement, then on every statement inside it.
    pub fn walk<'s>(&'s self, visit: &mut dyn FnMut(&'s Stmt)) {
        visit(self);
        self.bodies().into_iter().for_each(|body| walk(body, visit));
    }

    pub fn contains(&self, test: &dyn Fn(&Stmt) -> bool) -> bool {
        test(self) || self.bodies().into_iter().any(|body| contains(body, test))
    }

    pub fn declares(&self, buffer: BufferId) -> bool {
        matches!(self, Stmt::Declare(declared) if *declared == buffer)
    }

    /// Whether a `Break` inside it, or the statement itself, goes to a block around it.
    pub fn jumps_out(&self) -> bool {
        !self.exits().is_empty()
    }

    /// The blocks around it that it may leave, in the order of their first jumps.
    pub fn exits(&self) -> Vec<Label> {
        let (mut inside, mut exits) = (Vec::new(), Vec::new());
        self.walk(&mut |stmt| match stmt {
            Stmt::Block(label, _) => inside.push(*label),
            Stmt::Break(to) if !inside.iter().rev().any(|it| it == to) && !exits.contains(to) => {
                exits.push(*to)
            }
            _ => {}
        });
        exits
    }

    /// The buffers that it, or a statement inside it, writes.
    pub fn written(&self) -> BTreeSet<BufferId> {
        self.touched(Effect::writes)
    }

    pub fn touched(&self, how: fn(Effect) -> bool) -> BTreeSet<BufferId> {
        touched(std::slice::from_ref(self), how)
    }

    /// Whether it, or a statement inside it, declares or touches the buffer.
    pub fn mentions(&self, buffer: BufferId) -> bool {
        self.names().contains(&Name::Buffer(buffer))
    }
}

pub fn walk<'s>(stmts: &'s [Stmt], visit: &mut dyn FnMut(&'s Stmt)) {
    stmts.iter().for_each(|stmt| stmt.walk(visit));
}

pub fn walk_mut(stmts: &mut [Stmt], visit: &mut dyn FnMut(&mut Stmt)) {
    for stmt in stmts {
        visit(stmt);
        for body in stmt.bodies_mut() {
            walk_mut(body, visit);
        }
    }
}

pub fn contains(stmts: &[Stmt], test: &dyn Fn(&Stmt) -> bool) -> bool {
    stmts.iter().any(|stmt| stmt.contains(test))
}

/// How many statements there are, at any depth.
pub fn size(stmts: &[Stmt]) -> u64 {
    tally(stmts, &|_| 1) as u64
}

/// Sums a count over the statements at any depth.
pub fn tally(stmts: &[Stmt], count: &dyn Fn(&Stmt) -> usize) -> usize {
    let mut sum = 0;
    walk(stmts, &mut |stmt| sum += count(stmt));
    sum
}

/// Each access at any depth, with the statement that makes it.
pub fn accesses(stmts: &[Stmt]) -> Vec<(&Stmt, &Access, Effect)> {
    let mut all = Vec::new();
    walk(stmts, &mut |stmt| {
        for (access, effect) in stmt.accesses() {
            all.push((stmt, access, effect));
        }
    });
    all
}

/// The buffers that are declared at any depth.
pub fn declared(stmts: &[Stmt]) -> BTreeSet<BufferId> {
    let mut declared = BTreeSet::new();
    walk(stmts, &mut |stmt| {
        if let Stmt::Declare(buffer) = stmt {
            declared.insert(*buffer);
        }
    });
    declared
}

/// The buffers that are touched in this way, at any depth.
pub fn touched(stmts: &[Stmt], how: fn(Effect) -> bool) -> BTreeSet<BufferId> {
    let mut buffers = BTreeSet::new();
    walk(stmts, &mut |stmt| {
        let effects = stmt.effects().into_iter();
        buffers.extend(effects.filter_map(|(buffer, effect)| how(effect).then_some(buffer)));
    });
    buffers
}

/// Replaces each statement by any number of others, innermost first.
pub fn flat_map(stmts: Vec<Stmt>, replace: &mut dyn FnMut(Stmt) -> Vec<Stmt>) -> Vec<Stmt> {
    let mut replaced = Vec::with_capacity(stmts.len());
    for mut stmt in stmts {
        for body in stmt.bodies_mut() {
            *body = flat_map(std::mem::take(body), replace);
        }
        replaced.extend(replace(stmt));
    }
    replaced
}

/// Applies [`Value::rewrite`] to every value.
pub fn rewrite_values(stmts: &mut [Stmt], replace: &dyn Fn(&Value) -> Option<Value>) {
    walk_mut(stmts, &mut |stmt| {
        for value in stmt.values_mut() {
            *value = value.rewrite(replace);
        }
    });
}

/// Replaces each access for which `replace` has an answer.
pub fn rewrite_accesses(stmts: &mut [Stmt], replace: &dyn Fn(&Access) -> Option<Access>) {
    walk_mut(stmts, &mut |stmt| {
        for (access, _) in stmt.accesses_mut() {
            if let Some(replacement) = replace(access) {
                *access = replacement;
            }
        }
    });
}

/// Makes a `let` of each load from a buffer whose value is known, and tells how many there were.
pub fn forward_loads(stmts: &mut [Stmt], known: &dyn Fn(BufferId) -> Option<Value>) -> usize {
    let mut count = 0;
    walk_mut(stmts, &mut |stmt| {
        if let Stmt::Load(var, from) = stmt
            && let Some(value) = known(from.buffer)
        {
            *stmt = Stmt::Let(*var, value);
            count += 1;
        }
    });
    count
}

/// For each name, the position of the last statement that mentions it.
pub fn last_uses(stmts: &[Stmt]) -> HashMap<Name, usize> {
    let mut last = HashMap::new();
    for (position, stmt) in stmts.iter().enumerate() {
        last.extend(stmt.names().into_iter().map(|name| (name, position)));
    }
    last
}

/// Calls `visit` on each statement of block and subgroup code, down to those that lanes share out
/// and those that are not convergent.
pub fn walk_group_code<'s>(stmts: &'s [Stmt], visit: &mut dyn FnMut(&'s Stmt)) {
    for stmt in stmts {
        visit(stmt);
        if stmt.holds_group_code() {
            for body in stmt.bodies() {
                walk_group_code(body, visit);
            }
        }
    }
}
