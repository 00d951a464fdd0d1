//! Sparse products on the card: a launch for each level of runs.

use provium_core::hal::{FieldKind, SparseJob, SparseParts, SparseRun};
use provium_core::{Backend, Buffer, NttField, Result, Slice, SliceMut, SparseBackend};
use provium_kernels::sparse::{Level, THREADS};

use super::operands::{check_stream, with_input, with_output};
use crate::kernels::{Grid, KernelName};
use crate::{Cuda, CudaStream};

const OPERATION: &str = "multiply_sparse";

impl<F: NttField> SparseBackend<F> for Cuda {
    fn run_sparse(&self, stream: &CudaStream, job: SparseJob<'_, F>) -> Result<()> {
        check_stream(OPERATION, self, stream)?;
        let (matrix, input, output) = job.into_parts(&self.context().lineage)?;
        // SAFETY: only the kernels touch it, and they read only what an earlier one wrote.
        let mut sums =
            unsafe { Buffer::uninit(self.allocator(), matrix.partial_sums(), "row sums") }?;
        sums.wipe_on_drop();
        with_input(stream, input, |input| {
            let work = |to: SliceMut<'_, F>| launch(stream, matrix, input, (&mut sums).into(), to);
            // SAFETY: the last level writes every row, and none reads the output.
            unsafe { with_output(stream, output, work) }
        })
    }
}

/// All operands are on the device, and have the lengths that the matrix needs.
fn launch<F: NttField>(
    stream: &CudaStream,
    matrix: SparseParts<'_, F>,
    input: Slice<'_, F>,
    sums: SliceMut<'_, F>,
    output: SliceMut<'_, F>,
) -> Result<()> {
    let Some((card, queue)) = stream.live() else { return Ok(()) };
    let prefix = match F::KIND {
        FieldKind::Bls12_381 => "bls12_381",
        _ => F::NAME,
    };
    let name = KernelName { fatbin: "sparse_product", prefix, stem: "_runs", number: None };
    let kernel = card.kernels.get(name)?;
    let SparseParts { runs, terms, coefficients, levels, .. } = matrix;
    let rows = output.len();
    let operands = [
        runs.region(),
        terms.region(),
        coefficients.region(),
        input.region(),
        sums.region(),
        output.region(),
    ];
    let [runs, terms, coefficients, input, sums, output] = operands.map(|at| at.address());
    let submitted = queue.submit(OPERATION, &operands, |bound| {
        let mut done = 0;
        for (index, &count) in levels.iter().chain([&rows]).enumerate() {
            let next_sum = sums + (done * size_of::<F>()) as u64;
            let target = if index < levels.len() { next_sum } else { output };
            let runs = runs + (done * size_of::<SparseRun>()) as u64;
            let level =
                Level { runs, count: count as u64, target, terms, coefficients, input, sums };
            // More blocks than this need terabytes, and the driver would refuse them.
            let blocks = (count.div_ceil(THREADS as usize).try_into().unwrap_or(u32::MAX), 1);
            let grid = Grid { blocks, threads: THREADS, shared_bytes: 0 };
            // SAFETY: the matrix's indices are within the operands, which `submit` has ordered.
            unsafe { kernel.launch(bound, &queue.stream, grid, &level) }?;
            done += count;
        }
        Ok(())
    });
    submitted.map(drop)
}
