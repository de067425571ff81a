//! Each [`Op`] on one element, and on a batch.

use std::borrow::Cow;

use bytemuck::cast_slice_mut;
use rayon::prelude::*;
use zeroize::Zeroize;

use super::ring::{Automorphism, Polynomial, Ring, in_form, store};
use crate::math::limb::Limb;
use crate::math::rows::Word;
use crate::{Basis, Batch, Form, Op, Shape};

/// One call, whose shapes have been checked.
pub struct Call<'a, W> {
    ring: &'a Ring<W>,
    op: &'a Op<'a>,
    inputs: &'a [&'a Batch],
    keys: &'a [&'a Batch],
    /// The shape of each output.
    shape: Shape,
    maps: Vec<Automorphism>,
}

impl<'a, W: Word> Call<'a, W> {
    pub fn new(
        ring: &'a Ring<W>,
        op: &'a Op,
        inputs: &'a [&Batch],
        keys: &'a [&Batch],
        shape: Shape,
    ) -> Self {
        let elements = match op {
            Op::Rotate { element, .. } | Op::Automorphism { element } => vec![*element],
            Op::RotateHoisted { elements, .. } => elements.to_vec(),
            Op::Linear { steps, .. } => [&steps.babies[..], &steps.giants].concat(),
            _ => Vec::new(),
        };
        let maps = elements.iter().map(|&g| Automorphism::new(g, shape.degree)).collect();
        Self { ring, op, inputs, keys, shape, maps }
    }

    /// Fills `outputs`, skipping the elements that it reaches once `stop` holds.
    pub fn run(&self, outputs: &mut [Batch], stop: &(dyn Fn() -> bool + Sync)) {
        let mut by_element: Vec<Vec<&mut [u64]>> =
            (0..self.shape.len).map(|_| Vec::new()).collect();
        for output in outputs {
            let parts = output.words_mut().chunks_mut(self.shape.element_bytes() / 8);
            by_element.iter_mut().zip(parts).for_each(|(element, part)| element.push(part));
        }
        let elements = by_element.into_par_iter().enumerate().filter(|_| !stop());
        elements.for_each(|(element, mut outputs)| {
            if matches!(self.shape.form, Form::Plain | Form::Real) {
                return self.message(element, outputs[0]);
            }
            let mut polynomials = self.polynomials(element);
            let places = outputs.iter_mut().map(|output| cast_slice_mut::<_, W>(output));
            store(&polynomials, places.flat_map(|output| output.chunks_mut(self.shape.degree)));
            // A phase gives the secret away, and so does an encryption whose mask is then traded for
            // SEAL's. A secret key is transformed when it is imported.
            if matches!(self.op, Op::Phase | Op::Encrypt { .. } | Op::Transform) {
                polynomials.zeroize();
            }
        });
    }

