//! Keys in files.

use std::io::{Read, Seek, Write};
use std::path::Path;

use oxtorus_container::{EnvelopeReader, EnvelopeWriter, Kind, Source};
use oxtorus_rlwe_cpu::{Cpu, SecretKey};
use zeroize::Zeroizing;

use super::header::{Content, Header, StoredKey, invalid};
use super::paths::{naming, store};
use super::persist::{Persist, persistent};
use super::words;
use crate::key_name::KeyName;
use crate::server_key::Key;
use crate::tag::Tag;
use crate::{
    Backend, ClientKey, Evaluator, KeyId, Keys, Parameters, Progress, PublicKey, Result, ServerKey,
};

persistent!(key ClientKey);
persistent!(key ServerKey);
persistent!(key PublicKey);

impl Persist for ClientKey {
    const KIND: Kind = Kind::RlweClientKey;

    fn header(&self) -> Header {
        Header { tag: self.tag.clone(), content: Content::Secret }
    }

    fn write_payload(&self, output: &mut EnvelopeWriter<impl Write>) -> Result<()> {
        Ok(output.write(bytemuck::cast_slice(self.secret.coefficients()))?)
    }

    fn read_payload(header: Header, input: &mut EnvelopeReader<impl Read + Seek>) -> Result<Self> {
        let mut coefficients = Zeroizing::new(vec![0; header.tag.parameters.degree()]);
        input.read(bytemuck::cast_slice_mut(&mut coefficients))?;
        let secret = SecretKey::from_coefficients(&Cpu::new(&header.tag.parameters), coefficients)?;
        if header.tag.key != Some(secret.id()) {
            return Err(invalid("expected the identifier of its secret, found another"));
        }
        Self::of(secret)
    }
}

impl Persist for ServerKey {
    const KIND: Kind = Kind::RlweServerKey;

    fn header(&self) -> Header {
        header_of(
            Self::KIND,
            &self.tag,
            self.keys.iter().map(|(&name, key)| (name, key.masks.is_some())),
        )
    }

    fn write_payload(&self, output: &mut EnvelopeWriter<impl Write>) -> Result<()> {
        self.keys.values().try_for_each(|key| write_key(output, self.parameters(), key))
    }

    fn read_payload(header: Header, input: &mut EnvelopeReader<impl Read + Seek>) -> Result<Self> {
        Ok(Self { keys: read_keys(&header, input).collect::<Result<_>>()?, tag: header.tag })
    }
}

impl Persist for PublicKey {
    const KIND: Kind = Kind::RlwePublicKey;

    fn header(&self) -> Header {
        header_of(Self::KIND, self.tag(), [(KeyName::Public, self.key.masks.is_some())])
    }

    fn write_payload(&self, output: &mut EnvelopeWriter<impl Write>) -> Result<()> {
        write_key(output, self.parameters(), &self.key)
    }

    fn read_payload(header: Header, input: &mut EnvelopeReader<impl Read + Seek>) -> Result<Self> {
        let (_, key) = read_keys(&header, input).next().expect("the header was checked")?;
        Self::new(&header.tag, key)
    }
}

impl ClientKey {
    /// Makes a server key straight into a new file, with one of its keys in memory at a time.
    /// It calls `report` after each.
    pub fn save_server_key(
        &self,
        keys: &Keys,
        path: impl AsRef<Path>,
        mut report: impl FnMut(Progress),
    ) -> Result<()> {
        let (names, maker) = (keys.names(self.parameters())?, self.key_maker());
        let header = header_of(ServerKey::KIND, &self.tag, names.iter().map(|&name| (name, true)));
        store(path.as_ref(), ServerKey::KIND, false, |file| {
            let mut output = header.start(file)?;
            for (done, &name) in (1..).zip(&names) {
                write_key(&mut output, self.parameters(), &maker.key(name)?)?;
                report(Progress::new(done, names.len() as u64));
            }
            Ok(output.finish().map(drop)?)
        })
    }
}

impl Evaluator {
    /// Loads the file of a server key on every device of `backend`. For GPUs, the host holds one of
    /// its keys at a time.
    pub fn load(path: impl AsRef<Path>, backend: &Backend) -> Result<Self> {
        let path = path.as_ref();
        let (header, mut input) =
            naming(path, || Header::open(Source::open(path)?, Some(ServerKey::KIND)))?;
        let keys = read_keys(&header, &mut input)
            .map(|key| naming(path, || key).map(|(name, key)| (name, key.buffer)));
        Self::open(&header.tag, backend, keys)
    }
}

impl Keys {
    /// The bytes in the file of a server key with these keys.
    pub fn file_bytes(&self, parameters: &Parameters) -> Result<u64> {
        let tag = Tag::of_key(parameters, KeyId::from_bytes([0; 16]));
        let keys = self.names(parameters)?.into_iter().map(|name| (name, true));
        Ok(header_of(ServerKey::KIND, &tag, keys).file_length())
    }
}

fn header_of(kind: Kind, tag: &Tag, keys: impl IntoIterator<Item = (KeyName, bool)>) -> Header {
    let keys = keys.into_iter().map(|(name, is_seeded)| StoredKey { name, is_seeded }).collect();
    Header { tag: tag.clone(), content: Content::Keys { kind, keys } }
}

fn write_key(
    output: &mut EnvelopeWriter<impl Write>,
    parameters: &Parameters,
    key: &Key,
) -> Result<()> {
    words::write(output, parameters, key.buffer.host()?, key.masks.as_ref())
}

fn read_keys(
    header: &Header,
    input: &mut EnvelopeReader<impl Read + Seek>,
) -> impl Iterator<Item = Result<(KeyName, Key)>> {
    let Content::Keys { keys, .. } = &header.content else { unreachable!("the kind was checked") };
    let parameters = &header.tag.parameters;
    keys.iter().map(move |&StoredKey { name, is_seeded }| {
        let (batch, masks) = words::read(input, parameters, name.shape(parameters), is_seeded)?;
        Ok((name, Key { buffer: batch.into(), masks }))
    })
}
