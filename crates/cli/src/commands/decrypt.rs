//! `oxtorus decrypt`: a file of ciphertexts, printed as `run` prints.

use std::path::PathBuf;

use oxtorus::file::{Encoding, Port, Reader};
use oxtorus::{Ciphertexts, ClientKey, Value};

use crate::failure::{InFile, Result, refuse};
use crate::files::{CHUNK_BYTES, bind, check_decrypts, instances_in, total_width};
use crate::options::InsecureOption;
use crate::ports;
use crate::results::Printer;

/// A small integer is printed as one hexadecimal digit.
const SMALL_INT_BITS: usize = 4;

/// Decrypt a file of ciphertexts and print its values
#[derive(clap::Args)]
pub struct Decrypt {
    /// A file from `eval`, `encrypt` or `import`
    file: PathBuf,
    /// The client key
    #[arg(long)]
    key: PathBuf,
    /// Print an array with one object an instance
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    insecure: InsecureOption,
}

impl Decrypt {
    pub fn execute(self) -> Result {
        let mut reader = Reader::open(&self.file)?;
        let key = ClientKey::load(&self.key)?.with_order(reader.summary().parameters.order())?;
        bind(&mut reader, &self.file, &key, &self.key)?;
        self.insecure.check(key.parameters())?;

        let ports: Vec<_> = reader.summary().ports.iter().map(printed).collect();
        let mut printer = Printer::new(&ports, reader.remaining(), self.json);
        let size = instances_in(CHUNK_BYTES, key.parameters(), total_width(&reader));
        while reader.remaining() > 0 {
            let chunk = reader.read(size)?;
            let mut instances = vec![Vec::new(); chunk.instances()];
            for (port, printed) in chunk.ports().iter().zip(&ports) {
                let bits = decrypt(&key, &chunk, port).in_file(&self.file)?;
                for (index, values) in instances.iter_mut().enumerate() {
                    values
                        .push(Value::from(bits[index * printed.width..][..printed.width].to_vec()));
                }
            }
            printer.print(&instances)?;
        }
        printer.finish()
    }
}

fn printed(port: &Port) -> ports::Port {
    let bits = if port.encoding() == Encoding::SmallInts { SMALL_INT_BITS } else { 1 };
    ports::Port { width: port.width() * bits, ..port.into() }
}

/// The bits of a port's values, end to end.
fn decrypt(key: &ClientKey, chunk: &Ciphertexts, port: &Port) -> Result<Vec<bool>> {
    if port.encoding() != Encoding::SmallInts {
        let bits = chunk.bits(port.name())?;
        check_decrypts(key, bits, port.name())?;
        return Ok(key.decrypt_bits(bits)?);
    }
    let values = key.decrypt_small(chunk.small(port.name())?)?;
    if values.iter().any(|&value| value > port.largest()) {
        refuse!(
            "expected integers of at most {} in port {:?}, found larger ones",
            port.largest(),
            port.name()
        );
    }
    Ok(values
        .iter()
        .flat_map(|value| (0..SMALL_INT_BITS).map(move |bit| value >> bit & 1 == 1))
        .collect())
}
