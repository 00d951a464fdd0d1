//! Montgomery's trick: one inversion, and three products for each element.

use smallvec::SmallVec;

use crate::NttField;

/// Replaces each of `values` by its inverse, and each zero by the canonical one.
pub(super) fn invert_all<F: NttField>(values: &mut [F]) {
    let mut product = F::one();
    let product_before = |&value: &F| {
        let with = if value.is_zero() { product } else { product * value };
        std::mem::replace(&mut product, with)
    };
    // A tile of a program stays on the stack.
    let products: SmallVec<[F; 64]> = values.iter().map(product_before).collect();
    // Only a multiple of p that is not reduced makes the product zero.
    let mut inverse = product.reciprocal().unwrap_or_default();
    for (value, &before) in values.iter_mut().zip(&products).rev() {
        if value.is_zero() {
            *value = F::zero();
        } else {
            (*value, inverse) = (inverse * before, inverse * *value);
        }
    }
}
