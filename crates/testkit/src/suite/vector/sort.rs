use anyhow::Result;
use provium_core::{SortBackend, Stream};

use super::round::Round;
use crate::suite::bad_input::stranger;
use crate::{Suite, ensure_invalid, ensure_same_words};

pub(super) fn random<B: SortBackend>(round: &mut Round<'_, B>) -> Result<()> {
    let keys = round.keys(round.len);
    let values: Vec<_> = keys.iter().map(|_| round.random.draw() as u32).collect();
    let mut held = [round.hold(&keys)?, round.hold(&keys)?, round.hold(&values)?];
    let [alone, paired, moved] = &mut held;
    round.backend.sort(round.stream, alone.view())?;
    round.backend.sort_pairs(round.stream, paired.view(), moved.view())?;

    let mut pairs: Vec<_> = keys.into_iter().zip(values).collect();
    pairs.sort_by_key(|&(key, _)| key);
    let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let [alone, paired, moved] = held;
    alone.expect("sort", &keys)?;
    paired.expect("the list of keys", &keys)?;
    moved.expect("the list of values", &values)
}

pub(super) fn bad_input<B: SortBackend>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = &suite.backend.stream();
    let keys = [3, 1, 2];
    let mut own = stream.upload(&keys)?;
    let mut foreign = stranger()?.upload(&keys)?;
    ensure_invalid(backend.sort_pairs(stream, &mut own, &mut [0; 2]), "3 keys and 2 values")?;
    ensure_invalid(backend.sort_pairs(stream, &mut own, &mut foreign), "another backend")?;
    ensure_invalid(backend.sort(stream, &mut foreign), "another backend")?;
    if let Ok(dry) = backend.dry_run() {
        ensure_invalid(backend.sort(&dry.stream(), &mut own), "stream belongs")?;
        dry.sort(&dry.stream(), &mut own)?;
    }
    ensure_same_words("the buffer", &stream.download(&own)?, &keys)
}
