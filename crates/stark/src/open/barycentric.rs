//! Barycentric evaluation of committed polynomials at out-of-domain points.
//!
//! The first n rows of an LDE are f on the coset gH of its degree's size, and then
//! f(z) = z (z^n − g^n) / (n g^n) · Σ f(x) (1 / (z − x) − 1 / z).

use provium::__private::fri::{BarycentricSums, BarycentricWeights, FriBackend, FriStep};
use provium::Result;
use provium::prelude::*;

use super::claims::{Claim, Claims};
use super::uninit;
use crate::{ExtensionField, domain};

/// The value of each claim, point and column.
pub(super) fn evaluate<E: ExtensionField>(
    claims: &Claims<'_, E>,
    log_blowup: usize,
) -> Result<Vec<Vec<Vec<E>>>> {
    let _span = tracing::debug_span!("evaluate").entered();
    let sums = weighted_sums(claims, log_blowup)?;
    let mut rest = &sums[..];
    let mut values = Vec::new();
    for claim in &claims.all {
        let own;
        (own, rest) = rest.split_at(sums_len(claim));
        let rows = (claim.lde.rows() >> log_blowup) as u64;
        let shift_power = E::Base::COSET_SHIFT.power(rows);
        let divisor = domain::inverse(shift_power * E::Base::from(rows));
        let at_point = |(&point, sums): (&E, &[E])| {
            let factor = (point * (point.power(rows) - shift_power.into())).scale(divisor);
            sums.iter().map(|&sum| sum * factor).collect()
        };
        values
            .push(claim.points.iter().zip(own.chunks(claim.lde.columns())).map(at_point).collect());
    }
    Ok(values)
}

/// A step takes two points, so an odd one goes twice.
fn sums_len<E: ExtensionField>(claim: &Claim<'_, E>) -> usize {
    claim.points.len().next_multiple_of(2) * claim.lde.columns()
}

/// Each column's sum under each of its points' barycentric weights, in one download.
fn weighted_sums<E: ExtensionField>(claims: &Claims<'_, E>, log_blowup: usize) -> Result<Vec<E>> {
    let stream = claims.stream;
    let len = claims.all.iter().map(sums_len).sum();
    // SAFETY: the steps' outputs cover it.
    let mut sums = unsafe { uninit(stream, len, "opened values") }?;
    let mut rest = sums.slice_mut(..)?;
    for &Claim { lde, points } in &claims.all {
        for pair in points.chunks(2) {
            let weights = [pair[0], pair[pair.len() - 1]].map(|point| {
                let point = claims.point(point);
                BarycentricWeights { inverses: (&point.inverses).into(), offset: point.reciprocal }
            });
            let output;
            (output, rest) = rest.split_at(2 * lde.columns())?;
            let step =
                BarycentricSums { matrix: lde, rows: lde.rows() >> log_blowup, weights, output };
            stream.backend().fri_step(stream, FriStep::BarycentricSums(step))?;
        }
    }
    stream.download(&sums)
}
