//! The CUDA backend of Provium. Programs usually reach it through the `provium` crate's feature
//! `cuda`.
//!
//! The driver is loaded when a device is first asked for, so a program that contains this crate
//! starts on a machine without one.
//!
//! [`CudaStream::lend`] runs kernels of your own on Provium's buffers, and [`CudaStream::import`] makes a buffer of
//! another library's memory. The build script of a crate that depends on this one directly is given:
//!
//! | Variable | Value |
//! |---|---|
//! | `DEP_PROVIUM_CUDA_INCLUDE` | The folder that has `provium/fields.cuh` |
//! | `DEP_PROVIUM_CUDA_NVCC` | The compiler of Provium's kernels |
//! | `DEP_PROVIUM_CUDA_ARCHS` | Their architectures, oldest first, such as `80,90` |

#![warn(clippy::missing_errors_doc)]

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!(
    "Provium's CUDA backend needs Linux on x86-64 or AArch64; turn the feature `cuda` off"
);

mod backend;
mod context;
mod driver;
mod gpu;
mod handle;
mod kernels;
mod l2;
mod limits;
mod memory;
mod methods;
mod ops;
mod peers;
mod pinned;
mod plans;
mod queues;
mod reserve;
mod scope;
mod stream;
mod tables;

pub use driver::{devices, driver_version};
pub use handle::{Cuda, is_device_open};
pub use ops::Lent;
pub use stream::CudaStream;

/// For Provium's own crates and tests. None of this is a stable interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::driver::install_driver;
    pub use crate::l2::L2Window;
    pub use crate::limits::Limits;
    pub use crate::methods::Methods;
    pub use crate::pinned::PinnedSlabs;
}
