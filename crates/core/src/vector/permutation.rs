use crate::__private::check_stream;
use crate::field::check_top_root;
use crate::hal::BackendId;
use crate::{Backend, Error, Matrix, MatrixLayout, MatrixMut, NttField, Result, Slice, SliceMut};

const NAME: &str = "permutation_polynomials";

/// A backend that computes PLONK's permutation polynomials over `F`.
///
/// An operand may be a buffer of this backend, or host memory, which a device uploads and downloads
/// for the call.
///
/// ```
/// use provium_core::{BabyBear, Backend, Cpu, Matrix, MatrixMut, NttField, PermutationBackend};
///
/// let cpu = Cpu::new()?;
/// // With two rows ω is −1, so the cells have the labels 1, 31, −1 and −31.
/// let variables = [5, 0, 5, 5];
/// let cosets = [1, 31].map(BabyBear::new);
/// let mut sigma = [BabyBear::new(0); 4];
/// cpu.permutation_polynomials(
///     &cpu.stream(),
///     Matrix::row_major(&variables, 2, 2)?,
///     &cosets,
///     BabyBear::TOP_ROOT,
///     MatrixMut::row_major(&mut sigma, 2, 2)?,
/// )?;
/// assert_eq!(sigma, [-cosets[0], cosets[1], -cosets[1], cosets[0]]);
/// # Ok::<(), provium_core::Error>(())
/// ```
#[allow(clippy::missing_errors_doc)]
pub trait PermutationBackend<F: NttField>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other method instead.
    fn run_permutation(&self, stream: &Self::Stream, job: PermutationJob<'_, F>) -> Result<()>;

    /// Writes the values of the permutation polynomials on the subgroup ⟨ω⟩, a column for each.
    ///
    /// `variables` holds an id for each cell, and the cell in row i and column c has the label
    /// `cosets[c]`·ωⁱ. Its output is the label of the next cell with the same id, reading row by row
    /// and wrapping round. Id 0 is an unused cell, and keeps its own label.
    ///
    /// As for [`NttOptions::top_root`](crate::NttOptions::top_root), ω follows by squaring from `top_root`,
    /// which is usually [`NttField::TOP_ROOT`].
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the matrices differ in shape or layout,
    /// there is not one coset for each column, the field has no subgroup with as many elements as
    /// there are rows, `top_root` has the wrong order, there are 2^32 cells or more, or a buffer or
    /// the stream belongs to another backend. This, and running out of memory, leaves the output as
    /// it was.
    fn permutation_polynomials<'a>(
        &self,
        stream: &Self::Stream,
        variables: Matrix<'a, u32>,
        cosets: impl Into<Slice<'a, F>>,
        top_root: F,
        output: MatrixMut<'a, F>,
    ) -> Result<()> {
        let rows = variables.rows();
        let columns = variables.columns();
        let _span = tracing::debug_span!(NAME, field = F::NAME, rows, columns).entered();
        check_stream(NAME, self, stream)?;
        let job = PermutationJob::check(variables, cosets.into(), top_root, output)
            .map_err(|cause| Error::invalid(format!("{NAME}: {cause}")))?;
        job.map_or(Ok(()), |job| self.run_permutation(stream, job))
    }
}

/// The shape of both matrices of a [`PermutationJob`], with 1 to 2^32 − 1 cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cells<F> {
    /// There are 2^`log_rows` rows.
    pub log_rows: u32,
    /// The number of columns.
    pub columns: u32,
    /// The order of the cells in memory.
    pub layout: MatrixLayout,
    /// The root of unity of order 2^`log_rows`.
    pub root: F,
}

/// Operands of exactly the sizes that their [`Cells`] say.
#[derive(Debug)]
pub struct PermutationJob<'a, F: NttField> {
    cells: Cells<F>,
    variables: Slice<'a, u32>,
    cosets: Slice<'a, F>,
    output: SliceMut<'a, F>,
}

impl<'a, F: NttField> PermutationJob<'a, F> {
    fn check(
        variables: Matrix<'a, u32>,
        cosets: Slice<'a, F>,
        top_root: F,
        output: MatrixMut<'a, F>,
    ) -> Result<Option<Self>, String> {
        let from = variables.shape;
        let to = output.shape;
        let field = F::NAME;
        let adicity = F::ADICITY;
        let rows = to.rows;
        let columns = to.columns;
        let layout = to.layout;
        let variables = variables.into_slice();
        let output = output.into_slice();
        if (from.rows, from.columns) != (rows, columns) || (from.layout != layout && columns > 1) {
            return Err(format!("the variables, a {from}, do not match the output, a {to}"));
        }
        if cosets.len() != columns {
            return Err(format!("there are {} cosets for {columns} columns", cosets.len()));
        }
        check_top_root(top_root)?;
        if output.is_empty() {
            return Ok(None);
        }
        if !rows.is_power_of_two() || rows.ilog2() > adicity {
            return Err(format!("{rows} rows are not a power of two up to {field}'s 2^{adicity}"));
        }
        if u32::try_from(output.len()).is_err() {
            return Err(format!("a {to} has more than 2^32 - 1 cells"));
        }
        let log_rows = rows.ilog2();
        let columns = columns as u32;
        let root = top_root.power(1 << (adicity - log_rows));
        Ok(Some(Self {
            cells: Cells { log_rows, columns, layout, root },
            variables,
            cosets,
            output,
        }))
    }

    /// The shape, the variables, the cosets and the output.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    #[allow(clippy::type_complexity)]
    pub fn into_parts(
        self,
        backends: &[BackendId],
    ) -> Result<(Cells<F>, Slice<'a, u32>, Slice<'a, F>, SliceMut<'a, F>)> {
        let operands = [self.variables.region(), self.cosets.region(), self.output.region()];
        operands.iter().try_for_each(|operand| operand.check_owner(NAME, backends))?;
        Ok((self.cells, self.variables, self.cosets, self.output))
    }
}
