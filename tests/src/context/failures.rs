//! A driver that fails.

use anyhow::{Context, Result, ensure};
use provium::prelude::*;
use provium::{
    AllocatorKind, BabyBear, BackendChoice, Config, Device, ErrorKind, HostBuffer, Peers,
    PinnedAllocator, Sharing,
};
use provium_emulator::{Config as Machine, Failure};

use super::Sample;
use crate::harness::{Rig, Target, Trial, ensure_error};

pub fn trials() -> Vec<Trial> {
    let trial = |name, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("context/failures/{name}"), &[Target::EmulatedLowered], body)
    };
    vec![
        trial("sweep", |rig| sweep(rig, &Config::new(), false)),
        trial("sweep-with-peers", |rig| {
            sweep(
                rig,
                &Config::new()
                    .peers(Peers::All)
                    .pinned_memory(1)
                    .small_pinned_memory(1)
                    .l2_persistence(true),
                true,
            )
        }),
        trial("sweep-of-the-drivers-pool", |rig| {
            sweep(rig, &Config::new().peers(Peers::All).allocator(AllocatorKind::Driver), false)
        }),
        trial("messages", messages),
        trial("ptx-newer-than-the-driver", newer_ptx),
        trial("a-failed-wait-poisons", poisoning),
        trial("a-failed-launch-does-not", failed_launch),
        trial("a-sticky-code-does", sticky_codes),
    ]
}

/// Opens, uploads, transforms, downloads and closes. With `far` the result also travels to the other
/// device and comes back through pinned memory.
fn workload(
    rig: &Rig,
    config: &Config,
    sample: &Sample,
    far: bool,
) -> provium::Result<Vec<BabyBear>> {
    // An exclusive claim fails unless the run before has released its own.
    let config = config.clone().sharing(Sharing::Exclusive).staging_memory(4096);
    let device = rig.open(&config)?;
    let result = sample.compute(&device)?;
    if !far {
        return Ok(result);
    }
    let stream = rig.open(&config.device(1))?.stream();
    let source = device.stream().upload(&result)?;
    let mut target = stream.zeros(result.len())?;
    stream.as_cuda().expect("the target is a GPU").copy_from_peer(&source, &mut target)?;
    let mut host = HostBuffer::zeros_in(result.len(), PinnedAllocator::default())?;
    stream.copy(&target, &mut host)?;
    Ok(host.read()?.to_vec())
}

/// Fails each driver call in turn: once with a code that `cust` does not know, once for lack of
/// memory, and from then on as a dead device does.
fn sweep(rig: &Rig, config: &Config, far: bool) -> Result<()> {
    let emulator = rig.emulator();
    let sample = Sample::new(4)?;
    let mut errors = 0;
    for index in 0.. {
        for failure in [
            Failure::of_call(index, 12_345),
            Failure::of_call(index, 2),
            Failure::of_call(index, 719).sticky(),
        ] {
            let description = format!("{failure:?}");
            emulator.reset(Machine::default().seed(rig.seed() + index));
            emulator.inject(failure);
            let outcome = workload(rig, config, &sample, far);
            let Some(call) = emulator.failed_call() else {
                ensure!(
                    outcome? == sample.output && errors > index,
                    "{errors} errors in {index} calls"
                );
                return Ok(());
            };
            let faults = emulator.faults();
            let leaks = emulator.leaks();
            let context = || {
                format!("after {description} in {call}, which gave {:?}", outcome.as_ref().err())
            };
            ensure!(faults.is_empty() && leaks.is_empty(), "{}: {faults:?}, {leaks:?}", context());
            ensure!(
                outcome.iter().all(|found| *found == sample.output),
                "{}: a wrong result",
                context()
            );
            errors += u64::from(outcome.is_err());

            emulator.recover();
            let again = workload(rig, config, &sample, false).with_context(context)?;
            ensure!(again == sample.output, "{}: the next run is wrong", context());
        }
    }
    unreachable!("the workload makes a finite number of calls")
}

fn messages(rig: &Rig) -> Result<()> {
    let cases: [(_, _, _, &[_]); 5] = [
        ("cuInit", 803, ErrorKind::Unavailable, &["803", "kernel module", "reboot"]),
        ("cuInit", 100, ErrorKind::Unavailable, &["no CUDA device"]),
        ("cuDevicePrimaryCtxRetain", 46, ErrorKind::Unavailable, &["46", "compute mode"]),
        ("cuInit", 12_345, ErrorKind::Unavailable, &["cuInit", "CUDA error 12345"]),
        (
            "cuStreamCreateWithPriority",
            12_345,
            ErrorKind::Driver,
            &["creating a stream", "CUDA error 12345"],
        ),
    ];
    for (call, code, kind, words) in cases {
        rig.emulator().inject(Failure::of_next(call, code));
        let error = ensure_error(rig.open(&Config::new()), kind, words)?;
        rig.emulator().inject(Failure::of_next(call, code));
        match Device::open(BackendChoice::Auto, &Config::new()) {
            Ok(cpu) => ensure!(
                kind == ErrorKind::Unavailable
                    && cpu.name() == "cpu"
                    && cpu.reason() == error.to_string()
            ),
            Err(error) => ensure!(error.kind() == kind && kind != ErrorKind::Unavailable),
        }
    }
    Ok(())
}

fn newer_ptx(rig: &Rig) -> Result<()> {
    rig.emulator().reset(Machine::default().driver_version(11_080));
    rig.emulator().inject(Failure::of_next("cuModuleLoadDataEx", 222));
    let (major, minor) = provium_kernels::TOOLKIT_VERSION;
    let built = format!("built with CUDA {major}.{minor}");
    let words = ["222", "PTX version", &built, "supports CUDA 11.8", "update the driver"];
    ensure_error(rig.open(&Config::new()), ErrorKind::Unavailable, &words).map(drop)
}

fn poisoning(rig: &Rig) -> Result<()> {
    let device = rig.open(&Config::new())?;
    let sample = Sample::new(5)?;
    let buffer = device.stream().upload(&sample.input)?;
    rig.emulator().inject(Failure::of_next("cuStreamSynchronize", 999));
    let lost = |result: provium::Result<()>| {
        ensure_error(result, ErrorKind::DeviceLost, &["cuStreamSynchronize", "999"])
    };
    lost(device.synchronize())?;
    lost(device.stream().download(&buffer).map(drop))?;
    lost(device.stream().zeros::<u8>(1).map(drop))?;
    lost(device.stream().record().map(drop))?;
    lost(rig.open(&Config::new()).map(drop))?;
    drop((device, buffer));
    sample.check(&rig.open(&Config::new())?)
}

fn failed_launch(rig: &Rig) -> Result<()> {
    let device = rig.open(&Config::new())?;
    let sample = Sample::new(5)?;
    rig.emulator().inject(Failure::of_next("cuLaunchKernelEx", 701));
    ensure_error(sample.compute(&device), ErrorKind::Unsupported, &["701"])?;
    sample.check(&device)
}

/// The codes after which `cuda.h` says that the process must be relaunched.
fn sticky_codes(rig: &Rig) -> Result<()> {
    for code in [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911] {
        let stream = rig.open(&Config::new())?.stream();
        rig.emulator().inject(Failure::of_next("cuMemsetD8Async", code));
        for _ in 0..2 {
            let words = [&code.to_string(), "restarted"];
            ensure_error(stream.zeros::<u8>(1), ErrorKind::DeviceLost, &words)?;
        }
    }
    Ok(())
}
