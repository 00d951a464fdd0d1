use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Error, Result};

/// A backend's side of an [`Event`].
pub trait Signal: Any + Send + Sync {
    /// See [`Event::is_complete`].
    ///
    /// # Errors
    ///
    /// The device failed.
    fn is_complete(&self) -> Result<bool>;

    /// See [`Event::wait`].
    ///
    /// # Errors
    ///
    /// The device failed.
    fn wait(&self) -> Result<()>;

    /// The time since `start`, both being complete, or `None` if it is on another clock.
    ///
    /// # Errors
    ///
    /// The device failed.
    fn since(&self, start: &Event) -> Result<Option<Duration>>;
}

/// Work that was complete when it was recorded.
impl Signal for Instant {
    fn is_complete(&self) -> Result<bool> {
        Ok(true)
    }

    fn wait(&self) -> Result<()> {
        Ok(())
    }

    fn since(&self, start: &Event) -> Result<Option<Duration>> {
        Ok(start.signal().map(|start: &Self| self.saturating_duration_since(*start)))
    }
}

/// A point in a stream's work, from [`Stream::record`](crate::Stream::record).
///
/// It can be polled, waited for, or awaited on any executor: `stream.record()?.await?`.
#[derive(Clone)]
pub struct Event(Arc<dyn Signal>);

impl Event {
    /// For backends: wraps a signal. An [`Instant`] is one that is already complete.
    pub fn new(signal: impl Signal) -> Self {
        Self(Arc::new(signal))
    }

    /// For backends: the signal, if it is an `S`.
    pub fn signal<S: Signal>(&self) -> Option<&S> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// Whether the work has run. This never blocks.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn is_complete(&self) -> Result<bool> {
        self.0.is_complete()
    }

    /// Blocks until the work has run.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn wait(&self) -> Result<()> {
        let _span = tracing::debug_span!("wait").entered();
        self.0.wait()
    }

    /// Waits for both events, and gives the device's time from `start` to this one, or zero if this
    /// one came first.
    ///
    /// # Errors
    ///
    /// The events are of different devices, or the device failed.
    pub fn duration_since(&self, start: &Self) -> Result<Duration> {
        start.wait()?;
        self.wait()?;
        self.0.since(start)?.ok_or_else(|| {
            Error::invalid("duration_since: the two events were recorded on different devices")
        })
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").finish_non_exhaustive()
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = Completion;

    fn into_future(self) -> Completion {
        Completion { event: self, watch: None }
    }
}

/// The future of an [`Event`].
///
/// If the work is unfinished at the first poll, a thread waits for it and wakes the task. A driver's
/// callback would save that thread, but is never called once the device has failed.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Completion {
    event: Event,
    watch: Option<Arc<Mutex<Watch>>>,
}

#[derive(Debug)]
enum Watch {
    Waiting(Waker),
    Done(Result<()>),
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if let Some(watch) = &self.watch {
            return match &mut *watch.lock() {
                Watch::Done(result) => Poll::Ready(result.clone()),
                Watch::Waiting(waker) => {
                    waker.clone_from(context.waker());
                    Poll::Pending
                }
            };
        }
        if self.event.is_complete()? {
            return Poll::Ready(Ok(()));
        }
        let watch = Arc::new(Mutex::new(Watch::Waiting(context.waker().clone())));
        let (event, shared) = (self.event.clone(), watch.clone());
        let waiter = std::thread::Builder::new().name("provium-event".into()).spawn(move || {
            let done = Watch::Done(event.wait());
            // The woken task may close the backend, which this thread must not keep open.
            drop(event);
            let before = std::mem::replace(&mut *shared.lock(), done);
            if let Watch::Waiting(waker) = before {
                waker.wake();
            }
        });
        if waiter.is_err() {
            return Poll::Ready(self.event.wait());
        }
        self.watch = Some(watch);
        Poll::Pending
    }
}
