//! The two stages that read LDEs, for a prover with a transcript of its own.

use std::fmt;

use p3_batch_stark::config::Commitment;
use provium::Result;
use provium_stark::Committed;

use super::batch::{Batch, check_count};
use super::config::{Native, ProverConfig, ProverData, Val};
use crate::extension::Fields;
use crate::{Plonky3Field, ShardProver};

/// What [`ShardProver::commit_lookups`] gives.
#[non_exhaustive]
pub struct CommittedLookups<SC: ProverConfig> {
    /// For the transcript and the proof.
    pub commitment: Commitment<SC>,
    /// For the scheme's `open`. It has the permutation trace of each AIR that has lookups, flattened to the base
    /// field.
    pub data: ProverData<SC>,
    /// For each AIR, the sum of its lookups' fractions, if it has any.
    pub terminals: Vec<Option<SC::Challenge>>,
    challenges: Vec<Vec<Native<SC>>>,
}

/// What [`ShardProver::commit_quotients`] gives.
#[non_exhaustive]
pub struct CommittedQuotients<SC: ProverConfig> {
    /// For the transcript and the proof.
    pub commitment: Commitment<SC>,
    /// For the scheme's `open`. It has a matrix for each chunk, AIR after AIR.
    pub data: ProverData<SC>,
    /// The number of each AIR's chunks.
    pub chunks: Vec<usize>,
}

impl<SC: ProverConfig> ShardProver<SC> {
    /// Makes the permutation traces of Plonky3's `LogUpGadget` on the device, and commits to them. It gives `None`
    /// if no AIR has lookups.
    ///
    /// `traces` is the prover data of this scheme's commitment to a trace for each AIR, at any heights.
    /// `challenges` has a list for each AIR, with alpha and beta for each of its lookups in turn.
    ///
    /// Like the scheme's own calls, this reserves no memory beforehand and keeps its LDEs on the device.
    ///
    /// # Errors
    ///
    /// The commitment, the public values or the challenges are not as the AIRs say; or as for
    /// [`prove`](Self::prove).
    pub fn commit_lookups(
        &self,
        traces: &ProverData<SC>,
        public_values: &[Vec<Val<SC>>],
        challenges: &[Vec<SC::Challenge>],
    ) -> Result<Option<CommittedLookups<SC>>> {
        let challenges: Vec<_> =
            challenges.iter().map(|it| SC::Fields::to_native_vec(it)).collect();
        let permutations = self.after(traces, public_values, &challenges, |batch, committed| {
            batch.statement().commit_permutations(committed)
        })?;
        Ok(permutations.map(|(committed, terminals)| CommittedLookups {
            commitment: SC::to_commitment(committed.cap()),
            data: SC::from_committed(committed),
            terminals: terminals.into_iter().map(|it| it.map(SC::Fields::from_native)).collect(),
            challenges,
        }))
    }

    /// Evaluates each AIR's constraints and those of its lookups on the device, folded with powers of `alpha` as
    /// `p3-batch-stark` folds them, and commits to the chunks of all the quotients. `lookups` is what
    /// [`commit_lookups`](Self::commit_lookups) gave for the same traces.
    ///
    /// # Errors
    ///
    /// As for [`commit_lookups`](Self::commit_lookups), or `lookups` is missing or is for other AIRs or heights.
    pub fn commit_quotients(
        &self,
        traces: &ProverData<SC>,
        public_values: &[Vec<Val<SC>>],
        lookups: Option<&CommittedLookups<SC>>,
        alpha: SC::Challenge,
    ) -> Result<CommittedQuotients<SC>> {
        let terminals = lookups.into_iter().flat_map(|all| &all.terminals);
        let terminals: Vec<_> = terminals.map(|it| it.map(SC::Fields::to_native)).collect();
        let permutations = lookups.map(|all| (SC::to_committed(&all.data), &terminals[..]));
        let challenges = lookups.map_or(&[][..], |all| &all.challenges);
        self.after(traces, public_values, challenges, |batch, committed| {
            let alpha = SC::Fields::to_native(alpha);
            let quotients = batch.statement().commit_quotients(committed, permutations, alpha)?;
            Ok(CommittedQuotients {
                commitment: SC::to_commitment(quotients.cap()),
                data: SC::from_committed(quotients),
                chunks: batch.tables.iter().map(|table| table.quotient_chunks()).collect(),
            })
        })
    }

    /// Runs a stage at the heights of the committed `traces`.
    fn after<T>(
        &self,
        traces: &ProverData<SC>,
        public_values: &[Vec<Val<SC>>],
        challenges: &[Vec<Native<SC>>],
        stage: impl FnOnce(Batch<'_, SC>, Committed<'_, Native<SC>>) -> Result<T>,
    ) -> Result<T> {
        let main = SC::to_committed(traces);
        let log_rows = SC::setup_of(&self.config).scheme.log_trace_rows(main);
        let airs = self.common().lookups.len();
        check_count("committed traces", log_rows.len(), airs)?;
        check_count("lists of public values", public_values.len(), airs)?;
        let public_values =
            &Vec::from_iter(public_values.iter().map(|it| Val::<SC>::as_native(it)));
        self.at(&log_rows, |batch| stage(batch, Committed { main, public_values, challenges }))
    }
}

impl<SC: ProverConfig> fmt::Debug for CommittedLookups<SC> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommittedLookups")
            .field("terminals", &self.terminals)
            .finish_non_exhaustive()
    }
}

impl<SC: ProverConfig> fmt::Debug for CommittedQuotients<SC> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommittedQuotients").field("chunks", &self.chunks).finish_non_exhaustive()
    }
}
