//! Barycentric evaluation of committed polynomials at out-of-domain points.
//!
//! The first n rows of an LDE are f on the coset gH of its degree's size, and then
//! f(z) = z (z^n − g^n) / (n g^n) · Σ f(x) (1 / (z − x) − 1 / z).

use hashbrown::HashMap;
use provium::__private::fri::{BarycentricSums, BarycentricWeights, FriBackend, FriStep};
use provium::prelude::*;
use provium::{Matrix, Result, SliceMut};

use super::claims::{Claim, Claims, Point};
use crate::commit::Stored;
use crate::prove::unless_dry;
use crate::{ExtensionField, domain, uninit};

/// Some columns of a claim at one or two of its points.
struct Share {
    claim: usize,
    first_point: usize,
    columns: usize,
}

/// The value of each claim, point and column.
pub(super) fn evaluate<E: ExtensionField>(claims: &Claims<'_, E>) -> Result<Vec<Vec<Vec<E>>>> {
    let device = claims.stream.backend();
    let _span = unless_dry(device, || tracing::debug_span!("evaluate"));
    let (shares, sums) = weighted_sums(claims)?;
    let mut values: Vec<_> =
        claims.all.iter().map(|it| vec![Vec::new(); it.points.len()]).collect();
    let mut rest = &sums[..];
    for Share { claim, first_point, columns } in shares {
        let own;
        (own, rest) = rest.split_at(2 * columns);
        let of_points = values[claim][first_point..].iter_mut().zip(own.chunks(columns));
        of_points.for_each(|(values, sums)| values.extend_from_slice(sums));
    }
    if device.is_dry_gpu() {
        return Ok(values);
    }
    let mut factors = HashMap::new();
    for (claim, values) in claims.all.iter().zip(&mut values) {
        let rows = (claim.lde.rows() >> claims.log_blowup) as u64;
        for (&point, sums) in claim.points.iter().zip(values) {
            let factor = *factors.entry((rows, point)).or_insert_with(|| {
                let shift_power = E::Base::COSET_SHIFT.power(rows);
                let divisor = domain::inverse(shift_power * E::Base::from(rows));
                (point * (point.power(rows) - shift_power.into())).scale(divisor)
            });
            sums.iter_mut().for_each(|sum| *sum *= factor);
        }
    }
    Ok(values)
}

/// Each column's sum under each of its points' barycentric weights, share after share, in one download. A step
/// takes two points, so an odd one goes twice.
fn weighted_sums<E: ExtensionField>(claims: &Claims<'_, E>) -> Result<(Vec<Share>, Vec<E>)> {
    let (stream, device) = (claims.stream, claims.stream.backend());
    let len = |claim: &Claim<'_, E>| claim.points.len().next_multiple_of(2) * claim.lde.columns();
    // SAFETY: the steps' outputs cover it.
    let mut sums = unsafe { uninit(stream, claims.all.iter().map(len).sum(), "opened values") }?;
    let mut dealer = Dealer { claims, shares: Vec::new(), rest: Some((&mut sums).into()) };
    let mut steps = Vec::new();
    for (index, claim) in claims.all.iter().enumerate() {
        match claim.lde {
            Stored::Whole(lde) => steps.extend(dealer.steps(index, lde)?),
            Stored::Lean(lde) => lde.visit_first_coset(stream, &mut |_, columns| {
                device.fri_steps(stream, dealer.steps(index, columns)?)
            })?,
        }
    }
    device.fri_steps(stream, steps)?;
    let shares = dealer.shares;
    Ok((shares, stream.download(&sums)?))
}

/// Gives each share the next part of the output.
struct Dealer<'a, E: ExtensionField> {
    claims: &'a Claims<'a, E>,
    shares: Vec<Share>,
    rest: Option<SliceMut<'a, E>>,
}

impl<'a, E: ExtensionField> Dealer<'a, E> {
    /// The steps for the next columns of a claim.
    fn steps<'m>(
        &mut self,
        claim: usize,
        matrix: Matrix<'m, E::Base>,
    ) -> Result<Vec<FriStep<'m, E>>>
    where
        'a: 'm,
    {
        let Claim { lde, points } = self.claims.all[claim];
        let (rows, columns) = (lde.rows() >> self.claims.log_blowup, matrix.columns());
        let mut steps = Vec::new();
        for (first_point, pair) in (0..).step_by(2).zip(points.chunks(2)) {
            let weights = [pair[0], pair[pair.len() - 1]].map(|point| {
                let Point { reciprocal, inverses } = self.claims.point(point);
                BarycentricWeights { inverses, offset: reciprocal }
            });
            let (output, rest) = self.rest.take().expect("it is put back").split_at(2 * columns)?;
            self.rest = Some(rest);
            self.shares.push(Share { claim, first_point, columns });
            steps.push(FriStep::BarycentricSums(BarycentricSums { matrix, rows, weights, output }));
        }
        Ok(steps)
    }
}
