//! Chooses an MSM's windows and lays out its scratch memory. This is plain arithmetic on sizes.

use ark_ec::short_weierstrass::Affine;
use ark_ff::PrimeField;
use provium_core::__private::{Multiples, Windows};
use provium_core::MsmCurve;
use provium_kernels::msm::{
    ENTRY_BYTES, MAX_BINS, MAX_LOG_SLOTS, MAX_POINTS, MIN_RUN, POINT_THREADS, Sum, TILE,
};

use crate::limits::Limits;
use crate::methods::Methods;
use crate::ops::fields;

/// The most terms in a chunk, so that 32 bits can count its entries.
pub(super) const MAX_CHUNK: usize = 1 << 26;
const MAX_ENTRIES: usize = 1 << 31;
const MAX_WIDTH: u32 = 24;

/// The entries of a run, where that gives each thread of the GPU from 2 to 16 runs. Shorter runs
/// leave the GPU less idle at the end, and cost more spills.
const RUN: usize = 100;

/// A shorter MSM is limited by latency, and that of a tensor core is longer.
const MIN_TENSOR_TERMS: u32 = 1 << 18;

/// How often affine additions halve the entries. Once more would add as much padding as it saves.
pub(super) const HALVINGS: usize = 2;

/// They pay if each thread's inversions serve so many entries, and a bucket has so many.
const HALVED_SHARE: usize = 100;
const HALVED_BUCKET: usize = 12;

/// What the planner and the launches need to know of a group.
#[derive(Clone, Copy, Debug)]
pub(super) struct Group {
    /// The prefix of the kernels that add its points.
    pub name: &'static str,
    /// The prefix of those that read its scalars.
    pub scalar_field: &'static str,
    pub scalar_bits: u32,
    pub affine_bytes: usize,
    /// The blocks of `accumulate` that fill an SM.
    blocks: u32,
    min_width: u32,
    /// From how many terms `accumulate` reduces on the tensor cores, if it ever does.
    min_tensor_terms: Option<u32>,
    /// Whether affine additions may halve the entries first.
    pub halves: bool,
}

impl Group {
    pub fn of<C: MsmCurve>(limits: Limits, methods: Methods) -> Self {
        let (name, blocks) = match C::NAME {
            "bn254-g1" => ("bn254_g1", 4),
            "bn254-g2" => ("bn254_g2", 2),
            "bls12-381-g1" => ("bls12_381_g1", 3),
            "bls12-381-g2" => ("bls12_381_g2", 2),
            name => unreachable!("the trait is sealed, and {name} has no kernels"),
        };
        let scalar_bits = C::ScalarField::MODULUS_BIT_SIZE;
        let affine_bytes = size_of::<Affine<C>>();
        Self {
            name,
            scalar_field: fields::name::<C::ScalarField>(),
            scalar_bits,
            affine_bytes,
            blocks,
            min_width: limits.min_window_bits.clamp(2, 20),
            min_tensor_terms: (methods.tensor && name == "bn254_g1")
                .then_some(if limits.methods.is_some() { 0 } else { MIN_TENSOR_TERMS }),
            halves: methods.tensor && name == "bn254_g2",
        }
    }

    pub fn uses_tensor_cores(self, terms: u32) -> bool {
        self.min_tensor_terms.is_some_and(|least| terms >= least)
    }

    pub fn without_halving(self) -> Self {
        Self { halves: false, ..self }
    }

    /// The threads that add points on the whole GPU at once.
    pub fn threads(self, sm_count: u32) -> usize {
        sm_count as usize * (self.blocks * POINT_THREADS) as usize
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

/// The sort's levels share the bits of a set evenly, unless bins would be too many or would not fill a
/// tile.
fn log_bin_buckets(windows: Windows, entries: usize) -> u32 {
    let bits = windows.width() - 1;
    let most_bins = (entries / TILE as usize).min(MAX_BINS as usize) / windows.sets() as usize;
    (bits - (bits / 2).min(most_bins.max(1).ilog2())).min(MAX_LOG_SLOTS)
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
    /// The kernels' argument. Its scratch addresses count from the start of their areas, and its
    /// operands are left for the launch.
    pub sum: Sum,
    /// What depends only on the scalars.
    pub digits: Area,
    /// The buckets, the spills and the halved entries.
    pub sums: Area,
    pub halved: Option<[Halved; HALVINGS]>,
}

/// The offsets of one halving's results.
#[derive(Clone, Copy, Debug)]
pub(super) struct Halved {
    pub points: u64,
    pub entries: u64,
}

/// A block of scratch memory.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Area {
    /// So many of its first bytes must be zero.
    pub zeroed_bytes: usize,
    pub bytes: usize,
}

impl Area {
    /// Adds an array, and gives its offset.
    fn take(&mut self, bytes: usize) -> u64 {
        let start = self.bytes;
        self.bytes += bytes.next_multiple_of(256);
        start as u64
    }

