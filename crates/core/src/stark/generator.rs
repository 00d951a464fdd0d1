//! ChaCha as a source of masks and salts, and the rule that no position of its stream is used twice.
//!
//! Elements are drawn by rejection sampling, as Plonky3 draws them. A *candidate* is as many words as an
//! element has, and is kept if it is below the modulus. A 31-bit field first drops the word's lowest bit,
//! and takes the rest as a Montgomery word.

use std::fmt;
use std::ops::Range;

use chacha20::rand_core::{Rng, SeedableRng};
use chacha20::{ChaCha8Rng, ChaCha12Rng, ChaCha20Rng};
use parking_lot::Mutex;
use zeroize::Zeroizing;

use super::masks::NAME;
use crate::__private::StarkField;
use crate::{Error, Result};

/// The words of a key stream: 2^64 blocks of 16.
const STREAM_WORDS: u128 = 1 << 68;

/// A ChaCha key stream and a position in it. The key is wiped on drop.
///
/// Threads may share one. Draws that overlap in time get different words, and may leave some out.
pub struct Generator {
    /// Boxed, so that a move leaves no copy behind.
    key: Box<Zeroizing<[u8; 32]>>,
    rounds: u32,
    stream: u64,
    /// The first word that nobody has claimed. The lock is held only to read or move it.
    position: Mutex<u128>,
}

impl Generator {
    /// `rounds` is 8, 12 or 20; `stream` and `word_position` are those of `chacha20`'s generators.
    ///
    /// # Errors
    ///
    /// The rounds are others, or the position is past the stream's 2^68 words.
    pub fn new(seed: [u8; 32], rounds: u32, stream: u64, word_position: u128) -> Result<Self> {
        let key = Box::new(Zeroizing::new(seed));
        if !matches!(rounds, 8 | 12 | 20) {
            return Err(Error::invalid(format!(
                "{NAME}: ChaCha has 8, 12 or 20 rounds, not {rounds}"
            )));
        }
        if word_position > STREAM_WORDS {
            return Err(Error::invalid(format!(
                "{NAME}: word {word_position} is past the end of ChaCha's 2^68"
            )));
        }
        Ok(Self { key, rounds, stream, position: Mutex::new(word_position) })
    }

    /// What `StdRng::from_rng(self)` gives: ChaCha12, keyed by the next 8 words.
    ///
    /// # Errors
    ///
    /// The key stream has fewer words left.
    pub fn split(&self) -> Result<Self> {
        let mut child = Self::new([0; 32], 12, 0, 0)?;
        self.reader(self.claim(8, 8)?.start).fill(&mut child.key[..]);
        Ok(child)
    }

    /// The first word that is not used yet.
    pub fn word_position(&self) -> u128 {
        *self.position.lock()
    }

