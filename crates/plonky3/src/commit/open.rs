//! Opens resident commitments: evaluates them, and reduces the claims to a vector for each height.

use std::collections::BTreeMap;

use p3_commit::OpenedValues;
use p3_field::{BasedVectorSpace, Field, PrimeCharacteristicRing, dot_product};
use p3_fri::{FriParameters, PcsProverTranscript, PcsShape};
use provium::__private::fri::{Job, Scalar, Term};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, Result, Slice};

use super::fri::{self, LowDegreeProof};
use super::hashing::Hashing;
use super::resident::Resident;
use super::transcript::Transcript;
use crate::Plonky3Field;
use crate::field::from_native_vec;

/// Elements of the extension on a GPU, as their coefficients.
pub(super) type Vector<F> = Buffer<<F as Plonky3Field>::Native>;

/// A commitment, and the points for each of its matrices. They have been checked.
pub(super) type Request<'a, F> = (&'a Resident<F>, &'a [Vec<<F as Plonky3Field>::Challenge>]);

pub(super) struct Opening<F: Plonky3Field> {
    pub values: OpenedValues<F::Challenge>,
    pub batch_witness: F,
    pub proof: LowDegreeProof<F>,
}

pub(super) fn scalar<F: Plonky3Field>(element: F::Challenge) -> Scalar {
    Scalar::new(F::as_native(element.as_basis_coefficients_slice()))
}

/// # Safety
///
/// No element may be read before it is written.
pub(super) unsafe fn vector<F: Plonky3Field>(
    stream: &DeviceStream,
    len: usize,
    label: &'static str,
) -> Result<Vector<F>> {
    // SAFETY: the caller's promise.
    unsafe { Buffer::uninit(stream.backend(), len * F::Challenge::DIMENSION, label) }
}

pub(super) fn download<F: Plonky3Field>(
    stream: &DeviceStream,
    vector: Slice<'_, F::Native>,
) -> Result<Vec<F::Challenge>> {
    Ok(F::Challenge::reconstitute_from_base(from_native_vec(stream.download(vector)?)))
}

pub(super) fn open<F: Plonky3Field>(
    stream: &DeviceStream,
    parameters: &FriParameters<Hashing<F>>,
    requests: &[Request<'_, F>],
    challenger: &mut Transcript<F>,
) -> Result<Opening<F>> {
    let claims = Claims::new(stream, requests)?;
    let mut by_matrix = claims.evaluate(parameters.log_blowup)?.into_iter();
    let of_request = |(_, points): &Request<'_, F>| by_matrix.by_ref().take(points.len()).collect();
    let values: OpenedValues<_> = requests.iter().map(of_request).collect();

    let span = tracing::debug_span!("observe_values").entered();
    let shape = PcsShape::from_opened_values(parameters, &values);
    let mut transcript = PcsProverTranscript::<_, F, F::Challenge>::new(challenger, shape);
    transcript.claimed_openings(&values);
    let (alpha, batch_witness) = transcript.batch_phase();
    drop(span);
    let proof = transcript.delegate(|challenger| {
        challenger.check()?;
        let inputs = claims.reduce(alpha, &values)?;
        let commitments: Vec<_> = requests.iter().map(|&(commitment, _)| commitment).collect();
        fri::prove(stream, parameters, inputs, &commitments, challenger)
    });
    // Every step has been played, whatever became of the proof.
    transcript.finish();
    Ok(Opening { values, batch_witness: batch_witness.unwrap_or_default(), proof: proof? })
}

/// A matrix and its points.
type Claim<'a, F> = (Matrix<'a, <F as Plonky3Field>::Native>, &'a [<F as Plonky3Field>::Challenge]);

/// Those of all the requests.
struct Claims<'a, F: Plonky3Field> {
    stream: &'a DeviceStream,
    matrices: Vec<Claim<'a, F>>,
    /// For each distinct point z, 1 / (z − x) on the largest coset that is opened there. The rows are
    /// bit-reversed, so each smaller coset is a prefix.
    inverses: Vec<(F::Challenge, Vector<F>)>,
}

