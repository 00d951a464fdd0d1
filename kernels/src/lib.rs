//! The CUDA kernels of Provium, as fatbins, and the layouts of their arguments.
//!
//! This crate serves `provium-cuda` alone, which depends on its exact version. Nothing here is a
//! stable interface.

pub mod air;
pub mod bit_reverse;
pub mod curve;
pub mod fri;
pub mod merkle;
pub mod msm;
pub mod ntt;
pub mod scan;
pub mod sp1;
pub mod sparse;
pub mod transpose;
pub mod vector;

/// The shared memory that a block can have on every supported GPU. Compute capabilities 8.6, 8.9 and
/// 12.0 have no more. Only transforms, which plan by the GPU's own limit, may ask for more.
pub const LEAST_SHARED_BYTES: u32 = 99 << 10;

/// The compiled kernels of one family and field.
#[derive(Clone, Copy)]
pub struct Fatbin {
    /// The source's folder and file, such as `ntt_babybear`.
    pub name: &'static str,
    /// What nvcc wrote.
    pub bytes: &'static [u8],
}

impl std::fmt::Debug for Fatbin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Fatbin({}, {} bytes)", self.name, self.bytes.len())
    }
}

include!(concat!(env!("OUT_DIR"), "/fatbins.rs"));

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
