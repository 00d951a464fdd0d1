//! Copies of groups of columns.

use rayon::prelude::*;

use super::{Cpu, CpuStream};
use crate::__private::strips::{Strip, StripBackend, StripJob};
use crate::{Element, Result};

/// The bytes that are worth a task.
const TASK_BYTES: usize = 1 << 16;

impl<T: Element> StripBackend<T> for Cpu {
    fn run_strips(&self, _stream: &CpuStream, job: StripJob<'_, T>) -> Result<()> {
        let (strips, arrived) = job.into_parts(&self.state().lineage)?;
        for (index, Strip { source, columns, mut target }) in strips.into_iter().enumerate() {
            if !self.state().is_dry {
                let rows = source.into_slice().into_host()?.par_chunks(source.columns());
                let pieces = target.reborrow().into_host()?.par_chunks_mut(columns.len());
                let least = TASK_BYTES / (columns.len() * size_of::<T>()).max(1);
                pieces
                    .zip(rows)
                    .with_min_len(least)
                    .for_each(|(piece, row)| piece.copy_from_slice(&row[columns.clone()]));
            }
            arrived(index, target)?;
        }
        Ok(())
    }
}
