//! The two AIR types of the tests. Each further type would compile Plonky3's provers again.

use std::borrow::Cow;
use std::sync::Arc;

use p3_air::{Air, BaseAir, ExtensionBuilder};
use p3_batch_stark::StarkInstance;
use p3_blake3_air::Blake3Air;
use p3_keccak_air::{KeccakAir, NUM_ROUNDS};
use p3_lookup::InteractionBuilder;
use p3_matrix::dense::RowMajorMatrix;
use p3_poseidon2_air::{Poseidon2Air, RoundConstants};
use p3_uni_stark::{StarkGenericConfig, Val};

use crate::provers::Stock;
use crate::random::{Plan, Random, RandomAir, draw};

type Poseidon2<F> = Poseidon2Air<F, <F as Stock>::LinearLayers, 16, 7, 1, 4, 13>;

/// An AIR for `p3-uni-stark`.
#[derive(Clone)]
pub enum AnyAir<F: Stock> {
    Keccak,
    Blake3,
    Poseidon2(Arc<Poseidon2<F>>),
    Random(Arc<RandomAir<F>>),
}

/// An AIR for `p3-batch-stark`, with its lookups.
#[derive(Clone)]
pub struct Linked<F>(pub RandomAir<F>);

/// What is proved of one AIR.
#[derive(Clone)]
pub struct Claim<F, A> {
    pub air: A,
    pub log_rows: usize,
    pub trace: RowMajorMatrix<F>,
    pub public_values: Vec<F>,
}

pub type Single<F> = Claim<F, AnyAir<F>>;
pub type Member<F> = Claim<F, Linked<F>>;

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

impl<F: Stock> Member<F> {
    /// A batch in which the AIRs that have lookups also share a bus.
    pub fn batch(plans: &[Plan], seed: u64) -> Vec<Self> {
        let heights = || plans.iter().filter(|plan| plan.lookups > 0).map(|plan| plan.log_rows);
        let period = 1 << heights().min().unwrap_or(0);
        let tallest = heights().max().unwrap_or(0);
        // The first receives what all the others send.
        let mut shares = std::iter::once(1 - heights().count() as i64).chain(std::iter::repeat(1));
        let member = |(&plan, seed): (&Plan, u64)| {
            let share = (plan.lookups > 0).then(|| shares.next()).flatten();
            let shared = share.map(|share| (period, share << (tallest - plan.log_rows)));
            let (air, trace, public_values) = RandomAir::generate(Plan { shared, ..plan }, seed);
            Self { air: Linked(air), log_rows: plan.log_rows, trace, public_values }
        };
        plans.iter().zip(seed << 8..).map(member).collect()
    }

    /// Three heights, with and without lookups and preprocessed columns.
    pub fn small_batch(log_rows: usize, seed: u64) -> Vec<Self> {
        let plans = [
            Plan { lookups: 1, ..Plan::small(log_rows - 1) },
            Plan::small(log_rows - 2),
            Plan { lookups: 2, preprocessed: 0, ..Plan::small(log_rows) },
        ];
        Self::batch(&plans, seed)
    }

    pub fn random_plans(random: &mut Random, max_log_rows: usize) -> Vec<Plan> {
        let count = draw(random, 1..=4);
        let plan = |_| Plan { lookups: draw(random, 0..=3), ..Plan::random(random, max_log_rows) };
        (0..count).map(plan).collect()
    }
}

/// The AIRs, the logarithms of their heights, and their public values.
pub fn parts<F: Stock>(batch: &[Member<F>]) -> (Vec<Linked<F>>, Vec<usize>, Vec<Vec<F>>) {
    batch.iter().map(|m| (m.air.clone(), m.log_rows, m.public_values.clone())).collect()
}

pub fn instances<SC: StarkGenericConfig>(
    batch: &[Member<Val<SC>>],
) -> Vec<StarkInstance<'_, SC, Linked<Val<SC>>>> {
    Vec::from_iter(batch.iter().map(|member| StarkInstance {
        air: &member.air,
        trace: &member.trace,
        public_values: member.public_values.clone(),
    }))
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

impl<F: Stock> Linked<F> {
    fn base(&self) -> &dyn BaseAir<F> {
        &self.0
    }
}

impl<F: Stock> BaseAir<F> for RandomAir<F> {
    fn width(&self) -> usize {
        self.width
    }

    fn preprocessed_trace(&self) -> Option<RowMajorMatrix<F>> {
        self.preprocessed.clone()
    }

    fn preprocessed_width(&self) -> usize {
        self.plan.preprocessed
    }

    fn num_periodic_columns(&self) -> usize {
        self.plan.periodic
    }

    fn periodic_columns(&self) -> Cow<'_, [Vec<F>]> {
        Cow::Borrowed(&self.periodic)
    }

    fn main_next_row_columns(&self) -> Vec<usize> {
        (0..self.width).filter(|_| self.plan.reads_next).collect()
    }

    fn preprocessed_next_row_columns(&self) -> Vec<usize> {
        (0..self.plan.preprocessed).filter(|_| self.plan.reads_next).collect()
    }

    fn max_constraint_degree(&self) -> Option<usize> {
        self.stated_degree
    }

    fn num_public_values(&self) -> usize {
        self.plan.public
    }
}

macro_rules! forward {
    ($($method:ident -> $result:ty),*) => {
        $(fn $method(&self) -> $result { self.base().$method() })*
    };
    ($air:ident) => {
        impl<F: Stock> BaseAir<F> for $air<F> {
            forward! {
                width -> usize,
                preprocessed_trace -> Option<RowMajorMatrix<F>>,
                preprocessed_width -> usize,
                num_periodic_columns -> usize,
                periodic_columns -> Cow<'_, [Vec<F>]>,
                main_next_row_columns -> Vec<usize>,
                preprocessed_next_row_columns -> Vec<usize>,
                max_constraint_degree -> Option<usize>,
                num_public_values -> usize
            }
        }
    };
}
forward!(AnyAir);
forward!(Linked);

impl<F: Stock, AB: ExtensionBuilder<F = F>> Air<AB> for AnyAir<F> {
    #[inline(never)]
    fn eval(&self, builder: &mut AB) {
        match self {
            Self::Keccak => KeccakAir {}.eval(builder),
            Self::Blake3 => Blake3Air {}.eval(builder),
            Self::Poseidon2(air) => air.eval(builder),
            Self::Random(air) => drop(air.constrain(builder)),
        }
    }
}

impl<F: Stock, AB: ExtensionBuilder<F = F> + InteractionBuilder> Air<AB> for Linked<F> {
    fn eval(&self, builder: &mut AB) {
        let values = self.0.constrain(builder);
        self.0.look_up(builder, &values);
    }
}
