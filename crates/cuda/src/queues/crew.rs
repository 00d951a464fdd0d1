//! The queues of one job.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use provium_core::{Result, StreamRole};

use super::mailbox::Mailbox;
use super::queue::Queue;
use crate::driver::Link;

/// A job's class, by the memory that it takes. The blocks of a smaller class go ahead of a larger one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// It has nothing to overlap, and so takes only one of the GPU's few hardware queues.
    Tiny,
    Small,
    Large,
}

impl Class {
    pub fn of(bytes: usize, is_pipelined: bool) -> Self {
        match bytes >> 20 {
            ..32 if !is_pipelined => Self::Tiny,
            ..1024 => Self::Small,
            _ => Self::Large,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Crew {
    pub(super) class: Class,
    /// For computing, for uploads, and for all else.
    pub(super) queues: Vec<Arc<Queue>>,
}

impl Crew {
    pub(super) fn new(link: &Arc<Link>, class: Class) -> Result<Self> {
        let (priority, count) = match class {
            Class::Tiny => (-2, 1),
            Class::Small => (-1, 3),
            Class::Large => (0, 3),
        };
        let queue =
            |index| Queue::for_jobs(link, priority, (index == 0).then(|| Mailbox::new(link)));
        Ok(Self { class, queues: (0..count).map(queue).collect::<Result<_>>()? })
    }

    pub fn queue(&self, role: StreamRole) -> &Arc<Queue> {
        let index = match role {
            StreamRole::Compute => 0,
            StreamRole::Upload => 1,
            _ => 2,
        };
        &self.queues[index % self.queues.len()]
    }

    pub(super) fn set_pipelined(&self, is_pipelined: bool) {
        self.queues.iter().for_each(|it| it.is_pipelined.store(is_pipelined, Ordering::Relaxed));
    }

    /// Ends a job.
    pub fn dismiss(&self) {
        self.queues[0].mailbox.iter().for_each(|mailbox| mailbox.close(&self.queues[0]));
    }
}
