//! Each setting takes effect.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{
    AllocatorKind, BabyBear, BackendChoice, Bls12_381G2, Config, Device, ErrorKind, Matrix,
    MsmOptions, Sharing,
};
use provium_testkit::KnownBases;

use super::{MIB, Sample, private};
use crate::harness::{Rig, Target, Trial, ensure_error};

pub fn trials() -> Vec<Trial> {
    let trial = |name, targets, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("context/settings/{name}"), targets, body)
    };
    vec![
        trial("growth", Target::BACKENDS, growth),
        trial("minimum", Target::BACKENDS, minimum),
        trial("maximum", Target::BACKENDS, maximum),
        trial("all-free-memory", Target::DRIVERS, all_free_memory).alone(),
        trial("all-free-memory-and-a-large-stack", &[Target::Cuda], large_stack).alone(),
        trial("scattered-free-memory", Target::DRIVERS, scattered),
        trial("block-size", Target::BACKENDS, block_size),
        trial("alignment", Target::BACKENDS, alignment),
        trial("table-splits", Target::DRIVERS, table_splits),
        trial("tables-stay-bounded", Target::DRIVERS, tables_stay_bounded),
        trial("eager-set-up", Target::DRIVERS, eager_set_up),
        trial("driver-pool", Target::DRIVERS, driver_pool),
        trial("sharing", Target::BACKENDS, sharing).alone(),
        trial("cap-from-the-environment", &[Target::Host], cap_from_the_environment),
        #[cfg(feature = "cuda")]
        trial("the-called-handle-decides", &[Target::Emulated], called_handle),
    ]
}

fn growth(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    ensure!(device.stats().reserved == 0, "a fresh pool holds memory");
    let trace = device.stream().zeros_with_label::<u8>(40 * MIB, "trace")?;
    let small = device.stream().zeros_with_label::<u8>(10, "seed")?;
    let stats = device.stats();
    let blocks: Vec<_> = stats.blocks.iter().map(|block| (block.label, block.bytes)).collect();
    ensure!(
        blocks == [("trace", 40 * MIB), ("seed", 10)] && stats.live == 40 * MIB + 256,
        "{stats:?}"
    );
    drop((trace, small));
    ensure!(device.stats().largest_free_run == 40 * MIB);
    device.trim()?;
    let stats = device.stats();
    ensure!((stats.live, stats.reserved, stats.peak) == (0, 0, 40 * MIB + 256), "{stats:?}");
    Ok(())
}

fn minimum(rig: &Rig) -> Result<()> {
    let device = rig.open(&private().min_memory(3 * MIB))?;
    device.trim()?;
    ensure!(device.stats().reserved == 3 * MIB && device.stats().largest_free_run == 3 * MIB);
    let error = ensure_error(
        rig.open(&private().min_memory(1 << 56)),
        ErrorKind::OutOfMemory,
        &["minimum"],
    )?;
    ensure!(error.bytes_needed() == Some(1 << 56));
    Ok(())
}

fn maximum(rig: &Rig) -> Result<()> {
    let device = rig.open(&private().max_memory(4 * MIB))?;
    let held = device.stream().zeros_with_label::<u8>(3 * MIB, "key")?;
    let words = ["cap of 4 MiB", "\"key\"", "2 MiB needed", "1 MiB free"];
    let error = ensure_error(device.stream().zeros::<u8>(2 * MIB), ErrorKind::OutOfMemory, &words)?;
    ensure!((error.bytes_needed(), error.bytes_free()) == (Some(2 * MIB), Some(MIB)));
    drop(held);
    Sample::new(15)?.check(&device)?;
    ensure!(device.stats().peak_reserved == 4 * MIB);

    // Room for the data and the tables, and none for the scratch that natural order would like.
    let tight = rig.open(&private().block_size(4096).max_memory(MIB / 2))?;
    Sample::new(15)?.check(&tight)
}

fn all_free_memory(rig: &Rig) -> Result<()> {
    const RESERVE: usize = 1024 * MIB;
    let total = provium::devices()?[0].memory;
    let device = rig.open(&private().all_free_memory(RESERVE))?;
    let reserved = device.stats().reserved;
    ensure!((total - 2 * RESERVE..=total - RESERVE).contains(&reserved), "{reserved} of {total}");
    Sample::new(8)?.check(&device)?;
    ensure_error(device.stream().zeros::<u8>(reserved), ErrorKind::OutOfMemory, &[])?;
    ensure!(device.stats().reserved == reserved, "the pool grew into the reserve");
    ensure_error(rig.open(&private().all_free_memory(total)), ErrorKind::OutOfMemory, &["reserve"])
        .map(drop)
}

