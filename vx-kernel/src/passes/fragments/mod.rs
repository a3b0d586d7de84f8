//! Keeps the accumulators of a block's products in its lanes' registers, as tensor cores leave them.
//!
//! The tiles that lane loops use beside them follow: matrices of as many rows, and vectors with an
//! element for each row. Those loops are rewritten so that each lane works on what it holds. A tile with
//! any other use stays in shared memory, and the rest are tried again.

mod columns;
mod edges;
mod rows;

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::Span;

use super::assign_layouts::RESERVED;
use crate::analysis::arena::Arena;
use crate::analysis::tensor_cores::{Product, arrangement};
use crate::ir::{
    Access, Arrangement, BufferId, Layout, Phase, Role, Space, Stmt, Symbols, TileKind, TileOp,
    Value, View, contains, touched, walk,
};
use crate::target::Gpu;

pub fn keep_in_fragments(phase: &mut Phase, gpu: &Gpu) {
    if !contains(&phase.body, &Stmt::is_block_product) {
        return;
    }
    let (mut excluded, mut whole_rows) = (BTreeSet::new(), BTreeSet::new());
    loop {
        match attempt(phase.clone(), &excluded, &whole_rows, gpu) {
            Ok(rewritten) => return *phase = rewritten,
            Err(Obstacle::SplitRows(rows)) => _ = whole_rows.insert(rows),
            Err(Obstacle::Use { tiles, span, why }) => {
                for tile in tiles {
                    phase.symbols[tile].obstacle = Some((span, why));
                    excluded.insert(tile);
                }
            }
        }
    }
}

enum Obstacle {
    /// Tiles of so many rows need each row in one subgroup.
    SplitRows(u64),
    /// These must stay in shared memory.
    Use {
        tiles: Vec<BufferId>,
        span: Span,
        why: &'static str,
    },
}

impl Obstacle {
    fn at(access: &Access, why: &'static str) -> Self {
        Self::Use {
            tiles: vec![access.buffer],
            span: access.span,
            why,
        }
    }
}

/// A tile that is to lie in fragments.
#[derive(Clone, Copy)]
struct Member {
    arrangement: Arrangement,
    rows: u64,
    /// A vector has none.
    columns: Option<u64>,
}

impl Member {
    fn part(&self) -> Vec<Value> {
        let shape = [self.rows].into_iter().chain(self.columns);
        self.arrangement.part(&Vec::from_iter(shape))
    }

    fn require_whole_rows(&self) -> Result<(), Obstacle> {
        match self.arrangement.across {
            1 => Ok(()),
            _ => Err(Obstacle::SplitRows(self.rows)),
        }
    }
}

type Members = BTreeMap<BufferId, Member>;

fn attempt(
    mut phase: Phase,
    excluded: &BTreeSet<BufferId>,
    whole_rows: &BTreeSet<u64>,
    gpu: &Gpu,
) -> Result<Phase, Obstacle> {
    let shapes = candidates(&phase, excluded);
    let arranged = |shape: &[u64]| {
        let alike = shapes.values().filter(|other| other[0] == shape[0]);
        let mut columns: Vec<u64> = alike.filter_map(|it| it.get(1).copied()).collect();
        if columns.is_empty() || whole_rows.contains(&shape[0]) {
            columns = vec![Arrangement::COLUMNS];
        }
        Member {
            arrangement: arrangement(shape[0], &columns, phase.lanes, gpu),
            rows: shape[0],
            columns: shape.get(1).copied(),
        }
    };
    let members: Members = (shapes.iter())
        .map(|(tile, shape)| (*tile, arranged(shape)))
        .collect();
    // A fold into memory would take care not to touch an element that it leaves as it is.
    for (vector, _) in members.iter().filter(|(_, it)| it.columns.is_none()) {
        phase.symbols[*vector].space = Space::Registers;
    }
    let mut rewriter = Rewriter {
        members: &members,
        gpu,
        symbols: &mut phase.symbols,
    };
    phase.body = rewriter.stmts(std::mem::take(&mut phase.body))?;
    for (tile, member) in &members {
        let tile = &mut phase.symbols[*tile];
        tile.shape = member.part();
        tile.space = Space::Registers;
        tile.layout = Layout::Part(member.arrangement);
    }

    let room = gpu.registers_for_each_lane(phase.lanes);
    let largest = members.keys().max_by_key(|it| phase.symbols[**it].bytes());
    match largest {
        Some(&tile) if Arena::fragments(&phase).bytes() + RESERVED > room => Err(Obstacle::Use {
            tiles: vec![tile],
            span: phase.symbols[tile].span,
            why: "the block's lanes have too few registers for it",
        }),
        _ => Ok(phase),
    }
}

