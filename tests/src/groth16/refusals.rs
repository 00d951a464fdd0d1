//! What does not belong together gives an error, and never a bad proof.

use anyhow::{Result, ensure};
use ark_bn254::{Bn254, Fq, Fq2, Fr, G2Affine};
use ark_groth16::r1cs_to_qap::LibsnarkReduction;
use ark_relations::gr1cs::predicate::PredicateConstraintSystem;
use ark_relations::gr1cs::predicate::polynomial_constraint::SR1CS_PREDICATE_LABEL;
use ark_relations::gr1cs::{
    self, ConstraintSynthesizer, ConstraintSystemRef, SynthesisError, Variable,
};
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use provium_arkworks::{Prover, ProverOptions};
use provium_testkit::ensure_invalid;

use super::circuit::{CircomReduction, Circuit, Setup};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    let native = &[Target::Cpu, Target::Cuda];
    vec![
        Trial::new("groth16/bad-keys", native, keys),
        Trial::new("groth16/bad-witnesses", native, witnesses),
    ]
}

const CIRCUIT: Circuit = Circuit { inputs: 2, constraints: 9, shape: 1, values: 1 };

type Damage = fn(&mut Setup<Bn254>);

/// A point of the curve that is not in the group of prime order.
fn stray() -> G2Affine {
    let point = |x| G2Affine::get_point_from_x_unchecked(Fq2::from(x), true);
    (1..).find_map(point).expect("half of all x have a point")
}

fn keys(rig: &Rig) -> Result<()> {
    let (device, options) = (rig.device()?, ProverOptions::new());
    let libsnark = || Setup::<Bn254>::new::<LibsnarkReduction>(CIRCUIT);
    let circom = Setup::<Bn254>::new::<CircomReduction>(CIRCUIT)?;
    ensure_invalid(circom.libsnark(&device, &options), "it is for circom's reduction")?;
    ensure_invalid(libsnark()?.circom(&device, &options), "it is for the libsnark reduction")?;
    let key = libsnark()?.key;
    // More variables, fewer, and as many with another share of public ones.
    for (inputs, constraints) in [(2, 30), (2, 8), (4, 8)] {
        let other = Circuit { inputs, constraints, ..CIRCUIT };
        ensure_invalid(Prover::new(device.clone(), &key, other, &options), "another circuit")?;
    }
    ensure_invalid(Prover::new(device.clone(), &key, Faulty::Squares, &options), "only R1CS")?;

    let damages: [(Damage, _); 10] = [
        (|setup| setup.matrices.truncate(2), "2 matrices"),
        (|setup| setup.matrices[2].truncate(8), "rows: [9, 9, 8]"),
        (|setup| setup.matrices[1][3].push((Fr::from(1), 21)), "matrix B does not fit"),
        (|setup| setup.key.b_g2_query.truncate(20), "[21, 21, 20] bases"),
        (|setup| setup.key.vk.gamma_abc_g1.clear(), "0 instance"),
        (|setup| setup.key.vk.delta_g2 = stray(), "not in its group"),
        (|setup| setup.key.delta_g1.x += Fq::from(1), "not in its group"),
        (|setup| setup.key.h_query.truncate(7), "another circuit"),
        (|setup| setup.key.b_g2_query[0] = stray(), "does not verify"),
        (|setup| setup.key.h_query.swap(0, 1), "does not verify"),
    ];
    for (damage, cause) in damages {
        let (mut setup, rng) = (libsnark()?, &mut StdRng::seed_from_u64(0));
        damage(&mut setup);
        let prover = setup.libsnark(&device, &options);
        ensure_invalid(prover.and_then(|prover| prover.prove(CIRCUIT, rng)), cause)?;
    }
    Ok(())
}

fn witnesses(rig: &Rig) -> Result<()> {
    let (device, options, rng) =
        (rig.device()?, ProverOptions::new(), &mut StdRng::seed_from_u64(0));
    let libsnark = Setup::<Bn254>::new::<LibsnarkReduction>(CIRCUIT)?;
    let circom = Setup::<Bn254>::new::<CircomReduction>(CIRCUIT)?;
    let good = &libsnark.assignment;
    for prover in [libsnark.libsnark(&device, &options)?, circom.circom(&device, &options)?] {
        ensure!(prover.public_inputs(good)? == &good[1..3], "the public inputs are others");
        ensure_invalid(prover.public_inputs(&good[..2]), "2 values")?;
        ensure_invalid(prover.prove_assignment(&[], rng), "0 values")?;
        ensure_invalid(
            prover.prove_assignment(&good[1..], rng),
            "20 values, and the key is for 21",
        )?;
        for (index, cause) in [(0, "the constant 1"), (20, "does not satisfy the circuit")] {
            let mut bad = good.clone();
            bad[index] += Fr::from(1);
            ensure_invalid(prover.prove_assignment(&bad, rng), cause)?;
        }
        ensure_invalid(prover.prove(Circuit { shape: 2, ..CIRCUIT }, rng), "does not verify")?;
        ensure_invalid(prover.prove(Faulty::Unassigned, rng), "could not be synthesised")?;
        prover.prove_assignment(good, rng)?;
    }
    Ok(())
}

enum Faulty {
    /// It has a constraint that is not of R1CS.
    Squares,
    /// It has no value for a variable.
    Unassigned,
}

impl ConstraintSynthesizer<Fr> for Faulty {
    fn generate_constraints(self, system: ConstraintSystemRef<Fr>) -> gr1cs::Result<()> {
        if let Self::Unassigned = self {
            return system
                .new_witness_variable(|| Err(SynthesisError::AssignmentMissing))
                .map(drop);
        }
        let squares = PredicateConstraintSystem::new_sr1cs_predicate()?;
        system.register_predicate(SR1CS_PREDICATE_LABEL, squares)?;
        system.enforce_sr1cs_constraint(|| Variable::One.into(), || Variable::One.into())
    }
}
