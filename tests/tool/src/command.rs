//! The arguments, and the backend that they name.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand, ValueEnum, value_parser};
use provium::{Backend as _, BackendChoice, Config, Device};

use crate::{demo, vectors};

#[derive(Parser)]
#[command(about = "Provium's demo and vector runner")]
struct Arguments {
    /// `auto` follows PROVIUM_BACKEND, and otherwise takes a GPU if there is one
    #[arg(long, global = true, default_value = "auto", ignore_case = true)]
    backend: Backend,
    #[command(subcommand)]
    command: Command,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Backend {
    Auto,
    Cpu,
    Cuda,
    Emulated,
}

#[derive(Subcommand)]
enum Command {
    /// Proves Keccak permutations, and has Plonky3 verify the proof
    Demo {
        /// The field, the hash and the rest of the configuration
        #[arg(long, value_name = "S", default_value = "poseidon2", ignore_case = true)]
        scheme: demo::Scheme,
        /// The trace has 2^N rows, 24 for each permutation [default: 12, or fewer on the emulator]
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(demo::LOG_ROWS))]
        log_rows: Option<u32>,
        /// Writes the proof, serialised with postcard
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Runs files of test vectors, or the .json files in folders
    Vectors {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
}

/// The last line of the output, and whether it means success.
type Verdict = (String, bool);

/// Runs the tool with `arguments`, which follow the program's name.
pub fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    match run(&Arguments::parse_from(["tool".into()].into_iter().chain(arguments))) {
        Ok((line, is_success)) => {
            println!("{line}");
            if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<Verdict> {
    match arguments.backend {
        Backend::Auto => run_on(BackendChoice::Auto, arguments),
        Backend::Cpu => run_on(BackendChoice::Cpu, arguments),
        Backend::Cuda => run_on(BackendChoice::Cuda, arguments),
        Backend::Emulated => run_emulated(arguments),
    }
}

#[cfg(feature = "cuda")]
fn run_emulated(arguments: &Arguments) -> Result<Verdict> {
    use provium_emulator::{Emulator, resolve};
    // SAFETY: the emulator gives each symbol the driver's signature and behaviour.
    let is_installed = unsafe { provium::cuda::__private::install_driver(resolve) };
    anyhow::ensure!(is_installed, "this process has already looked for the real driver");
    let emulator = Emulator::new(provium_emulator::Config::default());
    emulator.judge(run_on(BackendChoice::Cuda, arguments))
}

#[cfg(not(feature = "cuda"))]
fn run_emulated(_: &Arguments) -> Result<Verdict> {
    anyhow::bail!("the emulator is not compiled in: build with the Cargo feature `cuda`")
}

fn run_on(choice: BackendChoice, arguments: &Arguments) -> Result<Verdict> {
    let device = Device::open(choice, &Config::new())?;
    let is_emulated = arguments.backend == Backend::Emulated;
    let name = if is_emulated { "emulated" } else { device.name() };
    println!("backend: {name} ({})", device.reason());
    match &arguments.command {
        Command::Demo { scheme, log_rows, out } => {
            let usual = if is_emulated { scheme.small_log_rows() } else { 12 };
            demo::run(device, *scheme, log_rows.unwrap_or(usual), out.as_deref())?;
            Ok(("verified".into(), true))
        }
        Command::Vectors { paths } => {
            let tally = vectors::run(&device, paths);
            Ok((tally.to_string(), tally.is_success()))
        }
    }
}
