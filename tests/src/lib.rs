//! Provium's cross-backend tests, as one list of [`Trial`]s that two harnesses run: `suites` on the
//! CPU and the card, and `emulated` on the emulator.
//!
//! To add tests, write a module with a `trials()` function and name it in [`trials`].

mod arkworks;
mod backends;
mod commitments;
mod context;
#[cfg(feature = "cuda")]
mod coverage;
mod demo;
pub mod emulation;
mod field_vectors;
mod global_trace;
mod groth16;
pub mod harness;
mod known_values;
mod large;
mod msm;
mod plonky3;
mod quick;
mod scans;
pub mod starks;
mod start_up;
#[cfg(feature = "cuda")]
mod toolkit;
pub mod vectors;

/// Compiles and runs the manual's examples.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/memory.md")]
#[doc = include_str!("../../docs/sp1.md")]
#[doc = include_str!("../../docs/vectors.md")]
#[doc = include_str!("../../docs/msm.md")]
#[doc = include_str!("../../docs/groth16.md")]
#[doc = include_str!("../../docs/commitments.md")]
#[doc = include_str!("../../docs/plonky3.md")]
mod manual {}

use harness::Trial;
use sha2::{Digest, Sha256};

/// Every trial, in the order in which they start.
pub fn trials() -> Vec<Trial> {
    let modules = [
        quick::trials,
        scans::quick_trials,
        global_trace::quick_trials,
        field_vectors::quick_trials,
        groth16::quick_trials,
        msm::quick_trials,
        commitments::quick_trials,
        starks::quick_trials,
        #[cfg(feature = "cuda")]
        coverage::after_quick,
        backends::trials,
        scans::trials,
        global_trace::trials,
        known_values::trials,
        vectors::trials,
        plonky3::trials,
        arkworks::trials,
        field_vectors::trials,
        groth16::trials,
        msm::trials,
        commitments::trials,
        starks::trials,
        demo::trials,
        context::trials,
        large::trials,
        start_up::trials,
        #[cfg(feature = "cuda")]
        toolkit::trials,
        #[cfg(feature = "cuda")]
        coverage::at_the_end,
    ];
    modules.into_iter().flat_map(|trials| trials()).collect()
}

/// An array of what the generic function gives for each of the five fields.
macro_rules! for_each_field {
    ($($function:ident)::+ ($($argument:expr),*)) => {
        [
            $($function)::+::<provium::BabyBear>,
            $($function)::+::<provium::KoalaBear>,
            $($function)::+::<provium::Goldilocks>,
            $($function)::+::<provium::Bn254Fr>,
            $($function)::+::<provium::Bls12_381Fr>,
        ]
        .map(|function| function($($argument),*))
    };
}
use for_each_field;

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The SHA-256 of the canonical values of `elements`, little-endian and as wide as an element.
pub fn sha256_of_values<F: provium::NttField>(elements: &[F]) -> String {
    let bytes = |element: &F| {
        element.to_limbs().into_iter().flat_map(u64::to_le_bytes).take(size_of::<F>())
    };
    sha256(&elements.iter().flat_map(bytes).collect::<Vec<_>>())
}
