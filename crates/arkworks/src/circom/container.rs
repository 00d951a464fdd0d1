//! The format that `.zkey` and `.wtns` files share: a magic word, a version, a count, and that many
//! sections in any order, each after its number and its length. Integers are little-endian.

use std::fmt::Display;
use std::ops::Range;

use ark_ff::PrimeField;
use provium::{Error, Result};

use super::foreign;
use super::source::Source;
use crate::{Curve, CurveKind};

/// The size of the file's header, and also of each section's.
const HEADER_BYTES: u64 = 12;

/// snarkjs writes at most 17.
const MAX_SECTIONS: u32 = 1 << 10;

/// The size of a scalar of either curve.
pub const SCALAR_BYTES: usize = 32;

/// One kind of file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub magic: &'static [u8; 4],
    pub max_version: u32,
    /// The sections from 1 to this are needed, and others are skipped.
    pub sections: u32,
}

impl Format {
    /// Checks that the file `name`, which starts with `start`, is of this kind.
    pub fn check_start(self, name: &str, start: &[u8]) -> Result<()> {
        match foreign::mismatch(name, start, self.magic) {
            Some(cause) => Err(Error::invalid(format!("{name}: {cause}"))),
            None => Ok(()),
        }
    }
}

/// An open file whose sections all lie within it.
#[derive(Debug)]
pub struct Container {
    pub source: Source,
    /// Where the needed sections' contents lie, if they were found.
    sections: Vec<Option<Range<u64>>>,
}

impl Container {
    /// `source` has the magic word of `format`.
    pub fn new(source: Source, format: Format) -> Result<Self> {
        let mut this = Self { source, sections: vec![None; format.sections as usize] };
        let size = this.source.size();
        if size < HEADER_BYTES {
            return Err(this.cut_short("its header needs more"));
        }
        let version = this.word(4)?;
        if version > format.max_version {
            return Err(this.error(format!("version {version} of the format is not supported")));
        }
        let count = this.word(8)?;
        if count > MAX_SECTIONS {
            return Err(this.damaged(format!("it claims {count} sections")));
        }
        let mut end = HEADER_BYTES;
        for _ in 0..count {
            if size - end < HEADER_BYTES {
                return Err(this.cut_short(format!("it claims {count} sections")));
            }
            let id = this.word(end)?;
            let len = u64::from(this.word(end + 4)?) | u64::from(this.word(end + 8)?) << 32;
            let start = end + HEADER_BYTES;
            if len > size - start {
                let claim = format!("section {id} claims {len} from byte {start} on");
                return Err(this.cut_short(claim));
            }
            end = start + len;
            let slot = this.sections.get_mut((id as usize).wrapping_sub(1));
            if slot.and_then(|slot| slot.replace(start..end)).is_some() {
                return Err(this.damaged(format!("it has section {id} twice")));
            }
        }
        Ok(this)
    }

    pub fn name(&self) -> &str {
        self.source.name()
    }

    pub fn error(&self, cause: impl Display) -> Error {
        self.source.error(cause)
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        self.error(format!("the file is damaged: {cause}"))
    }

    fn cut_short(&self, need: impl Display) -> Error {
        let size = self.source.size();
        self.error(format!("the file is cut short or damaged: it has {size} bytes, but {need}"))
    }

    /// Checks that a file for `curve` may be read as one for `E`.
    pub fn check_curve<E: Curve>(&self, curve: CurveKind) -> Result<()> {
        if curve == E::KIND {
            return Ok(());
        }
        Err(self.error(format!("it is for {curve}, not for {}", E::KIND)))
    }

    /// Where the contents of a needed section lie.
    fn section(&self, id: u32) -> Result<Range<u64>> {
        let range = self.sections[id as usize - 1].clone();
        range.ok_or_else(|| self.damaged(format!("it has no section {id}")))
    }

    /// Checks that a section has `bytes`, as is needed for `what`.
    pub fn check_size(&self, id: u32, bytes: u64, what: impl Display) -> Result<()> {
        match self.section(id).map(|range| range.end - range.start)? {
            found if found == bytes => Ok(()),
            found => Err(self.damaged(format!(
                "section {id} has {found} bytes, and {bytes} are needed for {what}"
            ))),
        }
    }

    /// Reads part of a section whose size has been checked.
    pub fn read(&self, id: u32, offset: usize, target: &mut [u8]) -> Result<()> {
        self.source.read_at(self.section(id)?.start + offset as u64, target)
    }

    fn word(&self, offset: u64) -> Result<u32> {
        let mut bytes = [0; 4];
        self.source.read_at(offset, &mut bytes).map(|()| u32::from_le_bytes(bytes))
    }

    /// Reads the fields at the start of a section.
    pub fn fields(&self, id: u32) -> Result<Fields<'_>> {
        Ok(Fields { rest: self.section(id)?, id, file: self })
    }
}

/// The unread part of a section.
pub struct Fields<'a> {
    file: &'a Container,
    id: u32,
    rest: Range<u64>,
}

impl Fields<'_> {
    /// Passes over `bytes`, and gives their offset.
    fn advance(&mut self, bytes: u64) -> Result<u64> {
        if bytes > self.rest.end - self.rest.start {
            return Err(self.file.damaged(format!("section {} ends too early", self.id)));
        }
        self.rest.start += bytes;
        Ok(self.rest.start - bytes)
    }

    pub fn word(&mut self) -> Result<u32> {
        self.advance(4).and_then(|offset| self.file.word(offset))
    }

    /// A modulus after its length. One that is too long for any curve here is given as empty.
    pub fn modulus(&mut self) -> Result<Vec<u8>> {
        let len = self.word()?;
        let offset = self.advance(len.into())?;
        let mut modulus = vec![0; if len <= 64 { len as usize } else { 0 }];
        self.file.source.read_at(offset, &mut modulus).map(|()| modulus)
    }

    /// The curve whose scalars have the next modulus.
    pub fn curve(&mut self) -> Result<CurveKind> {
        CurveKind::with_order(&self.modulus()?).ok_or_else(|| {
            self.file.error("its field is that of neither BN254 (bn128) nor BLS12-381 (bls12381)")
        })
    }
}

/// The scalar that a little-endian number is, if that is below the modulus.
pub fn scalar<F: PrimeField>(bytes: &[u8; SCALAR_BYTES]) -> Option<F> {
    let mut number = F::BigInt::default();
    for (limb, &bytes) in number.as_mut().iter_mut().zip(bytes.as_chunks().0) {
        *limb = u64::from_le_bytes(bytes);
    }
    F::from_bigint(number)
}
