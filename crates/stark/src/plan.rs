//! The memory plan: finds out before a proof whether it fits on the device.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use parking_lot::Mutex;
use provium::hal::Space;
use provium::prelude::*;
use provium::{Error, ErrorKind, MemoryStats, MerkleHash, Result};

use crate::{ExtensionField, Generators, Protocol, Stages, Statement};

/// The most dry runs that a device remembers.
const MAX_PASSED: usize = 1024;

/// The memory keys of the dry runs that passed, the latest first.
#[derive(Default)]
struct Passed(Mutex<VecDeque<u64>>);

impl<E: ExtensionField> Stages<'_, E> {
    /// The memory after `protocol` has run on a dry run of the device.
    pub(crate) fn dry_run(&self, protocol: Protocol<'_, E, ()>) -> Result<MemoryStats> {
        let _span = tracing::info_span!("plan_memory").entered();
        if self.statement.device.as_cpu().is_some() {
            return Err(Error::new(ErrorKind::Unsupported, "a proof on the CPU has no dry run"));
        }
        let device = self.statement.device.dry_run()?;
        // A dry run never sees the scheme's own generators.
        let scheme = &self.statement.scheme.clone().with_generators(Generators::unseeded());
        let statement = Statement { device: &device, scheme, ..self.statement };
        protocol(&Stages::new(statement, self.traces, self.public_values))?;
        Ok(device.stats())
    }

    /// Fails if a dry run shows that `protocol` would run out of memory. One that has passed is not
    /// repeated for the same memory key.
    pub(crate) fn check_memory(&self, protocol: Protocol<'_, E, ()>) -> Result<()> {
        let passed = crate::kept_in::<Passed>(self.statement.device.caches());
        let key = self.memory_key();
        if passed.0.lock().contains(&key) {
            return Ok(());
        }
        match self.dry_run(protocol) {
            Ok(_) => {
                let mut passed = passed.0.lock();
                passed.truncate(MAX_PASSED - 1);
                passed.push_front(key);
                Ok(())
            }
            // The CPU and the driver's pool have no dry run.
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Stands for the memory that the proof takes, and for what the device has left.
    fn memory_key(&self) -> u64 {
        let Statement { device, scheme, tables, .. } = self.statement;
        let hasher = &mut DefaultHasher::new();
        let MemoryStats { live, reserved, largest_free_run, .. } = device.stats();
        [live, reserved, largest_free_run].hash(hasher);
        (E::Base::NAME, E::DEGREE, scheme.fri, scheme.masking).hash(hasher);
        for tree in [&scheme.input_tree, &scheme.fri_tree] {
            (tree.cap_height, tree.salts, tree.hash.state_len()).hash(hasher);
        }
        for (table, trace) in tables.iter().zip(self.traces) {
            table.memory_key().hash(hasher);
            trace.map(|trace| trace.layout()).hash(hasher);
            trace.map(|trace| trace.into_slice().region().space() == Space::Host).hash(hasher);
        }
        hasher.finish()
    }
}
