//! Which of the rotation kernels that fit are worth using, and which of them serve a batch.

use oxtorus_driver::{Properties, Target};
use oxtorus_kernels::catalogue::KEY_TRANSFORMS;
use oxtorus_kernels::ring::RingShape;
use oxtorus_tfhe_cpu::{Arithmetic, Parameters};

use crate::variant::{KeyForm, Variant, fitting, ring_of};
use crate::{Error, Result, exactness};

/// A launch is at least one wave. Under a watchdog that may take half its two seconds.
const LONGEST_WATCHED_WAVE: f64 = 1.0;

/// The rotation kernels for one key on one card.
#[derive(Clone, Debug)]
pub struct Selection {
    /// For a few rotations of a bundled set.
    pub premixed: Option<Variant>,
    /// Each holds more rotations than the one before, and takes longer. Never empty.
    pub widths: Vec<Variant>,
}

/// Says why a card that runs `target` has no kernels for a parameter set, if it has none.
pub fn check_kernels(
    parameters: &Parameters,
    arithmetic: Arithmetic,
    target: Target,
) -> Result<()> {
    candidates(parameters, arithmetic, &Properties::typical(target)).map(drop)
}

/// The kernels that fit, of which one at least needs no premixing.
pub fn candidates(
    parameters: &Parameters,
    arithmetic: Arithmetic,
    card: &Properties,
) -> Result<Vec<Variant>> {
    check_ring(parameters)?;
    exactness::check(parameters, arithmetic)?;
    let mut variants = fitting(parameters, arithmetic, card);
    let stands_alone = |variant: &Variant| variant.key_form != KeyForm::Premixed;
    if variants.iter().any(stands_alone) {
        let limit = if card.model.has_watchdog { LONGEST_WATCHED_WAVE } else { f64::INFINITY };
        variants.retain(|variant| variant.seconds(parameters) <= limit);
        let too_long = "one rotation would outlast the time limit of a card with a display";
        let is_left = variants.iter().any(stands_alone);
        return if is_left { Ok(variants) } else { Err(Error::NoKernels(too_long.into())) };
    }
    let (rows, kib) = (parameters.rows(), card.model.shared_bytes >> 10);
    let bundling = if parameters.bundled() { "bundled" } else { "plain" };
    Err(Error::NoKernels(format!(
        "no {bundling} kernel takes its {rows} rows of digits in {kib} KiB of shared memory"
    )))
}

impl Selection {
    /// Keeps those of the [`candidates`] that are the fastest for some number of rotations.
    pub fn new(candidates: Vec<Variant>) -> Self {
        let (premixed, mut others): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|variant| variant.key_form == KeyForm::Premixed);
        others.sort_by_key(|variant| (variant.step_nanoseconds, usize::MAX - variant.wave));
        let mut widths = Vec::<Variant>::new();
        for variant in others {
            if variant.wave > widths.last().map_or(0, |faster| faster.wave) {
                widths.push(variant);
            }
        }
        // Large batches take the widest, so it must do the most in a second.
        let each = |variant: &Variant| f64::from(variant.step_nanoseconds) / variant.wave as f64;
        let best =
            (0..widths.len()).rev().min_by(|&a, &b| each(&widths[a]).total_cmp(&each(&widths[b])));
        widths.truncate(best.map_or(0, |index| index + 1));
        Self { premixed: premixed.first().copied(), widths }
    }

    pub fn all(&self) -> impl Iterator<Item = &Variant> {
        self.widths.iter().chain(&self.premixed)
    }

    pub fn widest(&self) -> &Variant {
        &self.widths[self.widths.len() - 1]
    }

    /// Splits `count` rotations into the launches that end soonest, the widest first.
    pub fn split(&self, count: usize) -> Vec<(&Variant, usize)> {
        let widest = self.widest();
        let (full, mut launches) = (count - count % widest.wave, Vec::new());
        let mut rest = count - full;
        if full > 0 {
            launches.push((widest, full));
        }
        while rest > 0 {
            let (variant, _) = self.soonest(rest, self.widths.len());
            let taken = rest.min(variant.wave);
            match launches.last_mut() {
                Some((last, count)) if std::ptr::eq(*last, variant) => *count += taken,
                _ => launches.push((variant, taken)),
            }
            rest -= taken;
        }
        launches
    }

    /// The time of a step of `count` rotations, at most a wave.
    pub fn step_nanoseconds(&self, count: usize) -> u32 {
        self.soonest(count, self.widths.len()).1
    }

    /// How to start on `count` rotations with the first `widths` kernels, and the time of a step in
    /// all: with the narrowest that holds them, or a full wave of the one before and then the rest.
    fn soonest(&self, count: usize, widths: usize) -> (&Variant, u32) {
        let holding = self.widths[..widths].partition_point(|variant| variant.wave < count);
        let whole = self.widths[..widths].get(holding).map(|it| (it, it.step_nanoseconds));
        let in_parts = holding.checked_sub(1).map(|index| {
            let first = &self.widths[index];
            (
                first,
                first
                    .step_nanoseconds
                    .saturating_add(self.soonest(count - first.wave, index + 1).1),
            )
        });
        whole.into_iter().chain(in_parts).min_by_key(|&(_, time)| time).expect("there is a kernel")
    }
}

