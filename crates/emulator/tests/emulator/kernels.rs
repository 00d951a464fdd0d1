//! Control flow, state spaces and cooperation between threads.

use std::collections::BTreeSet;

use crate::support::*;

/// Checks the `%r0` that each of 64 threads ends with, under several seeds.
#[track_caller]
fn check(declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    for seed in 0..4 {
        let found = run(seed, 64, declarations, &format!("{body} st.global.u32 [%own], %r0;"));
        assert_eq!(found.unwrap(), Vec::from_iter((0..64).map(&expected)), "{body}");
    }
}

#[test]
fn lanes_loop_for_different_times() {
    let collatz = "add.u32 %r1, %t, 1; mov.u32 %r0, 0; mov.u32 %r5, 3; bra.uni TEST;
        ODD: mad.lo.u32 %r1, %r1, %r5, 1;
        NEXT: add.u32 %r6, %r0, 1; mov.u32 %r0, %r6;
        TEST: setp.eq.u32 %p0, %r1, 1; @%p0 bra DONE;
        and.b32 %r2, %r1, 1; setp.eq.u32 %p1, %r2, 1; @%p1 bra ODD;
        shr.u32 %r1, %r1, 1; bra NEXT;
        DONE:";
    check("", collatz, |t| {
        let next = |&n: &u32| (n != 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
        std::iter::successors(Some(t + 1), next).count() as u32 - 1
    });
}

#[test]
fn inline_assembly_has_its_own_names() {
    let add = "{ .reg.pred %p0; .reg .u32 t; setp.lt.u32 %p0, %t, 9; @%p0 bra SKIP;
        mov.u32 t, 5; add.u32 %r0, %r0, t; SKIP: } // end
        .loc 1 2 3, function_name $L__info, inlined_at 1 2 3
        ";
    let body = format!("mov.u32 %r0, 0; mov.pred %p0, 0; {add} /* again */ {add} @%p0 trap;");
    check("", &body, |t| if t < 9 { 0 } else { 10 });
}

#[test]
fn branch_tables() {
    let body = "rem.u32 %r1, %t, 3; TABLE: .branchtargets A, B, C; brx.idx %r1, TABLE;
        B: mov.u32 %r0, 20; bra END; A: mov.u32 %r0, 10; bra END; C: mov.u32 %r0, 30; END:";
    check("", body, |t| 10 * (t % 3 + 1));
}

#[test]
fn calls_nest_and_return_early() {
    let call = |callee: &str, from: &str, to: &str| {
        format!(
            "{{ .param .b32 in; .param .b32 out; st.param.b32 [in+0], {from};
            call.uni (out), {callee}, (in); ld.param.b32 {to}, [out+0]; }}"
        )
    };
    let functions = format!(
        ".func (.param .b32 r) step(.param .b32 a) {{ .reg .b32 %r<2>; .reg .pred %p;
            ld.param.u32 %r0, [a]; st.param.b32 [r], 1000; setp.gt.u32 %p, %r0, 99; @%p ret;
            mul.lo.u32 %r1, %r0, 3; st.param.b32 [r], %r1; ret; }}
        .func (.param .b32 r) twice(.param .b32 a) {{ .reg .b32 %r<2>;
            ld.param.u32 %r0, [a]; {} {} st.param.b32 [r], %r0; ret; }}",
        call("step", "%r0", "%r1"),
        call("step", "%r1", "%r0")
    );
    check(&functions, &call("twice", "%t", "%r0"), |t| if 3 * t > 99 { 1000 } else { 9 * t });
}

#[test]
fn module_variables_are_initialised() {
    let declarations = ".const .align 4 .b8 table[16] = {1, 0, 0, 0, 2, 1};
        .global .u32 values[2] = {7, -9}; .global .u64 pointer = generic(values)+4;";
    let body = "and.b32 %r1, %t, 3; mov.u64 %d0, table; mad.wide.u32 %d0, %r1, 4, %d0;
        ld.const.u32 %r0, [%d0]; ld.global.u64 %d1, [pointer]; ld.u32 %r2, [%d1];
        sub.u32 %r0, %r0, %r2;";
    check(declarations, body, |t| [1, 258, 0, 0][t as usize % 4] + 9);
}

#[test]
fn structures_are_passed_by_value() {
    #[repr(C, align(16))]
    struct Parameters(u64, [u32; 6]);
    let text = format!(
        "{HEADER}.entry test(.param .align 16 .b8 p[32]) {{ .reg .b32 %r<6>; .reg .b64 %d<4>;
            mov.b64 %d0, p; mad.wide.u32 %d1, %tid.x, 4, %d0; ld.param.u32 %r0, [%d1+8];
            cvta.param.u64 %d2, %d0; ld.v4.u32 {{%r1, %r2, %r3, %r4}}, [%d2+16];
            add.u32 %r0, %r0, %r4; ld.param.u64 %d3, [p]; mad.wide.u32 %d3, %tid.x, 4, %d3;
            st.global.u32 [%d3], %r0; }}\0"
    );
    let _emulator = seeded(0);
    let data = allocate(12);
    let parameters = Parameters(data, [1, 2, 3, 4, 5, 60]);
    assert_eq!(launch(load(text.as_bytes()), [1, 3, 0], 0, parameters), 0);
    assert_eq!(download::<u32>(data, 3), [61, 62, 63]);
}

#[test]
fn local_arrays_are_private() {
    let body = ".local .align 16 .b8 array[16]; st.local.v4.u32 [array], {%t, 1, 2, %t};
        and.b32 %r1, %t, 3; mov.u64 %d0, array; mad.wide.u32 %d0, %r1, 4, %d0;
        ld.local.u32 %r0, [%d0];";
    check("", body, |t| [t, 1, 2, t][t as usize % 4]);
}

