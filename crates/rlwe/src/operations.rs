//! The managed calls of an evaluator or stream.

use std::ops::Range;

use oxtorus_random::{Purpose, SecretRng, SecretSeed};
use oxtorus_rlwe_cpu::Batch;

use crate::arithmetic::{
    Cipher, Content, Encoding, Plain, Sign, State, Term, check_level, series_depth,
};
use crate::engine::{Buffer, Worker};
use crate::plaintexts::check_encoding;
use crate::{Ciphertexts, Error, Evaluator, Message, Operand, Place, Plaintexts, Result};

/// # Arithmetic
/// Operands may be at any levels and scales. A product is relinearized, and for CKKS and BGV it
/// ends one level down. For BFV and BGV, a call whose result could be wrong is an error instead.
impl<P: Place> Evaluator<P> {
    /// x + y.
    pub fn add(&self, x: &Ciphertexts<P>, y: impl Operand<P>) -> Result<Ciphertexts<P>> {
        noise_checked(self.binary(x, y, |worker, x, y| worker.add(x, y, Sign::Plus)))
    }

    /// x − y.
    pub fn subtract(&self, x: &Ciphertexts<P>, y: impl Operand<P>) -> Result<Ciphertexts<P>> {
        noise_checked(self.binary(x, y, |worker, x, y| worker.add(x, y, Sign::Minus)))
    }

    /// −x.
    pub fn negate(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        self.unary(x, Worker::negate)
    }

    /// x·y. A whole number as y takes no level.
    pub fn multiply(&self, x: &Ciphertexts<P>, y: impl Operand<P>) -> Result<Ciphertexts<P>> {
        noise_checked(self.binary(x, y, |worker, x, y| self.multiply_refreshed(worker, x, y)))
    }

    /// x².
    pub fn square(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        noise_checked(self.unary(x, |worker, x| worker.square(&self.refreshed(worker, x, 1)?)))
    }

    /// x^`exponent`, at a depth of log2 `exponent`, rounded up.
    pub fn power(&self, x: &Ciphertexts<P>, exponent: u32) -> Result<Ciphertexts<P>> {
        if exponent == 0 {
            return self.add(&self.multiply(x, 0)?, 1);
        }
        let depth = series_depth(exponent as usize);
        noise_checked(
            self.unary(x, |worker, x| worker.power(&self.refreshed(worker, x, depth)?, exponent)),
        )
    }

    /// Moves the value of slot i + `step` to slot i, around the end. BFV and BGV have two rows of
    /// N/2 slots, and each turns by itself. A step with no key of its own is composed of powers of
    /// two, if those have keys.
    pub fn rotate(&self, x: &Ciphertexts<P>, step: i64) -> Result<Ciphertexts<P>> {
        noise_checked(self.on_slots(x, |worker, x| worker.rotate(x, step)))
    }

    /// [`Self::rotate`] for each of `steps`. Those with keys of their own are hoisted: they share
    /// the larger part of the work.
    pub fn rotate_many(&self, x: &Ciphertexts<P>, steps: &[i64]) -> Result<Vec<Ciphertexts<P>>> {
        check_encoding(self.parameters(), Encoding::Slots)?;
        let work = |worker: &Worker, x: &_| worker.rotate_many(&worker.relinearize(x)?, steps);
        self.call_many(&x.tag, &x.cipher, work)?.into_iter().map(Ok).map(noise_checked).collect()
    }

    /// Conjugates the slots of CKKS, or swaps the two rows of BFV and BGV.
    pub fn conjugate(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        noise_checked(self.on_slots(x, Worker::conjugate))
    }

    /// The sum of the slots of each ciphertext, in all of its slots. It takes
    /// [`Keys::slot_sums`](crate::Keys::slot_sums).
    pub fn sum_slots(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        noise_checked(self.on_slots(x, Worker::sum_slots))
    }

    /// The sum of the elements of a batch, as one ciphertext.
    pub fn sum_batch(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        let (len, half) = (x.len(), x.len() / 2);
        if len == 1 {
            return Ok(x.clone());
        }
        let pairs = self.add(&self.slice(x, 0..half)?, &self.slice(x, half..2 * half)?)?;
        let sum = self.sum_batch(&pairs)?;
        if len % 2 == 0 { Ok(sum) } else { self.add(&sum, &self.slice(x, len - 1..len)?) }
    }

    /// The same values at a lower level, where ciphertexts are smaller and calls faster. Those of
    /// CKKS must be within the [largest value](Ciphertexts::largest_value) of the result.
    pub fn lower(&self, x: &Ciphertexts<P>, level: usize) -> Result<Ciphertexts<P>> {
        check_level(level, x.level())?;
        noise_checked(self.unary(x, |worker, x| worker.lower_to(x, level)))
    }

