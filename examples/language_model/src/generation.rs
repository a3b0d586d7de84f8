//! From a prompt to its continuation, a token at a time.

use std::io::{self, Write};
use std::time::Instant;

use anyhow::{Error, Result, ensure};
use tokenizers::Tokenizer;

/// For a prompt's text, which spares a download, and for its tokens, of which a text may have none.
pub fn ensure_not_empty<T>(prompt: &[T]) -> Result<()> {
    ensure!(
        !prompt.is_empty(),
        "the prompt is empty: give some text to continue"
    );
    Ok(())
}

pub fn encode(tokenizer: &Tokenizer, text: &str) -> Result<Vec<u32>> {
    let encoding = tokenizer.encode(text, true).map_err(Error::from_boxed)?;
    Ok(encoding.get_ids().to_vec())
}

/// Gives the text of each token that follows the prompt. A character can span tokens, so it holds
/// back what is not yet whole.
pub fn speller<'t>(
    tokenizer: &'t Tokenizer,
    prompt: &[u32],
) -> Result<impl FnMut(u32) -> Result<String> + use<'t>> {
    let mut decoder = tokenizer.decode_stream(false);
    let mut spell = move |id| {
        Ok(decoder
            .step(id)
            .map_err(Error::from_boxed)?
            .unwrap_or_default())
    };
    // Some decoders drop the space before the first word that they see.
    for &id in prompt {
        spell(id)?;
    }
    Ok(spell)
}

/// A prompt that a model can continue.
pub struct Request {
    prompt: Vec<u32>,
    most_tokens: usize,
}

impl Request {
    /// The model knows `vocabulary` tokens, and sees `context` of them at once.
    pub fn new(
        prompt: Vec<u32>,
        most_tokens: usize,
        vocabulary: usize,
        context: usize,
    ) -> Result<Self> {
        ensure_not_empty(&prompt)?;
        ensure!(
            prompt.iter().all(|&id| (id as usize) < vocabulary),
            "tokenizer.json is not this model's: it has tokens past the model's {vocabulary}"
        );
        ensure!(
            prompt.len().saturating_add(most_tokens) <= context,
            "the prompt is too long: the model sees {context} tokens, and this needs {} for the \
             prompt and {most_tokens} for `--tokens`",
            prompt.len()
        );
        Ok(Self {
            prompt,
            most_tokens,
        })
    }

    pub fn prompt(&self) -> &[u32] {
        &self.prompt
    }

    /// The most tokens that the model will have seen.
    pub fn positions(&self) -> usize {
        self.prompt.len() + self.most_tokens
    }

    /// Writes each token to standard output as soon as it is known, up to one of `stops`.
    /// `predict` is given the tokens that it has not yet read.
    pub fn generate(
        &self,
        stops: &[u32],
        mut predict: impl FnMut(&[u32]) -> Result<u32>,
        mut spell: impl FnMut(u32) -> Result<String>,
    ) -> Result<Continuation> {
        let mut continuation = Continuation {
            prompt_len: self.prompt.len(),
            ids: Vec::new(),
            seconds: Vec::new(),
        };
        let mut unread = self.prompt.clone();
        for _ in 0..self.most_tokens {
            let start = Instant::now();
            let id = predict(&unread)?;
            continuation.seconds.push(start.elapsed().as_secs_f64());
            continuation.ids.push(id);
            if stops.contains(&id) {
                break;
            }
            write!(io::stdout(), "{}", spell(id)?)?;
            io::stdout().flush()?;
            unread = vec![id];
        }
        writeln!(io::stdout())?;
        Ok(continuation)
    }
}

pub struct Continuation {
    prompt_len: usize,
    ids: Vec<u32>,
    /// What each of them took.
    seconds: Vec<f64>,
}

impl Continuation {
    /// The line of [`Self::report`] that has the ids.
    pub fn ids(&self) -> String {
        format!("ids: {:?}", self.ids)
    }

    /// Writes the ids and the speed to standard error.
    pub fn report(&self) {
        eprintln!("{}", self.ids());
        if let [first, rest @ ..] = &self.seconds[..]
            && !rest.is_empty()
        {
            let (read, reading) = (self.prompt_len, self.prompt_len as f64 / first);
            let rate = rest.len() as f64 / rest.iter().sum::<f64>();
            let best = rest.iter().map(|step| step.recip()).fold(0.0, f64::max);
            eprintln!(
                "read {read} tokens at {reading:.1} a second, then wrote {rate:.1} a second ({best:.1} at best)"
            );
        }
    }
}
