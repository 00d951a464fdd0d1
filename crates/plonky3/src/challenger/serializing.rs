//! Plonky3's challengers that hash bytes, with a search that finds the smallest witness of a proof of work.
//!
//! Such a challenger keeps an input buffer, and the unused bytes of its last digest. A sample that finds
//! none hashes the buffer and replaces it by the digest. Both are private, so all this goes by trials.

use p3_challenger::{
    CanFinalizeDigest, CanObserve, CanSample, CanSampleBits, GrindingChallenger, HashChallenger,
    SerializingChallenger32, SerializingChallenger64,
};
use p3_field::{PrimeField32, PrimeField64};
use p3_symmetric::{CryptographicHasher, Hash};
use provium::__private::ByteGrindBackend;
use provium::prelude::*;
use provium::{ByteHash, ByteHashKind, Poseidon2, Result};
use rayon::prelude::*;

use super::{KnownHash, Sponge, StockChallenger, Work};
use crate::Plonky3Field;

/// The candidates that the host's threads share at a time.
const WINDOW: usize = 4096;

const STANDARD_HASHES: [ByteHashKind; 3] =
    [ByteHashKind::Keccak256, ByteHashKind::Blake3, ByteHashKind::Sha256];

/// The hash of a challenger that writes elements as Provium's words.
fn known_hash<F, C>(mut challenger: C) -> Option<ByteHashKind>
where
    F: Plonky3Field,
    C: CanObserve<F> + CanSampleBits<usize> + CanFinalizeDigest<Digest = [u8; 32]> + Clone,
{
    challenger.observe(F::ZERO);
    let mut message = challenger.clone().finalize().to_vec();
    challenger.sample_bits(1);
    challenger.observe(F::ZERO);
    message.resize(message.len() + size_of::<F>(), 0);
    let digest = challenger.finalize();
    STANDARD_HASHES.into_iter().find(|kind| kind.digest(&message) == digest)
}

/// A candidate is hashed after the digest that a sample leaves in the buffer. That is the hash of the
/// present buffer only if the last call observed something, so otherwise the host must search.
fn search<F, C>(mut challenger: C, work: Work<'_, F>) -> Result<Option<F>>
where
    F: Plonky3Field,
    C: GrindingChallenger<Witness = F> + CanFinalizeDigest<Digest = [u8; 32]> + Clone + Sync,
{
    if work.follows_observation {
        if let Some((stream, KnownHash::Bytes(kind))) = work.grinder {
            let seed = challenger.finalize();
            let witness = stream.backend().grind_bytes(stream, *kind, &seed, work.bits)?;
            return Ok(Some(F::from_native(witness)));
        }
        // This hashes the buffer once for all candidates, and leaves the byte that each check drops.
        challenger.sample_bits(1);
    }
    let passes = |&witness: &F| challenger.clone().check_witness(work.bits as usize, witness);
    work.on_host(|| {
        (0..F::ORDER_U64).step_by(WINDOW).find_map(|first| {
            let end = F::ORDER_U64.min(first + WINDOW as u64);
            (first..end).into_par_iter().map(F::from_u64).find_first(passes)
        })
    })
}

macro_rules! serializing {
    ($challenger:ident, $field:ident) => {
        #[diagnostic::do_not_recommend]
        impl<F, H> StockChallenger<F> for $challenger<F, HashChallenger<u8, H, 32>>
        where
            F: Plonky3Field + $field,
            H: CryptographicHasher<u8, [u8; 32]> + Send + Sync + 'static,
        {
        }

        impl<F, H> Sponge<F> for $challenger<F, HashChallenger<u8, H, 32>>
        where
            F: Plonky3Field + $field,
            H: CryptographicHasher<u8, [u8; 32]> + Send + Sync + 'static,
        {
            fn boxed(&self) -> Box<dyn Sponge<F>> {
                Box::new(self.clone())
            }

            fn known_hash(&self, _: &[Poseidon2<F::Native>]) -> Option<KnownHash<F>> {
                known_hash::<F, _>(self.clone()).map(KnownHash::Bytes)
            }

            fn absorb(&mut self, elements: &[F], _: Option<&KnownHash<F>>) {
                self.observe_slice(elements);
            }

            /// A digest of 64-bit lanes is observed as their little-endian bytes.
            fn absorb_digests(&mut self, digests: &[F::Native]) {
                for digest in ByteHash::digest_bytes(digests) {
                    self.observe(Hash::<F, u8, 32>::from(digest));
                }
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
                search(self.clone(), work)
            }
        }
    };
}

serializing!(SerializingChallenger32, PrimeField32);
serializing!(SerializingChallenger64, PrimeField64);

#[cfg(test)]
mod tests {
    use p3_baby_bear::BabyBear;
    use p3_challenger::FieldChallenger;
    use p3_goldilocks::Goldilocks;
    use provium::{Cpu, Device};

    use super::super::AnyChallenger;
    use super::*;

    /// A standard hash, or with `true` one that no device has.
    #[derive(Clone)]
    struct Hasher(ByteHashKind, bool);

    impl CryptographicHasher<u8, [u8; 32]> for Hasher {
        fn hash_iter<I: IntoIterator<Item = u8>>(&self, input: I) -> [u8; 32] {
            self.0.digest(&Vec::from_iter(input.into_iter().chain(self.1.then_some(1))))
        }
    }

    /// Grinds at once, after an observation, and after each number of samples that a digest holds.
    fn compare<F: Plonky3Field>(mut stock: impl StockChallenger<F>, is_known: bool) {
        const BITS: usize = 7;
        let stream = Device::from(Cpu::new().unwrap()).stream();
        let mut ours = AnyChallenger::new(&stock).accelerated(&stream, &[]);
        assert_eq!(ours.grinder.is_some(), is_known);
        for samples in 0..11 {
            let passes = |&witness: &F| stock.clone().check_witness(BITS, witness);
            let smallest = (0..).map(F::from_u64).find(passes).unwrap();
            assert_eq!(ours.grind(BITS), smallest);
            assert!(stock.check_witness(BITS, smallest));
            stock.observe(F::TWO);
            ours.observe(F::TWO);
            for _ in 0..samples {
                assert_eq!(ours.sample_algebra_element::<F>(), stock.sample());
            }
        }
    }

    #[test]
    fn the_witness_is_the_smallest_in_any_state() {
        for (kind, is_foreign) in STANDARD_HASHES.into_iter().flat_map(|h| [(h, false), (h, true)])
        {
            let inner = HashChallenger::new(b"a prefix".to_vec(), Hasher(kind, is_foreign));
            compare(SerializingChallenger32::<BabyBear, _>::new(inner.clone()), !is_foreign);
            compare(SerializingChallenger64::<Goldilocks, _>::new(inner.clone()), !is_foreign);
            // Its words have 8 bytes, where Provium's have 4.
            compare(SerializingChallenger64::<BabyBear, _>::new(inner), false);
        }
    }
}
