use oxtorus_rlwe::{Keys, Parameters, Scheme, Security};
use serde::Serialize;

use crate::failure::Result;
use crate::text::columns;

/// A set as JSON shows it.
#[derive(Serialize)]
pub struct Description {
    /// That of the preset, if it is one.
    name: String,
    scheme: String,
    /// `null` if the set is insecure.
    security_bits: Option<u32>,
    security: String,
    degree: usize,
    slots: usize,
    top_level: usize,
    modulus_bits: u32,
    word_bits: u32,
    plain_modulus: Option<u64>,
    /// At level 0.
    scale: Option<f64>,
    /// As text, since many readers of JSON round what exceeds 2^53.
    primes: Vec<String>,
    special_primes: Vec<String>,
    /// In a file. `null` if the set has no key switching.
    rotation_key_bytes: Option<u64>,
}

pub fn presets() -> Result<Vec<Parameters>> {
    Parameters::PRESETS
        .iter()
        .map(|name| Ok(Parameters::preset(name).map_err(oxtorus_rlwe::Error::from)?))
        .collect()
}

/// The name of a preset, or else a description.
pub fn name(set: &Parameters) -> String {
    let preset =
        Parameters::PRESETS.iter().find(|name| Parameters::preset(name).as_ref() == Ok(set));
    preset.map_or_else(|| set.to_string(), |&name| name.into())
}

impl From<&Parameters> for Description {
    fn from(set: &Parameters) -> Self {
        let (literal, is_ckks) = (set.literal(), set.scheme() == Scheme::Ckks);
        let text = |primes: &[u64]| primes.iter().map(u64::to_string).collect();
        let rotation = Keys::new().no_public_key().no_relinearization().rotations([1]);
        Self {
            name: name(set),
            scheme: set.scheme().to_string(),
            security_bits: (set.security() != Security::Insecure).then_some(128),
            security: set.security().to_string(),
            degree: set.degree(),
            slots: set.slots(),
            top_level: set.top_level(),
            modulus_bits: set.modulus_bits(),
            word_bits: set.word_bits(),
            plain_modulus: (!is_ckks).then_some(literal.plain_modulus),
            scale: is_ckks.then_some(literal.scale),
            primes: text(&literal.primes),
            special_primes: text(&literal.special_primes),
            rotation_key_bytes: rotation.file_bytes(set).ok(),
        }
    }
}

impl Description {
    pub fn table(sets: &[Parameters]) -> String {
        let header = ["set", "security", "slots", "top level", "log2 PQ", "values", "rotation key"];
        let row = |set: Self| {
            let counts =
                [set.slots, set.top_level, set.modulus_bits as usize].map(|it| it.to_string());
            let sizes = [set.values(), set.rotation_key()];
            [&[set.name, set.security][..], &counts, &sizes].concat()
        };
        let rows = sets.iter().map(Self::from).map(row);
        columns([header.map(String::from).to_vec()].into_iter().chain(rows))
    }

    pub fn details(&self) -> String {
        let Self { scheme, degree, slots, modulus_bits, word_bits, .. } = self;
        let special = if self.special_primes.is_empty() {
            "none".into()
        } else {
            self.special_primes.join(" ")
        };
        let rows = [
            ("set", self.name.clone()),
            ("security", self.security.clone()),
            ("scheme", format!("{scheme}, N = {degree}, {slots} slots, {}", self.values())),
            ("levels", format!("0 to {}", self.top_level)),
            ("modulus", format!("{modulus_bits} bits, in {word_bits}-bit words")),
            ("primes", self.primes.join(" ")),
            ("special primes", special),
            ("rotation key", self.rotation_key()),
        ];
        columns(rows.map(|(label, value)| [label.into(), value]))
    }

    fn values(&self) -> String {
        let scaled = || format!("scale 2^{:.0}", self.scale.unwrap_or(1.0).log2());
        self.plain_modulus.map_or_else(scaled, |t| format!("modulo {t}"))
    }

    fn rotation_key(&self) -> String {
        self.rotation_key_bytes
            .map_or("none".into(), |bytes| format!("{:.1} MB", bytes as f64 / 1e6))
    }
}
