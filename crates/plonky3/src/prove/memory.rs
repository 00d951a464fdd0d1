//! Finds out before a proof whether it fits on the device.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use provium::hal::Space;
use provium::prelude::*;
use provium::{ErrorKind, Matrix, MemoryStats, Result};

use super::stages::Stages;
use crate::{Plonky3Field, Poseidon2Mmcs};

/// The most dry runs that a device remembers.
const MAX_PASSED: usize = 1024;

/// A protocol, which makes a proof from the stages.
type Play<'a, M, T> = &'a dyn Fn(&Stages<'_, M>) -> Result<T>;

/// The footprints of the dry runs that passed, the latest first.
#[derive(Clone, Default)]
struct Passed(Arc<Mutex<VecDeque<u64>>>);

impl<M: Poseidon2Mmcs> Stages<'_, M> {
    /// The memory after `play` has run on a dry run of the device.
    pub fn dry_run<T>(&self, play: Play<'_, M, T>) -> Result<MemoryStats> {
        let _span = tracing::info_span!("plan_memory").entered();
        let pcs = self.pcs.dry_run()?;
        play(&Stages { pcs: &pcs, stream: pcs.device().stream(), ..*self })?;
        Ok(pcs.device().stats())
    }

    /// Runs `play`, unless a dry run shows that it would run out of memory. One that has passed is not
    /// repeated for the same footprint.
    pub fn run<T>(&self, play: Play<'_, M, T>) -> Result<T> {
        let (Passed(passed), footprint) =
            (super::kept_in(self.pcs.device().caches()), self.footprint());
        if !passed.lock().contains(&footprint) {
            match self.dry_run(play) {
                Ok(_) => {
                    let mut passed = passed.lock();
                    passed.truncate(MAX_PASSED - 1);
                    passed.push_front(footprint);
                }
                // The CPU and the driver's pool have no dry run.
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                Err(error) => return Err(error),
            }
        }
        play(self)
    }

    /// Stands for the memory that the proof takes, and for what the device has left.
    fn footprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let MemoryStats { live, reserved, largest_free_run, .. } = self.pcs.device().stats();
        let field = <M::Val as Plonky3Field>::Native::NAME;
        (field, self.pcs.footprint(), [live, reserved, largest_free_run]).hash(&mut hasher);
        for (table, witness) in self.tables.iter().zip(self.witnesses) {
            let is_on_host =
                |trace: Matrix<'_, _>| trace.into_slice().region().space() == Space::Host;
            let place = witness.trace.map(|trace| (trace.layout(), is_on_host(trace)));
            (table.footprint(), place).hash(&mut hasher);
        }
        hasher.finish()
    }
}
