//! A Groth16 prover for arkworks and circom, on BN254 and BLS12-381.
//!
//! A [`Prover`] keeps a proving key and its circuit's matrices on a [`provium::Device`], and makes
//! any number of proofs with them. They are the proofs that `ark-groth16` makes with the same
//! randomness. [`circom`] reads and writes the files of circom and snarkjs.
//!
//! ```no_run
//! use ark_bn254::Bn254;
//! use ark_groth16::{Proof, ProvingKey};
//! use ark_relations::gr1cs::ConstraintSynthesizer;
//! use ark_std::rand::{CryptoRng, RngCore};
//! use provium::{Device, MsmOptions, Result};
//! use provium_arkworks::Prover;
//!
//! fn prove_all<C: ConstraintSynthesizer<ark_bn254::Fr>>(
//!     key: &ProvingKey<Bn254>,
//!     blank: C,
//!     circuits: Vec<C>,
//!     rng: &mut (impl RngCore + CryptoRng),
//! ) -> Result<Vec<Proof<Bn254>>> {
//!     let prover = Prover::new(&Device::new()?, key, blank, &MsmOptions::new())?;
//!     circuits.into_iter().map(|circuit| prover.prove(circuit, rng)).collect()
//! }
//! ```

pub mod circom;
mod curve;
mod prover;
mod queries;
mod quotient;
mod secrets;
mod synthesis;
mod verifier;

pub use curve::{Curve, CurveKind};
pub use prover::Prover;
pub use secrets::Secret;
