//! The points of a coset in bit-reversed order, a block at a time.

use crate::NttField;

/// The points of a block, which are worth a task.
pub(super) const BLOCK: usize = 1 << 10;

/// Point i is `shift` times `root` to the power of i with its `bits` reversed. So each block is a multiple
/// of the first.
pub(super) struct Points<F> {
    shift: F,
    root: F,
    bits: u32,
    /// The first block, without the shift.
    pub pattern: Vec<F>,
}

impl<F: NttField> Points<F> {
    pub fn new(shift: F, root: F, bits: u32) -> Self {
        let mut pattern = vec![F::one()];
        for bit in 0..bits.min(BLOCK.ilog2()) {
            let factor = root.power(1 << (bits - 1 - bit));
            pattern.extend_from_within(..);
            pattern[1 << bit..].iter_mut().for_each(|point| *point *= factor);
        }
        Self { shift, root, bits, pattern }
    }

    /// What the pattern is multiplied by in `block`.
    pub fn first_of(&self, block: usize) -> F {
        let reversed = ((block * BLOCK) as u64).reverse_bits().unbounded_shr(u64::BITS - self.bits);
        self.shift * self.root.power(reversed)
    }
}
