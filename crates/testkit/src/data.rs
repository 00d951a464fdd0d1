//! Seeded field elements, and their comparison as stored.

use std::any::Any;
use std::fmt::Debug;

use anyhow::{Result, bail, ensure};
use provium_core::{Element, Goldilocks, NttField};
use rayon::prelude::*;

/// The SplitMix64 generator, with its state.
#[derive(Clone, Copy, Debug)]
pub struct SplitMix64(pub u64);

impl SplitMix64 {
    const STEP: u64 = 0x9e37_79b9_7f4a_7c15;

    /// The next 64 bits.
    pub fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(Self::STEP);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// The generator as it is after `draws` draws.
    pub fn after(self, draws: usize) -> Self {
        Self(self.0.wrapping_add(Self::STEP.wrapping_mul(draws as u64)))
    }

    /// The next element: one draw modulo p, or four for a 256-bit field, least significant first.
    pub fn element<F: NttField>(&mut self) -> F {
        match size_of::<F>() {
            ..=8 => F::from(self.draw()),
            _ => F::from_limbs(&[(); 4].map(|()| self.draw())),
        }
    }
}

/// The first `len` [elements](SplitMix64::element) from `seed`, drawn on all cores.
pub fn random_elements<F: NttField>(seed: u64, len: usize) -> Vec<F> {
    let draws = size_of::<F>().div_ceil(8);
    let element = |index: usize| SplitMix64(seed).after(index * draws).element();
    (0..len).into_par_iter().with_min_len(1 << 12).map(element).collect()
}

/// The elements at which a reduction is most likely to go wrong: those whose value or stored word is
/// next to 0, p/2 or p, and for Goldilocks the words of p and above.
pub fn edge_values<F: NttField>() -> Vec<F> {
    let invert = |value: F| value.reciprocal().expect("powers of two are not zero");
    let half = invert(F::from(2));
    // Montgomery's form stores this element as the word 1.
    let word_one = half.power(8 * size_of::<F>() as u64);
    let mut edges = vec![F::zero()];
    for value in [F::one(), half, word_one, word_one * half] {
        edges.extend([value, -value]);
    }
    let p = Goldilocks::MODULUS;
    let words = [p, p + 1, u64::MAX - 1, u64::MAX, (1 << 32) - 1, 1 << 32, 1 << 63];
    let words = words.map(Goldilocks::new);
    edges.extend(words.iter().filter_map(|word| (word as &dyn Any).downcast_ref::<F>()));
    edges
}

/// What the input of a [`Case`](crate::Case) holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Data {
    /// [`random_elements`] from this seed.
    Random(u64),
    /// [`edge_values`], picked with this seed.
    Edges(u64),
    /// The edge value with this index, everywhere. The index wraps round.
    Constant(usize),
}

impl Data {
    /// `len` elements of this kind.
    pub fn elements<F: NttField>(self, len: usize) -> Vec<F> {
        match self {
            Self::Random(seed) => random_elements(seed, len),
            Self::Edges(seed) => {
                let edges = edge_values();
                let mut random = SplitMix64(seed);
                (0..len).map(|_| edges[random.draw() as usize % edges.len()]).collect()
            }
            Self::Constant(index) => {
                let edges = edge_values();
                vec![edges[index % edges.len()]; len]
            }
        }
    }
}

/// Checks that two slices hold the same bits, which is stricter than `==` for Goldilocks.
///
/// # Errors
///
/// They differ. The message calls them `what` and shows the first difference.
pub fn ensure_same_words<T: Element + Debug>(what: &str, found: &[T], wanted: &[T]) -> Result<()> {
    let len = wanted.len();
    ensure!(found.len() == len, "{what} has {} elements instead of {len}", found.len());
    if bytes(found) == bytes(wanted) {
        return Ok(());
    }
    let mut wrong = (0..len).filter(|&at| bytes(&found[at..=at]) != bytes(&wanted[at..=at]));
    let first = wrong.next().expect("slices that differ do so somewhere");
    let show = |all: &[T]| format!("{:?} (bytes {:02x?})", all[first], bytes(&all[first..=first]));
    bail!(
        "{what} is wrong in {} of {len} elements, first at {first}: {} instead of {}",
        wrong.count() + 1,
        show(found),
        show(wanted)
    )
}

fn bytes<T: Element>(elements: &[T]) -> &[u8] {
    // SAFETY: an `Element` has no padding and no interior mutability.
    unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
}

#[cfg(test)]
mod tests {
    use provium_core::{BabyBear, Bn254Fr};

    use super::*;

    #[test]
    fn parallel_draws_are_the_sequential_ones() {
        let mut random = SplitMix64(9);
        let sequential: Vec<Bn254Fr> = (0..10_000).map(|_| random.element()).collect();
        assert_eq!(random_elements::<Bn254Fr>(9, 10_000), sequential);
    }

    #[test]
    fn edges_include_the_extreme_words() {
        let words: Vec<_> = edge_values().into_iter().map(BabyBear::word).collect();
        assert!([0, 1, BabyBear::MODULUS - 1].iter().all(|word| words.contains(word)));
        assert!(edge_values::<Goldilocks>().iter().any(|edge| edge.word() == u64::MAX));
    }

    #[test]
    fn an_unreduced_word_is_a_difference() {
        let [zero, p] = [0, Goldilocks::MODULUS].map(Goldilocks::new);
        let message = ensure_same_words("it", &[zero, p], &[zero, zero]).unwrap_err().to_string();
        assert!(message.contains("1 of 2 elements, first at 1"), "{message}");
    }
}
