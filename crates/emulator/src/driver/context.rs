//! Primary contexts: one for each device, current on some threads.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::arguments::Out;
use super::status::{self, INVALID_CONTEXT, Status, misuse, require};
use super::{Driver, Handle};

const LIMIT_STACK_SIZE: u32 = 0;
const LIMIT_PERSISTING_L2_CACHE_SIZE: u32 = 6;

/// The persisting part of L2 grows by this fraction of the whole cache.
const L2_SLICES: u32 = 16;

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

#[derive(Default)]
pub(super) struct Context {
    /// As on a real driver, it stays the same when the context is destroyed and made again.
    pub handle: Handle,
    /// New each time that it is made, and 0 while it does not exist.
    id: u64,
    pub references: usize,
    /// After a fault, the answer to everything until the context is destroyed.
    pub error: Option<u32>,
    pub default_stream: Handle,
    /// The devices whose memory this one's kernels may address.
    pub peers: BTreeSet<usize>,
    persisting_l2_bytes: u64,
    stack_bytes: u64,
}

impl Context {
    pub fn new(handle: Handle) -> Self {
        Self { handle, stack_bytes: 1024, ..Self::default() }
    }
}

impl Driver {
    /// The device of a context that exists.
    pub(super) fn context(&self, handle: Handle) -> Status<usize> {
        match self.contexts.iter().position(|context| context.handle == handle) {
            Some(device) if self.contexts[device].id != 0 => Ok(device),
            Some(_) => Err(misuse(status::CONTEXT_IS_DESTROYED, "the context was destroyed")),
            None => Err(misuse(INVALID_CONTEXT, "no such context, or none is current")),
        }
    }

    /// The device of this thread's context, even after a fault.
    pub(super) fn bound(&self) -> Status<usize> {
        self.context(CURRENT.get())
    }

    /// The device of this thread's context, which must be usable.
    pub(super) fn current(&self) -> Status<usize> {
        let device = self.bound()?;
        self.health(device).map(|()| device)
    }

    pub(super) fn health(&self, device: usize) -> Status {
        self.contexts[device].error.map_or(Ok(()), |code| Err(code.into()))
    }

    /// Checks that something of `device` is used under that device's context.
    pub(super) fn check_owner(&self, device: usize, what: &str) -> Status {
        if self.forced {
            return Ok(());
        }
        let bound = self.bound()?;
        if bound == device {
            return Ok(());
        }
        if self.injector.hindered {
            return Err(status::INVALID_HANDLE.into());
        }
        let detail = format!("the {what} is device {device}'s, but device {bound} is current");
        Err(misuse(status::INVALID_HANDLE, detail))
    }

    pub(super) fn retain_context(&mut self, handle: Out<Handle>, device: i32) -> Status {
        let device = self.device(device)?;
        handle.set(self.contexts[device].handle)?;
        self.contexts[device].references += 1;
        if self.contexts[device].id == 0 {
            self.contexts[device].id = self.process.new_handle() as u64;
            self.contexts[device].default_stream = self.create_default_stream(device);
        }
        Ok(())
    }

    pub(super) fn release_context(&mut self, device: i32) -> Status {
        let device = self.device(device)?;
        match self.contexts[device].references {
            0 => return Err(misuse(INVALID_CONTEXT, "the context is not retained")),
            1 => self.destroy_context(device),
            _ => self.contexts[device].references -= 1,
        }
        Ok(())
    }

    /// The references stay, and nothing that goes with the context counts as a leak.
    pub(super) fn reset_context(&mut self, device: i32) -> Status {
        let device = self.device(device)?;
        let references = self.contexts[device].references;
        let abandoned = self.abandoned;
        self.destroy_context(device);
        self.abandoned = abandoned;
        self.contexts[device].references = references;
        Ok(())
    }

    pub(super) fn context_id(&self, handle: Handle, id: Out<u64>) -> Status {
        match self.contexts.iter().find(|context| context.handle == handle) {
            Some(context) if context.id != 0 => id.set(context.id),
            Some(_) => Err(status::CONTEXT_IS_DESTROYED.into()),
            None => Err(INVALID_CONTEXT.into()),
        }
    }

