//! The trace of `p3_poseidon2_air::VectorizedPoseidon2Air`.

use p3_field::PrimeCharacteristicRing;
use p3_koala_bear::{GenericPoseidon2LinearLayersKoalaBear as Layers, KoalaBear as F};
use p3_poseidon2::GenericPoseidon2LinearLayers;
use p3_poseidon2_air::RoundConstants;
use provium::cuda::Lent;
use provium::{Buffer, DeviceStream, Error, KoalaBear, Result, Slice, Stream};
use provium_plonky3::Plonky3Field;

use crate::{Module, Trace};

const WIDTH: usize = 16;

/// A grid has no more rows of blocks.
const MAX_VECTOR_LEN: usize = 65_535;

/// `Job` in poseidon2.cu.
#[repr(C)]
struct Job {
    inputs: u64,
    constants: u64,
    trace: u64,
    rows: u32,
    half_full_rounds: u32,
    partial_rounds: u32,
}

/// Makes the traces of `p3_poseidon2_air::generate_vectorized_trace_rows` over KoalaBear, with width 16 and the
/// S-box x^3 without registers.
#[derive(Debug)]
pub struct Poseidon2Traces {
    module: Module,
    constants: Buffer<KoalaBear>,
    half_full_rounds: usize,
    partial_rounds: usize,
}

impl Poseidon2Traces {
    /// For work on `stream`, which must be a GPU's.
    pub fn new<const HALF_FULL_ROUNDS: usize, const PARTIAL_ROUNDS: usize>(
        stream: &DeviceStream,
        rounds: &RoundConstants<F, WIDTH, HALF_FULL_ROUNDS, PARTIAL_ROUNDS>,
    ) -> Result<Self> {
        let constants = [
            &std::array::from_fn::<_, WIDTH, _>(internal_diagonal),
            rounds.beginning_full_round_constants().as_flattened(),
            rounds.partial_round_constants(),
            rounds.ending_full_round_constants().as_flattened(),
        ];
        let fatbin = include_bytes!(concat!(env!("OUT_DIR"), "/poseidon2.fatbin"));
        Ok(Self {
            module: Module::load(stream, fatbin)?,
            constants: stream.upload(F::as_native(&constants.concat()))?,
            half_full_rounds: HALF_FULL_ROUNDS,
            partial_rounds: PARTIAL_ROUNDS,
        })
    }

    /// Queues the trace that has `vector_len` permutations in a row. `inputs` has 16 elements for each, and lies on
    /// the host or the GPU.
    pub fn generate<'a>(
        &self,
        inputs: impl Into<Slice<'a, KoalaBear>>,
        vector_len: usize,
    ) -> Result<Trace<KoalaBear>> {
        let inputs = inputs.into();
        let rows =
            (1..=MAX_VECTOR_LEN).contains(&vector_len).then(|| inputs.len() / WIDTH / vector_len);
        let fits =
            |&rows: &usize| rows.is_power_of_two() && rows * vector_len * WIDTH == inputs.len();
        let Some(rows) = rows.filter(fits) else {
            return Err(Error::invalid(format!(
                "{} elements are not a power of two of rows, each with {vector_len} states of \
                 {WIDTH}; a row has 1 to {MAX_VECTOR_LEN} states",
                inputs.len()
            )));
        };
        let columns = vector_len * (WIDTH * (1 + 2 * self.half_full_rounds) + self.partial_rounds);
        // SAFETY: the kernel writes every cell, or the trace is dropped.
        let mut trace = unsafe { Trace::uninit(&self.module, rows, columns) }?;
        let operands =
            [Lent::read(inputs), Lent::read(&self.constants), Lent::write(&mut trace.cells)];
        let job = |[inputs, constants, trace]: [u64; 3]| Job {
            inputs,
            constants,
            trace,
            rows: rows as u32,
            half_full_rounds: self.half_full_rounds as u32,
            partial_rounds: self.partial_rounds as u32,
        };
        // SAFETY: the kernel reads a state for each row and each row of the grid, and the constants of these
        // rounds. It writes `rows` cells in each of `columns` columns.
        unsafe {
            self.module.launch("poseidon2", [rows as u32, vector_len as u32], operands, job)
        }?;
        Ok(trace)
    }
}

/// The internal layer's matrix is all ones, plus this on its diagonal.
fn internal_diagonal(index: usize) -> F {
    let mut unit: [F; WIDTH] = std::array::from_fn(|other| F::from_bool(other == index));
    Layers::internal_linear_layer(&mut unit);
    unit[index] - F::ONE
}
