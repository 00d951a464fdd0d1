//! SP1's Global trace.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{Config, Cpu, Device, KoalaBear};
use provium_sp1::{Digest, GlobalEvent, GlobalTrace};
use provium_testkit::{SplitMix64, ensure_same_words};
use rayon::prelude::*;

use crate::results::Record;
use crate::runner::{Runner, host_time, stream_time};

/// The events whose rows are compared with the CPU's. The digest covers all of them.
const CHECKED_EVENTS: usize = 1 << 14;

fn events(runner: &Runner, log_count: u32) -> Vec<GlobalEvent> {
    let event = |index: usize| {
        let mut random = SplitMix64(1).after(8 * index);
        let new = if index.is_multiple_of(2) { GlobalEvent::send } else { GlobalEvent::receive };
        new([(); 8].map(|()| random.element::<KoalaBear>().value()), (index % 64) as u8)
    };
    (0..runner.sized_len(log_count)).into_par_iter().map(event).collect()
}

fn record(us: f64, count: usize) -> Record {
    let bytes = count * (size_of::<GlobalEvent>() + 4 * GlobalTrace::WIDTH);
    Record { us, bytes: Some(bytes), elements: Some(count), ..Record::default() }
}

/// From resident events to the trace on the GPU and the digest on the host.
pub fn on_gpu(runner: &mut Runner, log_count: u32) -> Result<Record> {
    let events = events(runner, log_count);
    let stream = runner.gpu(&Config::new())?.stream();
    let resident = stream.upload(&events)?;
    let generate = || GlobalTrace::generate(&stream, &resident)?.wait();

    let cpu = Device::from(Cpu::new()?);
    let rows = events.len().min(CHECKED_EVENTS);
    let wanted = GlobalTrace::generate(&cpu.stream(), &events[..rows])?.wait()?;
    let found = generate()?;
    let digest = events.chunks(rows).try_fold(Digest::empty(), |digest, events| {
        digest.merge(GlobalTrace::generate(&cpu.stream(), events)?.wait()?.digest())
    })?;
    ensure!(found.digest() == digest, "the digest is not the CPU's");
    let found = found.into_buffer();
    for (column, wanted) in wanted.matrix().into_slice().into_host()?.chunks(rows).enumerate() {
        let top = found.slice(column * events.len()..)?.slice(..rows)?;
        ensure_same_words(&format!("column {column}"), &stream.download(top)?, wanted)?;
    }
    drop(found);
    let us = runner.measure("provium", &mut || stream_time(&stream, || generate().map(drop)))?;
    Ok(record(us, events.len()))
}

/// The same on the CPU.
pub fn on_cpu(runner: &mut Runner, log_count: u32) -> Result<Record> {
    let events = events(runner, log_count);
    let stream = Device::from(Cpu::new()?).stream();
    let digest = |events: &[GlobalEvent]| {
        GlobalTrace::generate(&stream, events)?.wait().map(|trace| trace.digest())
    };
    let (first, second) = events.split_at(events.len() / 3);
    ensure!(digest(first)?.merge(digest(second)?)? == digest(&events)?, "the digests disagree");
    let us = runner.measure("provium", &mut || host_time(|| digest(&events).map(drop)))?;
    Ok(record(us, events.len()))
}
