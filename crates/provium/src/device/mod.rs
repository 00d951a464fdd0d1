use std::alloc::Layout;
use std::sync::Arc;

#[cfg(feature = "cuda")]
use provium_cuda::{Cuda, CudaStream};

use crate::hal::{BackendId, Block, CheckedTransform, NttJob, ScanJob, TransposeJob};
use crate::{
    Allocator, Backend, BackendChoice, Caches, Config, Cpu, CpuStream, DeviceInfo, Element,
    ErrorKind, MemoryStats, Monoid, NttBackend, NttField, Result, ScanBackend, StreamRole,
    TransposeBackend,
};

#[derive(Clone, Debug)]
enum AnyBackend {
    Cpu(Cpu),
    #[cfg(feature = "cuda")]
    Cuda(Cuda),
}

#[derive(Clone, Debug)]
enum AnyStream {
    Cpu(CpuStream),
    #[cfg(feature = "cuda")]
    Cuda(CudaStream),
}

/// Evaluates one expression for whichever backend or stream is inside.
macro_rules! each {
    ($any:ident, $value:expr, $inner:ident => $body:expr) => {
        match $value {
            $any::Cpu($inner) => $body,
            #[cfg(feature = "cuda")]
            $any::Cuda($inner) => $body,
        }
    };
}

/// Evaluates one expression for the backend inside `$device` and the stream inside `$stream`, or
/// returns an error that names `$operation` if that is another backend's.
macro_rules! forward {
    ($operation:expr, $device:expr, $stream:ident, $backend:ident => $body:expr) => {{
        crate::__private::check_stream($operation, $device, $stream)?;
        match (&$device.backend, &$stream.stream) {
            (crate::device::AnyBackend::Cpu($backend), crate::device::AnyStream::Cpu($stream)) => {
                $body
            }
            #[cfg(feature = "cuda")]
            (
                crate::device::AnyBackend::Cuda($backend),
                crate::device::AnyStream::Cuda($stream),
            ) => $body,
            #[cfg(feature = "cuda")]
            _ => unreachable!("backends of different kinds have different ids"),
        }
    }};
}

mod global_trace;
mod merkle;
mod msm;
mod reserve;
mod sparse;
mod stark;
mod stream;
mod vector;

pub use stream::DeviceStream;

/// The backend that was chosen at run time.
#[derive(Clone, Debug)]
pub struct Device {
    backend: AnyBackend,
    reason: Arc<str>,
    /// Whether every block that is allocated through this handle is wiped when it is freed.
    wipes: bool,
}

impl Device {
    /// Opens [`BackendChoice::Auto`] with the default settings.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn new() -> Result<Self> {
        Self::open(BackendChoice::Auto, &Config::new())
    }

    /// Opens a backend.
    ///
    /// # Errors
    ///
    /// A setting or environment variable is invalid, the device is in use, its minimum memory cannot
    /// be had, or CUDA was demanded and is unavailable.
    pub fn open(choice: BackendChoice, config: &Config) -> Result<Self> {
        let cpu = |reason: String| Ok(Self { reason: reason.into(), ..Cpu::open(config)?.into() });
        let choice =
            if choice == BackendChoice::Auto { BackendChoice::from_env()? } else { choice };
        let device = match choice {
            BackendChoice::Cpu => cpu("the CPU was asked for".into()),
            BackendChoice::Cuda => Self::open_cuda(config),
            BackendChoice::Auto => match Self::open_cuda(config) {
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    if cfg!(feature = "cuda") {
                        tracing::warn!(%error, "taking the CPU");
                    }
                    cpu(error.to_string())
                }
                opened => opened,
            },
        }?;
        tracing::debug!(backend = device.name(), reason = device.reason(), "opened");
        Ok(device)
    }

    #[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
    fn open_cuda(config: &Config) -> Result<Self> {
        #[cfg(feature = "cuda")]
        return Cuda::open(config).map(Self::from);
        #[cfg(not(feature = "cuda"))]
        Err(crate::system::not_compiled_in())
    }

    /// Why this is the backend: the GPU that was found, or what is wrong with CUDA. The words are
    /// for people, and may change.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The GPU's properties, or `None` on the CPU.
    pub fn info(&self) -> Option<&DeviceInfo> {
        match &self.backend {
            AnyBackend::Cpu(_) => None,
            #[cfg(feature = "cuda")]
            AnyBackend::Cuda(cuda) => Some(cuda.info()),
        }
    }

    /// The CPU backend, if that is what this is.
    pub fn as_cpu(&self) -> Option<&Cpu> {
        match &self.backend {
            AnyBackend::Cpu(cpu) => Some(cpu),
            #[cfg(feature = "cuda")]
            AnyBackend::Cuda(_) => None,
        }
    }

    /// The CUDA backend, if that is what this is.
    #[cfg(feature = "cuda")]
    pub fn as_cuda(&self) -> Option<&Cuda> {
        match &self.backend {
            AnyBackend::Cuda(cuda) => Some(cuda),
            AnyBackend::Cpu(_) => None,
        }
    }

    /// The same backend. What is allocated through the result or its streams is wiped when it is freed.
    #[doc(hidden)]
    #[must_use]
    pub fn wiping(self) -> Self {
        Self { wipes: true, ..self }
    }

    fn wrap(&self, stream: impl Into<AnyStream>) -> DeviceStream {
        DeviceStream { device: self.clone(), stream: stream.into() }
    }
}

