//! The public handle to a context.

use std::alloc::Layout;
use std::sync::Arc;
use std::time::Duration;

use provium_core::__private::{Opened, Registry, Settings};
use provium_core::hal::Block;
use provium_core::{Allocator, Caches, Config, DeviceInfo, MemoryStats, Result};

use crate::context::Context;
use crate::l2::{self, Persistence};
use crate::limits::Limits;
use crate::memory::Memory;
use crate::methods::Methods;
use crate::scope::Scope;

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
    pub(crate) caches: Arc<Caches>,
    pub(crate) scope: Scope,
    context: Arc<Context>,
    pub(crate) limits: Limits,
    pub(crate) wait_limit: Option<Duration>,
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
                REGISTRY.forget(|open| open.gpu.as_ref().is_some_and(|gpu| gpu.link.was_reset()));
                REGISTRY.open(&name, &settings, || Context::open(&settings))?
            }
        };
        opened.state.healthy()?;
        let Opened { state: context, caches } = opened;
        Ok(Self {
            caches,
            scope: Scope::Shared,
            context,
            limits: Limits::default(),
            wait_limit: None,
        })
    }

    /// A handle with this one's limits, to another context.
    pub(crate) fn sibling(&self, Opened { state: context, caches }: Opened<Context>) -> Self {
        Self { caches, scope: Scope::Shared, context, ..*self }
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
        match &self.context().gpu {
            Some(gpu) => gpu.link.bind("asking for free memory")?.free_memory(),
            None => Ok(self.info().memory.saturating_sub(self.stats().reserved)),
        }
    }

    /// The bytes of L2 that the driver has set aside for persisting data, for all users of the device.
    ///
    /// # Errors
    ///
    /// The device failed.
    #[doc(hidden)]
    pub fn persisting_l2(&self) -> Result<usize> {
        let gpu = self.context().gpu.as_ref().filter(|_| Persistence::is_possible(self.info()));
        gpu.map_or(Ok(0), |gpu| l2::persisting_bytes(&gpu.link))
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

    pub(crate) fn methods(&self) -> Methods {
        self.limits.methods.unwrap_or_else(|| Methods::suiting(self.info()))
    }

    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.context
    }
}

impl std::fmt::Debug for Cuda {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cuda")
            .field("id", &self.context.id())
            .field("info", self.info())
            .finish_non_exhaustive()
    }
}

impl Allocator for Cuda {
    fn allocate(&self, layout: Layout, label: &'static str) -> Result<Block> {
        let _span = tracing::trace_span!("allocate", bytes = layout.size(), label).entered();
        self.context().healthy()?;
        if let (Scope::Shared, Memory::Bitmap(pool)) = (&self.scope, &self.context().memory) {
            // SAFETY: copies between devices expect a block's context as its owner.
            return unsafe { pool.allocate_for(Some(self.context().clone()), layout, label) };
        }
        let of_job = match &self.scope {
            Scope::Recording(job) if layout.size() > 0 => Some(job.allocate(layout, label)?),
            Scope::Reserved(job) if layout.size() > 0 => job.arena.allocate(layout, label),
            _ => None,
        };
        let block = match of_job {
            Some(block) => block,
            None => self.context().memory.allocate(layout, label)?,
        };
        // SAFETY: the block has no owner yet, and copies between devices expect its context there.
        Ok(unsafe { block.owned_by(self.context().clone()) })
    }

    fn stats(&self) -> MemoryStats {
        self.context().memory.stats()
    }

    fn trim(&self) -> Result<()> {
        let _span = tracing::debug_span!("trim").entered();
        self.context().healthy()?;
        self.context().tables.clear();
        self.context().memory.trim()
    }
}
