//! Transforms on the CPU: radix 2, with one task for each column.

use rayon::prelude::*;

use super::Simd;
use crate::hal::{Operation, Transform};
use crate::{Layout, NttField, Order, Result};

/// The twiddle tables of one backend.
#[derive(Debug, Default)]
pub(super) struct Tables {}

/// Makes the tables that `transform` needs.
pub(super) fn prepare<F: NttField>(_: &Tables, _: Simd, _: &Transform<F>) -> Result<()> {
    Ok(())
}

/// Runs `transform` from `input`, or in place, to `output`.
pub(super) fn run<F: NttField>(
    _: &Tables,
    _: Simd,
    transform: &Transform<F>,
    input: Option<&[F]>,
    output: &mut [F],
) -> Result<()> {
    let &Transform { log_rows, columns, shift, .. } = transform;
    let log_out = log_rows + transform.log_blowup;
    let index = |log: u32, row: usize, column: usize| match transform.layout {
        Layout::RowMajor => row * columns + column,
        Layout::ColumnMajor => (column << log) + row,
    };
    let source = input.unwrap_or(output);
    let results: Vec<Vec<F>> = (0..columns)
        .into_par_iter()
        .map(|column| {
            let mut values: Vec<F> =
                (0..1 << log_rows).map(|row| source[index(log_rows, row, column)]).collect();
            if transform.is_identity() {
                return values;
            }
            if transform.input_order == Order::BitReversed {
                reverse(&mut values);
            }
            let invert = |value: F| value.reciprocal().expect("not zero");
            if matches!(transform.operation, Operation::Inverse | Operation::Extend) {
                radix2(&mut values, invert(transform.root(log_rows)));
                let step = if transform.operation == Operation::Inverse {
                    invert(shift)
                } else {
                    F::one()
                };
                scale(&mut values, invert(F::from(1 << log_rows)), step);
            }
            if matches!(transform.operation, Operation::Forward | Operation::Extend) {
                scale(&mut values, F::one(), shift);
                values.resize(1 << log_out, F::zero());
                radix2(&mut values, transform.root(log_out));
            }
            if transform.output_order == Order::BitReversed
                || transform.operation == Operation::BitReverse
            {
                reverse(&mut values);
            }
            values
        })
        .collect();
    for (column, values) in results.into_iter().enumerate() {
        for (row, value) in values.into_iter().enumerate() {
            output[index(log_out, row, column)] = value;
        }
    }
    Ok(())
}

fn scale<F: NttField>(values: &mut [F], mut factor: F, step: F) {
    for value in values {
        *value *= factor;
        factor *= step;
    }
}

fn reverse<F>(values: &mut [F]) {
    for i in 1..values.len() {
        let j = i.reverse_bits() >> (usize::BITS - values.len().ilog2());
        if i < j {
            values.swap(i, j);
        }
    }
}

fn radix2<F: NttField>(values: &mut [F], root: F) {
    reverse(values);
    for level in 0..values.len().ilog2() {
        let step = root.power((values.len() >> (level + 1)) as u64);
        for block in values.chunks_mut(2 << level) {
            let (low, high) = block.split_at_mut(1 << level);
            scale(high, F::one(), step);
            for (a, b) in low.iter_mut().zip(high) {
                (*a, *b) = (*a + *b, *a - *b);
            }
        }
    }
}
