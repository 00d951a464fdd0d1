//! The order of queued work, and the mistakes that a program can make with it.

use provium_emulator::FaultKind::{Misuse, OutOfBounds, StreamRace, Uninitialised};

use crate::support::*;

const INCREMENT: &str =
    "ld.global.u32 %r0, [%own]; add.u32 %r0, %r0, 1; st.global.u32 [%own], %r0;";
const READ: &str = "ld.global.u32 %r0, [%own];";

#[test]
fn a_dropped_wait_between_two_streams() {
    for (first, second) in [(INCREMENT, INCREMENT), (INCREMENT, READ), (READ, INCREMENT)] {
        for (seed, waits) in (0..8).flat_map(|seed| [(seed, true), (seed, false)]) {
            let emulator = seeded(seed);
            let data = upload(&[0u32; 8]);
            let a = stream();
            let b = stream();
            assert_eq!(launch(kernel("", first), [1, 8, 0], a, data), 0);
            if waits {
                order(a, b);
            }
            assert_eq!(launch(kernel("", second), [1, 8, 0], b, data), 0);
            if waits {
                assert_eq!(download::<u32>(data, 8), [1 + u32::from(first == second); 8]);
            } else {
                assert_eq!(cu!(cuCtxSynchronize()), 719);
                assert_eq!(only_fault(&emulator).kind, StreamRace);
            }
        }
    }
}

#[test]
fn streams_may_share_reads_and_split_a_block() {
    let _emulator = seeded(0);
    let data = upload(&[0u8; 32]);
    let a = stream();
    let b = stream();
    for (stream, offset) in [(a, 0), (b, 7)] {
        assert_eq!(launch(kernel("", READ), [1, 4, 0], stream, data + 16), 0);
        ok!(cuMemsetD8Async(data + offset, offset as u8 + 1, 7u64, stream));
    }
    assert_eq!(download::<u8>(data + 5, 4), [1, 1, 8, 8]);
}

#[test]
fn a_write_must_wait_for_every_reader() {
    for seed in 0..8 {
        let emulator = seeded(seed);
        let data = upload(&[0u32]);
        let a = stream();
        let b = stream();
        for stream in [a, b] {
            assert_eq!(launch(kernel("", READ), [1, 1, 0], stream, data), 0);
        }
        ok!(cuMemsetD8Async(data, 1u8, 4u64, b));
        assert_eq!(cu!(cuCtxSynchronize()), 719);
        assert_eq!(only_fault(&emulator).kind, StreamRace);
    }
}

#[test]
fn the_host_and_the_null_stream_order_work_too() {
    let _emulator = seeded(0);
    let data = upload(&[0u32]);
    let increment = kernel("", INCREMENT);
    let lone = stream();
    let blocking = get!(u64, cuStreamCreate(0u32));
    assert_eq!(launch(increment, [1, 1, 0], lone, data), 0);
    while cu!(cuStreamQuery(lone)) == 600 {}
    for stream in [blocking, 0, blocking] {
        assert_eq!(launch(increment, [1, 1, 0], stream, data), 0);
    }
    ok!(cuStreamDestroy_v2(blocking));
    assert_eq!(download::<u32>(data, 1), [4]);
}

#[test]
fn a_wait_is_for_the_recording_before_it() {
    let emulator = seeded(0);
    let data = upload(&[0u32]);
    let a = stream();
    let b = stream();
    let event = get!(u64, cuEventCreate(0u32));
    ok!(cuEventQuery(event));
    ok!(cuEventRecord(event, a));
    ok!(cuStreamWaitEvent(b, event, 0u32));
    ok!(cuMemsetD8Async(data, 1u8, 4u64, a));
    ok!(cuEventRecord(event, a));
    ok!(cuMemsetD8Async(data, 2u8, 4u64, b));
    assert_eq!(cu!(cuCtxSynchronize()), 719);
    assert_eq!(only_fault(&emulator).kind, StreamRace);
}

#[test]
fn events_measure_time_once_reached() {
    let _emulator = seeded(0);
    let [start, end, untimed] = [0u32, 0, 2].map(|flags| get!(u64, cuEventCreate(flags)));
    for event in [start, untimed, end] {
        ok!(cuEventRecord(event, 0u64));
    }
    let mut time = 0f32;
    assert_eq!(cu!(cuEventElapsedTime(&raw mut time, start, end)), 600);
    ok!(cuEventSynchronize(end));
    assert!(get!(f32, cuEventElapsedTime(start, end)) > 0.0);
    assert_eq!(cu!(cuEventElapsedTime(&raw mut time, start, untimed)), 400);
}

