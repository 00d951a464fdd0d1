//! Plans the bit reversal of a matrix's rows.

use provium_kernels::bit_reverse::{BitReverse, ROWS, TILES};
use provium_kernels::{Divisor, KernelName};

use crate::kernels::Grid;

/// A run of this many bytes is read and written at full speed.
const RUN_BYTES: u64 = 128;

/// The launch that reverses `columns` consecutive matrices of 2^`log_rows` rows of `row_bytes`.
/// `alignment` is a number that both of their addresses are multiples of. The addresses in the
/// argument are left for the caller.
pub(super) fn plan(
    log_rows: u32,
    row_bytes: u64,
    columns: u64,
    alignment: u64,
) -> (KernelName<BitReverse>, Grid, BitReverse) {
    let unit = if (row_bytes | alignment).is_multiple_of(16) { 16 } else { 4 };
    let row_units = row_bytes / u64::from(unit);
    let mut argument = BitReverse { row_units, log_rows, ..BitReverse::default() };
    let (kernel, item) = if row_bytes >= RUN_BYTES {
        (ROWS, by_rows(&mut argument, unit, columns))
    } else {
        (TILES, by_tiles(&mut argument, row_bytes, columns))
    };
    let block_items = (128 / item.threads).max(1);
    let blocks = argument.items.div_ceil(block_items.into()) as usize;
    let shared_bytes = block_items * item.shared_units * unit;
    let mut grid = Grid::new(blocks, block_items * item.threads, shared_bytes);
    grid.blocks.1 = item.blocks;
    (kernel.numbered(unit), grid, BitReverse { block_items, ..argument })
}

/// What one row or tile takes.
struct Item {
    /// The blocks that share it.
    blocks: u32,
    /// Its threads in each of them.
    threads: u32,
    shared_units: u32,
}

/// Completes the argument of [`ROWS`].
fn by_rows(argument: &mut BitReverse, unit: u32, columns: u64) -> Item {
    // A pair of rows is swapped by the threads of one, so each thread takes two or four units.
    let per_thread = if unit == 4 { 4 } else { 2 };
    let threads = argument.row_units.div_ceil(per_thread);
    let threads = threads.next_multiple_of(RUN_BYTES / u64::from(unit)).min(256);
    argument.items = columns << argument.log_rows;
    argument.width = Divisor::new(threads as u32);
    let blocks = argument.row_units.div_ceil(threads * per_thread).min(u16::MAX.into());
    Item { blocks: blocks as u32, threads: threads as u32, shared_units: 0 }
}

/// Completes the argument of [`TILES`].
fn by_tiles(argument: &mut BitReverse, row_bytes: u64, columns: u64) -> Item {
    let log_rows = argument.log_rows;
    let tile_bits = RUN_BYTES.div_ceil(row_bytes).next_power_of_two().ilog2().min(log_rows / 2);
    let width = argument.row_units as u32;
    let run = width << tile_bits;
    argument.tile_bits = tile_bits;
    argument.log_sharers = tile_bits.saturating_sub(3);
    argument.items = columns << (log_rows - 2 * tile_bits);
    argument.width = Divisor::new(width);
    argument.run = Divisor::new(run);
    let shared_units = (2 * (run + width)) << tile_bits;
    Item { blocks: 1, threads: run << argument.log_sharers, shared_units }
}

#[cfg(test)]
mod tests {
    use provium_kernels::LEAST_SHARED_BYTES;

    use super::*;

    #[test]
    fn every_shape_fits_every_gpu() {
        for (log_rows, words) in (0..=30).flat_map(|log| (1..=70).map(move |words| (log, words))) {
            for (row_bytes, alignment) in [(4 * words, 0), (4 * words, 4), (words << 30, 0)] {
                let (_, grid, _) = plan(log_rows, row_bytes, 1 << (30 - log_rows), alignment);
                assert!(grid.fits(LEAST_SHARED_BYTES), "2^{log_rows} of {row_bytes}: {grid:?}");
            }
        }
    }
}
