//! Proofs and verifier data, as those of a stock configuration.

use p3_batch_stark::common::GlobalPreprocessed;
use p3_batch_stark::config::{Commitment, Domain, PcsProof};
use p3_batch_stark::{BatchProof, CommonData};
use p3_commit::Pcs;
use p3_uni_stark::{PreprocessedVerifierKey, Proof, StarkGenericConfig};

/// Turns a proof, or what its verifier needs, into that of the stock configuration.
///
/// Plonky3's `Proof`, `BatchProof`, `PreprocessedVerifierKey` and `CommonData` name their configuration, and
/// so do verifiers and recursion circuits. Their parts have the same types under Provium's scheme and the
/// stock one, and are only moved. A reference to verifier data gives a copy.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot become `{T}`",
    note = "both configurations must have the same fields and trees, and both or neither must hide"
)]
pub trait IntoStock<T> {
    /// The same value, for the other configuration.
    fn into_stock(self) -> T;
}

/// Implements the trait between any two configurations whose proofs have the same parts.
macro_rules! into_stock {
    ($from:ty => $to:ty, |$value:ident| $body:expr) => {
        #[diagnostic::do_not_recommend]
        impl<Ours, Stock> IntoStock<$to> for $from
        where
            Ours: StarkGenericConfig,
            Stock: StarkGenericConfig<Challenge = Ours::Challenge>,
            Stock::Pcs: Pcs<
                    Ours::Challenge,
                    Stock::Challenger,
                    Domain = Domain<Ours>,
                    Commitment = Commitment<Ours>,
                    Proof = PcsProof<Ours>,
                >,
        {
            fn into_stock(self) -> $to {
                let $value = self;
                $body
            }
        }
    };
}

into_stock!(Proof<Ours> => Proof<Stock>, |proof| Proof {
    commitments: proof.commitments,
    opened_values: proof.opened_values,
    opening_proof: proof.opening_proof,
    degree_bits: proof.degree_bits,
    ood_pow_witness: proof.ood_pow_witness,
});

into_stock!(BatchProof<Ours> => BatchProof<Stock>, |proof| BatchProof {
    commitments: proof.commitments,
    opened_values: proof.opened_values,
    opening_proof: proof.opening_proof,
    lookup_terminals: proof.lookup_terminals,
    degree_bits: proof.degree_bits,
    lookup_pow_witness: proof.lookup_pow_witness,
    ood_pow_witness: proof.ood_pow_witness,
});

into_stock!(&PreprocessedVerifierKey<Ours> => PreprocessedVerifierKey<Stock>, |key| {
    let commitment = key.commitment.clone();
    PreprocessedVerifierKey { width: key.width, degree_bits: key.degree_bits, commitment }
});

into_stock!(&CommonData<Ours> => CommonData<Stock>, |common| {
    let preprocessed = common.preprocessed.as_ref().map(|all| GlobalPreprocessed {
        commitment: all.commitment.clone(),
        instances: all.instances.clone(),
        matrix_to_instance: all.matrix_to_instance.clone(),
    });
    CommonData::new(preprocessed, common.lookups.clone())
});
