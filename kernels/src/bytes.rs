//! The kernels in `cuda/bytes`, for `keccak`, `blake3` and `sha256`. Each serves all three fields, since
//! it takes a message as 32-bit words. Their blocks have [`THREADS`](crate::merkle::THREADS) threads.

use crate::declare::{family, mirror};
use crate::merkle::{Cells, Levels, MAX_JOBS};

family! {
    sources: "bytes/",
    namespace: "provium::bytes",
    kernels {
        /// Feeds each row to its hash.
        ABSORB(Absorbs) = "absorb", Dependent;
        /// Makes levels of a tree.
        COMPRESS(Compress) = "compress", Dependent;
        /// Searches for a proof of work.
        GRIND(Grind) = "grind", Dependent;
    }
}

/// What every kernel is told about its hash.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Options {
    /// 1 for Keccak's padding-free sponge, and for SHA-256's nodes without padding.
    pub is_raw: u32,
    /// 1, which the compiler must not know.
    pub one: u32,
}

/// The argument of [`ABSORB`], which has a row of its grid for each job.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Absorbs {
    /// The jobs.
    pub jobs: [Absorb; MAX_JOBS],
}

/// One matrix.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Absorb {
    /// The hash.
    pub options: Options,
    /// What is absorbed.
    pub input: Cells,
    /// A state of 32-bit words for each row, and then BLAKE3's stack.
    pub states: Cells,
    /// Where the digests go, or 0 to save the states instead.
    pub digests: u64,
    /// The rows of the input.
    pub rows: u64,
    /// The 32-bit words of a row of the input. There are none only if the whole rows are empty.
    pub words: u64,
    /// The words of each row that came before.
    pub absorbed: u64,
    /// 1 if a cell is two words, to be reduced, and 0 if it is one.
    pub is_goldilocks: u32,
    /// 1 to start from `states`, and 0 to start afresh.
    pub resumes: u32,
}

/// The argument of [`COMPRESS`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Compress {
    /// The hash.
    pub options: Options,
    /// What is made.
    pub levels: Levels,
}

/// The argument of [`GRIND`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Grind {
    /// The hash.
    pub options: Options,
    /// What is hashed before a candidate.
    pub seed: [u32; 8],
    /// A `u32` of zero, which becomes the complement of the first good candidate's index.
    pub found: u64,
    /// The first candidate.
    pub first: u64,
    /// The bits of the digest's last eight bytes, read as big-endian, that must be zero.
    pub mask: u64,
    /// The number of candidates.
    pub count: u32,
    /// The order of a 31-bit field, whose candidates are hashed in Montgomery form, or 0 for Goldilocks.
    pub modulus: u32,
}

mirror! {
    struct Options { is_raw, one }
    struct Absorbs { jobs }
    struct Absorb { options, input, states, digests, rows, words, absorbed, is_goldilocks, resumes }
    struct Compress { options, levels }
    struct Grind { options, seed, found, first, mask, count, modulus }
}
