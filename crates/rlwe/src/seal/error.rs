//! What can be wrong with the bytes of SEAL or TenSEAL.

use crate::Parameters;

/// Why the bytes of SEAL or TenSEAL were refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its fields")]
pub enum SealError {
    /// Bytes that are no object of SEAL.
    #[error(
        "expected an object of SEAL, which starts with 5e a1 10, found other bytes; if TenSEAL \
         wrote them, read them through its context"
    )]
    Magic,
    /// An object of another major version.
    #[error("expected an object of SEAL 4, found one of SEAL {major}.{minor}")]
    Version { major: u8, minor: u8 },
    /// An object that ends before its stated size.
    #[error("truncated: expected {expected} bytes, found {found}; copy it again")]
    Truncated { expected: u64, found: u64 },
    /// An object of another kind than the call reads.
    #[error("expected {expected}, found {found}")]
    Kind { expected: &'static str, found: &'static str },
    /// An object that does not belong to the codec's parameters, which are given here.
    #[error("expected an object of {0}, found one of other parameters")]
    OtherParameters(Parameters),
    /// A field or a word that SEAL cannot have written.
    #[error("malformed: {0}")]
    Malformed(String),
    /// A key that takes far more memory than its bytes account for.
    #[error("it inflates {times} times or more, and no real key does")]
    Inflation { times: u64 },
    /// A TenSEAL context with its secret key, where a server's was expected.
    #[error(
        "this context holds the secret key, which no server may have; have the client serialize \
         it with save_secret_key=False, and replace that key"
    )]
    SecretKey,
}
