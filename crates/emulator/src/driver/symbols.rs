//! The exported functions, under the names that `libcuda.so.1` gives them.

use std::ffi::{CStr, c_void};

use super::arguments::{HostPointer, In, Out, Text};
use super::copy::Lines;
use super::launch::LaunchConfig;
use super::mapping::PageProperties;
use super::pointer::Answer;
use super::pool::{AccessDescriptor, PoolProperties};
use super::stream::AttributeValue;
use super::{Class, Handle, call};

/// Each line gives a symbol's [`Class`], its name and arguments, and the method that serves it.
macro_rules! exports {
    ($($class:ident $symbol:ident($($argument:ident: $type:ty),*) => $method:ident;)*) => {
        /// The address of an `extern "C"` driver function, or null if there is none by that name.
        ///
        /// The functions take the arguments that `cuda.h` declares, return the `CUresult` as a
        /// `u32`, and never unwind. Addresses stay valid for the life of the process.
        pub fn resolve(name: &CStr) -> *const c_void {
            $(if name.to_bytes() == stringify!($symbol).as_bytes() {
                unsafe extern "C" fn export($($argument: $type),*) -> u32 {
                    let name = stringify!($symbol);
                    call(name, Class::$class, |driver| driver.$method($($argument),*))
                }
                return export as *const c_void;
            })*
            std::ptr::null()
        }
    };
}

