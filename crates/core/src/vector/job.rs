//! What a backend is asked to do with field vectors, and the checks that make it a job.

use smallvec::SmallVec;

use crate::hal::{BackendId, Region};
use crate::{Error, NttField, Operand, Result, Slice, SliceMut};

/// One value of a [`Formula`], at each index.
#[derive(Clone, Copy, Debug)]
pub enum Term<'a, F: NttField> {
    /// What the output held before.
    Output,
    /// The element of a vector that is as long as the output.
    Vector(Slice<'a, F>),
    /// A constant.
    Scalar(F),
}

impl<'a, F: NttField> Term<'a, F> {
    pub(super) fn of(operand: impl Into<Operand<'a, F>>) -> Self {
        match operand.into() {
            Operand::Vector(vector) => Self::Vector(vector),
            Operand::Scalar(scalar) => Self::Scalar(scalar),
        }
    }
}

/// How the last term of a [`Formula`] joins the value so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// value + term.
    Add,
    /// value − term.
    Subtract,
    /// term − value.
    SubtractFrom,
}

/// `first`, times `factor`, joined with `last`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Formula<'a, F: NttField> {
    /// The value to start from.
    pub first: Term<'a, F>,
    /// What to multiply it by, if anything.
    pub factor: Option<Term<'a, F>>,
    /// What to add or subtract then, if anything.
    pub last: Option<(Join, Term<'a, F>)>,
}

impl<'a, F: NttField> Formula<'a, F> {
    pub(super) fn of(first: Term<'a, F>) -> Self {
        Self { first, factor: None, last: None }
    }

    pub(super) fn times(self, factor: Term<'a, F>) -> Self {
        Self { factor: Some(factor), ..self }
    }

    pub(super) fn join(self, join: Join, last: Term<'a, F>) -> Self {
        Self { last: Some((join, last)), ..self }
    }

    /// The first term, the factor and the last term.
    pub fn terms(&self) -> [Option<Term<'a, F>>; 3] {
        [Some(self.first), self.factor, self.last.map(|(_, term)| term)]
    }
}

/// A way to make one element of a vector x.
#[derive(Clone, Copy, Debug)]
pub enum Reduction<'a, F: NttField> {
    /// Σ xᵢ.
    Sum,
    /// Σ xᵢ·yᵢ, with this y.
    InnerProduct(Slice<'a, F>),
    /// Σ xᵢ·zⁱ, with this z.
    Evaluate(F),
}

