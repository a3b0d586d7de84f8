//! Resolves names, lays out memory, and inlines calls.

use rustc_hash::FxHashMap;

use super::{Decoder, Result};
use crate::code::{Instruction, Label, Op, Preset, Reg, SHARED_BASE};
use crate::module::Globals;
use crate::syntax::{Function, Registers, Source, Statement, Storage, Variable};
use crate::{Kernel, LoadError};

const MAX_PARAM_BYTES: usize = 4096;

#[derive(Clone)]
pub(super) enum Binding {
    /// A register, or a variable whose address is preset in one.
    Register(Reg),
    /// A parameter of the entry, by its offset in the arguments.
    Argument(usize),
    Label(Label),
    Labels(Vec<Label>),
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Binding>,
    /// A register that is declared here gets its number when it is first named.
    registers: Vec<&'a Registers<'a>>,
}

/// A function whose body is being emitted.
struct Frame<'a> {
    name: &'a str,
    scopes: Vec<Scope<'a>>,
    end: Label,
}

pub(super) struct Builder<'a> {
    kernel: Kernel,
    pub source: &'a Source<'a>,
    globals: &'a Globals<'a>,
    frames: Vec<Frame<'a>>,
    presets: FxHashMap<Preset, Reg>,
    /// By line and name, since a function that is inlined twice still has one copy of each.
    shared: FxHashMap<(u32, &'a str), Reg>,
    local_top: u32,
    predicates: Vec<Reg>,
    /// The flag that `add.cc` sets and `addc` reads.
    pub carry: Reg,
    /// Whether the kernel may have a `wgmma`, whose registers must be watched.
    pub has_products: bool,
}

impl<'a> Builder<'a> {
    pub fn new(kernel: Kernel, source: &'a Source<'a>, globals: &'a Globals<'a>) -> Self {
        Self {
            kernel: Kernel {
                register_count: 1,
                ..kernel
            },
            source,
            globals,
            frames: Vec::new(),
            presets: FxHashMap::default(),
            shared: FxHashMap::default(),
            local_top: 0,
            predicates: Vec::new(),
            carry: Reg(0),
            has_products: false,
        }
    }

    pub fn entry(mut self, entry: &'a Function<'a>) -> Result<Kernel> {
        let callees = self.source.functions.iter().filter(|it| !it.is_entry);
        let mut statements = callees.chain([entry]).flat_map(|it| &it.body);
        self.has_products = statements.any(|it| it.has("wgmma"));
        let mut arguments = Vec::new();
        for param in &entry.params {
            let end = self.kernel.params.last().map_or(0, |last| last.end);
            let start = end.next_multiple_of(param.align as usize);
            if start + param.bytes as usize > MAX_PARAM_BYTES {
                return Err(LoadError::invalid(
                    param.line,
                    format!("parameters pass {MAX_PARAM_BYTES} bytes"),
                ));
            }
            self.kernel.params.push(start..start + param.bytes as usize);
            arguments.push(Binding::Argument(start));
        }
        self.body(entry, arguments)?;
        self.push(Instruction {
            line: 1,
            guard: None,
            op: Op::Exit,
            is_counted: false,
        });
        self.kernel.presets = self
            .presets
            .into_iter()
            .map(|(preset, register)| (register, preset))
            .collect();
        Ok(self.kernel)
    }

    /// Emits the callee in place. Its results and parameters are the caller's own variables.
    pub fn inline(&mut self, line: u32, name: &str, variables: Vec<Binding>) -> Result {
        let callee = self
            .source
            .functions
            .iter()
            .find(|function| function.name == name);
        let callee = callee
            .ok_or_else(|| LoadError::invalid(line, format!("unresolved function `{name}`")))?;
        if self.frames.iter().any(|frame| frame.name == name) {
            return Err(LoadError::unknown(
                line,
                format!("recursive call of `{name}`"),
            ));
        }
        if variables.len() != callee.results.len() + callee.params.len() {
            return Err(LoadError::invalid(
                line,
                format!("wrong number of arguments for `{name}`"),
            ));
        }
        self.body(callee, variables)
    }

    fn body(&mut self, function: &'a Function<'a>, variables: Vec<Binding>) -> Result {
        let names = function
            .results
            .iter()
            .chain(&function.params)
            .map(|variable| variable.name);
        let scope = Scope {
            names: names.zip(variables).collect(),
            ..Scope::default()
        };
        let end = self.label();
        self.frames.push(Frame {
            name: function.name,
            scopes: vec![scope],
            end,
        });
        self.block(&function.body)?;
        self.frames.pop();
        self.place(end);
        Ok(())
    }

