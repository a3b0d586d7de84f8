//! Asynchronous copies into a tile. The kernel takes the first of these that its tensor allows:
//!
//! 1. the widest `cp.async`, for a tile that lies wholly inside;
//! 2. the same with a source size, which fills what lies outside with zeros;
//! 3. the narrowest, which needs rows to start only at multiples of 4 bytes;
//! 4. for narrow elements in rows that do not, aligned loads that are shifted into place.

use super::partition::Partition;
use crate::ir::{Access, Instruction, Layout, Space, Stmt, Symbols, TileOp, Value, Var, View};
use crate::passes::gpu::vectorise::{LEAST_BYTES, alignment_by};
use crate::passes::gpu::workers::seldom_repeated;
use crate::target::Gpu;
use vx_program::scalar::{BinOp, Scalar};

/// `None` for an operation that cannot run in the background.
pub fn copy(
    op: &TileOp,
    partition: &Partition,
    gpu: &Gpu,
    symbols: &mut Symbols,
) -> Option<Vec<Stmt>> {
    let mut lookup = Vec::new();
    let from = (op.is_async() && gpu.copies_in_background)
        .then(|| op.source(&partition.at, symbols, &mut lookup))??;
    let to = op.target().at(&partition.at);
    let (source, target) = (&symbols[from.buffer()], &symbols[to.buffer()]);
    if (source.space, source.element) != (Space::Global, target.element)
        || target.space != Space::Shared
        || to.mask.as_bool() != Some(true)
    {
        return None;
    }
    // A loop at the edge saves registers, but beside tensor cores it would cost as much as the product.
    let feeds_tensor_cores = matches!(target.layout, Layout::Swizzled { .. });
    let copy = Copy {
        element_bytes: source.element.bytes(),
        partition,
        lookup,
        to: to.element,
        from,
    };
    let element = op.element(&partition.at, symbols);
    let longest = gpu.vector_bytes / copy.element_bytes;
    let runs = std::iter::successors(Some(longest), |run| Some(run / 2))
        .take_while(|run| run * copy.element_bytes >= LEAST_BYTES);
    let mut widths: Vec<Width> = runs.filter_map(|run| copy.width(run, symbols)).collect();
    // Each width is another copy of the loop, so only the widest and the narrowest are kept.
    if widths.len() > 2 {
        widths.drain(1..widths.len() - 1);
    }

    let mut stmts = match copy.shifted(longest, &element, symbols) {
        Some(body) => partition.in_a_loop(longest, &body, symbols),
        None => partition.in_a_loop(1, &element, symbols),
    };
    // Only each lane knows which rows a gather reads, so its usual copy is the one with a source size.
    let is_inside = (copy.lookup.is_empty())
        .then(|| partition.throughout(copy.from.mask.clone()))
        .flatten();
    for (position, width) in widths.iter().enumerate().rev() {
        let body = copy.body(width.run, Some(width.source_bytes.clone()));
        let allowed = match &is_inside {
            _ if position > 0 => partition.in_a_loop(width.run, &body, symbols),
            None => partition.in_rounds(width.run, &body, symbols),
            Some(is_inside) => Stmt::branch(
                is_inside.clone(),
                partition.in_rounds(width.run, &copy.body(width.run, None), symbols),
                match feeds_tensor_cores {
                    true => partition.in_rounds(width.run, &body, symbols),
                    false => partition.in_a_loop(width.run, &body, symbols),
                },
            ),
        };
        stmts = Stmt::branch(width.is_allowed.clone(), allowed, stmts);
    }
    Some(stmts)
}

/// The copy of the element at the partition's coordinates.
struct Copy<'k> {
    partition: &'k Partition<'k>,
    /// Finds the row that a gather reads.
    lookup: Vec<Stmt>,
    to: Access,
    from: View,
    element_bytes: u64,
}

/// One size of `cp.async`.
struct Width {
    run: u64,
    /// The same in every lane.
    is_allowed: Value,
    /// How much of the run lies inside the tensor.
    source_bytes: Value,
}

