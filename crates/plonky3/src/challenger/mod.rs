//! The user's challenger as the provers see it: without its type, and grinding on the device.

mod duplex;

use std::any::Any;

use p3_challenger::{CanObserve, CanSample, CanSampleBits, FieldChallenger, GrindingChallenger};
use p3_field::BasedVectorSpace;
use p3_symmetric::MerkleCap;
use provium::prelude::*;
use provium::{DeviceStream, Error, Poseidon2, Poseidon2Field, ProofOfWork, Result};

pub use duplex::Duplex;
use duplex::Sponge;

use crate::Plonky3Field;
use crate::field::from_native_slice;

/// A difficulty that an element of `F` can meet.
pub(crate) fn check_bits<F: Plonky3Field>(bits: usize) -> Result<u32> {
    u32::try_from(bits).ok().filter(|&bits| bits <= F::ORDER_U64.ilog2()).ok_or_else(|| {
        Error::invalid(format!(
            "a proof of work of {bits} bits is more than {} has",
            F::Native::NAME
        ))
    })
}

/// The digests of a cap, as the engine keeps them.
#[derive(Clone)]
pub struct Cap<F: Plonky3Field>(Vec<F::Native>);

impl<F: Plonky3Field> Cap<F> {
    pub fn new(digests: &[F::Native]) -> Self {
        Self(digests.to_vec())
    }
}

/// A copy of a stock challenger that observes and samples as it does.
pub struct AnyChallenger<F: Plonky3Field> {
    sponge: Box<dyn Sponge<F>>,
    /// The stream that grinds, and the challenger's permutation.
    grinder: Option<(DeviceStream, Poseidon2<F::Native>)>,
    /// That permutation, if the host runs it faster than the challenger does.
    faster: Option<Poseidon2<F::Native>>,
    /// The first error of a search, since `grind` cannot return it.
    error: Option<Error>,
}

impl<F: Plonky3Field> AnyChallenger<F> {
    /// Leaves every permutation to the stock challenger.
    pub fn new(stock: &impl Duplex<F>) -> Self {
        Self { sponge: stock.boxed(), grinder: None, faster: None, error: None }
    }

    /// If the challenger's permutation is one of `known`, absorbs with vectors, and grinds on
    /// `stream`.
    pub fn accelerated(self, stream: &DeviceStream, known: &[Poseidon2<F::Native>]) -> Self {
        let probe = F::GENERATOR.powers().collect_n(self.sponge.next_block().0.len());
        let wanted = self.sponge.permuted(&probe);
        let agrees = |permutation: &&Poseidon2<F::Native>| {
            let mut found = probe.clone();
            permutation.permute(F::as_native_mut(&mut found));
            found == wanted
        };
        let ours = known.iter().filter(|ours| ours.width() == probe.len()).find(agrees);
        let grinder = ours.map(|ours| (stream.clone(), ours.clone()));
        Self { grinder, faster: ours.filter(|_| F::Native::IS_MONTY31).cloned(), ..self }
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
        if let Some((stream, permutation)) = &self.grinder {
            let (state, slot, sample) = self.sponge.next_block();
            let work = ProofOfWork { state: F::as_native(&state), slot, sample, bits };
            return stream.backend().grind(stream, permutation, work).map(F::from_native);
        }
        let none = || Error::invalid(format!("grind: no element is a witness of {bits} bits"));
        self.sponge.search(bits).ok_or_else(none)
    }
}

impl<F: Plonky3Field> Clone for AnyChallenger<F> {
    fn clone(&self) -> Self {
        Self {
            sponge: self.sponge.boxed(),
            grinder: self.grinder.clone(),
            faster: self.faster.clone(),
            error: self.error.clone(),
        }
    }
}

impl<F: Plonky3Field> CanObserve<F> for AnyChallenger<F> {
    fn observe(&mut self, value: F) {
        self.observe_slice(&[value]);
    }

    fn observe_slice(&mut self, values: &[F]) {
        self.sponge.absorb(values, self.faster.as_ref());
    }
}

impl<F: Plonky3Field> CanObserve<Cap<F>> for AnyChallenger<F> {
    fn observe(&mut self, cap: Cap<F>) {
        self.observe_slice(from_native_slice::<F>(&cap.0));
    }
}

impl<F: Plonky3Field, Digest: AsRef<[F]>> CanObserve<MerkleCap<F, Digest>> for AnyChallenger<F> {
    fn observe(&mut self, cap: MerkleCap<F, Digest>) {
        cap.roots().iter().for_each(|digest| CanObserve::<F>::observe_slice(self, digest.as_ref()));
    }
}

impl<F: Plonky3Field, V: BasedVectorSpace<F>> CanSample<V> for AnyChallenger<F> {
    fn sample(&mut self) -> V {
        V::from_basis_coefficients_fn(|_| self.sponge.squeeze())
    }
}

impl<F: Plonky3Field> CanSampleBits<usize> for AnyChallenger<F> {
    fn sample_bits(&mut self, bits: usize) -> usize {
        self.sponge.squeeze_bits(bits)
    }
}

impl<F: Plonky3Field> FieldChallenger<F> for AnyChallenger<F> {}

impl<F: Plonky3Field> GrindingChallenger for AnyChallenger<F> {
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
