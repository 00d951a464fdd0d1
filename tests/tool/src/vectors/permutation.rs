//! The operation `permutation`.

use anyhow::{Context, Result, ensure};
use provium::prelude::*;
use provium::{Device, Matrix, MatrixMut, NttField};
use serde::Deserialize;
use serde_json::Value;

use super::elements::{Expected, parse};
use crate::for_each_field;

#[derive(Deserialize)]
struct Case {
    field: String,
    rows: usize,
    columns: usize,
    variables: Vec<u32>,
    cosets: Vec<String>,
    root: Option<String>,
    #[serde(flatten)]
    expected: Expected,
}

pub fn run(device: &Device, case: &Value) -> Result<()> {
    let case = Case::deserialize(case)?;
    let Case { field, rows, columns, .. } = &case;
    let outcome = for_each_field!(run_if_in(device, &case)).into_iter().flatten().next();
    outcome
        .with_context(|| format!("the field {field:?} is unknown"))?
        .with_context(|| format!("permutation of {rows} x {columns} in {field}"))
}

fn run_if_in<F: NttField>(device: &Device, case: &Case) -> Option<Result<()>> {
    (case.field == F::NAME).then(|| run_in::<F>(device, case))
}

fn run_in<F: NttField>(device: &Device, case: &Case) -> Result<()> {
    let &Case { rows, columns, .. } = case;
    let len = case.variables.len();
    ensure!(rows.checked_mul(columns) == Some(len), "there are {len} variables");
    let cosets = case.cosets.iter().map(|text| parse(text)).collect::<Result<Vec<F>>>()?;
    let root = case.root.as_deref().map_or(Ok(F::TOP_ROOT), parse)?;
    let compute = || {
        let stream = device.stream();
        let variables = stream.upload(&case.variables)?;
        let mut output = stream.zeros(len)?;
        let from = Matrix::column_major(&variables, rows, columns)?;
        let to = MatrixMut::column_major(&mut output, rows, columns)?;
        device.permutation_polynomials(&stream, from, &cosets, root, to)?;
        stream.download(&output)
    };
    case.expected.check(compute())
}
