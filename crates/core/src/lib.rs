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
pub use ntt::{NttBackend, NttOptions, Order};
pub use pool::{LiveBlock, MemoryStats};
pub use scan::{Monoid, Prefix, Product, ScanBackend, Sum};
pub use septic::{Septic, SepticPoint};
pub use stream::{Stream, StreamRole};
pub use transpose::TransposeBackend;
#[allow(unused_imports)]
pub use {air::api::*, fri::api::*, merkle::api::*, msm::api::*, sparse::api::*, vector::api::*};

/// The parts from which a backend is built. Programs that only use a backend need none of them.
pub mod hal {
    pub use crate::context::{Opened, Registry, Settings};
    pub use crate::error::Bytes;
    pub use crate::event::Signal;
    pub use crate::field::FieldKind;
    pub use crate::memory::{Access, BackendId, Moment, Region, Release, Space, Timeline};
    pub use crate::ntt::{Checked, NttJob, Operation, Transform};
    pub use crate::pool::{
        HostPool, HostSlabs, ImaginarySlabs, Pool, PoolConfig, SLAB_ALIGN, SlabSource,
    };
    pub use crate::scan::ScanJob;
    pub use crate::stream::{CopyJob, check_stream};
    pub use crate::transpose::TransposeJob;
    #[allow(unused_imports)]
    pub use crate::{
        air::hal::*, fri::hal::*, merkle::hal::*, msm::hal::*, sparse::hal::*, vector::hal::*,
    };

    #[doc(hidden)]
    pub mod global_trace {
        pub use crate::global_trace::*;
    }
}
