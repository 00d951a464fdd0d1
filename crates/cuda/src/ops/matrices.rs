//! Work on many matrices at once. `kernels/cuda/layout/matrices.cu` has the kernels.

use provium_core::__private::matrices::{
    MatrixBackend, MatrixJob, MatrixStep, NAME, RowCopy, RunningSums,
};
use provium_core::__private::{StarkField, cell_strides};
use provium_core::hal::Region;
use provium_core::{Error, Matrix, MatrixLayout, Result, SliceMut};
use provium_kernels::Jobs;
use provium_kernels::matrices::{
    self as kernel, Column, Corner, LOG_TILE, Rectangle, SHARED_BYTES, THREADS,
};

use super::call::{Call, is_on_host};
use super::fields;
use super::jobs::Parcel;
use crate::kernels::Grid;
use crate::queues::{Lines, copy_lines};
use crate::{Cuda, CudaStream};

/// Each block of a running sum adds up the shares before its own, so a column has no more than these.
const MAX_SHARES: usize = 1024;

#[doc(hidden)]
impl<F: StarkField> MatrixBackend<F> for Cuda {
    fn run_matrices(&self, stream: &CudaStream, job: MatrixJob<'_, F>) -> Result<()> {
        let call = Call::new(NAME, self, stream)?;
        match job.into_parts(call.owners())? {
            MatrixStep::Copy(copies) => {
                let (on_bus, on_device): (Vec<_>, Vec<_>) =
                    copies.into_iter().partition(|copy| ends(copy).into_iter().any(is_on_host));
                on_bus.iter().try_for_each(|copy| copy_over_bus(call, copy))?;
                copy_on_device(call, &on_device)
            }
            MatrixStep::RunningSums(step) => running_sums(call, &step),
        }
    }
}

fn ends<'a, F: StarkField>(copy: &'a RowCopy<'_, F>) -> [Region<'a>; 2] {
    [copy.source.into_slice().region(), copy.target_region()]
}

fn grid(jobs: Jobs) -> Grid {
    Grid::new(jobs.blocks as usize, THREADS, SHARED_BYTES)
}

/// The corners of each run in the source and in the target.
fn corners<F: StarkField>(copy: &RowCopy<'_, F>) -> impl Iterator<Item = [Corner; 2]> {
    let corner = |matrix: Matrix<'_, F>, row: usize, column: usize| {
        let (row_step, column_step) = cell_strides(matrix);
        let [row_bytes, column_bytes] =
            [row_step, column_step].map(|it| (it * size_of::<F>()) as u64);
        let offset = row as u64 * row_bytes + column as u64 * column_bytes;
        Corner { address: matrix.into_slice().region().address() + offset, row_bytes, column_bytes }
    };
    copy.starts.iter().enumerate().map(move |(run, &start)| {
        let target = corner(copy.target.as_matrix(), copy.first_row + run * copy.rows, 0);
        [corner(copy.source, start, copy.columns.start), target]
    })
}

fn copy_over_bus<F: StarkField>(call: Call<'_>, copy: &RowCopy<'_, F>) -> Result<()> {
    let regions = ends(copy);
    if [copy.source.layout(), copy.target.layout()] != [MatrixLayout::ColumnMajor; 2]
        || regions.into_iter().all(is_on_host)
    {
        let message = format!("{NAME}: only column-major matrices are copied to or from the host");
        return Err(Error::invalid(message));
    }
    let Some((_, queue)) = call.stream.live() else { return Ok(()) };
    corners(copy).try_for_each(|corners| {
        let lines = [0, 1].map(|end| Lines {
            region: regions[end],
            start: (corners[end].address - regions[end].address()) as usize,
            pitch: corners[end].column_bytes as usize,
        });
        // SAFETY: the job's runs lie within its matrices, whose borrows give the right to them.
        unsafe { copy_lines(queue, lines, copy.rows * size_of::<F>(), copy.columns.len()) }
    })
}

fn copy_on_device<F: StarkField>(call: Call<'_>, copies: &[RowCopy<'_, F>]) -> Result<()> {
    let count = copies.iter().map(|copy| copy.starts.len()).sum();
    if count == 0 {
        return Ok(());
    }
    let mut parcel = Parcel::new(call, Parcel::room_for_jobs::<Rectangle>(count), &[])?;
    let rectangles = copies.iter().flat_map(|copy| {
        let (rows, columns) = (copy.rows as u64, copy.columns.len() as u64);
        let bits_of = |side: u64| side.next_power_of_two().ilog2();
        // Nearly a square, unless a short side leaves room to the other.
        let log_tile_rows = bits_of(rows).min(LOG_TILE - bits_of(columns).min(LOG_TILE / 2));
        let row_tiles = rows.div_ceil(1 << log_tile_rows);
        let tiles = (row_tiles * columns.div_ceil(1 << (LOG_TILE - log_tile_rows))) as usize;
        let row_tiles = row_tiles as u32;
        corners(copy).map(move |[source, target]| {
            (Rectangle { source, target, rows, columns, log_tile_rows, row_tiles }, tiles)
        })
    });
    let jobs = parcel.jobs(rectangles)?;
    let mut operands: Vec<_> = copies.iter().flat_map(ends).collect();
    operands.push(parcel.send(call)?);
    let name = kernel::COPY_RECTANGLES.numbered(size_of::<F>() as u32);
    // SAFETY: the job's runs lie within its matrices.
    call.queue(&operands, &|launcher| unsafe { launcher.launch(name, grid(jobs), &jobs) })
}

fn running_sums<F: StarkField>(call: Call<'_>, step: &RunningSums<'_, F>) -> Result<()> {
    let RunningSums { columns, totals } = step;
    let mut operands: Vec<_> = columns.iter().chain([totals]).map(SliceMut::region).collect();
    let share = |len: usize| len.div_ceil(MAX_SHARES).next_multiple_of(1 << LOG_TILE);
    let shares = |column: &SliceMut<'_, F>| column.len().div_ceil(share(column.len()));
    // SAFETY: the first kernel writes what the second reads.
    let mut partials =
        unsafe { call.scratch::<F>(columns.iter().map(shares).sum(), "partial sums", &operands) }?;
    let partials = SliceMut::from(&mut partials).region();
    let mut parcel = Parcel::new(call, Parcel::room_for_jobs::<Column>(columns.len()), &[])?;
    let mut next = partials.address();
    let jobs = parcel.jobs(columns.iter().enumerate().map(|(index, column)| {
        let job = Column {
            cells: column.region().address(),
            len: column.len() as u64,
            share: share(column.len()) as u64,
            partials: next,
            total: totals.region().address() + (index * size_of::<F>()) as u64,
        };
        next += (shares(column) * size_of::<F>()) as u64;
        (job, shares(column))
    }))?;
    operands.extend([partials, parcel.send(call)?]);
    call.queue(&operands, &|launcher| {
        [kernel::SHARE_SUMS, kernel::RUNNING_SUMS].into_iter().try_for_each(|name| {
            // SAFETY: each job has a column, its partial sums and its total, among the operands.
            unsafe { launcher.launch(name.of(fields::name::<F>()), grid(jobs), &jobs) }
        })
    })
}
