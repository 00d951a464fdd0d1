//! The launches of one chunk. `kernels/cuda/msm` describes each stage.

use provium_core::Result;
use provium_kernels::msm::{
    ENTRIES_PER_THREAD, POINT_THREADS, SORT_THREADS, Sum, TILE, Table, count_shared_bytes,
    scatter_shared_bytes,
};

use super::plan::Group;
use crate::kernels::{Family, Grid, KernelName};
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
    unsafe { launcher.launch(group.kernels.kernel("prepare"), point_grid(table.len), table) }
}

/// Counting, laying out and scattering, for bins and then for buckets.
pub(super) fn sort(group: Group, sum: &Sum, sm_count: u32) -> [(KernelName, Grid); 6] {
    let of_scalars = Family::new("msm", "sort", group.scalar_field);
    let of_entries = Family::new("msm", "sort", "msm").early();
    let (bins, buckets) = (sum.bins, 1 << sum.log_bin_buckets);
    let scalars = (sum.len.div_ceil(SORT_THREADS), sum.windows.div_ceil(ENTRIES_PER_THREAD));
    let counters = (scalars.0.min(COUNTING_BLOCKS * sm_count), scalars.1);
    let tiles = (sum.len * sum.windows / TILE + bins, 1);
    [
        // It reads the flags through the read-only cache, so it must not overlap `prepare`.
        (of_scalars.kernel("count_bins"), counters, count_shared_bytes(bins)),
        (of_entries.kernel("lay_out_bins"), (1, 1), count_shared_bytes(0)),
        (of_scalars.early().kernel("scatter_bins"), scalars, scatter_shared_bytes(bins)),
        (of_entries.kernel("count_buckets"), tiles, count_shared_bytes(buckets)),
        (of_entries.kernel("lay_out_buckets"), (bins, 1), count_shared_bytes(0)),
        (of_entries.kernel("scatter_buckets"), tiles, scatter_shared_bytes(buckets)),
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
    let [accumulate, fold, merge, collect] =
        ["accumulate", "fold", "merge", "collect"].map(|stem| group.kernels.kernel(stem));
    let (fold, merge) = (launcher.load(fold)?, launcher.load(merge)?);
    // SAFETY: the caller's promise.
    unsafe {
        for (name, grid) in sort(group, &sum, sm_count) {
            launcher.launch(name, grid, &sum)?;
        }
        launcher.launch(accumulate, point_grid(sum.runs), &sum)?;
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
        launcher.launch(collect, point_grid(sum.sets * sum.width), &sum)
    }
}
