//! Compiles `caller.c` against the header and the shared library, and has snarkjs judge its proofs.

#[path = "../../cli/tests/support/snarkjs.rs"]
mod snarkjs;

use std::path::Path;
use std::process::Command;

use libtest_mimic::Arguments;

fn main() {
    let trials = snarkjs::for_each_circuit("snarkjs_accepts_a_c_program", "cc", call);
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn call(folder: &Path) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR"));
    // Cargo puts the library beside this program.
    let this = std::env::current_exe().unwrap();
    let library = this.parent().unwrap();
    let mut cc = Command::new("cc");
    cc.current_dir(folder).args(["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]);
    cc.arg(source.join("tests/caller.c")).arg("-I").arg(source.join("include"));
    cc.arg("-L").arg(library).args(["-lrapidsnark", "-pthread", "-o", "caller"]);
    assert!(cc.status().unwrap().success());
    for cached_keys in ["", "0"] {
        let mut caller = Command::new(folder.join("caller"));
        caller.current_dir(folder).env("LD_LIBRARY_PATH", library);
        let output = caller.env("PROVIUM_CACHED_KEYS", cached_keys).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && errors.lines().count() <= 1, "{errors}");
    }
    snarkjs::assert_accepted(folder);
}
