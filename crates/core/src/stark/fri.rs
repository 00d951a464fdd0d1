//! The steps of a FRI opening: barycentric evaluation, the DEEP quotient, and folding.
//!
//! Rows and vectors are in bit-reversed order, so those of a smaller coset are a prefix. On a GPU every
//! operand must be in its memory, and matrices must be column-major.

use crate::__private::{ExtensionField, check_stream};
use crate::hal::{BackendId, Region};
use crate::{Backend, Error, Matrix, NttField, Result, Slice, SliceMut};

/// The name in messages.
pub const NAME: &str = "fri";

/// Writes 1 / (`point` − x) for each x of the generator's coset that is as large as `output`, or zero
/// where x is the point.
#[derive(Debug)]
pub struct InvertDifferences<'a, E: ExtensionField> {
    /// The out-of-domain point.
    pub point: E,
    /// Its length is a power of two, and at most the field's longest transform.
    pub output: SliceMut<'a, E>,
}

/// The barycentric weights of one point, up to a common factor: that of row i is `inverses[i]` less
/// `offset`.
#[derive(Clone, Copy, Debug)]
pub struct BarycentricWeights<'a, E: ExtensionField> {
    /// From [`InvertDifferences`], with at least an element for each row that is read.
    pub inverses: Slice<'a, E>,
    /// The point's reciprocal.
    pub offset: E,
}

/// Writes the sum of each column's first `rows` cells times their weights, for two points at once.
#[derive(Debug)]
pub struct BarycentricSums<'a, E: ExtensionField> {
    /// At least one column.
    pub matrix: Matrix<'a, E::Base>,
    /// A power of two, which is at most the matrix's rows and 2^31.
    pub rows: usize,
    /// For each point.
    pub weights: [BarycentricWeights<'a, E>; 2],
    /// An element for each column, for the first point and then for the second.
    pub output: SliceMut<'a, E>,
}

/// One point's part of a DEEP quotient: (`value` − `scale` · r) · `inverses[i]` on row i, where r is the
/// row's cells combined with powers of alpha.
#[derive(Clone, Copy, Debug)]
pub struct DeepTerm<'a, E: ExtensionField> {
    /// From [`InvertDifferences`], with at least an element for each row.
    pub inverses: Slice<'a, E>,
    /// The power of alpha at which this matrix and point begin.
    pub scale: E,
    /// What `scale` · r is at the point.
    pub value: E,
}

/// One matrix's part of a DEEP quotient.
#[derive(Debug)]
pub struct DeepMatrix<'a, E: ExtensionField> {
    /// At least one column, and at least the quotient's rows.
    pub matrix: Matrix<'a, E::Base>,
    /// One or two.
    pub terms: Vec<DeepTerm<'a, E>>,
}

/// Adds some matrices' terms to a DEEP quotient.
#[derive(Debug)]
pub struct DeepQuotient<'a, E: ExtensionField> {
    /// Only their first rows are read.
    pub matrices: Vec<DeepMatrix<'a, E>>,
    /// At least one for each column of the widest.
    pub alpha_powers: Slice<'a, E>,
    /// An element for each of from 1 to 2^32 rows.
    pub output: SliceMut<'a, E>,
}

/// Takes f on a subgroup to f_even + `beta` · f_odd on the subgroup of half its size, and adds a multiple
/// of another codeword.
#[derive(Debug)]
pub struct Fold<'a, E: ExtensionField> {
    /// Twice as long as the output, and at most the field's longest transform.
    pub input: Slice<'a, E>,
    /// The folding challenge.
    pub beta: E,
    /// A codeword as long as the output, and its factor.
    pub addend: Option<(Slice<'a, E>, E)>,
    /// Its length is a power of two.
    pub output: SliceMut<'a, E>,
}

