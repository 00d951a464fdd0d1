//! The launches of one chunk. `kernels/cuda/msm` describes each stage.

use provium_core::Result;
use provium_kernels::KernelName;
use provium_kernels::msm::{
    self as kernel, ENTRIES_PER_THREAD, POINT_THREADS, SORT_THREADS, Sum, TILE, Table,
    count_shared_bytes, scatter_shared_bytes,
};

use super::plan::Group;
use crate::kernels::Grid;
use crate::ops::launcher::Launcher;

/// The blocks of `count_bins` for each SM.
const COUNTING_BLOCKS: u32 = 4;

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
pub(super) fn sort(group: Group, sum: &Sum, sm_count: u32) -> [(KernelName<Sum>, Grid); 6] {
    let field = group.scalar_field;
    let bins = sum.bins;
    let buckets = 1 << sum.log_bin_buckets;
    let scalars = (sum.len.div_ceil(SORT_THREADS), sum.windows.div_ceil(ENTRIES_PER_THREAD));
    let counters = (scalars.0.min(COUNTING_BLOCKS * sm_count), scalars.1);
    let tiles = (sum.len * sum.windows / TILE + bins, 1);
    [
        (kernel::COUNT_BINS.of(field), counters, count_shared_bytes(bins)),
        (kernel::LAY_OUT_BINS, (1, 1), count_shared_bytes(0)),
        (kernel::SCATTER_BINS.of(field), scalars, scatter_shared_bytes(bins)),
        (kernel::COUNT_BUCKETS, tiles, count_shared_bytes(buckets)),
        (kernel::LAY_OUT_BUCKETS, (bins, 1), count_shared_bytes(0)),
        (kernel::SCATTER_BUCKETS, tiles, scatter_shared_bytes(buckets)),
    ]
    .map(|(name, blocks, shared_bytes)| {
        (name, Grid { blocks, threads: SORT_THREADS, shared_bytes })
    })
}

/// # Safety
///
/// `sum` must come from a plan, with operands of its length and scratch memory that is zeroed as it
/// asks. The call must use them all.
pub(super) unsafe fn sum(
    launcher: &mut Launcher<'_>,
    group: Group,
    sum: Sum,
    sm_count: u32,
) -> Result<()> {
    let fold = launcher.load(kernel::FOLD.of(group.name))?;
    let merge = launcher.load(kernel::MERGE.of(group.name))?;
    // SAFETY: the caller's promise.
    unsafe {
        for (name, grid) in sort(group, &sum, sm_count) {
            launcher.launch(name, grid, &sum)?;
        }
        launcher.launch(kernel::ACCUMULATE.of(group.name), point_grid(sum.runs), &sum)?;
        for step in (0..u32::BITS).map(|log| 1 << log).take_while(|&step| step < sum.runs) {
            launcher.launch_loaded(
                fold,
                point_grid(sum.runs.div_ceil(step)),
                &Sum { step, ..sum },
            )?;
        }
        for step in 0..sum.width - 1 {
            let pairs = sum.sets << (sum.width - 2 - step);
            launcher.launch_loaded(merge, point_grid(pairs * (step + 1)), &Sum { step, ..sum })?;
        }
        launcher.launch(kernel::COLLECT.of(group.name), point_grid(sum.sets * sum.width), &sum)
    }
}
