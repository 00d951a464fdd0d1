//! Compiles C programs against the header and the shared library, and has snarkjs judge their proofs.

#[path = "../../cli/tests/support/snarkjs.rs"]
mod snarkjs;

use std::path::Path;
use std::process::Command;

use libtest_mimic::Arguments;

fn main() {
    let mut trials = snarkjs::for_each_circuit("snarkjs_accepts_a_c_program", "cc", call);
    trials.extend(snarkjs::for_each_circuit("a_released_client_still_works", "cc", released));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Compiles `source` in `folder`, and gives the command that runs it there.
fn compile(folder: &Path, source: &str) -> Command {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    // Cargo puts the library beside this program.
    let this = std::env::current_exe().unwrap();
    let library = this.parent().unwrap();
    let mut cc = Command::new("cc");
    cc.current_dir(folder).args(["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]);
    cc.arg(package.join(source)).arg("-I").arg(package.join("include"));
    cc.arg("-L").arg(library).args(["-lrapidsnark", "-pthread", "-o", "program"]);
    assert!(cc.status().unwrap().success());
    let mut program = Command::new(folder.join("program"));
    program.current_dir(folder).env("LD_LIBRARY_PATH", library);
    program
}

fn released(folder: &Path) {
    let mut client = compile(folder, "../../tests/compat/c/client.c");
    let output = client.args(["circuit.zkey", "witness.wtns", "verification_key.json"]).output();
    let output = output.unwrap();
    assert!(output.status.success() && output.stdout.starts_with(b"{"), "{output:?}");
}

fn call(folder: &Path) {
    let mut caller = compile(folder, "tests/caller.c");
    for cached_keys in ["", "0"] {
        let output = caller.env("PROVIUM_CACHED_KEYS", cached_keys).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.lines().count() <= 1, "{errors}");
    }
    snarkjs::assert_accepted(folder);
}
