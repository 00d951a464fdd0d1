//! Provium's provers, for the configuration of each field.

use anyhow::Result;
use p3_batch_stark::{BatchProof, ProverData};
use p3_uni_stark::{PreprocessedProverData, ProvingError, setup_preprocessed};
use provium::Device;
use provium_plonky3::{Pcs, Plonky3Field};
use provium_stock::airs::{Member, Single, instances, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::provers::Stock;

/// A field's provers, beside the stock ones. Proofs are `postcard`'s bytes.
pub trait Provers: Plonky3Field + Stock {
    fn prove(device: &Device, settings: Settings, claim: &Single<Self>) -> Result<Vec<u8>>;
    fn prove_batch(device: &Device, settings: Settings, batch: &[Member<Self>]) -> Result<Vec<u8>>;
}

/// Keeps an error of Provium's as it is.
fn ours(error: ProvingError<provium::Error>) -> anyhow::Error {
    let ProvingError::Pcs { source, .. } = error;
    source.into()
}

macro_rules! provers {
    ($module:ident) => {
        pub mod $module {
            pub use provium_stock::configurations::$module::F;
            use provium_stock::configurations::$module::{Config, Tree, around, scheme};

            use super::*;

            pub type Ours = Config<Pcs<Tree>>;

            pub fn config(device: &Device, settings: Settings) -> Result<Ours> {
                let (tree, fri) = scheme(settings);
                Ok(around(Pcs::new(device.clone(), tree, fri)?, settings))
            }

            pub fn preprocess(
                config: &Ours,
                claim: &Single<F>,
            ) -> Result<Option<PreprocessedProverData<Ours>>> {
                let both = setup_preprocessed(config, &claim.air, claim.log_rows).map_err(ours)?;
                Ok(both.map(|(data, _)| data))
            }

            pub fn prover_data(config: &Ours, batch: &[Member<F>]) -> Result<ProverData<Ours>> {
                let (airs, log_rows, _) = parts(batch);
                ProverData::from_airs_and_degrees(config, &airs, &log_rows).map_err(ours)
            }

            pub fn prove_batch(
                config: &Ours,
                batch: &[Member<F>],
                data: &ProverData<Ours>,
            ) -> provium::Result<BatchProof<Ours>> {
                provium_plonky3::prove_batch(config, &instances::<Ours>(batch), data)
            }

            impl Provers for F {
                fn prove(
                    device: &Device,
                    settings: Settings,
                    claim: &Single<F>,
                ) -> Result<Vec<u8>> {
                    let config = config(device, settings)?;
                    bytes(&provium_plonky3::prove_with_preprocessed(
                        &config,
                        &claim.air,
                        &claim.trace,
                        &claim.public_values,
                        preprocess(&config, claim)?.as_ref(),
                    )?)
                }

                fn prove_batch(
                    device: &Device,
                    settings: Settings,
                    batch: &[Member<F>],
                ) -> Result<Vec<u8>> {
                    let config = config(device, settings)?;
                    bytes(&prove_batch(&config, batch, &prover_data(&config, batch)?)?)
                }
            }
        }
    };
}

provers!(babybear);
provers!(koalabear);
provers!(goldilocks);
