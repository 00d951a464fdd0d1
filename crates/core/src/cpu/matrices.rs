//! Work on many matrices, one after another.

use super::{Cpu, CpuStream};
use crate::__private::matrices::{MatrixBackend, MatrixJob, MatrixStep, RowCopy, RunningSums};
use crate::__private::{StarkField, cell_strides};
use crate::{Prefix, Result, ScanBackend, Sum};

impl<F: StarkField> MatrixBackend<F> for Cpu {
    fn run_matrices(&self, stream: &CpuStream, job: MatrixJob<'_, F>) -> Result<()> {
        match job.into_parts(&self.state().lineage)? {
            _ if self.state().is_dry => Ok(()),
            MatrixStep::Copy(copies) => copies.into_iter().try_for_each(copy),
            MatrixStep::RunningSums(RunningSums { columns, totals }) => {
                for (column, total) in columns.into_iter().zip(totals.into_host()?) {
                    let column = column.into_host()?;
                    let last = column.len() - 1;
                    *total = column[last];
                    self.scan(stream, &mut *column, Sum, Prefix::Exclusive)?;
                    *total += column[last];
                }
                Ok(())
            }
        }
    }
}

fn copy<F: StarkField>(copy: RowCopy<'_, F>) -> Result<()> {
    let RowCopy { source, columns, starts, rows, target, first_row } = copy;
    let (from_row, from_column) = cell_strides(source);
    let (to_row, to_column) = cell_strides(target.as_matrix());
    let (source, target) = (source.into_slice().into_host()?, target.into_slice().into_host()?);
    for (index, column) in columns.enumerate() {
        for (to, from) in (first_row..).zip(starts.iter().flat_map(|&start| start..start + rows)) {
            target[to * to_row + index * to_column] =
                source[from * from_row + column * from_column];
        }
    }
    Ok(())
}
