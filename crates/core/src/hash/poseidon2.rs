//! The Poseidon2 permutation: its constants, and its plain definition.

use std::sync::Arc;

use crate::{Error, NttField, Poseidon2Field, Result};

const MAX_FULL_ROUNDS: usize = 8;
const MAX_PARTIAL_ROUNDS: usize = 64;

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
    before_external_layer: Vec<F>,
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
        let Some(diagonal) = F::INTERNAL_DIAGONALS.iter().find(|one| one.len() == width) else {
            let widths = F::POSEIDON2_WIDTHS;
            return invalid(format!("{} has the widths {widths:?}, and not {width}", F::NAME));
        };
        let len = full.len();
        if !len.is_multiple_of(2 * width) || !(1..=MAX_FULL_ROUNDS * width).contains(&len) {
            return invalid(format!("{len} constants are not 2, 4, 6 or 8 full rounds of {width}"));
        }
        let rounds = partial.len();
        if rounds > MAX_PARTIAL_ROUNDS {
            return invalid(format!("{rounds} partial rounds are more than {MAX_PARTIAL_ROUNDS}"));
        }
        Ok(Self(Arc::new(Constants {
            full: full.to_vec(),
            before_external_layer: full.chunks(width).flat_map(undo_external_layer).collect(),
            partial: partial.to_vec(),
            diagonal: diagonal.iter().copied().map(fraction).collect(),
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

    /// What the external layer takes to each full round's constants.
    #[doc(hidden)]
    pub fn constants_before_external_layer(&self) -> &[F] {
        &self.0.before_external_layer
    }

    /// What the internal layer multiplies each element by, before it adds the sum of all.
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
                external_layer(state);
            }
        };
        let (first, last) = self.0.full.split_at(self.0.full.len() / 2);
        external_layer(state);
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

fn s_box<F: Poseidon2Field>(x: F) -> F {
    const { assert!(F::S_BOX_DEGREE == 3 || F::S_BOX_DEGREE == 7) };
    let square = x * x;
    if F::S_BOX_DEGREE == 3 { square * x } else { square * square * square * x }
}

/// The external layer: multiplies each four elements by the MDS matrix circ(2, 3, 1, 1), then adds all
/// the results to each.
fn external_layer<F: NttField>(state: &mut [F]) {
    let (groups, _) = state.as_chunks_mut::<4>();
    let mut totals = [F::zero(); 4];
    for group in groups.iter_mut() {
        let x = *group;
        let all = sum(x.iter());
        *group = std::array::from_fn(|i| all + x[i] + x[(i + 1) % 4] + x[(i + 1) % 4]);
        totals = std::array::from_fn(|i| totals[i] + group[i]);
    }
    state.iter_mut().enumerate().for_each(|(i, x)| *x += totals[i % 4]);
}

/// The inverse of [`external_layer`].
fn undo_external_layer<F: NttField>(state: &[F]) -> Vec<F> {
    // Each group holds its own product, and the total of all of them.
    let share: F = fraction((1, state.len() as u64 / 4 + 1));
    let own = |i: usize| state[i] - share * sum(state[i % 4..].iter().step_by(4));
    let inverse_mds: [F; 4] = [(-4, 35), (3, 35), (-11, 35), (17, 35)].map(fraction);
    let element = |i: usize| (0..4).map(|k| inverse_mds[k] * own(i / 4 * 4 + (i + k) % 4)).sum();
    (0..state.len()).map(element).collect()
}

fn fraction<F: NttField>((numerator, denominator): (i64, u64)) -> F {
    let reciprocal = F::from(denominator).reciprocal().expect("no denominator is zero");
    let size = F::from(numerator.unsigned_abs()) * reciprocal;
    if numerator < 0 { -size } else { size }
}
