//! What is to be proved, and the checks that come before any work.

use provium::{Device, Error, Matrix, MemoryStats, Result};

use crate::air::Table;
use crate::{Commitment, ExtensionField, HeadStart, Scheme, Stages, StarkField};

/// A table's trace and public values.
#[derive(Clone, Copy, Debug)]
pub struct Witness<'a, F: StarkField> {
    /// With its rows in natural order: on the host or the device, in either layout.
    pub trace: Matrix<'a, F>,
    /// The public values.
    pub public_values: &'a [F],
}

/// An adapter's part of a proof: it makes a transcript, and has the stages [run](Stages::run) with it.
/// It is called for a dry run too, whose result is dropped.
pub type Protocol<'a, E, T> = &'a dyn Fn(&Stages<'_, E>) -> Result<T>;

/// Some tables, with the scheme and the device that prove them.
#[derive(Clone, Copy, Debug)]
pub struct Statement<'a, E: ExtensionField> {
    /// The device.
    pub device: &'a Device,
    /// The commitment scheme.
    pub scheme: &'a Scheme<E::Base>,
    /// At least one.
    pub tables: &'a [Table<E>],
    /// A matrix for each table that has preprocessed columns.
    pub preprocessed: Option<&'a Commitment<E::Base>>,
}

impl<E: ExtensionField> Statement<'_, E> {
    /// Checks that the parts fit each other. The other methods take that for granted.
    ///
    /// # Errors
    ///
    /// A height does not suit the scheme, or the preprocessed data was committed for other tables or
    /// with another scheme.
    pub fn check(&self) -> Result<()> {
        let Self { device, scheme, tables, preprocessed } = *self;
        for table in tables {
            let shape = table.shape();
            let opens_next = shape.opens_next
                || table.has_lookups()
                || shape.opens_preprocessed_next && shape.preprocessed_width > 0;
            scheme.check_trace_height(shape.log_rows, 1 + usize::from(opens_next))?;
        }
        let wanted =
            tables.iter().map(Table::shape).filter(|shape| shape.preprocessed_width > 0).map(
                |shape| (1 << (shape.log_rows + scheme.log_growth()), shape.preprocessed_width),
            );
        let given = preprocessed.into_iter().flat_map(Commitment::ldes);
        let is_foreign = preprocessed.is_some_and(|data| {
            data.check_owner(scheme, device).is_err() || data.random_columns() > 0
        });
        if is_foreign || !wanted.eq(given.map(|lde| (lde.rows(), lde.columns()))) {
            return Err(Error::invalid(
                "prove: the preprocessed data was not committed for these AIRs with this scheme",
            ));
        }
        Ok(())
    }

    /// Runs `protocol` for a witness of each table, unless a dry run shows that it would run out of
    /// memory. A `head_start` must be that of the one table and its witness.
    ///
    /// # Errors
    ///
    /// A witness is not as its table says, the proof does not fit, or `protocol` failed.
    pub fn prove<T>(
        &self,
        witnesses: &[Witness<'_, E::Base>],
        head_start: Option<HeadStart<E::Base>>,
        protocol: Protocol<'_, E, T>,
    ) -> Result<T> {
        self.check_witnesses(witnesses.iter().map(|one| (one.trace, one.public_values.len())))?;
        let traces: Vec<_> = witnesses.iter().map(|witness| Some(witness.trace)).collect();
        let public_values: Vec<_> = witnesses.iter().map(|witness| witness.public_values).collect();
        let stages = Stages::new(*self, &traces, &public_values);
        if head_start.is_none() {
            stages.check_memory(&|dry| protocol(dry).map(drop))?;
        }
        stages.head_start.replace(head_start);
        protocol(&stages)
    }

    /// The device's statistics as they would be after a proof of traces that lie as `traces` do, or else
    /// of row-major ones on the host. They are not read.
    ///
    /// # Errors
    ///
    /// Those that the proof would give before any work, or the device has no dry run.
    pub fn dry_run<T>(
        &self,
        traces: Option<&[Matrix<'_, E::Base>]>,
        protocol: Protocol<'_, E, T>,
    ) -> Result<MemoryStats> {
        let counts = || self.tables.iter().map(|table| table.shape().public_values);
        let traces: Vec<_> = match traces {
            Some(traces) => {
                self.check_count(traces.len())?;
                self.check_witnesses(traces.iter().copied().zip(counts()))?;
                traces.iter().copied().map(Some).collect()
            }
            None => vec![None; self.tables.len()],
        };
        let zeros = vec![E::Base::default(); counts().max().unwrap_or(0)];
        let public_values: Vec<_> = counts().map(|count| &zeros[..count]).collect();
        Stages::new(*self, &traces, &public_values).dry_run(&|dry| protocol(dry).map(drop))
    }

    /// Takes each trace with its number of public values.
    fn check_witnesses<'w>(
        &self,
        witnesses: impl ExactSizeIterator<Item = (Matrix<'w, E::Base>, usize)>,
    ) -> Result<()> {
        self.check_count(witnesses.len())?;
        let mut pairs = self.tables.iter().zip(witnesses);
        pairs.try_for_each(|(table, (trace, count))| table.shape().check_witness(trace, count))
    }

    fn check_count(&self, traces: usize) -> Result<()> {
        match self.tables.len() {
            airs if airs == traces => Ok(()),
            airs => {
                Err(Error::invalid(format!("prove: there are {airs} AIRs and {traces} traces")))
            }
        }
    }
}
