//! What a file says about each of its ports.

use oxtorus_tfhe_cpu::MaskForm;
use oxtorus_tfhe_cpu::file::{self as stored, Encoding};

/// What is known in the clear about one port of [`Ciphertexts`](crate::Ciphertexts). What a circuit
/// asks of it is an [`oxtorus::Port`](crate::Port).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port(pub(crate) stored::PortRecord);

impl Port {
    /// Its name, which may hold any character.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The ciphertexts in each instance.
    pub fn width(&self) -> usize {
        self.0.width
    }

    /// What they mean.
    pub fn encoding(&self) -> Encoding {
        self.0.encoding
    }

    /// No element exceeds this: 1 for bits.
    pub fn largest(&self) -> u8 {
        self.0.largest
    }

    /// A bound on the variance of each element's noise, in units of one gate's output.
    pub fn noise_weight(&self) -> u32 {
        self.0.noise_weight
    }

    /// Whether a file holds one word for each ciphertext, and a seed in place of the masks.
    pub fn is_seeded(&self) -> bool {
        matches!(self.0.form, Some(MaskForm::Seeded(_)))
    }

    /// Whether a file holds its ciphertexts as the coefficients of ring ciphertexts, as after
    /// [`Evaluator::pack`](crate::Evaluator::pack) or encryption with a [`PublicKey`](crate::PublicKey).
    pub fn is_packed(&self) -> bool {
        matches!(self.0.form, Some(MaskForm::Ring { .. }))
    }

    /// The same port with its masks in another form. Whole masks join no group.
    pub(crate) fn in_form(self, form: Option<MaskForm>, joins_previous: bool) -> Self {
        Self(stored::PortRecord {
            form,
            joins_previous: joins_previous && form.is_some(),
            ..self.0
        })
    }

    pub(crate) fn bits(name: &str, width: usize, noise_weight: u32) -> Self {
        let (name, encoding) = (name.to_owned(), Encoding::Unsigned);
        Self(stored::PortRecord {
            name,
            width,
            encoding,
            largest: 1,
            noise_weight,
            form: None,
            joins_previous: false,
        })
    }
}

/// The first few ports, for a message.
pub(crate) fn describe(ports: &[Port]) -> String {
    const SHOWN: usize = 8;
    let describe = |port: &Port| {
        let unit = match port.encoding() {
            Encoding::SmallInts => "small integers",
            Encoding::Signed => "bits, signed",
            _ => "bits",
        };
        format!("{:?} ({} {unit})", port.name(), port.width())
    };
    let shown = ports.iter().take(SHOWN).map(describe).collect::<Vec<_>>().join(", ");
    match ports.len() {
        0 => "no ports".into(),
        1..=SHOWN => shown,
        count => format!("{shown} and {} more", count - SHOWN),
    }
}
