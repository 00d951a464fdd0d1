//! The user's challenger, with a search that finds the smallest witness of a proof of work.

use std::any::Any;

use p3_challenger::{
    CanObserve, CanSample, CanSampleBits, DuplexChallenger, FieldChallenger, GrindingChallenger,
};
use p3_field::{BasedVectorSpace, PackedValue};
use p3_symmetric::{CryptographicPermutation, MerkleCap};
use provium::prelude::*;
use provium::{DeviceStream, Error, Poseidon2, ProofOfWork, Result};
use rayon::prelude::*;

use super::vectored::Vectored;
use crate::Plonky3Field;

/// The packed permutations that the host's threads share at a time, and the least for one thread.
const WINDOW: usize = 1024;
const TASK: usize = 8;

/// A stock `DuplexChallenger`, of any width and rate.
#[diagnostic::on_unimplemented(
    message = "Provium's commitment scheme cannot grind for `{Self}`",
    note = "it needs a `DuplexChallenger` over the matrices' field",
    note = "with another challenger, keep Plonky3's scheme and give it `provium_plonky3::Dft`"
)]
pub trait Duplex<F: Plonky3Field>:
    FieldChallenger<F> + GrindingChallenger<Witness = F> + Clone + Sponge<F>
{
}

#[diagnostic::do_not_recommend]
impl<F, P, const WIDTH: usize, const RATE: usize> Duplex<F> for DuplexChallenger<F, P, WIDTH, RATE>
where
    F: Plonky3Field,
    P: CryptographicPermutation<[F; WIDTH]> + CryptographicPermutation<[F::Packing; WIDTH]>,
    P: Send + 'static,
{
}

/// A challenger without its type, so that the provers are compiled once for each field. Other crates
/// cannot name this, which seals [`Duplex`].
pub trait Sponge<F: Plonky3Field>: Any + Send + Sync {
    fn boxed(&self) -> Box<dyn Sponge<F>>;

    /// `vectored` must be the challenger's permutation.
    fn absorb(&mut self, elements: &[F], vectored: Option<&Vectored<F>>);

    fn squeeze(&mut self) -> F;

    fn squeeze_bits(&mut self, bits: usize) -> usize;

    /// The state that is permuted if one more element is observed and a sample follows, with the
    /// places of that element and of the sample.
    fn next_block(&self) -> (Vec<F>, usize, usize);

    fn permuted(&self, state: &[F]) -> Vec<F>;

    /// The smallest witness, found on the host.
    fn search(&self, bits: u32) -> Option<F>;
}

impl<F, P, const WIDTH: usize, const RATE: usize> Sponge<F> for DuplexChallenger<F, P, WIDTH, RATE>
where
    F: Plonky3Field,
    P: CryptographicPermutation<[F; WIDTH]> + CryptographicPermutation<[F::Packing; WIDTH]>,
    P: Send + 'static,
{
    fn boxed(&self) -> Box<dyn Sponge<F>> {
        Box::new(self.clone())
    }

    fn absorb(&mut self, elements: &[F], vectored: Option<&Vectored<F>>) {
        for &element in elements {
            let Some(permutation) = vectored.filter(|_| self.input_buffer.len() == RATE - 1) else {
                self.observe(element);
                continue;
            };
            let state = &mut self.sponge_state;
            state[..RATE - 1].copy_from_slice(&self.input_buffer);
            (state[RATE - 1], state[RATE]) = (element, state[RATE] + F::from_usize(RATE));
            permutation.permute(state);
            self.input_buffer.clear();
            state[..RATE].clone_into(&mut self.output_buffer);
        }
    }

    fn squeeze(&mut self) -> F {
        self.sample()
    }

    fn squeeze_bits(&mut self, bits: usize) -> usize {
        self.sample_bits(bits)
    }

    fn next_block(&self) -> (Vec<F>, usize, usize) {
        let (mut state, slot) = (self.sponge_state.to_vec(), self.input_buffer.len());
        state[..slot].copy_from_slice(&self.input_buffer);
        state[slot..RATE].fill(F::ZERO);
        state[RATE] += F::from_usize(slot + 1);
        (state, slot, RATE - 1)
    }

    fn permuted(&self, state: &[F]) -> Vec<F> {
        self.permutation.permute(std::array::from_fn::<F, WIDTH, _>(|i| state[i])).to_vec()
    }

    fn search(&self, bits: u32) -> Option<F> {
        let (state, slot, sample) = self.next_block();
        let (state, lanes) = (std::array::from_fn(|i| state[i].into()), F::Packing::WIDTH);
        let try_lanes = |first: u64| {
            let candidates = F::Packing::from_fn(|lane| F::from_u64(first + lane as u64));
            let mut state: [F::Packing; WIDTH] = state;
            state[slot] = candidates;
            self.permutation.permute_mut(&mut state);
            let passes = |x: &F| x.as_canonical_u64().trailing_zeros() >= bits;
            state[sample].as_slice().iter().position(passes).map(|lane| candidates.as_slice()[lane])
        };
        (0..F::ORDER_U64).step_by(WINDOW * lanes).find_map(|first| {
            let window = (0..WINDOW).into_par_iter().with_min_len(TASK);
            window.find_map_first(|index| try_lanes(first + (index * lanes) as u64))
        })
    }
}

