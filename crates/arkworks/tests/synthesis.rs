//! A circuit sees the constraint system as it does under `ark-groth16`.

use ark_bn254::{Bn254, Fr};
use ark_groth16::Groth16;
use ark_relations::gr1cs::{self, ConstraintSynthesizer, ConstraintSystemRef};
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use provium_arkworks::{Device, Prover, ProverOptions};

/// It pads itself up to 15 constraints, each with a variable of its own.
#[derive(Clone, Copy)]
enum Padded {
    ByFor,
    ByWhile,
}

impl ConstraintSynthesizer<Fr> for Padded {
    fn generate_constraints(self, system: ConstraintSystemRef<Fr>) -> gr1cs::Result<()> {
        let nine = system.new_input_variable(|| Ok(Fr::from(9)))?;
        let square = || {
            assert!(system.num_witness_variables() < 99, "the padding does not end");
            let three = system.new_witness_variable(|| Ok(Fr::from(3)))?;
            system.enforce_r1cs_constraint(|| three.into(), || three.into(), || nine.into())
        };
        square()?;
        match self {
            Self::ByFor => (system.num_constraints()..15).try_for_each(|_| square())?,
            Self::ByWhile => {
                while system.num_constraints() < 15 {
                    square()?;
                }
            }
        }
        Ok(())
    }
}

#[test]
fn a_circuit_that_counts_its_constraints_gets_the_proof_of_ark_groth16() {
    let rng = || StdRng::seed_from_u64(1);
    for circuit in [Padded::ByFor, Padded::ByWhile] {
        let key = Groth16::<Bn254>::generate_random_parameters_with_reduction(circuit, &mut rng());
        let key = key.unwrap();
        let wanted =
            Groth16::<Bn254>::create_random_proof_with_reduction(circuit, &key, &mut rng());
        let prover = Prover::new(Device::new().unwrap(), &key, circuit, &ProverOptions::new());
        assert_eq!(prover.unwrap().prove(circuit, &mut rng()).unwrap(), wanted.unwrap());
    }
}
