//! Fetches the rows and digests of many trees with one upload, one launch and one download.

use provium_core::hal::{Gather, Space};
use provium_core::{Backend, Buffer, Poseidon2Field, Result, Slice, Stream};
use provium_kernels::merkle as kernel;

use super::{launch, name};
use crate::CudaStream;

pub(super) fn gather<F: Poseidon2Field>(stream: &CudaStream, step: Gather<'_, F>) -> Result<()> {
    let Gather { sources, runs, output, capacity, .. } = step;
    let upload = |&source: &Slice<'_, F>| {
        (source.region().space() == Space::Host).then(|| stream.upload(source)).transpose()
    };
    let uploads = sources.iter().map(upload).collect::<Result<Vec<_>>>()?;
    let resident =
        sources.iter().zip(&uploads).map(|(&own, copy)| copy.as_ref().map_or(own, Into::into));
    let mut operands: Vec<_> = resident.map(|source| source.region()).collect();

    let allocator = stream.backend().allocator();
    // SAFETY: of each, only the start that is written below is read.
    let (mut table, mut result) = unsafe {
        let table = Buffer::<kernel::Run>::uninit(allocator, capacity.0, "queries")?;
        (table, Buffer::<F>::uninit(allocator, capacity.1, "opened rows")?)
    };
    let target = result.slice_mut(..output.len())?.region();
    let bytes = |elements: usize| (elements * size_of::<F>()) as u64;
    let mut next = target.address();
    let entries = runs.iter().map(|run| {
        let (from, to) = (operands[run.source].address() + bytes(run.start), next);
        next += bytes(run.len);
        [from, run.stride as u64, to, run.len as u64]
    });
    stream.copy(&entries.collect::<Vec<_>>(), table.slice_mut(..runs.len())?)?;

    let table = table.slice(..runs.len())?.region();
    operands.extend([table, target]);
    let argument = kernel::Gather { runs: table.address(), count: runs.len() as u64 };
    let name = name::<F>("gather", F::POSEIDON2_WIDTHS[0]);
    // SAFETY: each run lies within its source, together they fill the target, and nobody else can
    // write the table.
    unsafe { launch(stream, name, 32 * runs.len(), &operands, &argument) }?;
    stream.copy(result.slice(..output.len())?, output)
}
