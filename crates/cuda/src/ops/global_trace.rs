//! The trace of SP1's Global chip: find each event's point, scan the points, and write the rows.

use provium_core::__private::global_trace::Job;
use provium_core::{Prefix, Result, SepticPoint, Sum};
use provium_kernels::sp1::{self, LIFT_SHARED_BYTES, LIFT_THREADS, ROW_THREADS};

use super::call::{Call, Use};
use super::scan::Scanner;
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};

/// The blocks of [`sp1::LIFT`] that fill an SM. Each runs until no event is left.
const LIFT_BLOCKS: u32 = 5;

impl Cuda {
    /// For `provium-sp1`: queues a trace, and writes every cell and the summary.
    ///
    /// # Errors
    ///
    /// An operand or the stream belongs to another backend, memory ran out, or the device failed.
    ///
    /// # Safety
    ///
    /// The operands must be as [`Job`] says.
    #[doc(hidden)]
    pub unsafe fn run_global_trace(&self, stream: &CudaStream, job: Job<'_>) -> Result<()> {
        let call = Call::new("global trace", self, stream)?;
        let Job { chip, events, height, trace, points, summary } = job;
        [events.region(), trace.region(), points.region(), summary.region()]
            .iter()
            .try_for_each(|operand| operand.check_owner(call.name, call.owners()))?;
        let scanner = Scanner::new::<SepticPoint, Sum>(call, points.len())?;
        let count = points.len() - 1;
        let lift_blocks =
            count.div_ceil(LIFT_THREADS as usize).clamp(1, call.busy_blocks(LIFT_BLOCKS));
        let lift_grid = Grid::new(lift_blocks, LIFT_THREADS, LIFT_SHARED_BYTES);
        let row_grid = Grid::covering(height, ROW_THREADS);
        let count = count as u32;
        let height = height as u32;
        let uses = [
            Use::read(events),
            Use::write(trace),
            Use::write(points),
            Use::update(summary),
            scanner.scratch(),
        ];
        call.submit(uses, |launcher, [events, trace, points, summary, scratch]| {
            let argument =
                sp1::GlobalTrace { events, trace, points, summary, count, height, chip: *chip };
            // SAFETY: the caller's promise gives the operands their sizes. `lift` writes every point.
            unsafe {
                launcher.launch(sp1::LIFT, lift_grid, &argument)?;
                scanner.launch(launcher, Prefix::Inclusive, [points, points, scratch])?;
                launcher.launch(sp1::ROWS, row_grid, &argument)
            }
        })?;
        // The summary is fetched next.
        call.mark()
    }
}
