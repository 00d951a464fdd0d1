//! What the emulator finds wrong with a program.

use std::fmt;

/// The kind of a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside live memory, to memory of a device that is no peer, or a write to
    /// constant memory.
    OutOfBounds,
    /// An access at an address that is not a multiple of its size.
    Misaligned,
    /// A read of memory that its present owner has not written.
    Uninitialised,
    /// Conflicting accesses to shared memory with no barrier between them.
    SharedRace,
    /// Conflicting accesses from two streams with no wait between them.
    StreamRace,
    /// Threads that wait for each other at different barriers or warp-wide operations.
    DivergentBarrier,
    /// A block that loops without end.
    Hang,
    /// A `trap` instruction.
    Trap,
    /// A failed `assert` in device code.
    Assertion,
    /// PTX that the interpreter cannot run.
    Unsupported,
    /// A driver call that breaks its contract.
    Misuse,
}

/// A mistake in a kernel or in the use of the driver.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The name of the kernel or of the driver function.
    pub operation: String,
    /// Where in a kernel it happened.
    pub site: Option<Site>,
    /// The address accessed, in the state space that `detail` names.
    pub address: Option<u64>,
    /// The circumstances, in words.
    pub detail: String,
}

/// A thread of a kernel, at an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// `blockIdx`.
    pub block: [u32; 3],
    /// `threadIdx`.
    pub thread: [u32; 3],
    /// The PTX text.
    pub instruction: String,
}

impl Fault {
    /// Boxed, so that results stay small on the interpreter's paths. Callers further out fill in
    /// the rest.
    #[cold]
    pub(crate) fn new(
        kind: FaultKind,
        address: Option<u64>,
        detail: impl Into<String>,
    ) -> Box<Self> {
        Box::new(Self {
            kind,
            operation: String::new(),
            site: None,
            address,
            detail: detail.into(),
        })
    }
}

pub(crate) type Checked<T = ()> = Result<T, Box<Fault>>;

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} in {}: {}", self.kind, self.operation, self.detail)?;
        if let Some(address) = self.address {
            write!(f, "; address {address:#x}")?;
        }
        if let Some(Site { block, thread, instruction }) = &self.site {
            write!(f, "; block {block:?}, thread {thread:?}, at `{instruction}`")?;
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}
