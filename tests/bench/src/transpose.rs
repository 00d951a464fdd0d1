//! The transpose.

use anyhow::Result;
use provium::prelude::*;
use provium::{BabyBear, Config, Matrix, MatrixMut};
use provium_testkit::ensure_same_words;

use crate::cases::Case;
use crate::gpu::{self, Pattern};
use crate::results::Record;
use crate::runner::{Runner, stream_time};
use crate::work::Work;

pub fn cases() -> Vec<Case> {
    vec![Case::on_gpu("transpose/babybear/20x128", |runner| transpose(runner, 20, 128))]
}

/// From row-major to column-major, beside a device copy.
fn transpose(runner: &mut Runner, log_rows: u32, columns: usize) -> Result<Record> {
    let work = runner.sized(Work::ntt(log_rows, columns));
    let device = runner.gpu(&Config::new())?;
    let rows = work.rows();
    let columns = work.columns;
    let stream = device.stream();
    let pattern = Pattern::<BabyBear>::new(work.len());
    let input = pattern.upload(&stream, work.len())?;
    let mut output = stream.zeros(work.len())?;
    let us = runner.measure("provium", &mut || {
        let from = Matrix::row_major(&input, rows, columns)?;
        let to = MatrixMut::column_major(&mut output, rows, columns)?;
        stream_time(&stream, || device.transpose(&stream, from, to))
    })?;
    for column in [0, columns / 2, columns - 1] {
        let element = |row| pattern.0[(row * columns + column) % pattern.0.len()];
        let found = stream.download(output.slice(column * rows..(column + 1) * rows)?)?;
        ensure_same_words("a column", &found, &(0..rows).map(element).collect::<Vec<_>>())?;
    }
    drop((input, output));
    let bytes = work.bytes::<BabyBear>();
    let peers = [(Record::COPY.into(), gpu::copy(runner, &stream, bytes / 2)?)].into();
    Ok(Record { us, peers, bytes: Some(bytes), elements: Some(work.len()), ..Record::default() })
}
