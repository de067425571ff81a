//! Public or not yet encrypted values.

use std::fmt;
use std::marker::PhantomData;

use oxtorus_rlwe_cpu::{Batch, Cpu, Modulus, Op};

use crate::arithmetic::{Content, Encoding, Plain};
use crate::engine::{Buffer, Worker};
use crate::number::{checked_peak, write_residues};
use crate::tag::check_parameters;
use crate::{Complex64, Error, Host, Number, Parameters, Place, Result, Scheme};

/// A batch of plaintexts. Values that overflow one go on in the next, and the last is filled with
/// zeros. It is cheap to clone.
///
/// They fit any level, and are encoded by each call that takes them.
/// [`Evaluator::prepare`](crate::Evaluator::prepare) does that once.
#[derive(Clone)]
pub struct Plaintexts<P: Place = Host> {
    pub(crate) parameters: Parameters,
    pub(crate) plain: Plain,
    place: PhantomData<P>,
}

impl Plaintexts {
    /// Values in slots, on which sums and products act one by one.
    pub fn from_slots<T: Number>(parameters: &Parameters, values: &[T]) -> Result<Self> {
        Self::of_values(parameters, values, Encoding::Slots)
    }

    /// The coefficients of polynomials, lowest first, which multiply modulo X^N + 1.
    pub fn from_coefficients<T: Number>(parameters: &Parameters, values: &[T]) -> Result<Self> {
        Self::of_values(parameters, values, Encoding::Coefficients)
    }

    /// All slots of all plaintexts.
    pub fn slots<T: Number>(&self) -> Result<Vec<T>> {
        numbers(&self.parameters, self.values(Encoding::Slots)?.host()?, Encoding::Slots)
    }

    /// All coefficients of all plaintexts.
    pub fn coefficients<T: Number>(&self) -> Result<Vec<T>> {
        let encoding = Encoding::Coefficients;
        numbers(&self.parameters, self.values(encoding)?.host()?, encoding)
    }

    pub(crate) fn values(&self, wanted: Encoding) -> Result<Buffer> {
        check_encoding(&self.parameters, wanted)?;
        let (worker, buffer) = (Worker::on_cpu(&Cpu::new(&self.parameters)), &self.plain.buffer);
        let coefficients = match self.plain.label {
            Content::Values { encoding, .. } if encoding == wanted => return Ok(buffer.clone()),
            Content::Values { encoding, .. } => worker.coefficients(buffer, encoding)?,
            Content::Prepared(state) if self.parameters.scheme() == Scheme::Ckks => {
                worker.apply(&Op::ToReal { scale: state.scale }, &[buffer], &[])?
            }
            Content::Prepared(_) => {
                return Err(Error::argument(
                    "plaintexts with values",
                    "ones prepared for products",
                ));
            }
        };
        worker.values(&coefficients, wanted)
    }

    fn of_values<T: Number>(
        parameters: &Parameters,
        values: &[T],
        encoding: Encoding,
    ) -> Result<Self> {
        check_encoding(parameters, encoding)?;
        let (degree, t) = (parameters.degree(), parameters.plain_modulus());
        let width = if encoding == Encoding::Slots { parameters.slots() } else { degree };
        let mut batch =
            Batch::allocate(parameters.message_shape(values.len().div_ceil(width).max(1)))?;
        let mut peak = 0.0;
        if parameters.scheme() == Scheme::Ckks {
            peak = checked_peak(values)?;
            let is_complex = |value: &T| value.to_complex().im != 0.0;
            // Only slots have room for imaginary parts.
            if encoding == Encoding::Coefficients
                && let Some(index) = values.iter().position(is_complex)
            {
                return Err(Error::Value { index, expected: "a real coefficient".into() });
            }
            for (parts, values) in batch.words_mut().chunks_mut(degree).zip(values.chunks(width)) {
                let (real, imaginary): (&mut [f64], _) = parts.split_at_mut(width);
                real.iter_mut().zip(values).for_each(|(to, it)| *to = it.to_complex().re);
                imaginary.iter_mut().zip(values).for_each(|(to, it)| *to = it.to_complex().im);
            }
        } else {
            write_residues(values, t, batch.words_mut())?;
        }
        let is_monomial = |words: &[u64]| match encoding {
            Encoding::Slots => words.iter().all(|&word| word == words[0]),
            Encoding::Coefficients => words.iter().filter(|&&word| word != 0).nth(1).is_none(),
        };
        let are_monomials = batch.words().chunks(degree).all(is_monomial);
        let label = Content::Values { encoding, peak, are_monomials };
        Ok(Self::new(parameters, Plain { buffer: batch.into(), label }))
    }
}

