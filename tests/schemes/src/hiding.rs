//! What the hiding scheme promises besides its bytes.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};
use p3_batch_stark::{ProverData, verify_batch};
use p3_commit::Pcs as _;
use p3_field::PrimeCharacteristicRing;
use p3_field::extension::BinomialExtensionField;
use p3_koala_bear::KoalaBear;
use p3_merkle_tree::MerkleTreeMmcs;
use p3_symmetric::{CryptographicHasher, SerializingHasher};
use p3_uni_stark::{StarkGenericConfig, setup_preprocessed, verify_with_preprocessed};
use provium::prelude::*;
use provium::{ByteHashKind, Device, ErrorKind, Matrix};
use provium_harness::{Rig, Target, Trial, ensure_error, free_memory, private};
use provium_plonky3::chacha20::ChaCha12Rng;
use provium_plonky3::{
    FriPcs, Generators, HidingFriPcs, IntoStock, MemoryPlan, Residence, prove, prove_batch,
};
use rand::SeedableRng;
use rayon::prelude::*;

use crate::cases::{random_case, with_byte_hashes};
use crate::parts::{AnyHash, ByteChallenger32, Hiding, Part, Recipe, SaltedByteTree, trees};
use crate::provers::{Case, Rivals, debug_error};
use crate::random::claims::{Member, instances, parts};
use crate::random::{Plan, Random, RandomAir};

type Challenge = BinomialExtensionField<KoalaBear, 4>;
type Tree = SaltedByteTree<KoalaBear, 4>;

configuration!(salted, Hiding<Tree, Challenge>, ByteChallenger32<KoalaBear>, batches);

pub fn trials() -> Vec<Trial> {
    let native = &[Target::Cpu, Target::Cuda];
    let mut trials = with_byte_hashes("koalabear-4/masks-and-salts", salted::PROVERS);
    trials.extend([
        Trial::new("schemes/hiding/under-the-stock-provers", Target::BACKENDS, stock_provers),
        Trial::new("schemes/hiding/stock-verifiers-accept", Target::BACKENDS, stock_verifiers),
        Trial::new("schemes/hiding/nothing-repeats", native, nothing_repeats),
        Trial::new("schemes/hiding/wiping", native, wiping),
        Trial::new("schemes/hiding/every-plan", Target::DRIVERS, every_plan),
        Trial::new("schemes/hiding/refusals", native, refusals),
        Trial::new("schemes/an-unknown-hash", &[Target::Cpu], unknown_hash),
    ]);
    trials
}

fn case(rig: &Rig) -> Case {
    random_case(&mut Random::new(rig.seed()), salted::PROVERS, ByteHashKind::Blake3)
}

fn seeded_by_the_system(device: &Device, recipe: &Recipe) -> provium::Result<salted::Ours> {
    let (tree, fri) = trees::<_, Challenge, Tree>(recipe);
    let pcs = HidingFriPcs::new(device.clone(), tree, fri, recipe.random_codewords)?;
    Ok(salted::around(pcs, recipe))
}

/// A plan that needs no prover data.
fn bare_plan(log_rows: usize) -> Plan {
    Plan { preprocessed: 0, periodic: 0, ..Plan::small(log_rows) }
}

