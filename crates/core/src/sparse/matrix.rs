//! A resident sparse matrix, and its format.

use super::encode::{EncodedMatrix, measure};
use crate::{Backend, Buffer, Element, Error, NttField, Result, Slice, SliceMut, Stream};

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
    /// The runs and terms get their memory first, so that a matrix that cannot fit is not encoded.
    pub(super) fn upload(
        stream: &impl Stream,
        rows: &[impl AsRef<[(F, usize)]> + Sync],
        columns: usize,
    ) -> Result<Self> {
        let (run_count, term_count) = measure(rows, columns)?;
        let run_room = Room::new(stream, run_count)?;
        let term_room = Room::new(stream, term_count)?;
        EncodedMatrix::of_rows(rows, columns)?.upload_into(stream, run_room, term_room)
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

impl<F: NttField> EncodedMatrix<F> {
    /// Makes the matrix resident.
    ///
    /// # Errors
    ///
    /// Memory ran out.
    pub fn upload(&self, stream: &impl Stream) -> Result<SparseMatrix<F>> {
        let run_room = Room::new(stream, total_len(&self.runs))?;
        let term_room = Room::new(stream, total_len(&self.terms))?;
        self.upload_into(stream, run_room, term_room)
    }

    fn upload_into(
        &self,
        stream: &impl Stream,
        run_room: Room<SparseRun>,
        term_room: Room<SparseTerm>,
    ) -> Result<SparseMatrix<F>> {
        let coefficient_room = Room::new(stream, total_len(&self.coefficients))?;
        Ok(SparseMatrix {
            columns: self.columns,
            levels: self.levels.clone(),
            runs: run_room.fill(stream, &self.runs)?,
            terms: term_room.fill(stream, &self.terms)?,
            coefficients: coefficient_room.fill(stream, &self.coefficients)?,
        })
    }
}

fn total_len<T>(parts: &[Vec<T>]) -> usize {
    parts.iter().map(Vec::len).sum()
}

/// A buffer that has not been written.
struct Room<T: Element>(Buffer<T>);

impl<T: Element> Room<T> {
    fn new(stream: &impl Stream, len: usize) -> Result<Self> {
        // SAFETY: only `fill` gives the buffer away, once it has written every element.
        unsafe { Buffer::uninit(stream.backend().allocator(), len, "sparse matrix") }.map(Self)
    }

    /// Uploads `parts`, one after another.
    fn fill(mut self, stream: &impl Stream, parts: &[Vec<T>]) -> Result<Buffer<T>> {
        // `AsRef` is a safe trait, so a row need not be what it was when it was measured.
        if total_len(parts) != self.0.len() {
            return Err(Error::invalid("upload_sparse: a row changed its length during the call"));
        }
        let mut placed = Vec::new();
        let mut end = 0;
        for part in parts {
            let bytes = Slice::from(part).into_bytes().into_host()?;
            placed.push((end, bytes));
            end += bytes.len();
        }
        let read = |offset: usize, piece: &mut [u8]| {
            let first = placed.partition_point(|(start, bytes)| start + bytes.len() <= offset);
            let end = offset + piece.len();
            for &(start, bytes) in placed[first..].iter().take_while(|(start, _)| *start < end) {
                let shared = start.max(offset)..end.min(start + bytes.len());
                piece[shared.start - offset..shared.end - offset]
                    .copy_from_slice(&bytes[shared.start - start..shared.end - start]);
            }
            Ok(())
        };
        stream.copy_pieces(&read, SliceMut::from(&mut self.0).into_bytes())?;
        Ok(self.0)
    }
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

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use crate::{BabyBear, Backend, Cpu, SparseBackend};

    /// It loses a term whenever it is read.
    struct Shrinking([(BabyBear, usize); 8], AtomicUsize);

    impl AsRef<[(BabyBear, usize)]> for Shrinking {
        fn as_ref(&self) -> &[(BabyBear, usize)] {
            &self.0[self.1.fetch_add(1, Ordering::Relaxed)..]
        }
    }

    #[test]
    fn a_row_that_changes_is_refused() {
        let (cpu, row) = (Cpu::new().unwrap(), Shrinking([(BabyBear::new(2), 0); 8], 0.into()));
        let error = cpu.upload_sparse(&cpu.stream(), &[row], 1).unwrap_err();
        assert!(error.to_string().contains("changed its length"), "{error}");
    }
}
