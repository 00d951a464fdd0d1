//! Permutation polynomials.

use provium_core::hal::PermutationJob;
use provium_core::{MatrixLayout, NttField, PermutationBackend, Result};
use provium_kernels::vector::{Cells, LABELS, PERMUTATION_LINK, PERMUTATION_LIST, POWERS, THREADS};

use super::field::Field;
use super::sort::Sorter;
use super::sweep::Sweeper;
use crate::kernels::Grid;
use crate::ops::call::{Call, Use};
use crate::{Cuda, CudaStream};

impl<F: NttField> PermutationBackend<F> for Cuda {
    fn run_permutation(&self, stream: &CudaStream, job: PermutationJob<'_, F>) -> Result<()> {
        let call = Call::new("permutation_polynomials", self, stream)?;
        let field = Field::of::<F>();
        let (shape, variables, cosets, output) = job.into_parts(call.owners())?;
        let sweeper =
            Sweeper::new(call, field, 1 << shape.log_rows).with_powers(F::one(), shape.root);
        let uses = [Use::read(variables), Use::read(cosets), Use::write(output)];
        launch(call, field, (shape.log_rows, shape.columns, shape.layout), &sweeper, uses)
    }
}

/// `sweeper` makes the powers of the root, one for each row.
fn launch(
    call: Call<'_>,
    field: Field,
    (log_rows, columns, layout): (u32, u32, MatrixLayout),
    sweeper: &Sweeper,
    [variables, cosets, output]: [Use<'_>; 3],
) -> Result<()> {
    let len = columns << log_rows;
    let is_row_major = (layout == MatrixLayout::RowMajor).into();
    let sorter = Sorter { len, arrays: 2 };
    let list = || Use::Scratch(4 * len as usize);
    let powers = Use::Scratch(field.bytes << log_rows);
    let uses = [variables, cosets, output, powers, list(), list(), sorter.scratch()];
    call.submit(uses, |launcher, [variables, cosets, target, powers, ids, positions, spare]| {
        // The sort is done with its scratch memory by the time that the successors go there.
        let next = spare;
        let cells = Cells {
            variables,
            ids,
            positions,
            next,
            cosets,
            powers,
            target,
            len,
            columns,
            log_rows,
            is_row_major,
        };
        let each_cell = Grid::covering(len as usize, THREADS);
        // SAFETY: every array has the size that `Cells` says, and each step writes all that the next
        // ones read. The positions are a permutation, so every cell gets a successor.
        unsafe {
            launcher.launch(PERMUTATION_LIST, each_cell, &cells)?;
            sorter.launch(launcher, [ids, positions, spare])?;
            launcher.launch(PERMUTATION_LINK, each_cell, &cells)?;
            sweeper.launch(launcher, POWERS, [0, 0, powers])?;
            launcher.launch(LABELS.of(field.name), field.tiles(len as usize), &cells)
        }
    })
}
