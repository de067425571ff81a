//! The rotation kernels of every family that can run a parameter set on a card.

use oxtorus_device::Kernel;
use oxtorus_driver::Properties;
use oxtorus_kernels::catalogue::{
    ONE_DIGIT, OneDigitKernel, ROTATIONS, ROUNDS, RotationKernel, RoundsKernel, Timing,
};
use oxtorus_kernels::ring::RingShape;
use oxtorus_kernels::rotation::{Footprint, Placement, Rotation, Step};
use oxtorus_kernels::transform::Radices;
use oxtorus_tfhe_cpu::{Arithmetic, Gadget, Parameters};

use crate::PTX;
use crate::cost::StepWork;

/// The form in which a kernel reads the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyForm {
    Spectra,
    /// In the order of the tensor cores.
    Arranged,
    /// Combined for each rotation beforehand.
    Premixed,
}

/// A kernel that fits.
#[derive(Clone, Copy, Debug)]
pub struct Variant {
    pub kernel: Kernel<Rotation>,
    /// The rotations of a block, or of a cluster.
    pub gates: usize,
    /// The rotations that run at once. For clusters it is a bound, until the card is asked.
    pub wave: usize,
    /// The time of a step of a full wave, for this set on this card.
    pub step_nanoseconds: u32,
    pub footprint: Footprint,
    /// The global memory that each rotation works in.
    pub workspace_bytes: usize,
    /// The passes of the forward and the inverse transform, if it reads tables for them.
    pub radices: Option<[Radices; 2]>,
    pub key_form: KeyForm,
    /// Whether it reads a whole table of factors, and not the short one of monomials.
    pub reads_factors: bool,
}

impl Variant {
    /// The time of a full wave.
    pub fn seconds(&self, parameters: &Parameters) -> f64 {
        f64::from(self.step_nanoseconds) * 1e-9 * parameters.steps() as f64
    }
}

pub fn ring_of(parameters: &Parameters) -> RingShape {
    let (degree, columns) = (parameters.ring_degree() as u32, parameters.columns() as u32);
    RingShape { degree, columns, bits: parameters.ring_bits() }
}

/// Every kernel that could run the set, in the catalogue's order.
pub fn fitting(parameters: &Parameters, arithmetic: Arithmetic, card: &Properties) -> Vec<Variant> {
    let one_digit = ONE_DIGIT.iter().filter_map(|entry| one_digit(entry, parameters, card));
    let one_digit = one_digit.filter(|_| arithmetic == Arithmetic::Fft);
    let general = ROTATIONS.iter().filter_map(|entry| general(entry, parameters, arithmetic, card));
    let rounds = ROUNDS.iter().filter_map(|entry| in_rounds(entry, parameters, arithmetic, card));
    let fits = |variant: &Variant| {
        variant.wave > 0
            && variant.footprint.shared_bytes <= card.model.shared_bytes
            && PTX.runs_on(card, variant.kernel.name)
    };
    one_digit.chain(general).chain(rounds).filter(fits).collect()
}

fn general(
    entry: &RotationKernel,
    parameters: &Parameters,
    arithmetic: Arithmetic,
    card: &Properties,
) -> Option<Variant> {
    let RotationKernel { kernel, blueprint, timings } = *entry;
    let serves = blueprint.ring == ring_of(parameters)
        && arithmetic == if blueprint.exact { Arithmetic::Ntt } else { Arithmetic::Fft }
        && (blueprint.step != Step::Plain) == parameters.bundled();
    let footprint = blueprint.footprint(parameters.rows() as u32).filter(|_| serves)?;
    let in_global = blueprint.placement == Placement::Global;
    let work = StepWork {
        ring: blueprint.ring,
        arithmetic,
        limbs: blueprint.limbs,
        terms: blueprint.terms(),
        rotations: blueprint.gates.into(),
        timings,
    };
    Some(Variant {
        kernel,
        gates: blueprint.gates as usize,
        wave: (blueprint.gates * card.model.multiprocessors) as usize,
        step_nanoseconds: work.nanoseconds(footprint.rows, &card.model),
        footprint,
        workspace_bytes: if in_global { footprint.workspace_bytes as usize } else { 0 },
        radices: Some([blueprint.forward, blueprint.inverse]),
        key_form: if blueprint.step == Step::Premixed {
            KeyForm::Premixed
        } else {
            KeyForm::Spectra
        },
        reads_factors: false,
    })
}

fn in_rounds(
    entry: &RoundsKernel,
    parameters: &Parameters,
    arithmetic: Arithmetic,
    card: &Properties,
) -> Option<Variant> {
    let serves = entry.ring == ring_of(parameters)
        && arithmetic == if entry.limbs > 1 { Arithmetic::FftF32 } else { Arithmetic::Fft }
        && entry.bundled == parameters.bundled()
        && parameters.rows().is_multiple_of(entry.lap as usize);
    let work = StepWork {
        ring: entry.ring,
        arithmetic,
        limbs: entry.limbs,
        terms: parameters.terms() as u32,
        rotations: entry.gates.into(),
        timings: entry.timings,
    };
    let rows = parameters.rows() as u32;
    serves.then_some(Variant {
        kernel: entry.kernel,
        gates: entry.gates as usize,
        wave: (entry.gates * card.model.multiprocessors) as usize,
        step_nanoseconds: work.nanoseconds(rows, &card.model),
        footprint: Footprint::of_shared(entry.shared_bytes).with_rows(rows),
        workspace_bytes: 0,
        radices: Some([entry.radices; 2]),
        key_form: KeyForm::Spectra,
        reads_factors: true,
    })
}

fn one_digit(
    entry: &OneDigitKernel,
    parameters: &Parameters,
    card: &Properties,
) -> Option<Variant> {
    let gadgets = [parameters.mask_gadget(), parameters.body_gadget()];
    let serves = entry.ring == ring_of(parameters)
        && parameters.bundled()
        && gadgets == [Gadget::new(1, entry.base_log); 2];
    let resident = entry.resident.min(card.model.shared_bytes / entry.shared_bytes);
    let clusters = resident * card.model.multiprocessors / entry.kernel.cluster;
    let work = StepWork {
        ring: entry.ring,
        arithmetic: Arithmetic::Fft,
        limbs: 1,
        terms: parameters.terms() as u32,
        rotations: f64::from(entry.gates * resident.max(1)) / f64::from(entry.kernel.cluster),
        timings: &[Timing { rows: entry.ring.columns, step_nanoseconds: entry.step_nanoseconds }],
    };
    serves.then_some(Variant {
        kernel: entry.kernel,
        gates: entry.gates as usize,
        wave: (entry.gates * clusters) as usize,
        step_nanoseconds: work.nanoseconds(entry.ring.columns, &card.model),
        footprint: Footprint::of_shared(entry.shared_bytes),
        workspace_bytes: 0,
        radices: entry.radices.map(|radices| [radices; 2]),
        key_form: if entry.arranged { KeyForm::Arranged } else { KeyForm::Spectra },
        reads_factors: false,
    })
}
