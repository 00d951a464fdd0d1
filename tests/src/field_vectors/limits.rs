//! Memory that is predicted or runs out, and the largest lengths.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{BabyBear, Bn254Fr, Config, ErrorKind, KoalaBear, Matrix, MatrixMut, Sharing};
use provium_testkit::{ensure_invalid, random_elements};

use super::everything;
use crate::harness::{Rig, Target, Trial, skip};

pub fn trials() -> Vec<Trial> {
    vec![
        Trial::new("vector/a-dry-run-predicts-the-peak", Target::BACKENDS, dry_run),
        Trial::new("vector/out-of-memory-loses-nothing", Target::BACKENDS, out_of_memory),
        Trial::new("vector/too-many-cells", &[Target::Cpu], too_many),
        Trial::new("large/vector/indices-pass-32-bits", &[Target::Cuda], past_32_bits),
    ]
}

fn private() -> Config {
    Config::new().sharing(Sharing::Private)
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
    let (stream, elements) = (&device.stream(), random_elements::<BabyBear>(1, LEN));
    let words: Vec<_> = elements.iter().map(|element| element.word()).collect();
    let (mut keys, mut values) = (stream.upload(&words)?, stream.upload(&words)?);
    let mut output = stream.upload(&elements)?;
    let (variables, one) = (Matrix::column_major(&keys, LEN, 1)?, [BabyBear::new(1)]);
    let matrix = MatrixMut::column_major(&mut output, LEN, 1)?;
    let results = [
        device.permutation_polynomials(stream, variables, &one, BabyBear::TOP_ROOT, matrix),
        device.sort_pairs(stream, &mut keys, &mut values),
    ];
    for result in results {
        ensure!(result.as_ref().is_err_and(|it| it.kind() == ErrorKind::OutOfMemory), "{result:?}");
    }
    ensure!(stream.download(&keys)? == words && stream.download(&values)? == words);
    ensure!(stream.download(&output)? == elements);
    device.sort(stream, keys.slice_mut(..100)?)?;
    ensure!(stream.download(keys.slice(..100)?)?.is_sorted());
    Ok(())
}

/// A dry run has room for operands of any size.
fn too_many(rig: &Rig) -> Result<()> {
    let mut card = provium::DeviceInfo::h100();
    card.memory = 1 << 40;
    let device = rig.open(&Config::new().dry_run_of(card))?;
    let stream = &device.stream();
    let (mut ids, mut output) = (stream.zeros(1 << 32)?, stream.zeros::<KoalaBear>(1 << 32)?);
    ensure_invalid(device.sort(stream, &mut ids), "more than 2^32 - 1")?;
    for (rows, columns, cause) in
        [(1 << 24, 256, "2^32 - 1 cells"), (1 << 25, 1, "koalabear's 2^24")]
    {
        let (cosets, root) = (stream.zeros(columns)?, KoalaBear::TOP_ROOT);
        let variables = Matrix::column_major(&ids, rows, columns)?;
        let output = MatrixMut::column_major(&mut output, rows, columns)?;
        ensure_invalid(
            device.permutation_polynomials(stream, variables, &cosets, root, output),
            cause,
        )?;
    }
    Ok(())
}

/// A geometric sequence stays one, so its sum is known at each step.
fn past_32_bits(rig: &Rig) -> Result<()> {
    const LEN: usize = (1 << 32) + 1001;
    let (device, one, ratio) = (rig.device()?, BabyBear::new(1), BabyBear::COSET_SHIFT);
    let stream = &device.new_stream()?;
    let mut data = match stream.zeros::<BabyBear>(LEN) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => return skip(error.to_string()),
        data => data?,
    };
    let is_sum =
        |sum: BabyBear, ratio: BabyBear| sum * (ratio - one) == ratio.power(LEN as u64) - one;
    device.powers(stream, one, ratio, &mut data)?;
    ensure!(is_sum(device.sum(stream, &data)?, ratio));
    device.invert(stream, &mut data)?;
    device.mul_powers(stream, &mut data, one, ratio)?;
    device.add(stream, &mut data, one)?;
    ensure!(device.inner_product(stream, &data, &data)? == BabyBear::from(4 * LEN as u64));
    device.sub(stream, &mut data, one)?;
    ensure!(is_sum(device.evaluate(stream, &data, ratio)?, ratio));
    // Dividing ones by X − 1 counts down to 1.
    device.divide_by_linear(stream, &mut data, one)?;
    ensure!(device.sum(stream, &data)? == BabyBear::from(LEN as u64 * (LEN as u64).div_ceil(2)));
    device.scatter_strided(stream, &[one, ratio], LEN - 1, &mut data)?;
    ensure!(stream.download(data.slice(LEN - 2..)?)? == [one + one, ratio]);
    Ok(())
}
