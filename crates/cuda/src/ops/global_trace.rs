//! The trace of SP1's Global chip: find each event's point, scan the points, and write the rows.

use provium_core::__private::global_trace::{
    GlobalTraceBackend, GlobalTraceJob, GlobalTraceOperands, NAME,
};
use provium_core::{Prefix, Result, SepticPoint, Sum};
use provium_kernels::sp1::{self, LIFT_SHARED_BYTES, LIFT_THREADS, ROW_THREADS};

use super::call::{Call, Use};
use super::scan::Scanner;
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};

/// The blocks of [`sp1::LIFT`] that fill an SM. Each runs until no event is left.
const LIFT_BLOCKS: u32 = 5;

impl GlobalTraceBackend for Cuda {
    fn run_global_trace(&self, stream: &CudaStream, job: GlobalTraceJob<'_>) -> Result<()> {
        let call = Call::new(NAME, self, stream)?;
        let GlobalTraceOperands { chip, events, height, trace, points, summary } =
            job.into_parts(call.owners())?;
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
            // SAFETY: the job's operands have the sizes that the kernels need. `lift` writes every point.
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
