//! Seeded cases, and the trials that compare a configuration's provers on them.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result};
use provium::ByteHashKind;
use provium_harness::{Rig, Target, Trial};

use crate::parts::Recipe;
use crate::provers::{Case, Provers};
use crate::random::settings::Settings;
use crate::random::{Plan, Random, draw};

const BYTE_HASHES: [(&str, ByteHashKind); 5] = [
    ("keccak-sponge", ByteHashKind::KeccakSponge),
    ("keccak-256", ByteHashKind::Keccak256),
    ("blake3", ByteHashKind::Blake3),
    ("sha256", ByteHashKind::Sha256),
    ("sha256-raw-nodes", ByteHashKind::Sha256RawNodes),
];

/// Free columns that take a row across one of BLAKE3's chunks in any field.
const WIDE: usize = 263;

/// A trial for each hash of a configuration with [`AnyHash`](crate::parts::AnyHash).
pub fn with_byte_hashes(name: &str, provers: Provers) -> Vec<Trial> {
    BYTE_HASHES.map(|(hash, kind)| trial(format!("schemes/{name}/{hash}"), provers, kind)).into()
}

pub fn with_poseidon2(name: &str, provers: Provers) -> Vec<Trial> {
    vec![trial(format!("schemes/{name}/poseidon2"), provers, ByteHashKind::Blake3)]
}

fn trial(name: String, provers: Provers, hash: ByteHashKind) -> Trial {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let seed = hasher.finish();
    Trial::new(name, Target::BACKENDS, move |rig| compare(rig, provers, hash, seed ^ rig.seed()))
}

fn compare(rig: &Rig, provers: Provers, hash: ByteHashKind, seed: u64) -> Result<()> {
    let device = rig.device()?;
    let random = &mut Random::new(seed);
    let cases = match rig.target {
        Target::Cuda => 3,
        Target::Cpu => 2,
        _ => 1,
    };
    for index in 0..cases {
        let mut case = random_case(random, provers, hash);
        if let Some(batch) = provers.batch {
            batch.compare(&device, &case).with_context(|| format!("the batch of {case:?}"))?;
        }
        case.plans.truncate(1);
        if index == 1 {
            case.plans[0].free = WIDE;
        }
        provers.single.compare(&device, &case).with_context(|| format!("{case:?}"))?;
    }
    Ok(())
}

/// Two or three AIRs of at least two heights. One has lookups and preprocessed columns.
pub fn random_case(random: &mut Random, provers: Provers, hash: ByteHashKind) -> Case {
    let queries = draw(random, 1..=6);
    let to_hide = (2 * (queries + 2 * provers.degree)).next_power_of_two().ilog2() as usize;
    let lowest = if provers.hides { to_hide } else { draw(random, 1..=4) };
    let log_blowup = draw(random, 1..=2);
    let settings = Settings { queries, log_blowup, ..Settings::random(random, lowest) };
    let count = draw(random, 2..=3);
    let mut plans = Vec::from_iter((0..count).map(|index| Plan {
        free: draw(random, 1..=9),
        derived: draw(random, 1..=4),
        degree: draw(random, 2..=4),
        preprocessed: draw(random, usize::from(index == 0)..=2),
        periodic: draw(random, 0..=1),
        lookups: usize::from(index == 0).max(draw(random, 0..=1)),
        reads_next: draw(random, 0..=3) > 0,
        ..Plan::small(lowest + index % 2)
    }));
    plans.rotate_left(draw(random, 0..=count - 1));
    let recipe = Recipe {
        settings,
        hash,
        prefix: vec![7; draw(random, 0..=1) * draw(random, 1..=150)],
        random_codewords: provers.degree + draw(random, 0..=2),
        seed: random.draw() >> 1,
    };
    Case { recipe, plans, seed: random.draw() >> 8 }
}
