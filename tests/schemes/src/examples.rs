//! The configuration of each example of `p3-keccak-air` and `p3-poseidon2-air` that is not over
//! Mersenne-31, with its types, parameters and seeds.

use p3_baby_bear::BabyBear;
use p3_challenger::DuplexChallenger;
use p3_field::Field;
use p3_field::extension::BinomialExtensionField as Binomial;
use p3_fri::FriParameters;
use p3_goldilocks::{Goldilocks, Poseidon2Goldilocks};
use p3_keccak::{Keccak256Hash, VECTOR_LEN};
use p3_koala_bear::KoalaBear;
use p3_merkle_tree::{MerkleTreeHidingMmcs, MerkleTreeMmcs};
use p3_sha256::{Sha256, Sha256Compress};
use p3_symmetric::{
    CompressionFunctionFromHasher, PaddingFreeSponge, SerializingHasher, TruncatedPermutation,
};
use provium::ByteHashKind;
use provium_harness::{Target, Trial};
use rand::rngs::StdRng;

use crate::parts::{ByteChallenger32, ByteChallenger64, Hiding, KeccakSponge, Plain, Recipe};
use crate::provers::{Case, Provers};
use crate::random::Plan;
use crate::random::settings::Settings;

type ShaTree<F, Nodes = CompressionFunctionFromHasher<Sha256, 2, 32>> =
    MerkleTreeMmcs<F, u8, SerializingHasher<Sha256>, Nodes, 2, 32>;

type Rows = SerializingHasher<KeccakSponge>;
type Nodes = CompressionFunctionFromHasher<KeccakSponge, 2, 4>;
type KeccakTree<F> = MerkleTreeMmcs<[F; VECTOR_LEN], [u64; VECTOR_LEN], Rows, Nodes, 2, 4>;
type SaltedTree =
    MerkleTreeHidingMmcs<[BabyBear; VECTOR_LEN], [u64; VECTOR_LEN], Rows, Nodes, StdRng, 2, 4, 4>;

type Permutation = Poseidon2Goldilocks<8>;
type Poseidon2Tree = MerkleTreeMmcs<
    <Goldilocks as Field>::Packing,
    <Goldilocks as Field>::Packing,
    PaddingFreeSponge<Permutation, 8, 4, 4>,
    TruncatedPermutation<Permutation, 2, 4, 8>,
    2,
    4,
>;

configuration!(
    baby_bear_sha256,
    Plain<ShaTree<BabyBear>, Binomial<BabyBear, 4>>,
    ByteChallenger32<BabyBear, Sha256>
);
configuration!(
    baby_bear_sha256_compress,
    Plain<ShaTree<BabyBear, Sha256Compress>, Binomial<BabyBear, 4>>,
    ByteChallenger32<BabyBear, Sha256>
);
configuration!(
    goldilocks_keccak,
    Plain<KeccakTree<Goldilocks>, Binomial<Goldilocks, 2>>,
    ByteChallenger64<Keccak256Hash>
);
configuration!(
    goldilocks_poseidon2,
    Plain<Poseidon2Tree, Binomial<Goldilocks, 2>>,
    DuplexChallenger<Goldilocks, Permutation, 8, 4>
);
configuration!(
    goldilocks_sha256,
    Plain<ShaTree<Goldilocks>, Binomial<Goldilocks, 2>>,
    ByteChallenger64<Sha256>
);
configuration!(
    baby_bear_keccak_zk,
    Hiding<SaltedTree, Binomial<BabyBear, 4>>,
    ByteChallenger32<BabyBear, Keccak256Hash>
);
configuration!(
    koala_bear_keccak,
    Plain<KeccakTree<KoalaBear>, Binomial<KoalaBear, 4>>,
    ByteChallenger32<KoalaBear, Keccak256Hash>
);

pub fn trials() -> Vec<Trial> {
    vec![
        trial("prove_baby_bear_sha256", baby_bear_sha256::PROVERS, 3),
        trial("prove_baby_bear_sha256_compress", baby_bear_sha256_compress::PROVERS, 3),
        trial("prove_goldilocks_keccak", goldilocks_keccak::PROVERS, 3),
        trial("prove_goldilocks_poseidon2", goldilocks_poseidon2::PROVERS, 0),
        trial("prove_goldilocks_sha256", goldilocks_sha256::PROVERS, 3),
        trial("prove_poseidon2_baby_bear_keccak_zk", baby_bear_keccak_zk::PROVERS, 0),
        trial("prove_poseidon2_koala_bear_keccak", koala_bear_keccak::PROVERS, 3),
    ]
}

fn trial(name: &str, provers: Provers, cap_height: usize) -> Trial {
    let fri = match provers.hides {
        true => FriParameters::new_benchmark_zk(()),
        false => FriParameters::new_benchmark(()),
    };
    let (batch, commit) = (fri.batch_proof_of_work_bits, fri.commit_proof_of_work_bits);
    let settings = Settings {
        log_blowup: fri.log_blowup,
        log_final_poly_len: fri.log_final_poly_len,
        max_log_arity: fri.max_log_arity,
        cap_height,
        queries: fri.num_queries,
        grinding: [0, 0, batch, commit, fri.query_proof_of_work_bits],
    };
    let hash = ByteHashKind::Sha256;
    let recipe = Recipe { settings, hash, prefix: Vec::new(), random_codewords: 4, seed: 1 };
    Trial::new(format!("schemes/examples/{name}"), &[Target::Cpu, Target::Cuda], move |rig| {
        let case = Case { recipe: recipe.clone(), plans: vec![Plan::small(8)], seed: rig.seed() };
        provers.single.compare(&rig.device()?, &case)
    })
}
