//! One configuration for each field, with Provium's provers and Plonky3's.

use anyhow::{Result, anyhow};
use p3_batch_stark::{BatchProof, ProverData, StarkInstance};
use p3_challenger::DuplexChallenger;
use p3_commit::ExtensionMmcs;
use p3_dft::Radix2Bowers;
use p3_fri::{FriParameters, TwoAdicFriPcs};
use p3_merkle_tree::MerkleTreeMmcs;
use p3_poseidon2::GenericPoseidon2LinearLayers;
use p3_symmetric::{PaddingFreeSponge, TruncatedPermutation};
use p3_uni_stark::{Proof, StarkConfig, setup_preprocessed};
use provium::Device;
use provium_plonky3::{Pcs, Plonky3Field};
use provium_testkit::SplitMix64;

use super::airs::{Linked, Member, Single};
use super::random::draw;

/// The parameters of a configuration.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub log_blowup: usize,
    pub log_final_poly_len: usize,
    pub max_log_arity: usize,
    pub cap_height: usize,
    pub queries: usize,
    /// For the lookups, the out-of-domain point, the batching, each folding and the queries.
    pub grinding: [usize; 5],
}

impl Settings {
    pub const PLAIN: Self = Self {
        log_blowup: 1,
        log_final_poly_len: 0,
        max_log_arity: 1,
        cap_height: 0,
        queries: 12,
        grinding: [0; 5],
    };

    /// Settings for traces of 2^`log_rows` rows at least.
    pub fn random(random: &mut SplitMix64, log_rows: usize) -> Self {
        Self {
            log_blowup: draw(random, 1..=3),
            log_final_poly_len: draw(random, 0..=log_rows.saturating_sub(1).min(5)),
            max_log_arity: draw(random, 1..=4),
            cap_height: draw(random, 0..=4),
            queries: draw(random, 1..=20),
            grinding: [(); 5].map(|()| draw(random, 0..=1) * draw(random, 1..=5)),
        }
    }
}

/// A field's provers and verifiers. Proofs are `postcard`'s bytes.
pub trait Provers: Plonky3Field {
    type LinearLayers: GenericPoseidon2LinearLayers<16> + Send + Sync;

    fn prove(device: &Device, settings: Settings, claim: &Single<Self>) -> Result<Vec<u8>>;
    fn prove_stock(settings: Settings, claim: &Single<Self>) -> Result<Vec<u8>>;
    fn verify(settings: Settings, claim: &Single<Self>, proof: &[u8]) -> Result<()>;
    fn prove_batch(device: &Device, settings: Settings, batch: &[Member<Self>]) -> Result<Vec<u8>>;
    fn prove_batch_stock(settings: Settings, batch: &[Member<Self>]) -> Result<Vec<u8>>;
    fn verify_batch(settings: Settings, batch: &[Member<Self>], proof: &[u8]) -> Result<()>;
}

pub fn bytes(proof: &impl serde::Serialize) -> Result<Vec<u8>> {
    postcard::to_allocvec(proof).map_err(stock)
}

/// Keeps an error of Provium's as it is.
fn ours(error: p3_uni_stark::ProvingError<provium::Error>) -> anyhow::Error {
    let p3_uni_stark::ProvingError::Pcs { source, .. } = error;
    source.into()
}

fn stock(error: impl std::fmt::Debug) -> anyhow::Error {
    anyhow!("{error:?}")
}

/// Plonky3's parallel search finds any proof of work, and its serial one the smallest.
fn on_one_thread(work: &(dyn Fn() -> Result<Vec<u8>> + Sync)) -> Result<Vec<u8>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(work)
}

/// The AIRs, the logarithms of their heights, and their public values.
pub fn parts<F: Provers>(batch: &[Member<F>]) -> (Vec<Linked<F>>, Vec<usize>, Vec<Vec<F>>) {
    batch.iter().map(|m| (m.air.clone(), m.log_rows, m.public_values.clone())).collect()
}

macro_rules! instances {
    ($batch:expr) => {
        Vec::from_iter($batch.iter().map(|member| StarkInstance {
            air: &member.air,
            trace: &member.trace,
            public_values: member.public_values.clone(),
        }))
    };
}

