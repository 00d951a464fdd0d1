//! What `cuda.h` promises and demands, apart from the order of work.

use provium_emulator::{Config, Emulator, FaultKind, Gpu, resolve};

use crate::support::*;

const STORE: &str = "st.global.u32 [%own], %t;";

fn free_memory() -> u64 {
    let mut total = 0u64;
    get!(u64, cuMemGetInfo_v2(&raw mut total))
}

#[test]
fn unknown_symbols_are_null() {
    assert!(resolve(c"cuGraphLaunch").is_null());
}

#[test]
fn devices_are_as_configured() {
    let emulator = open(Config::default().gpus([Gpu::rtx4090(), Gpu::h100()]).without_peers());
    assert_eq!(get!(u32, cuDeviceGetCount()), 2);
    assert_eq!(&get!([u8; 13], cuDeviceGetName(13u32, 0u32)), b"Emulated RTX\0");
    assert_eq!([75u32, 76].map(|which| get!(u32, cuDeviceGetAttribute(which, 0u32))), [8, 9]);
    assert_eq!(get!(u64, cuDeviceTotalMem_v2(1u32)), 80 << 30);
    assert_eq!(get!(u32, cuDeviceCanAccessPeer(0u32, 1u32)), 0);
    assert_eq!(cu!(cuDeviceGet(&mut 0u32, 2u32)), 101);

    emulator.reset(Config::default().gpus([]));
    assert_eq!([cu!(cuInit(0u32)), cu!(cuDeviceGetCount(&mut 0u32))], [100, 3]);
    assert_eq!(get!(u32, cuDriverGetVersion()), 13_000);
}

#[test]
fn a_call_without_its_context() {
    let emulator = seeded(0);
    let stream = stream();
    let elsewhere = std::thread::spawn(move || cu!(cuStreamSynchronize(stream)));
    assert_eq!(elsewhere.join().unwrap(), 201);
    let fault = only_fault(&emulator);
    assert_eq!((fault.kind, fault.operation.as_str()), (FaultKind::Misuse, "cuStreamSynchronize"));

    let function = kernel("", "");
    let event = get!(u64, cuEventCreate(0u32));
    bind(1);
    assert_eq!(cu!(cuStreamSynchronize(stream)), 400);
    assert_eq!(launch(function, [1, 1, 0], 0, 0u64), 400);
    assert_eq!(cu!(cuEventRecord(event, 0u64)), 400);
    ok!(cuStreamWaitEvent(0u64, event, 0u32));
    ok!(cuDevicePrimaryCtxRelease_v2(1u32));
    assert_eq!(cu!(cuCtxSynchronize()), 709);
}

#[test]
fn destroyed_handles_are_refused() {
    let _emulator = seeded(0);
    let stream = stream();
    let data = allocate(1);
    let module = get!(u64, cuModuleLoadData(ptx("", "").as_ptr()));
    let function = get!(u64, cuModuleGetFunction(module, c"test".as_ptr()));
    assert_eq!(cu!(cuModuleGetFunction(&mut 0u64, module, c"other".as_ptr())), 500);
    assert_eq!([cu!(cuStreamDestroy_v2(stream)), cu!(cuStreamDestroy_v2(stream))], [0, 400]);
    assert_eq!([cu!(cuMemFree_v2(data)), cu!(cuMemFree_v2(data))], [0, 1]);
    assert_eq!([cu!(cuModuleUnload(module)), launch(function, [1, 1, 0], 0, 0u64)], [0, 400]);
}

#[test]
fn launches_keep_to_the_limits() {
    let emulator = open(Config::default().gpus([Gpu::a100()]));
    let function = kernel("", ".shared .b8 fixed[1024];");
    let attempt = |shape| launch(function, shape, 0, 0u64);
    assert_eq!([[0, 1, 0], [1, 0, 0], [1 << 31, 1, 0], [1, 257, 0]].map(attempt), [1; 4]);
    assert_eq!([[1, 256, 47 << 10], [1, 1, (47 << 10) + 1]].map(attempt), [0, 1]);
    assert_eq!(cu!(cuFuncSetAttribute(function, 8u32, 163u32 << 10)), 1);
    ok!(cuFuncSetAttribute(function, 8u32, 162u32 << 10));
    assert_eq!(attempt([1, 1, 162 << 10]), 0);
    assert_eq!(emulator.counters().most_shared_bytes, 162 << 10);
}

#[test]
fn a_whole_gpu_can_be_allocated() {
    let emulator = seeded(0);
    let slab = allocate(79 << 30);
    assert_eq!(free_memory(), 1 << 30);
    assert_eq!(cu!(cuMemAlloc_v2(&mut 0u64, (1u64 << 30) + 1)), 2);
    assert_eq!(cu!(cuMemAlloc_v2(&mut 0u64, u64::MAX)), 2);
    ok!(cuMemsetD8Async(slab + (78 << 30), 9u8, 2u64, 0u64));
    assert_eq!(download::<u8>(slab + (78 << 30), 2), [9, 9]);
    assert_eq!(emulator.counters().bytes_filled, 2);
    ok!(cuMemFree_v2(slab));
    assert_eq!((free_memory(), emulator.faults()), (80 << 30, vec![]));
}

