pub mod bootstrapping;
mod chain;
mod checked;
mod literal;
mod presets;
mod security;

pub(crate) use chain::Chain;
pub use checked::Parameters;
pub use literal::{Conventions, ParameterLiteral, Scheme};
pub(crate) use literal::{NARROW_PRIME_BITS, WIDE_PRIME_BITS, log_product, require};
pub use security::Security;
