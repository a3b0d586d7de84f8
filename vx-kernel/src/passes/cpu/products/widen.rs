//! Gives a `lanes::matmul` the factors that the register kernels want: `f32`, and on the right in rows.
//!
//! A factor that the subgroups share is copied once for them all.

use std::collections::BTreeSet;

use crate::ir::{
    Buffer, BufferId, Loop, Name, Phase, Space, Stmt, SumOrder, Symbols, TileKind, TileOp, Value,
    View, count, counters,
};
use crate::passes::cpu::intervals::by_the_block;
use crate::target::Cpu;
use vx_program::scalar::Scalar;

/// The most elements of a copy, which is on the stack.
const LARGEST: u64 = 1 << 17;
/// `f32` holds every sum of so many products of `i8`s exactly.
const EXACT_DEPTH: u64 = 1 << 10;

pub fn widen_factors(phase: &mut Phase, cpu: &Cpu) {
    let mut copies = BTreeSet::new();
    phase.flat_map(|stmt, symbols| match stmt {
        Stmt::Tile(op) if suits(&op, symbols) => {
            let mut widener = Widener {
                stmts: Vec::new(),
                copies: &mut copies,
                symbols,
            };
            widener.product(*op, cpu);
            widener.stmts
        }
        // What a `match` on a constant leaves would keep the copies inside it.
        Stmt::Block(..) => stmt.without_idle_block(),
        Stmt::For(each) => hoisted(each, &copies),
        _ => vec![stmt],
    });
    bypass_tiles(&mut phase.body, &copies, &phase.symbols);
}

/// Where a tile is filled only to be copied again, the second copy reads what the first one would.
fn bypass_tiles(stmts: &mut Vec<Stmt>, copies: &BTreeSet<BufferId>, symbols: &Symbols) {
    for position in (0..stmts.len()).rev() {
        if let Some((later, source)) = bypass(stmts, position, copies, symbols) {
            if let Stmt::Tile(op) = &mut stmts[later]
                && let TileKind::Copy { from, .. } = &mut op.kind
            {
                *from = source;
            }
            stmts.remove(position);
        }
    }
    for body in stmts.iter_mut().flat_map(Stmt::bodies_mut) {
        bypass_tiles(body, copies, symbols);
    }
}

/// The position of the copy that can do without the one at `position`, and what it then reads.
fn bypass(
    stmts: &[Stmt],
    position: usize,
    copies: &BTreeSet<BufferId>,
    symbols: &Symbols,
) -> Option<(usize, View)> {
    let (tile, source) = as_copy(&stmts[position])?;
    let names_tile = |stmt: &Stmt| stmt.free_names().contains(&Name::Buffer(tile.buffer()));
    let users: Vec<usize> = (position + 1..stmts.len())
        .filter(|at| names_tile(&stmts[*at]))
        .collect();
    let [later] = users[..] else {
        return None;
    };
    let (to, from) = as_copy(&stmts[later])?;
    let is_local = (stmts.iter()).any(|it| matches!(it, Stmt::Declare(id) if *id == tile.buffer()));
    let is_unchanged =
        (stmts[position..later].iter()).all(|it| !it.written().contains(&source.buffer()));
    // The register kernel that transposes takes no mask.
    let is_same = symbols.is_whole(tile)
        && Value::all([source.mask.clone(), from.mask.clone()]).as_bool() == Some(true)
        && symbols[source.buffer()].element == symbols[tile.buffer()].element
        && symbols.contiguous_axis(source) == Some(1);
    (copies.contains(&to.buffer()) && is_local && is_unchanged && is_same).then(|| {
        (
            later,
            source.remapped(&from.element.indices, from.extents.clone()),
        )
    })
}

/// Its target and its source.
fn as_copy(stmt: &Stmt) -> Option<(&View, &View)> {
    match stmt {
        Stmt::Tile(op) if let TileKind::Copy { to, from, .. } = &op.kind => Some((to, from)),
        _ => None,
    }
}

