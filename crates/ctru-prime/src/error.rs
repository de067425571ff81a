//! The one error type.

/// Why a call failed.
///
/// A damaged ciphertext of the right length is not an error: it decapsulates to an unrelated key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An encoding is too long or too short.
    #[error(
        "a {parameters} {what} has {expected} bytes, found {found}; \
         check that both sides use the same parameter set"
    )]
    #[non_exhaustive]
    Length {
        /// The name of the parameter set.
        parameters: &'static str,
        /// What was being read.
        what: &'static str,
        /// The length that it has.
        expected: usize,
        /// The length that was given.
        found: usize,
    },
    /// No polynomial encodes to these bytes.
    #[error("the public key is not canonical: key generation cannot have written it; get it again")]
    NonCanonicalPublicKey,
    /// The secret polynomial or the embedded public key is out of range.
    #[error("the secret key is damaged: key generation cannot have written it; restore a copy")]
    MalformedSecretKey,
    /// The operating system gave no random bytes.
    #[error("the operating system's random generator failed: {0}")]
    Entropy(std::io::Error),
}