#[expect(clippy::len_without_is_empty, reason = "a batch is never empty")]
impl<P: Place> Plaintexts<P> {
    pub(crate) fn new(parameters: &Parameters, plain: Plain) -> Self {
        Self { parameters: parameters.clone(), plain, place: PhantomData }
    }

    /// The number of plaintexts.
    pub fn len(&self) -> usize {
        self.plain.buffer.shape().len
    }

    /// The parameter set.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// The level that they were prepared for, if they were.
    pub fn level(&self) -> Option<usize> {
        if let Content::Prepared(state) = self.plain.label { Some(state.level) } else { None }
    }

    /// Its content, if it is for these parameters.
    pub(crate) fn plain_for(&self, parameters: &Parameters) -> Result<Plain> {
        check_parameters(parameters, &self.parameters).map(|()| self.plain.clone())
    }
}

impl<P: Place> fmt::Debug for Plaintexts<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plaintexts({} of {})", self.len(), self.parameters)
    }
}

/// What can be encrypted: [`Plaintexts`], or a slice, array or vector of values for the slots.
pub trait Message: ToPlain {}

pub trait ToPlain {
    fn to_plain(&self, parameters: &Parameters) -> Result<Plain>;
}

impl<M: ToPlain> Message for M {}

impl ToPlain for &Plaintexts {
    fn to_plain(&self, parameters: &Parameters) -> Result<Plain> {
        self.plain_for(parameters)
    }
}

impl<T: Number> ToPlain for &[T] {
    fn to_plain(&self, parameters: &Parameters) -> Result<Plain> {
        Ok(Plaintexts::from_slots(parameters, self)?.plain)
    }
}

impl<T: Number, const N: usize> ToPlain for &[T; N] {
    fn to_plain(&self, parameters: &Parameters) -> Result<Plain> {
        self.as_slice().to_plain(parameters)
    }
}

impl<T: Number> ToPlain for &Vec<T> {
    fn to_plain(&self, parameters: &Parameters) -> Result<Plain> {
        self.as_slice().to_plain(parameters)
    }
}

pub fn check_encoding(parameters: &Parameters, encoding: Encoding) -> Result<()> {
    if encoding == Encoding::Coefficients || parameters.has_slots() {
        return Ok(());
    }
    Err(Error::NoSlots { plain_modulus: parameters.plain_modulus(), degree: parameters.degree() })
}

/// The plain or real values of a batch, as the user's type.
pub fn numbers<T: Number>(
    parameters: &Parameters,
    values: &Batch,
    encoding: Encoding,
) -> Result<Vec<T>> {
    let mut numbers = Vec::with_capacity(values.shape().len * parameters.degree());
    let mut push = |number: Option<T>, expected: &str| {
        let index = numbers.len();
        numbers.push(number.ok_or_else(|| Error::Value { index, expected: expected.into() })?);
        Ok::<_, Error>(())
    };
    let approximate = "f64 or Complex64 as its type, since CKKS is approximate";
    match (parameters.scheme(), encoding) {
        (Scheme::Ckks, Encoding::Slots) => {
            for element in values.words::<f64>().chunks(parameters.degree()) {
                let (real, imaginary) = element.split_at(parameters.slots());
                for (&re, &im) in real.iter().zip(imaginary) {
                    push(T::of_complex(Complex64 { re, im }), approximate)?;
                }
            }
        }
        (Scheme::Ckks, Encoding::Coefficients) => {
            let mut reals = values.words::<f64>().iter();
            reals.try_for_each(|real| push(T::of_complex(real.into()), approximate))?;
        }
        _ => {
            let (t, wide) = (Modulus(parameters.plain_modulus()), "a type that is wide enough");
            values.words().iter().try_for_each(|&word| push(T::of_residue(word, t), wide))?;
        }
    }
    Ok(numbers)
}
