//! Each arithmetic instruction against Rust's integers.

use crate::support::*;

const EDGES: [u64; 20] = [
    0,
    1,
    2,
    7,
    16,
    31,
    32,
    33,
    64,
    0x7fff,
    0x8000,
    0xffff,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_ffff,
    0x9e37_79b9_7f4a_7c15,
    0x1234_5678_9abc_def0,
    i64::MAX as u64,
    1 << 63,
    u64::MAX,
];

/// Runs `code` on every triple of edge values, which it finds in registers 1 to 3 of each width
/// (`%h`, `%r`, `%d`), and compares register 0 of the width `bits`.
#[track_caller]
fn check(bits: u32, code: &str, expected: impl Fn(u64, u64, u64) -> u64) {
    let result = match bits {
        16 => "cvt.u64.u16 %d0, %h0;",
        32 => "cvt.u64.u32 %d0, %r0;",
        _ => "",
    };
    // The narrow registers are truncated from the wide ones, as compiled code has them.
    let operands = [1, 2, 3].map(|i| {
        format!(
            "ld.global.u64 %d{i}, [%own+{}];
            cvt.u32.u64 %r{i}, %d{i}; mov.b32 {{%h{i}, _}}, %r{i};",
            8 * i
        )
    });
    let body = format!(
        "mad.lo.u32 %t, %ctaid.x, %ntid.x, %t; mad.wide.u32 %own, %t, 32, %data;
        {} {code}; {result} st.global.u64 [%own], %d0;",
        operands.concat()
    );
    let cases: Vec<_> =
        (0..8000).map(|i| [0, EDGES[i % 20], EDGES[i / 20 % 20], EDGES[i / 400]]).collect();
    let emulator = seeded(1);
    let data = upload(&cases);
    assert_eq!(launch(kernel("", &body), [100, 80, 0], 0, data), 0, "{:?}", emulator.faults());
    for ([found, ..], [_, a, b, c]) in download::<[u64; 4]>(data, 8000).into_iter().zip(cases) {
        let expected = expected(a, b, c) & u64::MAX >> (64 - bits);
        assert_eq!(found, expected, "`{code}` on {a:#x}, {b:#x}, {c:#x}");
    }
}

/// An integer type of PTX, with its values held exactly.
#[derive(Clone, Copy)]
struct Integer {
    bits: u32,
    signed: bool,
}

impl Integer {
    fn all() -> impl Iterator<Item = Self> {
        [16, 32, 64].into_iter().flat_map(|bits| [false, true].map(|signed| Self { bits, signed }))
    }

    fn value(self, raw: u64) -> i128 {
        let top = raw << (64 - self.bits);
        (if self.signed { i128::from(top as i64) } else { i128::from(top) }) >> (64 - self.bits)
    }

    /// Puts the type in place of `T`, its untyped form for `B`, and its registers for `#`.
    fn spell(self, code: &str) -> String {
        let register = ["%h", "%r", "%d"][self.bits.ilog2() as usize - 4];
        code.replace('T', &format!("{}{}", if self.signed { 's' } else { 'u' }, self.bits))
            .replace('B', &format!("b{}", self.bits))
            .replace('#', register)
    }

    #[track_caller]
    fn check(self, code: &str, expected: impl Fn(i128, i128, i128) -> i128) {
        check(self.bits, &self.spell(code), |a, b, c| {
            expected(self.value(a), self.value(b), self.value(c)) as u64
        });
    }
}

