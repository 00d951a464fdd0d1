//! The types of Plonky3's trees that a device can stand in for.

use p3_commit::Mmcs;
use p3_field::PackedValue;
use p3_matrix::Matrix;
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::{MerkleCap, MerkleTree, MerkleTreeError, MerkleTreeMmcs, PrunedMerklePaths};
use p3_symmetric::{CryptographicPermutation, PaddingFreeSponge, TruncatedPermutation};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Plonky3Field;

mod sealed {
    pub trait Sealed {}
}

/// A stock `MerkleTreeMmcs` that a device can stand in for: a binary tree over a [`Plonky3Field`], with
/// a `PaddingFreeSponge` and a `TruncatedPermutation`. The trait is sealed.
///
/// That their permutations are Poseidon2, with a width and rate of
/// [`Poseidon2Hash`](provium::Poseidon2Hash), is checked when a [`Pcs`](crate::Pcs) or an
/// [`Mmcs`](crate::Mmcs) is made.
#[diagnostic::on_unimplemented(
    message = "Provium's trees cannot stand in for `{Self}`",
    note = "they are binary, do not hide, and hash with Poseidon2 over BabyBear, KoalaBear or Goldilocks",
    note = "with another hash or the hiding scheme, keep Plonky3's scheme and give it `provium_plonky3::Dft`"
)]
pub trait Poseidon2Mmcs:
    Mmcs<
        <Self as Poseidon2Mmcs>::Val,
        Commitment = MerkleCap<<Self as Poseidon2Mmcs>::Val, <Self as Poseidon2Mmcs>::Digest>,
        Proof = Vec<<Self as Poseidon2Mmcs>::Digest>,
        MultiProof: Send + Sync,
        ProverData<RowMajorMatrix<<Self as Poseidon2Mmcs>::Val>>: Send + Sync,
        Error = MerkleTreeError,
    > + sealed::Sealed
    + Send
    + Sync
    + 'static
{
    /// The field of the matrices.
    type Val: Plonky3Field;

    /// The array that is a digest.
    type Digest: Copy + Send + Sync + AsRef<[Self::Val]> + Serialize + DeserializeOwned + 'static;

    #[doc(hidden)]
    fn digests(elements: &[<Self::Val as Plonky3Field>::Native]) -> Vec<Self::Digest>;

    #[doc(hidden)]
    fn multi_proof(siblings: &[<Self::Val as Plonky3Field>::Native]) -> Self::MultiProof;

    #[doc(hidden)]
    fn root<Leaves: Matrix<Self::Val>>(tree: &Self::ProverData<Leaves>) -> Self::Digest;
}

type Stock<
    P,
    Rows,
    Nodes,
    const WIDTH: usize,
    const RATE: usize,
    const N: usize,
    const PAIR: usize,
> = MerkleTreeMmcs<
    P,
    P,
    PaddingFreeSponge<Rows, WIDTH, RATE, N>,
    TruncatedPermutation<Nodes, 2, N, PAIR>,
    2,
    N,
>;

impl<P, Rows, Nodes, const WIDTH: usize, const RATE: usize, const N: usize, const PAIR: usize>
    sealed::Sealed for Stock<P, Rows, Nodes, WIDTH, RATE, N, PAIR>
{
}

#[diagnostic::do_not_recommend]
impl<F, P, Rows, Nodes, const WIDTH: usize, const RATE: usize, const N: usize, const PAIR: usize>
    Poseidon2Mmcs for Stock<P, Rows, Nodes, WIDTH, RATE, N, PAIR>
where
    F: Plonky3Field,
    P: PackedValue<Value = F>,
    Rows: CryptographicPermutation<[F; WIDTH]>
        + CryptographicPermutation<[P; WIDTH]>
        + Send
        + 'static,
    Nodes:
        CryptographicPermutation<[F; PAIR]> + CryptographicPermutation<[P; PAIR]> + Send + 'static,
    P: Default,
    [F; N]: Serialize + DeserializeOwned,
{
    type Val = F;
    type Digest = [F; N];

    fn digests(elements: &[F::Native]) -> Vec<[F; N]> {
        elements.as_chunks().0.iter().map(|digest| digest.map(F::from_native)).collect()
    }

    fn multi_proof(siblings: &[F::Native]) -> PrunedMerklePaths<F, N> {
        PrunedMerklePaths { sibling_hashes: Self::digests(siblings) }
    }

    fn root<Leaves: Matrix<F>>(tree: &MerkleTree<F, F, Leaves, 2, N>) -> [F; N] {
        tree.root().into()
    }
}