fn suits(op: &TileOp, symbols: &Symbols) -> bool {
    let TileKind::Matmul {
        sums,
        a,
        b,
        order: SumOrder::OldValueLast,
    } = &op.kind
    else {
        return false;
    };
    let is_small =
        |view: &View| view.constant_extents().is_some() && count(&view.extents) <= LARGEST;
    [sums, a, b].into_iter().all(is_small)
        && (symbols[sums.buffer()].element.is_float() || a.extents[1].as_u64() <= Some(EXACT_DEPTH))
}

struct Widener<'w> {
    stmts: Vec<Stmt>,
    copies: &'w mut BTreeSet<BufferId>,
    symbols: &'w mut Symbols,
}

impl Widener<'_> {
    fn product(&mut self, mut op: TileOp, cpu: &Cpu) {
        let TileKind::Matmul { sums, a, b, .. } = &mut op.kind else {
            return;
        };
        (*a, *b) = (self.widened(a), self.widened(b));
        // For few rows, the kernel transposes each part of it only once itself.
        if self.symbols.contiguous_axis(b) != Some(1)
            && a.extents[0].as_u64() > Some(cpu.panel.few_rows)
        {
            *b = self.copied(b);
        }
        if self.symbols[sums.buffer()].element.is_float() {
            return self.stmts.push(Stmt::Tile(Box::new(op)));
        }
        let exact = self.tile("exact", sums);
        let whole = std::mem::replace(sums, exact.clone());
        let clear = TileKind::Fill {
            to: exact.clone(),
            value: Value::zero(Scalar::F32),
        };
        let ranges = self.symbols.ranges("element", &exact.extents);
        let [to, from] = [whole, exact].map(|view| view.at(&counters(&ranges)).element);
        let mut add = Vec::new();
        let old = self.symbols.load(to.clone(), &mut add);
        let more = self.symbols.load(from, &mut add).cast(old.ty());
        add.push(Stmt::Store(to, old.plus(&more)));
        self.stmts
            .extend([by_the_block(clear), Stmt::Tile(Box::new(op))]);
        self.stmts.extend(Stmt::nest(&ranges, add));
    }

    /// It is converted in the order in which it lies.
    fn widened(&mut self, factor: &View) -> View {
        match self.symbols.contiguous_axis(factor) {
            _ if self.symbols[factor.buffer()].element == Scalar::F32 => factor.clone(),
            Some(0) => self.copied(&factor.transposed()).transposed(),
            _ => self.copied(factor),
        }
    }

    fn copied(&mut self, from: &View) -> View {
        let to = self.tile("factor", from);
        self.copies.insert(to.buffer());
        self.stmts.push(by_the_block(TileKind::Copy {
            to: to.clone(),
            from: from.clone(),
            is_async: false,
        }));
        to
    }

    fn tile(&mut self, name: &str, like: &View) -> View {
        let tile = self.symbols.buffer(Buffer {
            space: Space::Shared,
            ..Buffer::temporary(name, Scalar::F32, like.extents.clone())
        });
        self.stmts.push(Stmt::Declare(tile));
        View::whole(tile, like.extents.clone(), like.element.span)
    }
}

/// The loop, after those of the copies in it that are the same in each iteration.
fn hoisted(mut each: Loop, copies: &BTreeSet<BufferId>) -> Vec<Stmt> {
    let mut before = Vec::new();
    while each.range.trip_count().as_u64() > Some(0)
        && let Some(position) = invariant_copy(&each, copies)
    {
        // Its declaration stands right before it.
        before.extend(each.body.drain(position - 1..=position));
    }
    before.push(Stmt::For(each));
    before
}

fn invariant_copy(each: &Loop, copies: &BTreeSet<BufferId>) -> Option<usize> {
    let changes = |name: Name| {
        name == Name::Var(each.range.counter)
            || each.body.iter().any(|stmt| {
                stmt.defines().contains(&name)
                    || matches!(name, Name::Buffer(buffer) if stmt.written().contains(&buffer))
            })
    };
    // A view may be in range only because a check before it has passed.
    let mut reached =
        (each.body.iter()).take_while(|stmt| !stmt.contains(&Stmt::is_check) && !stmt.jumps_out());
    reached.position(|stmt| match stmt {
        Stmt::Tile(op) if copies.contains(&op.target().buffer()) => {
            let own = Name::Buffer(op.target().buffer());
            (stmt.uses().into_iter()).all(|name| name == own || !changes(name))
        }
        _ => false,
    })
}
