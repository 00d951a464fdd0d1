//! Fetches the rows and digests of many trees with one upload, one launch and one download.

use provium_core::hal::Gather;
use provium_core::{Poseidon2Field, Result, Slice, Stream};
use provium_kernels::merkle::{self as kernel, THREADS};

use crate::kernels::Grid;
use crate::ops::call::{Call, is_on_host};
use crate::ops::fields;

pub(super) fn gather<F: Poseidon2Field>(call: Call<'_>, step: Gather<'_, F>) -> Result<()> {
    let Gather { sources, runs, output, capacity, .. } = step;
    let mut operands: Vec<_> = sources.iter().map(Slice::region).collect();
    let upload = |source: &Slice<'_, F>| {
        is_on_host(source.region()).then(|| call.upload(source.into_bytes(), &operands)).transpose()
    };
    let uploads = sources.iter().map(upload).collect::<Result<Vec<_>>>()?;
    for (operand, upload) in operands.iter_mut().zip(&uploads) {
        *operand = upload.as_ref().map_or(*operand, |upload| Slice::from(upload).region());
    }

    // SAFETY: of each, only the start that is written below is read.
    let (mut table, mut result) = unsafe {
        let table = call.scratch::<kernel::Run>(capacity.0, "queries", &operands)?;
        (table, call.scratch::<F>(capacity.1, "opened rows", &operands)?)
    };
    let target = result.slice_mut(..output.len())?.region();
    let bytes = |elements: usize| (elements * size_of::<F>()) as u64;
    let mut next = target.address();
    let entries = runs.iter().map(|run| {
        let from = operands[run.source].address() + bytes(run.start);
        let to = next;
        next += bytes(run.len);
        [from, run.stride as u64, to, run.len as u64]
    });
    call.stream.copy(&entries.collect::<Vec<_>>(), table.slice_mut(..runs.len())?)?;

    let table = table.slice(..runs.len())?.region();
    operands.extend([table, target]);
    let argument = kernel::Gather { runs: table.address(), count: runs.len() as u64 };
    let name = kernel::GATHER.of(fields::name::<F>()).numbered(F::POSEIDON2_WIDTHS[0] as u32);
    let grid = Grid::covering(32 * runs.len(), THREADS);
    // SAFETY: each run lies within its source, together they fill the target, and nobody else can
    // write the table.
    call.queue(&operands, &|launcher| unsafe { launcher.launch(name, grid, &argument) })?;
    call.stream.copy(result.slice(..output.len())?, output)
}
