//! A large block: each lane keeps a square of sums in registers, and adds an outer product at each step.
//!
//! A *run* is as many neighbours as one load gives. A lane has two runs of rows and two of columns, half a
//! block apart, so that a subgroup's loads and stores are dense. For `f32` that is 8 by 8 of 128 by 128.

use super::{Block, LANES, Multiplier, Staged, Staging, each_lane};
use crate::analysis::cost::instructions;
use crate::ir::{
    Access, Buffer, BufferId, Instruction, Layout, Space, Stmt, Symbols, Value, View, counters,
};
use crate::target::{Gpu, MatrixShape};
use vx_program::scalar::Scalar;

/// The sums take half of the registers that this leaves to a lane.
pub const RESIDENT_BLOCKS: u32 = 2;
/// The lanes along each side of the block.
const SIDE: u64 = LANES.isqrt() as u64;
/// The runs along each side of a lane's square.
const RUNS: u64 = 2;
const DEPTH: u64 = 16;
/// The most instructions around a sum that are written out for several runs.
const SHORT: u64 = 8;

pub struct OuterProducts {
    element: Scalar,
    run: u64,
    /// A lane's runs of sums, row by row.
    sums: BufferId,
}

/// The code before the sums fills the last runs, and the code after them empties the first.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Start,
    Finish,
}

impl OuterProducts {
    pub fn new(element: Scalar, gpu: &Gpu, symbols: &mut Symbols) -> Self {
        let run = gpu.vector_bytes / element.bytes();
        let shape = [RUNS * RUNS * run, run, LANES.into()].map(Value::usize);
        let sums = symbols.buffer(Buffer {
            space: Space::Registers,
            layout: Layout::PerLane,
            ..Buffer::temporary("sums", element, shape.into())
        });
        Self { element, run, sums }
    }

    fn runs(&self) -> u64 {
        RUNS * RUNS * self.run
    }

    /// The row or column of the block, for a lane's run and an element of that. A subgroup is 4 by 8 lanes.
    fn position(&self, side: usize, lane: &Value, [run, within]: [&Value; 2]) -> Value {
        let digit = |unit, count| lane.over(&Value::usize(unit)).modulo(&Value::usize(count));
        let own = match side {
            0 => digit(64, 4).times(&Value::usize(4)).plus(&digit(8, 4)),
            _ => digit(32, 2).times(&Value::usize(8)).plus(&digit(1, 8)),
        };
        let [length, half] = [self.run, SIDE * self.run].map(Value::usize);
        own.times(&length).plus(&run.times(&half)).plus(within)
    }

    fn sum(&self, run: Value, within: &Value, lane: &Value) -> Access {
        Access::new(self.sums, vec![run, within.clone(), lane.clone()])
    }

    fn for_each_sum(
        &self,
        runs: u64,
        symbols: &mut Symbols,
        body: impl FnOnce(Value, Value, &mut Symbols) -> Vec<Stmt>,
    ) -> Vec<Stmt> {
        let loops = symbols.ranges("own", &[runs, self.run].map(Value::usize));
        let body = body(loops[0].counter.into(), loops[1].counter.into(), symbols);
        Stmt::nest(&loops, body)
    }

    /// Registers have no address, and a copy of the code for each sum would take long to build. So a loop
    /// works on the runs at one end, and moves the others along.
    fn around(&self, block: &Block, end: End, lane: &Value, symbols: &mut Symbols) -> Vec<Stmt> {
        let code = match end {
            End::Start => &block.contraction.before,
            End::Finish => &block.contraction.after,
        };
        let at_once = if instructions(code) <= SHORT { RUNS } else { 1 };
        let [step, rest] = [at_once, self.runs() - at_once].map(Value::usize);
        // LLVM would write the loop out, and keep the start's addresses in registers for the finish.
        let mut stmts = Vec::new();
        let [lane, count] = [lane.clone(), Value::usize(self.runs() / at_once)].map(|value| {
            let result = symbols.var("concealed", Scalar::Usize);
            stmts.push(Instruction::Opaque { result, value }.into());
            Value::from(result)
        });
        let (lane, rounds) = (&lane, symbols.range("round", count));
        let work = self.for_each_sum(at_once, symbols, |run, within, symbols| {
            let body = match end {
                End::Start => block.before(self.sum(rest.plus(&run), &within, lane), symbols),
                End::Finish => block.after(self.sum(run.clone(), &within, lane), symbols),
            };
            let [runs, length] = [RUNS, self.run].map(Value::usize);
            let number = step.times(&rounds.counter.into()).plus(&run);
            let row = number.over(&runs);
            let place = [
                self.position(0, lane, [&row.over(&length), &row.modulo(&length)]),
                self.position(1, lane, [&number.modulo(&runs), &within]),
            ];
            block.at(&place, &body, symbols)
        });
        let shift = self.for_each_sum(self.runs() - at_once, symbols, |run, within, symbols| {
            let mut stmts = Vec::new();
            let next = symbols.load(self.sum(run.plus(&step), &within, lane), &mut stmts);
            stmts.push(Stmt::Store(self.sum(run, &within, lane), next));
            stmts
        });
        let body = match end {
            End::Start => [shift, work],
            End::Finish => [work, shift],
        };
        let body = [vec![Instruction::NoUnroll.into()], body.concat()];
        stmts.push(Stmt::sequential(rounds, body.concat()));
        stmts
    }

