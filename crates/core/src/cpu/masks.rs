//! Masks and salts on the CPU: parallel rejection sampling.
//!
//! A first pass counts what each chunk of candidates keeps. That tells where any draw lies in the key
//! stream, so that each band of a target's rows can be drawn by a task of its own.

use std::marker::PhantomData;
use std::ops::Range;

use rayon::prelude::*;
use zeroize::{Zeroize, Zeroizing};

use super::concrete::with_concrete_field;
use super::{Cpu, CpuStream};
use crate::__private::masks::{
    CopyColumns, Draw, DrawTarget, MaskBackend, MaskJob, MaskStep, Outcome, Window,
};
use crate::__private::{StarkField, cell_strides};
use crate::stark::generator::Reader;
use crate::threads::least_items;
use crate::{Element, Goldilocks, MatrixLayout, Monty31, Result};

/// The candidates that are counted together. A task makes half as many in vain, on average.
const CHUNK: u64 = 1 << 11;

/// The cells that are worth a task.
const BAND_CELLS: usize = 1 << 15;

/// The fewest rows of a band. They fill a cache line of each column.
const BAND_ROWS: usize = 16;

/// The bytes of key stream that are made at a time.
const BUFFER_BYTES: usize = 1 << 10;

impl<F: StarkField> MaskBackend<F> for Cpu {
    fn run_masks(&self, _stream: &CpuStream, job: MaskJob<'_, F>) -> Result<()> {
        let step = job.into_parts(&self.state().lineage)?;
        if self.state().is_dry {
            return Ok(());
        }
        with_concrete_field!(run, step: MaskStep<F>, [BabyBear, KoalaBear, Goldilocks])
    }
}

fn run<F: Sampled>(step: MaskStep<'_, F>) -> Result<()> {
    match step {
        MaskStep::Draw(step) => draw(step),
        MaskStep::CopyColumns(step) => copy_columns(step),
    }
}

/// A field that is drawn as Plonky3 draws it.
trait Sampled: StarkField {
    /// The words of a candidate.
    const WORDS: u128 = size_of::<Self>() as u128 / 4;

    /// The element of the candidate at the start of `bytes`, unless it is rejected.
    fn accept(bytes: &[u8]) -> Option<Self>;
}

impl<const P: u32> Sampled for Monty31<P>
where
    Self: StarkField,
{
    fn accept(bytes: &[u8]) -> Option<Self> {
        let word = u32::from_le_bytes(*bytes.first_chunk()?) >> 1;
        (word < P).then(|| Self::from_word(word))
    }
}

impl Sampled for Goldilocks {
    fn accept(bytes: &[u8]) -> Option<Self> {
        let word = u64::from_le_bytes(*bytes.first_chunk()?);
        (word < Self::MODULUS).then(|| Self::new(word))
    }
}

/// Goes through the candidates of a key stream.
struct Sampler<F> {
    reader: Reader,
    buffer: Zeroizing<[u8; BUFFER_BYTES]>,
    /// The candidates gone through.
    used: u64,
    field: PhantomData<F>,
}

impl<F: Sampled> Sampler<F> {
    fn new(reader: Reader) -> Self {
        Self { reader, buffer: Zeroizing::new([0; BUFFER_BYTES]), used: 0, field: PhantomData }
    }

    #[inline]
    fn candidate(&mut self) -> Option<F> {
        let offset = self.used as usize * size_of::<F>() % BUFFER_BYTES;
        if offset == 0 {
            self.reader.fill(&mut self.buffer[..]);
        }
        self.used += 1;
        F::accept(&self.buffer[offset..])
    }

    #[inline]
    fn element(&mut self) -> F {
        loop {
            if let Some(element) = self.candidate() {
                return element;
            }
        }
    }

    fn skip(&mut self, draws: u64) {
        for _ in 0..draws {
            self.element();
        }
    }
}

/// Where a window's elements lie in the key stream.
struct Index<'a> {
    window: &'a Window<'a>,
    /// For each chunk, the elements that it and those before it keep.
    kept: Vec<u64>,
}

impl<'a> Index<'a> {
    fn new<F: Sampled>(window: &'a Window<'a>) -> Self {
        let chunks = window.candidates.div_ceil(CHUNK) as usize;
        let mut index = Self { window, kept: vec![0; chunks] };
        index.kept.par_iter_mut().enumerate().with_min_len(least_items(16)).for_each(
            |(chunk, kept)| {
                let mut sampler = chunk_sampler::<F>(window, chunk);
                let candidates = CHUNK.min(window.candidates - chunk as u64 * CHUNK);
                *kept = (0..candidates).filter(|_| sampler.candidate().is_some()).count() as u64;
            },
        );
        for chunk in 1..chunks {
            index.kept[chunk] += index.kept[chunk - 1];
        }
        index
    }

    fn total(&self) -> u64 {
        self.kept.last().copied().unwrap_or(0)
    }

