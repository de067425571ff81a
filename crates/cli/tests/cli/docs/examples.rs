//! The blocks of code. docs/internals/testing.md says how each kind is checked.

#![cfg(unix)]

use oxtorus_testing::needs;

use super::Page;
use crate::harness::{Folder, in_repository};

#[test]
fn every_block_of_rust_is_a_doctest() {
    let doctests = std::fs::read_to_string(in_repository("tests/src/lib.rs")).unwrap();
    for page in Page::all() {
        for block in page.blocks().iter().filter(|block| block.language.starts_with("rust")) {
            let name = &page.name;
            assert_eq!(block.language, "rust", "a block in {name} would not run");
            assert!(doctests.contains(&format!("{name:?}")), "tests/src/lib.rs lacks {name}");
        }
    }
}

#[needs(yosys)]
#[test]
fn every_console_session_prints_what_it_shows() {
    std::thread::scope(|scope| {
        for page in Page::all() {
            scope.spawn(move || replay(&page));
        }
    });
}

/// Runs a page's sessions in order, in one folder.
fn replay(page: &Page) {
    let folder = Folder::new();
    for block in page.blocks() {
        if block.language == "verilog" {
            let name = block.text.lines().next().and_then(|line| line.strip_prefix("// "));
            folder.write(name.expect("a comment names the file"), &block.text);
        } else if block.language == "console" {
            let session = block.text.trim_end().strip_prefix("$ ").expect("a command comes first");
            for step in session.split("\n$ ") {
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                if let Some(name) = command.strip_prefix("cat ") {
                    folder.write(name, shown);
                }
                let outcome = folder.shell(command, "");
                let found = (outcome.code, outcome.stdout.trim_end());
                assert_eq!(found, (Some(0), shown), "{}: {command}\n{}", page.name, outcome.stderr);
            }
        }
    }
}

/// These need a card, or files that the repository lacks.
#[test]
fn every_other_command_has_valid_options() {
    let folder = Folder::new();
    for page in Page::all() {
        for block in page.blocks().iter().filter(|block| ["sh", ""].contains(&&*block.language)) {
            let script = block.text.replace("\\\n", "");
            for command in script.lines().filter(|line| line.starts_with("oxtorus ")) {
                let outcome = folder.shell(command, "--help");
                assert_eq!(outcome.code, Some(0), "{}: {command}\n{}", page.name, outcome.stderr);
            }
        }
    }
}