    /// Lends `attempt` one window after another, until they have held `wanted` elements of `F`.
    ///
    /// The generator is past a window before `attempt` sees it, and steps back only when all is drawn.
    pub(super) fn lend<F: StarkField>(
        &self,
        wanted: u64,
        attempt: &mut dyn FnMut(&Window<'_>) -> Result<Outcome>,
    ) -> Result<()> {
        let words_of = |candidates: u64| u128::from(candidates) * (size_of::<F>() as u128 / 4);
        let mut drawn = 0;
        loop {
            let missing = wanted - drawn;
            let words = self.claim(words_of(missing), words_of(candidates_for::<F>(missing)))?;
            let candidates = ((words.end - words.start) / words_of(1)) as u64;
            match attempt(&Window { generator: self, start: words.start, candidates, drawn })? {
                Outcome::TooFew { kept } => drawn += kept,
                Outcome::Enough { used } => {
                    self.give_back(words.start + words_of(used)..words.end);
                    return Ok(());
                }
            }
        }
    }

    /// Moves past `most` words, or past all that are left if those are at least `least`.
    fn claim(&self, least: u128, most: u128) -> Result<Range<u128>> {
        let mut position = self.position.lock();
        let start = *position;
        if STREAM_WORDS - start < least {
            return Err(Error::invalid(format!(
                "{NAME}: the generator has reached the end of its key stream"
            )));
        }
        *position = STREAM_WORDS.min(start + most);
        Ok(start..*position)
    }

    /// Steps back over the unused end of a claim, unless there has been another since. Every claim keeps
    /// a word, so after another the position never returns to this one's end.
    fn give_back(&self, unused: Range<u128>) {
        let mut position = self.position.lock();
        if *position == unused.end {
            *position = unused.start;
        }
    }

    fn reader(&self, position: u128) -> Reader {
        macro_rules! reader {
            ($variant:ident, $rng:ty) => {{
                let mut rng = <$rng>::from_seed(**self.key);
                rng.set_stream(self.stream);
                rng.set_word_pos(position);
                Reader::$variant(rng)
            }};
        }
        match self.rounds {
            8 => reader!(Rounds8, ChaCha8Rng),
            12 => reader!(Rounds12, ChaCha12Rng),
            _ => reader!(Rounds20, ChaCha20Rng),
        }
    }
}

impl fmt::Debug for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Generator").field("rounds", &self.rounds).finish_non_exhaustive()
    }
}

/// The candidates of a window for `draws` elements: what they take on average, and four standard
/// deviations more. The end of the key stream can cut a window short.
pub fn candidates_for<F: StarkField>(draws: u64) -> u64 {
    let values = u128::from(F::order()).next_power_of_two();
    let odds = (values - u128::from(F::order())) as f64 / F::order() as f64;
    let rejections = draws as f64 * odds;
    draws + (rejections + 4.0 * rejections.sqrt()).ceil() as u64
}

/// Consecutive candidates that the generator has moved past.
#[derive(Debug)]
pub struct Window<'a> {
    generator: &'a Generator,
    /// The position of the first candidate's first word.
    pub start: u128,
    /// At least one.
    pub candidates: u64,
    /// The elements that earlier windows held.
    pub drawn: u64,
}

impl Window<'_> {
    /// ChaCha's key.
    pub fn key(&self) -> &[u8; 32] {
        &self.generator.key
    }

    /// 8, 12 or 20.
    pub fn rounds(&self) -> u32 {
        self.generator.rounds
    }

    /// The last two words of ChaCha's state.
    pub fn stream(&self) -> u64 {
        self.generator.stream
    }

    /// The key stream from word `position` on.
    pub(crate) fn reader(&self, position: u128) -> Reader {
        self.generator.reader(position)
    }
}

/// What a window held.
#[derive(Clone, Copy, Debug)]
pub enum Outcome {
    /// Every element that was still wanted.
    Enough {
        /// The candidates up to the last of those elements, and with it.
        used: u64,
    },
    /// Fewer.
    TooFew {
        /// How many.
        kept: u64,
    },
}

/// Makes a key stream on the host. It is overwritten on drop.
pub(crate) enum Reader {
    Rounds8(ChaCha8Rng),
    Rounds12(ChaCha12Rng),
    Rounds20(ChaCha20Rng),
}

impl Reader {
    /// Writes the next words, low byte first.
    pub fn fill(&mut self, bytes: &mut [u8]) {
        match self {
            Self::Rounds8(rng) => rng.fill_bytes(bytes),
            Self::Rounds12(rng) => rng.fill_bytes(bytes),
            Self::Rounds20(rng) => rng.fill_bytes(bytes),
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        match self {
            Self::Rounds8(rng) => *rng = SeedableRng::from_seed([0; 32]),
            Self::Rounds12(rng) => *rng = SeedableRng::from_seed([0; 32]),
            Self::Rounds20(rng) => *rng = SeedableRng::from_seed([0; 32]),
        }
        zeroize::optimization_barrier(self);
    }
}
