//! The interpreter's main loop, and the block-wide barrier.

use super::access::Site;
use super::mbarrier::Mbarrier;
use super::wait::{self, NAMED_BARRIERS, NamedBarrier};
use super::warp::{Path, Warp};
use super::{Launch, Result, collective, coordinates, word};
use crate::code::{BarrierVote, Kernel, Label, Mask, Op, WARP, Wait, lanes};
use crate::race::{Access, AsyncProxy, History, Order};
use crate::traffic::Meter;
use crate::{Memory, POISON, Rule, TensorMap, Violation};

/// So many tests of an mbarrier may fail in a row, with nothing else to run, before it is a hang.
const PATIENCE: usize = 16;

/// What the warps of the running block have in common.
pub(super) struct Block<'a> {
    pub launch: &'a Launch,
    pub kernel: &'a Kernel,
    pub number: u64,
    pub global: &'a mut Memory,
    pub shared: Vec<u8>,
    pub global_history: History,
    pub shared_history: History,
    pub order: Order,
    pub proxy: AsyncProxy,
    pub named_barriers: [NamedBarrier; NAMED_BARRIERS],
    /// Each with its address.
    pub mbarriers: Vec<(u64, Mbarrier)>,
    pub mbarriers_made: usize,
    pub meter: Meter,
    pub arguments: Vec<u8>,
    /// The first argument that is no tensor map. A vx kernel reports a fault with an `atom.cas` on this address.
    pub fault_record: u64,
    /// A thread that faults skips its writes, so from then on shared memory may be unwritten.
    pub faulted: bool,
}

impl<'a> Block<'a> {
    pub fn new(launch: &'a Launch, global: &'a mut Memory, arguments: Vec<u8>) -> Self {
        let mut places = launch.kernel.params.iter();
        let first_word = places.find(|place| place.len() != TensorMap::BYTES);
        Self {
            launch,
            kernel: &launch.kernel,
            number: 0,
            global,
            shared: vec![0; launch.shared_bytes()],
            global_history: History::default(),
            shared_history: History::default(),
            order: Order::new(launch.threads()),
            meter: Meter::default(),
            proxy: AsyncProxy::default(),
            named_barriers: Default::default(),
            mbarriers: Vec::new(),
            mbarriers_made: 0,
            fault_record: first_word.map_or(0, |place| word(&arguments, place.start)),
            arguments,
            faulted: false,
        }
    }

    pub fn run(&mut self, number: u64, warps: &mut [Warp]) -> Result {
        self.number = number;
        self.order.start_block(number as u32);
        self.shared_history.clear();
        self.proxy.clear();
        self.named_barriers = Default::default();
        self.mbarriers.clear();
        self.mbarriers_made = 0;
        crate::memory::repeat(POISON, 0, &mut self.shared);
        for warp in &mut *warps {
            warp.start_block(self.kernel, coordinates(number, self.launch.grid));
        }
        let mut failed_tests = 0;
        loop {
            for warp in &mut *warps {
                while let Some(path) = warp.runnable.take_earliest() {
                    self.follow(warp, path)?;
                }
            }
            if self.end_waits(warps)? {
                failed_tests = 0;
                continue;
            } else if failed_tests < PATIENCE && self.fail_tests(warps) {
                failed_tests += 1;
                continue;
            }
            self.check_no_wait_is_left(warps)?;
            let Some((waiter, path)) = warps
                .iter()
                .find_map(|warp| Some((warp.index, warp.waiting.iter().next()?)))
            else {
                return self.check_nothing_in_flight();
            };
            self.pass_barrier(warps, waiter, path)?;
            failed_tests = 0;
        }
    }

    /// Answers "not yet" to all who test an mbarrier, since they may have other work to do.
    fn fail_tests(&self, warps: &mut [Warp]) -> bool {
        let mut any = false;
        for warp in warps {
            let paths: Vec<_> = warp.waiting.iter().collect();
            for path in paths {
                if let Op::Wait(Wait::Phase { is_over, .. }) = self.kernel.code[path.at].op {
                    lanes(path.lanes).for_each(|lane| warp.registers[is_over][lane] = 0);
                    warp.resume(path);
                    any = true;
                }
            }
        }
        any
    }

    /// Nothing can run, so a wait for anything but the whole block is a hang.
    fn check_no_wait_is_left(&self, warps: &[Warp]) -> Result {
        let mut hang: Option<Violation> = None;
        let mut last_at = None;
        for warp in warps {
            for path in warp.waiting.iter() {
                let (instruction, lane) = (&self.kernel.code[path.at], first_lane(path.lanes));
                let Op::Wait(wait) = &instruction.op else {
                    continue;
                };
                if last_at.replace(path.at) == Some(path.at) {
                    continue;
                }
                let problem = wait::describe(wait);
                let mut violation = match hang {
                    Some(hang) => hang.note(format_args!("and {problem}")),
                    None => Violation::new(Rule::DivergentBarrier, problem),
                };
                if let Wait::Phase { barrier, .. } = *wait {
                    let site = Site::new(warp, lane, barrier, instruction.line);
                    violation = violation.note(self.describe_mbarrier(site).unwrap_or_default());
                }
                hang = Some(self.by(violation, warp.thread(lane), instruction.line));
            }
        }
        hang.map_or(Ok(()), Err)
    }

