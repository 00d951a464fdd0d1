//! Groth16 proofs from one resident key, and MSMs over resident bases, each checked by arkworks.

use anyhow::Result;
use ark_bn254::{Bn254, Fr, G1Affine, G1Projective};
use ark_ec::VariableBaseMSM;
use ark_groth16::{Groth16, prepare_verifying_key};
use ark_relations::gr1cs::{self, ConstraintSynthesizer, ConstraintSystemRef, SynthesisError};
use ark_std::UniformRand;
use ark_std::rand::{SeedableRng, rngs::StdRng};
use provium::MsmOptions;
use provium::prelude::*;
use provium_arkworks::{Device, ErrorKind, Prover, ProverOptions};

const SQUARINGS: usize = 10;

/// Knowledge of a secret that gives the public power when it is squared `SQUARINGS` times.
#[derive(Clone, Copy, Default)]
struct Root {
    secret: Option<Fr>,
    power: Option<Fr>,
}

impl Root {
    fn of(secret: u64) -> Self {
        let secret = Fr::from(secret);
        Self { secret: Some(secret), power: Some((0..SQUARINGS).fold(secret, |x, _| x * x)) }
    }
}

impl ConstraintSynthesizer<Fr> for Root {
    fn generate_constraints(self, cs: ConstraintSystemRef<Fr>) -> gr1cs::Result<()> {
        let known = |value: Option<Fr>| move || value.ok_or(SynthesisError::AssignmentMissing);
        let power = cs.new_input_variable(known(self.power))?;
        let mut value = self.secret;
        let mut x = cs.new_witness_variable(known(value))?;
        for _ in 1..SQUARINGS {
            value = value.map(|x| x * x);
            let square = cs.new_witness_variable(known(value))?;
            cs.enforce_r1cs_constraint(|| x.into(), || x.into(), || square.into())?;
            x = square;
        }
        cs.enforce_r1cs_constraint(|| x.into(), || x.into(), || power.into())
    }
}

/// A fixed seed hides nothing. It lets two provers draw the same randomness.
fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

fn proofs(device: &Device) -> Result<()> {
    let blank = Root::default();
    let key = Groth16::<Bn254>::generate_random_parameters_with_reduction(blank, &mut seeded(0))?;
    let verifying_key = prepare_verifying_key(&key.vk);
    let prover = Prover::new(device.clone(), &key, blank, &ProverOptions::new())?;
    assert_eq!(prover.verifying_key(), &key.vk);

    // A false statement and a missing witness are errors, and the prover goes on working.
    let false_statement = Root { power: Some(Fr::from(2)), ..Root::of(3) };
    for circuit in [false_statement, blank] {
        let error = prover.prove(circuit, &mut seeded(0)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        println!("refused: {error}");
    }

    for secret in [3, 5] {
        let circuit = Root::of(secret);
        let proof = prover.prove(circuit, &mut seeded(secret))?;
        assert!(Groth16::<Bn254>::verify_proof(&verifying_key, &proof, circuit.power.as_slice())?);
        assert!(!Groth16::<Bn254>::verify_proof(&verifying_key, &proof, &[Fr::from(2)])?);

        let rng = &mut seeded(secret);
        assert_eq!(
            proof,
            Groth16::<Bn254>::create_random_proof_with_reduction(circuit, &key, rng)?
        );
    }
    Ok(())
}

fn msms(device: &Device) -> Result<()> {
    let rng = &mut seeded(1);
    let points: Vec<_> = (0..100).map(|_| G1Affine::rand(rng)).collect();
    let scalars: Vec<_> = (0..100).map(|_| Fr::rand(rng)).collect();
    let stream = device.stream();
    let bases = device.upload_bases(&stream, &points, &MsmOptions::new().precompute(1 << 20))?;

    // All of the bases, with scalars on the host.
    let sum = device.msm(&stream, &bases, &scalars)?;
    assert_eq!(sum, G1Projective::msm_unchecked(&points, &scalars));

    // Two parts, with scalars on the device. Both are queued before either is waited for.
    let resident = stream.upload(&scalars)?;
    let low = device.start_msm(&stream, bases.slice(..30)?, resident.slice(..30)?)?;
    let high = device.start_msm(&stream, bases.slice(30..)?, resident.slice(30..)?)?;
    assert_eq!(low.wait()? + high.wait()?, sum);

    let error = device.msm(&stream, &bases, &scalars[1..]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
    println!("refused: {error}");
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::new()?;
    proofs(&device)?;
    msms(&device)?;
    println!("{}: the same proofs and sums as arkworks'", device.name());
    Ok(())
}
