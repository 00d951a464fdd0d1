//! Mistakes planted in kernels, each beside the correct code, and caught under every seed.

use provium_emulator::FaultKind::{self, *};

use crate::support::*;

/// Dynamic shared memory, with each thread's own word at `%r1`.
const TILE: &str = ".extern .shared .align 16 .b8 tile[];";
const OWN_WORD: &str = "mad.lo.u32 %r1, %t, 4, tile;";

#[track_caller]
fn assert_caught(body: &str, kinds: &[FaultKind]) {
    for seed in 0..8 {
        let fault = run(seed, 64, TILE, &format!("{OWN_WORD} {body}")).unwrap_err();
        assert!(kinds.contains(&fault.kind), "{fault}");
    }
}

/// The body must leave `expected` of its index in each thread's `%r0`.
#[track_caller]
fn assert_sound(body: &str, expected: impl Fn(u32) -> u32) {
    for seed in 0..8 {
        let found = run(seed, 64, TILE, &format!("{OWN_WORD} {body} st.global.u32 [%own], %r0;"));
        assert_eq!(found.unwrap(), Vec::from_iter((0..64).map(&expected)));
    }
}

/// Each thread swaps its index with the thread `distance` away, then overwrites its word.
fn exchange(distance: u32, first_barrier: &str, second_barrier: &str) -> String {
    format!(
        "st.shared.u32 [%r1], 99; bar.sync 0; st.shared.u32 [%r1], %t; {first_barrier}
        xor.b32 %r2, %r1, {}; ld.shared.u32 %r0, [%r2]; {second_barrier} st.shared.u32 [%r1], 77;",
        4 * distance
    )
}

#[test]
fn a_barrier_removed() {
    let block = "bar.sync 0;";
    let warp = "bar.warp.sync -1;";
    assert_sound(&exchange(32, block, block), |t| t ^ 32);
    assert_caught(&exchange(32, "", block), &[SharedRace]);
    assert_caught(&exchange(32, block, ""), &[SharedRace]);
    assert_caught(&exchange(32, warp, warp), &[SharedRace]);

    assert_sound(&exchange(1, warp, warp), |t| t ^ 1);
    assert_caught(&exchange(1, "", warp), &[SharedRace]);
    assert_caught(&exchange(1, warp, ""), &[SharedRace]);

    let halves = "and.b32 %r3, %t, 16; shl.b32 %r3, 0xffff, %r3; bar.warp.sync %r3;";
    assert_sound(&exchange(8, halves, halves), |t| t ^ 8);
    assert_caught(&exchange(16, halves, halves), &[SharedRace]);
}

#[test]
fn stores_that_collide() {
    assert_sound("st.shared.u32 [tile], 5; bar.sync 0; ld.shared.u32 %r0, [tile];", |_| 5);
    assert_caught("st.shared.u32 [tile], %t;", &[SharedRace]);
    let own_byte = "add.u32 %r2, %t, tile; st.shared.u8 [%r2], %t; ld.shared.u8 %r0, [%r2];";
    assert_sound(own_byte, |t| t);
}

#[test]
fn an_asynchronous_copy_not_waited_for() {
    let copies = |wait: &str| {
        format!(
            "cp.async.ca.shared.global [%r1], [%own], 4; cp.async.commit_group;
            cp.async.ca.shared.global [%r1+256], [%own], 4, 0; cp.async.commit_group;
            {wait} ld.shared.u32 %r0, [%r1];"
        )
    };
    assert_sound(&copies("cp.async.wait_group 1;"), |t| t);
    assert_sound(&(copies("cp.async.wait_all;") + "ld.shared.u32 %r0, [%r1+256];"), |_| 0);
    assert_caught(&copies("cp.async.wait_group 2; bar.sync 0;"), &[SharedRace]);
}

#[test]
fn divergent_barriers() {
    let apart = |limit: u32, first: &str| {
        format!("setp.lt.u32 %p0, %t, {limit}; @%p0 bra OTHER; {first} ret; OTHER: bar.sync 0;")
    };
    assert_caught(&apart(32, "bar.sync 0;"), &[DivergentBarrier]);
    assert_caught(&apart(5, "shfl.sync.idx.b32 %r0, %t, 0, 31, -1;"), &[DivergentBarrier]);
    assert_caught("bar.warp.sync 1;", &[DivergentBarrier]);
}

