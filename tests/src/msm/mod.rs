//! Multi-scalar multiplication.

use crate::harness::Trial;

/// The least work that launches the kernels.
pub fn quick_trials() -> Vec<Trial> {
    Vec::new()
}

pub fn trials() -> Vec<Trial> {
    Vec::new()
}
