//! Loads kernels on first use and launches them.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Arc;

use cust::module::Module;
use cust::sys::{CUfunction, CUfunction_attribute, CUstream};
use parking_lot::Mutex;
use provium_core::{Error, ErrorKind, Result};

use crate::driver::{Bound, Link, RawStream, call, guarded};

/// Names the kernel `{prefix}{stem}{_number}` of a fatbin, without building the string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct KernelName {
    pub fatbin: &'static str,
    pub prefix: &'static str,
    pub stem: &'static str,
    pub number: Option<u32>,
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Grid {
    pub blocks: (u32, u32),
    pub threads: u32,
    pub shared_bytes: u32,
}

/// A loaded kernel. It is valid while its [`Kernels`] lives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    function: CUfunction,
    /// Whether its code is new enough to wait for the kernel before it by itself.
    can_overlap: bool,
}

/// When a kernel's blocks may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// Once the stream's earlier work has finished.
    InTurn,
    /// While the kernel before it finishes, which hides the launch. The kernel must call
    /// `follow_previous_kernel` before it touches memory.
    Early,
}

/// `CUlaunchConfig`, which is newer than `cust`.
#[repr(C)]
struct LaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: CUstream,
    attributes: *const LaunchAttribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C)]
struct LaunchAttribute {
    id: u64,
    value: [u64; 8],
}

/// `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`, set to 1.
static START_EARLY: LaunchAttribute = LaunchAttribute { id: 6, value: [1, 0, 0, 0, 0, 0, 0, 0] };

unsafe extern "C" {
    fn cuLaunchKernelEx(
        config: *const LaunchConfig,
        function: CUfunction,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> u32;
}

// SAFETY: the driver's objects may be used from any thread, also at once.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// # Safety
    ///
    /// `argument` must be the kernel's one parameter, and with `grid` must make it touch only memory
    /// that work on `stream` may touch in that way.
    pub unsafe fn launch<A>(
        self,
        bound: &Bound<'_>,
        stream: &RawStream,
        grid: Grid,
        argument: &A,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_at(Start::InTurn, bound, stream, grid, argument) }
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch), and see [`Start::Early`].
    pub unsafe fn launch_at<A>(
        self,
        start: Start,
        bound: &Bound<'_>,
        stream: &RawStream,
        grid: Grid,
        argument: &A,
    ) -> Result<()> {
        let config = LaunchConfig {
            grid: [grid.blocks.0, grid.blocks.1, 1],
            block: [grid.threads, 1, 1],
            shared_bytes: grid.shared_bytes,
            stream: stream.handle,
            attributes: &raw const START_EARLY,
            attribute_count: u32::from(start == Start::Early && self.can_overlap),
        };
        let mut arguments = [std::ptr::from_ref(argument).cast_mut().cast()];
        let (arguments, extra) = (arguments.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: the caller's promise. The driver copies the argument before it returns.
        let launch =
            || Ok(unsafe { cuLaunchKernelEx(&raw const config, self.function, arguments, extra) });
        bound.check(guarded(launch)).map(drop)
    }
}

#[derive(Debug, Default)]
struct Loaded {
    modules: HashMap<&'static str, Module>,
    kernels: HashMap<KernelName, Kernel>,
}

/// The modules of one context.
#[derive(Debug)]
pub(crate) struct Kernels {
    link: Arc<Link>,
    max_shared_bytes: i32,
    loaded: Mutex<Loaded>,
}

impl Kernels {
    pub fn new(link: &Arc<Link>, max_shared_bytes: usize) -> Self {
        let max_shared_bytes = max_shared_bytes.try_into().unwrap_or(i32::MAX);
        Self { link: link.clone(), max_shared_bytes, loaded: Mutex::default() }
    }

    pub fn get(&self, name: KernelName) -> Result<Kernel> {
        let mut loaded = self.loaded.lock();
        if let Some(&kernel) = loaded.kernels.get(&name) {
            return Ok(kernel);
        }
        let KernelName { fatbin, prefix, stem, number } = name;
        let symbol =
            number.map_or_else(|| format!("{prefix}{stem}"), |n| format!("{prefix}{stem}_{n}"));
        let _span = tracing::debug_span!("load_kernel", symbol).entered();
        let bound = self.link.bind("loading the kernels")?;
        if !loaded.modules.contains_key(fatbin) {
            let image = provium_kernels::ALL.iter().find(|image| image.name == fatbin).ok_or_else(
                || {
                    let feature = if fatbin.contains("bn254") { "bn254" } else { "bls12-381" };
                    let message = format!(
                        "the kernels {fatbin} are not compiled in; turn on the feature \
                         `{feature}` of the crate provium"
                    );
                    Error::new(ErrorKind::Unsupported, message)
                },
            )?;
            // No options: `cust` misaligns them.
            loaded
                .modules
                .insert(fatbin, bound.check(guarded(|| Module::from_fatbin(image.bytes, &[])))?);
        }
        let function =
            bound.check(guarded(|| Ok(loaded.modules[fatbin].get_function(symbol)?.to_raw())))?;
        let shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is loaded. No kernel has static shared memory to subtract.
        let raised = unsafe { call!(cuFuncSetAttribute(function, shared, self.max_shared_bytes)) };
        bound.check(raised)?;
        let (mut arch, ptx) = (0, CUfunction_attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION);
        // SAFETY: the function's module is loaded, and the pointer is to a local integer.
        bound.check(unsafe { call!(cuFuncGetAttribute(&raw mut arch, ptx, function)) })?;
        let kernel = Kernel { function, can_overlap: arch >= 90 };
        loaded.kernels.insert(name, kernel);
        Ok(kernel)
    }
}

impl Drop for Kernels {
    fn drop(&mut self) {
        for (_, module) in self.loaded.get_mut().modules.drain() {
            // `cust`'s destructor may run only where its result code is guarded.
            let module = std::mem::ManuallyDrop::new(module);
            self.link.clean_up(|| {
                guarded(|| {
                    drop(std::mem::ManuallyDrop::into_inner(module));
                    Ok(())
                })
            });
        }
    }
}
