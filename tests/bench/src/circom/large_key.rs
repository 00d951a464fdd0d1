//! Writes a large BN254 `.zkey` and a `.wtns` whose proofs verify, shaped like a circom circuit's.
//!
//! The witness is 90% bits, 7% bytes and 3% random. Rows are short, with coefficients of 1, −1 and
//! powers of two, and the base of a variable that a matrix does not use is at infinity. A real set-up
//! would take hours, so the bases have known logarithms, and the first instance base is solved for.
//! Reading and proving take the same work as with a real key.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use ark_bn254::{Bn254, Fq, Fr};
use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, BigInt, BigInteger, FftField, Field, PrimeField};
use ark_groth16::VerifyingKey;
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use provium::{Bn254G1, Bn254G2, Element, MsmCurve, Slice};
use provium_testkit::SplitMix64;
use rayon::prelude::*;

/// The constant 1 and two public inputs.
const INSTANCE: usize = 3;

/// The rows or bases that one worker makes at a time.
const CHUNK: usize = 2048;

/// The random numbers of one item of one list.
struct Random(SplitMix64);

impl Random {
    fn at(list: u64, index: usize) -> Self {
        Self(SplitMix64(SplitMix64(list << 40 ^ index as u64).draw()))
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.0.draw() % bound as u64) as usize
    }

    fn element(&mut self) -> Fr {
        Fr::new_unchecked(BigInt([0, 0, 0, 3].map(|shift| self.0.draw() >> shift)))
    }
}

struct Term {
    matrix: usize,
    row: usize,
    column: usize,
    coefficient: Fr,
}

/// Writes the files of a circuit with `len` variables and a domain of as many points.
pub fn write(len: usize, key: &Path, witness: &Path) -> Result<VerifyingKey<Bn254>> {
    let z: Vec<Fr> = (0..len).into_par_iter().map(value).collect();
    let rows = |first: usize| (first..len.min(first + CHUNK)).flat_map(|row| row_terms(row, len));
    let terms: Vec<Vec<Term>> =
        (0..len).into_par_iter().step_by(CHUNK).map(|first| rows(first).collect()).collect();
    let mut is_used = [vec![false; len], vec![false; len]];
    terms.iter().flatten().for_each(|term| is_used[term.matrix][term.column] = true);

    let (a, log_a) = bases::<Bn254G1>(3, &z, |index| is_used[0][index]);
    let (b_g1, log_b) = bases::<Bn254G1>(4, &z, |index| is_used[1][index]);
    let (b_g2, _) = bases::<Bn254G2>(4, &z, |index| is_used[1][index]);
    let (l, log_l) = bases::<Bn254G1>(5, &z[INSTANCE..], |_| true);
    let (h, log_h) = bases::<Bn254G1>(6, &quotient(&terms, &z), |_| true);

    let mut random = Random::at(7, 0);
    let [alpha, beta, delta] = [(); 3].map(|()| random.element());
    let mut inputs = [(); INSTANCE].map(|()| random.element());
    let rest: Fr = (1..INSTANCE).map(|index| inputs[index] * z[index]).sum();
    // γ is 1, as in snarkjs.
    inputs[0] = (alpha + log_a) * (beta + log_b) - alpha * beta - delta * (log_l + log_h) - rest;
    let vk = VerifyingKey {
        alpha_g1: times(alpha),
        beta_g2: times(beta),
        gamma_g2: times(Fr::ONE),
        delta_g2: times(delta),
        gamma_abc_g1: inputs.map(times).into(),
    };

    let header = [
        modulus::<Fq>(),
        modulus::<Fr>(),
        words(&[len, INSTANCE - 1, len]),
        bytes::<Affine<Bn254G1>>(&[alpha, beta].map(times)),
        bytes::<Affine<Bn254G2>>(&[beta, Fr::ONE].map(times)),
        bytes::<Affine<Bn254G1>>(&[times(delta)]),
        bytes::<Affine<Bn254G2>>(&[times(delta)]),
    ];
    let protocol = vec![words(&[1])];
    let instance = vec![bytes::<Affine<Bn254G1>>(&vk.gamma_abc_g1)];
    let ceremony = vec![vec![0; 68]];
    let terms = term_section(&terms);
    let sections = [protocol, header.into(), instance, terms, a, b_g1, b_g2, l, h, ceremony];
    write_container(key, b"zkey", 1, &sections)?;

    let canonical =
        |values: &[Fr]| bytes(&Vec::from_iter(values.iter().map(|it| it.into_bigint().0)));
    let values = z.par_chunks(CHUNK).map(canonical).collect();
    write_container(witness, b"wtns", 2, &[vec![modulus::<Fr>(), words(&[len])], values])?;
    Ok(vk)
}

fn value(index: usize) -> Fr {
    let mut random = Random::at(1, index);
    match random.below(100) {
        _ if index == 0 => Fr::ONE,
        _ if index < INSTANCE => random.element(),
        0..90 => [Fr::ZERO, Fr::ONE][random.below(2)],
        90..97 => Fr::from(random.below(256) as u64),
        _ => random.element(),
    }
}