    /// The chunk that has the window's element `draw`, and a sampler that gives that element next.
    fn seek<F: Sampled>(&self, draw: u64) -> (usize, Sampler<F>) {
        let chunk = self.kept.partition_point(|&kept| kept <= draw);
        let mut sampler = chunk_sampler(self.window, chunk);
        sampler.skip(draw - self.kept[..chunk].last().unwrap_or(&0));
        (chunk, sampler)
    }
}

impl Drop for Index<'_> {
    fn drop(&mut self) {
        self.kept.iter_mut().zeroize();
    }
}

fn chunk_sampler<F: Sampled>(window: &Window<'_>, chunk: usize) -> Sampler<F> {
    Sampler::new(window.reader(window.start + chunk as u128 * u128::from(CHUNK) * F::WORDS))
}

fn draw<F: Sampled>(Draw { source, targets }: Draw<'_, F>) -> Result<()> {
    let mut bands = Vec::new();
    let mut wanted = 0;
    for target in targets {
        for band in Band::split(target)? {
            let first_draw = wanted;
            wanted += (band.rows * band.columns) as u64;
            bands.push((first_draw..wanted, band));
        }
    }
    source.lend::<F>(&mut |window| {
        let index = Index::new::<F>(window);
        let kept = index.total().min(wanted - window.drawn);
        bands.par_iter_mut().with_min_len(least_items(1)).for_each(|(draws, band)| {
            let first = draws.start.max(window.drawn);
            let end = draws.end.min(window.drawn + kept);
            if first < end {
                let (_, mut sampler) = index.seek::<F>(first - window.drawn);
                let cells = (first - draws.start) as usize..(end - draws.start) as usize;
                band.fill(cells, |_, _| sampler.element());
            }
        });
        if window.drawn + kept < wanted {
            return Ok(Outcome::TooFew { kept });
        }
        let (chunk, mut sampler) = index.seek::<F>(kept - 1);
        sampler.skip(1);
        Ok(Outcome::Enough { used: chunk as u64 * CHUNK + sampler.used })
    })
}

fn copy_columns<F: Sampled>(step: CopyColumns<'_, F>) -> Result<()> {
    let CopyColumns { source, target, first_column } = step;
    let (row_stride, column_stride) = cell_strides(source);
    let cells = source.into_slice().into_host()?;
    let columns = first_column..first_column + source.columns();
    Band::split(DrawTarget { matrix: target, columns })?.into_par_iter().for_each(|mut band| {
        let cells = &cells[band.first_row * row_stride..];
        band.fill(0..band.rows * band.columns, |row, column| {
            cells[row * row_stride + column * column_stride]
        });
    });
    Ok(())
}

/// Consecutive rows of a target's columns.
struct Band<'a, F> {
    first_row: usize,
    rows: usize,
    columns: usize,
    cells: Cells<'a, F>,
}

enum Cells<'a, F> {
    /// From the first cell on, with `stride` between rows.
    RowMajor { cells: &'a mut [F], stride: usize },
    /// A part of each column.
    ColumnMajor(Vec<&'a mut [F]>),
}

impl<'a, F: Element> Band<'a, F> {
    fn split(DrawTarget { matrix, columns }: DrawTarget<'a, F>) -> Result<Vec<Self>> {
        let height = matrix.rows();
        let stride = matrix.columns();
        let band_rows = (BAND_CELLS / columns.len()).max(BAND_ROWS).min(height);
        let bands: Vec<_> = match matrix.layout() {
            MatrixLayout::RowMajor => {
                let bands = matrix.into_slice().into_host()?.chunks_mut(band_rows * stride);
                bands
                    .map(|all| Cells::RowMajor { cells: &mut all[columns.start..], stride })
                    .collect()
            }
            MatrixLayout::ColumnMajor => {
                let cells = matrix.into_slice().into_host()?;
                let chosen = cells[columns.start * height..columns.end * height].chunks_mut(height);
                let mut parts: Vec<_> = chosen.map(|column| column.chunks_mut(band_rows)).collect();
                let band =
                    |_| Cells::ColumnMajor(parts.iter_mut().flat_map(Iterator::next).collect());
                (0..height.div_ceil(band_rows)).map(band).collect()
            }
        };
        let band = |(first_row, cells)| Self {
            first_row,
            rows: band_rows.min(height - first_row),
            columns: columns.len(),
            cells,
        };
        Ok((0..height).step_by(band_rows).zip(bands).map(band).collect())
    }

    /// Writes `value(row, column)` to a range of the cells, which are counted and written row by row.
    fn fill(&mut self, range: Range<usize>, mut value: impl FnMut(usize, usize) -> F) {
        for row in range.start / self.columns..range.end.div_ceil(self.columns) {
            let first = row * self.columns;
            let columns = range.start.saturating_sub(first)..self.columns.min(range.end - first);
            match &mut self.cells {
                Cells::RowMajor { cells, stride } => {
                    columns.for_each(|column| cells[row * *stride + column] = value(row, column));
                }
                Cells::ColumnMajor(parts) => {
                    columns.for_each(|column| parts[column][row] = value(row, column));
                }
            }
        }
    }
}
