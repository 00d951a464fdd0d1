//! Compiles each generator to a fatbin, with the compiler, architectures and header that Provium names.

use std::error::Error;
use std::process::Command;
use std::{env, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=kernels");
    let Ok(nvcc) = env::var("DEP_PROVIUM_CUDA_NVCC") else { return Ok(()) };
    let archs = env::var("DEP_PROVIUM_CUDA_ARCHS")?;
    let target = |arch| format!("-gencode=arch=compute_{arch},code=[sm_{arch},compute_{arch}]");
    for name in ["keccak", "poseidon2"] {
        let fatbin = PathBuf::from(env::var("OUT_DIR")?).join(format!("{name}.fatbin"));
        let mut command = Command::new(&nvcc);
        command.args(["-fatbin", "-std=c++17", "-I", &env::var("DEP_PROVIUM_CUDA_INCLUDE")?]);
        command.args(archs.split(',').map(target)).arg(format!("kernels/{name}.cu"));
        if !command.arg("-o").arg(fatbin).status()?.success() {
            return Err(format!("{command:?} failed").into());
        }
    }
    Ok(())
}
