//! Conversions between elements and integers.

use ark_ff::{BigInt, BigInteger, PrimeField};

use crate::{BabyBear, Bls12_381Fr, Bn254Fr, Goldilocks, KoalaBear, NttField};

pub(super) trait Integers: NttField {
    /// The residue of any integer.
    fn from_integer(integer: Self::Integer) -> Self;

    fn to_integer(self) -> Self::Integer;

    /// The same element in the form that arithmetic gives.
    fn canonical(self) -> Self {
        self
    }
}

impl Integers for Goldilocks {
    fn from_integer(integer: u64) -> Self {
        Self::from(integer)
    }

    fn to_integer(self) -> u64 {
        self.value()
    }

    fn canonical(self) -> Self {
        Self::new(self.value())
    }
}

macro_rules! small_fields {
    ($($field:ty),*) => {$(
        impl Integers for $field {
            fn from_integer(integer: u32) -> Self {
                Self::new(integer)
            }

            fn to_integer(self) -> u32 {
                self.value()
            }
        }
    )*};
}
small_fields!(BabyBear, KoalaBear);

macro_rules! wide_fields {
    ($($field:ty),*) => {$(
        impl Integers for $field {
            fn from_integer(limbs: [u64; 4]) -> Self {
                let mut integer = BigInt(limbs);
                // 2^256 is below 6p.
                loop {
                    match Self::from_bigint(integer) {
                        Some(element) => return element,
                        None => integer.sub_with_borrow(&Self::MODULUS),
                    };
                }
            }

            fn to_integer(self) -> [u64; 4] {
                self.to_limbs()
            }
        }
    )*};
}
wide_fields!(Bn254Fr, Bls12_381Fr);
