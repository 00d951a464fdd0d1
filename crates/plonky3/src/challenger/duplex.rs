//! Plonky3's duplex challenger, with a search that finds the smallest witness of a proof of work.

use p3_challenger::{
    CanObserve, CanSample, CanSampleBits, DuplexChallenger, FieldChallenger, GrindingChallenger,
};
use p3_field::PackedValue;
use p3_symmetric::CryptographicPermutation;
use provium::prelude::*;
use provium::{Poseidon2, Poseidon2Field, ProofOfWork, Result};
use rayon::prelude::*;

use super::{KnownHash, Sponge, StockChallenger, Work};
use crate::Plonky3Field;
use crate::field::from_native_slice;

/// The packed permutations that the host's threads share at a time, and the least for one thread.
const WINDOW: usize = 1024;
const TASK: usize = 8;

/// A stock `DuplexChallenger`, of any width and rate. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`provium_plonky3::Pcs` cannot grind for `{Self}`",
    note = "it needs a `DuplexChallenger` over the matrices' field",
    note = "`provium_plonky3::FriPcs` also takes `SerializingChallenger32` and `64`"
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

#[diagnostic::do_not_recommend]
impl<F, P, const WIDTH: usize, const RATE: usize> StockChallenger<F>
    for DuplexChallenger<F, P, WIDTH, RATE>
where
    F: Plonky3Field,
    P: CryptographicPermutation<[F; WIDTH]>,
    Self: Duplex<F>,
{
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

    fn known_hash(&self, permutations: &[Poseidon2<F::Native>]) -> Option<KnownHash<F>> {
        let probe: [F; WIDTH] = std::array::from_fn(|i| F::GENERATOR.exp_u64(i as u64));
        let wanted = self.permutation.permute(probe);
        let agrees = |permutation: &&Poseidon2<F::Native>| {
            let mut found = probe;
            permutation.permute_one(F::as_native_mut(&mut found));
            found == wanted
        };
        let ours = permutations.iter().filter(|ours| ours.width() == WIDTH).find(agrees);
        ours.cloned().map(KnownHash::Poseidon2)
    }

    /// The GPU waits while every opened value is absorbed. In the 31-bit fields Provium's permutation is
    /// faster at that, since it spreads one state across the lanes of a vector.
    fn absorb(&mut self, elements: &[F], hash: Option<&KnownHash<F>>) {
        let permutation = match hash {
            Some(KnownHash::Poseidon2(permutation)) if F::Native::IS_MONTY31 => permutation,
            _ => return self.observe_slice(elements),
        };
        let missing = (RATE - self.input_buffer.len()) % RATE;
        let (head, rest) = elements.split_at(missing.min(elements.len()));
        let (blocks, tail) = rest.as_chunks::<RATE>();
        self.observe_slice(head);
        let state = &mut self.sponge_state;
        for block in blocks {
            state[..RATE].copy_from_slice(block);
            state[RATE] += F::from_usize(RATE);
            permutation.permute_one(F::as_native_mut(state));
        }
        if !blocks.is_empty() {
            state[..RATE].clone_into(&mut self.output_buffer);
        }
        self.observe_slice(tail);
    }

    fn absorb_digests(&mut self, digests: &[F::Native]) {
        self.absorb(from_native_slice(digests), None);
    }

    fn squeeze(&mut self) -> F {
        self.sample()
    }

    fn squeeze_bits(&mut self, bits: usize) -> usize {
        self.sample_bits(bits)
    }

    fn absorb_witness(&mut self, bits: usize, witness: F) -> bool {
        self.check_witness(bits, witness)
    }

    fn search(&self, work: Work<'_, F>) -> Result<Option<F>> {
        let Work { bits, grinder, .. } = work;
        // The state that is permuted if one more element is observed, in `slot`, and a sample follows.
        let mut state = self.sponge_state;
        let slot = self.input_buffer.len();
        state[..slot].copy_from_slice(&self.input_buffer);
        state[slot..RATE].fill(F::ZERO);
        state[RATE] += F::from_usize(slot + 1);
        let sample = RATE - 1;
        if let Some((stream, KnownHash::Poseidon2(permutation))) = grinder {
            let work = ProofOfWork { state: F::as_native(&state), slot, sample, bits };
            return Ok(Some(F::from_native(stream.backend().grind(stream, permutation, work)?)));
        }

        let state = state.map(F::Packing::from);
        let lanes = F::Packing::WIDTH;
        let try_lanes = |first: u64| {
            let candidates = F::Packing::from_fn(|lane| F::from_u64(first + lane as u64));
            let mut state = state;
            state[slot] = candidates;
            self.permutation.permute_mut(&mut state);
            let passes = |x: &F| x.as_canonical_u64().trailing_zeros() >= bits;
            state[sample].as_slice().iter().position(passes).map(|lane| candidates.as_slice()[lane])
        };
        work.on_host(|| {
            (0..F::ORDER_U64).step_by(WINDOW * lanes).find_map(|first| {
                let window = (0..WINDOW).into_par_iter().with_min_len(TASK);
                window.find_map_first(|index| try_lanes(first + (index * lanes) as u64))
            })
        })
    }
}
