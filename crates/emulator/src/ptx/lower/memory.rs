//! Loads, stores, atomics and asynchronous copies.

use super::{Builder, Pair};
use crate::ptx::Result;
use crate::ptx::ir::{Access, Op, Scalar, Space};
use crate::ptx::syntax::{Modifiers, Operand, Type, exactly};

impl Builder<'_> {
    pub(super) fn space(&self, m: &mut Modifiers) -> Space {
        let spaces = [".global", ".const", ".shared", ".shared::cta", ".local", ".param"];
        match m.take_any(&spaces) {
            Some(".global" | ".const") => Space::Global,
            Some(".shared" | ".shared::cta") => Space::Shared,
            Some(".local") => Space::Local,
            Some(_) if self.returns.is_empty() => Space::Parameter,
            Some(_) => Space::Argument,
            None => Space::Generic,
        }
    }

    /// Takes an instruction's state space, ordering and cache hints, and resolves its address.
    pub(super) fn access(
        &mut self,
        m: &mut Modifiers,
        at: &Operand,
        bytes: u32,
    ) -> Result<(Access, Pair)> {
        let strong = m.take_any(&[".volatile", ".relaxed", ".acquire", ".release", ".acq_rel"]);
        m.0.retain(|modifier| {
            let hints = [".nc", ".ca", ".cg", ".cs", ".lu", ".cv", ".wb", ".wt", ".weak"];
            let hint = modifier.starts_with(".L1::") || modifier.starts_with(".L2::");
            !(hint || hints.contains(modifier) || [".cta", ".gpu", ".sys"].contains(modifier))
        });
        let mut space = self.space(m);
        let Operand::Address(at) = at else { return Err("expected an address".into()) };
        let (base, offset) = match **at {
            Operand::Name(name, offset) if i32::try_from(offset).is_ok() => {
                let (base, home) = self.named(name)?;
                space = home.unwrap_or(space);
                (base, offset as i32)
            }
            _ => (self.value(at, Type::U64)?, 0),
        };
        if !bytes.is_power_of_two() || bytes > 32 {
            return Err(format!("an access of {bytes} bytes"));
        }
        self.narrow_shared |= bytes < 4 && matches!(space, Space::Shared | Space::Generic);
        Ok((Access { space, bytes: bytes as u8, strong: strong.is_some(), offset }, base))
    }

    pub(super) fn load(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        // A third operand is a cache policy.
        let ([d, at] | [d, at, _]) = o else { return Err("wrong number of operands".into()) };
        let ty = m.any_type()?;
        let parts = vector(m, d)?;
        let (access, base) = self.access(m, at, ty.bits / 8 * parts.len() as u32)?;
        let mut words = Vec::new();
        let mut direct = ty.bits >= 32;
        for part in parts {
            let (target, bits) = self.sized_target(part)?;
            direct &= bits == ty.bits;
            words.extend(&target[..ty.bits.div_ceil(32) as usize]);
        }
        if direct {
            self.emit(Op::Load(access), &words, &base);
            return Ok(());
        }
        let words: Vec<_> = (0..access.bytes.div_ceil(4)).map(|_| self.temporary()).collect();
        self.emit(Op::Load(access), &words, &base);
        self.unpack(&words, ty, parts)
    }

    pub(super) fn store(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ([at, a] | [at, a, _]) = o else { return Err("wrong number of operands".into()) };
        let ty = m.any_type()?;
        let parts = vector(m, a)?;
        let (access, base) = self.access(m, at, ty.bits / 8 * parts.len() as u32)?;
        let words = self.pack(ty, parts)?;
        self.emit(Op::Store(access), &[], &[&base[..], &words].concat());
        Ok(())
    }

    pub(super) fn atomic(&mut self, opcode: &str, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        let ty = m.integer_type()?;
        let (d, o) = match o {
            [d, rest @ ..] if opcode == "atom" => (self.target(d)?, rest),
            _ => (self.temporary_pair(), o),
        };
        let (at, b, c) = match o {
            [at, b] => (at, b, b),
            [at, b, c] => (at, b, c),
            _ => return Err("wrong number of operands".into()),
        };
        let function = combiner(m, ty)?;
        let (access, base) = self.access(m, at, ty.bits / 8)?;
        let unsigned = Type::unsigned(ty.bits);
        let reads = [base, self.long(b, unsigned)?, self.long(c, unsigned)?];
        self.emit(
            Op::Atomic(Access { strong: true, ..access }, function),
            &d,
            reads.as_flattened(),
        );
        Ok(())
    }

    pub(super) fn copy_async(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        m.require(&[".async"])?;
        let o = if m.take(".L2::cache_hint") { &o[..o.len().saturating_sub(1)] } else { o };
        match (m.take_any(&[".commit_group", ".wait_group", ".wait_all"]), o) {
            (Some(".commit_group"), []) => self.emit(Op::CommitCopies, &[], &[]),
            (Some(".wait_group"), &[Operand::Number(groups)]) => {
                self.emit(Op::AwaitCopies(groups as u32), &[], &[]);
            }
            (Some(".wait_all"), []) => {
                self.emit(Op::CommitCopies, &[], &[]);
                self.emit(Op::AwaitCopies(0), &[], &[]);
            }
            (None, [Operand::Address(to), from, size @ Operand::Number(bytes), rest @ ..]) => {
                m.require(&[".shared", ".shared::cta"])?;
                let [to, _] = self.value(to, Type::U32)?;
                let (access, from) = self.access(m, from, *bytes as u32)?;
                let [read] =
                    if rest.is_empty() { std::array::from_ref(size) } else { exactly(rest)? };
                if self.sized_target(read).is_ok_and(|(_, bits)| bits == 1) {
                    return Err("a predicate in place of the source size is not supported".into());
                }
                let read = self.word(read, Type::U32)?;
                self.emit(Op::CopyAsync(access), &[], &[to, from[0], from[1], read]);
            }
            _ => return Err("unknown form of `cp.async`".into()),
        }
        Ok(())
    }
}

