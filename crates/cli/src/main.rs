//! The `provium` command. Each subcommand is a module with a `run` function.

mod devices;
mod groth16;
mod outputs;
mod replacement;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "provium", version, about = "Zero-knowledge proving on the GPU")]
enum Command {
    /// Lists the processor, the driver and the GPUs, or says why CUDA is unavailable
    Devices,
    /// Proves a circom circuit, and writes the proof as snarkjs does
    Groth16(groth16::Arguments),
}

fn main() -> ExitCode {
    let is_broken_pipe = |error: &anyhow::Error| {
        error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe)
    };
    let outcome = match Command::parse() {
        Command::Devices => match devices::run(&mut io::stdout()) {
            // A reader such as `head` has seen enough.
            Err(error) if is_broken_pipe(&error) => Ok(()),
            outcome => outcome,
        },
        Command::Groth16(arguments) => groth16::run(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
