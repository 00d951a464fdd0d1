//! Records a job's memory, and reserves it. `reservation` in `provium-core` describes the method.

use std::sync::Arc;
use std::time::Duration;

use provium_core::__private::Opened;
use provium_core::__private::reservation::{
    Applicant, Arena, Blueprint, JobOptions, Recorder, Turn,
};
use provium_core::hal::{Block, Space};
use provium_core::{Caches, Error, Result};

use crate::Cuda;
use crate::context::Context;
use crate::scope::{Reservation, Scope};
use crate::tables::Key;

type TableList = Vec<(Key, usize)>;

impl Cuda {
    /// A handle whose proofs and MSMs wait no longer than `limit` for others to free their memory, and then
    /// fail with [`OutOfMemory`](provium_core::ErrorKind::OutOfMemory).
    #[must_use]
    pub fn with_wait_limit(mut self, limit: Duration) -> Self {
        self.wait_limit = Some(limit);
        self
    }

    /// Whether this computes nothing.
    #[doc(hidden)]
    pub fn is_dry_run(&self) -> bool {
        self.context().gpu.is_none()
    }

    /// The memory that `work` takes on a dry run, whatever the device holds now.
    ///
    /// # Errors
    ///
    /// Those of `work`, or the device failed.
    #[doc(hidden)]
    pub fn record(
        &self,
        options: JobOptions,
        work: &dyn Fn(Self) -> Result<()>,
    ) -> Result<Blueprint> {
        let context = self.context().blank()?;
        let recorder = Recorder::new(Space::Device(context.id()), options);
        let mut dry = self.sibling(Opened::unlisted(context, Caches::default()));
        dry.scope = Scope::Recording(recorder.clone());
        work(dry.clone())?;
        let tables: TableList = dry.context().tables.list();
        Ok(recorder.blueprint(self.footprint(&tables), Box::new(tables)))
    }

    /// The bytes that a job could have if no other ran.
    #[doc(hidden)]
    pub fn room(&self) -> usize {
        let Context { admission, memory, .. } = &**self.context();
        admission.room(&|| memory.free_bytes())
    }

    /// Waits for the job's turn, and gives a handle with its memory and with streams of its own. `None`
    /// means that it does not fit even alone.
    ///
    /// # Errors
    ///
    /// The wait's limit has passed, or the device failed.
    #[doc(hidden)]
    pub fn reserve(&self, blueprint: &Arc<Blueprint>) -> Result<Option<Self>> {
        let context = self.context();
        context.healthy()?;
        let Context { memory, tables, .. } = &**context;
        let wanted = blueprint.tables.downcast_ref::<TableList>().map_or(&[][..], Vec::as_slice);
        let attempt = &mut || {
            let missing = tables.missing(memory, wanted)?;
            // A job that lacks room for its tables takes nothing.
            if !missing.is_empty() {
                let all = self.footprint(&missing) + blueprint.arena_bytes();
                let free = memory.free_bytes();
                if all > free {
                    return Err(Error::out_of_memory("a job and its tables", all, free));
                }
            }
            let whole = memory.bytes(blueprint.arena_bytes(), "proof")?;
            let spare = |(key, bytes)| Ok((key, memory.bytes(bytes, "twiddles")?));
            Ok((whole, missing.into_iter().map(spare).collect::<Result<Vec<_>>>()?))
        };
        let mut admitted = self.admit(blueprint.arena_bytes(), attempt)?;
        let cached = || self.footprint(&tables.list());
        if admitted.is_none() && blueprint.bytes() <= self.room().saturating_add(cached()) {
            tables.clear();
            admitted = self.admit(blueprint.arena_bytes(), attempt)?;
        }
        let Some(((whole, spare_tables), turn)) = admitted else { return Ok(None) };
        let arena = Arena::new(whole, turn, blueprint.clone(), memory.checker());
        let crew = context.gpu.as_ref().map(|gpu| gpu.queues.crew(blueprint)).transpose()?;
        let mut handle = self.clone();
        handle.scope = Scope::Reserved(Arc::new(Reservation {
            spare_tables: spare_tables.into(),
            arena,
            crew,
        }));
        Ok(Some(handle))
    }

    /// What `tables` take of the pool.
    fn footprint(&self, tables: &[(Key, usize)]) -> usize {
        tables.iter().map(|&(_, bytes)| self.context().footprint(bytes)).sum()
    }

    /// Waits for the turn of a job of `need` bytes, which `attempt` allocates.
    pub(crate) fn admit<T>(
        &self,
        need: usize,
        attempt: &mut dyn FnMut() -> Result<T>,
    ) -> Result<Option<(T, Turn)>> {
        let Context { admission, memory, .. } = &**self.context();
        let free = &|| memory.free_bytes();
        admission.admit(Applicant { need, limit: self.wait_limit, free }, attempt)
    }

    /// Memory for a table, which outlives any job.
    pub(crate) fn table_block(&self, key: Key, bytes: usize) -> Result<Block> {
        if let Scope::Reserved(job) = &self.scope {
            let mut spare = job.spare_tables.lock();
            if let Some(index) = spare.iter().position(|it| (it.0, it.1.bytes()) == (key, bytes)) {
                return Ok(spare.swap_remove(index).1);
            }
        }
        self.context().memory.bytes(bytes, "twiddles")
    }
}
