//! The DEEP quotient of each height: Σ α^i (f_i(z) − f_i(x)) / (z − x), over its matrices, their points
//! and their columns.

use std::collections::BTreeMap;

use provium::__private::fri::{DeepMatrix, DeepQuotient, DeepTerm, FriBackend, FriStep};
use provium::prelude::*;
use provium::{Buffer, Matrix, MatrixMut, Result, Slice, SliceMut};

use super::OpenedValues;
use super::claims::{Claim, Claims};
use crate::commit::{Evaluations, Stored};
use crate::prove::unless_dry;
use crate::{ExtensionField, pieces, uninit};

/// Codewords of different lengths, one after another.
pub(super) struct Codewords<E: ExtensionField> {
    pub cells: Buffer<E>,
    /// Descending.
    pub lengths: Vec<usize>,
}

/// One height's quotient so far.
struct Partial<'a, E: ExtensionField> {
    output: SliceMut<'a, E>,
    /// The matrices that have not been added yet.
    matrices: Vec<DeepMatrix<'a, E>>,
    /// The power of alpha of its next column.
    next_power: E,
}

/// Takes the claims, so that their inverses are freed before FRI begins.
pub(super) fn quotients<E: ExtensionField>(
    claims: Claims<'_, E>,
    alpha: E,
    values: &OpenedValues<E>,
) -> Result<Codewords<E>> {
    let stream = claims.stream;
    let _span = unless_dry(stream.backend(), || tracing::debug_span!("deep_quotient"));
    let (lengths, computed): (Vec<usize>, Vec<usize>) = claims.deep_rows.iter().rev().unzip();
    let mut sums = stream.zeros_with_label(computed.iter().sum(), "codewords")?;
    add_terms(&claims, alpha, values, pieces(&mut sums, computed.iter().copied())?)?;
    drop(claims);
    if computed == lengths {
        return Ok(Codewords { cells: sums, lengths });
    }

    // A quotient's degree is below its polynomials', so one coset determines it.
    // SAFETY: the transforms and the copy below cover it.
    let mut cells = unsafe { uninit::<E>(stream, lengths.iter().sum(), "codewords") }?;
    let (mut from, mut to) = (0, 0);
    let pairs: Vec<_> = computed.into_iter().zip(lengths.iter().copied()).collect();
    for run in pairs.chunk_by(|a, b| a.0 == a.1 && b.0 == b.1) {
        let (rows, len) = run.iter().fold((0, 0), |all, own| (all.0 + own.0, all.1 + own.1));
        let (source, target) = (sums.slice(from..from + rows)?, cells.slice_mut(to..to + len)?);
        if rows == len {
            stream.copy(source, target)?;
        } else {
            let values = Matrix::row_major(source.into_coefficients(), rows, E::DEGREE)?;
            let lde = MatrixMut::row_major(target.into_coefficients(), len, E::DEGREE)?;
            Evaluations::of_lde(values).write_lde(stream, lde)?;
        }
        from += rows;
        to += len;
    }
    Ok(Codewords { cells, lengths })
}

/// Adds every claim to its height's among `outputs`, which descend.
fn add_terms<E: ExtensionField>(
    claims: &Claims<'_, E>,
    alpha: E,
    values: &OpenedValues<E>,
    outputs: Vec<SliceMut<'_, E>>,
) -> Result<()> {
    let (stream, device) = (claims.stream, claims.stream.backend());
    let widest = claims.all.iter().map(|claim| claim.lde.columns()).max().unwrap_or(0);
    // A dry run has no values to combine.
    let is_dry = device.is_dry_gpu();
    let powers: Vec<E> = match is_dry {
        true => vec![alpha; widest + 1],
        false => alpha.powers().take(widest + 1).collect(),
    };
    let resident_powers = stream.upload(&powers)?;
    let alpha_powers = Slice::from(&resident_powers);

    let new =
        |(&rows, output)| (rows, Partial { output, matrices: Vec::new(), next_power: E::one() });
    let mut by_height: BTreeMap<_, _> =
        claims.deep_rows.keys().rev().zip(outputs).map(new).collect();
    for (&Claim { lde, points }, values) in claims.all.iter().zip(values.iter().flatten()) {
        let partial = by_height.get_mut(&lde.rows()).expect("each height has a quotient");
        let mut terms = Vec::new();
        for (&point, columns) in points.iter().zip(values) {
            let products = columns.iter().zip(&powers).take_while(|_| !is_dry);
            let combined = products.fold(E::zero(), |sum, (&value, &power)| sum + value * power);
            let (inverses, scale) = (claims.point(point).inverses, partial.next_power);
            terms.push(DeepTerm { inverses, scale, value: scale * combined });
            partial.next_power *= powers[lde.columns()];
        }
        match lde {
            Stored::Whole(matrix) => partial.matrices.extend(in_pairs(matrix, &terms)),
            Stored::Lean(lde) => lde.visit_first_coset(stream, &mut |first, matrix| {
                // The values at the points count once, with the first columns.
                let value =
                    |term: &DeepTerm<'_, E>| if first == 0 { term.value } else { E::zero() };
                let terms = terms.iter().map(|term| DeepTerm {
                    scale: term.scale * powers[first],
                    value: value(term),
                    ..*term
                });
                let matrices = in_pairs(matrix, &Vec::from_iter(terms));
                let step =
                    DeepQuotient { matrices, alpha_powers, output: partial.output.reborrow() };
                device.fri_step(stream, FriStep::DeepQuotient(step))
            })?,
        }
    }
    let step = |Partial { output, matrices, .. }| {
        FriStep::DeepQuotient(DeepQuotient { matrices, alpha_powers, output })
    };
    device.fri_steps(stream, by_height.into_values().map(step).collect())
}

/// A step reads a matrix once for two points.
fn in_pairs<'a, E: ExtensionField>(
    matrix: Matrix<'a, E::Base>,
    terms: &[DeepTerm<'a, E>],
) -> Vec<DeepMatrix<'a, E>> {
    terms.chunks(2).map(|pair| DeepMatrix { matrix, terms: pair.to_vec() }).collect()
}
