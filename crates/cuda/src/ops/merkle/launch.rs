//! Launches of the kernels for hashing and for FRI, which have the same shape.

use provium_core::hal::{Region, Space};
use provium_core::{Error, Result};
use provium_kernels::merkle::THREADS;

use crate::CudaStream;
use crate::kernels::{Grid, KernelName};

const _: () = assert!(THREADS == provium_kernels::fri::THREADS);

/// Queues a kernel with at least `threads` threads, unless this is a dry run.
///
/// # Safety
///
/// `argument` must be the kernel's one parameter, and make it touch only `operands`, which must not
/// be another backend's, in the way that each allows.
pub(in crate::ops) unsafe fn launch<A>(
    stream: &CudaStream,
    name: KernelName,
    threads: usize,
    operands: &[Region<'_>],
    argument: &A,
) -> Result<()> {
    if operands.iter().any(|operand| operand.bytes() > 0 && operand.space() == Space::Host) {
        return Err(Error::invalid(format!("{}: an operand is not on the device", name.stem)));
    }
    let blocks = i32::try_from(threads.div_ceil(THREADS as usize))
        .map_err(|_| Error::invalid(format!("{}: {threads} threads are too many", name.stem)))?;
    let Some((card, queue)) = stream.live().filter(|_| threads > 0) else { return Ok(()) };
    let kernel = card.kernels.get(name)?;
    let grid = Grid { blocks: (blocks as u32, 1), threads: THREADS, shared_bytes: 0 };
    queue
        .submit(name.stem, operands, |bound| {
            // SAFETY: the caller's promise, and `submit` orders the operands.
            unsafe { kernel.launch(bound, &queue.stream, grid, argument) }
        })
        .map(drop)
}
