//! All the types of Plonky3's trees that a scheme takes: those of Poseidon2, of bytes, and either with salts.

use p3_commit::Mmcs;
use p3_field::PackedValue;
use p3_merkle_tree::{
    MerkleCap, MerkleTreeError, MerkleTreeHidingMmcs, MerkleTreeMmcs, PrunedMerklePaths,
};
use p3_symmetric::SerializingHasher;
use provium::{ByteHash, ByteHashKind, Poseidon2};
use provium_stark::AnyHash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Native;
use crate::Plonky3Field;
use crate::field::from_native_vec;

/// A binary `MerkleTreeMmcs` or `MerkleTreeHidingMmcs` that a device can stand in for. The trait is sealed.
///
/// | Rows | Nodes |
/// |---|---|
/// | `PaddingFreeSponge` of Poseidon2 | `TruncatedPermutation` of Poseidon2 |
/// | `SerializingHasher<PaddingFreeSponge<KeccakF, 25, 17, 4>>` | `CompressionFunctionFromHasher` of that sponge |
/// | `SerializingHasher` of `Keccak256Hash`, `Blake3` or `Sha256` | `CompressionFunctionFromHasher` of that hash |
/// | `SerializingHasher<Sha256>` | `Sha256Compress` |
///
/// The hash's own type may be any. What it computes is found by trial when a scheme is made.
#[diagnostic::on_unimplemented(
    message = "Provium's trees cannot stand in for `{Self}`",
    note = "they are a binary `MerkleTreeMmcs` or `MerkleTreeHidingMmcs` over BabyBear, KoalaBear or Goldilocks",
    note = "they hash with a `PaddingFreeSponge` and a `TruncatedPermutation` of Poseidon2, or with a \
            `SerializingHasher` of the Keccak sponge, Keccak-256, BLAKE3 or SHA-256",
    note = "with another tree, keep Plonky3's scheme and give it `provium_plonky3::Dft`"
)]
pub trait StockMmcs:
    Mmcs<
        <Self as StockMmcs>::Val,
        Commitment = MerkleCap<<Self as StockMmcs>::Val, <Self as StockMmcs>::Digest>,
        MultiProof = <Self as StockMmcs>::Paths,
        Error = MerkleTreeError,
    >
{
    /// The field of the matrices.
    type Val: Plonky3Field;

    /// The array that is a digest.
    type Digest: Copy + Serialize + DeserializeOwned;

    #[doc(hidden)]
    type Paths: Clone + Sync + Serialize + DeserializeOwned;

    #[doc(hidden)]
    const SALTS: Salts;

    /// The hashes that it may have, if its permutations are among these.
    #[doc(hidden)]
    fn candidates(permutations: &[Poseidon2<Native<Self>>]) -> Vec<AnyHash<Native<Self>>>;

    /// The engine keeps a digest as 32 bytes of elements.
    #[doc(hidden)]
    fn to_digests(elements: &[Native<Self>]) -> Vec<Self::Digest>;

    #[doc(hidden)]
    fn to_elements(digests: &[Self::Digest]) -> Vec<Native<Self>>;

    /// `salts` are those of each matrix.
    #[doc(hidden)]
    fn to_path(salts: Vec<Vec<Native<Self>>>, siblings: &[Native<Self>]) -> Self::Proof;

    /// `salts` are those of each query and matrix.
    #[doc(hidden)]
    fn to_pruned_paths(
        salts: Vec<Vec<Vec<Native<Self>>>>,
        siblings: &[Native<Self>],
    ) -> Self::MultiProof;
}

/// The number of salts after each row. Other crates cannot name this, which seals [`StockMmcs`].
#[derive(Debug)]
pub struct Salts(pub(super) usize);

/// A digest of a hash of bytes.
pub trait ByteDigest: Copy {
    fn from_bytes(bytes: [u8; 32]) -> Self;
    fn to_bytes(self) -> [u8; 32];
}

impl ByteDigest for [u8; 32] {
    fn from_bytes(bytes: [u8; 32]) -> Self {
        bytes
    }

    fn to_bytes(self) -> [u8; 32] {
        self
    }
}

impl ByteDigest for [u64; 4] {
    fn from_bytes(bytes: [u8; 32]) -> Self {
        std::array::from_fn(|lane| u64::from_le_bytes(bytes.as_chunks().0[lane]))
    }

    fn to_bytes(self) -> [u8; 32] {
        std::array::from_fn(|byte| self[byte / 8].to_le_bytes()[byte % 8])
    }
}

