//! Sparse products on the CPU: the workers share the runs of each level.

use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::__private::{SparseJob, SparseRun, SparseTerm};
use crate::{NttField, Result, SliceMut, SparseBackend, Stream};

/// The fewest runs that are worth a task.
const MIN_RUNS: usize = 1 << 9;

impl<F: NttField> SparseBackend<F> for Cpu {
    fn run_sparse(&self, stream: &CpuStream, job: SparseJob<'_, F>) -> Result<()> {
        let state = self.state();
        let (matrix, input, output) = job.into_parts(&state.lineage)?;
        let mut sums = stream.zeros_with_label(matrix.partial_sums(), "row sums")?;
        if input.region().is_secret() || output.region().is_secret() {
            sums.wipe_on_drop();
        }
        if state.is_dry {
            return Ok(());
        }
        let (terms, coefficients) = (matrix.terms.into_host()?, matrix.coefficients.into_host()?);
        let (runs, input) = (matrix.runs.into_host()?, input.into_host()?);
        // The sums so far belong to the runs so far.
        let level = |sums: &[F], target: &mut [F]| {
            let work = target.par_iter_mut().zip(&runs[sums.len()..]).with_min_len(MIN_RUNS);
            work.for_each(|(slot, run)| *slot = evaluate(run, terms, coefficients, input, sums));
        };
        let (sums, mut done) = (SliceMut::from(&mut sums).into_host()?, 0);
        for &count in matrix.levels {
            let (earlier, rest) = sums.split_at_mut(done);
            level(earlier, &mut rest[..count]);
            done += count;
        }
        level(sums, output.into_host()?);
        Ok(())
    }
}

fn evaluate<F: NttField>(
    run: &SparseRun,
    terms: &[SparseTerm],
    coefficients: &[F],
    input: &[F],
    sums: &[F],
) -> F {
    let range = run.first as usize..(run.first + run.len) as usize;
    if run.adds_sums == 1 {
        return sums[range].iter().fold(F::zero(), |total, &sum| total + sum);
    }
    let mut next = run.coefficient as usize;
    terms[range].iter().fold(F::zero(), |total, term| {
        let value = input[term.column()];
        match term.kind() {
            SparseTerm::PLUS => total + value,
            SparseTerm::MINUS => total - value,
            _ => {
                next += 1;
                total + value * coefficients[next - 1]
            }
        }
    })
}
