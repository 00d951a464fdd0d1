//! The format that `.zkey` and `.wtns` files share: a magic word, a version, a count, and that many
//! sections in any order, each after its number and its length. Integers are little-endian.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use provium::{Error, Result};
use zeroize::Zeroize;

use crate::{Curve, CurveKind};

/// The size of the file's header, and also of each section's.
const HEADER_BYTES: u64 = 12;

/// snarkjs writes at most 17.
const MAX_SECTIONS: u32 = 1 << 10;

/// What a file that starts with these bytes is.
const KNOWN: [(&[u8], &str); 11] = [
    (b"zkey", "a proving key (.zkey)"),
    (b"wtns", "a witness (.wtns)"),
    (b"r1cs", "a constraint system (.r1cs)"),
    (b"ptau", "a powers-of-tau file (.ptau)"),
    (b"\0asm", "a WebAssembly program"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"PK\x03\x04", "a zip archive"),
    (b"version http", "a Git LFS pointer"),
    (b"<", "a web page"),
    (b"{", "JSON"),
    (b"[", "JSON"),
];

/// One kind of file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub magic: &'static [u8; 4],
    pub max_version: u32,
    /// The sections from 1 to this are needed, and others are skipped.
    pub sections: u32,
}

/// A file's bytes, which may be a witness, and so are overwritten with zeros when they are dropped.
pub struct Wiped(pub Vec<u8>);

impl AsRef<[u8]> for Wiped {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Wiped {
    fn drop(&mut self) {
        self.0.iter_mut().zeroize();
    }
}

trait Source: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Source for T {}

/// An open file whose sections all lie within it.
pub struct Container {
    path: PathBuf,
    source: Box<dyn Source>,
    format: Format,
    /// Where the needed sections' contents lie, if they were found.
    sections: Vec<Option<Range<u64>>>,
}

impl Container {
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        let (source, sections) = (Box::new(io::empty()), vec![None; format.sections as usize]);
        let mut this = Self { path: path.into(), source, format, sections };
        let mut file = this.io(File::open(path))?;
        let mut start = Vec::new();
        this.io(file.by_ref().take(HEADER_BYTES).read_to_end(&mut start))?;
        this.check_magic(&start)?;
        this.source = if this.io(file.metadata())?.is_file() {
            Box::new(file)
        } else {
            // A pipe can be read only once.
            let mut all = Wiped(start);
            this.io(file.read_to_end(&mut all.0))?;
            Box::new(Cursor::new(all))
        };
        this.find_sections()?;
        Ok(this)
    }

    fn check_magic(&self, start: &[u8]) -> Result<()> {
        let name = |start: &[u8]| {
            KNOWN.iter().find(|(magic, _)| start.starts_with(magic)).map(|&(_, name)| name)
        };
        let wanted = name(self.format.magic).unwrap_or_default();
        match name(start) {
            _ if start.starts_with(self.format.magic) => Ok(()),
            _ if start.is_empty() => Err(self.error("the file is empty")),
            Some(found) => Err(self.error(format!("this is {found}, not {wanted}"))),
            None => Err(self.error(format!("this is not {wanted}"))),
        }
    }

