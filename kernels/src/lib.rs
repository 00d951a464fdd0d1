//! The CUDA kernels of Provium, as fatbins, with their names and the layouts of their arguments.
//!
//! Each public module is a family of kernels. `declare.rs` says how one is declared.
//!
//! This crate serves `provium-cuda` alone, which depends on its exact version. Nothing here is a
//! stable interface.

pub mod air;
pub mod bit_reverse;
pub mod bytes;
pub mod copy_rows;
pub mod curve;
pub mod fri;
pub mod masks;
pub mod matrices;
pub mod merkle;
pub mod msm;
pub mod ntt;
pub mod scan;
pub mod sort;
pub mod sp1;
pub mod sparse;
pub mod transpose;
pub mod vector;

#[cfg(test)]
mod check;
mod declare;
mod fatbin;
mod name;

pub use fatbin::{ALL, ARCHS, Fatbin, TOOLKIT_VERSION};
pub use name::{KernelName, Launch, Symbol};

/// The shared memory that a block can have on every supported GPU. Compute capabilities 8.6, 8.9 and
/// 12.0 have no more. Only transforms, which plan by the GPU's own limit, may ask for more.
pub const LEAST_SHARED_BYTES: u32 = 99 << 10;

/// The shared memory that a warp needs for products on the tensor cores.
pub const TENSOR_WARP_BYTES: u32 = 5 * 512;

/// A divisor with the reciprocal that lets a kernel divide by multiplying.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Divisor {
    value: u32,
    reciprocal: u32,
}

impl Divisor {
    /// `value` must not be zero.
    pub fn new(value: u32) -> Self {
        Self { value, reciprocal: u32::MAX / value }
    }
}

/// The argument of a launch that serves a list of jobs, each with some of its blocks.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Jobs {
    /// The address of a `u32` for each job: the first of its blocks.
    pub starts: u64,
    /// The address of the jobs.
    pub jobs: u64,
    /// Their number, which is not zero.
    pub count: u32,
    /// The blocks of them all.
    pub blocks: u32,
}

declare::mirror! {
    struct Divisor { value, reciprocal }
    struct Jobs { starts, jobs, count, blocks }
}
