//! The matrices and points of one opening, and the inverse differences that they share.

use std::cmp::Reverse;

use provium::__private::fri::{FriBackend, FriStep, InvertDifferences};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Matrix, Result};

use super::{OpeningRequest, uninit};
use crate::ExtensionField;

/// An LDE, and the points at which it is opened.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a, E: ExtensionField> {
    pub lde: Matrix<'a, E::Base>,
    pub points: &'a [E],
}

/// An out-of-domain point z.
pub(super) struct Point<E: ExtensionField> {
    pub value: E,
    pub reciprocal: E,
    /// 1 / (z − x) on the largest coset that is opened there. The rows are bit-reversed, so each smaller
    /// coset is a prefix.
    pub inverses: Buffer<E>,
}

/// Those of all the requests, in order.
pub(super) struct Claims<'a, E: ExtensionField> {
    pub stream: &'a DeviceStream,
    pub all: Vec<Claim<'a, E>>,
    distinct_points: Vec<Point<E>>,
}

impl<'a, E: ExtensionField> Claims<'a, E> {
    /// The requests have been checked.
    pub fn new(stream: &'a DeviceStream, requests: &'a [OpeningRequest<'_, E>]) -> Result<Self> {
        let mut all = Vec::new();
        for OpeningRequest { commitment, points } in requests {
            all.extend(commitment.ldes().zip(points).map(|(lde, points)| Claim { lde, points }));
        }
        let mut tallest_first = all.clone();
        tallest_first.sort_by_key(|claim| Reverse(claim.lde.rows()));

        let mut distinct_points: Vec<Point<E>> = Vec::new();
        for Claim { lde, points } in tallest_first {
            for &point in points {
                if distinct_points.iter().any(|known| known.value == point) {
                    continue;
                }
                // SAFETY: the step writes every element.
                let mut inverses = unsafe { uninit(stream, lde.rows(), "inverses") }?;
                let step = InvertDifferences { point, output: (&mut inverses).into() };
                stream.backend().fri_step(stream, FriStep::InvertDifferences(step))?;
                let reciprocal = point.reciprocal().expect("no point is zero");
                distinct_points.push(Point { value: point, reciprocal, inverses });
            }
        }
        Ok(Self { stream, all, distinct_points })
    }

    /// What is known of a point of one of the claims.
    pub fn point(&self, value: E) -> &Point<E> {
        let found = self.distinct_points.iter().find(|known| known.value == value);
        found.expect("every point has its inverses")
    }
}
