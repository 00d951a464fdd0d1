//! Zero knowledge: random masks on the traces and on the quotients' chunks, and the randomiser.
//!
//! A masked trace has twice the rows, every other one random, and some random columns more. Everything
//! is drawn row by row, in the order in which Plonky3's `HidingFriPcs` draws it.

use provium::__private::masks::{DrawTarget, Generator, MaskBackend};
use provium::prelude::*;
use provium::{DeviceStream, Error, MatrixLayout, MatrixMut, NttOptions, Order, Result};

use crate::commit::{KeptEvaluations, OwnedEvaluations, OwnedMatrix, lde_layout};
use crate::keeping::Keeping;
use crate::{Evaluations, StarkField, domain};

/// The sources of a scheme's randomness. They carry on from proof to proof, and any number of threads
/// may draw from them at once.
#[derive(Debug)]
pub struct Generators {
    /// For the masks and the randomisers.
    pub masks: Generator,
    /// For the salts of the committed matrices.
    pub input_salts: Generator,
    /// For the salts of FRI's codewords.
    pub fri_salts: Generator,
}

impl Generators {
    /// Generators that hide nothing: for a scheme that draws nothing, and for a dry run.
    pub(crate) fn unseeded() -> Self {
        let new = || Generator::new([0; 32], 8, 0, 0).expect("ChaCha8 exists");
        Self { masks: new(), input_salts: new(), fri_salts: new() }
    }
}

/// How a scheme masks what it commits to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Masking {
    /// The random columns beside each private matrix.
    pub random_codewords: usize,
    /// The degree of the extension field that commitments are opened in.
    pub degree: usize,
    /// Whether the masks of each commitment to traces, and of each quotient, come from a generator that
    /// is split off for them.
    pub splits_generator: bool,
}

/// Any more random columns hide no better, and would only risk an overflow.
const MAX_RANDOM_CODEWORDS: usize = 1 << 16;

impl Masking {
    pub(crate) fn check(&self) -> Result<()> {
        let Self { random_codewords, degree, .. } = *self;
        if (degree..=MAX_RANDOM_CODEWORDS).contains(&random_codewords) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "hiding: there are {random_codewords} random codewords, and an extension field of degree \
             {degree} needs from {degree} to {MAX_RANDOM_CODEWORDS}"
        )))
    }

    /// Checks that `rows` random rows hide a matrix from `queries` and from its values at `points`.
    pub(crate) fn check_budget(&self, rows: usize, queries: usize, points: usize) -> Result<()> {
        let points = points.max(1);
        let needed = self.degree.saturating_mul(points).saturating_add(queries).saturating_mul(2);
        if rows >= needed {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "hiding: a trace of {rows} rows is too short to hide from {queries} queries and {points} \
             opening points; it needs at least {needed} rows"
        )))
    }
}

/// Draws one proof's masks.
pub(crate) struct Masker<'a> {
    pub stream: &'a DeviceStream,
    pub masking: Masking,
    pub generator: &'a Generator,
}