fn vector<'o, 'a>(m: &mut Modifiers, operand: &'o Operand<'a>) -> Result<&'o [Operand<'a>]> {
    let length = match m.take_any(&[".v2", ".v4", ".v8"]) {
        Some(".v2") => 2,
        Some(".v4") => 4,
        Some(_) => 8,
        None => 1,
    };
    let parts = operand.elements();
    if parts.len() == length { Ok(parts) } else { Err(format!("expected {length} elements")) }
}

/// The operation of an atomic or a reduction, over values extended with zeros.
pub(super) fn combiner(m: &mut Modifiers, ty: Type) -> Result<Scalar> {
    let names = [".add", ".and", ".or", ".xor", ".min", ".max", ".inc", ".dec", ".exch", ".cas"];
    Ok(match (m.require(&names)?, ty.signed, ty.bits) {
        (".add", ..) => |a, b, _| a.wrapping_add(b),
        (".and", ..) => |a, b, _| a & b,
        (".or", ..) => |a, b, _| a | b,
        (".xor", ..) => |a, b, _| a ^ b,
        (".min", false, _) => |a, b, _| a.min(b),
        (".max", false, _) => |a, b, _| a.max(b),
        (".min", true, 64) => |a, b, _| (a as i64).min(b as i64) as u64,
        (".max", true, 64) => |a, b, _| (a as i64).max(b as i64) as u64,
        (".min", ..) => |a, b, _| (a as i32).min(b as i32) as u64,
        (".max", ..) => |a, b, _| (a as i32).max(b as i32) as u64,
        (".inc", ..) => |a, b, _| if a >= b { 0 } else { a + 1 },
        (".dec", ..) => |a, b, _| if a == 0 || a > b { b } else { a - 1 },
        (".exch", ..) => |_, b, _| b,
        _ => |a, b, c| if a == b { c } else { a },
    })
}
