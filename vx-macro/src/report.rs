//! Diagnostics as tokens that make rustc print them.

use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};
use vx_core::diagnostic::Diagnostic;
use vx_core::lower::host::refused_type;

/// A program's diagnostics. The first error stands inside a type, and so defines the type of
/// whatever the program's signatures cannot spell.
pub fn report_all(diagnostics: Vec<Diagnostic>) -> TokenStream {
    let first_error = diagnostics.iter().position(|it| !it.code.is_warning());
    let refused = refused_type();
    let reports = diagnostics.into_iter().map(report).enumerate();
    let reports = reports.map(|(index, report)| match Some(index) == first_error {
        // As a type a failed macro is `()`. In a length it is an error, and so is what depends on it.
true => quote! { #[doc(hidden)] pub type #refused = <[(); { #report 0 }] as ::core::iter::IntoIterator>::IntoIter; },
        false => report,
    });
    reports.collect()
}

pub fn report(diagnostic: Diagnostic) -> TokenStream {
    let message = format!("[{}] {}", diagnostic.code, diagnostic.message);
    let notes = diagnostic.notes.iter().map(|note| ("note", note));
    let help = diagnostic.help.iter().map(|help| ("help", help));
    let remarks = notes
        .chain(help)
        .map(|(kind, text)| format!("\n  = {kind}: {text}"));
    let remarks = String::from_iter(remarks);
    if diagnostic.code.is_warning() {
        warning(&(message + &remarks), diagnostic.span)
    } else if remarks.is_empty() {
        error(&message, diagnostic.span)
    } else {
        error(&format!("{message}\n{remarks}\n\n"), diagnostic.span)
    }
}

fn error(text: &str, span: Span) -> TokenStream {
    let mut text = Literal::string(text);
    text.set_span(span);
    quote_spanned!(span=> compile_error! { #text })
}

/// A macro cannot warn on stable Rust, but it can use a deprecated item at the user's span.
fn warning(text: &str, span: Span) -> TokenStream {
    // rustc names a macro with no path before it.
    let used = quote_spanned!(span=> vx_warning!(););
    quote! {
        const _: () = {
            #[deprecated(note = #text)]
            macro_rules! vx_warning { () => {} }
            #used
        };
    }
}