/// Preparing these bases takes the largest stack of any kernel. The reserve is the manual's.
fn large_stack(rig: &Rig) -> Result<()> {
    let device = rig.open(&private().all_free_memory(256 * MIB))?;
    let (bases, stream) = (KnownBases::<Bls12_381G2>::random(rig.seed(), 5000), device.stream());
    let prepared =
        device.upload_bases(&stream, &bases.points, &MsmOptions::new().precompute(MIB << 6))?;
    let sum = device.msm(&stream, &prepared, &bases.logs)?;
    let cpu = provium::Cpu::new()?;
    ensure!(sum == cpu.msm(&cpu.stream(), &bases.points, &bases.logs)?, "the sum is wrong");
    Ok(())
}

/// Every other buffer is freed, and one new buffer takes their pages.
fn scattered(rig: &Rig) -> Result<()> {
    for minimum in [0, 32 * MIB] {
        let stream = rig.open(&private().min_memory(minimum).max_memory(32 * MIB))?.stream();
        let fill = |value| stream.upload(&vec![value; MIB]);
        let all = (0..8u32).map(fill).collect::<Result<Vec<_>, _>>()?;
        let kept: Vec<_> = all.into_iter().step_by(2).collect();
        let words = Vec::from_iter(0..4 * MIB as u32);
        ensure!(stream.download(&stream.upload(&words)?)? == words, "the new buffer is wrong");
        for (buffer, value) in kept.iter().zip([0, 2, 4, 6]) {
            ensure!(stream.download(buffer)? == vec![value; MIB], "a kept buffer has changed");
        }
    }
    Ok(())
}

fn block_size(rig: &Rig) -> Result<()> {
    for (config, live) in
        [(private().smallest_domain::<BabyBear>(12), 32 << 10), (private().block_size(MIB), 20_224)]
    {
        let device = rig.open(&config)?;
        let _buffer = device.stream().zeros::<u8>(20_000)?;
        ensure!(device.stats().live == live, "{:?}", device.stats());
    }
    Ok(())
}

fn alignment(rig: &Rig) -> Result<()> {
    for kind in [AllocatorKind::Bitmap, AllocatorKind::Driver] {
        let device = rig.open(&private().allocator(kind))?;
        for (size, align) in [(0, 4096), (1, 1), (3, 512), (1000, 1 << 16), (MIB + 1, 4 * MIB)] {
            let block =
                device.allocate(std::alloc::Layout::from_size_align(size, align)?, "aligned")?;
            ensure!(
                block.bytes() == size && block.address().is_multiple_of(align as u64),
                "{block:?}"
            );
        }
    }
    Ok(())
}

/// The sizes of a backend's tables, largest first.
fn tables(device: &Device) -> Vec<usize> {
    let blocks = device.stats().blocks.into_iter();
    blocks.filter(|block| block.label == "twiddles").map(|block| block.bytes).collect()
}

fn table_splits(rig: &Rig) -> Result<()> {
    let sample = Sample::new(15)?;
    let entries = |fine: u32| size_of::<BabyBear>() * ((1 << fine) + (1 << (15 - fine)));
    for (root, coset) in [(3, 11), (13, 0)] {
        let device = rig.open(&private().root_fine_bits(root).coset_fine_bits(coset))?;
        sample.check(&device)?;
        let found = tables(&device);
        ensure!(found.contains(&entries(root)) && found.contains(&entries(coset)), "{found:?}");
    }
    Ok(())
}

fn tables_stay_bounded(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let data = device.stream().zeros::<BabyBear>(2)?;
    for shift in 2..400 {
        let options = Sample::options().shift(BabyBear::new(shift));
        device.prepare_ntt(Matrix::column_major(&data, 2, 1)?, &options)?;
    }
    ensure!(tables(&device).len() == 512, "{} tables", tables(&device).len());
    Sample::new(5)?.check(&device)
}

fn eager_set_up(rig: &Rig) -> Result<()> {
    let large = Sample::new(15)?;
    let small = Sample::new(4)?;
    for order in [[&large, &small], [&small, &large]] {
        let device = rig.open(&private())?;
        ensure!(tables(&device).is_empty(), "opening made tables");
        for sample in order {
            device.prepare_ntt(
                Matrix::column_major(&sample.input, sample.rows, 2)?,
                &Sample::options(),
            )?;
        }
        let prepared = tables(&device);
        order.iter().try_for_each(|sample| sample.check(&device))?;
        ensure!(!prepared.is_empty() && tables(&device) == prepared, "the first use made tables");
    }
    Ok(())
}

