//! Random circuits with their keys, and circom's reduction for `ark-groth16`.

use anyhow::Result;
use ark_ff::PrimeField;
use ark_groth16::r1cs_to_qap::{LibsnarkReduction, R1CSToQAP};
use ark_groth16::{Groth16, ProvingKey};
use ark_poly::EvaluationDomain;
use ark_relations::gr1cs::{
    self, ConstraintSynthesizer, ConstraintSystem, ConstraintSystemRef, LinearCombination, Matrix,
    OptimizationGoal, R1CS_PREDICATE_LABEL, Variable,
};
use ark_std::rand::rngs::StdRng;
use ark_std::rand::{Rng, SeedableRng};
use provium::Device;
use provium_arkworks::{Curve, Prover, ProverOptions, circom};

/// A circuit like real ones: most values are bits, most coefficients are ±1, a few rows are long,
/// and many variables are missing from a matrix, so that their bases are at infinity.
#[derive(Clone, Copy, Debug)]
pub struct Circuit {
    pub inputs: usize,
    pub constraints: usize,
    /// Decides the matrices.
    pub shape: u64,
    /// Decides the assignment.
    pub values: u64,
}

impl Circuit {
    pub fn new(inputs: usize, constraints: usize, seed: u64) -> Self {
        Self { inputs, constraints, shape: seed, values: seed }
    }

    /// Its matrices and its assignment, as `ark-groth16` gets them.
    pub fn synthesise<F: PrimeField>(self) -> Result<(Vec<Matrix<F>>, Vec<F>)> {
        let system = ConstraintSystem::new_ref();
        system.set_optimization_goal(OptimizationGoal::Constraints);
        self.generate_constraints(system.clone())?;
        system.finalize();
        let assignment = [system.instance_assignment()?, system.witness_assignment()?].concat();
        Ok((system.to_matrices()?[R1CS_PREDICATE_LABEL].clone(), assignment))
    }
}

impl<F: PrimeField> ConstraintSynthesizer<F> for Circuit {
    fn generate_constraints(self, system: ConstraintSystemRef<F>) -> gr1cs::Result<()> {
        let [mut shape, mut values] = [self.shape, !self.values].map(StdRng::seed_from_u64);
        let mut known = vec![(Variable::One, F::ONE)];
        for _ in 0..self.inputs {
            let value = F::rand(&mut values);
            known.push((system.new_input_variable(|| Ok(value))?, value));
        }
        for row in 0..self.constraints {
            let bit = F::from(values.r#gen::<bool>());
            known.push((system.new_witness_variable(|| Ok(bit))?, bit));
            let mut combine = |longest: usize| {
                let (mut terms, mut sum) = (LinearCombination::zero(), F::ZERO);
                for _ in 0..shape.gen_range(longest / 2..=longest) {
                    let (variable, value) = known[shape.gen_range(0..known.len())];
                    let factor = [F::ONE, -F::ONE, F::rand(&mut shape)][shape.gen_range(0..3)];
                    terms += (factor, variable);
                    sum += factor * value;
                }
                (terms, sum)
            };
            let ((a, x), (b, y)) = (combine(if row % 100 == 20 { 400 } else { 3 }), combine(1));
            let product = system.new_witness_variable(|| Ok(x * y))?;
            // A named combination, which only `finalize` puts in place.
            let a = system.new_lc(|| a)?;
            system.enforce_r1cs_constraint(
                || LinearCombination::from(a) * F::ONE,
                || b,
                || product.into(),
            )?;
            known.push((product, x * y));
        }
        Ok(())
    }
}

/// A circuit with everything that `ark-groth16` makes of it.
pub struct Setup<E: Curve> {
    pub key: ProvingKey<E>,
    pub matrices: Vec<Matrix<E::ScalarField>>,
    pub assignment: Vec<E::ScalarField>,
}

impl<E: Curve> Setup<E> {
    pub fn new<Q: R1CSToQAP>(circuit: Circuit) -> Result<Self> {
        let rng = &mut StdRng::seed_from_u64(circuit.shape);
        let key = Groth16::<E, Q>::generate_random_parameters_with_reduction(circuit, rng)?;
        let (matrices, assignment) = circuit.synthesise()?;
        Ok(Self { key, matrices, assignment })
    }

    pub fn libsnark(&self, device: &Device, options: &ProverOptions) -> provium::Result<Prover<E>> {
        Prover::with_matrices(device.clone(), &self.key, &self.matrices, options)
    }

    pub fn circom(&self, device: &Device, options: &ProverOptions) -> provium::Result<Prover<E>> {
        let [a, b] = [0, 1].map(|index| self.matrices[index].clone());
        Prover::for_circom(
            device.clone(),
            &circom::Key::from_arkworks(self.key.clone(), a, b),
            options,
        )
    }
}

/// circom's reduction by its definition: AB − C is zero on the domain, so its value at the secret
/// point is a combination of its values at the other points of the domain that is twice as large.
pub struct CircomReduction;

impl R1CSToQAP for CircomReduction {
    fn instance_map_with_evaluation<F: PrimeField, D: EvaluationDomain<F>>(
        system: ConstraintSystemRef<F>,
        point: &F,
    ) -> gr1cs::Result<(Vec<F>, Vec<F>, Vec<F>, F, usize, usize)> {
        LibsnarkReduction::instance_map_with_evaluation::<F, D>(system, point)
    }

    fn witness_map_from_matrices<F: PrimeField, D: EvaluationDomain<F>>(
        matrices: &[Matrix<F>],
        instance: usize,
        constraints: usize,
        assignment: &[F],
    ) -> gr1cs::Result<Vec<F>> {
        let domain = D::new(constraints + instance).expect("the circuit is small");
        let doubled = D::new(2 * domain.size()).expect("the circuit is small");
        let sum = |row: &Vec<(F, usize)>| row.iter().map(|&(by, at)| by * assignment[at]).sum();
        let [mut a, b, c] =
            [0, 1, 2].map(|index| matrices[index].iter().map(sum).collect::<Vec<F>>());
        a.extend(&assignment[..instance]);
        let [a, b, c] = [a, b, c].map(|values| doubled.fft(&domain.ifft(&values)));
        Ok((1..doubled.size()).step_by(2).map(|i| a[i] * b[i] - c[i]).collect())
    }

    fn h_query_scalars<F: PrimeField, D: EvaluationDomain<F>>(
        max_power: usize,
        point: F,
        _vanishing: F,
        delta_inverse: F,
    ) -> gr1cs::Result<Vec<F>> {
        let doubled = D::new(2 * (max_power + 1)).expect("the circuit is small");
        let basis = doubled.evaluate_all_lagrange_coefficients(point);
        Ok(basis.into_iter().skip(1).step_by(2).map(|value| value * delta_inverse).collect())
    }
}
