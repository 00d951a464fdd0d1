//! Runs a circuit on the host as `ark-groth16` does, for its matrices or for its assignment.

use ark_ff::Field;
use ark_relations::gr1cs::{
    ConstraintSynthesizer, ConstraintSystem, ConstraintSystemRef, Matrix, OptimizationGoal,
    R1CS_PREDICATE_LABEL, SynthesisError, SynthesisMode,
};
use provium::{Error, Result};

use crate::Assignment;

/// A, B and C of a circuit that is to have these numbers of instance and witness variables. It needs no
/// values.
pub fn matrices<F: Field>(
    circuit: impl ConstraintSynthesizer<F>,
    variables: [usize; 2],
) -> Result<Vec<Matrix<F>>> {
    let system = ConstraintSystem::new_ref();
    run(circuit, &system, SynthesisMode::Setup)?;
    let mut counts = system.get_all_predicates_num_constraints().into_iter();
    if let Some((label, _)) = counts.find(|(label, n)| label != R1CS_PREDICATE_LABEL && *n > 0) {
        return Err(Error::invalid(format!(
            "groth16: the circuit has constraints of the kind {label}, and Groth16 proves only R1CS"
        )));
    }
    let found = [system.num_instance_variables(), system.num_witness_variables()];
    if found != variables {
        return Err(Error::invalid(format!(
            "groth16: the key is for another circuit: it has {variables:?} instance and witness \
             variables, and the circuit has {found:?}"
        )));
    }
    let matrices = system.to_matrices().map_err(failed)?.remove(R1CS_PREDICATE_LABEL);
    matrices.ok_or_else(|| failed(SynthesisError::PredicateNotFound))
}

/// The constant 1 and the public inputs, followed by the witness.
pub fn assignment<F: Field>(circuit: impl ConstraintSynthesizer<F>) -> Result<Assignment<F>> {
    let system = ConstraintSystem::new_ref();
    // Without its matrices the system counts no constraints, and a circuit may pad itself by that count.
    let mode = SynthesisMode::Prove { construct_matrices: true, generate_lc_assignments: false };
    let outcome = run(circuit, &system, mode);
    let mut system = system.borrow_mut().ok_or_else(|| failed(SynthesisError::MissingCS))?;
    let witness = Assignment(std::mem::take(&mut system.assignments.witness_assignment));
    outcome?;
    Ok(Assignment([&system.assignments.instance_assignment[..], &witness].concat()))
}

fn run<F: Field>(
    circuit: impl ConstraintSynthesizer<F>,
    system: &ConstraintSystemRef<F>,
    mode: SynthesisMode,
) -> Result<()> {
    let _span = tracing::debug_span!("synthesis").entered();
    system.set_optimization_goal(OptimizationGoal::Constraints);
    system.set_mode(mode);
    circuit.generate_constraints(system.clone()).map_err(failed)?;
    if !system.is_in_setup_mode() {
        // Finalising may add variables. Inlining the linear combinations is needed only for matrices.
        system.set_mode(SynthesisMode::Prove {
            construct_matrices: false,
            generate_lc_assignments: false,
        });
    }
    system.finalize();
    Ok(())
}

fn failed(error: SynthesisError) -> Error {
    Error::invalid(format!("groth16: the circuit could not be synthesised: {error}"))
}
