//! Memory plans: each gives the same proof, in the memory that its dry run foretells.

use anyhow::{Context, Result, ensure};
use provium::prelude::*;
use provium::{Config, Device, ErrorKind, MemoryStats};
use provium_plonky3::{BatchProver, MemoryPlan, Prover, Residence};
use provium_stock::airs::{Member, Single, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::provers::Stock;
use provium_stock::random::Plan;

use super::provers::koalabear::{self, F};
use crate::harness::{Rig, Target, Trial, ensure_error, private};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("starks/plans/single", Target::DRIVERS, |rig| every_plan(rig, &single(rig, 3)?)),
        Trial::new("starks/plans/degree-above-the-blow-up", Target::DRIVERS, |rig| {
            every_plan(rig, &single(rig, 5)?)
        }),
        Trial::new("starks/plans/batch", Target::DRIVERS, |rig| every_plan(rig, &batch(rig)?)),
        Trial::new("starks/plans/two-airs-of-one-type-and-shape", Target::DRIVERS, same_shape),
        #[cfg(feature = "cuda")]
        Trial::new("starks/plans/failures", &[Target::Emulated], failures),
    ]
}

const SETTINGS: Settings = Settings { queries: 3, ..Settings::PLAIN };

/// A proof's bytes, and the plan that ran.
type Proved = (Vec<u8>, Option<MemoryPlan>);

type Prepare = dyn Fn(&Device) -> Result<Ready>;

/// A prover on one device.
struct Ready {
    plans: Vec<MemoryPlan>,
    dry_run: Box<dyn Fn() -> provium::Result<MemoryStats>>,
    prove: Box<dyn Fn() -> Result<Proved>>,
}

struct Subject {
    on: Box<Prepare>,
    stock: Vec<u8>,
}

fn wide(rig: &Rig) -> Plan {
    Plan { free: 130, ..Plan::small(if rig.target.is_emulated() { 8 } else { 15 }) }
}

fn single(rig: &Rig, degree: usize) -> Result<Subject> {
    let claim = Single::<F>::random(Plan { degree, ..wide(rig) }, rig.seed());
    let stock = F::prove_stock(SETTINGS, &claim)?;
    let on = move |device: &Device| {
        let (config, claim) = (koalabear::config(device, SETTINGS)?, claim.clone());
        let preprocessed = koalabear::preprocess(&config, &claim)?;
        let prover =
            std::rc::Rc::new(Prover::new(&config, &claim.air, claim.log_rows, preprocessed)?);
        let (plans, dry) = (prover.plans()?, prover.clone());
        let prove = move || {
            Ok((bytes(&prover.prove(&claim.trace, &claim.public_values)?)?, prover.last_plan()))
        };
        Ok(Ready { plans, dry_run: Box::new(move || dry.dry_run()), prove: Box::new(prove) })
    };
    Ok(Subject { on: Box::new(on), stock })
}

fn batch(rig: &Rig) -> Result<Subject> {
    let tall = Plan { lookups: 2, ..wide(rig) };
    let plans =
        [Plan { log_rows: tall.log_rows - 1, preprocessed: 0, ..tall }, Plan::small(3), tall];
    let batch = Member::<F>::batch(&plans, rig.seed());
    let stock = F::prove_batch_stock(SETTINGS, &batch)?;
    let on = move |device: &Device| {
        let config = koalabear::config(device, SETTINGS)?;
        let (airs, log_rows, public_values) = parts(&batch);
        let data = koalabear::prover_data(&config, &batch)?;
        let prover = std::rc::Rc::new(BatchProver::new(&config, &airs, &log_rows, data)?);
        let traces: Vec<_> = batch.iter().map(|member| member.trace.clone()).collect();
        let (plans, dry) = (prover.plans()?, prover.clone());
        let prove =
            move || Ok((bytes(&prover.prove(&traces, &public_values)?)?, prover.last_plan()));
        Ok(Ready { plans, dry_run: Box::new(move || dry.dry_run()), prove: Box::new(prove) })
    };
    Ok(Subject { on: Box::new(on), stock })
}

fn fine() -> Config {
    private().block_size(256)
}

