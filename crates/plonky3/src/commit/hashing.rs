//! Finds out which hash and cap a stock `MerkleTreeMmcs` has. Both are private to it.

use p3_commit::{BatchOpeningRef, ExtensionMmcs, Mmcs};
use p3_field::{BasedVectorSpace, PackedValue};
use p3_matrix::dense::RowMajorMatrix;
use p3_matrix::{Dimensions, Matrix};
use p3_merkle_tree::{MerkleCap, MerkleTree, MerkleTreeError, MerkleTreeMmcs, PrunedMerklePaths};
use p3_poseidon2::ExternalLayerConstants;
use p3_symmetric::{CryptographicPermutation, PaddingFreeSponge, TruncatedPermutation};
use provium::{Error, ErrorKind, MerkleHash, Poseidon2, Poseidon2Hash, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Challenge;
use crate::Plonky3Field;
use crate::field::default_permutations;

mod sealed {
    pub trait Sealed {}
}

/// A stock `MerkleTreeMmcs` that a device can stand in for: a binary tree over a [`Plonky3Field`], with
/// a `PaddingFreeSponge` and a `TruncatedPermutation`.
///
/// That their permutations are Poseidon2, with a width and rate of [`Poseidon2Hash`], is checked when a
/// [`Pcs`](crate::Pcs) or an [`Mmcs`](crate::Mmcs) is made.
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

/// The round constants of a Poseidon2 that is not one of Plonky3's defaults.
#[derive(Clone, Debug)]
pub struct RoundConstants<F: Plonky3Field>(Poseidon2<F::Native>);

impl<F: Plonky3Field> RoundConstants<F> {
    /// Takes what `p3_poseidon2::Poseidon2::new` takes.
    ///
    /// # Errors
    ///
    /// As for [`Poseidon2::new`].
    pub fn new<const WIDTH: usize>(
        external: &ExternalLayerConstants<F, WIDTH>,
        internal: &[F],
    ) -> Result<Self> {
        let full = [external.get_initial_constants(), external.get_terminal_constants()].concat();
        Poseidon2::new(WIDTH, F::as_native(full.as_flattened()), F::as_native(internal)).map(Self)
    }

    /// The permutations that a stock object may turn out to be: these, and the defaults.
    pub(super) fn candidates(given: &[Self]) -> Result<Vec<Poseidon2<F::Native>>> {
        let given = given.iter().map(|constants| constants.0.clone());
        Ok(given.chain(default_permutations::<F>()?).collect())
    }
}

/// What a device needs to make the trees of a stock `Mmcs`.
#[derive(Clone, Debug)]
pub(super) struct Hashing<F: Plonky3Field> {
    pub hash: Poseidon2Hash<F::Native>,
    pub cap_height: usize,
}

type Candidates<M> = [Poseidon2<<<M as Poseidon2Mmcs>::Val as Plonky3Field>::Native>];

pub(super) fn identify<M: Poseidon2Mmcs>(
    stock: &M,
    candidates: &Candidates<M>,
) -> Result<Hashing<M::Val>> {
    let (cap, tree) = stock.commit_matrix(Hashing::probe());
    Hashing::find(M::root(&tree).as_ref(), cap_height(stock, &cap), candidates)
}

pub(super) fn identify_inner<M: Poseidon2Mmcs>(
    stock: &ExtensionMmcs<M::Val, Challenge<M>, M>,
    candidates: &Candidates<M>,
) -> Result<Hashing<M::Val>> {
    let cells = Challenge::<M>::reconstitute_from_base(Hashing::<M::Val>::probe().values);
    let (cap, tree) = stock.commit_matrix(RowMajorMatrix::new(cells, PROBE_WIDTH));
    Hashing::find(M::root(&tree).as_ref(), cap_height(stock, &cap), candidates)
}

impl<F: Plonky3Field> Hashing<F> {
    /// Two rows that fill the sponge several times, and then in part.
    fn probe() -> RowMajorMatrix<F> {
        let width = PROBE_WIDTH * F::Challenge::DIMENSION;
        RowMajorMatrix::new(F::GENERATOR.powers().collect_n(2 * width), width)
    }

    /// The pair of candidates that gives the probe this root.
    fn find(root: &[F], cap_height: usize, candidates: &[Poseidon2<F::Native>]) -> Result<Self> {
        let pairs = candidates.iter().flat_map(|rows| {
            candidates
                .iter()
                .filter_map(|nodes| Poseidon2Hash::new(rows.clone(), nodes.clone()).ok())
        });
        let found = pairs.into_iter().find(|hash| Self::probe_root(hash) == F::as_native(root));
        found.map(|hash| Self { hash, cap_height }).ok_or_else(|| {
            Error::new(
                ErrorKind::Unsupported,
                "the Mmcs does not hash as Poseidon2 does with Plonky3's default constants or the \
                 given ones, and a capacity of one 32-byte digest. Pass its constants to \
                 `with_constants`; with another hash, keep Plonky3's scheme and give it \
                 `provium_plonky3::Dft`",
            )
        })
    }

    fn probe_root(hash: &Poseidon2Hash<F::Native>) -> Vec<F::Native> {
        let len = Poseidon2Hash::<F::Native>::DIGEST_LEN;
        let leaf = |row: &[F]| {
            let mut state = vec![F::Native::default(); hash.state_len()];
            for block in F::as_native(row).chunks(hash.rate()) {
                state[..block.len()].copy_from_slice(block);
                hash.rows().permute(&mut state);
            }
            state.into_iter().take(len)
        };
        let mut pair: Vec<_> = Self::probe().row_slices().flat_map(leaf).collect();
        hash.nodes().permute(&mut pair);
        pair.truncate(len);
        pair
    }
}

/// In elements of the extension.
const PROBE_WIDTH: usize = 9;

/// Reads the cap's height from the length of path that the verifier wants for a huge tree.
fn cap_height<T, D, M>(stock: &M, cap: &M::Commitment) -> usize
where
    T: Clone + Send + Sync,
    M: Mmcs<T, Proof = Vec<D>, Error = MerkleTreeError>,
{
    const DEPTH: usize = usize::BITS as usize - 2;
    let shape = [Dimensions { width: 0, height: 1 << DEPTH }];
    match stock.verify_batch(cap, &shape, 0, BatchOpeningRef::new(&[Vec::new()], &Vec::new())) {
        Err(MerkleTreeError::WrongHeight { expected_proof_len, .. }) => DEPTH - expected_proof_len,
        _ => DEPTH,
    }
}