#[diagnostic::do_not_recommend]
impl<F, W, P, PW, H, C, const N: usize> StockMmcs
    for MerkleTreeMmcs<P, PW, SerializingHasher<H>, C, 2, N>
where
    F: Plonky3Field,
    P: PackedValue<Value = F>,
    PW: PackedValue<Value = W>,
    W: Clone + Sync,
    [W; N]: ByteDigest + Serialize + DeserializeOwned,
    Self: Mmcs<
            F,
            Commitment = MerkleCap<F, [W; N]>,
            Proof = Vec<[W; N]>,
            MultiProof = PrunedMerklePaths<W, N>,
            Error = MerkleTreeError,
        >,
{
    type Val = F;
    type Digest = [W; N];
    type Paths = PrunedMerklePaths<W, N>;

    const SALTS: Salts = Salts(0);

    fn candidates(_: &[Poseidon2<F::Native>]) -> Vec<AnyHash<F::Native>> {
        use ByteHashKind::{Blake3, Keccak256, KeccakSponge, Sha256, Sha256RawNodes};
        let kinds = [KeccakSponge, Keccak256, Blake3, Sha256, Sha256RawNodes];
        kinds.map(|kind| AnyHash::Bytes(ByteHash::new(kind))).into()
    }

    fn to_digests(elements: &[F::Native]) -> Vec<[W; N]> {
        ByteHash::digest_bytes(elements).into_iter().map(ByteDigest::from_bytes).collect()
    }

    fn to_elements(digests: &[[W; N]]) -> Vec<F::Native> {
        ByteHash::digest_elements(&Vec::from_iter(digests.iter().map(|digest| digest.to_bytes())))
    }

    fn to_path(_: Vec<Vec<F::Native>>, siblings: &[F::Native]) -> Vec<[W; N]> {
        Self::to_digests(siblings)
    }

    fn to_pruned_paths(
        _: Vec<Vec<Vec<F::Native>>>,
        siblings: &[F::Native],
    ) -> PrunedMerklePaths<W, N> {
        PrunedMerklePaths { sibling_hashes: Self::to_digests(siblings) }
    }
}

#[diagnostic::do_not_recommend]
impl<F, W, P, PW, H, C, R, const N: usize, const SALTS: usize> StockMmcs
    for MerkleTreeHidingMmcs<P, PW, H, C, R, 2, N, SALTS>
where
    F: Plonky3Field,
    P: PackedValue<Value = F>,
    PW: PackedValue<Value = W>,
    W: Copy + Sync,
    [W; N]: Serialize + DeserializeOwned,
    MerkleTreeMmcs<P, PW, H, C, 2, N>: StockMmcs<Val = F, Digest = [W; N]>,
    Self: Mmcs<
            F,
            Commitment = MerkleCap<F, [W; N]>,
            Proof = (Vec<Vec<F>>, Vec<[W; N]>),
            MultiProof = (Vec<Vec<Vec<F>>>, PrunedMerklePaths<W, N>),
            Error = MerkleTreeError,
        >,
{
    type Val = F;
    type Digest = [W; N];
    type Paths = (Vec<Vec<Vec<F>>>, PrunedMerklePaths<W, N>);

    const SALTS: Salts = Salts(SALTS);

    fn candidates(permutations: &[Poseidon2<F::Native>]) -> Vec<AnyHash<F::Native>> {
        MerkleTreeMmcs::<P, PW, H, C, 2, N>::candidates(permutations)
    }

    fn to_digests(elements: &[F::Native]) -> Vec<[W; N]> {
        MerkleTreeMmcs::<P, PW, H, C, 2, N>::to_digests(elements)
    }

    fn to_elements(digests: &[[W; N]]) -> Vec<F::Native> {
        MerkleTreeMmcs::<P, PW, H, C, 2, N>::to_elements(digests)
    }

    fn to_path(salts: Vec<Vec<F::Native>>, siblings: &[F::Native]) -> Self::Proof {
        (salts.into_iter().map(from_native_vec).collect(), Self::to_digests(siblings))
    }

    fn to_pruned_paths(
        salts: Vec<Vec<Vec<F::Native>>>,
        siblings: &[F::Native],
    ) -> Self::MultiProof {
        let of_query = |salts: Vec<_>| salts.into_iter().map(from_native_vec).collect();
        let paths = PrunedMerklePaths { sibling_hashes: Self::to_digests(siblings) };
        (salts.into_iter().map(of_query).collect(), paths)
    }
}
