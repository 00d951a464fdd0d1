//! Checks of MSMs. The bases have known logarithms, so the right sum is one scalar multiplication.

use anyhow::{Context, Result, ensure};
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, Field};
use provium_core::{Allocator, MsmBackend, MsmCurve, MsmOptions, NttField, Stream};

use super::bad_input::stranger;
use super::{Check, checks};
use crate::{Data, KnownBases, SplitMix64, Suite, block_on, ensure_invalid};

impl<B> Suite<B> {
    /// The checks of MSMs in the group `C`.
    pub fn msm_checks<C: MsmCurve>() -> Vec<Check<B>>
    where
        B: MsmBackend<C>,
    {
        checks(
            &format!("msm/{}", C::NAME),
            &[
                ("special-points", special_points::<C, B>),
                ("random", random::<C, B>),
                ("skewed", skewed::<C, B>),
                ("bad-input", bad_input::<C, B>),
            ],
        )
    }

    /// The terms of the longest MSM. The more expensive the group's addition, the fewer.
    fn longest_msm<C: MsmCurve>(&self) -> usize {
        let cost = size_of::<Affine<C>>().pow(2) / 32;
        (self.budget.random_bytes / cost).max(16)
    }
}

fn ensure_sum<C: MsmCurve>(found: Projective<C>, wanted: Projective<C>) -> Result<()> {
    ensure!(found == wanted, "the sum is {found} instead of {wanted}");
    ensure!(found.z == C::BaseField::ONE || found.z == C::BaseField::ZERO, "z is {}", found.z);
    Ok(())
}

fn both_options() -> [MsmOptions; 2] {
    [MsmOptions::new(), MsmOptions::new().precompute(usize::MAX)]
}

/// Infinity, equal and opposite points, and a length that is no multiple of a warp.
fn special_points<C: MsmCurve, B: MsmBackend<C>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let cases: [(Vec<i64>, Vec<i64>, i64); 7] = [
        (vec![], vec![], 0),
        (vec![0, 0], vec![3, -1], 0),
        (vec![1, 0, 2], vec![3, 5, 7], 17),
        (vec![1, 1], vec![5, 5], 10),
        (vec![1, -1], vec![5, 5], 0),
        (vec![1, -1, 1, 1, 2, -4, 3], vec![-9; 7], -27),
        ((1..=237).collect(), vec![1; 237], 28203),
    ];
    let elements = |values: &[i64]| -> Vec<C::ScalarField> {
        values.iter().map(|&value| value.into()).collect()
    };
    for (logs, scalars, log) in cases {
        let points = KnownBases::<C>::from_logs(elements(&logs)).points;
        for options in &both_options()[..if logs.len() < 8 { 2 } else { 1 }] {
            let bases = backend.upload_bases(&stream, &points, options)?;
            let sum = backend.msm(&stream, &bases, &elements(&scalars))?;
            ensure_sum(sum, C::GENERATOR * elements(&[log])[0])
                .with_context(|| format!("{logs:?} times {scalars:?}, {options:?}"))?;
        }
    }
    Ok(())
}

