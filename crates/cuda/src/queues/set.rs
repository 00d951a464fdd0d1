//! The queues of a context.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use provium_core::__private::reservation::Blueprint;
use provium_core::{Result, StreamRole};

use super::crew::{Class, Crew};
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
    crews: Mutex<Vec<Arc<Crew>>>,
}

impl Queues {
    pub fn new(link: &Arc<Link>) -> Result<Arc<Self>> {
        let busy = Arc::default();
        let standing =
            StreamRole::ALL.iter().map(|_| Queue::new(link, &busy)).collect::<Result<_>>()?;
        Ok(Arc::new(Self {
            link: link.clone(),
            busy,
            standing,
            further: Mutex::default(),
            crews: Mutex::default(),
        }))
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

    /// Queues that no other job has until the result is dropped.
    pub fn crew(&self, blueprint: &Blueprint) -> Result<Arc<Crew>> {
        let is_pipelined = blueprint.options.is_pipelined;
        let class = Class::of(blueprint.arena_bytes(), is_pipelined);
        let is_free = |crew: &&Arc<Crew>| crew.class == class && Arc::strong_count(crew) == 1;
        let free = self.crews.lock().iter().find(is_free).cloned();
        let crew = match free {
            Some(crew) => crew,
            None => {
                let crew = Arc::new(Crew::new(&self.link, class)?);
                self.crews.lock().push(crew.clone());
                crew
            }
        };
        crew.set_pipelined(is_pipelined);
        Ok(crew)
    }

    pub fn all(&self) -> Vec<Arc<Queue>> {
        let mut all = self.standing.clone();
        all.extend(self.further.lock().iter().map(|(queue, _)| queue.clone()));
        all.extend(self.crews.lock().iter().flat_map(|crew| crew.queues.clone()));
        all
    }
}
