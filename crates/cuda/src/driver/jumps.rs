//! Defines the driver's symbols, so that `cust` links without `libcuda.so.1`.
//!
//! Each symbol is a weak, hidden jump to a function that finds the real one on first use. Other
//! crates' driver calls in the same binary pass through these too, and see the driver's own codes.
//! The archive that the build script makes has all the driver's symbols, and passes these on to their
//! second names here.
//!
//! `cust` receives codes as an enum that lacks many of today's, and receiving one of those is
//! undefined behaviour. So during [`guarded`], a failure's code is kept here, and `cust` gets one that
//! it knows.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};

use cust::error::CudaResult;

use super::codes::{self, Failure};
use super::loader;

#[derive(Clone, Copy)]
enum Scope {
    Outside,
    Clean,
    Failed(Failure),
}

thread_local! {
    // Without a destructor, so it also works while the thread's other locals are dropped.
    static SCOPE: Cell<Scope> = const { Cell::new(Scope::Outside) };
}

/// Runs `calls` and reports the first driver call in it that failed, even one that `cust` ignores.
/// In a forked child it runs nothing.
pub(crate) fn guarded<T>(calls: impl FnOnce() -> CudaResult<T>) -> Result<T, Failure> {
    if loader::is_forked() {
        return Err(Failure::FORKED);
    }
    let outer = SCOPE.replace(Scope::Clean);
    let result = match (calls(), SCOPE.get()) {
        (_, Scope::Failed(failure)) => Err(failure),
        (result, _) => result.map_err(|_| Failure { call: "cust", code: codes::INVALID_VALUE }),
    };
    SCOPE.set(outer);
    result
}

#[cold]
fn report(call: &'static str, code: u32) -> u32 {
    match SCOPE.get() {
        Scope::Outside => return code,
        Scope::Clean => SCOPE.set(Scope::Failed(Failure { call, code })),
        Scope::Failed(_) => {}
    }
    codes::UNKNOWN
}

fn find(cache: &AtomicPtr<c_void>, name_with_nul: &str) -> *mut c_void {
    let mut address = cache.load(Ordering::Acquire);
    if address.is_null()
        && let Ok(name) = CStr::from_bytes_with_nul(name_with_nul.as_bytes())
    {
        address = loader::resolve(name).cast_mut();
        cache.store(address, Ordering::Release);
    }
    address
}

