//! The 112 bytes in which TFHEpp's keys record some of their parameters.

use super::archive::Archive;
use super::{Level, TfheppError};
use crate::Gadget;

pub(super) const BLOCK_BYTES: usize = 112;
/// Far above any real dimension, and low enough that no size overflows.
const LARGEST_DIMENSION: u32 = 1 << 14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Block {
    pub lwe_dimension: usize,
    pub lwe_noise: f64,
    lwe_bits: u32,
    rings: [Ring; 2],
}

/// What the block says of lvl1 or lvl2.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ring {
    pub degree: usize,
    pub bits: u32,
    pub gadget: Gadget,
    pub key_switch: Gadget,
}

impl Block {
    /// `None` if these bytes are no parameter block.
    pub fn read(archive: &mut Archive) -> Option<Self> {
        let mut block = archive.take(BLOCK_BYTES)?;
        let lwe_dimension = block.u32().filter(|n| (1..=LARGEST_DIMENSION).contains(n))? as usize;
        let lwe_noise = f64::from_bits(block.integer(8)?);
        let lwe_bits = block.u32()?;
        // TFHEpp leaves lvl1's noise uninitialised, and lvl2 has none.
        let mut rings = [Ring::read(&mut block, 8)?, Ring::read(&mut block, 0)?];
        for ring in &mut rings {
            ring.key_switch = read_gadget(&mut block)?;
            block.take(8)?;
        }
        Some(Self { lwe_dimension, lwe_noise, lwe_bits, rings })
    }

    /// The block omits k and the kind of key, so only the build whose rings we know is accepted.
    pub fn check_build(&self) -> Result<(), TfheppError> {
        let [one, two] = self.rings;
        match (self.lwe_bits, one.degree, one.bits, two.degree, two.bits) {
            (16, 1024, 32, 2048, 64) => Ok(()),
            (16, 512, 32, 1024, 64) => Err(TfheppError::Layout("the block-binary build".into())),
            (lwe_bits, ..) => Err(TfheppError::Layout(format!(
                "a build with {lwe_bits}-bit lvl0, N = {} at lvl1 and N = {} at lvl2",
                one.degree, two.degree
            ))),
        }
    }

    pub fn ring(&self, level: Level) -> Ring {
        self.rings[level as usize]
    }
}

impl Ring {
    fn read(block: &mut Archive, noise_bytes: usize) -> Option<Self> {
        let (log_degree, degree) = (block.u32()?, block.u32()?);
        let gadget = read_gadget(block)?;
        block.take(noise_bytes)?;
        // The block has the key switches after both rings.
        let key_switch = Gadget::new(0, 0);
        let ring = Self { degree: degree as usize, bits: block.u32()?, gadget, key_switch };
        (log_degree <= LARGEST_DIMENSION.ilog2() && degree == 1 << log_degree).then_some(ring)
    }
}

fn read_gadget(block: &mut Archive) -> Option<Gadget> {
    let (levels, base_log) = (block.u32()?, block.u32()?);
    ((1..=64).contains(&levels) && (1..=32).contains(&base_log))
        .then_some(Gadget::new(levels, base_log))
}
