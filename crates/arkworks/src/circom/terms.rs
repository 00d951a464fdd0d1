//! From a key's section of terms to its two matrices, on all cores.
//!
//! The section has a count, and for each term its matrix, row, column and coefficient. snarkjs writes
//! them row by row, but the format allows any order. So each worker first sorts a *chunk* of the file,
//! and then gathers a range of rows from the chunks that have any of them.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use ark_ff::{BigInteger, PrimeField};
use provium::__private::{EncodedMatrix, RowBatch};
use provium::{NttField, Result};
use rayon::prelude::*;

use super::KeyFile;
use super::container::{SCALAR_BYTES, scalar};
use super::key_file::Progress;

pub const TERMS: u32 = 4;
pub const TERM_BYTES: usize = 12 + SCALAR_BYTES;

/// The terms of a chunk, and those that are read at a time, which stay in a core's cache.
const CHUNK: usize = 1 << 15;
const STEP: usize = 1 << 11;

#[derive(Clone, Copy)]
struct Term {
    row: u32,
    column: u32,
    /// Its index among the chunk's coefficients.
    coefficient: u32,
}

/// One matrix's terms in a part of the file.
struct Chunk<F> {
    /// In the order of their rows.
    terms: Vec<Term>,
    /// 1, −1, and then the others.
    coefficients: Vec<F>,
}

/// Reads A and B, without the rows that snarkjs appends for the instance. It gives up with an error
/// once `is_cancelled` is set.
pub fn read<F: NttField + PrimeField>(
    key: &KeyFile,
    progress: &Progress<'_>,
    is_cancelled: &AtomicBool,
) -> Result<[EncodedMatrix<F>; 2]> {
    let _span = tracing::debug_span!("read_terms", terms = key.header.terms).entered();
    let go_on = || match is_cancelled.load(Ordering::Relaxed) {
        true => Err(key.file.error("the reading was cancelled")),
        false => Ok(()),
    };
    let reader = Reader::new(key);
    let read_chunk = |first: usize| {
        go_on()?;
        let range = first..key.header.terms.min(first + CHUNK);
        reader.chunk(range.clone()).inspect(|_| progress.advance(range.len() * TERM_BYTES))
    };
    let firsts = (0..key.header.terms).into_par_iter().step_by(CHUNK);
    let chunks: Vec<_> = firsts.map(read_chunk).collect();
    let mut matrices = [Vec::new(), Vec::new()];
    let mut rows = 0;
    for chunk in chunks {
        let (pair, chunk_rows) = chunk?;
        rows = rows.max(chunk_rows);
        matrices.iter_mut().zip(pair).for_each(|(matrix, chunk)| matrix.push(chunk));
    }
    let Some(constraints) = rows.checked_sub(key.header.public_inputs + 1) else {
        return Err(key.file.damaged("its matrices lack the rows of the public inputs"));
    };
    let encode = |chunks: Vec<Chunk<F>>| {
        go_on()?;
        let push_rows = |rows, batch: &mut RowBatch<F>| gather(&chunks, rows, batch);
        EncodedMatrix::new(constraints, key.header.variables, push_rows)
            .map_err(|error| key.file.error(error))
    };
    let [a, b] = matrices;
    Ok([encode(a)?, encode(b)?])
}

struct Reader<'a, F> {
    key: &'a KeyFile,
    /// The file has each coefficient times R², where R is 2^256. These are 1 and −1 in that form.
    units: [Vec<u8>; 2],
    inverse_r_squared: F,
}

impl<'a, F: PrimeField> Reader<'a, F> {
    fn new(key: &'a KeyFile) -> Self {
        let r_squared = F::from(2u64).pow([512]);
        let units = [r_squared, -r_squared].map(|unit| unit.into_bigint().to_bytes_le());
        Self { key, units, inverse_r_squared: r_squared.inverse().expect("p is odd") }
    }

