//! Loads kernels on first use and launches them.

use std::collections::HashMap;
use std::ffi::c_void;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use cust::module::Module;
use cust::sys::{CUfunction, CUfunction_attribute, CUstream};
use parking_lot::Mutex;
use provium_core::{Error, ErrorKind, Result};
use provium_kernels::Fatbin;

use crate::driver::{Bound, Link, RawStream, call, guarded};

/// When a kernel's blocks may start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// Once the stream's earlier work has finished.
    InTurn,
    /// While the kernel before it finishes, which hides the launch.
    Early,
}

/// The kernels in `kernels/cuda/{folder}/{file}.cu` whose names start with one prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Family {
    folder: &'static str,
    file: &'static str,
    prefix: &'static str,
    start: Start,
}

impl Family {
    pub const fn new(folder: &'static str, file: &'static str, prefix: &'static str) -> Self {
        Self { folder, file, prefix, start: Start::InTurn }
    }

    /// The same kernels, allowed to start early. They must call `follow_previous_kernel` before they
    /// touch memory, and read nothing through the read-only cache that the kernel before writes.
    pub const fn early(self) -> Self {
        Self { start: Start::Early, ..self }
    }

    /// The kernel `{prefix}_{stem}`.
    pub const fn kernel(self, stem: &'static str) -> KernelName {
        KernelName { family: self, stem, number: None }
    }

    /// The kernel `{prefix}_{stem}_{number}`.
    pub const fn numbered(self, stem: &'static str, number: u32) -> KernelName {
        KernelName { family: self, stem, number: Some(number) }
    }
}

/// Names a kernel without building a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KernelName {
    family: Family,
    stem: &'static str,
    number: Option<u32>,
}

impl KernelName {
    fn symbol(self) -> String {
        let number = self.number.map(|number| number.to_string()).unwrap_or_default();
        let parts = [self.family.prefix, self.stem, &number];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_")
    }
}

impl Hash for KernelName {
    /// Every launch looks its kernel up, and no two kernels have one symbol.
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.family.prefix, self.stem, self.number).hash(state);
    }
}

/// The shape of a launch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Grid {
    pub blocks: (u32, u32),
    pub threads: u32,
    pub shared_bytes: u32,
}

impl Grid {
    /// One row of blocks. More than the 2^31 - 1 that the driver takes would need terabytes.
    pub fn new(blocks: usize, threads: u32, shared_bytes: u32) -> Self {
        Self { blocks: (blocks.try_into().unwrap_or(u32::MAX), 1), threads, shared_bytes }
    }

    /// Blocks without shared memory that have at least `count` threads together.
    pub fn covering(count: usize, threads: u32) -> Self {
        Self::new(count.div_ceil(threads as usize), threads, 0)
    }

    /// Whether a GPU with this much shared memory for a block accepts the launch.
    #[cfg(test)]
    pub fn fits(self, shared_bytes: u32) -> bool {
        (1..1 << 31).contains(&self.blocks.0)
            && (1..1 << 16).contains(&self.blocks.1)
            && (1..=1024).contains(&self.threads)
            && self.shared_bytes <= shared_bytes
    }
}

/// A loaded kernel. It is valid while its [`Kernels`] lives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel {
    function: CUfunction,
    earliest: Start,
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
    /// Starts early only if both `start` and the kernel allow it.
    ///
    /// # Safety
    ///
    /// `argument` must be the kernel's one parameter, and with `grid` must make it touch only memory
    /// that work on `stream` may touch in that way.
    pub unsafe fn launch<A>(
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
            attribute_count: u32::from(start == Start::Early && self.earliest == Start::Early),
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
        let (symbol, Family { folder, file, start, .. }) = (name.symbol(), name.family);
        let _span = tracing::debug_span!("load_kernel", symbol).entered();
        let bound = self.link.bind("loading the kernels")?;
        let Fatbin { name: fatbin, bytes } = find_fatbin(folder, file)?;
        if !loaded.modules.contains_key(fatbin) {
            // No options: `cust` misaligns them.
            let module = bound.check(guarded(|| Module::from_fatbin(bytes, &[])))?;
            loaded.modules.insert(fatbin, module);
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
        // What counts is the architecture that the code was built for, not the GPU's: older PTX has no
        // wait in `follow_previous_kernel`, whichever GPU compiles it.
        let kernel = Kernel { function, earliest: if arch >= 90 { start } else { Start::InTurn } };
        loaded.kernels.insert(name, kernel);
        Ok(kernel)
    }
}

fn find_fatbin(folder: &str, file: &str) -> Result<Fatbin> {
    let name = format!("{folder}_{file}");
    provium_kernels::ALL.iter().find(|fatbin| fatbin.name == name).copied().ok_or_else(|| {
        let feature = if file.starts_with("bn254") { "bn254" } else { "bls12-381" };
        let message = format!(
            "the kernels {name} are not compiled in; turn on the feature `{feature}` of the crate \
             provium"
        );
        Error::new(ErrorKind::Unsupported, message)
    })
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
