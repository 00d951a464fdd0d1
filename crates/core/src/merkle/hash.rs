//! How the rows and nodes of a tree are hashed.

use std::fmt::Debug;

use crate::{Error, NttField, Poseidon2, Poseidon2Field, Result};

mod sealed {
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
}

/// Plonky3's usual tree of [`Poseidon2`] permutations. A digest has 32 bytes.
///
/// A row goes through `PaddingFreeSponge`, whose capacity is one digest: the rate is 8 at width 16,
/// 16 at width 24, and 4 in Goldilocks. Two nodes go through `TruncatedPermutation`.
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
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if `nodes` is not exactly two digests wide.
    pub fn new(rows: Poseidon2<F>, nodes: Poseidon2<F>) -> Result<Self> {
        match (nodes.width(), 2 * Self::DIGEST_LEN) {
            (width, needed) if width == needed => Ok(Self { rows, nodes }),
            (width, needed) => Err(Error::invalid(format!(
                "poseidon2: nodes need a permutation of width {needed}, and not {width}"
            ))),
        }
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

    const DIGEST_LEN: usize = 32 / size_of::<F>();

    fn state_len(&self) -> usize {
        self.rows.width()
    }
}
