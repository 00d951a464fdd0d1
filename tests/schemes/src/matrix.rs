//! Each hash with each kind of extension field, and with and without masks and salts.
//!
//! The suites have Poseidon2 with the usual extension fields, and [`hiding`](crate::hiding) has the hashes
//! of bytes with one of them.

use p3_baby_bear::BabyBear;
use p3_challenger::DuplexChallenger;
use p3_field::extension::BinomialExtensionField as Binomial;
use p3_goldilocks::{Goldilocks, Poseidon2Goldilocks};
use p3_koala_bear::KoalaBear;
use p3_merkle_tree::{MerkleTreeHidingMmcs, MerkleTreeMmcs};
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use provium_harness::Trial;
use rand::rngs::StdRng;

use crate::cases::{with_byte_hashes, with_poseidon2};
use crate::parts::{
    ByteChallenger32, ByteChallenger64, ByteTree, Cubic, Hiding, KoalaBearDuplex, KoalaBearTree,
    Plain, Quintic, SaltedByteTree,
};

type Rows = PaddingFreeSponge<Poseidon2Goldilocks<12>, 12, 8, 4>;
type Nodes = TruncatedPermutation<Poseidon2Goldilocks<12>, 2, 4, 12>;
type WideTree = MerkleTreeMmcs<Goldilocks, Goldilocks, Rows, Nodes, 2, 4>;
type SaltedWideTree = MerkleTreeHidingMmcs<Goldilocks, Goldilocks, Rows, Nodes, StdRng, 2, 4, 2>;
type WideDuplex = DuplexChallenger<Goldilocks, Poseidon2Goldilocks<12>, 12, 8>;

type BabyBearBytes = ByteChallenger32<BabyBear>;
type KoalaBearBytes = ByteChallenger32<KoalaBear>;
type Salted<F> = SaltedByteTree<F, 3>;

configuration!(bytes_5, Plain<ByteTree<BabyBear>, Binomial<BabyBear, 5>>, BabyBearBytes, batches);
configuration!(bytes_8, Hiding<Salted<BabyBear>, Binomial<BabyBear, 8>>, BabyBearBytes, batches);
configuration!(bytes_quintic, Plain<Salted<KoalaBear>, Quintic>, KoalaBearBytes, batches);
configuration!(bytes_cubic, Hiding<ByteTree<Goldilocks>, Cubic>, ByteChallenger64, batches);
configuration!(poseidon2_5, Hiding<SaltedWideTree, Binomial<Goldilocks, 5>>, WideDuplex, batches);
configuration!(poseidon2_8, Plain<KoalaBearTree, Binomial<KoalaBear, 8>>, KoalaBearDuplex, batches);
configuration!(poseidon2_quintic, Hiding<KoalaBearTree, Quintic>, KoalaBearDuplex, batches);
configuration!(poseidon2_cubic, Plain<WideTree, Cubic>, WideDuplex, batches);

pub fn trials() -> Vec<Trial> {
    [
        with_byte_hashes("babybear-5", bytes_5::PROVERS),
        with_byte_hashes("babybear-8/masks-and-salts", bytes_8::PROVERS),
        with_byte_hashes("koalabear-5/salts", bytes_quintic::PROVERS),
        with_byte_hashes("goldilocks-3/masks", bytes_cubic::PROVERS),
        with_poseidon2("goldilocks-5/masks-and-salts", poseidon2_5::PROVERS),
        with_poseidon2("koalabear-8", poseidon2_8::PROVERS),
        with_poseidon2("koalabear-5/masks", poseidon2_quintic::PROVERS),
        with_poseidon2("goldilocks-3", poseidon2_cubic::PROVERS),
    ]
    .concat()
}
