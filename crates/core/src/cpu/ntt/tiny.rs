//! Matrices so small that most lanes of a tile would be empty: radix 2, one element at a time.

use super::twiddles::{Roots, invert};
use super::view::reverse_bits;
use crate::hal::{Operation, Transform};
use crate::{MatrixLayout, NttField, Order};

/// The most elements of an output that [`run`] takes.
pub(super) const MAX_LEN: usize = 128;

pub(super) fn run<F: NttField>(
    transform: &Transform<F>,
    roots: &Roots<F>,
    input: Option<&[F]>,
    output: &mut [F],
) {
    let &Transform { operation, log_rows, columns, shift, input_order, output_order, .. } =
        transform;
    let log_output = log_rows + transform.log_blowup;
    let rows = 1 << log_rows;
    for column in 0..columns {
        // Where the element of `index` lies, if `index` and the matrix are in these orders.
        let place = |index: usize, log_rows: u32, held: Order, stored: Order| {
            let row = if held == stored { index } else { reverse_bits(index, log_rows) };
            match transform.layout {
                MatrixLayout::RowMajor => row * columns + column,
                MatrixLayout::ColumnMajor => (column << log_rows) + row,
            }
        };
        // Coefficients are held in natural order, and values bit-reversed.
        let held =
            |are_coefficients| if are_coefficients { Order::Natural } else { Order::BitReversed };
        let mut values = [F::zero(); MAX_LEN];
        let values = &mut values[..1 << log_output];
        let source = input.unwrap_or(output);
        for (index, value) in values[..rows].iter_mut().enumerate() {
            *value =
                source[place(index, log_rows, held(operation == Operation::Forward), input_order)];
        }

        let mut factor = F::one();
        if operation != Operation::Forward {
            ascend(&mut values[..rows], roots.inverse.head());
            factor = roots.halvings[log_rows as usize];
        }
        if operation != Operation::Forward || !shift.is_one() {
            let ratio = if operation == Operation::Inverse { invert(shift) } else { shift };
            for value in &mut values[..rows] {
                *value *= factor;
                factor *= ratio;
            }
        }
        if operation != Operation::Inverse {
            descend(values, roots.forward.head());
        }
        for (index, &value) in values.iter().enumerate() {
            output[place(index, log_output, held(operation == Operation::Inverse), output_order)] =
                value;
        }
    }
}

/// Calls `butterfly` on the pairs that lie 2^`stage` apart, with their block's twiddle.
#[inline(always)]
fn each_pair<F: NttField>(
    values: &mut [F],
    stage: u32,
    twiddles: &[F],
    butterfly: impl Fn(F, F, F) -> (F, F),
) {
    for (block, &twiddle) in values.chunks_exact_mut(2 << stage).zip(twiddles) {
        let (low, high) = block.split_at_mut(1 << stage);
        low.iter_mut().zip(high).for_each(|(a, b)| (*a, *b) = butterfly(*a, *b, twiddle));
    }
}

fn descend<F: NttField>(values: &mut [F], twiddles: &[F]) {
    for stage in (0..values.len().ilog2()).rev() {
        each_pair(values, stage, twiddles, |a, b, twiddle| (a + b * twiddle, a - b * twiddle));
    }
}

fn ascend<F: NttField>(values: &mut [F], twiddles: &[F]) {
    for stage in 0..values.len().ilog2() {
        each_pair(values, stage, twiddles, |a, b, twiddle| (a + b, (a - b) * twiddle));
    }
}
