//! snarkjs itself judges the proofs of 3 × 11, if it is on the `PATH`.

mod support;

use std::fs;
use std::process::Command;

use libtest_mimic::{Arguments, Completion, Trial};
use support::{CURVES, folder, groth16, outcome};

fn main() {
    let trial = |curve| {
        let name = format!("snarkjs_verifies_33_on_{curve}");
        Trial::ignorable_test(name, move || Ok(verify(curve)))
    };
    libtest_mimic::run(&Arguments::from_args(), CURVES.map(trial).into()).exit();
}

fn verify(curve: &str) -> Completion {
    let path = std::env::var_os("PATH").unwrap_or_default();
    if !std::env::split_paths(&path).any(|folder| folder.join("snarkjs").is_file()) {
        return Completion::ignored_with("snarkjs is not on the PATH; .ci/run installs it");
    }
    let folder = folder();
    let snarkjs = |arguments: &str| {
        outcome(Command::new("snarkjs").current_dir(&folder).args(arguments.split(' ')))
    };
    let proved = outcome(&mut groth16(
        &folder,
        &format!("{curve}.zkey {curve}.wtns proof.json public.json"),
    ));
    assert_eq!(proved.0, Some(0), "{proved:?}");
    let public = folder.path().join("public.json");
    let inputs: Vec<String> = serde_json::from_slice(&fs::read(&public).unwrap()).unwrap();
    assert_eq!(inputs, ["33"]);

    let exported = snarkjs(&format!("zkey export verificationkey {curve}.zkey key.json"));
    assert_eq!(exported.0, Some(0), "{exported:?}");
    let verdict = snarkjs("groth16 verify key.json public.json proof.json");
    assert!(verdict.0 == Some(0) && verdict.1.contains("OK!"), "{verdict:?}");
    fs::write(public, r#"["34"]"#).unwrap();
    let verdict = snarkjs("groth16 verify key.json public.json proof.json");
    assert!(verdict.0 == Some(1) && verdict.1.contains("Invalid proof"), "{verdict:?}");
    Completion::Completed
}
