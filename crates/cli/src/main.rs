//! The `provium` command. Each subcommand is a module with a `run` function.

mod devices;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(name = "provium", version, about = "Zero-knowledge proving on the GPU")]
enum Command {
    /// Lists the processor, the driver and the cards, or says why CUDA is unavailable
    Devices,
}

fn main() -> ExitCode {
    let output = &mut io::stdout();
    let outcome = match Command::parse() {
        Command::Devices => devices::run(output),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has seen enough.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe) => {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
