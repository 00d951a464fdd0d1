//! The transcripts of `p3-fri`: that of an opening, and within it that of FRI.

use p3_challenger::{CanObserve, CanSample, GrindingChallenger};
use p3_commit::OpenedValues;
use p3_field::PrimeCharacteristicRing;
use p3_fri::{FriParameters, FriShape, PcsShape, ProverTranscript};
use provium::Result;
use provium_stark::transcript::{FriTranscript, LowDegreeTest, OpeningTranscript};
use provium_stark::{ExtensionField, OpeningProof};

use super::seeds::Seeds;
use crate::challenger::{AnyChallenger, Cap};
use crate::extension::{Base, Fields};
use crate::field::from_native_slice;

/// The proofs of work of an opening.
#[derive(Default)]
pub(crate) struct FriWitnesses<F> {
    pub batch: F,
    pub rounds: Vec<F>,
    pub queries: F,
}

/// What the openings of one scheme share.
#[derive(Clone)]
pub(crate) struct Openings<F> {
    /// As Plonky3's transcripts take them.
    pub parameters: FriParameters<()>,
    pub seeds: Seeds<F>,
}

/// Takes the steps of Plonky3's `PcsProverTranscript`, which would make its seed anew each time.
pub(crate) struct PcsTranscript<'a, X: Fields> {
    pub challenger: &'a mut AnyChallenger<X::Val>,
    pub openings: &'a Openings<X::Val>,
    pub witnesses: &'a mut FriWitnesses<X::Val>,
}

impl<X: Fields> PcsTranscript<'_, X> {
    /// The engine's values as Plonky3's.
    pub fn values(native: &provium_stark::OpenedValues<X::Native>) -> OpenedValues<X::Challenge> {
        let of_matrix =
            |points: &Vec<Vec<_>>| points.iter().map(|one| X::from_native_vec(one)).collect();
        native.iter().map(|matrices| matrices.iter().map(of_matrix).collect()).collect()
    }
}

impl<X: Fields> OpeningTranscript<X::Native> for PcsTranscript<'_, X> {
    fn batch(
        &mut self,
        values: &provium_stark::OpenedValues<X::Native>,
        test: LowDegreeTest<'_, X::Native>,
    ) -> Result<OpeningProof<X::Native>> {
        let Openings { parameters, seeds } = self.openings;
        let span = tracing::debug_span!("observe_values").entered();
        let seed = seeds.of::<X>(&PcsShape::from_opened_values(parameters, values));
        self.challenger.observe_slice(&seed[..]);
        for columns in values.iter().flatten().flatten() {
            self.challenger.observe_slice(from_native_slice::<X::Val>(X::Native::flatten(columns)));
        }
        self.witnesses.batch = self.challenger.grind(parameters.batch_proof_of_work_bits);
        let alpha: X::Challenge = self.challenger.sample();
        self.challenger.check()?;
        drop(span);

        let mut fri = FoldingTranscript::<X> {
            challenger: Some(self.challenger),
            running: None,
            parameters,
            rounds: 0,
            witnesses: self.witnesses,
        };
        let proof = test(X::to_native(alpha), &mut fri);
        drop(fri);
        self.challenger.check()?;
        proof
    }
}

type Stock<'a, F, EF> = ProverTranscript<'a, AnyChallenger<F>, F, EF>;

struct FoldingTranscript<'a, X: Fields> {
    /// Until FRI begins.
    challenger: Option<&'a mut AnyChallenger<X::Val>>,
    /// From then until the queries are drawn.
    running: Option<Stock<'a, X::Val, X::Challenge>>,
    parameters: &'a FriParameters<()>,
    rounds: usize,
    witnesses: &'a mut FriWitnesses<X::Val>,
}

impl<X: Fields> FoldingTranscript<'_, X> {
    fn finish(&mut self, final_polynomial: &[X::Challenge]) -> Vec<usize> {
        let mut transcript = self.running.take().expect("the queries are drawn once, at the end");
        let (indices, witness) = transcript.query_phase(final_polynomial);
        transcript.finish();
        self.witnesses.queries = witness.unwrap_or_default();
        indices
    }
}

impl<X: Fields> FriTranscript<X::Native> for FoldingTranscript<'_, X> {
    fn begin(&mut self, log_arities: &[usize], log_len: usize) {
        let shape = FriShape::with_schedule(self.parameters, log_arities.to_vec(), log_len);
        let challenger = self.challenger.take().expect("FRI begins once");
        self.running = Some(ProverTranscript::new(challenger, shape));
        self.rounds = log_arities.len();
    }

    fn folding_challenge(&mut self, cap: &[Base<X>]) -> X::Native {
        let transcript = self.running.as_mut().expect("FRI has begun");
        let (beta, witness) = transcript.commit_round(Cap::new(cap));
        self.witnesses.rounds.push(witness.unwrap_or_default());
        X::to_native(beta)
    }

    fn query_indices(&mut self, final_polynomial: &[X::Native]) -> Vec<usize> {
        self.finish(&X::from_native_vec(final_polynomial))
    }
}

/// Plonky3's transcript for FRI has no `abort`, so after an error its remaining steps run on zeros.
impl<X: Fields> Drop for FoldingTranscript<'_, X> {
    fn drop(&mut self) {
        if self.running.is_some() && !std::thread::panicking() {
            while self.witnesses.rounds.len() < self.rounds {
                self.folding_challenge(&[]);
            }
            self.finish(&X::Challenge::zero_vec(self.parameters.final_poly_len()));
        }
    }
}
