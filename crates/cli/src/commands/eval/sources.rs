//! Which port of which file feeds each input of the circuit.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;

use oxtorus::file::{Encoding, Reader};
use oxtorus::{Bits, Ciphertexts};
use oxtorus_circuit::quoted;
use sha3::Digest;

use crate::failure::{Result, refuse};
use crate::files::{port_names, total_width};
use crate::ports::{Port, Ports, listed};
use crate::terminal::note;

/// A `[FILE:]OLD=NEW` argument.
#[derive(Clone)]
pub struct Rename {
    old: String,
    new: String,
}

impl FromStr for Rename {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (old, new) = text.rsplit_once('=').ok_or("expected OLD=NEW or FILE:OLD=NEW")?;
        Ok(Self { old: old.into(), new: new.into() })
    }
}

pub struct Source {
    pub path: PathBuf,
    pub reader: Reader,
}

impl Source {
    /// A file of one instance serves every instance of the others.
    fn is_shared(&self) -> bool {
        self.reader.summary().instances == 1
    }

    fn describe(&self) -> String {
        format!("{} in {}", port_names(&self.reader.summary().ports), self.path.display())
    }
}

/// A circuit's input, and the file and port that it comes from.
struct Feed {
    input: String,
    source: usize,
    port: String,
}

/// The input files, joined.
pub struct Sources {
    sources: Vec<Source>,
    /// In the circuit's order.
    feeds: Vec<Feed>,
    instances: usize,
    /// The latest chunk of each source.
    chunks: Vec<Option<Ciphertexts>>,
}

impl Sources {
    /// Matches the files' ports to `inputs`, except the `public` ones, by name and width.
    pub fn join(
        sources: Vec<Source>,
        renames: &[Rename],
        inputs: &Ports,
        public: &[usize],
    ) -> Result<Self> {
        let positions: HashMap<_, _> =
            inputs.iter().zip(0..).map(|(port, at)| (&*port.name, at)).collect();
        let mut feeds: Vec<Option<Feed>> = inputs.iter().map(|_| None).collect();
        let mut renamed = vec![false; renames.len()];
        let mut unused = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let file = source.path.display();
            let mut left_over = Vec::new();
            for port in &source.reader.summary().ports {
                let names = new_names(source, port.name(), renames, &mut renamed);
                let targets: Vec<usize> =
                    names.iter().filter_map(|name| positions.get(name).copied()).collect();
                if targets.is_empty() {
                    left_over.push(Port::from(port));
                }
                for at in targets {
                    let (input, name) = (&inputs[at], quoted(&inputs[at].name));
                    if public.contains(&at) {
                        refuse!("expected input {name} once, found it in {file} and in --public");
                    }
                    if let Some(earlier) = &feeds[at] {
                        refuse!(
                            "expected input {name} once, found it in {} and in {file}; \
                             --rename FILE:OLD=NEW renames a port of one file",
                            sources[earlier.source].path.display()
                        );
                    }
                    if port.encoding() == Encoding::SmallInts {
                        refuse!("{file}: expected bits for input {name}, found small integers");
                    }
                    if port.width() != input.width {
                        refuse!(
                            "{file}: expected {} bits for input {name}, found {}",
                            input.width,
                            port.width()
                        );
                    }
                    feeds[at] = Some(Feed {
                        input: input.name.clone(),
                        source: index,
                        port: port.name().into(),
                    });
                }
            }
            unused.push(left_over);
        }

        let found = match sources.iter().map(Source::describe).collect::<Vec<_>>() {
            none if none.is_empty() => "no file".into(),
            files => files.join("; "),
        };
        if let Some((rename, _)) = renames.iter().zip(renamed).find(|&(_, used)| !used) {
            refuse!("expected port {} for --rename, found {found}", quoted(&rename.old));
        }
        let missing = (0..inputs.len()).filter(|at| feeds[*at].is_none() && !public.contains(at));
        let missing = listed(missing.map(|at| &inputs[at]), "and");
        if !missing.is_empty() {
            refuse!(
                "expected ciphertexts for input {missing}, found {found}; add a file, \
                 --rename OLD=NEW or --public PORT=VALUE"
            );
        }
        for (source, ports) in sources.iter().zip(unused).filter(|(_, ports)| !ports.is_empty()) {
            let (file, names) = (source.path.display(), listed(ports.iter(), "and"));
            if ports.len() == source.reader.summary().ports.len() {
                refuse!("{file}: expected an input of the circuit, found only {names}");
            }
            note(format_args!("{file}: the circuit has no input for {names}"));
        }
        let (instances, chunks) = (count_instances(&sources)?, vec![None; sources.len()]);
        Ok(Self { sources, feeds: feeds.into_iter().flatten().collect(), instances, chunks })
    }

    pub fn instances(&self) -> usize {
        self.instances
    }

    /// The ciphertexts that each further instance brings into memory.
    pub fn width(&self) -> usize {
        let own = self.sources.iter().filter(|source| !source.is_shared());
        own.map(|source| total_width(&source.reader)).fold(0, usize::saturating_add)
    }

    /// Adds what tells these inputs from others, whatever their files are called.
    pub fn identify(&self, hash: &mut impl Digest) {
        for Feed { source, port, .. } in &self.feeds {
            hash.update(self.sources[*source].reader.checksum().to_le_bytes());
            hash.update((port.len() as u64).to_le_bytes());
            hash.update(port);
        }
    }

    pub fn rewind(&mut self) -> Result {
        Ok(self.sources.iter_mut().try_for_each(|source| source.reader.rewind())?)
    }

    /// Each input's name, and its bits for the next `count` instances.
    pub fn next(&mut self, count: usize) -> Result<Vec<(&str, &Bits)>> {
        for (source, chunk) in self.sources.iter_mut().zip(&mut self.chunks) {
            if chunk.is_none() || !source.is_shared() {
                // The old chunk is freed before the new one is read.
                *chunk = None;
                *chunk = Some(source.reader.read(count.max(1))?);
            }
        }
        let chunks: Vec<_> = self.chunks.iter().flatten().collect();
        self.feeds
            .iter()
            .map(|feed| Ok((&*feed.input, chunks[feed.source].bits(&feed.port)?)))
            .collect()
    }
}

/// What a port is called after the renames, which are marked as used. It may get several names.
fn new_names<'a>(
    source: &Source,
    port: &'a str,
    renames: &'a [Rename],
    used: &mut [bool],
) -> Vec<&'a str> {
    let in_file = format!("{}:{port}", source.path.display());
    let mut names = Vec::new();
    for (rename, used) in renames.iter().zip(used) {
        if rename.old == port || rename.old == in_file {
            *used = true;
            names.push(&*rename.new);
        }
    }
    if names.is_empty() { vec![port] } else { names }
}

fn count_instances(sources: &[Source]) -> Result<usize> {
    let mut own = sources.iter().filter(|source| !source.is_shared());
    let Some(first) = own.next() else { return Ok(1) };
    let expected = first.reader.summary().instances;
    if let Some(other) = own.find(|source| source.reader.summary().instances != expected) {
        refuse!(
            "{}: expected {expected} instances as in {}, or one for all of them, found {}",
            other.path.display(),
            first.path.display(),
            other.reader.summary().instances
        );
    }
    Ok(expected)
}
