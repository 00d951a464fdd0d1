//! Sorting on the CPU.

use rayon::prelude::*;

use super::tabulate;
use crate::hal::SortJob;
use crate::{Cpu, CpuStream, Result, SliceMut, SortBackend, Stream};

impl SortBackend for Cpu {
    fn run_sort(&self, stream: &CpuStream, job: SortJob<'_>) -> Result<()> {
        let state = self.state();
        let (keys, values) = job.into_parts(&state.lineage)?;
        let mut pairs =
            stream.zeros_with_label(values.as_ref().map_or(0, SliceMut::len), "sort")?;
        if state.is_dry {
            return Ok(());
        }
        let keys = keys.into_host()?;
        let Some(values) = values else {
            keys.par_sort_unstable();
            return Ok(());
        };
        let values = values.into_host()?;
        let pairs = SliceMut::from(&mut pairs).into_host()?;
        sort_indices(pairs, &|index| keys[index]);
        tabulate(keys, |at| values[index_of(pairs[at])]);
        values.copy_from_slice(keys);
        tabulate(keys, |at| key_of(pairs[at]));
        Ok(())
    }
}

/// Fills `pairs` with each index and its `key`, ordered by key and then by index.
pub(super) fn sort_indices(pairs: &mut [u64], key: &(dyn Fn(usize) -> u32 + Sync)) {
    tabulate(pairs, |index| u64::from(key(index)) << 32 | index as u64);
    pairs.par_sort_unstable();
}

pub(super) fn key_of(pair: u64) -> u32 {
    (pair >> 32) as u32
}

pub(super) fn index_of(pair: u64) -> usize {
    pair as u32 as usize
}
