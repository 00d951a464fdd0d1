//! The demo: a real proof on each backend.

use anyhow::{Result, ensure};

use crate::harness::{Rig, Target, Trial};
use crate::sha256;

/// Each scheme, with the size and SHA-256 of its proof for 2^8 rows from Plonky3's serial prover.
const STOCK_PROOFS: [(&str, usize, &str); 5] = [
    ("poseidon2", 1_171_542, "dddd60131886530fd2e05a311727733d8cd5380dc8b71166315fa0b362401126"),
    ("keccak", 1_184_203, "5e4377b6d6c52fbfe2025f81b265c8ce69dc17a1e8e3a3fb343a840881f82241"),
    ("blake3", 1_196_906, "2681af1eceecb62d176d7439d4d360eadb9fcf010c394cee05370a378ced5392"),
    ("sha256", 2_275_130, "685fac2d594bd89581daaf7aa22581e24636366d9b410739295ad4c001b437b9"),
    ("hiding", 1_284_017, "3ae77cb68b26a4227098ba78eb3a01a48b19c49759d7129e87dd69df2b8dea52"),
];

pub fn trials() -> Vec<Trial> {
    let of_scheme = |(scheme, len, hash)| {
        let native: &[_] = &[Target::Cpu, Target::Cuda];
        let targets = if scheme == "poseidon2" { Target::BACKENDS } else { native };
        Trial::new(format!("demo/gives-the-stock-proof/{scheme}"), targets, move |rig| {
            let threads: &[_] = if rig.target == Target::Cpu { &["1", "7"] } else { &["7"] };
            threads.iter().try_for_each(|threads| check_proof(rig, scheme, threads, (len, hash)))
        })
    };
    let mut trials = Vec::from(STOCK_PROOFS.map(of_scheme));
    trials.push(Trial::new("demo/refuses-bad-arguments", &[Target::Host], refuses_bad_arguments));
    trials
}

fn check_proof(rig: &Rig, scheme: &str, threads: &str, wanted: (usize, &str)) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("proof");
    let backend = rig.target.to_string();
    let mut demo = rig.tool("demo");
    demo.args(["--backend", &backend, "--scheme", scheme, "--log-rows", "8", "--out"]).arg(&path);
    let (succeeded, output) = rig.output(demo.env("RAYON_NUM_THREADS", threads))?;
    ensure!(succeeded && output.ends_with("\nverified\n"), "the demo failed:\n{output}");
    ensure!(output.starts_with(&format!("backend: {backend} ")), "another backend ran:\n{output}");
    let warns = output.contains("hides nothing");
    ensure!(warns == (scheme == "hiding"), "the word on seeds is wrong:\n{output}");
    let proof = std::fs::read(path)?;
    let found = (proof.len(), &*sha256(&proof));
    ensure!(found == wanted, "the proof's size and hash are {found:?}");
    Ok(())
}

fn refuses_bad_arguments(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (arguments, cause) in [
        (["--log-rows", "4"], "5..=23"),
        (["--log-rows", "24"], "5..=23"),
        (["--scheme", "md5"], "poseidon2, keccak, blake3, sha256, hiding"),
        (["--scheme=hiding", "--log-rows=7"], "too short to hide"),
        (["--backend", "gpu"], "auto, cpu, cuda, emulated"),
        (["--out", "missing/proof"], "missing/proof cannot be written"),
    ] {
        let (succeeded, output) =
            rig.output(rig.tool("demo").args(arguments).current_dir(&folder))?;
        ensure!(!succeeded && output.contains(cause), "{arguments:?} gave:\n{output}");
    }
    Ok(())
}
