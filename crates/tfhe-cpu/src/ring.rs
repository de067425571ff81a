//! Products with a secret in the ring Z[X]/(X^N + 1).

use zeroize::Zeroizing;

use crate::Word;
use crate::torus::add_multiple;

/// Secret polynomials with coefficients in {−1, 0, 1}, ready for exact products.
pub(crate) struct SecretPolynomials {
    degree: usize,
    coefficients: Zeroizing<Vec<i8>>,
}

impl SecretPolynomials {
    /// Takes polynomials of `degree` coefficients, end to end.
    pub(crate) fn new(degree: usize, coefficients: &[i8]) -> Self {
        Self { degree, coefficients: Zeroizing::new(coefficients.to_vec()) }
    }

    /// Adds Σ `public[c]` · `self[c]` to `sum`, with no branch or index that depends on the secret.
    pub(crate) fn add_product<W: Word>(&self, public: &[W], sum: &mut [W]) {
        let degree = self.degree;
        for (public, secret) in public.chunks(degree).zip(self.coefficients.chunks(degree)) {
            for (shift, &factor) in secret.iter().enumerate() {
                add_multiple(&mut sum[shift..], public, factor.into());
                add_multiple(sum, &public[degree - shift..], (-factor).into());
            }
        }
    }
}
