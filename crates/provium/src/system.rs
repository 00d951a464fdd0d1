//! What the machine has, with or without the feature `cuda`.

use crate::{DeviceInfo, Result};

/// The CUDA devices of this machine.
///
/// # Errors
///
/// [`Unavailable`](crate::ErrorKind::Unavailable), with the reason, if CUDA cannot be used.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    #[cfg(feature = "cuda")]
    return provium_cuda::devices();
    #[cfg(not(feature = "cuda"))]
    Err(not_compiled_in())
}

/// The major and minor CUDA version that the driver supports.
///
/// # Errors
///
/// [`Unavailable`](crate::ErrorKind::Unavailable), with the reason, if there is no driver to ask.
pub fn driver_version() -> Result<(u32, u32)> {
    #[cfg(feature = "cuda")]
    return provium_cuda::driver_version();
    #[cfg(not(feature = "cuda"))]
    Err(not_compiled_in())
}

/// Whether a handle, stream, buffer or event keeps the CUDA device `index` open in this process.
#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
pub fn is_device_open(index: usize) -> bool {
    #[cfg(feature = "cuda")]
    return provium_cuda::is_device_open(index);
    #[cfg(not(feature = "cuda"))]
    false
}

#[cfg(not(feature = "cuda"))]
pub(crate) fn not_compiled_in() -> crate::Error {
    let message = "CUDA is not compiled in: build with the Cargo feature `cuda`";
    crate::Error::new(crate::ErrorKind::Unavailable, message)
}
