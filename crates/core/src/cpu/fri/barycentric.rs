//! The sums of barycentric evaluation, with a column in each lane.

use super::planes::MAX_DEGREE;
use super::{STEP, TASK_CELLS, dot_with_scalars};
use crate::__private::StarkField;
use crate::cpu::Simd;
use crate::cpu::lanes::{Kernel, MAX_WIDTH, Packable, Packed, Strided};
use crate::cpu::tasks::for_each_chunk;
use crate::cpu::wiped::Wiped;

/// The operands of a [`BarycentricSums`](crate::__private::fri::BarycentricSums), as their coefficients.
pub(super) struct Evaluation<'a, F> {
    pub degree: usize,
    pub matrix: Strided<'a, F>,
    pub rows: usize,
    pub columns: usize,
    pub inverses: [&'a [F]; 2],
    pub offsets: [&'a [F]; 2],
}

pub(super) fn run<F: Packable>(simd: Simd, evaluation: &Evaluation<'_, F>, output: &mut [F]) {
    let &Evaluation { degree, rows, columns, .. } = evaluation;
    // Each task leaves a sum for every coefficient of the output, so there are only a few for a thread.
    let most_tasks = 4 * rayon::current_num_threads();
    let stride = columns.next_multiple_of(MAX_WIDTH);
    let task_rows = (TASK_CELLS / stride).max(rows.div_ceil(most_tasks)).next_multiple_of(STEP);
    let task_len = 2 * degree * stride;
    let mut partials = Wiped::new(F::zero(), rows.div_ceil(task_rows) * task_len);
    for_each_chunk(&mut partials, task_len, &|task, sums| {
        let rows = task * task_rows..rows.min((task + 1) * task_rows);
        F::run_kernel(simd, Band { evaluation, rows, sums });
    });

    let (totals, others) = partials.split_at_mut(task_len);
    for sums in others.chunks(task_len) {
        totals.iter_mut().zip(sums).for_each(|(total, &sum)| *total += sum);
    }
    for (point, output) in output.chunks_mut(columns * degree).enumerate() {
        for (column, element) in output.chunks_mut(degree).enumerate() {
            let group = &totals[column / MAX_WIDTH * 2 * degree * MAX_WIDTH..];
            for (k, coefficient) in element.iter_mut().enumerate() {
                *coefficient = group[(point * degree + k) * MAX_WIDTH + column % MAX_WIDTH];
            }
        }
    }
}

struct Band<'a, F> {
    evaluation: &'a Evaluation<'a, F>,
    rows: std::ops::Range<usize>,
    /// For each group of [`MAX_WIDTH`] columns, point and coefficient, the sums of those columns.
    sums: &'a mut [F],
}

impl<F: StarkField> Kernel<F> for Band<'_, F> {
    #[inline(always)]
    fn run<L: Packed<Field = F>>(self, lanes: L) {
        let Self { evaluation, rows, sums } = self;
        let &Evaluation { degree, matrix, columns, inverses, offsets, .. } = evaluation;
        let (sums, _) = sums.as_chunks_mut::<MAX_WIDTH>();
        let mut cells = [lanes.zero(); STEP];
        let weights = &mut [[F::zero(); STEP]; 2 * MAX_DEGREE][..2 * degree];
        for row in rows.clone().step_by(STEP) {
            let len = STEP.min(rows.end - row);
            for (point, weights) in weights.chunks_mut(degree).enumerate() {
                let inverses = Strided::row_major(inverses[point], degree);
                for first in (0..len).step_by(L::WIDTH) {
                    inverses.at(row + first, 0).read(lanes, &mut cells[..degree]);
                    for (k, weights) in weights.iter_mut().enumerate() {
                        let offset = lanes.splat(offsets[point][k]);
                        lanes.store(lanes.difference(cells[k], offset), &mut weights[first..]);
                    }
                }
            }
            for column in (0..columns).step_by(L::WIDTH) {
                matrix.at(row, column).transposed().read(lanes, &mut cells[..len]);
                let group = &mut sums[column / MAX_WIDTH * 2 * degree..];
                for (sums, weights) in group.iter_mut().zip(&*weights) {
                    let sums = &mut sums[column % MAX_WIDTH..][..L::WIDTH];
                    let more = dot_with_scalars(lanes, &cells, weights, len);
                    lanes.store(lanes.sum(lanes.load(sums), more), sums);
                }
            }
        }
    }
}
