//! Generic device code with no instance here, which is what a library mostly has.
//!
//! It is tried with two sets of arguments that stand in for an importer's. A fault is reported if
//! both give it in the same words, and it is of a kind that no other arguments could mend.

use std::collections::HashSet;

use crate::check::check_program;
use crate::diagnostic::{Code, Diagnostic, Diagnostics, Missing};
use crate::kernel::{Trace, plan_kernels};
use crate::machine::Machine;
use crate::syntax::Source;
use crate::typing::{Edits, Generality, Probe, Uninstantiated};

pub fn check_uninstantiated(
    source: &Source,
    machine: &Machine,
    edits: &Edits,
    diagnostics: &mut Diagnostics,
) {
    if diagnostics.error_count() > 0 {
        return;
    }
    let key = |fault: &Diagnostic| (fault.code, fault.span.start(), fault.message.clone());
    let mut reported = HashSet::new();
    Uninstantiated::for_each(source, machine, edits, |function| {
        let mut faults = faults_under(function, Probe::FIRST);
        if !faults.is_empty() {
            let again: HashSet<_> = faults_under(function, Probe::SECOND)
                .iter()
                .map(key)
                .collect();
            faults.retain(|fault| again.contains(&key(fault)) && reported.insert(key(fault)));
        }
        for mut fault in faults {
            fault.notes.retain(|note| !note.starts_with("in function"));
            let name = function.name();
            diagnostics
                .push(fault.note(format!("every instance of `{name}` would have this fault")));
        }
    });
}

fn faults_under(function: &Uninstantiated, probe: Probe) -> Vec<Diagnostic> {
    let mut found = Diagnostics::default();
    let program = function.type_with(probe, &mut found);
    if function.generality == Generality::Numbers {
        check_program(&program, &mut found);
        plan_kernels(&program, &mut Trace::default(), &mut found);
    }
    let mut faults = found.into_vec();
    faults.retain(|fault| is_certain(fault, function));
    faults
}

fn is_certain(fault: &Diagnostic, function: &Uninstantiated) -> bool {
    use Code::*;
    let generality = function.generality;
    match fault.code {
        _ if let Some(missing) = &fault.missing => match missing {
            Missing::Name => true,
            Missing::ItemOf(owner) => !function.may_change_items_of(owner),
        },
        E4006 | E4010 => true,
        E2007 | E3001 | E3002 | E3003 | E3004 | E3007 | E3010 | E3025 | E6103 => {
            generality < Generality::Types
        }
        E4001 | E4002 | E4003 | E4004 | E6032 => generality == Generality::Numbers,
        _ => false,
    }
}
