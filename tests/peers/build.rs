//! sppark picks its field with a macro and gives every field the same symbols, so each one gets a
//! shared library of its own.

use std::error::Error;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

/// Provium's name for each field, and the macros that give sppark the same roots and coset.
const FIELDS: [(&str, &[&str]); 3] = [
    ("babybear", &["-DFEATURE_BABY_BEAR", "-DBABY_BEAR_CANONICAL"]),
    ("goldilocks", &["-DFEATURE_GOLDILOCKS"]),
    ("bn254", &["-DFEATURE_BN254"]),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shim.cu");
    println!("cargo::rerun-if-env-changed=PEERS_NVCC");
    println!("cargo::rerun-if-env-changed=PROVIUM_CUDA_ARCHS");
    let path = |name| env::var_os(name).map(PathBuf::from).ok_or(format!("{name} is not set"));
    let sppark = path("DEP_SPPARK_ROOT")?;
    let blst = path("DEP_BLST_C_SRC")?;
    let nvcc = path("PEERS_NVCC").map_err(|unset| unset + "; use `cargo xtask bench --peers`")?;
    let libraries = path("OUT_DIR")?.join("libraries");
    fs::create_dir_all(&libraries)?;

    let archs = env::var("PROVIUM_CUDA_ARCHS").unwrap_or_default().replace('.', "");
    let archs = archs.split(|c: char| !c.is_ascii_digit()).filter(|arch| !arch.is_empty());
    let mut archs: Vec<&str> = archs.collect();
    if archs.is_empty() {
        archs = vec!["80", "90"];
    }
    let target =
        |arch: &&str| format!("-gencode=arch=compute_{arch},code=[sm_{arch},compute_{arch}]");

    for (field, macros) in FIELDS {
        let mut command = Command::new(&nvcc);
        command.args([
            "-shared",
            "-std=c++17",
            "-O3",
            "-w",
            "-Xcompiler=-fPIC,-fvisibility=hidden",
        ]);
        // Statics of inline functions would otherwise be shared between the libraries.
        command.args(["-Xcompiler=-fno-gnu-unique", "-Xlinker=-s,-Bsymbolic,--no-undefined"]);
        command
            .args(macros)
            .args(archs.iter().map(target))
            .arg("-I")
            .arg(&sppark)
            .arg("-I")
            .arg(&blst);
        // NVIDIA's wheels keep the runtime in `lib`, where nvcc does not look.
        command.arg("-L").arg(nvcc.with_file_name("../lib"));
        command.arg("shim.cu").arg(sppark.join("util/all_gpus.cpp"));
        command.arg("-o").arg(libraries.join(format!("libsppark-{field}.so")));
        if !command.status()?.success() {
            return Err(format!("{command:?} failed").into());
        }
    }
    Ok(())
}
