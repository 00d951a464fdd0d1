//! Uploads of groups of columns, which go through the staging area unless they are pinned.

use provium_core::__private::strips::{NAME, Strip, StripBackend, StripJob};
use provium_core::{Element, Result, Stream};

use super::call::Call;
use crate::pinned::is_pinned;
use crate::queues::{Lines, Rows, copy_lines};
use crate::{Cuda, CudaStream};

#[doc(hidden)]
impl<T: Element> StripBackend<T> for Cuda {
    fn run_strips(&self, stream: &CudaStream, job: StripJob<'_, T>) -> Result<()> {
        let call = Call::new(NAME, self, stream)?;
        let (strips, arrived) = job.into_parts(call.owners())?;
        let mut copies = Vec::new();
        let mut sources = Vec::new();
        let mut targets = Vec::new();
        for Strip { source, columns, target } in strips {
            let rows = Rows {
                bytes: source.into_slice().into_bytes().into_host()?,
                stride: source.columns() * size_of::<T>(),
                start: columns.start * size_of::<T>(),
                width: columns.len() * size_of::<T>(),
            };
            copies.push((rows, target.region()));
            sources.push(source.into_slice().region());
            targets.push(target);
        }
        let Some((gpu, queue)) = stream.live() else {
            return targets
                .into_iter()
                .enumerate()
                .try_for_each(|(index, all)| arrived(index, all));
        };
        let is_gathered = |index: usize| {
            copies[index].0.width < copies[index].0.stride && !is_pinned(sources[index])
        };
        let indices: Vec<_> = (0..copies.len()).collect();
        for run in indices.chunk_by(|&a, &b| is_gathered(a) && is_gathered(b)) {
            let first = run[0];
            let (rows, target) = copies[first];
            // SAFETY, for each block below: the job's targets are this device's, large enough, and
            // exclusively borrowed. Each is lent out only after its copy has been queued.
            if is_gathered(first) {
                let queued =
                    &mut |index: usize| arrived(first + index, targets[first + index].reborrow());
                // SAFETY: see above.
                unsafe { gpu.staging.upload_rows(queue, &copies[first..][..run.len()], queued) }?;
            } else if rows.width < rows.stride {
                let from = Lines { region: sources[first], start: rows.start, pitch: rows.stride };
                let to = Lines { region: target, start: 0, pitch: rows.width };
                // SAFETY: see above.
                unsafe {
                    copy_lines(queue, [from, to], rows.width, rows.bytes.len() / rows.stride)
                }?;
                arrived(first, targets[first].reborrow())?;
            } else {
                let mut whole = targets[first].reborrow();
                stream
                    .copy(rows.bytes, whole.reborrow().into_bytes().slice(..rows.bytes.len())?)?;
                arrived(first, whole)?;
            }
        }
        Ok(())
    }
}
