//! Field vectors and permutation polynomials.

use crate::cases::Case;

pub fn cases() -> Vec<Case> {
    Vec::new()
}
