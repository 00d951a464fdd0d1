//! The demo's five configurations, which the benchmarks time too.

use p3_baby_bear::BabyBear;
use p3_challenger::{
    DuplexChallenger, HashChallenger, SerializingChallenger32, SerializingChallenger64,
};
use p3_commit::ExtensionMmcs;
use p3_field::Field;
use p3_field::extension::{
    BinomialExtensionField, CubicTrinomialExtensionField, QuinticTrinomialExtensionField,
};
use p3_fri::FriParameters;
use p3_goldilocks::Goldilocks;
use p3_keccak::{Keccak256Hash, KeccakF, VECTOR_LEN};
use p3_koala_bear::{KoalaBear, Poseidon2KoalaBear, default_koalabear_poseidon2_16};
use p3_merkle_tree::{MerkleTreeHidingMmcs, MerkleTreeMmcs};
use p3_symmetric::{
    CompressionFunctionFromHasher, PaddingFreeSponge, SerializingHasher, TruncatedPermutation,
};
use p3_uni_stark::StarkConfig;
use provium::{Device, Result};
use provium_plonky3::chacha20::ChaCha12Rng;
use provium_plonky3::{FriPcs, Generators, HidingFriPcs, Pcs};
use rand::SeedableRng;
use rand::rngs::StdRng;

type ByteTree<F, H> =
    MerkleTreeMmcs<F, u8, SerializingHasher<H>, CompressionFunctionFromHasher<H, 2, 32>, 2, 32>;
type ByteChallenger<F, H> = SerializingChallenger32<F, HashChallenger<u8, H, 32>>;

type KeccakSponge = PaddingFreeSponge<KeccakF, 25, 17, 4>;
type KeccakRows = SerializingHasher<KeccakSponge>;
type KeccakNodes = CompressionFunctionFromHasher<KeccakSponge, 2, 4>;

const KECCAK_SPONGE: KeccakSponge = KeccakSponge::new(KeccakF);

/// KoalaBear with degree 4, and Poseidon2.
pub mod poseidon2 {
    use super::*;

    type Challenge = BinomialExtensionField<KoalaBear, 4>;
    type Permutation = Poseidon2KoalaBear<16>;
    type Sponge = PaddingFreeSponge<Permutation, 16, 8, 8>;
    type Compression = TruncatedPermutation<Permutation, 2, 8, 16>;
    type Packing = <KoalaBear as Field>::Packing;
    pub type Tree = MerkleTreeMmcs<Packing, Packing, Sponge, Compression, 2, 8>;
    pub type FriTree = ExtensionMmcs<KoalaBear, Challenge, Tree>;
    pub type With<P> = StarkConfig<P, Challenge, DuplexChallenger<KoalaBear, Permutation, 16, 8>>;

    /// The configuration around the commitment scheme that `pcs` makes.
    pub fn around<P: Clone>(
        pcs: impl FnOnce(Tree, FriParameters<FriTree>) -> Result<P>,
    ) -> Result<With<P>> {
        let fri = FriParameters::new_benchmark(FriTree::new(tree()));
        let challenger = DuplexChallenger::new(default_koalabear_poseidon2_16());
        Ok(StarkConfig::new(pcs(tree(), fri)?, challenger))
    }

    pub fn tree() -> Tree {
        let permutation = default_koalabear_poseidon2_16();
        Tree::new(Sponge::new(permutation.clone()), Compression::new(permutation), 0)
    }

    pub fn config(device: Device) -> Result<With<Pcs<Tree>>> {
        around(|tree, fri| Pcs::new(device, tree, fri))
    }
}

/// KoalaBear with degree 4, and the Keccak sponge, as in Plonky3's own benchmarks.
pub mod keccak {
    use super::*;

    type Challenge = BinomialExtensionField<KoalaBear, 4>;
    pub type Tree =
        MerkleTreeMmcs<[KoalaBear; VECTOR_LEN], [u64; VECTOR_LEN], KeccakRows, KeccakNodes, 2, 4>;
    pub type FriTree = ExtensionMmcs<KoalaBear, Challenge, Tree>;
    pub type With<P> = StarkConfig<P, Challenge, ByteChallenger<KoalaBear, Keccak256Hash>>;