/// The work of a [`VectorJob`]. [`VectorBackend`](crate::VectorBackend) documents the results.
///
/// Vectors are as long as the output unless a variant says otherwise. An `input` of `None` means that
/// the work is in place.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum VectorTask<'a, F: NttField> {
    /// Element-wise arithmetic, and `fill`.
    Map { formula: Formula<'a, F>, output: SliceMut<'a, F> },
    /// `invert`.
    Invert { input: Option<Slice<'a, F>>, output: SliceMut<'a, F> },
    /// `powers`.
    Powers { first: F, ratio: F, output: SliceMut<'a, F> },
    /// `mul_powers`.
    MulPowers { first: F, ratio: F, input: Option<Slice<'a, F>>, output: SliceMut<'a, F> },
    /// The input has at least one element, and the output has exactly one.
    Reduce { reduction: Reduction<'a, F>, input: Slice<'a, F>, output: SliceMut<'a, F> },
    /// `divide_by_linear`.
    Divide { point: F, input: Option<Slice<'a, F>>, output: SliceMut<'a, F> },
    /// The input has any length, and the indices have any values.
    Gather { input: Slice<'a, F>, indices: Slice<'a, u32>, output: SliceMut<'a, F> },
    /// The output ends with the place of the input's last element.
    Scatter { input: Slice<'a, F>, stride: usize, output: SliceMut<'a, F> },
    /// The last byte holds the bit of the output's last element.
    UnpackBits { bits: Slice<'a, u8>, output: SliceMut<'a, F> },
    /// `convert_from_integers`.
    FromIntegers { input: Slice<'a, F::Integer>, output: SliceMut<'a, F> },
    /// `convert_to_integers`.
    ToIntegers { input: Slice<'a, F>, output: SliceMut<'a, F::Integer> },
}

/// An input's memory, and its length if that must be the output's.
type Input<'a> = (Region<'a>, Option<usize>);

impl<'a, F: NttField> VectorTask<'a, F> {
    fn output(&self) -> (Region<'a>, usize) {
        match self {
            Self::Map { output, .. }
            | Self::Invert { output, .. }
            | Self::Powers { output, .. }
            | Self::MulPowers { output, .. }
            | Self::Reduce { output, .. }
            | Self::Divide { output, .. }
            | Self::Gather { output, .. }
            | Self::Scatter { output, .. }
            | Self::UnpackBits { output, .. }
            | Self::FromIntegers { output, .. } => (output.region(), output.len()),
            Self::ToIntegers { output, .. } => (output.region(), output.len()),
        }
    }

    fn inputs(&self) -> SmallVec<[Input<'a>; 3]> {
        let matching = |input: Slice<'a, F>| (input.region(), Some(input.len()));
        let vector = |term| if let Some(Term::Vector(vector)) = term { Some(vector) } else { None };
        match *self {
            Self::Map { formula, .. } => {
                formula.terms().into_iter().filter_map(vector).map(matching).collect()
            }
            Self::Invert { input, .. }
            | Self::MulPowers { input, .. }
            | Self::Divide { input, .. } => input.into_iter().map(matching).collect(),
            Self::Powers { .. } => SmallVec::new(),
            Self::Reduce { reduction: Reduction::InnerProduct(other), input, .. } => {
                [(input.region(), None), (other.region(), None)][..].into()
            }
            Self::Reduce { input, .. } | Self::Scatter { input, .. } => {
                [(input.region(), None)][..].into()
            }
            Self::Gather { input, indices, .. } => {
                [(input.region(), None), (indices.region(), Some(indices.len()))][..].into()
            }
            Self::UnpackBits { bits, .. } => [(bits.region(), None)][..].into(),
            Self::FromIntegers { input, .. } => [(input.region(), Some(input.len()))][..].into(),
            Self::ToIntegers { input, .. } => [matching(input)][..].into(),
        }
    }

    /// Checks the lengths that need not be the output's, and drops what is not used.
    fn fit(self) -> Result<Self, String> {
        let trimmed = |error: Error| error.to_string();
        Ok(match self {
            Self::Reduce { output, .. } if output.len() != 1 => {
                return Err(format!("the output has {} elements instead of 1", output.len()));
            }
            Self::Reduce { reduction: Reduction::InnerProduct(other), input, .. }
                if other.len() != input.len() =>
            {
                return Err(format!(
                    "the inputs have {} and {} elements",
                    input.len(),
                    other.len()
                ));
            }
            Self::Reduce { input, output, .. } if input.is_empty() => {
                Self::Map { formula: Formula::of(Term::Scalar(F::zero())), output }
            }
            Self::Scatter { stride: 0, .. } => return Err("the stride is zero".into()),
            Self::Scatter { input, stride, output } => {
                let count = input.len();
                let len = output.len();
                let needed =
                    count.checked_sub(1).map_or(0, |gaps| gaps as u128 * stride as u128 + 1);
                if needed > len as u128 {
                    return Err(format!(
                        "{count} elements with a stride of {stride} need an output of {needed}, and \
                         it has {len}"
                    ));
                }
                let output = output.slice(..needed as usize).map_err(trimmed)?;
                Self::Scatter { input, stride, output }
            }
            Self::UnpackBits { bits, output } => {
                let len = output.len();
                let bytes = bits.len();
                let bits = bits.slice(..len.div_ceil(8)).map_err(|_| {
                    format!("the output has {len} elements, and the input has only {bytes} bytes")
                })?;
                Self::UnpackBits { bits, output }
            }
            task => task,
        })
    }
}

/// A [`VectorTask`] whose lengths fit, with at least one element of output.
#[derive(Debug)]
pub struct VectorJob<'a, F: NttField> {
    name: &'static str,
    task: VectorTask<'a, F>,
}

impl<'a, F: NttField> VectorJob<'a, F> {
    /// The job, or `None` if there is nothing to write.
    pub(super) fn check(name: &'static str, task: VectorTask<'a, F>) -> Result<Option<Self>> {
        let invalid = |cause: String| Error::invalid(format!("{name}: {cause}"));
        let task = task.fit().map_err(invalid)?;
        let (_, len) = task.output();
        match task.inputs().iter().find_map(|(_, other)| other.filter(|&other| other != len)) {
            Some(other) => {
                Err(invalid(format!("an input has {other} elements and the output has {len}")))
            }
            None => Ok((len > 0).then_some(Self { name, task })),
        }
    }

    /// The name of the operation, for messages.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The work.
    ///
    /// # Errors
    ///
    /// An operand is neither the host's nor one of `backends`'.
    pub fn into_parts(self, backends: &[BackendId]) -> Result<VectorTask<'a, F>> {
        let inputs = self.task.inputs().into_iter().map(|(region, _)| region);
        inputs
            .chain([self.task.output().0])
            .try_for_each(|it| it.check_owner(self.name, backends))?;
        Ok(self.task)
    }
}
