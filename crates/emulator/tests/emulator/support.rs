//! A thin client of the driver.

use std::ffi::CString;

use provium_emulator::{Config, Emulator, Fault};

/// Calls a driver function by name and returns its code. Arguments have the types that `cuda.h`
/// gives them: handles, addresses and sizes are `u64`, and other integers `u32`.
macro_rules! cu {
    ($name:ident($($argument:expr),*)) => {{
        let name = std::ffi::CString::new(stringify!($name)).unwrap();
        let address = provium_emulator::resolve(&name);
        assert!(!address.is_null());
        let function: extern "C" fn($(cu!(@infer $argument)),*) -> u32 =
            // SAFETY: the tests pass arguments of the function's own types.
            unsafe { std::mem::transmute(address) };
        function($($argument),*)
    }};
    (@infer $argument:expr) => { _ };
}

/// As `cu!`, for a call that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(cu!($($call)*), 0, "{}", stringify!($($call)*)) };
}

/// As `ok!`, for a function whose first argument receives a value of the given type.
macro_rules! get {
    ($type:ty, $name:ident($($argument:expr),*)) => {{
        let mut value = <$type>::default();
        ok!($name(&raw mut value $(, $argument)*));
        value
    }};
}

pub const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

/// An emulator with the context of device 0 current.
pub fn open(config: Config) -> Emulator {
    let emulator = Emulator::new(config);
    ok!(cuInit(0u32));
    bind(0);
    emulator
}

pub fn seeded(seed: u64) -> Emulator {
    open(Config::default().seed(seed))
}

/// Retains a device's context and makes it current.
pub fn bind(device: u32) -> u64 {
    let context = get!(u64, cuDevicePrimaryCtxRetain(device));
    ok!(cuCtxSetCurrent(context));
    context
}

pub fn stream() -> u64 {
    get!(u64, cuStreamCreate(1u32))
}

pub fn allocate(bytes: u64) -> u64 {
    get!(u64, cuMemAlloc_v2(bytes))
}

pub fn upload<T: Copy>(values: &[T]) -> u64 {
    let bytes = size_of_val(values) as u64;
    let address = allocate(bytes);
    ok!(cuMemcpyHtoDAsync_v2(address, values.as_ptr(), bytes, 0u64));
    ok!(cuCtxSynchronize());
    address
}

pub fn download<T: Copy + Default>(address: u64, count: usize) -> Vec<T> {
    let mut values = vec![T::default(); count];
    ok!(cuCtxSynchronize());
    ok!(cuMemcpyDtoHAsync_v2(values.as_mut_ptr(), address, count * size_of::<T>(), 0u64));
    values
}

/// Makes later work in `waiter` follow what `stream` holds now.
pub fn order(stream: u64, waiter: u64) {
    let event = get!(u64, cuEventCreate(2u32));
    ok!(cuEventRecord(event, stream));
    ok!(cuStreamWaitEvent(waiter, event, 0u32));
    ok!(cuEventDestroy_v2(event));
}

/// A module with one kernel, `test(data)`. Its body starts with the argument in `%data`, `%tid.x`
/// in `%t`, and the address of the thread's own word of the data in `%own`.
pub fn ptx(declarations: &str, body: &str) -> CString {
    let text = format!(
        "{HEADER}{declarations}
        .visible .entry test(.param .u64 test_data) .maxntid 256, 1, 1 {{
            .reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t; .reg .b64 %d<8>, %data, %own;
            ld.param.u64 %data, [test_data];
            mov.u32 %t, %tid.x;
            mad.wide.u32 %own, %t, 4, %data;
            {body}
            ret;
        }}"
    );
    CString::new(text).unwrap()
}

pub fn load(image: &[u8]) -> u64 {
    let module = get!(u64, cuModuleLoadDataEx(image.as_ptr(), 0u32, 0u64, 0u64));
    get!(u64, cuModuleGetFunction(module, c"test".as_ptr()))
}

pub fn kernel(declarations: &str, body: &str) -> u64 {
    load(ptx(declarations, body).as_bytes_with_nul())
}

/// Launches `[blocks, threads, bytes of dynamic shared memory]` with one argument.
pub fn launch<T>(function: u64, [blocks, threads, shared]: [u32; 3], stream: u64, data: T) -> u32 {
    let arguments = [&raw const data];
    let list = arguments.as_ptr();
    cu!(cuLaunchKernel(
        function, blocks, 1u32, 1u32, threads, 1u32, 1u32, shared, stream, list, 0u64
    ))
}

/// Runs one block with 1 KiB of dynamic shared memory on a word for each thread, at first its
/// index. Returns the words, or the fault.
pub fn run(
    seed: u64,
    threads: u32,
    declarations: &str,
    body: &str,
) -> Result<Vec<u32>, Box<Fault>> {
    let emulator = seeded(seed);
    let data = upload(&Vec::from_iter(0..threads));
    if launch(kernel(declarations, body), [1, threads, 1024], 0, data) == 0
        && cu!(cuCtxSynchronize()) == 0
    {
        return Ok(download(data, threads as usize));
    }
    Err(only_fault(&emulator).into())
}

pub fn only_fault(emulator: &Emulator) -> Fault {
    let mut faults = emulator.faults();
    assert_eq!(faults.len(), 1, "{faults:?}");
    faults.remove(0)
}

pub fn pool(device: u32) -> u64 {
    let mut properties = [0u32; 22];
    properties[..4].copy_from_slice(&[1, 0, 1, device]);
    get!(u64, cuMemPoolCreate(properties.as_ptr()))
}
