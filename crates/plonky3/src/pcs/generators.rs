//! The generators of masks and salts: seeded by the system, or taken over from the caller's.

use chacha20::{ChaCha8Rng, ChaCha12Rng, ChaCha20Rng};
use provium::__private::masks::Generator;
use provium::{Error, ErrorKind, Result};
use zeroize::Zeroizing;

/// The rounds of `rand`'s `StdRng`.
const SYSTEM_ROUNDS: u32 = 12;

/// The three sources of a scheme's randomness, for proofs that equal the stock prover's. It cannot be cloned,
/// and its keys are wiped when it is dropped.
///
/// `rand`'s `StdRng` is `ChaCha12Rng`, but hides its state. A clone of a stock salted tree takes its seed
/// from the original, as `from_rng` does. So these are the generators of Plonky3's hiding example:
///
/// ```
/// use provium_plonky3::chacha20::{ChaCha12Rng, rand_core::SeedableRng};
///
/// let mut input_salts = ChaCha12Rng::seed_from_u64(1);
/// let fri_salts = ChaCha12Rng::from_rng(&mut input_salts);
/// provium_plonky3::Generators::new(ChaCha12Rng::seed_from_u64(2), input_salts, fri_salts)?;
/// # Ok::<(), provium::Error>(())
/// ```
#[derive(Debug)]
pub struct Generators(pub(super) provium_stark::Generators);

impl Generators {
    /// Carries on from where each generator stands. They take the places of those of Plonky3's scheme, of
    /// its input tree, and of FRI's tree. One that the scheme has no use for is left alone.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ErrorKind::InvalidInput) if two have the same seed and stream. A proof shows some
    /// salts, and would then show masks too.
    pub fn new(
        masks: impl ChaCha,
        input_salts: impl ChaCha,
        fri_salts: impl ChaCha,
    ) -> Result<Self> {
        let [masks, input_salts, fri_salts] =
            [masks.state(), input_salts.state(), fri_salts.state()];
        let pairs = [(&masks, &input_salts), (&masks, &fri_salts), (&input_salts, &fri_salts)];
        if pairs.iter().any(|(a, b)| a.seed == b.seed && a.stream == b.stream) {
            return Err(Error::invalid(
                "hiding: two generators have the same seed and stream, and would repeat each other",
            ));
        }
        Ok(Self(provium_stark::Generators {
            masks: masks.generator()?,
            input_salts: input_salts.generator()?,
            fri_salts: fri_salts.generator()?,
        }))
    }
}

pub(super) fn from_system() -> Result<provium_stark::Generators> {
    let new = || {
        let mut seed = Zeroizing::new([0; 32]);
        getrandom::fill(&mut *seed).map_err(|cause| {
            Error::new(ErrorKind::Unavailable, format!("hiding: the system gives no seed: {cause}"))
        })?;
        State { seed, rounds: SYSTEM_ROUNDS, stream: 0, word_position: 0 }.generator()
    };
    Ok(provium_stark::Generators { masks: new()?, input_salts: new()?, fri_salts: new()? })
}

/// One of [`chacha20`]'s generators, whose words a device can compute in any order. The trait is sealed.
#[diagnostic::on_unimplemented(
    message = "Provium cannot draw masks and salts from `{Self}`",
    note = "it takes `ChaCha8Rng`, `ChaCha12Rng` and `ChaCha20Rng` of `provium_plonky3::chacha20`",
    note = "`ChaCha12Rng` gives the words of a `StdRng` that has the same seed"
)]
pub trait ChaCha {
    #[doc(hidden)]
    fn state(self) -> State;
}

/// Other crates cannot name this, which seals [`ChaCha`].
#[allow(missing_debug_implementations)]
pub struct State {
    seed: Zeroizing<[u8; 32]>,
    rounds: u32,
    stream: u64,
    word_position: u128,
}

impl State {
    fn generator(&self) -> Result<Generator> {
        Generator::new(*self.seed, self.rounds, self.stream, self.word_position)
    }
}

macro_rules! chacha {
    ($($rng:ty = $rounds:literal),*) => {$(
        impl ChaCha for $rng {
            fn state(self) -> State {
                let seed = Zeroizing::new(self.get_seed());
                State { seed, rounds: $rounds, stream: self.get_stream(), word_position: self.get_word_pos() }
            }
        }
    )*};
}

chacha!(ChaCha8Rng = 8, ChaCha12Rng = 12, ChaCha20Rng = 20);
