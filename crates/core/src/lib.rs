//! The traits, buffers, fields and memory pools of Provium, and its CPU backend.
//!
//! Programs usually depend on the `provium` crate, which re-exports all of this and picks a backend
//! at run time. Authors of a backend also need [`hal`].
//!
//! ```
//! use provium_core::{BabyBear, Backend, Cpu, MatrixMut, NttBackend, NttOptions, Stream};
//!
//! let cpu = Cpu::new()?;
//! let stream = cpu.stream();
//! let mut data = stream.upload(&[1, 2, 3, 4].map(BabyBear::new))?;
//! cpu.ntt(&stream, MatrixMut::column(&mut data), &NttOptions::new())?;
//! assert_eq!(stream.download(&data)?[0], BabyBear::new(10));
//! # Ok::<(), provium_core::Error>(())
//! ```

#![warn(clippy::missing_errors_doc)]

mod backend;
mod context;
mod cpu;
mod error;
mod event;
mod field;
mod global_trace;
mod hash;
mod memory;
mod merkle;
mod msm;
mod ntt;
mod pool;
mod reservation;
mod scan;
#[cfg(test)]
mod seeded;
mod septic;
mod sparse;
mod stark;
mod stream;
mod threads;
mod transpose;
mod vector;

pub use allocator_api2;
pub use ark_ec;
pub use backend::{Allocator, Backend};
pub use context::{AllocatorKind, Caches, Config, DeviceInfo, Peers, Sharing};
pub use cpu::{Cpu, CpuStream, Simd};
pub use error::{Error, ErrorKind, Result};
pub use event::{Completion, Event};
pub use field::{BabyBear, Bls12_381Fr, Bn254Fr, Goldilocks, KoalaBear, Monty31, NttField};
pub use hash::{ByteHashKind, Poseidon2, Poseidon2Backend, Poseidon2Field, ProofOfWork};
pub use memory::{
    Buffer, Element, HostAllocator, HostBuffer, Matrix, MatrixLayout, MatrixMut, Slice, SliceMut,
};
pub use merkle::{
    ByteHash, MerkleBackend, MerkleBuilder, MerkleHash, MerkleOpening, MerkleQuery, MerkleTree,
    Poseidon2Hash,
};
pub use msm::{
    BaseSlice, Bases, Bls12_381G1, Bls12_381G2, Bn254G1, Bn254G2, MsmBackend, MsmCurve, MsmOptions,
    PendingMsm,
};
pub use ntt::{NttBackend, NttOptions, Order};
pub use num_traits;
pub use pool::{LiveBlock, MemoryStats};
pub use scan::{Monoid, Prefix, Product, ScanBackend, Sum};
pub use septic::{Septic, SepticPoint};
pub use sparse::{SparseBackend, SparseMatrix};
pub use stream::{Stream, StreamRole};
pub use transpose::TransposeBackend;
pub use vector::{Operand, PermutationBackend, SortBackend, VectorBackend};

/// The parts from which a backend is built. Programs that only use a backend need none of them.
///
/// A backend implements the `run_*` method of each capability trait, which receives a checked job.
/// The work that a job can ask for never grows: a new operation comes with a new trait, or with a new
/// method that has a default. So a backend may match on these enums exhaustively.
pub mod hal {
    pub use crate::event::Signal;
    pub use crate::field::FieldKind;
    pub use crate::hash::{Grind, Poseidon2Job, Poseidon2Step};
    pub use crate::memory::{Access, BackendId, Block, Moment, Region, Release, Space, Timeline};
    pub use crate::merkle::{Absorb, Compress, Gather, MerkleJob, MerkleStep, Run};
    pub use crate::msm::MsmJob;
    pub use crate::ntt::{CheckedTransform, NttJob, Operation, Transform};
    pub use crate::pool::{HostSlabs, Pool, PoolConfig, SLAB_ALIGN, SlabSource};
    pub use crate::scan::ScanJob;
    pub use crate::stream::{ClearJob, CopyJob};
    pub use crate::transpose::TransposeJob;
    pub use crate::vector::{
        Cells, Formula, Join, PermutationJob, Reduction, SortJob, Term, VectorJob, VectorTask,
    };
}

/// For Provium's own crates, which require each other's exact version. None of this is a stable
/// interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::context::{Opened, Registry, Settings};
    pub use crate::cpu::wiped::Wiped;
    pub use crate::error::Bytes;
    pub use crate::field::{Extension, ExtensionField, StarkField};
    pub use crate::merkle::{AnyHash, AnyHashJob, cell_strides, tree_depth};
    pub use crate::msm::{
        Multiples, SharedScalars, SharedSort, Windows, WriteBases, first_off_curve, fit_chunk,
        is_on_curve,
    };
    pub use crate::pool::{DrySlabs, HostPool};
    pub use crate::sparse::{
        EncodedMatrix, RowBatch, SparseJob, SparseParts, SparseRun, SparseTerm,
    };
    pub use crate::stark::grind::{ByteGrindBackend, ByteGrindJob};
    pub use crate::stream::{ReadPiece, check_stream};
    pub use crate::threads::{alone, isolated};

    pub mod air {
        pub use crate::stark::air::*;
    }

    pub mod fri {
        pub use crate::stark::fri::*;
    }

    pub mod masks {
        pub use crate::stark::masks::*;
    }

    pub mod matrices {
        pub use crate::stark::matrices::*;
    }

    pub mod reservation {
        pub use crate::reservation::*;
    }

    pub mod strips {
        pub use crate::stark::strips::*;
    }

    pub mod global_trace {
        pub use crate::global_trace::*;
    }
}