macro_rules! provers {
    ($module:ident, $field:ty, $permutation:ty = $default:path, $width:literal, $layers:ty) => {
        pub mod $module {
            use super::*;

            pub type F = $field;
            type Challenge = <F as Plonky3Field>::Challenge;
            type Packing = <F as p3_field::Field>::Packing;
            const RATE: usize = $width / 2;
            type Sponge = PaddingFreeSponge<$permutation, $width, RATE, RATE>;
            type Compression = TruncatedPermutation<$permutation, 2, RATE, $width>;
            type Tree = MerkleTreeMmcs<Packing, Packing, Sponge, Compression, 2, RATE>;
            type FriTree = ExtensionMmcs<F, Challenge, Tree>;
            type Challenger = DuplexChallenger<F, $permutation, $width, RATE>;
            type StockPcs = TwoAdicFriPcs<F, Radix2Bowers, Tree, FriTree>;
            type Stock = StarkConfig<StockPcs, Challenge, Challenger>;
            pub type Ours = StarkConfig<Pcs<Tree>, Challenge, Challenger>;

            fn scheme(settings: Settings) -> (Tree, FriParameters<FriTree>) {
                let (sponge, compression) = (Sponge::new($default()), Compression::new($default()));
                let tree = Tree::new(sponge, compression, settings.cap_height);
                let fri = FriParameters {
                    log_blowup: settings.log_blowup,
                    log_final_poly_len: settings.log_final_poly_len,
                    max_log_arity: settings.max_log_arity,
                    num_queries: settings.queries,
                    batch_proof_of_work_bits: settings.grinding[2],
                    commit_proof_of_work_bits: settings.grinding[3],
                    query_proof_of_work_bits: settings.grinding[4],
                    mmcs: FriTree::new(tree.clone()),
                };
                (tree, fri)
            }

            fn around<P: Clone>(
                pcs: P,
                settings: Settings,
            ) -> StarkConfig<P, Challenge, Challenger> {
                StarkConfig::new(pcs, Challenger::new($default()))
                    .with_lookup_proof_of_work_bits(settings.grinding[0])
                    .with_ood_proof_of_work_bits(settings.grinding[1])
            }

            pub fn config(device: &Device, settings: Settings) -> Result<Ours> {
                let (tree, fri) = scheme(settings);
                Ok(around(Pcs::new(device.clone(), tree, fri)?, settings))
            }

            fn stock_config(settings: Settings) -> Stock {
                let (tree, fri) = scheme(settings);
                around(StockPcs::new(Radix2Bowers, tree, fri), settings)
            }

            pub fn preprocess(
                config: &Ours,
                claim: &Single<F>,
            ) -> Result<Option<p3_uni_stark::PreprocessedProverData<Ours>>> {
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
                provium_plonky3::prove_batch(config, &instances!(batch), data)
            }

            impl Provers for F {
                type LinearLayers = $layers;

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

                fn prove_stock(settings: Settings, claim: &Single<F>) -> Result<Vec<u8>> {
                    on_one_thread(&|| {
                        let (config, air) = (stock_config(settings), &claim.air);
                        let both =
                            setup_preprocessed(&config, air, claim.log_rows).map_err(stock)?;
                        let proof = p3_uni_stark::prove_with_preprocessed(
                            &config,
                            air,
                            claim.trace.clone(),
                            &claim.public_values,
                            both.as_ref().map(|(data, _)| data),
                        );
                        bytes(&proof.map_err(stock)?)
                    })
                }

                fn verify(settings: Settings, claim: &Single<F>, proof: &[u8]) -> Result<()> {
                    let (config, air) = (stock_config(settings), &claim.air);
                    let both = setup_preprocessed(&config, air, claim.log_rows).map_err(stock)?;
                    let proof: Proof<Stock> = postcard::from_bytes(proof).map_err(stock)?;
                    let (values, key) = (&claim.public_values, both.as_ref().map(|(_, key)| key));
                    p3_uni_stark::verify_with_preprocessed(&config, air, &proof, values, key)
                        .map_err(stock)
                }

                fn prove_batch(
                    device: &Device,
                    settings: Settings,
                    batch: &[Member<F>],
                ) -> Result<Vec<u8>> {
                    let config = config(device, settings)?;
                    bytes(&prove_batch(&config, batch, &prover_data(&config, batch)?)?)
                }

                fn prove_batch_stock(settings: Settings, batch: &[Member<F>]) -> Result<Vec<u8>> {
                    on_one_thread(&|| {
                        let (config, instances) = (stock_config(settings), instances!(batch));
                        let data =
                            ProverData::from_instances(&config, &instances).map_err(stock)?;
                        bytes(
                            &p3_batch_stark::prove_batch(&config, &instances, &data)
                                .map_err(stock)?,
                        )
                    })
                }

                fn verify_batch(
                    settings: Settings,
                    batch: &[Member<F>],
                    proof: &[u8],
                ) -> Result<()> {
                    let (config, (airs, log_rows, values)) = (stock_config(settings), parts(batch));
                    let data = ProverData::from_airs_and_degrees(&config, &airs, &log_rows)
                        .map_err(stock)?;
                    let proof: BatchProof<Stock> = postcard::from_bytes(proof).map_err(stock)?;
                    p3_batch_stark::verify_batch(&config, &airs, &proof, &values, &data.common)
                        .map_err(stock)
                }
            }
        }
    };
}

provers!(
    babybear,
    p3_baby_bear::BabyBear,
    p3_baby_bear::Poseidon2BabyBear<16> = p3_baby_bear::default_babybear_poseidon2_16,
    16,
    p3_baby_bear::GenericPoseidon2LinearLayersBabyBear
);
provers!(
    koalabear,
    p3_koala_bear::KoalaBear,
    p3_koala_bear::Poseidon2KoalaBear<16> = p3_koala_bear::default_koalabear_poseidon2_16,
    16,
    p3_koala_bear::GenericPoseidon2LinearLayersKoalaBear
);
provers!(
    goldilocks,
    p3_goldilocks::Goldilocks,
    p3_goldilocks::Poseidon2Goldilocks<8> = p3_goldilocks::default_goldilocks_poseidon2_8,
    8,
    p3_goldilocks::GenericPoseidon2LinearLayersGoldilocks
);
