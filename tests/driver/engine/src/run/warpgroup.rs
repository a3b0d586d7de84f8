//! `wgmma`. A product is computed at once, and its registers and tiles are guarded until its wait.

use std::collections::VecDeque;

use super::Result;
use super::block::Block;
use super::bulk::BackgroundRead;
use super::matrix::{self, Factor, MAX_DEPTH, position};
use super::warp::Warp;
use crate::code::{
    Factors, LeftFactor, ProductSync, Reg, RegisterUse, SharedMatrix, Swizzle, WARP, WARPGROUP,
    WarpgroupProduct,
};
use crate::race::{CELL, ReadId, Reader};
use crate::{Rule, Violation};

const ROWS: usize = 64;
const ROWS_OF_WARP: usize = ROWS / WARPGROUP;
/// Of each row of a factor.
const DEPTH_BYTES: u64 = 32;

/// A matrix descriptor, with its fields in bytes.
struct Descriptor {
    start: u64,
    leading_offset: u64,
    stride_offset: u64,
    swizzle: Swizzle,
}

impl Descriptor {
    fn parse(bits: u64, transposed: bool) -> Result<Self> {
        let field = |shift: u32| (bits >> shift & 0x3fff) << 4;
        let descriptor = Self {
            start: field(0),
            leading_offset: field(16),
            stride_offset: field(32),
            swizzle: Swizzle::ALL[(4 - (bits >> 62) as usize) % 4],
        };
        let Self { start, swizzle, .. } = descriptor;
        let (rule, problem) = if bits & !0xc000_3fff_3fff_3fff != 0 {
            (Rule::UnknownInstruction, "has a base offset or stray bits")
        } else if swizzle == Swizzle::None {
            // Triton cannot compile such a product, so nothing would check our reading of its layout.
            (Rule::UnknownInstruction, "has no swizzle")
        } else if start % swizzle.period() + if transposed { CELL as u64 } else { DEPTH_BYTES }
            > swizzle.row_bytes()
        {
            (
                Rule::Misaligned,
                "does not start in its swizzle's first row",
            )
        } else {
            return Ok(descriptor);
        };
        let message = format!("the matrix descriptor {bits:#018x} {problem}");
        Err(Violation::new(rule, message))
    }

    /// The address of a cell. A line is a run of neighbours in memory: a row of the factor, or if
    /// that is transposed, one step along `k`. Eight lines of one swizzle's width lie together.
    fn cell(&self, line: u64, cell: u64) -> u64 {
        let width = self.swizzle.row_bytes();
        let along = cell * CELL as u64;
        let offset = line / 8 * self.stride_offset + line % 8 * width;
        self.swizzle
            .apply(self.start + offset + along / width * self.leading_offset + along % width)
    }
}

/// What a warp may do with a register.
#[derive(Clone, Copy, Default)]
struct Guard {
    /// How many groups must have ended before it is free.
    groups: usize,
    /// The line of the product that holds it, or of the instruction that last wrote it.
    line: u32,
    /// How many fences must have passed before a product may use it.
    fences: usize,
    /// The columns of the product that sums into it.
    columns: usize,
}

/// The products of one warp.
#[derive(Default)]
pub(super) struct Products {
    /// By register. It grows as they are named.
    guards: Vec<Guard>,
    fences: usize,
    ended_groups: usize,
    open: Vec<ReadId>,
    committed: VecDeque<Vec<ReadId>>,
}

impl Products {
    fn guard(&mut self, Reg(number): Reg) -> &mut Guard {
        if self.guards.len() <= number as usize {
            self.guards.resize(number as usize + 1, Guard::default());
        }
        &mut self.guards[number as usize]
    }

    /// Holds a register for a product of so many columns, or with none, for its left factor.
    fn hold(&mut self, register: Reg, columns: usize, line: u32) -> Option<Hazard> {
        let guard = *self.guard(register);
        let is_held = guard.groups > self.ended_groups;
        if is_held && guard.columns != columns {
            return Some(Hazard::InFlight(guard.line));
        } else if guard.fences > self.fences {
            return Some(Hazard::Unfenced(guard.line));
        }
        *self.guard(register) = Guard {
            groups: self.ended_groups + self.committed.len() + 1,
            line,
            columns,
            ..guard
        };
        None
    }

    /// ptxas gives both ends of a move one register, so a move passes its guard on.
    fn note_use(&mut self, used: &RegisterUse, line: u32) -> Option<Hazard> {
        if let (true, &[to], &[from]) = (used.is_move, &used.written[..], &used.read[..]) {
            *self.guard(to) = *self.guard(from);
            return None;
        }
        for &register in used.read.iter().chain(&used.written) {
            let guard = *self.guard(register);
            if guard.groups > self.ended_groups {
                return Some(Hazard::InFlight(guard.line));
            }
        }
        for &register in &used.written {
            *self.guard(register) = Guard {
                fences: self.fences + 1,
                line,
                ..Guard::default()
            };
        }
        None
    }
}

/// Each has the line of the earlier instruction.
enum Hazard {
    InFlight(u32),
    Unfenced(u32),
}

