//! What lets one program import another: the macro that answers importers, and the paths to the
//! imported programs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use crate::machine::Header;
use crate::syntax::{
    Libraries, Library, Link, Markers, ProgramId, Record, Shell, Text, check_nesting,
};

/// The macro `__vx_program`. See [`Libraries`].
pub fn answer(
    mut text: Text,
    libraries: &Libraries,
    markers: Markers,
    pinned: Vec<String>,
    has_errors: bool,
) -> TokenStream {
    for tokens in [&mut text.header, &mut text.items] {
        if has_errors && check_nesting(tokens.clone()).is_err() {
            *tokens = TokenStream::new();
        }
    }
    let imports = libraries.links.iter();
    let record = Record {
        id: new_id(&text),
        imports: imports
            .map(|link| libraries.all[link.library].record.id)
            .collect(),
        text,
        markers,
        pinned,
        has_errors,
    };
    let name = format_ident!("__vx_{:016x}", record.id.0);
    let (theirs, ours) = (libraries.all.iter().map(|it| &it.encoded), record.encode());
    let entry = Ident::new(Header::ANSWER, Span::call_site());
    let entry = quote!(; #entry = [#(#theirs,)* #ours]);
    quote! {
        #[doc(hidden)]
        #[macro_export]
        #[allow(non_local_definitions)]
        macro_rules! #name {
            (program! $($source:tt)*) => { ::vx::program! { $($source)* #entry } };
            (#[$name:ident($($header:tt)*)] $($item:tt)*) => {
                #[::vx::$name($($header)* #entry)] $($item)*
            };
        }
        #[doc(hidden)]
        #[allow(unused_imports)]
        pub use #name as __vx_program;
    }
}

/// An exported macro is named at the root of its crate, where one text may be expanded twice.
fn new_id(text: &Text) -> ProgramId {
    static EXPANSIONS: AtomicU64 = AtomicU64::new(0);
    let mut hasher = DefaultHasher::new();
    EXPANSIONS.fetch_add(1, Ordering::Relaxed).hash(&mut hasher);
    text.module.hash(&mut hasher);
    [&text.header, &text.items]
        .map(ToString::to_string)
        .hash(&mut hasher);
    ProgramId(hasher.finish())
}

/// The module that re-exports an imported program. Importers of this program reach it there too.
pub fn mirror(library: &Library) -> Ident {
    format_ident!("__vx_library_{:016x}", library.record.id.0)
}

/// The name of each import, and the [`mirror`] of each library.
pub fn paths(libraries: &Libraries, shell: &Shell) -> TokenStream {
    let names = libraries.links.iter().filter_map(|link| {
        let (path, name) = (&link.import.path, &link.import.name);
        let module = &libraries.all[link.library].record.text.module;
        let is_in_place = matches!(shell, Shell::None);
        let is_neighbour = path.get_ident().is_some() && module.is_some();
        let is_in_scope = is_in_place && is_neighbour && path.is_ident(name);
        let parent = (is_neighbour && !is_in_place).then(|| quote!(super::));
        (!is_in_scope).then(|| quote!(#[allow(unused_imports)] use #parent #path as #name;))
    });
    let mirrors = libraries
        .all
        .iter()
        .enumerate()
        .filter_map(|(position, library)| {
            let (link, module) = (link_to(&libraries.links, position)?, mirror(library));
            let (name, step) = (
                &link.import.name,
                (link.library != position).then(|| quote!(::#module)),
            );
            Some(quote! {
                #[doc(hidden)]
                pub mod #module { #[allow(unused_imports)] pub use super::#name #step::*; }
            })
        });
    names.chain(mirrors).collect()
}

/// The import that is the library, or else the one through which it was first met.
fn link_to(links: &[Link], position: usize) -> Option<&Link> {
    let direct = links.iter().find(|link| link.library == position);
    // A library's own imports come just before it, unless an earlier one has brought them.

    direct.or_else(|| links.iter().find(|link| link.library > position))
}
