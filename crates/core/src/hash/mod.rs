//! Hash functions: their constants, their plain definitions, and the capabilities that run them
//! outside a tree.

mod permute;
mod poseidon2;
mod poseidon2_fields;

pub use permute::{Grind, Poseidon2Backend, Poseidon2Job, Poseidon2Step, ProofOfWork};
pub use poseidon2::Poseidon2;
pub use poseidon2_fields::Poseidon2Field;