impl Block<'_> {
    pub fn note_register_use(&self, warp: &mut Warp, used: &RegisterUse, line: u32) -> Result {
        self.forbid(warp.products.note_use(used, line))
            .map_err(|violation| self.by(violation, warp.thread(0), line))
    }

    fn forbid(&self, hazard: Option<Hazard>) -> Result {
        let (problem, line) = match hazard {
            None => return Ok(()),
            Some(Hazard::InFlight(line)) => ("no `wgmma.wait_group` after its product", line),
            Some(Hazard::Unfenced(line)) => ("no `wgmma.fence` after its write", line),
        };
        let earlier = self.kernel.quote(line);
        let message = format!("a register is used with {problem} at {earlier}");
        Err(Violation::new(Rule::Race, message))
    }

    pub fn synchronise_products(&mut self, warp: &mut Warp, sync: &ProductSync) {
        let threads = warp.threads();
        let products = &mut warp.products;
        match *sync {
            ProductSync::Fence => products.fences += 1,
            ProductSync::Commit => {
                let group = std::mem::take(&mut products.open);
                products.committed.push_back(group);
            }
            ProductSync::Await { pending } => {
                let due = products.committed.len().saturating_sub(pending);
                products.ended_groups += due;
                for read in products.committed.drain(..due).flatten() {
                    self.proxy.end_read(read, threads.clone(), &self.order);
                }
            }
        }
    }

    pub fn multiply_in_warpgroup(
        &mut self,
        warps: &mut [Warp; WARPGROUP],
        product: &WarpgroupProduct,
        line: u32,
    ) -> Result {
        let WarpgroupProduct { input, d, .. } = product;
        let columns = d.len() * 2;
        let ends = warps
            .each_ref()
            .map(|it| [it.thread(0), it.thread(WARP - 1)]);
        let reader = Reader::Warpgroup(warps[0].index / WARPGROUP);
        let mut read = self.begin_background_read(reader, ends.as_flattened(), line);
        let mut tile = |block: &mut Self, matrix, factor, rows| {
            let SharedMatrix {
                descriptor,
                transposed,
            } = matrix;
            let descriptor = Descriptor::parse(uniform(warps, descriptor)?, transposed)?;
            block.read_factor(&mut read, &descriptor, transposed, *input, factor, rows)
        };
        let b = tile(self, product.b, Factor::Right, columns)?;
        let (mut a, held) = match &product.a {
            LeftFactor::Shared(a) => (tile(self, *a, Factor::Left, ROWS)?, &[][..]),
            LeftFactor::Registers(a) => {
                let rows = |warp: &Warp| matrix::left_factor(&warp.registers, a, *input);
                (warps.iter().flat_map(rows).collect(), &a[..])
            }
        };
        if product.negated {
            a.as_flattened_mut().iter_mut().for_each(|it| *it = -*it);
        }
        for (warp, a) in warps.iter_mut().zip(a.chunks(ROWS_OF_WARP)) {
            if warp.products.fences == 0 {
                let message = "no `wgmma.fence` comes before the first product";
                return Err(Violation::new(Rule::Race, message));
            }
            let sums = d.iter().map(|register| (*register, columns));
            for (register, columns) in sums.chain(held.iter().map(|register| (*register, 0))) {
                self.forbid(warp.products.hold(register, columns, line))?;
            }
            warp.products.open.push(read.id());
            let accumulates = warp.registers.mask(product.accumulates);
            for (index, &register) in d.iter().enumerate() {
                for (lane, sum) in warp.registers[register].iter_mut().enumerate() {
                    let (row, column) = position(lane);
                    let a = &a[row + index / 2 % 2 * 8];
                    let b = &b[column + index / 4 * 8 + index % 2];
                    let before = if accumulates >> lane & 1 == 1 {
                        *sum
                    } else {
                        0
                    };
                    *sum = input.add_products(before, a, b);
                }
            }
        }
        Ok(())
    }

    /// Gives the rows of the left factor, or the columns of the right.
    fn read_factor(
        &mut self,
        read: &mut BackgroundRead,
        descriptor: &Descriptor,
        transposed: bool,
        input: Factors,
        factor: Factor,
        rows: usize,
    ) -> Result<Vec<[f64; MAX_DEPTH]>> {
        let mut values = vec![[0.0; MAX_DEPTH]; rows];
        let depth = input.depth();
        let (lines, length) = if transposed {
            (depth, rows)
        } else {
            (rows, depth)
        };
        let element_bytes = DEPTH_BYTES as usize / depth;
        let in_cell = CELL / element_bytes;
        for line in 0..lines {
            for cell in 0..length / in_cell {
                let address = descriptor.cell(line as u64, cell as u64);
                let bits = u128::from_le_bytes(self.read_in_background(read, address, CELL)?);
                for index in 0..in_cell {
                    let along = cell * in_cell + index;
                    let (row, k) = if transposed {
                        (along, line)
                    } else {
                        (line, along)
                    };
                    let element = (bits >> (index * element_bytes * 8)) as u64;
                    values[row][k] = input.widen(factor, element);
                }
            }
        }
        Ok(values)
    }
}

fn uniform(warps: &[Warp], register: Reg) -> Result<u64> {
    let value = warps[0].registers[register][0];
    if warps
        .iter()
        .all(|it| it.registers[register] == [value; WARP])
    {
        Ok(value)
    } else {
        let message = "the threads of a warpgroup give different matrix descriptors";
        Err(Violation::new(Rule::DivergentBarrier, message))
    }
}
