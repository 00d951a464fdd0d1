//! The plans of the last few calls. Planning a transform takes as long as a launch, and for a small
//! one the GPU would sit idle meanwhile. An operation brings its own types of key and plan.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use provium_core::hal::Block;

/// A proof of many tables makes a few transforms for each height.
const CAPACITY: usize = 256;

#[derive(Debug)]
struct Entry {
    key: Box<dyn Any + Send>,
    plan: Arc<dyn Any + Send + Sync>,
    /// Not kept alive from here, so that remembering a plan never changes what memory is used.
    tables: Vec<Weak<Block>>,
}

#[derive(Debug, Default)]
pub(crate) struct RecentPlans(Mutex<VecDeque<Entry>>);

impl RecentPlans {
    /// The plan and the tables that it reads, unless one of them has been dropped since.
    pub fn find<K: Any + Eq, P: Any + Send + Sync>(
        &self,
        key: &K,
    ) -> Option<(Arc<P>, Vec<Arc<Block>>)> {
        let entries = self.0.lock();
        let entry = entries.iter().find(|entry| entry.key.downcast_ref() == Some(key))?;
        let tables = entry.tables.iter().map(Weak::upgrade).collect::<Option<_>>()?;
        Some((entry.plan.clone().downcast().ok()?, tables))
    }

    pub fn remember<K: Any + Send, P: Any + Send + Sync>(
        &self,
        key: K,
        plan: &Arc<P>,
        tables: &[Arc<Block>],
    ) {
        let mut entries = self.0.lock();
        entries.truncate(CAPACITY - 1);
        let tables = tables.iter().map(Arc::downgrade).collect();
        entries.push_front(Entry { key: Box::new(key), plan: plan.clone(), tables });
    }
}
