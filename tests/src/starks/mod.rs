//! Whole Plonky3 proofs.

use crate::harness::Trial;

/// The least work that launches the kernels.
pub fn quick_trials() -> Vec<Trial> {
    Vec::new()
}

/// The others.
pub fn trials() -> Vec<Trial> {
    Vec::new()
}
