//! The transcript of `p3-uni-stark`.

use p3_uni_stark::{StarkProverTranscript, StarkShape};
use provium::Result;
use provium_stark::transcript::{Opening, StarkTranscript};
use provium_stark::{OpeningProof, Stages};

use super::deferred::Deferred;
use super::{Openings, PcsTranscript, Proved, Witnesses};
use crate::challenger::{AnyChallenger, Cap};
use crate::extension::{Base, Fields};
use crate::field::from_native_slice;

type Stock<'a, F, EF> = StarkProverTranscript<'a, AnyChallenger<F>, F, EF>;

pub(crate) struct UniTranscript<'a, X: Fields> {
    stock: Deferred<'a, Stock<'a, X::Val, X::Challenge>>,
    openings: &'a Openings<X::Val>,
    preprocessed_cap: Option<Cap<X::Val>>,
    public_values: &'a [X::Val],
    main_cap: Cap<X::Val>,
    witnesses: Witnesses<X::Val>,
}

impl<X: Fields> UniTranscript<'_, X> {
    /// Runs the stages of a statement with one table.
    pub fn run(
        stages: &Stages<'_, X::Native>,
        mut challenger: AnyChallenger<X::Val>,
        openings: &Openings<X::Val>,
        preprocessed_cap: Option<Cap<X::Val>>,
        ood_pow_bits: usize,
    ) -> Result<Proved<X>> {
        let table = &stages.tables()[0];
        let shape = table.shape();
        let shape = StarkShape {
            log_ext_degree: stages.degree_bits()[0],
            log_degree: table.log_rows(),
            main_width: shape.width,
            preprocessed_width: shape.preprocessed_width,
            num_public_values: shape.public_values,
            num_periodic_columns: shape.periodic_columns,
            num_quotient_chunks: table.quotient_chunks(),
            opens_main_next_row: shape.opens_next,
            opens_preprocessed_next_row: shape.opens_preprocessed_next,
            has_randomization: stages.is_hiding(),
            ood_pow_bits,
        };
        let challenger = &mut challenger;
        let mut transcript = UniTranscript::<X> {
            stock: Deferred::new(move || StarkProverTranscript::new(challenger, shape)),
            openings,
            preprocessed_cap,
            public_values: from_native_slice(stages.public_values()[0]),
            main_cap: Cap::new(&[]),
            witnesses: Witnesses::default(),
        };
        let proof = stages.run(&mut transcript);
        if let Some(mut stock) = transcript.stock.into_made() {
            if proof.is_ok() { stock.finish() } else { stock.abort() }
        }
        Ok((proof?, transcript.witnesses))
    }
}

impl<X: Fields> StarkTranscript<X::Native> for UniTranscript<'_, X> {
    fn begin(&mut self) {
        self.stock.get();
    }

    /// There are no lookups, and Plonky3 observes the cap in the next phase.
    fn lookup_challenges(&mut self, main_cap: &[Base<X>]) -> Vec<Vec<X::Native>> {
        self.main_cap = Cap::new(main_cap);
        Vec::new()
    }

    fn constraint_challenge(&mut self, _: Option<&[Base<X>]>, _: &[X::Native]) -> X::Native {
        let preprocessed_cap = self.preprocessed_cap.take();
        let main_cap = self.main_cap.clone();
        X::to_native(self.stock.get().constraint_phase(
            main_cap,
            preprocessed_cap,
            self.public_values,
        ))
    }

    fn out_of_domain_point(
        &mut self,
        quotient_cap: &[Base<X>],
        randomizer_cap: Option<&[Base<X>]>,
    ) -> X::Native {
        let (zeta, witness) =
            self.stock.get().ood_phase(Cap::new(quotient_cap), randomizer_cap.map(Cap::new));
        self.witnesses.out_of_domain = witness.unwrap_or_default();
        X::to_native(zeta)
    }

    fn open(&mut self, opening: Opening<'_, X::Native>) -> Result<OpeningProof<X::Native>> {
        self.stock.get().delegate(|challenger| {
            challenger.check()?;
            let witnesses = &mut self.witnesses.fri;
            opening(&mut PcsTranscript::<X> { challenger, openings: self.openings, witnesses })
        })
    }
}
