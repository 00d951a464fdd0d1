//! Whole Plonky3 proofs: the demo's, from a borrowed trace in ordinary memory.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use p3_keccak_air::{KeccakAir, NUM_ROUNDS};
use p3_koala_bear::KoalaBear;
use p3_matrix::dense::RowMajorMatrix;
use p3_uni_stark::Proof;
use provium::__private::Bytes;
use provium::prelude::*;
use provium::{BackendChoice, Config, Device, Matrix};
use provium_plonky3::{Pcs, Plonky3Field, Prover, prove};

use crate::cases::Case;
use crate::configurations::poseidon2::{Tree, With, config};
use crate::results::Record;
use crate::runner::{Runner, host_time};
use crate::stock::{AnyDft, Stock};

const AIR: &KeccakAir = &KeccakAir {};

pub fn cases() -> Vec<Case> {
    vec![
        Case::on_gpu("prove/keccak/16", |runner| on_gpu(runner, 16)),
        Case::on_gpu("prove/keccak/18", |runner| on_gpu(runner, 18)),
        Case::on_gpu("prove/keccak/18/cap-4gib", |runner| capped(runner, 18, 4 << 30)),
        Case::on_gpu("prove/keccak/18/cap-2gib", |runner| capped(runner, 18, 2 << 30)),
        Case::on_gpu("prove/keccak/20/cap-8gib", |runner| capped(runner, 20, 8 << 30)),
        Case::on_cpu("cpu/prove/keccak/16", 0.95, |runner| on_cpu(runner, 16)),
    ]
}

/// One size of the proof.
struct KeccakProof {
    log_rows: usize,
    trace: RowMajorMatrix<KoalaBear>,
    ours: With<Pcs<Tree>>,
}

impl KeccakProof {
    fn new(runner: &Runner, device: &Device, log_rows: usize) -> Result<Self> {
        let log_rows = if runner.is_smoke() { 5 } else { log_rows };
        let trace = AIR.generate_random_trace_rows((1 << log_rows) / NUM_ROUNDS, 0);
        let ours = config(device.clone())?;
        Ok(Self { log_rows, trace, ours })
    }

    /// One of our proofs, and its time.
    fn prove(&self) -> Result<(Vec<u8>, Duration)> {
        let start = Instant::now();
        let proof = prove(&self.ours, AIR, &self.trace, &[])?;
        let time = start.elapsed();
        Ok((postcard::to_allocvec(&proof).map_err(anyhow::Error::msg)?, time))
    }

    /// Times Plonky3's parallel prover, and checks `proof` against it and its verifier.
    fn record(&self, runner: &mut Runner, us: f64, proof: &[u8]) -> Result<Record> {
        let dft = AnyDft::fastest_for(&self.trace);
        let stock = dft.config()?;
        let proof: Proof<Stock> = postcard::from_bytes(proof).map_err(anyhow::Error::msg)?;
        p3_uni_stark::verify(&stock, AIR, &proof, &[]).map_err(|error| anyhow!("{error:?}"))?;
        dft.beside(runner, us, &mut || {
            // It consumes its trace, and extends it in place if there is room.
            let trace = AIR.generate_random_trace_rows((1 << self.log_rows) / NUM_ROUNDS, 1);
            let start = Instant::now();
            let theirs = p3_uni_stark::prove(&stock, AIR, trace, &[]);
            let time = start.elapsed();
            // The rest follows a proof of work, which its threads race for.
            let opened = theirs.map_err(|error| anyhow!("{error:?}"))?.opened_values;
            ensure!(
                opened.quotient_chunks == proof.opened_values.quotient_chunks,
                "the proofs differ"
            );
            Ok(time)
        })
    }
}

fn on_gpu(runner: &mut Runner, log_rows: usize) -> Result<Record> {
    let device = runner.fresh_gpu()?;
    let keccak = KeccakProof::new(runner, &device, log_rows)?;
    let (proof, cold) = keccak.prove()?;
    let peak = Bytes(device.stats().peak);
    let us = runner.measure("provium", &mut || {
        let (again, time) = keccak.prove()?;
        ensure!(again == proof, "the proof varies");
        Ok(time)
    })?;

    let prover = Prover::new(&keccak.ours, AIR, keccak.log_rows, None)?;
    let prepared = runner
        .measure("prepared", &mut || host_time(|| prover.prove(&keccak.trace, &[]).map(drop)))?;
    let cells = device.stream().upload(KoalaBear::as_native(&keccak.trace.values))?;
    let trace = Matrix::row_major(&cells, 1 << keccak.log_rows, keccak.trace.width)?;
    let resident =
        runner.measure("resident", &mut || host_time(|| prover.prove(trace, &[]).map(drop)))?;
    let note = format!(
        "first proof {:.0} ms; peak {peak}; with a Prover {:.1} ms, and the trace resident {:.1} ms",
        cold.as_secs_f64() * 1e3,
        prepared / 1e3,
        resident / 1e3,
    );
    Ok(keccak.record(runner, us, &proof)?.noting(note))
}

/// Under a cap that is too low to keep everything on the device.
fn capped(runner: &mut Runner, log_rows: usize, cap: usize) -> Result<Record> {
    let device = runner.fresh_gpu()?;
    let mut keccak = KeccakProof::new(runner, &device, log_rows)?;
    let (uncapped, _) = keccak.prove()?;
    device.trim()?;
    keccak.ours = config(runner.gpu(&Config::new().max_memory(cap))?)?;
    let prover = Prover::new(&keccak.ours, AIR, keccak.log_rows, None)?;
    prover.prove(&keccak.trace, &[])?;
    let us = runner.measure_any("provium", &mut || {
        let (proof, time) = keccak.prove()?;
        ensure!(proof == uncapped, "the cap changes the proof");
        Ok(time)
    })?;
    let note = prover.last_plan().map(|plan| {
        let [device, host] = [plan.device_bytes, plan.host_bytes].map(Bytes);
        format!("{:?}, in {device} and {host} of host memory", plan.residence)
    });
    Ok(Record { us, note, ..Record::default() })
}

fn on_cpu(runner: &mut Runner, log_rows: usize) -> Result<Record> {
    let keccak =
        KeccakProof::new(runner, &Device::open(BackendChoice::Cpu, &Config::new())?, log_rows)?;
    let (proof, _) = keccak.prove()?;
    let us = runner.measure_any("provium", &mut || Ok(keccak.prove()?.1))?;
    keccak.record(runner, us, &proof)
}