#[test]
fn copies_are_deferred_only_for_registered_memory() {
    let emulator = seeded(0);
    let mut words = [1u32, 0];
    let host = words.as_mut_ptr();
    let data = allocate(4);
    let stream = stream();
    // SAFETY: both words lie in the array, and copies run only inside this thread's calls.
    let swap = |index: usize, value: u32| unsafe { host.add(index).replace(value) };
    let round_trip = || {
        ok!(cuMemcpyHtoDAsync_v2(data, host, 4u64, stream));
        swap(0, 2);
        ok!(cuMemcpyDtoHAsync_v2(host.wrapping_add(1), data, 4u64, stream));
    };
    round_trip();
    assert_eq!([swap(0, 1), swap(1, 0)], [2, 1]);

    ok!(cuMemHostRegister_v2(host, 8u64, 1u32));
    round_trip();
    assert_eq!(swap(1, 0), 0);
    ok!(cuStreamSynchronize(stream));
    assert_eq!(swap(1, 0), 2);
    assert_eq!((emulator.counters().bytes_to_device, emulator.counters().bytes_to_host), (8, 8));

    round_trip();
    assert_eq!(cu!(cuMemHostUnregister(host)), 1);
    assert_eq!(only_fault(&emulator).kind, Misuse);
}

#[test]
fn a_block_is_reused_under_queued_work() {
    let emulator = seeded(0);
    let slab = allocate(1 << 20);
    let copy = allocate(4);
    let a = stream();
    let b = stream();
    ok!(proviumAnnotate(slab, 8u64, 1u32));
    ok!(cuMemsetD8Async(slab, 1u8, 8u64, a));
    ok!(cuMemcpyDtoDAsync_v2(copy, slab + 4, 4u64, a));
    ok!(proviumAnnotate(slab, 8u64, 0u32));
    ok!(proviumAnnotate(slab, 6u64, 1u32));
    order(a, b);
    ok!(cuMemsetD8Async(slab, 7u8, 5u64, b));
    assert_eq!((download::<u8>(copy, 4), download::<u8>(slab, 5)), (vec![1; 4], vec![7; 5]));

    // The sixth byte is still the first owner's, and stays unusable when it is copied.
    let mut bytes = [0u8; 4];
    ok!(cuMemcpyDtoDAsync_v2(copy, slab + 2, 4u64, b));
    assert_eq!(cu!(cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr(), copy, 4u64, b)), 719);
    let fault = only_fault(&emulator);
    assert_eq!((fault.kind, fault.address), (Uninitialised, Some(copy + 3)));
}

#[test]
fn a_block_freed_before_the_work_is_queued() {
    let emulator = seeded(0);
    let slab = allocate(1 << 20);
    ok!(proviumAnnotate(slab, 8u64, 1u32));
    ok!(proviumAnnotate(slab, 8u64, 0u32));
    assert_eq!(cu!(cuMemsetD8Async(slab, 0u8, 8u64, 0u64)), 1);
    assert_eq!(only_fault(&emulator).kind, OutOfBounds);
}

#[test]
fn a_free_does_not_wait_for_queued_work() {
    let emulator = seeded(0);
    let data = allocate(8);
    ok!(cuMemsetD8Async(data, 0u8, 8u64, stream()));
    ok!(cuMemFree_v2(data));
    assert_eq!(cu!(cuCtxSynchronize()), 719);
    assert_eq!(only_fault(&emulator).kind, StreamRace);
}

#[test]
fn copies_span_pages() {
    let _emulator = seeded(0);
    let bytes = Vec::from_iter((0..100_001u32).map(|index| (index % 251) as u8));
    let from = upload(&bytes);
    let to = allocate(200_000);
    ok!(cuMemcpyDtoDAsync_v2(to + 16_383, from + 2, 99_999u64, 0u64));
    assert_eq!(download::<u8>(to + 16_383, 99_999), bytes[2..]);
}

#[test]
fn pool_memory_follows_its_streams() {
    for (seed, case) in (0..4).flat_map(|seed| (0..3).map(move |case| (seed, case))) {
        let emulator = seeded(seed);
        let (a, b) = (stream(), stream());
        let data = get!(u64, cuMemAllocFromPoolAsync(64u64, pool(0), a));
        if case != 1 {
            order(a, b);
        }
        ok!(cuMemsetD8Async(data, 0u8, 64u64, b));
        if case != 2 {
            order(b, a);
        }
        ok!(cuMemFreeAsync(data, a));
        assert_eq!(cu!(cuCtxSynchronize()), if case == 0 { 0 } else { 719 });
        assert!(case == 0 || only_fault(&emulator).kind == StreamRace);
    }
}

#[test]
fn many_threads_share_a_context() {
    let emulator = seeded(0);
    let increment = kernel("", INCREMENT);
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                bind(0);
                let data = upload(&[0u32; 4]);
                let stream = stream();
                (0..1500).for_each(|_| assert_eq!(launch(increment, [1, 4, 0], stream, data), 0));
                assert_eq!(download::<u32>(data, 4), [1500; 4]);
            });
        }
    });
    assert_eq!(emulator.counters().launches, 12_000);
    assert!(provium_emulator::launched_kernels().contains("test"));
}
