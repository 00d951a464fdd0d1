use std::mem::offset_of;

use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{AdditiveGroup, BigInt, Field};
use rayon::prelude::*;

use crate::{Element, NttField};

mod sealed {
    pub trait Sealed {}
}

/// A group in which [`MsmBackend`](crate::MsmBackend) works: G1 or G2 of BN254 or BLS12-381, named
/// by arkworks' own configuration types.
pub trait MsmCurve: SWCurveConfig<ScalarField: NttField> + sealed::Sealed {
    /// A short name, such as `bn254-g1`.
    const NAME: &'static str;
}

/// G1 of BN254: arkworks' own type.
pub type Bn254G1 = ark_bn254::g1::Config;

/// G2 of BN254: arkworks' own type.
pub type Bn254G2 = ark_bn254::g2::Config;

/// G1 of BLS12-381: arkworks' own type.
pub type Bls12_381G1 = ark_bls12_381::g1::Config;

/// G2 of BLS12-381: arkworks' own type.
pub type Bls12_381G2 = ark_bls12_381::g2::Config;

/// A coordinate in its canonical form, whatever bits it holds. arkworks' inversion never ends on
/// another multiple of p than zero, and sums of bases that are not reduced can give one.
pub(crate) fn reduced_coordinate<F: Field>(value: F) -> F {
    // arkworks' product drops a carry unless its left operand is reduced.
    let coefficients = value.to_base_prime_field_elements().map(|it| F::BasePrimeField::ONE * it);
    F::from_base_prime_field_elems(coefficients).expect("they are as many as the degree")
}

/// Also refuses coordinates whose limbs are not below the modulus, as a file's may be. arkworks takes
/// the modulus itself for a value that is not zero, and never finishes inverting it.
pub fn is_on_curve<C: SWCurveConfig>(point: &Affine<C>) -> bool {
    // A sum is reduced, and equality compares the limbs.
    let is_reduced = |coordinate: C::BaseField| coordinate + C::BaseField::ZERO == coordinate;
    is_reduced(point.x) && is_reduced(point.y) && point.is_on_curve()
}

/// The index of the first point that [`is_on_curve`] refuses, found on all cores.
pub fn first_off_curve<C: SWCurveConfig>(points: &[Affine<C>]) -> Option<usize> {
    points.par_iter().with_min_len(1 << 10).position_first(|point| !is_on_curve(point))
}

// SAFETY: a point is `u64` limbs and nothing else, as asserted below for each group. Limbs that are
// not reduced give wrong sums, but nothing indexes with them.
unsafe impl<C: MsmCurve> Element for Affine<C> {}

// arkworks promises no layout. The kernels read x and then y, c0 and then c1, in Montgomery limbs,
// with (0, 0) for infinity.
macro_rules! curve {
    ($module:ident, $limbs:literal, $name:literal) => {
        const _: () = assert!(size_of::<$module::Fq>() == size_of::<BigInt<$limbs>>());
        const _: () = assert!(size_of::<BigInt<$limbs>>() == 8 * $limbs);
        const _: () = assert!(offset_of!($module::Fq2, c0) == 0);
        curve!(@group $module::g1::Config, 8 * $limbs, concat!($name, "-g1"));
        curve!(@group $module::g2::Config, 16 * $limbs, concat!($name, "-g2"));
    };
    (@group $group:ty, $coordinate_bytes:expr, $name:expr) => {
        const _: () = assert!(size_of::<Affine<$group>>() == 2 * $coordinate_bytes);
        const _: () = assert!(offset_of!(Affine<$group>, x) == 0);

        impl sealed::Sealed for $group {}

        impl MsmCurve for $group {
            const NAME: &'static str = $name;
        }
    };
}

curve!(ark_bn254, 4, "bn254");
curve!(ark_bls12_381, 6, "bls12-381");

#[cfg(test)]
mod tests {
    use ark_bn254::{Fq, Fq2};
    use ark_ff::{BigInteger, PrimeField};

    use super::*;

    #[test]
    fn any_multiple_of_p_is_taken_from_each_coefficient() {
        let (mut zero, mut one) = (Fq::ZERO, Fq::ONE);
        while !zero.0.add_with_carry(&Fq::MODULUS) && !one.0.add_with_carry(&Fq::MODULUS) {
            assert_eq!(reduced_coordinate(zero).inverse(), None);
            assert_eq!(reduced_coordinate(Fq2::new(one, zero)), Fq2::ONE);
        }
    }

    /// The kernels take all of this for granted.
    #[test]
    fn infinity_is_zeros_and_one_is_the_radix() {
        fn check<C: MsmCurve>() {
            let identity = [Affine::<C>::identity()];
            let bytes = crate::Slice::from(&identity).into_bytes().into_host().unwrap();
            assert!(bytes.iter().all(|&byte| byte == 0));
        }
        check::<Bn254G1>();
        check::<Bn254G2>();
        check::<Bls12_381G1>();
        check::<Bls12_381G2>();
        assert_eq!(Fq::ONE.0, Fq::from(2).pow([256]).into_bigint());
        assert_eq!(ark_bls12_381::Fq::ONE.0, ark_bls12_381::Fq::from(2).pow([384]).into_bigint());
    }
}
