//! The configuration of this crate's property tests.

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` on every run, with nothing written to disk.
pub(crate) fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
