//! Streams.

use super::arguments::{In, Out};
use super::queue::Work;
use super::status::{Status, require, unknown_handle};
use super::{Driver, Handle};
use crate::order::Clock;

const STREAM_LEGACY: Handle = 1;
const FLAG_NON_BLOCKING: u32 = 1;
const ATTRIBUTE_ACCESS_POLICY_WINDOW: u32 = 1;
const PROPERTY_PERSISTING: u32 = 2;

/// `CUstreamAttrValue` holding a `CUaccessPolicyWindow`, at the union's full size.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(super) struct AttributeValue {
    base: u64,
    bytes: u64,
    hit_ratio: f32,
    hit_property: u32,
    miss_property: u32,
    padding: [u32; 9],
}

const _: () = assert!(size_of::<AttributeValue>() == 64);

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A context's null stream, which takes turns with its blocking streams.
    Default,
    Blocking,
    NonBlocking,
}

pub(super) struct Stream {
    device: usize,
    kind: Kind,
    queue: usize,
    /// Everything that the next operation must follow.
    clock: Clock,
    window: AttributeValue,
}

impl Stream {
    pub fn is_default(&self) -> bool {
        self.kind == Kind::Default
    }
}

impl Driver {
    fn new_stream(&mut self, device: usize, kind: Kind) -> Handle {
        let handle = self.process.new_handle();
        let queue = self.schedule.open_queue();
        let (clock, window) = Default::default();
        self.streams.insert(handle, Stream { device, kind, queue, clock, window });
        handle
    }

    pub(super) fn create_default_stream(&mut self, device: usize) -> Handle {
        self.new_stream(device, Kind::Default)
    }

    /// The true handle and the device of a stream of the current context, even after a fault.
    pub(super) fn owned_stream(&self, handle: Handle) -> Status<(Handle, usize)> {
        let handle = match handle {
            0 | STREAM_LEGACY => self.contexts[self.bound()?].default_stream,
            _ => handle,
        };
        let device = self.streams.get(&handle).ok_or_else(|| unknown_handle("stream"))?.device;
        self.check_owner(device, "stream").map(|()| (handle, device))
    }

    pub(super) fn usable_stream(&self, handle: Handle) -> Status<(Handle, usize)> {
        self.current()?;
        self.owned_stream(handle)
    }

    pub(super) fn stream_context(&self, handle: Handle, context: Out<Handle>) -> Status {
        let device = match self.streams.get(&handle) {
            Some(stream) => stream.device,
            None => self.usable_stream(handle)?.1,
        };
        context.set(self.contexts[device].handle)
    }

    fn stream_mut(&mut self, handle: Handle) -> &mut Stream {
        self.streams.get_mut(&handle).expect("the handle was checked")
    }

    /// Everything that precedes the next operation of a stream.
    fn frontier(&self, handle: Handle) -> Clock {
        let stream = &self.streams[&handle];
        let mut clock = stream.clock.clone();
        for other in self.streams.values().filter(|other| other.device == stream.device) {
            if let (Kind::Default, Kind::Blocking) | (Kind::Blocking, Kind::Default) =
                (stream.kind, other.kind)
            {
                clock.join(&other.clock);
            }
        }
        clock
    }

    /// Queues work on a checked stream, and returns the clock that stands for its completion.
    pub(super) fn enqueue(&mut self, handle: Handle, work: Work) -> Clock {
        let Stream { device, queue, .. } = self.streams[&handle];
        let clock = self.submit(device, queue, self.frontier(handle), work);
        self.stream_mut(handle).clock.clone_from(&clock);
        clock
    }

    /// A priority promises no order, so it changes nothing here.
    pub(super) fn create_stream_with_priority(
        &mut self,
        out: Out<Handle>,
        flags: u32,
        _: i32,
    ) -> Status {
        self.create_stream(out, flags)
    }

    pub(super) fn create_stream(&mut self, out: Out<Handle>, flags: u32) -> Status {
        let device = self.current()?;
        out.check()?;
        require(flags <= FLAG_NON_BLOCKING, "unknown flags")?;
        let kind = if flags == FLAG_NON_BLOCKING { Kind::NonBlocking } else { Kind::Blocking };
        out.set(self.new_stream(device, kind))
    }

    /// Work that is already queued still runs.
    pub(super) fn destroy_stream(&mut self, handle: Handle) -> Status {
        let (owned, device) = self.owned_stream(handle)?;
        if owned != handle {
            return Err(unknown_handle("stream"));
        }
        self.schedule.close_queue(self.streams[&handle].queue);
        self.streams.remove(&handle);
        self.health(device)
    }

    pub(super) fn drop_streams(&mut self, device: usize) {
        for (_, stream) in self.streams.extract_if(.., |_, stream| stream.device == device) {
            self.schedule.close_queue(stream.queue);
        }
    }

    pub(super) fn synchronize_stream(&mut self, handle: Handle) -> Status {
        let (handle, device) = self.usable_stream(handle)?;
        self.wait(device, &self.frontier(handle))
    }

    pub(super) fn query_stream(&mut self, handle: Handle) -> Status {
        let (handle, device) = self.usable_stream(handle)?;
        self.poll(device, &self.frontier(handle))
    }

    /// Waits for what the event holds now; recording it again later changes nothing here.
    pub(super) fn wait_event(&mut self, handle: Handle, event: Handle, flags: u32) -> Status {
        let (handle, _) = self.usable_stream(handle)?;
        require(flags == 0, "the flags must be 0")?;
        let clock = self.event(event)?.clock.clone();
        self.stream_mut(handle).clock.join(&clock);
        Ok(())
    }

    pub(super) fn set_stream_attribute(
        &mut self,
        handle: Handle,
        attribute: u32,
        value: In<AttributeValue>,
    ) -> Status {
        let (handle, device) = self.usable_stream(handle)?;
        require(attribute == ATTRIBUTE_ACCESS_POLICY_WINDOW, "the attribute is not emulated")?;
        let window = value.get()?;
        let most = self.config.gpus[device].max_window_bytes();
        require(window.bytes <= most.into(), "the window is larger than the GPU allows")?;
        require((0.0..=1.0).contains(&window.hit_ratio), "the hit ratio is not between 0 and 1")?;
        require(window.hit_property <= PROPERTY_PERSISTING, "unknown property for hits")?;
        require(window.miss_property < PROPERTY_PERSISTING, "misses cannot persist")?;
        self.stream_mut(handle).window = AttributeValue { padding: [0; 9], ..window };
        Ok(())
    }

    pub(super) fn get_stream_attribute(
        &mut self,
        handle: Handle,
        attribute: u32,
        value: Out<AttributeValue>,
    ) -> Status {
        let (handle, _) = self.usable_stream(handle)?;
        require(attribute == ATTRIBUTE_ACCESS_POLICY_WINDOW, "the attribute is not emulated")?;
        value.set(self.streams[&handle].window)
    }
}