#[test]
fn l2_persistence() {
    let _emulator =
        open(Config::default().gpus([Gpu::h100(), Gpu::h100().without_l2_persistence()]));
    ok!(cuCtxSetLimit(6u32, 640u64 << 10));
    assert_eq!(get!(u64, cuCtxGetLimit(6u32)), 3200 << 10);
    let window = [allocate(4096), 4096, u64::from(1f32.to_bits()) | 2 << 32, 1, 0, 0, 0, 0];
    let stream = stream();
    ok!(cuStreamSetAttribute(stream, 1u32, window.as_ptr()));
    let mut read = [!0u64; 8];
    ok!(cuStreamGetAttribute(stream, 1u32, read.as_mut_ptr()));
    assert_eq!(read, window);

    bind(1);
    assert_eq!(cu!(cuCtxSetLimit(6u32, 1u64)), 215);
    assert_eq!(cu!(cuStreamSetAttribute(0u64, 1u32, window.as_ptr())), 1);
}

#[test]
fn kernels_need_peer_access_and_copies_do_not() {
    let emulator = seeded(0);
    let first = get!(u64, cuCtxGetCurrent());
    let remote = upload(&[5u32, 6]);
    let second = bind(1);
    let local = allocate(8);
    let store = kernel("", STORE);
    ok!(cuMemcpyPeerAsync(local, second, remote, first, 8u64, 0u64));
    assert_eq!(download::<u32>(local, 2), [5, 6]);

    assert_eq!([0; 2].map(|flags: u32| cu!(cuCtxEnablePeerAccess(first, flags))), [0, 704]);
    assert_eq!(launch(store, [1, 2, 0], 0, remote), 0);
    assert_eq!(download::<u32>(remote, 2), [0, 1]);
    assert_eq!([first; 2].map(|peer| cu!(cuCtxDisablePeerAccess(peer))), [0, 705]);
    assert_eq!([launch(store, [1, 2, 0], 0, remote), cu!(cuCtxSynchronize())], [0, 700]);
    assert_eq!(only_fault(&emulator).kind, FaultKind::OutOfBounds);
}

#[test]
fn a_context_is_not_its_own_peer() {
    let emulator = seeded(0);
    assert_eq!(cu!(cuCtxEnablePeerAccess(get!(u64, cuCtxGetCurrent()), 0u32)), 201);
    assert_eq!(only_fault(&emulator).kind, FaultKind::Misuse);
}

#[test]
fn pools_have_their_own_access_and_accounts() {
    let _emulator = seeded(0);
    let pool = pool(1);
    let store = kernel("", STORE);
    let attribute = |which: u32| {
        let mut value = 0u64;
        ok!(cuMemPoolGetAttribute(pool, which, &raw mut value));
        value
    };
    ok!(cuMemPoolSetAttribute(pool, 4u32, &u64::MAX));
    ok!(cuMemPoolSetAccess(pool, [1u32, 0, 3].as_ptr(), 1u64));
    let data = get!(u64, cuMemAllocFromPoolAsync(4u64 << 20, pool, 0u64));
    assert_eq!(launch(store, [1, 2, 0], 0, data), 0);
    ok!(cuMemFreeAsync(data, 0u64));
    ok!(cuCtxSynchronize());
    assert_eq!([5, 7, 8].map(attribute), [4 << 20, 0, 4 << 20]);
    ok!(cuMemPoolTrimTo(pool, 0u64));
    assert_eq!(attribute(5), 0);

    ok!(cuMemPoolSetAccess(pool, [1u32, 0, 0].as_ptr(), 1u64));
    let data = get!(u64, cuMemAllocFromPoolAsync(8u64, pool, 0u64));
    assert_eq!([launch(store, [1, 2, 0], 0, data), cu!(cuCtxSynchronize())], [0, 700]);
}

#[test]
fn a_registration_dies_with_its_context() {
    let _emulator = seeded(0);
    let mut memory = [0u8; 64];
    let host = memory.as_mut_ptr();
    let inside = memory.as_mut_ptr().wrapping_add(16);
    ok!(cuMemHostRegister_v2(host, 32u64, 1u32));
    bind(1);
    assert_eq!(cu!(cuMemHostRegister_v2(inside, 32u64, 1u32)), 712);
    assert_eq!(cu!(cuMemcpyHtoDAsync_v2(allocate(32), inside, 32u64, 0u64)), 1);
    ok!(cuDevicePrimaryCtxRelease_v2(0u32));
    assert_eq!(cu!(cuMemHostUnregister(host)), 713);
}

#[test]
fn leaks_survive_their_context() {
    let emulator = Emulator::new(Config::default());
    assert!(emulator.leaks().is_empty());
    ok!(cuInit(0u32));
    bind(0);
    let _ = (allocate(1), stream(), get!(u64, cuEventCreate(0u32)), kernel("", ""), pool(0));
    let counts = || {
        let leaks = emulator.leaks();
        [leaks.contexts, leaks.allocations, leaks.streams, leaks.events, leaks.modules, leaks.pools]
    };
    assert_eq!(counts(), [1; 6]);
    ok!(cuDevicePrimaryCtxRelease_v2(0u32));
    assert_eq!(counts(), [0, 1, 1, 1, 1, 1]);
}
