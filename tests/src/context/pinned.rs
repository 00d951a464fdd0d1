//! Pinned memory as an allocator, and the staging area.

use anyhow::{Result, ensure};
use provium::allocator_api2::alloc::Global;
use provium::allocator_api2::{boxed::Box as BoxIn, vec::Vec as VecIn};
use provium::prelude::*;
use provium::{ErrorKind, HostAllocator, HostBuffer, PinnedAllocator};
use provium_testkit::ensure_same_words;

use super::{MIB, private};
use crate::harness::{Rig, Target, Trial, ensure_error};

pub fn trials() -> Vec<Trial> {
    let trial = |name, targets, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("context/pinned/{name}"), targets, body).alone()
    };
    vec![
        trial("before-and-after-the-context", Target::BACKENDS, before_and_after),
        trial("either-allocator", Target::BACKENDS, |rig| {
            copies::<Global>(rig).and(copies::<PinnedAllocator>(rig))
        }),
        trial("a-pool-of-its-own", Target::BACKENDS, own_pool),
        trial("pool-sizes", Target::DRIVERS, pool_sizes),
        trial("reserving-the-default-pool", Target::BACKENDS, reserved_default),
        #[cfg(feature = "cuda")]
        trial("pinning-opens-no-gpu", &[Target::Emulated], opens_no_gpu),
        #[cfg(feature = "cuda")]
        trial("pinning-is-refused", &[Target::Emulated], refused),
        trial("in-a-container", &[Target::Host], in_a_container),
        trial("staging-sizes", Target::DRIVERS, staging_sizes),
        #[cfg(feature = "cuda")]
        trial("copies-return-at-once", &[Target::Emulated], asynchronous),
        #[cfg(feature = "cuda")]
        trial("a-dropped-source-unpins", &[Target::Emulated], dropped_source),
    ]
}

fn counting(len: u32) -> Vec<u32> {
    (0..len).collect()
}

fn before_and_after(rig: &Rig) -> Result<()> {
    let mut early = VecIn::new_in(PinnedAllocator::default());
    early.extend(counting(100_000));
    let boxed = BoxIn::new_in([3u32; 4], PinnedAllocator::default());
    ensure!(PinnedAllocator::default().stats().blocks.len() == 2, "there are two default pools");
    for _ in 0..2 {
        let stream = rig.open(&private())?.stream();
        ensure_same_words("the vector", &stream.download(&stream.upload(&early)?)?, &early)?;
        ensure!(stream.download(&stream.upload(&*boxed)?)? == [3; 4]);
    }
    Ok(())
}

/// Each access to a host buffer waits for the copies that it conflicts with.
fn copies<A: HostAllocator>(rig: &Rig) -> Result<()> {
    const LEN: usize = 50_000;
    let stream = rig.open(&private())?.stream();
    let mut host = HostBuffer::<u32, A>::zeros_in(LEN, A::default())?;
    host.write()?.copy_from_slice(&counting(LEN as u32));
    let resident = stream.upload(&host)?;
    host.write()?.fill(1);
    stream.copy(resident.slice(10..)?, host.slice_mut(..LEN - 10)?)?;
    ensure!(host.read()?[..2] == [10, 11] && host.read()?[LEN - 10..] == [1; 10]);

    // Dropped under a copy: the memory's next owner must not be overwritten.
    stream.copy(&resident, &mut host)?;
    drop(host);
    let mut next = HostBuffer::<u32, A>::zeros_in(LEN, A::default())?;
    stream.synchronize()?;
    ensure!(next.read()?.iter().all(|&word| word == 0));
    stream.copy(&resident, &mut next)?;
    ensure_same_words("the vector", &next.into_vec()?, &counting(LEN as u32))
}

fn own_pool(_: &Rig) -> Result<()> {
    let pool = PinnedAllocator::with_capacity(MIB)?;
    let full = HostBuffer::<u8, _>::zeros_in(MIB, pool.clone())?;
    ensure_error(HostBuffer::<u8, _>::zeros_in(1, pool.clone()), ErrorKind::OutOfMemory, &[])?;
    drop(full);
    pool.trim()?;
    ensure!(pool.stats().reserved == MIB && HostBuffer::<u8, _>::zeros_in(1, pool).is_ok());
    ensure_error(PinnedAllocator::with_capacity(1 << 56), ErrorKind::OutOfMemory, &[]).map(drop)
}

fn pool_sizes(rig: &Rig) -> Result<()> {
    let device = rig.open(&private().pinned_memory(4 * MIB).small_pinned_memory(MIB))?;
    PinnedAllocator::default().trim()?;
    let stats = PinnedAllocator::default().stats();
    ensure!((stats.reserved, stats.largest_free_run) == (5 * MIB, 4 * MIB), "{stats:?}");
    drop(device);
    ensure!(PinnedAllocator::default().stats().reserved == 0, "the pool outlived its last user");
    Ok(())
}

