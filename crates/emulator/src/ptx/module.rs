//! The index of a PTX module: its variables, and where each function's body starts.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::ir::{Kernel, RED_ZONE};
use super::lexer::Lexer;
use super::syntax::Declaration;
use super::{Result, lower};

pub(crate) struct Module {
    pub text: Arc<str>,
    /// The PTX ISA version, major and minor.
    pub version: (u32, u32),
    /// The number in `.target sm_90`.
    pub arch: u32,
    /// Global and constant variables, at offsets from wherever the module is loaded.
    pub variables: BTreeMap<String, Variable>,
    pub(super) shared: BTreeMap<String, Declaration>,
    pub(super) functions: BTreeMap<String, Function>,
    /// The extent of `variables`.
    pub bytes: u64,
}

pub(crate) struct Variable {
    pub offset: u64,
    pub constant: bool,
    contents: Vec<u8>,
    /// Positions in `contents` that hold an offset into the module and must become an address.
    pointers: Vec<usize>,
}

impl Variable {
    /// The initial bytes when the module is loaded at `base`.
    pub fn contents(&self, base: u64) -> Vec<u8> {
        let mut contents = self.contents.clone();
        for &at in &self.pointers {
            let pointer = contents[at..].first_chunk_mut().expect("pointers are 8 bytes");
            *pointer = u64::from_le_bytes(*pointer).wrapping_add(base).to_le_bytes();
        }
        contents
    }
}

#[derive(Default)]
pub(super) struct Function {
    entry: bool,
    pub results: Vec<Declaration>,
    pub parameters: Vec<Declaration>,
    pub max_threads: Option<u64>,
    pub required_block: Option<[u32; 3]>,
    /// The offset just after the opening brace.
    pub body: usize,
    kernel: OnceLock<Result<Arc<Kernel>>>,
}

impl Module {
    pub fn parse(text: &str) -> Result<Self> {
        let mut module = Self {
            text: text.into(),
            version: (0, 0),
            arch: 0,
            variables: BTreeMap::new(),
            shared: BTreeMap::new(),
            functions: BTreeMap::new(),
            bytes: 0,
        };
        let mut lexer = Lexer::new(text, 0);
        module.parse_directives(&mut lexer).map_err(|error| {
            format!("{error} on line {} of the PTX", text[..lexer.position()].lines().count())
        })?;
        if module.version == (0, 0) {
            return Err("the PTX has no `.version`".into());
        }
        Ok(module)
    }

    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.functions.iter().filter(|(_, function)| function.entry).map(|(name, _)| name.as_str())
    }

    /// Lowers a kernel, once.
    pub fn kernel(&self, name: &str) -> Result<Arc<Kernel>> {
        let function = self.functions.get(name).ok_or_else(|| format!("no kernel `{name}`"))?;
        function.kernel.get_or_init(|| lower::kernel(self, name, function).map(Arc::new)).clone()
    }

    fn parse_directives(&mut self, lexer: &mut Lexer) -> Result<()> {
        loop {
            match lexer.next() {
                "" => return Ok(()),
                ".version" => {
                    let major = lexer.number()? as u32;
                    let minor = lexer.next().trim_start_matches('.').parse();
                    self.version = (major, minor.map_err(|_| "malformed `.version`")?);
                }
                ".target" => {
                    let number = lexer.next().trim_matches(|c: char| !c.is_ascii_digit()).parse();
                    self.arch = number.map_err(|_| "malformed `.target`")?;
                }
                "," => drop(lexer.next()),
                ".address_size" => lexer.expect("64")?,
                ".visible" | ".extern" | ".weak" | ".common" => {}
                ".pragma" => lexer.skip_past(";")?,
                ".section" => {
                    lexer.skip_past("{")?;
                    lexer.skip_block()?;
                }
                ".shared" => {
                    let declaration = Declaration::parse(lexer)?;
                    lexer.expect(";")?;
                    self.shared.insert(declaration.name.clone(), declaration);
                }
                space @ (".global" | ".const") => self.parse_variable(lexer, space == ".const")?,
                kind @ (".entry" | ".func") => self.parse_function(lexer, kind == ".entry")?,
                other => return Err(format!("unknown directive `{other}`")),
            }
        }
    }

    fn parse_variable(&mut self, lexer: &mut Lexer, constant: bool) -> Result<()> {
        let declaration = Declaration::parse(lexer)?;
        let mut contents = Vec::new();
        let mut pointers = Vec::new();
        loop {
            let value = match lexer.peek() {
                ";" => break,
                "=" | "{" | "}" | "," => {
                    lexer.next();
                    continue;
                }
                token if token.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => {
                    lexer.number()?
                }
                _ if declaration.element_bytes == 8 => {
                    pointers.push(contents.len());
                    self.parse_pointer(lexer)?
                }
                other => return Err(format!("unsupported initialiser `{other}`")),
            };
            contents.extend(&value.to_le_bytes()[..declaration.element_bytes as usize]);
        }
        lexer.expect(";")?;
        contents.resize(contents.len().max(declaration.bytes as usize), 0);
        let offset = self.bytes.next_multiple_of(declaration.align.max(RED_ZONE).into());
        self.bytes = offset + contents.len() as u64 + u64::from(RED_ZONE);
        self.variables.insert(declaration.name, Variable { offset, constant, contents, pointers });
        Ok(())
    }

    /// Parses `name+8` or `generic(name)+8` into an offset.
    fn parse_pointer(&self, lexer: &mut Lexer) -> Result<u64> {
        let generic = lexer.eat("generic") && lexer.eat("(");
        let name = lexer.next();
        if generic {
            lexer.expect(")")?;
        }
        let target = self.variables.get(name).ok_or_else(|| format!("`{name}` is no variable"))?;
        Ok(target.offset.wrapping_add(if lexer.eat("+") { lexer.number()? } else { 0 }))
    }

    fn parse_function(&mut self, lexer: &mut Lexer, entry: bool) -> Result<()> {
        let results = parse_parameters(lexer)?;
        let name = lexer.next();
        let parameters = parse_parameters(lexer)?;
        let mut function = Function { entry, results, parameters, ..Function::default() };
        loop {
            match lexer.next() {
                ";" => return Ok(()),
                "{" => break,
                ".maxntid" => {
                    let [x, y, z] = parse_extents(lexer)?.map(u64::from);
                    function.max_threads = Some((x * y).saturating_mul(z));
                }
                ".reqntid" => function.required_block = Some(parse_extents(lexer)?),
                ".minnctapersm" | ".maxnctapersm" | ".maxnreg" => drop(lexer.number()?),
                ".noreturn" => {}
                ".pragma" => lexer.skip_past(";")?,
                other => return Err(format!("unknown directive `{other}` on `{name}`")),
            }
        }
        function.body = lexer.position();
        self.functions.insert(name.into(), function);
        lexer.skip_block()
    }
}

fn parse_parameters(lexer: &mut Lexer) -> Result<Vec<Declaration>> {
    let mut list = Vec::new();
    if lexer.eat("(") {
        while !lexer.eat(")") {
            lexer.expect(".param")?;
            list.push(Declaration::parse(lexer)?);
            lexer.eat(",");
        }
    }
    Ok(list)
}

fn parse_extents(lexer: &mut Lexer) -> Result<[u32; 3]> {
    let mut extents = [1; 3];
    for extent in &mut extents {
        *extent = lexer.number()? as u32;
        if !lexer.eat(",") {
            break;
        }
    }
    Ok(extents)
}
