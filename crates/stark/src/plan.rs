//! The memory plan: finds out before a proof whether it fits on the device.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use provium::hal::Space;
use provium::prelude::*;
use provium::{Device, Error, ErrorKind, Matrix, MemoryStats, MerkleHash, Result};

use crate::air::Table;
use crate::{ExtensionField, Generators, Protocol, Scheme, Stages, StarkField, Statement};

/// The most keys that a device remembers. A dry run leaves one or two.
const MAX_PASSED: usize = 2048;

/// The memory keys of the dry runs that passed, the latest first.
#[derive(Default)]
struct Passed(Mutex<VecDeque<u64>>);

impl Passed {
    fn contains(&self, key: u64) -> bool {
        self.0.lock().contains(&key)
    }

    fn insert(&self, key: u64) {
        let mut keys = self.0.lock();
        keys.truncate(MAX_PASSED - 1);
        keys.push_front(key);
    }
}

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
    /// repeated for the same tables and [`MemoryPlan`].
    pub(crate) fn check_memory(&self, protocol: Protocol<'_, E, ()>) -> Result<()> {
        let Statement { device, scheme, tables, .. } = self.statement;
        let plan = MemoryPlan::new::<E>(device, scheme, self.traces);
        // The dry run compiles the tables, which changes their keys.
        let key = plan.key_of(tables);
        if plan.passed.contains(key) {
            return Ok(());
        }
        match self.dry_run(protocol) {
            Ok(_) => plan.passed.insert(key),
            // The CPU and the driver's pool have no dry run.
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(()),
            Err(error) => return Err(error),
        }
        if let ([table], &[Some(trace)]) = (tables, self.traces) {
            plan.passed.insert(plan.key_of_name(table.name(), trace));
        }
        Ok(())
    }
}

/// All that decides whether a proof fits, but for its tables: the scheme, where the traces lie, and what the
/// device has left.
pub(crate) struct MemoryPlan {
    passed: Arc<Passed>,
    hasher: DefaultHasher,
}

impl MemoryPlan {
    pub fn new<E: ExtensionField>(
        device: &Device,
        scheme: &Scheme<E::Base>,
        traces: &[Option<Matrix<'_, E::Base>>],
    ) -> Self {
        let mut hasher = DefaultHasher::new();
        let MemoryStats { live, reserved, largest_free_run, .. } = device.stats();
        [live, reserved, largest_free_run].hash(&mut hasher);
        (E::Base::NAME, E::DEGREE, scheme.fri, scheme.masking).hash(&mut hasher);
        for tree in [&scheme.input_tree, &scheme.fri_tree] {
            (tree.cap_height, tree.salts, tree.hash.state_len()).hash(&mut hasher);
        }
        for trace in traces {
            let is_on_host =
                |trace: Matrix<'_, _>| trace.into_slice().region().space() == Space::Host;
            trace.map(|trace| (trace.layout(), is_on_host(trace))).hash(&mut hasher);
        }
        Self { passed: crate::kept_in(device.caches()), hasher }
    }

    /// Whether a dry run of `tables` has passed.
    pub fn has_passed<E: ExtensionField>(&self, tables: &[Table<E>]) -> bool {
        self.passed.contains(self.key_of(tables))
    }

    /// Whether one has for some AIR of this name, with a trace of this size.
    pub fn is_familiar<F: StarkField>(&self, name: &str, trace: Matrix<'_, F>) -> bool {
        self.passed.contains(self.key_of_name(name, trace))
    }

    fn key_of<E: ExtensionField>(&self, tables: &[Table<E>]) -> u64 {
        self.key(Vec::from_iter(tables.iter().map(Table::memory_key)))
    }

    fn key_of_name<F: StarkField>(&self, name: &str, trace: Matrix<'_, F>) -> u64 {
        self.key((name, trace.rows(), trace.columns()))
    }

    fn key(&self, rest: impl Hash) -> u64 {
        let mut hasher = self.hasher.clone();
        rest.hash(&mut hasher);
        hasher.finish()
    }
}
