//! A program that was built with CUDA starts where there is none.

use anyhow::{Result, ensure};
use provium::{BackendChoice, Config, Device, ErrorKind};

use crate::harness::{Rig, Target, Trial, skip};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("start-up/without-a-GPU", &[Target::Host], without_a_gpu),
        Trial::new("start-up/the-error-is-typed", &[Target::Host], the_error_is_typed),
    ]
}

/// The child has no driver if this machine has none, and otherwise a driver with no devices.
fn without_a_gpu(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("one.json");
    std::fs::write(&file, crate::vector_files::ONE_CASE)?;
    let run = |argument: &str, variable: &str| {
        let mut tool = rig.tool("vectors");
        tool.env("CUDA_VISIBLE_DEVICES", "").env("PROVIUM_BACKEND", variable);
        rig.output(tool.args(["--backend", argument]).arg(&file))
    };
    for variable in ["", "Auto"] {
        let (succeeded, output) = run("auto", variable)?;
        let fell_back = output.starts_with("backend: cpu (") && output.contains("CUDA");
        ensure!(succeeded && fell_back, "`auto` did not take the CPU and say why:\n{output}");
    }
    for (argument, variable) in [("cuda", ""), ("cuda", "cpu"), ("auto", "CUDA")] {
        let (succeeded, output) = run(argument, variable)?;
        let refused = output.starts_with("error: ") && output.contains("CUDA");
        ensure!(!succeeded && refused, "`cuda` did not end in an error:\n{output}");
    }
    Ok(())
}

fn the_error_is_typed(_: &Rig) -> Result<()> {
    if provium::devices().is_ok_and(|gpus| !gpus.is_empty()) {
        return skip("this machine has a GPU");
    }
    let kind = Device::open(BackendChoice::Cuda, &Config::new()).err().map(|error| error.kind());
    ensure!(kind == Some(ErrorKind::Unavailable), "opening CUDA gave {kind:?}");
    Ok(())
}
