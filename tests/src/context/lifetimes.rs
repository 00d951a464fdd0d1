//! Buffers, threads and contexts that end at awkward times.

use anyhow::{Result, anyhow, ensure};
use provium::prelude::*;
use provium::{
    AllocatorKind, BabyBear, Buffer, Config, HostBuffer, MatrixMut, NttOptions, PinnedAllocator,
    StreamRole,
};
use provium_testkit::{ensure_same_words, random_elements};

use super::{MIB, Sample, private};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    let trial = |name, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("context/lifetimes/{name}"), Target::BACKENDS, body)
    };
    vec![
        trial("made-used-and-dropped-on-different-threads", threads),
        trial("reuse-under-a-running-kernel", reuse),
        trial("a-buffer-outlives-every-handle", outliving).alone(),
        trial("cached-buffers-let-the-context-close", cached).alone(),
        Trial::new("context/lifetimes/wiping", &[Target::Cpu, Target::Cuda], wiping),
        Trial::new(
            "context/lifetimes/forgetting-only-leaks",
            &[Target::Cpu, Target::Cuda],
            forgetting,
        ),
    ]
}

fn threads(rig: &Rig) -> Result<()> {
    let sample = Sample::new(11)?;
    let on_thread = |panic| anyhow!("a thread panicked: {panic:?}");
    std::thread::scope(|scope| {
        let open = || {
            let device = rig.open(&private())?;
            let buffer = device.stream().upload(&sample.input)?;
            anyhow::Ok((device, buffer))
        };
        let (device, buffer) = scope.spawn(open).join().map_err(on_thread)??;
        let user = |_| {
            let device = device.clone();
            let sample = &sample;
            scope.spawn(move || sample.check(&device))
        };
        for user in (0..8).map(user).collect::<Vec<_>>() {
            user.join().map_err(on_thread)??;
        }
        scope.spawn(move || drop((device, buffer))).join().map_err(on_thread)
    })
}

/// A slow write on one stream, then the memory is freed, and filled with 7 on another.
fn reuse(rig: &Rig) -> Result<()> {
    let (rows, passes) = if rig.target == Target::Cuda { (1 << 22, 200) } else { (1 << 10, 3) };
    for kind in [AllocatorKind::Bitmap, AllocatorKind::Driver] {
        let device = rig.open(&private().allocator(kind))?;
        let [slow, fast, ..] = StreamRole::AUXILIARY.map(|role| device.stream_for(role));
        let sevens = vec![BabyBear::new(7); rows];
        let resident = fast.upload(&sevens)?;
        let mut old = slow.upload(&random_elements::<BabyBear>(1, rows))?;
        let address = old.slice(..)?.region().address();
        for _ in 0..passes {
            device.ntt(&slow, MatrixMut::column_major(&mut old, rows, 1)?, &NttOptions::new())?;
        }
        drop(old);
        let new = fast.upload(&resident)?;
        ensure!(
            kind == AllocatorKind::Driver || new.slice(..)?.region().address() == address,
            "nothing was reused"
        );
        device.synchronize()?;
        ensure_same_words("the reused memory", &fast.download(&new)?, &sevens)?;
    }
    Ok(())
}

fn outliving(rig: &Rig) -> Result<()> {
    let (buffer, event) = {
        let stream = rig.open(&Config::new())?.new_stream()?;
        (stream.upload(&[1u64, 2, 3])?, stream.record()?)
    };
    event.wait()?;
    ensure!(rig.open(&Config::new())?.stream().download(&buffer)? == [1, 2, 3]);
    Ok(())
}

fn cached(rig: &Rig) -> Result<()> {
    let device = rig.open(&Config::new())?;
    device.caches().set_setup(device.stream().upload(&[5u32])?);
    let key = rig.open(&Config::new())?.caches().setup::<Buffer<u32>>();
    ensure!(key.map(|key| device.stream().download(&*key)).transpose()? == Some(vec![5]));
    let id = device.id();
    drop(device);
    let reopened = rig.open(&Config::new())?;
    ensure!(reopened.id() != id && reopened.caches().setup::<Buffer<u32>>().is_none());
    Ok(())
}

/// Not on the emulator, which reports the look at memory that was never written.
fn wiping(rig: &Rig) -> Result<()> {
    for (all, this, left) in [(false, false, 9), (true, false, 0), (false, true, 0)] {
        let device = rig.open(&private().wipe_on_free(all))?;
        let mut secret = device.stream().upload(&vec![9u8; MIB])?;
        if this {
            secret.wipe_on_drop();
        }
        drop(secret);
        // SAFETY: the pool hands the same bytes out again, and they have been written.
        let next = unsafe { Buffer::<u8>::uninit(&device, MIB, "next") }?;
        ensure_same_words(
            "what the next owner finds",
            &device.stream().download(&next)?,
            &vec![left; MIB],
        )?;
    }
    Ok(())
}

/// Not on the emulator, which reports the leak.
fn forgetting(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let pool = PinnedAllocator::with_capacity(MIB)?;
    let mut host = HostBuffer::<u8, _>::zeros_in(MIB / 2, pool.clone())?;
    device.stream().copy(&device.stream().upload(&vec![1; MIB / 2])?, &mut host)?;
    std::mem::forget(host);
    let next = HostBuffer::<u8, _>::zeros_in(MIB / 2, pool.clone())?;
    drop(device);
    ensure!(
        pool.stats().live == MIB && !next.read()?.contains(&1),
        "memory under a copy was reused"
    );
    Ok(())
}
