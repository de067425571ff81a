//! Verilog, which must mean what it means to a simulator.
//!
//! Yosys elaborates it, and [`word_level`](super::word_level) lowers the cells. Before that the source
//! is preprocessed, cut down to the modules that the circuit needs, and rewritten wherever Yosys
//! would refuse it or give it another meaning. What cannot be mended is warned of.

mod addresses;
mod corrections;
mod counters;
mod declarations;
mod edits;
mod elaborate;
mod labels;
mod lexer;
mod lint;
mod macros;
mod memory_files;
mod outline;
mod parameters;
mod preprocess;
mod primitives;
mod project;
mod races;
mod refusals;
mod rewrite;
mod routines;
mod tokens;
mod types;

use std::path::Path;

use hashbrown::HashSet;

use self::edits::Edits;
use self::elaborate::{Elaborated, TOP};
use self::labels::Cases;
use self::memory_files::MemoryFiles;
use self::outline::Definition;
use self::preprocess::{Expanded, Preprocessor, Source};
use self::primitives::Library;
use self::project::{Place, Project};
use self::rewrite::Rewriter;
use self::tokens::{Span, Tokens};
use super::contents::has_extension;
use super::design::Design;
use super::error::{ReadError, Result, bail, quoted};
use super::options::ReadOptions;
use super::yosys;

const MOST_WARNINGS: usize = 50;

/// One of the files given, with all that it includes.
struct Unit {
    span: Span,
    is_system_verilog: bool,
}

/// A design that is ready for Yosys, but for the files that its memories read.
struct Prepared<'p, 'a> {
    tokens: &'p Tokens<'a>,
    units: &'p [Unit],
    top: &'p Definition<'a>,
    /// The names of the user-defined primitives.
    tables: Vec<&'p str>,
    edits: Edits,
    library: Library,
    memory_files: MemoryFiles,
    has_unknown_label: bool,
}

/// `text` is the content of the file at `path`.
pub fn read(path: &Path, text: &str, options: &ReadOptions) -> Result<Design> {
    let mut project = Project::new(path, &options.include_folders);
    let expanded = preprocess(text, options, &mut project)?;
    let typed = with_types_spelled_out(&expanded, &mut project);
    let (tokens, units) = tokenize(&typed);
    let modules = outline::definitions(&tokens);
    let (top, guess) = outline::choose_top(&tokens, &modules, options.top.as_deref())?;
    project.warnings.extend(guess.clone());
    let tables = (0..tokens.all.len()).filter(|&index| &tokens[index] == "primitive");
    let mut prepared = Prepared {
        tokens: &tokens,
        units: &units,
        top: &modules[top],
        tables: tables.map(|index| &tokens[index + 1]).collect(),
        edits: Edits::default(),
        library: Library::default(),
        memory_files: MemoryFiles::default(),
        has_unknown_label: false,
    };
    rewrite::remove_other_units(&tokens, &mut prepared.edits);
    corrections::size_numbers(&tokens, &mut prepared.edits);
    for (module, is_needed) in modules.iter().zip(outline::needed(&modules, top)) {
        if is_needed {
            prepared.add(module, &mut project)?;
        } else {
            prepared.edits.replace(module.span.clone(), "");
        }
    }
    let design = prepared.lower(options, &mut project).map_err(|error| match &guess {
        Some(guess) => error.with_remark(guess),
        None => error,
    })?;
    let warnings = distinct(project.warnings.into_iter().chain(design.warnings));
    Ok(Design { top: Some(modules[top].name.to_owned()), warnings, files: project.files, ..design })
}

impl Prepared<'_, '_> {
    fn add(&mut self, module: &Definition, project: &mut Project) -> Result<()> {
        let tokens = self.tokens;
        if module.name == self.top.name && module.head != self.top.head {
            let message = format!("module {} is defined twice", quoted(module.name));
            return Err(project.error(tokens.place(module.head), message));
        }
        refusals::check(tokens, module, &self.tables, project)?;
        lint::check(tokens, module, module.head == self.top.head, project);
        for (index, fault) in lint::faults_of_old_yosys(tokens, module) {
            if let Some(version) = elaborate::old_version()? {
                project.warn(tokens.place(index), format!("{version} {fault}"));
            }
        }
        Rewriter { tokens, edits: &mut self.edits, library: &mut self.library, project }
            .module(module);
        let cases = Cases::of(tokens, module);
        cases.widen_labels(&mut self.edits);
        corrections::apply(tokens, module, &mut self.edits);
        addresses::guard(tokens, module, &mut self.edits);
        self.has_unknown_label |= cases.has_unknown_label();
        self.memory_files.find_calls(tokens, module, &mut self.edits, project);
        Ok(())
    }

    fn lower(&mut self, options: &ReadOptions, project: &mut Project) -> Result<Design> {
        let (sources, Elaborated { json, warnings }) = loop {
            let files = self.memory_files.rewrite(self.tokens, &mut self.edits);
            let sources = self.sources(options)?;
            let elaborated = elaborate::run(&sources, &files, self.has_unknown_label)?;
            match &elaborated.json {
                Err(error) if self.memory_files.supply(error, self.tokens, project)? => {}
                _ => break (sources, elaborated),
            }
        };
        let relocated =
            |message: &str| elaborate::relocated(message, &sources, self.top.name, project);
        let json = match json {
            Ok(json) => json,
            Err(error) => {
                bail!(0, "{} failed: {}", elaborate::version()?, with_advice(&relocated(&error)))
            }
        };
        match yosys::read(&json, &options.clone().top(TOP)) {
            Ok(design) => {
                let warnings =
                    warnings.iter().chain(&design.warnings).map(|warning| relocated(warning));
                Ok(Design { warnings: warnings.collect(), ..design })
            }
            // A misspelt name is undriven, and only a warning says where it is.
            Err(ReadError::Invalid { message, .. })
                if message.contains("undriven")
                    && let Some(hint) =
                        warnings.iter().find(|warning| warning.contains("implicitly")) =>
            {
                bail!(0, "{}; {}", relocated(&message), relocated(hint))
            }
            // Lines of the JSON would mean nothing to the Verilog's author.
            Err(ReadError::Invalid { message, .. }) => bail!(0, "{}", relocated(&message)),
            Err(other) => Err(other),
        }
    }

