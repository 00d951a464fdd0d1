//! Events.

use std::sync::{Arc, OnceLock};

use super::arguments::Out;
use super::queue::Work;
use super::status::{INVALID_HANDLE, NOT_READY, Status, misuse, require, unknown_handle};
use super::{Driver, Handle};
use crate::order::Clock;

const FLAG_BLOCKING_SYNC: u32 = 1;
const FLAG_DISABLE_TIMING: u32 = 2;

pub(super) struct Event {
    pub device: usize,
    /// The work that the latest recording captured.
    pub clock: Clock,
    timed: bool,
    /// When the latest recording was reached, in simulated microseconds.
    reached: Option<Arc<OnceLock<u64>>>,
}

impl Driver {
    pub(super) fn event(&self, handle: Handle) -> Status<&Event> {
        self.events.get(&handle).ok_or_else(|| unknown_handle("event"))
    }

    pub(super) fn create_event(&mut self, out: Out<Handle>, flags: u32) -> Status {
        let device = self.current()?;
        let handle = self.process.new_handle();
        require(flags & !(FLAG_BLOCKING_SYNC | FLAG_DISABLE_TIMING) == 0, "unknown flags")?;
        out.set(handle)?;
        let timed = flags & FLAG_DISABLE_TIMING == 0;
        self.events.insert(handle, Event { device, clock: Clock::default(), timed, reached: None });
        Ok(())
    }

    pub(super) fn destroy_event(&mut self, handle: Handle) -> Status {
        let device = self.event(handle)?.device;
        self.check_owner(device, "event")?;
        self.events.remove(&handle);
        self.health(device)
    }

    pub(super) fn record_event(&mut self, handle: Handle, stream: Handle) -> Status {
        let (stream, _) = self.usable_stream(stream)?;
        let &Event { device, timed, .. } = self.event(handle)?;
        self.check_owner(device, "event")?;
        let reached = Arc::new(OnceLock::new());
        let clock = self.enqueue(stream, Work::Timestamp(reached.clone()));
        self.events.insert(handle, Event { device, clock, timed, reached: Some(reached) });
        Ok(())
    }

    /// Events may be waited for under any context.
    fn awaited_event(&self, handle: Handle) -> Status<(usize, Clock)> {
        self.bound()?;
        self.event(handle).map(|event| (event.device, event.clock.clone()))
    }

    pub(super) fn query_event(&mut self, handle: Handle) -> Status {
        let (device, clock) = self.awaited_event(handle)?;
        self.poll(device, &clock)
    }

    pub(super) fn synchronize_event(&mut self, handle: Handle) -> Status {
        let (device, clock) = self.awaited_event(handle)?;
        self.wait(device, &clock)
    }

    pub(super) fn elapsed_time(
        &self,
        milliseconds: Out<f32>,
        start: Handle,
        end: Handle,
    ) -> Status {
        self.current()?;
        let time = |handle| {
            let event = self.event(handle)?;
            self.check_owner(event.device, "event")?;
            let reached = event.reached.as_ref().filter(|_| event.timed);
            let reached = reached
                .ok_or_else(|| misuse(INVALID_HANDLE, "the event is untimed or never recorded"))?;
            Status::Ok(reached.get().copied())
        };
        let (start, end) = time(start)?.zip(time(end)?).ok_or(NOT_READY)?;
        milliseconds.set((end as i64 - start as i64) as f32 / 1000.0)
    }
}
