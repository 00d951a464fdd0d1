//! The types of Plonky3's trees that a device can stand in for.

use p3_commit::Mmcs;
use p3_field::PackedValue;
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::{MerkleCap, MerkleTreeError, MerkleTreeMmcs, PrunedMerklePaths};
use p3_symmetric::{CryptographicPermutation, PaddingFreeSponge, TruncatedPermutation};
use provium::{Poseidon2, Poseidon2Hash};
use provium_stark::AnyHash;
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
    fn elements(digests: &[Self::Digest]) -> Vec<<Self::Val as Plonky3Field>::Native>;
}

/// Any stock tree that a device can stand in for. The engine keeps a digest as 32 bytes of elements.
#[doc(hidden)]
pub trait DeviceMmcs:
    Mmcs<
        <Self as DeviceMmcs>::Val,
        Commitment = MerkleCap<<Self as DeviceMmcs>::Val, <Self as DeviceMmcs>::Digest>,
        Error = MerkleTreeError,
    >
{
    type Val: Plonky3Field;
    type Digest: Copy;

    /// The hashes that it may have, if its permutations are among these.
    fn candidates(permutations: &[Poseidon2<Elements<Self>>]) -> Vec<AnyHash<Elements<Self>>>;

    fn to_digests(elements: &[Elements<Self>]) -> Vec<Self::Digest>;

    fn from_digests(digests: &[Self::Digest]) -> Vec<Elements<Self>>;

    fn to_path(siblings: &[Elements<Self>]) -> Self::Proof;

    fn to_pruned_paths(siblings: &[Elements<Self>]) -> Self::MultiProof;
}

type Elements<M> = <<M as DeviceMmcs>::Val as Plonky3Field>::Native;

impl<M: Poseidon2Mmcs> DeviceMmcs for M {
    type Val = <M as Poseidon2Mmcs>::Val;
    type Digest = <M as Poseidon2Mmcs>::Digest;

    fn candidates(permutations: &[Poseidon2<Elements<M>>]) -> Vec<AnyHash<Elements<M>>> {
        let mut hashes = Vec::new();
        for rows in permutations {
            let with_nodes = |nodes: &Poseidon2<_>| Poseidon2Hash::new(rows.clone(), nodes.clone());
            hashes.extend(permutations.iter().flat_map(with_nodes).map(AnyHash::Poseidon2));
        }
        hashes
    }

    fn to_digests(elements: &[Elements<M>]) -> Vec<<M as Poseidon2Mmcs>::Digest> {
        M::digests(elements)
    }

    fn from_digests(digests: &[<M as Poseidon2Mmcs>::Digest]) -> Vec<Elements<M>> {
        M::elements(digests)
    }

    fn to_path(siblings: &[Elements<M>]) -> M::Proof {
        M::digests(siblings)
    }

    fn to_pruned_paths(siblings: &[Elements<M>]) -> M::MultiProof {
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
