//! Groth16's keys, matrices and assignments, and circom's files.

use ark_bn254::{Bn254, Fr, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::Affine;
use ark_groth16::{ProvingKey, VerifyingKey};
use ark_relations::gr1cs::{self, ConstraintSynthesizer, ConstraintSystemRef, Variable};
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use provium::MsmCurve;
use provium::prelude::*;
use provium_arkworks::circom::{Key, KeyFile, WitnessFile};
use provium_arkworks::{Prover, ProverOptions};

use super::msm::coordinate_modulus;
use crate::harness::{Case, Expect, modulus_of};

const KEY: &[u8] = include_bytes!("../../../../crates/cli/tests/circom/bn254.zkey");
const WITNESS: &[u8] = include_bytes!("../../../../crates/cli/tests/circom/bn254.wtns");

/// The generator, or now and then any words.
fn point<C: MsmCurve>(case: &Case<'_>) -> Affine<C> {
    if case.once_in(24) {
        case.words(1, &coordinate_modulus::<C>())[0]
    } else {
        Affine::generator()
    }
}

/// A circuit whose rows say that one times one is one, whatever its variables hold.
#[derive(Clone, Copy, Debug)]
struct Circuit {
    inputs: usize,
    witness: usize,
    rows: usize,
    value: Option<Fr>,
}

impl ConstraintSynthesizer<Fr> for Circuit {
    fn generate_constraints(self, system: ConstraintSystemRef<Fr>) -> gr1cs::Result<()> {
        let value = || self.value.ok_or(gr1cs::SynthesisError::AssignmentMissing);
        (0..self.inputs).try_for_each(|_| system.new_input_variable(value).map(drop))?;
        (0..self.witness).try_for_each(|_| system.new_witness_variable(value).map(drop))?;
        let one = || Variable::One.into();
        (0..self.rows).try_for_each(|_| system.enforce_r1cs_constraint(one, one, one))
    }
}

/// Prepares `key` for one circuit of about its sizes, and proves another.
fn circuits(case: &Case<'_>, key: &ProvingKey<Bn254>, rows: usize) -> Option<()> {
    let instance = key.vk.gamma_abc_g1.len();
    let witness = key.l_query.len();
    let circuit = || Circuit {
        inputs: case.like(instance.saturating_sub(1)) % 64,
        witness: case.like(witness) % 64,
        rows: case.like(rows) % 64,
        value: (!case.once_in(4)).then(|| case.element()),
    };
    let expect = |it: Circuit| Expect::only_if((it.inputs + 1, it.witness) == (instance, witness));
    let first = circuit();
    let second = circuit();
    let prover = case.check("Prover::new", &(instance, witness, first), expect(first), || {
        Prover::new(case.device.clone(), key, first, &ProverOptions::new())
    })?;
    case.check("Prover::prove", &(first, second), expect(second), || {
        prover.prove(second, &mut StdRng::seed_from_u64(case.word())).map(drop)
    })
}

pub fn keys(case: &Case<'_>) -> Option<()> {
    let about = |len: usize| if case.once_in(24) { case.pick(&[0, len + 1]) } else { len };
    let in_g1 = |len| Vec::<G1Affine>::from_iter((0..about(len)).map(|_| point(case)));
    let instance = about(1);
    let witness = case.below(3);
    let rows = case.below(4);
    let variables = instance + witness;
    let is_circom = case.once_in(2);
    let key = ProvingKey::<Bn254> {
        vk: VerifyingKey {
            alpha_g1: point(case),
            beta_g2: point(case),
            gamma_g2: point(case),
            delta_g2: case.pick(&[point(case), point(case), G2Affine::zero()]),
            gamma_abc_g1: in_g1(instance),
        },
        beta_g1: point(case),
        delta_g1: point(case),
        a_query: in_g1(variables),
        b_g1_query: in_g1(variables),
        b_g2_query: (0..about(variables)).map(|_| point(case)).collect(),
        h_query: in_g1((rows + instance).next_power_of_two() - usize::from(!is_circom)),
        l_query: in_g1(witness),
    };
    if !is_circom && case.once_in(2) {
        return circuits(case, &key, rows);
    }
    let column = || if case.once_in(48) { case.count() } else { variables.saturating_sub(1) };
    let row = |_| (0..case.below(3)).map(|_| (case.element::<Fr>(), column())).collect();
    let matrix = || (0..about(rows)).map(row).collect::<Vec<Vec<_>>>();
    let options = ProverOptions::new().precompute(case.count());
    let input = (instance, witness, rows, is_circom, &options);
    let prover = case.check("a prover", &input, Expect::Either, || match is_circom {
        true => Prover::for_circom(
            case.device.clone(),
            &Key::from_arkworks(key, matrix(), matrix()),
            &options,
        ),
        false => {
            let matrices: Vec<_> = (0..about(3)).map(|_| matrix()).collect();
            Prover::with_matrices(case.device.clone(), &key, &matrices, &options)
        }
    })?;

    let mut assignment = case.words::<Fr>(case.like(variables) % 64, &modulus_of::<Fr>());
    assignment.iter_mut().take(1).for_each(|first| *first = case.element_like(Fr::one()));
    let expect = Expect::only_if(assignment.first().is_some_and(|first| first.is_one()));
    case.check("public_inputs", &(input, &assignment), expect, || {
        prover.public_inputs(&assignment)
    });
    if case.once_in(2) {
        return case.check("prove_unchecked", &(input, &assignment), expect, || {
            prover.prove_unchecked(&assignment, case.element(), case.element()).map(drop)
        });
    }
    case.check("prove_assignment", &(input, &assignment), expect, || {
        prover.prove_assignment(&assignment, &mut StdRng::seed_from_u64(case.word())).map(drop)
    })
}

/// The offsets of the numbers in `file`'s headers, and in the first bytes of each section.
fn numbers(file: &[u8]) -> Vec<usize> {
    let mut offsets = vec![4, 8];
    let mut at = 12;
    while let Some(header) = file.get(at..at + 12) {
        let len = u32::from_le_bytes(header.as_chunks().0[1]) as usize;
        // A key's counts follow its two moduli.
        let fields = [0, 4, 8, 12, 36, 72, 76, 80].into_iter().filter(|field| field + 4 <= len);
        offsets.extend([at, at + 4, at + 8].into_iter().chain(fields.map(|field| at + 12 + field)));
        at += 12 + len;
    }
    offsets
}

/// A copy of `file` with some lies in it, and what they are.
fn damage(case: &Case<'_>, file: &[u8]) -> (tempfile::NamedTempFile, Vec<(usize, usize)>) {
    let mut bytes = file.to_vec();
    let mut lies = Vec::new();
    for _ in 0..case.below(3) {
        let at = case.pick(&numbers(file));
        let truth = u32::from_le_bytes(bytes[at..].as_chunks().0[0]) as usize;
        let lie = case.pick(&[0, truth + 1, truth.wrapping_sub(1), case.tiny(), case.huge()]);
        bytes[at..at + 4].copy_from_slice(&(lie as u32).to_le_bytes());
        lies.push((at, lie));
    }
    if case.once_in(4) {
        let at = case.below(file.len() - 32);
        let word = case.words::<[u8; 32]>(1, &[0xff]);
        bytes[at..at + 32].copy_from_slice(&word[0]);
        lies.push((at, 32));
    }
    if case.once_in(8) {
        bytes.truncate(case.pick(&numbers(file)) + case.below(4));
        lies.push((bytes.len(), 0));
    }
    let copy = tempfile::NamedTempFile::new().expect("there is a temporary folder");
    std::fs::write(&copy, bytes).expect("it can be written");
    (copy, lies)
}

pub fn files(case: &Case<'_>) -> Option<()> {
    let expect = |lies: &[_]| if lies.is_empty() { Expect::Valid } else { Expect::Either };
    let (key, key_lies) = damage(case, KEY);
    let (witness, lies) = damage(case, WITNESS);
    let key = case.check("KeyFile::open", &key_lies, expect(&key_lies), || KeyFile::open(&key));
    let witness =
        case.check("WitnessFile::open", &lies, expect(&lies), || WitnessFile::open(&witness));
    if let Some((key, witness)) = key.as_ref().zip(witness.as_ref()) {
        case.check("check_witness", &(&key_lies, &lies), true, || key.check_witness(witness));
    }
    if let Some(witness) = witness {
        case.check("WitnessFile::read", &lies, expect(&lies), || witness.read::<Bn254>());
    }
    let key = key?;
    let key = case.check("KeyFile::read", &key_lies, expect(&key_lies), || key.read::<Bn254>())?;
    case.check("for_circom", &key_lies, expect(&key_lies), || {
        Prover::for_circom(case.device.clone(), &key, &ProverOptions::new()).map(drop)
    })
}
