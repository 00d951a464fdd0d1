//! snarkjs as the judge of proofs, and the circuits to put before it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Completion, Trial};

/// Whether `program` is on the `PATH`.
pub fn is_installed(program: &str) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

/// A trial for each circuit of the tests and of `../shared/circom`. It runs `body` in a new folder
/// with `circuit.zkey`, `witness.wtns` and `verification_key.json`, if snarkjs and `needs` are there.
pub fn for_each_circuit(name: &str, needs: &'static str, body: fn(&Path)) -> Vec<Trial> {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let shared = crates.join("../../shared/circom");
    let files = [crates.join("cli/tests/circom"), shared.clone()].map(fs::read_dir);
    let paths = files.into_iter().flatten().flatten().map(|entry| entry.unwrap().path());
    let mut keys: Vec<_> = paths.filter(|path| path.extension() == Some("zkey".as_ref())).collect();
    keys.sort_by_key(|key| key.file_name().unwrap().to_owned());
    keys.dedup_by_key(|key| key.file_name().unwrap().to_owned());
    let trial = |key: PathBuf| {
        let name = format!("{name}/{}", key.file_stem().unwrap().display());
        Trial::ignorable_test(name, move || Ok(run(&key, needs, body)))
    };
    let mut trials: Vec<_> = keys.into_iter().map(trial).collect();
    if !shared.is_dir() {
        let skip = || Ok(Completion::ignored_with("there is no ../shared/circom"));
        trials.push(Trial::ignorable_test(format!("{name}/shared"), skip));
    }
    trials
}

fn run(key: &Path, needs: &str, body: fn(&Path)) -> Completion {
    if let Some(program) = ["snarkjs", needs].into_iter().find(|program| !is_installed(program)) {
        return Completion::ignored_with(format!("{program} is not on the PATH; .ci/run has it"));
    }
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("circuit.zkey"), fs::read(key).unwrap()).unwrap();
    fs::write(folder.join("witness.wtns"), fs::read(key.with_extension("wtns")).unwrap()).unwrap();
    let exported =
        snarkjs(folder, "zkey export verificationkey circuit.zkey verification_key.json");
    assert_eq!(exported.0, Some(0), "{exported:?}");
    body(folder);
    Completion::Completed
}

/// The exit code and the output.
pub fn snarkjs(folder: &Path, arguments: &str) -> (Option<i32>, String) {
    let output = Command::new("snarkjs").current_dir(folder).args(arguments.split(' ')).output();
    let output = output.unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

/// Has snarkjs check `proof.json` and `public.json`.
pub fn assert_accepted(folder: &Path) {
    let verdict = snarkjs(folder, "groth16 verify verification_key.json public.json proof.json");
    assert!(verdict.0 == Some(0) && verdict.1.contains("OK!"), "{verdict:?}");
}
