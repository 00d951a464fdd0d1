//! Transposes on the GPU.

use provium_core::hal::TransposeJob;
use provium_core::{MatrixLayout, NttField, Result, Stream, TransposeBackend};
use provium_kernels::transpose::{Step, THREADS, TILE_BYTES, TRANSPOSE, Transpose};

use super::call::{Call, Use};
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};

/// The blocks of a row of the grid. With the 65,535 rows that a grid may have, that covers a petabyte.
const GRID_WIDTH: u64 = 1 << 20;

impl<F: NttField> TransposeBackend<F> for Cuda {
    fn run_transpose(&self, stream: &CudaStream, job: TransposeJob<'_, F>) -> Result<()> {
        let call = Call::new("transpose", self, stream)?;
        let (rows, columns, input, output) = job.into_parts(call.owners())?;
        if rows == 1 || columns == 1 {
            return stream.copy(input, output);
        }
        let count = input.len() / (rows * columns);
        let bytes = size_of::<F>() as u32;
        let (grid, planned) = plan(bytes, rows as u64, columns as u64, count as u64);
        call.submit([Use::read(input), Use::write(output)], |launcher, [source, target]| {
            let argument = Transpose { source, target, ..planned };
            // SAFETY: the argument describes exactly the two operands, and writes all of the target.
            unsafe { launcher.launch(TRANSPOSE.numbered(bytes), grid, &argument) }
        })
    }
}

/// The launch for `count` row-major matrices. The addresses are left for the caller.
fn plan(element_bytes: u32, rows: u64, columns: u64, count: u64) -> (Grid, Transpose) {
    let tile_bits = (TILE_BYTES / element_bytes).ilog2();
    let bits_of = |side: u64| side.next_power_of_two().ilog2();
    // A square, unless a short side leaves room to the other, or both to further matrices.
    let column_bits =
        bits_of(columns).min((tile_bits / 2).max(tile_bits.saturating_sub(bits_of(rows))));
    let row_bits = bits_of(rows).min(tile_bits - column_bits);
    let row_tiles = rows.div_ceil(1 << row_bits);
    let column_tiles = columns.div_ceil(1 << column_bits);
    let tiles =
        count.div_ceil(1 << (tile_bits - row_bits - column_bits)) * row_tiles * column_tiles;

    // The padding spreads the elements that a warp takes from columns over all the banks.
    let bank_bits = (128 / element_bytes).ilog2();
    let padding_period_bits = column_bits.max(bank_bits);
    let padding = 1 << bank_bits.saturating_sub(row_bits).min(column_bits.saturating_sub(1));
    let grid = Grid {
        blocks: (tiles.min(GRID_WIDTH) as u32, tiles.div_ceil(GRID_WIDTH) as u32),
        threads: THREADS,
        shared_bytes: TILE_BYTES + (TILE_BYTES >> padding_period_bits) * padding,
    };
    let step = |i: usize, layout: MatrixLayout| {
        let index = i as u32 * THREADS;
        let bits = row_bits + column_bits;
        let (matrix, within) = (index >> bits, index % (1 << bits));
        let (row, column) = match layout {
            MatrixLayout::RowMajor => (within >> column_bits, within % (1 << column_bits)),
            MatrixLayout::ColumnMajor => (within % (1 << row_bits), within >> row_bits),
        };
        let position = match layout {
            MatrixLayout::RowMajor => u64::from(row) * columns + u64::from(column),
            MatrixLayout::ColumnMajor => u64::from(column) * rows + u64::from(row),
        };
        let position = position.wrapping_add((rows * columns).wrapping_mul(matrix.into()));
        let index = matrix << bits | row << column_bits | column;
        Step {
            position,
            slot: index + (index >> padding_period_bits) * padding,
            matrix,
            row,
            column,
        }
    };
    let argument = Transpose {
        reads: std::array::from_fn(|i| step(i, MatrixLayout::RowMajor)),
        writes: std::array::from_fn(|i| step(i, MatrixLayout::ColumnMajor)),
        rows,
        columns,
        count,
        row_tiles,
        column_tiles,
        tiles,
        row_bits,
        column_bits,
        padding_period_bits,
        padding,
        ..Transpose::default()
    };
    (grid, argument)
}

#[cfg(test)]
mod tests {
    use provium_kernels::LEAST_SHARED_BYTES;

    use super::*;

    #[test]
    fn every_tile_fits_every_gpu() {
        let sides =
            (0..=14).flat_map(|rows| (0..=14).map(move |columns| (1 << rows, 1 << columns)));
        for ((rows, columns), bytes) in sides.flat_map(|sides| [4, 8, 32].map(|it| (sides, it))) {
            let (grid, _) = plan(bytes, rows, columns, 3);
            assert!(grid.fits(LEAST_SHARED_BYTES), "{rows} by {columns} of {bytes}: {grid:?}");
        }
    }

    #[test]
    fn huge_shapes_fit_the_grid() {
        for (rows, columns, count) in [(1 << 40, 2, 1), (3, 1 << 40, 1), (2, 2, 1 << 40)] {
            let (Grid { blocks: (x, y), .. }, argument) = plan(4, rows, columns, count);
            assert!(x < 1 << 31 && y < 1 << 16 && u64::from(x) * u64::from(y) >= argument.tiles);
            assert!(argument.tiles * u64::from(TILE_BYTES) >= 4 * rows * columns * count);
        }
    }
}
