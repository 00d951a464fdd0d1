//! Programs on the GPU. `kernels/cuda/air/interpreter.cuh` describes the method.

mod link;

use provium_core::__private::ExtensionField;
use provium_core::__private::air::{self, AirBackend, AirJob, NAME};
use provium_core::{Error, MatrixLayout, Order, Result, Slice, SliceMut, Stream};
use provium_kernels::LEAST_SHARED_BYTES;
use provium_kernels::air::{self as kernel, Entry, SLOT_BYTES, VECTOR_BYTES};

use super::call::{Call, is_on_host};
use super::fields;
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};
use link::Linker;

const _: () = assert!(air::MAX_PARTS == kernel::MAX_PARTS && air::MAX_BATCH == kernel::MAX_BATCH);
const _: () = assert!(air::MAX_SLOTS < kernel::IMMEDIATE as usize);
const _: () =
    assert!(air::MAX_PARTS * kernel::shared_bytes(air::MAX_SLOTS) <= LEAST_SHARED_BYTES as usize);

/// No SM holds more blocks than this, however small they are.
const MAX_RESIDENT_BLOCKS: usize = 32;

#[doc(hidden)]
impl<E: ExtensionField> AirBackend<E> for Cuda {
    fn run_air(&self, stream: &CudaStream, job: AirJob<'_, E>) -> Result<()> {
        let call = Call::new(NAME, self, stream)?;
        let (program, operands) = job.into_parts(call.owners())?;
        let mut regions: Vec<_> = operands.regions().collect();
        let mut layouts = operands.sources.iter().map(|source| source.matrix.layout());
        if regions.iter().copied().any(is_on_host) || layouts.any(|it| it == MatrixLayout::RowMajor)
        {
            let message = format!("{NAME}: the operands must be column-major, on the device");
            return Err(Error::invalid(message));
        }
        let cosets = operands.cosets;
        let log_rows = cosets.log_rows();
        let warps = program.parts().len();
        let slots = program.slots().max(program.sum_columns::<E>());
        let shared_bytes = warps * kernel::shared_bytes(slots);
        let mut blocks = (size_of::<E::Base>() << log_rows).div_ceil(SLOT_BYTES);
        if program.spills() > 0 {
            // Only as many as run at once, since each needs memory.
            let each =
                (self.info().shared_memory_per_block / shared_bytes).clamp(1, MAX_RESIDENT_BLOCKS);
            blocks = blocks.min(call.busy_blocks(each as u32));
        }
        let spill_bytes = program.spills() * SLOT_BYTES;
        let spill_len = blocks * warps * spill_bytes / VECTOR_BYTES;
        // SAFETY: only the kernel touches it, and a program loads only what it has spilled.
        let mut spills = unsafe { call.scratch::<u128>(spill_len, "spilled values", &regions) }?;
        // SAFETY: the copy below writes every entry before the kernel is queued.
        let mut code =
            unsafe { call.scratch::<u128>(link::len::<E>(program), "program", &regions) }?;
        if call.is_dry_run() {
            return Ok(());
        }

        let spills = SliceMut::from(&mut spills).region();
        let linker = Linker { program, operands: &operands, spills: spills.address() };
        let (entries, starts) = linker.link();
        stream.copy(Slice::from(&entries).into_bytes(), SliceMut::from(&mut code).into_bytes())?;
        let code = Slice::from(&code).region();
        let argument = kernel::ProgramRun {
            parts: starts.map(|start| code.address() + (start * size_of::<Entry>()) as u64),
            output: operands.output.region().address(),
            columns: program.columns::<E>() as u32,
            has_sum: (program.sum_columns::<E>() > 0).into(),
            log_coset: cosets.log_size,
            log_rows,
            is_reversed: (cosets.order == Order::BitReversed).into(),
            slots: slots as u32,
            spill_bytes: spill_bytes as u64,
        };
        let grid = Grid::new(blocks, 32 * warps as u32, shared_bytes as u32);
        let name = fields::of_extension::<E, _>(kernel::RUN_PROGRAM);
        regions.extend([spills, code]);
        // SAFETY: the job holds every cell that the program names, and the buffers above hold its
        // entries and spills.
        call.queue(&regions, &|launcher| unsafe { launcher.launch(name, grid, &argument) })
    }
}
