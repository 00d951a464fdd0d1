//! Openings: barycentric evaluation at out-of-domain points, a DEEP quotient for each height, and FRI.

mod barycentric;
mod claims;
mod deep;
mod fri;

use hashbrown::HashSet;
use provium::prelude::*;
use provium::{DeviceStream, Error, Result};

use crate::keeping::Keeping;
use crate::prove::unless_dry;
use crate::transcript::{FriTranscript, OpeningTranscript};
use crate::{Commitment, ExtensionField, OpeningProof, Scheme, StarkField};
use claims::Claims;

/// The value of each commitment, matrix, point and column.
pub type OpenedValues<E> = Vec<Vec<Vec<Vec<E>>>>;

/// A commitment, and where to open it.
#[derive(Debug)]
pub struct OpeningRequest<'a, E: ExtensionField> {
    /// The commitment.
    pub commitment: &'a Commitment<E::Base>,
    /// The points for each of its matrices.
    pub points: Vec<Vec<E>>,
}

impl<F: StarkField> Scheme<F> {
    /// Evaluates the requests' matrices at their points, and proves the values.
    ///
    /// # Errors
    ///
    /// There is no request; a commitment is not this scheme's or this device's, or lacks a list of
    /// points for each matrix; a matrix is too short for FRI or to hide; masks have been opened before; a point is zero or on its matrix's coset;
    /// memory ran out; or the device or the transcript failed.
    pub fn open<E: ExtensionField<Base = F>>(
        &self,
        stream: &DeviceStream,
        requests: &[OpeningRequest<'_, E>],
        transcript: &mut dyn OpeningTranscript<E>,
    ) -> Result<(OpenedValues<E>, OpeningProof<E>)> {
        self.open_keeping(stream, requests, transcript, &Keeping::whole())
    }

    pub(crate) fn open_keeping<E: ExtensionField<Base = F>>(
        &self,
        stream: &DeviceStream,
        requests: &[OpeningRequest<'_, E>],
        transcript: &mut dyn OpeningTranscript<E>,
        keeping: &Keeping<F>,
    ) -> Result<(OpenedValues<E>, OpeningProof<E>)> {
        let span = || tracing::debug_span!("open", commitments = requests.len());
        let _span = unless_dry(stream.backend(), span);
        if requests.is_empty() {
            return Err(Error::invalid("open: there is no commitment"));
        }
        let mut checked = HashSet::new();
        for request in requests {
            request.commitment.check_owner(self, stream.backend())?;
            self.check_points(request, &mut checked)?;
        }
        requests.iter().try_for_each(|request| request.commitment.spend_masks())?;

        let claims = Claims::new(stream, requests, self.fri.log_blowup)?;
        let mut by_matrix = barycentric::evaluate(&claims)?.into_iter();
        let mut values: OpenedValues<E> = requests
            .iter()
            .map(|request| by_matrix.by_ref().take(request.points.len()).collect())
            .collect();

        let low_degree_test = |alpha, transcript: &mut dyn FriTranscript<E>| {
            let codewords = deep::quotients(claims, alpha, &values)?;
            let commitments: Vec<_> = requests.iter().map(|request| request.commitment).collect();
            fri::prove(stream, (self, keeping), &codewords, &commitments, transcript)
        };
        let mut proof = transcript.batch(&values, Box::new(low_degree_test))?;

        for (request, matrices) in requests.iter().zip(&mut values) {
            let random = request.commitment.random_columns();
            let of_point = |columns: &mut Vec<E>| columns.split_off(columns.len() - random);
            let of_matrix = |points: &mut Vec<_>| points.iter_mut().map(of_point).collect();
            proof.random_values.push(matrices.iter_mut().map(of_matrix).collect());
        }
        Ok((values, proof))
    }

    /// Matrices of one height mostly share their points, so `checked` has those that have passed.
    fn check_points<E: ExtensionField<Base = F>>(
        &self,
        OpeningRequest { commitment, points }: &OpeningRequest<'_, E>,
        checked: &mut HashSet<(usize, E)>,
    ) -> Result<()> {
        let invalid = |cause: String| Err(Error::invalid(format!("open: {cause}")));
        let matrices = commitment.shapes().len();
        if matrices != points.len() {
            return invalid(format!("{matrices} matrices have {} lists of points", points.len()));
        }
        for ((rows, _), points) in commitment.shapes().zip(points) {
            let Some(log_degree) = (rows.ilog2() as usize).checked_sub(self.fri.log_blowup) else {
                return invalid(format!("an LDE of {rows} rows is shorter than the blow-up"));
            };
            self.check_height(log_degree)?;
            self.check_budget(rows >> self.log_growth(), points.len())?;
            let is_on_coset =
                |point: &E| point.power(rows as u64) == F::COSET_SHIFT.power(rows as u64).into();
            let mut new = points.iter().filter(|&&point| checked.insert((rows, point)));
            if new.any(|point| point.is_zero() || is_on_coset(point)) {
                return invalid("a point is zero, or lies on its matrix's coset".into());
            }
        }
        Ok(())
    }
}
