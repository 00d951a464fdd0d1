//! From inputs on the host to the proof, with the trace made on the GPU.

use anyhow::{Result, ensure};
use p3_keccak_air::{KeccakAir, NUM_ROUNDS};
use p3_koala_bear::KoalaBear;
use p3_poseidon2_air::RoundConstants;
use p3_uni_stark::verify;
use provium::prelude::*;
use provium_plonky3::{Plonky3Field, Prover};
use provium_traces::{KeccakTraces, Poseidon2Traces};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::cases::{Case, Needs};
use crate::configurations::{keccak, poseidon2};
use crate::results::Record;
use crate::runner::{Runner, host_time};
use crate::schemes::{Poseidon2Air, VECTOR_LEN, refused};

pub fn cases() -> Vec<Case> {
    let cases = [
        Case::on_gpu("prove/keccak/18/from-inputs", keccak_permutations),
        Case::on_gpu("prove/poseidon2/17/keccak/from-inputs", poseidon2_permutations),
    ];
    cases.map(|case| Case { needs: Needs::Gpu, ..case }).into()
}

fn keccak_permutations(runner: &mut Runner) -> Result<Record> {
    let log_rows = if runner.is_smoke() { 5 } else { 18 };
    let mut rng = SmallRng::seed_from_u64(1);
    let inputs: Vec<[u64; 25]> = (0..(1 << log_rows) / NUM_ROUNDS).map(|_| rng.random()).collect();
    let device = runner.fresh_gpu()?;
    let config = poseidon2::config(device.clone())?;
    let prover = Prover::new(&config, &KeccakAir {}, log_rows, None)?;
    let traces = KeccakTraces::new(&device.stream())?;
    let prove = || prover.prove(traces.generate::<KoalaBear>(&inputs)?.matrix(), &[]);

    let proof = prove()?;
    verify(&config, &KeccakAir {}, &proof, &[]).map_err(refused)?;
    let theirs = p3_keccak_air::generate_trace_rows::<KoalaBear>(inputs.clone(), 0);
    let cap = prover.prove(theirs, &[])?.commitments.trace;
    ensure!(cap == proof.commitments.trace, "the trace is not Plonky3's");
    let us = runner.measure("provium", &mut || host_time(|| prove().map(drop)))?;
    Ok(Record { us, ..Record::default() })
}

fn poseidon2_permutations(runner: &mut Runner) -> Result<Record> {
    let rows = runner.sized_len(17);
    let mut rng = SmallRng::seed_from_u64(1);
    let constants = RoundConstants::from_rng(&mut rng);
    let inputs: Vec<[KoalaBear; 16]> = (0..rows * VECTOR_LEN).map(|_| rng.random()).collect();
    let device = runner.fresh_gpu()?;
    let config = keccak::config(device.clone())?;
    let traces = Poseidon2Traces::new(&device.stream(), &constants)?;
    let air = Poseidon2Air::new(constants.clone());
    let prover = Prover::new(&config, &air, rows.ilog2() as usize, None)?;
    let cells = KoalaBear::as_native(inputs.as_flattened());
    let prove = || prover.prove(traces.generate(cells, VECTOR_LEN)?.matrix(), &[]);

    let proof = prove()?;
    verify(&config, &air, &proof, &[]).map_err(refused)?;
    let theirs = p3_poseidon2_air::generate_vectorized_trace_rows::<
        _,
        p3_koala_bear::GenericPoseidon2LinearLayersKoalaBear,
        16,
        3,
        0,
        4,
        20,
        VECTOR_LEN,
    >(inputs.clone(), &constants, 0);
    let cap = prover.prove(theirs, &[])?.commitments.trace;
    ensure!(cap == proof.commitments.trace, "the trace is not Plonky3's");
    let us = runner.measure("provium", &mut || host_time(|| prove().map(drop)))?;
    Ok(Record { us, ..Record::default() })
}
