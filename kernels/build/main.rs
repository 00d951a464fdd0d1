//! Compiles the kernels and lists their fatbins in `$OUT_DIR/fatbins.rs`.

mod nvcc;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use nvcc::Nvcc;

fn main() {
    println!("cargo::rerun-if-changed=cuda");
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
    let (mut version, mut archs, mut list) = ((0, 0), Vec::new(), String::new());
    // The documentation site has no toolkit, and runs nothing.
    if env::var_os("DOCS_RS").is_none() {
        let nvcc = Nvcc::find()?;
        version = nvcc.version;
        archs = nvcc
            .archs(&env::var("PROVIUM_CUDA_ARCHS").unwrap_or_default())
            .map_err(|cause| format!("PROVIUM_CUDA_ARCHS: {cause}"))?;
        let cache =
            env::var_os("PROVIUM_KERNEL_CACHE").map_or_else(|| out.join("cache"), PathBuf::from);
        let root = env::var_os("CARGO_MANIFEST_DIR").ok_or("CARGO_MANIFEST_DIR is not set")?;
        let is_off =
            |curve: &&str| env::var_os(format!("CARGO_FEATURE_{}", curve.to_uppercase())).is_none();
        let skipped: Vec<_> = ["bn254", "bls12_381"].into_iter().filter(is_off).collect();
        for fatbin in nvcc.compile_all(&Path::new(&root).join("cuda"), &skipped, &archs, &cache)? {
            // A copy, so that deleting the cache does not break the next incremental build.
            let (name, copy) = (&fatbin.name, out.join(&fatbin.name));
            fs::copy(&fatbin.path, &copy)
                .map_err(|error| format!("{}: {error}", copy.display()))?;
            let _ = write!(list, "Fatbin {{ name: {name:?}, bytes: include_bytes!({copy:?}) }},");
        }
    }
    let source = format!(
        "/// Every fatbin.\npub static ALL: &[Fatbin] = &[{list}];\n\
         /// The major and minor version of the toolkit that compiled them.\n\
         pub const TOOLKIT_VERSION: (u32, u32) = {version:?};\n\
         /// The architectures with machine code, oldest first. Newer GPUs compile the PTX.\n\
         pub const ARCHS: &[u32] = &{archs:?};\n"
    );
    fs::write(out.join("fatbins.rs"), source).map_err(|error| format!("{}: {error}", out.display()))
}
