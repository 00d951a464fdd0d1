//! A stable radix sort, from the lowest digit up.

use provium_core::hal::SortJob;
use provium_core::{Result, SortBackend};
use provium_kernels::sort::{
    COUNT, DIGITS, KEYS, OFFSETS, PAIRS, SORT_TILE, SortPass, shared_bytes,
};
use provium_kernels::vector::THREADS;

use crate::kernels::Grid;
use crate::ops::call::{Call, Use};
use crate::ops::launcher::Launcher;
use crate::{Cuda, CudaStream};

impl SortBackend for Cuda {
    fn run_sort(&self, stream: &CudaStream, job: SortJob<'_>) -> Result<()> {
        let call = Call::new("sort", self, stream)?;
        let (keys, values) = job.into_parts(call.owners())?;
        let sorter = Sorter { len: keys.len() as u32, arrays: 1 + usize::from(values.is_some()) };
        let uses = [Use::update(keys), values.map_or(Use::Nothing, Use::update), sorter.scratch()];
        // SAFETY: the job has as many values as keys, or none.
        call.submit(uses, |launcher, addresses| unsafe { sorter.launch(launcher, addresses) })
    }
}

/// The plan of a sort.
#[derive(Clone, Copy)]
pub(super) struct Sorter {
    /// The number of keys, which is not zero.
    pub len: u32,
    /// 1 for keys alone, and 2 for keys with values.
    pub arrays: usize,
}

impl Sorter {
    /// A spare for each array, then the counts and their totals.
    pub fn scratch(self) -> Use<'static> {
        let counts = (self.len.div_ceil(SORT_TILE) as usize + 1) * DIGITS as usize;
        Use::Scratch(4 * (self.arrays * self.len as usize + counts))
    }

    /// Sorts in place.
    ///
    /// # Safety
    ///
    /// The addresses must be those of the keys, of any values and of the [`scratch`](Self::scratch),
    /// all of which the call may write.
    pub unsafe fn launch(
        self,
        launcher: &mut Launcher<'_>,
        [keys, values, scratch]: [u64; 3],
    ) -> Result<()> {
        let len = self.len;
        let tiles = self.len.div_ceil(SORT_TILE);
        let bytes = 4 * u64::from(self.len);
        let counts = scratch + self.arrays as u64 * bytes;
        let totals = counts + 4 * u64::from(tiles * DIGITS);
        let kernel = if self.arrays == 1 { KEYS } else { PAIRS };
        let distribute = (kernel, tiles, shared_bytes(self.arrays as u32));
        let stages = [(COUNT, tiles, 4 * DIGITS), (OFFSETS, DIGITS, THREADS / 8), distribute];
        // An even number of passes ends where it began.
        let mut sides = [[keys, values], [scratch, scratch + bytes]];
        for shift in (0..u32::BITS).step_by(DIGITS.ilog2() as usize) {
            let [[keys, values], [sorted_keys, sorted_values]] = sides;
            let pass = SortPass {
                keys,
                values,
                sorted_keys,
                sorted_values,
                counts,
                totals,
                len,
                tiles,
                shift,
            };
            for (kernel, blocks, shared) in stages {
                let grid = Grid::new(blocks as usize, THREADS, shared);
                // SAFETY: the caller's promise. The places that keys go to are counts of the same keys.
                unsafe { launcher.launch(kernel, grid, &pass) }?;
            }
            sides.reverse();
        }
        Ok(())
    }
}
