//! Turns the site and the two words that a kernel reports into a message.

use std::fmt;

use crate::error::{Cause, Error};

/// A check in a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The path, as `file!()` gives it.
    pub file: &'static str,
    /// Counted from 1.
    pub line: u32,
    /// What is checked there.
    pub kind: FaultKind,
}

impl Site {
    /// The error for this check failing on operands with these bits.
    #[cold]
    pub fn error(&self, values: [u64; 2]) -> Error {
        let site = *self;
        Cause::Fault(Faulted { site, values }).into()
    }
}

/// What a check is about, and so what its two words mean.
#[derive(Clone, Copy, Debug)]
pub enum FaultKind {
    /// The words are the index and the extent.
    Index {
        /// The indexed tensor, as the user wrote it.
        tensor: &'static str,
        /// Counted from 0.
        axis: usize,
        /// How to read the first word.
        index: ValueKind,
    },
    /// The first word is the dividend.
    DivisionByZero {
        /// How to read it.
        dividend: ValueKind,
    },
    /// The words are the operands of a failed `assert!`, if it has any.
    Assert {
        /// The whole text, but for those values.
        message: &'static str,
        /// How to read each word.
        values: &'static [ValueKind],
    },
}

/// How to read a word.
#[derive(Clone, Copy, Debug)]
pub enum ValueKind {
    /// An integer, sign-extended.
    Signed,
    /// An integer, zero-extended.
    Unsigned,
    /// Zero or one.
    Bool,
    /// The bits of an `f32`, in the low half.
    F32,
    /// The bits of an `f64`.
    F64,
}

impl ValueKind {
    fn show(self, bits: u64) -> String {
        match self {
            Self::Signed => bits.cast_signed().to_string(),
            Self::Unsigned => bits.to_string(),
            Self::Bool => (bits != 0).to_string(),
            Self::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Self::F64 => format!("{:?}", f64::from_bits(bits)),
        }
    }
}

/// A check that failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Faulted {
    site: Site,
    values: [u64; 2],
}

impl fmt::Display for Faulted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second] = self.values;
        write!(f, "{}:{}: ", self.site.file, self.site.line)?;
        match self.site.kind {
            FaultKind::Index {
                tensor,
                axis,
                index,
            } => write!(
                f,
                "index {} is out of range for axis {axis} of `{tensor}`, whose extent is {second}",
                index.show(first)
            ),
            FaultKind::DivisionByZero { dividend } => {
                write!(f, "attempt to divide {} by zero", dividend.show(first))
            }
            FaultKind::Assert { message, values } => match values {
                [] => write!(f, "{message}"),
                [value] => write!(f, "{message} (value: {})", value.show(first)),
                [left, right, ..] => {
                    let (left, right) = (left.show(first), right.show(second));
                    write!(f, "{message} (left: {left}, right: {right})")
                }
            },
        }
    }
}
