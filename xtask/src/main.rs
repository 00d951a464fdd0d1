//! Provium's development commands: `cargo xtask --help`.

mod api;
mod bench;
mod bundle;
mod cargo;
mod kernels;
mod nvcc;
mod package;
mod report;
mod test;
mod tool;
mod toolkit;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};

/// The crates that `tests/compat` uses: all that are published, bar the CLI, the C library and the adapter
/// for Plonky3 0.9.
const LIBRARIES: [&str; 9] = [
    "provium",
    "provium-arkworks",
    "provium-core",
    "provium-cuda",
    "provium-kernels",
    "provium-plonky3",
    "provium-sp1",
    "provium-stark",
    "provium-testkit",
];

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Provium's development commands")]
enum Task {
    /// Proves Keccak, and has Plonky3 verify the proof
    #[command(
        override_usage = "cargo xtask demo [--backend auto|cpu|cuda|emulated] [--scheme poseidon2|keccak|blake3|sha256|hiding] [--log-rows N] [--out FILE]"
    )]
    Demo(Forwarded),
    /// Runs every test that this machine can run, and says which it could not
    #[command(
        override_usage = "cargo xtask test [--only SUBJECT] [--release] [FILTER] [--skip FILTER] [--list]"
    )]
    Test(Forwarded),
    /// Compiles the kernels, and reports their registers, shared memory and spills
    BuildKernels(kernels::Options),
    /// Runs files of test vectors, or the .json files in folders
    #[command(override_usage = "cargo xtask vectors [--backend auto|cpu|cuda|emulated] PATH...")]
    Vectors(Forwarded),
    /// Times Provium and its peers on the cases that match a regular expression
    #[command(
        override_usage = "cargo xtask bench [FILTER] [--json FILE] [--peers] [--time MS] [--list] [--smoke]"
    )]
    Bench(Forwarded),
    /// Writes target/gpu-bundle, for a GPU machine with no Rust, network or checkout
    GpuBundle(bundle::Options),
    /// Compares the libraries' public interface with its listing in tests/api
    Api(api::Options),
    /// Packages the crates, and builds, runs and installs them as their users do
    Package,
    /// Writes the table in docs/performance.md, and docs/sweep.svg, from the benchmarks' JSON
    Report(report::Options),
}

/// Arguments that another program reads.
#[derive(Args)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    arguments: Vec<OsString>,
}

impl Forwarded {
    /// Removes `flag`, and says whether it was there.
    fn take_flag(&mut self, flag: &str) -> bool {
        self.arguments.extract_if(.., |argument| argument == flag).count() > 0
    }

    /// Removes `option` with its value, which follows it after a space or `=`, and gives the value.
    fn take_value(&mut self, option: &str) -> Result<Option<OsString>> {
        for index in 0..self.arguments.len() {
            let argument = self.arguments[index].to_string_lossy().into_owned();
            let Some(rest) = argument.strip_prefix(option) else { continue };
            if let Some(value) = rest.strip_prefix('=') {
                self.arguments.remove(index);
                return Ok(Some(value.into()));
            }
            if rest.is_empty() {
                ensure!(index + 1 < self.arguments.len(), "{option} needs a value");
                return Ok(self.arguments.drain(index..=index + 1).next_back());
            }
        }
        Ok(None)
    }
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo(forwarded) => tool::run("demo", cargo::Profile::Release, &forwarded),
        Task::Test(forwarded) => test::run(forwarded),
        Task::BuildKernels(options) => kernels::run(&options).map(|()| ExitCode::SUCCESS),
        Task::Vectors(forwarded) => tool::run("vectors", cargo::Profile::Test, &forwarded),
        Task::Bench(forwarded) => bench::run(forwarded),
        Task::GpuBundle(options) => bundle::run(&options).map(|()| ExitCode::SUCCESS),
        Task::Api(options) => api::run(&options).map(|()| ExitCode::SUCCESS),
        Task::Package => package::run().map(|()| ExitCode::SUCCESS),
        Task::Report(options) => report::run(&options).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// The workspace's folder.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// `name` in the reference material, if that lies beside the workspace.
fn reference_material(name: &str) -> Option<PathBuf> {
    Some(root().parent()?.join("shared").join(name)).filter(|path| path.exists())
}

/// Runs a step that must succeed.
fn check(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("{command:?} cannot be run"))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

/// Runs the program that does a command's work, whose output and exit code are the command's.
fn hand_over(command: &mut Command) -> Result<ExitCode> {
    let status = command.status().with_context(|| format!("{command:?} cannot be run"))?;
    let code = status.code().with_context(|| format!("{command:?} ended with {status}"))?;
    Ok(ExitCode::from(code as u8))
}
