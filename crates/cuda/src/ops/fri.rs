//! The steps of a FRI opening on the card. `kernels/cuda/fri` describes the method.

use provium_core::__private::fri::{Job, Scalar, Strip, Term};
use provium_core::hal::{FieldKind, Region, Space};
use provium_core::{
    Backend, Buffer, Error, Matrix, MatrixLayout, Poseidon2Field, Result, Slice, SliceMut, Stream,
};
use provium_kernels::fri::{Columns, Evaluate, Fold, Invert, Reduce};

use super::merkle::launch::launch;
use crate::CudaStream;
use crate::kernels::KernelName;
use crate::stream::Rows;

const ELEMENT_BYTES: usize = 16;

/// The warps that keep a multiprocessor busy with evaluations, in several waves.
const WARPS_PER_MULTIPROCESSOR: usize = 96;

/// A warp with fewer rows than this spends most of its time on adding up its lanes.
const MIN_CHUNK_ROWS: usize = 512;

impl CudaStream {
    /// For `provium-plonky3`: checks and queues a step.
    #[doc(hidden)]
    pub fn run_fri<F: Poseidon2Field>(&self, job: Job<'_, F>) -> Result<()> {
        self.context().healthy()?;
        match job {
            Job::Upload { strips, queued } => self.upload_strips(strips, queued),
            Job::Invert { point, output } => self.invert(point, output),
            Job::Evaluate { matrix, rows, weights, output } => {
                self.evaluate(matrix, rows, weights, output)
            }
            Job::Reduce { matrix, powers, terms, output } => {
                self.reduce(matrix, powers, terms, output)
            }
            Job::Fold { input, beta, addend, output } => self.fold(input, beta, addend, output),
        }
    }