    fn find_sections(&mut self) -> Result<()> {
        let size = self.source.seek(SeekFrom::End(0));
        let size = self.io(size)?;
        let cut_short = |this: &Self, what: &str| {
            this.error(format!("the file is cut short or damaged: it has {size} bytes, but {what}"))
        };
        if size < HEADER_BYTES {
            return Err(cut_short(self, "its header needs more"));
        }
        let (version, count) = (self.word(4)?, self.word(8)?);
        if version > self.format.max_version {
            return Err(self.error(format!("version {version} of the format is not supported")));
        }
        if count > MAX_SECTIONS {
            return Err(self.damaged(format!("it claims {count} sections")));
        }
        let mut end = HEADER_BYTES;
        for _ in 0..count {
            if size - end < HEADER_BYTES {
                return Err(cut_short(self, &format!("it claims {count} sections")));
            }
            let (id, start) = (self.word(end)?, end + HEADER_BYTES);
            let len = u64::from(self.word(end + 4)?) | u64::from(self.word(end + 8)?) << 32;
            if len > size - start {
                let claim = format!("section {id} claims {len} from byte {start} on");
                return Err(cut_short(self, &claim));
            }
            end = start + len;
            let slot = self.sections.get_mut((id as usize).wrapping_sub(1));
            if slot.and_then(|slot| slot.replace(start..end)).is_some() {
                return Err(self.damaged(format!("it has section {id} twice")));
            }
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::invalid(format!("{}: {cause}", self.path.display()))
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        self.error(format!("the file is damaged: {cause}"))
    }

    fn io<T>(&self, outcome: io::Result<T>) -> Result<T> {
        outcome.map_err(|error| self.error(format!("it cannot be read: {error}")))
    }

    /// Checks that a file for `curve` may be read as one for `E`.
    pub fn check_curve<E: Curve>(&self, curve: CurveKind) -> Result<()> {
        if curve == E::KIND {
            return Ok(());
        }
        Err(self.error(format!("it is for {curve}, not for {}", E::KIND)))
    }

    /// Where the contents of a needed section lie.
    pub fn section(&self, id: u32) -> Result<Range<u64>> {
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

    pub fn read_at(&mut self, offset: u64, target: &mut [u8]) -> Result<()> {
        let sought = self.source.seek(SeekFrom::Start(offset));
        let outcome = sought.and_then(|_| self.source.read_exact(target));
        self.io(outcome)
    }

    fn word(&mut self, offset: u64) -> Result<u32> {
        let mut bytes = [0; 4];
        self.read_at(offset, &mut bytes).map(|()| u32::from_le_bytes(bytes))
    }

    /// Reads the fields at the start of a section.
    pub fn fields(&mut self, id: u32) -> Result<Fields<'_>> {
        Ok(Fields { rest: self.section(id)?, id, file: self })
    }

    /// The file with just the needed sections, in order. The reader can cope with nothing else.
    pub fn tidied(&mut self) -> Result<Tidied<'_>> {
        let Format { magic, max_version, sections } = self.format;
        let header = [*magic, max_version.to_le_bytes(), sections.to_le_bytes()].concat();
        let with_header = |id| self.section(id).map(|at| at.start - HEADER_BYTES..at.end);
        let ranges = (1..=sections).rev().map(with_header).collect::<Result<_>>()?;
        Ok(Tidied { header: Cursor::new(header), ranges, source: &mut *self.source })
    }
}

impl fmt::Debug for Container {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

/// The unread part of a section.
pub struct Fields<'a> {
    file: &'a mut Container,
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
        self.file.read_at(offset, &mut modulus).map(|()| modulus)
    }

    /// The curve whose scalars have the next modulus.
    pub fn curve(&mut self) -> Result<CurveKind> {
        CurveKind::with_order(&self.modulus()?).ok_or_else(|| {
            self.file.error("its field is that of neither BN254 (bn128) nor BLS12-381 (bls12381)")
        })
    }
}

/// See [`Container::tidied`].
pub struct Tidied<'a> {
    header: Cursor<Vec<u8>>,
    /// What is left to read, with the next at the end.
    ranges: Vec<Range<u64>>,
    source: &'a mut dyn Source,
}

impl Tidied<'_> {
    /// The number of bytes, before any are read.
    pub fn len(&self) -> u64 {
        HEADER_BYTES + self.ranges.iter().map(|range| range.end - range.start).sum::<u64>()
    }
}

impl Read for Tidied<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let from_header = self.header.read(target)?;
        let Some(range) = self.ranges.last_mut().filter(|_| from_header == 0) else {
            return Ok(from_header);
        };
        self.source.seek(SeekFrom::Start(range.start))?;
        let count = self.source.take(range.end - range.start).read(target)?;
        range.start += count as u64;
        self.ranges.pop_if(|range| range.is_empty());
        Ok(count)
    }
}

/// Whether a little-endian number is below `modulus`, which has as many bytes.
pub fn is_below(number: &[u8], modulus: &[u8]) -> bool {
    number.iter().rev().lt(modulus.iter().rev())
}
