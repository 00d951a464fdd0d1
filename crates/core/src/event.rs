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
        Completion(Arc::new(Mutex::new(Watch::Pending { event: self, waker: None })))
    }
}

/// The longest that a finished event goes unnoticed by its future, apart from the system's own delays.
const MAX_PAUSE: Duration = Duration::from_micros(200);

/// The future of an [`Event`].
///
/// If the work is unfinished at the first poll, a thread looks at it now and then and wakes the task.
/// A driver's callback is never called once the device has failed, and a blocking wait would keep
/// the device open after the future is dropped.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct Completion(Arc<Mutex<Watch>>);

#[derive(Debug)]
enum Watch {
    /// There is a waker once there is a thread.
    Pending {
        event: Event,
        waker: Option<Waker>,
    },
    Done(Result<()>),
}

impl Future for Completion {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        match &mut *self.0.lock() {
            Watch::Done(result) => Poll::Ready(result.clone()),
            Watch::Pending { event, waker } => {
                if event.is_complete()? {
                    return Poll::Ready(Ok(()));
                }
                if waker.replace(context.waker().clone()).is_none() {
                    let shared = self.0.clone();
                    let builder = std::thread::Builder::new().name("provium-event".into());
                    if builder.spawn(move || watch(&shared)).is_err() {
                        return Poll::Ready(event.wait());
                    }
                }
                Poll::Pending
            }
        }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        // Drops the event here and now, and so ends the thread.
        *self.0.lock() = Watch::Done(Ok(()));
    }
}

fn watch(shared: &Mutex<Watch>) {
    let mut pause = MAX_PAUSE / 16;
    loop {
        std::thread::sleep(pause);
        pause = MAX_PAUSE.min(2 * pause);
        let mut watch = shared.lock();
        let Watch::Pending { event, waker } = &mut *watch else { return };
        let result = match event.is_complete() {
            Ok(false) => continue,
            finished => finished.map(drop),
        };
        let waker = waker.take();
        *watch = Watch::Done(result);
        drop(watch);
        return waker.map_or((), Waker::wake);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::sync::mpsc;
    use std::task::Wake;

    use super::*;

    struct Flag(Arc<AtomicBool>);

    impl Signal for Flag {
        fn is_complete(&self) -> Result<bool> {
            Ok(self.0.load(Ordering::Relaxed))
        }

        fn wait(&self) -> Result<()> {
            Err(Error::invalid("a future must not block"))
        }

        fn since(&self, _: &Event) -> Result<Option<Duration>> {
            Ok(None)
        }
    }

    struct Bell(mpsc::Sender<()>);

    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }

    fn pending(flag: &Arc<AtomicBool>, waker: &Waker) -> Completion {
        let mut future = Event::new(Flag(flag.clone())).into_future();
        assert!(Pin::new(&mut future).poll(&mut Context::from_waker(waker)).is_pending());
        future
    }

    #[test]
    fn the_latest_waker_is_woken() {
        let flag = Arc::default();
        let (sender, rung) = mpsc::channel();
        let mut future = pending(&flag, Waker::noop());
        let waker = Arc::new(Bell(sender)).into();
        let mut context = Context::from_waker(&waker);
        assert!(Pin::new(&mut future).poll(&mut context).is_pending());
        flag.store(true, Ordering::Relaxed);
        rung.recv().unwrap();
        assert!(matches!(Pin::new(&mut future).poll(&mut context), Poll::Ready(Ok(()))));
    }

    #[test]
    fn a_dropped_future_lets_go_of_its_event_at_once() {
        let flag = Arc::default();
        drop(pending(&flag, Waker::noop()));
        assert_eq!(Arc::strong_count(&flag), 1);
    }
}