    fn upload_strips<F: Poseidon2Field>(
        &self,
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
            self.resident(target.region(), rows.len())?;
            copies.push((rows, target.region()));
            targets.push(target);
        }
        // Whole matrices go faster as ordinary copies.
        if copies.iter().all(|(rows, _)| rows.width == rows.stride) {
            for (index, ((rows, _), mut target)) in copies.iter().zip(targets).enumerate() {
                self.copy(rows.bytes, target.reborrow().into_bytes().slice(..rows.len())?)?;
                queued(index, target)?;
            }
            return Ok(());
        }
        let mut queued = |index: usize| queued(index, targets[index].reborrow());
        let Some((card, queue)) = self.live() else {
            return (0..copies.len()).try_for_each(queued);
        };
        // SAFETY: the targets are the device's, large enough, and exclusively borrowed. Each is lent
        // out only after its copy has been queued.
        unsafe { card.staging.upload_rows(queue, &copies, &mut queued) }
    }

    fn invert<F: Poseidon2Field>(&self, point: Scalar, output: SliceMut<'_, F>) -> Result<()> {
        let (output, len) = (output.region(), output.region().bytes() / ELEMENT_BYTES);
        let argument = Invert {
            point: point.0,
            output: self.vector(output, len)?,
            shift: F::COSET_SHIFT.canonical_word(),
            root: root::<F>(len)?.canonical_word(),
            log_len: len.ilog2().into(),
        };
        // SAFETY: the output has an element for each thread that writes.
        unsafe { launch(self, name::<F>("invert"), len, &[output], &argument) }
    }

    fn evaluate<F: Poseidon2Field>(
        &self,
        matrix: Matrix<'_, F>,
        rows: usize,
        weights: [(Slice<'_, F>, Scalar); 2],
        output: SliceMut<'_, F>,
    ) -> Result<()> {
        let (columns, count) = (self.columns(matrix)?, matrix.columns());
        require(rows.is_power_of_two() && rows <= matrix.rows() && rows <= 1 << 31)?;
        let groups = count.div_ceil(ELEMENT_BYTES / size_of::<F>());
        let warps = self.backend().info().multiprocessors as usize * WARPS_PER_MULTIPROCESSOR;
        let chunks = 1 << (warps / groups).min(rows / MIN_CHUNK_ROWS).max(1).ilog2();
        let (allocator, len) = (self.backend().allocator(), 2 * count * chunks);
        // SAFETY: the first kernel writes what the second reads.
        let mut partials = unsafe { Buffer::<u128>::uninit(allocator, len, "partial sums") }?;
        let [first, second] = weights.map(|(inverses, _)| inverses.region());
        let (partials, output) = (SliceMut::from(&mut partials).region(), output.region());
        let argument = Evaluate {
            matrix: columns,
            inverses: [self.vector(first, rows)?, self.vector(second, rows)?],
            offsets: weights.map(|(_, offset)| offset.0),
            partials: partials.address(),
            output: self.vector(output, 2 * count)?,
            chunk_rows: (rows / chunks) as u64,
            chunks: chunks as u64,
        };
        let operands = [matrix.into_slice().region(), first, second, partials];
        // SAFETY: each operand was checked or allocated to have the length that the kernels use.
        unsafe {
            launch(self, name::<F>("evaluate"), 32 * groups * chunks, &operands, &argument)?;
            launch(self, name::<F>("total"), 32 * 2 * count, &[partials, output], &argument)
        }
    }

    fn reduce<F: Poseidon2Field>(
        &self,
        matrix: Matrix<'_, F>,
        powers: Slice<'_, F>,
        terms: &[Term<'_, F>],
        output: SliceMut<'_, F>,
    ) -> Result<()> {
        require(matches!(terms.len(), 1 | 2))?;
        let (both, rows) = ([terms[0], terms[terms.len() - 1]], matrix.rows());
        let [first, second] = both.map(|term| term.inverses.region());
        let argument = Reduce {
            matrix: self.columns(matrix)?,
            inverses: [self.vector(first, rows)?, self.vector(second, rows)?],
            scales: both.map(|term| term.scale.0),
            values: both.map(|term| term.value.0),
            powers: self.vector(powers.region(), matrix.columns())?,
            output: self.vector(output.region(), rows)?,
            points: terms.len() as u64,
        };
        let operands =
            [matrix.into_slice().region(), first, second, powers.region(), output.region()];
        // SAFETY: each operand was checked to have the length that the kernel uses.
        unsafe { launch(self, name::<F>("reduce"), rows, &operands, &argument) }
    }

    fn fold<F: Poseidon2Field>(
        &self,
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
            input: self.vector(input.region(), 2 * len)?,
            addend: addend.map_or(Ok(0), |addend| self.vector(addend, len))?,
            output: self.vector(output.region(), len)?,
            root: root::<F>(2 * len)?.power(2 * len as u64 - 1).canonical_word(),
            log_len: len.ilog2().into(),
        };
        let operands: Vec<_> =
            [input.region(), output.region()].into_iter().chain(addend).collect();
        // SAFETY: each operand was checked to have the length that the kernel uses.
        unsafe { launch(self, name::<F>("fold"), len, &operands, &argument) }
    }

    /// The address of a region that is this device's and has at least `bytes`.
    fn resident(&self, region: Region<'_>, bytes: usize) -> Result<u64> {
        region.check_owner("fri", &self.context().lineage)?;
        require(region.space() != Space::Host && region.bytes() >= bytes)?;
        Ok(region.address())
    }

    /// The address of a vector of at least `len` elements.
    fn vector(&self, region: Region<'_>, len: usize) -> Result<u64> {
        require(region.address().is_multiple_of(ELEMENT_BYTES as u64))?;
        self.resident(region, len.saturating_mul(ELEMENT_BYTES))
    }

    fn columns<F: Poseidon2Field>(&self, matrix: Matrix<'_, F>) -> Result<Columns> {
        require(matrix.layout() == MatrixLayout::ColumnMajor)?;
        let address = self.resident(matrix.into_slice().region(), 1)?;
        Ok(Columns { address, rows: matrix.rows() as u64, count: matrix.columns() as u64 })
    }
}

fn require(holds: bool) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::invalid("fri: an operand does not fit its step"))
}

/// The generator of the subgroup of `len` elements.
fn root<F: Poseidon2Field>(len: usize) -> Result<F> {
    require(len.is_power_of_two() && len.ilog2() <= F::ADICITY)?;
    Ok(F::TOP_ROOT.power(1 << (F::ADICITY - len.ilog2())))
}

fn name<F: Poseidon2Field>(stem: &'static str) -> KernelName {
    let prefix = match F::KIND {
        FieldKind::BabyBear => "babybear_",
        FieldKind::KoalaBear => "koalabear_",
        _ => "goldilocks_",
    };
    KernelName { fatbin: "fri_fields", prefix, stem, number: None }
}
