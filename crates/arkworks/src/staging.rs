//! Takes an assignment to the device through memory that is wiped before anything else gets it.

use parking_lot::Mutex;
use provium::__private::isolated;
use provium::prelude::*;
use provium::{Buffer, DeviceStream, HostBuffer, NttField, PinnedAllocator, Result};
use rayon::prelude::*;

/// The elements that the GPU takes at a time, while the host copies the next.
const CHUNK: usize = 1 << 18;

/// The elements that one worker copies or wipes at a time.
const TASK: usize = 1 << 13;

type Pinned<F> = HostBuffer<F, PinnedAllocator>;

/// Pinned buffers for assignments of one length: as many as there have been proofs at once. A plain
/// copy would go through the context's staging area, and leave the witness there.
#[derive(Debug, Default)]
pub struct Staging<F: NttField> {
    /// They hold zeros.
    idle: Mutex<Vec<Pinned<F>>>,
}

impl<F: NttField> Staging<F> {
    /// Zeros that are wiped when they are freed.
    pub fn room(stream: &DeviceStream, len: usize) -> Result<Buffer<F>> {
        let mut resident = stream.zeros_with_label(len, "groth16 witness")?;
        resident.wipe_on_drop();
        Ok(resident)
    }

    /// Gives what `queue` makes of a buffer with `assignment` and `extra` zeros. That buffer is wiped
    /// behind the queued work, as is the scratch memory of MSMs that read it.
    pub fn with_uploaded<T>(
        &self,
        stream: &DeviceStream,
        assignment: &[F],
        extra: usize,
        queue: impl FnOnce(&mut Buffer<F>) -> Result<T>,
    ) -> Result<T> {
        let mut resident = Self::room(stream, assignment.len() + extra)?;
        if stream.backend().as_cpu().is_none() {
            return self.through_pinned(stream, assignment, &mut resident, queue);
        }
        stream.copy(assignment, resident.slice_mut(..assignment.len())?)?;
        queue(&mut resident)
    }

    /// The pinned copy is wiped while the GPU does the queued work.
    fn through_pinned<T>(
        &self,
        stream: &DeviceStream,
        assignment: &[F],
        resident: &mut Buffer<F>,
        queue: impl FnOnce(&mut Buffer<F>) -> Result<T>,
    ) -> Result<T> {
        let idle = self.idle.lock().pop();
        let mut pinned = idle.map_or_else(|| pin(assignment.len()), Ok)?;
        for (start, chunk) in (0..).step_by(CHUNK).zip(assignment.chunks(CHUNK)) {
            let range = start..start + chunk.len();
            let tasks = pinned.slice_mut(range.clone())?.into_host()?.par_chunks_mut(TASK);
            let tasks = tasks.zip(chunk.par_chunks(TASK));
            isolated(|| tasks.for_each(|(to, from)| to.copy_from_slice(from)))?;
            stream.copy(pinned.slice(range.clone())?, resident.slice_mut(range)?)?;
        }
        let queued = queue(resident)?;
        let tasks = pinned.write()?.par_chunks_mut(TASK);
        isolated(|| tasks.for_each(|task| task.fill(F::zero())))?;
        self.idle.lock().push(pinned);
        Ok(queued)
    }
}

/// A buffer that wipes itself if an error drops it.
fn pin<F: NttField>(len: usize) -> Result<Pinned<F>> {
    HostBuffer::zeros_in(len, PinnedAllocator::wiped_with_capacity(len * size_of::<F>())?)
}

#[cfg(test)]
mod tests {
    use provium::{Bn254Fr, Cpu, Device};

    use super::*;

    #[test]
    fn the_pinned_copy_is_wiped_and_used_again() {
        let stream = Device::from(Cpu::new().unwrap()).stream();
        let staging = Staging::default();
        let assignment: Vec<_> = (1..CHUNK as u64 + 9).map(Bn254Fr::from).collect();
        for _ in 0..2 {
            let resident = &mut stream.zeros(assignment.len()).unwrap();
            let found = staging
                .through_pinned(&stream, &assignment, resident, |all| stream.download(&*all));
            assert!(found.unwrap() == assignment);
            let [pinned] = &staging.idle.lock()[..] else { panic!("there is not one buffer") };
            assert!(pinned.read().unwrap().iter().all(|&value| value == 0.into()));
        }
    }
}
