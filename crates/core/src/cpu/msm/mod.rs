//! Multi-scalar multiplication on the CPU: Pippenger's method with signed digits. A task sums one
//! window over one part of the terms.
//!
//! Most values of a witness are bits and bytes, which would all fall to the tasks of the lowest
//! window. So such *short* scalars are summed first, by all workers, and the windows are planned for
//! the others alone.

mod buckets;

use std::ops::Range;

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, BigInt, BigInteger, PrimeField};
use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::__private::{Multiples, Windows, first_off_curve, fit_chunk};
use crate::hal::MsmJob;
use crate::{Backend, Buffer, MsmBackend, MsmCurve, NttField, PendingMsm, Result, Slice};
use buckets::Buckets;

/// Wider windows have more buckets than a core's cache holds.
const MAX_WIDTH: u32 = 17;

/// The largest magnitude of a short scalar.
const MAX_SHORT: u64 = 256;

/// The terms are cut into so many blocks for each thread, of at least `MIN_BLOCK` terms.
const BLOCKS_PER_THREAD: usize = 8;
const MIN_BLOCK: usize = 1 << 10;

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

    fn find_off_curve(
        &self,
        _stream: &CpuStream,
        points: Slice<'_, Affine<C>>,
    ) -> Result<Option<usize>> {
        points.region().check_owner("find_off_curve", &self.state().lineage)?;
        Ok(if self.state().is_dry { None } else { first_off_curve(points.into_host()?) })
    }
}

fn msm<C: MsmCurve>(
    bases: &[Affine<C>],
    scalars: &[C::ScalarField],
    recoded: &mut [Recoded],
) -> Projective<C> {
    let block = (bases.len() / (BLOCKS_PER_THREAD * rayon::current_num_threads())).max(MIN_BLOCK);
    let blocks =
        (bases.par_chunks(block), scalars.par_chunks(block), recoded.par_chunks_mut(block));
    let (short_sums, long_counts): (Vec<_>, Vec<_>) = blocks
        .into_par_iter()
        .map(|(bases, scalars, recoded)| sum_short(bases, scalars, recoded))
        .unzip();
    let short_sum: Projective<C> = short_sums.into_iter().sum();
    let long = long_counts.iter().sum();
    if long == 0 {
        return short_sum;
    }
    let (windows, part_count) = plan(long, long_counts.len(), C::ScalarField::MODULUS_BIT_SIZE);
    let terms_of = |blocks: Range<usize>| blocks.start * block..bases.len().min(blocks.end * block);
    let parts: Vec<_> = share_out(&long_counts, part_count).into_iter().map(terms_of).collect();
    short_sum + sum_long(bases, recoded, windows, &parts)
}

/// Gives the sum of the terms with short scalars, and the number of the others. Each of those leaves
/// its magnitude and sign in `recoded`, and every other term leaves zero.
fn sum_short<C: MsmCurve>(
    bases: &[Affine<C>],
    scalars: &[C::ScalarField],
    recoded: &mut [Recoded],
) -> (Projective<C>, usize) {
    let mut buckets = None;
    let mut long = 0;
    for ((base, &scalar), recoded) in bases.iter().zip(scalars).zip(recoded) {
        *recoded = [0; 4];
        if base.is_zero() || scalar == C::ScalarField::ZERO {
            continue;
        }
        let plain = BigInt(scalar.to_limbs());
        let negated = BigInt((-scalar).to_limbs());
        let is_negated = negated < plain;
        let magnitude = plain.min(negated);
        if magnitude <= BigInt::from(MAX_SHORT) {
            let digit = magnitude.0[0] as i32;
            let buckets = buckets.get_or_insert_with(|| Buckets::new(MAX_SHORT as usize));
            buckets.add(if is_negated { -digit } else { digit }, base);
        } else {
            *recoded = magnitude.0;
            recoded[3] |= if is_negated { NEGATED } else { 0 };
            long += 1;
        }
    }
    (buckets.map_or(Projective::ZERO, Buckets::weighted_sum), long)
}

/// Sums what [`sum_short`] left, which lies within the `parts`.
fn sum_long<C: MsmCurve>(
    bases: &[Affine<C>],
    recoded: &mut [Recoded],
    windows: Windows,
    parts: &[Range<usize>],
) -> Projective<C> {
    let bias = BigInt(windows.bias());
    // The sum of a magnitude and the bias stays below the bit of the sign.
    recoded.par_iter_mut().with_min_len(MIN_BLOCK).for_each(|recoded| {
        let mut biased = BigInt(*recoded);
        biased.add_with_carry(&bias);
        *recoded = biased.0;
    });
    let window_sum = |window| {
        let part_sum = |part: &Range<usize>| {
            let mut buckets = Buckets::new(windows.buckets());
            let digit = digit(windows, window);
            for (base, recoded) in bases[part.clone()].iter().zip(&recoded[part.clone()]) {
                buckets.add(digit(recoded), base);
            }
            buckets.weighted_sum()
        };
        parts.par_iter().with_max_len(1).map(part_sum).sum()
    };
    let sums: Vec<Projective<C>> =
        (0..windows.count()).into_par_iter().with_max_len(1).map(window_sum).collect();
    sums.iter().rfold(Projective::ZERO, |higher, sum| {
        (0..windows.width()).fold(higher, |higher, _| higher.double()) + sum
    })
}

/// The windows and the number of parts that finish first, counted in products of coordinates.
fn plan(len: usize, max_parts: usize, bits: u32) -> (Windows, usize) {
    let threads = rayon::current_num_threads();
    let plans = (2..=MAX_WIDTH).flat_map(|width| {
        let windows = Windows::new(width, Multiples::NONE, bits);
        (1..=threads.min(max_parts)).map(move |parts| (windows, parts))
    });
    let time = |&(windows, parts): &(Windows, usize)| {
        let rounds = (windows.count() as usize * parts).div_ceil(threads);
        rounds * buckets::cost(windows.buckets(), len.div_ceil(parts))
    };
    plans.min_by_key(time).expect("there is a thread")
}

/// At most `parts` ranges of blocks, which hold about equal shares of all their `counts`.
fn share_out(counts: &[usize], parts: usize) -> Vec<Range<usize>> {
    let share = counts.iter().sum::<usize>().div_ceil(parts);
    let mut ranges: Vec<Range<usize>> = Vec::new();
    let mut before = 0;
    for (block, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
        let is_room = before < ranges.len() * share;
        match ranges.last_mut() {
            Some(range) if is_room => range.end = block + 1,
            _ => ranges.push(block..block + 1),
        }
        before += count;
    }
    ranges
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_share_the_long_terms_and_leave_out_empty_ends() {
        assert_eq!(share_out(&[0, 1, 1, 0, 1, 1, 4, 4, 0], 3), [1..6, 6..7, 7..8]);
        assert_eq!(share_out(&[9, 0, 0, 1], 4), [0..1, 3..4]);
    }
}
