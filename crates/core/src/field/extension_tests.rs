//! The extension fields are fields.

use crate::__private::{ExtensionField, StarkField};
use crate::seeded::{elements, for_each_extension_field};

fn axioms<E: ExtensionField>() {
    let all = E::unflatten(&elements(1, 60 * E::DEGREE));
    for &[a, b, c] in all.as_chunks().0 {
        assert_eq!(a * b, b * a);
        assert_eq!(a * b * c, a * (b * c));
        assert_eq!(a * (b + c), a * b + a * c);
        assert_eq!(a * E::one() + E::zero(), a);
        assert_eq!(a - b, a + -b);
        assert_eq!(a.reciprocal().map(|inverse| inverse * a), (!a.is_zero()).then(E::one));
    }
    assert_eq!(E::zero().reciprocal(), None);
}

#[test]
fn the_axioms_hold() {
    for_each_extension_field!(axioms);
}

/// Rabin's test. Each degree is a prime's power, so every proper divisor divides the largest one.
fn irreducible<E: ExtensionField>() {
    let x = E::monomial(1);
    let conjugate = |count: usize| (0..count).fold(x, |x, _| x.power(E::Base::order()));
    assert_eq!(conjugate(E::DEGREE), x);
    let divisor = (1..E::DEGREE).rfind(|&divisor| E::DEGREE.is_multiple_of(divisor)).unwrap();
    let difference = conjugate(divisor) - x;
    assert_eq!(difference.reciprocal().map(|inverse| inverse * difference), Some(E::one()));

    let coefficient = |i: usize| match E::X_TO_THE_DEGREE.get(i).copied().unwrap_or(0) {
        small @ 0.. => E::Base::from(small.unsigned_abs().into()),
        small => -E::Base::from(small.unsigned_abs().into()),
    };
    assert_eq!(x.power(E::DEGREE as u64), E::from_fn(coefficient));
}

#[test]
fn each_modulus_is_irreducible() {
    for_each_extension_field!(irreducible);
}
