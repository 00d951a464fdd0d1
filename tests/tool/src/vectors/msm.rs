//! The operation `msm`.

use anyhow::{Context, Result, ensure};
use provium::prelude::*;
use provium::{Device, MsmCurve, MsmOptions};
use provium_testkit::KnownBases;
use serde::Deserialize;
use serde_json::Value;

use super::elements::{List, parse};
use crate::for_each_group;

#[derive(Deserialize)]
struct Case {
    field: String,
    group: String,
    count: usize,
    bases: List,
    scalars: List,
    log: String,
}

pub fn run(device: &Device, case: &Value) -> Result<()> {
    let case = Case::deserialize(case)?;
    let group = format!("{}-{}", case.field, case.group);
    let outcome = for_each_group!(run_if_in(device, &case, &group)).into_iter().flatten().next();
    outcome
        .with_context(|| format!("the group {group:?} is unknown"))?
        .with_context(|| format!("msm of {} terms in {group}", case.count))
}

fn run_if_in<C: MsmCurve>(device: &Device, case: &Case, group: &str) -> Option<Result<()>> {
    (group == C::NAME).then(|| run_in::<C>(device, case))
}

fn run_in<C: MsmCurve>(device: &Device, case: &Case) -> Result<()> {
    let stream = device.stream();
    let known = KnownBases::<C>::from_logs(case.bases.elements(case.count)?);
    let bases = device.upload_bases(&stream, &known.points, &MsmOptions::new())?;
    let sum = device.msm(&stream, &bases, &case.scalars.elements(case.count)?)?;
    ensure!(sum == C::GENERATOR * parse::<C::ScalarField>(&case.log)?, "the sum is {sum}");
    Ok(())
}
