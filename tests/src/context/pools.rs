//! The four pools against a model: a list of what each live block should hold.

use anyhow::{Result, ensure};
use proptest::prelude::*;
use provium::prelude::*;
use provium::{Buffer, ErrorKind, HostBuffer, MemoryStats, PinnedAllocator};
use provium_testkit::strategies::search;

use super::{MIB, private};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("context/pools/device", Target::BACKENDS, device),
        Trial::new("context/pools/pinned", Target::BACKENDS, pinned),
    ]
}

/// Fills slots with blocks whose sizes lie on both sides of the small pool's limit, in a pool of 2 MiB.
/// `make` gives a block of one repeated byte, and `read` its contents.
fn against_the_model<B>(
    rig: &Rig,
    stats: impl Fn() -> MemoryStats,
    make: impl Fn(usize, u8) -> provium::Result<B>,
    read: impl Fn(&B) -> provium::Result<Vec<u8>>,
) -> Result<()> {
    let check = |steps: Vec<(usize, u32, usize)>| {
        let mut slots: [Option<(B, usize, u8)>; 12] = Default::default();
        for (byte, (slot, scale, size)) in (1..).zip(steps) {
            if let Some((block, len, byte)) = slots[slot].take() {
                ensure!(read(&block)? == vec![byte; len], "a block was overwritten");
            }
            let len = 1 + size % (1 << scale);
            match make(len, byte) {
                Ok(block) => slots[slot] = Some((block, len, byte)),
                Err(error) => {
                    ensure!(
                        error.kind() == ErrorKind::OutOfMemory && stats().largest_free_run < len
                    );
                }
            }
            let mut sizes: Vec<_> = slots.iter().flatten().map(|&(_, len, _)| len).collect();
            sizes.sort_by(|a, b| b.cmp(a));
            ensure!(stats().blocks.iter().map(|block| block.bytes).eq(sizes), "{:?}", stats());
        }
        drop(slots);
        ensure!(stats().live == 0 && stats().peak_reserved <= 2 * MIB, "{:?}", stats());
        Ok(())
    };
    let steps = prop::collection::vec((0..12usize, 8..21u32, any::<usize>()), 60);
    search(rig.seed(), 8, steps, check)
}

fn device(rig: &Rig) -> Result<()> {
    let device = rig.open(&private().max_memory(2 * MIB))?;
    let make = |len, byte| device.stream().upload(&vec![byte; len]);
    let read = |buffer: &Buffer<u8>| device.new_stream()?.download(buffer);
    against_the_model(rig, || device.stats(), make, read)
}

fn pinned(rig: &Rig) -> Result<()> {
    let stream = rig.open(&private())?.stream();
    let pool = PinnedAllocator::with_capacity(2 * MIB)?;
    let make = |len, byte| {
        let mut host = HostBuffer::zeros_in(len, pool.clone())?;
        stream.copy(&stream.upload(&vec![byte; len])?, &mut host).map(|()| host)
    };
    against_the_model(rig, || pool.stats(), make, |host| Ok(host.read()?.to_vec()))
}