    fn take_zeroed(&mut self, bytes: usize) -> u64 {
        let start = self.take(bytes);
        self.zeroed_bytes = self.bytes;
        start
    }
}

impl Plan {
    /// `is_padded` is given if the digits have been sorted already.
    pub fn new(
        group: Group,
        len: usize,
        multiples: Multiples,
        sm_count: u32,
        is_padded: Option<bool>,
    ) -> Self {
        let windows = group.best_windows(len, multiples);
        let entries = windows.count() as usize * len;
        let buckets = bucket_count(windows);
        let log_bin_buckets = log_bin_buckets(windows, entries);
        let bins = buckets >> log_bin_buckets;
        let threads = group.threads(sm_count);
        let is_large = entries >= (HALVED_SHARE * threads).max(HALVED_BUCKET * buckets);
        let is_padded = is_padded.unwrap_or(group.halves && is_large);
        let padding = if is_padded { (1 << HALVINGS) - 1 } else { 0 };
        let padded = entries + padding * buckets;
        let halvings = if is_padded && group.halves { HALVINGS } else { 0 };
        let summed = padded >> halvings;
        let runs = threads * (summed / (threads * RUN)).clamp(2, 16);
        let runs = runs.min(summed.div_ceil(MIN_RUN as usize)) as u32;

        let mut digits = Area::default();
        let mut sums = Area::default();
        let sum = Sum {
            bias: windows.bias(),
            bin_ends: digits.take_zeroed(4 * bins),
            bucket_ends: digits.take_zeroed(4 * (bins << log_bin_buckets)),
            bin_tiles: digits.take(4 * bins),
            by_bin: digits.take(entries * ENTRY_BYTES),
            by_bucket: digits.take(padded * ENTRY_BYTES),
            padded_bins: digits.take(4 * bins),
            padding: padding as u32,
            infinity_flags: digits.take(len),
            buckets: sums.take_zeroed(buckets * group.sum_bytes()),
            spills: sums.take(runs as usize * group.sum_bytes()),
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
        let level = |level| {
            let len = padded >> level;
            Halved {
                points: sums.take(len * group.affine_bytes),
                entries: sums.take(len * ENTRY_BYTES),
            }
        };
        let halved = (halvings > 0).then(|| std::array::from_fn(|index| index + 1).map(level));
        Self { sum, digits, sums, halved }
    }

    /// The argument for the two areas at these addresses.
    pub fn at(&self, digits: u64, sums: u64) -> Sum {
        let sum = self.sum;
        Sum {
            by_bin: digits + sum.by_bin,
            by_bucket: digits + sum.by_bucket,
            bin_ends: digits + sum.bin_ends,
            bin_tiles: digits + sum.bin_tiles,
            padded_bins: digits + sum.padded_bins,
            bucket_ends: digits + sum.bucket_ends,
            infinity_flags: digits + sum.infinity_flags,
            buckets: sums + sum.buckets,
            spills: sums + sum.spills,
            ..sum
        }
    }

    /// The sums that the chunk adds to, one for each power of two.
    pub fn bits(&self) -> usize {
        (self.sum.sets * self.sum.width) as usize
    }
}

#[cfg(test)]
mod tests {
    use provium_core::{Bls12_381G2, Bn254G1, Bn254G2};
    use provium_kernels::LEAST_SHARED_BYTES;

    use super::*;
    use crate::ops::msm::launch::sort;

    #[test]
    fn every_length_has_a_plan_that_every_gpu_can_run() {
        let lengths =
            (0..=MAX_CHUNK.ilog2()).flat_map(|log| [1 << log, (3usize << log).div_ceil(4)]);
        for (len, copies) in lengths.flat_map(|len| (0..=17).map(move |copies| (len, copies))) {
            for group in [Group::of::<Bn254G1>, Group::of::<Bn254G2>, Group::of::<Bls12_381G2>]
                .map(|of| of(Limits::default(), Methods::ALL))
            {
                let multiples = group.best_multiples(len, copies);
                assert!(multiples.copies() as usize <= copies.max(1));
                for len in [1, len, MAX_CHUNK] {
                    let Plan { sum, .. } = Plan::new(group, len, multiples, 132, None);
                    assert!(sum.bins <= MAX_BINS && sum.log_bin_buckets <= MAX_LOG_SLOTS);
                    assert!(sum.bins / sum.sets <= 1 << MAX_LOG_SLOTS);
                    assert!(sum.bins << sum.log_bin_buckets == sum.sets << (sum.width - 1));
                    assert!(sum.width >= 2 && (1..=sum.width).contains(&sum.last_width));
                    assert!(sum.windows.checked_mul(sum.len).is_some_and(|n| n <= 1 << 31));
                    for (name, grid) in sort(group, &sum, 132) {
                        let fits = grid.blocks.0 == 0 || grid.fits(LEAST_SHARED_BYTES);
                        assert!(fits, "{len} terms: {name:?}, {grid:?}");
                    }
                }
            }
        }
    }
}
