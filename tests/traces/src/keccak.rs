//! The trace of `p3_keccak_air::KeccakAir`.

use p3_keccak_air::{NUM_KECCAK_COLS, NUM_ROUNDS, RC};
use provium::cuda::Lent;
use provium::{DeviceStream, NttField, Result, Slice};
use provium_plonky3::Plonky3Field;

use crate::{Module, Trace};

/// `Job` in keccak.cu.
#[repr(C)]
struct Job {
    inputs: u64,
    round_constants: u64,
    trace: u64,
    count: u32,
    rows: u32,
}

/// Makes the traces of `p3_keccak_air::generate_trace_rows`.
#[derive(Debug)]
pub struct KeccakTraces(Module);

impl KeccakTraces {
    /// For work on `stream`, which must be a GPU's.
    pub fn new(stream: &DeviceStream) -> Result<Self> {
        Module::load(stream, include_bytes!(concat!(env!("OUT_DIR"), "/keccak.fatbin"))).map(Self)
    }

    /// Queues the trace of a permutation of each of `inputs`, which lie on the host or the GPU. Permutations of
    /// zero pad it to a power of two.
    pub fn generate<'a, F: Plonky3Field>(
        &self,
        inputs: impl Into<Slice<'a, [u64; 25]>>,
    ) -> Result<Trace<F::Native>> {
        let inputs = inputs.into();
        let rows = (inputs.len() * NUM_ROUNDS).next_power_of_two();
        // SAFETY: the kernel writes every cell, or the trace is dropped.
        let mut trace = unsafe { Trace::uninit(&self.0, rows, NUM_KECCAK_COLS) }?;
        let operands = [Lent::read(inputs), Lent::read(&RC), Lent::write(&mut trace.cells)];
        let count = inputs.len() as u32;
        let rows = rows as u32;
        let job = |[inputs, round_constants, trace]: [u64; 3]| Job {
            inputs,
            round_constants,
            trace,
            count,
            rows,
        };
        let kernel = format!("keccak_{}", F::Native::NAME);
        // SAFETY: the kernel of this field reads `count` inputs and 24 constants, and writes `rows` cells in
        // each of the AIR's columns.
        unsafe { self.0.launch(&kernel, [rows, 1], operands, job) }?;
        Ok(trace)
    }
}