#[test]
fn an_index_off_by_one_inside_a_slab() {
    let emulator = seeded(0);
    let slab = allocate(1 << 20);
    ok!(proviumAnnotate(slab, 256u64, 1u32));
    ok!(proviumAnnotate(slab + 512, 256u64, 1u32));
    assert_eq!(launch(kernel("", "st.global.u32 [%own], %t;"), [1, 64, 0], 0, slab), 0);
    ok!(cuCtxSynchronize());
    assert_eq!(launch(kernel("", "st.global.u32 [%own+4], %t;"), [1, 64, 0], 0, slab), 0);
    assert_eq!(cu!(cuCtxSynchronize()), 700);

    let fault = only_fault(&emulator);
    assert_eq!((fault.kind, fault.address), (OutOfBounds, Some(slab + 256)));
    assert_eq!(fault.operation, "test");
    let site = fault.site.unwrap();
    assert_eq!((site.block, site.thread), ([0; 3], [63, 0, 0]));
    assert_eq!(site.instruction, "st.global.u32 [%own+4], %t");

    // The error stays until the context is destroyed.
    assert_eq!(cu!(cuStreamQuery(0u64)), 700);
    ok!(cuDevicePrimaryCtxRelease_v2(0u32));
    bind(0);
    ok!(cuCtxSynchronize());
}

#[test]
fn out_of_bounds_in_every_space() {
    assert_caught("ld.global.u32 %r0, [%own+-4];", &[OutOfBounds]);
    assert_caught("st.shared.u32 [%r1+772], 0;", &[OutOfBounds]);
    assert_caught(".shared .u32 a[4]; .shared .u32 b[4]; st.shared.u32 [a+16], 0;", &[OutOfBounds]);
    assert_caught(".local .u32 a[4]; st.local.u32 [a+16], 0;", &[OutOfBounds]);
    assert_caught("ld.param.u32 %r0, [test_data+8];", &[OutOfBounds]);
    let constant = run(0, 1, ".const .u32 c = 1;", "cvta.const.u64 %d0, c; st.u32 [%d0], 2;");
    assert_eq!(constant.unwrap_err().kind, OutOfBounds);
}

#[test]
fn misaligned_accesses() {
    assert_caught("ld.global.u64 %d0, [%own];", &[Misaligned]);
    assert_caught("st.shared.v4.u32 [tile+8], {0, 0, 0, 0};", &[Misaligned]);
}

#[test]
fn uninitialised_reads() {
    assert_caught("ld.shared.u32 %r0, [%r1];", &[Uninitialised]);
    let local =
        ".local .u32 a; setp.ne.u32 %p0, %t, 9; @%p0 st.local.u32 [a], 1; ld.local.u32 %r0, [a];";
    assert_caught(local, &[Uninitialised]);
    let padded =
        ".local .u32 a; st.local.u8 [a], %t; ld.local.u32 %r0, [a]; and.b32 %r0, %r0, 255;";
    assert_sound(padded, |t| t);

    let emulator = seeded(0);
    let data = allocate(256);
    ok!(cuMemsetD8Async(data, 1u8, 255u64, 0u64));
    assert_eq!(launch(kernel("", "ld.global.u32 %r0, [%own];"), [1, 64, 0], 0, data), 0);
    assert_eq!(cu!(cuCtxSynchronize()), 719);
    let fault = only_fault(&emulator);
    assert_eq!((fault.kind, fault.address), (Uninitialised, Some(data + 252)));
}

#[test]
fn shared_memory_left_by_another_block() {
    let emulator = seeded(0);
    let body = "atom.global.add.u32 %r0, [%data], 1; setp.eq.u32 %p0, %r0, 0;
        @%p0 st.shared.u32 [tile], 1; ld.shared.u32 %r0, [tile];";
    assert_eq!(launch(kernel(TILE, body), [2, 1, 4], 0, upload(&[0u32])), 0);
    assert_eq!(cu!(cuCtxSynchronize()), 719);
    assert_eq!(only_fault(&emulator).kind, Uninitialised);
}

#[test]
fn traps_and_endless_loops() {
    assert_caught("setp.eq.u32 %p0, %t, 50; @%p0 trap;", &[Trap]);
    assert_caught("call.uni __assertfail, (a, b);", &[Assertion]);
    assert_eq!(run(0, 1, "", "AGAIN: bra AGAIN;").unwrap_err().kind, Hang);
}

#[test]
fn unknown_ptx_is_named() {
    for (code, name) in [
        ("sad.u32 %r0, %t, %t, %t;", "unknown instruction `sad`"),
        ("add.sat.s32 %r0, %t, %t;", "unknown modifier `.sat`"),
        ("add.f32 %r0, %t, %t;", "floating point"),
        ("mov.u32 %r0, %clock;", "unknown name `%clock`"),
        ("mov.u32 %r16, 0;", "`%r16` is no register"),
        ("bra NOWHERE;", "unknown label `NOWHERE`"),
    ] {
        let fault = run(0, 1, "", code).unwrap_err();
        assert!(fault.kind == Unsupported && fault.detail.contains(name), "{fault}");
    }
}
