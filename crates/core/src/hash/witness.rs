//! The search for the smallest witness of a proof of work, whatever the hash.

use crate::__private::StarkField;
use crate::{Error, Result};

/// The first element that passes a test of `bits`. `search(first, count)` tries from 1 to 2^26
/// candidates, all below the field's order, and gives the index of the first that passes.
pub(crate) fn smallest_witness<F: StarkField>(
    bits: u32,
    mut search: impl FnMut(u64, u32) -> Result<Option<u32>>,
) -> Result<F> {
    let invalid = |cause: String| Err(Error::invalid(format!("grind: {cause}")));
    let order = F::order();
    if bits > order.ilog2() {
        return invalid(format!("{bits} bits are more than {} has", F::NAME));
    }
    // Four times the expected number of candidates is nearly always enough.
    let batch = 4u32 << bits.min(24);
    for first in (0..order).step_by(batch as usize) {
        let count = (order - first).min(batch.into()) as u32;
        if let Some(index) = search(first, count)? {
            return Ok(F::from(first + u64::from(index)));
        }
    }
    invalid(format!("no element of {} is a witness of {bits} bits", F::NAME))
}
