//! Continues a prompt with a model of the Llama family.

mod chat;
mod config;
mod network;
mod sampling;
mod weights;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use language_model::{Files, Repository, Request};

use config::Config;
use network::Conversation;
use sampling::Sampler;
use weights::Precision;

const DEFAULT_MODEL: Repository = Repository {
    owner: "HuggingFaceTB",
    name: "SmolLM2-135M-Instruct",
};

/// Continues a prompt with a Llama, and writes the continuation to standard output.
#[derive(argh::FromArgs)]
struct Arguments {
    /// the text to continue
    #[argh(positional)]
    prompt: String,
    /// the most tokens to add (default: 128)
    #[argh(option, default = "128")]
    tokens: usize,
    /// a folder with config.json, tokenizer.json and model.safetensors (default: download
    /// SmolLM2-135M-Instruct)
    #[argh(option)]
    model: Option<PathBuf>,
    /// put the prompt to the model as a user's message, and write its answer
    #[argh(switch)]
    chat: bool,
    /// draw each token, more freely the higher this is; 0 takes the likeliest (default: 0, or 1
    /// with --top-k)
    #[argh(option)]
    temperature: Option<f32>,
    /// draw from only so many of the likeliest tokens
    #[argh(option)]
    top_k: Option<NonZeroUsize>,
    /// make the same draws on every run
    #[argh(option)]
    seed: Option<u64>,
    /// keep each weight in 8 bits, with a scale for each block of 32
    #[argh(switch)]
    q8: bool,
    /// report the ids and the speed on standard error
    #[argh(switch)]
    verbose: bool,
}

fn main() -> ExitCode {
    language_model::exit(run(&argh::from_env()))
}

fn run(arguments: &Arguments) -> Result<()> {
    language_model::ensure_not_empty(arguments.prompt.as_bytes())?;
    let mut sampler = Sampler::new(arguments.temperature, arguments.top_k, arguments.seed)?;
    let files = Files::new(arguments.model.as_deref(), DEFAULT_MODEL);
    let config = files.load("config.json", "configuration", Config::read)?;
    let tokenizer = files.tokenizer()?;
    let prompt = match arguments.chat {
        true => chat::encode(&files, &tokenizer, &arguments.prompt)?,
        false => language_model::encode(&tokenizer, &arguments.prompt)?,
    };
    let request = Request::new(prompt, arguments.tokens, config.vocabulary, config.context)?;

    let precision = match arguments.q8 {
        true => Precision::Q8,
        false => Precision::Bf16,
    };
    let model = files.load("model.safetensors", "weights", |path| {
        weights::load(path, &config, precision)
    })?;
    let mut conversation = Conversation::new(&model, &config, request.positions())?;
    let continuation = request.generate(
        &config.stops,
        |ids| sampler.pick(&conversation.logits(ids)),
        language_model::speller(&tokenizer, request.prompt())?,
    )?;
    if arguments.verbose {
        continuation.report();
    }
    Ok(())
}
