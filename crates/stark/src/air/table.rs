//! One AIR at one height.

use std::fmt;
use std::sync::Arc;

use provium::prelude::*;
use provium::{Error, Result};

use super::{Chip, Shape};
use crate::domain::QuotientDomain;
use crate::{ExtensionField, Scheme};

/// The quotient has a chunk for each degree above one, and each is a matrix of its own.
const MAX_DEGREE: usize = 1025;

/// A [`Chip`] at one height, which takes next to no time to make.
pub struct Table<E: ExtensionField> {
    pub(super) chip: Arc<Chip<E>>,
    pub(crate) domain: QuotientDomain,
}

impl<E: ExtensionField> fmt::Debug for Table<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "2^{} rows of {:?}", self.log_rows(), self.shape())
    }
}

impl<E: ExtensionField> Table<E> {
    /// For proofs of 2^`log_rows` rows with `scheme`.
    ///
    /// # Errors
    ///
    /// The degree is above 1025, a period is longer than the trace, or the trace or the quotient has too many
    /// rows for the field.
    pub fn new(chip: &Arc<Chip<E>>, scheme: &Scheme<E::Base>, log_rows: usize) -> Result<Self> {
        let invalid = |cause: String| Err(Error::invalid(format!("prove: {cause}")));
        if log_rows > E::Base::ADICITY as usize {
            return invalid(format!("2^{log_rows} rows are too many for {}", E::Base::NAME));
        }
        let (degree, period) = (chip.degrees[log_rows], chip.periodic.period);
        if period.ilog2() as usize > log_rows {
            return invalid(format!(
                "a periodic column of {period} rows is longer than the trace of 2^{log_rows}"
            ));
        }
        if degree > MAX_DEGREE {
            return invalid(format!("the AIR has degree {degree}, and the limit is {MAX_DEGREE}"));
        }
        // Masks double the traces' degree, and a chunk stays as long as an unmasked trace.
        let log_masking = scheme.log_masking();
        let quotient_degree = (degree + log_masking).max(2) - 1;
        let log_chunks = quotient_degree.next_power_of_two().ilog2() as usize + log_masking;
        let domain = QuotientDomain { log_trace_rows: log_rows, log_chunks };
        if domain.log_rows() > E::Base::ADICITY.min(31) as usize {
            return invalid(format!(
                "2^{log_rows} rows of degree {degree} are too many for {}",
                E::Base::NAME
            ));
        }
        Ok(Self { chip: chip.clone(), domain })
    }

    pub(crate) fn name(&self) -> &'static str {
        self.chip.name
    }

    /// The AIR's sizes.
    pub fn shape(&self) -> &Shape {
        &self.chip.shape
    }

    /// The base-2 logarithm of the trace's rows.
    pub fn log_rows(&self) -> usize {
        self.domain.log_trace_rows
    }

    pub(crate) fn lookups(&self) -> usize {
        self.chip.lookups
    }

    /// Whether it has a permutation trace.
    pub fn has_lookups(&self) -> bool {
        self.lookups() > 0
    }

    /// The number of its quotient's chunks.
    pub fn quotient_chunks(&self) -> usize {
        1 << self.domain.log_chunks
    }

    /// All that decides how much memory the table takes.
    pub(crate) fn memory_key(&self) -> [usize; 10] {
        let Chip { shape, periodic, programs, .. } = &*self.chip;
        [
            programs.id,
            self.log_rows(),
            self.domain.log_chunks,
            periodic.period,
            shape.width,
            shape.preprocessed_width,
            shape.periodic_columns,
            shape.public_values,
            shape.opens_next.into(),
            shape.opens_preprocessed_next.into(),
        ]
    }
}
