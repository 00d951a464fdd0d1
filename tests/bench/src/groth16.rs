//! A Groth16 proof, beside `ark-groth16`.

use std::time::Instant;

use anyhow::{Result, ensure};
use ark_bn254::{Bn254, Fr, G1Affine, G2Affine};
use ark_ec::AffineRepr;
use ark_ff::{Field, UniformRand};
use ark_groth16::r1cs_to_qap::{LibsnarkReduction, R1CSToQAP, evaluate_constraint};
use ark_groth16::{Groth16, ProvingKey, VerifyingKey};
use ark_poly::GeneralEvaluationDomain;
use ark_relations::gr1cs::Matrix;
use ark_std::rand::SeedableRng;
use ark_std::rand::rngs::StdRng;
use provium::__private::Bytes;
use provium::prelude::*;
use provium::{Bn254G1, Config, Device};
use provium_arkworks::{Prover, ProverOptions};
use provium_testkit::{KnownBases, SplitMix64, ensure_same_words, random_elements};
use rayon::prelude::*;

use crate::cases::Case;
use crate::results::Record;
use crate::runner::{Runner, host_time, stream_time};

/// The constant 1 and one public input.
const INSTANCE: usize = 2;

pub fn cases() -> Vec<Case> {
    vec![
        Case::on_gpu("groth16/bn254/20", |runner| prove(runner, 20)),
        Case::on_gpu("groth16/bn254/22/half-the-memory", |runner| capped(runner, 22)),
        Case::on_gpu("sparse/bn254/20", |runner| sparse(runner, |_, _| 3)),
        // About as many terms, of which two rows hold two thirds.
        Case::on_gpu("sparse/bn254/20/uneven", |runner| {
            sparse(runner, |row, rows| if row % (rows / 2) == 7 { rows } else { 1 })
        }),
    ]
}

/// A square matrix with random columns, in which a third of the coefficients are not ±1.
fn sparse(runner: &mut Runner, row_len: fn(usize, usize) -> usize) -> Result<Record> {
    let (len, device) = (runner.sized_len(20), runner.gpu(&Config::new())?);
    let (stream, input) = (device.stream(), random_elements::<Fr>(1, len));
    let row = |row: usize| -> Vec<_> {
        let mut random = SplitMix64(row as u64);
        let term = |_| {
            let [kind, column] = [3, len].map(|bound| random.draw() as usize % bound);
            ([Fr::ONE, -Fr::ONE, input[len - 1 - column]][kind], column)
        };
        (0..row_len(row, len)).map(term).collect()
    };
    let rows: Vec<_> = (0..len).into_par_iter().map(row).collect();
    let matrix = device.upload_sparse(&stream, &rows, len)?;
    let (vector, mut product) = (stream.upload(&input)?, stream.zeros(len)?);
    let us = runner.measure("provium", &mut || {
        stream_time(&stream, || device.multiply_sparse(&stream, &matrix, &vector, &mut product))
    })?;
    let wanted: Vec<_> = rows.par_iter().map(|row| evaluate_constraint(row, &input)).collect();
    ensure_same_words("the product", &stream.download(&product)?, &wanted)?;
    Ok(Record { us, elements: Some(rows.iter().map(Vec::len).sum()), ..Record::default() })
}

/// As many variables as the domain has points, all random, and three terms with random coefficients
/// in each row of each matrix.
struct Circuit {
    matrices: Vec<Matrix<Fr>>,
    assignment: Vec<Fr>,
}

impl Circuit {
    fn new(variables: usize) -> Self {
        let mut assignment = random_elements::<Fr>(1, variables);
        assignment[0] = Fr::ONE;
        let mut inverses = assignment.clone();
        ark_ff::batch_inversion(&mut inverses);
        let constraint = |own: usize| {
            let mut random = SplitMix64(2).after(64 * own);
            let mut row = || {
                let columns =
                    [own, random.draw() as usize % variables, random.draw() as usize % variables];
                columns.map(|column| (random.element::<Fr>(), column)).to_vec()
            };
            let (a, b, mut c) = (row(), row(), row());
            let sum = |row: &[(Fr, usize)]| evaluate_constraint(row, &assignment);
            c[0].0 = (sum(&a) * sum(&b) - sum(&c[1..])) * inverses[own];
            (a, (b, c))
        };
        let (a, (b, c)) = (INSTANCE..variables).into_par_iter().map(constraint).unzip();
        Self { matrices: vec![a, b, c], assignment }
    }

