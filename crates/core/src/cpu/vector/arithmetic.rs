//! Element-wise arithmetic.

use super::for_each_chunk;
use super::integers::Integers;
use crate::hal::{Formula, Join, Term};
use crate::{NttField, Result};

/// The elements that go through the steps of a formula together, so that each step is a tight loop.
const BATCH: usize = 64;

/// A [`Term`] in the processor's memory.
#[derive(Clone, Copy)]
enum HostTerm<'a, F> {
    Output,
    Vector(&'a [F]),
    Scalar(F),
}

impl<'a, F: NttField> HostTerm<'a, F> {
    fn new(term: Term<'a, F>) -> Result<Self> {
        Ok(match term {
            Term::Output => Self::Output,
            Term::Vector(vector) => Self::Vector(vector.into_host()?),
            Term::Scalar(scalar) => Self::Scalar(scalar),
        })
    }

    /// Replaces each of `values` by a `step` with this term. `output` starts at the index `start`.
    fn apply(self, values: &mut [F], start: usize, output: &[F], step: impl Fn(F, F) -> F) {
        let terms = match self {
            Self::Output => output,
            Self::Vector(vector) => &vector[start..],
            Self::Scalar(term) => {
                return values.iter_mut().for_each(|value| *value = step(*value, term));
            }
        };
        values.iter_mut().zip(terms).for_each(|(value, &term)| *value = step(*value, term));
    }
}

pub(super) fn map<F: Integers>(formula: &Formula<'_, F>, output: &mut [F]) -> Result<()> {
    let first = HostTerm::new(formula.first)?;
    let factor = formula.factor.map(HostTerm::new).transpose()?;
    let last = formula.last.map(|(join, term)| HostTerm::new(term).map(|term| (join, term)));
    let last = last.transpose()?;
    for_each_chunk(None, output, |start, chunk| {
        let mut values = [F::zero(); BATCH];
        for (start, batch) in (start..).step_by(BATCH).zip(chunk.chunks_mut(BATCH)) {
            let values = &mut values[..batch.len()];
            first.apply(values, start, batch, |_, term| term.canonical());
            if let Some(factor) = factor {
                factor.apply(values, start, batch, F::mul);
            }
            match last {
                Some((Join::Add, last)) => last.apply(values, start, batch, F::add),
                Some((Join::Subtract, last)) => last.apply(values, start, batch, F::sub),
                Some((Join::SubtractFrom, last)) => last.apply(values, start, batch, |a, b| b - a),
                None => {}
            }
            batch.copy_from_slice(values);
        }
    });
    Ok(())
}
