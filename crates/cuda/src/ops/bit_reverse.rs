//! Plans the bit reversal of a matrix's rows.

use provium_kernels::Divisor;
use provium_kernels::permute::BitReverse;

use crate::kernels::{Grid, KernelName};

/// A small kernel that shows whether the card can run ours at all.
pub(crate) const PROBE: KernelName = name("swap_rows", 4);

/// A run of this many bytes is read and written at full speed.
const RUN_BYTES: u64 = 128;

const fn name(stem: &'static str, unit: u32) -> KernelName {
    KernelName { fatbin: "permute_bit_reverse", prefix: "", stem, number: Some(unit) }
}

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
        (stem, threads_per_item, shared_units) = ("swap_rows", width as u32, 0);
        blocks_y = row_units.div_ceil(width * per_thread).min(u16::MAX.into()) as u32;
        job.items = columns << log_rows;
        job.width = Divisor::new(threads_per_item);
    } else {
        job.tile_bits = RUN_BYTES.div_ceil(row_bytes).next_power_of_two().ilog2().min(log_rows / 2);
        let (width, run) = (row_units as u32, (row_units as u32) << job.tile_bits);
        job.log_sharers = job.tile_bits.saturating_sub(3);
        (stem, threads_per_item, blocks_y) = ("swap_tiles", run << job.log_sharers, 1);
        shared_units = (2 * (run + width)) << job.tile_bits;
        job.items = columns << (log_rows - 2 * job.tile_bits);
        (job.width, job.run) = (Divisor::new(width), Divisor::new(run));
    }
    job.block_items = (128 / threads_per_item).max(1);
    let grid = Grid {
        // More blocks than this need a terabyte, and the driver would refuse them.
        blocks: (
            job.items.div_ceil(job.block_items.into()).try_into().unwrap_or(u32::MAX),
            blocks_y,
        ),
        threads: job.block_items * threads_per_item,
        shared_bytes: job.block_items * shared_units * unit,
    };
    (name(stem, unit), grid, job)
}
