//! Checks a caller's rows and puts them into the format of [`SparseParts`](super::SparseParts).

use rayon::prelude::*;

use super::matrix::{SparseRun, SparseTerm};
use crate::{Error, NttField, Result};

/// The rows that one worker encodes at a time.
const BATCH: usize = 1 << 14;

/// These leave room for the partial sums in a run's 32-bit indices.
const MAX_TERMS: usize = 1 << 31;
const MAX_ROWS: usize = 1 << 30;

const MAX_LEN: u32 = SparseRun::MAX_LEN;

/// A matrix on the host. The terms and coefficients are still in their batches.
pub struct Encoded<F> {
    pub levels: Vec<usize>,
    pub runs: Vec<SparseRun>,
    pub terms: Vec<Vec<SparseTerm>>,
    pub coefficients: Vec<Vec<F>>,
}

/// Checks a matrix's sizes, and gives the numbers of its runs and terms.
pub fn measure<F: NttField>(
    rows: &[impl AsRef<[(F, usize)]> + Sync],
    columns: usize,
) -> Result<(usize, usize)> {
    let invalid = |cause| Err(Error::invalid(format!("upload_sparse: the matrix has {cause}")));
    if rows.len() > MAX_ROWS || columns > SparseTerm::MAX_COLUMNS {
        let rows = rows.len();
        return invalid(format!("{rows} rows and {columns} columns, and the limits are 2^30"));
    }
    let sizes = rows.par_iter().map(|row| row.as_ref().len()).map(|len| (run_count(len), len));
    let add =
        |a: (usize, usize), b: (usize, usize)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
    match sizes.reduce(|| (0, 0), add) {
        (_, terms) if terms > MAX_TERMS => invalid(format!("{terms} terms, and the limit is 2^31")),
        sizes => Ok(sizes),
    }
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

/// Checks the columns of the terms of a matrix that [`measure`] has accepted, and encodes it.
pub fn encode<F: NttField>(
    rows: &[impl AsRef<[(F, usize)]> + Sync],
    columns: usize,
) -> Result<Encoded<F>> {
    let batches = rows.par_chunks(BATCH).enumerate().map(|(index, rows)| {
        let mut batch = Batch::default();
        for (row, terms) in (index * BATCH..).zip(rows) {
            batch.push_row(row, terms.as_ref(), columns)?;
        }
        Ok(batch)
    });
    join(batches.collect())
}

/// Some rows, with indices that start at 0.
#[derive(Default)]
struct Batch<F> {
    terms: Vec<SparseTerm>,
    coefficients: Vec<F>,
    /// The runs that the long rows are cut into.
    pieces: Vec<SparseRun>,
    /// A long row's run adds all of its pieces, however many.
    rows: Vec<SparseRun>,
}

impl<F: NttField> Batch<F> {
    fn push_row(&mut self, row: usize, terms: &[(F, usize)], columns: usize) -> Result<()> {
        if let Some((_, column)) = terms.iter().find(|&&(_, column)| column >= columns) {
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
        let (first, coefficient) = (self.terms.len() as u32, self.coefficients.len() as u32);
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

fn join<F>(batches: Vec<Result<Batch<F>>>) -> Result<Encoded<F>> {
    let (mut runs, mut rows, mut terms, mut coefficients) = (vec![], vec![], vec![], vec![]);
    let (mut first_term, mut first_coefficient) = (0, 0);
    for batch in batches {
        let (batch, first_piece) = (batch?, runs.len() as u32);
        let moved = |&run: &SparseRun| SparseRun {
            first: run.first + if run.adds_sums == 1 { first_piece } else { first_term },
            coefficient: run.coefficient + first_coefficient,
            ..run
        };
        runs.extend(batch.pieces.iter().map(moved));
        rows.extend(batch.rows.iter().map(moved));
        first_term += batch.terms.len() as u32;
        first_coefficient += batch.coefficients.len() as u32;
        terms.push(batch.terms);
        coefficients.push(batch.coefficients);
    }
    let (mut levels, mut done) = (Vec::new(), 0);
    while done < runs.len() {
        levels.push(runs.len() - done);
        done = runs.len();
        for row in rows.iter_mut().filter(|row| row.len > MAX_LEN) {
            let (first, end) = (runs.len(), (row.first + row.len) as usize);
            let starts = (row.first as usize..end).step_by(MAX_LEN as usize);
            runs.extend(starts.map(|start| sum_of(start, end.min(start + MAX_LEN as usize))));
            *row = sum_of(first, runs.len());
        }
    }
    runs.append(&mut rows);
    Ok(Encoded { levels, runs, terms, coefficients })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BabyBear;

    #[test]
    fn a_huge_row_is_shared_out_and_units_are_not_stored() {
        let [one, two] = [1, 2].map(BabyBear::new);
        let rows = [vec![(one, 0); 16 * 16 * 16 + 1], vec![(-one, 0), (two, 0)]];
        let Encoded { levels, runs, terms, coefficients } = encode(&rows, 1).unwrap();
        assert_eq!(measure(&rows, 1).unwrap(), (runs.len(), terms[0].len()));
        assert_eq!((levels, coefficients), (vec![257, 17, 2], vec![vec![two]]));
        assert!(runs.iter().all(|run| run.len <= MAX_LEN));
    }
}
