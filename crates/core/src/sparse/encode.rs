//! Checks a caller's rows and puts them into the format of [`SparseParts`](super::SparseParts).

use std::mem::take;
use std::ops::Range;

use rayon::prelude::*;

use super::matrix::{SparseRun, SparseTerm};
use crate::{Error, NttField, Result};

/// The rows that one worker encodes at a time.
const BATCH: usize = 1 << 14;

/// These leave room for the partial sums in a run's 32-bit indices.
const MAX_TERMS: usize = 1 << 31;
const MAX_ROWS: usize = 1 << 30;

const MAX_LEN: u32 = SparseRun::MAX_LEN;

/// A matrix on the host. Each of its arrays is still in the parts that the workers made.
#[derive(Clone, Debug)]
pub struct EncodedMatrix<F> {
    rows: usize,
    pub(super) columns: usize,
    pub(super) levels: Vec<usize>,
    pub(super) runs: Vec<Vec<SparseRun>>,
    pub(super) terms: Vec<Vec<SparseTerm>>,
    pub(super) coefficients: Vec<Vec<F>>,
}

impl<F: NttField> EncodedMatrix<F> {
    /// Encodes on all cores. `push_rows` gets ranges of rows, and pushes each row of them in turn.
    ///
    /// # Errors
    ///
    /// That of `push_rows` for the earliest rows, or the matrix is over the limits.
    pub fn new(
        rows: usize,
        columns: usize,
        push_rows: impl Fn(Range<usize>, &mut RowBatch<F>) -> Result<()> + Sync,
    ) -> Result<Self> {
        check_shape(rows, columns)?;
        let batch = |start: usize| {
            let range = start..rows.min(start + BATCH);
            let mut batch = RowBatch::new(&range, columns);
            push_rows(range, &mut batch).map(|()| batch)
        };
        let batches: Vec<_> = (0..rows).into_par_iter().step_by(BATCH).map(batch).collect();
        join(batches.into_iter().collect::<Result<_>>()?, columns)
    }

    pub(super) fn of_rows(
        rows: &[impl AsRef<[(F, usize)]> + Sync],
        columns: usize,
    ) -> Result<Self> {
        Self::new(rows.len(), columns, |range, batch| {
            rows[range].iter().try_for_each(|row| batch.push_row(row.as_ref()))
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }
}

fn check_shape(rows: usize, columns: usize) -> Result<()> {
    if rows <= MAX_ROWS && columns <= SparseTerm::MAX_COLUMNS {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "upload_sparse: the matrix has {rows} rows and {columns} columns, and the limits are 2^30"
    )))
}

fn check_terms(terms: usize) -> Result<()> {
    if terms <= MAX_TERMS {
        return Ok(());
    }
    let message = format!("upload_sparse: the matrix has {terms} terms, and the limit is 2^31");
    Err(Error::invalid(message))
}

/// Checks a matrix's sizes, and gives the numbers of its runs and terms.
pub(super) fn measure<F: NttField>(
    rows: &[impl AsRef<[(F, usize)]> + Sync],
    columns: usize,
) -> Result<(usize, usize)> {
    check_shape(rows.len(), columns)?;
    let sizes = rows.par_iter().map(|row| row.as_ref().len()).map(|len| (run_count(len), len));
    let add =
        |a: (usize, usize), b: (usize, usize)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
    let (runs, terms) = sizes.reduce(|| (0, 0), add);
    check_terms(terms).map(|()| (runs, terms))
}

/// The runs of a row of `len` terms: its own, and those of each level of partial sums.
fn run_count(mut len: usize) -> usize {
    let mut count = 1;
    while len > MAX_LEN as usize {
        len = len.div_ceil(MAX_LEN as usize);
        count += len;
    }
    count
}

/// Consecutive rows, with indices that start at 0.
#[derive(Debug)]
pub struct RowBatch<F> {
    first_row: usize,
    columns: usize,
    terms: Vec<SparseTerm>,
    coefficients: Vec<F>,
    /// The runs that the long rows are cut into.
    pieces: Vec<SparseRun>,
    /// A long row's run adds all of its pieces, however many.
    rows: Vec<SparseRun>,
}

impl<F: NttField> RowBatch<F> {
    fn new(rows: &Range<usize>, columns: usize) -> Self {
        Self {
            first_row: rows.start,
            columns,
            terms: Vec::new(),
            coefficients: Vec::new(),
            pieces: Vec::new(),
            rows: Vec::with_capacity(rows.len()),
        }
    }

