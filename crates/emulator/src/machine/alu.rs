//! Arithmetic on whole rows, written so that the compiler vectorises each operation.

use super::row::{LANES, Row, join, split, truth};
use crate::ptx::ir::{Alu, Instruction, MAX_OPERANDS, Op};

/// Runs the arithmetic at the start of `code` for `lanes`, and returns how much there was. Lanes
/// outside `alive` have exited, so their words may be overwritten.
pub(super) fn run(code: &[Instruction], rows: &mut [Row], lanes: u32, alive: u32) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has the one feature that the function is compiled for.
        return unsafe { run_avx2(code, rows, lanes, alive) };
    }
    run_portable(code, rows, lanes, alive)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn run_avx2(code: &[Instruction], rows: &mut [Row], lanes: u32, alive: u32) -> usize {
    run_portable(code, rows, lanes, alive)
}

#[inline(always)]
fn run_portable(code: &[Instruction], rows: &mut [Row], lanes: u32, alive: u32) -> usize {
    for (done, instruction) in code.iter().enumerate() {
        let Op::Alu(alu) = &instruction.op else { return done };
        let lanes = match instruction.guard {
            Some(guard) => lanes & rows[usize::from(guard)].mask(),
            None => lanes,
        };
        Step { rows, operands: &instruction.rows, lanes: lanes | !alive }.execute(alu);
    }
    code.len()
}

struct Step<'a> {
    rows: &'a mut [Row],
    operands: &'a [u16; MAX_OPERANDS],
    lanes: u32,
}

