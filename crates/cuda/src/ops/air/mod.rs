//! Programs on the card. `kernels/cuda/air/interpreter.cuh` describes the method.

mod link;

use provium_core::__private::air::{self, Job, NAME, SUM_BYTES};
use provium_core::{Backend, Buffer, NttField, Order, Result, Slice, SliceMut, Stream};
use provium_kernels::air::{self as kernel, Entry, SLOT_BYTES, VECTOR_BYTES};

use super::operands::check_stream;
use crate::driver::Bound;
use crate::kernels::{Grid, KernelName};
use crate::{Cuda, CudaStream};
use link::Linker;

const _: () = assert!(air::MAX_PARTS == kernel::MAX_PARTS && air::MAX_BATCH == kernel::MAX_BATCH);
const _: () = assert!(air::MAX_SLOTS < kernel::IMMEDIATE as usize && SUM_BYTES == VECTOR_BYTES);

impl Cuda {
    /// For `provium-plonky3`: queues a program.
    ///
    /// # Errors
    ///
    /// An operand is not a column-major one of this device, memory ran out, or the device failed.
    #[doc(hidden)]
    pub fn run_program<F: NttField>(&self, stream: &CudaStream, job: Job<'_, F>) -> Result<()> {
        check_stream(NAME, self, stream)?;
        job.check_owner(&self.context().lineage)?;
        job.check_resident()?;
        let mut regions: Vec<_> = job.regions().collect();
        let (program, operands) = job.into_parts();
        let (rows, warps) = (operands.rows, program.parts().len());
        let log_rows = rows.log_cycle + rows.log_cycles;
        let slots = program.slots().max(program.sum_columns::<F>());
        let shared_bytes = warps * kernel::shared_bytes(slots);
        let mut blocks = (size_of::<F>() << log_rows).div_ceil(SLOT_BYTES);
        if program.spills() > 0 {
            // Only as many as run at once, since each needs memory.
            let each = (self.info().shared_memory_per_block / shared_bytes).max(1);
            blocks = blocks.min(self.busy_blocks(each as u32) as usize);
        }
        let spill_bytes = program.spills() * SLOT_BYTES;
        // SAFETY: only the kernel touches it, and a program loads only what it has spilled.
        let mut spills: Buffer<u128> = unsafe {
            Buffer::uninit(self.allocator(), blocks * warps * spill_bytes / 16, "spilled values")
        }?;
        // SAFETY: the copy below writes every entry before the kernel is queued.
        let mut code: Buffer<u128> =
            unsafe { Buffer::uninit(self.allocator(), link::len(program), "program") }?;
        let Some((card, queue)) = stream.live() else { return Ok(()) };

        let spills = SliceMut::from(&mut spills).region();
        let linker = Linker::new(program, &operands, spills.address());
        let (entries, starts) = linker.link();
        stream.copy(Slice::from(&entries).into_bytes(), SliceMut::from(&mut code).into_bytes())?;
        let code = Slice::from(&code).region();
        let argument = kernel::Job {
            parts: starts.map(|start| code.address() + (start * size_of::<Entry>()) as u64),
            output: operands.output.region().address(),
            columns: program.columns::<F>() as u32,
            has_sum: (program.sum_columns::<F>() > 0).into(),
            log_cycle: rows.log_cycle,
            log_rows,
            is_reversed: (rows.order == Order::BitReversed).into(),
            slots: slots as u32,
            spill_bytes: spill_bytes as u64,
        };
        let (threads, shared_bytes) = (32 * warps as u32, shared_bytes as u32);
        let grid = Grid { blocks: (blocks as u32, 1), threads, shared_bytes };
        let name = KernelName { fatbin: "air_fields", prefix: "air_", stem: F::NAME, number: None };
        let kernel = card.kernels.get(name)?;
        regions.extend([spills, code]);
        // SAFETY: the job holds every cell that the program names, the buffers above hold its
        // entries and spills, and `submit` orders them all.
        let launch =
            |bound: &Bound<'_>| unsafe { kernel.launch(bound, &queue.stream, grid, &argument) };
        queue.submit(NAME, &regions, launch).map(drop)
    }
}
