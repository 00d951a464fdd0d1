use std::sync::Arc;

use provium_core::__private::{Opened, Registry, Settings};
use provium_core::hal::BackendId;
use provium_core::{Backend, Caches, Config, DeviceInfo, Result, StreamRole};

use crate::CudaStream;
use crate::context::Context;
use crate::limits::Limits;

static REGISTRY: Registry<Context> = Registry::new();

/// Whether a handle, stream, buffer or event keeps the device `index` open in this process.
pub fn is_device_open(index: usize) -> bool {
    REGISTRY.is_open(index)
}

/// An open CUDA device. Clones are handles to the same context, and any thread may use them.
///
/// What it computes is said by the backend traits that it implements.
///
/// ```no_run
/// use provium_core::{Backend, SortBackend, Stream};
/// use provium_cuda::Cuda;
///
/// let cuda = Cuda::new()?;
/// let stream = cuda.stream();
/// let mut keys = stream.upload(&[3u32, 1, 2])?;
/// cuda.sort(&stream, &mut keys)?;
/// assert_eq!(stream.download(&keys)?, [1, 2, 3]);
/// # Ok::<(), provium_core::Error>(())
/// ```
#[derive(Clone)]
pub struct Cuda {
    // Dropped first: cached buffers keep the context open.
    caches: Arc<Caches>,
    context: Arc<Context>,
    pub(crate) limits: Limits,
}

impl Cuda {
    /// Opens device 0's shared context.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn new() -> Result<Self> {
        Self::open(&Config::new())
    }

    /// Opens a device, or a dry run of one.
    ///
    /// # Errors
    ///
    /// There is no driver, device or kernel for it, a setting is invalid, the device is in use, or the
    /// minimum memory cannot be had. A failed open leaves nothing behind.
    pub fn open(config: &Config) -> Result<Self> {
        let settings = Settings::resolve(config)?;
        let _span =
            tracing::debug_span!("open", backend = "cuda", device = settings.device).entered();
        let opened = match &settings.dry_run {
            Some(info) => Opened::unlisted(Context::describe(&settings, info)?, Caches::default()),
            None => {
                let name = format!("CUDA device {}", settings.device);
                REGISTRY.open(&name, &settings, || Context::open(&settings))?
            }
        };
        opened.state.healthy()?;
        Ok(Self::from_opened(opened, Limits::default()))
    }

    fn from_opened(Opened { state, caches }: Opened<Context>, limits: Limits) -> Self {
        Self { caches, context: state, limits }
    }

    /// The GPU's properties.
    pub fn info(&self) -> &DeviceInfo {
        &self.context().info
    }

    /// The bytes that the driver has not given to anyone, in this process or another. A dry run has
    /// all that its pool does not hold.
    ///
    /// # Errors
    ///
    /// The device failed.
    pub fn free_memory(&self) -> Result<usize> {
        use provium_core::Allocator;
        match &self.context().gpu {
            Some(gpu) => gpu.link.bind("asking for free memory")?.free_memory(),
            None => Ok(self.info().memory.saturating_sub(self.stats().reserved)),
        }
    }

    /// For tests: a handle to the same context whose planner has other thresholds.
    #[doc(hidden)]
    #[must_use]
    pub fn with_limits(&self, limits: Limits) -> Self {
        Self { limits, ..self.clone() }
    }

    /// The blocks that keep the GPU busy, if each SM takes `each`. Tests lower the
    /// number, which gives small inputs the tiles and runs of large ones.
    pub(crate) fn busy_blocks(&self, each: u32) -> u32 {
        match self.limits.min_blocks {
            0 => self.info().multiprocessors.clamp(1, 1 << 16) * each,
            blocks => blocks,
        }
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }
}

impl std::fmt::Debug for Cuda {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cuda")
            .field("id", &self.id())
            .field("info", self.info())
            .finish_non_exhaustive()
    }
}

impl Backend for Cuda {
    type Allocator = Self;
    type Stream = CudaStream;

    fn name(&self) -> &'static str {
        "cuda"
    }

    fn id(&self) -> BackendId {
        self.context().id()
    }

    fn allocator(&self) -> &Self {
        self
    }

    fn caches(&self) -> &Caches {
        &self.caches
    }

    fn stream_for(&self, role: StreamRole) -> CudaStream {
        let queue = self.context().gpu.as_ref().map(|gpu| gpu.queues.standing(role).clone());
        CudaStream::new(self, queue, None)
    }

    fn new_stream(&self) -> Result<CudaStream> {
        let leased = self.context().gpu.as_ref().map(|gpu| gpu.queues.lease()).transpose()?;
        let (queue, lease) = leased.unzip();
        Ok(CudaStream::new(self, queue, lease))
    }

    fn synchronize(&self) -> Result<()> {
        let _span = tracing::debug_span!("synchronize").entered();
        let gpu = self.context().gpu.iter();
        gpu.flat_map(|gpu| gpu.queues.all()).try_for_each(|queue| queue.synchronize())
    }

    fn dry_run(&self) -> Result<Self> {
        let _span = tracing::debug_span!("dry_run").entered();
        let opened = Opened::unlisted(self.context().imagine()?, self.caches.snapshot());
        Ok(Self::from_opened(opened, self.limits))
    }
}
