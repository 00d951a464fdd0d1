//! How the rows and nodes of a tree are hashed.

use std::fmt::Debug;

use super::MerkleJob;
use crate::__private::StarkField;
use crate::{ByteHash, NttField, Poseidon2, Poseidon2Field, Result};

/// The size of every hash's digest.
pub(super) const DIGEST_BYTES: usize = 32;

pub(super) mod sealed {
    pub trait Sealed {}
}

/// The hash functions of a Merkle tree. The trait is sealed, since backends carry code for each.
pub trait MerkleHash: sealed::Sealed + Clone + Debug + Send + Sync + 'static {
    /// The elements of matrices and digests.
    type Field: NttField;

    /// The number of elements of a digest.
    const DIGEST_LEN: usize;

    /// The number of elements that an unfinished hash of a row keeps.
    fn state_len(&self) -> usize;

    /// The elements that a row of `columns` needs beside its state, even if it comes in one piece.
    #[doc(hidden)]
    fn stack_len(&self, _columns: usize) -> usize {
        0
    }

    /// Whether a backend hashes rows without columns. Otherwise their digests are zeros.
    #[doc(hidden)]
    fn hashes_empty_rows(&self) -> bool {
        false
    }
}

/// Plonky3's usual tree of [`Poseidon2`] permutations. A digest has 32 bytes.
///
/// A row goes through `PaddingFreeSponge`, whose capacity is one digest: the rate is 8 at width 16
/// and 16 at width 24, and in Goldilocks 4 at width 8 and 8 at width 12.
/// Two nodes go through `TruncatedPermutation`, with zeros after them if it is wider.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Poseidon2Hash<F> {
    rows: Poseidon2<F>,
    nodes: Poseidon2<F>,
}

impl<F: Poseidon2Field> Poseidon2Hash<F> {
    /// Hashes rows with one permutation and nodes with another, which may be the same.
    ///
    /// # Errors
    ///
    /// None, since every permutation is at least two digests wide.
    pub fn new(rows: Poseidon2<F>, nodes: Poseidon2<F>) -> Result<Self> {
        const { assert!(F::POSEIDON2_WIDTHS[0] >= 2 * Self::DIGEST_LEN) };
        Ok(Self { rows, nodes })
    }

    /// The permutation of the sponge.
    pub fn rows(&self) -> &Poseidon2<F> {
        &self.rows
    }

    /// The permutation that joins two digests.
    pub fn nodes(&self) -> &Poseidon2<F> {
        &self.nodes
    }

    /// The number of elements that the sponge takes for each permutation.
    pub fn rate(&self) -> usize {
        self.rows.width() - Self::DIGEST_LEN
    }
}

impl<F> sealed::Sealed for Poseidon2Hash<F> {}

impl<F: Poseidon2Field> MerkleHash for Poseidon2Hash<F> {
    type Field = F;

    const DIGEST_LEN: usize = DIGEST_BYTES / size_of::<F>();

    fn state_len(&self) -> usize {
        self.rows.width()
    }
}

/// Any hash of trees over `F`, chosen at run time. The STARK engine commits with this, so it is compiled
/// once for all hashes, and opens trees of different ones in one round trip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AnyHash<F> {
    /// Poseidon2.
    Poseidon2(Poseidon2Hash<F>),
    /// Keccak, BLAKE3 or SHA-256.
    Bytes(ByteHash<F>),
}

impl<F: StarkField> AnyHash<F> {
    /// The digest of one row, found on the calling thread.
    pub fn hash_row(&self, row: &[F]) -> Vec<F> {
        match self {
            Self::Poseidon2(hash) => {
                let mut state = vec![F::zero(); hash.state_len()];
                for block in row.chunks(hash.rate()) {
                    state[..block.len()].copy_from_slice(block);
                    hash.rows.permute(&mut state);
                }
                state[..Self::DIGEST_LEN].to_vec()
            }
            Self::Bytes(hash) => hash.hash_row(row),
        }
    }

    /// The parent of two digests, found on the calling thread.
    pub fn hash_nodes(&self, left: &[F], right: &[F]) -> Vec<F> {
        match self {
            Self::Poseidon2(hash) => {
                let mut state = [left, right].concat();
                state.resize(hash.nodes.width(), F::zero());
                hash.nodes.permute(&mut state);
                state[..Self::DIGEST_LEN].to_vec()
            }
            Self::Bytes(hash) => hash.hash_nodes(left, right),
        }
    }
}

/// A job of an [`AnyHash`], as one of the hash that is inside.
#[derive(Debug)]
pub enum AnyHashJob<'a, F: StarkField> {
    /// For Poseidon2.
    Poseidon2(MerkleJob<'a, Poseidon2Hash<F>>),
    /// For a hash of bytes.
    Bytes(MerkleJob<'a, ByteHash<F>>),
}

impl<'a, F: StarkField> From<MerkleJob<'a, AnyHash<F>>> for AnyHashJob<'a, F> {
    fn from(job: MerkleJob<'a, AnyHash<F>>) -> Self {
        match job.hash() {
            Some(AnyHash::Poseidon2(hash)) => Self::Poseidon2(job.with_hash(Some(hash))),
            Some(AnyHash::Bytes(hash)) => Self::Bytes(job.with_hash(Some(hash))),
            // Opening copies words, whatever hash made them.
            None => Self::Bytes(job.with_hash(None)),
        }
    }
}

impl<F> sealed::Sealed for AnyHash<F> {}

impl<F: StarkField> MerkleHash for AnyHash<F> {
    type Field = F;

    const DIGEST_LEN: usize = DIGEST_BYTES / size_of::<F>();

    fn state_len(&self) -> usize {
        match self {
            Self::Poseidon2(hash) => hash.state_len(),
            Self::Bytes(hash) => hash.state_len(),
        }
    }

    fn stack_len(&self, columns: usize) -> usize {
        match self {
            Self::Poseidon2(hash) => hash.stack_len(columns),
            Self::Bytes(hash) => hash.stack_len(columns),
        }
    }

    fn hashes_empty_rows(&self) -> bool {
        match self {
            Self::Poseidon2(hash) => hash.hashes_empty_rows(),
            Self::Bytes(hash) => hash.hashes_empty_rows(),
        }
    }
}
