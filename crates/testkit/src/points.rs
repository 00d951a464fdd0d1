//! Seeded points whose discrete logarithms are known.

use ark_ec::CurveGroup;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, PrimeField};
use provium_core::MsmCurve;
use rayon::prelude::*;

use crate::SplitMix64;

/// The points that share an inversion.
const BATCH: usize = 1 << 11;

/// Bases for which an MSM can be checked with one scalar multiplication.
pub struct KnownBases<C: MsmCurve> {
    /// The generator times each logarithm.
    pub points: Vec<Affine<C>>,
    /// The logarithms.
    pub logs: Vec<C::ScalarField>,
}

impl<C: MsmCurve> KnownBases<C> {
    /// The bases with these logarithms.
    pub fn from_logs(logs: Vec<C::ScalarField>) -> Self {
        // Small negative logarithms are as cheap as small ones.
        let multiply = |&log: &C::ScalarField| match (-log).into_bigint() < log.into_bigint() {
            true => -(C::GENERATOR * -log),
            false => C::GENERATOR * log,
        };
        let points: Vec<_> = logs.par_iter().map(multiply).collect();
        Self { points: Projective::normalize_batch(&points), logs }
    }

    /// `len` pseudo-random bases, made on all cores. Within a batch, each is twice the one before
    /// plus a random point.
    pub fn random(seed: u64, len: usize) -> Self {
        let mut points = vec![Affine::identity(); len];
        let mut logs = vec![C::ScalarField::ZERO; len];
        let batches = points.par_chunks_mut(BATCH).zip(logs.par_chunks_mut(BATCH));
        batches.enumerate().for_each(|(batch, (points, logs))| {
            let mut random = SplitMix64(seed).after(8 * batch);
            let mut log: C::ScalarField = random.element();
            let step: C::ScalarField = random.element();
            let mut point = C::GENERATOR * log;
            let step_point = (C::GENERATOR * step).into_affine();
            let next = |slot: &mut C::ScalarField| {
                (log, point) = (log.double() + step, point.double() + step_point);
                *slot = log;
                point
            };
            let batch: Vec<_> = logs.iter_mut().map(next).collect();
            points.copy_from_slice(&Projective::normalize_batch(&batch));
        });
        Self { points, logs }
    }

    /// Replaces about a fifth of the bases by infinity, or by the base before or its opposite.
    #[must_use]
    pub fn with_special_points(mut self, seed: u64) -> Self {
        let mut random = SplitMix64(seed);
        for index in 1..self.points.len() {
            let point = self.points[index - 1];
            let log = self.logs[index - 1];
            (self.points[index], self.logs[index]) = match random.draw() % 16 {
                0 => (Affine::identity(), C::ScalarField::ZERO),
                1 => (point, log),
                2 => (-point, -log),
                _ => continue,
            };
        }
        self
    }

    /// The MSM of `scalars` with the bases from `start` on.
    pub fn sum(&self, start: usize, scalars: &[C::ScalarField]) -> Projective<C> {
        let terms = self.logs[start..].par_iter().zip(scalars).map(|(&log, &scalar)| log * scalar);
        C::GENERATOR * terms.sum::<C::ScalarField>()
    }
}

impl<C: MsmCurve> std::fmt::Debug for KnownBases<C> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "KnownBases({} of {})", self.points.len(), C::NAME)
    }
}
