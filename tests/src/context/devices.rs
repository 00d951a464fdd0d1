//! Several devices.

use anyhow::{Context, Result, ensure};
use provium::prelude::*;
use provium::{AllocatorKind, BabyBear, Config, Device, ErrorKind, MatrixMut, Peers};
use provium_emulator::{Config as Machine, Failure, Gpu};
use provium_testkit::ensure_same_words;

use super::{Sample, private};
use crate::harness::{Rig, Target, Trial, ensure_error};

pub fn trials() -> Vec<Trial> {
    let trial = |name, targets, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("context/devices/{name}"), targets, body)
    };
    vec![
        trial("listing", Target::DRIVERS, listing),
        trial("too-old", &[Target::Emulated], too_old),
        trial("copies", &[Target::Emulated], copies),
        trial("copies-between-contexts-of-one-GPU", Target::DRIVERS, |rig| {
            hand_over(&rig.open(&private())?, &rig.open(&private())?)
        }),
        trial("not-peers", &[Target::Emulated], not_peers),
        trial("too-many-peers", &[Target::Emulated], too_many_peers),
        trial("closing-in-any-order", &[Target::Emulated], closing),
    ]
}

fn listing(rig: &Rig) -> Result<()> {
    let gpus = provium::devices()?;
    for (index, gpu) in gpus.iter().enumerate() {
        let device = rig.open(&private().device(index))?;
        ensure!(device.as_cuda().context("no GPU")?.info() == gpu && gpu.index == index);
        ensure!(gpu.compute_capability.0 >= 8 && gpu.l2_cache > gpu.max_persisting_l2, "{gpu:?}");
        ensure!(provium::is_device_open(index) && device.reason().contains(&gpu.name));
        Sample::new(9)?.check(&device)?;
    }
    let count = format!("has {}", gpus.len());
    ensure_error(rig.open(&Config::new().device(gpus.len())), ErrorKind::InvalidInput, &[&count])
        .map(drop)
}

fn too_old(rig: &Rig) -> Result<()> {
    rig.emulator().reset(Machine::default().gpus([Gpu::a100().capability(7, 5)]));
    let words = ["capability 7.5", "need 8.0"];
    ensure_error(rig.open(&Config::new()), ErrorKind::Unavailable, &words).map(drop)
}

/// Transforms on `from`, copies to `to` and transforms back there, overwriting the source meanwhile.
fn hand_over(from: &Device, to: &Device) -> Result<()> {
    let sample = Sample::new(8)?;
    let mut source = from.stream().upload(&sample.input)?;
    from.ntt(
        &from.stream(),
        MatrixMut::column_major(&mut source, sample.rows, 2)?,
        &Sample::options(),
    )?;
    let stream = to.stream();
    let mut target = stream.zeros::<BabyBear>(source.len())?;
    ensure_error(stream.copy(&source, &mut target), ErrorKind::InvalidInput, &["another backend"])?;
    stream.as_cuda().context("no GPU")?.copy_from_peer(&source, &mut target)?;
    from.stream().clear(&mut source)?;
    drop(source);
    to.intt(&stream, MatrixMut::column_major(&mut target, sample.rows, 2)?, &Sample::options())?;
    ensure_same_words("the data", &stream.download(&target)?, &sample.input)
}

/// The bytes that came to the host during a hand-over, apart from its final download.
fn relayed(rig: &Rig, first: Config, second: Config) -> Result<u64> {
    let before = rig.emulator().counters().bytes_to_host;
    let first = rig.open(&first.device(0))?;
    let second = rig.open(&second.device(1))?;
    hand_over(&first, &second)?;
    hand_over(&second, &first)?;
    Ok((rig.emulator().counters().bytes_to_host - before) / 2 - 2048)
}

fn copies(rig: &Rig) -> Result<()> {
    for kind in [AllocatorKind::Bitmap, AllocatorKind::Driver] {
        let config = |peers| Config::new().allocator(kind).peers(peers);
        ensure!(relayed(rig, config(Peers::None), config(Peers::None))? == 2048);
        ensure!(relayed(rig, config(Peers::All), config(Peers::All))? == 0);
        ensure!(
            relayed(rig, config(Peers::Only(vec![1, 1, 0])), config(Peers::Only(vec![0])))? == 0
        );
    }
    ensure!(relayed(rig, Config::new().peers(Peers::All), Config::new())? == 0);
    let unknown = Config::new().peers(Peers::Only(vec![2]));
    ensure_error(rig.open(&unknown), ErrorKind::InvalidInput, &["no CUDA device 2"]).map(drop)
}

fn not_peers(rig: &Rig) -> Result<()> {
    rig.emulator().reset(Machine::default().without_peers());
    let chosen = Config::new().peers(Peers::Only(vec![1]));
    ensure_error(rig.open(&chosen), ErrorKind::Unsupported, &["0 and 1 cannot be peers"])?;
    ensure!(
        relayed(rig, Config::new().peers(Peers::All), Config::new().peers(Peers::All))? == 2048
    );
    Ok(())
}

/// The driver may refuse a pair that it said can be peers.
fn too_many_peers(rig: &Rig) -> Result<()> {
    let refuse = || rig.emulator().inject(Failure::of_next("cuCtxEnablePeerAccess", 711));
    refuse();
    let chosen = Config::new().peers(Peers::Only(vec![1]));
    ensure_error(rig.open(&chosen), ErrorKind::Unsupported, &["0 and 1 cannot be peers"])?;
    refuse();
    ensure!(relayed(rig, Config::new().peers(Peers::All), Config::new())? == 2048);
    Ok(())
}

fn closing(rig: &Rig) -> Result<()> {
    for first in 0..5 {
        for step in 1..5 {
            let open = |index| rig.open(&Config::new().device(index).peers(Peers::All));
            let (a, b) = (open(0)?, open(1)?);
            let source = a.stream().upload(&[1u32; 100])?;
            let stream = b.new_stream()?;
            let mut target = b.stream().zeros::<u32>(100)?;
            stream.as_cuda().context("no GPU")?.copy_from_peer(&source, &mut target)?;
            let event = stream.record()?;
            let things: [Box<dyn Send>; 5] = [
                Box::new(a),
                Box::new((b, stream)),
                Box::new(source),
                Box::new(target),
                Box::new(event),
            ];
            let mut things = things.map(Some);
            (0..5).for_each(|index| things[(first + step * index) % 5] = None);
            ensure!(
                rig.emulator().leaks().is_empty()
                    && !provium::is_device_open(0)
                    && !provium::is_device_open(1)
            );
        }
    }
    Ok(())
}
