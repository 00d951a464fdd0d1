//! One configuration for each field, around any commitment scheme.

use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_field::extension::BinomialExtensionField;
use p3_fri::FriParameters;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::StarkConfig;

use crate::random::{Random, draw};

/// The parameters of a configuration.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub log_blowup: usize,
    pub log_final_poly_len: usize,
    pub max_log_arity: usize,
    pub cap_height: usize,
    pub queries: usize,
    /// For the lookups, the out-of-domain point, the batching, each folding and the queries.
    pub grinding: [usize; 5],
}

impl Settings {
    pub const PLAIN: Self = Self {
        log_blowup: 1,
        log_final_poly_len: 0,
        max_log_arity: 1,
        cap_height: 0,
        queries: 12,
        grinding: [0; 5],
    };

    /// Settings for traces of 2^`log_rows` rows at least.
    pub fn random(random: &mut Random, log_rows: usize) -> Self {
        Self {
            log_blowup: draw(random, 1..=3),
            log_final_poly_len: draw(random, 0..=log_rows.saturating_sub(1).min(5)),
            max_log_arity: draw(random, 1..=4),
            cap_height: draw(random, 0..=4),
            queries: draw(random, 1..=20),
            grinding: [(); 5].map(|()| draw(random, 0..=1) * draw(random, 1..=5)),
        }
    }
}

macro_rules! configuration {
    ($module:ident, $field:ty, $degree:literal, $permutation:ty = $default:path, $width:literal) => {
        pub mod $module {
            use super::*;

            pub type F = $field;
            pub type Challenge = BinomialExtensionField<F, $degree>;
            type Packing = <F as p3_field::Field>::Packing;
            const RATE: usize = $width / 2;
            type Sponge = PaddingFreeSponge<$permutation, $width, RATE, RATE>;
            type Compression = TruncatedPermutation<$permutation, 2, RATE, $width>;
            pub type Tree = MerkleTreeMmcs<Packing, Packing, Sponge, Compression, 2, RATE>;
            pub type FriTree = ExtensionMmcs<F, Challenge, Tree>;
            pub type Challenger = DuplexChallenger<F, $permutation, $width, RATE>;
            pub type Config<P> = StarkConfig<P, Challenge, Challenger>;

            /// What a commitment scheme is made of.
            pub fn scheme(settings: Settings) -> (Tree, FriParameters<FriTree>) {
                let sponge = Sponge::new($default());
                let tree = Tree::new(sponge, Compression::new($default()), settings.cap_height);
                let fri = FriParameters {
                    log_blowup: settings.log_blowup,
                    log_final_poly_len: settings.log_final_poly_len,
                    max_log_arity: settings.max_log_arity,
                    num_queries: settings.queries,
                    batch_proof_of_work_bits: settings.grinding[2],
                    commit_proof_of_work_bits: settings.grinding[3],
                    query_proof_of_work_bits: settings.grinding[4],
                    mmcs: FriTree::new(tree.clone()),
                };
                (tree, fri)
            }

            pub fn around<P: Clone>(pcs: P, settings: Settings) -> Config<P> {
                StarkConfig::new(pcs, Challenger::new($default()))
                    .with_lookup_proof_of_work_bits(settings.grinding[0])
                    .with_ood_proof_of_work_bits(settings.grinding[1])
            }
        }
    };
}

configuration!(
    babybear,
    p3_baby_bear::BabyBear,
    4,
    p3_baby_bear::Poseidon2BabyBear<16> = p3_baby_bear::default_babybear_poseidon2_16,
    16
);
configuration!(
    koalabear,
    p3_koala_bear::KoalaBear,
    4,
    p3_koala_bear::Poseidon2KoalaBear<16> = p3_koala_bear::default_koalabear_poseidon2_16,
    16
);
configuration!(
    goldilocks,
    p3_goldilocks::Goldilocks,
    2,
    p3_goldilocks::Poseidon2Goldilocks<8> = p3_goldilocks::default_goldilocks_poseidon2_8,
    8
);
