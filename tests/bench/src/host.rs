//! Pools and transfers, timed on the host.

use std::alloc::Layout;
use std::hint::black_box;

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{Config, HostBuffer, PinnedAllocator};
use provium_testkit::{SplitMix64, ensure_same_words};
use rayon::prelude::*;

use crate::results::Record;
use crate::runner::{Runner, host_time};

const GIB: usize = 1 << 30;

/// One free and one allocation among 1000 live blocks, whose sizes spread evenly over the powers of
/// two from 256 bytes to 8 MiB.
pub fn allocate_and_free(runner: &mut Runner) -> Result<Record> {
    const LIVE: usize = 1000;
    // One pair is too short for the clock.
    const PAIRS: usize = 1000;
    let device = runner.gpu(&Config::new())?;
    let mut random = SplitMix64(1);
    let log_largest = runner.sized_bytes(8 << 20).ilog2();
    let layout = |random: &mut SplitMix64| {
        let floor = 1 << (8 + random.draw() % u64::from(log_largest - 8));
        Layout::from_size_align((floor + random.draw() % floor) as usize, 256)
    };
    let before = device.stats().blocks.len();
    let mut blocks = Vec::new();
    for _ in 0..LIVE {
        blocks.push(Some(device.allocate(layout(&mut random)?, "bench")?));
    }
    let us = runner.measure("provium", &mut || {
        let step = |_| Ok((random.draw() as usize % LIVE, layout(&mut random)?));
        let steps = (0..PAIRS).map(step).collect::<Result<Vec<_>>>()?;
        host_time(|| {
            for &(slot, layout) in &steps {
                blocks[slot] = None;
                blocks[slot] = Some(device.allocate(layout, "bench")?);
            }
            Ok(())
        })
    })?;

    let mut ranges: Vec<_> =
        blocks.iter().flatten().map(|block| (block.address(), block.bytes())).collect();
    ranges.sort_unstable();
    ensure!(
        ranges.windows(2).all(|pair| pair[0].0 + pair[0].1 as u64 <= pair[1].0),
        "blocks overlap"
    );
    ensure!(device.stats().blocks.len() == before + LIVE, "the pool lost count of its blocks");
    Ok(Record { us: us / PAIRS as f64, ..Record::default() })
}

/// The creation of a pinned pool. Its release is not timed.
pub fn pin(runner: &mut Runner) -> Result<Record> {
    let stream = runner.gpu(&Config::new())?.stream();
    let bytes = runner.sized_bytes(GIB);
    let pool = PinnedAllocator::with_capacity(bytes)?;
    ensure!(pool.stats().reserved == bytes, "the pool has {} bytes", pool.stats().reserved);
    let mut pinned = HostBuffer::<u32, _>::zeros_in(1000, pool)?;
    stream.copy(&stream.upload(&[7u32; 1000])?, &mut pinned)?;
    ensure_same_words("the pinned memory", pinned.read()?, &[7; 1000])?;
    drop(pinned);

    let us = runner.measure("provium", &mut || {
        let mut pool = None;
        let time = host_time(|| PinnedAllocator::with_capacity(bytes).map(|new| pool = Some(new)));
        drop(black_box(pool));
        time
    })?;
    Ok(Record { us, ..Record::default() })
}

/// An upload from an ordinary vector, until the GPU has all of it.
pub fn upload(runner: &mut Runner) -> Result<Record> {
    let stream = runner.gpu(&Config::new())?.stream();
    let bytes = runner.sized_bytes(GIB);
    let word = |index| SplitMix64(1).after(index).draw();
    let words: Vec<u64> = (0..bytes / 8).into_par_iter().map(word).collect();
    let mut buffer = stream.upload(&words)?;
    let mut part = vec![0; words.len() / 32];
    for (start, wanted) in (0..).step_by(part.len()).zip(words.chunks(part.len())) {
        stream.copy(buffer.slice(start..start + wanted.len())?, &mut part)?;
        ensure_same_words("the upload", &part, wanted)?;
    }
    let us = runner.measure("provium", &mut || {
        host_time(|| stream.copy(&words, &mut buffer).and_then(|()| stream.synchronize()))
    })?;
    Ok(Record { us, bytes: Some(bytes), ..Record::default() })
}
