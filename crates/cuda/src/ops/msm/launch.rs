//! The launches of one chunk. `kernels/cuda/msm` describes each stage.

use provium_core::Result;
use provium_kernels::msm::{
    ENTRIES_PER_THREAD, POINT_THREADS, SORT_THREADS, Sum, TILE, Table, count_shared_bytes,
    scatter_shared_bytes,
};

use super::plan::Group;
use crate::context::Card;
use crate::driver::{Bound, RawStream};
use crate::kernels::{Grid, Kernel, KernelName, Start};

/// The blocks of `count_bins` for each multiprocessor.
const COUNTING_BLOCKS: u32 = 4;

/// The kernels of one group.
#[derive(Clone, Copy)]
pub(super) struct Kernels {
    prepare: Kernel,
    /// Counting, laying out and scattering, for bins and then for buckets.
    sort: [Kernel; 6],
    accumulate: Kernel,
    fold: Kernel,
    merge: Kernel,
    collect: Kernel,
}

fn point_grid(threads: u32) -> Grid {
    Grid { blocks: (threads.div_ceil(POINT_THREADS), 1), threads: POINT_THREADS, shared_bytes: 0 }
}

impl Kernels {
    pub fn load(card: &Card, group: Group) -> Result<Self> {
        let get = |fatbin, prefix, stem| {
            card.kernels.get(KernelName { fatbin, prefix, stem, number: None })
        };
        let points = |stem| get(group.fatbin, group.prefix, stem);
        let sort = |prefix, stem| get("msm_sort", prefix, stem);
        Ok(Self {
            prepare: points("_prepare")?,
            sort: [
                sort(group.scalar_prefix, "count_bins")?,
                sort("msm_", "lay_out_bins")?,
                sort(group.scalar_prefix, "scatter_bins")?,
                sort("msm_", "count_buckets")?,
                sort("msm_", "lay_out_buckets")?,
                sort("msm_", "scatter_buckets")?,
            ],
            accumulate: points("_accumulate")?,
            fold: points("_fold")?,
            merge: points("_merge")?,
            collect: points("_collect")?,
        })
    }

    /// # Safety
    ///
    /// `table` must have at least one base, and work on `stream` must have the right to read its
    /// first copy and to write the rest.
    pub unsafe fn prepare(
        &self,
        bound: &Bound<'_>,
        stream: &RawStream,
        table: &Table,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.prepare.launch(bound, stream, point_grid(table.len), table) }
    }

    /// # Safety
    ///
    /// `sum` must come from a plan, with operands of its length and scratch memory that is zeroed
    /// as it asks. Work on `stream` must have the right to use them all.
    pub unsafe fn sum(
        &self,
        bound: &Bound<'_>,
        stream: &RawStream,
        sum: Sum,
        multiprocessors: u32,
    ) -> Result<()> {
        // The first kernel reads the flags through the read-only cache, so it must start in turn.
        let mut start = Start::InTurn;
        let mut launch = |kernel: Kernel, grid, step| {
            let start = std::mem::replace(&mut start, Start::Early);
            // SAFETY: the caller's promise, and each kernel first follows the one before it.
            unsafe { kernel.launch_at(start, bound, stream, grid, &Sum { step, ..sum }) }
        };
        let (bins, buckets) = (sum.bins, 1 << sum.log_bin_buckets);
        let scalars = (sum.len.div_ceil(SORT_THREADS), sum.windows.div_ceil(ENTRIES_PER_THREAD));
        let counters = (scalars.0.min(COUNTING_BLOCKS * multiprocessors), scalars.1);
        let tiles = (sum.len * sum.windows / TILE + bins, 1);
        let sort = [
            (counters, count_shared_bytes(bins)),
            ((1, 1), count_shared_bytes(0)),
            (scalars, scatter_shared_bytes(bins)),
            (tiles, count_shared_bytes(buckets)),
            ((bins, 1), count_shared_bytes(0)),
            (tiles, scatter_shared_bytes(buckets)),
        ];
        for (kernel, (blocks, shared_bytes)) in self.sort.into_iter().zip(sort) {
            launch(kernel, Grid { blocks, threads: SORT_THREADS, shared_bytes }, 0)?;
        }
        launch(self.accumulate, point_grid(sum.runs), 0)?;
        for step in (0..u32::BITS).map(|log| 1 << log).take_while(|&step| step < sum.runs) {
            launch(self.fold, point_grid(sum.runs.div_ceil(step)), step)?;
        }
        for step in 0..sum.width - 1 {
            let pairs = sum.sets << (sum.width - 2 - step);
            launch(self.merge, point_grid(pairs * (step + 1)), step)?;
        }
        launch(self.collect, point_grid(sum.sets * sum.width), 0)
    }
}
