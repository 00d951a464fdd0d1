//! Powers and reductions.

use provium_core::{NttField, Result};
use provium_kernels::KernelName;
use provium_kernels::vector::{POWERS, SUM, SWEEP_BITS, SWEEP_BLOCKS, Sweep, THREADS};

use super::field::{Field, scalar};
use crate::kernels::Grid;
use crate::ops::call::{Call, Use, source_of};
use crate::ops::launcher::Launcher;

/// The batches for which it pays that a thread computes a power of its own.
const MIN_STEPS: usize = 4;

/// The plan of a sweep over one length.
pub(super) struct Sweeper {
    field: Field,
    blocks: usize,
    /// The addresses are left for the launch.
    argument: Sweep,
}

impl Sweeper {
    /// `len` must not be zero.
    pub fn new(call: Call<'_>, field: Field, len: usize) -> Self {
        let most = call.busy_blocks(SWEEP_BLOCKS).min((1 << SWEEP_BITS) / THREADS as usize);
        Self::with_blocks(field, len, len.div_ceil(MIN_STEPS * field.tile()).min(most))
    }

    fn with_blocks(field: Field, len: usize, blocks: usize) -> Self {
        let steps = len.div_ceil(blocks * field.tile()) as u64;
        Self { field, blocks, argument: Sweep { len: len as u64, steps, ..Sweep::default() } }
    }

    pub fn with_powers<F: NttField>(mut self, first: F, ratio: F) -> Self {
        self.argument.first = scalar(first);
        self.argument.leap = scalar(ratio.power(self.blocks as u64 * u64::from(THREADS)));
        let squares = std::iter::successors(Some(ratio), |&square| Some(square * square));
        self.argument
            .squares
            .iter_mut()
            .zip(squares)
            .for_each(|(slot, square)| *slot = scalar(square));
        self
    }

    pub fn powers(&self, call: Call<'_>, output: Use<'_>) -> Result<()> {
        call.submit([output], |launcher, [target]| {
            // SAFETY: the output has the plan's length.
            unsafe { self.launch(launcher, POWERS, [0, 0, target]) }
        })
    }

    pub fn mul_powers(&self, call: Call<'_>, pair: [Use<'_>; 2]) -> Result<()> {
        call.submit(pair, |launcher, [input, target]| {
            // SAFETY: both operands have the plan's length.
            unsafe { self.launch(launcher, POWERS, [source_of(input, target), 0, target]) }
        })
    }

    /// Has `kernel` reduce each block's share, and one block add those results.
    pub fn reduce(
        &self,
        call: Call<'_>,
        kernel: KernelName<Sweep>,
        uses: [Use<'_>; 3],
    ) -> Result<()> {
        let [input, other, output] = uses;
        let sums = if self.blocks > 1 {
            Use::Scratch(self.blocks * self.field.bytes)
        } else {
            Use::Nothing
        };
        call.submit([input, other, output, sums], |launcher, [source, other, target, sums]| {
            // SAFETY: the inputs have the plan's length, and each target has a value for each block.
            unsafe {
                if sums == 0 {
                    return self.launch(launcher, kernel, [source, other, target]);
                }
                self.launch(launcher, kernel, [source, other, sums])?;
                Self::with_blocks(self.field, self.blocks, 1).launch(
                    launcher,
                    SUM,
                    [sums, 0, target],
                )
            }
        })
    }

    /// # Safety
    ///
    /// The addresses must be of the call's memory, and as [`Sweep`] says for the plan's length.
    pub unsafe fn launch(
        &self,
        launcher: &mut Launcher<'_>,
        kernel: KernelName<Sweep>,
        [source, other, target]: [u64; 3],
    ) -> Result<()> {
        let grid = Grid::new(self.blocks, THREADS, THREADS / 32 * self.field.bytes as u32);
        let argument = Sweep { source, other, target, ..self.argument };
        // SAFETY: the caller's promise.
        unsafe { launcher.launch(kernel.of(self.field.name), grid, &argument) }
    }
}
