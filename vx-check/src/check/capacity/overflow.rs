//! E6010, E6027, E6028, E6039 and W1028: a working set has a bound, and that fits its memory.

use proc_macro2::Span;

use super::bytes::Bytes;
use super::figures::{Peak, WorkingSets};
use super::tensors::granule_note;
use crate::check::block_tiles::stages;
use vx_program::diagnostic::{Code, Diagnostic};
use vx_program::machine::{Machine, Placement, Scope};
use vx_program::program::{FunctionId, Program};

/// A longer list of tensors or of calls is cut short.
const MOST_LISTED: usize = 12;

/// One function's use of one memory.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub program: &'a Program,
    pub sets: &'a WorkingSets,
    pub function: FunctionId,
    pub placement: Placement,
}

impl Subject<'_> {
    fn capacity(self) -> u128 {
        let memory = &self.program.machine[self.placement.memory];
        memory.capacity.map_or(u128::MAX, u128::from)
    }

    /// The overflow of the function, unless it only follows from one that is reported elsewhere.
    pub fn overflow(self) -> Option<Diagnostic> {
        let usage = self.sets[self.function].get(&self.placement)?;
        let (whole, capacity) = (usage.whole(), self.capacity());
        let fault = if whole.own_peak.bytes > capacity {
            // One tensor alone is E6009's.
            (whole.own_peak.tensors > 1).then(|| self.too_many_tensors(&whole.own_peak))?
        } else if whole.peak.bytes <= capacity || self.follows_from_a_callee(&whole.peak) {
            return None;
        } else if usage.added.peak.bytes > capacity {
            self.too_much_along_calls(Code::E6027, &usage.added.peak)
        } else {
            self.too_much_along_calls(Code::E6010, &whole.peak)
        };
        Some(excused(&self.program.machine, self.placement, fault))
    }

    fn follows_from_a_callee(self, peak: &Peak) -> bool {
        if peak.in_other_tasks == 0 {
            return peak.call.is_some_and(|call| call.bytes > self.capacity());
        }
        let mut callees = self.program[self.function].callees().into_iter();
        callees.any(|callee| self.sets.added_bytes(callee, self.placement) > self.capacity())
    }

    fn too_many_tensors(self, peak: &Peak) -> Diagnostic {
        let (name, count) = (&self.program[self.function].name, peak.tensors);
        let what = format!("`{name}` holds {count} tensors at once, which take");
        let refusal = self.refusal(Code::E6010, &what, peak, Vec::new());
        let scope = self.program.machine[self.placement.memory].scope;
        if matches!(scope, Some(Scope::Sm | Scope::Cta))
            && !stages(&self.program[self.function]).is_empty()
        {
            return refusal.note(
                "a tile of a `#[pipeline(n)]` loop counts `n` times, so fewer stages take less",
            );
        }
        refusal
    }

    fn too_much_along_calls(self, code: Code, peak: &Peak) -> Diagnostic {
        let mut path = vec![self.program[self.function].name.as_str()];
        let (mut notes, mut next) = (Vec::new(), peak.call);
        while let Some(call) = next {
            let name = &self.program[call.callee].name;
            let below = self.sets.added(call.callee, self.placement);
            next = below
                .filter(|_| path.len() < MOST_LISTED)
                .and_then(|peak| peak.call);
            path.push(name);
            notes.push(match next {
                Some(next) => format!(
                    "{}: held by `{name}` during its call",
                    Bytes(call.bytes.saturating_sub(next.bytes))
                ),
                None => format!("{}: the peak of `{name}`", Bytes(call.bytes)),
            });
        }
        let what = match path[..] {
            [only] => format!("`{only}` and its tasks take"),
            _ => format!("the calls `{}` take", path.join(" -> ")),
        };
        self.refusal(code, &what, peak, notes)
    }

    fn refusal(self, code: Code, what: &str, peak: &Peak, calls: Vec<String>) -> Diagnostic {
        let machine = &self.program.machine;
        let memory = machine.placement_name(self.placement);
        let (taken, capacity) = (Bytes(peak.bytes), Bytes(self.capacity()));
        let message = format!("{what} {taken} of `{memory}`, whose capacity is {capacity}");

        let mut notes = Vec::new();
        let mut note = |bytes, what: &str| notes.push(format!("{}: {what}", Bytes(bytes)));
        let (listed, rest) = peak.live.split_at(peak.live.len().min(MOST_LISTED));
        for it in listed {
            let line = it.span.start().line;
            note(it.bytes, &format!("{}, from line {line}", it.name));
        }
        if !rest.is_empty() {
            let bytes = rest.iter().map(|it| it.bytes).fold(0, u128::saturating_add);
            note(bytes, &format!("{} more", rest.len()));
        }
        if peak.in_other_tasks > 0 {
            note(peak.in_other_tasks, "code that may run at the same time");
        }
        notes.extend(calls);
        notes.extend(granule_note(machine, self.placement));
        let usage = &self.sets[self.function][&self.placement];
        if code == Code::E6010 && usage.whole().peak.bytes > usage.added.peak.bytes {
            let name = &self.program[self.function].name;
            notes.push(format!(
                "`{name}` is `pub`, so what its parameters hold or borrow counts too"
            ));
        }
        let remedy = match peak.in_other_tasks {
            0 => "`drop` a tensor once it is no longer needed",
            _ => "join a task before the next one starts",
        };
        let excess = Bytes(peak.bytes - self.capacity());
        let help = format!("free {excess}: {remedy}, or make the tensors smaller");
        let fault = Diagnostic::new(code, peak.span, message).help(help);
        Diagnostic { notes, ..fault }
    }

    /// `bytes` is what one call of the function adds while the cycle of calls goes on.
    pub fn recursion(self, cycle: &[FunctionId], bytes: u128, span: Span) -> Diagnostic {
        let (program, machine) = (self.program, &self.program.machine);
        let quoted = |id: &FunctionId| format!("`{}`", program[*id].name);
        let names: Vec<_> = cycle.iter().take(MOST_LISTED).map(quoted).collect();
        let cycle = match &names[..] {
            [only] => format!("{only} calls itself"),
            _ => format!("{} call one another", names.join(", ")),
        };
        let name = &program[self.function].name;
        let (bytes, memory) = (Bytes(bytes), machine.placement_name(self.placement));
        let message = format!("{cycle}, and each call of `{name}` takes {bytes} of `{memory}`");
        let fault = Diagnostic::new(Code::E6028, span, message)
            .note("the depth of recursion has no bound, so no capacity is enough")
            .help("write a loop, or make the tensors outside the recursion and lend them to it");
        excused(machine, self.placement, fault)
    }
}

pub fn unknown_tasks(machine: &Machine, placement: Placement, span: Span) -> Diagnostic {
    let memory = machine.placement_name(placement);
    let message = format!(
        "a loop starts this task a number of times that is not known, and each one uses `{memory}`"
    );
    let help = "start the tasks from a `for` loop over a constant range, or join each in its own iteration";
    let fault = Diagnostic::new(Code::E6039, span, message).help(help);
    excused(machine, placement, fault)
}

/// `overcommit` makes the fault a warning.
pub fn excused(machine: &Machine, placement: Placement, mut fault: Diagnostic) -> Diagnostic {
    if !machine[placement.memory].overcommit {
        return fault;
    }
    fault.code = Code::W1028;
    fault.note("the memory's `overcommit` lets this build")
}
