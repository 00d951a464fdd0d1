//! The parts of a configuration, each made from a [`Recipe`].

use p3_baby_bear::BabyBear;
use p3_blake3::Blake3;
use p3_challenger::{
    DuplexChallenger, HashChallenger, SerializingChallenger32, SerializingChallenger64,
};
use p3_commit::{ExtensionMmcs, Mmcs};
use p3_dft::Radix2Bowers;
use p3_field::extension::{CubicTrinomialExtensionField, QuinticTrinomialExtensionField};
use p3_field::{Field, PrimeField32};
use p3_fri::{FriParameters, HidingFriPcs, TwoAdicFriPcs};
use p3_goldilocks::{Goldilocks, Poseidon2Goldilocks, default_goldilocks_poseidon2_12};
use p3_keccak::{Keccak256Hash, KeccakF};
use p3_koala_bear::{
    KoalaBear, Poseidon2KoalaBear, default_koalabear_poseidon2_16, default_koalabear_poseidon2_24,
};
use p3_merkle_tree::{MerkleTreeHidingMmcs, MerkleTreeMmcs};
use p3_sha256::{Sha256, Sha256Compress};
use p3_symmetric::{
    CompressionFunctionFromHasher, CryptographicHasher, CryptographicPermutation,
    PaddingFreeSponge, PseudoCompressionFunction, SerializingHasher, TruncatedPermutation,
};
use provium::{ByteHashKind, Device, Result};
use provium_plonky3::chacha20::ChaCha12Rng;
use provium_plonky3::{Generators, Plonky3Extension, Plonky3Field, RoundConstants, StockMmcs};
use rand::SeedableRng;
use rand::rngs::{SmallRng, StdRng};

use crate::random::settings::Settings;

/// All of a configuration that is not in its type.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub settings: Settings,
    /// That of an [`AnyHash`].
    pub hash: ByteHashKind,
    /// What a challenger of bytes starts with.
    pub prefix: Vec<u8>,
    pub random_codewords: usize,
    /// That of the salts. The masks have the next.
    pub seed: u64,
}

impl Recipe {
    /// The generators that the stock scheme has, where FRI's tree is a clone of the other.
    fn generators(&self) -> Result<Generators> {
        let mut input_salts = ChaCha12Rng::seed_from_u64(self.seed);
        let fri_salts = ChaCha12Rng::from_rng(&mut input_salts);
        Generators::new(ChaCha12Rng::seed_from_u64(self.seed + 1), input_salts, fri_salts)
    }
}

pub trait Part {
    fn make(recipe: &Recipe) -> Self;
}

/// Any of the hashes of bytes, so that Plonky3's provers are compiled once for them all. Plonky3's own
/// code does the hashing.
#[derive(Clone, Copy)]
pub struct AnyHash(ByteHashKind);

impl CryptographicHasher<u8, [u8; 32]> for AnyHash {
    fn hash_iter<I: IntoIterator<Item = u8>>(&self, input: I) -> [u8; 32] {
        self.hash_slice(&Vec::from_iter(input))
    }

    fn hash_slice(&self, bytes: &[u8]) -> [u8; 32] {
        match self.0 {
            ByteHashKind::KeccakSponge => {
                let lane =
                    |bytes: &[u8]| bytes.iter().rfold(0, |high, &low| high << 8 | low as u64);
                let lanes: [u64; 4] =
                    KeccakSponge::new(KeccakF).hash_iter(bytes.chunks(8).map(lane));
                std::array::from_fn(|byte| lanes[byte / 8].to_le_bytes()[byte % 8])
            }
            ByteHashKind::Keccak256 => Keccak256Hash.hash_slice(bytes),
            ByteHashKind::Blake3 => Blake3.hash_slice(bytes),
            _ => Sha256.hash_slice(bytes),
        }
    }
}

impl PseudoCompressionFunction<[u8; 32], 2> for AnyHash {
    fn compress(&self, children: [[u8; 32]; 2]) -> [u8; 32] {
        match self.0 {
            ByteHashKind::Sha256RawNodes => Sha256Compress.compress(children),
            _ => self.hash_slice(children.as_flattened()),
        }
    }
}

