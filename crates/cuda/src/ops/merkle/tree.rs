//! The launches that are the same for every hash. `kernels/cuda/merkle/tree.cuh` has their kernels.

use provium_core::__private::cell_strides;
use provium_core::hal::Compress;
use provium_core::{Element, Matrix, MerkleHash, Result, SliceMut, Stream};
use provium_kernels::KernelName;
use provium_kernels::merkle::{Cells, Levels, THREADS};

use crate::kernels::Grid;
use crate::ops::call::{Call, Use};

/// A level with no more blocks than this for each SM is limited by the latency of one node's hash.
/// Its launch goes on to make the levels above it.
const FUSED_BLOCKS: u32 = 2;

/// The strides of `matrix`. Its address on the GPU is left for the launch.
pub(super) fn strides<T: Element>(matrix: Matrix<'_, T>) -> Cells {
    let (row, column) = cell_strides(matrix);
    let bytes = |elements: usize| (elements * size_of::<T>()) as u64;
    Cells { address: 0, row_bytes: bytes(row), column_bytes: bytes(column) }
}

/// Makes the inner nodes.
///
/// # Safety
///
/// With `argument(levels)`, the kernel must touch only those levels and their children.
pub(super) unsafe fn compress<H: MerkleHash, A>(
    call: Call<'_>,
    step: Compress<'_, H>,
    name: KernelName<A>,
    argument: impl Fn(Levels) -> A,
) -> Result<()> {
    let Compress { nodes, leaves, depth, top, injected, .. } = step;
    let busy = call.busy_blocks(FUSED_BLOCKS);
    call.submit([Use::update(nodes)], |launcher, [nodes]| {
        let mut level = 1;
        while level <= top {
            let count = leaves.div_ceil(1 << level);
            let most = if count > busy * THREADS as usize { 1 } else { THREADS.ilog2() + 1 };
            let levels = Levels {
                nodes,
                first: 1 << (depth - level),
                count: count as u64,
                len: most.min(top + 1 - level),
                injected: (injected >> level) as u32,
            };
            // SAFETY: the levels and their children lie within the nodes, which are aligned for digests.
            unsafe { launcher.launch(name, Grid::covering(count, THREADS), &argument(levels)) }?;
            level += levels.len;
        }
        Ok(())
    })
}

/// Waits for the index of the first of `count` candidates that passes.
///
/// # Safety
///
/// With `argument(found)`, the kernel must touch only the `u32` at that address.
pub(super) unsafe fn grind<A>(
    call: Call<'_>,
    count: u32,
    name: KernelName<A>,
    argument: impl FnOnce(u64) -> A,
) -> Result<Option<u32>> {
    let mut result = call.stream.zeros_with_label::<u32>(1, "witness")?;
    // A hiding scheme leaves nothing behind, and the search cannot tell whether it serves one.
    result.wipe_on_drop();
    let region = SliceMut::from(&mut result).region();
    let argument = argument(region.address());
    let grid = Grid::covering(count as usize, THREADS);
    // SAFETY: the caller's promise.
    call.queue(&[region], &|launcher| unsafe { launcher.launch(name, grid, &argument) })?;
    // A dry run leaves this as it is, and so finds the first candidate.
    let mut complement = [u32::MAX];
    call.stream.copy(&result, &mut complement)?;
    Ok((complement[0] != 0).then_some(!complement[0]))
}
