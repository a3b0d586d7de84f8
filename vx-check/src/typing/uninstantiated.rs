//! The generic device code that has no instance, and its typing with arguments that stand in.

use syn::visit::{self, Visit};

use super::generics::{Param, ParamKind};
use super::instances::Instance;
use super::names::{Names, type_segment};
use super::{Argument, Arguments, Edits, NodeId, Typer, body};
use vx_program::diagnostic::Diagnostics;
use vx_program::machine::{Device, Machine, Placement};
use vx_program::program::{Program, Ty};
use vx_program::scalar::Scalar;
use vx_program::syntax::{Form, Source, TensorType};

/// How much a function's arguments can change, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generality {
    /// Only places, and the elements of its tensors.
    Numbers,
    /// Also constants, on which its indices may depend.
    Sizes,
    /// Also types that may be any.
    Types,
}

/// The arguments of one trial.
#[derive(Clone, Copy)]
pub struct Probe {
    element: Scalar,
    size: i128,
    flag: bool,
}

impl Probe {
    pub const FIRST: Self = Self {
        element: Scalar::F32,
        size: 32,
        flag: false,
    };
    pub const SECOND: Self = Self {
        element: Scalar::U32,
        size: 64,
        flag: true,
    };

    fn argument(self, param: &Param, machine: &Machine) -> Option<Argument> {
        let topology = machine
            .declared_devices()
            .next()
            .or(machine.topology_named("GPU"))?;
        Some(match param.kind {
            ParamKind::Type => Argument::Type(Ty::Scalar(self.element)),
            ParamKind::Const(Scalar::Bool) => Argument::Const(self.flag.into(), Scalar::Bool),
            ParamKind::Const(ty) => Argument::Const(self.size, ty),
            ParamKind::Memory => Argument::Memory(Placement {
                memory: machine[topology].memory,
                device: 0,
            }),
            ParamKind::Topology => Argument::Topology(Device { topology, index: 0 }),
        })
    }
}

pub struct Uninstantiated<'a> {
    names: &'a Names<'a>,
    machine: &'a Machine,
    declaration: usize,
    params: Vec<Param>,
    pub generality: Generality,
}

impl Uninstantiated<'_> {
    pub fn for_each(
        source: &Source,
        machine: &Machine,
        edits: &Edits,
        mut visit: impl FnMut(&Uninstantiated),
    ) {
        let (names, unheard) = (&Names::collect(source), &mut Diagnostics::default());
        let mut typer = Typer::new(names, machine.clone(), unheard);
        for (declaration, declared) in names.functions.iter().enumerate() {
            let item = declared.item;
            if names.library_of(declared.scope).is_some()
                || edits.instances.contains_key(&NodeId::of(item.sig))
                || !item.attrs.iter().any(Form::is_form) && !body::has_region(item.block)
            {
                continue;
            }
            let params = typer.params(declaration);
            let mut elements = Elements::default();
            elements.visit_signature(item.sig);
            let generality = params.iter().map(|param| match param.kind {
                ParamKind::Type if !elements.0.contains(&param.ident) => Generality::Types,
                ParamKind::Const(_) => Generality::Sizes,
                _ => Generality::Numbers,
            });
            if let Some(generality) = generality.max() {
                visit(&Uninstantiated {
                    names,
                    machine,
                    declaration,
                    params,
                    generality,
                });
            }
        }
    }

    pub fn name(&self) -> &syn::Ident {
        &self.names.functions[self.declaration].item.sig.ident
    }

    /// Whether the arguments could decide what `owner::item` names. They cannot change a module or a number.
    pub fn may_change_items_of(&self, owner: &str) -> bool {
        let mut types = self.params.iter().filter(|it| it.kind == ParamKind::Type);
        types.any(|it| it.ident == owner || !owner.starts_with(char::is_lowercase))
    }

    /// The program that is this function, and all that it calls.
    pub fn type_with(&self, probe: Probe, diagnostics: &mut Diagnostics) -> Program {
        let mut typer = Typer::new(self.names, self.machine.clone(), diagnostics);
        let item = self.names.functions[self.declaration].item;
        let on_device = self.machine.declared_devices().next();
        let on_device = on_device.map_or(Device::CPU, |topology| Device { topology, index: 0 });
        let instance = Instance {
            declaration: self.declaration,
            arguments: Arguments::of(&self.params, |param| probe.argument(param, self.machine)),
            caller: typer.runs_anywhere(item).then_some(on_device),
        };
        typer.instance(instance, self.name().span());
        typer.type_worklist();
        typer.check_device_calls();
        typer.narrow_writes();
        typer.program
    }
}

/// The names that stand for the elements of tensors.
#[derive(Default)]
struct Elements(Vec<syn::Ident>);

impl Visit<'_> for Elements {
    fn visit_type(&mut self, ty: &syn::Type) {
        match TensorType::read(ty) {
            Some(Ok(tensor)) => self
                .0
                .extend(type_segment(&tensor.element).map(|it| it.ident.clone())),
            _ => visit::visit_type(self, ty),
        }
    }
}
