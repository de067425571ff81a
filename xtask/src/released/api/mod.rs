//! The public API of the libraries, as lines of text, from rustdoc's JSON.
//!
//! Items go by the paths that users write, so they may move between the internal crates. A change
//! that breaks a program takes a line away, and an addition takes none. Where adding is itself a
//! break (a variant of an exhaustive enum, a required method), one line lists them all.

mod exports;
mod lines;
mod syntax;
#[cfg(test)]
mod tests;
mod workspace;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use self::exports::Exports;
pub use self::lines::Description;
use self::workspace::Workspace;
use crate::shell::{Run, cargo, root, target};

const LIBRARIES: [&str; 3] = ["oxtorus", "oxtorus_ctru_prime", "oxtorus_rlwe"];

/// Hidden items are read too, since one that was released may leave the docs but not the library.
const RUSTDOC_FLAGS: &str = "-Zunstable-options --output-format json --document-hidden-items";

/// Documents the workspace, with warnings denied, and describes its libraries.
pub fn describe(promises: &BTreeSet<String>) -> Result<Description> {
    cargo("doc --workspace --no-deps")
        .env("RUSTDOC", root().join("xtask/rustdoc.sh"))
        .env("RUSTDOCFLAGS", format!("-Dwarnings {RUSTDOC_FLAGS}"))
        .run()?;
    describe_folder(&target().join("doc"), &LIBRARIES, promises)
}

/// The path of the item that a line is about.
pub fn subject(line: &str) -> &str {
    line.split_once(": ").map_or(line, |(subject, _)| subject)
}

fn describe_folder(
    folder: &Path,
    libraries: &[&str],
    promises: &BTreeSet<String>,
) -> Result<Description> {
    let workspace = Workspace::load(folder, libraries)?;
    let released_paths = promises.iter().map(|line| subject(line)).collect();
    Ok(lines::describe(&Exports::find(&workspace, libraries, &released_paths)?))
}
