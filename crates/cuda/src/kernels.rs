//! Loads kernels on first use and launches them.

use std::collections::HashMap;
use std::sync::Arc;

use cust::module::Module;
use cust::sys::{CUfunction, CUfunction_attribute};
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
pub(crate) struct Kernel(CUfunction);

// SAFETY: the driver's objects may be used from any thread, also at once.
unsafe impl Send for Kernel {}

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
        let Grid { blocks: (x, y), threads, shared_bytes } = grid;
        let mut arguments = [std::ptr::from_ref(argument).cast_mut().cast()];
        let (arguments, extra) = (arguments.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: the caller's promise. The driver copies the argument before it returns.
        bound.check(unsafe {
            call!(cuLaunchKernel(
                self.0,
                x,
                y,
                1,
                threads,
                1,
                1,
                shared_bytes,
                stream.handle,
                arguments,
                extra
            ))
        })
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
                    Error::new(
                        ErrorKind::Unavailable,
                        format!("the kernels {fatbin} are not compiled in"),
                    )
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
        bound
            .check(unsafe { call!(cuFuncSetAttribute(function, shared, self.max_shared_bytes)) })?;
        loaded.kernels.insert(name, Kernel(function));
        Ok(Kernel(function))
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
