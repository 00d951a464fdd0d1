//! A resident sparse matrix, and its format.

use super::encode::Encoded;
use crate::{Backend, Buffer, Element, NttField, Result, Slice, Stream};

/// A sparse matrix in one backend's memory, made by
/// [`upload_sparse`](crate::SparseBackend::upload_sparse). It cannot be changed.
///
/// It takes about 16 bytes a row, 4 a term, and an element for each coefficient other than ±1.
#[derive(Debug)]
pub struct SparseMatrix<F: NttField> {
    columns: usize,
    levels: Vec<usize>,
    runs: Buffer<SparseRun>,
    terms: Buffer<SparseTerm>,
    coefficients: Buffer<F>,
}

impl<F: NttField> SparseMatrix<F> {
    pub(super) fn upload(stream: &impl Stream, encoded: Encoded<F>) -> Result<Self> {
        let Encoded { columns, levels, runs, terms, coefficients } = encoded;
        let (runs, terms) = (join(stream, &[runs])?, join(stream, &terms)?);
        Ok(Self { columns, levels, runs, terms, coefficients: join(stream, &coefficients)? })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.runs.len() - self.parts().partial_sums()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(super) fn parts(&self) -> SparseParts<'_, F> {
        SparseParts {
            levels: &self.levels,
            runs: (&self.runs).into(),
            terms: (&self.terms).into(),
            coefficients: (&self.coefficients).into(),
        }
    }
}

/// Uploads `parts` into one buffer.
fn join<T: Element>(stream: &impl Stream, parts: &[Vec<T>]) -> Result<Buffer<T>> {
    let len = parts.iter().map(Vec::len).sum();
    // SAFETY: every element is written below, or the buffer is dropped.
    let mut buffer = unsafe { Buffer::uninit(stream.backend().allocator(), len, "sparse matrix") }?;
    let mut start = 0;
    for part in parts {
        stream.copy(part, buffer.slice_mut(start..start + part.len())?)?;
        start += part.len();
    }
    Ok(buffer)
}

/// A sparse matrix as short sums, called runs, so that a worker for each has about equal work.
///
/// A short row is one run. A long one is cut into runs that give partial sums, which further runs
/// add up, level by level. Every index is within its array.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SparseParts<'a, F: NttField> {
    /// The number of runs in each level of partial sums. A run reads only earlier levels' sums.
    pub levels: &'a [usize],
    /// The levels' runs, of which run i gives partial sum i, and then the run of each row.
    pub runs: Slice<'a, SparseRun>,
    /// The terms of all rows.
    pub terms: Slice<'a, SparseTerm>,
    /// The coefficients other than 1 and −1, in the order of their terms.
    pub coefficients: Slice<'a, F>,
}

impl<F: NttField> SparseParts<'_, F> {
    /// The number of partial sums in all levels.
    pub fn partial_sums(&self) -> usize {
        self.levels.iter().sum()
    }
}

/// A sum of consecutive terms, or of consecutive partial sums.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SparseRun {
    /// The index of the first of them.
    pub first: u32,
    /// How many there are: at most [`MAX_LEN`](Self::MAX_LEN).
    pub len: u32,
    /// The index of the first coefficient that the terms need.
    pub coefficient: u32,
    /// 1 for partial sums, and 0 for terms.
    pub adds_sums: u32,
}

impl SparseRun {
    /// The length of the longest run.
    pub const MAX_LEN: u32 = 16;
}

// SAFETY: four integers, with no padding.
unsafe impl Element for SparseRun {}

/// A column times four, plus the kind of its coefficient.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct SparseTerm(u32);

impl SparseTerm {
    /// The kind of the coefficient 1.
    pub const PLUS: u32 = 0;
    /// The kind of the coefficient −1.
    pub const MINUS: u32 = 1;
    /// The kind of a coefficient that is stored.
    pub const STORED: u32 = 2;

    pub(super) const MAX_COLUMNS: usize = 1 << 30;

    pub(super) fn new(column: usize, kind: u32) -> Self {
        Self((column as u32) << 2 | kind)
    }

    /// The column.
    #[inline]
    pub fn column(self) -> usize {
        (self.0 >> 2) as usize
    }

    /// [`PLUS`](Self::PLUS), [`MINUS`](Self::MINUS) or [`STORED`](Self::STORED).
    #[inline]
    pub fn kind(self) -> u32 {
        self.0 & 3
    }
}

// SAFETY: one integer.
unsafe impl Element for SparseTerm {}
