//! Multi-scalar multiplication, with bases whose coordinates are any words.

use ark_ec::short_weierstrass::Affine;
use ark_ff::{BigInteger, Field, PrimeField};
use provium::prelude::*;
use provium::{Bn254G1, Bn254G2, MsmCurve, MsmOptions};

use super::memory::range;
use crate::harness::{Case, Target};

pub fn msms(case: &Case<'_>) -> Option<()> {
    if case.once_in(3) { msm::<Bn254G2>(case) } else { msm::<Bn254G1>(case) }
}

/// The order of the field of `C`'s coordinates, or of their coefficients.
pub fn coordinate_modulus<C: MsmCurve>() -> Vec<u8> {
    <C::BaseField as Field>::BasePrimeField::MODULUS.to_bytes_le()
}

fn msm<C: MsmCurve>(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let len = if case.target == Target::Cuda { case.below(4) } else { case.len() };
    let points = case.operand::<Affine<C>>(len, &coordinate_modulus::<C>())?;
    let scalars = case.vector::<C::ScalarField>(case.like(len))?;
    // What is left of a dry run's memory decides the length of the chunks.
    let _held = (case.target.is_dry() && case.once_in(4)).then(|| {
        let free = stream.zeros::<u8>(1 << 60).err().and_then(|error| error.bytes_free());
        stream.zeros::<u8>(free.unwrap_or(0).saturating_sub(1 << (19 + case.below(12))))
    });
    case.check("msm", &(&points, &scalars), scalars.len() == len, || {
        device.msm(stream, points.read(), scalars.read())
    });

    let options = MsmOptions::new().precompute(case.count());
    let bases = case.check("upload_bases", &(&points, options), true, || {
        device.upload_bases(stream, points.read(), &options)
    })?;
    let (range, is_within) = range(case, len);
    let part = case.check("Bases::slice", &(len, range), is_within, || bases.slice(range))?;
    let scalars = scalars.read().slice(..case.like(part.len())).ok()?;
    case.check("start_msm", &(&bases, part, scalars.len()), scalars.len() == part.len(), || {
        device.start_msm(stream, part, scalars)?.wait().map(drop)
    })
}
