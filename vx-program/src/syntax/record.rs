//! A program as text, which is how it reaches those that import it.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{LitBool, LitInt, braced, bracketed};

use super::tokens::{parenthesise_groups, refill};

/// Tells one expansion of a program from every other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramId(pub u64);

/// What the programmer wrote, with every `cfg` decided.
#[derive(Clone, Default)]
pub struct Text {
    pub header: TokenStream,
    pub items: TokenStream,
    pub is_vx_spelling: bool,
    /// `None` for `vx::program!`, which cannot see its module.
    pub module: Option<Ident>,
    /// The names that one function gives to variables or labels which only hygiene tells apart.
    /// Text cannot keep that.
    pub homonyms: BTreeSet<String>,
}

/// The memories and topologies whose Rust types a program defines.
#[derive(Clone, Default)]
pub struct Markers {
    pub memories: Vec<String>,
    pub topologies: Vec<String>,
}

pub struct Record {
    pub id: ProgramId,
    pub text: Text,
    /// One for each import of the header.
    pub imports: Vec<ProgramId>,
    pub markers: Markers,
    /// The functions that typing found no importer could build again.
    pub pinned: Vec<String>,
    pub has_errors: bool,
}

/// A record as it travels. Text has no spans, so a token at the place of each item's token goes with it.
#[derive(Clone)]
pub struct Encoded {
    text: String,
    pub places: Vec<Span>,
}

impl Parse for Encoded {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let text = input.parse::<syn::LitStr>()?.value();
        let places = input.parse::<proc_macro2::Group>()?.stream();
        let places = places.into_iter().map(|it| it.span()).collect();
        Ok(Self { text, places })
    }
}

impl ToTokens for Encoded {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let places = self.places.iter().map(|place| Ident::new("_", *place));
        let text = &self.text;
        tokens.extend(quote!(#text { #(#places)* }));
    }
}

impl Record {
    pub fn encode(&self) -> Encoded {
        let number = |id: &ProgramId| Literal::u64_unsuffixed(id.0);
        let (id, imports) = (number(&self.id), self.imports.iter().map(number));
        let Markers {
            memories,
            topologies,
        } = &self.markers;
        let (has_errors, is_vx, module) =
            (self.has_errors, self.text.is_vx_spelling, &self.text.module);
        let [header, items] = [&self.text.header, &self.text.items].map(|it| printable(it.clone()));
        let (homonyms, pinned) = (&self.text.homonyms, &self.pinned);
        let record = quote! {
            #id #has_errors #is_vx [#module] [#(#imports)*] [#(#memories)*] [#(#topologies)*]
            [#(#pinned)*] { #header } { #items } [#(#homonyms)*]
        };
        let (text, mut places) = (record.to_string(), Vec::new());
        add_places(items, &mut places);
        Encoded { text, places }
    }

    /// Every token resolves at `at`. Those of the items stand where they were written.
    pub fn decode(Encoded { text, places }: &Encoded, at: Span) -> syn::Result<Self> {
        let number = |input: ParseStream| Ok(ProgramId(input.parse::<LitInt>()?.base10_parse()?));
        let name = |input: ParseStream| Ok(input.parse::<syn::LitStr>()?.value());
        let tokens = |input: ParseStream, places: &[Span]| {
            let inner;
            braced!(inner in input);
            let tokens: TokenStream = inner.parse()?;
            let mut read_back = Vec::new();
            add_places(tokens.clone(), &mut read_back);
            let places = places.iter().filter(|_| places.len() == read_back.len());
            let mut spans = places.map(|place| at.located_at(*place));
            Ok::<_, syn::Error>(respan(tokens, &mut || spans.next().unwrap_or(at)))
        };
        let record = |input: ParseStream| {
            let id = number(input)?;
            let has_errors = input.parse::<LitBool>()?.value;
            let is_vx_spelling = input.parse::<LitBool>()?.value;
            let module = list(input, Ident::parse_any)?.pop();
            Ok(Self {
                id,
                has_errors,
                imports: list(input, number)?,
                markers: Markers {
                    memories: list(input, name)?,
                    topologies: list(input, name)?,
                },
                pinned: list(input, name)?,
                text: Text {
                    header: tokens(input, &[])?,
                    items: tokens(input, places)?,
                    homonyms: list(input, name)?.into_iter().collect(),
                    is_vx_spelling,
                    module,
                },
            })
        };
        record.parse_str(text)
    }
}

fn list<T>(
    input: ParseStream,
    item: impl Fn(ParseStream) -> syn::Result<T>,
) -> syn::Result<Vec<T>> {
    let inner;
    bracketed!(inner in input);
    std::iter::from_fn(|| (!inner.is_empty()).then(|| item(&inner))).collect()
}

/// Text cannot hold what `macro_rules!` leaves: `$crate`, and the groups that keep precedence.
fn printable(tokens: TokenStream) -> TokenStream {
    fn without_dollars(tokens: TokenStream) -> TokenStream {
        let token = |token| match token {
            TokenTree::Group(group) => refill(&group, without_dollars(group.stream())),
            TokenTree::Ident(word) if word == "$crate" => Ident::new("crate", word.span()).into(),
            // It is a keyword in the edition of 2024, which the importer's may be.
            TokenTree::Ident(word) if word == "gen" => Ident::new_raw("gen", word.span()).into(),
            token => token,
        };
        tokens.into_iter().map(token).collect()
    }
    without_dollars(parenthesise_groups(tokens))
}

/// One for each token that the text of these will be read as, in the order of [`respan`].
fn add_places(tokens: TokenStream, places: &mut Vec<Span>) {
    for token in tokens {
        let mut count = 1;
        match &token {
            TokenTree::Group(group) => {
                add_places(group.stream(), places);
                count = usize::from(group.delimiter() != Delimiter::None);
            }
            TokenTree::Literal(number) if number.to_string().starts_with('-') => count = 2,
            _ => {}
        }
        places.extend(std::iter::repeat_n(token.span(), count));
    }
}

fn respan(tokens: TokenStream, next: &mut dyn FnMut() -> Span) -> TokenStream {
    let token = |mut token| {
        if let TokenTree::Group(group) = &token {
            token = refill(group, respan(group.stream(), next));
        }
        token.set_span(next());
        token
    };
    tokens.into_iter().map(token).collect()
}
