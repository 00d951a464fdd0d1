//! Three stock configurations, and seeded data for them.

use p3_baby_bear::{BabyBear, Poseidon2BabyBear, default_babybear_poseidon2_16};
use p3_challenger::{CanObserve, DuplexChallenger};
use p3_commit::{ExtensionMmcs, Mmcs};
use p3_field::Field;
use p3_fri::FriParameters;
use p3_goldilocks::default_goldilocks_poseidon2_8;
use p3_koala_bear::{Poseidon2KoalaBear, default_koalabear_poseidon2_16};
use p3_matrix::dense::RowMajorMatrix;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_poseidon2::ExternalLayerConstants;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use provium_plonky3::{Duplex, Plonky3Field, Poseidon2Mmcs, RoundConstants};
use provium_stock::configurations::{goldilocks, koalabear};
use provium_stock::openings::{self, Open, WideChallenger, WideTree};
use provium_testkit::{SplitMix64, edge_values};

pub type Val<S> = <<S as Setup>::Mmcs as Poseidon2Mmcs>::Val;
pub type Challenge<S> = <Val<S> as Plonky3Field>::Challenge;
pub type FriMmcs<S> = ExtensionMmcs<Val<S>, Challenge<S>, <S as Setup>::Mmcs>;
pub type Cap<S> = <<S as Setup>::Mmcs as Mmcs<Val<S>>>::Commitment;
type OpenStock<S> = Open<Val<S>, Challenge<S>, <S as Setup>::Mmcs, <S as Setup>::Challenger>;

pub trait Setup: Sized + 'static {
    const NAME: &'static str;
    const OPEN_STOCK: OpenStock<Self>;
    type Mmcs: Poseidon2Mmcs;
    type Challenger: Duplex<Val<Self>> + CanObserve<Cap<Self>>;

    fn mmcs(cap_height: usize) -> Self::Mmcs;

    /// With `is_known`, its permutation is one that the scheme has the constants of.
    fn challenger(is_known: bool) -> Self::Challenger;

    fn constants() -> Vec<RoundConstants<Val<Self>>> {
        Vec::new()
    }

    fn fri() -> FriParameters<FriMmcs<Self>> {
        FriParameters::new_testing(ExtensionMmcs::new(Self::mmcs(0)), 0)
    }
}

pub type Tree<
    F,
    Rows,
    Nodes,
    const WIDTH: usize,
    const RATE: usize,
    const N: usize,
    const PAIR: usize,
> = MerkleTreeMmcs<
    <F as Field>::Packing,
    <F as Field>::Packing,
    PaddingFreeSponge<Rows, WIDTH, RATE, N>,
    TruncatedPermutation<Nodes, 2, N, PAIR>,
    2,
    N,
>;

/// The default width 16 throughout.
pub struct Narrow;

impl Setup for Narrow {
    const NAME: &'static str = "koalabear-16";
    const OPEN_STOCK: OpenStock<Self> = openings::koalabear_16;
    type Mmcs = koalabear::Tree;
    type Challenger = koalabear::Challenger;

    fn mmcs(cap_height: usize) -> Self::Mmcs {
        let new = default_koalabear_poseidon2_16;
        MerkleTreeMmcs::new(
            PaddingFreeSponge::new(new()),
            TruncatedPermutation::new(new()),
            cap_height,
        )
    }

    fn challenger(is_known: bool) -> Self::Challenger {
        let (external, internal) = constants(1, 20);
        let other = Poseidon2KoalaBear::new(external, internal);
        DuplexChallenger::new(if is_known { default_koalabear_poseidon2_16() } else { other })
    }
}

/// Width 24 with constants of its own for the rows and the challenger.
pub struct Wide;

fn wide(seed: u64) -> Poseidon2BabyBear<24> {
    let (external, internal) = constants(seed, 21);
    Poseidon2BabyBear::new(external, internal)
}

impl Setup for Wide {
    const NAME: &'static str = "babybear-24";
    const OPEN_STOCK: OpenStock<Self> = openings::babybear_24;
    type Mmcs = WideTree;
    type Challenger = WideChallenger;

    fn mmcs(cap_height: usize) -> Self::Mmcs {
        let nodes = TruncatedPermutation::new(default_babybear_poseidon2_16());
        MerkleTreeMmcs::new(PaddingFreeSponge::new(wide(1)), nodes, cap_height)
    }

    fn challenger(is_known: bool) -> Self::Challenger {
        DuplexChallenger::new(wide(is_known.into()))
    }

    fn constants() -> Vec<RoundConstants<BabyBear>> {
        let (external, internal) = constants::<_, 24>(1, 21);
        RoundConstants::new(&external, &internal).into_iter().collect()
    }
}

/// Goldilocks.
pub struct Word;

impl Setup for Word {
    const NAME: &'static str = "goldilocks-8";
    const OPEN_STOCK: OpenStock<Self> = openings::goldilocks_8;
    type Mmcs = goldilocks::Tree;
    type Challenger = goldilocks::Challenger;

    fn mmcs(cap_height: usize) -> Self::Mmcs {
        let new = default_goldilocks_poseidon2_8;
        MerkleTreeMmcs::new(
            PaddingFreeSponge::new(new()),
            TruncatedPermutation::new(new()),
            cap_height,
        )
    }

    fn challenger(_: bool) -> Self::Challenger {
        DuplexChallenger::new(default_goldilocks_poseidon2_8())
    }
}

pub fn constants<F: Plonky3Field, const WIDTH: usize>(
    seed: u64,
    partial_rounds: usize,
) -> (ExternalLayerConstants<F, WIDTH>, Vec<F>) {
    let mut random = SplitMix64(seed);
    let mut element = || F::from_u64(random.draw());
    let mut half = || (0..4).map(|_| std::array::from_fn(|_| element())).collect();
    let external = ExternalLayerConstants::new(half(), half());
    (external, (0..partial_rounds).map(|_| element()).collect())
}

pub fn below(random: &mut SplitMix64, limit: usize) -> usize {
    random.draw() as usize % limit
}

/// Random cells with some edge values, which in Goldilocks include words of p and more.
pub fn matrix<F: Plonky3Field>(
    random: &mut SplitMix64,
    rows: usize,
    columns: usize,
) -> RowMajorMatrix<F> {
    let edges = edge_values::<F::Native>();
    let cell = |_| match random.draw() {
        word if word % 16 == 0 => F::from_native(edges[(word >> 8) as usize % edges.len()]),
        word => F::from_u64(word),
    };
    RowMajorMatrix::new((0..rows * columns).map(cell).collect(), columns)
}

pub fn bytes(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("a proof can be serialised")
}
