//! `gpu-bundle`: stripped programs, their data, and the script `run`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use crate::cargo::{self, Backends, Profile};
use crate::{bench, check, reference_material, root};

#[derive(Args)]
pub struct Options {
    /// Builds only what these commands of the bundle need
    #[arg(long, value_delimiter = ',', num_args = 1.., value_name = "COMMAND")]
    only: Vec<Part>,
    /// Adds sppark and OpenVM to the benchmarks
    #[arg(long)]
    peers: bool,
    /// Builds the tests, the demo and the vectors without debug assertions, as the benchmarks are
    #[arg(long)]
    release: bool,
    /// The processor that the benchmarks are compiled for
    #[arg(long, default_value = "x86-64-v4", value_name = "CPU")]
    target_cpu: String,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    Test,
    Sanitize,
    Demo,
    Vectors,
    Bench,
    /// The comparisons with Plonky3 in each configuration, which come only when named
    Schemes,
    /// The tests of other people's kernels and libraries, likewise
    Interop,
}

pub fn run(options: &Options) -> Result<()> {
    let wants = |parts: &[Part]| {
        options.only.is_empty() || parts.iter().any(|part| options.only.contains(part))
    };
    let mut programs = Vec::new();
    let profile = if options.release { Profile::Release } else { Profile::Test };
    if wants(&[Part::Test, Part::Sanitize, Part::Demo, Part::Vectors]) {
        let mut build = cargo::workspace("build", profile, Backends::CpuAndCuda)?;
        // The suites can act as the tool.
        let (kind, name) = match wants(&[Part::Test, Part::Sanitize]) {
            true => ("--test", "suites"),
            false => ("--bin", "tool"),
        };
        programs.push((name, cargo::build(build.args([kind, name]))?.program(name)?));
    }
    let named =
        [(Part::Schemes, "schemes"), (Part::Schemes, "schemes-09"), (Part::Interop, "interop")];
    for (_, name) in named.into_iter().filter(|(part, _)| options.only.contains(part)) {
        let mut build = cargo::workspace("build", profile, Backends::CpuAndCuda)?;
        programs.push((name, cargo::build(build.args(["--test", name]))?.program(name)?));
    }
    if wants(&[Part::Bench]) {
        let bench = bench::build(&options.target_cpu, Backends::CpuAndCuda)?;
        programs.extend([("provium", bench.with_file_name("provium")), ("bench", bench)]);
    }
    let peers = options.peers.then(|| bench::build_peers(&options.target_cpu)).transpose()?;

    // Nothing is kept from the last bundle, since its programs may have other kernels.
    let bundle = root().join("target/gpu-bundle");
    if bundle.exists() {
        fs::remove_dir_all(&bundle).with_context(|| bundle.display().to_string())?;
    }
    copy(&root().join("xtask/bundle"), &bundle)?;
    for (name, path) in &programs {
        check(Command::new("strip").arg("-o").arg(bundle.join(name)).arg(path))?;
    }
    let vectors = reference_material("vectors").unwrap_or(root().join("tests/vectors"));
    let data = [
        ("vectors", Some(vectors)),
        ("targets.csv", reference_material("targets.csv")),
        ("peers", peers),
    ];
    for (name, source) in data {
        source.map_or(Ok(()), |source| copy(&source, &bundle.join(name)))?;
    }
    fs::write(bundle.join("commit"), bench::commit())?;

    let bytes = size(&bundle)?;
    let names = programs.iter().map(|(name, _)| *name).collect::<Vec<_>>();
    println!(
        "{}: {}; {:.1} MiB",
        bundle.display(),
        names.join(", "),
        bytes as f64 / f64::from(1 << 20)
    );
    Ok(())
}

pub fn copy(source: &Path, target: &Path) -> Result<()> {
    if source.is_dir() {
        fs::create_dir_all(target).with_context(|| target.display().to_string())?;
        for entry in fs::read_dir(source).with_context(|| source.display().to_string())? {
            let name = entry?.file_name();
            copy(&source.join(&name), &target.join(&name))?;
        }
    } else {
        fs::copy(source, target)
            .with_context(|| format!("{} cannot be copied", source.display()))?;
    }
    Ok(())
}

fn size(path: &Path) -> Result<u64> {
    match path.is_dir() {
        true => fs::read_dir(path)?.map(|entry| size(&entry?.path())).sum(),
        false => Ok(path.metadata()?.len()),
    }
}
