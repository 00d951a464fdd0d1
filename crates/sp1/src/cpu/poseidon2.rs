//! SP1's Poseidon2 over KoalaBear. Its internal matrix is not that of Plonky3 0.8.

use provium::__private::global_trace::RoundConstants;
use provium::KoalaBear;

pub(crate) type State = [KoalaBear; 16];

/// The point of a permutation at which a state is shown.
pub(crate) enum Stage {
    BeforeFull(u32),
    BeforePartial(u32),
}

/// The internal matrix's diagonal after its first entry, which is −2, as powers of two.
const LOG_DIAGONAL: [u32; 15] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15];

pub(crate) fn permute(
    constants: &RoundConstants,
    mut state: State,
    mut observe: impl FnMut(Stage, &State),
) -> State {
    let cube = |value: KoalaBear| value * value * value;
    mix_external(&mut state);
    for (round, full) in (0..).zip(&constants.full) {
        if round == 4 {
            for (round, &constant) in (0..).zip(&constants.partial) {
                observe(Stage::BeforePartial(round), &state);
                state[0] = cube(state[0] + constant);
                mix_internal(&mut state);
            }
        }
        observe(Stage::BeforeFull(round), &state);
        state = std::array::from_fn(|i| cube(state[i] + full[i]));
        mix_external(&mut state);
    }
    state
}

/// Multiplies each four elements by the circulant (2, 3, 1, 1), then adds the four results to each.
fn mix_external(state: &mut State) {
    let mixed: State = std::array::from_fn(|i| {
        let at = |step: usize| state[i / 4 * 4 + (i + step) % 4];
        let pair = at(0) + at(1);
        pair + pair + at(1) + (at(2) + at(3))
    });
    let sums: [_; 4] =
        std::array::from_fn(|j| mixed[j] + mixed[j + 4] + mixed[j + 8] + mixed[j + 12]);
    *state = std::array::from_fn(|i| mixed[i] + sums[i % 4]);
}

/// Element i becomes (sum + d_i · element i) / 2^32.
fn mix_internal(state: &mut State) {
    let word = |element: KoalaBear| u64::from(element.word());
    let sum: u64 = state.iter().copied().map(word).sum();
    state[0] = divide(sum + 2 * word(-state[0]));
    for (element, log) in state[1..].iter_mut().zip(LOG_DIAGONAL) {
        *element = divide(sum + (word(*element) << log));
    }
}

/// The element whose stored word is `wide` / 2^32: a Montgomery reduction.
fn divide(wide: u64) -> KoalaBear {
    const P: u32 = KoalaBear::MODULUS;
    let multiple = u64::from((wide as u32).wrapping_mul(P - 2)) * u64::from(P);
    KoalaBear::from_word(((wide + multiple) >> 32) as u32)
}
