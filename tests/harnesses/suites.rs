//! Runs the trials on the CPU and on the card.

use std::process::ExitCode;

use provium_tests::harness::{self, Target};

fn main() -> ExitCode {
    harness::run(provium_tests::trials(), Target::NATIVE)
}
