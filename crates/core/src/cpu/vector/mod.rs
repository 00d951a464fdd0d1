//! Field vectors on the CPU. Workers share the chunks of a vector.

mod arithmetic;
mod integers;
mod permutation;
mod polynomials;
mod sort;

use integers::Integers;
use rayon::prelude::*;

use super::concrete::with_concrete_field;
use super::inversion::invert_all;
use super::{Cpu, CpuStream};
use crate::hal::{VectorJob, VectorTask};
use crate::{NttField, Result, Slice, VectorBackend};

/// The elements that a worker takes at a time.
const CHUNK: usize = 1 << 11;

impl<F: NttField> VectorBackend<F> for Cpu {
    fn run_vector(&self, _stream: &CpuStream, job: VectorJob<'_, F>) -> Result<()> {
        let task = job.into_parts(&self.state().lineage)?;
        if self.state().is_dry {
            return Ok(());
        }
        with_concrete_field!(run, task: VectorTask<F>)
    }
}

fn run<'a, F: Integers>(task: VectorTask<'a, F>) -> Result<()> {
    let host = |input: Option<Slice<'a, F>>| input.map(Slice::into_host).transpose();
    match task {
        VectorTask::Map { formula, output } => arithmetic::map(&formula, output.into_host()?)?,
        VectorTask::Invert { input, output } => {
            for_each_chunk(host(input)?, output.into_host()?, |_, chunk| invert_all(chunk));
        }
        VectorTask::Powers { first, ratio, output } => {
            polynomials::with_powers(first, ratio, None, output.into_host()?, |_, power| power);
        }
        VectorTask::MulPowers { first, ratio, input, output } => {
            polynomials::with_powers(first, ratio, host(input)?, output.into_host()?, F::mul);
        }
        VectorTask::Reduce { reduction, input, output } => {
            output.into_host()?[0] = polynomials::reduce(reduction, input.into_host()?)?;
        }
        VectorTask::Divide { point, input, output } => {
            polynomials::divide(point, host(input)?, output.into_host()?);
        }
        VectorTask::Gather { input, indices, output } => {
            let input = input.into_host()?;
            let indices = indices.into_host()?;
            let element = |at: usize| input.get(indices[at] as usize).copied().unwrap_or(F::zero());
            tabulate(output.into_host()?, |at| element(at).canonical());
        }
        VectorTask::Scatter { input, stride, output } => {
            let places = output.into_host()?.par_chunks_mut(stride).zip(input.into_host()?);
            places.with_min_len(CHUNK).for_each(|(place, value)| place[0] = value.canonical());
        }
        VectorTask::UnpackBits { bits, output } => {
            let bits = bits.into_host()?;
            let values = [F::zero(), F::one()];
            tabulate(output.into_host()?, |at| values[usize::from(bits[at / 8] >> (at % 8) & 1)]);
        }
        VectorTask::FromIntegers { input, output } => {
            let input = input.into_host()?;
            tabulate(output.into_host()?, |at| F::from_integer(input[at]));
        }
        VectorTask::ToIntegers { input, output } => {
            let input = input.into_host()?;
            tabulate(output.into_host()?, |at| input[at].to_integer());
        }
    }
    Ok(())
}

/// Calls `work` with the start of each chunk of `output`, and the chunk, after copying any input to it.
fn for_each_chunk<T: Copy + Send + Sync>(
    input: Option<&[T]>,
    output: &mut [T],
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    // Rayon's part is compiled once for each `T`, and not for each closure.
    fn share<T: Send>(output: &mut [T], work: &(dyn Fn(usize, &mut [T]) + Sync)) {
        output.par_chunks_mut(CHUNK).enumerate().for_each(|(at, chunk)| work(at * CHUNK, chunk));
    }
    share(output, &|start, chunk| {
        if let Some(input) = input {
            chunk.copy_from_slice(&input[start..][..chunk.len()]);
        }
        work(start, chunk);
    });
}

/// Sets each element of `output` to the `value` of its index.
fn tabulate<T: Copy + Send + Sync>(output: &mut [T], value: impl Fn(usize) -> T + Sync) {
    for_each_chunk(None, output, |start, chunk| {
        (start..).zip(chunk).for_each(|(index, slot)| *slot = value(index));
    });
}
