//! Checks of scans, against a plain loop.

use std::fmt::Debug;

use anyhow::{Context, Result};
use provium_core::{
    Element, Monoid, NttField, Prefix, Product, ScanBackend, Septic, SepticPoint, Stream, Sum,
};

use super::bad_input::stranger;
use super::{Check, checks};
use crate::{Data, SplitMix64, Suite, ensure_invalid, ensure_same_words};

impl<B> Suite<B> {
    /// The checks of running sums and products over `F`.
    pub fn scan_checks<F: NttField>() -> Vec<Check<B>>
    where
        B: ScanBackend<F, Sum> + ScanBackend<F, Product>,
    {
        checks(
            &format!("scan/{}", F::NAME),
            &[
                ("sum", |suite| lengths::<F, _, B>(suite, Sum, elements)),
                ("product", |suite| lengths::<F, _, B>(suite, Product, factors)),
                ("bad-input", bad_input::<F, B>),
            ],
        )
    }

    /// The checks of running sums of points of the septic curve.
    pub fn septic_scan_checks() -> Vec<Check<B>>
    where
        B: ScanBackend<SepticPoint, Sum>,
    {
        checks("scan/septic", &[("sum", |suite| lengths::<_, _, B>(suite, Sum, points))])
    }
}

fn elements<F: NttField>(seed: u64, len: usize) -> Vec<F> {
    if seed.is_multiple_of(3) { Data::Edges(seed) } else { Data::Random(seed) }.elements(len)
}

/// A zero would hide everything after it.
fn factors<F: NttField>(seed: u64, len: usize) -> Vec<F> {
    let nonzero = |element: F| if element.is_zero() { F::COSET_SHIFT } else { element };
    elements(seed, len).into_iter().map(nonzero).collect()
}

/// So few different points that partial sums are often equal, opposite or at infinity.
fn points(seed: u64, len: usize) -> Vec<SepticPoint> {
    let mut random = SplitMix64(seed);
    let candidates =
        std::iter::repeat_with(|| SepticPoint::from_x(Septic([(); 7].map(|()| random.element()))));
    let mut pool: Vec<_> = candidates.flatten().take(3).flat_map(|point| [point, -point]).collect();
    pool.insert(2, SepticPoint::INFINITY);
    pool.truncate(1 + random.draw() as usize % pool.len());
    (0..len).map(|_| pool[random.draw() as usize % pool.len()]).collect()
}

/// Both sides of the powers of two, which is where tiles end, with each kind of operand in turn.
fn lengths<T: Element + Debug, M: Monoid<T> + Copy, B: ScanBackend<T, M>>(
    suite: &Suite<B>,
    operation: M,
    data: fn(u64, usize) -> Vec<T>,
) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let longest = (suite.budget.sweep_bytes / size_of::<T>() / 4).min((1 << 23) / size_of::<T>());
    let sides = (0..=longest.ilog2()).flat_map(|log| [(1 << log) - 1, 1 << log, (1 << log) + 1]);
    let mut random = SplitMix64(suite.seed);
    for (turn, len) in sides.enumerate() {
        let prefix = [Prefix::Inclusive, Prefix::Exclusive][turn % 2];
        // The first and the last element lie outside the operand, and must stay as they are.
        let input = data(random.draw(), len + 2);
        let inner = 1..len + 1;
        let mut wanted = input.clone();
        let mut carry = M::identity();
        for slot in &mut wanted[inner.clone()] {
            let next = M::combine(carry, *slot);
            *slot = if prefix == Prefix::Inclusive { next } else { carry };
            carry = next;
        }

        let mut on_host = input.clone();
        let mut resident = stream.upload(&input)?;
        let host = &mut on_host[inner.clone()];
        let device = resident.slice_mut(inner.clone())?;
        let way = turn / 2 % 4;
        match way {
            0 => backend.scan(&stream, device, operation, prefix),
            1 => backend.scan_into(&stream, &*host, device, operation, prefix),
            2 => backend.scan(&stream, host, operation, prefix),
            _ => backend.scan_into(&stream, device, host, operation, prefix),
        }?;
        let found = if way < 2 { stream.download(&resident)? } else { on_host };
        ensure_same_words("the scan", &found, &wanted)
            .with_context(|| format!("{prefix:?}, {len} elements, operands {way}"))?;
    }
    Ok(())
}

fn bad_input<F: NttField, B: ScanBackend<F, Sum>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let prefix = Prefix::Inclusive;
    let ones = [F::one(); 8];
    let mut own = stream.upload(&ones)?;
    let mut foreign = stranger()?.upload(&ones)?;
    ensure_invalid(backend.scan_into(&stream, &ones[1..], &mut own, Sum, prefix), "7 elements")?;
    ensure_invalid(backend.scan_into(&stream, &foreign, &mut own, Sum, prefix), "another backend")?;
    ensure_invalid(backend.scan(&stream, &mut foreign, Sum, prefix), "another backend")?;
    if let Ok(other) = backend.dry_run() {
        ensure_invalid(backend.scan(&other.stream(), &mut own, Sum, prefix), "stream belongs")?;
        other.scan(&other.stream(), &mut own, Sum, prefix)?;
    }
    ensure_same_words("the buffer", &stream.download(&own)?, &ones)
}