fn driver_pool(rig: &Rig) -> Result<()> {
    let device =
        rig.open(&private().allocator(AllocatorKind::Driver).min_memory(MIB).max_memory(8 * MIB))?;
    ensure!(device.stats().reserved >= MIB && device.stats().peak == 0, "{:?}", device.stats());
    let held = device.stream().zeros_with_label::<u8>(5 * MIB, "key")?;
    ensure!(device.stats().live == 5 * MIB && device.stats().blocks[0].label == "key");
    let error = ensure_error(device.stream().zeros::<u8>(4 * MIB), ErrorKind::OutOfMemory, &[])?;
    ensure!(error.bytes_free() == Some(3 * MIB), "{error}");
    drop(held);
    Sample::new(15)?.check(&device)?;
    device.trim()?;
    ensure!(device.stats().live == 0);
    ensure_error(device.dry_run(), ErrorKind::Unsupported, &["driver's pool"]).map(drop)
}

fn sharing(rig: &Rig) -> Result<()> {
    let exclusive = Config::new().sharing(Sharing::Exclusive);
    let first = rig.open(&Config::new().max_memory(64 * MIB))?;
    let buffer = first.stream().upload(&[7u32; 3])?;
    ensure!(rig.open(&Config::new())?.stream().download(&buffer)? == [7; 3]);
    ensure_error(
        rig.open(&Config::new().max_memory(MIB)),
        ErrorKind::DeviceInUse,
        &["other settings"],
    )?;
    drop(first);
    ensure_error(rig.open(&exclusive), ErrorKind::DeviceInUse, &["buffer"])?;
    drop(buffer);

    ensure_error(rig.open(&exclusive.clone().min_memory(1 << 56)), ErrorKind::OutOfMemory, &[])?;
    let claim = rig.open(&exclusive)?;
    let is_gpu = claim.as_cpu().is_none();
    ensure!(provium::is_device_open(0) == is_gpu);
    ensure_error(rig.open(&Config::new()), ErrorKind::DeviceInUse, &["exclusively"])?;
    if is_gpu {
        ensure_error(
            Device::open(BackendChoice::Auto, &Config::new()),
            ErrorKind::DeviceInUse,
            &[],
        )?;
    }
    drop(claim);
    ensure!(!provium::is_device_open(0));
    Sample::new(6)?.check(&rig.open(&Config::new())?)
}

fn cap_from_the_environment(rig: &Rig) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("large.json");
    let case = r#"{"op": "ntt", "field": "babybear", "rows": 1048576, "columns": 1, "sha256": "",
        "input": {"seed": 1}, "input_order": "natural", "output_order": "natural", "head": []}"#;
    std::fs::write(&file, format!(r#"{{"cases": [{case}]}}"#))?;
    for (cap, wanted) in
        [("1m", "cap of 1 MiB"), ("2 MiB", "cap of 2 MiB"), ("lots", "PROVIUM_MAX_MEMORY")]
    {
        let mut tool = rig.tool("vectors");
        let (_, output) =
            rig.output(tool.env("PROVIUM_MAX_MEMORY", cap).args(["--backend", "cpu"]).arg(&file))?;
        ensure!(output.contains(wanted), "a cap of {cap:?} gave:\n{output}");
    }
    Ok(())
}

/// Handles to one context share their streams, and may differ in how they compute.
#[cfg(feature = "cuda")]
fn called_handle(rig: &Rig) -> Result<()> {
    use provium::{MatrixMut, cuda::__private::Limits};
    let plain = rig.open(&private())?;
    let limits = Limits { max_log_points: 3, ..Limits::default() };
    let lowered = Device::from(plain.as_cuda().expect("the target is a GPU").with_limits(limits));
    let mut data = plain.stream().zeros::<BabyBear>(1 << 9)?;
    let mut launches = |called: &Device, owner: &Device| {
        let before = rig.emulator().counters().launches;
        let column = MatrixMut::column_major(&mut data, 1 << 9, 1)?;
        called.ntt(&owner.stream(), column, &Sample::options())?;
        anyhow::Ok(rig.emulator().counters().launches - before)
    };
    // The first calls also make tables.
    launches(&plain, &plain).and(launches(&lowered, &lowered))?;
    let passes = [launches(&plain, &lowered)?, launches(&lowered, &plain)?];
    ensure!(passes == [1, 3], "{passes:?}");
    Ok(())
}