pub type Cubic = CubicTrinomialExtensionField<Goldilocks>;
pub type Quintic = QuinticTrinomialExtensionField<KoalaBear>;

pub type KeccakSponge = PaddingFreeSponge<KeccakF, 25, 17, 4>;

pub type ByteTree<F> = MerkleTreeMmcs<F, u8, SerializingHasher<AnyHash>, AnyHash, 2, 32>;
pub type SaltedByteTree<F, const SALTS: usize> =
    MerkleTreeHidingMmcs<F, u8, SerializingHasher<AnyHash>, AnyHash, StdRng, 2, 32, SALTS>;
pub type ByteChallenger32<F, H = AnyHash> = SerializingChallenger32<F, HashChallenger<u8, H, 32>>;
pub type ByteChallenger64<H = AnyHash> =
    SerializingChallenger64<Goldilocks, HashChallenger<u8, H, 32>>;

/// Rows of width 24 and nodes of width 16.
pub type KoalaBearTree = MerkleTreeMmcs<
    KoalaBear,
    KoalaBear,
    PaddingFreeSponge<Poseidon2KoalaBear<24>, 24, 16, 8>,
    TruncatedPermutation<Poseidon2KoalaBear<16>, 2, 8, 16>,
    2,
    8,
>;
pub type KoalaBearDuplex = DuplexChallenger<KoalaBear, Poseidon2KoalaBear<24>, 24, 16>;

type FriTree<M, EF> = ExtensionMmcs<<M as StockMmcs>::Val, EF, M>;
pub type Plain<M, EF> = TwoAdicFriPcs<<M as StockMmcs>::Val, Radix2Bowers, M, FriTree<M, EF>>;
pub type Hiding<M, EF> =
    HidingFriPcs<<M as StockMmcs>::Val, Radix2Bowers, M, FriTree<M, EF>, StdRng>;

macro_rules! parts {
    ($([$($generics:tt)*] $part:ty = |$recipe:pat_param| $value:expr;)*) => {$(
        impl<$($generics)*> Part for $part {
            fn make($recipe: &Recipe) -> Self {
                $value
            }
        }
    )*};
}

parts! {
    [] AnyHash = |recipe| Self(recipe.hash);
    [] Keccak256Hash = |_| Self;
    [] KeccakF = |_| Self;
    [] Sha256 = |_| Self;
    [] Sha256Compress = |_| Self;
    [] Poseidon2KoalaBear<16> = |_| default_koalabear_poseidon2_16();
    [] Poseidon2KoalaBear<24> = |_| default_koalabear_poseidon2_24();
    [] Poseidon2Goldilocks<8> = |_| Self::new_from_rng_128(&mut SmallRng::seed_from_u64(1));
    [] Poseidon2Goldilocks<12> = |_| default_goldilocks_poseidon2_12();
    [H: Part] SerializingHasher<H> = |recipe| Self::new(H::make(recipe));
    [H: Part, const N: usize] CompressionFunctionFromHasher<H, 2, N> =
        |recipe| Self::new(H::make(recipe));
    [P: Part, const WIDTH: usize, const RATE: usize, const N: usize]
        PaddingFreeSponge<P, WIDTH, RATE, N> = |recipe| Self::new(P::make(recipe));
    [P: Part, const N: usize, const WIDTH: usize]
        TruncatedPermutation<P, 2, N, WIDTH> = |recipe| Self::new(P::make(recipe));
    [P, PW, H: Part, C: Part, const N: usize] MerkleTreeMmcs<P, PW, H, C, 2, N> =
        |recipe| Self::new(H::make(recipe), C::make(recipe), recipe.settings.cap_height);
    [P, PW, H: Part, C: Part, const N: usize, const SALTS: usize]
        MerkleTreeHidingMmcs<P, PW, H, C, StdRng, 2, N, SALTS> = |recipe| {
            let rng = StdRng::seed_from_u64(recipe.seed);
            Self::new(H::make(recipe), C::make(recipe), recipe.settings.cap_height, rng)
        };
    [F: PrimeField32, H: Part + CryptographicHasher<u8, [u8; 32]>] ByteChallenger32<F, H> =
        |recipe| Self::from_hasher(recipe.prefix.clone(), H::make(recipe));
    [H: Part + CryptographicHasher<u8, [u8; 32]>] ByteChallenger64<H> =
        |recipe| Self::from_hasher(recipe.prefix.clone(), H::make(recipe));
    [F: Field, P: Part + CryptographicPermutation<[F; WIDTH]>, const WIDTH: usize, const RATE: usize]
        DuplexChallenger<F, P, WIDTH, RATE> = |recipe| Self::new(P::make(recipe));
}

