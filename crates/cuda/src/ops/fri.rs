//! The steps of a FRI opening on the GPU. `kernels/cuda/fri/steps.cuh` describes the method.
//!
//! A vector starts a whole number of elements into a block, so it is aligned for the widest loads that
//! divide an element.

use provium_core::__private::ExtensionField;
use provium_core::__private::fri::{
    BarycentricSums, DeepQuotient, Fold, FriBackend, FriJob, FriStep, InvertDifferences, NAME,
};
use provium_core::hal::Region;
use provium_core::{Error, Matrix, MatrixLayout, NttField, Poseidon2Field, Result, SliceMut};
use provium_kernels::KernelName;
use provium_kernels::fri::{self as kernel, Coefficients, Columns, THREADS};

use super::call::{Call, is_on_host};
use super::fields;
use crate::kernels::Grid;
use crate::{Cuda, CudaStream};

/// The blocks that keep an SM busy with barycentric sums, in several waves.
const BARYCENTRIC_BLOCKS: u32 = 24;

/// A warp with fewer rows than this spends most of its time on adding up its lanes.
const MIN_CHUNK_ROWS: usize = 512;

#[doc(hidden)]
impl<E: ExtensionField> FriBackend<E> for Cuda {
    fn run_fri(&self, stream: &CudaStream, job: FriJob<'_, E>) -> Result<()> {
        let call = Call::new(NAME, self, stream)?;
        let step = job.into_parts(call.owners())?;
        let operands = step.regions();
        if operands.iter().copied().any(is_on_host) {
            return Err(not_resident());
        }
        match step {
            FriStep::InvertDifferences(step) => invert_differences(call, step, &operands),
            FriStep::BarycentricSums(step) => barycentric_sums(call, step, operands),
            FriStep::DeepQuotient(step) => deep_quotient(call, step, &operands),
            FriStep::Fold(step) => fold(call, step, &operands),
        }
    }
}

fn invert_differences<E: ExtensionField>(
    call: Call<'_>,
    InvertDifferences { point, output }: InvertDifferences<'_, E>,
    operands: &[Region<'_>],
) -> Result<()> {
    let argument = kernel::InvertDifferences {
        point: coefficients(point),
        output: output.region().address(),
        shift: E::Base::COSET_SHIFT.canonical_word(),
        root: root::<E::Base>(output.len()).canonical_word(),
        log_len: output.len().ilog2().into(),
    };
    let name = fields::of_extension::<E, _>(kernel::INVERT_DIFFERENCES);
    // SAFETY: the output has an element for each thread that writes.
    unsafe { launch(call, name, output.len(), operands, &argument) }
}

fn barycentric_sums<'a, E: ExtensionField>(
    call: Call<'_>,
    BarycentricSums { matrix, rows, weights, output }: BarycentricSums<'a, E>,
    operands: Vec<Region<'a>>,
) -> Result<()> {
    let groups =
        matrix.columns().div_ceil(kernel::columns_per_warp(E::DEGREE, size_of::<E::Base>()));
    let warps = call.busy_blocks(BARYCENTRIC_BLOCKS) * THREADS as usize / 32;
    let chunks = 1 << (warps / groups).min(rows / MIN_CHUNK_ROWS).max(1).ilog2();
    // SAFETY: the first kernel writes what the second reads.
    let mut partials =
        unsafe { call.scratch::<E>(output.len() * chunks, "partial sums", &operands) }?;
    let partials = SliceMut::from(&mut partials).region();
    let argument = kernel::Barycentric {
        matrix: columns_of(matrix)?,
        inverses: weights.map(|point| point.inverses.region().address()),
        offsets: weights.map(|point| coefficients(point.offset)),
        partials: partials.address(),
        output: output.region().address(),
        chunk_rows: (rows / chunks) as u64,
        chunks: chunks as u64,
    };
    let stages = [(kernel::BARYCENTRIC, groups * chunks), (kernel::TOTAL, output.len())];
    call.queue(&[&operands[..], &[partials]].concat(), &|launcher| {
        stages.into_iter().try_for_each(|(name, warps)| {
            let grid = Grid::covering(32 * warps, THREADS);
            // SAFETY: the job's operands and the scratch have the lengths that the kernels use.
            unsafe { launcher.launch(fields::of_extension::<E, _>(name), grid, &argument) }
        })
    })
}

