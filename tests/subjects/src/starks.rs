//! The suites' trials of whole Plonky3 proofs.

#[path = "../../src/starks/mod.rs"]
mod starks;

use provium_harness as harness;

fn main() -> std::process::ExitCode {
    harness::run(|| [starks::quick_trials(), starks::trials()].concat())
}
