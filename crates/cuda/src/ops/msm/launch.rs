//! The launches of one chunk. `kernels/cuda/msm` describes each stage.

use provium_core::Result;
use provium_kernels::msm::{
    self as kernel, POINT_THREADS, SORT_THREADS, Sum, TILE, Table, count_shared_bytes,
    scatter_shared_bytes,
};
use provium_kernels::{KernelName, TENSOR_WARP_BYTES};

use super::plan::{Group, Halved};
use crate::kernels::Grid;
use crate::ops::launcher::Launcher;

/// The blocks of `count_bins` for each SM.
const COUNTING_BLOCKS: u32 = 4;

const TENSOR_BYTES: u32 = POINT_THREADS / 32 * TENSOR_WARP_BYTES;

fn point_grid(threads: u32) -> Grid {
    Grid::covering(threads as usize, POINT_THREADS)
}

/// # Safety
///
/// The call must read the first copy of `table`, and write the rest and the flags.
pub(super) unsafe fn prepare(
    launcher: &mut Launcher<'_>,
    group: Group,
    table: &Table,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { launcher.launch(kernel::PREPARE.of(group.name), point_grid(table.len), table) }
}

/// Counting, laying out and scattering, for bins and then for buckets.
pub(super) fn sort(group: Group, sum: &Sum, sm_count: u32) -> [(KernelName<Sum>, Grid); 7] {
    let bins = sum.bins;
    let buckets = 1 << sum.log_bin_buckets;
    let counters = sum.len.div_ceil(SORT_THREADS).min(COUNTING_BLOCKS * sm_count);
    let windows = sum.len.div_ceil(TILE) * sum.windows;
    let tiles = sum.len * sum.windows / TILE + bins;
    [
        (kernel::COUNT_BINS.of(group.scalar_field), counters, count_shared_bytes(bins)),
        (kernel::LAY_OUT_BINS, 1, count_shared_bytes(0)),
        (kernel::SCATTER_BINS, windows, scatter_shared_bytes(bins / sum.sets)),
        (kernel::COUNT_BUCKETS, tiles, count_shared_bytes(buckets)),
        (kernel::PAD_BINS, if sum.padding > 0 { bins } else { 0 }, count_shared_bytes(0)),
        (kernel::LAY_OUT_BUCKETS, bins, count_shared_bytes(0)),
        (kernel::SCATTER_BUCKETS, tiles, scatter_shared_bytes(buckets)),
    ]
    .map(|(name, blocks, shared_bytes)| {
        (name, Grid::new(blocks as usize, SORT_THREADS, shared_bytes))
    })
}

/// # Safety
///
/// `sum` must come from a plan, with operands of its length and an area for digits that is zeroed as
/// it asks. The call must use them all.
pub(super) unsafe fn sort_digits(
    launcher: &mut Launcher<'_>,
    group: Group,
    sum: &Sum,
    sm_count: u32,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let launch = |(name, grid)| unsafe { launcher.launch(name, grid, sum) };
    sort(group, sum, sm_count).into_iter().try_for_each(launch)
}

/// Gives the argument that has the halved entries and their points in place of `sum`'s.
///
/// # Safety
///
/// As for [`sum`]. `halved` must be the plan's next, in the area for sums at `area`.
pub(super) unsafe fn halve(
    launcher: &mut Launcher<'_>,
    group: Group,
    sum: Sum,
    (area, halved): (u64, Halved),
    sm_count: u32,
) -> Result<Sum> {
    let halved_points = area + halved.points;
    let halved_entries = area + halved.entries;
    let grid = Grid { shared_bytes: TENSOR_BYTES, ..point_grid(group.threads(sm_count) as u32) };
    let argument = Sum { halved_points, halved_entries, ..sum };
    // SAFETY: the caller's promise.
    unsafe { launcher.launch(kernel::HALVE.of(group.name), grid, &argument) }?;
    Ok(Sum { table: halved_points, by_bucket: halved_entries, halvings: sum.halvings + 1, ..sum })
}

/// # Safety
///
/// As for [`sort_digits`], which must have run with the same windows and a table of the same shape.
/// The area for sums must be zeroed as the plan asks.
pub(super) unsafe fn sum(launcher: &mut Launcher<'_>, group: Group, sum: Sum) -> Result<()> {
    let mut accumulate = kernel::ACCUMULATE.of(group.name);
    let mut runs = point_grid(sum.runs);
    if group.uses_tensor_cores(sum.len) {
        accumulate = accumulate.of("tensor");
        runs.shared_bytes = TENSOR_BYTES;
    }
    let fold = launcher.load(kernel::FOLD.of(group.name))?;
    let merge = launcher.load(kernel::MERGE.of(group.name))?;
    // SAFETY: the caller's promise.
    unsafe {
        launcher.launch(accumulate, runs, &sum)?;
        let folds = (0..u32::BITS).map(|log| 1 << log).take_while(|&step| step < sum.runs);
        let folds = Vec::from_iter(folds.map(|step| (step, sum.runs.div_ceil(step))));
        let merges = (0..sum.width - 1)
            .map(|step| (step, (sum.sets << (sum.width - 2 - step)) * (step + 1)));
        for (kernel, steps) in [(fold, folds), (merge, merges.collect())] {
            for (step, threads) in steps {
                launcher.launch_loaded(kernel, point_grid(threads), &Sum { step, ..sum })?;
                // One block takes all the steps that are left.
                if threads <= POINT_THREADS {
                    break;
                }
            }
        }
        launcher.launch(kernel::COLLECT.of(group.name), point_grid(sum.sets * sum.width), &sum)
    }
}
