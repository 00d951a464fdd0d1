//! Whole Plonky3 proofs with hashes of bytes, larger extension fields and zero knowledge.

use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use p3_fri::TwoAdicFriPcs;
use p3_keccak_air::{KeccakAir, NUM_ROUNDS};
use p3_koala_bear::{GenericPoseidon2LinearLayersKoalaBear, KoalaBear};
use p3_poseidon2_air::{RoundConstants, VectorizedPoseidon2Air};
use p3_uni_stark::{Proof, verify};
use provium::__private::Bytes;
use provium::prelude::*;
use provium::{Config, Device, Matrix};
use provium_plonky3::{IntoStock, Plonky3Field, Prover, ProverConfig, prove};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::cases::Case;
use crate::configurations::{blake3, hiding, keccak, poseidon2, sha256};
use crate::results::Record;
use crate::runner::{Runner, host_time};
use crate::stock::AnyDft;

/// The permutations in a row of Plonky3's benchmark.
pub const VECTOR_LEN: usize = 8;

pub type Poseidon2Air = VectorizedPoseidon2Air<
    KoalaBear,
    GenericPoseidon2LinearLayersKoalaBear,
    16,
    3,
    0,
    4,
    20,
    VECTOR_LEN,
>;

pub fn cases() -> Vec<Case> {
    vec![
        resident("poseidon2", 18, poseidon2::config),
        resident("keccak", 18, keccak::config),
        resident("blake3", 18, blake3::config),
        resident("sha256", 16, sha256::config),
        resident("hiding", 16, hiding::config),
        Case::on_gpu("prove/poseidon2/17/keccak", permutations),
        Case::on_gpu("prove/poseidon2/17/resident", resident_permutations),
    ]
}

/// The Keccak AIR, by a `Prover`, from a row-major trace on the device.
fn resident<SC: ProverConfig + 'static>(
    scheme: &str,
    log_rows: usize,
    config: fn(Device) -> provium::Result<SC>,
) -> Case {
    // The demo's default scheme goes without saying.
    let name = format!("prove/keccak/{log_rows}/{scheme}/resident").replace("/poseidon2", "");
    Case::on_gpu(name, move |runner| {
        let log_rows = if runner.is_smoke() { 8 } else { log_rows };
        let device = runner.fresh_gpu()?;
        let config = config(device.clone())?;
        let air = KeccakAir {};
        let host = air.generate_random_trace_rows::<SC::Val>((1 << log_rows) / NUM_ROUNDS, 0);
        let cells = device.stream().upload(SC::Val::as_native(&host.values))?;
        let trace = Matrix::row_major(&cells, 1 << log_rows, host.width)?;
        let prover = Prover::new(&config, &air, log_rows, None)?;
        verify(&config, &air, &prover.prove(trace, &[])?, &[]).map_err(refused)?;
        let note = format!("peak {}, with the trace", Bytes(device.stats().peak));
        let us =
            runner.measure("provium", &mut || host_time(|| prover.prove(trace, &[]).map(drop)))?;
        Ok(Record { us, note: Some(note), ..Record::default() })
    })
}

/// Plonky3's own benchmark: 2^20 Poseidon2 permutations, by `prove`, from a trace in ordinary memory.
fn permutations(runner: &mut Runner) -> Result<Record> {
    let count = runner.sized_len(17) * VECTOR_LEN;
    let air = Poseidon2Air::new(RoundConstants::from_rng(&mut SmallRng::seed_from_u64(1)));
    let ours = keccak::config(runner.gpu(&Config::new())?)?;
    let trace = air.generate_vectorized_trace_rows(count, 0);
    let dft = AnyDft::fastest_for(&trace);
    let stock = keccak::around(|tree, fri| Ok(TwoAdicFriPcs::new(dft.clone(), tree, fri)))?;
    let proof: Proof<keccak::With<TwoAdicFriPcs<_, _, _, _>>> =
        prove(&ours, &air, &trace, &[])?.into_stock();
    verify(&stock, &air, &proof, &[]).map_err(refused)?;
    let us = runner
        .measure("provium", &mut || host_time(|| prove(&ours, &air, &trace, &[]).map(drop)))?;

    dft.beside(runner, us, &mut || {
        // Plonky3 consumes its trace, and extends it in place if there is room.
        let trace = air.generate_vectorized_trace_rows(count, 1);
        let start = Instant::now();
        let theirs = p3_uni_stark::prove(&stock, &air, trace, &[]);
        let time = start.elapsed();
        // The rest follows a proof of work, which its threads race for.
        let chunks = theirs.map_err(|error| anyhow!("{error:?}"))?.opened_values.quotient_chunks;
        ensure!(chunks == proof.opened_values.quotient_chunks, "the proofs differ");
        Ok(time)
    })
}

/// The same permutations with Poseidon2 trees, by a `Prover`, from a row-major trace on the device.
fn resident_permutations(runner: &mut Runner) -> Result<Record> {
    let rows = runner.sized_len(17);
    let air = Poseidon2Air::new(RoundConstants::from_rng(&mut SmallRng::seed_from_u64(1)));
    let device = runner.fresh_gpu()?;
    let config = poseidon2::config(device.clone())?;
    let host = air.generate_vectorized_trace_rows(rows * VECTOR_LEN, 0);
    let cells = device.stream().upload(KoalaBear::as_native(&host.values))?;
    let trace = Matrix::row_major(&cells, rows, host.width)?;
    let prover = Prover::new(&config, &air, rows.ilog2() as usize, None)?;
    verify(&config, &air, &prover.prove(trace, &[])?, &[]).map_err(refused)?;
    let us = runner.measure("provium", &mut || host_time(|| prover.prove(trace, &[]).map(drop)))?;
    Ok(Record { us, ..Record::default() })
}

pub fn refused(error: impl std::fmt::Debug) -> anyhow::Error {
    anyhow!("Plonky3 refuses the proof: {error:?}")
}