impl Step<'_> {
    /// Applies a function from `S` words to `D` words in every lane.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "plain counted loops vectorise reliably")]
    fn map<const S: usize, const D: usize>(self, function: impl Fn([u32; S]) -> [u32; D]) {
        let mut sources = [&self.rows[usize::from(self.operands[D])]; S];
        for index in 1..S {
            sources[index] = &self.rows[usize::from(self.operands[D + index])];
        }
        let mut results = [Row::splat(0); D];
        for lane in 0..LANES {
            let mut words = [0; S];
            for index in 0..S {
                words[index] = sources[index].0[lane];
            }
            let words = function(words);
            for index in 0..D {
                results[index].0[lane] = words[index];
            }
        }
        for index in 0..D {
            let target = &mut self.rows[usize::from(self.operands[index])];
            if self.lanes == u32::MAX {
                *target = results[index];
            } else {
                target.blend(&results[index], self.lanes);
            }
        }
    }

    #[inline(always)]
    fn execute(self, alu: &Alu) {
        match *alu {
            Alu::Move => self.map(|[a]| [a]),
            Alu::Add => self.map(|[a, b]| [a.wrapping_add(b)]),
            Alu::Sub => self.map(|[a, b]| [a.wrapping_sub(b)]),
            Alu::MadLow => self.map(|[a, b, c]| [a.wrapping_mul(b).wrapping_add(c)]),
            Alu::DotHalves(first) => self.map(|[a, b, c]| {
                let bytes = b >> first;
                let low = c.wrapping_add((a & 0xffff) * (bytes & 0xff));
                [low.wrapping_add((a >> 16) * (bytes >> 8 & 0xff))]
            }),
            Alu::MulHigh => self.map(|[a, b]| [split(wide(a, b))[1]]),
            Alu::MulHighSigned => self.map(|[a, b]| [split(wide_signed(a, b))[1]]),
            Alu::MadWide => self.map(|[a, b, c, d]| split(wide(a, b).wrapping_add(join(c, d)))),
            Alu::MadWideSigned => {
                self.map(|[a, b, c, d]| split(wide_signed(a, b).wrapping_add(join(c, d))));
            }
            Alu::AddCarry => self.map(|[a, b, carry]| add(a, b, carry)),
            Alu::SubCarry => self.map(|[a, b, carry]| add(a, !b, carry)),
            Alu::MadLowCarry => self.map(|[a, b, c, carry]| add(a.wrapping_mul(b), c, carry)),
            Alu::MadHighCarry => self.map(|[a, b, c, carry]| add(split(wide(a, b))[1], c, carry)),
            Alu::Min { bias } => self.map(|[a, b]| [(a ^ bias).min(b ^ bias) ^ bias]),
            Alu::Max { bias } => self.map(|[a, b]| [(a ^ bias).max(b ^ bias) ^ bias]),
            Alu::Less { bias, invert } => self.map(|[a, b]| [truth(a ^ bias < b ^ bias) ^ invert]),
            Alu::Equal { invert } => self.map(|[a, b]| [truth(a == b) ^ invert]),
            Alu::And => self.map(|[a, b]| [a & b]),
            Alu::Or => self.map(|[a, b]| [a | b]),
            Alu::Xor => self.map(|[a, b]| [a ^ b]),
            Alu::Lookup(table) => {
                let entry = |index: u8| truth(table >> index & 1 != 0);
                let [t0, t1, t2, t3, t4, t5, t6, t7] = [0, 1, 2, 3, 4, 5, 6, 7].map(entry);
                self.map(|[a, b, c]| {
                    let with_a = select(select(t7, t6, c), select(t5, t4, c), b);
                    [select(with_a, select(select(t3, t2, c), select(t1, t0, c), b), a)]
                });
            }
            Alu::Select => self.map(|[a, b, first]| [select(a, b, first)]),
            Alu::ShiftLeft => self.map(|[a, n]| [a.unbounded_shl(n)]),
            Alu::ShiftRight => self.map(|[a, n]| [a.unbounded_shr(n)]),
            Alu::ShiftRightSigned => self.map(|[a, n]| [(a as i32 >> n.min(31)) as u32]),
            Alu::FunnelLeft => self.map(|[a, b, n]| [split(join(a, b) << n.min(32))[1]]),
            Alu::FunnelRight => self.map(|[a, b, n]| [split(join(a, b) >> n.min(32))[0]]),
            Alu::SignExtend(n) => {
                self.map(|[a]| [(a.wrapping_shl(n) as i32).wrapping_shr(n) as u32])
            }
            Alu::Add64 => self.map(|[a, b, c, d]| {
                let [low, carry] = add(a, c, 0);
                [low, b.wrapping_add(d).wrapping_add(carry)]
            }),
            Alu::Sub64 => self.map(|[a, b, c, d]| {
                [a.wrapping_sub(c), b.wrapping_sub(d).wrapping_add(truth(a < c))]
            }),
            Alu::MulLow64 => self.map(|[a, b, c, d]| {
                let [low, high] = split(wide(a, c));
                [low, high.wrapping_add(a.wrapping_mul(d)).wrapping_add(b.wrapping_mul(c))]
            }),
            Alu::MulHigh64 => self.map(|[a, b, c, d]| {
                let middle = wide(a, d).wrapping_add(wide(a, c) >> 32);
                let other = wide(b, c).wrapping_add(middle & 0xffff_ffff);
                split(wide(b, d).wrapping_add(middle >> 32).wrapping_add(other >> 32))
            }),
            Alu::Less64 { bias, invert } => self.map(|[a, b, c, d]| {
                [select(truth(a < c), truth(b ^ bias < d ^ bias), truth(b == d)) ^ invert]
            }),
            Alu::Equal64 { invert } => {
                self.map(|[a, b, c, d]| [truth((a ^ c) | (b ^ d) == 0) ^ invert]);
            }
            Alu::ShiftLeft64 => self.map(|[a, b, n]| split(join(a, b).unbounded_shl(n))),
            Alu::ShiftRight64 => self.map(|[a, b, n]| split(join(a, b).unbounded_shr(n))),
            Alu::ShiftRightSigned64 => {
                self.map(|[a, b, n]| split((join(a, b) as i64 >> n.min(63)) as u64));
            }
            Alu::Scalar(function) => {
                self.map(|[a, b, c, d, e, f]| split(function(join(a, b), join(c, d), join(e, f))));
            }
        }
    }
}

#[inline(always)]
fn wide(a: u32, b: u32) -> u64 {
    u64::from(a).wrapping_mul(b.into())
}

#[inline(always)]
fn wide_signed(a: u32, b: u32) -> u64 {
    i64::from(a as i32).wrapping_mul((b as i32).into()) as u64
}

/// The sum and its carry, the latter by bit logic, which every vector unit has.
#[inline(always)]
fn add(a: u32, b: u32, carry: u32) -> [u32; 2] {
    let sum = a.wrapping_add(b).wrapping_add(carry);
    [sum, (a & b | (a | b) & !sum) >> 31]
}

#[inline(always)]
fn select(a: u32, b: u32, first: u32) -> u32 {
    a & first | b & !first
}
