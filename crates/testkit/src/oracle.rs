//! Transforms in plain scalar arithmetic. They share no code with any backend.

use provium_core::hal::Operation;
use provium_core::{MatrixLayout, NttField, Order};

use crate::Case;

/// The output of `case` for the input `elements`, word for word.
pub fn transform<F: NttField>(case: &Case, elements: &[F]) -> Vec<F> {
    let index = |rows: usize, row: usize, column: usize| match case.layout {
        MatrixLayout::RowMajor => row * case.columns + column,
        MatrixLayout::ColumnMajor => column * rows + row,
    };
    let mut output = vec![F::zero(); case.output_len()];
    for column in 0..case.columns {
        let input = (0..case.rows()).map(|row| elements[index(case.rows(), row, column)]);
        for (row, value) in transform_column(case, input.collect()).into_iter().enumerate() {
            output[index(case.output_rows(), row, column)] = value;
        }
    }
    output
}

fn transform_column<F: NttField>(case: &Case, column: Vec<F>) -> Vec<F> {
    if case.output_rows() == 1 {
        return column;
    }
    if case.operation == Operation::BitReverse {
        return bit_reversed(&column);
    }
    let reorder = |column: Vec<F>, order| match order {
        Order::Natural => column,
        Order::BitReversed => bit_reversed(&column),
    };
    let root = |log_order: u32| case.top_root::<F>().power(1 << (F::ADICITY - log_order));
    let mut column = reorder(column, case.input_order);
    if case.operation == Operation::Inverse {
        return reorder(interpolate(column, root(case.log_rows), case.shift()), case.output_order);
    }
    if case.operation == Operation::Extend {
        column = interpolate(column, root(case.log_rows), F::one());
        column.resize(case.output_rows(), F::zero());
    }
    let values = evaluate(column, root(case.log_rows + case.log_blowup), case.shift());
    reorder(values, case.output_order)
}

/// The value of a polynomial at `point`, by Horner's rule. This is the definition.
pub fn value_at<F: NttField>(coefficients: &[F], point: F) -> F {
    coefficients.iter().rev().fold(F::zero(), |high, &low| high * point + low)
}

/// A polynomial's values at `shift`·`root`^k, where the order of `root` is the number of
/// coefficients.
pub fn evaluate<F: NttField>(mut coefficients: Vec<F>, root: F, shift: F) -> Vec<F> {
    scale(&mut coefficients, F::one(), shift);
    let mut powers = vec![F::one(); coefficients.len() / 2];
    scale(&mut powers, F::one(), root);
    let mut values = bit_reversed(&coefficients);
    combine(&mut values, &powers, 1);
    values
}

/// The inverse of [`evaluate`].
///
/// # Panics
///
/// `root` or `shift` is zero, or there are no values.
pub fn interpolate<F: NttField>(values: Vec<F>, root: F, shift: F) -> Vec<F> {
    let invert = |value: F| value.reciprocal().expect("roots, shifts and lengths are not zero");
    let mut coefficients = evaluate(values, invert(root), F::one());
    let len = F::from(coefficients.len() as u64);
    scale(&mut coefficients, invert(len), invert(shift));
    coefficients
}

/// `column`, whose length is a power of two, with the bits of each index reversed.
pub fn bit_reversed<T: Copy>(column: &[T]) -> Vec<T> {
    let unused_bits = column.len().leading_zeros() + 1;
    (0..column.len()).map(|row| column[row.reverse_bits().unbounded_shr(unused_bits)]).collect()
}

/// p(±x) = even(x²) ± x·odd(x²). Bit-reversed coefficients have the even ones in their first half.
fn combine<F: NttField>(values: &mut [F], powers: &[F], stride: usize) {
    if values.len() > 1 {
        let (even, odd) = values.split_at_mut(values.len() / 2);
        combine(even, powers, 2 * stride);
        combine(odd, powers, 2 * stride);
        for (k, (even, odd)) in even.iter_mut().zip(odd).enumerate() {
            let product = powers[k * stride] * *odd;
            (*even, *odd) = (*even + product, *even - product);
        }
    }
}

/// Multiplies element j by `first`·`ratio`^j.
fn scale<F: NttField>(values: &mut [F], first: F, ratio: F) {
    let mut factor = first;
    for value in values {
        *value *= factor;
        factor *= ratio;
    }
}

#[cfg(test)]
mod tests {
    use provium_core::{BabyBear, Bn254Fr, Goldilocks};

    use super::*;
    use crate::random_elements;

    fn check_definition<F: NttField>() {
        for log_len in 0..=7 {
            let root = F::TOP_ROOT.power(1 << (F::ADICITY - log_len));
            let coefficients = random_elements::<F>(log_len.into(), 1 << log_len);
            let points = (0..1 << log_len).map(|k| F::COSET_SHIFT * root.power(k));
            let values: Vec<F> = points.map(|point| value_at(&coefficients, point)).collect();
            assert_eq!(evaluate(coefficients.clone(), root, F::COSET_SHIFT), values);
            assert_eq!(interpolate(values, root, F::COSET_SHIFT), coefficients);
        }
    }

    #[test]
    fn the_oracle_follows_the_definition() {
        check_definition::<BabyBear>();
        check_definition::<Goldilocks>();
        check_definition::<Bn254Fr>();
    }

    #[test]
    fn indices_are_reversed() {
        assert_eq!(bit_reversed(&[0, 1, 2, 3, 4, 5, 6, 7]), [0, 4, 2, 6, 1, 5, 3, 7]);
        assert_eq!(bit_reversed(&[9]), [9]);
    }
}