/// Ranges of every size, of tables of every size, with each kind of operand in turn.
fn random<C: MsmCurve, B: MsmBackend<C>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let mut random = SplitMix64(suite.seed);
    let len = suite.longest_msm::<C>();
    let known = KnownBases::<C>::random(random.draw(), len).with_special_points(random.draw());
    let plain = stream.upload(&known.points)?;
    let limits =
        [0, 2 + random.draw() as usize % 7, 16].map(|n| n * size_of_val(&known.points[..]));
    let mut tables = Vec::new();
    for limit in limits {
        let bases = backend.upload_bases(&stream, &plain, &MsmOptions::new().precompute(limit))?;
        ensure!(bases.len() == len, "{len} points became {bases:?}");
        ensure!(
            bases.bytes() <= limit.max(size_of_val(&known.points[..])),
            "{bases:?} is too large"
        );
        tables.push(bases);
    }
    for turn in 0..(suite.budget.random_cases as usize / 3).max(10) {
        let most = if turn < 5 { len } else { len >> (random.draw() % u64::from(len.ilog2())) };
        let count = if turn < 3 { len } else { random.draw() as usize % (most + 1) };
        let start = random.draw() as usize % (len - count + 1);
        let range = start..start + count;
        let data =
            if turn % 4 == 3 { Data::Edges(random.draw()) } else { Data::Random(random.draw()) };
        let scalars: Vec<C::ScalarField> = data.elements(len);
        let bases = match turn % 5 {
            3 => plain.slice(range.clone())?.into(),
            4 => known.points[range.clone()].into(),
            table => tables[table].slice(range.clone())?,
        };
        let pending = match turn % 2 {
            0 => backend.start_msm(&stream, bases, &scalars[range.clone()]),
            _ => backend.start_msm(&stream, bases, stream.upload(&scalars)?.slice(range.clone())?),
        }?;
        let sum = if turn % 3 == 0 { block_on(pending) } else { pending.wait() }?;
        ensure_sum(sum, known.sum(start, &scalars[range.clone()]))
            .with_context(|| format!("turn {turn}: {range:?} of {bases:?}, {data:?}"))?;
    }
    Ok(())
}

/// Scalars that fill a few buckets, and bases that cancel or double all the time.
fn skewed<C: MsmCurve, B: MsmBackend<C>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let mut random = SplitMix64(suite.seed);
    let len = (2 * suite.longest_msm::<C>()).min(1 << 16);
    let zero = C::ScalarField::ZERO;
    let one = C::ScalarField::ONE;
    let distinct = KnownBases::<C>::random(random.draw(), len);
    let value = random.element();
    let mut pick = |values: &[C::ScalarField]| -> Vec<_> {
        (0..len).map(|_| values[random.draw() as usize % values.len()]).collect()
    };
    let equal = KnownBases::<C>::from_logs(pick(&[one, one, -one]));
    let half = C::ScalarField::from(2u64).reciprocal().context("2 has an inverse")?;
    let cases = [
        ("0, 1 and -1", &distinct, pick(&[zero, one, -one])),
        ("equal scalars", &distinct, pick(&[value])),
        ("zeros", &distinct, pick(&[zero])),
        ("equal bases", &equal, pick(&[one, value, half, -half])),
    ];
    for (name, known, scalars) in cases {
        let sum = backend.msm(&stream, &known.points, &scalars)?;
        ensure_sum(sum, known.sum(0, &scalars)).context(name)?;
    }
    Ok(())
}

fn bad_input<C: MsmCurve, B: MsmBackend<C>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let options = MsmOptions::new();
    let points = [C::GENERATOR; 4];
    let ones = [C::ScalarField::ONE; 4];
    let bases = backend.upload_bases(&stream, &points, &options)?;
    let stranger = stranger()?;
    let foreign_points = stranger.upload(&points)?;
    let foreign_ones = stranger.upload(&ones)?;
    ensure_invalid(backend.msm(&stream, &bases, &ones[1..]), "4 bases and 3 scalars")?;
    ensure_invalid(bases.slice(1..5), "1..5")?;
    ensure_invalid(bases.slice(1..)?.slice(..4), "0..4")?;
    ensure_invalid(backend.msm(&stream, &bases, &foreign_ones), "another backend")?;
    ensure_invalid(backend.msm(&stream, &foreign_points, &ones), "another backend")?;
    ensure_invalid(backend.upload_bases(&stream, &foreign_points, &options), "another backend")?;
    if let Ok(other) = backend.dry_run() {
        ensure_invalid(backend.msm(&other.stream(), &bases, &ones), "stream belongs")?;
        let before = other.allocator().stats().live;
        ensure_sum(other.msm(&other.stream(), &bases, &ones)?, Projective::ZERO)?;
        ensure!(other.allocator().stats().live == before, "the dry run kept memory");
    }
    ensure_sum(backend.msm(&stream, &bases, &ones)?, C::GENERATOR * C::ScalarField::from(4u64))
}
