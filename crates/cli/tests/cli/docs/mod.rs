//! The Markdown pages: their links resolve, and their examples work.

mod examples;
mod links;
mod page;

pub use page::Page;
