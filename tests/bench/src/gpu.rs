//! Transforms of data that is resident on the GPU.

use anyhow::{Context, Result};
use provium::{Backend, Buffer, Config, Cpu, Device, DeviceStream, MatrixLayout, NttField, Stream};
use provium_testkit::{ensure_same_words, random_elements};
use rayon::prelude::*;

use crate::results::Record;
use crate::runner::{Runner, stream_time};
use crate::sppark;
use crate::work::Work;

/// The most bytes that are downloaded at a time.
const PART_BYTES: usize = 32 << 20;

/// Random elements that repeat with a prime period, so that gigabytes of them cost only copies and no
/// two columns are alike.
pub struct Pattern<F>(pub Vec<F>);

impl<F: NttField> Pattern<F> {
    const PERIOD: usize = 262_139;

    /// A pattern for at most `len` elements.
    pub fn new(len: usize) -> Self {
        Self(random_elements(1, len.min(Self::PERIOD)))
    }

    pub fn upload(&self, stream: &DeviceStream, len: usize) -> Result<Buffer<F>> {
        let mut buffer = stream.zeros(len)?;
        let mut filled = self.0.len();
        stream.copy(&self.0, buffer.slice_mut(..filled)?)?;
        while filled < len {
            let more = filled.min(len - filled);
            let (done, rest) = buffer.slice_mut(..)?.split_at(filled)?;
            stream.copy(done.slice(..more)?, rest.slice(..more)?)?;
            filled += more;
        }
        Ok(buffer)
    }

    /// What the CPU backend makes of one column of the pattern.
    pub fn expected(&self, work: Work, column: usize) -> Result<Vec<F>> {
        let element = |row| self.0[work.index(work.rows(), row, column) % Self::PERIOD];
        let mut output: Vec<F> = (0..work.rows()).into_par_iter().map(element).collect();
        let mut input = Vec::new();
        if work.is_lde() {
            input = std::mem::replace(&mut output, vec![F::zero(); work.output_rows()]);
        }
        let stream = Device::from(Cpu::new()?).stream();
        let one = Work { columns: 1, ..work };
        one.call(&stream, (&input).into(), (&mut output).into(), &work.options())?;
        Ok(output)
    }
}

/// [`transform`] with the default settings, and sppark if it is at hand.
pub fn beside_peers<F: NttField>(runner: &mut Runner, work: Work) -> Result<Record> {
    let mut record = transform::<F>(runner, work, &Config::new())?;
    let peer = sppark::measure::<F>(runner, runner.sized(work)).context("sppark")?;
    record.peers.extend(peer.map(|us| ("sppark".into(), us)));
    Ok(record)
}

/// Checks and times `work`, and a device copy of as many bytes.
pub fn transform<F: NttField>(runner: &mut Runner, work: Work, config: &Config) -> Result<Record> {
    let work = runner.sized(work);
    let stream = runner.gpu(config)?.stream();
    let pattern = Pattern::<F>::new(work.len());
    let mut input = stream.zeros(0)?;
    let mut output = pattern.upload(&stream, work.len())?;
    if work.is_lde() {
        input = std::mem::replace(&mut output, stream.zeros(work.output_len())?);
    }
    let options = work.options();
    work.call(&stream, (&input).into(), (&mut output).into(), &options)?;
    check(&stream, work, &pattern, &output)?;

    let us = runner.measure("provium", &mut || {
        stream_time(&stream, || work.call(&stream, (&input).into(), (&mut output).into(), &options))
    })?;
    drop((input, output));
    let bytes = work.bytes::<F>();
    let peers = [(Record::COPY.into(), copy(runner, &stream, bytes / 2)?)].into();
    Ok(Record { us, peers, bytes: Some(bytes), elements: Some(work.len()), ..Record::default() })
}

/// Compares the last column with the CPU's, and two more unless they are long.
fn check<F: NttField>(
    stream: &DeviceStream,
    work: Work,
    pattern: &Pattern<F>,
    output: &Buffer<F>,
) -> Result<()> {
    let mut columns = vec![work.columns - 1, work.columns / 2, 0];
    columns.dedup();
    columns.truncate(if work.rows() * size_of::<F>() > 8 << 20 { 1 } else { 3 });
    let is_strided = work.layout == MatrixLayout::RowMajor && work.columns > 1;
    let rows = work.output_rows();
    let stride = if is_strided { work.columns } else { 1 };
    let part_rows = (PART_BYTES / size_of::<F>() / stride).clamp(1, rows);
    let mut part = vec![F::zero(); (part_rows - 1) * stride + 1];
    for column in columns {
        let wanted = pattern.expected(work, column)?;
        for (first, wanted) in (0..).step_by(part_rows).zip(wanted.chunks(part_rows)) {
            let start = work.index(rows, first, column);
            let len = (wanted.len() - 1) * stride + 1;
            stream.copy(output.slice(start..start + len)?, &mut part[..len])?;
            if is_strided {
                (1..wanted.len()).for_each(|row| part[row] = part[row * stride]);
            }
            ensure_same_words("the output", &part[..wanted.len()], wanted)
                .with_context(|| format!("column {column} from row {first} on"))?;
        }
    }
    Ok(())
}

pub fn copy(runner: &mut Runner, stream: &DeviceStream, bytes: usize) -> Result<f64> {
    if let Some(&us) = runner.copies.get(&bytes) {
        return Ok(us);
    }
    let len = bytes / size_of::<provium::BabyBear>();
    let source = Pattern::<provium::BabyBear>::new(len).upload(stream, len)?;
    let mut target = stream.zeros(len)?;
    let us = runner
        .measure(Record::COPY, &mut || stream_time(stream, || stream.copy(&source, &mut target)))?;
    runner.copies.insert(bytes, us);
    Ok(us)
}

#[cfg(test)]
mod tests {
    use provium::BabyBear;

    use super::*;

    /// The matrix is longer than the pattern, and is downloaded in two parts.
    #[test]
    fn the_check_notices_a_wrong_last_element() -> Result<()> {
        let work = Work::ntt(17, 65).row_major();
        let stream = Device::from(Cpu::new()?).stream();
        let pattern = Pattern::<BabyBear>::new(work.len());
        let mut output = pattern.upload(&stream, work.len())?;
        work.call(&stream, (&[]).into(), (&mut output).into(), &work.options())?;
        check(&stream, work, &pattern, &output)?;
        stream.clear(output.slice_mut(work.len() - 1..)?)?;
        let message = format!("{:#}", check(&stream, work, &pattern, &output).unwrap_err());
        assert!(message.contains("column 64") && message.contains("wrong in 1 of"), "{message}");
        Ok(())
    }
}
