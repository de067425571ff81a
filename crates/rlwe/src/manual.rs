//! The calls that do one step and nothing else.

use oxtorus_rlwe_cpu::Modulus;

use crate::arithmetic::{Cipher, Sign, State, Term, check_level};
use crate::engine::Worker;
use crate::number::Scalar;
use crate::{
    Ciphertexts, Complex64, Error, Evaluator, Host, Message, Operand, Place, Plaintexts, Result,
    Scheme,
};

/// The calls of SEAL's evaluator. With SEAL's parameters they give SEAL's ciphertexts, word for
/// word. Their results can go into the managed calls, and the other way round.
///
/// Operands must be at one level, and for a sum at one scale. Values that are not prepared are
/// encoded at the level and scale of x. The bound on the noise is kept but not enforced: once it is
/// spent, decryption measures the noise instead. That misses noise which has wrapped back to a small
/// value, as it can after about as many doublings as the modulus has bits.
#[derive(Clone, Copy, Debug)]
pub struct Manual<'a, P: Place = Host>(&'a Evaluator<P>);

impl<P: Place> Evaluator<P> {
    /// The calls that leave levels, scales and relinearization to the caller.
    pub fn manual(&self) -> Manual<'_, P> {
        Manual(self)
    }
}

impl<P: Place> Manual<'_, P> {
    /// x + y.
    pub fn add(&self, x: &Ciphertexts<P>, y: impl Operand<P>) -> Result<Ciphertexts<P>> {
        self.0.binary(x, y, |worker, x, y| sum(worker, x, y, Sign::Plus))
    }

    /// x − y.
    pub fn subtract(&self, x: &Ciphertexts<P>, y: impl Operand<P>) -> Result<Ciphertexts<P>> {
        self.0.binary(x, y, |worker, x, y| sum(worker, x, y, Sign::Minus))
    }

    /// −x.
    pub fn negate(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        self.0.negate(x)
    }

    /// x·y at the product of their scales, and with 3 polynomials if y is ciphertexts.
    pub fn multiply(&self, x: &Ciphertexts<P>, y: impl Operand<P>) -> Result<Ciphertexts<P>> {
        self.0.binary(x, y, |worker, x, y| match y {
            Term::Cipher(y) => worker.tensor(x, Some(y)),
            Term::Plain(y) => worker.multiply_plain(x, &worker.manual_multiplier(y, x.label)?),
            Term::Scalar(y) => multiply_scalar(worker, x, *y),
        })
    }

    /// x², with 3 polynomials.
    pub fn square(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        self.0.unary(x, |worker, x| worker.tensor(x, None))
    }

    /// From 3 polynomials to 2.
    pub fn relinearize(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        self.0.unary(x, Worker::relinearize)
    }

    /// [`Self::multiply`] and [`Self::relinearize`]: the same words, in less time.
    pub fn multiply_relinearize(
        &self,
        x: &Ciphertexts<P>,
        y: &Ciphertexts<P>,
    ) -> Result<Ciphertexts<P>> {
        self.0.call(
            &x.tag.join(&y.tag)?,
            &(x.cipher.clone(), y.cipher.clone()),
            |worker, (x, y)| worker.product(x, Some(y), x.label.level),
        )
    }

    /// One level down, by dividing. For CKKS that divides the scale too.
    pub fn rescale(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        self.0.unary(x, |worker, x| {
            worker.check_depth(x.label, 1)?;
            worker.divide(x, x.label.level - 1)
        })
    }

    /// One level down. CKKS drops primes and keeps its scale; BFV and BGV [rescale](Self::rescale).
    pub fn switch_modulus(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        if x.parameters().scheme() != Scheme::Ckks {
            return self.rescale(x);
        }
        self.0.unary(x, |worker, x| {
            worker.check_depth(x.label, 1)?;
            worker.restrict(x, x.label.level - 1)
        })
    }

    /// See [`Evaluator::rotate`].
    pub fn rotate(&self, x: &Ciphertexts<P>, step: i64) -> Result<Ciphertexts<P>> {
        self.0.unary(x, |worker, x| worker.rotate(x, step))
    }

    /// See [`Evaluator::conjugate`].
    pub fn conjugate(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        self.0.unary(x, Worker::conjugate)
    }

    /// [`Evaluator::prepare`] at a scale of your own, which must be 1 for BFV and BGV.
    pub fn prepare(
        &self,
        message: impl Message,
        level: usize,
        scale: f64,
    ) -> Result<Plaintexts<P>> {
        check_level(level, self.0.parameters().top_level())?;
        self.0.prepare_as(message, self.at_scale(State { level, scale, factor: 1, noise: None })?)
    }

    /// The same words, taken to be at another scale. That multiplies the values by old/new.
    pub fn set_scale(&self, x: &Ciphertexts<P>, scale: f64) -> Result<Ciphertexts<P>> {
        self.0.tag.join(&x.tag)?;
        let mut scaled = x.clone();
        scaled.cipher.label = self.at_scale(State { scale, ..x.cipher.label })?;
        Ok(scaled)
    }

    fn at_scale(&self, state: State) -> Result<State> {
        if self.0.parameters().scheme() != Scheme::Ckks && state.scale != 1.0 {
            return Err(Error::argument("a scale of 1 for BFV and BGV", state.scale));
        }
        state.check_scale(self.0.parameters())
    }
}

fn sum(worker: &Worker, x: &Cipher, y: &Term, sign: Sign) -> Result<Cipher> {
    match y {
        Term::Cipher(y) => worker.sum(x, y, sign),
        Term::Plain(y) => worker.sum(x, &worker.summand(y, x.label)?, sign),
        Term::Scalar(y) => worker.add_scalar(x, *y, sign),
    }
}

fn multiply_scalar(worker: &Worker, x: &Cipher, y: Scalar) -> Result<Cipher> {
    if worker.parameters().scheme() != Scheme::Ckks {
        let t = Modulus(worker.parameters().plain_modulus());
        let (residue, uncentred) = (y.residue(t.0, 0)?, worker.leaves_monomials_uncentred(x.label));
        let weight = if uncentred { residue.into() } else { t.centred(residue).into() };
        return worker.combine(&[(x, weight)]);
    }
    match y.complex(0)? {
        Complex64 { re, im: 0.0 } => worker.multiply_real(x, re, x.label.scale),
        y => worker.multiply_plain(x, &worker.multiplier(&worker.in_every_slot(y)?, x.label)?),
    }
}
