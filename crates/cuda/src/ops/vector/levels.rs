//! Inversion and division. Both work out the totals of short runs, solve the same problem for those,
//! and go through the runs again.

use provium_core::Result;
use provium_kernels::KernelName;
use provium_kernels::vector::{
    DIVIDE, DIVIDE_TOTALS, INVERT, INVERT_TOTALS, LEVEL_THREADS, Level, Scalar, is_wide, run,
};

use super::field::Field;
use crate::kernels::Grid;
use crate::ops::call::{Call, Use, source_of};

const THREADS: usize = LEVEL_THREADS as usize;

/// A kernel, and its values of shared memory for each thread.
type Stage = (KernelName<Level>, usize);

pub(super) fn invert(call: Call<'_>, field: Field, len: usize, pair: [Use<'_>; 2]) -> Result<()> {
    let run = run(field.bytes) as usize;
    // Threads that all fit the GPU at once take no longer to invert than one does.
    let next = |&len: &usize| {
        let blocks = len.div_ceil(THREADS * run);
        (is_wide(field.bytes) && blocks > call.busy_blocks(1)).then_some(blocks * THREADS)
    };
    let levels = std::iter::successors(Some(len), next).map(|len| (len, Scalar::default()));
    launch(call, field, [(INVERT_TOTALS, 0), (INVERT, run)], levels.collect(), pair)
}

/// `power` gives the powers of the point.
pub(super) fn divide(
    call: Call<'_>,
    field: Field,
    len: usize,
    power: &dyn Fn(u64) -> Scalar,
    pair: [Use<'_>; 2],
) -> Result<()> {
    let run = run(field.bytes) as usize;
    let lengths = std::iter::successors(Some(len), |&len| (len > run).then(|| len.div_ceil(run)));
    let levels = lengths.zip(0..).map(|(len, level)| (len, power((run as u64).pow(level))));
    launch(call, field, [(DIVIDE_TOTALS, run + 1), (DIVIDE, run + 1)], levels.collect(), pair)
}

/// `levels` has each level's length and point. The first is that of the operands.
fn launch(
    call: Call<'_>,
    field: Field,
    [upward, downward]: [Stage; 2],
    levels: Vec<(usize, Scalar)>,
    [input, output]: [Use<'_>; 2],
) -> Result<()> {
    let bytes = |levels: &[(usize, Scalar)]| -> usize {
        levels.iter().skip(1).map(|(len, _)| len * field.bytes).sum()
    };
    let (last, tile) = (levels.len() - 1, THREADS * run(field.bytes) as usize);
    call.submit([input, output, Use::Scratch(bytes(&levels))], |launcher, [input, output, base]| {
        let data =
            |level: usize| if level == 0 { output } else { base + bytes(&levels[..level]) as u64 };
        let up = (0..last).map(|level| (upward, level));
        for ((kernel, shared), level) in up.chain((0..=last).rev().map(|level| (downward, level))) {
            let ((len, point), target) = (levels[level], data(level));
            let source = if level == 0 { source_of(input, output) } else { target };
            let totals = if level < last { data(level + 1) } else { 0 };
            let argument = Level { source, target, totals, len: len as u64, point };
            let shared_bytes = (THREADS * shared * field.bytes) as u32;
            let grid = Grid::new(len.div_ceil(tile), LEVEL_THREADS, shared_bytes);
            // SAFETY: each level is as long as the kernels' totals of the one before, and the way up
            // writes it before it is read.
            unsafe { launcher.launch(kernel.of(field.name), grid, &argument) }?;
        }
        Ok(())
    })
}
