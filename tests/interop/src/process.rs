//! What the rest of a process may do to the GPU: reset it, fork, or find it busy.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use provium::prelude::*;
use provium::{
    AllocatorKind, BabyBear, BackendChoice, Config, Cpu, Device, ErrorKind, HostBuffer, MatrixMut,
    NttOptions, PinnedAllocator, Sharing,
};
use provium_emulator::Failure;
use provium_harness::{Rig, Target, Trial, ensure_error};
use provium_testkit::random_elements;
use tracing::{Event, Level, Metadata, Subscriber, span};

pub fn trials() -> Vec<Trial> {
    let drivers_pool = Config::new().allocator(AllocatorKind::Driver).sharing(Sharing::Exclusive);
    vec![
        Trial::new("process/a-busy-gpu", &[Target::Emulated], busy),
        Trial::new("process/fork", Target::DRIVERS, fork).alone(),
        Trial::new("process/reset", Target::DRIVERS, |rig| reset(rig, &Config::new())).alone(),
        Trial::new("process/reset-of-the-drivers-pool", Target::DRIVERS, move |rig| {
            reset(rig, &drivers_pool)
        })
        .alone(),
    ]
}

/// A transform that needs tables, from pinned memory.
fn check_transform(device: &Device, pinned: &HostBuffer<BabyBear, PinnedAllocator>) -> Result<()> {
    let stream = device.stream();
    let mut cells = stream.upload(pinned)?;
    device.ntt(&stream, MatrixMut::column(&mut cells), &NttOptions::new())?;
    let mut wanted = pinned.read()?.to_vec();
    let cpu = Cpu::new()?;
    cpu.ntt(&cpu.stream(), MatrixMut::column(&mut wanted), &NttOptions::new())?;
    ensure!(stream.download(&cells)? == wanted, "the transform is wrong");
    Ok(())
}

fn sample(rig: &Rig) -> Result<HostBuffer<BabyBear, PinnedAllocator>> {
    let mut pinned = HostBuffer::zeros_in(1 << 10, PinnedAllocator::default())?;
    pinned.write()?.copy_from_slice(&random_elements(rig.seed(), 1 << 10));
    Ok(pinned)
}

fn reset(rig: &Rig, config: &Config) -> Result<()> {
    let old = rig.open(config)?;
    let pinned = sample(rig)?;
    check_transform(&old, &pinned)?;
    let stream = old.new_stream()?;
    let buffer = stream.zeros::<u32>(1 << 10)?;
    let event = stream.record()?;
    // SAFETY: no other thread uses the GPU.
    let status = unsafe { cust::sys::cuDevicePrimaryCtxReset_v2(0) };
    ensure!(status == cust::sys::CUresult::CUDA_SUCCESS, "the reset gave {status:?}");

    // The old handles live on, and have not noticed yet.
    let new = rig.open(config)?;
    ensure!(new.id() != old.id());
    check_transform(&new, &pinned)?;
    let (fresh, mut target) = (new.stream(), new.stream().zeros::<u32>(1 << 10)?);
    let (now, gone) = (fresh.record()?, ErrorKind::DeviceLost);
    ensure_error(fresh.wait_for(&event), gone, &["reset"])?;
    ensure_error(now.duration_since(&event), gone, &["reset"])?;
    let fresh = fresh.as_cuda().context("the stream is CUDA's")?;
    ensure_error(fresh.copy_from_peer(&buffer, &mut target), gone, &["reset"])?;
    ensure_error(stream.download(&buffer), ErrorKind::DeviceLost, &["reset", "opened again"])?;
    ensure_error(event.wait(), ErrorKind::DeviceLost, &["reset"])?;
    ensure_error(old.stream().zeros::<u32>(1), ErrorKind::DeviceLost, &["reset"])?;
    drop((old, stream, buffer, event));
    check_transform(&new, &pinned)
}

fn fork(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let pinned = sample(rig)?;
    let buffer = device.stream().upload(&pinned)?;
    device.synchronize()?;
    // SAFETY: no other trial runs, so no other thread holds a lock that the child takes.
    let child = unsafe { libc::fork() };
    if child == 0 {
        let verdicts = [
            ensure_error(device.stream().download(&buffer), ErrorKind::DeviceLost, &["fork"]),
            ensure_error(rig.open(&Config::new()), ErrorKind::DeviceLost, &["fork"]),
            ensure_error(rig.open(&Config::new().device(1)), ErrorKind::Unavailable, &["fork"]),
        ];
        drop((buffer, device));
        let failed = verdicts.iter().position(Result::is_err);
        // SAFETY: it ends the child, and runs nothing that is the parent's.
        unsafe { libc::_exit(failed.map_or(0, |index| index as i32 + 1)) };
    }
    let mut status = -1;
    // SAFETY: the pointer is to a local integer.
    ensure!(child > 0 && unsafe { libc::waitpid(child, &raw mut status, 0) } == child);
    ensure!(status == 0, "the child ended with the status {status:#x}");
    check_transform(&device, &pinned)
}

/// Counts warnings.
struct Warnings(Arc<AtomicUsize>);

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == Level::WARN
    }

    fn event(&self, _: &Event<'_>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

fn busy(rig: &Rig) -> Result<()> {
    let open = |choice| {
        let count = Arc::<AtomicUsize>::default();
        let open = || Device::open(choice, &Config::new());
        let device = tracing::subscriber::with_default(Warnings(count.clone()), open)?;
        anyhow::Ok((device.name(), count.load(Ordering::Relaxed), device.reason().to_owned()))
    };
    rig.emulator().inject(Failure::of_next("cuDevicePrimaryCtxRetain", 46));
    let (name, warnings, reason) = open(BackendChoice::Auto)?;
    ensure!((name, warnings) == ("cpu", 1) && reason.contains("busy"), "{name}: {reason}");
    ensure!(matches!(open(BackendChoice::Auto)?, ("cuda", 0, _)));
    ensure!(matches!(open(BackendChoice::Cpu)?, ("cpu", 0, _)));
    Ok(())
}
