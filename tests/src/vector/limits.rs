//! Memory that is predicted or runs out, and the largest lengths.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{BabyBear, Bn254Fr, Config, ErrorKind, KoalaBear, Matrix, MatrixMut};
use provium_testkit::{ensure_invalid, random_elements};

use super::everything;
use crate::harness::{Rig, Target, Trial, ensure_error, private};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("vector/a-dry-run-predicts-the-peak", Target::BACKENDS, dry_run),
        Trial::new("vector/out-of-memory-loses-nothing", Target::BACKENDS, out_of_memory),
        Trial::new("vector/too-many-cells", &[Target::Cpu], too_many),
    ]
}

fn dry_run(rig: &Rig) -> Result<()> {
    let device = rig.open(&private())?;
    let dry = device.dry_run()?;
    ensure!(everything::<Bn254Fr>(&dry, 1 << 10)?.iter().all(|&value| value == 0.into()));
    everything::<Bn254Fr>(&device, 1 << 10)?;
    ensure!(dry.stats() == device.stats(), "{:?} and {:?}", dry.stats(), device.stats());
    Ok(())
}

fn out_of_memory(rig: &Rig) -> Result<()> {
    const LEN: usize = 1 << 18;
    let device = rig.open(&private().max_memory(4 << 20))?;
    let stream = &device.stream();
    let elements = random_elements::<BabyBear>(1, LEN);
    let words: Vec<_> = elements.iter().map(|element| element.word()).collect();
    let mut keys = stream.upload(&words)?;
    let mut values = stream.upload(&words)?;
    let mut output = stream.upload(&elements)?;
    let variables = Matrix::column_major(&keys, LEN, 1)?;
    let one = [BabyBear::new(1)];
    let matrix = MatrixMut::column_major(&mut output, LEN, 1)?;
    let results = [
        device.permutation_polynomials(stream, variables, &one, BabyBear::TOP_ROOT, matrix),
        device.sort_pairs(stream, &mut keys, &mut values),
    ];
    for result in results {
        ensure_error(result, ErrorKind::OutOfMemory, &[])?;
    }
    ensure!(stream.download(&keys)? == words && stream.download(&values)? == words);
    ensure!(stream.download(&output)? == elements);
    device.sort(stream, keys.slice_mut(..100)?)?;
    ensure!(stream.download(keys.slice(..100)?)?.is_sorted());
    Ok(())
}

/// A dry run has room for operands of any size.
fn too_many(rig: &Rig) -> Result<()> {
    let mut gpu = provium::DeviceInfo::h100();
    gpu.memory = 1 << 40;
    let device = rig.open(&Config::new().dry_run_of(gpu))?;
    let stream = &device.stream();
    let mut ids = stream.zeros(1 << 32)?;
    let mut output = stream.zeros::<KoalaBear>(1 << 32)?;
    ensure_invalid(device.sort(stream, &mut ids), "more than 2^32 - 1")?;
    for (rows, columns, cause) in
        [(1 << 24, 256, "2^32 - 1 cells"), (1 << 25, 1, "koalabear's 2^24")]
    {
        let cosets = stream.zeros(columns)?;
        let root = KoalaBear::TOP_ROOT;
        let variables = Matrix::column_major(&ids, rows, columns)?;
        let output = MatrixMut::column_major(&mut output, rows, columns)?;
        ensure_invalid(
            device.permutation_polynomials(stream, variables, &cosets, root, output),
            cause,
        )?;
    }
    Ok(())
}