    /// The configuration around the commitment scheme that `pcs` makes.
    pub fn around<P: Clone>(
        pcs: impl FnOnce(Tree, FriParameters<FriTree>) -> Result<P>,
    ) -> Result<With<P>> {
        let tree = Tree::new(KeccakRows::new(KECCAK_SPONGE), KeccakNodes::new(KECCAK_SPONGE), 3);
        let fri = FriParameters::new_benchmark_high_arity(FriTree::new(tree.clone()));
        Ok(StarkConfig::new(pcs(tree, fri)?, ByteChallenger::from_hasher(vec![], Keccak256Hash)))
    }

    pub fn config(device: Device) -> Result<With<FriPcs<Tree, FriTree>>> {
        around(|tree, fri| FriPcs::new(device, tree, fri))
    }
}

/// KoalaBear with degree 5, and BLAKE3.
pub mod blake3 {
    use p3_blake3::Blake3;

    use super::*;

    type Challenge = QuinticTrinomialExtensionField<KoalaBear>;
    type Tree = ByteTree<KoalaBear, Blake3>;
    type Scheme = FriPcs<Tree, ExtensionMmcs<KoalaBear, Challenge, Tree>>;
    type Config = StarkConfig<Scheme, Challenge, ByteChallenger<KoalaBear, Blake3>>;

    pub fn config(device: Device) -> Result<Config> {
        let nodes = CompressionFunctionFromHasher::new(Blake3);
        let tree = Tree::new(SerializingHasher::new(Blake3), nodes, 0);
        let fri = FriParameters::new_benchmark(ExtensionMmcs::new(tree.clone()));
        Ok(Config::new(
            Scheme::new(device, tree, fri)?,
            ByteChallenger::from_hasher(vec![], Blake3),
        ))
    }
}

/// Goldilocks with degree 3, and SHA-256.
pub mod sha256 {
    use p3_sha256::Sha256;

    use super::*;

    type Challenge = CubicTrinomialExtensionField<Goldilocks>;
    type Tree = ByteTree<Goldilocks, Sha256>;
    type Scheme = FriPcs<Tree, ExtensionMmcs<Goldilocks, Challenge, Tree>>;
    type Challenger = SerializingChallenger64<Goldilocks, HashChallenger<u8, Sha256, 32>>;
    type Config = StarkConfig<Scheme, Challenge, Challenger>;

    pub fn config(device: Device) -> Result<Config> {
        let nodes = CompressionFunctionFromHasher::new(Sha256);
        let tree = Tree::new(SerializingHasher::new(Sha256), nodes, 0);
        let fri = FriParameters::new_benchmark(ExtensionMmcs::new(tree.clone()));
        Ok(Config::new(Scheme::new(device, tree, fri)?, Challenger::from_hasher(vec![], Sha256)))
    }
}

/// BabyBear with degree 4, and the salted Keccak sponge, with the fixed seeds of Plonky3's example.
pub mod hiding {
    use super::*;

    type Challenge = BinomialExtensionField<BabyBear, 4>;
    type Tree = MerkleTreeHidingMmcs<
        [BabyBear; VECTOR_LEN],
        [u64; VECTOR_LEN],
        KeccakRows,
        KeccakNodes,
        StdRng,
        2,
        4,
        4,
    >;
    type Scheme = HidingFriPcs<Tree, ExtensionMmcs<BabyBear, Challenge, Tree>>;
    type Config = StarkConfig<Scheme, Challenge, ByteChallenger<BabyBear, Keccak256Hash>>;

    pub fn config(device: Device) -> Result<Config> {
        let nodes = KeccakNodes::new(KECCAK_SPONGE);
        let tree = Tree::new(KeccakRows::new(KECCAK_SPONGE), nodes, 0, StdRng::seed_from_u64(1));
        let fri = FriParameters::new_benchmark_zk(ExtensionMmcs::new(tree.clone()));
        let mut input_salts = ChaCha12Rng::seed_from_u64(1);
        let fri_salts = ChaCha12Rng::from_rng(&mut input_salts);
        let generators = Generators::new(ChaCha12Rng::seed_from_u64(2), input_salts, fri_salts)?;
        let scheme = Scheme::new(device, tree, fri, 4)?.with_generators(generators);
        Ok(Config::new(scheme, ByteChallenger::from_hasher(vec![], Keccak256Hash)))
    }
}
