//! Counts what a launch would cost a GPU: bank conflicts, sectors of global memory, and instructions.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{AddAssign, Range};

use rustc_hash::FxHashMap;

use crate::Kernel;
use crate::code::WARP;

const BANKS: usize = 32;
const BANK_BYTES: u64 = 4;
const SECTOR_BYTES: u64 = 32;
/// How many of the most wasteful instructions a report names.
const WORST_LINES: usize = 5;

/// The cost of some accesses, beside the least that the same bytes could cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The passes through the banks of shared memory.
    pub wavefronts: u64,
    /// Those of them that were needed only because two words lay in one bank.
    pub bank_conflicts: u64,
    /// The 32-byte sectors of global memory that each warp's instruction touched.
    pub sectors: u64,
    /// The sectors that each would have touched, were its bytes adjacent and aligned.
    pub least_sectors: u64,
}

impl Cost {
    fn waste(&self) -> u64 {
        self.bank_conflicts + self.sectors - self.least_sectors
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.wavefronts += other.wavefronts;
        self.bank_conflicts += other.bank_conflicts;
        self.sectors += other.sectors;
        self.least_sectors += other.least_sectors;
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} bank conflicts, {} wavefronts, {} sectors, {} least sectors",
            self.bank_conflicts, self.wavefronts, self.sectors, self.least_sectors
        )
    }
}

/// What one launch moved.
#[derive(Debug, Default)]
pub struct Traffic {
    pub total: Cost,
    /// The sectors that it read at all, plus those that it wrote at all.
    pub distinct_sectors: u64,
    /// Those that its warps ran. Where a warp's lanes take different branches, both count.
    pub instructions: u64,
    /// The instructions that waste most, quoted, the worst first.
    pub worst: Vec<(String, Cost)>,
}

impl fmt::Display for Traffic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, {} distinct sectors, {} instructions",
            self.total, self.distinct_sectors, self.instructions
        )?;
        self.worst
            .iter()
            .try_for_each(|(line, cost)| write!(f, "\n  {cost} at {line}"))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// Gathers the lanes' accesses of one instruction, and then counts them together.
#[derive(Default)]
pub(crate) struct Meter {
    pub instructions: u64,
    /// The phase of a request, and a word of shared memory that it needs.
    words: Vec<(usize, u64)>,
    spans: Vec<Range<u64>>,
    by_line: BTreeMap<u32, Cost>,
    /// A bit for each sector, in groups of 64.
    seen: FxHashMap<(Direction, u64), u64>,
}

impl Meter {
    /// The banks serve 128 bytes at once, so a warp's wider accesses go by halves or quarters.
    #[inline]
    pub fn shared(&mut self, lane: usize, address: u64, bytes: usize) {
        let words = bytes.div_ceil(BANK_BYTES as usize);
        let first = address / BANK_BYTES;
        let phase = lane * words / WARP;
        self.words
            .extend((first..first + words as u64).map(|word| (phase, word)));
    }

    #[inline]
    pub fn global(&mut self, address: u64, bytes: usize) {
        let end = address.saturating_add(bytes as u64);
        match self.spans.last_mut() {
            _ if bytes == 0 => {}
            Some(last) if (last.start..=last.end).contains(&address) => {
                last.end = last.end.max(end)
            }
            _ => self.spans.push(address..end),
        }
    }

    /// Counts what was gathered. `direction` is that of the global accesses.
    pub fn end_request(&mut self, line: u32, direction: Direction) {
        let mut cost = Cost::default();
        self.count_wavefronts(&mut cost);
        self.count_sectors(&mut cost, direction);
        if cost != Cost::default() {
            *self.by_line.entry(line).or_default() += cost;
        }
    }

    fn count_wavefronts(&mut self, cost: &mut Cost) {
        self.words.sort_unstable();
        self.words.dedup();
        for phase in self.words.chunk_by(|a, b| a.0 == b.0) {
            let mut banks = [0; BANKS];
            for (_, word) in phase {
                banks[*word as usize % BANKS] += 1;
            }
            let ways = banks.into_iter().fold(1, u64::max);
            cost.wavefronts += ways;
            cost.bank_conflicts += ways - 1;
        }
        self.words.clear();
    }

    fn count_sectors(&mut self, cost: &mut Cost, direction: Direction) {
        self.spans.sort_unstable_by_key(|span| span.start);
        let mut bytes = 0;
        let mut counted_to: u64 = 0;
        for span in self.spans.drain(..) {
            if span.end <= counted_to {
                continue;
            }
            bytes += span.end - span.start.max(counted_to);
            let first = (span.start / SECTOR_BYTES).max(counted_to.div_ceil(SECTOR_BYTES));
            for sector in first..span.end.div_ceil(SECTOR_BYTES) {
                cost.sectors += 1;
                *self.seen.entry((direction, sector / 64)).or_default() |= 1 << (sector % 64);
            }
            counted_to = span.end;
        }
        cost.least_sectors = bytes.div_ceil(SECTOR_BYTES);
    }

    pub fn finish(self, kernel: &Kernel) -> Traffic {
        let mut total = Cost::default();
        self.by_line.values().for_each(|cost| total += *cost);
        let mut lines: Vec<_> = self.by_line.into_iter().collect();
        lines.retain(|(_, cost)| cost.waste() > 0);
        lines.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.waste()));
        let worst = lines.into_iter().take(WORST_LINES);
        let distinct = self.seen.values().map(|bits| u64::from(bits.count_ones()));
        Traffic {
            total,
            distinct_sectors: distinct.sum(),
            instructions: self.instructions,
            worst: worst
                .map(|(line, cost)| (kernel.quote(line), cost))
                .collect(),
        }
    }
}
