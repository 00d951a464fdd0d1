//! Plans the bit reversal of a matrix's rows.

use provium_kernels::Divisor;
use provium_kernels::bit_reverse::BitReverse;

use crate::kernels::{Family, Grid, KernelName};

const KERNELS: Family = Family::new("layout", "bit_reverse", "bit_reverse");

/// A small kernel that shows whether the GPU can run ours at all.
pub(crate) const PROBE: KernelName = KERNELS.numbered("rows", 4);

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
) -> (KernelName, Grid, BitReverse) {
    let unit = if (row_bytes | alignment).is_multiple_of(16) { 16 } else { 4 };
    let row_units = row_bytes / u64::from(unit);
    let mut job = BitReverse { row_units, log_rows, ..BitReverse::default() };
    let (stem, threads_per_item, shared_units, blocks_y);
    if row_bytes >= RUN_BYTES {
        // Two or four units a thread make up for the threads whose row is its partner's job.
        let per_thread = if unit == 4 { 4 } else { 2 };
        let width =
            row_units.div_ceil(per_thread).next_multiple_of(RUN_BYTES / u64::from(unit)).min(256);
        (stem, threads_per_item, shared_units) = ("rows", width as u32, 0);
        blocks_y = row_units.div_ceil(width * per_thread).min(u16::MAX.into()) as u32;
        job.items = columns << log_rows;
        job.width = Divisor::new(threads_per_item);
    } else {
        job.tile_bits = RUN_BYTES.div_ceil(row_bytes).next_power_of_two().ilog2().min(log_rows / 2);
        let (width, run) = (row_units as u32, (row_units as u32) << job.tile_bits);
        job.log_sharers = job.tile_bits.saturating_sub(3);
        (stem, threads_per_item, blocks_y) = ("tiles", run << job.log_sharers, 1);
        shared_units = (2 * (run + width)) << job.tile_bits;
        job.items = columns << (log_rows - 2 * job.tile_bits);
        (job.width, job.run) = (Divisor::new(width), Divisor::new(run));
    }
    job.block_items = (128 / threads_per_item).max(1);
    let blocks = job.items.div_ceil(job.block_items.into()) as usize;
    let (threads, shared_units) =
        (job.block_items * threads_per_item, job.block_items * shared_units);
    let mut grid = Grid::new(blocks, threads, shared_units * unit);
    grid.blocks.1 = blocks_y;
    (KERNELS.numbered(stem, unit), grid, job)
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
