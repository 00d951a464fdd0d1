//! The memory plan: how a proof on a GPU keeps its LDEs, which dry runs choose, and its reservation.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use lru::LruCache;
use parking_lot::Mutex;
use provium::__private::reservation::{Blueprint, JobOptions};
use provium::hal::Space;
use provium::prelude::*;
use provium::{Device, Error, Matrix, MatrixLayout, MemoryStats, MerkleHash, Result};

use crate::keeping::{Keeping, Residence};
use crate::prove::Start;
use crate::transcript::Blank;
use crate::{ExtensionField, Generators, Scheme, Stages, StarkField, Statement};

/// The dry runs that a device remembers.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// The plans, the fastest first, each with the number of slices that the traces are cut into.
const CHOICES: [(Residence, usize); 6] = [
    (Residence::Resident, 1),
    (Residence::Recomputed, 8),
    (Residence::Recomputed, 64),
    (Residence::Streamed, 8),
    (Residence::Streamed, 64),
    (Residence::Streamed, 512),
];

/// One way for a GPU to make a proof. The proof is the same with each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryPlan {
    /// Where it keeps the LDEs of large matrices.
    pub residence: Residence,
    /// What it needs of the GPU, with scratch memory and twiddles. Resident traces and preprocessed data are
    /// not counted.
    pub device_bytes: usize,
    /// The pinned memory that it takes on the host.
    pub host_bytes: usize,
}

/// What a dry run has found.
#[derive(Debug)]
pub(crate) struct Recorded {
    pub blueprint: Arc<Blueprint>,
    /// The lengths of what it takes on the host.
    host: Vec<usize>,
    /// For a head start: whether one has been in vain.
    pub was_wasted: AtomicBool,
}

/// By all that they depend on.
struct Remembered(Mutex<LruCache<Vec<usize>, Arc<Recorded>>>);

impl Default for Remembered {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(REMEMBERED)))
    }
}

/// Work on a dry run, with its device and scheme.
type DryWork<'a, F> = &'a dyn Fn(&Device, &Scheme<F>) -> Result<()>;

