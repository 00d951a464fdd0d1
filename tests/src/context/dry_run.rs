//! Predicting memory, and choosing a strategy by it.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{BabyBear, Device, ErrorKind, Matrix, MatrixMut, NttOptions};

use super::{MIB, Sample, private};
use crate::harness::{Rig, Target, Trial, ensure_error};

pub fn trials() -> Vec<Trial> {
    let trial = |name, targets, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("context/dry-run/{name}"), targets, body)
    };
    vec![
        trial("from-the-present-state", Target::BACKENDS, present_state),
        trial("strategies", Target::BACKENDS, strategies),
        #[cfg(feature = "cuda")]
        trial("a-described-GPU-needs-none", &[Target::Host], described),
        #[cfg(feature = "cuda")]
        trial("bit-reversed-output-needs-little-memory", &[Target::Host], |_| {
            little_memory::<BabyBear>().and(little_memory::<provium::Bls12_381Fr>())
        }),
        #[cfg(feature = "cuda")]
        trial("a-described-GPU-equals-the-real-one", Target::DRIVERS, described_equals_real),
    ]
}

fn present_state(rig: &Rig) -> Result<()> {
    for persists in [false, true] {
        let device = rig.open(&private().l2_persistence(persists))?;
        let warm = Sample::new(6)?;
        let cold = Sample::new(15)?;
        warm.check(&device)?;
        let mut key = device.stream().upload(&warm.input)?;

        let dry = device.dry_run()?;
        let before = device.stats();
        dry.ntt(
            &dry.stream(),
            MatrixMut::column_major(&mut key, warm.rows, 2)?,
            &Sample::options(),
        )?;
        ensure!(cold.compute(&dry)?.iter().all(|&value| value == BabyBear::new(0)));
        ensure!(device.stats() == before && device.stream().download(&key)? == warm.input);

        cold.check(&device)?;
        ensure!(dry.stats() == device.stats(), "{:?} and {:?}", dry.stats(), device.stats());
        let of_dry_run = dry.stream().zeros::<u8>(1)?;
        ensure_error(
            device.stream().download(&of_dry_run),
            ErrorKind::InvalidInput,
            &["another backend"],
        )?;
    }
    Ok(())
}

fn strategies(rig: &Rig) -> Result<()> {
    let device = rig.open(&private().max_memory(8 * MIB))?;
    let _key = device.stream().zeros::<u8>(3 * MIB)?;
    let mut tried = Vec::new();
    let mut choose = |key, candidates: &[usize]| {
        device.choose_strategy(key, candidates.iter().copied(), |dry, &mebibytes| {
            tried.push(mebibytes);
            dry.stream().zeros::<u8>(mebibytes * MIB).map(drop)
        })
    };
    ensure!(choose(1, &[9, 6, 5, 1])? == 5 && choose(1, &[2])? == 5 && choose(2, &[2])? == 2);
    device.caches().reset_strategies();
    ensure!(choose(1, &[2])? == 2);
    ensure_error(choose(3, &[7]), ErrorKind::OutOfMemory, &["7 MiB needed", "5 MiB free"])?;
    ensure_error(choose(3, &[]), ErrorKind::InvalidInput, &["no candidates"])?;
    ensure!(tried == [9, 6, 5, 2, 2, 7] && device.stats().peak == 3 * MIB, "{tried:?}");
    Ok(())
}

/// An LDE with its input and output.
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
fn extend(device: &Device, log_rows: u32, columns: usize) -> provium::Result<()> {
    let stream = device.stream();
    let rows = 1 << log_rows;
    let input = stream.zeros::<BabyBear>(rows * columns)?;
    let mut output = stream.zeros(8 * rows * columns)?;
    let output = MatrixMut::column_major(&mut output, 8 * rows, columns)?;
    device.lde(&stream, Matrix::column_major(&input, rows, columns)?, output, &NttOptions::new())
}

#[cfg(feature = "cuda")]
fn described(_: &Rig) -> Result<()> {
    let open =
        |gpu| Device::open(provium::BackendChoice::Cuda, &provium::Config::new().dry_run_of(gpu));
    let mut gpu = provium::DeviceInfo::h100();
    let device = open(gpu.clone())?;
    extend(&device, 24, 64)?;
    let labels: Vec<_> = device.stats().blocks.iter().map(|block| block.label).collect();
    let beyond_data = device.stats().peak - 9 * 4096 * MIB;
    ensure!(
        labels.contains(&"twiddles") && (256 * MIB..258 * MIB).contains(&beyond_data),
        "{:?}",
        device.stats()
    );
    gpu.memory = 8192 * MIB;
    ensure_error(
        extend(&open(gpu)?, 24, 64),
        ErrorKind::OutOfMemory,
        &["32 GiB needed", "4 GiB free"],
    )
    .map(drop)
}

#[cfg(feature = "cuda")]
fn described_equals_real(rig: &Rig) -> Result<()> {
    let dry = rig.open(&private().dry_run_of(provium::devices()?.swap_remove(0)))?;
    extend(&dry, 15, 1)?;
    if rig.target.is_emulated() {
        ensure!(rig.emulator().counters().launches == 0 && rig.emulator().leaks().is_empty());
    }
    let real = rig.open(&private().max_memory(dry.stats().peak_reserved))?;
    extend(&real, 15, 1)?;
    ensure!(dry.stats() == real.stats(), "{:?} and {:?}", dry.stats(), real.stats());
    Ok(())
}

/// In place, tables and scratch together stay under 64 MiB at every length.
#[cfg(feature = "cuda")]
fn little_memory<F: provium::NttField>() -> Result<()> {
    use provium::{BackendChoice, Config, DeviceInfo, MatrixLayout, Order};
    for log_rows in 0..=27 {
        for layout in [MatrixLayout::RowMajor, MatrixLayout::ColumnMajor] {
            let device =
                Device::open(BackendChoice::Cuda, &Config::new().dry_run_of(DeviceInfo::h100()))?;
            let stream = device.stream();
            let rows = 1 << log_rows;
            let columns = 3 << (27 - log_rows);
            let mut data = stream.zeros::<F>(rows * columns)?;
            let before = device.stats().peak;
            for order in [Order::Natural, Order::BitReversed] {
                let options = NttOptions::new().input_order(order).output_order(Order::BitReversed);
                let matrix = MatrixMut::new(&mut data, rows, columns, layout)?;
                device.ntt(&stream, matrix, &options.shift(F::COSET_SHIFT))?;
            }
            let more = device.stats().peak - before;
            ensure!(more < 64 * MIB, "2^{log_rows} rows, {layout:?}: {more} bytes");
        }
    }
    Ok(())
}
