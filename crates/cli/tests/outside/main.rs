//! The command and the server with other people's programs: snarkjs, Node and nginx.

#[cfg(all(unix, feature = "serve"))]
mod serving;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use libtest_mimic::Arguments;
use support::snarkjs::{assert_accepted, for_each_circuit, snarkjs};
use support::{groth16, outcome, provium};

fn main() {
    let trials = for_each_circuit("snarkjs_accepts_the_command", "snarkjs", command);
    #[cfg(all(unix, feature = "serve"))]
    let trials = trials.into_iter().chain(serving::trials()).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Each accepts the other's proof, and both refuse it for another input.
fn command(folder: &Path) {
    let proved = outcome(&mut provium(folder, "circuit.zkey witness.wtns proof.json public.json"));
    assert_eq!(proved.0, Some(0), "{proved:?}");
    assert_accepted(folder);

    let read = || -> Vec<String> {
        serde_json::from_slice(&fs::read(folder.join("public.json")).unwrap()).unwrap()
    };
    let mut inputs = read();
    assert_eq!(snarkjs(folder, "groth16 prove circuit.zkey").0, Some(0));
    assert_eq!(read(), inputs);
    let verdict = outcome(&mut groth16(folder, "verify"));
    assert!(verdict.0 == Some(0) && verdict.1 == "OK!\n", "{verdict:?}");

    inputs[0] = "34".into();
    fs::write(folder.join("public.json"), serde_json::to_vec(&inputs).unwrap()).unwrap();
    let verdict = snarkjs(folder, "groth16 verify");
    assert!(verdict.0 == Some(1) && verdict.1.contains("Invalid proof"), "{verdict:?}");
    let verdict = outcome(&mut groth16(folder, "verify"));
    assert!(verdict.0 == Some(1) && verdict.2.contains("Invalid proof"), "{verdict:?}");
}
