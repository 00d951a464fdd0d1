//! Plonky3's provers and verifiers, for the configuration of each field.

use anyhow::Result;
use p3_air::Air;
use p3_air::symbolic::SymbolicAirBuilder;
use p3_batch_stark::{BatchProof, ProverData};
use p3_dft::Radix2Bowers;
use p3_field::PrimeField64;
use p3_fri::TwoAdicFriPcs;
use p3_poseidon2::GenericPoseidon2LinearLayers;
use p3_uni_stark::{Proof, setup_preprocessed};

use crate::airs::{AnyAir, Member, Single, instances, parts};
use crate::configurations::Settings;
use crate::random::Plan;
use crate::{bytes, on_one_thread, stock_error};

/// A field's stock provers, on one thread, and verifiers.
pub trait Stock: PrimeField64 {
    type LinearLayers: GenericPoseidon2LinearLayers<16> + Send + Sync;

    fn prove_stock(settings: Settings, claim: &Single<Self>) -> Result<Vec<u8>>;
    fn verify(settings: Settings, claim: &Single<Self>, proof: &[u8]) -> Result<()>;
    fn prove_batch_stock(settings: Settings, batch: &[Member<Self>]) -> Result<Vec<u8>>;
    fn verify_batch(settings: Settings, batch: &[Member<Self>], proof: &[u8]) -> Result<()>;
}

macro_rules! provers {
    ($module:ident, $layers:ty) => {
        pub mod $module {
            use super::*;
            use crate::configurations::$module::*;

            type StockPcs = TwoAdicFriPcs<F, Radix2Bowers, Tree, FriTree>;
            type StockConfig = Config<StockPcs>;

            fn config(settings: Settings) -> StockConfig {
                let (tree, fri) = scheme(settings);
                around(StockPcs::new(Radix2Bowers, tree, fri), settings)
            }

            /// Nothing calls this. It has the AIRs compiled here as Provium's provers use them, and rustc
            /// takes a generic function that is `inline(never)` from a dependency that has it.
            pub fn instantiate(builder: &mut SymbolicAirBuilder<F, Challenge>, plan: Plan) {
                let of_hashes = [Single::<F>::keccak, Single::blake3, Single::poseidon2];
                let claims = of_hashes.map(|new| new(plan.log_rows));
                for claim in claims.into_iter().chain([Single::random(plan, 0)]) {
                    AnyAir::eval(&claim.air, builder);
                }
            }

            impl Stock for F {
                type LinearLayers = $layers;

                fn prove_stock(settings: Settings, claim: &Single<F>) -> Result<Vec<u8>> {
                    on_one_thread(&|| {
                        let config = config(settings);
                        let both = setup_preprocessed(&config, &claim.air, claim.log_rows)
                            .map_err(stock_error)?;
                        let proof = p3_uni_stark::prove_with_preprocessed(
                            &config,
                            &claim.air,
                            claim.trace.clone(),
                            &claim.public_values,
                            both.as_ref().map(|(data, _)| data),
                        );
                        bytes(&proof.map_err(stock_error)?)
                    })
                }

                fn verify(settings: Settings, claim: &Single<F>, proof: &[u8]) -> Result<()> {
                    let config = config(settings);
                    let Single { air, log_rows, public_values, .. } = claim;
                    let both = setup_preprocessed(&config, air, *log_rows).map_err(stock_error)?;
                    let key = both.as_ref().map(|(_, key)| key);
                    let proof: Proof<StockConfig> =
                        postcard::from_bytes(proof).map_err(stock_error)?;
                    p3_uni_stark::verify_with_preprocessed(&config, air, &proof, public_values, key)
                        .map_err(stock_error)
                }

                fn prove_batch_stock(settings: Settings, batch: &[Member<F>]) -> Result<Vec<u8>> {
                    on_one_thread(&|| {
                        let config = config(settings);
                        let instances = instances::<StockConfig>(batch);
                        let data =
                            ProverData::from_instances(&config, &instances).map_err(stock_error)?;
                        let proof = p3_batch_stark::prove_batch(&config, &instances, &data);
                        bytes(&proof.map_err(stock_error)?)
                    })
                }

                fn verify_batch(
                    settings: Settings,
                    batch: &[Member<F>],
                    proof: &[u8],
                ) -> Result<()> {
                    let config = config(settings);
                    let (airs, log_rows, values) = parts(batch);
                    let data = ProverData::from_airs_and_degrees(&config, &airs, &log_rows)
                        .map_err(stock_error)?;
                    let proof: BatchProof<StockConfig> =
                        postcard::from_bytes(proof).map_err(stock_error)?;
                    p3_batch_stark::verify_batch(&config, &airs, &proof, &values, &data.common)
                        .map_err(stock_error)
                }
            }
        }
    };
}

provers!(babybear, p3_baby_bear::GenericPoseidon2LinearLayersBabyBear);
provers!(koalabear, p3_koala_bear::GenericPoseidon2LinearLayersKoalaBear);
provers!(goldilocks, p3_goldilocks::GenericPoseidon2LinearLayersGoldilocks);