    /// Runs a path until it ends, splits, waits, or catches up with another.
    fn follow(
        &mut self,
        warp: &mut Warp,
        Path {
            mut at,
            lanes: path,
        }: Path,
    ) -> Result {
        let kernel = self.kernel;
        let next_path = warp
            .runnable
            .iter()
            .next()
            .map_or(usize::MAX, |path| path.at);
        let target = |label: &Label| kernel.labels[label.0];
        while at < next_path {
            let instruction = &kernel.code[at];
            let line = instruction.line;
            self.meter.instructions += u64::from(instruction.is_counted);
            let active = instruction
                .guard
                .map_or(path, |guard| path & warp.registers.mask(guard));
            match &instruction.op {
                _ if active == 0 => {}
                Op::Compute(compute) => compute(&mut warp.registers, active),
                Op::Memory(op) => self.access_memory(warp, active, op, line)?,
                Op::RegisterUse(used) => self.note_register_use(warp, used, line)?,
                Op::Branch(label) if active == path => {
                    at = target(label);
                    continue;
                }
                _ => {
                    warp.runnable.add(at + 1, path & !active);
                    return self.divert(warp, Path { at, lanes: active });
                }
            }
            at += 1;
        }
        warp.runnable.add(at, path);
        Ok(())
    }

    /// Executes an instruction that does not simply lead to the next.
    fn divert(&mut self, warp: &mut Warp, path: Path) -> Result {
        let kernel = self.kernel;
        let instruction = &kernel.code[path.at];
        let stop = |lane, message: &str| {
            self.by(
                Violation::new(Rule::Trap, message),
                warp.index * WARP + lane,
                instruction.line,
            )
        };
        match &instruction.op {
            Op::Branch(label) => warp.runnable.add(kernel.labels[label.0], path.lanes),
            Op::BranchTable(index, labels) => {
                for lane in lanes(path.lanes) {
                    let label = labels.get(warp.registers[*index][lane] as u32 as usize);
                    let label =
                        label.ok_or_else(|| stop(lane, "a branch past the end of its table"))?;
                    warp.runnable.add(kernel.labels[label.0], 1 << lane);
                }
            }
            Op::Barrier(_) | Op::Wait(_) => warp.waiting.add(path.at, path.lanes),
            Op::Collective { members, op } => {
                warp.waiting.add(path.at, path.lanes);
                self.meet(warp, path.at, *members, op)?;
            }
            Op::Trap => return Err(stop(first_lane(path.lanes), "a trap")),
            Op::Exit | Op::Compute(_) | Op::Memory(_) | Op::RegisterUse(_) => {}
        }
        Ok(())
    }

    /// Nothing can run, so all threads must be at the barrier where `path` of warp `waiter` is.
    fn pass_barrier(&mut self, warps: &mut [Warp], waiter: usize, path: Path) -> Result {
        let (expected, vote) = match &self.kernel.code[path.at].op {
            Op::Collective { members, .. } => {
                let warp = &warps[waiter];
                let named = warp.registers[*members][first_lane(path.lanes)] as Mask;
                return Err(self.divergence(warp, path, warp, named & warp.present & !path.lanes));
            }
            Op::Barrier(vote) => (path.at, vote.as_ref()),
            _ => unreachable!("only barriers and collectives wait"),
        };
        for warp in &*warps {
            let arrived = warp
                .waiting
                .iter()
                .find(|path| path.at == expected)
                .map_or(0, |path| path.lanes);
            if arrived != warp.present {
                return Err(self.divergence(&warps[waiter], path, warp, warp.present & !arrived));
            }
        }
        if let Some(vote) = vote {
            self.count_votes(warps, vote);
        }
        self.order.block_barrier();
        warps.iter_mut().for_each(|warp| {
            warp.resume(Path {
                at: expected,
                lanes: warp.present,
            })
        });
        Ok(())
    }

    fn count_votes(&self, warps: &mut [Warp], vote: &BarrierVote) {
        let ayes = warps
            .iter()
            .map(|warp| (warp.registers.mask(vote.predicate) & warp.present).count_ones())
            .sum();
        let result = collective::tally(vote.tally, ayes, self.launch.threads() as u32, 0);
        warps
            .iter_mut()
            .for_each(|warp| warp.registers[vote.into] = [result; WARP]);
    }

    /// `path` of `waiter` waits in vain for the `missing` lanes of `other`.
    fn divergence(&self, waiter: &Warp, path: Path, other: &Warp, missing: Mask) -> Violation {
        let line = |path: Path| self.kernel.code[path.at].line;
        let violation = Violation::new(
            Rule::DivergentBarrier,
            "a barrier that not all threads reach",
        );
        let violation = self.by(violation, waiter.thread(first_lane(path.lanes)), line(path));
        if missing == 0 {
            return violation.note("its lanes name different masks");
        }
        let lane = first_lane(missing);
        let thread = self.name(self.number, other.thread(lane));
        match other
            .waiting
            .iter()
            .find(|path| path.lanes >> lane & 1 == 1)
        {
            Some(path) => violation.note(format_args!(
                "{thread} waits at {}",
                self.kernel.quote(line(path))
            )),
            None => violation.note(format_args!("{thread} has exited")),
        }
    }

    /// Says which thread of this block broke a rule, and where.
    pub fn by(&self, violation: Violation, thread: usize, line: u32) -> Violation {
        violation.note(format_args!(
            "by {}, at {}",
            self.name(self.number, thread),
            self.kernel.quote(line)
        ))
    }

    pub fn describe(&self, access: &Access) -> String {
        let author = if usize::from(access.thread) < self.launch.threads() {
            self.name(access.block.into(), access.thread.into())
        } else {
            "the copy engine".to_owned()
        };
        let line = self.kernel.quote(access.line);
        format!("the {} by {author}, at {line}", access.kind.verb())
    }

    pub fn name(&self, block: u64, thread: usize) -> String {
        let thread = coordinates(thread as u64, self.launch.block);
        format!(
            "thread {thread:?} of block {:?}",
            coordinates(block, self.launch.grid)
        )
    }
}

pub(super) fn first_lane(mask: Mask) -> usize {
    mask.trailing_zeros() as usize
}
