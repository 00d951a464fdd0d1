//! The steps of a FRI opening on the GPU. `kernels/cuda/fri` describes the method.

use provium_core::__private::fri::{Job, Scalar, Strip, Term};
use provium_core::hal::{Region, Space};
use provium_core::{Error, Matrix, MatrixLayout, Poseidon2Field, Result, Slice, SliceMut, Stream};
use provium_kernels::KernelName;
use provium_kernels::fri::{self as kernel, Columns, Evaluate, Fold, Invert, Reduce, THREADS};

use super::call::Call;
use super::fields;
use crate::CudaStream;
use crate::kernels::Grid;
use crate::queues::Rows;

const ELEMENT_BYTES: usize = 16;

/// The blocks that keep an SM busy with evaluations, in several waves.
const EVALUATING_BLOCKS: u32 = 24;

/// A warp with fewer rows than this spends most of its time on adding up its lanes.
const MIN_CHUNK_ROWS: usize = 512;

impl CudaStream {
    /// For `provium-plonky3`: checks and queues a step.
    ///
    /// # Errors
    ///
    /// An operand is not this device's or does not fit the step, memory ran out, or the device failed.
    #[doc(hidden)]
    pub fn run_fri<F: Poseidon2Field>(&self, job: Job<'_, F>) -> Result<()> {
        let call = Call::new("fri", self.backend(), self)?;
        match job {
            Job::Upload { strips, queued } => upload_strips(call, strips, queued),
            Job::Invert { point, output } => invert(call, point, output),
            Job::Evaluate { matrix, rows, weights, output } => {
                evaluate(call, matrix, rows, weights, output)
            }
            Job::Reduce { matrix, powers, terms, output } => {
                reduce(call, matrix, powers, terms, output)
            }
            Job::Fold { input, beta, addend, output } => fold(call, input, beta, addend, output),
        }
    }
}