/// Under the cap of each plan, a batch draws the same masks and has the peak of its dry run.
fn every_plan(rig: &Rig) -> Result<()> {
    let Case { recipe, seed, .. } = case(rig);
    let log_rows = if rig.target.is_emulated() { 7 } else { 14 };
    let plans = [Plan { free: 100, lookups: 1, ..bare_plan(log_rows) }, bare_plan(6)];
    let batch = Member::batch(&plans, seed);
    let (airs, log_rows, public_values) = parts(&batch);
    let traces: Vec<_> = batch.iter().map(|member| &member.trace).collect();
    let prove = |cap| {
        let device = rig.open(&private().block_size(256).max_memory(cap))?;
        let config = salted::ours(&device, &recipe)?;
        let data = ProverData::from_instances(&config, &instances(&batch)).map_err(debug_error)?;
        let prover = provium_plonky3::BatchProver::new(&config, &airs, &log_rows, data)?;
        let foretold = prover.dry_run()?.peak;
        let proof = crate::provers::bytes(&prover.prove(&traces, &public_values)?)?;
        let (plan, peak) = (prover.last_plan(), device.stats().peak);
        ensure!(peak == foretold, "{plan:?} peaks at {peak}, and its dry run at {foretold}");
        Ok((proof, prover.plans()?, plan))
    };
    let (wanted, plans, _) = prove(16 << 30)?;
    let is_streamed = |plan: &MemoryPlan| plan.residence == Residence::Streamed;
    ensure!(plans.iter().any(is_streamed), "streaming is of no use: {plans:?}");
    for plan in plans.into_iter().skip(1) {
        let (proof, _, ran) = prove(plan.device_bytes * 100 / 95)?;
        ensure!(proof == wanted, "{ran:?} changes the proof");
        ensure!(
            ran.is_some_and(|ran| ran.residence != Residence::Resident),
            "{ran:?} ran for {plan:?}"
        );
    }
    Ok(())
}

fn stock_provers(rig: &Rig) -> Result<()> {
    let single = Rivals {
        ours: |device, case| {
            single_proofs!(p3_uni_stark, salted::ours(device, &case.recipe)?, case)
        },
        ..salted::PROVERS.single
    };
    let batch = Rivals {
        ours: |device, case| {
            crate::provers::on_one_thread(|| {
                batch_proofs!(p3_batch_stark, salted::ours(device, &case.recipe)?, case)
            })
        },
        ..salted::PROVERS.batch.expect("it has batches")
    };
    let mut case = case(rig);
    // Plonky3's provers make these two proofs of work themselves.
    case.recipe.settings.grinding[..2].fill(0);
    single.compare(&rig.device()?, &case)?;
    batch.compare(&rig.device()?, &case)
}

/// They are given the stock types, with no serialising.
fn stock_verifiers(rig: &Rig) -> Result<()> {
    let Case { recipe, plans, seed } = case(rig);
    let ours = seeded_by_the_system(&rig.device()?, &recipe)?;
    let stock = salted::stock(&recipe);

    let (air, trace, values) = RandomAir::generate(Plan::small(6), seed);
    let (data, key) =
        setup_preprocessed(&ours, &air, 6).map_err(debug_error)?.expect("it has some");
    let proof = provium_plonky3::prove_with_preprocessed(&ours, &air, trace, &values, Some(&data))?;
    verify_with_preprocessed(&ours, &air, &proof, &values, Some(&key)).map_err(debug_error)?;
    verify_with_preprocessed(&stock, &air, &proof.into_stock(), &values, Some(&key.into_stock()))
        .map_err(debug_error)?;

    let batch = Member::batch(&plans, seed);
    let data = ProverData::from_instances(&ours, &instances(&batch)).map_err(debug_error)?;
    let proof = prove_batch(&ours, &instances(&batch), &data)?.into_stock();
    let (airs, _, values) = parts(&batch);
    verify_batch(&stock, &airs, &proof, &values, &data.common.into_stock()).map_err(debug_error)
}

