//! Shares an output among rayon's threads. Tasks are trait objects, so rayon is compiled once for each
//! type of element.

use std::ops::Range;

use rayon::prelude::*;

/// Calls `task` with each `len` elements of `output`, and their index among such chunks. A single chunk
/// stays on the calling thread.
pub(super) fn for_each_chunk<T: Send>(
    output: &mut [T],
    len: usize,
    task: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    if output.len() <= len {
        return task(0, output);
    }
    if crate::threads::is_alone() {
        return output.chunks_mut(len).enumerate().for_each(|(index, chunk)| task(index, chunk));
    }
    // Short runs of chunks leave no thread with a long tail.
    let longest_run = output.len().div_ceil(len).div_ceil(64 * rayon::current_num_threads());
    let chunks = output.par_chunks_mut(len).with_max_len(longest_run);
    chunks.enumerate().for_each(|(index, chunk)| task(index, chunk));
}

/// The first index below `count` that `search` finds, which is given short ranges of them.
pub(super) fn find_first(
    count: u32,
    search: &(dyn Fn(Range<u32>) -> Option<u32> + Sync),
) -> Option<u32> {
    const TASK: u32 = 128;
    let search = |task: u32| search(task * TASK..count.min((task + 1) * TASK));
    // An easy proof of work is found before other threads would wake.
    let tasks = count.div_ceil(TASK);
    let alone = tasks.min(4);
    let others = || (alone..tasks).into_par_iter().by_exponential_blocks().find_map_first(search);
    (0..alone).find_map(search).or_else(others)
}