#[test]
fn arithmetic() {
    for ty in Integer::all() {
        let high = |a: i128, b: i128| a.wrapping_mul(b) >> ty.bits;
        ty.check("add.T #0, #1, #2", |a, b, _| a + b);
        ty.check("sub.T #0, #1, #2", |a, b, _| a - b);
        ty.check("add.T #0, #1, -5", |a, _, _| a - 5);
        ty.check("mul.lo.T #0, #1, #2", |a, b, _| a.wrapping_mul(b));
        ty.check("mul.hi.T #0, #1, #2", |a, b, _| high(a, b));
        ty.check("mad.lo.T #0, #1, #2, #3", |a, b, c| a.wrapping_mul(b).wrapping_add(c));
        ty.check("mad.hi.T #0, #1, #2, #3", |a, b, c| high(a, b) + c);
        ty.check("div.T #0, #1, #2", |a, b, _| a.checked_div(b).unwrap_or(-1));
        ty.check("rem.T #0, #1, #2", |a, b, _| a.checked_rem(b).unwrap_or(-1));
        ty.check("min.T #0, #1, #2", |a, b, _| a.min(b));
        ty.check("max.T #1, #1, #2; mov.B #0, #1", |a, b, _| a.max(b));
        if ty.signed {
            ty.check("neg.T #0, #1", |a, _, _| -a);
            ty.check("abs.T #0, #1", |a, _, _| a.abs());
        }
        let wide = |a, b, c: u64| c.wrapping_add((ty.value(a) * ty.value(b)) as u64);
        match ty.bits {
            16 => check(32, &ty.spell("mad.wide.T %r0, #1, #2, %r3"), wide),
            32 => check(64, &ty.spell("mad.wide.T %d0, #1, #2, %d3"), wide),
            _ => {}
        }
    }
}

#[test]
fn the_estimate_behind_long_division() {
    check(32, "mov.f32 %r4, 0f40800000; rcp.approx.f32 %r0, %r4", |_, _, _| {
        0.25f32.to_bits().into()
    });
}

#[test]
fn carry_chains() {
    for bits in [32, 64] {
        let ty = Integer { bits, signed: false };
        let carry = |sum: i128| sum >> bits;
        let low = |a: i128, b: i128| a.wrapping_mul(b) & ((1 << bits) - 1);
        let high = |a: i128, b: i128| ((a as u128 * b as u128) >> bits) as i128;
        ty.check("add.cc.T #4, #1, #2; addc.T #0, #3, 0", |a, b, c| c + carry(a + b));
        ty.check("add.cc.T #4, #3, #3; addc.cc.T #4, #1, #2; addc.T #0, #4, 0", |a, b, c| {
            let sum = a + b + carry(2 * c);
            sum + carry(sum)
        });
        ty.check("sub.cc.T #4, #3, #1; subc.cc.T #4, #1, #2; subc.T #0, #4, 0", |a, b, c| {
            let difference = a - b + carry(c - a);
            difference + carry(difference)
        });
        ty.check(
            "mad.lo.cc.T #4, #1, #2, #3; madc.hi.cc.T #4, #1, #2, #3; madc.lo.T #0, #1, #3, #4",
            |a, b, c| {
                let sum = high(a, b) + c + carry(low(a, b) + c);
                low(a, c) + sum + carry(sum)
            },
        );
        // Only `.cc` writes the flag, and a subtraction sets it when it does not borrow.
        ty.check("add.cc.T #4, #1, #2; addc.T #4, #3, #3; addc.T #0, 0, 0", |a, b, _| carry(a + b));
        ty.check("sub.cc.T #4, #1, #2; addc.T #0, 0, 0", |a, b, _| (a >= b).into());
        ty.check(
            "add.cc.T #4, 0, 0; setp.lt.T %p0, #3, 9; @%p0 add.cc.T #4, #1, #2; addc.T #0, 0, 0",
            |a, b, c| if c < 9 { carry(a + b) } else { 0 },
        );
    }
}