fn check_ring(parameters: &Parameters) -> Result<()> {
    let rings = KEY_TRANSFORMS.iter().filter(|kernel| !kernel.exact).map(|kernel| kernel.ring);
    if rings.clone().any(|ring| ring == ring_of(parameters)) {
        return Ok(());
    }
    let name = |r: RingShape| format!("(N = {}, k = {}, {} bits)", r.degree, r.columns - 1, r.bits);
    let (known, found) =
        (rings.map(name).collect::<Vec<_>>().join(", "), name(ring_of(parameters)));
    Err(Error::NoKernels(format!("expected one of the rings {known}, found {found}")))
}

#[cfg(test)]
mod tests {
    use oxtorus_tfhe_cpu::{Gadget, ParameterLiteral};

    use super::*;

    #[test]
    fn every_preset_has_kernels_on_every_card() {
        for (name, preset) in Parameters::PRESETS {
            for arithmetic in [Arithmetic::Fft, Arithmetic::Ntt] {
                for target in [Target::Hopper, Target::Portable] {
                    assert_eq!(check_kernels(preset, arithmetic, target), Ok(()), "{name}");
                }
            }
        }
    }

    #[test]
    fn a_set_without_kernels_is_told_why() {
        let refusal = |change: fn(&mut ParameterLiteral), arithmetic| {
            let parameters = Parameters::CUFHEPP.modified(change).unwrap();
            check_kernels(&parameters, arithmetic, Target::Portable).unwrap_err().to_string()
        };
        let rank_two = |set: &mut ParameterLiteral| set.ring_rank = 2;
        assert!(refusal(rank_two, Arithmetic::Fft).contains("found (N = 1024, k = 2, 32 bits)"));
        let many_rows = |set: &mut ParameterLiteral| set.mask_gadget = Gadget::new(10, 3);
        assert!(refusal(many_rows, Arithmetic::Ntt).contains("12 rows"));
        let large_base = |set: &mut ParameterLiteral| set.mask_gadget = Gadget::new(2, 9);
        assert!(refusal(large_base, Arithmetic::FftF32).contains("f32 cannot multiply"));
        let huge_base = |set: &mut ParameterLiteral| set.mask_gadget = Gadget::new(1, 20);
        assert!(refusal(huge_base, Arithmetic::Ntt).contains("exact up to"));
        assert!(refusal(huge_base, Arithmetic::Fft).contains("cannot multiply exactly"));
    }

    #[test]
    fn a_rotation_that_a_watchdog_would_kill_is_refused() {
        let refusal = |pose: &str| {
            let card =
                Properties::new(String::new(), (13, 0), pose.parse().unwrap(), Default::default());
            candidates(&Parameters::CUFHEPP_LVL2, Arithmetic::Fft, &card).err()
        };
        assert!(refusal("gtx-1650-ti,mhz=50").unwrap().to_string().contains("time limit"));
        assert_eq!(refusal("gtx-1650-ti,mhz=50,watchdog=false"), None);
        assert_eq!(refusal("gtx-1650-ti"), None);
    }

    fn selection(parameters: Parameters, card: &Properties) -> Selection {
        Selection::new(candidates(&parameters, Arithmetic::Fft, card).unwrap())
    }

    #[test]
    fn the_remainder_of_a_batch_takes_the_kernels_that_end_soonest() {
        let selection = selection(Parameters::BOOL_128, &Properties::typical(Target::Hopper));
        let split =
            |count| Vec::from_iter(selection.split(count).iter().map(|(k, n)| (k.gates, *n)));
        assert_eq!(split(0), []);
        assert_eq!(split(132), [(1, 132)]);
        assert_eq!(split(200), [(2, 200)]);
        assert_eq!(split(1057), [(4, 1056), (1, 1)]);
        assert_eq!(split(1400), [(4, 1056), (3, 344)]);
        assert_eq!(split(1453), [(4, 1453)]);
    }

    #[test]
    fn kernels_are_ranked_by_their_times_with_the_sets_own_rows() {
        let card = Properties::typical(Target::Hopper);
        let for_one_gate = |set| selection(set, &card).split(1)[0].0.kernel.name;
        assert_eq!(for_one_gate(Parameters::CUFHEPP_PLAIN), "fft1024_plain_1");
        assert_eq!(for_one_gate(Parameters::TFHEPP_PLAIN), "fft1024_plain_fed_1");
    }

    #[test]
    fn time_never_falls_or_jumps_as_a_batch_grows() {
        for set in [Parameters::BOOL_128_FAST, Parameters::LUT_128] {
            let selection = selection(set, &Properties::typical(Target::Hopper));
            let times = (1..=selection.widest().wave).map(|n| selection.step_nanoseconds(n));
            for pair in Vec::from_iter(times).windows(2) {
                assert!(pair[0] <= pair[1] && 10 * pair[1] <= 17 * pair[0], "{set}: {pair:?}");
            }
        }
    }

    #[test]
    fn a_driver_too_old_for_clusters_gets_other_kernels() {
        let card = Properties { driver: (12, 0), ..Properties::typical(Target::Hopper) };
        let selection = selection(Parameters::BOOL_128_FAST, &card);
        assert!(selection.all().all(|variant| variant.kernel.cluster == 1));
        assert_eq!((selection.widths[0].gates, selection.widest().gates), (2, 8));
    }
}
