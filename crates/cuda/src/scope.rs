//! Whose memory and streams a handle uses: the context's, or those of one job.

use std::sync::Arc;

use parking_lot::Mutex;
use provium_core::__private::reservation::{Arena, Recorder};
use provium_core::hal::Block;

use crate::queues::Crew;
use crate::tables::Key;

#[derive(Clone, Debug, Default)]
pub(crate) enum Scope {
    #[default]
    Shared,
    /// A dry run that makes a job's blueprint.
    Recording(Arc<Recorder>),
    Reserved(Arc<Reservation>),
}

/// All that one job has to itself.
#[derive(Debug)]
pub(crate) struct Reservation {
    /// Blocks for the tables that the job will be the first to make.
    pub spare_tables: Mutex<Vec<(Key, Block)>>,
    pub arena: Arc<Arena>,
    /// A dry run has none.
    pub crew: Option<Arc<Crew>>,
}

impl Scope {
    /// The scratch memory that an operation which works in chunks may take, within a job.
    pub fn scratch_bytes(&self) -> Option<usize> {
        match self {
            Self::Shared => None,
            Self::Recording(recorder) => Some(recorder.options.scratch_bytes),
            Self::Reserved(job) => Some(job.arena.blueprint().options.scratch_bytes),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.crew.iter().for_each(|crew| crew.dismiss());
    }
}