    /// Adds the next row: its coefficients with their columns.
    ///
    /// # Errors
    ///
    /// A column is not the matrix's.
    pub fn push_row(&mut self, terms: &[(F, usize)]) -> Result<()> {
        let columns = self.columns;
        if let Some((_, column)) = terms.iter().find(|&&(_, column)| column >= columns) {
            let row = self.first_row + self.rows.len();
            return Err(Error::invalid(format!(
                "upload_sparse: row {row} has a term in column {column}, but there are only \
                 {columns} columns"
            )));
        }
        let run = if terms.len() <= MAX_LEN as usize {
            self.push_terms(terms)
        } else {
            let first = self.pieces.len();
            for terms in terms.chunks(MAX_LEN as usize) {
                let piece = self.push_terms(terms);
                self.pieces.push(piece);
            }
            sum_of(first, self.pieces.len())
        };
        self.rows.push(run);
        Ok(())
    }

    fn push_terms(&mut self, terms: &[(F, usize)]) -> SparseRun {
        let first = self.terms.len() as u32;
        let coefficient = self.coefficients.len() as u32;
        let (plus, minus) = (F::one(), -F::one());
        self.terms.extend(terms.iter().map(|&(value, column)| {
            let kind = if value == plus {
                SparseTerm::PLUS
            } else if value == minus {
                SparseTerm::MINUS
            } else {
                self.coefficients.push(value);
                SparseTerm::STORED
            };
            SparseTerm::new(column, kind)
        }));
        SparseRun { first, len: terms.len() as u32, coefficient, adds_sums: 0 }
    }
}

/// The run that adds the partial sums from `start` to before `end`.
fn sum_of(start: usize, end: usize) -> SparseRun {
    SparseRun { first: start as u32, len: (end - start) as u32, coefficient: 0, adds_sums: 1 }
}

/// The numbers of items before a batch.
#[derive(Clone, Copy, Default)]
struct Offsets {
    pieces: u32,
    terms: u32,
    coefficients: u32,
}

fn join<F: NttField>(mut batches: Vec<RowBatch<F>>, columns: usize) -> Result<EncodedMatrix<F>> {
    check_terms(batches.iter().map(|batch| batch.terms.len()).sum())?;
    let mut total = Offsets::default();
    let mut offsets = Vec::new();
    for batch in &batches {
        offsets.push(total);
        total.pieces += batch.pieces.len() as u32;
        total.terms += batch.terms.len() as u32;
        total.coefficients += batch.coefficients.len() as u32;
    }
    batches.par_iter_mut().zip(offsets).for_each(|(batch, before)| {
        for run in batch.pieces.iter_mut().chain(&mut batch.rows) {
            run.first += if run.adds_sums == 1 { before.pieces } else { before.terms };
            run.coefficient += before.coefficients;
        }
    });
    let rows = batches.par_iter_mut().flat_map_iter(|batch| &mut batch.rows);
    let long_rows = rows.filter(|row| row.len > MAX_LEN).collect();
    let (levels, upper_runs) = add_levels(long_rows, total.pieces as usize);

    let mut runs: Vec<_> = batches.iter_mut().map(|batch| take(&mut batch.pieces)).collect();
    runs.push(upper_runs);
    let rows = batches.iter().map(|batch| batch.rows.len()).sum();
    runs.extend(batches.iter_mut().map(|batch| take(&mut batch.rows)));
    let (terms, coefficients) =
        batches.into_iter().map(|batch| (batch.terms, batch.coefficients)).unzip();
    Ok(EncodedMatrix { rows, columns, levels, runs, terms, coefficients })
}

/// Puts levels of partial sums above the `pieces` until every row is one short run. Gives the length
/// of each level, and the new runs.
fn add_levels(mut long_rows: Vec<&mut SparseRun>, pieces: usize) -> (Vec<usize>, Vec<SparseRun>) {
    let mut levels = Vec::from_iter((pieces > 0).then_some(pieces));
    let mut runs = Vec::new();
    while !long_rows.is_empty() {
        let level_start = runs.len();
        for row in &mut long_rows {
            let first = pieces + runs.len();
            let end = (row.first + row.len) as usize;
            let starts = (row.first as usize..end).step_by(MAX_LEN as usize);
            runs.extend(starts.map(|start| sum_of(start, end.min(start + MAX_LEN as usize))));
            **row = sum_of(first, pieces + runs.len());
        }
        levels.push(runs.len() - level_start);
        long_rows.retain(|row| row.len > MAX_LEN);
    }
    (levels, runs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BabyBear;

    #[test]
    fn a_huge_row_is_shared_out_and_units_are_not_stored() {
        let [one, two] = [1, 2].map(BabyBear::new);
        let rows = [vec![(one, 0); 16 * 16 * 16 + 1], vec![(-one, 0), (two, 0)]];
        let EncodedMatrix { levels, runs, terms, coefficients, .. } =
            EncodedMatrix::of_rows(&rows, 1).unwrap();
        let runs = runs.concat();
        assert_eq!(measure(&rows, 1).unwrap(), (runs.len(), terms[0].len()));
        assert_eq!((levels, coefficients), (vec![257, 17, 2], vec![vec![two]]));
        assert!(runs.iter().all(|run| run.len <= MAX_LEN));
    }
}
