//! The list of slots in an EvalKey. Arrays have no lengths, so the only way to tell layouts apart
//! is to see which one ends where the file does.

use super::archive::Archive;
use super::block::Block;
use super::{Level, TfheppError};

/// Set in the pointer of an array that follows at once; the low bits count such arrays.
const NEW_ARRAY: u32 = 1 << 31;

#[derive(Clone, Copy)]
enum Slot {
    Bootstrapping(Level),
    FourierBootstrapping(Level),
    KeySwitching(Level),
    /// So many pointers to arrays whose size we cannot compute.
    Pointers(usize, &'static str),
    /// So many maps of such arrays.
    Maps(usize, &'static str),
}

use Level::{One, Two};
use Slot::{Bootstrapping, FourierBootstrapping, KeySwitching, Maps, Pointers};

const HALF: Slot = Pointers(1, "a key for lvlhalf");

/// Where the revision that we read has each level's keys, counting every pointer and map.
pub(super) const BOOTSTRAPPING_SLOTS: [usize; 2] = [0, 2];
pub(super) const KEY_SWITCHING_SLOTS: [usize; 2] = [12, 14];

/// The slots of one revision, which differ in two counts.
fn layout(extra_fourier_keys: usize, subset_keys: usize) -> [Slot; 17] {
    [
        Bootstrapping(One),
        HALF,
        Bootstrapping(Two),
        HALF,
        FourierBootstrapping(One),
        HALF,
        FourierBootstrapping(Two),
        HALF,
        Pointers(extra_fourier_keys, "an FFT bootstrapping key"),
        Pointers(4, "an NTT bootstrapping key"),
        KeySwitching(One),
        HALF,
        KeySwitching(Two),
        Pointers(4, "a key-switching key that does not end at lvl0"),
        Pointers(subset_keys, "a subset key-switching key"),
        Maps(4, "private key-switching keys"),
        Pointers(4, "a key for circuit bootstrapping"),
    ]
}

/// The torus-domain arrays of an EvalKey, by level.
#[derive(Default)]
pub(super) struct Arrays<'a> {
    pub bundled: bool,
    pub bootstrapping: [Option<Archive<'a>>; 2],
    pub key_switching: [Option<Archive<'a>>; 2],
}

enum Stop {
    Mismatch,
    Unsupported { slot: usize, content: &'static str },
}

/// Finds the arrays in what follows the parameter block.
pub(super) fn read<'a>(archive: Archive<'a>, block: &Block) -> Result<Arrays<'a>, TfheppError> {
    let attempts = |layout| [false, true].map(|bundled| walk(archive, block, layout, bundled));
    let mut unsupported = None;
    for attempt in attempts(layout(0, 2)) {
        match attempt {
            Ok(arrays) => return Ok(arrays),
            Err(Stop::Unsupported { slot, content }) => {
                unsupported = Some(TfheppError::Slot { slot, content });
            }
            Err(Stop::Mismatch) => {}
        }
    }
    let others =
        [("03ee2dd (August 2026)", layout(3, 2)), ("2eac427 (February 2026)", layout(0, 1))];
    for (revision, layout) in others {
        if attempts(layout).iter().any(Result::is_ok) {
            return Err(TfheppError::Layout(format!("the EvalKey of revision {revision}")));
        }
    }
    Err(unsupported.unwrap_or_else(|| {
        TfheppError::Layout(format!(
            "an EvalKey whose {} bytes of slots fit no known revision, plain or bundled (a \
             truncated or extended file looks like this too)",
            archive.len()
        ))
    }))
}

fn walk<'a>(
    mut archive: Archive<'a>,
    block: &Block,
    layout: [Slot; 17],
    bundled: bool,
) -> Result<Arrays<'a>, Stop> {
    let mut arrays = Arrays { bundled, ..Arrays::default() };
    let mut next_pointer = NEW_ARRAY + 1;
    let slots = layout.into_iter().flat_map(|slot| match slot {
        Pointers(count, _) | Maps(count, _) => std::iter::repeat_n(slot, count),
        _ => std::iter::repeat_n(slot, 1),
    });
    for (index, slot) in slots.enumerate() {
        let is_map = matches!(slot, Maps(..));
        match archive.integer(if is_map { 8 } else { 4 }) {
            Some(0) => continue,
            Some(1..=64) if is_map => {}
            Some(pointer) if pointer == next_pointer.into() => next_pointer += 1,
            _ => return Err(Stop::Mismatch),
        }
        let mut take = |bytes: u128| {
            usize::try_from(bytes).ok().and_then(|bytes| archive.take(bytes)).ok_or(Stop::Mismatch)
        };
        match slot {
            Bootstrapping(level) => {
                let word_bytes = block.ring(level).bits / 8;
                let bytes = bootstrapping_words(block, level, if bundled { 3 } else { 2 });
                arrays.bootstrapping[level as usize] = Some(take(bytes * u128::from(word_bytes))?);
            }
            // In the Fourier domain a bundle reserves room for a fourth TRGSW.
            FourierBootstrapping(level) => {
                take(8 * bootstrapping_words(block, level, if bundled { 4 } else { 2 }))?;
            }
            KeySwitching(level) => {
                let ring = block.ring(level);
                let rows = (ring.degree as u128 * u128::from(ring.key_switch.levels))
                    << (ring.key_switch.base_log - 1);
                let bytes = 2 * rows * (block.lwe_dimension as u128 + 1);
                arrays.key_switching[level as usize] = Some(take(bytes)?);
            }
            Pointers(_, content) | Maps(_, content) => {
                return Err(Stop::Unsupported { slot: index, content });
            }
        }
    }
    if archive.len() == 0 { Ok(arrays) } else { Err(Stop::Mismatch) }
}

/// With k = 1 a TRGSW is 2l rows of two polynomials.
fn bootstrapping_words(block: &Block, level: Level, trgsws_per_pair: u128) -> u128 {
    let ring = block.ring(level);
    let trgsws = block.lwe_dimension as u128 * trgsws_per_pair / 2;
    trgsws * 4 * u128::from(ring.gadget.levels) * ring.degree as u128
}
