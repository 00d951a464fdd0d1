//! What this crate's tests share: seeded cases and data, and the CPU at every level.

use std::hash::{DefaultHasher, Hash, Hasher};

use proptest::test_runner::{Config, RngSeed};

use crate::__private::StarkField;
use crate::{Cpu, NttField, Simd};

/// The same `cases` on every run, with nothing written to disk.
pub(crate) fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Elements that depend only on `seed`. About one in four is 0, 1 or −1.
pub(crate) fn elements<F: NttField>(seed: u64, len: usize) -> Vec<F> {
    let element = |index: usize| {
        let mut hasher = DefaultHasher::new();
        (seed, index).hash(&mut hasher);
        match hasher.finish() {
            word if word % 13 < 3 => F::from(word % 13) - F::one(),
            word => F::from(word),
        }
    };
    (0..len).map(element).collect()
}

/// The CPU backend at each level that this processor has.
pub(crate) fn cpus() -> impl Iterator<Item = Cpu> {
    let cpu = Cpu::new().unwrap();
    Simd::ALL.iter().filter_map(move |&simd| {
        cpu.with_simd(simd).inspect_err(|error| eprintln!("skipped: {error}")).ok()
    })
}

/// Goldilocks' `==` does not tell a word from its residue.
pub(crate) fn assert_canonical<F: StarkField>(elements: &[F]) {
    let bytes = crate::Slice::from(elements).into_bytes().into_host().unwrap();
    for (element, word) in elements.iter().zip(bytes.chunks(size_of::<F>())) {
        assert_eq!(word, &element.canonical_word().to_le_bytes()[..word.len()]);
    }
}

/// Calls `$check::<E>()` for each of the extension fields.
macro_rules! for_each_extension_field {
    ($check:ident) => {
        for_each_extension_field!($check: BabyBear 4 5 8, KoalaBear 4 5 8, Goldilocks 2 3 5)
    };
    ($check:ident: $($base:ident $($degree:literal)+),+) => {{
        $($($check::<crate::__private::Extension<crate::$base, $degree>>();)+)+
    }};
}
pub(crate) use for_each_extension_field;
