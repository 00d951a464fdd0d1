//! Matrices and vectors with more elements than 32 bits can count.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{
    BabyBear, Buffer, DeviceStream, ErrorKind, MatrixLayout, MatrixMut, NttOptions, Order,
};
use rayon::prelude::*;

use crate::harness::{Rig, Target, Trial, skip};

const ROWS: usize = 1 << 22;
const COLUMNS: usize = 1025;

pub fn trials() -> Vec<Trial> {
    let trial = |name, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("large/{name}"), &[Target::Cuda], body)
    };
    vec![
        trial("ntt/column-major", |rig| ntt(rig, MatrixLayout::ColumnMajor)),
        trial("ntt/row-major", |rig| ntt(rig, MatrixLayout::RowMajor)),
        trial("vector", vector),
    ]
}

/// Skips the trial on a GPU that is too small.
fn zeros(stream: &DeviceStream, len: usize) -> Result<Buffer<BabyBear>> {
    match stream.zeros(len) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => skip(error.to_string()),
        buffer => Ok(buffer?),
    }
}

/// Every column is the polynomial 1, so every value is 1.
fn ntt(rig: &Rig, layout: MatrixLayout) -> Result<()> {
    let device = rig.device()?;
    let one = BabyBear::new(1);
    let stream = device.new_stream()?;
    let mut matrix = zeros(&stream, ROWS * COLUMNS)?;
    let stride = if layout == MatrixLayout::RowMajor { 1 } else { ROWS };
    let resident_one = stream.upload(&[one])?;
    for column in 0..COLUMNS {
        stream.copy(&resident_one, matrix.slice_mut(column * stride..=column * stride)?)?;
    }
    let options = NttOptions::new().output_order(Order::BitReversed);
    device.ntt(&stream, MatrixMut::new(&mut matrix, ROWS, COLUMNS, layout)?, &options)?;

    let mut part = vec![one; 25 * ROWS];
    for start in (0..matrix.len()).step_by(part.len()) {
        stream.copy(matrix.slice(start..start + part.len())?, &mut part)?;
        let wrong = part.par_chunks(1 << 16).position_first(|chunk| {
            chunk.iter().fold(false, |is_wrong, &value| is_wrong | (value != one))
        });
        let wrong = wrong.map(|chunk| start + (chunk << 16));
        ensure!(wrong.is_none(), "a value is not 1, soon after element {wrong:?}");
    }
    Ok(())
}

/// A geometric sequence stays one, so its sum is known at each step.
fn vector(rig: &Rig) -> Result<()> {
    const LEN: usize = (1 << 32) + 1001;
    let device = rig.device()?;
    let one = BabyBear::new(1);
    let ratio = BabyBear::COSET_SHIFT;
    let stream = &device.new_stream()?;
    let mut data = zeros(stream, LEN)?;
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
