//! Compiles the kernels and lists their fatbins in `$OUT_DIR/fatbins.rs`.

mod header;
mod nvcc;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use nvcc::{Fatbin, Nvcc};

/// The start of the names of each curve's sources and kernels, and the feature that they need.
const CURVES: [(&str, &str); 2] = [("bn254", "bn254"), ("bls12_381", "bls12-381")];

fn main() {
    println!("cargo::rerun-if-changed=cuda");
    println!("cargo::rerun-if-changed=include");
    let ours = [
        "DOCS_RS",
        "NVCC",
        "PROVIUM_CUDA_ARCHS",
        "PROVIUM_KERNEL_CACHE",
        nvcc::LAST_RESORT_VARIABLE,
    ];
    for variable in ours.iter().chain(&nvcc::TOOLKIT_VARIABLES).chain(&nvcc::FLAG_VARIABLES) {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    if let Err(cause) = build() {
        eprintln!("error: Provium's CUDA kernels could not be built: {cause}");
        process::exit(1);
    }
}

fn build() -> Result<(), String> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let root =
        PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or("CARGO_MANIFEST_DIR is not set")?);
    let include = header::write(&root, &out).map_err(|error| format!("fields.cuh: {error}"))?;
    println!("cargo::metadata=include={}", include.display());
    let is_off = |(_, feature): &(&str, &str)| {
        env::var_os(format!("CARGO_FEATURE_{}", feature.to_uppercase().replace('-', "_"))).is_none()
    };
    let omitted: Vec<_> = CURVES.into_iter().filter(is_off).collect();
    let mut version = (0, 0);
    let mut archs = Vec::new();
    let mut list = String::new();
    // The documentation site has no toolkit, and runs nothing.
    if env::var_os("DOCS_RS").is_none() {
        let nvcc = Nvcc::find()?;
        println!("cargo::rustc-env=PROVIUM_NVCC={}", nvcc.path.display());
        version = nvcc.version;
        archs = nvcc
            .archs(&env::var("PROVIUM_CUDA_ARCHS").unwrap_or_default())
            .map_err(|cause| format!("PROVIUM_CUDA_ARCHS: {cause}"))?;
        let cache =
            env::var_os("PROVIUM_KERNEL_CACHE").map_or_else(|| out.join("cache"), PathBuf::from);
        println!("cargo::metadata=nvcc={}", nvcc.path.display());
        let names: Vec<_> = archs.iter().map(u32::to_string).collect();
        println!("cargo::metadata=archs={}", names.join(","));
        let skipped: Vec<_> = omitted.iter().map(|&(prefix, _)| prefix).collect();
        for fatbin in nvcc.compile_all(&root.join("cuda"), &skipped, &archs, &cache)? {
            list += &embed(&fatbin, &out)?;
        }
    }
    let source = format!(
        "/// Every fatbin.\npub static ALL: &[Fatbin] = &[{list}];\n\
         /// The major and minor version of the toolkit that compiled them.\n\
         pub const TOOLKIT_VERSION: (u32, u32) = {version:?};\n\
         /// The architectures with machine code, oldest first. Newer GPUs compile the PTX.\n\
         pub const ARCHS: &[u32] = &{archs:?};\n\
         /// The prefix and the feature of each curve whose sources were left out.\n\
         pub const OMITTED_CURVES: &[(&str, &str)] = &{omitted:?};\n"
    );
    fs::write(out.join("fatbins.rs"), source).map_err(|error| format!("{}: {error}", out.display()))
}

/// The entry of `fatbin` in the list.
fn embed(fatbin: &Fatbin, out: &Path) -> Result<String, String> {
    // A copy, so that deleting the cache does not break the next incremental build.
    let copy = out.join(fatbin.name.replace('/', "_"));
    fs::copy(&fatbin.path, &copy).map_err(|error| format!("{}: {error}", copy.display()))?;
    let log = fatbin.path.with_extension("log");
    let report = fs::read_to_string(&log).map_err(|error| format!("{}: {error}", log.display()))?;
    let sections = report.split("Compiling entry function '").skip(1);
    let kernels =
        Vec::from_iter(BTreeSet::from_iter(sections.flat_map(|it| it.split('\'').next())));
    if kernels.is_empty() {
        return Err(format!("ptxas's report {} names no kernel", log.display()));
    }
    let name = &fatbin.name;
    Ok(format!(
        "Fatbin {{ name: {name:?}, kernels: &{kernels:?}, bytes: include_bytes!({copy:?}) }},"
    ))
}
