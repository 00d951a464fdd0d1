//! With the same randomness, a proof is that of `ark-groth16`.

use anyhow::{Context, Result, ensure};
use ark_bls12_381::Bls12_381;
use ark_bn254::Bn254;
use ark_ff::UniformRand;
use ark_groth16::Groth16;
use ark_groth16::r1cs_to_qap::{LibsnarkReduction, R1CSToQAP};
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use provium::Device;
use provium_arkworks::{Curve, Prover, ProverOptions};
use rayon::prelude::*;

use super::circuit::{CircomReduction, Circuit, Setup};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    let mut trials = vec![Trial::new("groth16/threads", &[Target::Cpu, Target::Cuda], threads)];
    trials.extend(on::<Bn254>("bn254"));
    trials.extend(on::<Bls12_381>("bls12-381"));
    trials
}

fn on<E: Curve>(curve: &str) -> [Trial; 2] {
    [
        Trial::new(format!("groth16/{curve}/libsnark"), Target::BACKENDS, |rig| {
            sizes::<E, LibsnarkReduction>(rig, Setup::libsnark)
        }),
        Trial::new(format!("groth16/{curve}/circom"), Target::BACKENDS, |rig| {
            sizes::<E, CircomReduction>(rig, Setup::circom)
        }),
    ]
}

type Upload<E> = fn(&Setup<E>, &Device, &ProverOptions) -> provium::Result<Prover<E>>;

/// No constraints, no inputs, a domain that is just full and one that is just over, and long rows.
fn sizes<E: Curve, Q: R1CSToQAP>(rig: &Rig, upload: Upload<E>) -> Result<()> {
    let sizes: &[_] = match rig.target {
        Target::Emulated => &[(1, 0), (2, 13)],
        Target::Cpu => &[(0, 0), (1, 0), (0, 1), (2, 13), (2, 14), (40, 300)],
        _ => &[(0, 0), (1, 0), (0, 1), (2, 13), (2, 14), (40, 300), (1, 20_000)],
    };
    for (turn, &(inputs, constraints)) in sizes.iter().enumerate() {
        let circuit = Circuit::new(inputs, constraints, rig.seed());
        let options = ProverOptions::new().precompute(if turn % 2 == 0 { usize::MAX } else { 0 });
        compare::<E, Q>(rig, circuit, upload, &options).with_context(|| format!("{circuit:?}"))?;
    }
    Ok(())
}

fn compare<E: Curve, Q: R1CSToQAP>(
    rig: &Rig,
    circuit: Circuit,
    upload: Upload<E>,
    options: &ProverOptions,
) -> Result<()> {
    let setup = Setup::<E>::new::<Q>(circuit)?;
    let prover = upload(&setup, &rig.device()?, options)?;
    let Setup { key, matrices, assignment } = &setup;

    let (other, rng) = (Circuit { values: !circuit.values, ..circuit }, StdRng::seed_from_u64(7));
    let wanted = Groth16::<E, Q>::create_random_proof_with_reduction(other, key, &mut rng.clone())?;
    ensure!(prover.prove(other, &mut rng.clone())? == wanted, "the circuit's proof differs");
    if rig.target.is_emulated() {
        return Ok(());
    }
    let (zero, random) = (E::ScalarField::default(), E::ScalarField::rand(&mut rng.clone()));
    for (r, s) in [(zero, zero), (zero, random), (random, -random)] {
        let (instance, rows) = (circuit.inputs + 1, circuit.constraints);
        let wanted = Groth16::<E, Q>::create_proof_with_reduction_and_matrices(
            key, r, s, matrices, instance, rows, assignment,
        )?;
        ensure!(prover.prove_unchecked(assignment, r, s)? == wanted, "r = {r} and s = {s} differ");
    }
    Ok(())
}

/// One prover, made from a circuit, proves for plain threads and for rayon's at once.
fn threads(rig: &Rig) -> Result<()> {
    let circuit = Circuit::new(2, 60, rig.seed());
    let key = Setup::<Bn254>::new::<LibsnarkReduction>(circuit)?.key;
    let prover = Prover::new(rig.device()?, &key, circuit, &ProverOptions::new())?;
    let prove = |values| {
        let (circuit, rng) = (Circuit { values, ..circuit }, StdRng::seed_from_u64(values));
        let wanted =
            Groth16::<Bn254>::create_random_proof_with_reduction(circuit, &key, &mut rng.clone())?;
        ensure!(prover.prove(circuit, &mut rng.clone())? == wanted, "proof {values} differs");
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads = [8, 9, 10].map(|values| scope.spawn(move || prove(values)));
        (0..8).into_par_iter().try_for_each(prove)?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
    })
}
