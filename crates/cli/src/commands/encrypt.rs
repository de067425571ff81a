//! `oxtorus encrypt`: the inputs of a circuit, to a file.

use std::path::PathBuf;

use oxtorus::file::{Key, Writer};
use oxtorus::{Ciphertexts, Circuit, Value};

use crate::circuit::{ports_of, signed_names};
use crate::failure::{InFile, Result};
use crate::files::{CHUNK_BYTES, instances_in, wrong_kind};
use crate::inputs::{Coverage, InputOptions};
use crate::options::InsecureOption;

/// Encrypt the inputs of a circuit
#[derive(clap::Args)]
pub struct Encrypt {
    /// The circuit, which gives the ports and their widths
    circuit: PathBuf,
    /// The client key, which makes far smaller files, or the public key
    #[arg(long)]
    key: PathBuf,
    #[command(flatten)]
    inputs: InputOptions,
    /// Encrypt only the ports that are given; other parties, or `eval --public`, supply the rest
    #[arg(long)]
    partial: bool,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    insecure: InsecureOption,
}

impl Encrypt {
    pub fn execute(self) -> Result {
        let key = Key::load(&self.key)?;
        if !matches!(key, Key::Client(_) | Key::Public(_)) {
            return Err(wrong_kind(&self.key, "a client key or a public key", &key));
        }
        self.insecure.check(key.parameters())?;
        let circuit = Circuit::load(&self.circuit).in_file(&self.circuit)?;
        let ports = ports_of(circuit.inputs());
        let coverage = if self.partial { Coverage::Partial } else { Coverage::AllUnlessPartial };
        let inputs = self.inputs.open(&ports, coverage)?;
        let given: Vec<_> = inputs.given().iter().map(|&index| &ports[index]).collect();

        let mut writer =
            Writer::create(&self.out, inputs.count())?.with_signed(signed_names(circuit.inputs()));
        let width = given.iter().map(|port| port.width).sum();
        inputs.for_each_chunk(instances_in(CHUNK_BYTES, key.parameters(), width), |instances| {
            let columns: Vec<_> = (0..given.len()).map(|port| column(instances, port)).collect();
            let ports =
                given.iter().zip(&columns).map(|(port, bits)| (&*port.name, port.width, &**bits));
            match &key {
                Key::Client(key) => writer.encrypt(key, instances.len(), &Vec::from_iter(ports))?,
                Key::Public(key) => {
                    let mut chunk = Ciphertexts::new(key, instances.len());
                    for (name, width, bits) in ports {
                        chunk.insert_bits(name, width, key.encrypt_bits(bits)?)?;
                    }
                    writer.write(&chunk)?;
                }
                _ => unreachable!("the kind of key was checked"),
            }
            Ok(())
        })?;
        Ok(writer.finish()?)
    }
}

/// The bits of one port, value after value.
fn column(instances: &[Vec<Value>], port: usize) -> Vec<bool> {
    instances.iter().flat_map(|values| values[port].bits()).copied().collect()
}
