//! Sparse products on the GPU: a launch for each level of runs.

use provium_core::__private::{SparseJob, SparseParts, SparseRun};
use provium_core::{NttField, Result, SparseBackend};
use provium_kernels::sparse::{Level, MULTIPLY_SPARSE, THREADS};

use super::call::{Call, Use};
use super::fields;
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};

impl<F: NttField> SparseBackend<F> for Cuda {
    fn run_sparse(&self, stream: &CudaStream, job: SparseJob<'_, F>) -> Result<()> {
        let call = Call::new("multiply_sparse", self, stream)?;
        let (matrix, input, output) = job.into_parts(call.owners())?;
        let SparseParts { runs, terms, coefficients, levels, .. } = matrix;
        let name = MULTIPLY_SPARSE.of(fields::name::<F>());
        let rows = output.len();
        // A matrix has at most 2^31 terms and 2^30 columns.
        let counts = [terms.len(), coefficients.len(), input.len()].map(|count| count as u32);
        let uses = [
            Use::read(runs),
            Use::read(terms),
            Use::read(coefficients),
            Use::read(input),
            Use::Scratch(matrix.partial_sums() * size_of::<F>()),
            Use::write(output),
        ];
        call.submit(uses, |launcher, [runs, terms, coefficients, input, sums, output]| {
            let kernel = launcher.load(name)?;
            let mut done = 0;
            let [term_count, coefficient_count, input_count] = counts;
            for (index, &count) in levels.iter().chain([&rows]).enumerate() {
                let next_sum = sums + (done * size_of::<F>()) as u64;
                let level = Level {
                    runs: runs + (done * size_of::<SparseRun>()) as u64,
                    count: count as u64,
                    target: if index < levels.len() { next_sum } else { output },
                    terms,
                    coefficients,
                    input,
                    sums,
                    term_count,
                    coefficient_count,
                    input_count,
                    sum_count: done as u32,
                };
                // SAFETY: there is a run for each partial sum and row, and the kernel checks their
                // indices against the counts. The last level writes every row.
                unsafe { launcher.launch_loaded(kernel, Grid::covering(count, THREADS), &level) }?;
                done += count;
            }
            Ok(())
        })
    }
}
