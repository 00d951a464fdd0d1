//! Groth16 proofs.

mod sparse;

use crate::harness::Trial;

/// The least work that launches the kernels.
pub fn quick_trials() -> Vec<Trial> {
    sparse::quick_trials()
}

pub fn trials() -> Vec<Trial> {
    sparse::trials()
}