    /// The terms in `range` of each matrix, and the number of rows that they reach into.
    fn chunk(&self, range: Range<usize>) -> Result<([Chunk<F>; 2], usize)> {
        let mut pair = [(); 2].map(|()| Chunk {
            terms: Vec::with_capacity(range.len()),
            coefficients: vec![F::ONE, -F::ONE],
        });
        let mut rows = 0;
        let mut buffer = vec![[0; TERM_BYTES]; STEP.min(range.len())];
        for first in range.clone().step_by(STEP) {
            let step = &mut buffer[..STEP.min(range.end - first)];
            self.key.file.read(TERMS, 4 + first * TERM_BYTES, step.as_flattened_mut())?;
            for (index, bytes) in (first..).zip(&*step) {
                rows = rows.max(self.push(index, bytes, &mut pair)? + 1);
            }
        }
        for chunk in &mut pair {
            chunk.terms.shrink_to_fit();
            chunk.terms.sort_by_key(|term| term.row);
        }
        Ok((pair, rows))
    }

    /// Checks the term `index`, adds it to its matrix, and gives its row.
    fn push(
        &self,
        index: usize,
        bytes: &[u8; TERM_BYTES],
        pair: &mut [Chunk<F>; 2],
    ) -> Result<usize> {
        let KeyFile { file, header } = self.key;
        let [matrix, row, column] = [0, 1, 2].map(|at| u32::from_le_bytes(bytes.as_chunks().0[at]));
        if matrix > 1 || row as usize >= header.domain || column as usize >= header.variables {
            return Err(file.damaged(format!(
                "term {index} claims matrix {matrix}, row {row} and column {column}, but there are 2 \
                 matrices, {} rows and {} columns",
                header.domain, header.variables
            )));
        }
        let chunk = &mut pair[matrix as usize];
        let stored: &[u8; SCALAR_BYTES] = bytes.last_chunk().expect("a term ends with a scalar");
        let coefficient = match self.units.iter().position(|unit| unit == stored) {
            Some(unit) => unit,
            None if *stored == [0; SCALAR_BYTES] => return Ok(row as usize),
            None => {
                let value = scalar::<F>(stored).ok_or_else(|| {
                    file.damaged(format!("term {index} is not below the modulus"))
                })?;
                chunk.coefficients.push(value * self.inverse_r_squared);
                chunk.coefficients.len() - 1
            }
        };
        chunk.terms.push(Term { row, column, coefficient: coefficient as u32 });
        Ok(row as usize)
    }
}

/// Pushes `rows`, whose terms may lie in any of the `chunks`.
fn gather<F: NttField>(
    chunks: &[Chunk<F>],
    rows: Range<usize>,
    batch: &mut RowBatch<F>,
) -> Result<()> {
    let mut terms = Vec::new();
    for chunk in chunks {
        let with_value = |term: &Term| {
            (term.row as usize, &chunk.coefficients[term.coefficient as usize], term.column)
        };
        terms.extend(chunk.within(&rows).iter().map(with_value));
    }
    terms.sort_by_key(|&(row, ..)| row);
    let mut terms = terms.into_iter().peekable();
    let mut row_terms = Vec::new();
    for row in rows {
        row_terms.clear();
        while let Some((_, &value, column)) = terms.next_if(|&(term_row, ..)| term_row == row) {
            row_terms.push((value, column as usize));
        }
        batch.push_row(&row_terms)?;
    }
    Ok(())
}

impl<F> Chunk<F> {
    fn within(&self, rows: &Range<usize>) -> &[Term] {
        // In a file that is in order, nearly every chunk lies wholly outside.
        let ends = self.terms.first().zip(self.terms.last());
        if ends.is_none_or(|(first, last)| {
            first.row as usize >= rows.end || (last.row as usize) < rows.start
        }) {
            return &[];
        }
        let before = |row: usize| self.terms.partition_point(|term| (term.row as usize) < row);
        &self.terms[before(rows.start)..before(rows.end)]
    }
}