impl From<Cpu> for Device {
    fn from(cpu: Cpu) -> Self {
        Self { backend: AnyBackend::Cpu(cpu), reason: "the CPU was given".into(), wipes: false }
    }
}

impl From<CpuStream> for AnyStream {
    fn from(stream: CpuStream) -> Self {
        Self::Cpu(stream)
    }
}

#[cfg(feature = "cuda")]
impl From<Cuda> for Device {
    fn from(cuda: Cuda) -> Self {
        let reason = format!("device {} is {}", cuda.info().index, cuda.info().name).into();
        Self { backend: AnyBackend::Cuda(cuda), reason, wipes: false }
    }
}

#[cfg(feature = "cuda")]
impl From<CudaStream> for AnyStream {
    fn from(stream: CudaStream) -> Self {
        Self::Cuda(stream)
    }
}

impl Backend for Device {
    type Allocator = Self;
    type Stream = DeviceStream;

    fn name(&self) -> &'static str {
        each!(AnyBackend, &self.backend, backend => backend.name())
    }

    fn id(&self) -> BackendId {
        each!(AnyBackend, &self.backend, backend => backend.id())
    }

    fn allocator(&self) -> &Self {
        self
    }

    fn caches(&self) -> &Caches {
        each!(AnyBackend, &self.backend, backend => backend.caches())
    }

    fn stream_for(&self, role: StreamRole) -> DeviceStream {
        each!(AnyBackend, &self.backend, backend => self.wrap(backend.stream_for(role)))
    }

    fn new_stream(&self) -> Result<DeviceStream> {
        Ok(each!(AnyBackend, &self.backend, backend => self.wrap(backend.new_stream()?)))
    }

    fn synchronize(&self) -> Result<()> {
        each!(AnyBackend, &self.backend, backend => backend.synchronize())
    }

    fn dry_run(&self) -> Result<Self> {
        let dry = each!(AnyBackend, &self.backend, backend => Self::from(backend.dry_run()?));
        Ok(Self { reason: self.reason.clone(), wipes: self.wipes, ..dry })
    }
}

impl Allocator for Device {
    fn allocate(&self, layout: Layout, label: &'static str) -> Result<Block> {
        let allocate = || each!(AnyBackend, &self.backend, backend => backend.allocator().allocate(layout, label));
        // The usual path does not move the block, which would slow it measurably.
        if !self.wipes {
            return allocate();
        }
        let mut block = allocate()?;
        block.wipe_on_drop();
        Ok(block)
    }

    fn stats(&self) -> MemoryStats {
        each!(AnyBackend, &self.backend, backend => backend.allocator().stats())
    }

    fn trim(&self) -> Result<()> {
        each!(AnyBackend, &self.backend, backend => backend.allocator().trim())
    }
}

impl<F: NttField> NttBackend<F> for Device {
    fn run_ntt(&self, stream: &DeviceStream, job: NttJob<'_, F>) -> Result<()> {
        forward!("ntt", self, stream, backend => backend.run_ntt(stream, job))
    }

    fn run_prepare_ntt(&self, transform: &CheckedTransform<F>) -> Result<()> {
        each!(AnyBackend, &self.backend, backend => backend.run_prepare_ntt(transform))
    }
}

impl<T: Element, M: Monoid<T>> ScanBackend<T, M> for Device {
    fn run_scan(&self, stream: &DeviceStream, job: ScanJob<'_, T>) -> Result<()> {
        forward!("scan", self, stream, backend => {
            ScanBackend::<T, M>::run_scan(backend, stream, job)
        })
    }
}

impl<F: NttField> TransposeBackend<F> for Device {
    fn run_transpose(&self, stream: &DeviceStream, job: TransposeJob<'_, F>) -> Result<()> {
        forward!("transpose", self, stream, backend => backend.run_transpose(stream, job))
    }
}