/// One step.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum FriStep<'a, E: ExtensionField> {
    InvertDifferences(InvertDifferences<'a, E>),
    BarycentricSums(BarycentricSums<'a, E>),
    DeepQuotient(DeepQuotient<'a, E>),
    Fold(Fold<'a, E>),
}

impl<'a, E: ExtensionField> FriStep<'a, E> {
    /// The memory that the step reads and writes.
    pub fn regions(&self) -> Vec<Region<'a>> {
        match self {
            Self::InvertDifferences(step) => vec![step.output.region()],
            Self::BarycentricSums(BarycentricSums { matrix, weights, output, .. }) => {
                let inverses = weights.iter().map(|point| point.inverses.region());
                inverses.chain([matrix.into_slice().region(), output.region()]).collect()
            }
            Self::DeepQuotient(DeepQuotient { matrices, alpha_powers, output }) => {
                let mut regions = vec![alpha_powers.region(), output.region()];
                for DeepMatrix { matrix, terms } in matrices {
                    regions.push(matrix.into_slice().region());
                    regions.extend(terms.iter().map(|term| term.inverses.region()));
                }
                regions
            }
            Self::Fold(Fold { input, addend, output, .. }) => {
                let addend = addend.iter().map(|(codeword, _)| codeword.region());
                addend.chain([input.region(), output.region()]).collect()
            }
        }
    }

    /// Whether the operands are as their documentation says.
    fn fits(&self) -> bool {
        let is_subgroup = |len: usize| len.is_power_of_two() && len.ilog2() <= E::Base::ADICITY;
        match self {
            Self::InvertDifferences(step) => is_subgroup(step.output.len()),
            Self::BarycentricSums(BarycentricSums { matrix, rows, weights, output }) => {
                rows.is_power_of_two()
                    && *rows <= matrix.rows().min(1 << 31)
                    && matrix.columns() > 0
                    && weights.iter().all(|point| point.inverses.len() >= *rows)
                    && output.len() == 2 * matrix.columns()
            }
            Self::DeepQuotient(DeepQuotient { matrices, alpha_powers, output }) => {
                let fits = |DeepMatrix { matrix, terms }: &DeepMatrix<'_, E>| {
                    matrix.rows() >= output.len()
                        && (1..=alpha_powers.len()).contains(&matrix.columns())
                        && matches!(terms.len(), 1 | 2)
                        && terms.iter().all(|term| term.inverses.len() >= output.len())
                };
                (1..=1 << 32).contains(&(output.len() as u64)) && matrices.iter().all(fits)
            }
            Self::Fold(Fold { input, addend, output, .. }) => {
                is_subgroup(input.len())
                    && input.len() == 2 * output.len()
                    && addend.is_none_or(|(codeword, _)| codeword.len() == output.len())
            }
        }
    }
}

/// A backend that opens commitments at points of `E`. Every backend gives the same canonical elements.
pub trait FriBackend<E: ExtensionField>: Backend {
    /// Queues a checked job. This is what a backend implements.
    ///
    /// # Errors
    ///
    /// As for [`fri_steps`](Self::fri_steps).
    fn run_fri(&self, stream: &Self::Stream, job: FriJob<'_, E>) -> Result<()>;

    /// Queues some steps. A GPU takes all of a kind in one launch.
    ///
    /// # Errors
    ///
    /// An operand does not fit the step, or is not as the backend needs it; an operand or the stream
    /// belongs to another backend; memory ran out; or the device failed.
    fn fri_steps(&self, stream: &Self::Stream, steps: Vec<FriStep<'_, E>>) -> Result<()> {
        check_stream(NAME, self, stream)?;
        if !steps.iter().all(FriStep::fits) {
            return Err(Error::invalid(format!("{NAME}: an operand does not fit its step")));
        }
        self.run_fri(stream, FriJob(steps))
    }

    /// Queues one step.
    ///
    /// # Errors
    ///
    /// As for [`fri_steps`](Self::fri_steps).
    fn fri_step(&self, stream: &Self::Stream, step: FriStep<'_, E>) -> Result<()> {
        self.fri_steps(stream, vec![step])
    }
}

/// Steps whose operands are as their documentation says.
#[derive(Debug)]
pub struct FriJob<'a, E: ExtensionField>(Vec<FriStep<'a, E>>);

impl<'a, E: ExtensionField> FriJob<'a, E> {
    /// The steps.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<Vec<FriStep<'a, E>>> {
        let mut regions = self.0.iter().flat_map(FriStep::regions);
        regions.try_for_each(|region| region.check_owner(NAME, backends))?;
        Ok(self.0)
    }
}
