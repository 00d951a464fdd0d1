//! The demo: a real proof on each backend.

use anyhow::{Result, ensure};

use crate::harness::{Rig, Target, Trial};
use crate::sha256;

/// The size and SHA-256 of the proof for 2^8 rows from Plonky3's serial prover with its own DFT.
const STOCK_PROOF: (usize, &str) =
    (1_171_542, "dddd60131886530fd2e05a311727733d8cd5380dc8b71166315fa0b362401126");

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("demo/gives-the-stock-proof", Target::BACKENDS, gives_the_stock_proof),
        Trial::new("demo/refuses-bad-arguments", &[Target::Host], refuses_bad_arguments),
    ]
}

fn gives_the_stock_proof(rig: &Rig) -> Result<()> {
    let threads: &[_] = if rig.target == Target::Cpu { &["1", "7"] } else { &["7"] };
    threads.iter().try_for_each(|threads| check_proof(rig, threads))
}

fn check_proof(rig: &Rig, threads: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("proof");
    let backend = rig.target.to_string();
    let mut demo = rig.tool("demo");
    demo.args(["--backend", &backend, "--log-rows", "8", "--out"]).arg(&path);
    let (succeeded, output) = rig.output(demo.env("RAYON_NUM_THREADS", threads))?;
    ensure!(succeeded && output.ends_with("\nverified\n"), "the demo failed:\n{output}");
    ensure!(output.starts_with(&format!("backend: {backend} ")), "another backend ran:\n{output}");
    let proof = std::fs::read(path)?;
    let found = (proof.len(), &*sha256(&proof));
    ensure!(found == STOCK_PROOF, "the proof's size and hash are {found:?}");
    Ok(())
}

fn refuses_bad_arguments(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (arguments, cause) in [
        (["--log-rows", "4"], "5..=23"),
        (["--log-rows", "24"], "5..=23"),
        (["--backend", "gpu"], "auto, cpu, cuda, emulated"),
        (["--out", "missing/proof"], "missing/proof cannot be written"),
    ] {
        let (succeeded, output) =
            rig.output(rig.tool("demo").args(arguments).current_dir(&folder))?;
        ensure!(!succeeded && output.contains(cause), "{arguments:?} gave:\n{output}");
    }
    Ok(())
}
