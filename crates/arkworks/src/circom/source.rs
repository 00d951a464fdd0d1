//! The bytes of a file or of memory, which any number of threads read at positions of their own.
//!
//! A file is never mapped, since another process that truncated it would end this one with SIGBUS.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use positioned_io::ReadAt;
use provium::{Error, Result};

/// Bytes that may be a witness, and so are overwritten with zeros when they are dropped.
pub struct Wiped(pub Vec<u8>);

impl AsRef<[u8]> for Wiped {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Wiped {
    fn drop(&mut self) {
        self.0.fill(0);
        // The stores must happen even though nothing reads them.
        std::hint::black_box(&mut self.0);
    }
}

enum Contents {
    File(File),
    Memory(Box<dyn AsRef<[u8]> + Send + Sync>),
}

/// Bytes, with the name that messages give them.
pub struct Source {
    name: String,
    size: u64,
    contents: Contents,
}

/// Checks a source's name and first bytes, which are [`START_BYTES`] unless there are fewer.
pub type CheckStart<'a> = &'a dyn Fn(&str, &[u8]) -> Result<()>;

pub const START_BYTES: usize = 1024;

impl Source {
    /// Opens a file, or reads a pipe.
    pub(super) fn open(path: &Path, check: CheckStart<'_>) -> Result<Self> {
        let name = path.display().to_string();
        let failed = |error| unreadable(&name, &error);
        let file = File::open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Self::read_all(&name, file, check);
        }
        Self { name, size: metadata.len(), contents: Contents::File(file) }.checked(check)
    }

    /// Reads what can be read only once. Something foreign may be endless, and is not read on.
    pub(super) fn read_all(name: &str, mut from: impl Read, check: CheckStart<'_>) -> Result<Self> {
        let failed = |error| unreadable(name, &error);
        let mut bytes = Wiped(Vec::new());
        from.by_ref().take(START_BYTES as u64).read_to_end(&mut bytes.0).map_err(failed)?;
        check(name, &bytes.0)?;
        from.read_to_end(&mut bytes.0).map_err(failed)?;
        Self::in_memory(name, Box::new(bytes), check)
    }

    pub(super) fn in_memory(
        name: &str,
        bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
        check: CheckStart<'_>,
    ) -> Result<Self> {
        let size = (*bytes).as_ref().len() as u64;
        Self { name: name.into(), size, contents: Contents::Memory(bytes) }.checked(check)
    }

    fn checked(self, check: CheckStart<'_>) -> Result<Self> {
        let mut start = Wiped(vec![0; self.size.min(START_BYTES as u64) as usize]);
        self.read_at(0, &mut start.0)?;
        check(&self.name, &start.0).map(|()| self)
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    /// The number of bytes when it was opened.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Fills `target` with the bytes from `offset` on.
    ///
    /// # Errors
    ///
    /// They cannot be read, or are not all there.
    pub fn read_at(&self, offset: u64, target: &mut [u8]) -> Result<()> {
        let outcome = match &self.contents {
            Contents::File(file) => file.read_exact_at(offset, target),
            Contents::Memory(bytes) => ReadAt::read_exact_at(&(**bytes).as_ref(), offset, target),
        };
        outcome.map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => self.error("the file was cut short while it was read"),
            _ => unreadable(&self.name, &error),
        })
    }

    pub(super) fn error(&self, cause: impl Display) -> Error {
        Error::invalid(format!("{}: {cause}", self.name))
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.name, f)
    }
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    Error::invalid(format!("{name}: it cannot be read: {error}"))
}