/// Not between schemes, clones or threads. The randomiser's cap depends on the generators alone.
fn nothing_repeats(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let recipe = case(rig).recipe;
    let seeded = salted::ours(&device, &recipe)?;
    let system = || seeded_by_the_system(&device, &recipe);
    let configs = [seeded.clone(), seeded, system()?, system()?];
    let (air, trace, values) = RandomAir::generate(bare_plan(6), rig.seed());
    let cap = |turn: usize| {
        let proof = prove(&configs[turn % configs.len()], &air, &trace, &values)?;
        crate::provers::bytes(&proof.commitments.random)
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build()?;
    let caps: HashSet<_> =
        pool.install(|| (0..12).into_par_iter().map(cap).collect::<Result<_>>())?;
    ensure!(caps.len() == 12, "12 proofs have {} randomisers", caps.len());
    Ok(())
}

/// The free memory is cleared, and is still clear after proofs.
fn wiping(rig: &Rig) -> Result<()> {
    const CAP: usize = 64 << 20;
    let device = rig.open(&private().min_memory(CAP).max_memory(CAP))?;
    let stream = device.stream();
    let Case { recipe, seed, .. } = case(rig);
    let config = seeded_by_the_system(&device, &recipe)?;
    let log_rows = if rig.target == Target::Cuda { 13 } else { 7 };
    let batch = Member::batch(&[Plan { lookups: 1, ..bare_plan(log_rows) }, bare_plan(6)], seed);
    let data = ProverData::from_instances(&config, &instances(&batch)).map_err(debug_error)?;
    // The first proof makes tables.
    prove_batch(&config, &instances(&batch), &data)?;
    free_memory(&device)?.iter_mut().try_for_each(|block| stream.clear(block))?;
    prove_batch(&config, &instances(&batch), &data)?;
    for block in free_memory(&device)? {
        let bytes = stream.download(&block)?;
        if bytes != vec![0; bytes.len()] {
            let left = bytes.iter().filter(|&&byte| byte != 0).count();
            bail!("{left} bytes are left in a block of {}", bytes.len());
        }
    }
    Ok(())
}

fn refusals(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let recipe = case(rig).recipe;
    let invalid = ErrorKind::InvalidInput;
    let too_few = Recipe { random_codewords: 3, ..recipe.clone() };
    ensure_error(seeded_by_the_system(&device, &too_few), invalid, &["3 random codewords"])?;
    let seeded = ChaCha12Rng::seed_from_u64;
    ensure_error(Generators::new(seeded(1), seeded(2), seeded(1)), invalid, &["the same seed"])?;

    let config = seeded_by_the_system(&device, &recipe)?;
    let (air, trace, values) = RandomAir::generate(bare_plan(4), rig.seed());
    let mut flat = recipe.clone();
    flat.settings.log_final_poly_len = 0;
    let short = prove(&seeded_by_the_system(&device, &flat)?, &air, trace, &values);
    ensure_error(short, invalid, &["16 rows is too short to hide"])?;

    let cells = vec![provium::KoalaBear::one(); 128];
    let (_, data) = config.pcs().commit_traces(&[Matrix::row_major(&cells, 128, 1)?])?;
    let open = || {
        let request = (&data, vec![vec![Challenge::from_u8(7)]]).into();
        config.pcs().open(vec![request], &mut config.initialise_challenger())
    };
    open()?;
    ensure_error(open(), invalid, &["has been opened before"]).map(drop)
}

/// BLAKE3, after one more byte.
#[derive(Clone)]
struct Tagged(AnyHash);

impl Part for Tagged {
    fn make(recipe: &Recipe) -> Self {
        Self(AnyHash::make(recipe))
    }
}

impl CryptographicHasher<u8, [u8; 32]> for Tagged {
    fn hash_iter<I: IntoIterator<Item = u8>>(&self, input: I) -> [u8; 32] {
        self.0.hash_iter([0].into_iter().chain(input))
    }
}

fn unknown_hash(rig: &Rig) -> Result<()> {
    type Tree = MerkleTreeMmcs<KoalaBear, u8, SerializingHasher<Tagged>, AnyHash, 2, 32>;
    let (tree, fri) = trees::<_, Challenge, Tree>(&case(rig).recipe);
    let words = ["Keccak-256, BLAKE3 or SHA-256", "Poseidon2"];
    ensure_error(FriPcs::new(rig.device()?, tree, fri), ErrorKind::Unsupported, &words).map(drop)
}
