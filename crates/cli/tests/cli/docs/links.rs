//! Relative links, and the anchors in them.

use std::collections::HashMap;

use pulldown_cmark::{Event, Tag, TagEnd};

use super::Page;

#[test]
fn every_link_resolves() {
    let pages = Page::all();
    let by_path = |page: &Page| (page.path.canonicalize().unwrap(), anchors(page));
    let anchors: HashMap<_, _> = pages.iter().map(by_path).collect();
    let resolves = |page: &Page, link: &str| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
        let has_anchor = |all: &Vec<String>| all.iter().any(|found| found == anchor);
        path.canonicalize()
            .is_ok_and(|path| anchor.is_empty() || anchors.get(&path).is_some_and(has_anchor))
    };
    let mut broken = Vec::new();
    for page in &pages {
        let links = relative_links(page).filter(|link| !resolves(page, link));
        broken.extend(links.map(|link| format!("{}: {link}", page.name)));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let index = Page::read("docs/README.md");
    let listed = Vec::from_iter(relative_links(&index).map(|link| format!("docs/{link}")));
    for Page { name, .. } in Page::all().iter().filter(|page| page.name.starts_with("docs/")) {
        assert!(*name == index.name || listed.contains(name), "{} lacks {name}", index.name);
    }
}

fn relative_links(page: &Page) -> impl Iterator<Item = String> {
    let links = page.events().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    links.filter(|link| !link.contains("://")).map(|link| link.to_string())
}

/// GitHub's names for the headings.
fn anchors(page: &Page) -> Vec<String> {
    let (mut anchors, mut text) = (Vec::new(), String::new());
    for event in page.events() {
        match event {
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Text(part) | Event::Code(part) => text += &part,
            Event::End(TagEnd::Heading(_)) => {
                text.retain(|letter| letter.is_alphanumeric() || " -_".contains(letter));
                anchors.push(text.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}
