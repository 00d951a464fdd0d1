//! One configuration for each field, around any commitment scheme.

use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_field::extension::BinomialExtensionField;
use p3_fri::FriParameters;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::StarkConfig;

pub use crate::random::settings::Settings;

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
                let fri = settings.fri(FriTree::new(tree.clone()));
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
