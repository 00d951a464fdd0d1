//! The Fiat–Shamir transcript, by phase. An adapter implements these traits.
//!
//! The phases nest: a STARK's holds an opening's, which holds FRI's. An outer transcript is handed the
//! engine's work for the inner one, so that it can bracket that work as its protocol requires. Proofs
//! of work are the transcript's own affair: it grinds where it must, and keeps the witnesses.
//!
//! After an error the engine calls no further method, and the transcript is of no use.

use provium::Result;

use crate::{ExtensionField, OpenedValues, OpeningProof};

/// The engine's work during an opening.
pub type Opening<'a, E> =
    Box<dyn FnOnce(&mut dyn OpeningTranscript<E>) -> Result<OpeningProof<E>> + 'a>;

/// The engine's work during FRI, given the challenge alpha that combines the DEEP quotients.
pub type LowDegreeTest<'a, E> =
    Box<dyn FnOnce(E, &mut dyn FriTranscript<E>) -> Result<OpeningProof<E>> + 'a>;

/// The transcript of a whole proof. Each method is called once, in this order.
pub trait StarkTranscript<E: ExtensionField> {
    /// Does what needs no commitment, while a GPU makes the first.
    fn begin(&mut self);

    /// Observes the main traces' cap. Gives a list for each table, with alpha and beta for each of its
    /// lookups in turn; without any lookup it may give no list.
    fn lookup_challenges(&mut self, main_cap: &[E::Base]) -> Vec<Vec<E>>;

    /// Observes the permutation traces' cap, and the terminal of each table that has lookups. Gives the
    /// alpha whose powers fold the constraints.
    fn constraint_challenge(&mut self, permutation_cap: Option<&[E::Base]>, terminals: &[E]) -> E;

    /// Observes the cap of the quotients' chunks, and any of randomisers. Gives the out-of-domain point.
    fn out_of_domain_point(
        &mut self,
        quotient_cap: &[E::Base],
        randomizer_cap: Option<&[E::Base]>,
    ) -> E;

    /// Runs `opening`, and ends the transcript.
    ///
    /// # Errors
    ///
    /// `opening` failed, or a search for a proof of work did.
    fn open(&mut self, opening: Opening<'_, E>) -> Result<OpeningProof<E>>;
}

/// The transcript of one opening of some commitments.
pub trait OpeningTranscript<E: ExtensionField> {
    /// Observes the claimed `values`, and runs `test` with the challenge that follows.
    ///
    /// # Errors
    ///
    /// `test` failed, or a search for a proof of work did.
    fn batch(
        &mut self,
        values: &OpenedValues<E>,
        test: LowDegreeTest<'_, E>,
    ) -> Result<OpeningProof<E>>;
}

/// The transcript of FRI.
pub trait FriTranscript<E: ExtensionField> {
    /// Announces the base-2 logarithms of each round's arity and of the first codeword's length, while a GPU
    /// makes the first round's tree.
    fn begin(&mut self, log_arities: &[usize], log_len: usize);

    /// Observes the next round's cap. Gives its folding challenge, beta.
    fn folding_challenge(&mut self, cap: &[E::Base]) -> E;

    /// Observes the final polynomial's coefficients. Gives the queries, as indices into the first
    /// codeword.
    fn query_indices(&mut self, final_polynomial: &[E]) -> Vec<usize>;
}

/// The transcript of a dry run, which observes nothing.
pub(crate) struct Blank {
    /// The number of each table's.
    pub lookups: Vec<usize>,
    pub queries: usize,
}

/// A challenge that lies outside the base field, and so on no domain.
fn any_challenge<E: ExtensionField>() -> E {
    E::monomial(1) + E::one() + E::one()
}

impl<E: ExtensionField> StarkTranscript<E> for Blank {
    fn begin(&mut self) {}

    fn lookup_challenges(&mut self, _: &[E::Base]) -> Vec<Vec<E>> {
        self.lookups.iter().map(|lookups| vec![any_challenge(); 2 * lookups]).collect()
    }

    fn constraint_challenge(&mut self, _: Option<&[E::Base]>, _: &[E]) -> E {
        any_challenge()
    }

    fn out_of_domain_point(&mut self, _: &[E::Base], _: Option<&[E::Base]>) -> E {
        any_challenge()
    }

    fn open(&mut self, opening: Opening<'_, E>) -> Result<OpeningProof<E>> {
        opening(self)
    }
}

impl<E: ExtensionField> OpeningTranscript<E> for Blank {
    fn batch(
        &mut self,
        _: &OpenedValues<E>,
        test: LowDegreeTest<'_, E>,
    ) -> Result<OpeningProof<E>> {
        test(any_challenge(), self)
    }
}

impl<E: ExtensionField> FriTranscript<E> for Blank {
    fn begin(&mut self, _: &[usize], _: usize) {}

    fn folding_challenge(&mut self, _: &[E::Base]) -> E {
        any_challenge()
    }

    fn query_indices(&mut self, _: &[E]) -> Vec<usize> {
        vec![0; self.queries]
    }
}
