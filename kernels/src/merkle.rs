//! The kernels in `cuda/merkle`, for each field and numbered by the width of the permutation.
//! Those that hash in a 31-bit field have a second instance, with the prefix `fp64`. An element is its stored word in a `u64`.

use crate::declare::{family, mirror};

family! {
    sources: "merkle/",
    namespace: "provium::merkle",
    kernels {
        /// Feeds each row to its sponge.
        ABSORB(Absorbs) = "absorb", Dependent;
        /// Makes levels of a tree.
        COMPRESS(Compress) = "compress", Dependent;
        /// As [`ABSORB`], with the states of some jobs spread over lanes. For the 31-bit fields, without `fp64`.
        ABSORB_SPREAD(Absorbs) = "absorb_spread", Dependent;
        /// As [`COMPRESS`], with every state spread so.
        COMPRESS_SPREAD(Compress) = "compress_spread", Dependent;
        /// Searches for a proof of work.
        GRIND(Grind) = "grind", Serial;
        /// Collects opened rows and digests.
        GATHER(Gather) = "gather", Serial;
    }
    constants {
        /// The most matrices that one launch absorbs.
        MAX_JOBS: usize = 16;
        /// The threads of a block.
        THREADS: u32 = 128;
        /// The threads of a block of [`COMPRESS_SPREAD`].
        SPREAD_THREADS: u32 = 256;
        /// The most elements of a state.
        MAX_WIDTH: usize = 24;
        /// The most full rounds in each half of a permutation. The `fp64` kernels have so many.
        MAX_FULL_ROUNDS: usize = 4;
    }
    types {
        "Run" => Run;
    }
}

/// The lanes that a state of this width is spread over.
pub const fn spread_lanes(width: usize) -> usize {
    if width <= 16 { 16 } else { 32 }
}

/// The partial rounds of the `fp64` kernels of a field and a width, if there are such kernels.
pub fn fp64_partial_rounds(field: &str, width: usize) -> Option<usize> {
    match (field, width) {
        ("babybear", 16) => Some(13),
        ("babybear", 24) => Some(21),
        ("koalabear", 16) => Some(20),
        ("koalabear", 24) => Some(23),
        _ => None,
    }
}

/// The constants of a permutation. For the `fp64` kernels each is an integer, times the factor that
/// the state has where it is added, and the first half's entry comes before the external layer.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Rounds {
    /// Those of the first full round of each half.
    pub entry: [[u64; MAX_WIDTH]; 2],
    /// What each full round adds before its external (MDS) layer, in place of the next round's
    /// constants. In Montgomery form it is multiplied by the radix once more.
    pub folded: [[[u64; MAX_WIDTH]; MAX_FULL_ROUNDS]; 2],
    /// Those of the partial rounds.
    pub partial: [u64; 64],
    /// The full rounds of each half.
    pub full_count: u32,
    /// The partial rounds.
    pub partial_count: u32,
}

/// Where a matrix lies.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Cells {
    /// The first cell.
    pub address: u64,
    /// From one row to the next.
    pub row_bytes: u64,
    /// From one column to the next.
    pub column_bytes: u64,
}

/// The argument of [`ABSORB`], which has a row of its grid for each job.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Absorbs {
    /// The permutation.
    pub rounds: Rounds,
    /// The jobs.
    pub jobs: [Absorb; MAX_JOBS],
}

/// One matrix. With no columns and a full block, the kernel only permutes the states.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Absorb {
    /// What is absorbed.
    pub input: Cells,
    /// A sponge for each row.
    pub states: Cells,
    /// Where the digests go, or 0 to save the states instead.
    pub digests: u64,
    /// The rows of the input.
    pub rows: u64,
    /// The columns of the input.
    pub columns: u64,
    /// The elements that the sponges have taken since they were last permuted.
    pub filled: u32,
    /// 1 to start from `states`, and 0 to start from zeros.
    pub resumes: u32,
    /// 1 if [`ABSORB_SPREAD`] is to spread its states.
    pub is_spread: u32,
    /// Padding.
    pub unused: u32,
}

/// The argument of [`COMPRESS`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Compress {
    /// The permutation.
    pub rounds: Rounds,
    /// What is made.
    pub levels: Levels,
}

/// Consecutive levels of a tree.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Levels {
    /// The tree's digests.
    pub nodes: u64,
    /// The first node of the lowest level to make.
    pub first: u64,
    /// The nodes of that level.
    pub count: u64,
    /// The number of levels. A block must have a thread left for the last.
    pub len: u32,
    /// Bit i is set if rows enter at the i-th of them.
    pub injected: u32,
}

/// The argument of [`GRIND`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Grind {
    /// The permutation.
    pub rounds: Rounds,
    /// Its input.
    pub state: [u64; MAX_WIDTH],
    /// A `u32` of zero, which becomes the complement of the first good candidate's index.
    pub found: u64,
    /// The first candidate.
    pub first: u64,
    /// The bits of the sample that must be zero.
    pub mask: u64,
    /// The number of candidates.
    pub count: u32,
    /// The element of the input that a candidate replaces.
    pub slot: u32,
    /// The element of the output that is tested.
    pub sample: u32,
    /// Padding.
    pub unused: u32,
}

/// The source's address, its stride in elements, the target's address, and the length.
pub type Run = [u64; 4];

/// The argument of [`GATHER`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Gather {
    /// An array of [`Run`].
    pub runs: u64,
    /// Its length.
    pub count: u64,
}

mirror! {
    struct Rounds { entry, folded, partial, full_count, partial_count }
    struct Cells { address, row_bytes, column_bytes }
    struct Absorbs { rounds, jobs }
    struct Absorb { input, states, digests, rows, columns, filled, resumes, is_spread, unused }
    struct Compress { rounds, levels }
    struct Levels { nodes, first, count, len, injected }
    struct Grind { rounds, state, found, first, mask, count, slot, sample, unused }
    struct Gather { runs, count }
}
