//! Finds the pages, and reads them as GitHub does.

use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};

use crate::harness::in_repository;

const PAGES: [&str; 5] =
    ["*.md", "docs/**/*.md", "crates/**/*.md", "examples/**/*.md", "tests/**/*.md"];

pub struct Page {
    /// Its path from the repository's root.
    pub name: String,
    pub path: PathBuf,
    text: String,
}

/// A block of code. An indented one has an empty language.
pub struct Block {
    pub language: String,
    pub text: String,
}

impl Page {
    pub fn all() -> Vec<Self> {
        let root = in_repository("").canonicalize().unwrap();
        let folder = glob::Pattern::escape(root.to_str().unwrap());
        let paths =
            PAGES.iter().flat_map(|pages| glob::glob(&format!("{folder}/{pages}")).unwrap());
        let read = |path: PathBuf| Self::read(path.strip_prefix(&root).unwrap().to_str().unwrap());
        let pages = Vec::from_iter(paths.map(|path| read(path.unwrap())));
        assert!(pages.iter().any(|page| page.name.starts_with("docs")));
        pages
    }

    pub fn read(name: &str) -> Self {
        let path = in_repository(name);
        Self { name: name.into(), text: std::fs::read_to_string(&path).unwrap(), path }
    }

    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        TextMergeStream::new(Parser::new_ext(&self.text, Options::ENABLE_TABLES))
    }

    pub fn blocks(&self) -> Vec<Block> {
        let events = Vec::from_iter(self.events());
        let block = |pair: &[Event]| {
            let [Event::Start(Tag::CodeBlock(kind)), Event::Text(text)] = pair else { return None };
            let language = match kind {
                CodeBlockKind::Fenced(language) => language.to_string(),
                CodeBlockKind::Indented => String::new(),
            };
            Some(Block { language, text: text.to_string() })
        };
        events.windows(2).filter_map(block).collect()
    }
}
