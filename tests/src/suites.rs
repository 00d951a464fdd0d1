//! Provium's cross-backend tests, as one list of [`Trial`]s for the CPU, the GPU and the emulator.
//!
//! To add tests, write a module with a `trials()` function and name it in [`trials`].

mod arkworks;
#[cfg(feature = "cuda")]
mod calls;
mod commitments;
mod context;
#[cfg(feature = "cuda")]
mod coverage;
mod demo;
mod global_trace;
#[cfg(feature = "cuda")]
mod gpus;
mod groth16;
mod large;
#[cfg(feature = "cuda")]
mod methods;
mod msm;
mod ntt;
mod plonky3;
mod scans;
mod service;
mod starks;
mod start_up;
#[cfg(feature = "cuda")]
mod toolkit;
mod vector;
mod vector_files;

use provium_harness::{self as harness, Trial};
use provium_tool::{for_each_field, for_each_group, sha256, sha256_of_values};

/// After `--tool` the program is the tool, so that a bundle holds the kernels once for both.
fn main() -> std::process::ExitCode {
    let mut arguments = std::env::args_os().skip(1);
    match arguments.next() {
        Some(first) if first == "--tool" => provium_tool::main(arguments),
        _ => harness::run(trials),
    }
}

/// Every trial, in the order in which they start.
fn trials() -> Vec<Trial> {
    let modules = [
        ntt::quick_trials,
        scans::quick_trials,
        global_trace::quick_trials,
        vector::quick_trials,
        groth16::quick_trials,
        msm::quick_trials,
        commitments::quick_trials,
        starks::quick_trials,
        #[cfg(feature = "cuda")]
        methods::quick_trials,
        #[cfg(feature = "cuda")]
        coverage::trials,
        ntt::trials,
        scans::trials,
        global_trace::trials,
        vector_files::trials,
        plonky3::trials,
        arkworks::trials,
        vector::trials,
        groth16::trials,
        msm::trials,
        commitments::trials,
        starks::trials,
        service::trials,
        #[cfg(feature = "cuda")]
        methods::trials,
        demo::trials,
        context::trials,
        #[cfg(feature = "cuda")]
        calls::trials,
        large::trials,
        start_up::trials,
        #[cfg(feature = "cuda")]
        toolkit::trials,
    ];
    let trials: Vec<_> = modules.into_iter().flat_map(|trials| trials()).collect();
    #[cfg(feature = "cuda")]
    let trials = [&trials[..], &gpus::trials(&trials)].concat();
    trials
}
