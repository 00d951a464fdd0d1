//! The one path by which work reaches a stream.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use provium_core::Result;
use provium_core::hal::{Moment, Region, Timeline};

use super::mailbox::Mailbox;
use crate::driver::{Bound, Link, RawEvent, RawStream};

/// The events that a queue keeps. Waiting for an older tick takes the oldest of them, which is later
/// than needed and never too early.
const MAX_MARKS: usize = 64;

/// An event that completes with a tick.
#[derive(Clone, Debug)]
struct Mark {
    tick: u64,
    event: Arc<RawEvent>,
}

/// A stream whose operations are numbered, so that a buffer can name the work that it waits for.
///
/// While a context uses one queue, a kernel costs a counter and no event: an event is recorded only
/// when somebody waits. Once it uses several, and for every copy, an event follows each operation,
/// so that waiting for it does not also wait for what was queued behind it. A job's own
/// queues do not count, and record such events only if the job asks for that.
#[derive(Debug)]
pub(crate) struct Queue {
    pub stream: RawStream,
    submitted: AtomicU64,
    completed: AtomicU64,
    marks: Mutex<VecDeque<Mark>>,
    /// The number of this context's queues that have been given work.
    busy_queues: Arc<AtomicUsize>,
    pub(super) is_pipelined: AtomicBool,
    /// That of a job's first queue. It is dropped after the stream has been waited for.
    pub(super) mailbox: Option<Mailbox>,
}

impl Queue {
    pub fn new(link: &Arc<Link>, busy_queues: &Arc<AtomicUsize>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self::with_stream(RawStream::new(link, 0)?, busy_queues.clone(), None)))
    }

    /// One that a single job uses at a time.
    pub(super) fn for_jobs(
        link: &Arc<Link>,
        priority: i32,
        mailbox: Option<Mailbox>,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self::with_stream(RawStream::new(link, priority)?, Arc::default(), mailbox)))
    }

    fn with_stream(
        stream: RawStream,
        busy_queues: Arc<AtomicUsize>,
        mailbox: Option<Mailbox>,
    ) -> Self {
        Self {
            stream,
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            marks: Mutex::default(),
            busy_queues,
            is_pipelined: AtomicBool::new(false),
            mailbox,
        }
    }

    pub fn link(&self) -> &Arc<Link> {
        self.stream.link()
    }

    /// Queues what `launch` puts on the stream behind other queues' conflicting work on `operands`,
    /// and marks them.
    pub fn submit(
        self: &Arc<Self>,
        operation: &'static str,
        operands: &[Region<'_>],
        launch: impl FnOnce(&Bound<'_>) -> Result<()>,
    ) -> Result<u64> {
        let bound = self.link().bind(operation)?;
        for moment in operands.iter().flat_map(|operand| operand.conflicts(&**self)) {
            self.follow(&bound, &moment)?;
        }
        // Even a launch that fails, or panics in a user's closure, may have queued a part of its work.
        let outcome = catch_unwind(AssertUnwindSafe(|| launch(&bound)));
        let tick = self.finish(operands);
        outcome.unwrap_or_else(|cause| resume_unwind(cause))?;
        if self.busy_queues.load(Ordering::Relaxed) > 1 || self.is_pipelined.load(Ordering::Relaxed)
        {
            self.mark_for(tick)?;
        }
        Ok(tick)
    }

    /// Gives the work just queued a tick, and marks its operands with it.
    fn finish(self: &Arc<Self>, operands: &[Region<'_>]) -> u64 {
        let tick = self.submitted.fetch_add(1, Ordering::AcqRel) + 1;
        if tick == 1 {
            self.busy_queues.fetch_add(1, Ordering::Relaxed);
        }
        let moment = Moment { timeline: self.clone(), tick };
        for operand in operands {
            // SAFETY: `submit` ordered the stream after the operand's conflicts.
            unsafe { operand.mark(&moment) };
        }
        tick
    }

    /// Makes later work on this queue wait for `moment`.
    fn follow(&self, bound: &Bound<'_>, moment: &Moment) -> Result<()> {
        let Some(other) = (&*moment.timeline as &dyn Any).downcast_ref::<Self>() else {
            return moment.wait();
        };
        let mark = other.mark_for(moment.tick)?;
        // Without this, a table that one queue made would cost the others a wait for ever.
        if mark.event.is_complete()? {
            other.completed.fetch_max(mark.tick, Ordering::AcqRel);
            return Ok(());
        }
        self.stream.wait_for(bound, &mark.event)
    }

    /// Events that complete once no queued work conflicts with `region`, on this queue or another.
    pub fn events_after(&self, region: Region<'_>) -> Result<Vec<Arc<RawEvent>>> {
        let mut events = vec![self.mark_for(self.last_tick())?.event];
        for moment in region.conflicts(self) {
            match (&*moment.timeline as &dyn Any).downcast_ref::<Self>() {
                Some(other) => events.push(other.mark_for(moment.tick)?.event),
                None => moment.wait()?,
            }
        }
        Ok(events)
    }

    /// The tick of the work that was submitted last.
    pub fn last_tick(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    /// Records an event now, unless one already follows `tick`.
    pub fn mark(&self, tick: u64) -> Result<()> {
        self.mark_for(tick).map(drop)
    }

    fn mark_for(&self, tick: u64) -> Result<Mark> {
        let mut marks = self.marks.lock();
        if let Some(mark) = marks.get(marks.partition_point(|mark| mark.tick < tick)) {
            return Ok(mark.clone());
        }
        let is_spent = |mark: &Mark| marks.len() >= MAX_MARKS || self.reached(mark.tick);
        let spent = if marks.front().is_some_and(is_spent) { marks.pop_front() } else { None };
        let event = match spent.map(|mark| mark.event).filter(|event| Arc::strong_count(event) == 1)
        {
            Some(event) => event,
            None => Arc::new(RawEvent::new(self.link())?),
        };
        let bound = self.link().bind("ordering streams")?;
        // Each tick up to this one was queued before it was counted.
        let tick = self.last_tick();
        bound.check(event.record(&bound, &self.stream))?;
        let mark = Mark { tick, event };
        marks.push_back(mark.clone());
        Ok(mark)
    }

    pub fn synchronize(&self) -> Result<()> {
        let tick = self.last_tick();
        self.stream.synchronize(&self.link().bind_to_wait("waiting for a stream")?)?;
        self.completed.fetch_max(tick, Ordering::AcqRel);
        Ok(())
    }
}

impl Timeline for Queue {
    fn reached(&self, tick: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= tick
    }

    fn wait(&self, tick: u64) -> Result<()> {
        if self.reached(tick) {
            return Ok(());
        }
        let outcome = match self.mark_for(tick) {
            Ok(mark) => mark.event.wait().map(|()| {
                self.completed.fetch_max(mark.tick, Ordering::AcqRel);
            }),
            Err(_) => self.synchronize(),
        };
        // A poisoned device refuses ordinary waits, but may still be running the work.
        outcome.inspect_err(|_| self.stream.drain())
    }
}