impl<'a, F: Plonky3Field> Claims<'a, F> {
    fn new(stream: &'a DeviceStream, requests: &[Request<'a, F>]) -> Result<Self> {
        let of_request = |&(commitment, points): &Request<'a, F>| {
            commitment.extensions.iter().zip(points).map(|(one, points)| (one.view(), &points[..]))
        };
        let matrices: Vec<_> = requests.iter().flat_map(of_request).collect();
        let mut tallest_first = matrices.clone();
        tallest_first.sort_by_key(|(matrix, _)| std::cmp::Reverse(matrix.rows()));
        let mut inverses: Vec<(F::Challenge, Vector<F>)> = Vec::new();
        for (matrix, points) in tallest_first {
            for &point in points {
                if inverses.iter().all(|&(known, _)| known != point) {
                    // SAFETY: the step writes every element.
                    let mut output = unsafe { vector::<F>(stream, matrix.rows(), "inverses") }?;
                    let job =
                        Job::Invert { point: scalar::<F>(point), output: (&mut output).into() };
                    stream.run_fri(job)?;
                    inverses.push((point, output));
                }
            }
        }
        Ok(Self { stream, matrices, inverses })
    }

    fn inverses(&self, point: F::Challenge) -> Slice<'_, F::Native> {
        let found = self.inverses.iter().find(|&&(known, _)| known == point);
        (&found.expect("every point has its inverses").1).into()
    }

    /// The value of each matrix, point and column.
    ///
    /// The first n rows are f on the coset gH of its degree's size, and then
    /// f(z) = z (z^n − g^n) / (n g^n) · Σ f(x) (1 / (z − x) − 1 / z).
    fn evaluate(&self, log_blowup: usize) -> Result<Vec<Vec<Vec<F::Challenge>>>> {
        let _span = tracing::debug_span!("evaluate").entered();
        let degree = F::Challenge::DIMENSION;
        // A step takes two points, and an odd one goes twice.
        let len_of =
            |&(matrix, points): &Claim<'_, F>| points.len().next_multiple_of(2) * matrix.columns();
        let len = self.matrices.iter().map(len_of).sum();
        // SAFETY: the steps' outputs cover it.
        let mut sums = unsafe { vector::<F>(self.stream, len, "opened values") }?;
        let mut rest = sums.slice_mut(..)?;
        for &(matrix, points) in &self.matrices {
            for pair in points.chunks(2) {
                let weights = [pair[0], pair[pair.len() - 1]]
                    .map(|point| (self.inverses(point), scalar::<F>(point.inverse())));
                let output;
                (output, rest) = rest.split_at(2 * matrix.columns() * degree)?;
                let rows = matrix.rows() >> log_blowup;
                self.stream.run_fri(Job::Evaluate { matrix, rows, weights, output })?;
            }
        }

        let sums = download::<F>(self.stream, (&sums).into())?;
        let mut rest = &sums[..];
        let of_matrix = |claim @ &(matrix, points): &Claim<'_, F>| {
            let log_rows = matrix.rows().ilog2() as usize - log_blowup;
            let shift = F::GENERATOR.exp_power_of_2(log_rows);
            let divisor = shift.mul_2exp_u64(log_rows as u64).inverse();
            let sums = rest.split_off(..len_of(claim)).unwrap_or_default().chunks(matrix.columns());
            let at_point = |(&point, sums): (&F::Challenge, &[F::Challenge])| {
                let scale = point * (point.exp_power_of_2(log_rows) - shift) * divisor;
                sums.iter().map(|&sum| sum * scale).collect()
            };
            points.iter().zip(sums).map(at_point).collect()
        };
        Ok(self.matrices.iter().map(of_matrix).collect())
    }

    /// By the base-2 logarithm of the height, Σ α^i (f_i(z) − f_i(x)) / (z − x) over its matrices, their
    /// points and their columns.
    fn reduce(
        self,
        alpha: F::Challenge,
        values: &OpenedValues<F::Challenge>,
    ) -> Result<BTreeMap<usize, Vector<F>>> {
        let _span = tracing::debug_span!("reduce").entered();
        let (stream, degree) = (self.stream, F::Challenge::DIMENSION);
        let widest = self.matrices.iter().map(|(matrix, _)| matrix.columns()).max().unwrap_or(0);
        let powers: Vec<_> = alpha.powers().take(widest + 1).collect();
        let on_gpu = stream.upload(F::as_native(&F::Challenge::flatten_to_base(powers.clone())))?;

        // Each height's sum so far, and its next power.
        let mut sums: BTreeMap<usize, (Vector<F>, F::Challenge)> = BTreeMap::new();
        for (&(matrix, points), values) in self.matrices.iter().zip(values.iter().flatten()) {
            let log_rows = matrix.rows().ilog2() as usize;
            let (mut sum, mut scale) = match sums.remove(&log_rows) {
                Some(begun) => begun,
                None => (
                    stream.zeros_with_label(matrix.rows() * degree, "codeword")?,
                    F::Challenge::ONE,
                ),
            };
            let term = |(&point, values): (&F::Challenge, &Vec<F::Challenge>)| {
                let value: F::Challenge =
                    dot_product(powers.iter().copied(), values.iter().copied());
                let (inverses, value) = (self.inverses(point), scalar::<F>(scale * value));
                let term = Term { inverses, scale: scalar::<F>(scale), value };
                scale *= powers[matrix.columns()];
                term
            };
            for terms in points.iter().zip(values).map(term).collect::<Vec<_>>().chunks(2) {
                let (powers, output) = ((&on_gpu).into(), (&mut sum).into());
                stream.run_fri(Job::Reduce { matrix, powers, terms, output })?;
            }
            sums.insert(log_rows, (sum, scale));
        }
        Ok(sums.into_iter().map(|(log_rows, (sum, _))| (log_rows, sum)).collect())
    }
}
