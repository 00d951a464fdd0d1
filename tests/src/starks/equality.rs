//! Our proofs are those of Plonky3's serial provers, and its verifiers accept them.

use anyhow::{Context, Result, ensure};
use provium::prelude::*;
use provium::{Device, Matrix, MatrixLayout, MatrixMut, NttField};
use provium_plonky3::{BatchProver, Plonky3Field, Prover};
use provium_stock::airs::{AnyAir, Member, Single, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::provers::Stock;
use provium_stock::random::{Plan, Random};
use rayon::prelude::*;

use super::provers::{Provers, babybear, goldilocks, koalabear};
use crate::harness::{Rig, Target, Trial};

type Body = fn(&Rig) -> Result<()>;

/// A trial of the generic function for each field.
macro_rules! in_each_field {
    ($name:literal, $targets:expr, $body:ident) => {
        [
            (provium::BabyBear::NAME, $body::<babybear::F> as Body),
            (provium::KoalaBear::NAME, $body::<koalabear::F>),
            (provium::Goldilocks::NAME, $body::<goldilocks::F>),
        ]
        .map(|(field, body)| Trial::new(format!("{}/{field}", $name), $targets, body))
    };
}

pub fn quick_trials() -> Vec<Trial> {
    in_each_field!("quick/starks", Target::DRIVERS, small_batch).into()
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::from_iter(
        [
            in_each_field!("starks/keccak", Target::BACKENDS, keccak),
            in_each_field!("starks/blake3", Target::BACKENDS, blake3),
            in_each_field!("starks/poseidon2", Target::BACKENDS, poseidon2),
            in_each_field!("starks/random-airs", Target::BACKENDS, random_airs),
            in_each_field!("starks/random-batches", Target::BACKENDS, random_batches),
            in_each_field!("starks/spills", SPILLING, spills),
            in_each_field!("starks/degree-above-the-blow-up", Target::BACKENDS, high_degree),
            in_each_field!("starks/broken-traces", Target::BACKENDS, broken_traces),
        ]
        .into_iter()
        .flatten(),
    );
    trials.extend([
        Trial::new("starks/vector-instructions", Target::SIMD_LEVELS, small_batch::<koalabear::F>),
        Trial::new("starks/proofs-do-not-vary", Target::BACKENDS, proofs_do_not_vary),
        Trial::new("starks/airs-of-one-shape", Target::BACKENDS, airs_of_one_shape),
        Trial::new("starks/bare-airs", Target::BACKENDS, bare_airs),
        Trial::new("starks/resident-traces", Target::BACKENDS, resident_traces),
    ]);
    trials
}

/// With full tiles, one block takes them all and reuses its spills.
const SPILLING: &[Target] =
    &[Target::Cpu, Target::Cuda, Target::Emulated, Target::EmulatedFullTiles];

/// The first for the GPU, the second for the CPU and the third for the emulator.
fn sized<T: Copy>(rig: &Rig, sizes: [T; 3]) -> T {
    sizes[usize::from(rig.target != Target::Cuda) + usize::from(rig.target.is_emulated())]
}

fn ensure_equal(ours: &[u8], stock: &[u8]) -> Result<()> {
    let agreeing = ours.iter().zip(stock).take_while(|(a, b)| a == b).count();
    ensure!(ours == stock, "the proof leaves Plonky3's at byte {agreeing} of {}", stock.len());
    Ok(())
}

pub fn compare<F: Provers>(device: &Device, settings: Settings, claim: &Single<F>) -> Result<()> {
    let proof = F::prove(device, settings, claim)?;
    ensure_equal(&proof, &F::prove_stock(settings, claim)?)?;
    F::verify(settings, claim, &proof).context("the verifier refuses it")
}

pub fn compare_batch<F: Provers>(
    device: &Device,
    settings: Settings,
    batch: &[Member<F>],
) -> Result<()> {
    let proof = F::prove_batch(device, settings, batch)?;
    ensure_equal(&proof, &F::prove_batch_stock(settings, batch)?)?;
    F::verify_batch(settings, batch, &proof).context("the verifier refuses it")
}

fn small_batch<F: Provers>(rig: &Rig) -> Result<()> {
    compare_batch::<F>(&rig.device()?, Settings::PLAIN, &Member::small_batch(3, rig.seed()))
}

fn keccak<F: Provers>(rig: &Rig) -> Result<()> {
    compare::<F>(&rig.device()?, Settings::PLAIN, &Single::keccak(sized(rig, [10, 6, 5])))
}

fn blake3<F: Provers>(rig: &Rig) -> Result<()> {
    let settings = Settings { queries: 3, ..Settings::PLAIN };
    compare::<F>(&rig.device()?, settings, &Single::blake3(sized(rig, [8, 3, 1])))
}

fn poseidon2<F: Provers>(rig: &Rig) -> Result<()> {
    compare::<F>(&rig.device()?, Settings::PLAIN, &Single::poseidon2(sized(rig, [13, 8, 4])))
}

fn random_airs<F: Provers>(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let (cases, max_log_rows) = sized(rig, [(60, 12), (30, 9), (8, 7)]);
    for case in 0..cases {
        let mut random = Random::new(rig.seed() << 32 | F::ORDER_U64 >> 24 << 8 ^ case);
        let plan = Plan::random(&mut random, max_log_rows);
        let settings = Settings::random(&mut random, plan.log_rows);
        compare::<F>(&device, settings, &Single::random(plan, random.draw()))
            .with_context(|| format!("case {case}: {plan:?} with {settings:?}"))?;
    }
    Ok(())
}

fn random_batches<F: Provers>(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let (cases, max_log_rows) = sized(rig, [(24, 11), (10, 8), (3, 6)]);
    for case in 0..cases {
        let mut random = Random::new(!(rig.seed() << 32 | F::ORDER_U64 >> 24 << 8 ^ case));
        let plans = Member::<F>::random_plans(&mut random, max_log_rows);
        let lowest = plans.iter().map(|plan| plan.log_rows).min().unwrap_or(0);
        let settings = Settings::random(&mut random, lowest);
        compare_batch::<F>(&device, settings, &Member::batch(&plans, random.draw() >> 8))
            .with_context(|| format!("case {case}: {plans:?} with {settings:?}"))?;
    }
    Ok(())
}

/// Many values that live long, in several parts. On the GPU there are more tiles than blocks.
fn spills<F: Provers>(rig: &Rig) -> Result<()> {
    let (log_rows, derived, operations) = sized(rig, [(14, 40, 30), (7, 100, 40), (7, 100, 40)]);
    let plan = Plan { derived, operations, degree: sized(rig, [9, 3, 3]), ..Plan::small(log_rows) };
    compare::<F>(&rig.device()?, Settings::PLAIN, &Single::random(plan, rig.seed()))
}

fn high_degree<F: Provers>(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let plan = Plan { degree: 9, ..Plan::small(5) };
    compare::<F>(&device, Settings::PLAIN, &Single::random(plan, rig.seed()))?;
    let batch = Member::batch(&[Plan { lookups: 2, ..plan }, Plan::small(3)], rig.seed());
    compare_batch::<F>(&device, Settings::PLAIN, &batch)
}

/// A wrong cell, or an unbalanced lookup, gives the proof that Plonky3's prover gives and its verifier
/// refuses.
fn broken_traces<F: Provers>(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let settings = Settings::PLAIN;
    for row in [0, 5, 15] {
        let mut claim = Single::<F>::random(Plan::small(4), rig.seed() + row as u64);
        let AnyAir::Random(air) = &claim.air else { unreachable!("it is a random one") };
        claim.trace.row_mut(row)[air.constrained_column()] += F::ONE;
        let proof = F::prove(&device, settings, &claim)?;
        ensure_equal(&proof, &F::prove_stock(settings, &claim)?)?;
        ensure!(F::verify(settings, &claim, &proof).is_err(), "a wrong cell in row {row} passed");
    }
    let plan = Plan { derived: 0, lookups: 1, ..Plan::small(3) };
    let faults: [fn(&mut Member<F>); 2] = [
        |member| member.trace.values[0] += F::ONE,
        |member| member.air.0.selects_in_lookups = true,
    ];
    for fault in faults {
        let mut batch = Member::<F>::batch(&[plan, plan], rig.seed());
        fault(&mut batch[1]);
        let proof = F::prove_batch(&device, settings, &batch)?;
        ensure_equal(&proof, &F::prove_batch_stock(settings, &batch)?)?;
        ensure!(F::verify_batch(settings, &batch, &proof).is_err(), "an unbalanced lookup passed");
    }
    Ok(())
}

/// Twenty proofs with 16 bits of grinding, from more threads than there are cores.
fn proofs_do_not_vary(rig: &Rig) -> Result<()> {
    let (runs, bits) = sized(rig, [(20, 16), (20, 16), (4, 10)]);
    let settings = Settings { grinding: [0, bits - 6, 0, 0, bits], ..Settings::PLAIN };
    let claim = Single::random(Plan::small(4), rig.seed());
    let config = koalabear::config(&rig.device()?, settings)?;
    let prover = Prover::new(&config, &claim.air, 4, koalabear::preprocess(&config, &claim)?)?;
    let stock = koalabear::F::prove_stock(settings, &claim)?;
    let prove =
        |_| ensure_equal(&bytes(&prover.prove(&claim.trace, &claim.public_values)?)?, &stock);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(6).build()?;
    pool.install(|| (0..runs).into_par_iter().try_for_each(prove))
}

/// No AIR gets the program of another that has its type and shape.
fn airs_of_one_shape(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let plan = Plan { derived: 3, ..Plan::small(3) };
    for seed in [0, 1, 2, 0, 1].map(|turn| rig.seed() + turn) {
        compare::<koalabear::F>(&device, Settings::PLAIN, &Single::random(plan, seed))?;
        let batch = Member::batch(&[Plan { lookups: 1, ..plan }], seed);
        compare_batch::<koalabear::F>(&device, Settings::PLAIN, &batch)?;
    }
    Ok(())
}

/// An AIR with no constraint, and one whose only lookup reads no column.
fn bare_airs(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let plan = Plan { derived: 0, ..Plan::small(3) };
    compare::<koalabear::F>(&device, Settings::PLAIN, &Single::random(plan, rig.seed()))?;
    let mut batch = Member::<koalabear::F>::batch(&[plan], rig.seed());
    batch[0].air.0.looks_up_constants = true;
    compare_batch(&device, Settings::PLAIN, &batch)
}

/// Traces on the device, in either layout and not aligned.
fn resident_traces(rig: &Rig) -> Result<()> {
    use koalabear::F;
    let device = rig.device()?;
    let settings = Settings::PLAIN;
    let config = koalabear::config(&device, settings)?;
    let stream = device.stream();
    let claim = Single::<F>::random(Plan::small(5), 1);
    let batch = Member::small_batch(5, rig.seed());
    let prover = Prover::new(&config, &claim.air, 5, koalabear::preprocess(&config, &claim)?)?;
    let (airs, log_rows, public_values) = parts(&batch);
    let data = koalabear::prover_data(&config, &batch)?;
    let batch_prover = BatchProver::new(&config, &airs, &log_rows, data)?;
    let hosts: Vec<_> = batch.iter().map(|member| &member.trace).chain([&claim.trace]).collect();
    for layout in [MatrixLayout::RowMajor, MatrixLayout::ColumnMajor] {
        let mut buffers = Vec::new();
        for host in &hosts {
            let cells = F::as_native(&host.values);
            let width = host.width;
            let rows = cells.len() / width;
            let mut buffer = stream.zeros(cells.len() + 1)?;
            match layout {
                MatrixLayout::RowMajor => stream.copy(cells, buffer.slice_mut(1..)?)?,
                MatrixLayout::ColumnMajor => {
                    let columns = MatrixMut::column_major(buffer.slice_mut(1..)?, rows, width)?;
                    device.transpose(&stream, Matrix::row_major(cells, rows, width)?, columns)?;
                }
            }
            buffers.push((buffer, rows, width));
        }
        let views = buffers
            .iter()
            .map(|(buffer, rows, width)| Matrix::new(buffer.slice(1..)?, *rows, *width, layout));
        let views = views.collect::<provium::Result<Vec<_>>>()?;
        let proof = bytes(&prover.prove(views[3], &claim.public_values)?)?;
        ensure_equal(&proof, &F::prove_stock(settings, &claim)?)?;
        let proof = bytes(&batch_prover.prove(&views[..3], &public_values)?)?;
        ensure_equal(&proof, &F::prove_batch_stock(settings, &batch)?)?;
    }
    Ok(())
}
