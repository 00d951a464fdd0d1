//! Lets an operation on device memory take operands on the host.

use provium_core::hal::Space;
use provium_core::{Backend, Buffer, Element, Result, Slice, SliceMut, Stream};

use crate::{Cuda, CudaStream};

/// Checks that `stream` is `cuda`'s, and that the device works.
pub(super) fn check_stream(operation: &str, cuda: &Cuda, stream: &CudaStream) -> Result<()> {
    provium_core::__private::check_stream(operation, cuda, stream)?;
    cuda.context().healthy()
}

/// Calls `work` with `input`, or with its upload if it lies on the host.
pub(super) fn with_input<T: Element>(
    stream: &CudaStream,
    input: Slice<'_, T>,
    work: impl FnOnce(Slice<'_, T>) -> Result<()>,
) -> Result<()> {
    match input.region().space() {
        Space::Host => work((&stream.upload(input)?).into()),
        _ => work(input),
    }
}

/// Calls `work` with `output`, or if that lies on the host, with a buffer that is then copied to it.
///
/// # Safety
///
/// `work` must read no element, and write all of them unless it fails.
pub(super) unsafe fn with_output<T: Element>(
    stream: &CudaStream,
    output: SliceMut<'_, T>,
    work: impl FnOnce(SliceMut<'_, T>) -> Result<()>,
) -> Result<()> {
    if output.region().space() != Space::Host {
        return work(output);
    }
    // SAFETY: the caller's promise.
    let mut result =
        unsafe { Buffer::uninit(stream.backend().allocator(), output.len(), "output") }?;
    work((&mut result).into())?;
    stream.copy(&result, output)
}
