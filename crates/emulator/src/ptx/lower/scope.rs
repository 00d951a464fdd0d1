//! Names: registers, variables and labels, in nested scopes.

use std::collections::HashMap;

use super::Builder;
use crate::ptx::Result;
use crate::ptx::ir::Space;
use crate::ptx::lexer::Lexer;
use crate::ptx::syntax::{Declaration, Operand, Type};

#[derive(Clone, Copy)]
pub(super) enum Binding {
    /// The first of the two virtual registers that a PTX register owns.
    Register {
        id: u32,
        bits: u32,
    },
    Variable(Space, u32),
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    names: HashMap<String, Binding>,
    /// Declarations such as `%r<9>`: the first id, the count and the width.
    families: HashMap<&'a str, (u32, u32, u32)>,
    positions: HashMap<&'a str, u32>,
    /// Labels that branches have named. They may be defined later, or further out.
    wanted: Vec<(&'a str, u32)>,
    branch_tables: HashMap<&'a str, Vec<Operand<'a>>>,
    local_base: u32,
}

impl Scope<'_> {
    pub fn bind(&mut self, name: &str, binding: Binding) {
        self.names.insert(name.into(), binding);
    }

    fn find(&self, name: &str) -> Option<Binding> {
        self.names.get(name).copied().or_else(|| {
            let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
            let &(first, count, bits) = self.families.get(prefix)?;
            let index = name[prefix.len()..].parse::<u32>().ok().filter(|&index| index < count)?;
            Some(Binding::Register { id: first + 2 * index, bits })
        })
    }
}

impl<'a> Builder<'a> {
    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("statements lie inside a function")
    }

    pub(super) fn open_scope(&mut self, scope: Scope<'a>) {
        self.scopes.push(Scope { local_base: self.local_top, ..scope });
    }

    pub(super) fn close_scope(&mut self) -> Result<()> {
        let scope = self.scopes.pop().expect("statements lie inside a function");
        self.local_top = scope.local_base;
        for (name, label) in scope.wanted {
            match (scope.positions.get(name), self.scopes.last_mut()) {
                (Some(&position), _) => self.labels[label as usize] = position,
                (None, Some(outer)) => outer.wanted.push((name, label)),
                (None, None) => return Err(format!("unknown label `{name}`")),
            }
        }
        Ok(())
    }

    pub(super) fn find(&self, name: &str) -> Option<Binding> {
        self.scopes.iter().rev().find_map(|scope| scope.find(name))
    }

    pub(super) fn declare_registers(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let Type { bits, .. } = Type::parse(lexer.next()).ok_or("unknown register type")?;
        loop {
            let name = lexer.next();
            let id = self.registers;
            if lexer.eat("<") {
                let count = lexer.number()?;
                if count > 1 << 24 {
                    return Err("too many registers".into());
                }
                lexer.expect(">")?;
                self.scope().families.insert(name, (id, count as u32, bits));
                self.registers += 2 * count as u32;
            } else {
                self.scope().bind(name, Binding::Register { id, bits });
                self.registers += 2;
            }
            if !lexer.eat(",") {
                return lexer.expect(";");
            }
        }
    }

    pub(super) fn declare_variable(&mut self, space: &str, lexer: &mut Lexer) -> Result<()> {
        let declaration = Declaration::parse(lexer)?;
        let binding = if space == ".shared" {
            Binding::Variable(Space::Shared, self.place_shared(&declaration))
        } else {
            let start = self.local_top.next_multiple_of(declaration.align);
            self.local_top = start + declaration.bytes;
            self.local_bytes = self.local_bytes.max(self.local_top);
            Binding::Variable(if space == ".local" { Space::Local } else { Space::Argument }, start)
        };
        self.scope().bind(&declaration.name, binding);
        lexer.expect(";")
    }

    /// A variable keeps its address however often the function that declares it is inlined.
    pub(super) fn place_shared(&mut self, declaration: &Declaration) -> u32 {
        if let Some(&start) = self.shared_addresses.get(&declaration.name) {
            return start;
        }
        let start = self.next_shared_address(declaration.align);
        self.shared.push(start..start + declaration.bytes);
        self.shared_addresses.insert(declaration.name.clone(), start);
        start
    }

    pub(super) fn declare_label(&mut self, name: &'a str, lexer: &mut Lexer<'a>) -> Result<()> {
        if lexer.eat(".branchtargets") {
            let targets = Operand::parse_list(lexer, ";")?;
            self.scope().branch_tables.insert(name, targets);
        } else {
            let position = self.drafts.len() as u32;
            self.scope().positions.insert(name, position);
        }
        Ok(())
    }

    pub(super) fn branch_table(&self, operand: &Operand) -> Result<Vec<Operand<'a>>> {
        let Operand::Name(name, 0) = *operand else { return Err("expected a label".into()) };
        let table = self.scopes.iter().rev().find_map(|scope| scope.branch_tables.get(name));
        table.cloned().ok_or_else(|| format!("unknown branch table `{name}`"))
    }

    pub(super) fn named_label(&mut self, operand: &Operand<'a>) -> Result<u32> {
        let Operand::Name(name, 0) = *operand else { return Err("expected a label".into()) };
        let label = self.new_label();
        self.scope().wanted.push((name, label));
        Ok(label)
    }

    pub(super) fn new_label(&mut self) -> u32 {
        self.labels.push(0);
        self.labels.len() as u32 - 1
    }

    pub(super) fn place_label(&mut self, label: u32) {
        self.labels[label as usize] = self.drafts.len() as u32;
    }
}
