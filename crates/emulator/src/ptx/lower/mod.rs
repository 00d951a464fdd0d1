//! Lowers a kernel's statements to operations on rows.

mod arithmetic;
mod bits;
mod control;
mod doubles;
mod matrices;
mod memory;
mod moves;
mod operands;
mod scope;

use std::collections::HashMap;
use std::ops::Range;

use super::Result;
use super::ir::{Alu, Fixed, Kernel, Op, RED_ZONE, Space, one_line};
use super::lexer::Lexer;
use super::module::{Function, Module};
use super::slots::{self, Draft, Register};
use super::syntax::{Modifiers, Operand, Type};
use scope::{Binding, Scope};

/// The low and high rows of a value. The high row of a narrow value is never written.
type Pair = [Register; 2];

struct Builder<'a> {
    module: &'a Module,
    drafts: Vec<Draft>,
    sources: Vec<Range<usize>>,
    fixed: HashMap<Fixed, u32>,
    registers: u32,
    carry: Register,
    /// The position of each label. Branches hold indices into this until the end.
    labels: Vec<u32>,
    /// The scopes of the function being lowered, innermost last.
    scopes: Vec<Scope<'a>>,
    /// Where `ret` goes in each function being inlined.
    returns: Vec<u32>,
    shared: Vec<Range<u32>>,
    /// The address of each shared variable, by name.
    shared_addresses: HashMap<String, u32>,
    narrow_shared: bool,
    local_top: u32,
    local_bytes: u32,
    statement: Statement,
}

/// What applies to every operation that one PTX instruction becomes.
#[derive(Default)]
struct Statement {
    source: Range<usize>,
    guard: Option<Register>,
    /// Registers from here on are this statement's temporaries.
    first_temporary: u32,
}

pub(super) fn kernel(module: &Module, name: &str, function: &Function) -> Result<Kernel> {
    let mut builder = Builder {
        module,
        drafts: Vec::new(),
        sources: Vec::new(),
        fixed: HashMap::new(),
        registers: 1,
        carry: Register::Virtual(0),
        labels: Vec::new(),
        scopes: Vec::new(),
        returns: Vec::new(),
        shared: Vec::new(),
        shared_addresses: HashMap::new(),
        narrow_shared: false,
        local_top: 0,
        local_bytes: 0,
        statement: Statement::default(),
    };
    let mut scope = Scope::default();
    let mut parameters = Vec::new();
    let mut end = 0u32;
    for parameter in &function.parameters {
        let start = end.next_multiple_of(parameter.align);
        end = start + parameter.bytes;
        parameters.push(start as usize..end as usize);
        scope.bind(&parameter.name, Binding::Variable(Space::Parameter, start));
    }
    builder.body(function, scope)?;
    builder.statement.guard = None;
    builder.emit(Op::Exit, &[], &[]);

    for draft in &mut builder.drafts {
        if let Op::Branch(target) = &mut draft.op {
            *target = builder.labels[*target as usize];
        }
    }
    let mut fixed = vec![Fixed::Literal(0); builder.fixed.len()];
    for (&row, &index) in &builder.fixed {
        fixed[index as usize] = row;
    }
    let (code, rows) = slots::assign(&builder.drafts, builder.registers as usize, fixed.len())?;
    Ok(Kernel {
        name: name.into(),
        code,
        fixed,
        rows,
        parameters,
        max_threads: function.max_threads,
        required_block: function.required_block,
        dynamic_shared_start: builder.next_shared_address(1024),
        shared: builder.shared,
        narrow_shared: builder.narrow_shared,
        local_bytes: builder.local_bytes,
        text: module.text.clone(),
        sources: builder.sources,
    })
}

impl<'a> Builder<'a> {
    /// Lowers a function whose parameters are bound in `parameters`.
    fn body(&mut self, function: &Function, parameters: Scope<'a>) -> Result<()> {
        let text: &'a str = &self.module.text;
        let callers = std::mem::take(&mut self.scopes);
        self.open_scope(parameters);
        let mut lexer = Lexer::new(text, function.body);
        while !self.scopes.is_empty() {
            let first = lexer.next();
            let start = lexer.position() - first.len();
            let end = text[start..].find(';').map_or(text.len(), |at| start + at);
            self.statement =
                Statement { source: start..end, guard: None, first_temporary: self.registers };
            self.lower_statement(first, &mut lexer)
                .map_err(|error| format!("{error} in `{}`", one_line(&text[start..end])))?;
        }
        self.scopes = callers;
        Ok(())
    }

    fn lower_statement(&mut self, first: &'a str, lexer: &mut Lexer<'a>) -> Result<()> {
        match first {
            "{" => self.open_scope(Scope::default()),
            "}" => self.close_scope()?,
            ";" => {}
            ".pragma" => lexer.skip_past(";")?,
            ".reg" => self.declare_registers(lexer)?,
            ".local" | ".param" | ".shared" => self.declare_variable(first, lexer)?,
            "@" => {
                let guard = Operand::parse(lexer)?;
                self.statement.guard = Some(self.word(&guard, Type::PREDICATE)?);
                self.instruction(lexer.next(), lexer)?;
            }
            label if lexer.eat(":") => self.declare_label(label, lexer)?,
            opcode => self.instruction(opcode, lexer)?,
        }
        Ok(())
    }

