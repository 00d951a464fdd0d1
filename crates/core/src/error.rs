use std::fmt;
use std::sync::Arc;

/// The result of a Provium operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in the terms that decide what a caller can do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or setting is wrong. No data was touched.
    InvalidInput,
    /// Memory ran out. The backend still works: free something and try again.
    OutOfMemory,
    /// The request is valid, but this backend or device cannot do it.
    Unsupported,
    /// The backend cannot be opened here: no driver, no device, or not compiled in.
    Unavailable,
    /// The device is claimed by someone else, or is open with other settings.
    DeviceInUse,
    /// The device failed. Every later call on the backend returns this error.
    DeviceLost,
    /// The driver refused a call for another reason, which the message gives. The backend still
    /// works, but the operation's output is undefined.
    Driver,
}

/// The error of every Provium operation. Its message names the cause; match on [`Error::kind`].
#[derive(Clone)]
pub struct Error(Arc<Details>);

struct Details {
    kind: ErrorKind,
    message: String,
    needed_and_free: Option<(usize, usize)>,
}

impl Error {
    /// Makes an error. The message should name the operation, the cause and the remedy.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Arc::new(Details { kind, message: message.into(), needed_and_free: None }))
    }

    /// Makes an [`ErrorKind::InvalidInput`] error.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// Makes an [`ErrorKind::OutOfMemory`] error that carries the bytes needed and free.
    #[cold]
    pub fn out_of_memory(what: impl fmt::Display, needed: usize, free: usize) -> Self {
        Self(Arc::new(Details {
            kind: ErrorKind::OutOfMemory,
            message: format!(
                "out of memory: {what}: {} needed, {} free",
                Bytes(needed),
                Bytes(free)
            ),
            needed_and_free: Some((needed, free)),
        }))
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The size of the allocation that failed, if that is what happened.
    pub fn bytes_needed(&self) -> Option<usize> {
        self.0.needed_and_free.map(|(needed, _)| needed)
    }

    /// The bytes that were free when an allocation failed. They need not be contiguous.
    pub fn bytes_free(&self) -> Option<usize> {
        self.0.needed_and_free.map(|(_, free)| free)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {}

/// Displays a byte count in binary units, such as `1.5 GiB`.
#[derive(Clone, Copy, Debug)]
pub struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        let unit = self.0.max(1).ilog2() as usize / 10;
        let value = format!("{:.2}", self.0 as f64 / (1u64 << (10 * unit)) as f64);
        write!(f, "{} {}", value.trim_end_matches('0').trim_end_matches('.'), UNITS[unit])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_counts_are_readable() {
        let shown = [0, 100, 1024, 3 << 29, usize::MAX].map(|bytes| Bytes(bytes).to_string());
        assert_eq!(shown, ["0 bytes", "100 bytes", "1 KiB", "1.5 GiB", "16 EiB"]);
    }
}
