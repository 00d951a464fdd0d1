//! Batch inversion (Montgomery's trick) and division by X − z. Both work out the totals of short
//! runs, solve the same problem for those, and go through the runs again.

use provium_core::Result;
use provium_kernels::KernelName;
use provium_kernels::vector::{
    DIVIDE, DIVIDE_TOTALS, INVERT, INVERT_TOTALS, LEVEL_THREADS, Level, Scalar, is_wide, run,
};

use super::field::Field;
use crate::kernels::Grid;
use crate::ops::call::{Call, Use, source_of};

const THREADS: usize = LEVEL_THREADS as usize;

/// A kernel of the way up or down.
#[derive(Clone, Copy)]
struct Stage {
    kernel: KernelName<Level>,
    /// The values of shared memory for each thread.
    shared_values: usize,
}

/// The operands, or the totals of the level below.
#[derive(Clone, Copy)]
struct LevelShape {
    len: usize,
    /// For a division, the power of z that this level divides at.
    point: Scalar,
}

pub(super) fn invert(call: Call<'_>, field: Field, len: usize, pair: [Use<'_>; 2]) -> Result<()> {
    let run = run(field.bytes) as usize;
    // Threads that all fit the GPU at once take no longer to invert than one does.
    let next = |&len: &usize| {
        let blocks = len.div_ceil(THREADS * run);
        (is_wide(field.bytes) && blocks > call.busy_blocks(1)).then_some(blocks * THREADS)
    };
    let lengths = std::iter::successors(Some(len), next);
    let levels = lengths.map(|len| LevelShape { len, point: Scalar::default() }).collect();
    let upward = Stage { kernel: INVERT_TOTALS, shared_values: 0 };
    let downward = Stage { kernel: INVERT, shared_values: run };
    launch(call, field, [upward, downward], levels, pair)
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
    let shape = |(len, level)| LevelShape { len, point: power((run as u64).pow(level)) };
    let stages = [DIVIDE_TOTALS, DIVIDE].map(|kernel| Stage { kernel, shared_values: run + 1 });
    launch(call, field, stages, lengths.zip(0..).map(shape).collect(), pair)
}

/// The first of `levels` is that of the operands. The others follow each other in scratch memory.
fn launch(
    call: Call<'_>,
    field: Field,
    [upward, downward]: [Stage; 2],
    levels: Vec<LevelShape>,
    [input, output]: [Use<'_>; 2],
) -> Result<()> {
    let scratch_before = |level: usize| -> usize {
        levels[1..level].iter().map(|shape| shape.len * field.bytes).sum()
    };
    let last = levels.len() - 1;
    let tile = THREADS * run(field.bytes) as usize;
    let uses = [input, output, Use::Scratch(scratch_before(levels.len()))];
    call.submit(uses, |launcher, [input, output, scratch]| {
        let address =
            |level| if level == 0 { output } else { scratch + scratch_before(level) as u64 };
        let mut launch = |stage: Stage, level: usize| {
            let LevelShape { len, point } = levels[level];
            let target = address(level);
            let source = if level == 0 { source_of(input, output) } else { target };
            let totals = if level < last { address(level + 1) } else { 0 };
            let argument = Level { source, target, totals, len: len as u64, point };
            let shared_bytes = (THREADS * stage.shared_values * field.bytes) as u32;
            let grid = Grid::new(len.div_ceil(tile), LEVEL_THREADS, shared_bytes);
            // SAFETY: each level is as long as the kernels' totals of the one before, and the way up
            // writes it before it is read.
            unsafe { launcher.launch(stage.kernel.of(field.name), grid, &argument) }
        };
        (0..last).try_for_each(|level| launch(upward, level))?;
        (0..=last).rev().try_for_each(|level| launch(downward, level))
    })
}