fn staging_sizes(rig: &Rig) -> Result<()> {
    let words = counting(1_300_001);
    #[cfg_attr(not(feature = "cuda"), allow(unused_mut))]
    let mut calls = Vec::<u64>::new();
    for (bytes, wipe) in [(64 << 10, false), (100_001, true), (16 * MIB, false)] {
        let stream = rig.open(&private().staging_memory(bytes).wipe_on_free(wipe))?.stream();
        ensure_same_words("the round trip", &stream.download(&stream.upload(&words)?)?, &words)?;
        #[cfg(feature = "cuda")]
        if rig.target.is_emulated() {
            calls.push(rig.emulator().counters().calls - calls.iter().sum::<u64>());
        }
    }
    if let [small, medium, large] = calls[..] {
        ensure!(small >= medium && medium > large, "a larger area made no fewer calls: {calls:?}");
    }
    Ok(())
}

/// The emulator runs a copy only when somebody waits, so the memory shows whether anybody did.
#[cfg(feature = "cuda")]
fn asynchronous(rig: &Rig) -> Result<()> {
    let stream = rig.open(&private())?.stream();
    let resident = stream.upload(&[8u8; 1000])?;
    let mut host = HostBuffer::<u8, _>::zeros_in(1000, PinnedAllocator::default())?;
    stream.copy(&resident, &mut host)?;
    let address = host.slice(..)?.region().address() as usize;
    // SAFETY: the buffer is alive, and the emulator writes it only during a driver call.
    let before = unsafe { std::ptr::with_exposed_provenance::<u8>(address).read_volatile() };
    ensure!(before == 0 && host.read()? == [8; 1000], "the copy did not wait to be asked for");
    Ok(())
}

/// A registration that outlived its mapping would take the copies of whatever is mapped there next.
#[cfg(feature = "cuda")]
fn dropped_source(rig: &Rig) -> Result<()> {
    use provium::hal::SlabSource;
    let _keeps_the_context = rig.open(&private())?;
    let source = provium::cuda::__private::PinnedSlabs::new();
    ensure!(source.acquire(MIB)?.is_some() && rig.emulator().leaks().registrations == 1);
    drop(source);
    ensure!(rig.emulator().leaks().registrations == 0, "the slab is still registered");
    Ok(())
}

fn reserved_default(rig: &Rig) -> Result<()> {
    let pool = PinnedAllocator::reserve_default(4 * MIB, 64 << 10)?;
    ensure_error(PinnedAllocator::reserve_default(MIB, MIB), ErrorKind::InvalidInput, &["in use"])?;
    let host = HostBuffer::<u8, _>::zeros_in(100_000, PinnedAllocator::default())?;
    let stats = pool.stats();
    ensure!((stats.reserved, stats.live) == (4 * MIB, 128 << 10), "{stats:?}");
    let stream = rig.open(&private())?.stream();
    ensure!(stream.download(&stream.upload(&host)?)? == [0; 100_000]);
    Ok(())
}

#[cfg(feature = "cuda")]
fn opens_no_gpu(rig: &Rig) -> Result<()> {
    use provium_emulator::{Config, Gpu};
    rig.emulator().reset(Config::default().gpus([Gpu::h100(), Gpu::h100()]));
    let _host = HostBuffer::<u8, _>::zeros_in(MIB, PinnedAllocator::default())?;
    ensure!(rig.emulator().leaks().is_empty(), "pinning called the driver");
    let _device = rig.open(&private().device(1))?;
    let held = rig.emulator().leaks();
    ensure!(held.contexts == 1 && held.registrations > 0, "{held:?}");
    Ok(())
}

/// For the staging area, and for a buffer of the user's.
#[cfg(feature = "cuda")]
fn refused(rig: &Rig) -> Result<()> {
    let stream = rig.open(&private())?.stream();
    let refuse =
        || rig.emulator().inject(provium_emulator::Failure::of_next("cuMemHostRegister", 801));
    let words = counting(300_000);
    refuse();
    ensure_same_words("the round trip", &stream.download(&stream.upload(&words)?)?, &words)?;
    refuse();
    let mut host = HostBuffer::<u32, _>::zeros_in(words.len(), PinnedAllocator::default())?;
    ensure!(rig.emulator().failed_call().is_some(), "nothing was to be pinned");
    stream.copy(&stream.upload(&words)?, &mut host)?;
    ensure_same_words("the copy", &stream.download(&stream.upload(&host)?)?, &words)
}

/// The trial runs itself again, where the files of cgroups say that it may have 1 GiB.
fn in_a_container(rig: &Rig) -> Result<()> {
    const INSIDE: &str = "PROVIUM_TEST_IN_CONTAINER";
    if std::env::var_os(INSIDE).is_some() {
        ensure_error(PinnedAllocator::with_capacity(2048 * MIB), ErrorKind::OutOfMemory, &[])?;
        return Ok(PinnedAllocator::with_capacity(64 * MIB).map(drop)?);
    }
    let contained = |then: &str| {
        let mut command = std::process::Command::new("unshare");
        let set_up = "mount -t tmpfs none /sys/fs/cgroup && cd /sys/fs/cgroup && echo 1073741824 > memory.max \
                      && echo 0 > memory.current && echo 'anon 0' > memory.stat";
        command.args(["-rm", "sh", "-c", &format!("{set_up} && {then}")]).env(INSIDE, "1");
        rig.output(command.arg(std::env::current_exe()?))
    };
    if !contained("true").is_ok_and(|(succeeded, _)| succeeded) {
        return crate::harness::skip("this system gives no mount namespace");
    }
    let (succeeded, output) = contained("\"$0\" host/context/pinned/in-a-container")?;
    ensure!(succeeded && output.contains("1 passed"), "{output}");
    Ok(())
}
