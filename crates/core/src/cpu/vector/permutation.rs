//! Permutation polynomials on the CPU. A cell's *number* counts the cells before it, row by row.

use std::sync::atomic::{AtomicU32, Ordering};

use rayon::prelude::*;

use super::sort::{index_of, key_of, sort_indices};
use super::tabulate;
use crate::hal::{Cells, PermutationJob};
use crate::{
    Cpu, CpuStream, MatrixLayout, NttField, PermutationBackend, Result, Slice, SliceMut, Stream,
    VectorBackend,
};

impl<F: NttField> PermutationBackend<F> for Cpu {
    fn run_permutation(&self, stream: &CpuStream, job: PermutationJob<'_, F>) -> Result<()> {
        let (Cells { log_rows, columns, layout, root }, variables, cosets, output) =
            job.into_parts(&self.state().lineage)?;
        let rows = 1 << log_rows;
        let columns = columns as usize;
        let mut pairs = stream.zeros_with_label(output.len(), "permutation")?;
        let mut next = stream.zeros_with_label(output.len(), "permutation")?;
        let mut powers = stream.zeros_with_label(rows, "permutation")?;
        if self.state().is_dry {
            return Ok(());
        }
        self.powers(stream, F::one(), root, &mut powers)?;
        let pairs = SliceMut::from(&mut pairs);
        let next = SliceMut::from(&mut next).into_host()?;
        let position = |number: usize| match layout {
            MatrixLayout::RowMajor => number,
            MatrixLayout::ColumnMajor => number % columns * rows + number / columns,
        };
        link(variables.into_host()?, &position, pairs.into_host()?, next);
        let cosets = cosets.into_host()?;
        let powers = Slice::from(&powers).into_host()?;
        let label = |number: usize| cosets[number % columns] * powers[number / columns];
        tabulate(output.into_host()?, |at| label(next[at] as usize));
        Ok(())
    }
}

/// Writes the number of each cell's successor to the cell's `position` in `next`.
fn link(
    variables: &[u32],
    position: &(dyn Fn(usize) -> usize + Sync),
    pairs: &mut [u64],
    next: &mut [u32],
) {
    sort_indices(pairs, &|number| variables[position(number)]);
    const _: () = assert!(align_of::<AtomicU32>() == align_of::<u32>());
    // SAFETY: the two types have the same layout, and the borrow is exclusive.
    let next = unsafe { &*(std::ptr::from_mut(next) as *const [AtomicU32]) };
    pairs.par_chunk_by(|&a, &b| key_of(a) == key_of(b)).for_each(|cycle| {
        let successors = cycle.iter().cycle().skip(usize::from(key_of(cycle[0]) != 0));
        for (&cell, &successor) in cycle.iter().zip(successors) {
            next[position(index_of(cell))].store(index_of(successor) as u32, Ordering::Relaxed);
        }
    });
}