    fn instruction(&mut self, opcode: &str, lexer: &mut Lexer<'a>) -> Result<()> {
        let mut modifiers = Modifiers::parse(lexer);
        let operands = Operand::parse_list(lexer, ";")?;
        let m = &mut modifiers;
        let o = operands.as_slice();
        match opcode {
            "add" | "mul" | "fma" if m.0.contains(&".f64") => self.double(opcode, m, o),
            "ldmatrix" | "stmatrix" => self.move_matrices(opcode, m, o),
            "mma" => self.multiply_matrices(m, o),
            "add" | "addc" | "sub" | "subc" => self.add(opcode, m, o),
            "mul" | "mad" | "madc" => self.multiply(opcode, m, o),
            "dp2a" => self.dot_product(m, o),
            "div" | "rem" => self.divide(opcode, m, o),
            "rcp" => self.reciprocal(m, o),
            "min" | "max" => self.extremum(opcode, m, o),
            "neg" | "abs" => self.negate(opcode, m, o),
            "setp" | "set" => self.compare(opcode, m, o),
            "and" | "or" | "xor" | "not" => self.logic(opcode, m, o),
            "lop3" => self.lookup(m, o),
            "shl" | "shr" => self.shift(opcode, m, o),
            "shf" => self.funnel_shift(m, o),
            "brev" | "clz" | "popc" | "bfind" => self.scan_bits(opcode, m, o),
            "bfe" => self.extract_field(m, o),
            "bfi" => self.insert_field(m, o),
            "prmt" => self.permute(m, o),
            "mov" => self.copy(m, o),
            "selp" => self.select(m, o),
            "cvt" => self.convert(m, o),
            "cvta" => self.convert_address(m, o),
            "ld" | "ldu" => self.load(m, o),
            "st" => self.store(m, o),
            "atom" | "red" => self.atomic(opcode, m, o),
            "cp" => self.copy_async(m, o),
            "bra" | "brx" | "ret" | "exit" | "trap" => self.jump(opcode, m, o),
            "call" => self.unguarded(|this| this.call(m, o)),
            "bar" | "barrier" => self.unguarded(|this| this.barrier(m, o)),
            "shfl" | "vote" | "match" | "redux" => {
                self.unguarded(|this| this.collective(opcode, m, o))
            }
            "activemask" => self.active_mask(m, o),
            // Memory is sequentially consistent and has no caches, and kernels never overlap.
            "membar" | "fence" | "prefetch" | "prefetchu" | "discard" | "griddepcontrol"
            | "nanosleep" | "createpolicy" | "applypriority" => return Ok(()),
            _ => Err(format!("unknown instruction `{opcode}`")),
        }?;
        match modifiers.0.first() {
            Some(modifier) => Err(format!("unknown modifier `{modifier}`")),
            None => Ok(()),
        }
    }

    fn emit(&mut self, op: Op, writes: &[Register], reads: &[Register]) {
        // A guarded write keeps the old value alive, which would pin a row for each temporary.
        let first_temporary = self.statement.first_temporary;
        let is_temporary = |register: &Register| match *register {
            Register::Virtual(id) => id >= first_temporary,
            Register::Fixed(_) => false,
        };
        let harmless = matches!(op, Op::Alu(_)) && writes.iter().all(is_temporary);
        let guard = self.statement.guard.filter(|_| !harmless);
        self.drafts.push(Draft { op, guard, writes: writes.into(), reads: reads.into() });
        self.sources.push(self.statement.source.clone());
    }

    fn alu(&mut self, alu: Alu, writes: &[Register], reads: &[Register]) {
        self.emit(Op::Alu(alu), writes, reads);
    }

    /// Computes one word into a temporary.
    fn compute(&mut self, alu: Alu, reads: &[Register]) -> Register {
        let result = self.temporary();
        self.alu(alu, &[result], reads);
        result
    }

    fn temporary(&mut self) -> Register {
        self.registers += 1;
        Register::Virtual(self.registers - 1)
    }

    fn temporary_pair(&mut self) -> Pair {
        [self.temporary(), self.temporary()]
    }

    fn fixed(&mut self, row: Fixed) -> Register {
        let next = self.fixed.len() as u32;
        Register::Fixed(*self.fixed.entry(row).or_insert(next))
    }

    fn literal(&mut self, value: u32) -> Register {
        self.fixed(Fixed::Literal(value))
    }

    fn literal_pair(&mut self, value: u64) -> Pair {
        [self.literal(value as u32), self.literal((value >> 32) as u32)]
    }

    fn next_shared_address(&self, align: u32) -> u32 {
        let end = self.shared.last().map_or(0, |range| range.end);
        (end + RED_ZONE).next_multiple_of(align.max(RED_ZONE))
    }
}
