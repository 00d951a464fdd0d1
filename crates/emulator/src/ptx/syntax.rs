//! The pieces of PTX's grammar: types, declarations and instructions.

use super::Result;
use super::lexer::Lexer;

/// An operand type. Floats count as bits, and integer instructions refuse them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Type {
    /// 1 for a predicate.
    pub bits: u32,
    pub signed: bool,
    pub float: bool,
}

impl Type {
    pub const PREDICATE: Self = Self::unsigned(1);
    pub const U32: Self = Self::unsigned(32);
    pub const U64: Self = Self::unsigned(64);

    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, signed: false, float: false }
    }

    pub fn parse(token: &str) -> Option<Self> {
        if token == ".pred" {
            return Some(Self::PREDICATE);
        }
        let (class, bits) = token.split_at_checked(2)?;
        let bits = bits.parse().ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64))?;
        matches!(class, ".b" | ".u" | ".s" | ".f").then_some(Self {
            bits,
            signed: class == ".s",
            float: class == ".f",
        })
    }
}

/// A variable or parameter, from after its state space to before any initialiser.
#[derive(Clone)]
pub(super) struct Declaration {
    pub name: String,
    pub align: u32,
    pub element_bytes: u32,
    /// Zero for an array of unstated length.
    pub bytes: u32,
}

impl Declaration {
    pub fn parse(lexer: &mut Lexer) -> Result<Self> {
        let mut align = 1;
        let mut element_bytes = 0;
        let mut count = 1u64;
        let mut pointer = false;
        let name = loop {
            match lexer.next() {
                // After `.ptr`, an alignment describes what is pointed at.
                ".align" if pointer => drop(lexer.number()?),
                ".align" => align = lexer.number()? as u32,
                ".ptr" => pointer = true,
                ".global" | ".shared" | ".const" | ".local" if pointer => {}
                ".v2" => count = 2,
                ".v4" => count = 4,
                token if token.starts_with('.') => {
                    let ty = Type::parse(token).ok_or_else(|| format!("unknown type `{token}`"))?;
                    element_bytes = ty.bits / 8;
                }
                name => break name,
            }
        };
        if element_bytes == 0 {
            return Err(format!("`{name}` has no type"));
        }
        while lexer.eat("[") {
            count = count.saturating_mul(if lexer.peek() == "]" { 0 } else { lexer.number()? });
            lexer.expect("]")?;
        }
        let bytes = u32::try_from(count.saturating_mul(element_bytes.into()))
            .map_err(|_| format!("`{name}` is too large"))?;
        Ok(Self { name: name.into(), align: align.max(element_bytes), element_bytes, bytes })
    }
}

#[derive(Clone)]
pub(super) enum Operand<'a> {
    Number(u64),
    /// A register, variable or label, and a byte offset from it.
    Name(&'a str, i64),
    /// A special register with a component, such as `%tid.x`.
    Component(&'a str, &'a str),
    Not(Box<Self>),
    /// `[a]`
    Address(Box<Self>),
    /// `{a, b}` or `(a, b)`
    List(Vec<Self>),
    /// `a|b`
    Both(Box<Self>, Box<Self>),
}

impl<'a> Operand<'a> {
    pub fn parse(lexer: &mut Lexer<'a>) -> Result<Self> {
        if lexer.peek().starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            return Ok(Self::Number(lexer.number()?));
        }
        let name = match lexer.next() {
            "!" => return Ok(Self::Not(Box::new(Self::parse(lexer)?))),
            "{" => return Ok(Self::List(Self::parse_list(lexer, "}")?)),
            "(" => return Ok(Self::List(Self::parse_list(lexer, ")")?)),
            "[" => {
                let inner = Self::parse(lexer)?;
                lexer.expect("]")?;
                return Ok(Self::Address(Box::new(inner)));
            }
            name => name,
        };
        Ok(match lexer.peek() {
            "|" => {
                lexer.next();
                Self::Both(Box::new(Self::Name(name, 0)), Box::new(Self::parse(lexer)?))
            }
            "+" | "-" => {
                lexer.eat("+");
                Self::Name(name, lexer.number()? as i64)
            }
            ".x" | ".y" | ".z" => Self::Component(name, lexer.next()),
            _ => Self::Name(name, 0),
        })
    }

    pub fn parse_list(lexer: &mut Lexer<'a>, end: &str) -> Result<Vec<Self>> {
        let mut list = Vec::new();
        while !lexer.eat(end) {
            if !list.is_empty() {
                lexer.expect(",")?;
            }
            list.push(Self::parse(lexer)?);
        }
        Ok(list)
    }

    /// The elements of a vector, or the operand itself.
    pub fn elements(&self) -> &[Self] {
        match self {
            Self::List(list) => list,
            single => std::slice::from_ref(single),
        }
    }

    /// The two destinations of `a|b`, or the only one.
    pub fn split(&self) -> (&Self, Option<&Self>) {
        match self {
            Self::Both(first, second) => (first, Some(second)),
            single => (single, None),
        }
    }
}

/// The modifiers of an instruction. Lowering takes those it understands; any left over is an error.
pub(super) struct Modifiers<'a>(pub Vec<&'a str>);

impl<'a> Modifiers<'a> {
    pub fn parse(lexer: &mut Lexer<'a>) -> Self {
        let mut list = Vec::new();
        while lexer.peek().starts_with('.') {
            list.push(lexer.next());
        }
        Self(list)
    }

    pub fn take(&mut self, name: &str) -> bool {
        self.take_any(&[name]).is_some()
    }

    pub fn take_any(&mut self, names: &[&str]) -> Option<&'a str> {
        let index = self.0.iter().position(|modifier| names.contains(modifier))?;
        Some(self.0.remove(index))
    }

    pub fn require(&mut self, names: &[&str]) -> Result<&'a str> {
        self.take_any(names).ok_or_else(|| format!("only {} are supported", names.join(", ")))
    }

    /// Takes the first type, for an instruction that only moves bits.
    pub fn any_type(&mut self) -> Result<Type> {
        let mut types = self.0.iter().enumerate();
        let (index, ty) = types
            .find_map(|(index, modifier)| Some((index, Type::parse(modifier)?)))
            .ok_or("no supported type")?;
        self.0.remove(index);
        Ok(ty)
    }

    pub fn integer_type(&mut self) -> Result<Type> {
        let ty = self.any_type()?;
        if ty.float { Err("floating point is not supported".into()) } else { Ok(ty) }
    }
}

/// Checks the number of operands.
pub(super) fn exactly<'o, 'a, const N: usize>(
    operands: &'o [Operand<'a>],
) -> Result<&'o [Operand<'a>; N]> {
    operands.try_into().map_err(|_| format!("expected {N} operands, found {}", operands.len()))
}
