//! Merkle trees and the commitment scheme, against Plonky3's own.

mod bad_input;
mod bytes;
#[cfg(feature = "cuda")]
mod failures;
mod hashes;
mod masks;
mod scheme;
mod setups;
mod steps;
mod uploads;

use anyhow::Result;
use provium::{BabyBear, Device, Goldilocks, KoalaBear, Poseidon2Field};
use provium_testkit::{Check, Suite};

use crate::harness::{Rig, Target, Trial};
use setups::{Narrow, Setup, Wide, Word};

/// The least work that launches the kernels.
pub fn quick_trials() -> Vec<Trial> {
    let trial = |name, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("quick/commitments/{name}"), Target::DRIVERS, body)
    };
    let trees = [
        trial("permutations", hashes::permutations),
        trial("wide-nodes", hashes::wide_nodes),
        trial("bytes/trees", bytes::trees),
        trial("bytes/witnesses", bytes::witnesses),
        trial(Narrow::NAME, scheme::one_opening::<Narrow>),
        trial(Wide::NAME, scheme::one_opening::<Wide>),
        trial(Word::NAME, scheme::one_opening::<Word>),
    ];
    trees.into_iter().chain(steps::quick_trials()).chain(masks::quick_trials()).collect()
}

pub fn trials() -> Vec<Trial> {
    let checks = [checks::<BabyBear>(), checks::<KoalaBear>(), checks::<Goldilocks>()];
    let of_check = |check: Check<Device>| {
        // With full tiles, the lower levels of a small tree get a launch each.
        const TREES: &[Target] =
            &[Target::Cpu, Target::Cuda, Target::Emulated, Target::EmulatedFullTiles];
        let targets = if check.name.ends_with("/trees") { TREES } else { Target::BACKENDS };
        Trial::of_check(check, targets)
    };
    let mut trials: Vec<_> = checks.into_iter().flatten().map(of_check).collect();
    // The CPU's hashes of bytes are the same code in every field.
    let on_each_level = |check| Trial::of_check(check, Target::SIMD_LEVELS);
    trials.extend(Suite::byte_hash_checks::<KoalaBear>().into_iter().map(on_each_level));
    trials.extend(
        [of_setup::<Narrow>(), of_setup::<Wide>(), of_setup::<Word>()].into_iter().flatten(),
    );
    let trial = |name, targets, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("commitments/{name}"), targets, body)
    };
    trials.extend([
        trial("permutations", &[Target::Cpu], hashes::permutations),
        trial("wide-nodes", &[Target::Cpu], hashes::wide_nodes),
        trial("bytes/trees", &[Target::Cpu], bytes::trees),
        trial("bytes/witnesses", &[Target::Cpu], bytes::witnesses),
        trial("bytes/digests", &[Target::Host], bytes::digests),
        trial("verification", &[Target::Cpu], scheme::verification),
        trial("traits", Target::BACKENDS, scheme::traits),
        trial("threads", Target::BACKENDS, scheme::threads),
        trial("dry-run", Target::DRIVERS, scheme::dry_run),
        trial("uploads", Target::BACKENDS, uploads::strips),
        trial("bad-input/configurations", &[Target::Cpu], bad_input::configurations),
        trial("bad-input/scheme", Target::BACKENDS, bad_input::scheme),
        trial("bad-input/mmcs", Target::BACKENDS, bad_input::mmcs),
        trial("bad-input/steps", Target::BACKENDS, steps::bad_input),
        #[cfg(feature = "cuda")]
        trial("failures", &[Target::Emulated], failures::sweep),
        #[cfg(feature = "cuda")]
        trial("traffic", &[Target::Emulated], failures::traffic),
    ]);
    trials.extend(masks::trials());
    trials
}

fn checks<F: Poseidon2Field>() -> Vec<Check<Device>> {
    let groups = [
        Suite::merkle_checks::<F>(),
        Suite::byte_hash_checks::<F>(),
        Suite::byte_grind_checks::<F>(),
    ];
    groups.into_iter().flatten().collect()
}

fn of_setup<S: Setup>() -> [Trial; 3] {
    let trial = |name, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("commitments/{}/{name}", S::NAME), Target::BACKENDS, body)
    };
    [
        trial("mmcs", hashes::mmcs::<S>),
        trial("openings", scheme::openings::<S>),
        trial("wide", scheme::wide::<S>),
    ]
}
