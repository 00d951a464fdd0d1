//! Chooses an MSM's windows and lays out its scratch memory. This is plain arithmetic on sizes.

use ark_ec::short_weierstrass::Affine;
use ark_ff::PrimeField;
use provium_core::__private::{Multiples, Windows};
use provium_core::MsmCurve;
use provium_kernels::msm::{
    ENTRY_BYTES, MAX_LOG_SLOTS, MAX_POINTS, MIN_RUN, POINT_THREADS, Sum, TILE,
};

use crate::kernels::Family;
use crate::limits::Limits;
use crate::ops::fields;

/// The most terms in a chunk, so that 32 bits can count its entries.
pub(super) const MAX_CHUNK: usize = 1 << 26;
const MAX_ENTRIES: usize = 1 << 31;
const MAX_WIDTH: u32 = 24;

/// The entries of a run, where that gives each thread of the GPU from 2 to 16 runs. Shorter runs
/// leave the GPU less idle at the end, and cost more spills.
const RUN: usize = 100;

/// What the planner and the launches need to know of a group.
#[derive(Clone, Copy, Debug)]
pub(super) struct Group {
    pub name: &'static str,
    /// The kernels that add its points.
    pub kernels: Family,
    /// The start of the names of those that read its scalars.
    pub scalar_field: &'static str,
    pub scalar_bits: u32,
    pub affine_bytes: usize,
    /// The blocks of `accumulate` that fill an SM.
    blocks: u32,
    min_width: u32,
}

impl Group {
    pub fn of<C: MsmCurve>(limits: Limits) -> Self {
        let (name, blocks) = match C::NAME {
            "bn254-g1" => ("bn254_g1", 4),
            "bn254-g2" => ("bn254_g2", 2),
            "bls12-381-g1" => ("bls12_381_g1", 3),
            "bls12-381-g2" => ("bls12_381_g2", 2),
            name => unreachable!("the trait is sealed, and {name} has no kernels"),
        };
        let (scalar_bits, affine_bytes) =
            (C::ScalarField::MODULUS_BIT_SIZE, size_of::<Affine<C>>());
        Self {
            name,
            kernels: Family::new("msm", name, name).early(),
            scalar_field: fields::name::<C::ScalarField>(),
            scalar_bits,
            affine_bytes,
            blocks,
            min_width: limits.min_window_bits.clamp(2, 20),
        }
    }

    /// The size of a point with four coordinates.
    pub fn sum_bytes(self) -> usize {
        2 * self.affine_bytes
    }

    /// The multiples, in at most `max_copies` copies, that make an MSM of all `len` bases fastest.
    pub fn best_multiples(self, len: usize, max_copies: usize) -> Multiples {
        let max_copies = max_copies.min(MAX_POINTS / len.max(1)).max(1);
        let all = (1..=self.scalar_bits)
            .rev()
            .filter_map(|shift| Multiples::new(shift, self.scalar_bits));
        all.filter(|multiples| multiples.copies() as usize <= max_copies)
            .min_by_key(|&multiples| cost(self.best_windows(len.min(MAX_CHUNK), multiples), len))
            .unwrap_or(Multiples::NONE)
    }

    fn best_windows(self, len: usize, multiples: Multiples) -> Windows {
        let fits = |windows: &Windows| {
            bucket_count(*windows) <= 1 << (2 * MAX_LOG_SLOTS)
                && windows.count() as usize * len <= MAX_ENTRIES
        };
        let all = (self.min_width..=MAX_WIDTH)
            .map(|width| Windows::new(width, multiples, self.scalar_bits));
        all.filter(fits).min_by_key(|&windows| cost(windows, len)).expect("20 bits always fit")
    }
}

fn bucket_count(windows: Windows) -> usize {
    windows.sets() as usize * windows.buckets()
}

/// The time of an MSM, in units of one entry's sorting and addition.
fn cost(windows: Windows, len: usize) -> usize {
    // A bucket takes two full additions, and the host doubles and adds for each bit.
    const BUCKET: usize = 3;
    const HOST_BIT: usize = 3_000;
    let bits = windows.start(windows.sets()) as usize;
    windows.count() as usize * len + BUCKET * bucket_count(windows) + HOST_BIT * bits
}

/// One chunk's windows, sort and runs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    /// The kernels' argument. Its scratch addresses count from the scratch memory's start, and its
    /// operands are left for the launch.
    pub sum: Sum,
    /// The first bytes of the scratch memory must be zero.
    pub zeroed_bytes: usize,
    pub scratch_bytes: usize,
}

