//! `bench`, and the builds that the bundle shares with it.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Error, Result};

use crate::bundle::copy;
use crate::cargo::{self, Backends, Profile};
use crate::{Forwarded, check, hand_over, reference_material, root, toolkit};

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
        bench.env("PROVIUM_BENCH_PEERS", build_peers("native")?);
    }
    hand_over(&mut bench)
}

/// The benchmarks, compiled for `cpu`, since Plonky3 and arkworks choose their instructions then.
/// The command `provium`, which some of them run, lies beside them.
pub fn build(cpu: &str, backends: Backends) -> Result<PathBuf> {
    let mut build = cargo::workspace("build", Profile::Release, backends)?;
    for_processor(build.args(["--bin", "bench", "--bin", "provium"]), cpu);
    // A change to a kernel then leaves the CPU's code as it is. The units are those of any release.
    build.env("CARGO_PROFILE_RELEASE_INCREMENTAL", "true");
    build.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16");
    cargo::build(&mut build)?.program("bench")
}

fn for_processor(build: &mut Command, cpu: &str) {
    // arkworks' assembly needs ADX, which that level does not name and all its processors have.
    let adx = if cpu == "x86-64-v4" { " -C target-feature=+adx" } else { "" };
    let flags = env::var("RUSTFLAGS").unwrap_or_default();
    build.env("RUSTFLAGS", format!("-C target-cpu={cpu}{adx} {flags}").trim_end());
    // Naming the target keeps the flags from build scripts, which run here.
    build.args(["--target", "host-tuple"]);
}

/// A folder with sppark's libraries and OpenVM's programs.
pub fn build_peers(cpu: &str) -> Result<PathBuf> {
    let folder = root().join("target/peers/built");
    copy(&build_sppark()?, &folder)?;
    build_openvm(cpu, &folder)?;
    Ok(folder)
}

fn build_openvm(cpu: &str, folder: &Path) -> Result<()> {
    let nvcc = toolkit::ensure_nvcc()?;
    let archs =
        nvcc.archs(&env::var("PROVIUM_CUDA_ARCHS").unwrap_or_default()).map_err(Error::msg)?;
    // OpenVM asks for the shared runtime. It gets the static one, since a GPU machine may have no toolkit.
    let libraries = root().join("target/peers/runtime");
    let places = ["../lib64", "../lib", "../lib/x86_64-linux-gnu"];
    let places = places.map(|it| nvcc.path.with_file_name(it).join("libcudart_static.a"));
    let runtime =
        places.iter().find(|it| it.is_file()).context("the toolkit has no libcudart_static.a")?;
    fs::create_dir_all(&libraries)?;
    for name in ["libcudart.a", "libcudart_static.a"].map(|it| libraries.join(it)) {
        if !name.exists() {
            copy(runtime, &name)?;
        }
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let path = [nvcc.path.with_file_name("")].into_iter().chain(env::split_paths(&path));

    let mut build = cargo::command();
    build.args(["build", "--release", "--manifest-path", "tests/peers/openvm/Cargo.toml"]);
    build.args(["--target-dir", "target/peers"]).env("PATH", env::join_paths(path)?);
    build.env("CUDA_ARCH", Vec::from_iter(archs.iter().map(u32::to_string)).join(","));
    for_processor(build.env("CUDA_LIB_DIR", libraries), cpu);
    let built = cargo::build(&mut build)?;
    ["openvm-keccak", "openvm-beside"].into_iter().try_for_each(|name| {
        check(Command::new("strip").arg("-o").arg(folder.join(name)).arg(built.program(name)?))
    })
}

/// The folder of its libraries.
fn build_sppark() -> Result<PathBuf> {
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