impl Copy<'_> {
    fn body(&self, run: u64, source_bytes: Option<Value>) -> Vec<Stmt> {
        let copy = Instruction::CopyAsync {
            to: self.to.clone(),
            from: self.from.element.clone(),
            bytes: run * self.element_bytes,
            source_bytes,
        };
        [&self.lookup[..], &[copy.into()]].concat()
    }

    fn is_uniform(&self, var: Var) -> bool {
        let mut looked_up = self.lookup.iter().flat_map(Stmt::results);
        !self.partition.is_coordinate(var) && !looked_up.any(|it| *it == var)
    }

    fn alignment(&self, access: &Access, run: u64, symbols: &Symbols) -> Option<Value> {
        let row = self.partition.row();
        alignment_by(access, row, run, &|var| self.is_uniform(var), symbols)
    }

    fn width(&self, run: u64, symbols: &Symbols) -> Option<Width> {
        let bytes = |elements: Value| elements.times(&elements.like(self.element_bytes));
        let mask = &self.from.mask;
        if run == 1 {
            return Some(Width {
                run,
                is_allowed: true.into(),
                source_bytes: bytes(mask.cast(Scalar::U32)),
            });
        }
        let row = self.partition.row();
        let mut conditions = vec![
            self.alignment(&self.to, run, symbols)?,
            self.alignment(&self.from.element, run, symbols)?,
        ];
        // A source size can only cut off the end of a run, so none may begin before the edge and end past it.
        for (index, _) in self.edges()? {
            let first = index.substitute(&row.counter.into(), &row.start);
            conditions.push(first.multiple_of(run, &|var| self.is_uniform(var))?);
        }
        self.partition.divides_rows(run).then_some(Width {
            run,
            is_allowed: Value::all(conditions),
            source_bytes: bytes(self.inside(run)?.cast(Scalar::U32)),
        })
    }

    /// The tests `index < extent` of the mask that change along a row, if it has no others that do.
    fn edges(&self) -> Option<Vec<(&Value, &Value)>> {
        let counter = self.partition.row().counter;
        let (mut pending, mut edges) = (vec![&self.from.mask], Vec::new());
        while let Some(test) = pending.pop() {
            match test.as_binary() {
                _ if !test.mentions(counter) => {}
                Some((BinOp::And, a, b)) => pending.extend([a, b]),
                Some((BinOp::Lt, index, extent))
                    if index.stride(&counter.into()) == Some(1) && !extent.mentions(counter) =>
                {
                    edges.push((index, extent))
                }
                _ => return None,
            }
        }
        Some(edges)
    }

    /// How many elements of a run lie inside, up to the first that does not.
    fn inside(&self, run: u64) -> Option<Value> {
        let edges = self.edges()?.into_iter();
        let count = edges.fold(Value::usize(run), |count, (index, extent)| {
            extent.minus(index).min(&count)
        });
        Some(self.from.mask.select(&count, &Value::usize(0)))
    }

    /// It also reads the run's neighbours, which must exist and must not be changing.
    fn shifted(&self, run: u64, element: &[Stmt], symbols: &mut Symbols) -> Option<Vec<Stmt>> {
        let tensor = &symbols[self.from.buffer()];
        let (ty, offset) = (tensor.element, symbols.offset(&self.from.element));
        if self.element_bytes >= LEAST_BYTES
            || !tensor.is_read_only
            || !self.partition.divides_rows(run)
            || offset.stride(&self.partition.row().counter.into()) != Some(1)
            || self.alignment(&self.to, run, symbols)?.as_bool() != Some(true)
        {
            return None;
        }
        let length = Value::usize(run);
        let end = offset.plus(&Value::usize(2 * run));
        let is_surrounded = Value::all([
            self.inside(run)?.equals(&length),
            length.at_most(&offset),
            end.at_most(&Value::product(&tensor.shape)),
        ]);
        let results: Vec<Var> = (0..run).map(|_| symbols.var("shifted", ty)).collect();
        let store = Instruction::StoreVector {
            to: self.to.clone(),
            values: results.iter().copied().map(Value::from).collect(),
        };
        let from = self.from.element.clone();
        let whole = vec![
            Instruction::LoadUnaligned { results, from }.into(),
            store.into(),
        ];

        let (within, body) = self.partition.along_run(run, element, symbols);
        let ragged = seldom_repeated(&within, &Value::usize(0), &Value::usize(1), body, symbols);
        Some(
            [
                self.lookup.clone(),
                Stmt::branch(is_surrounded, whole, ragged),
            ]
            .concat(),
        )
    }
}