    /// The files for Yosys. The circuit is a renamed copy of the top module with the user's
    /// parameters, so that an instance of that module inside itself keeps the defaults.
    fn sources(&self, options: &ReadOptions) -> Result<Vec<Source>> {
        let Self { tokens, units, top, edits, .. } = self;
        let mut top_edits = edits.clone();
        top_edits.replace(top.span.start..top.head + 1, format!("module {TOP}"));
        top_edits.replace(top.end..top.span.end, "endmodule");
        parameters::set(tokens, top, &options.parameters, &mut top_edits)?;
        let library = Expanded { text: self.library.text(), places: Vec::new() };
        let mut sources = vec![Source { expanded: library, is_system_verilog: false }];
        // A package must be read before its users.
        let has_package =
            |unit: &&Unit| unit.span.clone().any(|index| &tokens[index] == "endpackage");
        let (packages, others): (Vec<&Unit>, Vec<&Unit>) = units.iter().partition(has_package);
        for Unit { span, is_system_verilog } in packages.into_iter().chain(others) {
            let mut rewritten = Expanded::default();
            if span.contains(&top.head) {
                let original_end = if top.uses.is_empty() { top.span.start } else { top.span.end };
                edits.write(tokens, span.start..original_end, &mut rewritten);
                top_edits.write(tokens, top.span.clone(), &mut rewritten);
                edits.write(tokens, top.span.end..span.end, &mut rewritten);
            } else {
                edits.write(tokens, span.clone(), &mut rewritten);
            }
            sources.push(Source { expanded: rewritten, is_system_verilog: *is_system_verilog });
        }
        Ok(sources)
    }
}

/// So far only a file's name says whether it is SystemVerilog.
fn preprocess(text: &str, options: &ReadOptions, project: &mut Project) -> Result<Vec<Source>> {
    if let Some(folder) = options.include_folders.iter().find(|folder| !folder.is_dir()) {
        bail!(0, "there is no include folder {}", quoted(&folder.to_string_lossy()));
    }
    let source = |path: &Path, expanded| Source {
        expanded,
        is_system_verilog: has_extension(path, &["sv", "svh"]),
    };
    let mut preprocessor = Preprocessor::new(project, &options.defines)?;
    let own = preprocessor.project.files[0].clone();
    let mut sources = vec![source(&own, preprocessor.expand(text, Place::start_of(0))?)];
    for path in &options.sources {
        if !preprocessor.project.has_read(path) {
            let (start, text) = preprocessor.project.open(path)?;
            sources.push(source(path, preprocessor.expand(&text, start)?));
        }
    }
    Ok(sources)
}

fn tokenize(files: &[Source]) -> (Tokens<'_>, Vec<Unit>) {
    let (mut tokens, mut units) = (Tokens::default(), Vec::new());
    for file in files {
        let span = tokens.append(&file.expanded);
        let is_system_verilog = file.is_system_verilog || is_system_verilog(&tokens, span.clone());
        if !is_system_verilog {
            tokens.escape_newer_keywords(span.clone());
        }
        units.push(Unit { span, is_system_verilog });
    }
    (tokens, units)
}

/// This is a pass of its own, since later edits copy expressions.
fn with_types_spelled_out(files: &[Source], project: &mut Project) -> Vec<Source> {
    let ((tokens, units), mut edits) = (tokenize(files), Edits::default());
    types::respell(&tokens, &mut edits);
    for module in outline::definitions(&tokens) {
        counters::cast(&tokens, &module, &mut edits, project);
    }
    let write = |unit: Unit| {
        let mut expanded = Expanded::default();
        edits.write(&tokens, unit.span, &mut expanded);
        Source { expanded, is_system_verilog: unit.is_system_verilog }
    };
    units.into_iter().map(write).collect()
}

/// Many a `.v` file is. These words could be names in Verilog, but hardly are.
fn is_system_verilog(tokens: &Tokens, mut span: Span) -> bool {
    span.any(|index| match &tokens[index] {
        "always_comb" | "always_ff" | "always_latch" | "endpackage" | "typedef" => true,
        "logic" => {
            &tokens[index + 1] == "["
                && ["input", "output", ";"].contains(&&tokens[index.saturating_sub(1)])
                || lexer::is_name(&tokens[index + 1])
                    && [",", ";", ")"].contains(&&tokens[index + 2])
        }
        _ => false,
    })
}

fn with_advice(error: &str) -> String {
    let error = error.trim_end_matches([':', '.']);
    if error.ends_with("is not part of the design") {
        format!("{error}; give its file with --source")
    } else if error.contains("OP_CAST") {
        format!("{error}; an array literal needs a newer Yosys")
    } else {
        error.to_owned()
    }
}

fn distinct(warnings: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut warnings = Vec::from_iter(warnings.filter(|warning| seen.insert(warning.clone())));
    if warnings.len() > MOST_WARNINGS {
        let more = warnings.drain(MOST_WARNINGS..).count();
        warnings.push(format!("and {more} more warnings"));
    }
    warnings
}
