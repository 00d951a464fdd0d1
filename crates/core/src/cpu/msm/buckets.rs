//! One window's buckets, filled by affine additions that share an inversion.

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, Bucket, Projective};
use ark_ff::Field;

use crate::MsmCurve;
use crate::msm::reduced_coordinate;

/// The additions that share an inversion, or 0 where too few could. One batch has a bucket only once.
fn batch_len(buckets: usize) -> usize {
    if buckets < 1 << 9 { 0 } else { (buckets / 8).min(1 << 10) }
}

/// About the products of coordinates that it takes to add `terms` to `buckets` and sum those.
pub(super) fn cost(buckets: usize, terms: usize) -> usize {
    const INVERSION: usize = 200;
    let adding = match batch_len(buckets) {
        0 => 11 * terms,
        batch => 7 * terms + INVERSION * terms / batch,
    };
    adding + 26 * buckets + INVERSION
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Empty,
    Ready,
    InBatch,
}

/// An addition that waits for its batch.
struct Addition<C: MsmCurve> {
    bucket: usize,
    point: Affine<C>,
    /// The point's x minus the bucket's, and the product of the earlier additions' runs.
    run: C::BaseField,
    earlier_runs: C::BaseField,
}

pub(super) struct Buckets<C: MsmCurve> {
    points: Vec<Affine<C>>,
    states: Vec<State>,
    /// Takes what cannot join the batch: a second point for a bucket, or an equal or opposite one.
    /// Skewed scalars therefore cost no more than projective additions.
    overflow: Vec<Bucket<C>>,
    batch: Vec<Addition<C>>,
    batch_len: usize,
    runs: C::BaseField,
}

impl<C: MsmCurve> Buckets<C> {
    pub fn new(count: usize) -> Self {
        Self {
            points: vec![Affine::identity(); count],
            states: vec![State::Empty; count],
            overflow: vec![Bucket::ZERO; count],
            batch: Vec::with_capacity(batch_len(count)),
            batch_len: batch_len(count),
            runs: C::BaseField::ONE,
        }
    }

    /// Adds `base` to the bucket of `digit`, or subtracts it if that is negative.
    pub fn add(&mut self, digit: i32, base: &Affine<C>) {
        if digit == 0 || base.is_zero() {
            return;
        }
        let (bucket, point) =
            (digit.unsigned_abs() as usize - 1, if digit < 0 { -*base } else { *base });
        match self.states[bucket] {
            State::Empty => (self.points[bucket], self.states[bucket]) = (point, State::Ready),
            State::Ready if self.batch_len > 0 && self.points[bucket].x != point.x => {
                let run = point.x - self.points[bucket].x;
                self.batch.push(Addition { bucket, point, run, earlier_runs: self.runs });
                self.runs *= run;
                self.states[bucket] = State::InBatch;
                if self.batch.len() == self.batch_len {
                    self.finish_batch();
                }
            }
            _ => self.overflow[bucket] += &point,
        }
    }

    fn finish_batch(&mut self) {
        // No run is zero, unless limbs were not reduced.
        let runs = std::mem::replace(&mut self.runs, C::BaseField::ONE);
        let mut inverse = reduced_coordinate(runs).inverse().unwrap_or_default();
        for Addition { bucket, point, run, earlier_runs } in self.batch.drain(..).rev() {
            let sum = &mut self.points[bucket];
            let slope = (point.y - sum.y) * (inverse * earlier_runs);
            inverse *= run;
            sum.x = slope.square() - sum.x - point.x;
            sum.y = slope * (point.x - sum.x) - point.y;
            self.states[bucket] = State::Ready;
        }
    }

    /// The sum of b + 1 times bucket b.
    pub fn weighted_sum(mut self) -> Projective<C> {
        self.finish_batch();
        let (mut running, mut sum) = (Bucket::ZERO, Bucket::ZERO);
        for (point, overflow) in self.points.iter().zip(&self.overflow).rev() {
            running += point;
            running += overflow;
            sum += &running;
        }
        sum.into()
    }
}
