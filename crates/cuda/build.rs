//! `cust` asks the linker for `-lcuda`. This crate defines the driver's symbols itself, so an empty
//! archive answers, and no driver or stub library is needed to build.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("libcuda.a"), "!<arch>\n")?;
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
