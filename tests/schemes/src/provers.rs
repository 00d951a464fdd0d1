//! A configuration's provers, Plonky3's and Provium's, as functions that name none of its types.

use anyhow::{Result, anyhow, ensure};
use provium::Device;

use crate::parts::Recipe;
use crate::random::Plan;

/// What to prove, and how. A single proof takes the first plan.
#[derive(Clone, Debug)]
pub struct Case {
    pub recipe: Recipe,
    pub plans: Vec<Plan>,
    /// That of the AIRs and their traces.
    pub seed: u64,
}

/// Two proofs in a row from one configuration, as `postcard`'s bytes.
pub type Proofs = [Vec<u8>; 2];

/// The provers of one kind of proof.
#[derive(Clone, Copy)]
pub struct Rivals {
    pub stock: fn(&Case) -> Result<Proofs>,
    pub ours: fn(&Device, &Case) -> Result<Proofs>,
}

impl Rivals {
    pub fn compare(&self, device: &Device, case: &Case) -> Result<()> {
        let ours = (self.ours)(device, case)?;
        let stock = on_one_thread(|| (self.stock)(case))?;
        for ((ours, stock), which) in ours.iter().zip(&stock).zip(["first", "second"]) {
            let same = ours.iter().zip(stock).take_while(|(a, b)| a == b).count();
            ensure!(
                ours == stock,
                "the {which} proof leaves Plonky3's at byte {same} of {}",
                stock.len()
            );
        }
        Ok(())
    }
}

/// The provers of one configuration.
#[derive(Clone, Copy)]
pub struct Provers {
    pub single: Rivals,
    pub batch: Option<Rivals>,
    pub hides: bool,
    /// That of the extension field.
    pub degree: usize,
}

/// In parallel, Plonky3 finds any proof of work, and draws its masks in any order.
pub fn on_one_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(work)
}

pub fn debug_error(error: impl std::fmt::Debug) -> anyhow::Error {
    anyhow!("{error:?}")
}

pub fn bytes(proof: &impl serde::Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(proof).map_err(debug_error)
}

/// The [`Proofs`] of a case's first plan, by the `prove_with_preprocessed` of the crate `$prover`.
macro_rules! single_proofs {
    ($prover:ident, $config:expr, $case:ident) => {{
        use crate::provers::{bytes, debug_error};
        let config = $config;
        let plan = crate::random::Plan { lookups: 0, ..$case.plans[0] };
        let (air, trace, values) = crate::random::RandomAir::generate(plan, $case.seed);
        let both = p3_uni_stark::setup_preprocessed(&config, &air, plan.log_rows);
        let data = both.map_err(debug_error)?.map(|(data, _)| data);
        let prove = || {
            let trace: p3_matrix::dense::RowMajorMatrix<_> = trace.clone();
            let proof =
                $prover::prove_with_preprocessed(&config, &air, trace, &values, data.as_ref());
            bytes(&proof.map_err(debug_error)?)
        };
        Ok([prove()?, prove()?])
    }};
}

/// The [`Proofs`] of all of a case's plans, by the `prove_batch` of the crate `$prover`.
macro_rules! batch_proofs {
    ($prover:ident, $config:expr, $case:ident) => {{
        use crate::provers::{bytes, debug_error};
        use crate::random::claims::{Member, instances};
        let config = $config;
        let batch = Member::batch(&$case.plans, $case.seed);
        let instances = instances(&batch);
        let data = p3_batch_stark::ProverData::from_instances(&config, &instances);
        let data = data.map_err(debug_error)?;
        let prove =
            || bytes(&$prover::prove_batch(&config, &instances, &data).map_err(debug_error)?);
        Ok([prove()?, prove()?])
    }};
}

/// A module with the `PROVERS` of the stock scheme `$pcs`. Those of batches are compiled only on request.
macro_rules! configuration {
    (@) => {
        None
    };
    (@ batches) => {
        Some(Rivals {
            stock: |case| batch_proofs!(p3_batch_stark, stock(&case.recipe), case),
            ours: |device, case| batch_proofs!(provium_plonky3, ours(device, &case.recipe)?, case),
        })
    };
    ($module:ident, $pcs:ty, $challenger:ty $(, $batches:ident)?) => {
        mod $module {
            use p3_uni_stark::StarkConfig;

            use super::*;
            use crate::parts::{Part, Recipe, Scheme};
            use crate::provers::{Provers, Rivals};

            type Extension = <$pcs as Scheme>::Challenge;
            type With<P> = StarkConfig<P, Extension, $challenger>;
            pub type Ours = With<<$pcs as Scheme>::Ours>;

            pub fn around<P: Clone>(pcs: P, recipe: &Recipe) -> With<P> {
                StarkConfig::new(pcs, Part::make(recipe))
                    .with_lookup_proof_of_work_bits(recipe.settings.grinding[0])
                    .with_ood_proof_of_work_bits(recipe.settings.grinding[1])
            }

            pub fn stock(recipe: &Recipe) -> With<$pcs> {
                around(Scheme::stock(recipe), recipe)
            }

            pub fn ours(device: &provium::Device, recipe: &Recipe) -> provium::Result<Ours> {
                Ok(around(<$pcs as Scheme>::ours(device, recipe)?, recipe))
            }

            pub const PROVERS: Provers = Provers {
                single: Rivals {
                    stock: |case| single_proofs!(p3_uni_stark, stock(&case.recipe), case),
                    ours: |device, case| {
                        single_proofs!(provium_plonky3, ours(device, &case.recipe)?, case)
                    },
                },
                batch: configuration!(@ $($batches)?),
                hides: <$pcs as Scheme>::HIDES,
                degree: <Extension as p3_field::BasedVectorSpace<<$pcs as Scheme>::Val>>::DIMENSION,
            };
        }
    };
}
