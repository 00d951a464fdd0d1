//! The steps of FRI that `provium-plonky3` asks of a device. Nothing here is a stable interface. The
//! backend checks each step's operands and their owners, so any step is safe to ask for.
//!
//! A *vector* is a slice of the device's that holds elements of the field's extension of 16 bytes,
//! and is aligned to that. Matrices are the device's too, and column-major. Rows are bit-reversed.

use crate::{Matrix, Poseidon2Field, Result, Slice, SliceMut};

/// An element of the extension, as a kernel reads it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scalar(pub [u64; 2]);

impl Scalar {
    /// The element with these coefficients.
    pub fn new<F: Poseidon2Field>(coefficients: &[F]) -> Self {
        let word = |x: &F| u128::from(x.canonical_word());
        let all = coefficients.iter().rev().fold(0, |all, x| all << (8 * size_of::<F>()) | word(x));
        Self([all as u64, (all >> 64) as u64])
    }
}

/// Some columns of a row-major matrix on the host, and their place on the device.
#[derive(Debug)]
pub struct Strip<'a, F: Poseidon2Field> {
    /// The whole matrix.
    pub source: Matrix<'a, F>,
    /// The columns to copy.
    pub columns: std::ops::Range<usize>,
    /// Its start receives those columns as a row-major matrix.
    pub target: SliceMut<'a, F>,
}

/// One of the points at which a matrix is opened.
#[derive(Clone, Copy, Debug)]
pub struct Term<'a, F: Poseidon2Field> {
    /// A vector from [`Job::Invert`], with at least an element for each row.
    pub inverses: Slice<'a, F>,
    /// The factor of the combined row.
    pub scale: Scalar,
    /// What that product is at the point.
    pub value: Scalar,
}

/// One step.
#[allow(missing_debug_implementations)]
pub enum Job<'a, F: Poseidon2Field> {
    /// Uploads the strips in order, and hands each one's index and target to `queued` as soon as work
    /// on it may be queued. `queued` must not start another such upload.
    Upload {
        /// What to upload.
        strips: Vec<Strip<'a, F>>,
        /// Called on the calling thread.
        queued: &'a mut dyn FnMut(usize, SliceMut<'_, F>) -> Result<()>,
    },
    /// Writes 1 / (`point` − x) for each x of the generator's coset that is as large as `output`.
    Invert {
        /// The opening point.
        point: Scalar,
        /// A vector.
        output: SliceMut<'a, F>,
    },
    /// Writes the weighted sums of each column's first `rows` cells, for two sets of weights.
    Evaluate {
        /// The columns.
        matrix: Matrix<'a, F>,
        /// A power of two.
        rows: usize,
        /// Each set is a vector's elements less a scalar.
        weights: [(Slice<'a, F>, Scalar); 2],
        /// A vector with an element for each set and column.
        output: SliceMut<'a, F>,
    },
    /// Combines each row's cells with `powers`, and adds (value − scale · that) · inverse for each term.
    Reduce {
        /// The rows.
        matrix: Matrix<'a, F>,
        /// A vector with at least an element for each column.
        powers: Slice<'a, F>,
        /// One or two.
        terms: &'a [Term<'a, F>],
        /// A vector with an element for each row.
        output: SliceMut<'a, F>,
    },
    /// Folds a vector on a subgroup to half its length, and adds a multiple of another.
    Fold {
        /// A vector twice as long as the output.
        input: Slice<'a, F>,
        /// The challenge.
        beta: Scalar,
        /// A vector as long as the output, and its factor.
        addend: Option<(Slice<'a, F>, Scalar)>,
        /// A vector.
        output: SliceMut<'a, F>,
    },
}
