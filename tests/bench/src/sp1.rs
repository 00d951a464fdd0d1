//! SP1's Global trace, and the transpose.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{BabyBear, Config, Cpu, Device, KoalaBear, Matrix, MatrixMut};
use provium_sp1::{GlobalEvent, GlobalTrace};
use provium_testkit::{SplitMix64, ensure_same_words};
use rayon::prelude::*;

use crate::gpu::{self, Pattern};
use crate::results::Record;
use crate::runner::{Runner, host_time, stream_time};
use crate::work::Work;

/// The events whose rows are compared with the CPU's.
const CHECKED_EVENTS: usize = 1 << 14;

fn events(runner: &Runner, log_count: u32) -> Vec<GlobalEvent> {
    let event = |index: usize| {
        let mut random = SplitMix64(1).after(8 * index);
        let new = if index.is_multiple_of(2) { GlobalEvent::send } else { GlobalEvent::receive };
        new([(); 8].map(|()| random.element::<KoalaBear>().value()), (index % 64) as u8)
    };
    (0..runner.sized(Work::ntt(log_count, 1)).rows()).into_par_iter().map(event).collect()
}

fn record(us: f64, count: usize) -> Record {
    let bytes = count * (size_of::<GlobalEvent>() + 4 * GlobalTrace::WIDTH);
    Record { us, bytes: Some(bytes), elements: Some(count), ..Record::default() }
}

/// From resident events to the trace on the card and the digest on the host.
pub fn global_trace(runner: &mut Runner, log_count: u32) -> Result<Record> {
    let (events, stream) = (events(runner, log_count), runner.card(&Config::new())?.stream());
    let resident = stream.upload(&events)?;
    let generate = || GlobalTrace::generate(&stream, &resident)?.wait();

    let (cpu, rows) = (Device::from(Cpu::new()?), events.len().min(CHECKED_EVENTS));
    let wanted = GlobalTrace::generate(&cpu.stream(), &events[..rows])?.wait()?;
    let found = generate()?.into_buffer();
    for (column, wanted) in wanted.matrix().into_slice().into_host()?.chunks(rows).enumerate() {
        let top = found.slice(column * events.len()..)?.slice(..rows)?;
        ensure_same_words(&format!("column {column}"), &stream.download(top)?, wanted)?;
    }
    drop(found);
    let us = runner.measure("provium", &mut || stream_time(&stream, || generate().map(drop)))?;
    Ok(record(us, events.len()))
}

/// The same on the CPU.
pub fn cpu_global_trace(runner: &mut Runner, log_count: u32) -> Result<Record> {
    let (events, stream) = (events(runner, log_count), Device::from(Cpu::new()?).stream());
    let digest = |events: &[GlobalEvent]| {
        GlobalTrace::generate(&stream, events)?.wait().map(|trace| trace.digest())
    };
    let (first, second) = events.split_at(events.len() / 3);
    ensure!(digest(first)?.merge(digest(second)?)? == digest(&events)?, "the digests disagree");
    let us = runner.measure("provium", &mut || host_time(|| digest(&events).map(drop)))?;
    Ok(record(us, events.len()))
}

/// From row-major to column-major, beside a device copy.
pub fn transpose(runner: &mut Runner, log_rows: u32, columns: usize) -> Result<Record> {
    let (work, device) = (runner.sized(Work::ntt(log_rows, columns)), runner.card(&Config::new())?);
    let (rows, columns, stream) = (work.rows(), work.columns, device.stream());
    let pattern = Pattern::<BabyBear>::new(work.len());
    let (input, mut output) = (pattern.upload(&stream, work.len())?, stream.zeros(work.len())?);
    let us = runner.measure("provium", &mut || {
        let from = Matrix::row_major(&input, rows, columns)?;
        let to = MatrixMut::column_major(&mut output, rows, columns)?;
        stream_time(&stream, || device.transpose(&stream, from, to))
    })?;
    for column in [0, columns / 2, columns - 1] {
        let element = |row| pattern.0[(row * columns + column) % pattern.0.len()];
        let found = stream.download(output.slice(column * rows..(column + 1) * rows)?)?;
        ensure_same_words("a column", &found, &(0..rows).map(element).collect::<Vec<_>>())?;
    }
    drop((input, output));
    let bytes = work.bytes::<BabyBear>();
    let peers = [(Record::COPY.into(), gpu::copy(runner, &stream, bytes / 2)?)].into();
    Ok(Record { us, peers, bytes: Some(bytes), elements: Some(work.len()), ..Record::default() })
}
