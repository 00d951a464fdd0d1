//! The test's side of the driver.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow, ensure};
use parking_lot::{Mutex, MutexGuard};

use crate::driver::{self, Failure};
use crate::{Config, Fault};

static EXCLUSIVE: Mutex<()> = Mutex::new(());

/// Exclusive use of the driver.
///
/// Making one and dropping it both reset the driver: every handle becomes invalid and queued work
/// is discarded. Only `cuInit` stays done, as it is once for a process. So if one test in a binary
/// holds an `Emulator`, every test there that uses the driver must.
#[derive(Debug)]
pub struct Emulator {
    _exclusive: MutexGuard<'static, ()>,
}

impl Emulator {
    /// Waits until no other `Emulator` exists, and resets the driver to `config`.
    pub fn new(config: Config) -> Self {
        let emulator = Self { _exclusive: EXCLUSIVE.lock() };
        emulator.reset(config);
        emulator
    }

    /// Starts afresh without letting another test in.
    pub fn reset(&self, config: Config) {
        let mut driver = driver::lock();
        driver.reset(config);
        driver.observed = true;
    }

    /// Arranges for a call to fail, in place of any failure arranged before.
    pub fn inject(&self, failure: Failure) {
        driver::lock().injector.arm(failure);
    }

    /// The name of the function in which the injected failure struck, once it has.
    pub fn failed_call(&self) -> Option<&'static str> {
        driver::lock().injector.struck
    }

    /// Cancels the injected failure, whether it is yet to strike or sticky.
    pub fn recover(&self) {
        driver::lock().injector.disarm();
    }

    /// The faults found so far. Work that nobody has waited for has not run yet.
    pub fn faults(&self) -> Vec<Fault> {
        driver::lock().faults.clone()
    }

    /// What the program holds now, and what it left for a context's destruction to clean up.
    pub fn leaks(&self) -> Leaks {
        driver::lock().leaks()
    }

    /// What the driver has done since it was reset.
    pub fn counters(&self) -> Counters {
        driver::lock().counters
    }

    /// The name of each kernel that has been queued since then.
    pub fn launches(&self) -> Vec<String> {
        driver::lock().queued.iter().map(|name| name.to_string()).collect()
    }

    /// Adds the faults and leaks to the `outcome` of some work, whose backends are closed.
    pub fn judge<T>(self, outcome: Result<T>) -> Result<T> {
        let faults: Vec<_> = self.faults().iter().map(ToString::to_string).collect();
        if !faults.is_empty() {
            let found = format!("the emulator found:\n  {}\n", faults.join("\n  "));
            return Err(match outcome {
                Ok(_) => anyhow!(found),
                Err(error) => error.context(found),
            });
        }
        let value = outcome?;
        let leaks = self.leaks();
        ensure!(leaks.is_empty(), "the emulator found {leaks:?}");
        Ok(value)
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        let mut driver = driver::lock();
        if std::thread::panicking() {
            driver.faults.iter().for_each(driver::print_fault);
        }
        driver.reset(Config::default());
    }
}

/// Totals of the driver's work. Copies and launches count when they are queued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Driver calls, failed ones included.
    pub calls: u64,
    /// Kernel launches.
    pub launches: u64,
    /// Bytes copied from the host to a device.
    pub bytes_to_device: u64,
    /// Bytes copied from a device to the host.
    pub bytes_to_host: u64,
    /// Bytes of device memory that were set to one value.
    pub bytes_filled: u64,
    /// The most dynamic shared memory that a launch asked for.
    pub most_shared_bytes: u32,
}

/// Resources that have not been given back.
///
/// A call that gives one back counts even if it was made to fail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Leaks {
    /// References to primary contexts.
    pub contexts: usize,
    /// Device allocations, from memory pools too.
    pub allocations: usize,
    /// Registered ranges of host memory. Those that died with their context do not count.
    pub registrations: usize,
    /// Streams.
    pub streams: usize,
    /// Events.
    pub events: usize,
    /// Modules.
    pub modules: usize,
    /// Memory pools.
    pub pools: usize,
}

impl Leaks {
    /// Whether everything was given back.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The names of all kernels that have run in this process, across resets.
pub fn launched_kernels() -> BTreeSet<String> {
    driver::lock().process.launched.iter().map(|name| name.to_string()).collect()
}
