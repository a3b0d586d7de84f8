//! The working set of each function in each memory, and the rules that bound it.
//!
//! `trace` follows the tensors of one function along its flow graph. `profile` adds its tasks and
//! the peaks of its callees, which are measured first, so each function is visited once.

mod bytes;
mod channels;
mod figures;
mod footprint;
mod holding;
mod iterations;
mod overflow;
mod pages;
mod profile;
mod sources;
mod state;
mod tasks;
mod tensors;
mod trace;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};

pub use figures::{Call, Peak, Profile, Resident, Usage, WorkingSets};

use super::flow::Graph;
use footprint::Sizes;
use overflow::Subject;
use profile::Traced;
use vx_program::diagnostic::Diagnostics;
use vx_program::machine::Placement;
use vx_program::program::{CallGroup, FunctionId, Program};

/// `graphs` has one graph for each function.
pub(super) fn check<'p>(
    program: &'p Program,
    graphs: &[Graph<'p>],
    diagnostics: &mut Diagnostics,
) -> WorkingSets {
    let mut sizes = Sizes::new(program);
    let sets = WorkingSets(vec![BTreeMap::new(); graphs.len()]);
    let mut measure = Measure {
        program,
        sets,
        diagnostics,
    };
    for written in &program.written_types {
        tensors::check_written_type(&sizes, written, measure.diagnostics);
    }
    for group in program.call_groups() {
        let (mut members, mut placements) = (Vec::new(), BTreeSet::new());
        for &id in &group.members {
            let graph = &graphs[id.0];
            channels::check(graph, &mut sizes, measure.diagnostics);
            let traced = Traced {
                graph,
                marks: trace::trace(graph, &mut sizes, measure.diagnostics),
            };
            placements.extend(traced.placements());
            for callee in program[id].callees() {
                placements.extend(measure.sets[callee].keys());
            }
            members.push((id, traced));
        }
        for placement in placements {
            measure.group(&group, &members, placement);
        }
    }
    unseen::check_code(program, measure.diagnostics);
    measure.sets
}

struct Measure<'a> {
    program: &'a Program,
    sets: WorkingSets,
    diagnostics: &'a mut Diagnostics,
}

impl Measure<'_> {
    fn group(&mut self, group: &CallGroup, members: &[(FunctionId, Traced)], placement: Placement) {
        let mut usages = self.usages(members, placement, 0);
        let mut recursion = None;
        if group.is_cycle {
            let peak = |usage: &Usage| usage.added.peak.bytes;
            let most = usages.iter().map(|(_, it)| peak(it)).max().unwrap_or(0);
            let mut own_peaks = usages.iter().map(|(id, it)| (*id, &it.added.own_peak));
            let maker = own_peaks.find(|(_, own)| own.bytes > 0);
            recursion = maker.map(|(id, own)| (id, own.bytes, own.span));
            if recursion.is_none() {
                // The members pass on the peaks of other callees, which tasks can still pile up.
                let passed_on = self.usages(members, placement, most);
                match passed_on.iter().find(|(_, usage)| peak(usage) > most) {
                    Some((id, usage)) => {
                        recursion = Some((*id, peak(usage) - most, usage.added.peak.span))
                    }
                    None => usages = passed_on,
                }
            }
        }
        for (id, usage) in usages {
            let function = &self.program[id];
            let peak = usage.added.peak.bytes;
            unseen::check_calls(self.program, function, placement, peak, self.diagnostics);
            self.sets.0[id.0].insert(placement, usage);
        }

        let subject = |function| Subject {
            program: self.program,
            sets: &self.sets,
            function,
            placement,
        };
        let faults = members.iter().filter_map(|(id, _)| subject(*id).overflow());
        let recursion =
            recursion.map(|(id, bytes, span)| subject(id).recursion(&group.members, bytes, span));
        for fault in faults.chain(recursion) {
            self.diagnostics.push(fault);
        }
    }

    /// A call from one member to another counts as `within`.
    fn usages(
        &mut self,
        members: &[(FunctionId, Traced)],
        placement: Placement,
        within: u128,
    ) -> Vec<(FunctionId, Usage)> {
        let peak_of = |callee| match members.binary_search_by_key(&callee, |(id, _)| *id) {
            Ok(_) => within,
            Err(_) => self.sets.added_bytes(callee, placement),
        };
        let mut usages = Vec::new();
        for (id, traced) in members {
            let mut profile = |with_parameters| {
                traced.profile(placement, with_parameters, &peak_of, self.diagnostics)
            };
            let is_entry_point = self.program[*id].is_entry_point;
            let entry = is_entry_point.then(|| profile(true)).flatten();
            if let Some(usage) = profile(false).map(|added| Usage { added, entry })
                && usage.whole().peak.bytes > 0
            {
                usages.push((*id, usage));
            }
        }
        usages
    }
}
