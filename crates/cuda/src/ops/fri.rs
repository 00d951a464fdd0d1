//! The steps of a FRI opening on the GPU. `kernels/cuda/fri/steps.cuh` describes the method.
//!
//! A vector starts a whole number of elements into a block, so it is aligned for the widest loads that
//! divide an element.

use provium_core::__private::ExtensionField;
use provium_core::__private::fri::{
    BarycentricSums, DeepMatrix, DeepQuotient, Fold, FriBackend, FriJob, FriStep,
    InvertDifferences, NAME,
};
use provium_core::hal::Region;
use provium_core::{Error, Matrix, MatrixLayout, NttField, Poseidon2Field, Result, SliceMut};
use provium_kernels::fri::{self as kernel, Coefficients, Columns, THREADS};
use provium_kernels::{Jobs, KernelName};

use super::call::{Call, is_on_host};
use super::fields;
use super::jobs::Parcel;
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
        let steps = job.into_parts(call.owners())?;
        let operands: Vec<_> = steps.iter().flat_map(FriStep::regions).collect();
        if operands.iter().copied().any(is_on_host) {
            return Err(not_resident());
        }
        let (mut inversions, mut sums, mut quotients) = (Vec::new(), Vec::new(), Vec::new());
        for step in steps {
            match step {
                FriStep::InvertDifferences(step) => inversions.push(step),
                FriStep::BarycentricSums(step) => sums.push(step),
                FriStep::DeepQuotient(step) => quotients.push(step),
                FriStep::Fold(step) => fold(call, step, &operands)?,
            }
        }
        invert_differences(call, &inversions, &operands)?;
        barycentric_sums(call, &sums, &operands)?;
        deep_quotients(call, &quotients, &operands)
    }
}

/// The blocks of a job with so many threads.
fn blocks(threads: usize) -> usize {
    threads.div_ceil(THREADS as usize)
}

