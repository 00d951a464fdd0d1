//! The Poseidon2 permutation, and the search for a proof of work.

use std::sync::Arc;

use super::job::{Grind, Poseidon2Job, Poseidon2Step};
use crate::__private::check_stream;
use crate::hal::FieldKind;
use crate::{BabyBear, Backend, Error, Goldilocks, KoalaBear, MatrixMut, NttField, Result};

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
/// KoalaBear, and the seventh power in BabyBear and Goldilocks.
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
    /// The field has no such width, the full rounds are not 2, 4, 6 or 8, or there are more than 64
    /// partial rounds.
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

/// What a witness must achieve: with it as element `slot` of `state`, the permutation's output has an
/// element `sample` whose canonical value is a multiple of 2^`bits`.
#[derive(Clone, Copy, Debug)]
pub struct ProofOfWork<'a, F> {
    /// The permutation's input.
    pub state: &'a [F],
    /// The element of the input that the witness replaces.
    pub slot: usize,
    /// The element of the output that is tested.
    pub sample: usize,
    /// The difficulty.
    pub bits: u32,
}

/// A backend that runs [`Poseidon2`] over `F`. Every backend gives the same canonical elements.
///
/// # Errors
///
/// Every method returns [`InvalidInput`](crate::ErrorKind::InvalidInput), before it touches any
/// data, if a state is not as wide as the permutation, or a buffer or the stream belongs to another
/// backend.
#[allow(clippy::missing_errors_doc)]
pub trait Poseidon2Backend<F: Poseidon2Field>: Backend {
    /// Queues a checked job. This is what a backend implements; call the other methods instead.
    fn run_poseidon2(&self, stream: &Self::Stream, job: Poseidon2Job<'_, F>) -> Result<()>;

    /// Permutes each row of `states`.
    fn permute(
        &self,
        stream: &Self::Stream,
        permutation: &Poseidon2<F>,
        states: MatrixMut<'_, F>,
    ) -> Result<()> {
        let _span = tracing::debug_span!("permute", field = F::NAME).entered();
        check_stream("permute", self, stream)?;
        if states.rows() == 0 {
            return Ok(());
        }
        check_width("permute", permutation, states.columns())?;
        self.run_poseidon2(stream, Poseidon2Job(permutation, Poseidon2Step::Permute(states)))
    }

    /// Waits for the smallest witness of `work`. A dry run returns zero.
    ///
    /// It is also invalid input if `slot` or `sample` is outside the state, if 2^`bits` exceeds the
    /// field's order, or if no element is a witness.
    fn grind(
        &self,
        stream: &Self::Stream,
        permutation: &Poseidon2<F>,
        work: ProofOfWork<'_, F>,
    ) -> Result<F> {
        let ProofOfWork { state, slot, sample, bits } = work;
        let _span = tracing::debug_span!("grind", field = F::NAME, bits).entered();
        let invalid = |cause: String| Err(Error::invalid(format!("grind: {cause}")));
        check_stream("grind", self, stream)?;
        check_width("grind", permutation, state.len())?;
        if slot.max(sample) >= state.len() {
            return invalid(format!("element {} is outside the state", slot.max(sample)));
        }
        let order = (-F::one()).to_limbs()[0] + 1;
        if bits > order.ilog2() {
            return invalid(format!("{bits} bits are more than {} has", F::NAME));
        }
        // Four times the expected number of candidates is nearly always enough.
        let batch = 4u32 << bits.min(24);
        for first in (0..order).step_by(batch as usize) {
            let (count, mut index) = ((order - first).min(batch.into()) as u32, None);
            let step = Poseidon2Step::Grind(Grind { work, first, count, found: &mut index });
            self.run_poseidon2(stream, Poseidon2Job(permutation, step))?;
            if let Some(index) = index {
                return Ok(F::from(first + u64::from(index)));
            }
        }
        invalid(format!("no element of {} is a witness of {bits} bits", F::NAME))
    }
}

fn check_width<F: Poseidon2Field>(
    name: &str,
    permutation: &Poseidon2<F>,
    len: usize,
) -> Result<()> {
    match permutation.width() {
        width if width == len => Ok(()),
        width => Err(Error::invalid(format!(
            "{name}: a state has {len} elements, and the permutation's width is {width}"
        ))),
    }
}
