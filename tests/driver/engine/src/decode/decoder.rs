//! Takes one instruction apart, modifier by modifier and operand by operand.

use std::{array, slice};

use super::Result;
use super::builder::{Binding, Builder};
use crate::LoadError;
use crate::code::{
    Address, Instruction, Mask, Op, Predicate, Reg, RegisterUse, Registers, Space, lanes,
};
use crate::number::{Float, Int};
use crate::syntax::{self, Operand, Sum};

/// What a function of registers must be, to be kept in a kernel.
pub(super) trait Pure<const N: usize>: Fn([u64; N]) -> u64 + Send + Sync + 'static {}

impl<const N: usize, F: Fn([u64; N]) -> u64 + Send + Sync + 'static> Pure<N> for F {}

#[derive(Clone, Copy)]
pub(super) struct FloatType {
    pub format: Float,
    /// Two values in one register, as in `f16x2`.
    pub paired: bool,
}

pub(super) struct Decoder<'a, 'b> {
    pub builder: &'b mut Builder<'a>,
    /// The opcode without its modifiers.
    pub name: &'a str,
    pub line: u32,
    pub guard: Option<Predicate>,
    pub opcode: &'a str,
    modifiers: Vec<&'a str>,
    operands: slice::Iter<'a, Operand<'a>>,
    operand_count: usize,
    used: RegisterUse,
    has_emitted: bool,
}

impl<'a, 'b> Decoder<'a, 'b> {
    pub fn decode(builder: &'b mut Builder<'a>, syntax: &'a syntax::Instruction<'a>) -> Result {
        let mut parts = syntax.opcode.split('.');
        let mut decoder = Self {
            builder,
            name: parts.next().unwrap_or_default(),
            line: syntax.line,
            guard: None,
            opcode: syntax.opcode,
            modifiers: parts.collect(),
            operands: syntax.operands.iter(),
            operand_count: syntax.operands.len(),
            used: RegisterUse::default(),
            has_emitted: false,
        };
        decoder.guard = syntax
            .guard
            .as_ref()
            .map(|guard| decoder.as_predicate(guard))
            .transpose()?;
        super::instruction(&mut decoder)?;
        decoder.emit_register_use();
        decoder.require(decoder.modifiers.is_empty() && decoder.peek().is_none())
    }

    fn emit_register_use(&mut self) {
        let mut used = std::mem::take(&mut self.used);
        used.is_move = self.name == "mov";
        let names_any = !used.written.is_empty() || !used.read.is_empty();
        if self.builder.has_products && self.name != "wgmma" && names_any {
            self.emit(Op::RegisterUse(used));
        }
    }

    pub fn unknown(&self) -> LoadError {
        LoadError::unknown(self.line, format!("instruction `{}`", self.opcode))
    }

    pub fn require(&self, known: bool) -> Result {
        if known { Ok(()) } else { Err(self.unknown()) }
    }

    /// Takes the first modifier that `parse` accepts.
    pub fn modifier<T>(&mut self, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let index = self
            .modifiers
            .iter()
            .position(|modifier| parse(modifier).is_some())?;
        parse(self.modifiers.remove(index))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.choice(&[(name, ())]).is_some()
    }

    /// Takes modifiers that must all be there.
    pub fn flags(&mut self, names: &[&str]) -> Result {
        let present = names.iter().all(|name| self.flag(name));
        self.require(present)
    }

