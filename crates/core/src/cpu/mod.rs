//! The CPU backend: the reference that every other backend must equal.

mod air;
mod bytes;
mod concrete;
mod fri;
mod global_trace;
mod inversion;
mod lanes;
mod masks;
mod matrices;
mod merkle;
mod msm;
mod ntt;
mod poseidon2;
mod scan;
mod simd;
mod sparse;
mod stream;
mod strips;
mod tasks;
mod transpose;
mod vector;
pub(crate) mod wiped;

use std::alloc::Layout;
use std::sync::Arc;

pub use simd::Simd;
pub use stream::CpuStream;

use crate::__private::{DrySlabs, Opened, Registry, Settings};
use crate::hal::{BackendId, Block, HostSlabs, Pool, SlabSource};
use crate::{
    Allocator, Backend, Caches, Config, Error, ErrorKind, MemoryStats, Result, StreamRole,
};

static REGISTRY: Registry<State> = Registry::new();

#[derive(Debug)]
struct State {
    /// This backend, then those that it is a dry run of.
    lineage: Vec<BackendId>,
    is_dry: bool,
    pool: Pool,
    tables: ntt::Tables,
}

impl State {
    fn new(settings: &Settings) -> Result<Self> {
        let source: Arc<dyn SlabSource> = match &settings.dry_run {
            Some(gpu) => Arc::new(DrySlabs::new(gpu.memory)),
            None => Arc::new(HostSlabs::for_backend()),
        };
        let available = source.available();
        let settings = settings.for_memory(available)?;
        let minimum = settings.minimum(available)?;
        let pool = Pool::new(source, settings.pool_with(minimum))?;
        pool.reserve(minimum, 0)?;
        let is_dry = settings.dry_run.is_some();
        Ok(Self { lineage: vec![pool.backend()], is_dry, pool, tables: ntt::Tables::default() })
    }
}

/// The backend that computes on rayon's current thread pool. Its streams run each operation before
/// the call returns.
///
/// ```
/// use provium_core::{Allocator, Backend, Config, Cpu, ErrorKind, Sharing, Stream};
///
/// let cpu = Cpu::open(&Config::new().sharing(Sharing::Private).max_memory(1 << 20))?;
/// let buffer = cpu.stream().zeros::<u32>(1024)?;
/// assert_eq!(cpu.stats().live, 4096);
/// let error = cpu.stream().zeros::<u32>(1 << 20).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::OutOfMemory);
/// # Ok::<(), provium_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cpu {
    state: Arc<State>,
    caches: Arc<Caches>,
    simd: Simd,
}

impl Cpu {
    /// Opens the process's shared CPU backend.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn new() -> Result<Self> {
        Self::open(&Config::new())
    }

    /// Opens the CPU backend. There is one processor, so the device index is ignored.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] if a setting is, [`ErrorKind::OutOfMemory`] if the minimum memory
    /// cannot be had, and [`ErrorKind::DeviceInUse`] if the backend is claimed, or is shared with
    /// other settings.
    pub fn open(config: &Config) -> Result<Self> {
        let _span = tracing::debug_span!("open", backend = "cpu").entered();
        let settings = Settings::resolve(&config.clone().device(0))?;
        let opened = match settings.dry_run {
            Some(_) => Opened::unlisted(State::new(&settings)?, Caches::default()),
            None => REGISTRY.open("the CPU backend", &settings, || State::new(&settings))?,
        };
        Ok(Self::from_opened(opened, Simd::detect()))
    }

    /// A backend that no setting or claim concerns, for the small steps of a GPU's proof that the host takes.
    #[doc(hidden)]
    pub fn unlisted() -> Self {
        let state = State::new(&Settings::default()).expect("the default pool starts empty");
        Self::from_opened(Opened::unlisted(state, Caches::default()), Simd::detect())
    }

    fn from_opened(Opened { state, caches }: Opened<State>, simd: Simd) -> Self {
        Self { state, caches, simd }
    }

    /// The instructions that this handle computes with: by default the best that the processor has.
    pub fn simd(&self) -> Simd {
        self.simd
    }

    /// A handle to the same backend that computes with `simd`. The results are the same.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Unsupported`] if the processor lacks those instructions.
    pub fn with_simd(&self, simd: Simd) -> Result<Self> {
        if !simd.is_available() {
            return Err(Error::new(
                ErrorKind::Unsupported,
                format!("this processor lacks {simd:?}"),
            ));
        }
        Ok(Self { simd, ..self.clone() })
    }

    fn state(&self) -> &State {
        &self.state
    }
}

impl Backend for Cpu {
    type Allocator = Self;
    type Stream = CpuStream;

    fn name(&self) -> &'static str {
        "cpu"
    }

    fn id(&self) -> BackendId {
        self.state().lineage[0]
    }

    fn allocator(&self) -> &Self {
        self
    }

    fn caches(&self) -> &Caches {
        &self.caches
    }

    fn stream_for(&self, _role: StreamRole) -> CpuStream {
        CpuStream(self.clone())
    }

    fn new_stream(&self) -> Result<CpuStream> {
        Ok(self.stream())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn dry_run(&self) -> Result<Self> {
        let _span = tracing::debug_span!("dry_run").entered();
        let (pool, _) = self.state().pool.dry_run(&[]);
        let lineage = [&[pool.backend()][..], &self.state().lineage].concat();
        let state = State { lineage, is_dry: true, pool, tables: ntt::Tables::default() };
        Ok(Self::from_opened(Opened::unlisted(state, self.caches.snapshot()), self.simd))
    }
}

impl Allocator for Cpu {
    fn allocate(&self, layout: Layout, label: &'static str) -> Result<Block> {
        let _span = tracing::trace_span!("allocate", bytes = layout.size(), label).entered();
        let block = self.state.pool.allocate(layout, label)?;
        // SAFETY: a pool's blocks have no owner yet, and this backend never looks at it.
        Ok(unsafe { block.owned_by(self.state.clone()) })
    }

    fn stats(&self) -> MemoryStats {
        self.state.pool.stats()
    }

    fn trim(&self) -> Result<()> {
        let _span = tracing::debug_span!("trim").entered();
        self.state.pool.trim()
    }
}
