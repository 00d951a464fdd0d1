//! Seeded AIRs as Plonky3's provers take them, alone and in batches.

use std::borrow::Cow;

use p3_air::{Air, BaseAir, ExtensionBuilder};
use p3_batch_stark::StarkInstance;
use p3_field::Field;
use p3_lookup::InteractionBuilder;
use p3_matrix::dense::RowMajorMatrix;
use p3_uni_stark::{StarkGenericConfig, Val};

use super::{Plan, Random, RandomAir, draw};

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

pub type Member<F> = Claim<F, Linked<F>>;

impl<F: Field> Member<F> {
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
pub fn parts<F: Field>(batch: &[Member<F>]) -> (Vec<Linked<F>>, Vec<usize>, Vec<Vec<F>>) {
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

impl<F: Field> Linked<F> {
    fn base(&self) -> &RandomAir<F> {
        &self.0
    }
}

impl<F: Field> BaseAir<F> for RandomAir<F> {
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

/// Implements `BaseAir` for a type whose method `base` gives one.
macro_rules! forward_base_air {
    (@ $($method:ident -> $result:ty),*) => {
        $(fn $method(&self) -> $result { self.base().$method() })*
    };
    ($air:ident, $field:ident) => {
        impl<F: $field> BaseAir<F> for $air<F> {
            forward_base_air! { @
                width -> usize,
                preprocessed_trace -> Option<RowMajorMatrix<F>>,
                preprocessed_width -> usize,
                num_periodic_columns -> usize,
                periodic_columns -> std::borrow::Cow<'_, [Vec<F>]>,
                main_next_row_columns -> Vec<usize>,
                preprocessed_next_row_columns -> Vec<usize>,
                max_constraint_degree -> Option<usize>,
                num_public_values -> usize
            }
        }
    };
}
pub(crate) use forward_base_air;

forward_base_air!(Linked, Field);

impl<F: Field, AB: ExtensionBuilder<F = F>> Air<AB> for RandomAir<F> {
    fn eval(&self, builder: &mut AB) {
        self.constrain(builder);
    }
}

impl<F: Field, AB: ExtensionBuilder<F = F> + InteractionBuilder> Air<AB> for Linked<F> {
    fn eval(&self, builder: &mut AB) {
        let values = self.0.constrain(builder);
        self.0.look_up(builder, &values);
    }
}
