//! The operations `ntt`, `intt` and `lde`.

use anyhow::{Context, Result, bail};
use provium::hal::Operation;
use provium::{Backend, Device, Matrix, MatrixMut, NttField, NttOptions, Order, Stream};
use provium_testkit::apply;
use serde::Deserialize;
use serde_json::Value;

use super::elements::{Expected, List, parse};
use crate::for_each_field;

#[derive(Deserialize)]
struct Case {
    op: String,
    field: String,
    rows: usize,
    columns: usize,
    input: List,
    input_order: Option<String>,
    output_order: Option<String>,
    shift: Option<String>,
    root: Option<String>,
    log_blowup: Option<u32>,
    #[serde(flatten)]
    expected: Expected,
}

pub fn run(device: &Device, case: &Value) -> Result<()> {
    let case = Case::deserialize(case)?;
    let Case { op, field, rows, columns, .. } = &case;
    let outcome = for_each_field!(run_if_in(device, &case)).into_iter().flatten().next();
    outcome
        .with_context(|| format!("the field {field:?} is unknown"))?
        .with_context(|| format!("{op} of {rows} x {columns} in {field}"))
}

fn run_if_in<F: NttField>(device: &Device, case: &Case) -> Option<Result<()>> {
    (case.field == F::NAME).then(|| run_in::<F>(device, case))
}

fn run_in<F: NttField>(device: &Device, case: &Case) -> Result<()> {
    let (operation, log_blowup) = match case.op.as_str() {
        "ntt" => (Operation::Forward, 0),
        "intt" => (Operation::Inverse, 0),
        _ => (Operation::Extend, case.log_blowup.context("missing field `log_blowup`")?),
    };
    let options = NttOptions::new()
        .input_order(order(case.input_order.as_deref())?)
        .output_order(order(case.output_order.as_deref())?)
        .shift(case.shift.as_deref().map_or(Ok(F::one()), parse)?)
        .top_root(case.root.as_deref().map_or(Ok(F::TOP_ROOT), parse)?);
    let &Case { rows, columns, .. } = case;
    let sizes = || {
        let output_rows = rows.checked_mul(1usize.checked_shl(log_blowup)?)?;
        Some((output_rows, output_rows.checked_mul(columns)?))
    };
    let (output_rows, output_len) = sizes().context("the size overflows")?;
    let input = case.input.elements::<F>(rows * columns)?;

    let transform = || {
        let stream = device.stream();
        let mut output = stream.upload(&input)?;
        let source = match operation {
            Operation::Extend => Some(std::mem::replace(&mut output, stream.zeros(output_len)?)),
            _ => None,
        };
        let from = source.as_ref().map(|source| Matrix::column_major(source, rows, columns));
        let to = MatrixMut::column_major(&mut output, output_rows, columns)?;
        apply(&stream, operation, from.transpose()?, to, &options)?;
        stream.download(&output)
    };
    case.expected.check(transform())
}

fn order(name: Option<&str>) -> Result<Order> {
    match name {
        None | Some("natural") => Ok(Order::Natural),
        Some("bit-reversed") => Ok(Order::BitReversed),
        Some(name) => bail!("{name:?} is no order; use \"natural\" or \"bit-reversed\""),
    }
}
