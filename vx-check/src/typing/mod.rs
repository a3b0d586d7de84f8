//! Typing: from the source's items to the typed program, for host and device code alike.
//!
//! `Typer` holds what the whole program shares, and works declarations out on demand, so their
//! order does not matter. Functions are typed an instance at a time, from a worklist, by `body`.

mod assumptions;
mod attributes;
mod binding;
mod body;
mod collect;
mod constants;
mod device_calls;
mod device_names;
mod edits;
mod elements;
mod fold;
mod generics;
mod imports;
mod infer;
mod instances;
mod members;
mod names;
mod pinned;
mod placement;
mod portable;
mod structs;
mod tensor_types;
mod types;
mod uninstantiated;
mod unseen;
mod writes;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use proc_macro2::{Ident, LineColumn, Span};

pub use assumptions::{Assumption, Assumptions};
pub use edits::*;
pub use generics::{Argument, Arguments};

pub use imports::add_words;
pub use names::Namespace;
pub use uninstantiated::{Generality, Probe, Uninstantiated};

use names::{Names, ScopeId};
use vx_program::diagnostic::{Code, Diagnostic, Diagnostics};
use vx_program::machine::{Device, Machine};
use vx_program::program::{Program, StructId, Ty};
use vx_program::syntax::{Form, Source};

/// How deeply expressions, types and the constants that they name may nest.
const MAX_DEPTH: usize = 200;

pub fn type_program(
    source: &Source,
    machine: Machine,
    diagnostics: &mut Diagnostics,
) -> (Program, Edits) {
    let names = Names::collect(source);
    let mut typer = Typer::new(&names, machine, diagnostics);
    typer.check_constants();
    typer.check_type_declarations();
    typer.type_functions();
    typer.find_unseen_code(source);
    typer.survey_device_code();
    typer.adopt_instances();
    typer.check_imported_hygiene();
    typer.check_device_calls();

    typer.narrow_writes();
    typer.keep_for_importers();
    typer.pin_functions();
    typer.edits.resolved.extend(&names.resolved_uses);
    (typer.program, typer.edits)
}

struct Typer<'a> {
    names: &'a Names<'a>,
    program: Program,
    edits: Edits,
    constants: constants::Constants,
    structs: structs::Structs,
    instances: instances::Instances,
    unseen_calls: unseen::UnseenCalls,
    host_exprs: unseen::HostExprs,
    /// Kept so that the nodes inside a form are the same nodes each time it is read.
    forms: HashMap<NodeId, Rc<[Form]>>,
    /// The same for the closure that stands for a function's name.
    forwarders: HashMap<NodeId, Rc<syn::ExprClosure>>,
    const_fns: constants::ConstFns,
    /// The structs that device code owns a value of.
    dropped: HashSet<StructId>,
    regions: usize,
    depth: usize,
    /// The nodes visited for the outermost type being resolved, which aliases can multiply.
    type_nodes: usize,
    diagnostics: &'a mut Diagnostics,
    reported: HashSet<(Code, LineColumn, String)>,
    /// Whether some declaration was refused, so that an unknown type may be its consequence.
    has_refused_declarations: bool,
}

/// What gives the names in a type or an expression their meaning.
#[derive(Clone)]
struct Env {
    scope: ScopeId,
    /// That of the declaration whose generic parameters these are.
    outer_scope: ScopeId,
    arguments: Arguments,
    self_ty: Ty,
    /// The `impl` around it, by position.
    parent: Option<usize>,
    /// The function's named extents, which are its first locals.
    extents: Rc<[Ident]>,
    /// The active topology.
    on: Device,
    /// Whether this is a function on `Topology::Any`.
    runs_anywhere: bool,
    /// As a message names it: "function `step`".
    owner: Rc<str>,
}

impl Env {
    fn new(scope: ScopeId, arguments: Arguments, owner: String) -> Self {
        Self {
            scope,
            outer_scope: scope,
            arguments,
            self_ty: Ty::Unknown,
            parent: None,
            extents: Rc::default(),
            on: Device::CPU,
            runs_anywhere: false,
            owner: owner.into(),
        }
    }
}

impl<'a> Typer<'a> {
    fn new(names: &'a Names<'a>, machine: Machine, diagnostics: &'a mut Diagnostics) -> Self {
        Self {
            names,
            program: Program {
                machine,
                structs: Vec::new(),
                functions: Vec::new(),
                written_types: Vec::new(),
                unseen: Vec::new(),
            },
            edits: Edits::default(),
            constants: Default::default(),
            structs: Default::default(),
            instances: Default::default(),
            unseen_calls: Default::default(),
            host_exprs: Default::default(),
            forms: HashMap::new(),
            forwarders: HashMap::new(),
            const_fns: HashMap::new(),
            dropped: HashSet::new(),
            regions: 0,
            depth: 0,
            type_nodes: 0,
            diagnostics,
            reported: HashSet::new(),
            has_refused_declarations: false,
        }
    }

    /// Reports a fault once, however many instances share it.
    fn report(&mut self, mut diagnostic: Diagnostic, env: &Env) {
        let at = diagnostic.span.start();
        if !(self.reported).insert((diagnostic.code, at, diagnostic.message.clone())) {
            return;
        }
        if env.arguments.is_instance() {
            diagnostic = diagnostic.note(format!("in {}", env.owner));
        }
        self.diagnostics.push(diagnostic);
    }

    /// Reports a fault in a type, a placement or a constant.
    fn refuse(&mut self, diagnostic: Diagnostic, env: &Env) {
        self.has_refused_declarations = true;
        self.report(diagnostic, env);
    }

    fn describe(&self, ty: &Ty) -> String {
        self.program.spelling().ty(ty)
    }

    fn is_device(&self, device: Device) -> bool {
        self.program.machine.is_device(device.topology)
    }

    /// The forms among some attributes. Parsing has refused those that are malformed.
    fn forms(&mut self, attrs: &[syn::Attribute]) -> Rc<[Form]> {
        let Some(first) = attrs.first() else {
            return Rc::default();
        };
        let read = || attrs.iter().filter_map(Form::read).flatten().collect();
        Rc::clone(self.forms.entry(NodeId::of(first)).or_insert_with(read))
    }
}

fn too_deep(span: Span) -> Diagnostic {
    let message = format!("this nests more than {MAX_DEPTH} levels deep");
    Diagnostic::new(Code::E6104, span, message)
        .help("name its inner parts, and declare each before its use")
}
