//! The suites' trials of Merkle trees and the commitment scheme.

#[path = "../../src/commitments/mod.rs"]
mod commitments;

use provium_harness as harness;

fn main() -> std::process::ExitCode {
    harness::run(|| [commitments::quick_trials(), commitments::trials()].concat())
}
