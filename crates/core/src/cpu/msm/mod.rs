//! Multi-scalar multiplication on the CPU: Pippenger's method with signed digits. A task sums one
//! window over one part of the terms.

mod buckets;

use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, BigInt, BigInteger, PrimeField};
use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::__private::{Multiples, Windows, fit_chunk};
use crate::hal::MsmJob;
use crate::{Backend, Buffer, MsmBackend, MsmCurve, NttField, PendingMsm, Result};
use buckets::Buckets;

/// Wider windows have more buckets than a core's cache holds.
const MAX_WIDTH: u32 = 17;

/// A scalar as [`Windows`] describes, with its top bit set if it was negated.
type Recoded = [u64; 4];
const NEGATED: u64 = 1 << 63;

impl<C: MsmCurve> MsmBackend<C> for Cpu {
    fn run_msm(&self, _stream: &CpuStream, job: MsmJob<'_, C>) -> Result<PendingMsm<C>> {
        let (bases, scalars) = job.into_parts(&self.state().lineage)?;
        let mut scratch = fit_chunk(scalars.len(), |len| {
            // SAFETY: each chunk writes the part that it reads.
            unsafe { Buffer::<Recoded>::uninit(self.allocator(), len, "msm digits") }
        })?;
        let mut sum = Projective::ZERO;
        if !self.state().is_dry {
            if scalars.region().is_secret() {
                scratch.wipe_on_drop();
            }
            let scratch = scratch.slice_mut(..)?.into_host()?;
            let (bases, scalars) = (bases.points().into_host()?, scalars.into_host()?);
            for (bases, scalars) in bases.chunks(scratch.len()).zip(scalars.chunks(scratch.len())) {
                sum += msm(bases, scalars, &mut scratch[..bases.len()]);
            }
        }
        Ok(PendingMsm::ready(sum))
    }
}

fn msm<C: MsmCurve>(
    bases: &[Affine<C>],
    scalars: &[C::ScalarField],
    recoded: &mut [Recoded],
) -> Projective<C> {
    let (windows, part) = plan(bases.len(), C::ScalarField::MODULUS_BIT_SIZE);
    let bias = BigInt(windows.bias());
    (recoded.par_iter_mut().zip(scalars).with_min_len(1 << 10))
        .for_each(|(recoded, &scalar)| *recoded = recode(scalar, &bias));

    let window_sum = |window| {
        let part_sum = |(bases, recoded): (&[Affine<C>], &[Recoded])| {
            let (mut buckets, digit) = (Buckets::new(windows.buckets()), digit(windows, window));
            for (base, recoded) in bases.iter().zip(recoded) {
                buckets.add(digit(recoded), base);
            }
            buckets.weighted_sum()
        };
        bases.par_chunks(part).zip(recoded.par_chunks(part)).with_max_len(1).map(part_sum).sum()
    };
    let sums: Vec<Projective<C>> =
        (0..windows.count()).into_par_iter().with_max_len(1).map(window_sum).collect();
    sums.iter().rfold(Projective::ZERO, |higher, sum| {
        (0..windows.width()).fold(higher, |higher, _| higher.double()) + sum
    })
}

/// The windows and the length of a part that finish first, counted in products of coordinates.
fn plan(len: usize, bits: u32) -> (Windows, usize) {
    let threads = rayon::current_num_threads();
    let plans = (2..=MAX_WIDTH).flat_map(|width| {
        let windows = Windows::new(width, Multiples::NONE, bits);
        (1..=threads).map(move |parts| (windows, len.div_ceil(parts)))
    });
    let time = |&(windows, part): &(Windows, usize)| {
        let rounds = (windows.count() as usize * len.div_ceil(part)).div_ceil(threads);
        rounds * buckets::cost(windows.buckets(), part)
    };
    plans.min_by_key(time).expect("there is a thread")
}

fn recode<F: NttField>(scalar: F, bias: &BigInt<4>) -> Recoded {
    let (plain, negated) = (BigInt(scalar.to_limbs()), BigInt((-scalar).to_limbs()));
    let mut recoded = plain.min(negated);
    recoded.add_with_carry(bias);
    recoded.0[3] |= if negated < plain { NEGATED } else { 0 };
    recoded.0
}

/// Reads the signed digit of `window`.
fn digit(windows: Windows, window: u32) -> impl Fn(&Recoded) -> i32 {
    let (limb, bit) = (windows.start(window) as usize / 64, windows.start(window) % 64);
    let bias = if window + 1 < windows.count() { windows.buckets() as i32 } else { 0 };
    let mask = (1 << windows.width()) - 1;
    move |&[a, b, c, top]| {
        let limbs = [a, b, c, top & !NEGATED, 0];
        let pair = u128::from(limbs[limb + 1]) << 64 | u128::from(limbs[limb]);
        let digit = ((pair >> bit) as i32 & mask) - bias;
        if top & NEGATED == 0 { digit } else { -digit }
    }
}
