//! Programs on the GPU. `kernels/cuda/air/interpreter.cuh` describes the method.

mod link;

use provium_core::__private::ExtensionField;
use provium_core::__private::air::{self, AirBackend, AirJob, AirOperands, NAME, SourceMatrix};
use provium_core::{Error, MatrixLayout, Order, Result, SliceMut};
use provium_kernels::LEAST_SHARED_BYTES;
use provium_kernels::air::{
    self as kernel, Instruction, ProgramRun, SLOT_BYTES, VECTOR_BYTES, WARPS,
};

use super::call::{Call, is_on_host};
use super::fields;
use super::jobs::Parcel;
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};

const _: () = assert!(air::MAX_BATCH == kernel::MAX_BATCH);
const _: () = assert!(air::MAX_SLOTS < kernel::IMMEDIATE as usize);
const _: () = assert!(WARPS * kernel::shared_bytes(air::MAX_SLOTS) <= LEAST_SHARED_BYTES as usize);

/// The kernel's registers let an SM hold no more blocks than this.
const RESIDENT_BLOCKS: u32 = 4;

/// A table with more warps than this gains nothing from them.
const BUSY_WARPS: usize = 1 << 13;

/// A block that has memory for spills takes the place of up to so many. Then it ends, so that other
/// streams' blocks get their turn.
const MAX_REPEATS: usize = 32;

#[doc(hidden)]
impl<E: ExtensionField> AirBackend<E> for Cuda {
    fn run_air(&self, stream: &CudaStream, job: AirJob<'_, E>) -> Result<()> {
        let call = Call::new(NAME, self, stream)?;
        let runs = job.into_parts(call.owners())?;
        let mut regions: Vec<_> = runs.iter().flat_map(AirOperands::regions).collect();
        let mut matrices =
            runs.iter().flat_map(|run| &run.sources).flat_map(SourceMatrix::matrices);
        if regions.iter().copied().any(is_on_host)
            || matrices.any(|matrix| matrix.layout() == MatrixLayout::RowMajor)
        {
            let message = format!("{NAME}: the operands must be column-major, on the device");
            return Err(Error::invalid(message));
        }
        let programs = || runs.iter().map(|run| run.program);
        let slots = programs().map(|it| it.slots().max(it.sum_columns::<E>())).max().unwrap_or(0);
        let spill_bytes = programs().map(|it| it.spills() * SLOT_BYTES).max().unwrap_or(0);
        let all_blocks: usize = runs.iter().map(blocks).sum();
        let (at_once, per_launch) = match call.busy_blocks(RESIDENT_BLOCKS) {
            resident if spill_bytes > 0 => (all_blocks.min(resident), resident * MAX_REPEATS),
            _ => (all_blocks, all_blocks),
        };
        let spill_len = at_once * WARPS * spill_bytes / VECTOR_BYTES;
        // SAFETY: only the kernel touches it, and a program loads only what it has spilled.
        let mut spills = unsafe { call.scratch::<u128>(spill_len, "spilled values", &regions) }?;
        let of_run = |run: &AirOperands<'_, E>| {
            Parcel::room_for::<Instruction>(link::len::<E>(run.program))
                + Parcel::room_for::<u64>(warps_per_tile(run))
        };
        let room = runs.iter().map(of_run).sum::<usize>();
        let room = room + Parcel::room_for_jobs::<ProgramRun>(runs.len());
        let mut parcel = Parcel::new(call, room, &regions)?;
        if call.is_dry_run() || runs.is_empty() {
            return Ok(());
        }

        let spills = SliceMut::from(&mut spills).region();
        let mut entries = Vec::new();
        let add = |run| {
            let starts = link::link(run, parts_per_warp(run), spills.address(), &mut entries);
            (add_run(&mut parcel, run, &entries, starts), blocks(run))
        };
        let jobs: Vec<_> = runs.iter().map(add).collect();
        let jobs = parcel.jobs(jobs)?;
        regions.extend([spills, parcel.send(call)?]);
        let name = fields::of_extension::<E, _>(kernel::RUN_PROGRAM);
        let shared_bytes = (WARPS * kernel::shared_bytes(slots)) as u32;
        call.queue(&regions, &|launcher| {
            (0..all_blocks).step_by(per_launch).try_for_each(|first| {
                let end = all_blocks.min(first + per_launch);
                let argument = kernel::ProgramRuns {
                    jobs,
                    first_block: first as u32,
                    end_block: end as u32,
                    slots: slots as u32,
                    spill_bytes: spill_bytes as u32,
                };
                let grid = Grid::new(at_once.min(end - first), 32 * WARPS as u32, shared_bytes);
                // SAFETY: the job holds every cell that its programs name, and the buffers above hold
                // their entries and each block's spills.
                unsafe { launcher.launch(name, grid, &argument) }
            })
        })
    }
}

fn tiles<E: ExtensionField>(run: &AirOperands<'_, E>) -> usize {
    (size_of::<E::Base>() << run.cosets.log_rows()).div_ceil(SLOT_BYTES)
}

/// The consecutive parts that one warp runs. A tall table fills the GPU with few warps for each tile, whose
/// sums then meet within one block.
fn parts_per_warp<E: ExtensionField>(run: &AirOperands<'_, E>) -> usize {
    run.program.parts().len().div_ceil((BUSY_WARPS / tiles(run)).max(WARPS))
}

/// With idle ones, up to a divisor or a multiple of a block's.
fn warps_per_tile<E: ExtensionField>(run: &AirOperands<'_, E>) -> usize {
    match run.program.parts().len().div_ceil(parts_per_warp(run)) {
        warps @ ..=WARPS => warps.next_power_of_two(),
        warps => warps.next_multiple_of(WARPS),
    }
}

fn blocks<E: ExtensionField>(run: &AirOperands<'_, E>) -> usize {
    (tiles(run) * warps_per_tile(run)).div_ceil(WARPS)
}

/// Adds the bytecode of `run` to `parcel`.
fn add_run<E: ExtensionField>(
    parcel: &mut Parcel,
    run: &AirOperands<'_, E>,
    entries: &[Instruction],
    starts: Vec<usize>,
) -> ProgramRun {
    let AirOperands { program, cosets, .. } = *run;
    let warps = warps_per_tile(run);
    let code = parcel.add(entries);
    // An idle warp takes the end of the last part.
    let idle = entries.len() - kernel::WINDOW - 1;
    let starts = starts.into_iter().chain(std::iter::repeat(idle)).take(warps);
    let parts: Vec<_> =
        starts.map(|start| code + (start * size_of::<Instruction>()) as u64).collect();
    ProgramRun {
        parts: parcel.add(&parts),
        output: run.output.region().address(),
        columns: program.columns::<E>() as u32,
        has_sum: (program.sum_columns::<E>() > 0).into(),
        log_coset: cosets.log_size,
        log_rows: cosets.log_rows(),
        is_reversed: (cosets.order == Order::BitReversed).into(),
        log_warps: warps.min(WARPS).ilog2(),
        blocks_per_tile: warps.div_ceil(WARPS) as u32,
        unused: 0,
    }
}
