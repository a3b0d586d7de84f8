//! Errors and warnings, collected so that one run reports them all.

use std::fmt;

use proc_macro2::Span;

use crate::sort::sort_by_key;

macro_rules! codes {
    ($($(#[$doc:meta])+ $code:ident,)+) => {
        /// What a diagnostic is about. Each has a page in `vx::errors`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $($(#[$doc])+ $code,)+
        }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$code),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$code => stringify!($code),)+
                }
            }
        }
    };
}

codes! {
    /// Syntax.
    E1001,
    /// Unknown variable.
    E2001,
    /// Unknown function.
    E2002,
    /// Unknown method or field.
    E2007,
    /// Mismatched types in a `let` or an assignment.
    E3001,
    /// Mismatched return type.
    E3002,
    /// Mismatched argument.
    E3003,
    /// An operator or index that its operands do not support.
    E3004,
    /// Branches of different types.
    E3007,
    /// Wrong number of arguments.
    E3010,
    /// A generic parameter with no argument.
    E3016,
    /// Bad axis in `extent`.
    E3025,
    /// A type that is unknown, or that cannot be seen.
    E3029,
    /// A `reshape` that changes the number of elements.
    E3047,
    /// `spawn` outside `tasks`.
    E3056,
    /// A task's handle escapes.
    E3057,
    /// A jump out of a task, a task that joins another, or an `.await` in `tasks`.
    E3058,
    /// A fallible task that is not joined.
    E3060,
    /// A range that is no part of its axis.
    E3065,
    /// Use after a move.
    E4001,
    /// Use of a value that is mutably borrowed.
    E4002,
    /// A mutable borrow of a value that is borrowed.
    E4003,
    /// Two mutable borrows at once.
    E4004,
    /// A write through `&`.
    E4006,
    /// A value that moves or ends while it is borrowed.
    E4007,
    /// A missing `mut`.
    E4010,
    /// A view used as an owned tensor.
    E4011,
    /// A task writes its copy of a variable that is read again.
    E4014,
    /// A region moves an outer value.
    E4015,
    /// `uninit` outside `unsafe`.
    E5001,
    /// A call to a function of another topology.
    E6001,
    /// A transfer with no route.
    E6002,
    /// Use of a memory that the topology cannot see.
    E6003,
    /// A topology that cannot see its own memory.
    E6005,
    /// A cycle of `within`.
    E6006,
    /// A memory larger than its parent.
    E6007,
    /// A capacity, granule or bandwidth of zero.
    E6008,
    /// One tile larger than its memory.
    E6009,
    /// A function's working set larger than a memory.
    E6010,
    /// A scope wider than the parent's.
    E6011,
    /// One name declared in two ways.
    E6012,
    /// A stated cost that could be derived.
    E6013,
    /// A transfer with a host that is not declared.
    E6014,
    /// A topology that takes a built-in's name or memory.
    E6016,
    /// A placement that names no device.
    E6025,
    /// An element type that the topology lacks.
    E6026,
    /// A call path's working set larger than a memory.
    E6027,
    /// Recursion that makes tiles.
    E6028,
    /// A region that yields a tensor made inside it.
    E6030,
    /// An impossible shape.
    E6031,
    /// A race, or another misuse of `across`.
    E6032,
    /// A register tensor with an index that is not static.
    E6033,
    /// Misplaced `aligned`.
    E6034,
    /// `within` an unknown memory.
    E6035,
    /// A token that is never waited.
    E6036,
    /// A placement in a memory with no scope.
    E6037,
    /// A host-only value in device code.
    E6038,
    /// An unknown number of tasks in a bounded memory.
    E6039,
    /// A channel of counted tensors whose room is not constant.
    E6040,
    /// An end of a counted channel that leaves its function.
    E6041,
    /// A launch that needs more than a block has.
    E6101,
    /// The device build failed, or its toolchain is missing.
    E6102,
    /// Not supported in device code.
    E6103,
    /// Past a stated limit.
    E6104,
    /// Tiles whose shapes cannot be multiplied.
    E7001,
    /// A tile product of an element type that it does not take.
    E7002,
    /// An index that is certainly out of range.
    E8003,
    /// A transfer into the memory it is already in.
    W1022,
    /// `spawn on` the current topology.
    W1023,
    /// `spawn on` an undeclared topology.
    W1025,
    /// A topology that the host cannot reach.
    W1026,
    /// An overflow that `overcommit` excuses.
    W1028,
    /// A run-time shape in a bounded memory.
    W1029,
    /// A run-time device index.
    W1030,
    /// A loop nest that runs in order.
    W1033,
    /// An accumulator that stays in shared memory.
    W1037,
    /// Registers spill.
    W1101,
    /// A counted tensor or a token escapes the checker.
    W1102,
    /// A copy of a pipelined loop cannot run ahead.
    W1104,
}

impl Code {
    pub fn is_warning(self) -> bool {
        self.name().starts_with('W')
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub code: Code,
    pub span: Span,
    /// Lower case, with no full stop.
    pub message: String,
    pub notes: Vec<String>,
    /// The fix.
    pub help: Option<String>,
    /// What was not found, if that is the fault.
    pub missing: Option<Missing>,
}

#[derive(Clone, Debug)]
pub enum Missing {
    /// A lone name, or a routine.
    Name,
    /// The last segment of a path, which was sought in this one.
    ItemOf(String),
}

impl Missing {
    pub fn at(path: &syn::Path) -> Self {
        let owner = path.segments.iter().nth_back(1);
        owner.map_or(Self::Name, |it| Self::ItemOf(it.ident.to_string()))
    }
}

impl Diagnostic {
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        Self {
            code,
            span,
            message: message.into(),
            notes: Vec::new(),
            help: None,
            missing: None,
        }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn missing(mut self, missing: Missing) -> Self {
        self.missing = Some(missing);
        self
    }

    pub fn maybe_help(mut self, help: Option<String>) -> Self {
        self.help = help.or(self.help);
        self
    }
}

/// A syntax error with its fix. Parsers return syn's error type, so the fix rides as a second
/// message.
pub fn syntax_error(span: Span, message: impl fmt::Display, help: impl fmt::Display) -> syn::Error {
    let mut error = syn::Error::new(span, message);
    error.combine(syn::Error::new(span, help));
    error
}

impl From<syn::Error> for Diagnostic {
    fn from(error: syn::Error) -> Self {
        let help = (&error).into_iter().nth(1).map(|help| help.to_string());
        Self::new(Code::E1001, error.span(), error.to_string()).maybe_help(help)
    }
}

#[derive(Debug, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// Adds one that has a help and no notes.
    pub fn add(&mut self, code: Code, span: Span, message: String, help: impl Into<String>) {
        self.push(Diagnostic::new(code, span, message).help(help));
    }

    /// The value, or else its error is reported.
    pub fn report<T>(&mut self, result: Result<T, impl Into<Diagnostic>>) -> Option<T> {
        result.map_err(|error| self.push(error.into())).ok()
    }

    pub fn error_count(&self) -> usize {
        self.0
            .iter()
            .filter(|diagnostic| !diagnostic.code.is_warning())
            .count()
    }

    /// In the order of the source, without the `allowed` warnings.
    pub fn into_report(mut self, allowed: &[Code]) -> Vec<Diagnostic> {
        self.0
            .retain(|diagnostic| !allowed.contains(&diagnostic.code));
        sort_by_key(&mut self.0, |it| it.span.start());
        self.0
    }

    pub fn into_vec(self) -> Vec<Diagnostic> {
        self.0
    }
}
