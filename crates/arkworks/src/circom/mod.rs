//! The keys, witnesses and proofs of circom and snarkjs.
//!
//! Opening a file checks its structure against its size, which is quick and takes no memory. All
//! cores then read it. Every error names the file.
//!
//! ```no_run
//! # use ark_std::rand::{CryptoRng, RngCore};
//! # fn prove(rng: &mut (impl RngCore + CryptoRng)) -> provium::Result<()> {
//! use ark_bn254::Bn254;
//! use provium_arkworks::circom::{self, KeyFile, WitnessFile};
//! use provium_arkworks::{Device, Prover, ProverOptions};
//!
//! let key = KeyFile::open("circuit.zkey")?;
//! let prover = Prover::<Bn254>::load(Device::new()?, &key, &ProverOptions::new())?;
//! let witness = WitnessFile::open("witness.wtns")?.read::<Bn254>()?;
//! let proof = prover.prove_assignment(&witness, rng)?;
//! println!("{}", circom::proof_json(&proof));
//! println!("{}", circom::public_json(prover.public_inputs(&witness)?));
//! # Ok(())
//! # }
//! ```

pub(crate) mod any_prover;
mod container;
mod foreign;
pub(crate) mod header;
mod key_file;
mod load;
pub(crate) mod source;
mod terms;
pub(crate) mod verify;
mod witness_file;

use std::fmt;

use ark_ff::{FftField, PrimeField};
use ark_groth16::{Proof, ProvingKey};
use ark_relations::gr1cs::Matrix;
use provium::__private::EncodedMatrix;
use taceo_circom_types::groth16 as snarkjs;

pub use key_file::KeyFile;
pub(crate) use load::load;
pub use witness_file::WitnessFile;

use crate::Curve;
use crate::quotient::Matrices;

/// A proving key for circom's reduction, with its circuit's A and B. [`KeyFile::read`] gives one.
#[derive(Clone)]
pub struct Key<E: Curve> {
    pub(crate) points: ProvingKey<E>,
    matrices: KeyMatrices<E::ScalarField>,
    pub(crate) top_root: E::ScalarField,
}

#[derive(Clone)]
enum KeyMatrices<F> {
    Rows([Matrix<F>; 2]),
    Encoded([EncodedMatrix<F>; 2]),
}

impl<E: Curve> Key<E> {
    /// A key that `ark-groth16` generated with `ark-circom`'s `CircomReduction`. On BN254, one that
    /// `ark-circom` read from a `.zkey` serves too; on BLS12-381 snarkjs has other roots of unity.
    /// [`Prover::for_circom`](crate::Prover::for_circom) checks that the parts fit each other.
    pub fn from_arkworks(
        key: ProvingKey<E>,
        a: Matrix<E::ScalarField>,
        b: Matrix<E::ScalarField>,
    ) -> Self {
        let matrices = KeyMatrices::Rows([a, b]);
        Self { points: key, matrices, top_root: E::ScalarField::TWO_ADIC_ROOT_OF_UNITY }
    }

    pub(crate) fn matrices(&self) -> Matrices<'_, E::ScalarField> {
        match &self.matrices {
            KeyMatrices::Rows(rows) => Matrices::Rows(rows),
            KeyMatrices::Encoded(encoded) => Matrices::Encoded(encoded),
        }
    }
}

impl<E: Curve> fmt::Debug for Key<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({} variables of {})", self.points.a_query.len(), E::KIND)
    }
}

/// The text of snarkjs's `proof.json`.
pub fn proof_json<E: Curve>(proof: &Proof<E>) -> String {
    let proof = snarkjs::Proof::from(proof.clone());
    serde_json::to_string_pretty(&proof).expect("it is strings and lists")
}

/// The text of snarkjs's `public.json`. [`Prover::public_inputs`](crate::Prover::public_inputs) gives
/// the `inputs`.
pub fn public_json<F: PrimeField>(inputs: &[F]) -> String {
    let inputs = snarkjs::PublicInput(inputs.to_vec());
    serde_json::to_string_pretty(&inputs).expect("it is a list of strings")
}
