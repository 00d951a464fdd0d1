//! One prover for batches whose heights change from proof to proof.

use std::fmt;
use std::sync::Arc;

use p3_air::Air;
use p3_air::symbolic::SymbolicExpressionExt;
use p3_batch_stark::{BatchProof, CommonData, ProverData};
use p3_field::Algebra;
use p3_lookup::InteractionSymbolicBuilder;
use provium::{MemoryStats, Result};
use provium_stark::MemoryPlan;
use provium_stark::air::Chip;

use super::batch::{self, Batch, check_count, log_heights};
use super::config::{Native, ProverConfig, Val};
use super::trace::Trace;
use super::{LastPlan, proof_span};

/// Several AIRs, compiled once, that are proved at whatever heights their traces have: a zkVM's shards. Any
/// number of threads may prove with it.
///
/// Its proofs are those of [`prove_batch`](crate::prove_batch) with the same prover data. An AIR with
/// preprocessed columns keeps the height of those. A prover with a transcript of its own takes single stages from it:
/// [`commit_lookups`](Self::commit_lookups) and [`commit_quotients`](Self::commit_quotients).
pub struct ShardProver<SC: ProverConfig> {
    pub(super) config: SC,
    chips: Vec<Arc<Chip<Native<SC>>>>,
    data: Arc<ProverData<SC>>,
    last_plan: LastPlan,
}

impl<SC: ProverConfig> ShardProver<SC> {
    /// Compiles `airs`. `data` comes from Plonky3's own constructors, at any heights, and may be in an [`Arc`]
    /// that other provers share.
    ///
    /// # Errors
    ///
    /// Those of [`prove_batch`](crate::prove_batch) that depend on neither the traces, the public values nor the
    /// memory.
    pub fn new<A>(config: &SC, airs: &[A], data: impl Into<Arc<ProverData<SC>>>) -> Result<Self>
    where
        A: Air<InteractionSymbolicBuilder<Val<SC>, SC::Challenge>>,
        SymbolicExpressionExt<Val<SC>, SC::Challenge>: Algebra<SC::Challenge>,
    {
        let (airs, data) = (Vec::from_iter(airs), data.into());
        let chips = batch::chips(config, &airs, batch::shapes(config, &airs, &data)?, None, &data)?;
        Ok(Self { config: config.clone(), chips, data, last_plan: LastPlan::default() })
    }

    /// The part of the prover data that the verifier needs too.
    pub fn common(&self) -> &CommonData<SC> {
        &self.data.common
    }

    /// Proves a trace and a list of public values for each AIR. As [`provium::Matrix`] views, the traces may lie
    /// in ordinary, pinned and device memory side by side.
    ///
    /// # Errors
    ///
    /// As for [`prove_batch`](crate::prove_batch). Bad input and a lack of memory are found before any work.
    pub fn prove(
        &self,
        traces: &[impl Trace<Val<SC>>],
        public_values: &[Vec<Val<SC>>],
    ) -> Result<BatchProof<SC>> {
        let _span = proof_span(self.chips.len());
        let witnesses = batch::witnesses::<SC>(traces, public_values, self.chips.len())?;
        let log_rows = log_heights::<SC>(&Vec::from_iter(witnesses.iter().map(|it| it.trace)))?;
        self.at(&log_rows, |batch| batch.prove(&witnesses, None))
            .map(|all| self.last_plan.note(all))
    }

    /// The device's statistics as they would be after a proof of row-major traces on the host, each of 2 to the
    /// power of its entry of `log_rows` rows. Nothing is computed or allocated.
    ///
    /// # Errors
    ///
    /// Those that the proof would give before any work, or the device has no dry run.
    pub fn dry_run(&self, log_rows: &[usize]) -> Result<MemoryStats> {
        self.at(log_rows, |batch| batch.statement().dry_run(None))
    }

    /// As [`dry_run`](Self::dry_run), for traces that are as tall and lie as `traces` do. They are not read.
    ///
    /// # Errors
    ///
    /// As for [`dry_run`](Self::dry_run).
    pub fn dry_run_with(&self, traces: &[impl Trace<Val<SC>>]) -> Result<MemoryStats> {
        let traces = traces.iter().map(|trace| trace.cells()).collect::<Result<Vec<_>>>()?;
        check_count("traces", traces.len(), self.chips.len())?;
        self.at(&log_heights::<SC>(&traces)?, |batch| batch.statement().dry_run(Some(&traces)))
    }

    /// As [`Prover::plans`](crate::Prover::plans), at these heights.
    ///
    /// # Errors
    ///
    /// The heights do not suit the AIRs, or the device is the CPU or has failed.
    pub fn plans(&self, log_rows: &[usize]) -> Result<Vec<MemoryPlan>> {
        self.at(log_rows, |batch| batch.statement().plans(None))
    }

    /// The plan of the proof that ended last, if a GPU has made one.
    pub fn last_plan(&self) -> Option<MemoryPlan> {
        self.last_plan.get()
    }

    pub(super) fn at<T>(
        &self,
        log_rows: &[usize],
        work: impl FnOnce(Batch<'_, SC>) -> Result<T>,
    ) -> Result<T> {
        let Self { config, chips, data, .. } = self;
        check_count("heights", log_rows.len(), chips.len())?;
        batch::check_heights(config, data, log_rows)?;
        work(Batch { config, tables: &batch::tables(config, chips, log_rows, data)?, data })
    }
}

impl<SC: ProverConfig> fmt::Debug for ShardProver<SC> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shapes: Vec<_> = self.chips.iter().map(|chip| chip.shape()).collect();
        f.debug_struct("ShardProver").field("airs", &shapes).finish_non_exhaustive()
    }
}
