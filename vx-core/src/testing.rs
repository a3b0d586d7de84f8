//! From source text to diagnostics, for unit tests.
//!
//! The text is read as `vx::program!` reads it: header lines, then items in either spelling.

use crate::check::capacity::WorkingSets;
use crate::check::check_program;
use crate::diagnostic::{Code, Diagnostic, Diagnostics};
use crate::kernel::Trace;
use crate::machine::{Header, Machine};
use crate::program::Program;
use crate::syntax::Invocation;
use crate::typing::type_program;
use crate::{Expansion, compile};

#[derive(Debug)]
pub struct Finding {
    pub code: Code,
    /// Counted from 1.
    pub line: usize,
    /// The message, then each note and the help on a line of its own.
    pub text: String,
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        let lines = [diagnostic.message].into_iter();
        let lines: Vec<_> = lines
            .chain(diagnostic.notes)
            .chain(diagnostic.help)
            .collect();
        Self {
            code: diagnostic.code,
            line: diagnostic.span.start().line,
            text: lines.join("\n"),
        }
    }
}

pub fn expand(source: &str) -> Expansion {
    let invocation = Invocation::Program(source.parse().unwrap());
    // With a builder that builds nothing, the GPU's passes run too.
    compile(invocation, Some(|_, _| None), &mut Trace::verifying())
}

/// The entry with which a program answers an import. An importer's source ends in one for each.
pub fn answer_of(source: &str) -> String {
    answer_in(expand(source))
}

/// [`answer_of`] a program in Rust's spelling, which has no errors.
pub fn answer_of_module(header: &str, module: &str) -> String {
    let (header, item) = (header.parse().unwrap(), module.parse().unwrap());
    let expansion = compile(
        Invocation::Module { header, item },
        None,
        &mut Trace::default(),
    );
    let is_accepted = expansion.diagnostics.iter().all(|it| it.code.is_warning());
    assert!(is_accepted, "{:#?}", expansion.diagnostics);
    answer_in(expansion)
}

fn answer_in(expansion: Expansion) -> String {
    let items = expansion.items.to_string();
    let start = items.rfind(Header::ANSWER).unwrap();
    let len = items[start..].find("}])").unwrap() + 2;
    // Text cannot keep the places of its tokens, so they stand at the import.
    let answer = items[start..][..len].split("\" {").enumerate();
    let without_places = answer.map(|(at, part)| {
        if at == 0 {
            part
        } else {
            part.trim_start_matches(['_', ' '])
        }
    });
    format!("\n; {}", Vec::from_iter(without_places).join("\" {"))
}

/// The working sets of a program in which the checks find nothing to report.
#[track_caller]
pub fn measure(source: &str) -> (Program, WorkingSets) {
    let mut found = Diagnostics::default();
    let Ok(parsed) = Invocation::Program(source.parse().unwrap()).parse(&mut found) else {
        panic!("{found:#?}");
    };
    let machine = Machine::build(&parsed.header, &mut found);
    let (program, _) = type_program(&parsed, machine, &mut found);
    let working_sets = check_program(&program, &mut found);
    let found = found.into_report(&parsed.header.allowed);
    assert!(found.is_empty(), "{found:#?}");
    (program, working_sets)
}

/// Every error and warning, in the order of the source.
pub fn diagnose(source: &str) -> Vec<Finding> {
    let diagnostics = expand(source).diagnostics;
    diagnostics.into_iter().map(Finding::from).collect()
}

/// Asserts that the diagnostics are exactly those that the source marks.
///
/// `//~ E6009 512 bytes` expects that code on its line, with `512 bytes` in its text. The text is
/// optional, and a line may bear several marks.
#[track_caller]
pub fn check(source: &str) {
    let mut findings = diagnose(source);
    for (line, text) in (1..).zip(source.lines()) {
        for mark in text.split("//~").skip(1).map(str::trim) {
            let (code, words) = mark.split_once(' ').unwrap_or((mark, ""));
            let is_marked = |finding: &Finding| {
                finding.line == line && finding.code.name() == code && finding.text.contains(words)
            };
            let Some(index) = findings.iter().position(is_marked) else {
                panic!("line {line} lacks `{mark}`; found {findings:#?}");
            };
            findings.remove(index);
        }
    }
    assert!(findings.is_empty(), "not marked: {findings:#?}");
}
