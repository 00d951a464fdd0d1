//! `CUresult` codes.

use crate::{Fault, FaultKind};

pub const SUCCESS: u32 = 0;
pub const INVALID_VALUE: u32 = 1;
pub const OUT_OF_MEMORY: u32 = 2;
pub const NOT_INITIALIZED: u32 = 3;
pub const NO_DEVICE: u32 = 100;
pub const INVALID_DEVICE: u32 = 101;
pub const INVALID_IMAGE: u32 = 200;
pub const INVALID_CONTEXT: u32 = 201;
pub const UNSUPPORTED_LIMIT: u32 = 215;
pub const PEER_ACCESS_UNSUPPORTED: u32 = 217;
pub const INVALID_PTX: u32 = 218;
pub const UNSUPPORTED_PTX_VERSION: u32 = 222;
pub const INVALID_HANDLE: u32 = 400;
pub const NOT_FOUND: u32 = 500;
pub const NOT_READY: u32 = 600;
pub const ILLEGAL_ADDRESS: u32 = 700;
pub const LAUNCH_TIMEOUT: u32 = 702;
pub const PEER_ACCESS_ALREADY_ENABLED: u32 = 704;
pub const PEER_ACCESS_NOT_ENABLED: u32 = 705;
pub const CONTEXT_IS_DESTROYED: u32 = 709;
pub const ASSERT: u32 = 710;
pub const HOST_MEMORY_ALREADY_REGISTERED: u32 = 712;
pub const HOST_MEMORY_NOT_REGISTERED: u32 = 713;
pub const MISALIGNED_ADDRESS: u32 = 716;
pub const LAUNCH_FAILED: u32 = 719;
pub const UNKNOWN: u32 = 999;

pub type Status<T = ()> = Result<T, Error>;

pub struct Error {
    pub code: u32,
    /// Present if no correct program gets this answer.
    pub fault: Option<Box<Fault>>,
}

/// An answer that a correct program may get.
impl From<u32> for Error {
    fn from(code: u32) -> Self {
        Self { code, fault: None }
    }
}

/// An answer to a call that breaks its contract.
pub fn misuse(code: u32, detail: impl Into<String>) -> Error {
    Error { code, fault: Some(Fault::new(FaultKind::Misuse, None, detail)) }
}

pub fn invalid(detail: impl Into<String>) -> Error {
    misuse(INVALID_VALUE, detail)
}

/// Refuses an argument unless `valid`.
pub fn require(valid: bool, otherwise: &str) -> Status {
    if valid { Ok(()) } else { Err(invalid(otherwise)) }
}

pub fn unknown_handle(what: &str) -> Error {
    misuse(INVALID_HANDLE, format!("the {what} does not exist or was destroyed"))
}

/// The error that a context keeps after a fault in its work.
pub fn sticky_code(kind: FaultKind) -> u32 {
    match kind {
        FaultKind::OutOfBounds => ILLEGAL_ADDRESS,
        FaultKind::Misaligned => MISALIGNED_ADDRESS,
        FaultKind::Hang => LAUNCH_TIMEOUT,
        FaultKind::Assertion => ASSERT,
        _ => LAUNCH_FAILED,
    }
}
