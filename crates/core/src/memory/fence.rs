//! What queued work still uses a block.

use std::any::Any;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::Result;

/// The progress of one queue of asynchronous work. Operations get rising ticks and finish in order.
pub trait Timeline: Any + Send + Sync {
    /// Whether `tick` is known to have finished. This must be cheap, so it may lag behind.
    fn reached(&self, tick: u64) -> bool;

    /// Blocks the calling thread until `tick` has finished.
    ///
    /// # Errors
    ///
    /// The device failed. Even then the work no longer runs, so its memory can be freed.
    fn wait(&self, tick: u64) -> Result<()>;
}

/// A tick of a timeline.
#[derive(Clone)]
pub struct Moment {
    /// The queue that does the work.
    pub timeline: Arc<dyn Timeline>,
    /// The operation.
    pub tick: u64,
}

impl Moment {
    /// Whether the work is on `timeline`.
    pub fn is_on(&self, timeline: &dyn Timeline) -> bool {
        std::ptr::addr_eq(Arc::as_ptr(&self.timeline), timeline)
    }

    /// Blocks until the work has finished.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn wait(&self) -> Result<()> {
        self.timeline.wait(self.tick)
    }

    fn is_past(&self) -> bool {
        self.timeline.reached(self.tick)
    }
}

impl fmt::Debug for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tick {} of {:p}", self.tick, Arc::as_ptr(&self.timeline))
    }
}

/// Unfinished work, as the latest tick of each timeline.
#[derive(Clone, Debug, Default)]
pub(crate) struct Moments(pub SmallVec<[Moment; 2]>);

impl Moments {
    pub fn insert(&mut self, moment: &Moment) {
        match self.0.iter_mut().find(|known| known.is_on(&*moment.timeline)) {
            Some(known) => known.tick = known.tick.max(moment.tick),
            None if moment.is_past() => {}
            None => self.0.push(moment.clone()),
        }
    }

    pub fn join(&mut self, other: &Self) {
        other.0.iter().for_each(|moment| self.insert(moment));
    }

    /// Waits for all of it, even after one device has failed.
    pub fn wait(&self) -> Result<()> {
        self.0.iter().map(Moment::wait).reduce(Result::and).unwrap_or(Ok(()))
    }
}

/// How an operation uses memory. Two uses conflict if they overlap and one of them writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// It only reads.
    Read,
    /// It writes, and may read.
    Write,
}

#[derive(Debug)]
struct Use {
    moment: Moment,
    range: Range<u64>,
    access: Access,
}

/// Above this many uses, those of one timeline are merged. Merging can only add waits.
const MAX_USES: usize = 32;

/// The queued uses of a block. They have address ranges, so that one stream can upload a part of a
/// buffer while another computes on the rest.
#[derive(Debug, Default)]
pub(crate) struct Fence(SmallVec<[Use; 1]>);

impl Fence {
    /// Work inherited from a block's earlier owners: everything conflicts with it.
    pub fn inherit(&mut self, moments: Moments, range: Range<u64>) {
        let access = Access::Write;
        self.0.extend(moments.0.into_iter().map(|moment| Use {
            moment,
            range: range.clone(),
            access,
        }));
    }

    /// The work that must finish before `range` is used as `access`, leaving out `except`'s.
    pub fn conflicts(
        &self,
        range: &Range<u64>,
        access: Access,
        except: Option<&dyn Timeline>,
    ) -> Moments {
        let mut moments = Moments::default();
        for used in &self.0 {
            let overlaps = used.range.start < range.end && range.start < used.range.end;
            let ordered = except.is_some_and(|timeline| used.moment.is_on(timeline));
            if overlaps && !ordered && used.access.max(access) == Access::Write {
                moments.insert(&used.moment);
            }
        }
        moments
    }

    /// Notes a use that was queued behind its conflicts.
    pub fn mark(&mut self, moment: &Moment, range: Range<u64>, access: Access) {
        self.0.retain(|old| {
            let covered = range.start <= old.range.start && old.range.end <= range.end;
            // Threads that read on one stream can mark out of order, hence the tick.
            let follows = old.moment.is_on(&*moment.timeline) && old.moment.tick <= moment.tick;
            let superseded = access == Access::Write || (old.access == Access::Read && follows);
            !(covered && superseded || old.moment.is_past())
        });
        let mut new = Use { moment: moment.clone(), range, access };
        if self.0.len() >= MAX_USES {
            self.0.retain(|old| {
                let merges = old.access == access && old.moment.is_on(&*moment.timeline);
                if merges {
                    new.range =
                        new.range.start.min(old.range.start)..new.range.end.max(old.range.end);
                    new.moment.tick = new.moment.tick.max(old.moment.tick);
                }
                !merges
            });
        }
        self.0.push(new);
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::*;

    /// A timeline that advances only when it is waited for.
    #[derive(Default)]
    pub struct Lazy(AtomicU64);

    impl Timeline for Lazy {
        fn reached(&self, tick: u64) -> bool {
            self.0.load(Ordering::Relaxed) >= tick
        }

        fn wait(&self, tick: u64) -> Result<()> {
            self.0.fetch_max(tick, Ordering::Relaxed);
            Ok(())
        }
    }

    fn at(timeline: &Arc<Lazy>, tick: u64) -> Moment {
        Moment { timeline: timeline.clone(), tick }
    }

    fn ticks(fence: &Fence, range: Range<u64>, access: Access) -> Vec<u64> {
        fence.conflicts(&range, access, None).0.iter().map(|moment| moment.tick).collect()
    }

    #[test]
    fn only_overlapping_uses_with_a_write_conflict() {
        let a = Arc::default();
        let b = Arc::default();
        let mut fence = Fence::default();
        fence.mark(&at(&a, 1), 0..10, Access::Write);
        fence.mark(&at(&b, 2), 0..20, Access::Read);
        assert_eq!(ticks(&fence, 5..15, Access::Read), [1]);
        assert_eq!(ticks(&fence, 10..15, Access::Read), []);
        assert_eq!(ticks(&fence, 5..15, Access::Write), [1, 2]);
        assert_eq!(fence.conflicts(&(0..20), Access::Write, Some(&*a)).0.len(), 1);
        a.wait(1).unwrap();
        assert_eq!(ticks(&fence, 5..15, Access::Write), [2]);
    }

    #[test]
    fn many_uses_merge_and_none_is_forgotten() {
        let a = Arc::default();
        let mut fence = Fence::default();
        for i in 1..=1000 {
            fence.mark(&at(&a, i), i..i + 1, Access::Write);
        }
        assert!(fence.0.len() <= MAX_USES);
        assert!((1..=1000).all(|i| ticks(&fence, i..i + 1, Access::Read)[0] >= i));
    }
}
