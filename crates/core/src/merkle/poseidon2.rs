//! The Poseidon2 permutation: its constants, and its plain definition.

use std::sync::Arc;

use crate::hal::FieldKind;
use crate::{BabyBear, Error, Goldilocks, KoalaBear, NttField, Result};

const MAX_FULL_ROUNDS: usize = 8;
const MAX_PARTIAL_ROUNDS: usize = 64;

/// A field that has a [`Poseidon2`]: BabyBear, KoalaBear or Goldilocks.
pub trait Poseidon2Field: NttField {
    /// The widths of its permutations, narrowest first.
    const POSEIDON2_WIDTHS: &'static [usize];

    /// The stored word of the canonical element.
    #[doc(hidden)]
    fn canonical_word(self) -> u64;
}

impl Poseidon2Field for BabyBear {
    const POSEIDON2_WIDTHS: &'static [usize] = &[16, 24];

    fn canonical_word(self) -> u64 {
        (self.word() % Self::MODULUS).into()
    }
}

impl Poseidon2Field for KoalaBear {
    const POSEIDON2_WIDTHS: &'static [usize] = &[16, 24];

    fn canonical_word(self) -> u64 {
        (self.word() % Self::MODULUS).into()
    }
}

impl Poseidon2Field for Goldilocks {
    const POSEIDON2_WIDTHS: &'static [usize] = &[8];

    fn canonical_word(self) -> u64 {
        self.value()
    }
}

/// Plonky3's Poseidon2 permutation with the caller's round constants. Clones share them.
///
/// The linear layers are those of Plonky3 0.8 for the field and width. The S-box is the cube in
/// KoalaBear, and the seventh power in BabyBear and Goldilocks. A
/// [`Poseidon2Backend`](crate::Poseidon2Backend) runs it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Poseidon2<F>(Arc<Constants<F>>);

#[derive(Debug, PartialEq, Eq)]
struct Constants<F> {
    full: Vec<F>,
    unmixed: Vec<F>,
    partial: Vec<F>,
    diagonal: Vec<F>,
}

impl<F: Poseidon2Field> Poseidon2<F> {
    /// `full` has `width` constants for each full round, and `partial` one for each partial round.
    /// Half of the full rounds come before the partial ones.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if the field has no such width, the full rounds
    /// are not 2, 4, 6 or 8, or there are more than 64 partial rounds.
    pub fn new(width: usize, full: &[F], partial: &[F]) -> Result<Self> {
        let invalid = |cause: String| Err(Error::invalid(format!("poseidon2: {cause}")));
        let (name, widths) = (F::NAME, F::POSEIDON2_WIDTHS);
        if !widths.contains(&width) {
            return invalid(format!("{name} has the widths {widths:?}, and not {width}"));
        }
        let (len, rounds) = (full.len(), partial.len());
        if !len.is_multiple_of(2 * width) || !(1..=MAX_FULL_ROUNDS * width).contains(&len) {
            return invalid(format!("{len} constants are not 2, 4, 6 or 8 full rounds of {width}"));
        }
        if rounds > MAX_PARTIAL_ROUNDS {
            return invalid(format!("{rounds} partial rounds are more than {MAX_PARTIAL_ROUNDS}"));
        }
        Ok(Self(Arc::new(Constants {
            full: full.to_vec(),
            unmixed: full.chunks(width).flat_map(unmix).collect(),
            partial: partial.to_vec(),
            diagonal: diagonal(width),
        })))
    }

    /// The number of elements of a state.
    pub fn width(&self) -> usize {
        self.0.diagonal.len()
    }

    /// The constants of the full rounds.
    pub fn full_constants(&self) -> &[F] {
        &self.0.full
    }

    /// The constants of the partial rounds.
    pub fn partial_constants(&self) -> &[F] {
        &self.0.partial
    }

    /// What the full rounds' linear layer takes to each round's constants.
    #[doc(hidden)]
    #[doc(hidden)]
    pub fn unmixed_constants(&self) -> &[F] {
        &self.0.unmixed
    }

    /// What a partial round multiplies each element by, before it adds the sum of all.
    #[doc(hidden)]
    pub fn diagonal(&self) -> &[F] {
        &self.0.diagonal
    }

