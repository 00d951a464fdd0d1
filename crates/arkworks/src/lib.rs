//! A Groth16 prover for arkworks and circom, on BN254 and BLS12-381.
//!
//! A [`Prover`] keeps a proving key and its circuit's matrices on a [`Device`], and makes
//! any number of proofs with them. They are the proofs that `ark-groth16` makes with the same
//! randomness. [`circom`] reads and writes the files of circom and snarkjs.
//!
//! arkworks' types are part of this crate's interface, so another version of arkworks than 0.6 will
//! mean a new major version of this crate.
//!
//! ```
//! use ark_bn254::Bn254;
//! use ark_groth16::{Proof, ProvingKey};
//! use ark_relations::gr1cs::ConstraintSynthesizer;
//! use ark_std::rand::{CryptoRng, RngCore};
//! use provium_arkworks::{Device, Prover, ProverOptions, Result};
//!
//! fn prove_all<C: ConstraintSynthesizer<ark_bn254::Fr>>(
//!     key: &ProvingKey<Bn254>,
//!     blank: C,
//!     circuits: Vec<C>,
//!     rng: &mut (impl RngCore + CryptoRng),
//! ) -> Result<Vec<Proof<Bn254>>> {
//!     let prover = Prover::new(Device::new()?, key, blank, &ProverOptions::new())?;
//!     circuits.into_iter().map(|circuit| prover.prove(circuit, rng)).collect()
//! }
//! ```

#![warn(clippy::missing_errors_doc)]

mod assignment;
pub mod circom;
mod curve;
mod options;
mod prover;
mod queries;
mod quotient;
mod reservation;
mod staging;
mod synthesis;
mod verifier;

pub use assignment::Assignment;
pub use curve::{Curve, CurveKind};
pub use options::ProverOptions;
pub use prover::Prover;
pub use provium::{self, Device, Error, ErrorKind, Result};

/// For the command and the C library, which require this crate's exact version. None of this is a
/// stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::circom::any_prover::{
        AnyAssignment, AnyProver, JsonProof, JsonStyle, cpu_warning,
    };
    pub use crate::circom::header::Header;
    pub use crate::circom::source::Source;
    pub use crate::circom::verify::{JsonFile, Verdict, verify_json};
}
