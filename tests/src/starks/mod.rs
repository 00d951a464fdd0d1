//! Whole Plonky3 proofs.

mod bad_input;
mod equality;
#[cfg(feature = "cuda")]
mod failures;
mod history;
mod memory;
mod plans;
mod programs;
pub mod provers;

use anyhow::Result;
use provium::ErrorKind;

use crate::harness::Trial;

/// The least work that launches the kernels.
pub fn quick_trials() -> Vec<Trial> {
    equality::quick_trials()
}

/// The others.
pub fn trials() -> Vec<Trial> {
    let modules = [
        equality::trials,
        bad_input::trials,
        memory::trials,
        plans::trials,
        history::trials,
        programs::trials,
        #[cfg(feature = "cuda")]
        failures::trials,
    ];
    modules.into_iter().flat_map(|trials| trials()).collect()
}

/// Checks that `result` is an error of `kind` whose message has `words`.
fn ensure_error<T>(result: provium::Result<T>, kind: ErrorKind, words: &str) -> Result<()> {
    crate::harness::ensure_error(result, kind, &[words]).map(drop)
}
