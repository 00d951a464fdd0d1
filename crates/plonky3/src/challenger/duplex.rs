//! Plonky3's challenger, with a search that finds the smallest witness of a proof of work.

use std::any::Any;

use p3_challenger::{
    CanObserve, CanSample, CanSampleBits, DuplexChallenger, FieldChallenger, GrindingChallenger,
};
use p3_field::PackedValue;
use p3_symmetric::CryptographicPermutation;
use provium::Poseidon2;
use rayon::prelude::*;

use crate::Plonky3Field;

/// The packed permutations that the host's threads share at a time, and the least for one thread.
const WINDOW: usize = 1024;
const TASK: usize = 8;

/// A stock `DuplexChallenger`, of any width and rate. The trait is sealed.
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
#[doc(hidden)]
pub trait Sponge<F: Plonky3Field>: Any + Send + Sync {
    fn boxed(&self) -> Box<dyn Sponge<F>>;

    /// `faster` must be the challenger's permutation. Provium's has one state across the lanes of a vector,
    /// where Plonky3 uses vectors only for many states, and the GPU waits for every opened value.
    fn absorb(&mut self, elements: &[F], faster: Option<&Poseidon2<F::Native>>);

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

    fn absorb(&mut self, elements: &[F], faster: Option<&Poseidon2<F::Native>>) {
        for &element in elements {
            let Some(permutation) = faster.filter(|_| self.input_buffer.len() == RATE - 1) else {
                self.observe(element);
                continue;
            };
            let state = &mut self.sponge_state;
            state[..RATE - 1].copy_from_slice(&self.input_buffer);
            state[RATE - 1] = element;
            state[RATE] += F::from_usize(RATE);
            permutation.permute_one(F::as_native_mut(state));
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
        let mut state = self.sponge_state.to_vec();
        let slot = self.input_buffer.len();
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
        let state = std::array::from_fn(|i| state[i].into());
        let lanes = F::Packing::WIDTH;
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