    /// Adds a fresh encryption of zero, so that x cannot be recognised, and so that x − x or x·0
    /// cannot be read by all. It does not hide the computation from the owner of the secret key.
    pub fn rerandomize(&self, x: &Ciphertexts<P>) -> Result<Ciphertexts<P>> {
        noise_checked(self.unary(x, |worker, x| {
            // The encryption of zero would leave a third polynomial as it is.
            let x = &worker.relinearize(x)?;
            let zeros =
                Batch::allocate(worker.parameters().message_shape(x.buffer.shape().len))?.into();
            let label = Content::Values {
                encoding: Encoding::Coefficients,
                peak: 0.0,
                are_monomials: true,
            };
            let zeros = worker.summand(&Plain { buffer: worker.hold(&zeros)?, label }, x.label)?;
            worker.sum(x, &worker.encrypt_public(&zeros, &encryption_seed()?)?, Sign::Plus)
        }))
    }

    /// Encrypts at the top level, with the public key that is in the server key.
    pub fn encrypt(&self, message: impl Message) -> Result<Ciphertexts<P>> {
        let parameters = self.parameters();
        let top = State::usual(parameters, parameters.top_level());
        noise_checked(self.call(&self.tag, &message.to_plain(parameters)?, |worker, plain| {
            worker.encrypt_public(&worker.summand(plain, top)?, &encryption_seed()?)
        }))
    }

    /// Encodes plaintexts once, for many products with ciphertexts at `level`. Those of CKKS can
    /// also be added and encrypted.
    pub fn prepare(&self, message: impl Message, level: usize) -> Result<Plaintexts<P>> {
        check_level(level, self.parameters().top_level())?;
        self.prepare_as(message, State::usual(self.parameters(), level))
    }

    /// A copy of some elements.
    pub fn slice(&self, x: &Ciphertexts<P>, range: Range<usize>) -> Result<Ciphertexts<P>> {
        x.check_range(&range)?;
        let buffer = match &self.worker {
            Some(worker) => worker.slice(&x.cipher.buffer, range)?,
            None => x.cipher.buffer.host()?.slice(range).into(),
        };
        Ok(Ciphertexts::new(&x.tag, Cipher { buffer, label: x.cipher.label }))
    }

    /// The elements of `parts`, end to end. They must have one level and scale.
    pub fn concat(&self, parts: &[&Ciphertexts<P>]) -> Result<Ciphertexts<P>> {
        Ciphertexts::join(parts, |buffers| match &self.worker {
            Some(worker) => worker.concat(buffers),
            None => Buffer::concat(buffers),
        })
    }

    pub(crate) fn prepare_as(&self, message: impl Message, state: State) -> Result<Plaintexts<P>> {
        let plain = message.to_plain(self.parameters())?;
        if let Content::Prepared(_) = plain.label {
            return Err(Error::argument(
                "plaintexts with values",
                "ones that are prepared already",
            ));
        }
        let work = |worker: &Worker, plain: &_| Ok(vec![worker.multiplier(plain, state)?]);
        let Cipher { buffer, label } = self.dispatch(&plain, work)?.remove(0);
        Ok(Plaintexts::new(self.parameters(), Plain { buffer, label: Content::Prepared(label) }))
    }

    pub(crate) fn unary(
        &self,
        x: &Ciphertexts<P>,
        work: impl Fn(&Worker, &Cipher) -> Result<Cipher> + Sync,
    ) -> Result<Ciphertexts<P>> {
        self.call(&x.tag, &x.cipher, work)
    }

    pub(crate) fn binary(
        &self,
        x: &Ciphertexts<P>,
        y: impl Operand<P>,
        work: impl Fn(&Worker, &Cipher, &Term) -> Result<Cipher> + Sync,
    ) -> Result<Ciphertexts<P>> {
        let mut tag = self.tag.join(&x.tag)?;
        let inputs = (x.cipher.clone(), y.to_term(&mut tag)?);
        self.call(&tag, &inputs, |worker, (x, y)| work(worker, x, y))
    }

    pub(crate) fn on_slots(
        &self,
        x: &Ciphertexts<P>,
        work: impl Fn(&Worker, &Cipher) -> Result<Cipher> + Sync,
    ) -> Result<Ciphertexts<P>> {
        check_encoding(self.parameters(), Encoding::Slots)?;
        self.unary(x, |worker, x| work(worker, &worker.relinearize(x)?))
    }
}

/// The result, unless its noise could be too large.
pub(crate) fn noise_checked<P: Place>(result: Result<Ciphertexts<P>>) -> Result<Ciphertexts<P>> {
    result.and_then(|x| x.cipher.label.check_noise(x.parameters()).map(|()| x))
}

fn encryption_seed() -> Result<SecretSeed> {
    Ok(SecretRng::from_os()?.secret_seed(Purpose::PublicEncryption))
}
