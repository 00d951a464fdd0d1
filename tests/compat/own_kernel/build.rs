//! Compiles the kernel as Provium's own are compiled.

use std::{env, error::Error, path::PathBuf, process::Command};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/fibonacci.cu");
    let target =
        |arch: &str| format!("-gencode=arch=compute_{arch},code=[sm_{arch},compute_{arch}]");
    let status = Command::new(env::var("DEP_PROVIUM_CUDA_NVCC")?)
        .args(["-fatbin", "-std=c++17", "src/fibonacci.cu", "-I"])
        .arg(env::var("DEP_PROVIUM_CUDA_INCLUDE")?)
        .args(env::var("DEP_PROVIUM_CUDA_ARCHS")?.split(',').map(target))
        .arg("-o")
        .arg(PathBuf::from(env::var("OUT_DIR")?).join("fibonacci.fatbin"))
        .status()?;
    if status.success() { Ok(()) } else { Err("nvcc failed".into()) }
}
