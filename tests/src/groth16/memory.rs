//! What a proof uploads, what it leaves behind, and how much memory it needs.

use anyhow::{Result, ensure};
use ark_bn254::{Bn254, Fr};
use ark_groth16::r1cs_to_qap::LibsnarkReduction;
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use provium::prelude::*;
use provium::{Device, ErrorKind};
use provium_arkworks::ProverOptions;

use super::circuit::{CircomReduction, Circuit, Setup};
use crate::harness::{Rig, Target, Trial, free_memory, private};

pub fn trials() -> Vec<Trial> {
    let native = &[Target::Cpu, Target::Cuda];
    vec![
        Trial::new("groth16/no-key-bytes-again", Target::BACKENDS, uploads).alone(),
        Trial::new("groth16/wiping", native, wiping),
        Trial::new("groth16/memory-cap", native, memory_cap),
    ]
}

/// What `work` gives, and the bytes of this thread's copies meanwhile.
fn copied<T>(work: impl FnOnce() -> provium::Result<T>) -> Result<(T, usize)> {
    let (result, [copies]) = provium_tool::span_totals(["copy"], work);
    Ok((result?, copies.bytes))
}

/// Besides the assignment, only its instance and the sums move.
fn uploads(rig: &Rig) -> Result<()> {
    // A GPU gives each sum as up to 280 points.
    let rows = if rig.target == Target::Cuda { 8000 } else { 30 };
    let setup = Setup::<Bn254>::new::<LibsnarkReduction>(Circuit::new(1, rows, rig.seed()))?;
    let (device, rng) = (rig.device()?, &mut StdRng::seed_from_u64(0));
    let (prover, loading) = copied(|| setup.libsnark(&device, &ProverOptions::new()))?;
    let (assignment, query) =
        (size_of_val(&setup.assignment[..]), size_of_val(&setup.key.a_query[..]));
    ensure!(loading > 5 * query, "loading copied only {loading} bytes");
    let mut prove = || prover.prove_assignment(&setup.assignment, rng);
    prove()?;
    #[cfg(feature = "cuda")]
    if rig.target.is_emulated() {
        let before = rig.emulator().counters().bytes_to_device;
        prove()?;
        let sent = rig.emulator().counters().bytes_to_device - before;
        ensure!(sent == assignment as u64, "the driver got {sent} bytes for {assignment}");
        return Ok(());
    }
    let (_, copied) = copied(prove)?;
    ensure!(
        (assignment..assignment + query / 2).contains(&copied),
        "a proof copied {copied} bytes"
    );
    Ok(())
}

/// The free memory is cleared, and is still clear after proofs that succeed and fail.
fn wiping(rig: &Rig) -> Result<()> {
    const CAP: usize = 32 << 20;
    let device = rig.open(&private().min_memory(CAP).max_memory(CAP))?;
    // Transforms of this length take several passes.
    let rows = if rig.target == Target::Cuda { 5000 } else { 500 };
    let (circuit, stream) = (Circuit::new(1, rows, rig.seed()), device.stream());
    let (rng, options) = (&mut StdRng::seed_from_u64(0), ProverOptions::new());
    let libsnark = Setup::<Bn254>::new::<LibsnarkReduction>(circuit)?;
    let circom = Setup::<Bn254>::new::<CircomReduction>(circuit)?;
    let provers = [libsnark.libsnark(&device, &options)?, circom.circom(&device, &options)?];
    for prover in provers {
        // The first proof makes tables.
        prover.prove(circuit, rng)?;
        free_memory(&device)?.iter_mut().try_for_each(|block| stream.clear(block))?;
        prover.prove(circuit, rng)?;
        ensure!(prover.prove(Circuit { shape: !circuit.shape, ..circuit }, rng).is_err());
        for block in free_memory(&device)? {
            let left = stream.download(&block)?.iter().filter(|&&byte| byte != 0).count();
            ensure!(left == 0, "{left} bytes are left in a block of {}", block.len());
        }
    }
    Ok(())
}

/// A dry run gives a cap that suffices, precomputation makes do with it, and too little is an error.
fn memory_cap(rig: &Rig) -> Result<()> {
    let setup = Setup::<Bn254>::new::<LibsnarkReduction>(Circuit::new(1, 1000, rig.seed()))?;
    let prove = |device: &Device, precompute| {
        let prover = setup.libsnark(device, &ProverOptions::new().precompute(precompute))?;
        prover.prove_unchecked(&setup.assignment, Fr::from(3), Fr::from(4))
    };
    let config = private().block_size(4 << 10);
    let (wanted, dry) = (prove(&rig.device()?, 0)?, rig.open(&config)?.dry_run()?);
    prove(&dry, 0)?;
    let cap = dry.stats().peak;
    for precompute in [0, usize::MAX] {
        let device = rig.open(&config.clone().min_memory(cap).max_memory(cap))?;
        ensure!(prove(&device, precompute)? == wanted, "the proof differs in {cap} bytes");
    }
    let error = prove(&rig.open(&config.max_memory(512 << 10))?, 0).err();
    ensure!(
        error.as_ref().is_some_and(|error| error.kind() == ErrorKind::OutOfMemory),
        "{error:?}"
    );
    Ok(())
}
