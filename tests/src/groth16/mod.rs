//! Groth16 proofs.

pub mod circuit;
mod files;
mod memory;
mod proofs;
mod refusals;
mod sparse;

use crate::harness::Trial;

/// The least work that launches the kernels.
pub fn quick_trials() -> Vec<Trial> {
    sparse::quick_trials()
}

pub fn trials() -> Vec<Trial> {
    let modules = [sparse::trials, proofs::trials, refusals::trials, memory::trials, files::trials];
    modules.into_iter().flat_map(|trials| trials()).collect()
}
