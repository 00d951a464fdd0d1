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
//! cpu.ntt(&stream, MatrixMut::column_major(&mut data, 4, 1)?, &NttOptions::new())?;
//! assert_eq!(stream.download(&data)?[0], BabyBear::new(10));
//! # Ok::<(), provium_core::Error>(())
//! ```

mod air;
mod backend;
mod context;
mod cpu;
mod error;
mod event;
mod field;
mod fri;
mod global_trace;
mod memory;
mod merkle;
mod msm;
mod ntt;
mod pool;
mod scan;
#[cfg(test)]
mod seeded;
mod septic;
mod sparse;
mod stream;
mod transpose;
mod vector;

pub use allocator_api2;
pub use ark_ec;
pub use backend::{Allocator, Backend};
pub use context::{AllocatorKind, Caches, Config, DeviceInfo, Peers, Sharing, parse_bytes};
pub use cpu::{Cpu, CpuAllocator, CpuStream, Simd};
pub use error::{Error, ErrorKind, Result};
pub use event::{Completion, Event};
pub use field::{BabyBear, Bls12_381Fr, Bn254Fr, Goldilocks, KoalaBear, Monty31, NttField};
pub use memory::{
    Block, Buffer, Element, HostAllocator, HostBuffer, Layout, Matrix, MatrixMut, Slice, SliceMut,
};
pub use merkle::{
    MerkleBackend, MerkleBuilder, MerkleHash, MerkleOpening, MerkleQuery, MerkleTree, Poseidon2,
    Poseidon2Backend, Poseidon2Field, Poseidon2Hash, ProofOfWork,
};
pub use msm::{
    BaseSlice, Bases, Bls12_381G1, Bls12_381G2, Bn254G1, Bn254G2, MsmBackend, MsmCurve, MsmOptions,
    PendingMsm,
};
pub use ntt::{NttBackend, NttOptions, Order};
pub use pool::{LiveBlock, MemoryStats};
pub use scan::{Monoid, Prefix, Product, ScanBackend, Sum};
pub use septic::{Septic, SepticPoint};
pub use sparse::{SparseBackend, SparseMatrix};
pub use stream::{Stream, StreamRole};
pub use transpose::TransposeBackend;
pub use vector::{Operand, PermutationBackend, SortBackend, VectorBackend};

/// The parts from which a backend is built. Programs that only use a backend need none of them.
pub mod hal {
    pub use crate::context::{Opened, Registry, Settings};
    pub use crate::error::Bytes;
    pub use crate::event::Signal;
    pub use crate::field::FieldKind;
    pub use crate::memory::{Access, BackendId, Moment, Region, Release, Space, Timeline};
    pub use crate::merkle::{
        Absorb, Compress, Gather, Grind, MerkleJob, MerkleStep, Poseidon2Job, Poseidon2Step, Run,
        cell_strides, tree_depth,
    };
    pub use crate::msm::{MsmJob, Multiples, Windows, fit_chunk};
    pub use crate::ntt::{Checked, NttJob, Operation, Transform};
    pub use crate::pool::{
        HostPool, HostSlabs, ImaginarySlabs, Pool, PoolConfig, SLAB_ALIGN, SlabSource,
    };
    pub use crate::scan::ScanJob;
    pub use crate::sparse::{SparseJob, SparseParts, SparseRun, SparseTerm};
    pub use crate::stream::{CopyJob, check_stream};
    pub use crate::transpose::TransposeJob;
    pub use crate::vector::{
        Cells, Formula, Join, PermutationJob, Reduction, SortJob, Term, VectorJob, VectorTask,
    };

    // These serve Provium's own adapters, and are no stable interface.
    #[doc(hidden)]
    pub mod air {
        pub use crate::air::*;
    }

    #[doc(hidden)]
    pub mod fri {
        pub use crate::fri::*;
    }

    #[doc(hidden)]
    pub mod global_trace {
        pub use crate::global_trace::*;
    }
}
