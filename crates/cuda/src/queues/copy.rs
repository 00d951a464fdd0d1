//! Copies and clears. The way of a copy depends on where its two ends lie.

use std::sync::Arc;

use cust::sys;
use provium_core::__private::ReadPiece;
use provium_core::hal::{Region, Space, Timeline};
use provium_core::{Result, Slice, SliceMut};

use super::mailbox::Mailbox;
use super::queue::Queue;
use super::staging::Staging;
use crate::driver::call;
use crate::pinned::is_pinned;

pub(crate) fn is_on_device(region: Region<'_>) -> bool {
    matches!(region.space(), Space::Device(_))
}

/// Copies between slices of equal length, each on the queue's device or on the host.
pub(crate) fn copy(
    queue: &Arc<Queue>,
    staging: &Staging,
    source: Slice<'_, u8>,
    target: SliceMut<'_, u8>,
) -> Result<()> {
    let from = source.region();
    let to = target.region();
    let bytes = source.len();
    let stream = &queue.stream;
    let host_pointer =
        |region: Region<'_>| std::ptr::with_exposed_provenance_mut(region.address() as usize);
    // SAFETY, for each block below: the slices' borrows give the right to their bytes, `submit`
    // orders the copy after other work on them, and `direct` or the staging area sees to it that
    // borrowed host memory is not used after this function returns.
    let tick = match (is_on_device(from), is_on_device(to)) {
        (true, true) => queue.submit("copy", &[from, to], |bound| {
            // SAFETY: see above.
            bound.check(unsafe {
                call!(cuMemcpyDtoDAsync_v2(to.address(), from.address(), bytes, stream.handle))
            })
        })?,
        (false, true) if is_pinned(from) => direct(queue, from, to, || {
            // SAFETY: see above.
            unsafe {
                call!(cuMemcpyHtoDAsync_v2(to.address(), host_pointer(from), bytes, stream.handle))
            }
        })?,
        (true, false) if is_pinned(to) => direct(queue, to, from, || {
            // SAFETY: see above.
            unsafe {
                call!(cuMemcpyDtoHAsync_v2(host_pointer(to), from.address(), bytes, stream.handle))
            }
        })?,
        (false, true) => {
            let source = source.into_host()?;
            let read = |offset: usize, piece: &mut [u8]| {
                piece.copy_from_slice(&source[offset..offset + piece.len()]);
                Ok(())
            };
            return copy_pieces(queue, staging, &read, target);
        }
        (true, false) => {
            let target = target.into_host()?;
            if let Some(mailbox) = Mailbox::of(queue, bytes) {
                // SAFETY: see above.
                return unsafe { mailbox.download(queue, from, target) };
            }
            // Waiting first leaves the staging area to other threads while the kernels run.
            from.wait()?;
            // SAFETY: see above.
            queue.submit("download", &[from], |_| unsafe {
                staging.download(stream, from, target)
            })?
        }
        (false, false) => {
            queue.link().healthy()?;
            target.into_host()?.copy_from_slice(source.into_host()?);
            return Ok(());
        }
    };
    queue.mark(tick)
}

/// Has `read` write each piece of `target`, which is on the queue's device or on the host.
pub(crate) fn copy_pieces(
    queue: &Arc<Queue>,
    staging: &Staging,
    read: &ReadPiece<'_>,
    target: SliceMut<'_, u8>,
) -> Result<()> {
    let to = target.region();
    if to.bytes() == 0 {
        return Ok(());
    }
    if !is_on_device(to) {
        return read(0, target.into_host()?);
    }
    if let Some(mailbox) = Mailbox::of(queue, to.bytes()) {
        // SAFETY: the slice's borrow gives the right to its bytes.
        return unsafe { mailbox.upload(queue, read, to) };
    }
    // SAFETY: the slice's borrow gives the right to its bytes, and `submit` orders the copy after
    // other work on them.
    let tick =
        queue.submit("upload", &[to], |_| unsafe { staging.upload(&queue.stream, read, to) })?;
    queue.mark(tick)
}

/// Evenly spaced lines of bytes in a region.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a> {
    pub region: Region<'a>,
    /// The offset of the first.
    pub start: usize,
    /// From one to the next. The driver takes less than 2 GiB.
    pub pitch: usize,
}

/// Has the GPU copy `count` lines of `width` bytes between the host and the queue's device.
///
/// # Safety
///
/// The lines must lie within their regions, of which the caller may read the one and write the other.
pub(crate) unsafe fn copy_lines(
    queue: &Arc<Queue>,
    [source, target]: [Lines<'_>; 2],
    width: usize,
    count: usize,
) -> Result<()> {
    let kind = |lines: Lines<'_>| match is_on_device(lines.region) {
        true => sys::CUmemorytype::CU_MEMORYTYPE_DEVICE,
        false => sys::CUmemorytype::CU_MEMORYTYPE_HOST,
    };
    let [from, to] = [source, target].map(|lines| lines.region.address() + lines.start as u64);
    // Of each end's two addresses the driver reads the one of its kind.
    let description = sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: kind(source),
        srcHost: std::ptr::with_exposed_provenance(from as usize),
        srcDevice: from,
        srcArray: std::ptr::null_mut(),
        srcPitch: source.pitch,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: kind(target),
        dstHost: std::ptr::with_exposed_provenance_mut(to as usize),
        dstDevice: to,
        dstArray: std::ptr::null_mut(),
        dstPitch: target.pitch,
        WidthInBytes: width,
        Height: count,
    };
    let (host, device) =
        if is_on_device(source.region) { (target, source) } else { (source, target) };
    // SAFETY: the caller's promise, and `direct` sees to it that borrowed memory is not used afterwards.
    let start =
        || unsafe { call!(cuMemcpy2DAsync_v2(&raw const description, queue.stream.handle)) };
    queue.mark(direct(queue, host.region, device.region, start)?)
}

/// A copy that the GPU makes straight from or to pinned memory.
fn direct(
    queue: &Arc<Queue>,
    host: Region<'_>,
    device: Region<'_>,
    start: impl FnOnce() -> Result<(), crate::driver::Failure>,
) -> Result<u64> {
    let submitted = queue.submit("copy", &[host, device], |bound| bound.check(start()));
    match submitted {
        Ok(tick) if host.is_borrowed() => queue.wait(tick).map(|()| tick),
        // The copy may be queued although something after it failed.
        Err(_) if host.is_borrowed() => submitted.inspect_err(|_| queue.stream.drain()),
        _ => submitted,
    }
}

/// Queues the zeroing of `region`.
///
/// # Safety
///
/// The region must be on the queue's device, and the caller must have the right to write it.
pub(crate) unsafe fn clear(queue: &Arc<Queue>, region: Region<'_>) -> Result<()> {
    let address = region.address();
    let bytes = region.bytes();
    // SAFETY: the caller's promise, and `submit` orders this after other work on the region.
    let start = || unsafe { call!(cuMemsetD8Async(address, 0, bytes, queue.stream.handle)) };
    queue.submit("clear", &[region], |bound| bound.check(start())).map(drop)
}
