//! Loads kernels on first use and launches them.

use std::collections::HashMap;
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;

use cust::module::Module;
use cust::sys::{CUfunction, CUfunction_attribute, CUstream};
use parking_lot::Mutex;
use provium_core::{Error, ErrorKind, Result};
use provium_kernels::{Fatbin, KernelName, Launch, Symbol};

use crate::driver::{Bound, Link, RawStream, call, guarded};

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

/// A loaded kernel whose one parameter is an `A`. It is valid while its [`Kernels`] lives.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kernel<A> {
    function: Function,
    argument: PhantomData<fn(&A)>,
}

/// A loaded kernel without its type.
#[derive(Clone, Copy, Debug)]
struct Function {
    handle: CUfunction,
    earliest: Launch,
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
static DEPENDENT_LAUNCH: LaunchAttribute =
    LaunchAttribute { id: 6, value: [1, 0, 0, 0, 0, 0, 0, 0] };

unsafe extern "C" {
    fn cuLaunchKernelEx(
        config: *const LaunchConfig,
        function: CUfunction,
        arguments: *mut *mut c_void,
        extra: *mut *mut c_void,
    ) -> u32;
}

// SAFETY: the driver's objects may be used from any thread, also at once.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl<A> Kernel<A> {
    /// The launch is a dependent one only if both `earliest` and the kernel allow it.
    ///
    /// # Safety
    ///
    /// `argument` and `grid` must make the kernel touch only memory that work on `stream` may touch
    /// in that way.
    pub unsafe fn launch(
        self,
        earliest: Launch,
        bound: &Bound<'_>,
        stream: &RawStream,
        grid: Grid,
        argument: &A,
    ) -> Result<()> {
        let is_dependent = [earliest, self.function.earliest] == [Launch::Dependent; 2];
        let config = LaunchConfig {
            grid: [grid.blocks.0, grid.blocks.1, 1],
            block: [grid.threads, 1, 1],
            shared_bytes: grid.shared_bytes,
            stream: stream.handle,
            attributes: &raw const DEPENDENT_LAUNCH,
            attribute_count: is_dependent.into(),
        };
        let mut arguments = [std::ptr::from_ref(argument).cast_mut().cast()];
        // SAFETY: the caller's promise, and the kernel's parameter is an `A`. The driver copies it
        // before it returns.
        let launch = || unsafe {
            let arguments = arguments.as_mut_ptr();
            Ok(cuLaunchKernelEx(&raw const config, self.function.handle, arguments, null_mut()))
        };
        bound.check(guarded(launch)).map(drop)
    }
}

#[derive(Debug, Default)]
struct Loaded {
    modules: HashMap<&'static str, Module>,
    functions: HashMap<Symbol, Function>,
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

    pub fn get<A>(&self, name: KernelName<A>) -> Result<Kernel<A>> {
        Ok(Kernel { function: self.function(name.symbol())?, argument: PhantomData })
    }

    /// Loads one tiny module, which shows whether this GPU and driver can run the kernels at all.
    pub fn probe(&self) -> Result<()> {
        self.get(provium_kernels::bit_reverse::ROWS.numbered(4)).map(drop)
    }

    fn function(&self, symbol: &Symbol) -> Result<Function> {
        let mut loaded = self.loaded.lock();
        if let Some(&function) = loaded.functions.get(symbol) {
            return Ok(function);
        }
        let name = symbol.to_string();
        let _span = tracing::debug_span!("load_kernel", symbol = name).entered();
        let bound = self.link.bind("loading the kernels")?;
        let &Fatbin { name: source, bytes, .. } = symbol.fatbin().ok_or_else(|| missing(symbol))?;
        if !loaded.modules.contains_key(source) {
            // No options: `cust` misaligns them.
            let module = bound.check(guarded(|| Module::from_fatbin(bytes, &[])))?;
            loaded.modules.insert(source, module);
        }
        let handle =
            bound.check(guarded(|| Ok(loaded.modules[source].get_function(name)?.to_raw())))?;
        let shared = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is loaded. No kernel has static shared memory to subtract.
        let raised = unsafe { call!(cuFuncSetAttribute(handle, shared, self.max_shared_bytes)) };
        bound.check(raised)?;
        let ptx = CUfunction_attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION;
        let mut arch = 0;
        // SAFETY: the function's module is loaded, and the pointer is to a local integer.
        bound.check(unsafe { call!(cuFuncGetAttribute(&raw mut arch, ptx, handle)) })?;
        // What counts is the architecture that the code was built for, not the GPU's: older PTX has no
        // wait in `follow_previous_kernel`, whichever GPU compiles it.
        let earliest = if arch >= 90 { symbol.launch() } else { Launch::Serial };
        let function = Function { handle, earliest };
        loaded.functions.insert(*symbol, function);
        Ok(function)
    }
}

fn missing(symbol: &Symbol) -> Error {
    let message = match symbol.missing_feature() {
        Some(feature) => format!(
            "the kernel {symbol} is not compiled in; turn on the feature `{feature}` of the crate \
             provium"
        ),
        None => format!("CUDA has no kernel {symbol}; use the CPU"),
    };
    Error::new(ErrorKind::Unsupported, message)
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
