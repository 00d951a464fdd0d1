use num_traits::{One, Zero};
use proptest::prelude::*;

use super::{Septic, SepticPoint};
use crate::KoalaBear;

fn element() -> impl Strategy<Value = Septic> {
    let word = prop_oneof![Just(0), Just(KoalaBear::MODULUS - 1), any::<u32>()];
    prop::array::uniform7(word.prop_map(KoalaBear::from_word)).prop_map(Septic)
}

fn point() -> impl Strategy<Value = SepticPoint> {
    element().prop_map(|x| SepticPoint::from_x(x).unwrap_or(SepticPoint::INFINITY))
}

proptest! {
    #![proptest_config(crate::seeded::cases(256))]

    #[test]
    fn the_extension_is_a_field(a in element(), b in element(), c in element()) {
        prop_assert_eq!(a * (b + c), b * a + c * a);
        prop_assert_eq!(a * (b * c), (a * b) * c);
        let one = (!a.is_zero()).then(Septic::one);
        prop_assert_eq!(a.reciprocal().map(|reciprocal| reciprocal * a), one);
    }

    #[test]
    fn exactly_the_squares_have_roots(a in element()) {
        let root = (a * a).sqrt();
        prop_assert!(root == Some(a) || root == Some(-a));
        // 3 generates the base field's group, and the extension's degree is odd.
        prop_assert_eq!((a * a * KoalaBear::new(3)).sqrt().is_some(), a.is_zero());
    }

    #[test]
    fn the_curve_is_a_group(p in point(), q in point()) {
        prop_assert_eq!((p + q) + q, (q + q) + p);
        prop_assert_eq!((p + q) - q, p);
        prop_assert_eq!(p + -p, SepticPoint::INFINITY);
        if let Some((x, y)) = (p + q).coordinates() {
            prop_assert_eq!(SepticPoint::new(x, y), Some(p + q));
            prop_assert_eq!(SepticPoint::new(x, y + y), None);
        }
    }
}
