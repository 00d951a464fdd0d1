//! The launches of one submission.

use provium_core::Result;

use crate::context::Gpu;
use crate::driver::{Bound, RawStream};
use crate::kernels::{Grid, Kernel, KernelName, Start};
use crate::l2::L2Window;

/// Launches kernels one after another. The first waits for all of the stream's earlier work, and the
/// others start early where their family allows it.
pub(super) struct Launcher<'a> {
    gpu: &'a Gpu,
    bound: &'a Bound<'a>,
    stream: &'a RawStream,
    start: Start,
}

impl<'a> Launcher<'a> {
    pub fn new(gpu: &'a Gpu, bound: &'a Bound<'a>, stream: &'a RawStream) -> Self {
        Self { gpu, bound, stream, start: Start::InTurn }
    }

    /// Finds a kernel once, for several launches.
    pub fn load(&self, name: KernelName) -> Result<Kernel> {
        self.gpu.kernels.get(name)
    }

    /// A grid without blocks launches nothing.
    ///
    /// # Safety
    ///
    /// `argument` must be the kernel's one parameter, and with `grid` must make it touch only the
    /// submission's operands, each in the way that it allows.
    pub unsafe fn launch<A>(&mut self, name: KernelName, grid: Grid, argument: &A) -> Result<()> {
        if grid.blocks.0 == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.launch_loaded(self.load(name)?, grid, argument) }
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch), and the kernel must be one of this context's.
    pub unsafe fn launch_loaded<A>(
        &mut self,
        kernel: Kernel,
        grid: Grid,
        argument: &A,
    ) -> Result<()> {
        let start = std::mem::replace(&mut self.start, Start::Early);
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(start, self.bound, self.stream, grid, argument) }
    }

    /// Asks L2 to keep what later launches read in `window`, if the context was opened for that.
    pub fn keep_in_l2(&self, window: Option<L2Window>) -> Result<()> {
        let both = self.gpu.persistence.as_ref().zip(window);
        both.map_or(Ok(()), |(persistence, window)| {
            persistence.cover(self.bound, self.stream, window)
        })
    }
}
