//! What is to be proved, and the checks that come before any work.

use provium::{Device, Error, Matrix, MemoryStats, Result};

use crate::air::{Table, are_tables_traced};
use crate::keeping::{Keeping, Residence};
use crate::prove::Start;
use crate::{Commitment, ExtensionField, HeadStart, MemoryPlan, Scheme, Stages, StarkField};

/// A table's trace and public values.
#[derive(Clone, Copy, Debug)]
pub struct Witness<'a, F: StarkField> {
    /// With its rows in natural order: on the host or the device, in either layout.
    pub trace: Matrix<'a, F>,
    /// The public values.
    pub public_values: &'a [F],
}

/// An adapter's part of a proof: it makes a transcript, and has the stages [run](Stages::run) with it.
pub type Protocol<'a, E, T> = &'a dyn Fn(&Stages<'_, E>) -> Result<T>;

/// The traces of a dry run, which does not read them. `None` stands for row-major ones on the host.
pub type Traces<'a, F> = Option<&'a [Matrix<'a, F>]>;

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
            scheme.check_trace_height(table.log_rows(), 1 + usize::from(opens_next))?;
        }
        let wanted = tables.iter().filter(|table| table.shape().preprocessed_width > 0);
        let wanted = wanted
            .map(|it| (1 << (it.log_rows() + scheme.log_growth()), it.shape().preprocessed_width));
        let given = preprocessed.into_iter().flat_map(Commitment::shapes);
        let is_foreign = preprocessed.is_some_and(|data| {
            data.check_owner(scheme, device).is_err() || data.random_columns() > 0
        });
        if is_foreign || !wanted.eq(given) {
            return Err(Error::invalid(
                "prove: the preprocessed data was not committed for these AIRs with this scheme",
            ));
        }
        Ok(())
    }

    /// Runs `protocol` for a witness of each table. On a GPU it first waits for the memory of the fastest plan
    /// that fits, and gives that plan too. A `head_start` must be that of these witnesses.
    ///
    /// # Errors
    ///
    /// A witness is not as its table says, no plan fits, the wait was too long, or `protocol` failed.
    pub fn prove<T>(
        &self,
        witnesses: &[Witness<'_, E::Base>],
        mut head_start: Option<HeadStart<E::Base>>,
        protocol: Protocol<'_, E, T>,
    ) -> Result<(T, Option<MemoryPlan>)> {
        self.check_witnesses(witnesses.iter().map(|one| (one.trace, one.public_values.len())))?;
        let traces: Vec<_> = witnesses.iter().map(|witness| Some(witness.trace)).collect();
        let public_values: Vec<_> = witnesses.iter().map(|witness| witness.public_values).collect();
        let is_traced = are_tables_traced();
        let start =
            Start { traces: &traces, committed: None, public_values: &public_values, is_traced };
        if self.device.as_cpu().is_some() {
            let keeping = Keeping::new(Residence::Resident, usize::MAX);
            return Ok((protocol(&Stages::new(*self, start, &keeping))?, None));
        }
        let mut ahead = None;
        if let Some(head_start) = &head_start {
            ahead =
                self.reserve_rest(Start { committed: Some(&head_start.commitment), ..start })?;
        }
        if ahead.is_none() {
            head_start.take().into_iter().for_each(HeadStart::give_up);
        }
        let job = ahead.map_or_else(|| self.reserve(start), Ok)?;
        let start = Start { committed: head_start.as_ref().map(|it| &it.commitment), ..start };
        let statement = Statement { device: &job.device, ..*self };
        Ok((protocol(&Stages::new(statement, start, &job.keeping))?, Some(job.plan)))
    }

    /// The device's statistics as they would be after a proof.
    ///
    /// # Errors
    ///
    /// Those that the proof would give before any work, or the device has no dry run.
    pub fn dry_run(&self, traces: Traces<'_, E::Base>) -> Result<MemoryStats> {
        self.with_blank_start(traces, |start| self.foretell(start))
    }

    /// The plans of a proof, the fastest first. Each takes less of the GPU than those before.
    ///
    /// # Errors
    ///
    /// The traces are not those of the tables, or the device is the CPU.
    pub fn plans(&self, traces: Traces<'_, E::Base>) -> Result<Vec<MemoryPlan>> {
        self.with_blank_start(traces, |start| self.useful_plans(start))
    }

    fn with_blank_start<T>(
        &self,
        traces: Traces<'_, E::Base>,
        work: impl FnOnce(Start<'_, E>) -> Result<T>,
    ) -> Result<T> {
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
        let is_traced = are_tables_traced();
        work(Start { traces: &traces, committed: None, public_values: &public_values, is_traced })
    }

    /// Takes each trace with its number of public values.
    fn check_witnesses<'w>(
        &self,
        witnesses: impl ExactSizeIterator<Item = (Matrix<'w, E::Base>, usize)>,
    ) -> Result<()> {
        self.check_count(witnesses.len())?;
        let mut pairs = self.tables.iter().zip(witnesses);
        pairs.try_for_each(|(table, (trace, count))| {
            table.shape().check_witness(table.log_rows(), trace, count)
        })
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
