//! The user's challenger as the provers see it: without its type, and grinding on the GPU.

use std::any::Any;

use p3_challenger::{CanObserve, CanSample, CanSampleBits, FieldChallenger, GrindingChallenger};
use p3_field::BasedVectorSpace;
use p3_symmetric::MerkleCap;
use provium::prelude::*;
use provium::{DeviceStream, Error, Poseidon2, ProofOfWork, Result};

use super::duplex::{Duplex, Sponge};
use super::parameters::check_bits;
use super::vectored::Vectored;
use crate::Plonky3Field;

/// A copy of a stock challenger that observes and samples as it does.
pub(crate) struct Transcript<F: Plonky3Field> {
    sponge: Box<dyn Sponge<F>>,
    /// The GPU that grinds, and the challenger's permutation.
    gpu: Option<(DeviceStream, Poseidon2<F::Native>)>,
    vectored: Option<Vectored<F>>,
    /// The first error of a search, since `grind` cannot return it.
    error: Option<Error>,
}

impl<F: Plonky3Field> Transcript<F> {
    /// Leaves every permutation to the stock challenger.
    pub fn new(stock: &impl Duplex<F>) -> Self {
        Self { sponge: stock.boxed(), gpu: None, vectored: None, error: None }
    }

    /// If the challenger's permutation is one of `known`, absorbs with vectors, and grinds on `stream`
    /// if that is a GPU's.
    pub fn accelerated(self, stream: &DeviceStream, known: &[Poseidon2<F::Native>]) -> Self {
        let probe = F::GENERATOR.powers().collect_n(self.sponge.next_block().0.len());
        let wanted = self.sponge.permuted(&probe);
        let agrees = |permutation: &&Poseidon2<F::Native>| {
            let mut found = probe.clone();
            permutation.permute(F::as_native_mut(&mut found));
            found == wanted
        };
        let ours = known.iter().filter(|ours| ours.width() == probe.len()).find(agrees);
        let on_gpu = ours.filter(|_| stream.backend().as_cpu().is_none());
        let gpu = on_gpu.map(|ours| (stream.clone(), ours.clone()));
        Self { gpu, vectored: ours.and_then(Vectored::new), ..self }
    }

    /// Fails if a search has, since the witness that it gave is then wrong.
    pub fn check(&self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)
    }

    /// Gives the state back to the challenger that this was made from.
    pub fn hand_back<C: Duplex<F>>(self, stock: &mut C) {
        *stock = *(self.sponge as Box<dyn Any>).downcast().expect("the challenger kept its type");
    }

    fn search(&mut self, bits: usize) -> Result<F> {
        self.check()?;
        let bits = check_bits::<F>(bits)?;
        if let Some((stream, permutation)) = &self.gpu {
            let (state, slot, sample) = self.sponge.next_block();
            let work = ProofOfWork { state: F::as_native(&state), slot, sample, bits };
            return stream.backend().grind(stream, permutation, work).map(F::from_native);
        }
        let none = || Error::invalid(format!("grind: no element is a witness of {bits} bits"));
        self.sponge.search(bits).ok_or_else(none)
    }
}

impl<F: Plonky3Field> Clone for Transcript<F> {
    fn clone(&self) -> Self {
        let (gpu, vectored) = (self.gpu.clone(), self.vectored.clone());
        Self { sponge: self.sponge.boxed(), gpu, vectored, error: self.error.clone() }
    }
}

impl<F: Plonky3Field> CanObserve<F> for Transcript<F> {
    fn observe(&mut self, value: F) {
        self.observe(&[value][..]);
    }

    fn observe_slice(&mut self, values: &[F]) {
        self.observe(values);
    }
}

impl<F: Plonky3Field> CanObserve<&[F]> for Transcript<F> {
    fn observe(&mut self, elements: &[F]) {
        self.sponge.absorb(elements, self.vectored.as_ref());
    }
}

impl<F: Plonky3Field, Digest: AsRef<[F]>> CanObserve<MerkleCap<F, Digest>> for Transcript<F> {
    fn observe(&mut self, cap: MerkleCap<F, Digest>) {
        cap.roots().iter().for_each(|digest| self.observe(digest.as_ref()));
    }
}

impl<F: Plonky3Field, V: BasedVectorSpace<F>> CanSample<V> for Transcript<F> {
    fn sample(&mut self) -> V {
        V::from_basis_coefficients_fn(|_| self.sponge.squeeze())
    }
}

impl<F: Plonky3Field> CanSampleBits<usize> for Transcript<F> {
    fn sample_bits(&mut self, bits: usize) -> usize {
        self.sponge.squeeze_bits(bits)
    }
}

impl<F: Plonky3Field> FieldChallenger<F> for Transcript<F> {}

impl<F: Plonky3Field> GrindingChallenger for Transcript<F> {
    type Witness = F;

    fn grind(&mut self, bits: usize) -> F {
        if bits == 0 {
            return F::ZERO;
        }
        match self.search(bits) {
            Ok(witness) => {
                // This moves the sponge on. It passes, except on a dry run.
                let _ = self.check_witness(bits, witness);
                witness
            }
            Err(error) => {
                self.error = Some(error);
                F::ZERO
            }
        }
    }
}
