//! MSMs on every backend: the testkit's checks, and what depends on a backend's memory.

use anyhow::{Result, ensure};
use ark_ec::VariableBaseMSM;
use ark_ec::short_weierstrass::Projective;
use provium::prelude::*;
use provium::{Bn254Fr, Bn254G1, Device, ErrorKind, MsmCurve, MsmOptions};
use provium_testkit::{Check, KnownBases, Suite, random_elements};

use crate::for_each_group;
use crate::harness::{Rig, Target, Trial, ensure_error, private};

/// The least work that launches the kernels.
pub fn quick_trials() -> Vec<Trial> {
    for_each_group!(quick_trial()).into()
}

pub fn trials() -> Vec<Trial> {
    const TARGETS: &[Target] = &[
        Target::Cpu,
        Target::Cuda,
        Target::CudaLowered,
        Target::Emulated,
        Target::EmulatedLowered,
        Target::EmulatedFullTiles,
    ];
    let checks = for_each_group!(Suite::msm_checks()).into_iter().flatten();
    let check = |check: Check<Device>| {
        let targets = if check.name.contains("bn254-g1") { TARGETS } else { Target::BACKENDS };
        Trial::of_check(check, targets)
    };
    let own = [
        Trial::new("msm/arkworks", Target::BACKENDS, arkworks),
        Trial::new("msm/memory-cap", Target::BACKENDS, memory_cap),
        Trial::new("msm/dry-run", Target::BACKENDS, dry_run),
        Trial::new("msm/unreduced-limbs", Target::BACKENDS, unreduced_limbs),
    ];
    checks.map(check).chain(own).collect()
}

fn quick_trial<C: MsmCurve>() -> Trial {
    Trial::new(format!("quick/msm/{}", C::NAME), Target::DRIVERS, |rig| {
        let device = rig.device()?;
        let known = KnownBases::<C>::random(1, 9);
        let stream = device.stream();
        let scalars = random_elements(2, 9);
        let bases =
            device.upload_bases(&stream, &known.points, &MsmOptions::new().precompute(1 << 20))?;
        ensure!(device.msm(&stream, &bases, &scalars)? == known.sum(0, &scalars), "a wrong sum");

        let mut points = known.points;
        let stray = |points: &[_]| device.find_off_curve(&stream, (&stream.upload(points)?).into());
        ensure!(stray(&points)?.is_none(), "a point of the curve is refused");
        for index in [7, 4] {
            points[index].x = points[index].y;
            ensure!(stray(&points)? == Some(index), "point {index} is not found");
        }
        Ok(())
    })
}

fn terms(rig: &Rig, on_emulator: usize, elsewhere: usize) -> (KnownBases<Bn254G1>, Vec<Bn254Fr>) {
    let len = if rig.target.is_emulated() { on_emulator } else { elsewhere };
    let known = KnownBases::random(rig.seed(), len).with_special_points(rig.seed());
    (known, random_elements(rig.seed() + 1, len))
}

/// Random scalars, scalars from {0, 1, r - 1}, and equal ones.
fn arkworks(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let (known, random) = terms(rig, 700, 1 << 16);
    let small = random.iter().map(|value| Bn254Fr::from(value.to_limbs()[0] as i64 % 2)).collect();
    for scalars in [vec![random[0]; random.len()], small, random] {
        let sum = device.msm(&device.stream(), &known.points, &scalars)?;
        ensure!(sum == Projective::msm_unchecked(&known.points, &scalars), "a wrong sum");
    }
    Ok(())
}

fn capped(rig: &Rig, bytes: usize) -> Result<Device> {
    Ok(rig.open(&private().block_size(4096).max_memory(bytes))?)
}

/// The cap holds the bases, but neither their multiples nor the scratch memory of a whole MSM.
fn memory_cap(rig: &Rig) -> Result<()> {
    let (known, scalars) = terms(rig, 2000, 30_000);
    let bytes = size_of_val(&known.points[..]);
    let room = if rig.target == Target::Cpu { bytes / 4 } else { 5 * bytes.max(200_000) };
    let device = capped(rig, bytes + room)?;
    let stream = device.stream();
    let greedy = MsmOptions::new().precompute(usize::MAX);
    let bases = device.upload_bases(&stream, &known.points, &greedy)?;
    ensure!(bases.bytes() == bytes, "{bases:?} leaves no room");
    ensure!(device.msm(&stream, &bases, &scalars)? == known.sum(0, &scalars), "a wrong sum");

    let mut hoard = Vec::new();
    while let Ok(block) = stream.zeros::<u8>(4096) {
        hoard.push(block);
    }
    ensure_error(device.msm(&stream, &bases, &scalars), ErrorKind::OutOfMemory, &["msm"])?;
    drop((hoard, bases));
    let sum = device.msm(&stream, &known.points[..600], &scalars[..600])?;
    ensure!(sum == known.sum(0, &scalars[..600]), "a wrong sum after the failure");
    Ok(())
}

fn dry_run(rig: &Rig) -> Result<()> {
    let device = capped(rig, 1 << 30)?;
    let (known, scalars) = terms(rig, 50, 5000);
    let peak = |device: &Device| -> Result<usize> {
        let stream = device.stream();
        let options = MsmOptions::new().precompute(usize::MAX);
        let bases = device.upload_bases(&stream, &known.points, &options)?;
        let _ = device.msm(&stream, &bases, &scalars)?;
        Ok(device.stats().peak)
    };
    let predicted = peak(&device.dry_run()?)?;
    let found = peak(&device)?;
    ensure!(predicted == found && found > 0, "the peak is {found} bytes instead of {predicted}");
    Ok(())
}

/// Safe code can put any bits in a buffer. The sum means nothing then, but the backend must live on.
fn unreduced_limbs(rig: &Rig) -> Result<()> {
    let device = rig.device()?;
    let (known, scalars) = terms(rig, 40, 5000);
    let stream = device.stream();
    let mut points = stream.upload(&known.points)?;
    let mut noise = stream.upload(&scalars)?;
    for bytes in [points.slice_mut(..)?.into_bytes(), noise.slice_mut(..)?.into_bytes()] {
        let high_bits: Vec<_> = (0..bytes.len()).map(|index| 0xf0 | (index % 13) as u8).collect();
        stream.copy(&high_bits, bytes)?;
    }
    let _ = device.msm(&stream, &points, &noise)?;
    let sum = device.msm(&stream, &known.points, &scalars)?;
    ensure!(sum == known.sum(0, &scalars), "a wrong sum afterwards");
    Ok(())
}
