//! The AIRs of single proofs, as one type. Each further type would compile Plonky3's provers again.

use std::sync::Arc;

use p3_air::{Air, BaseAir, ExtensionBuilder};
use p3_blake3_air::Blake3Air;
use p3_keccak_air::{KeccakAir, NUM_ROUNDS};
use p3_matrix::dense::RowMajorMatrix;
use p3_poseidon2_air::{Poseidon2Air, RoundConstants};

use crate::provers::Stock;
use crate::random::claims::forward_base_air;
pub use crate::random::claims::{Claim, Linked, Member, instances, parts};
use crate::random::{Plan, Random, RandomAir};

type Poseidon2<F> = Poseidon2Air<F, <F as Stock>::LinearLayers, 16, 7, 1, 4, 13>;

/// An AIR for `p3-uni-stark`.
#[derive(Clone)]
pub enum AnyAir<F: Stock> {
    Keccak,
    Blake3,
    Poseidon2(Arc<Poseidon2<F>>),
    Random(Arc<RandomAir<F>>),
}

pub type Single<F> = Claim<F, AnyAir<F>>;

impl<F: Stock> Single<F> {
    fn of(air: AnyAir<F>, log_rows: usize, trace: RowMajorMatrix<F>) -> Self {
        Self { air, log_rows, trace, public_values: Vec::new() }
    }

    #[inline(never)]
    pub fn keccak(log_rows: usize) -> Self {
        let trace = KeccakAir {}.generate_random_trace_rows((1 << log_rows) / NUM_ROUNDS, 0);
        Self::of(AnyAir::Keccak, log_rows, trace)
    }

    #[inline(never)]
    pub fn blake3(log_rows: usize) -> Self {
        Self::of(
            AnyAir::Blake3,
            log_rows,
            Blake3Air {}.generate_random_trace_rows(1 << log_rows, 0),
        )
    }

    #[inline(never)]
    pub fn poseidon2(log_rows: usize) -> Self {
        use std::array::from_fn;
        let mut random = Random::new(1);
        let mut next = |_| F::from_u64(random.draw());
        let [first, last] = from_fn(|_| from_fn(|_| from_fn(&mut next)));
        let constants = RoundConstants::new(first, from_fn(&mut next), last);
        let inputs = (0..1 << log_rows).map(|_| from_fn(&mut next)).collect();
        let trace = p3_poseidon2_air::generate_trace_rows::<F, F::LinearLayers, 16, 7, 1, 4, 13>(
            inputs, &constants, 0,
        );
        Self::of(AnyAir::Poseidon2(Arc::new(Poseidon2Air::new(constants))), log_rows, trace)
    }

    #[inline(never)]
    pub fn random(plan: Plan, seed: u64) -> Self {
        let (air, trace, public_values) = RandomAir::generate(plan, seed);
        Self { public_values, ..Self::of(AnyAir::Random(Arc::new(air)), plan.log_rows, trace) }
    }
}

impl<F: Stock> AnyAir<F> {
    fn base(&self) -> &dyn BaseAir<F> {
        match self {
            Self::Keccak => &KeccakAir {},
            Self::Blake3 => &Blake3Air {},
            Self::Poseidon2(air) => &**air,
            Self::Random(air) => &**air,
        }
    }
}

forward_base_air!(AnyAir, Stock);

impl<F: Stock, AB: ExtensionBuilder<F = F>> Air<AB> for AnyAir<F> {
    #[inline(never)]
    fn eval(&self, builder: &mut AB) {
        match self {
            Self::Keccak => KeccakAir {}.eval(builder),
            Self::Blake3 => Blake3Air {}.eval(builder),
            Self::Poseidon2(air) => air.eval(builder),
            Self::Random(air) => air.eval(builder),
        }
    }
}