fn upload_strips<F: Poseidon2Field>(
    call: Call<'_>,
    strips: Vec<Strip<'_, F>>,
    queued: &mut dyn FnMut(usize, SliceMut<'_, F>) -> Result<()>,
) -> Result<()> {
    let (mut copies, mut targets) = (Vec::new(), Vec::new());
    for Strip { source, columns, target } in strips {
        let is_within = columns.start < columns.end && columns.end <= source.columns();
        require(is_within && source.layout() == MatrixLayout::RowMajor)?;
        let bytes = source.into_slice().into_bytes();
        require(bytes.region().space() == Space::Host)?;
        let rows = Rows {
            bytes: bytes.into_host()?,
            stride: source.columns() * size_of::<F>(),
            start: columns.start * size_of::<F>(),
            width: columns.len() * size_of::<F>(),
        };
        resident(call, target.region(), rows.len())?;
        copies.push((rows, target.region()));
        targets.push(target);
    }
    // Whole matrices go faster as ordinary copies.
    if copies.iter().all(|(rows, _)| rows.width == rows.stride) {
        for (index, ((rows, _), mut target)) in copies.iter().zip(targets).enumerate() {
            call.stream.copy(rows.bytes, target.reborrow().into_bytes().slice(..rows.len())?)?;
            queued(index, target)?;
        }
        return Ok(());
    }
    let mut queued = |index: usize| queued(index, targets[index].reborrow());
    let Some((gpu, queue)) = call.stream.live() else {
        return (0..copies.len()).try_for_each(queued);
    };
    // SAFETY: the targets are the device's, large enough, and exclusively borrowed. Each is lent
    // out only after its copy has been queued.
    unsafe { gpu.staging.upload_rows(queue, &copies, &mut queued) }
}

fn invert<F: Poseidon2Field>(call: Call<'_>, point: Scalar, output: SliceMut<'_, F>) -> Result<()> {
    let (output, len) = (output.region(), output.region().bytes() / ELEMENT_BYTES);
    let argument = Invert {
        point: point.0,
        output: vector(call, output, len)?,
        shift: F::COSET_SHIFT.canonical_word(),
        root: root::<F>(len)?.canonical_word(),
        log_len: len.ilog2().into(),
    };
    // SAFETY: the output has an element for each thread that writes.
    unsafe { launch(call, kernel::INVERT.of(fields::name::<F>()), len, &[output], &argument) }
}

fn evaluate<F: Poseidon2Field>(
    call: Call<'_>,
    matrix: Matrix<'_, F>,
    rows: usize,
    weights: [(Slice<'_, F>, Scalar); 2],
    output: SliceMut<'_, F>,
) -> Result<()> {
    let (columns, count) = (columns_of(call, matrix)?, matrix.columns());
    require(rows.is_power_of_two() && rows <= matrix.rows() && rows <= 1 << 31)?;
    let groups = count.div_ceil(ELEMENT_BYTES / size_of::<F>());
    let warps = call.busy_blocks(EVALUATING_BLOCKS) * THREADS as usize / 32;
    let chunks = 1 << (warps / groups).min(rows / MIN_CHUNK_ROWS).max(1).ilog2();
    let [first, second] = weights.map(|(inverses, _)| inverses.region());
    let inputs = [matrix.into_slice().region(), first, second];
    // SAFETY: the first kernel writes what the second reads.
    let mut partials =
        unsafe { call.scratch::<u128>(2 * count * chunks, "partial sums", &inputs) }?;
    let (partials, output) = (SliceMut::from(&mut partials).region(), output.region());
    let argument = Evaluate {
        matrix: columns,
        inverses: [vector(call, first, rows)?, vector(call, second, rows)?],
        offsets: weights.map(|(_, offset)| offset.0),
        partials: partials.address(),
        output: vector(call, output, 2 * count)?,
        chunk_rows: (rows / chunks) as u64,
        chunks: chunks as u64,
    };
    let stages = [(kernel::EVALUATE, groups * chunks), (kernel::TOTAL, 2 * count)];
    call.queue(&[inputs[0], first, second, partials, output], &|launcher| {
        stages.into_iter().try_for_each(|(name, warps)| {
            let grid = Grid::covering(32 * warps, THREADS);
            // SAFETY: each operand was checked or allocated to have the length that the kernels use.
            unsafe { launcher.launch(name.of(fields::name::<F>()), grid, &argument) }
        })
    })
}

fn reduce<F: Poseidon2Field>(
    call: Call<'_>,
    matrix: Matrix<'_, F>,
    powers: Slice<'_, F>,
    terms: &[Term<'_, F>],
    output: SliceMut<'_, F>,
) -> Result<()> {
    require(matches!(terms.len(), 1 | 2))?;
    let (both, rows) = ([terms[0], terms[terms.len() - 1]], matrix.rows());
    let [first, second] = both.map(|term| term.inverses.region());
    let argument = Reduce {
        matrix: columns_of(call, matrix)?,
        inverses: [vector(call, first, rows)?, vector(call, second, rows)?],
        scales: both.map(|term| term.scale.0),
        values: both.map(|term| term.value.0),
        powers: vector(call, powers.region(), matrix.columns())?,
        output: vector(call, output.region(), rows)?,
        points: terms.len() as u64,
    };
    let operands = [matrix.into_slice().region(), first, second, powers.region(), output.region()];
    // SAFETY: each operand was checked to have the length that the kernel uses.
    unsafe { launch(call, kernel::REDUCE.of(fields::name::<F>()), rows, &operands, &argument) }
}

fn fold<F: Poseidon2Field>(
    call: Call<'_>,
    input: Slice<'_, F>,
    beta: Scalar,
    addend: Option<(Slice<'_, F>, Scalar)>,
    output: SliceMut<'_, F>,
) -> Result<()> {
    let len = output.region().bytes() / ELEMENT_BYTES;
    let (addend, weight) = addend.map(|(addend, weight)| (addend.region(), weight)).unzip();
    let argument = Fold {
        beta: beta.0,
        weight: weight.unwrap_or_default().0,
        input: vector(call, input.region(), 2 * len)?,
        addend: addend.map_or(Ok(0), |addend| vector(call, addend, len))?,
        output: vector(call, output.region(), len)?,
        root: root::<F>(2 * len)?.power(2 * len as u64 - 1).canonical_word(),
        log_len: len.ilog2().into(),
    };
    let operands: Vec<_> = [input.region(), output.region()].into_iter().chain(addend).collect();
    // SAFETY: each operand was checked to have the length that the kernel uses.
    unsafe { launch(call, kernel::FOLD.of(fields::name::<F>()), len, &operands, &argument) }
}

/// The address of a region that is this device's and has at least `bytes`.
fn resident(call: Call<'_>, region: Region<'_>, bytes: usize) -> Result<u64> {
    region.check_owner(call.name, call.owners())?;
    require(region.space() != Space::Host && region.bytes() >= bytes)?;
    Ok(region.address())
}

/// The address of a vector of at least `len` elements.
fn vector(call: Call<'_>, region: Region<'_>, len: usize) -> Result<u64> {
    require(region.address().is_multiple_of(ELEMENT_BYTES as u64))?;
    resident(call, region, len.saturating_mul(ELEMENT_BYTES))
}

fn columns_of<F: Poseidon2Field>(call: Call<'_>, matrix: Matrix<'_, F>) -> Result<Columns> {
    require(matrix.layout() == MatrixLayout::ColumnMajor)?;
    let address = resident(call, matrix.into_slice().region(), 1)?;
    Ok(Columns { address, rows: matrix.rows() as u64, count: matrix.columns() as u64 })
}

fn require(holds: bool) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::invalid("fri: an operand does not fit its step"))
}

/// The generator of the subgroup of `len` elements.
fn root<F: Poseidon2Field>(len: usize) -> Result<F> {
    require(len.is_power_of_two() && len.ilog2() <= F::ADICITY)?;
    Ok(F::TOP_ROOT.power(1 << (F::ADICITY - len.ilog2())))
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
