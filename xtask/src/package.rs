//! `package`: the crates as their users get them, built outside the workspace's settings.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::nvcc::{LAST_RESORT_VARIABLE, TOOLKIT_VARIABLES};
use crate::{LIBRARIES, cargo, check, root, toolkit};

/// What the two build scripts say without a toolkit. The README must quote `cust`'s.
const NO_NVCC: &str = "The feature `cuda` needs the CUDA toolkit";
const NO_CUDA_FOR_CUST: &str = "Could not find a cuda installation";

/// A user's machine, with or without the toolkit.
#[derive(Clone, Copy)]
enum Toolkit<'a> {
    Missing,
    At(&'a Path),
}

impl Toolkit<'_> {
    /// Cargo in a folder where it does not read the workspace's settings. All of these builds share
    /// one target folder, and the workspace's kernel cache.
    fn cargo(self, subcommand: &str) -> Command {
        let mut cargo = cargo::command();
        cargo.current_dir(env::temp_dir()).arg(subcommand);
        cargo
            .env("CARGO_TARGET_DIR", folder().join("target"))
            .env("CARGO_PROFILE_DEV_DEBUG", "false");
        match self {
            Self::At(nvcc) => cargo.env("NVCC", nvcc),
            Self::Missing => {
                let names = TOOLKIT_VARIABLES.into_iter().chain([LAST_RESORT_VARIABLE, "NVCC"]);
                names.fold(&mut cargo, Command::env_remove)
            }
        };
        cargo
    }

    fn features(self) -> [&'static str; 2] {
        ["--features", if matches!(self, Self::At(_)) { "cuda" } else { "" }]
    }
}

fn folder() -> PathBuf {
    root().join("target/dependants")
}

pub fn run() -> Result<()> {
    let nvcc = toolkit::ensure_nvcc()?.path;
    let toolkits = [Toolkit::Missing, Toolkit::At(&nvcc)];
    let packaged = package(toolkits[1])?;
    let (url, commit) = snapshot()?;
    let from_packages = dependant("packaged", |name| {
        format!("path = {:?}", packaged.join(format!("{name}-{}", env!("CARGO_PKG_VERSION"))))
    })?;
    let from_git = dependant("git", |_| format!("git = {url:?}, rev = {commit:?}"))?;
    for toolkit in toolkits {
        run_programs(toolkit, &from_packages)?;
        run_programs(toolkit, &from_git)?;
        install(toolkit, &url, &commit)?;
    }
    println!("Running a dependant's own kernel");
    let mut run = toolkits[1].cargo("run");
    check(run.args(["--quiet", "--package=own-kernel", "--manifest-path"]).arg(&from_packages))?;
    check_errors(&from_packages)?;
    document(&from_packages)
}

/// The URL and commit of a repository with the checkout's files as they are now. The checkout's own
/// may be shallow, which Cargo cannot fetch, or lack the latest changes.
fn snapshot() -> Result<(String, String)> {
    let repository = folder().join("checkout.git");
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(root()).env("GIT_DIR", &repository).env("GIT_WORK_TREE", root());
        // The same files then give the same commit, which Cargo need not build again.
        for role in ["AUTHOR", "COMMITTER"] {
            for (key, value) in [("NAME", "xtask"), ("EMAIL", ""), ("DATE", "@0 +0000")] {
                git.env(format!("GIT_{role}_{key}"), value);
            }
        }
        let output = git.args(arguments).output().context("git cannot be run")?;
        ensure!(output.status.success(), "{git:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim().to_owned())
    };
    git(&["init"])?;
    git(&["add", "--all"])?;
    let commit = git(&["commit-tree", "--no-gpg-sign", "-m", "Snapshot", &git(&["write-tree"])?])?;
    git(&["update-ref", "HEAD", &commit])?;
    Ok((format!("file://{}", repository.display()), commit))
}

/// Packages and verifies every crate, and gives the folder in which the libraries lie unpacked.
fn package(toolkit: Toolkit<'_>) -> Result<PathBuf> {
    println!("Packaging");
    forget_earlier_packages()?;
    let mut package = toolkit.cargo("package");
    package.args(["--quiet", "--workspace", "--allow-dirty"]);
    check(package.current_dir(root()))?;
    let unpacked = folder().join("crates");
    if unpacked.exists() {
        fs::remove_dir_all(&unpacked)?;
    }
    fs::create_dir_all(&unpacked)?;
    for name in LIBRARIES {
        let archive = format!("target/package/{name}-{}.crate", env!("CARGO_PKG_VERSION"));
        // Archives have one fixed date, which would make Cargo keep an older build.
        check(Command::new("tar").arg("-xzmf").arg(folder().join(archive)).current_dir(&unpacked))?;
    }
    Ok(unpacked)
}