/// Each plan, and a cap with just room for it.
fn caps(rig: &Rig, subject: &Subject) -> Result<Vec<(MemoryPlan, usize)>> {
    let device = rig.open(&fine())?;
    let ready = (subject.on)(&device)?;
    // A plan's bytes include the twiddles.
    let others = device.stats().blocks.into_iter().filter(|block| block.label != "twiddles");
    let live: usize = others.map(|block| block.bytes.next_multiple_of(256)).sum();
    let kinds: Vec<_> = ready.plans.iter().map(|plan| plan.residence).collect();
    let all = [Residence::Resident, Residence::Recomputed, Residence::Streamed];
    ensure!(
        all.iter().all(|kind| kinds.contains(kind)),
        "some plans are of no use: {:?}",
        ready.plans
    );
    Ok(ready.plans.iter().map(|&plan| (plan, live + plan.device_bytes)).collect())
}

fn every_plan(rig: &Rig, subject: &Subject) -> Result<()> {
    let caps = caps(rig, subject)?;
    for &(plan, cap) in &caps {
        let device = rig.open(&fine().min_memory(cap * 100 / 95).max_memory(cap * 100 / 95))?;
        let ready = (subject.on)(&device)?;
        let foretold = (ready.dry_run)().with_context(|| format!("{plan:?}"))?.peak;
        let (proof, ran) = (ready.prove)().with_context(|| format!("{plan:?}"))?;
        ensure!(proof == subject.stock, "{ran:?} changes the proof");
        ensure!(
            ran.is_some_and(|ran| ran.device_bytes < plan.device_bytes * 11 / 10
                && ran.device_bytes >= plan.device_bytes * 9 / 10),
            "{ran:?} ran for {plan:?}"
        );
        let peak = device.stats().peak;
        ensure!(peak == foretold, "{ran:?} peaks at {peak}, and its dry run at {foretold}");
    }

    let (leanest, cap) = caps[caps.len() - 1];
    let device = rig.open(&fine().max_memory(cap))?;
    let ready = (subject.on)(&device)?;
    let _ballast = device.stream().zeros::<u8>(device.room() / 2)?;
    let before = device.stats();
    let error = (ready.prove)().err().context("less than the least need sufficed")?.downcast()?;
    let error = ensure_error::<()>(Err(error), ErrorKind::OutOfMemory, &["leanest plan"])?;
    let figures = (error.bytes_needed(), error.bytes_free());
    ensure!(figures == (Some(leanest.device_bytes), Some(device.room())), "{error}");
    ensure!(device.stats().live <= before.live, "a refusal took memory");
    Ok(())
}

/// The second has a larger quotient, which the first one's plan has no room for.
fn same_shape(rig: &Rig) -> Result<()> {
    let plan = Plan { preprocessed: 0, periodic: 0, ..Plan::small(8) };
    let [low, high] = [3, 9].map(|degree| Single::<F>::random(Plan { degree, ..plan }, rig.seed()));
    let device = rig.open(&fine().max_memory(64 << 20))?;
    let config = koalabear::config(&device, SETTINGS)?;
    let mut needs = Vec::new();
    for claim in [low, high] {
        let prover = Prover::new(&config, &claim.air, 8, None)?;
        ensure!(
            bytes(&prover.prove(&claim.trace, &claim.public_values)?)?
                == F::prove_stock(SETTINGS, &claim)?
        );
        needs.extend(prover.last_plan().map(|plan| plan.device_bytes));
    }
    ensure!(needs[0] < needs[1], "both had a plan of {needs:?} bytes");
    Ok(())
}

#[cfg(feature = "cuda")]
fn failures(rig: &Rig) -> Result<()> {
    const FAILURES: u64 = 6;
    let (subject, emulator) = (single(rig, 3)?, rig.emulator());
    let mut caps = caps(rig, &subject)?;
    caps.dedup_by_key(|(plan, _)| plan.residence);
    for (plan, cap) in caps.into_iter().skip(1) {
        let open = || (subject.on)(&rig.open(&fine().max_memory(cap * 100 / 95))?);
        let mut ready = open()?;
        let before = emulator.counters().calls;
        (ready.prove)()?;
        let calls = emulator.counters().calls - before;
        for turn in 0..FAILURES {
            let index = (turn * calls + rig.seed() % calls) / FAILURES;
            emulator.inject(provium_emulator::Failure::of_call(index, [701, 2][turn as usize % 2]));
            let outcome = (ready.prove)();
            emulator.recover();
            match outcome {
                Ok((proof, _)) => {
                    ensure!(proof == subject.stock, "{plan:?}: call {index} spoils the proof")
                }
                Err(error) => {
                    if error.downcast::<provium::Error>()?.kind() == ErrorKind::DeviceLost {
                        drop(ready);
                        ready = open()?;
                    }
                }
            }
        }
        ensure!((ready.prove)()?.0 == subject.stock, "{plan:?}: the proof after failures is wrong");
    }
    Ok(())
}