impl<F: StarkField> Scheme<F> {
    /// What `work` takes with `keeping`. Beside those and the scheme, it must depend only on `key` and on how
    /// `traces` lie.
    pub(crate) fn recorded(
        &self,
        device: &Device,
        keeping: &Keeping<F>,
        (mut key, traces): (Vec<usize>, &[Option<Matrix<'_, F>>]),
        work: DryWork<'_, F>,
    ) -> Result<Arc<Recorded>> {
        let Self { fri, masking, .. } = self;
        key.extend([F::order() as usize, keeping.residence as usize, keeping.slice_bytes]);
        key.extend([fri.log_blowup, fri.log_final_poly_len, fri.max_log_arity, fri.num_queries]);
        key.push(masking.map_or(0, |masking| masking.random_codewords));
        for tree in [&self.input_tree, &self.fri_tree] {
            key.extend([
                tree.cap_height,
                tree.salts,
                tree.hash.state_len(),
                tree.hash.stack_len(1 << 20),
            ]);
        }
        key.extend(traces.iter().map(|&trace| trace.map_or(ON_HOST, placing)));

        let remembered = crate::kept_in::<Remembered>(device.caches());
        if let Some(known) = remembered.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let _span = tracing::info_span!("plan_memory").entered();
        let is_pipelined = keeping.residence != Residence::Resident;
        let options = JobOptions { is_pipelined, ..JobOptions::default() };
        let scheme = self.for_dry_run();
        let blueprint = Arc::new(device.record(options, &|dry| work(dry, &scheme))?);
        let host = keeping.host_lengths();
        let recorded = Arc::new(Recorded { blueprint, host, was_wasted: false.into() });
        remembered.0.lock().put(key, recorded.clone());
        Ok(recorded)
    }

    /// A dry run never sees the scheme's own generators.
    fn for_dry_run(&self) -> Self {
        self.clone().with_generators(Generators::unseeded())
    }
}

const ON_HOST: usize = 1;
const COLUMN_MAJOR: usize = 2;
const UNALIGNED: usize = 4;

/// What decides a trace's way to its LDE.
fn placing<F: StarkField>(trace: Matrix<'_, F>) -> usize {
    let region = trace.into_slice().region();
    let place = match region.space() {
        Space::Host => ON_HOST,
        _ if region.address().is_multiple_of(16) => 0,
        _ => UNALIGNED,
    };
    place + COLUMN_MAJOR * usize::from(trace.layout() == MatrixLayout::ColumnMajor)
}

/// A proof's memory and streams.
pub(crate) struct Job<F: StarkField> {
    pub device: Device,
    pub keeping: Keeping<F>,
    pub plan: MemoryPlan,
}

impl<E: ExtensionField> Statement<'_, E> {
    /// Waits for the memory of the fastest plan that would fit if no other job ran.
    pub(crate) fn reserve(&self, start: Start<'_, E>) -> Result<Job<E::Base>> {
        let mut least = usize::MAX;
        for choice in CHOICES {
            match self.reserve_for(start, choice)? {
                Ok(job) => return Ok(job),
                Err(need) => least = least.min(need),
            }
        }
        Err(Error::out_of_memory("proving, even with the leanest plan", least, self.device.room()))
    }

    /// The memory for what follows a head start, if that can be had at once.
    pub(crate) fn reserve_rest(&self, start: Start<'_, E>) -> Result<Option<Job<E::Base>>> {
        Ok(self.reserve_for(start, CHOICES[0])?.ok())
    }

    /// The job, or the bytes that it would need.
    fn reserve_for(
        &self,
        start: Start<'_, E>,
        choice: (Residence, usize),
    ) -> Result<Result<Job<E::Base>, usize>> {
        let (recorded, plan) = self.plan(start, choice)?;
        let Some(device) = self.device.reserve(&recorded.blueprint)? else {
            return Ok(Err(plan.device_bytes));
        };
        let mut keeping = self.keeping(choice);
        if !device.is_dry_gpu() {
            tracing::debug!(?plan, "reserved");
            keeping = keeping.with_host_memory(&device, &recorded.host, self.scheme.draws())?;
        }
        Ok(Ok(Job { device, keeping, plan }))
    }

    /// The statistics of a dry run of the device after a proof.
    pub(crate) fn foretell(&self, start: Start<'_, E>) -> Result<MemoryStats> {
        // This refuses the CPU, whose own dry run counts only buffers.
        self.plan(start, CHOICES[0])?;
        let (dry, scheme) = (self.device.dry_run()?, &self.scheme.for_dry_run());
        let Job { device, keeping, .. } = Statement { device: &dry, ..*self }.reserve(start)?;
        Statement { device: &device, scheme, ..*self }.run_dry(start, &keeping)?;
        drop(device);
        Ok(dry.stats())
    }

    /// Those that take less of the GPU than every faster one.
    pub(crate) fn useful_plans(&self, start: Start<'_, E>) -> Result<Vec<MemoryPlan>> {
        let mut plans: Vec<MemoryPlan> = Vec::new();
        for choice in CHOICES {
            let (_, plan) = self.plan(start, choice)?;
            if plans.last().is_none_or(|faster| plan.device_bytes < faster.device_bytes) {
                plans.push(plan);
            }
        }
        Ok(plans)
    }

    fn keeping(&self, (residence, slices): (Residence, usize)) -> Keeping<E::Base> {
        let cells = self.tables.iter().map(|table| table.shape().width << table.log_rows());
        let bytes = (cells.sum::<usize>() * size_of::<E::Base>()) << self.scheme.log_masking();
        Keeping::new(
            residence,
            if residence == Residence::Resident { usize::MAX } else { bytes / slices },
        )
    }

    fn plan(
        &self,
        start: Start<'_, E>,
        choice: (Residence, usize),
    ) -> Result<(Arc<Recorded>, MemoryPlan)> {
        let keeping = &self.keeping(choice);
        let mut key =
            vec![self.tables.len(), start.committed.is_some().into(), start.is_traced.into()];
        key.extend(self.tables.iter().flat_map(|table| table.memory_key()));
        let work: DryWork<'_, _> =
            &|device, scheme| Statement { device, scheme, ..*self }.run_dry(start, keeping);
        let recorded = self.scheme.recorded(self.device, keeping, (key, start.traces), work)?;
        let plan = MemoryPlan {
            residence: keeping.residence,
            device_bytes: recorded.blueprint.bytes(),
            host_bytes: recorded.host.iter().sum::<usize>() * size_of::<E::Base>(),
        };
        Ok((recorded, plan))
    }

    fn run_dry(self, start: Start<'_, E>, keeping: &Keeping<E::Base>) -> Result<()> {
        let lookups = self.tables.iter().map(|table| table.lookups()).collect();
        let blank = &mut Blank { lookups, queries: self.scheme.fri.num_queries };
        Stages::new(self, start, keeping).run(blank).map(drop)
    }
}
