//! A folder with the files of `tests/circom`, in which `provium groth16` runs.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub const CURVES: [&str; 2] = ["bn254", "bls12-381"];

/// A new folder with the key and the witness of each curve.
pub fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/circom");
    for name in CURVES.iter().flat_map(|curve| ["zkey", "wtns"].map(|end| format!("{curve}.{end}")))
    {
        fs::write(folder.path().join(&name), fs::read(fixtures.join(&name)).unwrap()).unwrap();
    }
    folder
}

/// The command with these arguments, which are apart by spaces.
pub fn groth16(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_provium"));
    command.current_dir(folder).arg("groth16").args(arguments.split(' '));
    command
}

/// The exit code, the output and the errors.
pub fn outcome(command: &mut Command) -> (Option<i32>, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code(), text(output.stdout), text(output.stderr))
}
