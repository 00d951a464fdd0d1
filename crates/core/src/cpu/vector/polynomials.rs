//! Powers, reductions and division.

use rayon::prelude::*;

use super::integers::Integers;
use super::{CHUNK, for_each_chunk};
use crate::hal::Reduction;
use crate::{NttField, Result};

/// Sets each element to a `step` of it with `first`·`ratio`ⁱ.
pub(super) fn with_powers<F: Integers>(
    first: F,
    ratio: F,
    input: Option<&[F]>,
    output: &mut [F],
    step: impl Fn(F, F) -> F + Sync,
) {
    for_each_chunk(input, output, |start, chunk| {
        let mut power = first * ratio.power(start as u64);
        for slot in chunk {
            (*slot, power) = (step(*slot, power), power * ratio);
        }
    });
}

pub(super) fn reduce<F: NttField>(reduction: Reduction<'_, F>, input: &[F]) -> Result<F> {
    let sum = |terms: &[F]| terms.iter().copied().fold(F::zero(), F::add);
    Ok(match reduction {
        Reduction::Sum => sum(&totals(input, &|_, chunk| sum(chunk))),
        Reduction::InnerProduct(other) => {
            let other = other.into_host()?;
            sum(&totals(input, &|start, chunk| {
                chunk.iter().zip(&other[start..]).fold(F::zero(), |sum, (&x, &y)| sum + x * y)
            }))
        }
        Reduction::Evaluate(point) => {
            horner(&totals(input, &|_, chunk| horner(chunk, point)), point.power(CHUNK as u64))
        }
    })
}

/// Output i is the value of the polynomial whose coefficients start at i.
pub(super) fn divide<F: NttField>(point: F, input: Option<&[F]>, output: &mut [F]) {
    // The same for the chunks after the first gives what each chunk starts from.
    let later = input.unwrap_or(output).get(CHUNK..).unwrap_or_default();
    let mut carries = totals(later, &|_, chunk| horner(chunk, point));
    if !carries.is_empty() {
        divide(point.power(CHUNK as u64), None, &mut carries);
    }
    for_each_chunk(input, output, |start, chunk| {
        let mut value = carries.get(start / CHUNK).copied().unwrap_or(F::zero());
        for slot in chunk.iter_mut().rev() {
            value = value * point + *slot;
            *slot = value;
        }
    });
}

/// The `total` of each chunk, which it gets after the chunk's start.
fn totals<F: NttField>(input: &[F], total: &(dyn Fn(usize, &[F]) -> F + Sync)) -> Vec<F> {
    input.par_chunks(CHUNK).enumerate().map(|(at, chunk)| total(at * CHUNK, chunk)).collect()
}

fn horner<F: NttField>(coefficients: &[F], point: F) -> F {
    coefficients.iter().rev().fold(F::zero(), |value, &coefficient| value * point + coefficient)
}