    /// Permutes one state on the calling thread.
    ///
    /// # Panics
    ///
    /// The state's length is not the width.
    #[doc(hidden)]
    pub fn permute(&self, state: &mut [F]) {
        assert_eq!(state.len(), self.width(), "the state has the wrong length");
        let full_rounds = |state: &mut [F], constants: &[F]| {
            for round in constants.chunks(state.len()) {
                state.iter_mut().zip(round).for_each(|(x, &constant)| *x = s_box(*x + constant));
                mix(state);
            }
        };
        let (first, last) = self.0.full.split_at(self.0.full.len() / 2);
        mix(state);
        full_rounds(state, first);
        for &constant in &self.0.partial {
            state[0] = s_box(state[0] + constant);
            let all = sum(state.iter());
            state.iter_mut().zip(&self.0.diagonal).for_each(|(x, &factor)| *x = *x * factor + all);
        }
        full_rounds(state, last);
    }
}

fn sum<'a, F: NttField>(terms: impl Iterator<Item = &'a F>) -> F {
    terms.fold(F::zero(), |sum, &term| sum + term)
}

fn s_box<F: NttField>(x: F) -> F {
    let square = x * x;
    if F::KIND == FieldKind::KoalaBear { square * x } else { square * square * square * x }
}

/// Multiplies each four elements by the circulant (2, 3, 1, 1), then adds all the results to each.
fn mix<F: NttField>(state: &mut [F]) {
    let (groups, _) = state.as_chunks_mut::<4>();
    let mut totals = [F::zero(); 4];
    for group in groups.iter_mut() {
        let (x, all) = (*group, sum(group.iter()));
        *group = std::array::from_fn(|i| all + x[i] + x[(i + 1) % 4] + x[(i + 1) % 4]);
        totals = std::array::from_fn(|i| totals[i] + group[i]);
    }
    state.iter_mut().enumerate().for_each(|(i, x)| *x += totals[i % 4]);
}

/// The inverse of [`mix`].
fn unmix<F: NttField>(state: &[F]) -> Vec<F> {
    let inverse = |n: usize| F::from(n as u64).reciprocal().unwrap_or_default();
    let (share, scale) = (inverse(state.len() / 4 + 1), inverse(35));
    let alone = |i: usize| state[i] - share * sum(state[i % 4..].iter().step_by(4));
    let circulant = [-F::from(4), F::from(3), -F::from(11), F::from(17)];
    let element = |i: usize| {
        let terms: [F; 4] = std::array::from_fn(|k| circulant[k] * alone(i / 4 * 4 + (i + k) % 4));
        scale * sum(terms.iter())
    };
    (0..state.len()).map(element).collect()
}

fn diagonal<F: NttField>(width: usize) -> Vec<F> {
    // A sign and a size. `halved(±k)` is ±1/2^k.
    let whole = |n: i32| (n.signum(), F::from(n.unsigned_abs().into()));
    let half = F::from(2).reciprocal().unwrap_or_default();
    let halved = |k: i32| (k.signum(), half.power(k.unsigned_abs().into()));
    let mut factors = [-2, 1, 2, 0, 3, 4, 0, -3, -4].map(whole).to_vec();
    (factors[3], factors[6]) = (halved(1), halved(-1));
    let exponents: &[i32] = match (F::KIND, width) {
        (FieldKind::BabyBear, 16) => &[8, 2, 3, 27, -8, -4, -27],
        (FieldKind::BabyBear, _) => &[8, 2, 3, 4, 7, 9, 27, -8, -2, -3, -4, -5, -6, -7, -27],
        (FieldKind::KoalaBear, 16) => &[8, 3, 24, -8, -3, -4, -24],
        (FieldKind::KoalaBear, _) => &[8, 2, 3, 4, 5, 6, 24, -8, -3, -4, -5, -6, -7, -9, -24],
        _ => {
            factors.remove(5);
            &[]
        }
    };
    let factors = factors.into_iter().chain(exponents.iter().copied().map(halved));
    factors.map(|(sign, size)| if sign < 0 { -size } else { size }).collect()
}