impl Plan {
    pub fn new(group: Group, len: usize, multiples: Multiples, sm_count: u32) -> Self {
        let windows = group.best_windows(len, multiples);
        let (entries, buckets) = (windows.count() as usize * len, bucket_count(windows));
        // The levels share the bits evenly, unless bins would not fill a tile.
        let bits = buckets.next_power_of_two().ilog2();
        let log_bins = (bits / 2).min((entries / TILE as usize).max(1).ilog2());
        let log_bin_buckets = (bits - log_bins).min(MAX_LOG_SLOTS);
        let bins = buckets.div_ceil(1 << log_bin_buckets);
        let threads = sm_count as usize * (group.blocks * POINT_THREADS) as usize;
        let runs = threads * (entries / (threads * RUN)).clamp(2, 16);
        let runs = runs.min(entries.div_ceil(MIN_RUN as usize)) as u32;

        let mut used = 0;
        let mut take = |bytes: usize| {
            let start = used;
            used += bytes.next_multiple_of(256);
            start as u64
        };
        let (bin_ends, bucket_ends) = (take(4 * bins), take(4 * (bins << log_bin_buckets)));
        let (buckets, bin_tiles) = (take(buckets * group.sum_bytes()), take(4 * bins));
        let sum = Sum {
            bias: windows.bias(),
            bin_ends,
            bucket_ends,
            buckets,
            bin_tiles,
            spills: take(runs as usize * group.sum_bytes()),
            by_bin: take(entries * ENTRY_BYTES),
            by_bucket: take(entries * ENTRY_BYTES),
            infinity_flags: take(len),
            len: len as u32,
            windows: windows.count(),
            sets: windows.sets(),
            width: windows.width(),
            last_width: windows.start(windows.sets()) - windows.start(windows.sets() - 1),
            bins: bins as u32,
            log_bin_buckets,
            runs,
            ..Sum::default()
        };
        Self { sum, zeroed_bytes: bin_tiles as usize, scratch_bytes: used }
    }

    /// The argument for scratch memory at `address`.
    pub fn at(&self, address: u64) -> Sum {
        let mut sum = self.sum;
        let Sum {
            by_bin,
            by_bucket,
            bin_ends,
            bin_tiles,
            bucket_ends,
            buckets,
            spills,
            infinity_flags,
            ..
        } = &mut sum;
        for offset in
            [by_bin, by_bucket, bin_ends, bin_tiles, bucket_ends, buckets, spills, infinity_flags]
        {
            *offset += address;
        }
        sum
    }

    /// The sums that the chunk adds to, one for each power of two.
    pub fn bits(&self) -> usize {
        (self.sum.sets * self.sum.width) as usize
    }
}

#[cfg(test)]
mod tests {
    use provium_core::{Bls12_381G2, Bn254G1};
    use provium_kernels::LEAST_SHARED_BYTES;

    use super::*;
    use crate::ops::msm::launch::sort;

    #[test]
    fn every_length_has_a_plan_that_every_gpu_can_run() {
        let lengths =
            (0..=MAX_CHUNK.ilog2()).flat_map(|log| [1 << log, (3usize << log).div_ceil(4)]);
        for (len, copies) in lengths.flat_map(|len| (0..=17).map(move |copies| (len, copies))) {
            for group in
                [Group::of::<Bn254G1>, Group::of::<Bls12_381G2>].map(|of| of(Limits::default()))
            {
                let multiples = group.best_multiples(len, copies);
                assert!(multiples.copies() as usize <= copies.max(1));
                for len in [1, len, MAX_CHUNK] {
                    let Plan { sum, .. } = Plan::new(group, len, multiples, 132);
                    assert!(sum.bins <= 1 << MAX_LOG_SLOTS && sum.log_bin_buckets <= MAX_LOG_SLOTS);
                    assert!(sum.bins << sum.log_bin_buckets >= sum.sets << (sum.width - 1));
                    assert!(sum.width >= 2 && (1..=sum.width).contains(&sum.last_width));
                    assert!(sum.windows.checked_mul(sum.len).is_some_and(|n| n <= 1 << 31));
                    for (name, grid) in sort(group, &sum, 132) {
                        assert!(grid.fits(LEAST_SHARED_BYTES), "{len} terms: {name:?}, {grid:?}");
                    }
                }
            }
        }
    }
}
