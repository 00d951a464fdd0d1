//! Moves a zero-knowledge prover to the GPU with one Cargo feature.
//!
//! [`Device`] is the backend chosen at run time: CUDA if the feature `cuda` is on and a card works,
//! and otherwise the CPU. Both give the same bits.
//!
//! ```
//! use provium::prelude::*;
//! use provium::{BabyBear, Device, Matrix, MatrixMut, NttOptions, Order};
//!
//! let device = Device::new()?;
//! println!("{}: {}", device.name(), device.reason());
//! let stream = device.stream();
//!
//! let trace = stream.upload(&[BabyBear::new(7); 8 * 3])?;
//! let mut extended = stream.zeros(16 * 3)?;
//! let options = NttOptions::new().shift(BabyBear::COSET_SHIFT).output_order(Order::BitReversed);
//! let (input, output) = (Matrix::row_major(&trace, 8, 3)?, MatrixMut::row_major(&mut extended, 16, 3)?);
//! device.lde(&stream, input, output, &options)?;
//! assert_eq!(stream.download(&extended)?, [BabyBear::new(7); 16 * 3]);
//! # Ok::<(), provium::Error>(())
//! ```

mod choice;
mod device;
mod pinned;
mod system;

pub use choice::BackendChoice;
pub use device::{Device, DeviceStream};
pub use pinned::PinnedAllocator;
pub use provium_core::*;
#[cfg(feature = "cuda")]
pub use provium_cuda as cuda;
pub use system::{devices, driver_version, is_device_open};

/// The traits, without their names, so that their methods can be called.
pub mod prelude {
    pub use provium_core::{
        Allocator as _, Backend as _, MerkleBackend as _, MsmBackend as _, NttBackend as _,
        NttField as _, PermutationBackend as _, Poseidon2Backend as _, ScanBackend as _,
        SortBackend as _, SparseBackend as _, Stream as _, TransposeBackend as _,
        VectorBackend as _,
    };
}
