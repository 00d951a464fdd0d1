//! PLONK's grand product, with a KZG commitment to it and an opening, on resident buffers. Only the
//! four values of a [`Proof`] leave the device.
//!
//! `cargo run --release -p provium --features cuda --example plonk [LOG_ROWS]`
//!
//! This is no whole prover: nothing is blinded, the challenges come from no transcript, and the
//! set-up's secret is known.

use anyhow::{Context, Result, ensure};
use ark_bn254::{Bn254, Fr, G1Affine, G1Projective, G2Projective};
use ark_ec::pairing::Pairing;
use ark_ec::{PrimeGroup, ScalarMul};
use ark_ff::{Field, UniformRand};
use provium::prelude::*;
use provium::{Bases, Bn254G1, Buffer, Device, Matrix, MatrixMut, MsmOptions, NttOptions};
use provium::{Prefix, Product};

/// The left, right and output wires.
const COLUMNS: usize = 3;

/// A circuit of multiplication gates, and its witness.
#[derive(Clone, Debug)]
pub struct Circuit {
    /// The variable on each wire, column by column.
    pub variables: Vec<u32>,
    /// The value on each wire, in the same order.
    pub wires: Vec<Fr>,
}

impl Circuit {
    /// Gate i multiplies the latest variable by an earlier one.
    pub fn new(rows: usize) -> Self {
        let (mut variables, mut values) = (vec![0; COLUMNS * rows], vec![Fr::from(0), Fr::from(3)]);
        for row in 0..rows {
            let gate = [row + 1, row / 2 + 1, row + 2];
            values.push(values[gate[0]] * values[gate[1]]);
            (0..COLUMNS).for_each(|column| variables[column * rows + row] = gate[column] as u32);
        }
        let wires = variables.iter().map(|&variable| values[variable as usize]).collect();
        Self { variables, wires }
    }
}

/// The keys of KZG, and the verifier's challenges.
#[derive(Debug)]
pub struct Setup {
    powers: Vec<G1Affine>,
    tau: G2Projective,
    beta: Fr,
    gamma: Fr,
    zeta: Fr,
}

impl Setup {
    /// The set-up for polynomials with `rows` coefficients.
    pub fn new(rows: usize) -> Self {
        let mut random = ark_std::test_rng();
        let [tau, beta, gamma, zeta] = [(); 4].map(|()| Fr::rand(&mut random));
        let powers = std::iter::successors(Some(Fr::ONE), |&power| Some(power * tau));
        let powers = G1Projective::generator().batch_mul(&powers.take(rows).collect::<Vec<_>>());
        Self { powers, tau: G2Projective::generator() * tau, beta, gamma, zeta }
    }
}

/// What the prover says about the grand product's polynomial z.
#[derive(Clone, Copy, Debug)]
pub struct Proof {
    /// The product over all rows, which is 1 if the wires of each variable agree.
    pub product: Fr,
    /// The commitment to z.
    pub commitment: G1Projective,
    /// z(ζ).
    pub value: Fr,
    /// The commitment to (z − z(ζ)) / (X − ζ).
    pub opening: G1Projective,
}

/// The values of z on the subgroup, and the product over all rows.
fn grand_product(device: &Device, setup: &Setup, circuit: &Circuit) -> Result<(Buffer<Fr>, Fr)> {
    let (stream, rows) = (&device.stream(), circuit.wires.len() / COLUMNS);
    let omega = Fr::root_of_unity(rows.ilog2()).context("there are too many rows")?;
    let cosets: [Fr; COLUMNS] = std::array::from_fn(|column| Fr::COSET_SHIFT.power(column as u64));
    let mut sigma = stream.zeros(COLUMNS * rows)?;
    let variables = Matrix::column_major(&circuit.variables, rows, COLUMNS)?;
    let output = MatrixMut::column_major(&mut sigma, rows, COLUMNS)?;
    device.permutation_polynomials(stream, variables, &cosets, Fr::TOP_ROOT, output)?;

    // Row i's ratio is the product of (w + β·label + γ) / (w + β·σ + γ) over its wires.
    let mut wires = stream.upload(&circuit.wires)?;
    device.add(stream, &mut wires, setup.gamma)?;
    device.mul_add(stream, &mut sigma, setup.beta, &wires)?;
    device.invert(stream, &mut sigma)?;
    let (mut ratios, mut z) = (stream.zeros(rows)?, stream.zeros(rows)?);
    device.fill(stream, Fr::ONE, &mut ratios)?;
    for (column, coset) in cosets.into_iter().enumerate() {
        let cells = column * rows..(column + 1) * rows;
        device.powers(stream, setup.beta * coset, omega, &mut z)?;
        device.add(stream, &mut z, wires.slice(cells.clone())?)?;
        device.mul(stream, &mut ratios, &z)?;
        device.mul(stream, &mut ratios, sigma.slice(cells)?)?;
    }
    device.scan_into(stream, &ratios, &mut z, Product, Prefix::Exclusive)?;
    let product = device.inner_product(stream, z.slice(rows - 1..)?, ratios.slice(rows - 1..)?)?;
    Ok((z, product))
}

/// Commits to the grand product, and opens it at ζ.
pub fn prove(device: &Device, setup: &Setup, circuit: &Circuit) -> Result<Proof> {
    let stream = &device.stream();
    let bases: Bases<Bn254G1> = device.upload_bases(stream, &setup.powers, &MsmOptions::new())?;
    let (mut z, product) = grand_product(device, setup, circuit)?;
    let rows = z.len();
    device.intt(stream, MatrixMut::column_major(&mut z, rows, 1)?, &NttOptions::new())?;
    let commitment = device.msm(stream, &bases, &z)?;

    device.divide_by_linear(stream, &mut z, setup.zeta)?;
    let opening = device.msm(stream, bases.slice(..rows - 1)?, z.slice(1..)?)?;
    Ok(Proof { product, commitment, value: stream.download(z.slice(..1)?)?[0], opening })
}

/// Checks the product, and that z(τ) − z(ζ) = q(τ)·(τ − ζ).
pub fn verify(setup: &Setup, proof: &Proof) -> Result<()> {
    ensure!(proof.product == Fr::ONE, "a copy constraint does not hold");
    let (g, h) = (G1Projective::generator(), G2Projective::generator());
    let left = Bn254::pairing(proof.commitment - g * proof.value, h);
    ensure!(
        left == Bn254::pairing(proof.opening, setup.tau - h * setup.zeta),
        "the opening is wrong"
    );
    Ok(())
}

fn main() -> Result<()> {
    let log_rows = std::env::args().nth(1).map_or(Some(16u32), |text| text.parse().ok());
    let log_rows = log_rows.filter(|&log| log <= 24).context("LOG_ROWS must be from 0 to 24")?;
    let (device, rows) = (Device::new()?, 1 << log_rows);
    println!("{}: {}", device.name(), device.reason());
    let setup = Setup::new(rows);
    let proof = prove(&device, &setup, &Circuit::new(rows))?;
    println!("commitment: {}\nvalue: {}", proof.commitment, proof.value);
    verify(&setup, &proof)?;
    println!("verified");
    Ok(())
}
