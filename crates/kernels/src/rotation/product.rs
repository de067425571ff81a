//! The external product, frequency by frequency.

use bytemuck::Zeroable;
use oxtorus_device::{Memory, WARP, lane, opaque, thread};

use super::key_reader::KeyReader;
use super::{Block, Design, Step};
use crate::monomial::Monomials;
use crate::scalar::{Complex, Fused};

const MOST_GATES: usize = 4;
const MOST_OUTPUTS: usize = 6;

impl<D: Design> Block<'_, D> {
    /// Replaces the spectra of each gate's digits by those of its products with the key.
    pub(super) fn multiply(&self, step: u32, key: &mut D::KeyReader) {
        let groups = const { D::BLUEPRINT.groups_per_warp() };
        for group in 0..if groups == 1 { 1 } else { opaque(groups) } {
            self.multiply_at((thread() / WARP * groups + group) * WARP + lane(), step, key);
        }
    }

    fn multiply_at(&self, frequency: u32, step: u32, key: &mut D::KeyReader) {
        let (terms, outputs) =
            const { (D::BLUEPRINT.terms() as usize, D::BLUEPRINT.outputs() as usize) };
        let position = D::RADICES.position(frequency);
        let mut sums = <[[[Complex<D::Scalar>; MOST_OUTPUTS]; 3]; MOST_GATES]>::zeroed();
        key.next_group::<D>(self.job, |row, key_row| {
            for gate in 0..D::GATES {
                let digits = self.buffer(gate, row).read(position);
                for term in 0..terms {
                    for output in 0..outputs {
                        let sum = &mut sums[gate as usize][term][output];
                        let key = bytemuck::must_cast(key_row[term * outputs + output]);
                        *sum = sum.plus_product(key, digits);
                    }
                }
            }
        });

        // The monomials scale the three sums and not the three keys: there are fewer outputs than
        // key values.
        let monomials = Monomials::<D::Ring, D::Scalar>::new(self.job.monomials, frequency);
        for gate in 0..D::GATES {
            let [mut products, second, third] = sums[gate as usize];
            if D::STEP == Step::Bundled {
                let factors = monomials.of_pair(self.angles(gate).pair(step));
                for output in 0..outputs {
                    products[output] =
                        mix([products[output], second[output], third[output]], factors);
                }
            }
            for output in 0..outputs {
                self.buffer(gate, output as u32).write(position, products[output]);
            }
        }
    }
}

/// The sum of three terms, each times its factor.
#[inline]
pub fn mix<C: Fused>(terms: [C; 3], factors: [C; 3]) -> C {
    let first = terms[0].times(factors[0]);
    first.plus_product(terms[1], factors[1]).plus_product(terms[2], factors[2])
}
