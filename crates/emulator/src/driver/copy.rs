//! Copies and fills, and the registered host memory that lets copies be asynchronous.

use std::ops::Range;

use super::arguments::{HostPointer, In};
use super::queue::Work;
use super::status::{self, Error, INVALID_VALUE, Status, invalid, misuse, require};
use super::{Driver, Handle};
use crate::memory::Region;

const REGISTER_PORTABLE: u32 = 1;

const MEMORY_HOST: u32 = 1;
const MEMORY_DEVICE: u32 = 2;

/// One end of a `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy)]
struct End {
    corner: [usize; 2],
    kind: u32,
    host: *mut u8,
    device: u64,
    array: usize,
    pitch: usize,
}

/// `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Lines {
    from: End,
    to: End,
    width: usize,
    count: usize,
}

pub(super) struct Registration {
    pub end: usize,
    device: usize,
    portable: bool,
}

/// Host memory that the caller keeps valid, and leaves alone, until the copy that names it is done.
pub(super) struct HostRange {
    start: HostPointer,
    bytes: usize,
}

impl HostRange {
    pub fn overlaps(&self, range: &Range<usize>) -> bool {
        self.start.0.addr() < range.end && range.start < self.start.0.addr() + self.bytes
    }

    pub fn as_slice(&self) -> &[u8] {
        // SAFETY: the copy is not done, so by CUDA's contract the memory is valid and unchanging.
        unsafe { std::slice::from_raw_parts(self.start.0.cast(), self.bytes) }
    }

    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: the copy is not done, so by CUDA's contract the memory is valid and ours alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.0.cast(), self.bytes) }
    }
}

impl Driver {
    pub(super) fn register(&mut self, start: HostPointer, bytes: usize, flags: u32) -> Status {
        let device = self.current()?;
        let start = start.0.addr();
        require(start != 0 && bytes > 0, "a null or empty range")?;
        require(flags < 16, "unknown flags")?;
        let end = start.checked_add(bytes).ok_or_else(|| invalid("the range wraps around"))?;
        if self.last_registration(start..end).is_some() {
            return Err(status::HOST_MEMORY_ALREADY_REGISTERED.into());
        }
        let portable = flags & REGISTER_PORTABLE != 0;
        self.registrations.insert(start, Registration { end, device, portable });
        Ok(())
    }

    pub(super) fn unregister(&mut self, start: HostPointer) -> Status {
        let health = if self.forced { Ok(()) } else { self.health(self.bound()?) };
        let start = start.0.addr();
        let registration =
            self.registrations.remove(&start).ok_or(status::HOST_MEMORY_NOT_REGISTERED)?;
        if self.complete_copies(start..registration.end) && !self.has_failed() {
            return Err(misuse(INVALID_VALUE, "a copy that nobody waited for uses the memory"));
        }
        health
    }

    pub(super) fn drop_registrations(&mut self, device: usize) {
        let dying = self.registrations.extract_if(.., |_, entry| entry.device == device);
        for (start, registration) in dying.collect::<Vec<_>>() {
            self.complete_copies(start..registration.end);
        }
    }

    /// The highest registration that overlaps `range`, and its start.
    fn last_registration(&self, range: Range<usize>) -> Option<(usize, &Registration)> {
        let (&start, registration) = self.registrations.range(..range.end).next_back()?;
        (registration.end > range.start).then_some((start, registration))
    }

    /// Checks the host's side of a copy, and says whether it is page-locked for `device`.
    fn host_range(
        &self,
        start: HostPointer,
        bytes: usize,
        device: usize,
    ) -> Status<(HostRange, bool)> {
        let range = start.0.addr()..start.0.addr().saturating_add(bytes);
        require(range.start != 0, "a null host pointer")?;
        let pinned = match self.last_registration(range.clone()) {
            None => false,
            Some((first, entry)) if first <= range.start && range.end <= entry.end => {
                entry.portable || entry.device == device
            }
            Some(_) => return Err(invalid("the host range crosses the edge of a registration")),
        };
        Ok((HostRange { start, bytes }, pinned))
    }

