//! Runs the trials on the emulator.

use std::process::ExitCode;

use provium_tests::harness::{self, Target};

fn main() -> ExitCode {
    harness::run(provium_tests::trials(), Target::EMULATED)
}
