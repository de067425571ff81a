//! What belongs to a key.

use crate::key::KeyTag;
use crate::{Bits, Ciphertexts, ClientKey, Evaluator, PublicKey, ServerKey, SmallInts};

/// A key, or anything else that belongs to one. Sealed.
#[expect(private_bounds, reason = "sealed")]
pub trait Keyed: Tagged {}

pub(crate) trait Tagged {
    fn key_tag(&self) -> KeyTag;
}

macro_rules! keyed {
    ($($type:ty: |$value:ident| $tag:expr,)*) => {$(
        impl Keyed for $type {}

        impl Tagged for $type {
            fn key_tag(&self) -> KeyTag {
                let $value = self;
                $tag
            }
        }
    )*};
}

keyed! {
    ClientKey: |key| key.tag(),
    ServerKey: |key| key.tag(),
    PublicKey: |key| key.tag(),
    Evaluator: |evaluator| evaluator.key,
    Bits: |bits| bits.0.key,
    SmallInts: |values| values.0.key,
    Ciphertexts: |ciphertexts| ciphertexts.key,
}
