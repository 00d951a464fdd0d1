//! The generators of `provium-traces`, against Plonky3's.

use anyhow::{Result, ensure};
use p3_field::PrimeField64;
use p3_koala_bear::{GenericPoseidon2LinearLayersKoalaBear as Layers, KoalaBear};
use p3_matrix::Matrix as _;
use p3_matrix::dense::RowMajorMatrix;
use p3_poseidon2_air::{RoundConstants, generate_vectorized_trace_rows};
use provium::prelude::*;
use provium::{DeviceStream, ErrorKind};
use provium_harness::{Rig, Target, Trial, ensure_error};
use provium_plonky3::Plonky3Field;
use provium_traces::{KeccakTraces, Poseidon2Traces, Trace};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

pub fn trials() -> Vec<Trial> {
    let trial = |name, body: fn(&Rig) -> Result<()>| Trial::new(name, Target::DRIVERS, body);
    vec![
        trial("quick/traces/keccak/babybear", keccak::<p3_baby_bear::BabyBear>),
        trial("quick/traces/keccak/koalabear", keccak::<KoalaBear>),
        trial("quick/traces/keccak/goldilocks", keccak::<p3_goldilocks::Goldilocks>),
        trial("quick/traces/poseidon2", poseidon2),
    ]
}

fn ensure_same<F: Plonky3Field>(
    stream: &DeviceStream,
    ours: &Trace<F::Native>,
    theirs: &RowMajorMatrix<F>,
) -> Result<()> {
    let rows = ours.matrix().rows();
    ensure!((rows, ours.matrix().columns()) == (theirs.height(), theirs.width));
    let cells = stream.download(ours.matrix().into_slice())?;
    for (index, wanted) in F::as_native(&theirs.values).iter().enumerate() {
        let (row, column) = (index / theirs.width, index % theirs.width);
        ensure!(cells[column * rows + row] == *wanted, "row {row} differs in column {column}");
    }
    Ok(())
}

/// The padding is a part of a permutation, or several.
fn keccak<F: Plonky3Field + PrimeField64>(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let traces = KeccakTraces::new(&stream)?;
    let mut rng = SmallRng::seed_from_u64(rig.seed());
    for count in [0, 1, 3, if rig.target.is_emulated() { 5 } else { 43 }] {
        let inputs: Vec<[u64; 25]> = (0..count).map(|_| rng.random()).collect();
        let ours = traces.generate::<F>(&inputs)?;
        ensure_same(&stream, &ours, &p3_keccak_air::generate_trace_rows::<F>(inputs, 0))?;
    }
    Ok(())
}

fn poseidon2(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let mut rng = SmallRng::seed_from_u64(rig.seed());
    let constants = RoundConstants::<KoalaBear, 16, 4, 20>::from_rng(&mut rng);
    let traces = Poseidon2Traces::new(&stream, &constants)?;
    for rows in [1, 256] {
        let inputs: Vec<[KoalaBear; 16]> = (0..8 * rows).map(|_| rng.random()).collect();
        let cells = KoalaBear::as_native(inputs.as_flattened());
        let ours = traces.generate(cells, 8)?;
        for vector_len in [0, 3, usize::MAX] {
            ensure_error(traces.generate(cells, vector_len), ErrorKind::InvalidInput, &["rows"])?;
        }
        let theirs =
            generate_vectorized_trace_rows::<_, Layers, 16, 3, 0, 4, 20, 8>(inputs, &constants, 0);
        ensure_same(&stream, &ours, &theirs)?;
    }
    Ok(())
}
