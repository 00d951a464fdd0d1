//! Compiles `kernels.cu` twice: to a fatbin that the tests load, and to an archive that they link.

use std::error::Error;
use std::process::Command;
use std::{env, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/kernels.cu");
    let Some(nvcc) = env::var_os("DEP_PROVIUM_CUDA_NVCC").map(PathBuf::from) else { return Ok(()) };
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let archs = env::var("DEP_PROVIUM_CUDA_ARCHS")?;
    let oldest = archs.split(',').next().unwrap_or_default();
    for (kind, file) in [("-fatbin", "kernels.fatbin"), ("-lib", "libkernels.a")] {
        let mut command = Command::new(&nvcc);
        command.args([kind, "-std=c++17", "-Xcompiler=-fPIC", &format!("-arch=sm_{oldest}")]);
        command.args(["-I", &env::var("DEP_PROVIUM_CUDA_INCLUDE")?, "src/kernels.cu"]);
        if !command.arg("-o").arg(out.join(file)).status()?.success() {
            return Err(format!("{command:?} failed").into());
        }
    }
    for folder in [out, nvcc.with_file_name("../lib64"), nvcc.with_file_name("../lib")] {
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