#[test]
fn comparisons_and_predicates() {
    type Relation = fn(&i128, &i128) -> bool;
    let relations: [(_, Relation); 6] = [
        ("eq", i128::eq),
        ("ne", i128::ne),
        ("lt", i128::lt),
        ("le", i128::le),
        ("gt", i128::gt),
        ("ge", i128::ge),
    ];
    for ty in Integer::all() {
        for (name, holds) in relations {
            let code = format!("setp.{name}.T %p0, #1, #2; selp.B #0, #3, 5, %p0");
            ty.check(&code, |a, b, c| if holds(&a, &b) { c } else { 5 });
        }
    }
    check(32, "set.hs.u32.u64 %r0, %d1, %d2", |a, b, _| if a >= b { !0 } else { 0 });
    check(
        64,
        "setp.eq.u64 %p0, %d3, 0; setp.lo.and.u64 %p0|%p1, %d1, %d2, !%p0;
        mov.u64 %d0, 0; @%p0 add.u64 %d0, %d0, 1; @!%p1 add.u64 %d0, %d0, 2;
        not.pred %p2, %p0; mov.pred %p3, 1; xor.pred %p2, %p2, %p3; @%p2 add.u64 %d0, %d0, 4",
        |a, b, c| 5 * u64::from(a < b && c != 0) + 2 * u64::from(!(a >= b && c != 0)),
    );
}

#[test]
fn logic_and_shifts() {
    for ty in Integer::all() {
        ty.check("and.B #4, #1, #2; not.B #5, #3; or.B #4, #4, #5; xor.B #0, #4, #1", |a, b, c| {
            (a & b | !c) ^ a
        });
        let distance = |raw: u64| (raw as u32).min(ty.bits);
        check(ty.bits, &ty.spell("shl.B #0, #1, %r2"), |a, n, _| {
            (ty.value(a) << distance(n)) as u64
        });
        check(ty.bits, &ty.spell("shr.T #0, #1, %r2"), |a, n, _| {
            (ty.value(a) >> distance(n)) as u64
        });
    }
    check(32, "lop3.b32 %r0, %r1, %r2, %r3, 0xca", |a, b, c| a & b | !a & c);
    check(32, "lop3.b32 %r0, %r1, %r2, %r3, 0x96", |a, b, c| a ^ b ^ c);
    let both = |low: u64, high: u64| high << 32 | low & 0xffff_ffff;
    check(32, "shf.l.wrap.b32 %r0, %r1, %r2, %r3", |a, b, n| both(a, b) << (n % 32) >> 32);
    check(32, "shf.r.clamp.b32 %r0, %r1, %r2, %r3", |a, b, n| both(a, b) >> (n as u32).min(32));
}

#[test]
fn dot_products() {
    for (mode, first) in [("lo", 0), ("hi", 2)] {
        check(32, &format!("dp2a.{mode}.u32.u32 %r0, %r1, %r2, %r3"), |a, b, c| {
            let product =
                |i: usize| (a >> (16 * i) & 0xffff) * u64::from(b.to_le_bytes()[first + i]);
            c.wrapping_add(product(0) + product(1))
        });
    }
}

