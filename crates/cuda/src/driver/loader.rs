//! Finds the driver's functions at run time.

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Once, OnceLock};

use libloading::Library;
use provium_core::hal::Block;
use provium_core::{Error, ErrorKind, Result};

const LIBRARY: &str = "libcuda.so.1";

enum Driver {
    System(Library),
    Installed(fn(&CStr) -> *const c_void),
    Missing(String),
}

static DRIVER: OnceLock<Driver> = OnceLock::new();

/// Makes this process use a driver in software, whose functions `resolve` finds by name. Returns
/// `false`, and changes nothing, if a driver was already installed or looked for.
///
/// # Safety
///
/// Each address must be null, or a function that keeps the contract of the driver's of that name.
#[doc(hidden)]
pub unsafe fn install_driver(resolve: fn(&CStr) -> *const c_void) -> bool {
    DRIVER.set(Driver::Installed(resolve)).is_ok()
}

fn driver() -> &'static Driver {
    // SAFETY: the driver's initialisers have no preconditions, and it is never unloaded.
    DRIVER.get_or_init(|| match unsafe { Library::new(LIBRARY) } {
        Ok(library) => Driver::System(library),
        Err(error) => {
            let cause = std::error::Error::source(&error).map(ToString::to_string);
            Driver::Missing(cause.unwrap_or_else(|| error.to_string()))
        }
    })
}

/// Checks that there is a driver to call.
pub(super) fn require() -> Result<()> {
    match driver() {
        Driver::Missing(cause) => Err(Error::new(
            ErrorKind::Unavailable,
            format!(
                "CUDA is unavailable: the NVIDIA driver could not be loaded ({cause}); install it, or \
                 in a container pass the GPU through"
            ),
        )),
        _ => Ok(()),
    }
}

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// To be called before the driver is initialised, since its state does not survive a fork.
pub(super) fn watch_for_forks() {
    extern "C" fn in_child() {
        IS_FORKED.store(true, Ordering::Relaxed);
    }
    static WATCH: Once = Once::new();
    WATCH.call_once(|| {
        // SAFETY: the handler only stores to an atomic, which is safe in the child of any process.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    });
}

/// Whether this process is a fork of one that had initialised the driver.
pub(super) fn is_forked() -> bool {
    IS_FORKED.load(Ordering::Relaxed)
}

/// The address of the driver's function `name`, or null.
pub(super) fn resolve(name: &CStr) -> *const c_void {
    match driver() {
        Driver::System(library) => {
            // SAFETY: the symbol is only read as an address here.
            unsafe { library.get::<*const c_void>(name) }.map_or(std::ptr::null(), |symbol| *symbol)
        }
        Driver::Installed(resolve) => resolve(name),
        Driver::Missing(_) => std::ptr::null(),
    }
}

/// Tells a driver that checks accesses which parts of a slab are allocated. Real drivers do not.
pub(crate) fn annotate(block: &Block, live: bool) {
    type Annotate = unsafe extern "C" fn(u64, usize, u32) -> u32;
    static ANNOTATE: OnceLock<Option<Annotate>> = OnceLock::new();
    // SAFETY: a driver that has the function gives it this signature, and null becomes `None`.
    let find =
        || unsafe { std::mem::transmute::<_, Option<Annotate>>(resolve(c"proviumAnnotate")) };
    if let Some(annotate) = ANNOTATE.get_or_init(find) {
        // SAFETY: it takes plain numbers and has no preconditions.
        unsafe { annotate(block.address(), block.bytes(), live.into()) };
    }
}
