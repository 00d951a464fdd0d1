//! Branches, calls, barriers and warp-wide operations.

use super::Builder;
use super::memory::combiner;
use super::scope::{Binding, Scope};
use crate::ptx::Result;
use crate::ptx::ir::{Alu, Collective, Op, Shuffle, Space, Tally};
use crate::ptx::slots::Register;
use crate::ptx::syntax::{Modifiers, Operand, Type, exactly};

/// Calls are inlined, so recursion shows as endless nesting.
const MAX_CALL_DEPTH: usize = 24;

impl<'a> Builder<'a> {
    /// Turns the statement's guard into a branch around whatever `lower` emits.
    pub(super) fn unguarded(&mut self, lower: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let Some(guard) = self.statement.guard.take() else { return lower(self) };
        let after = self.new_label();
        let ones = self.literal(!0);
        let skip = self.compute(Alu::Xor, &[guard, ones]);
        self.branch_if(skip, after);
        lower(self)?;
        self.place_label(after);
        Ok(())
    }

    fn branch_if(&mut self, condition: Register, label: u32) {
        self.statement.guard = Some(condition);
        self.emit(Op::Branch(label), &[], &[]);
        self.statement.guard = None;
    }

    pub(super) fn jump(
        &mut self,
        opcode: &str,
        m: &mut Modifiers,
        o: &[Operand<'a>],
    ) -> Result<()> {
        m.take(".uni");
        let op = match (opcode, o) {
            ("bra", [target]) => Op::Branch(self.named_label(target)?),
            ("brx", [index, table]) if m.take(".idx") => {
                return self.unguarded(|this| this.branch_by_index(index, table));
            }
            ("ret", []) => self.returns.last().map_or(Op::Exit, |&label| Op::Branch(label)),
            ("exit", []) => Op::Exit,
            ("trap", []) => Op::Trap,
            _ => return Err("wrong number of operands".into()),
        };
        self.emit(op, &[], &[]);
        Ok(())
    }

    fn branch_by_index(&mut self, index: &Operand, table: &Operand) -> Result<()> {
        let index = self.word(index, Type::U32)?;
        for (case, target) in (0..).zip(self.branch_table(table)?) {
            let case = self.literal(case);
            let label = self.named_label(&target)?;
            let chosen = self.compute(Alu::Equal { invert: 0 }, &[index, case]);
            self.branch_if(chosen, label);
        }
        self.emit(Op::Trap, &[], &[]);
        Ok(())
    }

    pub(super) fn call(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        m.take(".uni");
        let (results, o) = match o {
            [Operand::List(results), rest @ ..] => (results.as_slice(), rest),
            _ => (&[][..], o),
        };
        let (name, arguments) = match o {
            [Operand::Name(name, 0)] => (*name, &[][..]),
            [Operand::Name(name, 0), Operand::List(arguments)] => (*name, arguments.as_slice()),
            _ => return Err("indirect calls are not supported".into()),
        };
        if name == "__assertfail" {
            self.emit(Op::FailAssertion, &[], &[]);
            return Ok(());
        }
        let module = self.module;
        let callee = module.functions.get(name).ok_or_else(|| format!("`{name}` has no body"))?;
        if self.returns.len() == MAX_CALL_DEPTH {
            return Err("recursion is not supported".into());
        }
        if (results.len(), arguments.len()) != (callee.results.len(), callee.parameters.len()) {
            return Err("wrong number of arguments".into());
        }
        let mut scope = Scope::default();
        let formals = callee.results.iter().chain(&callee.parameters);
        for (formal, actual) in formals.zip(results.iter().chain(arguments)) {
            if let Operand::Name(actual, 0) = actual
                && let Some(binding @ Binding::Variable(Space::Argument, _)) = self.find(actual)
            {
                scope.bind(&formal.name, binding);
            } else {
                return Err("arguments must be `.param` variables".into());
            }
        }
        let after = self.new_label();
        self.returns.push(after);
        self.body(callee, scope)?;
        self.returns.pop();
        self.place_label(after);
        Ok(())
    }

    pub(super) fn barrier(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        m.0.retain(|modifier| ![".cta", ".aligned"].contains(modifier));
        if m.take(".warp") {
            return self.collective("bar", m, o);
        }
        let (tally, d, vote) = match (m.require(&[".sync", ".red"])?, o) {
            (".sync", [_]) => (None, self.temporary(), self.literal(0)),
            (".red", [d, _, vote]) => {
                m.integer_type()?;
                let tally = match m.require(&[".popc", ".and", ".or"])? {
                    ".popc" => Tally::Count,
                    ".and" => Tally::All,
                    _ => Tally::Any,
                };
                (Some(tally), self.target(d)?[0], self.word(vote, Type::PREDICATE)?)
            }
            _ => return Err("barriers for part of a block are not supported".into()),
        };
        self.emit(Op::Barrier(tally), &[d], &[vote]);
        Ok(())
    }

    pub(super) fn collective(
        &mut self,
        opcode: &str,
        m: &mut Modifiers,
        o: &[Operand],
    ) -> Result<()> {
        m.require(&[".sync"])?;
        let (members, o) = o.split_last().ok_or("expected a member mask")?;
        let members = self.word(members, Type::U32)?;
        let zero = self.literal(0);
        let results = self.temporary_pair();
        let run = |this: &mut Self, collective, [a, b, c]: [Register; 3]| {
            this.emit(Op::Collective(collective), &results, &[members, a, b, c]);
        };
        if opcode == "bar" {
            run(self, Collective::Sync, [zero; 3]);
            return Ok(());
        }
        let ty = m.integer_type()?;
        let [mut value, mut flag] = results;
        let equal = Alu::Equal { invert: 0 };
        match (opcode, o) {
            ("shfl", [_, a, b, c]) => {
                let mode = match m.require(&[".up", ".down", ".bfly", ".idx"])? {
                    ".up" => Shuffle::Up,
                    ".down" => Shuffle::Down,
                    ".bfly" => Shuffle::Butterfly,
                    _ => Shuffle::Index,
                };
                let reads = [self.word(a, ty)?, self.word(b, ty)?, self.word(c, ty)?];
                run(self, Collective::Shuffle(mode), reads);
            }
            // A ballot and a match give, second, the lanes that took part.
            ("vote", [_, a]) => {
                let a = self.word(a, Type::PREDICATE)?;
                run(self, Collective::Ballot, [a, zero, zero]);
                value = match m.require(&[".ballot", ".all", ".any", ".uni"])? {
                    ".ballot" => value,
                    ".all" => self.compute(equal, &results),
                    ".any" => self.compute(Alu::Equal { invert: !0 }, &[value, zero]),
                    _ => {
                        let ends =
                            [self.compute(equal, &results), self.compute(equal, &[value, zero])];
                        self.compute(Alu::Or, &ends)
                    }
                };
            }
            ("match", [_, a]) => {
                let [low, high] = self.long(a, ty)?;
                run(self, Collective::MatchAny, [low, high, zero]);
                if m.require(&[".any", ".all"])? == ".all" {
                    flag = self.compute(equal, &results);
                    value = self.compute(Alu::And, &[value, flag]);
                }
            }
            ("redux", [_, a]) => {
                let a = self.word(a, ty)?;
                run(self, Collective::Reduce(combiner(m, ty)?), [a, zero, zero]);
            }
            _ => return Err("wrong number of operands".into()),
        }
        let (first, second) = o[0].split();
        for (operand, result) in [(Some(first), value), (second, flag)] {
            if let Some(operand) = operand {
                let [d, _] = self.target(operand)?;
                self.alu(Alu::Move, &[d], &[result]);
            }
        }
        Ok(())
    }

    pub(super) fn active_mask(&mut self, m: &mut Modifiers, o: &[Operand]) -> Result<()> {
        m.require(&[".b32"])?;
        let [d] = exactly(o)?;
        let [d, _] = self.target(d)?;
        self.emit(Op::ActiveMask, &[d], &[]);
        Ok(())
    }
}
