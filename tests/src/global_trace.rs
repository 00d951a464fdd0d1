//! SP1's Global trace: the backends against each other, its errors and its memory.

use anyhow::{Context, Result, ensure};
use proptest::prelude::*;
use provium::prelude::*;
use provium::{Cpu, Device, KoalaBear};
use provium_sp1::__private::generate_with;
use provium_sp1::{Digest, GlobalEvent, GlobalTrace};
use provium_testkit::strategies::search;
use provium_testkit::{SplitMix64, block_on, ensure_invalid, ensure_same_words};

use crate::harness::{Rig, Target, Trial, private};
use crate::scans::with_long_runs;

const P: u32 = KoalaBear::MODULUS;
const OFFSET_COLUMN: usize = 204;

pub fn quick_trials() -> Vec<Trial> {
    let run = |rig: &Rig| compare(&rig.device()?, &mixed(1, 300));
    vec![Trial::new("quick/global-trace", Target::DRIVERS, run)]
}

pub fn trials() -> Vec<Trial> {
    let large = |rig: &Rig| compare(&rig.device()?, &mixed(rig.seed(), 1 << 22));
    vec![
        Trial::new("global-trace/tile-edges", Target::DRIVERS, tile_edges),
        Trial::new("global-trace/random", Target::DRIVERS, random_lengths),
        Trial::new("global-trace/large", &[Target::Cuda], large),
        Trial::new("global-trace/merge-and-await", Target::BACKENDS, merge_and_await),
        Trial::new("global-trace/out-of-range", Target::BACKENDS, out_of_range),
        Trial::new("global-trace/failed-lift", Target::BACKENDS, failed_lift),
        Trial::new("global-trace/infinity", Target::BACKENDS, infinity),
        Trial::new("global-trace/memory", Target::BACKENDS, memory),
    ]
}

fn event(message: [u32; 8], kind: u8, is_receive: bool) -> GlobalEvent {
    if is_receive { GlobalEvent::receive(message, kind) } else { GlobalEvent::send(message, kind) }
}

/// Random events among cancelling pairs, duplicates and long runs of one event or one pair.
fn mixed(seed: u64, len: usize) -> Vec<GlobalEvent> {
    let mut random = SplitMix64(seed);
    let mut events = Vec::new();
    while events.len() < len {
        let mut word = || match random.draw() {
            draw if draw >> 60 == 0 => (P - 1) * (draw as u32 % 2),
            draw => (draw % u64::from(P)) as u32,
        };
        let message = [(); 8].map(|()| word());
        let choices = random.draw();
        let [one, opposite] =
            [0, 1].map(|side| event(message, (choices % 64) as u8, choices >> 6 & 1 == side));
        let run = 1 + (choices >> 32) as usize % (len / 4 + 1).min(1100);
        match choices >> 8 & 0xff {
            0..2 => events.extend(vec![one; run]),
            2..4 => events.extend([one, opposite].repeat(run)),
            4..36 => events.extend([one, opposite]),
            36..68 => events.extend([one, one]),
            _ => events.push(one),
        }
    }
    events.truncate(len);
    events
}

fn trace(device: &Device, events: &[GlobalEvent]) -> provium::Result<GlobalTrace> {
    GlobalTrace::generate(&device.stream(), events)?.wait()
}

fn compare(device: &Device, events: &[GlobalEvent]) -> Result<()> {
    let stream = device.stream();
    let wanted = trace(&Cpu::new()?.into(), events)?;
    let found = GlobalTrace::generate(&stream, &stream.upload(events)?)?.wait()?;
    let cells = stream.download(found.matrix().into_slice())?;
    let len = events.len();
    ensure_same_words("the trace", &cells, wanted.matrix().into_slice().into_host()?)
        .with_context(|| format!("{len} events in {} rows", wanted.matrix().rows()))?;
    ensure!(found.digest() == wanted.digest(), "the digests of {len} events differ");
    ensure!(found.event_count() == len, "{len} events were counted as {}", found.event_count());
    Ok(())
}

/// The scan has one point more than there are events, so its tiles end one event sooner.
fn tile_edges(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let long_runs = with_long_runs(&device).context("the backend is CUDA")?;
    let logs: &[usize] = match rig.target {
        Target::Cuda => &[1, 4, 5, 6, 7, 8, 9, 10, 12, 15, 17, 18],
        _ => &[1, 4, 5, 6, 7, 8, 9],
    };
    for len in logs.iter().flat_map(|log| (1 << log) - 2..=(1 << log) + 1) {
        let events = mixed(rig.seed() ^ len as u64, len);
        compare(&device, &events)?;
        compare(&long_runs, &events)?;
    }
    // Two levels of totals, and partial sums that are all equal or all at infinity.
    let [send, receive] = [false, true].map(|side| event([7; 8], 1, side));
    compare(&device, &[send; 4097])?;
    compare(&long_runs, &[send, receive].repeat(600))
}

