//! Single stages, for a prover that has its own transcript and makes its own commitments and openings.

use provium::{Error, Result};

use crate::air::are_tables_traced;
use crate::keeping::Keeping;
use crate::prove::{OwnedPermutations, Permutations, Start};
use crate::{Commitment, ExtensionField, Scheme, Secrecy, Stages, StarkField, Statement};

/// What such a prover has after its first commitment.
#[derive(Clone, Copy, Debug)]
pub struct Committed<'a, E: ExtensionField> {
    /// A matrix for each table.
    pub main: &'a Commitment<E::Base>,
    /// For each table.
    pub public_values: &'a [&'a [E::Base]],
    /// For each table, alpha and beta for each of its lookups in turn.
    pub challenges: &'a [Vec<E>],
}

impl<F: StarkField> Scheme<F> {
    /// The base-2 logarithm of the rows of each trace in `commitment`.
    pub fn log_trace_rows(&self, commitment: &Commitment<F>) -> Vec<usize> {
        let of_lde =
            |(rows, _): (usize, _)| (rows.ilog2() as usize).saturating_sub(self.log_growth());
        commitment.shapes().map(of_lde).collect()
    }
}

impl<E: ExtensionField> Statement<'_, E> {
    /// Makes LogUp's permutation traces and commits to them, if any table has lookups.
    ///
    /// # Errors
    ///
    /// A part of `committed` is not as the tables say, memory ran out, or the device failed.
    pub fn commit_permutations(&self, committed: Committed<'_, E>) -> Result<OwnedPermutations<E>> {
        self.with_stages(committed, |stages| {
            stages.commit_permutations(committed.main, committed.challenges)
        })
    }

    /// Evaluates each table's quotient, and commits to all their chunks.
    ///
    /// # Errors
    ///
    /// As for [`commit_permutations`](Self::commit_permutations), or `permutations` are not from that.
    pub fn commit_quotients(
        &self,
        committed: Committed<'_, E>,
        permutations: Permutations<&Commitment<E::Base>, &[Option<E>]>,
        alpha: E,
    ) -> Result<Commitment<E::Base>> {
        let have_lookups = || self.tables.iter().map(|table| table.has_lookups());
        match permutations {
            Some((commitment, terminals)) => {
                let with_lookups = self.tables.iter().filter(|table| table.has_lookups());
                let shapes = with_lookups.map(|it| (it.log_rows(), E::DEGREE * (1 + it.lookups())));
                self.check_traces("lookups", commitment, shapes.collect())?;
                if !terminals.iter().map(Option::is_some).eq(have_lookups()) {
                    return Err(Error::invalid("prove: the terminals are those of other AIRs"));
                }
            }
            None if have_lookups().any(|has_lookups| has_lookups) => {
                return Err(Error::invalid("prove: the AIRs' lookups must be committed first"));
            }
            None => {}
        }
        self.with_stages(committed, |stages| {
            stages.commit_quotients(committed.main, permutations, committed.challenges, alpha)
        })
    }

    fn with_stages<T>(
        &self,
        Committed { main, public_values, challenges }: Committed<'_, E>,
        work: impl FnOnce(Stages<'_, E>) -> Result<T>,
    ) -> Result<T> {
        let shapes = self.tables.iter().map(|table| (table.log_rows(), table.shape().width));
        self.check_traces("traces", main, shapes.collect())?;
        for (index, table) in self.tables.iter().enumerate() {
            let counts = [
                ("public values", table.shape().public_values, len_at(public_values, index)),
                ("lookup challenges", 2 * table.lookups(), len_at(challenges, index)),
            ];
            if let Some((what, wanted, given)) = counts.into_iter().find(|it| it.1 != it.2) {
                let cause = format!("AIR {index} has {wanted} {what}, and is given {given}");
                return Err(Error::invalid(format!("prove: {cause}")));
            }
        }
        let is_traced = are_tables_traced();
        let start = Start { traces: &[], committed: Some(main), public_values, is_traced };
        work(Stages::new(*self, start, &Keeping::whole()).on_new_stream()?)
    }

    /// Checks that `commitment` is this scheme's, to `what` of these logarithmic heights and widths.
    fn check_traces(
        &self,
        what: &str,
        commitment: &Commitment<E::Base>,
        shapes: Vec<(usize, usize)>,
    ) -> Result<()> {
        commitment.check_owner(self.scheme, self.device)?;
        let of_lde = |&(log_rows, width): &(usize, usize)| {
            (1 << (log_rows + self.scheme.log_growth()), width + commitment.random_columns())
        };
        let is_unmasked = self.scheme.is_hiding() && commitment.secrecy() == Secrecy::Public;
        if is_unmasked || !shapes.iter().map(of_lde).eq(commitment.shapes()) {
            return Err(Error::invalid(format!(
                "prove: the commitment is not to these AIRs' {what}, whose logarithmic heights and \
                 widths are {shapes:?}"
            )));
        }
        Ok(())
    }
}

fn len_at<T>(lists: &[impl AsRef<[T]>], index: usize) -> usize {
    lists.get(index).map_or(0, |list| list.as_ref().len())
}
