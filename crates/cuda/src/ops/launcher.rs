//! The launches of one submission.

use provium_core::Result;
use provium_kernels::{KernelName, Launch};

use crate::driver::{Bound, RawStream};
use crate::gpu::Gpu;
use crate::kernels::{Grid, Kernel};
use crate::l2::L2Window;

/// Launches kernels one after another. The first waits for all of the stream's earlier work, and the
/// others use programmatic dependent launch where their declaration allows it.
pub(super) struct Launcher<'a> {
    gpu: &'a Gpu,
    bound: &'a Bound<'a>,
    stream: &'a RawStream,
    earliest: Launch,
}

impl<'a> Launcher<'a> {
    pub fn new(gpu: &'a Gpu, bound: &'a Bound<'a>, stream: &'a RawStream) -> Self {
        Self { gpu, bound, stream, earliest: Launch::Serial }
    }

    /// The stream, for launches that others make.
    pub fn raw_stream(&self) -> *mut std::ffi::c_void {
        self.stream.handle.cast()
    }

    /// Finds a kernel once, for several launches.
    pub fn load<A>(&self, name: KernelName<A>) -> Result<Kernel<A>> {
        self.gpu.kernels.get(name)
    }

    /// A grid without blocks launches nothing.
    ///
    /// # Safety
    ///
    /// `argument` and `grid` must make the kernel touch only the submission's operands, each in the
    /// way that it allows.
    pub unsafe fn launch<A>(
        &mut self,
        name: KernelName<A>,
        grid: Grid,
        argument: &A,
    ) -> Result<()> {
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
        kernel: Kernel<A>,
        grid: Grid,
        argument: &A,
    ) -> Result<()> {
        let earliest = std::mem::replace(&mut self.earliest, Launch::Dependent);
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(earliest, self.bound, self.stream, grid, argument) }
    }

    /// Asks L2 to keep what later launches read in `window`, if the context was opened for that.
    pub fn keep_in_l2(&self, window: Option<L2Window>) -> Result<()> {
        let both = self.gpu.persistence.as_ref().zip(window);
        both.map_or(Ok(()), |(persistence, window)| {
            persistence.cover(self.bound, self.stream, window)
        })
    }
}
