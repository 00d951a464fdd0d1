//! Operations show up in `tracing`.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium_tool::span_totals;

use super::{Sample, private};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    vec![Trial::new("context/spans", Target::BACKENDS, spans).alone()]
}

fn spans(rig: &Rig) -> Result<()> {
    let names = ["open", "allocate", "copy", "ntt", "clear", "wait", "dry_run", "trim"];
    let sample = Sample::new(4)?;
    let (outcome, totals) = span_totals(names, || {
        let device = rig.open(&private())?;
        sample.check(&device)?;
        device.stream().zeros::<u8>(1)?;
        device.stream().synchronize()?;
        device.stream().record()?.wait()?;
        device.dry_run()?;
        anyhow::Ok(device.trim()?)
    });
    outcome?;
    for (name, total) in names.into_iter().zip(totals) {
        ensure!(total.count > 0, "there was no span {name:?}");
    }
    Ok(())
}
