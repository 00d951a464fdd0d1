//! The driver's result codes, and the errors that they become.

use provium_core::{Error, ErrorKind};
use provium_kernels::{ARCHS, TOOLKIT_VERSION};

pub(super) const INVALID_VALUE: u32 = 1;
pub(super) const NEEDS_NEWER_DRIVER: u32 = 36;
pub(super) const NO_DEVICE: u32 = 100;
pub(super) const UNKNOWN: u32 = 999;
pub(super) const INVALID_CONTEXT: u32 = 201;
pub(super) const CONTEXT_IS_DESTROYED: u32 = 709;

/// A driver call that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Failure {
    pub call: &'static str,
    pub code: u32,
}

impl Failure {
    pub const OUT_OF_MEMORY: u32 = 2;
    pub const NOT_READY: u32 = 600;
    pub const PEER_ALREADY_ENABLED: u32 = 704;
    pub const TOO_MANY_PEERS: u32 = 711;

    /// These two are found without the driver's help, and have no code of its own.
    pub const FORKED: Self = Self { call: "fork", code: u32::MAX };
    pub const RESET: Self = Self { call: "reset", code: u32::MAX };

    /// Whether the context is unusable afterwards, as the driver documents.
    pub fn is_sticky(self) -> bool {
        self.code == u32::MAX
            || matches!(
                self.code,
                4 | 214 | 220 | 226 | 700 | 702 | 709 | 710 | 714..=719 | 721 | 810 | 911
            )
    }

    /// The kind of error, and what the code means and what to do about it.
    fn explain(self) -> (ErrorKind, String) {
        use ErrorKind::{DeviceLost, Driver, OutOfMemory, Unavailable, Unsupported};
        let versions = || {
            let driver = super::driver_version();
            let driver = driver.map_or("an unknown version".into(), |(x, y)| format!("{x}.{y}"));
            let (major, minor) = TOOLKIT_VERSION;
            format!(
                "the kernels were built with CUDA {major}.{minor} for {ARCHS:?}, and the driver \
                 supports CUDA {driver}"
            )
        };
        let (kind, text) = match self.code {
            200 | 209 | 218 | 221 | 222 | 223 | NEEDS_NEWER_DRIVER => {
                let cause = match self.code {
                    222 => "unsupported PTX version: the kernels are newer than the driver",
                    209 => "no kernel was built for this GPU",
                    221 | 223 => {
                        "this GPU needs the driver's PTX compiler, which is missing or off"
                    }
                    NEEDS_NEWER_DRIVER => "the driver is too old for this call",
                    _ => "the driver refuses the kernels",
                };
                let remedy = "update the driver, or rebuild with a toolkit that is no newer than it \
                              and with this GPU in PROVIUM_CUDA_ARCHS";
                return (Unavailable, format!("{cause}; {}; {remedy}", versions()));
            }
            Self::OUT_OF_MEMORY => (OutOfMemory, "the driver is out of memory"),
            3 => (Unavailable, "the driver could not be initialised; does nvidia-smi work?"),
            4 => (DeviceLost, "the driver is shutting down"),
            34 => (Unavailable, "libcuda.so.1 is the toolkit's stub; take it off LD_LIBRARY_PATH"),
            46 => (
                Unavailable,
                "the device is unavailable: it is busy, or its compute mode gives it to another \
                 process or to none; see nvidia-smi",
            ),
            NO_DEVICE => (Unavailable, "there is no CUDA device; is CUDA_VISIBLE_DEVICES set?"),
            101 | 102 => (Unavailable, "the device does not exist or is not licensed"),
            802 => (Unavailable, "the system is not ready; is NVIDIA's fabric manager running?"),
            803 => (
                Unavailable,
                "the driver's library and its kernel module do not match; reboot after a driver \
                 update, or remove an old compatibility library",
            ),
            804 => {
                (Unavailable, "this GPU cannot use the forward-compatibility library; remove it")
            }
            805..=809 => (Unavailable, "the MPS server is unreachable or full"),
            214 | 220 | 226 => {
                (DeviceLost, "an uncorrectable hardware error; see the kernel's log")
            }
            700 | 716 | 717 => (DeviceLost, "a kernel used an illegal address"),
            702 => (DeviceLost, "a kernel ran into the display's time limit"),
            _ if self.is_sticky() => (DeviceLost, "a kernel faulted, or the context was destroyed"),
            INVALID_VALUE => (Driver, "the driver refuses an argument"),
            201 | 400 => (Driver, "the driver refuses a context or handle"),
            217 => (Unsupported, "the devices cannot be peers"),
            304 => (Driver, "the operating system refused; check the limit on locked memory"),
            701 => (Unsupported, "the GPU lacks the registers or shared memory for a kernel"),
            215 | 800 | 801 => (Unsupported, "this GPU or system does not support the call"),
            UNKNOWN => (Driver, "the driver gives no cause; see the kernel's log"),
            _ => (Driver, "Provium has no text for it; see CUresult in NVIDIA's driver manual"),
        };
        (kind, text.into())
    }

    fn with_kind(self, operation: &str, kind: impl FnOnce(ErrorKind) -> ErrorKind) -> Error {
        let (own_kind, text) = self.explain();
        let cause = match self {
            Self::FORKED => "this process is a fork of one that had started CUDA, which does not \
                             survive that; fork before the first use, or start a new process"
                .into(),
            Self::RESET => "another library in this process has reset the GPU".into(),
            Self { call, code } => format!("{call} failed with CUDA error {code}: {text}"),
        };
        Error::new(kind(own_kind), format!("{operation}: {cause}"))
    }

    /// The error of an operation on an open device.
    pub fn during(self, operation: &str) -> Error {
        self.with_kind(operation, |kind| kind)
    }

    /// The error of a driver that does not start or cannot describe its devices.
    pub fn unavailable(self) -> Error {
        self.with_kind("CUDA is unavailable", |_| ErrorKind::Unavailable)
    }

    /// The error that every later call on the device will return.
    pub fn lost(self, operation: &str) -> Error {
        // After a sticky failure, the driver's manual promises nothing for the rest of the process.
        let remedy = match self.is_sticky() {
            _ if self == Self::RESET => "must be opened again",
            _ if self == Self::FORKED => "this process cannot open it again",
            true => "the process may have to be restarted",
            false => "must be closed and opened again",
        };
        let operation = format!("the device is lost, and {remedy}: {operation}");
        self.with_kind(&operation, |_| ErrorKind::DeviceLost)
    }
}
