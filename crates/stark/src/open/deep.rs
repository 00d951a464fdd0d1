//! The DEEP quotient of each height: Σ α^i (f_i(z) − f_i(x)) / (z − x), over its matrices, their points
//! and their columns.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use provium::__private::fri::{DeepQuotient, DeepTerm, FriBackend, FriStep};
use provium::prelude::*;
use provium::{Buffer, Result};

use super::OpenedValues;
use super::claims::{Claim, Claims};
use crate::ExtensionField;

/// Codewords, by the base-2 logarithm of their lengths.
pub(super) type Codewords<E> = BTreeMap<usize, Buffer<E>>;

/// One height's quotient so far.
struct Partial<E: ExtensionField> {
    codeword: Buffer<E>,
    /// The power of alpha of its next column.
    next_power: E,
}

/// Takes the claims, so that their inverses are freed before FRI begins.
pub(super) fn quotients<E: ExtensionField>(
    claims: Claims<'_, E>,
    alpha: E,
    values: &OpenedValues<E>,
) -> Result<Codewords<E>> {
    let _span = tracing::debug_span!("deep_quotient").entered();
    let stream = claims.stream;
    let widest = claims.all.iter().map(|claim| claim.lde.columns()).max().unwrap_or(0);
    let alpha_powers: Vec<E> = alpha.powers().take(widest + 1).collect();
    let resident_powers = stream.upload(&alpha_powers)?;

    let mut by_height = BTreeMap::new();
    for (&Claim { lde, points }, values) in claims.all.iter().zip(values.iter().flatten()) {
        let partial = match by_height.entry(lde.rows().ilog2() as usize) {
            Entry::Occupied(begun) => begun.into_mut(),
            Entry::Vacant(new) => new.insert(Partial {
                codeword: stream.zeros_with_label(lde.rows(), "codeword")?,
                next_power: E::one(),
            }),
        };
        let mut terms = Vec::new();
        for (&point, columns) in points.iter().zip(values) {
            let products = columns.iter().zip(&alpha_powers).map(|(&value, &power)| value * power);
            let combined = products.fold(E::zero(), |sum, product| sum + product);
            let scale = partial.next_power;
            let inverses = (&claims.point(point).inverses).into();
            terms.push(DeepTerm { inverses, scale, value: scale * combined });
            partial.next_power *= alpha_powers[lde.columns()];
        }
        for terms in terms.chunks(2) {
            let step = DeepQuotient {
                matrix: lde,
                alpha_powers: (&resident_powers).into(),
                terms,
                output: (&mut partial.codeword).into(),
            };
            stream.backend().fri_step(stream, FriStep::DeepQuotient(step))?;
        }
    }
    Ok(by_height.into_iter().map(|(log_rows, partial)| (log_rows, partial.codeword)).collect())
}
