//! Shares an output among rayon's threads. Tasks are trait objects, so rayon is compiled once for each
//! type of element.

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
    // Short runs of chunks leave no thread with a long tail.
    let longest_run = output.len().div_ceil(len).div_ceil(64 * rayon::current_num_threads());
    let chunks = output.par_chunks_mut(len).with_max_len(longest_run);
    chunks.enumerate().for_each(|(index, chunk)| task(index, chunk));
}
