//! Other people's kernels, memory, libraries and provers beside Provium.

mod own_prover;

#[cfg(feature = "cuda")]
mod foreign;
#[cfg(feature = "cuda")]
mod lending;
#[cfg(feature = "cuda")]
mod libraries;
#[cfg(feature = "cuda")]
mod process;
#[cfg(feature = "cuda")]
mod traces;

use std::process::ExitCode;

fn main() -> ExitCode {
    #[cfg(feature = "cuda")]
    if std::env::args().nth(1).as_deref() == Some(libraries::CALL_DRIVER) {
        return libraries::call_driver();
    }
    provium_harness::run(|| {
        let modules = [
            #[cfg(feature = "cuda")]
            lending::trials,
            #[cfg(feature = "cuda")]
            foreign::trials,
            #[cfg(feature = "cuda")]
            libraries::trials,
            #[cfg(feature = "cuda")]
            traces::trials,
            own_prover::trials,
            #[cfg(feature = "cuda")]
            process::trials,
        ];
        modules.into_iter().flat_map(|trials| trials()).collect()
    })
}
