//! The transcript of `p3-batch-stark`.

use p3_batch_stark::{BatchProverTranscript, BatchShape};
use p3_lookup::{LogUpGadget, Lookups};
use provium::Result;
use provium_stark::air::Shape;
use provium_stark::transcript::{Opening, StarkTranscript};
use provium_stark::{OpeningProof, Stages};

use super::deferred::Deferred;
use super::{Openings, PcsTranscript, Proved, Witnesses};
use crate::challenger::{AnyChallenger, Cap};
use crate::extension::{Base, Fields};
use crate::field::from_native_slice;

/// What a batch's transcript needs beside the engine's statement.
pub(crate) struct BatchTranscript<'a, X: Fields> {
    pub openings: &'a Openings<X::Val>,
    pub lookups: &'a [Lookups<X::Val>],
    pub preprocessed_cap: Option<Cap<X::Val>>,
    pub lookup_pow_bits: usize,
    pub ood_pow_bits: usize,
}

impl<X: Fields> BatchTranscript<'_, X> {
    /// Runs the stages.
    pub fn run(
        &self,
        stages: &Stages<'_, X::Native>,
        mut challenger: AnyChallenger<X::Val>,
    ) -> Result<Proved<X>> {
        let tables = stages.tables();
        let each = |part: fn(&Shape) -> usize| -> Vec<usize> {
            tables.iter().map(|table| part(table.shape())).collect()
        };
        let shape = BatchShape {
            trace_widths: each(|shape| shape.width),
            public_value_counts: each(|shape| shape.public_values),
            preprocessed_widths: each(|shape| shape.preprocessed_width),
            has_preprocessed_commitment: self.preprocessed_cap.is_some(),
            num_lookup_instances: tables.iter().filter(|table| table.has_lookups()).count(),
            lookup_pow_bits: self.lookup_pow_bits,
            has_randomization_commitment: stages.is_hiding(),
            ood_pow_bits: self.ood_pow_bits,
        };
        let challenger = &mut challenger;
        let stock = Deferred::new(move || {
            let mut stock = BatchProverTranscript::new(challenger, shape);
            stock.instance_bindings(&stages.degree_bits());
            stock
        });
        let mut running = Running {
            stock,
            batch: self,
            public_values: stages
                .public_values()
                .iter()
                .map(|one| from_native_slice(one))
                .collect(),
            witnesses: Witnesses::default(),
        };
        let proof = stages.run(&mut running);
        if let Some(mut stock) = running.stock.into_made() {
            if proof.is_ok() { stock.finish() } else { stock.abort() }
        }
        Ok((proof?, running.witnesses))
    }
}

type Stock<'a, F, EF> = BatchProverTranscript<'a, AnyChallenger<F>, F, EF, Cap<F>>;

struct Running<'a, X: Fields> {
    stock: Deferred<'a, Stock<'a, X::Val, X::Challenge>>,
    batch: &'a BatchTranscript<'a, X>,
    public_values: Vec<&'a [X::Val]>,
    witnesses: Witnesses<X::Val>,
}

impl<X: Fields> StarkTranscript<X::Native> for Running<'_, X> {
    fn begin(&mut self) {
        self.stock.get();
    }

    fn lookup_challenges(&mut self, main_cap: &[Base<X>]) -> Vec<Vec<X::Native>> {
        self.stock.get().main_phase(Cap::new(main_cap), &self.public_values);
        self.stock.get().preprocessed_phase(self.batch.preprocessed_cap.clone());
        let (challenges, witness) = self.stock.get().lookup_phase(self.batch.lookups, &LogUpGadget);
        self.witnesses.lookups = witness;
        challenges.iter().map(|of_table| X::to_native_vec(of_table)).collect()
    }

    fn constraint_challenge(
        &mut self,
        permutation_cap: Option<&[Base<X>]>,
        terminals: &[X::Native],
    ) -> X::Native {
        let terminals = X::from_native_vec(terminals);
        X::to_native(self.stock.get().permutation_phase(permutation_cap.map(Cap::new), &terminals))
    }

    fn out_of_domain_point(
        &mut self,
        quotient_cap: &[Base<X>],
        randomizer_cap: Option<&[Base<X>]>,
    ) -> X::Native {
        self.stock.get().quotient_phase(Cap::new(quotient_cap), randomizer_cap.map(Cap::new));
        let (zeta, witness) = self.stock.get().ood_phase();
        self.witnesses.out_of_domain = witness;
        X::to_native(zeta)
    }

    fn open(&mut self, opening: Opening<'_, X::Native>) -> Result<OpeningProof<X::Native>> {
        self.stock.get().delegate(|challenger| {
            challenger.check()?;
            let openings = self.batch.openings;
            let witnesses = &mut self.witnesses.fri;
            opening(&mut PcsTranscript::<X> { challenger, openings, witnesses })
        })
    }
}
