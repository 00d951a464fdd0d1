//! The trace of SP1's Global chip: find each event's point, scan the points, and write the rows.

use provium_core::__private::global_trace::{Chip, Job};
use provium_core::{Prefix, Result, SepticPoint, SliceMut, Sum};
use provium_kernels::sp1::{self, JOB_BYTES, LIFT_SHARED_BYTES, LIFT_THREADS, ROW_THREADS};

use super::operands::check_stream;
use super::scan::Plan;
use crate::kernels::{Grid, KernelName};
use crate::{Cuda, CudaStream};

const _: () = assert!(size_of::<sp1::Job<Chip>>() == JOB_BYTES);

/// The blocks of `global_lift` that fill a multiprocessor. Each runs until no event is left.
const LIFT_BLOCKS: u32 = 5;

impl Cuda {
    /// For `provium-sp1`: queues a trace, and writes every cell and the summary.
    ///
    /// # Safety
    ///
    /// The operands must be as [`Job`] says.
    #[doc(hidden)]
    pub unsafe fn run_global_trace(&self, stream: &CudaStream, job: Job<'_>) -> Result<()> {
        const NAME: &str = "global trace";
        check_stream(NAME, self, stream)?;
        let (scan, mut scratch) = Plan::new::<SepticPoint, Sum>(self, job.points.len())?;
        let operands = [
            job.events.region(),
            job.trace.region(),
            job.points.region(),
            job.summary.region(),
            SliceMut::from(&mut scratch).region(),
        ];
        operands
            .iter()
            .try_for_each(|operand| operand.check_owner(NAME, &self.context().lineage))?;
        let Some((card, queue)) = stream.live() else { return Ok(()) };

        let fatbin = "sp1_global_trace";
        let get =
            |stem| card.kernels.get(KernelName { fatbin, prefix: "global_", stem, number: None });
        let (lift, rows, scan_kernels) = (get("lift")?, get("rows")?, scan.kernels(card)?);
        let [events, trace, points, summary, _] = operands.map(|operand| operand.address());
        let (count, height) = (job.points.len() as u32 - 1, job.height as u32);
        let argument = sp1::Job { events, trace, points, summary, count, height, chip: *job.chip };
        let lift_blocks =
            count.div_ceil(LIFT_THREADS).min(LIFT_BLOCKS * self.info().multiprocessors);
        let lift_grid = Grid {
            blocks: (lift_blocks.max(1), 1),
            threads: LIFT_THREADS,
            shared_bytes: LIFT_SHARED_BYTES,
        };
        let row_grid = Grid {
            blocks: (height.div_ceil(ROW_THREADS), 1),
            threads: ROW_THREADS,
            shared_bytes: 0,
        };
        let tick = queue.submit(NAME, &operands, |bound| {
            let stream = &queue.stream;
            // SAFETY: the caller's promise gives the operands their sizes, and `submit` orders them.
            unsafe {
                lift.launch(bound, stream, lift_grid, &argument)?;
                scan.launch(scan_kernels, bound, stream, Prefix::Inclusive, points, points)?;
                rows.launch(bound, stream, row_grid, &argument)
            }
        })?;
        // The summary can then be fetched without waiting for what is queued next.
        queue.mark(tick)
    }
}
