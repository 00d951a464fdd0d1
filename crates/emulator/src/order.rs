//! Which queued operations are certain to happen before which.

use std::sync::Arc;

/// Operations are numbered from 1 as they are queued. 0 precedes everything.
pub(crate) type OpId = u32;

/// A vector clock: for each stream, the last of its operations that is known to come first.
#[derive(Clone, Default)]
pub(crate) struct Clock(Vec<OpId>);

impl Clock {
    #[inline]
    pub fn get(&self, queue: usize) -> OpId {
        self.0.get(queue).copied().unwrap_or(0)
    }

    pub fn advance(&mut self, queue: usize, id: OpId) {
        if self.0.len() <= queue {
            self.0.resize(queue + 1, 0);
        }
        self.0[queue] = self.0[queue].max(id);
    }

    pub fn join(&mut self, other: &Self) {
        for (queue, &id) in other.0.iter().enumerate() {
            self.advance(queue, id);
        }
    }
}

/// What is remembered of every operation, indexed by its number.
pub(crate) struct Record {
    pub queue: usize,
    pub name: Arc<str>,
}

/// The place of the running operation among all the others.
#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    pub id: OpId,
    pub clock: &'a Clock,
    pub history: &'a [Record],
}

impl Order<'_> {
    /// Whether `other` is this operation or certain to precede it.
    #[inline]
    pub fn follows(&self, other: OpId) -> bool {
        other == 0
            || other == self.id
            || self.clock.get(self.history[other as usize].queue) >= other
    }
}
