//! The engine's opening as Plonky3's `FriProof`.

use p3_commit::ExtensionMmcs;
use p3_fri::{BatchMultiOpening, CommitPhaseMultiStep, FriProof};
use p3_merkle_tree::MerkleCap;

use super::Opened;
use crate::extension::Fields;
use crate::field::from_native_vec;
use crate::tree::StockMmcs;

/// The proof of a scheme over `F` and `EF`, with the tree `I` for its inputs and `J` for FRI.
pub(super) type StockProof<F, EF, I, J> =
    FriProof<EF, ExtensionMmcs<F, EF, J>, F, Vec<BatchMultiOpening<F, I>>>;

pub(super) fn to_stock<X, I, J>(opened: Opened<X>) -> StockProof<X::Val, X::Challenge, I, J>
where
    X: Fields,
    I: StockMmcs<Val = X::Val>,
    J: StockMmcs<Val = X::Val>,
{
    let Opened { proof, witnesses } = opened;
    let mut input_openings = Vec::new();
    for opening in proof.inputs {
        let of_query = |rows: Vec<_>| rows.into_iter().map(from_native_vec).collect();
        input_openings.push(BatchMultiOpening {
            opened_values: opening.rows.into_iter().map(of_query).collect(),
            opening_proof: I::to_pruned_paths(opening.salts, &opening.siblings),
        });
    }
    let mut commit_phase_commits = Vec::new();
    let mut commit_phase_openings = Vec::new();
    for round in proof.rounds {
        commit_phase_commits.push(MerkleCap::new(J::to_digests(&round.cap)));
        commit_phase_openings.push(CommitPhaseMultiStep {
            sibling_values: round
                .neighbours
                .chunks(round.arity - 1)
                .map(X::from_native_vec)
                .collect(),
            opening_proof: J::to_pruned_paths(round.salts, &round.siblings),
        });
    }
    FriProof {
        batch_pow_witness: witnesses.batch,
        commit_phase_commits,
        commit_pow_witnesses: witnesses.rounds,
        input_openings,
        commit_phase_openings,
        final_poly: X::from_native_vec(&proof.final_polynomial),
        query_pow_witness: witnesses.queries,
    }
}
