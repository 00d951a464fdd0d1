//! A matrix's terms of a DEEP quotient, with a row in each lane.

use super::planes::{MAX_DEGREE, Modulus, Planes};
use super::{STEP, TASK_CELLS, dot_with_scalars};
use crate::__private::StarkField;
use crate::cpu::Simd;
use crate::cpu::lanes::{Kernel, MAX_WIDTH, Packable, Packed, Strided, write_rows};
use crate::cpu::tasks::for_each_chunk;

/// The work on a row apart from its cells takes as long as so many of them.
const ROW_CELLS: usize = 32;

/// The operands of a [`DeepQuotient`](crate::__private::fri::DeepQuotient), as their coefficients.
pub(super) struct Quotient<'a, F> {
    pub modulus: Modulus<F>,
    pub matrix: Strided<'a, F>,
    pub columns: usize,
    /// At least one for each column.
    pub alpha_powers: &'a [F],
    pub terms: &'a [Term<'a, F>],
}

pub(super) struct Term<'a, F> {
    pub inverses: &'a [F],
    pub scale: &'a [F],
    pub value: &'a [F],
}

pub(super) fn run<F: Packable>(simd: Simd, quotient: &Quotient<'_, F>, output: &mut [F]) {
    let degree = quotient.modulus.degree();
    let powers = &mut vec![[F::zero(); STEP]; quotient.columns.div_ceil(STEP) * degree];
    for (column, power) in quotient.alpha_powers.chunks(degree).take(quotient.columns).enumerate() {
        for (plane, &coefficient) in powers[column / STEP * degree..].iter_mut().zip(power) {
            plane[column % STEP] = coefficient;
        }
    }
    let rows = (TASK_CELLS / (quotient.columns + ROW_CELLS)).max(1).next_multiple_of(MAX_WIDTH);
    for_each_chunk(output, rows * degree, &|task, output| {
        F::run_kernel(simd, Band { quotient, powers, first: task * rows, output });
    });
}

struct Band<'a, F> {
    quotient: &'a Quotient<'a, F>,
    /// For each step of columns, each coefficient of their powers of alpha.
    powers: &'a [[F; STEP]],
    first: usize,
    output: &'a mut [F],
}

impl<F: StarkField> Kernel<F> for Band<'_, F> {
    #[inline(always)]
    fn run<L: Packed<Field = F>>(self, lanes: L) {
        let Self { quotient, powers, first, output } = self;
        let Quotient { modulus, terms, .. } = quotient;
        let degree = modulus.degree();
        let mut scales = Vec::with_capacity(terms.len());
        for term in *terms {
            scales.push(modulus.constant_multiplier(lanes, term.scale));
        }
        let [mut combined, mut numerator, mut sum] = [[lanes.zero(); MAX_DEGREE]; 3];
        let mut inverses = [sum; MAX_DEGREE];
        for (index, rows) in output.chunks_mut(L::WIDTH * degree).enumerate() {
            let row = first + index * L::WIDTH;
            combine(lanes, quotient, powers, row, &mut combined);
            modulus.read(lanes, rows, 0, &mut sum);
            for (term, scale) in terms.iter().zip(&scales) {
                for (k, (plane, &value)) in numerator.iter_mut().zip(term.value).enumerate() {
                    let scaled = modulus.product(lanes, &combined, scale, k);
                    *plane = lanes.difference(lanes.splat(value), scaled);
                }
                modulus.read(lanes, term.inverses, row, &mut inverses[0]);
                modulus.complete(lanes, &mut inverses);
                modulus.add_product(lanes, &mut sum, &numerator, &inverses);
            }
            write_rows(lanes, &sum[..degree], rows);
        }
    }
}

/// Sums the cells of the rows from `row` on, each times its power of alpha.
#[inline(always)]
fn combine<L: Packed>(
    lanes: L,
    quotient: &Quotient<'_, L::Field>,
    powers: &[[L::Field; STEP]],
    row: usize,
    combined: &mut Planes<L>,
) {
    let degree = quotient.modulus.degree();
    let mut cells = [lanes.zero(); STEP];
    *combined = [lanes.zero(); MAX_DEGREE];
    for (step, powers) in powers.chunks(degree).enumerate() {
        let len = STEP.min(quotient.columns - step * STEP);
        quotient.matrix.at(row, step * STEP).read(lanes, &mut cells[..len]);
        for (plane, powers) in combined.iter_mut().zip(powers) {
            *plane = lanes.sum(*plane, dot_with_scalars(lanes, &cells, powers, len));
        }
    }
}
