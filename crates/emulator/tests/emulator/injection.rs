//! Injected failures.

use provium_emulator::Failure;

use crate::support::*;

#[test]
fn one_call_fails_and_annotations_do_not_count() {
    let emulator = seeded(0);
    let slab = allocate(64);
    let before = emulator.counters().calls;
    emulator.inject(Failure::of_call(1, 12_345));
    ok!(proviumAnnotate(slab, 8u64, 1u32));
    assert_eq!(emulator.failed_call(), None);
    assert_eq!([(); 3].map(|()| cu!(cuCtxSynchronize())), [0, 12_345, 0]);
    assert_eq!(emulator.failed_call(), Some("cuCtxSynchronize"));
    assert_eq!(emulator.counters().calls, before + 3);
}

#[test]
fn a_sticky_failure_leaves_no_leaks() {
    let emulator = seeded(0);
    let data = allocate(64);
    let stream = stream();
    emulator.inject(Failure::of_next("cuMemAlloc", 700).sticky());
    ok!(cuCtxSetCurrent(0u64));
    assert_eq!(cu!(cuMemAlloc_v2(&mut 0u64, 1u64)), 700);
    assert_eq!([cu!(cuMemFree_v2(data)), cu!(cuStreamDestroy_v2(stream))], [700; 2]);
    assert_eq!(cu!(cuDevicePrimaryCtxRelease_v2(0u32)), 700);
    assert!(emulator.leaks().is_empty() && emulator.faults().is_empty());
    emulator.recover();
    bind(0);
    ok!(cuCtxSynchronize());
}

#[test]
fn a_failed_wait_leaves_copies_queued() {
    let emulator = seeded(0);
    let data = upload(&[7u32]);
    let mut word = 0u32;
    let host = &raw mut word;
    ok!(cuMemHostRegister_v2(host, 4u64, 1u32));
    ok!(cuMemcpyDtoHAsync_v2(host, data, 4u64, 0u64));
    emulator.inject(Failure::of_next("cuStreamSynchronize", 999));
    assert_eq!(cu!(cuStreamSynchronize(0u64)), 999);
    // SAFETY: the word is alive, and copies run only inside this thread's calls.
    assert_eq!(unsafe { host.read() }, 0);
    ok!(cuMemHostUnregister(host));
    assert_eq!((word, emulator.faults()), (7, vec![]));
}

#[test]
fn a_failed_bind_excuses_what_follows() {
    let emulator = seeded(0);
    let data = allocate(64);
    let context = get!(u64, cuCtxGetCurrent());
    ok!(cuCtxSetCurrent(0u64));
    emulator.inject(Failure::of_call(0, 46));
    assert_eq!([cu!(cuCtxSetCurrent(context)), cu!(cuMemFree_v2(data))], [46, 201]);
    ok!(cuDevicePrimaryCtxRelease_v2(0u32));
    assert!(emulator.leaks().is_empty() && emulator.faults().is_empty());
}
