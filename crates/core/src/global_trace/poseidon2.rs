//! SP1's Poseidon2 over KoalaBear. Its internal matrix is not that of Plonky3 0.8.

use super::RoundConstants;
use crate::KoalaBear;

/// The permutation's input and output.
pub type State = [KoalaBear; 16];

/// The point of a permutation at which a state is shown.
#[derive(Clone, Copy, Debug)]
pub enum Stage {
    /// Before the full round with this index.
    BeforeFull(u32),
    /// Before the partial round with this index.
    BeforePartial(u32),
}

/// The internal matrix's diagonal after its first entry, which is −2, as powers of two.
const LOG_DIAGONAL: [u32; 15] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15];

/// Permutes `state`, and shows it to `observe` before each round.
#[inline]
pub fn permute(
    constants: &RoundConstants,
    mut state: State,
    mut observe: impl FnMut(Stage, &State),
) -> State {
    let cube = |value: KoalaBear| value * value * value;
    external_layer(&mut state);
    for (round, full) in (0..).zip(&constants.full) {
        if round == 4 {
            for (round, &constant) in (0..).zip(&constants.partial) {
                observe(Stage::BeforePartial(round), &state);
                state[0] = cube(state[0] + constant);
                internal_layer(&mut state);
            }
        }
        observe(Stage::BeforeFull(round), &state);
        state = std::array::from_fn(|i| cube(state[i] + full[i]));
        external_layer(&mut state);
    }
    state
}

/// Multiplies each four elements by the circulant (2, 3, 1, 1), then adds the four results to each.
#[inline]
fn external_layer(state: &mut State) {
    let products: State = std::array::from_fn(|i| {
        let at = |step: usize| state[i / 4 * 4 + (i + step) % 4];
        let pair = at(0) + at(1);
        pair + pair + at(1) + (at(2) + at(3))
    });
    let sums: [_; 4] =
        std::array::from_fn(|j| products[j] + products[j + 4] + products[j + 8] + products[j + 12]);
    *state = std::array::from_fn(|i| products[i] + sums[i % 4]);
}

/// Element i becomes (sum + d_i · element i) / 2^32.
#[inline]
fn internal_layer(state: &mut State) {
    let word = |element: KoalaBear| u64::from(element.word());
    let sum: u64 = state.iter().copied().map(word).sum();
    state[0] = KoalaBear::reduce(sum + 2 * word(-state[0]));
    for (element, log) in state[1..].iter_mut().zip(LOG_DIAGONAL) {
        *element = KoalaBear::reduce(sum + (word(*element) << log));
    }
}
