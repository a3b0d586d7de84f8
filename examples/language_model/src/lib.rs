//! What the GPT-2 and Llama examples share: all that is no arithmetic.

mod files;
mod generation;
#[cfg(feature = "download")]
mod hub;

use std::process::ExitCode;

pub use files::{Files, Repository};
pub use generation::{Continuation, Request, encode, ensure_not_empty, speller};

/// The status for `main`, once an error has been written as one line.
pub fn exit(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
