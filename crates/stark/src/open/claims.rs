//! The matrices and points of one opening, and the inverse differences that they share.

use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;
use provium::__private::fri::{FriBackend, FriStep, InvertDifferences};
use provium::prelude::*;
use provium::{Buffer, DeviceStream, Result, Slice};

use super::OpeningRequest;
use crate::commit::Stored;
use crate::{ExtensionField, pieces, uninit};

/// With so many cells in the LDEs of one height, it pays to make their DEEP quotient on one coset and extend it.
const MIN_EXTENDED_CELLS: usize = 1 << 24;

/// An LDE, and the points at which it is opened.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a, E: ExtensionField> {
    pub lde: Stored<'a, E::Base>,
    pub points: &'a [E],
}

/// An out-of-domain point z.
pub(super) struct Point<'a, E: ExtensionField> {
    pub reciprocal: E,
    /// 1 / (z − x) on the largest coset that is read there. The rows are bit-reversed, so each smaller
    /// coset is a prefix.
    pub inverses: Slice<'a, E>,
}

/// Those of all the requests, in order.
pub(super) struct Claims<'a, E: ExtensionField> {
    pub stream: &'a DeviceStream,
    pub log_blowup: usize,
    pub all: Vec<Claim<'a, E>>,
    /// For the height of each LDE, the rows that its DEEP quotient is computed on.
    pub deep_rows: BTreeMap<usize, usize>,
    /// The reciprocal of each point, and the place of its inverses.
    points: HashMap<E, (E, Range<usize>)>,
    inverses: Buffer<E>,
}

impl<'a, E: ExtensionField> Claims<'a, E> {
    /// The requests have been checked.
    pub fn new(
        stream: &'a DeviceStream,
        requests: &'a [OpeningRequest<'_, E>],
        log_blowup: usize,
    ) -> Result<Self> {
        let mut all = Vec::new();
        for OpeningRequest { commitment, points } in requests {
            all.extend(
                commitment.all_stored().zip(points).map(|(lde, points)| Claim { lde, points }),
            );
        }
        let mut cells: BTreeMap<usize, usize> = BTreeMap::new();
        for Claim { lde, .. } in &all {
            let own = lde.whole().map_or(MIN_EXTENDED_CELLS, |lde| lde.into_slice().len());
            *cells.entry(lde.rows()).or_default() += own;
        }
        let have_low_degree = requests.iter().all(|request| request.commitment.is_extended);
        let deep_rows = |(rows, cells)| match have_low_degree && cells >= MIN_EXTENDED_CELLS {
            true => (rows, rows >> log_blowup),
            false => (rows, rows),
        };
        let deep_rows: BTreeMap<usize, usize> = cells.into_iter().map(deep_rows).collect();

        let mut longest_first: Vec<_> =
            all.iter().map(|it| (deep_rows[&it.lde.rows()], it.points)).collect();
        longest_first.sort_by_key(|&(rows, _)| std::cmp::Reverse(rows));
        let mut points = HashMap::new();
        let mut distinct = Vec::new();
        let mut len = 0;
        for (rows, own) in longest_first {
            for &point in own {
                points.entry(point).or_insert_with(|| {
                    distinct.push((point, rows));
                    len += rows;
                    (point.reciprocal().expect("no point is zero"), len - rows..len)
                });
            }
        }
        // SAFETY: the steps write every element.
        let mut inverses = unsafe { uninit(stream, len, "inverses") }?;
        let outputs = pieces(&mut inverses, distinct.iter().map(|&(_, rows)| rows))?;
        let steps = distinct.iter().zip(outputs);
        let steps = steps.map(|(&(point, _), output)| {
            FriStep::InvertDifferences(InvertDifferences { point, output })
        });
        stream.backend().fri_steps(stream, steps.collect())?;
        Ok(Self { stream, log_blowup, all, deep_rows, points, inverses })
    }

    /// What is known of a point of one of the claims.
    pub fn point(&self, value: E) -> Point<'_, E> {
        let (reciprocal, place) = self.points[&value].clone();
        Point {
            reciprocal,
            inverses: self.inverses.slice(place).expect("each point has its inverses"),
        }
    }
}