/// The accumulators and the tiles that are declared in registers, and those that are used beside them.
fn candidates(phase: &Phase, excluded: &BTreeSet<BufferId>) -> BTreeMap<BufferId, Vec<u64>> {
    let symbols = &phase.symbols;
    let shape = |tile: BufferId| {
        let shape = symbols[tile].shape.iter().map(Value::as_u64);
        let shape: Vec<u64> = shape.collect::<Option<_>>()?;
        let is_whole = |(extent, unit): (&u64, u64)| *extent > 0 && extent.is_multiple_of(unit);
        let units = [Arrangement::BAND, Arrangement::COLUMNS];
        let fits = matches!(shape.len(), 1 | 2) && shape.iter().zip(units).all(is_whole);
        (fits && symbols[tile].space == Space::Shared && !excluded.contains(&tile))
            .then_some((tile, shape))
    };
    let (mut found, mut fetched, mut uses) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    walk(&phase.body, &mut |stmt| match stmt {
        Stmt::Declare(tile) if symbols[*tile].role == Role::Registers => found.extend(shape(*tile)),
        Stmt::Tile(op) if stmt.is_block_product() => found.extend(shape(op.target().buffer())),
        Stmt::Tile(op)
            if let TileKind::Copy { to, from, .. } = &op.kind
                && symbols[from.buffer()].space == Space::Global =>
        {
            fetched.insert(to.buffer());
        }
        _ if stmt.is_parallel() => uses.push(touched(std::slice::from_ref(stmt), |_| true)),
        _ => {}
    });
    loop {
        let beside = |tiles: &BTreeSet<BufferId>| {
            let rows = tiles.iter().find_map(|it| Some(found.get(it)?[0]));
            let shapes = tiles.difference(&fetched).filter_map(|it| shape(*it));
            Vec::from_iter(shapes.filter(|(_, shape)| Some(shape[0]) == rows))
        };
        let more: Vec<_> = uses.iter().flat_map(beside).collect();
        if more.iter().all(|(tile, _)| found.contains_key(tile)) {
            return found;
        }
        found.extend(more);
    }
}

struct Rewriter<'r> {
    members: &'r Members,
    gpu: &'r Gpu,
    symbols: &'r mut Symbols,
}

impl Rewriter<'_> {
    fn stmts(&mut self, stmts: Vec<Stmt>) -> Result<Vec<Stmt>, Obstacle> {
        let mut rewritten = Vec::new();
        for mut stmt in stmts {
            let Some(first) = self.accesses(&stmt).into_iter().next() else {
                rewritten.push(stmt);
                continue;
            };
            let (is_product, is_control) = (stmt.is_block_product(), stmt.is_group_control());
            match &mut stmt {
                Stmt::Tile(op) if is_product => self.product(op)?,
                Stmt::Tile(op)
                    if matches!(op.kind, TileKind::Fill { .. })
                        && self.symbols.is_whole(op.target()) =>
                {
                    let part = self.members[&first.buffer].part();
                    *op.views_mut()[0].0 = View::whole(first.buffer, part, first.span);
                }
                Stmt::Tile(op) => {
                    let each = self.as_loops(op, &first)?;
                    stmt = self.row_loop(&each, &first)?;
                }
                Stmt::For(each) if each.across.is_some() => stmt = self.row_loop(each, &first)?,
                stmt if is_control => {
                    for body in stmt.bodies_mut() {
                        *body = self.stmts(std::mem::take(body))?;
                    }
                }
                _ => {
                    return Err(Obstacle::at(
                        &first,
                        "block code uses single elements of it",
                    ));
                }
            }
            rewritten.push(stmt);
        }
        Ok(rewritten)
    }

    /// Those of members, at any depth.
    fn accesses(&self, stmt: &Stmt) -> Vec<Access> {
        let mut found = Vec::new();
        stmt.walk(&mut |inner| {
            let all = inner.accesses().into_iter().map(|(access, _)| access);
            found.extend(
                all.filter(|it| self.members.contains_key(&it.buffer))
                    .cloned(),
            );
        });
        found
    }

    fn product(&mut self, op: &mut TileOp) -> Result<(), Obstacle> {
        let takes_halves =
            Product::of(op, self.gpu, self.symbols).is_some_and(|it| it.element.is_half());
        let TileKind::Matmul { sums, a, b, .. } = &mut op.kind else {
            return Ok(());
        };
        if self.members.contains_key(&b.buffer()) {
            let why = "it is the right factor of a product, which every subgroup reads";
            return Err(Obstacle::at(&b.element, why));
        }
        if let Some(member) = self.members.get(&a.buffer()) {
            if !takes_halves || !self.members.contains_key(&sums.buffer()) {
                let why = "it is a left factor, and only tensor cores take one from registers: of 16-bit floats, into sums in registers";
                return Err(Obstacle::at(&a.element, why));
            }
            member.require_whole_rows()?;
        }
        for view in [sums, a] {
            let Some(member) = self.members.get(&view.buffer()) else {
                continue;
            };
            let Some(columns) = member.columns.filter(|_| self.symbols.is_whole(view)) else {
                return Err(Obstacle::at(&view.element, "a product takes a view of it"));
            };
            let at = [0, 1].map(Value::coordinate);
            view.element.indices = member.arrangement.position(columns, at);
        }
        Ok(())
    }
}
