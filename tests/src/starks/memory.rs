//! Dry runs, and caps on memory.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{Config, Device, ErrorKind, Matrix, MemoryStats};
use provium_plonky3::{BatchProver, Plonky3Field, Prover};
use provium_stock::airs::{Member, Single, parts};
use provium_stock::bytes;
use provium_stock::configurations::Settings;
use provium_stock::provers::Stock;
use provium_stock::random::Plan;

use super::ensure_error;
use super::equality::{compare, compare_batch};
use super::provers::koalabear::{self, F};
use crate::harness::{Rig, Target, Trial, private};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("starks/dry-runs-are-exact", Target::DRIVERS, dry_runs_are_exact),
        Trial::new("starks/tiny-traces-on-a-small-cap", Target::BACKENDS, tiny_traces),
        Trial::new("starks/a-cap-below-the-working-set", Target::DRIVERS, low_caps),
        Trial::new("starks/the-drivers-pool", Target::DRIVERS, drivers_pool),
    ]
}

/// A context of its own, whose blocks are small enough for small proofs to show.
fn fine() -> Config {
    private().block_size(4096)
}

fn ensure_foretold(device: &Device, foretold: &MemoryStats, before: &MemoryStats) -> Result<()> {
    let figures = |stats: &MemoryStats| (stats.peak, stats.peak_reserved, stats.live);
    let foretold = figures(foretold);
    let found = figures(&device.stats());
    ensure!(foretold == found, "the dry run gave {foretold:?}, and the proof {found:?}");
    ensure!(found.0 > before.peak, "the proof did not raise the peak");
    Ok(())
}

fn dry_runs_are_exact(rig: &Rig) -> Result<()> {
    let log_rows = if rig.target.is_emulated() { 7 } else { 12 };
    let settings = Settings { max_log_arity: 2, grinding: [3; 5], ..Settings::PLAIN };
    let plan = Plan { derived: 40, operations: 20, degree: 5, ..Plan::small(log_rows) };
    let claim = Single::<F>::random(plan, rig.seed());
    for is_resident in [false, true] {
        let device = rig.open(&fine())?;
        let config = koalabear::config(&device, settings)?;
        let preprocessed = koalabear::preprocess(&config, &claim)?;
        let prover = Prover::new(&config, &claim.air, log_rows, preprocessed)?;
        let buffer = device.stream().upload(F::as_native(&claim.trace.values))?;
        let resident = Matrix::row_major(&buffer, 1 << log_rows, claim.trace.width)?;
        let before = device.stats();
        let foretold = if is_resident { prover.dry_run_with(resident) } else { prover.dry_run() }?;
        ensure!(device.stats() == before, "the dry run took memory");
        match is_resident {
            true => prover.prove(resident, &claim.public_values)?,
            false => prover.prove(&claim.trace, &claim.public_values)?,
        };
        ensure_foretold(&device, &foretold, &before)?;
    }

    let device = rig.open(&fine())?;
    let batch = Member::<F>::small_batch(log_rows, rig.seed());
    let config = koalabear::config(&device, settings)?;
    let (airs, log_rows, public_values) = parts(&batch);
    let prover =
        BatchProver::new(&config, &airs, &log_rows, koalabear::prover_data(&config, &batch)?)?;
    let traces: Vec<_> = batch.iter().map(|member| &member.trace).collect();
    let before = device.stats();
    let foretold = prover.dry_run()?;
    ensure!(
        prover.dry_run_with(&traces)? == foretold,
        "host traces are not what the dry run assumes"
    );
    prover.prove(&traces, &public_values)?;
    ensure_foretold(&device, &foretold, &before)?;

    let described = rig.open(&fine().dry_run_of(provium::devices()?.swap_remove(0)))?;
    let config = koalabear::config(&described, settings)?;
    let prover =
        BatchProver::new(&config, &airs, &log_rows, koalabear::prover_data(&config, &batch)?)?;
    ensure!(prover.dry_run()?.peak == foretold.peak, "a described GPU has another peak");
    Ok(())
}

fn tiny_traces(rig: &Rig) -> Result<()> {
    let device = rig.open(&fine().max_memory(16 << 20))?;
    let plans = [0, 1, 2, 3].map(|log_rows| Plan { lookups: 1, ..Plan::small(log_rows) });
    for plan in plans {
        compare::<F>(&device, Settings::PLAIN, &Single::random(plan, rig.seed()))?;
        compare_batch::<F>(&device, Settings::PLAIN, &Member::batch(&[plan], rig.seed()))?;
    }
    compare_batch::<F>(&device, Settings::PLAIN, &Member::batch(&plans, rig.seed()))
}

/// Each cap gives the same proof, or an error before anything is allocated.
fn low_caps(rig: &Rig) -> Result<()> {
    let plan = Plan { free: 300, preprocessed: 0, degree: 9, ..Plan::small(8) };
    let settings = Settings::PLAIN;
    let claim = Single::<F>::random(plan, rig.seed());
    let stock = F::prove_stock(settings, &claim)?;
    let mut outcomes = Vec::new();
    // The trace's LDE takes a little over 600 KiB, and the larger one for the quotient four
    // times as much.
    for cap in [64 << 10, 256 << 10, 1 << 20, 3 << 20, 16 << 20] {
        let device = rig.open(&fine().max_memory(cap))?;
        let config = koalabear::config(&device, settings)?;
        let before = device.stats();
        let proof = provium_plonky3::prove(&config, &claim.air, &claim.trace, &claim.public_values);
        outcomes.push(proof.is_ok());
        match proof {
            Ok(proof) => ensure!(bytes(&proof)? == stock, "a cap of {cap} changes the proof"),
            refused => {
                ensure_error(refused, ErrorKind::OutOfMemory, "needed")?;
                ensure!(device.stats() == before, "work began under a cap of {cap}");
            }
        }
    }
    ensure!(!outcomes[0] && outcomes[3], "the caps miss the working set: {outcomes:?}");
    Ok(())
}

/// It has no dry run, which must not keep it from proving.
fn drivers_pool(rig: &Rig) -> Result<()> {
    let device = rig.open(&fine().allocator(provium::AllocatorKind::Driver))?;
    compare_batch::<F>(&device, Settings::PLAIN, &Member::small_batch(3, rig.seed()))
}
