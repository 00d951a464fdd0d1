//! Keeps the host work of a GPU's job off the caller's rayon pool.
//!
//! A rayon worker that waits for parallel work steals other work meanwhile. If that is another job, it
//! may wait for memory, or for a lock of the caller's, that the first one holds. And the pool's other
//! workers may all be waiting for that memory too.

use std::cell::Cell;
use std::sync::LazyLock;
use std::{panic, thread};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, ErrorKind, Result};

thread_local! {
    static IS_ALONE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, whose parallel parts go to a rayon pool of Provium's own. The calling thread only waits.
///
/// # Errors
///
/// The system gives no more threads.
pub fn isolated<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    fn no_thread(cause: impl std::fmt::Display) -> Error {
        Error::new(ErrorKind::OutOfMemory, format!("out of memory: starting a thread: {cause}"))
    }
    static POOL: LazyLock<Result<ThreadPool>> = LazyLock::new(|| {
        ThreadPoolBuilder::new().thread_name(|i| format!("provium-{i}")).build().map_err(no_thread)
    });
    let pool = POOL.as_ref().map_err(Error::clone)?;
    if rayon::current_thread_index().is_none() {
        return Ok(pool.install(work));
    }
    // A worker of another pool would steal while it waits in `install`.
    thread::scope(|scope| {
        let waiter = thread::Builder::new().spawn_scoped(scope, || pool.install(work));
        Ok(waiter.map_err(no_thread)?.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

/// Runs `work`, during which the CPU backend makes trees, folds, draws and transforms on this thread alone.
pub fn alone<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_ALONE.set(self.0);
        }
    }
    let _restore = Restore(IS_ALONE.replace(true));
    work()
}

/// Whether this thread is within [`alone`].
pub(crate) fn is_alone() -> bool {
    IS_ALONE.get()
}

/// The fewest items for a task of rayon's: `usual`, or all of them within [`alone`].
pub(crate) fn least_items(usual: usize) -> usize {
    if is_alone() { usize::MAX } else { usual }
}