    /// One step of the sum, for all of a lane's sums.
    fn outer_product(
        &self,
        factors: [&View; 2],
        step: &Value,
        lane: &Value,
        symbols: &mut Symbols,
    ) -> Vec<Stmt> {
        let shape = [RUNS, self.run].map(Value::usize);
        let mut stmts = Vec::new();
        let [left, right] = [0, 1].map(|side| {
            let own = symbols.buffer(Buffer {
                space: Space::Registers,
                ..Buffer::temporary("own", self.element, shape.to_vec())
            });
            stmts.push(Stmt::Declare(own));
            stmts.extend(self.for_each_sum(RUNS, symbols, |run, within, symbols| {
                let position = self.position(side, lane, [&run, &within]);
                let mut stmts = Vec::new();
                let value = symbols.load(
                    factors[side].at(&[position, step.clone()]).element,
                    &mut stmts,
                );
                stmts.push(Stmt::Store(Access::new(own, vec![run, within]), value));
                stmts
            }));
            own
        });
        let [rows, columns] = ["row", "column"].map(|name| symbols.ranges(name, &shape));
        let [row, column] = [&rows, &columns].map(|loops| counters(loops));
        let run = (row[0].times(&shape[1]).plus(&row[1]).times(&shape[0])).plus(&column[0]);
        let sum = self.sum(run, &column[1], lane);
        let mut body = Vec::new();
        let [a, b, so_far] = [
            Access::new(left, row),
            Access::new(right, column),
            sum.clone(),
        ]
        .map(|element| symbols.load(element, &mut body));
        body.push(Stmt::Store(sum, a.mul_add(&b, &so_far)));
        stmts.extend(Stmt::nest(&[rows, columns].concat(), body));
        stmts
    }
}

impl Multiplier for OuterProducts {
    fn shape(&self) -> MatrixShape {
        let side = SIDE * RUNS * self.run;
        MatrixShape {
            m: side,
            n: side,
            k: DEPTH,
        }
    }

    fn staging(&self, _: &Staged) -> Staging {
        Staging {
            element: self.element,
            lies_along_depth: false,
        }
    }

    fn start(&self, block: &Block, symbols: &mut Symbols) -> Vec<Stmt> {
        let constant = match &block.contraction.before[..] {
            [Stmt::Declare(cell), Stmt::Store(to, first)]
                if [*cell, to.buffer] == [block.contraction.sum.buffer; 2] =>
            {
                first.as_const().map(|_| first.clone())
            }
            _ => None,
        };
        let start = each_lane(symbols, |lane, symbols| {
            let first = constant.clone().unwrap_or(Value::zero(self.element));
            let mut stmts = self.for_each_sum(self.runs(), symbols, |run, within, _| {
                vec![Stmt::Store(self.sum(run, &within, &lane), first)]
            });
            if constant.is_none() {
                stmts.extend(self.around(block, End::Start, &lane, symbols));
            }
            stmts
        });
        vec![Stmt::Declare(self.sums), start]
    }

    fn multiply(
        &self,
        _: &Block,
        factors: [&View; 2],
        depth: &Value,
        symbols: &mut Symbols,
    ) -> Vec<Stmt> {
        vec![each_lane(symbols, |lane, symbols| {
            let steps = symbols.range("step", depth.clone());
            let mut body = Stmt::when(
                depth.as_u64().is_none().into(),
                vec![Instruction::NoUnroll.into()],
            );
            body.extend(self.outer_product(factors, &steps.counter.into(), &lane, symbols));
            vec![Stmt::sequential(steps, body)]
        })]
    }

    fn finish(&self, block: &Block, symbols: &mut Symbols) -> Vec<Stmt> {
        vec![each_lane(symbols, |lane, symbols| {
            self.around(block, End::Finish, &lane, symbols)
        })]
    }
}
