use std::time::Instant;

use rayon::prelude::*;

use super::Cpu;
use crate::__private::ReadPiece;
use crate::hal::{ClearJob, CopyJob};
use crate::{Event, Result, SliceMut, Stream};

/// The bytes that one worker copies or clears at a time: a huge page.
const CHUNK: usize = 2 << 20;

/// A stream of the [`Cpu`] backend. Each operation has run when its call returns.
#[derive(Clone, Debug)]
pub struct CpuStream(pub(super) Cpu);

impl Stream for CpuStream {
    type Backend = Cpu;

    fn backend(&self) -> &Cpu {
        &self.0
    }

    fn run_copy(&self, job: CopyJob<'_>) -> Result<()> {
        let state = self.0.state();
        let (source, target) = job.into_parts(&state.lineage)?;
        if !state.is_dry {
            let source = source.into_host()?;
            let target = target.into_host()?;
            let chunks = target.par_chunks_mut(CHUNK).zip(source.par_chunks(CHUNK));
            chunks.for_each(|(target, source)| target.copy_from_slice(source));
        }
        Ok(())
    }

    fn run_clear(&self, job: ClearJob<'_>) -> Result<()> {
        let state = self.0.state();
        let target = job.into_parts(&state.lineage)?;
        if !state.is_dry {
            target.into_host()?.par_chunks_mut(CHUNK).for_each(|chunk| chunk.fill(0));
        }
        Ok(())
    }

    fn copy_pieces(&self, read: &ReadPiece<'_>, target: SliceMut<'_, u8>) -> Result<()> {
        let state = self.0.state();
        target.region().check_owner("copy", &state.lineage)?;
        if state.is_dry {
            return Ok(());
        }
        let pieces = target.into_host()?.par_chunks_mut(CHUNK).enumerate();
        pieces.try_for_each(|(index, piece)| read(index * CHUNK, piece))
    }

    fn record(&self) -> Result<Event> {
        Ok(Event::new(Instant::now()))
    }
}
