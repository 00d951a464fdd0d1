//! The kernels in `cuda/msm`. Those that add points have an instance for each group, those that read
//! scalars for each scalar field, and the others only one.

use provium_core::__private::Multiples;

use crate::declare::{family, mirror};

family! {
    sources: "msm/",
    namespace: "provium::msm",
    kernels {
        /// Flags the bases at infinity, and writes their further copies.
        PREPARE(Table) = "prepare", Dependent;
        /// Biases the scalars, and counts the digits of each bin. It reads [`PREPARE`]'s flags through the read-only
        /// cache, so it must not overlap that kernel.
        COUNT_BINS(Sum) = "count_bins", Serial;
        /// Finds where each bin starts.
        LAY_OUT_BINS(Sum) = "msm_lay_out_bins", Dependent;
        /// Writes an entry for each digit to its bin.
        SCATTER_BINS(Sum) = "msm_scatter_bins", Dependent;
        /// Counts the entries of each bucket.
        COUNT_BUCKETS(Sum) = "msm_count_buckets", Dependent;
        /// Counts the entries of each bin with their padding.
        PAD_BINS(Sum) = "msm_pad_bins", Dependent;
        /// Finds where each bucket starts.
        LAY_OUT_BUCKETS(Sum) = "msm_lay_out_buckets", Dependent;
        /// Moves each entry to its bucket.
        SCATTER_BUCKETS(Sum) = "msm_scatter_buckets", Dependent;
        /// Adds neighbouring entries in affine coordinates. For BN254's G2 alone.
        HALVE(Sum) = "halve", Dependent;
        /// Adds up the points of each run. BN254's G1 has a second instance, with the prefix `tensor`.
        ACCUMULATE(Sum) = "accumulate", Dependent;
        /// One step of adding up the parts of buckets that span runs.
        FOLD(Sum) = "fold", Dependent;
        /// One step of merging neighbouring groups of buckets.
        MERGE(Sum) = "merge", Dependent;
        /// Adds the chunk's sum for each bit to those of the MSM.
        COLLECT(Sum) = "collect", Dependent;
    }
    constants {
        /// The threads of a block that sorts.
        SORT_THREADS: u32 = 512;
        /// The entries that one thread sorts.
        ENTRIES_PER_THREAD: u32 = 16;
        /// The entries that one block sorts.
        TILE: u32 = SORT_THREADS * ENTRIES_PER_THREAD;
        /// The threads of a block that adds points.
        POINT_THREADS: u32 = 128;
        /// The fewest entries in a run.
        MIN_RUN: u32 = 4;
        /// The most copies of the bases in a [`Table`].
        MAX_COPIES: u32 = Multiples::MAX_COPIES;
    }
    values {
        "provium::TENSOR_WARP_BYTES" => crate::TENSOR_WARP_BYTES;
        "sizeof(Entry)" => ENTRY_BYTES;
        "Entry::NEGATED" => MAX_POINTS;
        "MAX_SLOTS" => 1 << MAX_LOG_SLOTS;
    }
}

/// The size of an entry: a bucket, and a signed index of a point.
pub const ENTRY_BYTES: usize = 8;

/// An entry can name so many points.
pub const MAX_POINTS: usize = 1 << 31;

/// One level of the sort tells at most 2^this slots apart, which takes 96 KiB of shared memory.
pub const MAX_LOG_SLOTS: u32 = 12;

/// The most bins of all sets together.
pub const MAX_BINS: u32 = 1 << 13;

/// The shared memory of a block that counts or lays out `slots` slots.
pub const fn count_shared_bytes(slots: u32) -> u32 {
    4 * (32 + slots)
}

/// The shared memory of a block that scatters to `slots` slots.
pub const fn scatter_shared_bytes(slots: u32) -> u32 {
    count_shared_bytes(2 * slots) + TILE * ENTRY_BYTES as u32
}

/// The argument of every kernel that works on one chunk of an MSM.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Sum {
    /// What is added to a scalar's magnitude.
    pub bias: [u64; 4],
    /// The scalars, in Montgomery form.
    pub scalars: u64,
    /// A byte for each base.
    pub infinity_flags: u64,
    /// The chunk's first base, in the first copy.
    pub table: u64,
    /// The entries after the first level of the sort.
    pub by_bin: u64,
    /// The entries after the second.
    pub by_bucket: u64,
    /// A word for each bin. It starts at zero, and ends as the index at which the bin ends.
    pub bin_ends: u64,
    /// For each bin, the number of tiles up to its end.
    pub bin_tiles: u64,
    /// For each bin, the number of its entries with their padding.
    pub padded_bins: u64,
    /// As `bin_ends`, for each bucket of each bin. A bucket's padding comes after its end.
    pub bucket_ends: u64,
    /// A point for each bucket of each set, zeroed.
    pub buckets: u64,
    /// A point for each run.
    pub spills: u64,
    /// A point for each bit of each set, to which the chunk's sums are added.
    pub bits: u64,
    /// Where [`HALVE`] writes the next `table`.
    pub halved_points: u64,
    /// Where it writes the next `by_bucket`.
    pub halved_entries: u64,
    /// The number of scalars.
    pub len: u32,
    /// The points from one copy of the bases to the next.
    pub copy_stride: u32,
    /// The digits of a scalar.
    pub windows: u32,
    /// The windows of each copy.
    pub sets: u32,
    /// The bits of a window, 2 or more.
    pub width: u32,
    /// The bits of each copy's last window.
    pub last_width: u32,
    /// The bins of all sets. Each set has a power of two.
    pub bins: u32,
    /// The second level has 2^this slots.
    pub log_bin_buckets: u32,
    /// The most runs into which the entries are cut.
    pub runs: u32,
    /// The step of [`FOLD`] or [`MERGE`] that this launch starts with.
    pub step: u32,
    /// Each bucket's entries are padded to a multiple of one more than this, which is a power of two.
    pub padding: u32,
    /// How often [`HALVE`] has run on the entries.
    pub halvings: u32,
}

/// The argument of [`PREPARE`].
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Table {
    /// The copies of the bases, of which the first is given.
    pub points: u64,
    /// A byte for each base.
    pub infinity_flags: u64,
    /// The number of bases.
    pub len: u32,
    /// From 1 to [`MAX_COPIES`].
    pub copies: u32,
    /// The doublings from one copy to the next.
    pub shift: u32,
}

const _: () = assert!(scatter_shared_bytes(1 << MAX_LOG_SLOTS) <= crate::LEAST_SHARED_BYTES);

mirror! {
    struct Sum {
        bias, scalars, infinity_flags, table, by_bin, by_bucket, bin_ends, bin_tiles, padded_bins,
        bucket_ends, buckets, spills, bits, halved_points, halved_entries, len, copy_stride,
        windows, sets, width, last_width, bins, log_bin_buckets, runs, step, padding, halvings,
    }
    struct Table { points, infinity_flags, len, copies, shift }
}