    /// A key with no base at infinity. A real set-up would take most of the run, so the bases are
    /// random, with known logarithms. The first instance base is then solved for, so that the right
    /// proofs of this one assignment verify. Proving takes the same work as with a real key.
    fn key(&self) -> Result<ProvingKey<Bn254>> {
        let (z, rows) = (&self.assignment, self.matrices[0].len());
        let quotient = LibsnarkReduction::witness_map_from_matrices::<
            _,
            GeneralEvaluationDomain<Fr>,
        >(&self.matrices, INSTANCE, rows, z)?;
        let lengths =
            [(3, z.len()), (4, z.len()), (5, z.len() - INSTANCE), (6, quotient.len() - 1)];
        let [a, b, l, h] = lengths.map(|(seed, len)| KnownBases::<Bn254G1>::random(seed, len));
        let mut random = SplitMix64(7);
        let [alpha, beta, gamma, delta, input] = [(); 5].map(|()| random.element::<Fr>());
        let log = |bases: &KnownBases<Bn254G1>, scalars: &[Fr]| -> Fr {
            bases.logs.par_iter().zip(scalars).map(|(&log, scalar)| log * scalar).sum()
        };
        let c = log(&l, &z[INSTANCE..]) + log(&h, &quotient);
        let instance =
            ((alpha + log(&a, z)) * (beta + log(&b, z)) - alpha * beta - delta * c) / gamma;
        let g1 = |log: Fr| (G1Affine::generator() * log).into();
        let [beta_g2, gamma_g2, delta_g2] =
            [beta, gamma, delta].map(|log| (G2Affine::generator() * log).into());
        let gamma_abc_g1 = vec![g1(instance - input * z[1]), g1(input)];
        Ok(ProvingKey {
            vk: VerifyingKey { alpha_g1: g1(alpha), beta_g2, gamma_g2, delta_g2, gamma_abc_g1 },
            beta_g1: g1(beta),
            delta_g1: g1(delta),
            a_query: a.points,
            b_g1_query: b.points,
            b_g2_query: KnownBases::random(lengths[1].0, z.len()).points,
            l_query: l.points,
            h_query: h.points,
        })
    }
}

/// Both provers start from the matrices and an assignment in ordinary memory. Cold is the first
/// proof, which for Provium includes loading kernels, the upload and any precomputation.
fn prove(runner: &mut Runner, log_domain: u32) -> Result<Record> {
    let circuit = Circuit::new(runner.sized_len(log_domain));
    let (Circuit { matrices, assignment }, rng) = (&circuit, StdRng::seed_from_u64(3));
    let key = circuit.key()?;

    let (device, mut proofs) = (runner.gpu(&Config::new())?, Vec::new());
    let mut ours = |name, precompute| -> Result<_> {
        let (prover, cold) = timed(|| {
            let options = ProverOptions::new().precompute(precompute);
            let prover = Prover::with_matrices(device.clone(), &key, matrices, &options)?;
            proofs.push(prover.prove_assignment(assignment, &mut rng.clone())?);
            Ok(prover)
        })?;
        let mut rng = rng.clone();
        let mut prove = || host_time(|| prover.prove_assignment(assignment, &mut rng).map(drop));
        Ok((runner.measure(name, &mut prove)?, cold, Bytes(device.stats().live)))
    };
    let (plain, plain_cold, plain_bytes) = ours("provium without precomputation", 0)?;
    let (us, cold, bytes) = ours("provium", usize::MAX)?;

    let mut blinding = rng.clone();
    let (r, s, rows) = (Fr::rand(&mut blinding), Fr::rand(&mut blinding), matrices[0].len());
    let peer = || {
        timed(|| {
            Ok(Groth16::<Bn254>::create_proof_with_reduction_and_matrices(
                &key, r, s, matrices, INSTANCE, rows, assignment,
            )?)
        })
    };
    let (wanted, first) = peer()?;
    ensure!(proofs.iter().all(|proof| *proof == wanted), "a proof is not that of ark-groth16");
    let [plain, plain_cold, cold] = [plain, plain_cold, cold].map(|us| us / 1e3);
    let note = format!(
        "{bytes} resident, cold {cold:.0} ms; without precomputation {plain:.1} ms, {plain_bytes}, \
         cold {plain_cold:.0} ms"
    );
    let mut record = Record { us, precomputes: true, note: Some(note), ..Record::default() };
    if !runner.is_integer {
        let mut times = [first, peer()?.1, peer()?.1];
        times.sort_by(f64::total_cmp);
        record.peers.insert("ark-groth16".into(), times[1]);
    }
    Ok(record)
}

/// With the default options, under a cap of half the peak that it has with none. The bar is twice that time.
fn capped(runner: &mut Runner, log_domain: u32) -> Result<Record> {
    let circuit = Circuit::new(runner.sized_len(log_domain));
    let (key, rng) = (circuit.key()?, StdRng::seed_from_u64(3));
    let prove = |runner: &mut Runner, device: Device, name| {
        let prover =
            Prover::with_matrices(device.clone(), &key, &circuit.matrices, &ProverOptions::new())?;
        let prove = || prover.prove_assignment(&circuit.assignment, &mut rng.clone());
        let proof = prove()?;
        let us = runner.measure(name, &mut || host_time(|| prove().map(drop)))?;
        anyhow::Ok((proof, us, device.stats().peak))
    };
    let device = runner.fresh_gpu()?;
    let (wanted, uncapped, peak) = prove(runner, device, "provium with no cap")?;
    let cap = if runner.is_smoke() { 1 << 30 } else { peak / 2 };
    let device = runner.gpu(&Config::new().max_memory(cap))?;
    let (proof, us, _) = prove(runner, device, "provium")?;
    ensure!(proof == wanted, "the cap changes the proof");
    let note = format!("with no cap {:.1} ms and a peak of {}", uncapped / 1e3, Bytes(peak));
    Ok(Record { us, bar_us: Some(2.0 * uncapped), note: Some(note), ..Record::default() })
}

/// The result of one call, and its microseconds.
fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed().as_secs_f64() * 1e6))
}