#[test]
fn bit_fields() {
    check(32, "brev.b32 %r0, %r1", |a, _, _| (a as u32).reverse_bits().into());
    check(64, "brev.b64 %d0, %d1", |a, _, _| a.reverse_bits());
    check(32, "clz.b32 %r0, %r1", |a, _, _| (a as u32).leading_zeros().into());
    check(32, "clz.b64 %r0, %d1", |a, _, _| a.leading_zeros().into());
    check(32, "popc.b64 %r0, %d1", |a, _, _| a.count_ones().into());
    check(32, "prmt.b32 %r0, %r1, %r2, 0x9370", |a, b, _| {
        let (a, b) = (a.to_le_bytes(), b.to_le_bytes());
        u32::from_le_bytes([a[0], b[3], a[3], if a[1] < 128 { 0 } else { 255 }]).into()
    });
    for ty in Integer::all().filter(|ty| ty.bits > 16) {
        let top = u64::from(ty.bits) - 1;
        let find = |a: u64| (0..=top).rfind(|&i| (a >> i & 1 == 1) != (ty.value(a) < 0));
        check(32, &ty.spell("bfind.T %r0, #1"), |a, _, _| find(a).unwrap_or(!0));
        check(32, &ty.spell("bfind.shiftamt.T %r0, #1"), |a, _, _| find(a).map_or(!0, |i| top - i));
        check(ty.bits, &ty.spell("bfe.T #0, #1, %r2, %r3"), |a, start, length| {
            let start = start & 0xff;
            let length = length & 0xff;
            let sign = if ty.signed && length > 0 { a >> top.min(start + length - 1) } else { 0 };
            let bit = |i| if i < length && start + i <= top { a >> (start + i) } else { sign };
            (0..=top).map(|i| (bit(i) & 1) << i).sum()
        });
        check(ty.bits, &ty.spell("bfi.B #0, #1, #2, %r3, 9"), |a, b, start| {
            let field = start & 0xff..(start & 0xff) + 9;
            let bit = |i| if field.contains(&i) { a >> (i - field.start) } else { b >> i };
            (0..=top).map(|i| (bit(i) & 1) << i).sum()
        });
    }
}

#[test]
fn conversions_and_packing() {
    for (to, from) in Integer::all().flat_map(|to| Integer::all().map(move |from| (to, from))) {
        let code = [to.spell("cvt.T"), from.spell(".T"), to.spell(" #0,"), from.spell("#1")];
        check(to.bits, &code.concat(), |a, _, _| from.value(a) as u64);
    }
    check(32, "cvt.s32.s8 %r0, %r1", |a, _, _| a as i8 as u64);
    check(64, "cvt.u64.u8 %d0, %h1", |a, _, _| a & 0xff);
    check(64, "mov.b64 {%r4, %r5}, %d1; mov.b64 %d0, {%r5, %r4}", |a, _, _| a.rotate_left(32));
    check(64, "mov.b64 {%h4, %h5, %h6, %h7}, %d1; mov.b64 %d0, {%h7, %h4, %h5, %h6}", |a, _, _| {
        a.rotate_left(16)
    });
}

#[test]
fn narrow_memory_in_every_space() {
    check(64, "ld.global.nc.L1::no_allocate.s8 %d0, [%own+9]", |a, _, _| (a >> 8) as i8 as u64);
    check(64, "ld.s32 %d0, [%own+8]", |a, _, _| a as i32 as u64);
    let places = [
        "mov.u64 %d4, %own",
        ".local .align 8 .b8 own[8]; cvta.local.u64 %d4, own",
        ".shared .align 8 .b8 all[640]; cvta.shared.u64 %d4, all; mad.wide.u32 %d4, %tid.x, 8, %d4",
    ];
    for place in places {
        let code = "st.u64 [%d4], %d1; st.v2.u8 [%d4+2], {%h2, %h3};
            ld.v4.u16 {%h4, %h5, %h6, %h7}, [%d4]; mov.b64 %d0, {%h4, %h5, %h6, %h7}";
        check(64, &format!("{place}; {code}"), |a, b, c| {
            a & !0xffff_0000 | (b & 0xff) << 16 | (c & 0xff) << 24
        });
    }
}

#[test]
fn atomics() {
    for ty in Integer::all().filter(|ty| ty.bits > 16) {
        let after = |operation: &str| format!("{operation}; ld.global.B #0, [%own+8]");
        ty.check("atom.global.exch.B #0, [%own+8], #2", |a, _, _| a);
        ty.check(&after("red.relaxed.gpu.global.add.T [%own+8], #2"), |a, b, _| a + b);
        ty.check(&after("atom.min.T #4, [%own+8], #2"), |a, b, _| a.min(b));
        ty.check(&after("atom.max.T #4, [%own+8], #2"), |a, b, _| a.max(b));
        ty.check(&after("atom.cas.B #4, [%own+8], #2, #3"), |a, b, c| if a == b { c } else { a });
    }
}
