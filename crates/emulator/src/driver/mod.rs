//! The driver's state, and the path that every call takes.
//!
//! One lock guards everything, and queued work runs under it on whichever thread waits.

mod allocation;
mod arguments;
mod context;
mod copy;
mod device;
mod event;
mod injection;
mod launch;
mod mapping;
mod module;
mod pointer;
mod pool;
mod queue;
mod status;
mod stream;
mod symbols;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, MutexGuard};

pub use injection::Failure;
pub use symbols::resolve;

use crate::memory::{Memory, Regions};
use crate::rng::Rng;
use crate::{Config, Counters, Fault, FaultKind, Leaks};
use status::{Error, Status};

/// Any of CUDA's opaque pointers. None is ever issued twice.
type Handle = usize;

static DRIVER: LazyLock<Mutex<Driver>> =
    LazyLock::new(|| Mutex::new(Driver::new(Config::default(), Process::default())));

pub(crate) fn lock() -> MutexGuard<'static, Driver> {
    DRIVER.lock()
}

pub(crate) fn print_fault(fault: &Fault) {
    eprintln!("provium-emulator: {fault}");
}

/// What outlives a reset.
#[derive(Default)]
pub(crate) struct Process {
    pub launched: BTreeSet<Arc<str>>,
    initialised: bool,
    handles_issued: usize,
    addresses_issued: u64,
}

impl Process {
    fn new_handle(&mut self) -> Handle {
        self.handles_issued += 1;
        0x1000 + 16 * self.handles_issued
    }
}

pub(crate) struct Driver {
    pub process: Process,
    pub injector: injection::Injector,
    pub counters: Counters,
    /// The kernels that have been queued since the reset, in order.
    pub queued: Vec<Arc<str>>,
    pub faults: Vec<Fault>,
    /// Whether a test reads the faults. Otherwise they are printed.
    pub observed: bool,
    config: Config,
    rng: Rng,
    /// The primary context of each device.
    contexts: Vec<context::Context>,
    memory: Memory,
    regions: Regions,
    allocations: BTreeMap<u64, allocation::Allocation>,
    mappings: mapping::Mappings,
    registrations: BTreeMap<usize, copy::Registration>,
    pools: BTreeMap<Handle, pool::Pool>,
    streams: BTreeMap<Handle, stream::Stream>,
    events: BTreeMap<Handle, event::Event>,
    modules: BTreeMap<Handle, module::Loaded>,
    functions: BTreeMap<Handle, module::Function>,
    schedule: queue::Schedule,
    /// What contexts still held when they were destroyed.
    abandoned: Leaks,
    /// The function being called.
    calling: &'static str,
    /// Set while a call that is made to fail gives its resource back all the same.
    forced: bool,
}

/// How a function behaves before `cuInit` and when it is made to fail.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// Works before `cuInit`.
    Early,
    Ordinary,
    /// Gives a resource back, even if it reports a failure.
    Teardown,
    /// Not CUDA's, or asked before nearly every other call: neither counted nor failed.
    Extension,
}

impl Driver {
    fn new(config: Config, mut process: Process) -> Self {
        Self {
            injector: injection::Injector::default(),
            counters: Counters::default(),
            queued: Vec::new(),
            faults: Vec::new(),
            observed: false,
            rng: Rng::new(config.seed),
            contexts: config
                .gpus
                .iter()
                .map(|_| context::Context::new(process.new_handle()))
                .collect(),
            memory: Memory::new(),
            regions: Regions::default(),
            allocations: BTreeMap::new(),
            mappings: mapping::Mappings::default(),
            registrations: BTreeMap::new(),
            pools: BTreeMap::new(),
            streams: BTreeMap::new(),
            events: BTreeMap::new(),
            modules: BTreeMap::new(),
            functions: BTreeMap::new(),
            schedule: queue::Schedule::new(),
            abandoned: Leaks::default(),
            calling: "",
            forced: false,
            config,
            process,
        }
    }

    pub fn reset(&mut self, config: Config) {
        *self = Self::new(config, std::mem::take(&mut self.process));
    }

    pub fn leaks(&self) -> Leaks {
        let created = self.streams.values().filter(|stream| !stream.is_default());
        Leaks {
            contexts: self.contexts.iter().map(|context| context.references).sum(),
            allocations: self.abandoned.allocations
                + self.allocations.len()
                + self.mappings.pages.len()
                + self.mappings.reserved.len(),
            registrations: self.registrations.len(),
            streams: self.abandoned.streams + created.count(),
            events: self.abandoned.events + self.events.len(),
            modules: self.abandoned.modules + self.modules.len(),
            pools: self.pools.values().filter(|pool| !pool.destroyed).count(),
        }
    }

    fn report(&mut self, mut fault: Fault, operation: &str) {
        if fault.operation.is_empty() {
            fault.operation = operation.into();
        }
        if self.observed {
            self.faults.push(fault);
        } else {
            print_fault(&fault);
        }
    }

    fn call(
        &mut self,
        name: &'static str,
        class: Class,
        body: impl FnOnce(&mut Self) -> Status,
    ) -> u32 {
        self.calling = name;
        self.forced = false;
        if class != Class::Extension {
            self.counters.calls += 1;
            if let Some(code) = self.injector.intercept(name) {
                if class == Class::Teardown {
                    self.forced = true;
                    // The injected code is the answer, whatever the call itself would say.
                    drop(body(self));
                }
                return code;
            }
        }
        let ready = self.process.initialised && !self.config.gpus.is_empty();
        if !ready && matches!(class, Class::Ordinary | Class::Teardown) {
            return status::NOT_INITIALIZED;
        }
        let Err(Error { code, fault }) = body(self) else { return status::SUCCESS };
        // A program that was not allowed to bind its context cannot be blamed for lacking it.
        let excused = self.injector.hindered && code == status::INVALID_CONTEXT;
        if let Some(fault) = fault.filter(|_| !excused) {
            self.report(*fault, name);
        }
        code
    }
}

/// Runs a driver function, and never unwinds.
fn call(name: &'static str, class: Class, body: impl FnOnce(&mut Driver) -> Status) -> u32 {
    catch_unwind(AssertUnwindSafe(|| lock().call(name, class, body))).unwrap_or_else(|_| {
        lock().report(*Fault::new(FaultKind::Unsupported, None, "the emulator panicked"), name);
        status::UNKNOWN
    })
}
