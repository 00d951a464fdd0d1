//! Streams, events, and opening a backend.

use provium::prelude::*;
use provium::{
    AllocatorKind, BackendChoice, Bn254Fr, Bn254G1, Config, Cpu, Device, DeviceInfo, KoalaBear,
    MatrixMut, MsmBackend, NttOptions, Peers, Prefix, Result, Sharing, Simd, StreamRole, Sum,
};

use crate::harness::{Case, Expect, Target};

pub fn streams(case: &Case<'_>) -> Option<()> {
    let device = &case.device;
    let cpu = Cpu::new().ok()?;
    let own = case.check("new_stream", &(), true, || device.new_stream())?;
    let foreign = Device::from(cpu.clone()).stream();
    let stream =
        || case.pick(&[&own, &foreign, &device.stream_for(case.pick(StreamRole::ALL))]).clone();
    let [first, second] = [(); 2].map(|()| case.check("record", &(), true, || stream().record()));
    let (first, second) = first.zip(second)?;
    case.check("wait_for", &(), true, || stream().wait_for(&first));
    case.check("is_complete", &(), true, || second.is_complete());
    case.check("duration_since", &(), Expect::Either, || first.duration_since(&second));

    let mut theirs = foreign.zeros::<KoalaBear>(case.tiny() + 1).ok()?;
    case.check("a foreign buffer", &(), false, || device.invert(&own, &mut theirs));
    case.check("a foreign stream", &(), false, || device.invert(&foreign, &mut theirs));
    let simd = case.pick(Simd::ALL);
    case.check("with_simd", &simd, true, || cpu.with_simd(simd));

    let sizes: Vec<_> = (0..case.below(3)).map(|_| case.count() >> 1).collect();
    case.check("choose_strategy", &sizes, !sizes.is_empty(), || {
        let allocate = |dry: &Device, &len: &usize| dry.stream().zeros::<u8>(len).map(drop);
        device.choose_strategy(case.word(), sizes.clone(), allocate)
    });
    let text = case.pick(&["", "cpu", "\0", "\"", "é", "ｃｐｕ", "cpu,cuda"]).repeat(case.below(3));
    case.check("BackendChoice", &text, text == "cpu", || text.parse::<BackendChoice>());
    let index = case.count();
    case.check("is_device_open", &index, true, || Ok(provium::is_device_open(index)));
    Some(())
}

pub fn settings(case: &Case<'_>) -> Option<()> {
    // These take real memory, even the pinned ones of a dry run.
    let bytes = || if case.once_in(3) { case.impossible() } else { case.tiny() << case.below(16) };
    let memory = || if case.target.is_dry() { case.count() } else { bytes() };
    let bits = || case.log(24) as u32;
    let mut config = Config::new().sharing(Sharing::Private);
    let gpu = gpu(case);
    // A pool keeps a bit for each block of the memory that it is asked for.
    let is_vast = case.target.is_dry() && gpu.memory > DeviceInfo::h100().memory;
    config = if case.target.is_dry() {
        config.dry_run_of(gpu)
    } else {
        config.max_memory(Target::MEMORY)
    };
    for _ in 0..case.below(4) {
        config = match case.below(16) {
            0 => config.device(case.like(1)),
            1 => config.sharing(case.pick(&[Sharing::Shared, Sharing::Exclusive])),
            2 => config.min_memory(memory()),
            3 => config.all_free_memory(case.count()),
            4 if case.target.is_dry() => config.max_memory(case.count()),
            4 => config.max_memory(bytes().min(Target::MEMORY)),
            5 | 6 if is_vast => config,
            5 => config.block_size(case.like(1 << case.below(33))),
            6 => config.smallest_domain::<Bn254Fr>(bits()),
            7 => config.wipe_on_free(true),
            8 => config.allocator(AllocatorKind::Driver),
            9 => config.pinned_memory(bytes()),
            10 => config.small_pinned_memory(bytes()),
            11 => config.staging_memory(bytes()),
            12 => config.root_fine_bits(bits()),
            13 => config.coset_fine_bits(bits()),
            14 => config.l2_persistence(true),
            _ => config.peers(Peers::Only((0..case.below(4)).map(|_| case.like(1)).collect())),
        };
    }
    let device = case
        .check("open", &config, Expect::Either, || Device::open(case.target.choice(), &config))?;
    let log_len = case.below(if case.target.is_dry() { 25 } else { 6 });
    case.check("work after opening", &(log_len, &config), true, || work(case, &device, log_len));
    case.check("dry_run", &config, true, || device.dry_run().map(drop))
}

fn gpu(case: &Case<'_>) -> DeviceInfo {
    let mut gpu = DeviceInfo::h100();
    let number = || case.pick(&[0, 1, case.count()]);
    for _ in 0..case.below(3) {
        match case.below(8) {
            0 => gpu.index = number(),
            1 => gpu.memory = number(),
            2 => gpu.compute_capability = (number() as u32, number() as u32),
            3 => gpu.multiprocessors = number() as u32,
            4 => gpu.shared_memory_per_block = number(),
            5 => gpu.l2_cache = number(),
            6 => gpu.max_persisting_l2 = number(),
            _ => gpu.max_l2_window = number(),
        }
    }
    gpu
}

/// Takes every planner that reads a setting or a property of the GPU.
fn work(case: &Case<'_>, device: &Device, log_len: usize) -> Result<()> {
    let stream = device.stream();
    let len = 1 << log_len;
    let mut data = stream.zeros::<KoalaBear>(len)?;
    stream.copy(&[KoalaBear::one()], data.slice_mut(..1)?)?;
    let options = NttOptions::new().shift(KoalaBear::COSET_SHIFT);
    device.ntt(&stream, MatrixMut::column(&mut data), &options)?;
    device.scan(&stream, &mut data, Sum, Prefix::Inclusive)?;
    device.sum(&stream, &data)?;
    if case.target.is_dry() {
        let points = stream.zeros(len)?;
        let scalars = stream.zeros::<Bn254Fr>(len)?;
        let _ = MsmBackend::<Bn254G1>::msm(device, &stream, &points, &scalars)?;
    }
    Ok(())
}