/// A field, with the round constants of its permutations above that are not Plonky3's defaults.
pub trait Constants: Plonky3Field {
    fn constants() -> Result<Vec<RoundConstants<Self>>> {
        Ok(Vec::new())
    }
}

impl Constants for BabyBear {}
impl Constants for KoalaBear {}

impl Constants for Goldilocks {
    fn constants() -> Result<Vec<RoundConstants<Self>>> {
        Ok(vec![RoundConstants::new_from_rng_128::<8>(&mut SmallRng::seed_from_u64(1))?])
    }
}

/// One of Plonky3's commitment schemes, and Provium's in its place.
pub trait Scheme {
    type Val;
    type Challenge;
    type Ours;

    const HIDES: bool;

    fn stock(recipe: &Recipe) -> Self;
    fn ours(device: &Device, recipe: &Recipe) -> Result<Self::Ours>;
}

pub fn trees<F: Field, EF, M: Part + Mmcs<F>>(
    recipe: &Recipe,
) -> (M, FriParameters<ExtensionMmcs<F, EF, M>>) {
    let tree = M::make(recipe);
    let fri = recipe.settings.fri(ExtensionMmcs::new(tree.clone()));
    (tree, fri)
}

impl<F: Constants, EF: Plonky3Extension<F>, M: Part + StockMmcs<Val = F>> Scheme
    for TwoAdicFriPcs<F, Radix2Bowers, M, ExtensionMmcs<F, EF, M>>
{
    type Val = F;
    type Challenge = EF;
    type Ours = provium_plonky3::FriPcs<M, ExtensionMmcs<F, EF, M>>;

    const HIDES: bool = false;

    fn stock(recipe: &Recipe) -> Self {
        let (tree, fri) = trees(recipe);
        Self::new(Radix2Bowers, tree, fri)
    }

    fn ours(device: &Device, recipe: &Recipe) -> Result<Self::Ours> {
        let (tree, fri) = trees(recipe);
        let pcs = Self::Ours::with_constants(device.clone(), tree, fri, &F::constants()?)?;
        Ok(pcs.with_generators(recipe.generators()?))
    }
}

impl<F: Constants, EF: Plonky3Extension<F>, M: Part + StockMmcs<Val = F>> Scheme
    for HidingFriPcs<F, Radix2Bowers, M, ExtensionMmcs<F, EF, M>, StdRng>
{
    type Val = F;
    type Challenge = EF;
    type Ours = provium_plonky3::HidingFriPcs<M, ExtensionMmcs<F, EF, M>>;

    const HIDES: bool = true;

    fn stock(recipe: &Recipe) -> Self {
        let (tree, fri) = trees(recipe);
        let rng = StdRng::seed_from_u64(recipe.seed + 1);
        Self::new(Radix2Bowers, tree, fri, recipe.random_codewords, rng)
    }

    fn ours(device: &Device, recipe: &Recipe) -> Result<Self::Ours> {
        let (tree, fri) = trees(recipe);
        let codewords = recipe.random_codewords;
        let pcs =
            Self::Ours::with_constants(device.clone(), tree, fri, codewords, &F::constants()?)?;
        Ok(pcs.with_generators(recipe.generators()?))
    }
}
