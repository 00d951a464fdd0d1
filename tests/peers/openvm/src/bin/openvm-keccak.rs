//! `openvm-keccak LOG_ROWS [L_SKIP LOG_STACKED_HEIGHT]...` proves the Keccak AIR from a resident trace, with
//! OpenVM's parameters for 100 proven bits. For each set-up it prints the median in microseconds and the proof's
//! bytes.

use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use openvm_cuda_backend::prelude::SC;
use openvm_cuda_backend::{BabyBearPoseidon2GpuEngine, GpuBackend};
use openvm_cuda_common::stream::device_synchronize;
use openvm_stark_backend::codec::Encode;
use openvm_stark_backend::p3_air::{Air, AirBuilder, BaseAir};
use openvm_stark_backend::prover::{
    AirProvingContext, ColMajorMatrix, DeviceDataTransporter as Transporter, ProvingContext,
};
use openvm_stark_backend::{
    BaseAirWithPublicValues, PartitionedBaseAir, StarkEngine, SystemParams, WhirProximityStrategy,
};
use openvm_stark_sdk::config as stock;
use p3_baby_bear::BabyBear;
use p3_keccak_air::{KeccakAir, NUM_KECCAK_COLS, NUM_ROUNDS};

/// They follow a first proof, which is verified.
const TIMED_PROOFS: usize = 5;

struct Keccak;

impl<F> BaseAir<F> for Keccak {
    fn width(&self) -> usize {
        NUM_KECCAK_COLS
    }
}

impl BaseAirWithPublicValues<BabyBear> for Keccak {}

impl PartitionedBaseAir<BabyBear> for Keccak {}

impl<AB: AirBuilder> Air<AB> for Keccak {
    fn eval(&self, builder: &mut AB) {
        KeccakAir {}.eval(builder);
    }
}

/// Those of its applications, but for the two that are given.
fn parameters(l_skip: usize, log_stacked_height: usize) -> SystemParams {
    let usual = stock::app_params_with_100_bits_security(log_stacked_height);
    stock::params_with_100_bits_security(
        usual.log_blowup,
        l_skip,
        log_stacked_height - l_skip,
        usual.w_stack,
        usual.whir.folding_pow_bits,
        usual.whir.mu_pow_bits,
        WhirProximityStrategy::UniqueDecoding,
        usual.max_constraint_degree,
        stock::DEFAULT_WHIR_QUERY_PHASE_POW_BITS,
        stock::DEFAULT_K_WHIR,
    )
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Vec<usize> =
        std::env::args().skip(1).map(|word| word.parse()).collect::<Result<_, _>>()?;
    let (log_rows, set_ups) = numbers.split_first().ok_or("it needs the rows' logarithm")?;
    let inputs = (0..(1 << log_rows) / NUM_ROUNDS).map(|_| rand::random()).collect();
    let trace = p3_keccak_air::generate_trace_rows::<BabyBear>(inputs, 0);
    let trace = ColMajorMatrix::from_row_major(&trace);

    for &[l_skip, log_stacked_height] in set_ups.as_chunks().0 {
        let mut engine = BabyBearPoseidon2GpuEngine::new(parameters(l_skip, log_stacked_height));
        let settings = engine.device_mut().prover_config_mut();
        settings.cache_stacked_matrix = true;
        settings.cache_rs_code_matrix = true;
        settings.zerocheck_save_memory = false;
        let (proving_key, verifying_key) = engine.keygen(&[Arc::new(Keccak)]);
        let device = engine.device();
        let key = Transporter::<SC, GpuBackend>::transport_pk_to_device(device, &proving_key);
        let resident = Transporter::<SC, GpuBackend>::transport_matrix_to_device(device, &trace);
        let prove = || {
            let air = AirProvingContext::simple_no_pis(resident.clone());
            engine.prove(&key, ProvingContext::new(vec![(0, air)]))
        };
        let proof = prove()?;
        engine.verify(&verifying_key, &proof)?;
        let mut times = Vec::new();
        for _ in 0..TIMED_PROOFS {
            device_synchronize()?;
            let start = Instant::now();
            prove()?;
            times.push(start.elapsed());
        }
        times.sort_unstable();
        println!("{} {}", times[TIMED_PROOFS / 2].as_micros(), proof.encode_to_vec()?.len());
    }
    Ok(())
}
