use std::mem::offset_of;

use ark_ff::{BigInt, FftField, Field, PrimeField};

use super::{FieldKind, NttField, reduced, sealed};
use crate::Element;

/// The scalar field of BN254: arkworks' own type.
pub type Bn254Fr = ark_bn254::Fr;

/// The scalar field of BLS12-381: arkworks' own type.
pub type Bls12_381Fr = ark_bls12_381::Fr;

macro_rules! scalar_field {
    ($field:ty, $kind:ident, $name:literal) => {
        // arkworks promises no layout, and the kernels read four Montgomery limbs.
        const _: () = assert!(size_of::<$field>() == 32 && align_of::<$field>() == 8);
        const _: () = assert!(offset_of!($field, 0) == 0 && offset_of!(BigInt<4>, 0) == 0);

        // SAFETY: four `u64` and nothing else, as asserted above. Limbs that are not reduced give
        // wrong sums, but nothing indexes with them.
        unsafe impl Element for $field {}

        impl sealed::Sealed for $field {}

        impl NttField for $field {
            type Integer = [u64; 4];

            const KIND: FieldKind = FieldKind::$kind;
            const NAME: &'static str = $name;
            const ADICITY: u32 = <Self as FftField>::TWO_ADICITY;
            const TOP_ROOT: Self = <Self as FftField>::TWO_ADIC_ROOT_OF_UNITY;
            const COSET_SHIFT: Self = <Self as FftField>::GENERATOR;

            fn to_limbs(self) -> [u64; 4] {
                self.into_bigint().0
            }

            fn reciprocal(self) -> Option<Self> {
                // arkworks' inversion never ends if the limbs are another multiple of p than zero.
                reduced(self).inverse()
            }
        }
    };
}

scalar_field!(Bn254Fr, Bn254, "bn254");
scalar_field!(Bls12_381Fr, Bls12_381, "bls12-381");
