use std::fmt;

use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ff::{BigInteger, PrimeField};
use provium::__private::is_on_curve;
use provium::{
    Bls12_381Fr, Bls12_381G1, Bls12_381G2, Bn254Fr, Bn254G1, Bn254G2, MsmCurve, NttField,
};

mod sealed {
    pub trait Sealed: taceo_circom_types::traits::CircomArkworksPairingBridge {}
}

/// A pairing that Provium proves with: arkworks' [`Bn254`] or [`Bls12_381`]. The trait is sealed.
pub trait Curve:
    sealed::Sealed
    + Pairing<
        ScalarField: NttField,
        G1 = Projective<<Self as Curve>::G1Config>,
        G1Affine = Affine<<Self as Curve>::G1Config>,
        G2 = Projective<<Self as Curve>::G2Config>,
        G2Affine = Affine<<Self as Curve>::G2Config>,
    >
{
    /// Which curve this is.
    const KIND: CurveKind;
    /// The first group.
    type G1Config: MsmCurve<ScalarField = Self::ScalarField>;
    /// The second group.
    type G2Config: MsmCurve<ScalarField = Self::ScalarField>;
}

impl sealed::Sealed for Bn254 {}

impl Curve for Bn254 {
    const KIND: CurveKind = CurveKind::Bn254;
    type G1Config = Bn254G1;
    type G2Config = Bn254G2;
}

impl sealed::Sealed for Bls12_381 {}

impl Curve for Bls12_381 {
    const KIND: CurveKind = CurveKind::Bls12_381;
    type G1Config = Bls12_381G1;
    type G2Config = Bls12_381G2;
}

/// Names a [`Curve`] at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CurveKind {
    /// BN254, which circom calls `bn128`.
    Bn254,
    /// BLS12-381.
    Bls12_381,
}

impl CurveKind {
    /// The curve whose scalars have this little-endian modulus.
    pub(crate) fn with_order(modulus: &[u8]) -> Option<Self> {
        [Self::Bn254, Self::Bls12_381].into_iter().find(|curve| curve.scalar_modulus() == modulus)
    }

    /// The base-2 logarithm of the largest domain.
    pub(crate) fn adicity(self) -> u32 {
        match self {
            Self::Bn254 => Bn254Fr::ADICITY,
            Self::Bls12_381 => Bls12_381Fr::ADICITY,
        }
    }

    /// The little-endian modulus of the coordinates.
    pub(crate) fn base_modulus(self) -> Vec<u8> {
        match self {
            Self::Bn254 => ark_bn254::Fq::MODULUS.to_bytes_le(),
            Self::Bls12_381 => ark_bls12_381::Fq::MODULUS.to_bytes_le(),
        }
    }

    fn scalar_modulus(self) -> Vec<u8> {
        match self {
            Self::Bn254 => Bn254Fr::MODULUS.to_bytes_le(),
            Self::Bls12_381 => Bls12_381Fr::MODULUS.to_bytes_le(),
        }
    }
}

impl fmt::Display for CurveKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bn254 => "BN254",
            Self::Bls12_381 => "BLS12-381",
        })
    }
}

pub(crate) fn is_in_group<C: SWCurveConfig>(point: &Affine<C>) -> bool {
    is_on_curve(point) && point.is_in_correct_subgroup_assuming_on_curve()
}