    fn input(&self, number: usize, element: usize) -> Vec<Polynomial<'a, W>> {
        Polynomial::of(self.inputs[number], element)
    }

    fn values(&self, element: usize) -> &[u64] {
        &self.inputs[0].words()[element * self.shape.degree..][..self.shape.degree]
    }

    /// An operation whose result is plain or real.
    fn message(&self, element: usize, output: &mut [u64]) {
        let ring = self.ring;
        match *self.op {
            Op::EncodeSlots => ring.encode_slots(self.values(element), output),
            Op::DecodeSlots => ring.decode_slots(self.values(element), output),
            Op::Decrypt { factor } => ring.to_plain(self.phase(element), factor, output),
            Op::ToReal { scale } => {
                ring.to_real(self.input(0, element).remove(0), scale, cast_slice_mut(output));
            }
            _ => unreachable!("no other operation gives a message"),
        }
    }

    fn phase(&self, element: usize) -> Polynomial<'a, W> {
        self.ring.phase(&self.input(0, element), &Polynomial::of(self.keys[0], 0)[0])
    }

    /// The polynomials of one element of every output.
    fn polynomials(&self, element: usize) -> Vec<Polynomial<'a, W>> {
        let Self { ring, keys, shape, .. } = *self;
        if let Op::Embed { embedding, basis, form } = *self.op {
            return vec![
                ring.transformed(ring.embed(self.values(element), embedding, basis), form),
            ];
        }
        let inputs: Vec<_> = (0..self.inputs.len()).map(|i| self.input(i, element)).collect();
        let x = &inputs[0];
        let each = |step: &(dyn Fn(Polynomial<'a, W>) -> Polynomial<'a, W> + Sync)| {
            x.par_iter().cloned().map(step).collect()
        };
        match *self.op {
            Op::Add | Op::Subtract => self.sum(x, &inputs[1], matches!(self.op, Op::Subtract)),
            Op::Negate => self
                .rows(|part, index, limb| limb.sum(&limb.zeros(), ring.row(&x[part], index), true)),
            Op::Combine { factors, constant } => self.combine(&inputs, factors, constant),
            Op::MultiplyPlain => self.multiply_plain(&inputs),
            Op::Multiply => ring.multiply(&inputs.concat()),
            Op::Relinearize { to } => self.relinearize(x, to),
            Op::MultiplyRelinearize { to } => {
                self.relinearize(&ring.multiply(&inputs.concat()), to)
            }
            Op::Rotate { to, .. } => {
                let x: Vec<_> = each(&|x| ring.automorphism(&x, &self.maps[0]));
                ring.finish_switch(&x[..1], ring.switch(&x[1], &[(keys[0], None)]), to)
            }
            Op::RotateHoisted { to, .. } => self.rotate_hoisted(x, to),
            Op::Linear { steps, to } => ring.linear(x, (steps, &self.maps), keys, to),
            Op::Thin { words } => self.rows(|part, index, _| {
                let row = ring.row(&x[part], index);
                Vec::from_iter(row.iter().copied().step_by(row.len() / words))
            }),
            Op::Quadratic { factor, weights, constant, .. } => {
                self.quadratic(&inputs, factor, weights, constant)
            }
            Op::Automorphism { .. } => each(&|x| ring.automorphism(&x, &self.maps[0])),
            Op::Rescale { to } => each(&|x| ring.divide(x, to)),
            Op::Restrict { .. } => self.rows(|part, index, _| ring.row(&x[part], index).to_vec()),
            Op::Raise { to } => each(&|x| ring.raise(x, to)),
            Op::Transform => each(&|x| ring.transformed(x, shape.form)),
            Op::Encrypt { mask, noise, first_row } => {
                let secret = &Polynomial::of(keys[0], 0)[0];
                ring.encrypt(&x[0], secret, (mask, noise), first_row + element as u64)
            }
            Op::EncryptPublic { seed, first_row } => {
                let key = Polynomial::of(keys[0], 0);
                ring.encrypt_public(&x[0], &key, seed, first_row + element as u64)
            }
            Op::Phase => vec![self.phase(element)],
            Op::Embed { .. }
            | Op::EncodeSlots
            | Op::DecodeSlots
            | Op::Decrypt { .. }
            | Op::ToReal { .. } => {
                unreachable!("these take or give a message")
            }
        }
    }

    /// An output whose rows depend on a polynomial's number, and a prime's index and limb.
    fn rows<R: Into<Cow<'a, [W]>>>(
        &self,
        row: impl Fn(usize, usize, &Limb<W>) -> R + Sync,
    ) -> Vec<Polynomial<'a, W>> {
        let Shape { polynomials, basis, form, .. } = self.shape;
        let part = |part| self.ring.build(basis, form, |index, limb| row(part, index, limb));
        (0..polynomials).map(part).collect()
    }

    fn sum(
        &self,
        x: &[Polynomial<W>],
        y: &[Polynomial<W>],
        subtract: bool,
    ) -> Vec<Polynomial<'a, W>> {
        self.rows(|part, index, limb| {
            let [x, y] = [x, y].map(|input| match input.get(part) {
                Some(polynomial) => Cow::Borrowed(self.ring.row(polynomial, index)),
                None => Cow::Owned(limb.zeros()),
            });
            limb.sum(&x, &y, subtract)
        })
    }

    fn combine(
        &self,
        inputs: &[Vec<Polynomial<W>>],
        factors: &[Vec<u64>],
        constant: &[u64],
    ) -> Vec<Polynomial<'a, W>> {
        self.rows(|part, index, limb| {
            let at = self.ring.parameters.limb_of(self.shape.basis, index).expect("it is a limb");
            let terms = inputs.iter().zip(factors).filter_map(|(input, factor)| {
                input.get(part).map(|polynomial| (&*polynomial.rows[at], factor[at]))
            });
            let terms: Vec<_> = terms.collect();
            let constant = if part == 0 { constant.get(at).copied().unwrap_or(0) } else { 0 };
            if self.shape.form == Form::Ntt {
                return limb.combine(&terms, constant);
            }
            let mut row = limb.combine(&terms, 0);
            row[0] = W::of(limb.modulus.add(row[0].into(), constant));
            row
        })
    }

    fn quadratic(
        &self,
        inputs: &[Vec<Polynomial<W>>],
        factor: f64,
        weights: &[f64],
        constant: f64,
    ) -> Vec<Polynomial<'a, W>> {
        let (pairs, terms) = inputs.split_at(inputs.len() - weights.len());
        self.rows(|part, index, limb| {
            let (q, row) = (limb.modulus, |x| self.ring.row(x, index));
            let factors = pairs.as_chunks().0.iter().flat_map(|[x, y]| {
                (0..=part).filter_map(move |i| Some([x.get(i)?, y.get(part - i)?].map(row)))
            });
            let products = limb.dot(&factors.collect::<Vec<_>>());
            let terms = terms.iter().zip(weights);
            let terms =
                terms.filter_map(|(z, &weight)| Some((row(z.get(part)?), q.of_float(weight))));
            let terms: Vec<_> = terms.chain([(&products[..], q.of_float(factor))]).collect();
            limb.combine(&terms, if part == 0 { q.of_float(constant) } else { 0 })
        })
    }

    fn multiply_plain(&self, inputs: &[Vec<Polynomial<W>>]) -> Vec<Polynomial<'a, W>> {
        let (ring, form) = (self.ring, self.shape.form);
        self.rows(|part, index, limb| {
            let ciphertexts = inputs.iter().step_by(2).map(|x| ring.row(&x[part], index));
            let ciphertexts = ciphertexts.map(|row| in_form(limb, row.into(), form, Form::Ntt));
            let ciphertexts: Vec<_> = ciphertexts.collect();
            let plaintexts = inputs.iter().skip(1).step_by(2).map(|p| ring.row(&p[0], index));
            let pairs: Vec<_> = ciphertexts.iter().zip(plaintexts).map(|(x, p)| [x, p]).collect();
            in_form(limb, limb.dot(&pairs).into(), Form::Ntt, form)
        })
    }

    fn relinearize(&self, x: &[Polynomial<W>], to: Basis) -> Vec<Polynomial<'a, W>> {
        self.ring.finish_switch(&x[..2], self.ring.switch(&x[2], &[(self.keys[0], None)]), to)
    }

    fn rotate_hoisted(&self, x: &[Polynomial<W>], to: Basis) -> Vec<Polynomial<'a, W>> {
        let keys: Vec<_> = self.keys.iter().copied().zip(self.maps.iter().map(Some)).collect();
        let switched = self.ring.switch(&x[1], &keys).into_par_iter().chunks(2);
        let finish = |(switched, map)| {
            self.ring.finish_switch(&[self.ring.automorphism(&x[0], map)], switched, to)
        };
        switched.zip(&self.maps).flat_map_iter(finish).collect()
    }
}