    pub fn choice<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.modifier(|modifier| {
            table
                .iter()
                .find(|(name, _)| *name == modifier)
                .map(|entry| entry.1)
        })
    }

    pub fn one_of<T: Copy>(&mut self, table: &[(&str, T)]) -> Result<T> {
        self.choice(table).ok_or_else(|| self.unknown())
    }

    pub fn int_type(&mut self) -> Result<Int> {
        self.modifier(Int::named).ok_or_else(|| self.unknown())
    }

    pub fn float_type(&mut self) -> Option<FloatType> {
        self.modifier(FloatType::named)
    }

    /// The type of an instruction that only moves bits.
    pub fn bit_type(&mut self) -> Result<Int> {
        self.float_type()
            .map_or_else(|| self.int_type(), |ty| Ok(ty.as_bits()))
    }

    pub fn peek(&self) -> Option<&'a Operand<'a>> {
        self.operands.as_slice().first()
    }

    pub fn operands_left(&self) -> usize {
        self.operands.len()
    }

    /// The members of a group, or a lone value.
    pub fn sums(&mut self) -> Result<&'a [Sum<'a>]> {
        match self.operands.next() {
            Some(Operand::Group(members)) => Ok(members),
            Some(Operand::Value(value)) => Ok(slice::from_ref(value)),
            _ => Err(self.unknown()),
        }
    }

    pub fn symbol(&mut self) -> Result<&'a str> {
        match self.sums()? {
            [
                Sum {
                    name: Some(name),
                    offset: 0,
                },
            ] => Ok(name),
            _ => Err(self.unknown()),
        }
    }

    pub fn literal(&mut self) -> Result<u64> {
        match self.sums()? {
            [Sum { name: None, offset }] => Ok(*offset),
            _ => Err(self.unknown()),
        }
    }

    pub fn group(&mut self) -> Result<Vec<Reg>> {
        let is_result = self.operands.len() == self.operand_count;
        let sums = self.sums()?.iter();
        let registers: Vec<_> = sums
            .map(|&sum| self.as_register(sum))
            .collect::<Result<_>>()?;
        if is_result && !matches!(self.name, "bar" | "barrier" | "brx") {
            self.used.written.extend(&registers);
        } else {
            self.used.read.extend(&registers);
        }
        Ok(registers)
    }

    pub fn group_of<const N: usize>(&mut self) -> Result<[Reg; N]> {
        self.group()?.try_into().map_err(|_| self.unknown())
    }

    pub fn register(&mut self) -> Result<Reg> {
        self.group_of().map(|[register]| register)
    }

    pub fn registers<const N: usize>(&mut self) -> Result<[Reg; N]> {
        let mut registers = [Reg(0); N];
        for register in &mut registers {
            *register = self.register()?;
        }
        Ok(registers)
    }

    /// `a|b`, where a `b` that is left out becomes a register that nothing reads.
    pub fn two_results(&mut self) -> Result<[Reg; 2]> {
        match self.group()?[..] {
            [first] => Ok([first, self.builder.register()]),
            [first, second] => Ok([first, second]),
            _ => Err(self.unknown()),
        }
    }

    pub fn predicate(&mut self) -> Result<Predicate> {
        let operand = self.operands.next().ok_or_else(|| self.unknown())?;
        self.as_predicate(operand)
    }

    /// The base and offset of `[base+offset]`.
    pub fn bracketed(&mut self) -> Result<(Binding, u64)> {
        let Some(&Operand::Address(Sum { name, offset })) = self.operands.next() else {
            return Err(self.unknown());
        };
        let base = match name {
            Some(name) => self.builder.resolve(self.line, name)?,
            None => Binding::Register(self.builder.constant(0)),
        };
        Ok((base, offset))
    }

    /// `[map, {x, y}]`.
    pub fn tensor_address(&mut self) -> Result<(Address, Vec<Reg>)> {
        let Some(Operand::TensorAddress(map, coordinates)) = self.operands.next() else {
            return Err(self.unknown());
        };
        let map = Address {
            space: Space::Generic,
            base: self.as_register(*map)?,
            offset: 0,
        };
        let coordinates = coordinates.iter().map(|&sum| self.as_register(sum));
        Ok((map, coordinates.collect::<Result<_>>()?))
    }

    pub fn address(&mut self, space: Space) -> Result<Address> {
        match self.bracketed()? {
            (Binding::Register(base), offset) => Ok(Address {
                space,
                base,
                offset,
            }),
            _ => Err(self.unknown()),
        }
    }

    fn as_register(&mut self, Sum { name, offset }: Sum<'a>) -> Result<Reg> {
        let Some(name) = name else {
            return Ok(self.builder.constant(offset));
        };
        let base = match self.builder.resolve(self.line, name)? {
            Binding::Register(base) => base,
            Binding::Argument(start) => self
                .builder
                .constant(Space::Argument.window() + start as u64),
            _ => return Err(self.unknown()),
        };
        Ok(if offset == 0 {
            base
        } else {
            self.temporary([base], move |[base]| base.wrapping_add(offset))
        })
    }

    fn as_predicate(&mut self, operand: &Operand<'a>) -> Result<Predicate> {
        let (sum, negated) = match *operand {
            Operand::Value(sum) => (sum, false),
            Operand::Not(name) => (
                Sum {
                    name: Some(name),
                    offset: 0,
                },
                true,
            ),
            _ => return Err(self.unknown()),
        };
        Ok(Predicate {
            register: self.as_register(sum)?,
            negated,
        })
    }

    pub fn emit(&mut self, op: Op) {
        self.builder.push(Instruction {
            line: self.line,
            guard: self.guard,
            op,
            is_counted: !self.has_emitted && self.name != "mov",
        });
        self.has_emitted = true;
    }

    /// Emits `into = f(from)`. Each `f` gets its own loop over the lanes, which can vectorise.
    pub fn assign<const N: usize>(&mut self, into: Reg, from: [Reg; N], f: impl Pure<N>) {
        self.emit(Op::Compute(Box::new(
            move |registers: &mut Registers, active| {
                if active == Mask::MAX {
                    let rows = from.map(|register| &registers[register]);
                    registers[into] = array::from_fn(|lane| f(array::from_fn(|i| rows[i][lane])));
                } else {
                    for lane in lanes(active) {
                        registers[into][lane] = f(array::from_fn(|i| registers[from[i]][lane]));
                    }
                }
            },
        )));
    }

    pub fn temporary<const N: usize>(&mut self, from: [Reg; N], f: impl Pure<N>) -> Reg {
        let into = self.builder.register();
        self.assign(into, from, f);
        into
    }

    /// Emits an instruction of the usual form: a result, then `N` operands.
    pub fn compute<const N: usize>(&mut self, f: impl Pure<N>) -> Result {
        let (into, from) = (self.register()?, self.registers()?);
        self.assign(into, from, f);
        Ok(())
    }
}

impl FloatType {
    pub fn named(name: &str) -> Option<Self> {
        let single = name.strip_suffix("x2");
        let format = Float::named(single.unwrap_or(name))?;
        let ty = Self {
            format,
            paired: single.is_some(),
        };
        (format != Float::F64 || !ty.paired).then_some(ty)
    }

    pub fn as_bits(self) -> Int {
        Int::new(self.format.bits() << u32::from(self.paired), false)
    }
}

/// Applies `f` to the low and to the high `bits` of its operands.
pub(super) fn on_halves<const N: usize>(
    bits: u32,
    f: impl Fn([u64; N]) -> u64,
    operands: [u64; N],
) -> u64 {
    Int::new(bits, false).truncate(f(operands)) | f(operands.map(|x| x >> bits)) << bits
}
