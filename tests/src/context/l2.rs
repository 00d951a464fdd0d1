//! The twiddles' place in the L2 cache.

use anyhow::{Context, Result, ensure};
use provium::prelude::*;
use provium::{
    BabyBear, Config, DeviceStream, Goldilocks, MatrixMut, NttField, NttOptions, StreamRole,
};
use provium_emulator::Gpu;

use super::{Sample, private};
use crate::harness::{Rig, Target, Trial};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("context/l2/window-and-limit", Target::DRIVERS, window_and_limit).alone(),
        Trial::new("context/l2/a-GPU-without-it", &[Target::Emulated], without),
    ]
}

/// Transforms on `stream`, and reads its window back from the driver.
fn window_after<F: NttField>(stream: &DeviceStream) -> Result<Option<(u64, usize)>> {
    let mut data = stream.zeros::<F>(1 << 15)?;
    stream.backend().ntt(
        stream,
        MatrixMut::column_major(&mut data, 1 << 15, 1)?,
        &NttOptions::new(),
    )?;
    let window = stream.as_cuda().context("no GPU")?.l2_window()?;
    Ok(window.map(|window| (window.address, window.bytes)))
}

fn window_and_limit(rig: &Rig) -> Result<()> {
    let witness = rig.open(&Config::new().l2_persistence(false))?;
    let limit = || anyhow::Ok(witness.as_cuda().context("no GPU")?.persisting_l2()?);
    let before = limit()?;
    ensure!(window_after::<BabyBear>(&witness.stream())?.is_none() && limit()? == before);

    let device = rig.open(&private().l2_persistence(true))?;
    let (address, first) =
        window_after::<BabyBear>(&device.stream())?.context("there is no window")?;
    let both = window_after::<Goldilocks>(&device.stream())?.context("there is no window")?;
    ensure!(both.0 == address && (128 << 10..both.1).contains(&first), "{first} and then {both:?}");
    for stream in [device.stream_for(StreamRole::Auxiliary3), device.new_stream()?] {
        ensure!(
            window_after::<BabyBear>(&stream)? == Some(both),
            "another stream has another window"
        );
    }
    let raised = limit()?;
    ensure!(
        (before + both.1..before + both.1 + (4 << 20)).contains(&raised),
        "{before} became {raised}"
    );
    Sample::new(15)?.check(&device)?;
    drop(device);
    ensure!(limit()? == before, "closing left the limit at {}, not {before}", limit()?);
    Ok(())
}

fn without(rig: &Rig) -> Result<()> {
    rig.emulator()
        .reset(provium_emulator::Config::default().gpus([Gpu::h100().without_l2_persistence()]));
    let device = rig.open(&private().l2_persistence(true))?;
    ensure!(window_after::<BabyBear>(&device.stream())?.is_none());
    ensure!(device.stats().peak < 1 << 20, "it made an arena all the same");
    Ok(())
}