impl Masker<'_> {
    /// Each trace with a random row after each of its own, and the random columns. A large one goes to the
    /// host by slices of rows.
    pub fn mask_traces<F: StarkField>(
        &self,
        traces: &[Evaluations<'_, F>],
        keeping: &Keeping<F>,
    ) -> Result<Vec<KeptEvaluations<F>>> {
        let own = self.masking.splits_generator.then(|| self.generator.split()).transpose()?;
        let generator = own.as_ref().unwrap_or(self.generator);
        let width = |trace: &Evaluations<'_, F>| trace.columns() + self.masking.random_codewords;
        let is_large =
            |trace: &Evaluations<'_, F>| keeping.is_large(2 * trace.rows() * width(trace));
        let mut masked = Vec::new();
        for run in traces.chunk_by(|a, b| !is_large(a) && !is_large(b)) {
            if is_large(&run[0]) {
                masked.push(self.mask_on_host(&run[0], generator, keeping)?);
                continue;
            }
            let mut matrices = Vec::new();
            for trace in run {
                // SAFETY: the trace and the draws below cover it, or it is dropped.
                let mut matrix = unsafe { uninit(self.stream, 2 * trace.rows(), width(trace)) }?;
                trace.copy_into(self.stream, in_pairs(&mut matrix)?)?;
                matrices.push(matrix);
            }
            let targets = run.iter().zip(&mut matrices).map(|(trace, all)| beside(trace, all));
            self.stream.backend().draw(self.stream, generator, targets.collect::<Result<_>>()?)?;
            masked.extend(run.iter().zip(matrices).map(|(trace, matrix)| {
                let (shift, order) = (trace.coset_shift(), Order::Natural);
                KeptEvaluations::OnDevice(OwnedEvaluations { matrix, shift, order })
            }));
        }
        Ok(masked)
    }

    fn mask_on_host<F: StarkField>(
        &self,
        trace: &Evaluations<'_, F>,
        generator: &Generator,
        keeping: &Keeping<F>,
    ) -> Result<KeptEvaluations<F>> {
        let stream = self.stream;
        let columns = trace.columns() + self.masking.random_codewords;
        let mut cells = keeping.host_cells(2 * trace.rows() * columns);
        let step = 1 << (keeping.slice_bytes / size_of::<F>() / (2 * columns)).max(1).ilog2();
        // SAFETY: the trace and the draws cover it before each copy.
        let mut slice = unsafe { uninit(stream, 2 * step, columns) }?;
        for start in (0..trace.rows()).step_by(step) {
            trace.copy_rows_into(stream, start, in_pairs(&mut slice)?)?;
            stream.backend().draw(stream, generator, vec![beside(trace, &mut slice)?])?;
            let target = cells.part_mut(2 * start * columns..2 * (start + step) * columns)?;
            target.map_or(Ok(()), |target| stream.copy(slice.view().into_slice(), target))?;
        }
        Ok(KeptEvaluations::OnHost {
            cells,
            rows: 2 * trace.rows(),
            columns,
            shift: trace.coset_shift(),
        })
    }

    /// Each trace with a row of zeros after each of its own. Public data needs no mask, but must lie on
    /// the domain of the masked traces.
    pub fn pad_traces<F: StarkField>(
        &self,
        traces: &[Evaluations<'_, F>],
    ) -> Result<Vec<OwnedEvaluations<F>>> {
        let pad = |trace: &Evaluations<'_, F>| {
            // SAFETY: it is cleared next.
            let mut matrix = unsafe { uninit(self.stream, 2 * trace.rows(), trace.columns()) }?;
            self.stream.clear(matrix.view_mut().into_slice())?;
            trace.copy_into(self.stream, in_pairs(&mut matrix)?)?;
            Ok(OwnedEvaluations { matrix, shift: trace.coset_shift(), order: Order::Natural })
        };
        traces.iter().map(pad).collect()
    }

    /// One quotient's chunks, of which there are two at least, all of one shape.
    ///
    /// Chunk i and its random columns are a polynomial Q_i, and Z_i vanishes on its coset. The result is
    /// Q_i + Z_i · t_i on the subgroup of twice the size. The t_i are random, but for the last, which
    /// cancels the others where the verifier puts the chunks together.
    pub fn mask_chunks<F: StarkField>(
        &self,
        chunks: &[Evaluations<'_, F>],
    ) -> Result<Vec<OwnedEvaluations<F>>> {
        let (stream, device) = (self.stream, self.stream.backend());
        let rows = chunks[0].rows();
        let columns = chunks[0].columns() + self.masking.random_codewords;
        // SAFETY: the chunks, the draws and the last mask cover each, or they are all dropped.
        let new = |_| unsafe { uninit(stream, 2 * rows, columns) };
        let mut masked = chunks.iter().map(new).collect::<Result<Vec<_>>>()?;

        // The lower half of each matrix is Q_i, and the upper half t_i.
        let mut lower = Vec::new();
        let mut upper = Vec::new();
        for (chunk, matrix) in chunks.iter().zip(&mut masked) {
            let (low, high) = matrix.view_mut().into_slice().split_at(rows * columns)?;
            let mut low = MatrixMut::row_major(low, rows, columns)?;
            chunk.copy_into(stream, low.reborrow())?;
            lower.push(low);
            upper.push(high);
        }
        let (last, drawn) = upper.split_last_mut().expect("there are chunks");
        let mut targets = Vec::new();
        for low in &mut lower {
            targets
                .push(DrawTarget { matrix: low.reborrow(), columns: chunks[0].columns()..columns });
        }
        for mask in &mut *drawn {
            let matrix = MatrixMut::row_major(mask.reborrow(), rows, columns)?;
            targets.push(DrawTarget { matrix, columns: 0..columns });
        }
        self.draw_masks(targets)?;

        let shift_powers: Vec<F> =
            chunks.iter().map(|one| one.coset_shift().power(rows as u64)).collect();
        stream.clear(last.reborrow())?;
        for (mask, factor) in drawn.iter().zip(cancelling_factors(&shift_powers)) {
            device.sub_product(stream, last.reborrow(), factor, mask.as_slice())?;
        }

        // Z_i is (X / shift)^rows − 1, so the coefficients are those of Q_i − t_i, then of t_i scaled.
        for (index, (mut low, high)) in lower.into_iter().zip(upper).enumerate() {
            device.intt(
                stream,
                low.reborrow(),
                &NttOptions::new().shift(chunks[index].coset_shift()),
            )?;
            device.sub(stream, low.into_slice(), high.as_slice())?;
            device.mul(stream, high, domain::inverse(shift_powers[index]))?;
        }
        let to_values = |mut matrix: OwnedMatrix<F>| {
            let order = Order::BitReversed;
            device.ntt(stream, matrix.view_mut(), &NttOptions::new().output_order(order))?;
            Ok(OwnedEvaluations { matrix, shift: F::one(), order })
        };
        masked.into_iter().map(to_values).collect()
    }

    /// A random matrix of each of `heights`, which hides the DEEP quotient of its height.
    pub fn randomizers<F: StarkField>(
        &self,
        heights: &[usize],
    ) -> Result<Vec<OwnedEvaluations<F>>> {
        let columns = self.masking.degree + self.masking.random_codewords;
        let layout = lde_layout(self.stream.backend());
        let mut randomizers = Vec::new();
        for &rows in heights {
            // SAFETY: the draws below cover it, or it is dropped.
            let matrix =
                unsafe { OwnedMatrix::uninit(self.stream, rows, columns, layout, "randomiser") }?;
            randomizers.push(OwnedEvaluations { matrix, shift: F::one(), order: Order::Natural });
        }
        let matrices = randomizers.iter_mut().map(|one| &mut one.matrix);
        OwnedMatrix::draw_all(self.stream, self.generator, matrices)?;
        Ok(randomizers)
    }

    fn draw_masks<F: StarkField>(&self, targets: Vec<DrawTarget<'_, F>>) -> Result<()> {
        let own = self.masking.splits_generator.then(|| self.generator.split()).transpose()?;
        self.stream.backend().draw(self.stream, own.as_ref().unwrap_or(self.generator), targets)
    }
}

/// c_i / c_last for each chunk but the last, where 1 / c_i is the product of the other chunks' vanishing
/// polynomials on chunk i's coset. `shift_powers` are the cosets' shifts to the power of their size, and
/// are distinct.
fn cancelling_factors<F: StarkField>(shift_powers: &[F]) -> Vec<F> {
    let reciprocals: Vec<F> = shift_powers.iter().map(|&power| domain::inverse(power)).collect();
    let others_on = |i: usize| -> F {
        let others = reciprocals.iter().enumerate().filter(|&(j, _)| j != i);
        others.map(|(_, &reciprocal)| shift_powers[i] * reciprocal - F::one()).product()
    };
    let last = shift_powers.len() - 1;
    let on_last = others_on(last);
    (0..last).map(|i| on_last * domain::inverse(others_on(i))).collect()
}

/// # Safety
///
/// No cell may be read before it is written.
unsafe fn uninit<F: StarkField>(
    stream: &DeviceStream,
    rows: usize,
    columns: usize,
) -> Result<OwnedMatrix<F>> {
    // SAFETY: the caller's promise.
    unsafe { OwnedMatrix::uninit(stream, rows, columns, MatrixLayout::RowMajor, "masked matrix") }
}

/// A row-major matrix with each even row and the next as one.
fn in_pairs<F: StarkField>(matrix: &mut OwnedMatrix<F>) -> Result<MatrixMut<'_, F>> {
    let view = matrix.view_mut();
    let (rows, columns) = (view.rows(), view.columns());
    MatrixMut::row_major(view.into_slice(), rows / 2, 2 * columns)
}

/// The cells of `masked` that are not those of `trace`.
fn beside<'a, F: StarkField>(
    trace: &Evaluations<'_, F>,
    masked: &'a mut OwnedMatrix<F>,
) -> Result<DrawTarget<'a, F>> {
    let matrix = in_pairs(masked)?;
    Ok(DrawTarget { columns: trace.columns()..matrix.columns(), matrix })
}