fn random_lengths(rig: &Rig) -> Result<()> {
    let (cases, longest) = if rig.target == Target::Cuda { (24, 100_000) } else { (6, 1500usize) };
    let device = rig.device()?;
    search(rig.seed(), cases, (any::<u64>(), 0..longest), |(seed, len)| {
        compare(&device, &mixed(seed, len))
    })
}

fn merge_and_await(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let events = mixed(rig.seed(), 700);
    let first = GlobalTrace::generate(&device.stream(), &events[..301])?;
    let second = GlobalTrace::generate(&device.new_stream()?, &events[301..])?;
    drop(GlobalTrace::generate(&device.stream(), &events[..9])?);
    let [second, first] = [second, first].map(block_on);
    let merged = first?.digest().merge(second?.digest())?;
    ensure!(merged == trace(&device, &events)?.digest(), "the merged digest is not the whole's");
    Ok(())
}

fn out_of_range(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let mut events = mixed(rig.seed(), 300);
    let with_byte = |index: usize, byte: u8| {
        GlobalEvent::from_bytes(std::array::from_fn(|at| if at == index { byte } else { 0 }))
    };
    let with_word = |index: usize, word: u32| {
        GlobalEvent::send(std::array::from_fn(|at| if at == index { word } else { 0 }), 0)
    };
    events[5] = with_byte(34, 0xff);
    let padded = trace(&device, &events)?.digest();
    events[5] = with_byte(34, 0);
    ensure!(padded == trace(&device, &events)?.digest(), "an event's padding was not ignored");

    // Each fault lies before the earlier ones, which stay.
    let faults = [
        with_word(0, P),
        with_word(7, u32::MAX),
        with_word(3, P),
        with_byte(33, 64),
        with_byte(32, 2),
    ];
    for (index, fault) in [299, 256, 100, 31, 0].into_iter().zip(faults) {
        events[index] = fault;
        ensure_invalid(trace(&device, &events), &format!("event {index} is outside"))?;
    }
    let stranger = Cpu::open(&private())?;
    let foreign = stranger.stream().upload(&events)?;
    ensure_invalid(GlobalTrace::generate(&device.stream(), &foreign), "another backend")
}

fn failed_lift(rig: &Rig) -> Result<()> {
    let stream = rig.device()?.stream();
    let events = mixed(rig.seed(), 200);
    let whole = trace(stream.backend(), &events)?;
    let cells = stream.download(whole.matrix().into_slice())?;
    let offsets = &cells[OFFSET_COLUMN * whole.matrix().rows()..][..events.len()];
    let largest = offsets.iter().map(|offset| offset.value()).max().unwrap_or(0);
    for limit in [0, 1, 3, largest, largest + 1] {
        let result = generate_with(&stream, &events, Digest::empty(), limit)?.wait();
        match offsets.iter().position(|offset| offset.value() >= limit) {
            Some(index) => ensure_invalid(result, &format!("event {index} has no point"))?,
            None => {
                ensure!(result?.digest() == whole.digest(), "{limit} offsets gave other points")
            }
        }
    }
    Ok(())
}

fn infinity(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let events: Vec<_> = (0..150).map(|word| GlobalEvent::send([word; 8], 2)).collect();
    for index in [0, 63, 149] {
        let sum = trace(&device, &events[..=index])?.digest().point() - Digest::empty().point();
        let (x, y) = (-sum).coordinates().context("the events do not cancel")?;
        let start = Digest::from_words(std::array::from_fn(|i| [x, y][i / 7].0[i % 7].value()))?;
        let result = generate_with(&device.stream(), &events, start, 256)?.wait();
        ensure_invalid(result, &format!("event {index} takes the running sum to the point at"))?;
    }
    Ok(())
}

fn memory(rig: &Rig) -> Result<()> {
    for count in [1 << 20, 1 << 22] {
        let dry = rig.open(&private())?.dry_run()?;
        let events = dry.stream().zeros::<GlobalEvent>(count)?;
        let before = dry.stats().live;
        let found = GlobalTrace::generate(&dry.stream(), &events)?.wait()?;
        let bytes = 4 * found.into_buffer().len();
        let extra = dry.stats().peak - before - bytes;
        ensure!(extra < bytes / 10, "a trace of {bytes} bytes needs {extra} more");
    }
    Ok(())
}
