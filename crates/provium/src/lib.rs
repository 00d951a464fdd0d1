//! Transforms, MSMs, Merkle trees and field vectors for zero-knowledge provers, on a GPU or the CPU.
//!
//! [`Device`] is the backend chosen at run time: CUDA if the feature `cuda` is on and a GPU works,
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

#![warn(clippy::missing_errors_doc)]

mod choice;
mod device;
mod pinned;
mod system;

pub use choice::BackendChoice;
pub use device::{Device, DeviceStream};
pub use pinned::PinnedAllocator;
#[doc(hidden)]
pub use provium_core::__private;
pub use provium_core::{
    Allocator, AllocatorKind, BabyBear, Backend, BaseSlice, Bases, Bls12_381Fr, Bls12_381G1,
    Bls12_381G2, Bn254Fr, Bn254G1, Bn254G2, Buffer, ByteHash, ByteHashKind, Caches, Completion,
    Config, Cpu, CpuStream, DeviceInfo, Element, Error, ErrorKind, Event, Goldilocks,
    HostAllocator, HostBuffer, KoalaBear, LiveBlock, Matrix, MatrixLayout, MatrixMut, MemoryStats,
    MerkleBackend, MerkleBuilder, MerkleHash, MerkleOpening, MerkleQuery, MerkleTree, Monoid,
    Monty31, MsmBackend, MsmCurve, MsmOptions, NttBackend, NttField, NttOptions, Operand, Order,
    Peers, PendingMsm, PermutationBackend, Poseidon2, Poseidon2Backend, Poseidon2Field,
    Poseidon2Hash, Prefix, Product, ProofOfWork, Result, ScanBackend, Septic, SepticPoint, Sharing,
    Simd, Slice, SliceMut, SortBackend, SparseBackend, SparseMatrix, Stream, StreamRole, Sum,
    TransposeBackend, VectorBackend, allocator_api2, ark_ec, hal, num_traits,
};
#[cfg(feature = "cuda")]
pub use provium_cuda as cuda;
pub use system::{devices, driver_version, is_device_open};

/// The traits, without their names, so that their methods can be called.
pub mod prelude {
    pub use provium_core::num_traits::{One as _, Zero as _};
    pub use provium_core::{
        Allocator as _, Backend as _, MerkleBackend as _, MsmBackend as _, NttBackend as _,
        NttField as _, PermutationBackend as _, Poseidon2Backend as _, ScanBackend as _,
        SortBackend as _, SparseBackend as _, Stream as _, TransposeBackend as _,
        VectorBackend as _,
    };
}
