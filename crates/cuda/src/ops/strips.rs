//! Uploads of groups of columns, which go through the staging area unless they are whole matrices.

use provium_core::__private::strips::{NAME, Strip, StripBackend, StripJob};
use provium_core::{Element, Result, Stream};

use super::call::Call;
use crate::queues::Rows;
use crate::{Cuda, CudaStream};

#[doc(hidden)]
impl<T: Element> StripBackend<T> for Cuda {
    fn run_strips(&self, stream: &CudaStream, job: StripJob<'_, T>) -> Result<()> {
        let call = Call::new(NAME, self, stream)?;
        let (strips, arrived) = job.into_parts(call.owners())?;
        let mut copies = Vec::new();
        let mut targets = Vec::new();
        for Strip { source, columns, target } in strips {
            let rows = Rows {
                bytes: source.into_slice().into_bytes().into_host()?,
                stride: source.columns() * size_of::<T>(),
                start: columns.start * size_of::<T>(),
                width: columns.len() * size_of::<T>(),
            };
            copies.push((rows, target.region()));
            targets.push(target);
        }
        // Whole matrices go faster as ordinary copies.
        if copies.iter().all(|(rows, _)| rows.width == rows.stride) {
            for (index, ((rows, _), mut target)) in copies.iter().zip(targets).enumerate() {
                stream
                    .copy(rows.bytes, target.reborrow().into_bytes().slice(..rows.bytes.len())?)?;
                arrived(index, target)?;
            }
            return Ok(());
        }
        let mut arrived = |index: usize| arrived(index, targets[index].reborrow());
        let Some((gpu, queue)) = stream.live() else {
            return (0..copies.len()).try_for_each(arrived);
        };
        // SAFETY: the job's targets are this device's, large enough, and exclusively borrowed. Each is
        // lent out only after its copy has been queued.
        unsafe { gpu.staging.upload_rows(queue, &copies, &mut arrived) }
    }
}