/// A copy of a stock challenger that observes and samples as it does.
pub(crate) struct Transcript<F: Plonky3Field> {
    sponge: Box<dyn Sponge<F>>,
    /// The card that grinds, and the challenger's permutation.
    card: Option<(DeviceStream, Poseidon2<F::Native>)>,
    vectored: Option<Vectored<F>>,
    /// The first error of a search, since `grind` cannot return it.
    error: Option<Error>,
}

impl<F: Plonky3Field> Transcript<F> {
    /// Leaves every permutation to the stock challenger.
    pub fn new(stock: &impl Duplex<F>) -> Self {
        Self { sponge: stock.boxed(), card: None, vectored: None, error: None }
    }

    /// If the challenger's permutation is one of `known`, absorbs with vectors, and grinds on `stream`
    /// if that is a card's.
    pub fn accelerated(self, stream: &DeviceStream, known: &[Poseidon2<F::Native>]) -> Self {
        let probe = F::GENERATOR.powers().collect_n(self.sponge.next_block().0.len());
        let wanted = self.sponge.permuted(&probe);
        let agrees = |permutation: &&Poseidon2<F::Native>| {
            let mut found = probe.clone();
            permutation.permute(F::as_native_mut(&mut found));
            found == wanted
        };
        let ours = known.iter().filter(|ours| ours.width() == probe.len()).find(agrees);
        let on_card = ours.filter(|_| stream.backend().as_cpu().is_none());
        let card = on_card.map(|ours| (stream.clone(), ours.clone()));
        Self { card, vectored: ours.and_then(Vectored::new), ..self }
    }

    /// Fails if a search has, since the witness that it gave is then wrong.
    pub fn check(&mut self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)
    }

    /// Gives the state back to the challenger that this was made from.
    pub fn hand_back<C: Duplex<F>>(self, stock: &mut C) {
        *stock = *(self.sponge as Box<dyn Any>).downcast().expect("the challenger kept its type");
    }

    fn search(&mut self, bits: usize) -> Result<F> {
        self.check()?;
        let bits = check_bits::<F>(bits)?;
        if let Some((stream, permutation)) = &self.card {
            let (state, slot, sample) = self.sponge.next_block();
            let work = ProofOfWork { state: F::as_native(&state), slot, sample, bits };
            return stream.backend().grind(stream, permutation, work).map(F::from_native);
        }
        let none = || Error::invalid(format!("grind: no element is a witness of {bits} bits"));
        self.sponge.search(bits).ok_or_else(none)
    }
}

/// A difficulty that an element of `F` can meet.
pub(super) fn check_bits<F: Plonky3Field>(bits: usize) -> Result<u32> {
    u32::try_from(bits).ok().filter(|&bits| bits <= F::ORDER_U64.ilog2()).ok_or_else(|| {
        Error::invalid(format!(
            "a proof of work of {bits} bits is more than {} has",
            F::Native::NAME
        ))
    })
}

impl<F: Plonky3Field> Clone for Transcript<F> {
    fn clone(&self) -> Self {
        let (card, vectored) = (self.card.clone(), self.vectored.clone());
        Self { sponge: self.sponge.boxed(), card, vectored, error: self.error.clone() }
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