    fn device_range(&self, address: u64, bytes: usize) -> Status<Region> {
        let region = self.regions.find(address, bytes);
        region.map_err(|fault| Error { code: INVALID_VALUE, fault: Some(fault) })
    }

    /// Pageable memory is staged before the call returns, and reaches the device in stream order.
    pub(super) fn upload(
        &mut self,
        to: u64,
        from: HostPointer,
        bytes: usize,
        stream: Handle,
    ) -> Status {
        let (stream, device) = self.usable_stream(stream)?;
        if bytes > 0 {
            self.device_range(to, bytes)?;
            let work = match self.host_range(from, bytes, device)? {
                (from, true) => Work::Upload { to, from },
                (from, false) => Work::UploadStaged { to, data: from.as_slice().into() },
            };
            self.counters.bytes_to_device += bytes as u64;
            self.enqueue(stream, work);
        }
        Ok(())
    }

    /// A copy to pageable memory is complete when the call returns.
    pub(super) fn download(
        &mut self,
        to: HostPointer,
        from: u64,
        bytes: usize,
        stream: Handle,
    ) -> Status {
        let (stream, device) = self.usable_stream(stream)?;
        if bytes == 0 {
            return Ok(());
        }
        self.device_range(from, bytes)?;
        let (to, pinned) = self.host_range(to, bytes, device)?;
        self.counters.bytes_to_host += bytes as u64;
        let done = self.enqueue(stream, Work::Download { to, from });
        if pinned { Ok(()) } else { self.wait(device, &done) }
    }

    pub(super) fn copy(&mut self, to: u64, from: u64, bytes: usize, stream: Handle) -> Status {
        let (stream, _) = self.usable_stream(stream)?;
        if bytes > 0 {
            self.device_range(to, bytes)?;
            self.device_range(from, bytes)?;
            require(to.abs_diff(from) >= bytes as u64, "the source and the destination overlap")?;
            self.enqueue(stream, Work::Copy { to, from, bytes });
        }
        Ok(())
    }

    pub(super) fn copy_lines(&mut self, lines: In<Lines>, stream: Handle) -> Status {
        let Lines { from, to, width, count } = lines.get()?;
        for end in [from, to] {
            require((width..1 << 31).contains(&end.pitch), "the pitch is out of range")?;
            require(end.corner == [0; 2], "offsets are not emulated")?;
        }
        let host =
            |end: End, line: usize| HostPointer(end.host.wrapping_add(line * end.pitch).cast());
        let device = |end: End, line: usize| end.device + (line * end.pitch) as u64;
        (0..count).try_for_each(|i| match (from.kind, to.kind) {
            (MEMORY_HOST, MEMORY_DEVICE) => {
                self.upload(device(to, i), host(from, i), width, stream)
            }
            (MEMORY_DEVICE, MEMORY_HOST) => {
                self.download(host(to, i), device(from, i), width, stream)
            }
            _ => Err(invalid("only copies between the host and a device are emulated")),
        })
    }

    /// This needs no peer access: a real driver stages the copy through the host.
    pub(super) fn copy_between_peers(
        &mut self,
        to: u64,
        to_context: Handle,
        from: u64,
        from_context: Handle,
        bytes: usize,
        stream: Handle,
    ) -> Status {
        for (address, context) in [(to, to_context), (from, from_context)] {
            let device = self.context(context)?;
            let matches = bytes == 0 || self.device_range(address, bytes)?.device == device;
            require(matches, "the memory is not of the context given with it")?;
        }
        self.copy(to, from, bytes, stream)
    }

    pub(super) fn fill(&mut self, to: u64, value: u8, bytes: usize, stream: Handle) -> Status {
        let (stream, device) = self.usable_stream(stream)?;
        if bytes > 0 {
            let region = self.device_range(to, bytes)?;
            require(self.reach(device).includes(&region), "the memory is another device's")?;
            self.counters.bytes_filled += bytes as u64;
            self.enqueue(stream, Work::Fill { to, value, bytes });
        }
        Ok(())
    }
}
