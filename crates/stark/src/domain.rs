//! The domains of a proof: a trace's subgroup, its LDE's coset, and the cosets of the quotient's chunks.

use provium::{Error, NttField, Result};

/// The base-2 logarithm of the rows of the LDE of `rows` rows with a blow-up of 2^`log_blowup`.
///
/// # Errors
///
/// `rows` is no power of two, or the field has no such domain.
pub fn log_lde_rows<F: NttField>(rows: usize, log_blowup: usize) -> Result<usize> {
    if !rows.is_power_of_two() {
        return Err(Error::invalid(format!("a matrix has {rows} rows, not a power of two")));
    }
    let log_rows = log_blowup.saturating_add(rows.ilog2() as usize);
    if log_rows > F::ADICITY as usize {
        return Err(Error::invalid(format!(
            "a matrix of {rows} rows times 2^{log_blowup} is too large for {}",
            F::NAME
        )));
    }
    Ok(log_rows)
}

/// The generator of the subgroup of 2^`log_size` elements, which takes a row to the next. The field
/// must have that subgroup.
pub(crate) fn generator<F: NttField>(log_size: usize) -> F {
    F::root_of_unity(log_size as u32).expect("the height was checked against the field")
}

/// The reciprocal of a point of a subgroup or coset, or of another element that is not zero.
pub(crate) fn inverse<F: NttField>(element: F) -> F {
    element.reciprocal().expect("the element is not zero")
}

/// The shift of the coset that is run `block` of 2^`log_blocks` equal runs of the generator's coset of
/// 2^`log_rows` points, when those are bit-reversed.
pub(crate) fn block_shift<F: NttField>(log_rows: usize, log_blocks: usize, block: usize) -> F {
    F::COSET_SHIFT * generator::<F>(log_rows).power(reversed(block, log_blocks) as u64)
}

/// `index` with its lowest `bits` in reverse order.
pub(crate) fn reversed(index: usize, bits: usize) -> usize {
    index.reverse_bits().unbounded_shr(usize::BITS - bits as u32)
}

/// The coset on which a table's quotient is evaluated. It splits into one coset of the trace's subgroup
/// for each chunk.
#[derive(Clone, Copy, Debug)]
pub(crate) struct QuotientDomain {
    /// The base-2 logarithm of the trace's rows.
    pub log_trace_rows: usize,
    pub log_chunks: usize,
}

/// One coset of a [`QuotientDomain`].
pub(crate) struct QuotientChunk<F> {
    pub shift: F,
    /// Its place among the cosets when all the domain's rows are bit-reversed.
    pub position: usize,
}

impl QuotientDomain {
    /// The base-2 logarithm of all its rows.
    pub fn log_rows(self) -> usize {
        self.log_trace_rows + self.log_chunks
    }

    /// In the order in which they are committed.
    pub fn chunks<F: NttField>(self) -> impl Iterator<Item = QuotientChunk<F>> {
        let step = generator::<F>(self.log_rows());
        (0..1usize << self.log_chunks).map(move |index| QuotientChunk {
            shift: F::COSET_SHIFT * step.power(index as u64),
            position: reversed(index, self.log_chunks),
        })
    }

    /// Two columns with a row for each chunk, by position: the trace's vanishing polynomial, which is
    /// constant on the chunk's coset, and its reciprocal.
    pub fn vanishing_columns<F: NttField>(self) -> Vec<F> {
        let chunks = 1 << self.log_chunks;
        let mut columns = vec![F::zero(); 2 * chunks];
        for QuotientChunk { shift, position } in self.chunks::<F>() {
            let value = shift.power(1 << self.log_trace_rows) - F::one();
            columns[position] = value;
            columns[chunks + position] = inverse(value);
        }
        columns
    }
}
