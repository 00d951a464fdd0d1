//! The launches of the last few transforms. Planning takes as long as a launch, and for a small
//! transform the GPU would sit idle meanwhile.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use provium_core::hal::Block;

use super::launch::Group;
use super::plan::Request;
use super::twiddles::Numbers;
use crate::limits::Limits;

const CAPACITY: usize = 16;

/// Everything that a group's launches depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Key {
    pub request: Request,
    pub columns: u64,
    /// The low bits of the addresses, which decide how wide an access can be.
    pub alignment: u64,
    pub limits: Limits,
    pub numbers: Numbers,
}

struct Entry {
    key: Key,
    group: Arc<Group>,
    /// Not kept alive from here, so that remembering a plan never changes what memory is used.
    tables: Vec<Weak<Block>>,
}

#[derive(Default)]
pub(crate) struct RecentPlans(Mutex<VecDeque<Entry>>);

impl RecentPlans {
    /// The group and its tables, unless one of them has been dropped since.
    pub(super) fn find(&self, key: &Key) -> Option<(Arc<Group>, Vec<Arc<Block>>)> {
        let entries = self.0.lock();
        let entry = entries.iter().find(|entry| entry.key == *key)?;
        Some((entry.group.clone(), entry.tables.iter().map(Weak::upgrade).collect::<Option<_>>()?))
    }

    pub(super) fn remember(&self, key: Key, group: &Arc<Group>, tables: &[Arc<Block>]) {
        let mut entries = self.0.lock();
        entries.truncate(CAPACITY - 1);
        let tables = tables.iter().map(Arc::downgrade).collect();
        entries.push_front(Entry { key, group: group.clone(), tables });
    }
}

impl std::fmt::Debug for RecentPlans {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RecentPlans").finish_non_exhaustive()
    }
}
