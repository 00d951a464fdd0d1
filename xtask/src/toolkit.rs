//! Finds the driver and nvcc, and installs nvcc if there is none.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Error, Result, ensure};

use crate::nvcc::Nvcc;
use crate::{check, root};

/// Drivers load PTX only up to their own CUDA version, so this is the oldest one that has wheels.
const VERSION: &str = "13.0.*";

const WHEELS: [&str; 5] = [
    "nvidia-cuda-nvcc",
    "nvidia-cuda-runtime",
    "nvidia-cuda-crt",
    "nvidia-nvvm",
    "nvidia-cuda-cccl",
];

/// Whether CUDA could run here. If not, it tells the user that CUDA is left out of the build.
pub fn has_driver() -> bool {
    // SAFETY: NVIDIA's library does nothing on loading that needs care.
    let driver = unsafe { libloading::Library::new("libcuda.so.1") };
    if driver.is_err() {
        eprintln!("There is no NVIDIA driver, so only the CPU backend is built.");
    }
    driver.map(std::mem::forget).is_ok()
}

/// The compiler that the kernels' build script will find too.
pub fn ensure_nvcc() -> Result<Nvcc> {
    let cause = match Nvcc::find() {
        Ok(nvcc) => return Ok(nvcc),
        Err(cause) => cause,
    };
    ensure!(env::var_os("NVCC").is_none_or(|path| path.is_empty()), cause);
    let folder = root().join("target/cuda");
    let program = folder.join("nvidia/cu13/bin/nvcc");
    if !program.is_file() {
        install(&folder).context("nvcc is missing, and could not be installed with pip")?;
    }
    Nvcc::find().or_else(|_| {
        // An unusable nvcc comes first in the search.
        // SAFETY: no other thread is running.
        unsafe { env::set_var("NVCC", program) };
        Nvcc::find().map_err(Error::msg)
    })
}

fn install(folder: &Path) -> Result<()> {
    eprintln!(
        "There is no usable nvcc. Installing NVIDIA's wheels of CUDA {VERSION} (270 MB) in {}",
        folder.display()
    );
    // Renaming last keeps an interrupted download from passing for a toolkit.
    let partial = folder.with_extension("partial");
    for leftover in [&partial, folder].into_iter().filter(|path| path.exists()) {
        fs::remove_dir_all(leftover).with_context(|| leftover.display().to_string())?;
    }
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--only-binary=:all:", "--target"]).arg(&partial);
    check(pip.args(WHEELS.map(|wheel| format!("{wheel}=={VERSION}"))).stdout(std::io::stderr()))?;
    fs::rename(&partial, folder).with_context(|| folder.display().to_string())
}
