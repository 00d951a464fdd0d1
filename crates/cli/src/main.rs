//! The `provium` command. Each subcommand is a module with a `run` function.

mod command_line;
mod devices;
mod outputs;
mod prove;
mod replacement;
#[cfg(feature = "serve")]
mod serve;
mod verify;

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use command_line::{Command, Groth16};

fn main() {
    let is_broken_pipe = |error: &anyhow::Error| {
        error.downcast_ref().map(io::Error::kind) == Some(ErrorKind::BrokenPipe)
    };
    let outcome = match command_line::parse() {
        Command::Devices => match devices::run(&mut io::stdout()) {
            // A reader such as `head` has seen enough.
            Err(error) if is_broken_pipe(&error) => Ok(()),
            outcome => outcome,
        },
        Command::Groth16(Groth16::Prove(arguments)) | Command::Prove(arguments) => {
            prove::run(&arguments)
        }
        Command::Groth16(Groth16::Verify(arguments)) | Command::Verify(arguments) => {
            verify::run(&arguments)
        }
        #[cfg(feature = "serve")]
        Command::Serve(arguments) => serve::run(&arguments),
    };
    if let Err(error) = &outcome {
        tell(format_args!("error: {error:#}"));
    }
    let _ = io::stdout().flush();
    // The driver's exit handlers are skipped, since a thread may still be loading a key.
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(i32::from(outcome.is_err())) }
}

/// Writes a line to standard error, in one piece. The work goes on if nobody reads it.
fn tell(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
