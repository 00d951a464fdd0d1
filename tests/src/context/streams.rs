//! Streams on a GPU: that they overlap, that one costs little, and that they last.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use provium::prelude::*;
use provium::{
    AllocatorKind, BabyBear, Buffer, Config, Device, DeviceStream, Event, HostBuffer, Matrix,
    MatrixMut, NttOptions, Order, PinnedAllocator, StreamRole,
};
use provium_testkit::{SplitMix64, ensure_same_words, random_elements};

use super::{MIB, Sample, private};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    let trial = |name, targets, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("context/streams/{name}"), targets, body).alone()
    };
    vec![
        trial(
            "parts-of-a-buffer-do-not-wait-for-each-other",
            &[Target::Emulated],
            independent_parts,
        ),
        trial("one-stream-records-no-events", &[Target::Emulated], one_stream),
        trial("memory-comes-back", Target::DRIVERS, memory_comes_back),
        trial("timeline", &[Target::Cuda], timeline),
        trial("ten-thousand-rounds", &[Target::Cuda], |rig| soak(rig, 10_000, 18)),
        trial("a-hundred-rounds", &[Target::EmulatedLowered], |rig| soak(rig, 100, 8)),
    ]
}

fn free_memory(device: &Device) -> Result<usize> {
    Ok(device.as_cuda().context("the backend is no GPU")?.free_memory()?)
}

/// The emulator runs only what a wait needs or what its seed picks, so with no false dependency some
/// of the work on the other half must still be waiting at some time.
fn independent_parts(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let slow = device.stream();
    let fast = device.stream_for(StreamRole::Download);
    let mut buffer = fast.upload(&random_elements::<BabyBear>(1, 128))?;
    for _ in 0..500 {
        device.ntt(
            &slow,
            MatrixMut::column_major(buffer.slice_mut(..64)?, 64, 1)?,
            &NttOptions::new(),
        )?;
    }
    let busy = slow.record()?;
    fast.download(buffer.slice(64..)?)?;
    ensure!(!busy.is_complete()?, "a download waited for work on other elements");
    fast.download(buffer.slice(63..)?)?;
    slow.synchronize()?;
    ensure!(busy.is_complete()?);
    Ok(())
}

fn one_stream(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let stream = device.stream();
    let mut buffer = stream.zeros::<BabyBear>(64)?;
    let mut transform =
        || device.ntt(&stream, MatrixMut::column_major(&mut buffer, 64, 1)?, &NttOptions::new());
    transform()?;
    let before = rig.emulator().counters().calls;
    transform()?;
    // The launch, and reading, setting and restoring the thread's context.
    let calls = rig.emulator().counters().calls - before;
    ensure!(calls == 4, "a transform made {calls} driver calls");
    Ok(())
}

fn memory_comes_back(rig: &Rig) -> Result<()> {
    let witness = rig.open(&Config::new())?;
    let sample = Sample::new(10)?;
    for kind in [AllocatorKind::Bitmap, AllocatorKind::Driver] {
        let work = |device: &Device| {
            let _large = device.stream().zeros::<u8>(64 * MIB)?;
            sample.check(device)
        };
        // The driver keeps some memory for good once it has loaded a module or made a pool.
        work(&rig.open(&private().allocator(kind))?)?;
        let closed = free_memory(&witness)?;
        let device = rig.open(&private().allocator(kind))?;
        work(&device)?;
        device.trim()?;
        let trimmed = free_memory(&witness)?;
        work(&device)?;
        ensure!(free_memory(&witness)? <= trimmed - 64 * MIB, "the {kind:?} pool kept nothing");
        device.trim()?;
        ensure!(
            free_memory(&witness)? == trimmed && device.stats().reserved == 0,
            "{kind:?} after a trim"
        );
        work(&device)?;
        drop(device);
        ensure!(free_memory(&witness)? == closed, "{kind:?} after closing");
    }
    Ok(())
}