/// One row of A in 64 sums 32 bits. The last rows are the instance's.
fn row_terms(row: usize, len: usize) -> Vec<Term> {
    if let Some(column) = row.checked_sub(len - INSTANCE) {
        return vec![Term { matrix: 0, row, column, coefficient: Fr::ONE }];
    }
    let mut random = Random::at(2, row);
    let mut terms = Vec::new();
    for matrix in 0..2 {
        let count = match random.below(64) {
            0 if matrix == 0 => 32,
            1..24 => 2,
            _ => 1,
        };
        for index in 0..count {
            let near = (row + len - random.below(len.min(256))) % len;
            let (column, coefficient) = match index {
                _ if count == 32 => ((row + index) % len, Fr::from(1u64 << index)),
                0 => (near, Fr::ONE),
                _ => (0, -Fr::ONE),
            };
            terms.push(Term { matrix, row, column, coefficient });
        }
    }
    terms
}

/// The values of AB − C halfway between the domain's points.
fn quotient(terms: &[Vec<Term>], z: &[Fr]) -> Vec<Fr> {
    let len = z.len();
    let [a, b] = [0, 1].map(|matrix| {
        let mut values = vec![Fr::ZERO; len];
        values.par_chunks_mut(CHUNK).zip(terms).for_each(|(values, terms)| {
            for term in terms.iter().filter(|term| term.matrix == matrix) {
                values[term.row % CHUNK] += term.coefficient * z[term.column];
            }
        });
        values
    });
    let c = a.par_iter().zip(&b).map(|(a, b)| a * b).collect();
    let domain = Radix2EvaluationDomain::<Fr>::new(len).expect("the field has such a domain");
    let coset = Fr::get_root_of_unity(2 * len as u64).and_then(|root| domain.get_coset(root));
    let coset = coset.expect("the field has a domain that is twice as large");
    let [a, b, c] = [a, b, c].map(|mut values| {
        domain.ifft_in_place(&mut values);
        coset.fft_in_place(&mut values);
        values
    });
    (a, b, c).into_par_iter().map(|(a, b, c)| a * b - c).collect()
}

/// A section's bytes, in parts.
type Section = Vec<Vec<u8>>;

/// Random bases, and the logarithm of their MSM with `scalars`. Each is the sum of a point for its
/// chunk and a point for its place in the chunk.
fn bases<C: MsmCurve<ScalarField = Fr>>(
    list: u64,
    scalars: &[Fr],
    is_used: impl Fn(usize) -> bool + Sync,
) -> (Section, Fr) {
    let place_logs: Vec<Fr> =
        (0..CHUNK.min(scalars.len())).map(|place| Random::at(list, place).element()).collect();
    let place_points: Vec<Affine<C>> = place_logs.par_iter().map(|&log| times(log)).collect();
    let chunk = |(chunk, scalars): (usize, &[Fr])| {
        let chunk_log = Random::at(list + 100, chunk).element();
        let chunk_point = C::GENERATOR * chunk_log;
        let mut points = vec![Projective::ZERO; scalars.len()];
        let mut log = Fr::ZERO;
        for place in (0..scalars.len()).filter(|place| is_used(chunk * CHUNK + place)) {
            points[place] = chunk_point + place_points[place];
            log += (chunk_log + place_logs[place]) * scalars[place];
        }
        (bytes(&Projective::normalize_batch(&points)), log)
    };
    let (section, logs): (_, Vec<Fr>) = scalars.par_chunks(CHUNK).enumerate().map(chunk).unzip();
    (section, logs.iter().sum())
}

fn times<C: MsmCurve<ScalarField = Fr>>(log: Fr) -> Affine<C> {
    (C::GENERATOR * log).into_affine()
}

/// Coefficients are stored times R², which is R times their Montgomery form.
fn term_section(terms: &[Vec<Term>]) -> Section {
    let radix = Fr::from(2u64).pow([256]);
    let term = |&Term { matrix, row, column, coefficient }: &Term| {
        [words(&[matrix, row, column]), bytes(&[coefficient * radix])].concat()
    };
    let mut section = vec![words(&[terms.iter().map(Vec::len).sum()])];
    section.par_extend(terms.par_iter().map(|terms| terms.iter().flat_map(term).collect()));
    section
}

fn bytes<T: Element>(elements: &[T]) -> Vec<u8> {
    Slice::from(elements).into_bytes().into_host().expect("they are on the host").into()
}

fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as u32).to_le_bytes()).collect()
}

fn modulus<F: PrimeField>() -> Vec<u8> {
    [words(&[32]), F::MODULUS.to_bytes_le()].concat()
}

fn write_container(path: &Path, magic: &[u8], version: usize, sections: &[Section]) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(&[magic, &words(&[version, sections.len()])].concat())?;
    for (id, parts) in (1..).zip(sections) {
        let len: usize = parts.iter().map(Vec::len).sum();
        file.write_all(&words(&[id, len, len >> 32]))?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
    }
    // Writing back would otherwise go on beside the timed runs.
    Ok(file.into_inner()?.sync_all()?)
}
