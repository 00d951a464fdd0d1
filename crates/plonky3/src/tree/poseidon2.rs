//! Plonky3's trees of Poseidon2.

use p3_commit::Mmcs;
use p3_field::PackedValue;
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::{MerkleCap, MerkleTreeError, MerkleTreeMmcs, PrunedMerklePaths};
use p3_symmetric::{CryptographicPermutation, PaddingFreeSponge, TruncatedPermutation};
use provium::{Poseidon2, Poseidon2Hash};
use provium_stark::AnyHash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::stock::Salts;
use super::{Native, StockMmcs};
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
    message = "`provium_plonky3::Pcs` and `Mmcs` cannot stand in for the tree `{Self}`",
    note = "their trees are binary, do not hide, and hash with Poseidon2 over BabyBear, KoalaBear or Goldilocks",
    note = "`provium_plonky3::FriPcs` and `HidingFriPcs` also take trees of Keccak, BLAKE3 and SHA-256, and salted ones"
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
    fn elements(digests: &[Self::Digest]) -> Vec<<Self::Val as Plonky3Field>::Native>;
}

#[diagnostic::do_not_recommend]
impl<M: Poseidon2Mmcs> StockMmcs for M {
    type Val = <M as Poseidon2Mmcs>::Val;
    type Digest = <M as Poseidon2Mmcs>::Digest;
    type Paths = M::MultiProof;

    const SALTS: Salts = Salts(0);

    fn candidates(permutations: &[Poseidon2<Native<M>>]) -> Vec<AnyHash<Native<M>>> {
        let mut hashes = Vec::new();
        for rows in permutations {
            let with_nodes = |nodes: &Poseidon2<_>| Poseidon2Hash::new(rows.clone(), nodes.clone());
            hashes.extend(permutations.iter().flat_map(with_nodes).map(AnyHash::Poseidon2));
        }
        hashes
    }

    fn to_digests(elements: &[Native<M>]) -> Vec<<M as Poseidon2Mmcs>::Digest> {
        M::digests(elements)
    }

    fn to_elements(digests: &[<M as Poseidon2Mmcs>::Digest]) -> Vec<Native<M>> {
        M::elements(digests)
    }

    fn to_path(_: Vec<Vec<Native<M>>>, siblings: &[Native<M>]) -> M::Proof {
        M::digests(siblings)
    }

    fn to_pruned_paths(_: Vec<Vec<Vec<Native<M>>>>, siblings: &[Native<M>]) -> M::MultiProof {
        M::multi_proof(siblings)
    }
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

    fn elements(digests: &[[F; N]]) -> Vec<F::Native> {
        F::as_native(digests.as_flattened()).to_vec()
    }
}
