use std::fmt;

use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ff::{AdditiveGroup, BigInteger, PrimeField};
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
        [Self::Bn254, Self::Bls12_381].into_iter().find(|curve| curve.moduli().1 == modulus)
    }

    /// The base-2 logarithm of the largest domain.
    pub(crate) fn adicity(self) -> u32 {
        match self {
            Self::Bn254 => Bn254Fr::ADICITY,
            Self::Bls12_381 => Bls12_381Fr::ADICITY,
        }
    }

    /// The little-endian moduli of the coordinates and of the scalars.
    pub(crate) fn moduli(self) -> (Vec<u8>, Vec<u8>) {
        fn of<E: Pairing>() -> (Vec<u8>, Vec<u8>) {
            (E::BaseField::MODULUS.to_bytes_le(), E::ScalarField::MODULUS.to_bytes_le())
        }
        match self {
            Self::Bn254 => of::<Bn254>(),
            Self::Bls12_381 => of::<Bls12_381>(),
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

/// Also refuses coordinates whose words are not below the modulus, which a file's reader lets through.
/// arkworks takes the modulus itself for a value that is not zero, and never finishes inverting it.
pub(crate) fn is_on_curve<C: SWCurveConfig>(point: &Affine<C>) -> bool {
    // A sum is reduced, and equality compares the words.
    let is_reduced = |coordinate: C::BaseField| coordinate + C::BaseField::ZERO == coordinate;
    is_reduced(point.x) && is_reduced(point.y) && point.is_on_curve()
}

pub(crate) fn is_in_group<C: SWCurveConfig>(point: &Affine<C>) -> bool {
    is_on_curve(point) && point.is_in_correct_subgroup_assuming_on_curve()
}
