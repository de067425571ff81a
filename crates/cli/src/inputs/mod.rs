//! The values that a circuit is run on: `--set`, and the instances of an `--inputs` file.

mod json;
mod rows;
mod source;
mod table;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use oxtorus_circuit::Value;

use self::source::Source;
use crate::failure::{Failure, InFile, Result, refuse};
use crate::ports::{Assignment, Ports, listed};

/// One instance as a file gives it: the index and value of some ports, each at most once.
type Given = Vec<(usize, Value)>;

#[derive(clap::Args)]
pub struct InputOptions {
    /// Give an input port a value: decimal, 0x or 0b, perhaps negative. It holds for every instance
    #[arg(long, value_name = "PORT=VALUE")]
    pub set: Vec<Assignment>,
    /// Read many instances: JSON as --json prints it, or a table with a port a column. `-` is standard input
    #[arg(long, value_name = "FILE")]
    pub inputs: Option<PathBuf>,
}

/// Which ports need a value.
#[derive(Clone, Copy)]
pub enum Coverage<'a> {
    /// All but these, which have one from elsewhere.
    AllBut(&'a [usize]),
    /// All, in a command that offers `--partial`.
    AllUnlessPartial,
    /// At least one.
    Partial,
}

/// Instances that have all been checked. A file is read again to use them, so that few are ever in memory.
pub struct Inputs<'a> {
    ports: &'a Ports,
    fixed: Given,
    file: Option<Source>,
    given: Vec<usize>,
    count: usize,
}

impl InputOptions {
    pub fn open<'a>(&self, ports: &'a Ports, coverage: Coverage) -> Result<Inputs<'a>> {
        let fixed = ports.assign(&self.set)?;
        let mut inputs = Inputs { ports, fixed, file: None, given: Vec::new(), count: 1 };
        let mut is_given = vec![false; ports.len()];
        inputs.fixed.iter().for_each(|&(index, _)| is_given[index] = true);
        if let Some(path) = &self.inputs {
            let source = Source::open(path).in_file(path)?;
            let columns;
            (columns, inputs.count) = survey(&source, ports).in_file(path)?;
            columns
                .into_iter()
                .try_for_each(|index| ports.claim(&mut is_given, index))
                .in_file(path)?;
            inputs.file = Some(source);
        }
        inputs.given = (0..ports.len()).filter(|&index| is_given[index]).collect();
        let (others, hint) = match coverage {
            Coverage::Partial if inputs.given.is_empty() => {
                refuse!("no port has a value; use --set or --inputs")
            }
            Coverage::Partial => return Ok(inputs),
            Coverage::AllBut(others) => (others, ""),
            Coverage::AllUnlessPartial => {
                (&[][..], ", or pass --partial to leave it to another party or to `eval --public`")
            }
        };
        others.iter().try_for_each(|&index| ports.claim(&mut is_given, index))?;
        let missing =
            ports.iter().zip(&is_given).filter(|(_, given)| !**given).map(|(port, _)| port);
        let missing = listed(missing, "and");
        if !missing.is_empty() {
            refuse!(
                "no value for {missing}; give each input with --set PORT=VALUE or in an --inputs file{hint}"
            );
        }
        Ok(inputs)
    }
}

/// Checks a whole file, and returns the ports that it gives and its number of instances.
fn survey(source: &Source, ports: &Ports) -> Result<(Vec<usize>, usize)> {
    let (mut first, mut count) = (None, 0);
    read(source, ports, &mut |instance| {
        count += 1;
        let mut indices: Vec<usize> = instance.into_iter().map(|(index, _)| index).collect();
        indices.sort_unstable();
        let first: &Vec<usize> = first.get_or_insert_with(|| indices.clone());
        if *first == indices {
            return Ok(());
        }
        let lacking = |had: &[usize], needed: &[usize]| {
            listed(
                needed
                    .iter()
                    .filter(|index| had.binary_search(index).is_err())
                    .map(|&index| &ports[index]),
                "and",
            )
        };
        match lacking(&indices, first) {
            missing if missing.is_empty() => {
                refuse!("instance 1 has no value for {}", lacking(first, &indices))
            }
            missing => refuse!("instance {count} has no value for {missing}"),
        }
    })?;
    Ok((first.ok_or_else(|| Failure::input("the file holds no instance"))?, count))
}

fn read(source: &Source, ports: &Ports, each: &mut dyn FnMut(Given) -> Result) -> Result {
    if json::is_json(source)? {
        json::read(source, ports, each)
    } else {
        table::read(source, ports, each)
    }
}

impl Inputs<'_> {
    /// The number of instances: at least one.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The indices of the ports that have values, ascending.
    pub fn given(&self) -> &[usize] {
        &self.given
    }

    /// Hands over up to `size` instances at a time, each with a value for every port of [`Self::given`].
    pub fn for_each_chunk(
        &self,
        size: usize,
        mut each: impl FnMut(&[Vec<Value>]) -> Result,
    ) -> Result {
        let changed = || Failure::input("the --inputs file changed while it was in use");
        let (mut chunk, mut seen) = (Vec::new(), 0);
        let mut add = |mut instance: Given| {
            instance.extend(self.fixed.iter().cloned());
            instance.sort_unstable_by_key(|&(index, _)| index);
            seen += 1;
            if seen > self.count || !instance.iter().map(|(index, _)| index).eq(&self.given) {
                return Err(changed());
            }
            chunk.push(instance.into_iter().map(|(_, value)| value).collect());
            if chunk.len() >= size || seen == self.count {
                each(&std::mem::take(&mut chunk))
            } else {
                Ok(())
            }
        };
        match &self.file {
            Some(source) => read(source, self.ports, &mut add)?,
            None => add(Vec::new())?,
        }
        if seen == self.count { Ok(()) } else { Err(changed()) }
    }
}
