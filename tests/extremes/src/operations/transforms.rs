//! Transforms and transposes.

use provium::prelude::*;
use provium::{NttField, NttOptions};

use crate::harness::{Case, Cells};

pub fn transforms(case: &Case<'_>) -> Option<()> {
    with_field!(case, transform, [BabyBear, KoalaBear, Goldilocks, Bn254Fr, Bls12_381Fr])
}

/// Whether `to` can hold the transform of `from`, with up to 2^`max_log_rows` rows.
fn fits<F: NttField>(from: &Cells<F>, to: &Cells<F>, max_log_rows: u32) -> bool {
    let (rows, columns) = from.shape;
    let (output_rows, output_columns) = to.shape;
    let is_long = |rows: usize| rows.is_power_of_two() && rows.ilog2() <= max_log_rows;
    let are_alike = columns == output_columns && (from.layout == to.layout || columns == 1);
    from.is_empty() && to.is_empty()
        || are_alike && is_long(rows) && is_long(output_rows) && rows <= output_rows
}

fn transform<F: NttField>(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let shift = case.element_like(F::COSET_SHIFT);
    let root = case.element_like(F::TOP_ROOT);
    let options =
        NttOptions::new().input_order(case.order()).output_order(case.order()).shift(shift);
    let options = options.top_root(root);
    let is_root = root.power(1 << (F::ADICITY - 1)) == -F::one();
    let is_coset = is_root && shift.reciprocal().is_some();

    let shape = case.shape();
    let layout = case.layout();
    let mut data = case.matrix::<F>(shape, layout)?;
    let input = format!("{}: {data:?} with {options:?}", F::NAME);
    let is_valid = is_coset && fits(&data, &data, F::ADICITY);
    case.check("prepare_ntt", &input, is_valid, || device.prepare_ntt(data.read(), &options));
    case.check("ntt", &input, is_valid, || device.ntt(stream, data.write(), &options));
    case.check("intt", &input, is_valid, || device.intt(stream, data.write(), &options));
    let is_valid = fits(&data, &data, usize::BITS);
    case.check("bit_reverse", &input, is_valid, || device.bit_reverse(stream, data.write()));

    let growth = if case.once_in(2) { 1 } else { case.len() };
    let shape = case.shape_like((shape.0.wrapping_mul(growth), shape.1));
    let mut output =
        case.matrix::<F>(shape, if case.once_in(8) { case.layout() } else { layout })?;
    let input = format!("{input} to {output:?}");
    let is_valid = is_coset && fits(&data, &output, F::ADICITY);
    let is_as_long = data.shape.0 == shape.0 || output.is_empty();
    case.check("lde", &input, is_valid, || {
        device.lde(stream, data.read(), output.write(), &options)
    });
    case.check("ntt_into", &input, is_valid && is_as_long, || {
        device.ntt_into(stream, data.read(), output.write(), &options)
    });
    case.check("intt_into", &input, is_valid && is_as_long, || {
        device.intt_into(stream, data.read(), output.write(), &options)
    });
    case.check("bit_reverse_into", &input, is_as_long && fits(&data, &output, usize::BITS), || {
        device.bit_reverse_into(stream, data.read(), output.write())
    })
}

pub fn transposes(case: &Case<'_>) -> Option<()> {
    with_field!(case, transpose)
}

fn transpose<F: NttField>(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let stream = &case.stream;
    let shape = case.shape();
    let from = case.matrix::<F>(shape, case.layout());
    if let Some((from, mut to)) = from.zip(case.matrix::<F>(case.shape_like(shape), case.layout()))
    {
        let is_valid = from.shape == to.shape && from.layout != to.layout;
        case.check("transpose", &format!("{from:?} to {to:?}"), is_valid, || {
            device.transpose(stream, from.read(), to.write())
        });
    }
    let len = case.like(shape.0.wrapping_mul(shape.1).wrapping_mul(case.len()));
    let from = case.vector::<F>(len)?;
    let mut to = case.vector::<F>(case.like(len))?;
    let is_whole = shape.0.checked_mul(shape.1).is_some_and(|size| len.is_multiple_of(size));
    let layout = case.layout();
    let is_valid = is_whole && to.len() == len;
    case.check("transpose_batch", &(&from, to.len(), shape, layout), is_valid, || {
        device.transpose_batch(stream, from.read(), to.write(), shape.0, shape.1, layout)
    })
}