/// Cargo verifies a crate against the others through a local registry, and takes it that one version
/// there never changes. So it would keep what it unpacked and built in an earlier run.
fn forget_earlier_packages() -> Result<()> {
    let starting = |start: &'static str, parent: PathBuf| {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let wanted =
            entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(start));
        wanted.map(|entry| entry.path())
    };
    let home = PathBuf::from(env::var_os("CARGO_HOME").context("CARGO_HOME is not set")?);
    // The folders of a registry without a host start with a dash.
    let registries = ["src", "cache"]
        .into_iter()
        .flat_map(|kind| starting("-", home.join("registry").join(kind)));
    let parents = registries.chain([folder().join("target/debug/.fingerprint")]);
    for path in parents.flat_map(|parent| starting("provium", parent)) {
        let removal =
            if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
        removal.with_context(|| format!("{} cannot be removed", path.display()))?;
    }
    Ok(())
}

/// Writes a copy of `tests/compat` that takes each library from `source`, and gives its manifest.
fn dependant(name: &str, source: impl Fn(&str) -> String) -> Result<PathBuf> {
    let from = root().join("tests/compat");
    let to = folder().join(name);
    let patches =
        LIBRARIES.map(|library| format!("{library} = {{ {} }}\n", source(library))).concat();
    let manifest =
        fs::read_to_string(from.join("Cargo.toml"))? + "\n[patch.crates-io]\n" + &patches;
    for part in ["src", "own_kernel"] {
        crate::bundle::copy(&from.join(part), &to.join(part))?;
    }
    fs::write(to.join("Cargo.toml"), manifest)?;
    fs::copy(root().join("Cargo.lock"), to.join("Cargo.lock"))?;
    Ok(to.join("Cargo.toml"))
}

fn run_programs(toolkit: Toolkit<'_>, manifest: &Path) -> Result<()> {
    for entry in fs::read_dir(root().join("tests/compat/src/bin"))? {
        let path = entry?.path();
        let name = path.file_stem().context("a program has no name")?;
        println!("Running {name:?} of {} with {:?}", manifest.display(), toolkit.features());
        let mut run = toolkit.cargo("run");
        run.arg("--quiet").args(toolkit.features()).arg("--manifest-path").arg(manifest);
        check(run.arg("--bin").arg(name))?;
    }
    Ok(())
}

fn install(toolkit: Toolkit<'_>, url: &str, commit: &str) -> Result<()> {
    println!("Installing the CLI with {:?}", toolkit.features());
    let mut install = toolkit.cargo("install");
    install.args(["--quiet", "--debug", "--force", "--locked", "--git", url, "--rev", commit]);
    // One of the two builds does without the server.
    install.args(matches!(toolkit, Toolkit::Missing).then_some("--no-default-features"));
    check(install.arg("provium-cli").args(toolkit.features()).arg("--root").arg(folder()))?;
    check(Command::new(folder().join("bin/provium")).arg("--version"))
}

/// The feature `cuda` without a toolkit.
fn check_errors(manifest: &Path) -> Result<()> {
    let mut build = Toolkit::Missing.cargo("build");
    build.args(["--keep-going", "--features", "cuda", "--manifest-path"]).arg(manifest);
    let output = build.output().context("Cargo cannot be run")?;
    if output.status.success() {
        println!("Skipped: the errors without a toolkit, since this machine has one");
        return Ok(());
    }
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(errors.contains(NO_NVCC) || errors.contains(NO_CUDA_FOR_CUST), "{errors}");
    let readme = fs::read_to_string(root().join("README.md"))?;
    ensure!(readme.contains(NO_CUDA_FOR_CUST), "the README does not quote {NO_CUDA_FOR_CUST:?}");
    Ok(())
}

/// The documentation site has no toolkit.
fn document(manifest: &Path) -> Result<()> {
    println!("Documenting without a toolkit");
    let mut doc = Toolkit::Missing.cargo("doc");
    doc.args(["--quiet", "--no-deps", "--package=compat", "--features", "compat/cuda"]);
    doc.arg("--manifest-path").arg(manifest);
    doc.args(LIBRARIES.map(|name| format!("--package={name}")));
    check(doc.env("DOCS_RS", "1").env("RUSTDOCFLAGS", "-D warnings"))
}
