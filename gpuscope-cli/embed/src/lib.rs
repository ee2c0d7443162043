//! Embeds the `gpuscope` command's tracing agent in its executable, since `cargo install` copies
//! nothing else. It is of no use to other programs.
//!
//! Cargo builds a dependency's `cdylib` beside its `rlib`, for the right target and profile, but
//! names only the `rlib`, and only to the compiler. A macro runs inside the compiler, so it can
//! read that name.

use proc_macro::TokenStream;

/// Expands to the bytes of `gpuscope-agent`'s shared library, as a `&'static [u8]`. They are empty
/// when nothing is being linked, as under `cargo check`.
#[proc_macro]
pub fn agent_library(_input: TokenStream) -> TokenStream {
    let stem = std::env::args().find_map(|argument| {
        Some(argument.strip_prefix("gpuscope_agent=")?.strip_suffix(".rlib")?.to_owned())
    });
    let code = stem.map_or("&[]".to_owned(), |stem| format!("include_bytes!({:?})", stem + ".so"));
    code.parse().expect("both forms are expressions")
}
