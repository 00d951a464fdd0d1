//! Matrices with more elements than 32 bits can count.

use anyhow::{Result, ensure};
use provium::prelude::*;
use provium::{BabyBear, ErrorKind, MatrixLayout, MatrixMut, NttOptions, Order};
use rayon::prelude::*;

use crate::harness::{Rig, Target, Trial, skip};

const ROWS: usize = 1 << 22;
const COLUMNS: usize = 1025;

pub fn trials() -> Vec<Trial> {
    let trial = |name, layout| {
        let name = format!("large/indices-pass-32-bits/{name}");
        Trial::new(name, &[Target::Cuda], move |rig| constants_stay_constant(rig, layout))
    };
    vec![
        trial("column-major", MatrixLayout::ColumnMajor),
        trial("row-major", MatrixLayout::RowMajor),
    ]
}

/// Every column is the polynomial 1, so every value is 1.
fn constants_stay_constant(rig: &Rig, layout: MatrixLayout) -> Result<()> {
    let (device, one) = (rig.device()?, BabyBear::new(1));
    let stream = device.new_stream()?;
    let mut matrix = match stream.zeros::<BabyBear>(ROWS * COLUMNS) {
        Err(error) if error.kind() == ErrorKind::OutOfMemory => return skip(error.to_string()),
        matrix => matrix?,
    };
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
