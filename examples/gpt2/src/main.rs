//! Continues a prompt with distilgpt2, taking the likeliest token each time.

mod compare;
mod kernels;
mod network;
mod random;
mod weights;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use language_model::{Continuation, Files, Repository, Request};

use kernels::layers::{CONTEXT, VOCABULARY};
use network::model::{Cache, Model};

/// The least card that the program asks for. Any larger or newer one runs it too.
#[vx::topology(
    Memory CPU_DRAM { managed: explicit }
    Memory HBM { capacity: 512 MiB, scope: device, managed: explicit }
    Memory SMEM { within: Memory::HBM, capacity: 48 KiB, scope: sm, managed: explicit }
    Topology Card {
        arch: nvptx64,
        chip: sm_75,
        memory: Memory::HBM,
        visible: [Memory::HBM, Memory::SMEM],
        transfer Memory::CPU_DRAM -> Memory::HBM : 15.75 GB/s,
        transfer Memory::HBM -> Memory::CPU_DRAM : 15.75 GB/s,
    }
)]
mod card {}

const DEFAULT_MODEL: Repository = Repository {
    owner: "distilbert",
    name: "distilgpt2",
};
const END_OF_TEXT: u32 = 50256;

/// Continues a prompt with distilgpt2, and writes the continuation to standard output.
#[derive(argh::FromArgs)]
struct Arguments {
    /// the text to continue
    #[argh(positional)]
    prompt: String,
    /// the most tokens to add (default: 24)
    #[argh(option, default = "24")]
    tokens: usize,
    /// a folder with model.safetensors and tokenizer.json (default: download them)
    #[argh(option)]
    model: Option<PathBuf>,
    /// make up the weights and read no file: each byte of the prompt is a token, and ids are written
    #[argh(switch)]
    random_weights: bool,
    /// run on the GPU and again on the CPU, and fail unless the tokens are the same
    #[argh(switch)]
    compare: bool,
    /// report the ids and the speed on standard error
    #[argh(switch)]
    verbose: bool,
}

fn main() -> ExitCode {
    language_model::exit(run(&argh::from_env()))
}

fn run(arguments: &Arguments) -> Result<()> {
    language_model::ensure_not_empty(arguments.prompt.as_bytes())?;
    ensure!(
        !(arguments.random_weights && arguments.model.is_some()),
        "`--random-weights` reads no model: leave it out, or `--model`"
    );
    if arguments.compare {
        compare::ensure_gpu()?;
    }

    let continuation = match arguments.random_weights {
        true => continue_with_ids(arguments)?,
        false => continue_with_text(arguments)?,
    };
    if arguments.verbose {
        continuation.report();
    }
    if arguments.compare {
        compare::with_the_cpu(arguments, &continuation.ids())?;
        eprintln!("the CPU gives the same tokens");
    }
    Ok(())
}

fn continue_with_text(arguments: &Arguments) -> Result<Continuation> {
    let files = Files::new(arguments.model.as_deref(), DEFAULT_MODEL);
    let tokenizer = files.tokenizer()?;
    let prompt = language_model::encode(&tokenizer, &arguments.prompt)?;
    let request = Request::new(prompt, arguments.tokens, VOCABULARY, CONTEXT)?;
    let model = files.load("model.safetensors", "weights", weights::load)?;
    let spell = language_model::speller(&tokenizer, request.prompt())?;
    generate(&model, &request, spell)
}

fn continue_with_ids(arguments: &Arguments) -> Result<Continuation> {
    let prompt = arguments.prompt.bytes().map(u32::from).collect();
    let request = Request::new(prompt, arguments.tokens, VOCABULARY, CONTEXT)?;
    generate(&random::model()?, &request, |id| Ok(format!(" {id}")))
}

fn generate(
    model: &Model,
    request: &Request,
    spell: impl FnMut(u32) -> Result<String>,
) -> Result<Continuation> {
    let mut cache = Cache::new();
    let predict = |ids: &[u32]| Ok(model.predict(&mut cache, ids));
    request.generate(&[END_OF_TEXT], predict, spell)
}
