//! Tells dependants' build scripts about the kernels' toolchain, and builds `libcuda.a`.
//!
//! `cust` asks the linker for `-lcuda`, and the real library would keep a program from starting without a
//! driver. The archive answers in its place, to every crate of the program. So it has each function that the
//! toolkit declares, as a jump to the driver's, which is found on first use.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Their header is in a package of its own.
const PROFILER: [&str; 3] = ["cuProfilerInitialize", "cuProfilerStart", "cuProfilerStop"];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=link");
    for key in ["INCLUDE", "NVCC", "ARCHS"] {
        if let Ok(value) = env::var(format!("DEP_PROVIUM_KERNELS_{key}")) {
            println!("cargo::metadata={key}={value}");
        }
    }
    // The documentation site has no toolkit, and links nothing.
    let Some(nvcc) = env::var_os("DEP_PROVIUM_KERNELS_NVCC") else { return Ok(()) };
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);

    let names = declared_functions(&headers_of(nvcc.as_ref(), &out)?)?;
    let lines: String = names.iter().map(|name| format!("forward {name}\n")).collect();
    let functions = out.join("functions.S");
    fs::write(&functions, format!("#include \"forward.h\"\n{lines}"))?;
    let mut archive = cc::Build::new();
    archive.cargo_metadata(false).include("link").files(["link/find.c", "link/enter.S"]);
    archive.file(functions).try_compile("cuda")?;
    println!("cargo::rustc-link-search=native={}", out.display());
    Ok(())
}

/// The folder in which `nvcc` finds `cuda.h`.
fn headers_of(nvcc: &Path, out: &Path) -> Result<PathBuf> {
    let probe = out.join("probe.cpp");
    fs::write(&probe, "#include <cuda.h>\n")?;
    let output = Command::new(nvcc).arg("-E").arg(probe).output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let folder = text.split('"').find_map(|quoted| quoted.strip_suffix("/cuda.h"));
    let errors = String::from_utf8_lossy(&output.stderr);
    Ok(folder.ok_or(format!("{} does not find cuda.h: {errors}", nvcc.display()))?.into())
}

/// Every name that a call of the driver can have after the preprocessor.
fn declared_functions(headers: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::from(PROFILER.map(String::from));
    for header in ["cuda.h", "cudaEGL.h", "cudaGL.h", "cudaVDPAU.h"] {
        let Ok(bytes) = fs::read(headers.join(header)) else { continue };
        for line in String::from_utf8_lossy(&bytes).lines() {
            if line.contains("CUDAAPI cu") || line.trim_start().starts_with("#define cu") {
                names.extend(functions_in(line).map(String::from));
            }
            // These are the variants for a default stream in each thread.
            for (call, suffix) in [("_PTDS(cu", "_ptds"), ("_PTSZ(cu", "_ptsz")] {
                let name = functions_in(line).last().filter(|_| line.contains(call));
                names.extend(name.map(|name| format!("{name}{suffix}")));
            }
        }
    }
    Ok(names)
}

/// The words of `text` that are spelled as the driver's functions are.
fn functions_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words
        .filter(|word| word.strip_prefix("cu").is_some_and(|it| it.starts_with(char::is_uppercase)))
}
