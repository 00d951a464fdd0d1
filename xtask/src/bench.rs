//! `bench`, and the builds that the bundle shares with it.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use crate::cargo::{self, Backends, Profile};
use crate::{Forwarded, hand_over, reference_material, root, toolkit};

pub fn run(mut forwarded: Forwarded) -> Result<ExitCode> {
    let with_peers = forwarded.take_flag("--peers");
    let backends = if toolkit::has_driver() { Backends::CpuAndCuda } else { Backends::Cpu };
    let mut bench = Command::new(build("native", backends)?);
    bench.args(&forwarded.arguments).env("PROVIUM_BENCH_COMMIT", commit());
    bench.env("CRITERION_HOME", root().join("target/criterion"));
    if let Some(targets) = reference_material("targets.csv") {
        bench.env("PROVIUM_BENCH_TARGETS", targets);
    }
    if with_peers {
        bench.env("PROVIUM_BENCH_PEERS", build_peers()?);
    }
    hand_over(&mut bench)
}

/// The benchmarks, compiled for `cpu`, since Plonky3 and arkworks choose their instructions then.
/// The command `provium`, which some of them run, lies beside them.
pub fn build(cpu: &str, backends: Backends) -> Result<PathBuf> {
    let mut build = cargo::workspace("build", Profile::Release, backends)?;
    // Naming the target keeps the flags from build scripts, which run here.
    build.args(["--bin", "bench", "--bin", "provium", "--target", "host-tuple"]);
    let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
    build.env("RUSTFLAGS", format!("-C target-cpu={cpu} {flags}").trim_end());
    // A change to a kernel then leaves the CPU's code as it is. The units are those of any release.
    build.env("CARGO_PROFILE_RELEASE_INCREMENTAL", "true");
    build.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
    cargo::build(&mut build)?.program("bench")
}

/// The folder of the peers' libraries.
pub fn build_peers() -> Result<PathBuf> {
    let nvcc = toolkit::ensure_nvcc()?;
    let mut build = cargo::command();
    build.args(["build", "--manifest-path", "tests/peers/Cargo.toml"]);
    build.args(["--target-dir", "target/peers"]);
    // Only sppark's headers are wanted, and with a compiler its build script would probe for a GPU.
    build.env("NVCC", "off").env("PEERS_NVCC", nvcc.path);
    let out_dirs = cargo::build(&mut build)?.out_dirs;
    let ours = out_dirs.into_iter().find(|(package, _)| package.contains("provium-peers"));
    Ok(ours.context("Cargo did not build the peers")?.1.join("libraries"))
}

/// The checked-out commit, marked if files differ from it.
pub fn commit() -> String {
    let mut git = Command::new("git");
    let output =
        git.args(["describe", "--always", "--dirty", "--exclude=*"]).current_dir(root()).output();
    let output = output.ok().filter(|output| output.status.success());
    output.map_or("unknown".into(), |output| String::from_utf8_lossy(&output.stdout).trim().into())
}