#[cfg(target_arch = "x86_64")]
macro_rules! jump_instruction {
    () => {
        "jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! jump_instruction {
    () => {
        "b {}"
    };
}

/// Every argument is an integer or a pointer, and so takes one register or stack slot whatever its
/// type. Only their number matters.
macro_rules! jumps {
    ($($arguments:tt: $($name:ident)*;)*) => {
        $($(jumps!(@one $name $arguments);)*)*
    };
    (@one $name:ident ($($argument:ident)*)) => {
        #[allow(non_snake_case)]
        unsafe extern "C" fn $name($($argument: usize),*) -> u32 {
            type Real = unsafe extern "C" fn($($argument: usize),*) -> u32;
            static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            let address = find(&REAL, concat!(stringify!($name), "\0"));
            let code = if address.is_null() {
                if loader::require().is_ok() { codes::NEEDS_NEWER_DRIVER } else { codes::NO_DEVICE }
            } else {
                // SAFETY: this is the driver's function of the name that our caller called, and it
                // gets the caller's arguments unchanged.
                unsafe { std::mem::transmute::<*mut c_void, Real>(address)($($argument),*) }
            };
            if code == 0 { 0 } else { report(stringify!($name), code) }
        }

        std::arch::global_asm!(
            concat!(".pushsection .text.", stringify!($name), ",\"ax\",%progbits"),
            ".balign 4",
            concat!(".weak ", stringify!($name)),
            concat!(".hidden ", stringify!($name)),
            concat!(".type ", stringify!($name), ",%function"),
            concat!(stringify!($name), ":"),
            concat!(".weak provium_", stringify!($name)),
            concat!(".hidden provium_", stringify!($name)),
            concat!(".type provium_", stringify!($name), ",%function"),
            concat!("provium_", stringify!($name), ":"),
            jump_instruction!(),
            ".popsection",
            sym $name,
        );
    };
}

// All that `cust` 0.3.2 names, since some linkers want even its unused calls defined, and all that
// this crate adds.
jumps! {
    (): cuCtxResetPersistingL2Cache cuCtxSynchronize;
    (a): cuArrayDestroy cuCtxDestroy_v2 cuCtxGetCacheConfig cuCtxGetCurrent cuCtxGetDevice
        cuCtxGetFlags cuCtxGetSharedMemConfig cuCtxPopCurrent_v2 cuCtxPushCurrent_v2
        cuCtxSetCacheConfig cuCtxSetCurrent cuCtxSetSharedMemConfig cuDestroyExternalMemory
        cuDeviceGetCount cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxReset_v2 cuDriverGetVersion
        cuEventDestroy_v2 cuEventQuery cuEventSynchronize cuGraphDestroy cuInit cuLinkDestroy
        cuMemFreeHost cuMemFree_v2 cuMemHostUnregister cuMemPoolDestroy cuMemcpy2D_v2 cuModuleUnload
        cuMemRelease
        cuStreamDestroy_v2 cuStreamSynchronize cuSurfObjectDestroy cuTexObjectDestroy;
    (a b): cuArray3DCreate_v2 cuArray3DGetDescriptor_v2 cuCtxEnablePeerAccess cuCtxGetApiVersion
        cuCtxGetLimit cuCtxGetStreamPriorityRange cuCtxSetLimit cuDeviceGet cuDevicePrimaryCtxRetain
        cuDevicePrimaryCtxSetFlags_v2 cuDeviceTotalMem_v2 cuEventCreate cuEventRecord
        cuFuncSetCacheConfig cuFuncSetSharedMemConfig cuGetErrorString cuGraphCreate
        cuGraphKernelNodeGetParams cuGraphNodeGetType cuImportExternalMemory cuMemAllocHost_v2
        cuMemAlloc_v2 cuMemFreeAsync cuMemGetInfo_v2 cuMemPoolCreate cuMemPoolTrimTo cuModuleLoad
        cuModuleLoadData cuStreamCreate cuStreamGetFlags cuStreamGetPriority cuSurfObjectCreate
        cuSurfObjectGetResourceDesc cuTexObjectGetResourceDesc cuTexObjectGetResourceViewDesc
        cuMemAddressFree cuMemUnmap cuMemcpy2DAsync_v2 cuCtxGetId cuStreamGetCtx;
    (a b c): cuCtxCreate_v2 cuDeviceCanAccessPeer cuDeviceGetAttribute cuDeviceGetName
        cuEventElapsedTime cuExternalMemoryGetMappedBuffer cuFuncGetAttribute cuFuncSetAttribute
        cuGraphDebugDotPrint cuGraphGetNodes cuLaunchHostFunc cuLinkComplete cuMemAllocAsync
        cuMemAllocManaged cuMemHostRegister_v2 cuMemPoolGetAttribute cuMemPoolSetAccess
        cuMemPoolSetAttribute cuMemcpyDtoD_v2 cuMemcpyDtoH_v2 cuMemcpyHtoD_v2 cuMemsetD16_v2
        cuMemsetD32_v2 cuMemsetD8_v2 cuModuleGetFunction cuStreamCreateWithPriority
        cuStreamGetAttribute cuStreamSetAttribute cuStreamWaitEvent cuMemGetAllocationGranularity;
    (a b c d): cuLaunchKernelEx cuGraphGetEdges cuLinkCreate_v2 cuMemAdvise cuMemAllocFromPoolAsync cuMemPrefetchAsync
        cuMemcpyAtoH_v2 cuMemcpyDtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyHtoA_v2
        cuMemcpyHtoDAsync_v2 cuMemsetD16Async cuMemsetD32Async cuMemsetD8Async cuModuleGetGlobal_v2
        cuOccupancyAvailableDynamicSMemPerBlock cuOccupancyMaxActiveBlocksPerMultiprocessor
        cuTexObjectCreate cuMemCreate cuMemSetAccess cuPointerGetAttributes;
    (a b c d e): cuGraphAddKernelNode cuModuleLoadDataEx cuMemAddressReserve cuMemMap;
    (a b c d e f): cuMemcpyPeerAsync cuOccupancyMaxPotentialBlockSize;
    (a b c d e f g h): cuLinkAddData_v2;
    (a b c d e f g h i j k): cuLaunchKernel;
}
