//! Transposes on the CPU, by halving a matrix until its pieces fit the first cache.

use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::hal::TransposeJob;
use crate::{NttField, Result, TransposeBackend};

/// A piece of this size is moved by plain loops.
const PIECE_BYTES: usize = 4 << 10;

/// The least that is worth a task.
const TASK_BYTES: usize = 256 << 10;

/// The most columns that are cut up together. They fill several cache lines of a row.
const BAND: usize = 64;

impl<F: NttField> TransposeBackend<F> for Cpu {
    fn run_transpose(&self, _stream: &CpuStream, job: TransposeJob<'_, F>) -> Result<()> {
        let state = self.state();
        let (rows, columns, input, output) = job.into_parts(&state.lineage)?;
        if !state.is_dry {
            transpose(input.into_host()?, output.into_host()?, rows, columns);
        }
        Ok(())
    }
}

fn transpose<F: NttField>(input: &[F], output: &mut [F], rows: usize, columns: usize) {
    let tasks_of = |len: usize| TASK_BYTES.div_ceil(len * size_of::<F>());
    let size = rows * columns;
    let matrices = input.par_chunks(size).zip(output.par_chunks_mut(size));
    matrices.with_min_len(tasks_of(size)).for_each(|(input, output)| {
        if size_of_val(input) <= PIECE_BYTES {
            return move_piece(input, columns, output.chunks_mut(rows));
        }
        let bands = output.par_chunks_mut(BAND * rows).enumerate();
        bands.with_min_len(tasks_of(BAND * rows)).for_each(|(band, output)| {
            move_band(&input[band * BAND..], columns, output.chunks_mut(rows).collect());
        });
    });
}

/// Fills `targets`, which are equally long, from the first columns of `input`'s rows of `stride`.
fn move_band<F: NttField>(input: &[F], stride: usize, mut targets: Vec<&mut [F]>) {
    let rows = targets[0].len();
    let row_bytes = targets.len() * size_of::<F>();
    if rows * row_bytes > TASK_BYTES {
        let (upper, lower) = targets.into_iter().map(|all| all.split_at_mut(rows / 2)).unzip();
        let rest = &input[rows / 2 * stride..];
        rayon::join(|| move_band(input, stride, upper), || move_band(rest, stride, lower));
        return;
    }
    let step = PIECE_BYTES.div_ceil(row_bytes);
    for first in (0..rows).step_by(step) {
        let parts = targets.iter_mut().map(|target| &mut target[first..rows.min(first + step)]);
        move_piece(&input[first * stride..], stride, parts);
    }
}

fn move_piece<'a, F: NttField>(
    input: &[F],
    stride: usize,
    targets: impl Iterator<Item = &'a mut [F]>,
) {
    for (column, target) in targets.enumerate() {
        for (row, slot) in target.iter_mut().enumerate() {
            *slot = input[row * stride + column];
        }
    }
}
