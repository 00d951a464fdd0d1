//! A folder with the files of `tests/circom`, in which `provium` runs.
#![allow(dead_code, reason = "each test program uses a part of this")]

pub mod sections;
#[cfg(all(unix, feature = "serve"))]
pub mod server;
pub mod snarkjs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub const CURVES: [&str; 2] = ["bn254", "bls12-381"];

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/circom").join(name)
}

/// A new folder with the key and the witness of each curve.
pub fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in CURVES.iter().flat_map(|curve| ["zkey", "wtns"].map(|end| format!("{curve}.{end}")))
    {
        fs::write(folder.path().join(&name), fs::read(fixture(&name)).unwrap()).unwrap();
    }
    folder
}

/// `program` with these arguments, which are apart by spaces. It asks for the CPU if there is no GPU.
pub fn command(program: &Path, folder: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).args(arguments.split(' '));
    if provium::devices().is_err() {
        command.env("PROVIUM_BACKEND", "cpu");
    }
    command
}

pub fn provium(folder: impl AsRef<Path>, arguments: &str) -> Command {
    command(env!("CARGO_BIN_EXE_provium").as_ref(), folder, arguments)
}

pub fn groth16(folder: impl AsRef<Path>, arguments: &str) -> Command {
    provium(folder, &format!("groth16 {arguments}"))
}

/// The exit code, the output and the errors.
pub fn outcome(command: &mut Command) -> (Option<i32>, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}