fn invert_differences<E: ExtensionField>(
    call: Call<'_>,
    steps: &[InvertDifferences<'_, E>],
    operands: &[Region<'_>],
) -> Result<()> {
    let room = Parcel::room_for_jobs::<kernel::InvertDifferences>(steps.len());
    let mut parcel = Parcel::new(call, room, operands)?;
    let jobs = parcel.jobs(steps.iter().map(|InvertDifferences { point, output }| {
        let job = kernel::InvertDifferences {
            point: coefficients(*point),
            output: output.region().address(),
            shift: E::Base::COSET_SHIFT.canonical_word(),
            root: root::<E::Base>(output.len()).canonical_word(),
            log_len: output.len().ilog2().into(),
        };
        (job, blocks(output.len()))
    }))?;
    // SAFETY: each output has an element for each thread that writes.
    unsafe { launch::<E>(call, parcel, &[(kernel::INVERT_DIFFERENCES, jobs)], operands) }
}

fn barycentric_sums<E: ExtensionField>(
    call: Call<'_>,
    steps: &[BarycentricSums<'_, E>],
    operands: &[Region<'_>],
) -> Result<()> {
    let group = kernel::columns_per_warp(E::DEGREE, size_of::<E::Base>());
    let warps = call.busy_blocks(BARYCENTRIC_BLOCKS) * THREADS as usize / 32;
    let groups = |step: &BarycentricSums<'_, E>| step.matrix.columns().div_ceil(group);
    let chunks = |step: &BarycentricSums<'_, E>| -> usize {
        1 << (warps / groups(step)).min(step.rows / MIN_CHUNK_ROWS).max(1).ilog2()
    };
    let len = steps.iter().map(|step| step.output.len() * chunks(step)).sum();
    // SAFETY: the first kernel writes what the second reads.
    let mut partials = unsafe { call.scratch::<E>(len, "partial sums", operands) }?;
    let partials = SliceMut::from(&mut partials).region();
    let mut next = partials.address();
    let mut jobs = Vec::new();
    for step @ BarycentricSums { matrix, rows, weights, output } in steps {
        jobs.push(kernel::Barycentric {
            matrix: columns_of(*matrix)?,
            inverses: weights.map(|point| point.inverses.region().address()),
            offsets: weights.map(|point| coefficients(point.offset)),
            partials: next,
            output: output.region().address(),
            chunk_rows: (rows / chunks(step)) as u64,
            chunks: chunks(step) as u64,
        });
        next += (output.region().bytes() * chunks(step)) as u64;
    }
    let room = 2 * Parcel::room_for_jobs::<kernel::Barycentric>(steps.len());
    let mut parcel = Parcel::new(call, room, operands)?;
    let mut with_warps = |warps: &dyn Fn(&BarycentricSums<'_, E>) -> usize| {
        parcel.jobs(jobs.iter().zip(steps).map(|(&job, step)| (job, blocks(32 * warps(step)))))
    };
    let launches = [
        (kernel::BARYCENTRIC, with_warps(&|step| groups(step) * chunks(step))?),
        (kernel::TOTAL, with_warps(&|step| step.output.len())?),
    ];
    // SAFETY: the job's operands and the scratch have the lengths that the kernels use.
    unsafe { launch::<E>(call, parcel, &launches, &[operands, &[partials]].concat()) }
}

fn deep_quotients<E: ExtensionField>(
    call: Call<'_>,
    steps: &[DeepQuotient<'_, E>],
    operands: &[Region<'_>],
) -> Result<()> {
    let lists =
        steps.iter().map(|step| Parcel::room_for::<kernel::DeepMatrix>(step.matrices.len()));
    let room = lists.sum::<usize>() + Parcel::room_for_jobs::<kernel::DeepQuotient>(steps.len());
    let mut parcel = Parcel::new(call, room, operands)?;
    let record = |DeepMatrix { matrix, terms }: &DeepMatrix<'_, E>| {
        let both = [terms[0], terms[terms.len() - 1]];
        Ok(kernel::DeepMatrix {
            matrix: columns_of(*matrix)?,
            inverses: both.map(|term| term.inverses.region().address()),
            scales: both.map(|term| coefficients(term.scale)),
            values: both.map(|term| coefficients(term.value)),
            points: terms.len() as u64,
        })
    };
    let mut jobs = Vec::new();
    for DeepQuotient { matrices, alpha_powers, output } in steps {
        let job = kernel::DeepQuotient {
            matrices: parcel.add(&matrices.iter().map(record).collect::<Result<Vec<_>>>()?),
            count: matrices.len() as u64,
            alpha_powers: alpha_powers.region().address(),
            output: output.region().address(),
            rows: output.len() as u64,
        };
        jobs.push((job, blocks(output.len())));
    }
    let jobs = parcel.jobs(jobs)?;
    // SAFETY: the job's operands have the lengths that the kernel uses.
    unsafe { launch::<E>(call, parcel, &[(kernel::DEEP_QUOTIENT, jobs)], operands) }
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
    let grid = Grid::covering(output.len(), THREADS);
    // SAFETY: the job's operands have the lengths that the kernel uses.
    call.queue(operands, &|launcher| unsafe { launcher.launch(name, grid, &argument) })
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

/// Sends `parcel`, and queues each kernel on its jobs from there, unless there are none.
///
/// # Safety
///
/// The jobs must make the kernels touch only `operands`, each in the way that it allows.
unsafe fn launch<E: ExtensionField>(
    call: Call<'_>,
    mut parcel: Parcel,
    launches: &[(KernelName<Jobs>, Jobs)],
    operands: &[Region<'_>],
) -> Result<()> {
    if launches.iter().all(|(_, jobs)| jobs.count == 0) {
        return Ok(());
    }
    call.queue(&[operands, &[parcel.send(call)?]].concat(), &|launcher| {
        launches.iter().try_for_each(|(name, jobs)| {
            let grid = Grid::new(jobs.blocks as usize, THREADS, 0);
            // SAFETY: the caller's promise.
            unsafe { launcher.launch(fields::of_extension::<E, _>(*name), grid, jobs) }
        })
    })
}