    fn block(&mut self, statements: &'a [Statement<'a>]) -> Result {
        let local_top = self.local_top;
        self.frame().scopes.push(Scope::default());
        // Labels are in scope before they are placed.
        for statement in statements {
            if let Statement::Label(name) = statement {
                let label = Binding::Label(self.label());
                self.scope().names.insert(name, label);
            }
        }
        statements
            .iter()
            .try_for_each(|statement| self.statement(statement))?;
        self.frame().scopes.pop();
        self.local_top = local_top;
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement<'a>) -> Result {
        let (name, binding) = match statement {
            Statement::Block(statements) => return self.block(statements),
            Statement::Instruction(syntax) => return Decoder::decode(self, syntax),
            Statement::Label(name) => {
                return self
                    .label_named(self.line(), name)
                    .map(|label| self.place(label));
            }
            Statement::Registers(registers) => {
                self.scope().registers.push(registers);
                return Ok(());
            }
            Statement::Variable(variable) => {
                (&variable.name, Binding::Register(self.variable(variable)?))
            }
            Statement::BranchTargets(name, targets) => {
                let labels = targets
                    .iter()
                    .map(|target| self.label_named(self.line(), target));
                (name, Binding::Labels(labels.collect::<Result<_>>()?))
            }
        };
        self.scope().names.insert(name, binding);
        Ok(())
    }

    /// The register that holds a variable's address.
    fn variable(&mut self, variable: &Variable<'a>) -> Result<Reg> {
        let &Variable {
            line,
            name,
            align,
            bytes,
            ..
        } = variable;
        Ok(match variable.storage {
            Storage::Global => {
                let address = self.globals.get(name);
                self.constant(
                    *address
                        .ok_or_else(|| LoadError::unknown(line, "global variable in a function"))?,
                )
            }
            Storage::Private => {
                let start = claim(&mut self.local_top, variable);
                self.kernel.frame_bytes = self.kernel.frame_bytes.max(self.local_top);
                self.constant(start.into())
            }
            Storage::Shared if bytes == 0 => self.preset(Preset::DynamicSharedBase { align }),
            Storage::Shared if self.shared.contains_key(&(line, name)) => {
                self.shared[&(line, name)]
            }
            Storage::Shared => {
                let start = claim(&mut self.kernel.static_shared_bytes, variable);
                let register = self.constant(u64::from(SHARED_BASE) + u64::from(start));
                self.shared.insert((line, name), register);
                register
            }
        })
    }

    pub fn resolve(&mut self, line: u32, name: &'a str) -> Result<Binding> {
        if let Some(binding) = self.declared(name) {
            return Ok(binding);
        }
        let register = match self
            .source
            .variables
            .iter()
            .find(|variable| variable.name == name)
        {
            Some(variable) => self.variable(variable)?,
            None if name == "_" => self.register(),
            None => self.preset(
                special(name).ok_or_else(|| LoadError::unknown(line, format!("name `{name}`")))?,
            ),
        };
        Ok(Binding::Register(register))
    }

    fn declared(&mut self, name: &'a str) -> Option<Binding> {
        for depth in (0..self.frame().scopes.len()).rev() {
            let scope = &self.frame().scopes[depth];
            if let Some(binding) = scope.names.get(name) {
                return Some(binding.clone());
            }
            if let Some(&registers) = scope
                .registers
                .iter()
                .find(|registers| registers.include(name))
            {
                let register = self.register();
                self.predicates
                    .extend(registers.is_predicate.then_some(register));
                self.frame().scopes[depth]
                    .names
                    .insert(name, Binding::Register(register));
                return Some(Binding::Register(register));
            }
        }
        None
    }

    pub fn label_named(&mut self, line: u32, name: &'a str) -> Result<Label> {
        match self.declared(name) {
            Some(Binding::Label(label)) => Ok(label),
            _ => Err(LoadError::invalid(line, format!("`{name}` is not a label"))),
        }
    }

    pub fn is_predicate(&self, register: Reg) -> bool {
        self.predicates.contains(&register)
    }

    /// Where `ret` goes.
    pub fn function_end(&mut self) -> Label {
        self.frame().end
    }

    pub fn register(&mut self) -> Reg {
        self.kernel.register_count += 1;
        Reg(self.kernel.register_count - 1)
    }

    pub fn preset(&mut self, preset: Preset) -> Reg {
        let register = self
            .presets
            .get(&preset)
            .copied()
            .unwrap_or_else(|| self.register());
        self.presets.insert(preset, register);
        register
    }

    pub fn constant(&mut self, value: u64) -> Reg {
        self.preset(Preset::Constant(value))
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.kernel.code.push(instruction);
    }

    fn label(&mut self) -> Label {
        self.kernel.labels.push(0);
        Label(self.kernel.labels.len() - 1)
    }

    fn place(&mut self, label: Label) {
        self.kernel.labels[label.0] = self.kernel.code.len();
    }

    fn line(&self) -> u32 {
        self.kernel
            .code
            .last()
            .map_or(1, |instruction| instruction.line)
    }

    fn frame(&mut self) -> &mut Frame<'a> {
        self.frames
            .last_mut()
            .expect("statements are inside a function")
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.frame()
            .scopes
            .last_mut()
            .expect("a frame has its parameters' scope")
    }
}

/// Takes room for a variable from the top of a memory, and gives its offset.
fn claim(top: &mut u32, variable: &Variable) -> u32 {
    let start = top.next_multiple_of(variable.align);
    *top = start.saturating_add(variable.bytes);
    start
}

fn special(name: &str) -> Option<Preset> {
    let (name, axis) = name.split_once('.').unwrap_or((name, ""));
    let axis = ["x", "y", "z"].iter().position(|known| *known == axis);
    match name {
        "%tid" => axis.map(Preset::Thread),
        "%ntid" => axis.map(Preset::BlockSize),
        "%ctaid" => axis.map(Preset::Block),
        "%nctaid" => axis.map(Preset::GridSize),
        "%laneid" => Some(Preset::Lane),
        "%warpid" => Some(Preset::Warp),
        "%dynamic_smem_size" => Some(Preset::DynamicSharedBytes),
        "WARP_SZ" => Some(Preset::Constant(32)),
        _ => None,
    }
}