exports! {
    Early cuInit(flags: u32) => init;
    Early cuDriverGetVersion(version: Out<u32>) => driver_version;
    Ordinary cuDeviceGet(device: Out<i32>, ordinal: i32) => device_get;
    Ordinary cuDeviceGetCount(count: Out<u32>) => device_count;
    Ordinary cuDeviceGetName(name: Out<u8>, capacity: i32, device: i32) => device_name;
    Ordinary cuDeviceGetAttribute(value: Out<u32>, attribute: u32, device: i32) => device_attribute;
    Ordinary cuDeviceTotalMem_v2(bytes: Out<u64>, device: i32) => device_memory;
    Ordinary cuDeviceCanAccessPeer(can: Out<u32>, device: i32, peer: i32) => can_access_peer;

    Ordinary cuDevicePrimaryCtxRetain(context: Out<Handle>, device: i32) => retain_context;
    Teardown cuDevicePrimaryCtxRelease_v2(device: i32) => release_context;
    Ordinary cuDevicePrimaryCtxReset_v2(device: i32) => reset_context;
    Extension cuCtxGetId(context: Handle, id: Out<u64>) => context_id;
    Ordinary cuCtxSetCurrent(context: Handle) => set_current;
    Ordinary cuCtxGetCurrent(context: Out<Handle>) => get_current;
    Ordinary cuCtxGetDevice(device: Out<i32>) => context_device;
    Ordinary cuCtxSynchronize() => synchronize_context;
    Ordinary cuCtxGetLimit(value: Out<u64>, limit: u32) => get_limit;
    Ordinary cuCtxSetLimit(limit: u32, value: u64) => set_limit;
    Ordinary cuCtxResetPersistingL2Cache() => reset_persisting_l2;
    Ordinary cuCtxEnablePeerAccess(peer: Handle, flags: u32) => enable_peer;
    Teardown cuCtxDisablePeerAccess(peer: Handle) => disable_peer;

    Ordinary cuMemGetInfo_v2(free: Out<u64>, total: Out<u64>) => memory_info;
    Ordinary cuMemAlloc_v2(address: Out<u64>, bytes: u64) => allocate;
    Teardown cuMemFree_v2(address: u64) => free;
    Ordinary cuPointerGetAttributes(count: u32, names: In<u32>, values: In<Answer>, address: u64)
        => pointer_attributes;
    Extension proviumAnnotate(address: u64, bytes: usize, live: u32) => annotate;

    Ordinary cuMemGetAllocationGranularity(bytes: Out<u64>, of: In<PageProperties>, kind: u32)
        => granularity;
    Ordinary cuMemCreate(page: Out<Handle>, bytes: u64, properties: In<PageProperties>, flags: u64)
        => create_page;
    Teardown cuMemRelease(page: Handle) => release_page;
    Ordinary cuMemAddressReserve(start: Out<u64>, bytes: u64, alignment: u64, hint: u64, flags: u64)
        => reserve_addresses;
    Teardown cuMemAddressFree(start: u64, bytes: u64) => free_addresses;
    Ordinary cuMemMap(address: u64, bytes: u64, offset: u64, page: Handle, flags: u64) => map_page;
    Teardown cuMemUnmap(start: u64, bytes: u64) => unmap_pages;
    Ordinary cuMemSetAccess(start: u64, bytes: u64, list: In<AccessDescriptor>, count: usize)
        => set_access;

    Ordinary cuMemHostRegister_v2(start: HostPointer, bytes: usize, flags: u32) => register;
    Teardown cuMemHostUnregister(start: HostPointer) => unregister;
    Ordinary cuMemcpyHtoDAsync_v2(to: u64, from: HostPointer, bytes: usize, stream: Handle)
        => upload;
    Ordinary cuMemcpyDtoHAsync_v2(to: HostPointer, from: u64, bytes: usize, stream: Handle)
        => download;
    Ordinary cuMemcpyDtoDAsync_v2(to: u64, from: u64, bytes: usize, stream: Handle) => copy;
    Ordinary cuMemcpy2DAsync_v2(lines: In<Lines>, stream: Handle) => copy_lines;
    Ordinary cuMemcpyPeerAsync(
        to: u64, to_context: Handle, from: u64, from_context: Handle, bytes: usize, stream: Handle
    ) => copy_between_peers;
    Ordinary cuMemsetD8Async(to: u64, value: u8, bytes: usize, stream: Handle) => fill;

    Ordinary cuMemPoolCreate(pool: Out<Handle>, properties: In<PoolProperties>) => create_pool;
    Teardown cuMemPoolDestroy(pool: Handle) => destroy_pool;
    Ordinary cuMemPoolSetAttribute(pool: Handle, attribute: u32, value: In<u32>)
        => set_pool_attribute;
    Ordinary cuMemPoolGetAttribute(pool: Handle, attribute: u32, value: Out<u32>)
        => get_pool_attribute;
    Ordinary cuMemPoolSetAccess(pool: Handle, list: In<AccessDescriptor>, count: usize)
        => set_pool_access;
    Ordinary cuMemPoolTrimTo(pool: Handle, keep: u64) => trim_pool;
    Ordinary cuMemAllocFromPoolAsync(address: Out<u64>, bytes: u64, pool: Handle, stream: Handle)
        => allocate_from_pool;
    Teardown cuMemFreeAsync(address: u64, stream: Handle) => free_in_stream;

    Ordinary cuStreamCreate(stream: Out<Handle>, flags: u32) => create_stream;
    Ordinary cuStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32)
        => create_stream_with_priority;
    Teardown cuStreamDestroy_v2(stream: Handle) => destroy_stream;
    Ordinary cuStreamSynchronize(stream: Handle) => synchronize_stream;
    Ordinary cuStreamGetCtx(stream: Handle, context: Out<Handle>) => stream_context;
    Ordinary cuStreamQuery(stream: Handle) => query_stream;
    Ordinary cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) => wait_event;
    Ordinary cuStreamSetAttribute(stream: Handle, attribute: u32, value: In<AttributeValue>)
        => set_stream_attribute;
    Ordinary cuStreamGetAttribute(stream: Handle, attribute: u32, value: Out<AttributeValue>)
        => get_stream_attribute;

    Ordinary cuEventCreate(event: Out<Handle>, flags: u32) => create_event;
    Teardown cuEventDestroy_v2(event: Handle) => destroy_event;
    Ordinary cuEventRecord(event: Handle, stream: Handle) => record_event;
    Ordinary cuEventQuery(event: Handle) => query_event;
    Ordinary cuEventSynchronize(event: Handle) => synchronize_event;
    Ordinary cuEventElapsedTime(milliseconds: Out<f32>, start: Handle, end: Handle) => elapsed_time;

    Ordinary cuModuleLoadData(module: Out<Handle>, image: In<u8>) => load_module;
    Ordinary cuModuleLoadDataEx(
        module: Out<Handle>, image: In<u8>, count: u32, options: HostPointer, values: HostPointer
    ) => load_module_with_options;
    Teardown cuModuleUnload(module: Handle) => unload_module;
    Ordinary cuModuleGetFunction(function: Out<Handle>, module: Handle, name: Text) => get_function;
    Ordinary cuFuncGetAttribute(value: Out<u32>, attribute: u32, function: Handle)
        => function_attribute;
    Ordinary cuFuncSetAttribute(function: Handle, attribute: u32, value: i32)
        => set_function_attribute;
    Ordinary cuLaunchKernel(
        function: Handle, grid_x: u32, grid_y: u32, grid_z: u32,
        block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, parameters: In<In<u8>>, extra: HostPointer
    ) => launch;
    Ordinary cuLaunchKernelEx(
        config: In<LaunchConfig>, function: Handle, parameters: In<In<u8>>, extra: HostPointer
    ) => launch_with_config;
}
