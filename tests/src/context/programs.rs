//! Random programs over several streams and threads, against the CPU and the dry run.

use anyhow::{Result, anyhow, ensure};
use parking_lot::Mutex;
use proptest::prelude::*;
use provium::prelude::*;
use provium::{
    AllocatorKind, BabyBear, Buffer, Config, Cpu, Device, DeviceStream, HostBuffer, Matrix,
    MatrixMut, NttOptions, Order, PinnedAllocator, StreamRole,
};
use provium_testkit::random_elements;
use provium_testkit::strategies::search;

use super::private;
use crate::harness::{Rig, Target, Trial};

const SLOTS: usize = 5;
const THREADS: usize = 3;

pub fn trials() -> Vec<Trial> {
    const TARGETS: &[Target] = &[Target::Cpu, Target::CudaLowered, Target::EmulatedLowered];
    vec![Trial::new("context/random-programs", TARGETS, random_programs)]
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Upload {
        log_len: u32,
        pinned: bool,
    },
    Zeros {
        log_len: u32,
    },
    /// Into the front or the back half of the shorter buffer's length.
    Copy {
        back: bool,
    },
    Transform {
        inverse: bool,
        reversed: bool,
        shift: u32,
    },
    Extend {
        log_blowup: u32,
    },
    Download {
        pinned: bool,
    },
    Drop,
    Trim,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    action: Action,
    stream: usize,
    target: usize,
    source: usize,
}

fn step() -> impl Strategy<Value = Step> {
    let action = prop_oneof![
        4 => (1..10u32, any::<bool>()).prop_map(|(log_len, pinned)| Action::Upload { log_len, pinned }),
        1 => (1..10u32).prop_map(|log_len| Action::Zeros { log_len }),
        4 => any::<bool>().prop_map(|back| Action::Copy { back }),
        5 => (any::<bool>(), any::<bool>(), 1..4u32)
            .prop_map(|(inverse, reversed, shift)| Action::Transform { inverse, reversed, shift }),
        2 => (0..4u32).prop_map(|log_blowup| Action::Extend { log_blowup }),
        2 => any::<bool>().prop_map(|pinned| Action::Download { pinned }),
        2 => Just(Action::Drop),
        1 => Just(Action::Trim),
    ];
    (action, 0..5usize, 0..SLOTS, 0..SLOTS).prop_map(|(action, stream, target, source)| Step {
        action,
        stream,
        target,
        source,
    })
}

/// A program's buffers, and all that it has downloaded. Pinned downloads are read only at the end.
#[derive(Default)]
struct State {
    slots: [Option<Buffer<BabyBear>>; SLOTS],
    seen: Vec<Vec<BabyBear>>,
    arriving: Vec<HostBuffer<BabyBear, PinnedAllocator>>,
}

impl State {
    fn apply(&mut self, device: &Device, stream: &DeviceStream, step: Step) -> provium::Result<()> {
        let mut target = self.slots[step.target].take();
        let source = self.slots[step.source].as_ref();
        let pinned = |len| HostBuffer::zeros_in(len, PinnedAllocator::default());
        match (step.action, source, &mut target) {
            (Action::Upload { log_len, pinned: is_pinned }, ..) => {
                let values = random_elements((step.source + 8 * step.stream) as u64, 1 << log_len);
                let mut host = pinned(values.len())?;
                host.write()?.copy_from_slice(&values);
                target =
                    Some(if is_pinned { stream.upload(&host) } else { stream.upload(&values) }?);
            }
            (Action::Zeros { log_len }, ..) => target = Some(stream.zeros(1 << log_len)?),
            (Action::Copy { back }, Some(source), Some(target)) => {
                let half = source.len().min(target.len()) / 2;
                let start = if back { half } else { 0 };
                stream.copy(source.slice(..half)?, target.slice_mut(start..start + half)?)?;
            }
            (Action::Transform { inverse, reversed, shift }, _, Some(target)) => {
                let order = if reversed { Order::BitReversed } else { Order::Natural };
                let options = NttOptions::new().output_order(order).shift(BabyBear::new(shift));
                let rows = target.len() / 2;
                let data = MatrixMut::column_major(target, rows, 2)?;
                if inverse {
                    device.intt(stream, data, &options)
                } else {
                    device.ntt(stream, data, &options)
                }?;
            }
            (Action::Extend { log_blowup }, Some(source), _) if source.len() < 512 => {
                let rows = source.len() / 2;
                let mut output = stream.zeros(source.len() << log_blowup)?;
                let matrix = MatrixMut::row_major(&mut output, rows << log_blowup, 2)?;
                device.lde(
                    stream,
                    Matrix::row_major(source, rows, 2)?,
                    matrix,
                    &NttOptions::new(),
                )?;
                target = Some(output);
            }
            (Action::Download { pinned: false }, Some(source), _) => {
                self.seen.push(stream.download(source)?)
            }
            (Action::Download { pinned: true }, Some(source), _) => {
                let mut host = pinned(source.len())?;
                stream.copy(source, &mut host)?;
                self.arriving.push(host);
            }
            (Action::Drop, ..) => target = None,
            (Action::Trim, ..) => device.trim()?,
            _ => {}
        }
        self.slots[step.target] = target;
        Ok(())
    }
}