/// Uploads, transforms and downloads a matrix by groups of columns, and prints when each part ran. What
/// is checked is the order of events on the GPU, and no duration.
fn timeline(rig: &Rig) -> Result<()> {
    const GROUPS: usize = 6;
    const ROWS: usize = 1 << 20;
    const COLUMNS: usize = 32;
    const LEN: usize = ROWS * COLUMNS;
    let device = rig.open(&private())?;
    let [up, compute, down] = [StreamRole::Upload, StreamRole::Compute, StreamRole::Download]
        .map(|role| device.stream_for(role));
    let pinned = || HostBuffer::<BabyBear, _>::zeros_in(GROUPS * LEN, PinnedAllocator::default());
    let mut input = pinned()?;
    let mut output = pinned()?;
    input.write()?.copy_from_slice(&random_elements(1, GROUPS * LEN));
    let mut data = compute.zeros::<BabyBear>(GROUPS * LEN)?;
    let forward = NttOptions::new().output_order(Order::BitReversed);
    let inverse = NttOptions::new().input_order(Order::BitReversed);
    device.prepare_ntt(Matrix::column_major(&data, ROWS, COLUMNS)?, &forward)?;
    device.synchronize()?;

    let origin = up.record()?;
    let mut spans: Vec<(&str, usize, Event, Event)> = Vec::new();
    for group in 0..GROUPS {
        let range = group * LEN..(group + 1) * LEN;
        // Waiting for the last part by hand is not needed, but makes the first event mean "started".
        let mut timed =
            |name, stream: &DeviceStream, work: &mut dyn FnMut() -> provium::Result<()>| {
                if let Some((_, _, _, ready)) = spans.last().filter(|_| name != "upload") {
                    stream.wait_for(ready)?;
                }
                let start = stream.record()?;
                work()?;
                spans.push((name, group, start, stream.record()?));
                anyhow::Ok(())
            };
        timed("upload", &up, &mut || {
            up.copy(input.slice(range.clone())?, data.slice_mut(range.clone())?)
        })?;
        timed("compute", &compute, &mut || {
            let mut matrix =
                MatrixMut::column_major(data.slice_mut(range.clone())?, ROWS, COLUMNS)?;
            (0..5).try_for_each(|_| {
                device.ntt(&compute, matrix.reborrow(), &forward)?;
                device.intt(&compute, matrix.reborrow(), &inverse)
            })
        })?;
        timed("download", &down, &mut || {
            down.copy(data.slice(range.clone())?, output.slice_mut(range.clone())?)
        })?;
    }
    ensure_same_words("the round trips", output.read()?, input.read()?)?;

    let mut times = Vec::new();
    for (name, group, start, end) in &spans {
        let (start, end) = (start.duration_since(&origin)?, end.duration_since(&origin)?);
        println!("  group {group} {name:<8} {start:>8.2?} to {end:>8.2?}");
        times.push((*name, start..end));
    }
    let runs = |name, time: &Duration| {
        times.iter().any(|(other, span)| *other == name && span.contains(time))
    };
    let overlap = times.iter().any(|(_, span)| {
        ["upload", "compute", "download"].into_iter().all(|name| runs(name, &span.start))
    });
    ensure!(overlap, "upload, compute and download never ran at once");
    Ok(())
}

/// Eight threads share `rounds` of mixed work, each of which is compared with the CPU's result.
fn soak(rig: &Rig, rounds: usize, max_log_rows: u32) -> Result<()> {
    let samples = (0..=max_log_rows).map(Sample::new).collect::<Result<Vec<_>>>()?;
    let device = rig.open(&private())?;
    let pinned = PinnedAllocator::default();
    let round = |random: &mut SplitMix64, kept: &mut [Option<Buffer<BabyBear>>; 4]| {
        let mut pick = |count: usize| random.draw() as usize % count;
        let sample = &samples[pick(samples.len())];
        let mut stream = || device.stream_for(StreamRole::ALL[pick(StreamRole::ALL.len())]);
        let streams = [stream(), stream(), device.new_stream()?, stream()];
        let input = streams[0].upload(&sample.input)?;
        let mut data = streams[1].zeros(input.len())?;
        let from = Matrix::column_major(&input, sample.rows, 2)?;
        let mut to = MatrixMut::column_major(&mut data, sample.rows, 2)?;
        device.ntt_into(&streams[2], from, to.reborrow(), &Sample::options())?;
        drop(input);
        let is_inverted = pick(2) == 0;
        if is_inverted {
            device.intt(&streams[0], to, &Sample::options())?;
        }
        let wanted = if is_inverted { &sample.input } else { &sample.output };
        if pick(2) == 0 {
            ensure_same_words("a round", &streams[3].download(&data)?, wanted)?;
        } else {
            let mut host = HostBuffer::zeros_in(data.len(), pinned.clone())?;
            streams[3].copy(&data, &mut host)?;
            ensure_same_words("a round", host.read()?, wanted)?;
        }
        kept[pick(4)] = Some(data);
        if pick(500) == 0 {
            device.trim()?;
        }
        anyhow::Ok(())
    };
    let free_after = |rounds: usize| {
        std::thread::scope(|scope| {
            let worker = |thread| {
                scope.spawn(move || {
                    let mut random = SplitMix64(rig.seed() + thread);
                    let mut kept = Default::default();
                    (0..rounds.div_ceil(8)).try_for_each(|_| round(&mut random, &mut kept))
                })
            };
            let workers: Vec<_> = (0..8).map(worker).collect();
            workers
                .into_iter()
                .try_for_each(|worker| worker.join().map_err(|_| anyhow!("a worker panicked"))?)
        })?;
        device.trim()?;
        ensure!(device.stats().reserved == 0, "{:?}", device.stats());
        free_memory(&device)
    };
    // The first rounds load the kernels and make the streams, which stay.
    let before = free_after(rounds / 10)?;
    let after = free_after(rounds)?;
    ensure!(after == before, "free memory went from {before} to {after}");
    Ok(())
}