fn deep_quotient<E: ExtensionField>(
    call: Call<'_>,
    DeepQuotient { matrix, alpha_powers, terms, output }: DeepQuotient<'_, E>,
    operands: &[Region<'_>],
) -> Result<()> {
    let both = [terms[0], terms[terms.len() - 1]];
    let argument = kernel::DeepQuotient {
        matrix: columns_of(matrix)?,
        inverses: both.map(|term| term.inverses.region().address()),
        scales: both.map(|term| coefficients(term.scale)),
        values: both.map(|term| coefficients(term.value)),
        alpha_powers: alpha_powers.region().address(),
        output: output.region().address(),
        points: terms.len() as u64,
    };
    let name = fields::of_extension::<E, _>(kernel::DEEP_QUOTIENT);
    // SAFETY: the job's operands have the lengths that the kernel uses.
    unsafe { launch(call, name, matrix.rows(), operands, &argument) }
}

fn fold<E: ExtensionField>(
    call: Call<'_>,
    Fold { input, beta, addend, output }: Fold<'_, E>,
    operands: &[Region<'_>],
) -> Result<()> {
    let argument = kernel::Fold {
        beta: coefficients(beta),
        addend_factor: coefficients(addend.map_or(E::zero(), |(_, factor)| factor)),
        input: input.region().address(),
        addend: addend.map_or(0, |(codeword, _)| codeword.region().address()),
        output: output.region().address(),
        root: root::<E::Base>(input.len()).power(input.len() as u64 - 1).canonical_word(),
        log_len: output.len().ilog2().into(),
    };
    let name = fields::of_extension::<E, _>(kernel::FOLD);
    // SAFETY: the job's operands have the lengths that the kernel uses.
    unsafe { launch(call, name, output.len(), operands, &argument) }
}

fn coefficients<E: ExtensionField>(element: E) -> Coefficients {
    const { assert!(size_of::<E>() <= size_of::<Coefficients>()) };
    let mut words = Coefficients::default();
    for (index, coefficient) in element.coefficients().iter().enumerate() {
        let offset = index * size_of::<E::Base>();
        words[offset / 8] |= coefficient.canonical_word() << (offset % 8 * 8);
    }
    words
}

fn columns_of<F: NttField>(matrix: Matrix<'_, F>) -> Result<Columns> {
    if matrix.layout() != MatrixLayout::ColumnMajor {
        return Err(not_resident());
    }
    let address = matrix.into_slice().region().address();
    Ok(Columns { address, rows: matrix.rows() as u64, count: matrix.columns() as u64 })
}

fn not_resident() -> Error {
    Error::invalid(format!("{NAME}: the operands must be column-major, on the device"))
}

/// The generator of the subgroup of `len` elements.
fn root<F: NttField>(len: usize) -> F {
    F::root_of_unity(len.ilog2()).expect("the job's length is a subgroup's")
}

/// Queues a step that is one kernel, with a thread for each of `len` outputs.
///
/// # Safety
///
/// `argument` must make the kernel touch only `operands`, each in the way that it allows.
unsafe fn launch<A>(
    call: Call<'_>,
    name: KernelName<A>,
    len: usize,
    operands: &[Region<'_>],
    argument: &A,
) -> Result<()> {
    let grid = Grid::covering(len, THREADS);
    // SAFETY: the caller's promise.
    call.queue(operands, &|launcher| unsafe { launcher.launch(name, grid, argument) })
}