#[test]
fn shuffles() {
    check("", "shfl.sync.bfly.b32 %r0, %t, 5, 31, -1;", |t| t ^ 5);
    check("", "shfl.sync.idx.b32 %r0, %t, 3, 0x181f, -1;", |t| t / 8 * 8 + 3);
    check(
        "",
        "shfl.sync.down.b32 %r0, %t, 2, 0x101f, -1;",
        |t| if t % 16 < 14 { t + 2 } else { t },
    );
    let up = "shfl.sync.up.b32 %r0|%p0, %t, 3, 0, -1; @!%p0 mov.u32 %r0, 99;";
    check("", up, |t| if t % 32 < 3 { 99 } else { t - 3 });
}

#[test]
fn a_shuffle_waits_for_lanes_that_are_behind() {
    let body = "mov.u32 %r1, %t; setp.lt.u32 %p0, %laneid, 16; @%p0 bra AWAY;
        BACK: shfl.sync.bfly.b32 %r0, %r1, 16, 31, -1; bra END;
        AWAY: add.u32 %r1, %r1, 100; bra BACK; END:";
    check("", body, |t| if t % 32 < 16 { t + 16 } else { t - 16 + 100 });
}

#[test]
fn votes_matches_and_reductions() {
    let few = "setp.lt.u32 %p0, %t, 35;";
    let tally = |vote: &str| format!("{few} {vote}; selp.u32 %r0, 1, 0, %p1;");
    check(
        "",
        &format!("{few} vote.sync.ballot.b32 %r0, %p0, -1;"),
        |t| if t < 32 { !0 } else { 7 },
    );
    check("", &tally("vote.sync.all.pred %p1, %p0, -1"), |t| (t < 32).into());
    check("", &tally("vote.sync.any.pred %p1, !%p0, -1"), |t| (t >= 32).into());
    check("", &tally("vote.sync.uni.pred %p1, !%p0, -1"), |t| (t < 32).into());
    check("", "shr.u32 %r1, %t, 2; match.any.sync.b32 %r0, %r1, -1;", |t| 15 << (t % 32 / 4 * 4));
    check("", "max.u32 %r1, %t, 31; match.all.sync.b32 %r0|%p1, %r1, -1;", |t| {
        if t < 32 { !0 } else { 0 }
    });
    check("", "redux.sync.add.u32 %r0, %t, -1;", |t| (t / 32 * 32..).take(32).sum());
    check("", "sub.s32 %r1, %t, 9; redux.sync.min.s32 %r0, %r1, -1;", |t| {
        (t / 32 * 32).wrapping_sub(9)
    });
    check("", &format!("{few} mov.u32 %r0, 0; @%p0 bra END; activemask.b32 %r0; END:"), |t| {
        if t < 35 { 0 } else { !7 }
    });
    check("", &format!("{few} bar.red.popc.u32 %r0, 0, %p0;"), |_| 35);
    check("", &tally("bar.red.and.pred %p1, 0, %p0"), |_| 0);
    check("", &tally("barrier.red.or.aligned.pred %p1, 0, %p0"), |_| 1);
}

#[test]
fn threads_that_have_exited_are_not_waited_for() {
    let body = "setp.ge.u32 %p0, %t, 40; @%p0 exit; bar.sync 0; redux.sync.max.u32 %r0, %t, -1;";
    check("", body, |t| if t < 32 { 31 } else { t.max(39) });
}

#[test]
fn warp_syncs_meet_across_branches() {
    let body = ".shared .u32 word[2]; mad.lo.u32 %r1, %warpid, 4, word;
        setp.eq.u32 %p0, %laneid, 31; @%p0 bra WRITE; bar.warp.sync -1; bra READ;
        WRITE: st.shared.u32 [%r1], %t; bar.warp.sync -1; READ: ld.shared.u32 %r0, [%r1];";
    check("", body, |t| t | 31);
}

#[test]
fn a_polling_thread_lets_the_others_run() {
    let body = ".shared .u32 flag; st.shared.u32 [flag], 0; bar.sync 0;
        setp.eq.u32 %p0, %t, 40; @%p0 bra SET;
        POLL: ld.volatile.shared.u32 %r0, [flag]; setp.eq.u32 %p1, %r0, 0; @%p1 bra POLL; bra END;
        SET: mov.u32 %r0, 7; atom.shared.exch.b32 %r1, [flag], 7; END:";
    check("", body, |_| 7);
}

#[test]
fn the_seed_orders_blocks_and_warps() {
    // The first lane of each of four blocks of two warps takes a ticket.
    let body = "setp.ne.u32 %p0, %laneid, 0; @%p0 ret; atom.global.add.u32 %r0, [%data], 1;
        mad.lo.u32 %r1, %ctaid.x, 2, %warpid; mad.wide.u32 %d0, %r0, 4, %data;
        st.global.u32 [%d0+4], %r1;";
    let order = |seed| {
        let _emulator = seeded(seed);
        let data = upload(&[0u32; 9]);
        assert_eq!(launch(kernel("", body), [4, 64, 0], 0, data), 0);
        download::<u32>(data + 4, 8)
    };
    assert_eq!(order(1), order(1));
    let orders: Vec<_> = (0..48).map(order).collect();
    assert!(orders.iter().all(|order| BTreeSet::from_iter(order).len() == 8));
    assert_eq!(BTreeSet::from_iter(orders.iter().map(|order| order[0])).len(), 8);
}