    fn destroy_context(&mut self, device: usize) {
        self.discard_work(device);
        self.drop_registrations(device);
        let before = self.leaks();
        self.drop_allocations(device);
        self.drop_modules(device);
        self.drop_streams(device);
        self.events.retain(|_, event| event.device != device);
        if !self.injector.hindered {
            let after = self.leaks();
            self.abandoned.allocations += before.allocations - after.allocations;
            self.abandoned.modules += before.modules - after.modules;
            self.abandoned.streams += before.streams - after.streams;
            self.abandoned.events += before.events - after.events;
        }
        self.contexts[device] = Context::new(self.contexts[device].handle);
        for context in &mut self.contexts {
            context.peers.remove(&device);
        }
    }

    fn is_context(&self, handle: Handle) -> bool {
        self.contexts.iter().any(|context| context.handle == handle)
    }

    pub(super) fn set_current(&self, handle: Handle) -> Status {
        if handle != 0 && !self.is_context(handle) {
            return Err(misuse(INVALID_CONTEXT, "no such context"));
        }
        CURRENT.set(handle);
        Ok(())
    }

    /// A context from before the last reset counts as none.
    pub(super) fn get_current(&self, handle: Out<Handle>) -> Status {
        handle.set(if self.is_context(CURRENT.get()) { CURRENT.get() } else { 0 })
    }

    pub(super) fn context_device(&self, device: Out<i32>) -> Status {
        device.set(self.bound()? as i32)
    }

    pub(super) fn synchronize_context(&mut self) -> Status {
        let device = self.current()?;
        self.wait(device, &self.schedule.all_work(device))
    }

    /// The device whose persisting L2 is meant. Beside the stack, that is the only limit.
    fn limited_device(&self, limit: u32) -> Status<usize> {
        let device = self.current()?;
        if limit != LIMIT_PERSISTING_L2_CACHE_SIZE {
            return Err(misuse(
                status::UNSUPPORTED_LIMIT,
                format!("limit {limit} is not emulated"),
            ));
        }
        if self.config.gpus[device].persisting_l2_bytes == 0 {
            return Err(status::UNSUPPORTED_LIMIT.into());
        }
        Ok(device)
    }

    pub(super) fn get_limit(&self, value: Out<u64>, limit: u32) -> Status {
        if limit == LIMIT_STACK_SIZE {
            return value.set(self.contexts[self.current()?].stack_bytes);
        }
        value.set(self.contexts[self.limited_device(limit)?].persisting_l2_bytes)
    }

    pub(super) fn set_limit(&mut self, limit: u32, value: u64) -> Status {
        if limit == LIMIT_STACK_SIZE {
            return self.current().map(|device| self.contexts[device].stack_bytes = value);
        }
        let device = self.limited_device(limit)?;
        let gpu = &self.config.gpus[device];
        require(value <= gpu.persisting_l2_bytes.into(), "more persisting L2 than the GPU allows")?;
        self.contexts[device].persisting_l2_bytes =
            value.next_multiple_of((gpu.l2_bytes / L2_SLICES).into());
        Ok(())
    }

    pub(super) fn reset_persisting_l2(&self) -> Status {
        self.current().map(drop)
    }

    pub(super) fn enable_peer(&mut self, peer: Handle, flags: u32) -> Status {
        let device = self.current()?;
        let peer = self.context(peer)?;
        require(flags == 0, "the flags must be 0")?;
        if device == peer {
            return Err(misuse(INVALID_CONTEXT, "a context cannot be its own peer"));
        }
        if !self.config.peers {
            return Err(status::PEER_ACCESS_UNSUPPORTED.into());
        }
        let added = self.contexts[device].peers.insert(peer);
        if added { Ok(()) } else { Err(status::PEER_ACCESS_ALREADY_ENABLED.into()) }
    }

    pub(super) fn disable_peer(&mut self, peer: Handle) -> Status {
        let device = self.bound()?;
        let peer = self.context(peer)?;
        let removed = self.contexts[device].peers.remove(&peer);
        if removed { self.health(device) } else { Err(status::PEER_ACCESS_NOT_ENABLED.into()) }
    }
}
