//! The workers of one call: their scratch memory, and how tasks are shared among them.

use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::MmapMut;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::__private::Bytes;
use crate::cpu::lanes::Lanes;
use crate::{Error, ErrorKind, Result};

/// One worker, which is to say its scratch. Pages that no tile reaches are never backed by memory.
#[derive(Debug)]
pub(super) struct Worker(MmapMut);

impl Worker {
    pub(super) fn vectors<L: Lanes>(&mut self) -> &mut [L::Vector] {
        // SAFETY: `Lanes` promises that a vector is plain bits.
        unsafe { self.0.align_to_mut().1 }
    }

    pub(super) fn words(&mut self) -> &mut [u32] {
        // SAFETY: a word is plain bits.
        unsafe { self.0.align_to_mut().1 }
    }
}

/// The workers that no call is using.
#[derive(Debug, Default)]
pub(super) struct IdleWorkers(Mutex<Vec<Worker>>);

impl IdleWorkers {
    /// Lends `work` that many workers, each with at least `bytes` of scratch.
    pub(super) fn lend(
        &self,
        count: usize,
        bytes: usize,
        work: &mut (dyn FnMut(&mut [Worker]) + Send),
    ) -> Result<()> {
        let mut workers = {
            let mut idle = self.0.lock();
            let rest = idle.len().saturating_sub(count);
            idle.split_off(rest)
        };
        workers.retain(|worker| worker.0.len() >= bytes);
        while workers.len() < count {
            workers.push(Worker(MmapMut::map_anon(bytes).map_err(|cause| {
                let what = format!("{} of scratch for each of {count} workers", Bytes(bytes));
                Error::new(ErrorKind::OutOfMemory, format!("out of memory: ntt: {what}: {cause}"))
            })?));
        }
        if count == 1 {
            work(&mut workers);
        } else {
            // Entering the pool once spares the caller a sleep and a wake-up for each pass.
            rayon::scope(|_| work(&mut workers));
        }
        let most = 4 * rayon::current_num_threads();
        let mut idle = self.0.lock();
        let room = most.saturating_sub(idle.len()).min(count);
        idle.extend(workers.drain(..room));
        Ok(())
    }
}

/// Runs `task` once for each index below `count`. A worker takes consecutive indices, in portions
/// that shrink towards the end.
pub(super) fn share(
    workers: &mut [Worker],
    count: usize,
    task: &(dyn Fn(&mut Worker, usize) + Sync),
) {
    let busy = workers.len().min(count);
    if busy <= 1 {
        return (0..count).for_each(|index| task(&mut workers[0], index));
    }
    let next = AtomicUsize::new(0);
    let end_of = |start: usize| start + (count - start).div_ceil(4 * busy);
    let advance = |start| (start < count).then(|| end_of(start));
    workers[..busy].par_iter_mut().with_max_len(1).for_each(|worker| {
        while let Ok(start) = next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance) {
            (start..end_of(start)).for_each(|index| task(worker, index));
        }
    });
}