/// Runs `steps` in order, a few at a time on a new thread, and returns all the data that resulted.
fn run(device: &Device, steps: &[Step]) -> Result<Vec<Vec<BabyBear>>> {
    let mut streams: Vec<_> =
        StreamRole::ALL[..4].iter().map(|&role| device.stream_for(role)).collect();
    streams.push(device.new_stream()?);
    let mut state = State::default();
    for some in steps.chunks(7) {
        let work =
            || some.iter().try_for_each(|&step| state.apply(device, &streams[step.stream], step));
        std::thread::scope(|scope| scope.spawn(work).join())
            .map_err(|_| anyhow!("a step panicked"))??;
    }
    for buffer in state.slots.iter().flatten() {
        state.seen.push(streams[0].download(buffer)?);
    }
    for host in &state.arriving {
        state.seen.push(host.read()?.to_vec());
    }
    Ok(state.seen)
}

fn check(rig: &Rig, config: &Config, programs: &[Vec<Step>]) -> Result<()> {
    let cpu = Cpu::open(&private())?.into();
    let wanted = programs.iter().map(|steps| run(&cpu, steps)).collect::<Result<Vec<_>>>()?;
    let device = rig.open(config)?;

    let dry = match device.dry_run() {
        Err(error) if error.to_string().contains("the driver's pool has no dry run") => None,
        dry => Some(dry?),
    };
    ensure!(run(&device, &programs[0])? == wanted[0], "the results differ from the CPU's");
    if let Some(dry) = dry {
        run(&dry, &programs[0])?;
        ensure!(dry.stats() == device.stats(), "{:?} and {:?}", dry.stats(), device.stats());
    }

    // All at once, they share streams and tables, and reuse each other's memory.
    let outcomes = Mutex::new(Vec::new());
    std::thread::scope(|scope| {
        for (steps, wanted) in programs.iter().zip(&wanted) {
            let device = &device;
            let outcomes = &outcomes;
            scope.spawn(move || {
                let outcome = run(device, steps).map(|found| found == *wanted);
                outcomes.lock().push(outcome);
            });
        }
    });
    for is_right in outcomes.into_inner() {
        ensure!(is_right?, "side by side, the results differ from the CPU's");
    }
    Ok(())
}

fn random_programs(rig: &Rig) -> Result<()> {
    let _keeps_the_pinned_pool = PinnedAllocator::default();
    let programs = prop::collection::vec(prop::collection::vec(step(), 10..50), THREADS);
    search(rig.seed(), 24, (programs, 0..6u8), |(programs, variant)| {
        let config = private().block_size(1024).staging_memory(8192);
        let config = match variant {
            0 => config.allocator(AllocatorKind::Driver),
            1 => config.wipe_on_free(true),
            2 => config.l2_persistence(true),
            _ => config,
        };
        check(rig, &config, &programs)
    })
}
