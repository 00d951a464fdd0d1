//! The queues of a context.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use provium_core::{Result, StreamRole};

use super::queue::Queue;
use crate::driver::Link;

/// Shows that a stream from [`Queues::lease`] is taken.
pub(crate) type Lease = Arc<()>;

/// All the queues of a context. None is destroyed before the context closes, so dropping a stream
/// never waits, and making one is cheap after the first time.
#[derive(Debug)]
pub(crate) struct Queues {
    link: Arc<Link>,
    busy: Arc<AtomicUsize>,
    standing: Vec<Arc<Queue>>,
    further: Mutex<Vec<(Arc<Queue>, Lease)>>,
}

impl Queues {
    pub fn new(link: &Arc<Link>) -> Result<Arc<Self>> {
        let busy = Arc::default();
        let standing =
            StreamRole::ALL.iter().map(|_| Queue::new(link, &busy)).collect::<Result<_>>()?;
        Ok(Arc::new(Self { link: link.clone(), busy, standing, further: Mutex::default() }))
    }

    pub fn standing(&self, role: StreamRole) -> &Arc<Queue> {
        &self.standing[StreamRole::ALL.iter().position(|&known| known == role).unwrap_or(0)]
    }

    /// A queue that nobody else holds until the lease and its clones are dropped.
    pub fn lease(&self) -> Result<(Arc<Queue>, Lease)> {
        self.link.healthy()?;
        let mut further = self.further.lock();
        if let Some(free) = further.iter().find(|(_, lease)| Arc::strong_count(lease) == 1) {
            return Ok(free.clone());
        }
        let new = (Queue::new(&self.link, &self.busy)?, Lease::default());
        further.push(new.clone());
        Ok(new)
    }

    pub fn all(&self) -> Vec<Arc<Queue>> {
        let further = self.further.lock();
        self.standing.iter().chain(further.iter().map(|(queue, _)| queue)).cloned().collect()
    }
}
