//! Builds the workspace's programs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{root, toolkit};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    /// Optimised, with overflow checks and debug assertions.
    Test,
    Release,
}

/// Which backends a program is built with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Backends {
    Cpu,
    CpuAndCuda,
}

/// Cargo, in the workspace's folder.
pub fn command() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root());
    cargo
}

/// `cargo subcommand`, with nvcc set up if it is needed. It always selects the whole workspace, so
/// that dependencies have the same features in every command and are compiled once.
pub fn workspace(subcommand: &str, profile: Profile, backends: Backends) -> Result<Command> {
    let mut cargo = command();
    cargo.args([subcommand, "--workspace"]);
    if profile == Profile::Release {
        cargo.arg("--release");
    }
    if backends == Backends::CpuAndCuda {
        toolkit::ensure_nvcc()?;
        cargo.args(["--features", "cuda"]);
    }
    Ok(cargo)
}

/// What a build reported.
pub struct Built {
    programs: HashMap<String, PathBuf>,
    /// The package id and the output folder of each build script.
    pub out_dirs: Vec<(String, PathBuf)>,
}

impl Built {
    /// The executable of the target `name`.
    pub fn program(&self, name: &str) -> Result<PathBuf> {
        self.programs.get(name).cloned().with_context(|| format!("Cargo did not build `{name}`"))
    }
}

pub fn build(cargo: &mut Command) -> Result<Built> {
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = cargo.output().context("Cargo cannot be run")?;
    ensure!(output.status.success(), "the build failed");
    let mut built = Built { programs: HashMap::new(), out_dirs: Vec::new() };
    for line in String::from_utf8_lossy(&output.stdout).lines() {
        let message: Value = serde_json::from_str(line).unwrap_or_default();
        let pair =
            |name: &Value, path: &Value| Some((name.as_str()?.into(), path.as_str()?.into()));
        built.programs.extend(pair(&message["target"]["name"], &message["executable"]));
        built.out_dirs.extend(pair(&message["package_id"], &message["out_dir"]));
    }
    Ok(built)
}
