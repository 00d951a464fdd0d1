//! The extension fields that challenges come from, and the engine's types for them.

use std::marker::PhantomData;

use p3_baby_bear::BabyBear;
use p3_field::extension::{
    BinomialExtensionField, CubicTrinomialExtensionField, QuinticTrinomialExtensionField,
};
use p3_field::{BasedVectorSpace, ExtensionField, TwoAdicField};
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;
use provium_stark::{Extension, ExtensionField as _};

use crate::Plonky3Field;
use crate::field::from_native_slice;

/// An extension field of `F` that Provium has too. The trait is sealed.
///
/// | Field | `BinomialExtensionField` of degree | Others |
/// |---|---|---|
/// | BabyBear | 4, 5, 8 | |
/// | KoalaBear | 4, 8 | `QuinticTrinomialExtensionField` |
/// | Goldilocks | 2, 5 | `CubicTrinomialExtensionField` |
#[diagnostic::on_unimplemented(
    message = "Provium has no extension field `{Self}` of `{F}`",
    note = "it has the binomial ones of degree 4, 5 and 8 for BabyBear, 4 and 8 for KoalaBear, and 2 and 5 \
            for Goldilocks; KoalaBear's quintic trinomial one; and Goldilocks' cubic trinomial one"
)]
pub trait Plonky3Extension<F: Plonky3Field>:
    ExtensionField<F> + TwoAdicField + HasNative<F>
{
}

/// Other crates cannot name this, which seals [`Plonky3Extension`].
#[doc(hidden)]
pub trait HasNative<F: Plonky3Field> {
    type Native: provium_stark::ExtensionField<Base = F::Native>;
}

/// A base field and the extension field of its challenges, with the engine's type for the latter. Both
/// libraries give an element the same coefficients.
#[doc(hidden)]
pub trait Fields: 'static {
    type Val: Plonky3Field;
    type Challenge: ExtensionField<Self::Val> + TwoAdicField;
    type Native: provium_stark::ExtensionField<Base = <Self::Val as Plonky3Field>::Native>;

    fn to_native(challenge: Self::Challenge) -> Self::Native {
        let coefficients = Self::Val::as_native(challenge.as_basis_coefficients_slice());
        Self::Native::from_fn(|i| coefficients[i])
    }

    fn from_native(challenge: Self::Native) -> Self::Challenge {
        let coefficients = from_native_slice::<Self::Val>(challenge.coefficients());
        Self::Challenge::from_basis_coefficients_fn(|i| coefficients[i])
    }

    fn to_native_vec(challenges: &[Self::Challenge]) -> Vec<Self::Native> {
        challenges.iter().copied().map(Self::to_native).collect()
    }

    fn from_native_vec(challenges: &[Self::Native]) -> Vec<Self::Challenge> {
        challenges.iter().copied().map(Self::from_native).collect()
    }
}

/// Provium's type for the base field of `X`.
pub(crate) type Base<X> = <<X as Fields>::Val as Plonky3Field>::Native;

/// `F` with its usual extension field.
#[doc(hidden)]
#[derive(Debug)]
pub struct Usual<F>(PhantomData<F>);

impl<F: Plonky3Field> Fields for Usual<F> {
    type Val = F;
    type Challenge = F::Challenge;
    type Native = F::NativeChallenge;
}

/// `F` with any of its extension fields.
#[doc(hidden)]
#[derive(Debug)]
pub struct Pair<F, EF>(PhantomData<(F, EF)>);

impl<F: Plonky3Field, EF: Plonky3Extension<F>> Fields for Pair<F, EF> {
    type Val = F;
    type Challenge = EF;
    type Native = EF::Native;
}

macro_rules! extensions {
    ($($field:ident: $theirs:ty = $degree:literal;)*) => {
        $(
            #[diagnostic::do_not_recommend]
            impl Plonky3Extension<$field> for $theirs {}

            impl HasNative<$field> for $theirs {
                type Native = Extension<provium::$field, $degree>;
            }
        )*

        #[test]
        fn the_moduli_are_plonky3s() {
            use p3_field::{Field, PrimeCharacteristicRing};
            $(
                let element = <$theirs>::from_basis_coefficients_fn(|i| $field::from_usize(3 + i));
                let inverse = Pair::<$field, $theirs>::to_native(element).reciprocal().unwrap();
                assert_eq!(Pair::<$field, $theirs>::from_native(inverse), element.inverse());
            )*
        }
    };
}

extensions! {
    BabyBear: BinomialExtensionField<BabyBear, 4> = 4;
    BabyBear: BinomialExtensionField<BabyBear, 5> = 5;
    BabyBear: BinomialExtensionField<BabyBear, 8> = 8;
    KoalaBear: BinomialExtensionField<KoalaBear, 4> = 4;
    KoalaBear: QuinticTrinomialExtensionField<KoalaBear> = 5;
    KoalaBear: BinomialExtensionField<KoalaBear, 8> = 8;
    Goldilocks: BinomialExtensionField<Goldilocks, 2> = 2;
    Goldilocks: CubicTrinomialExtensionField<Goldilocks> = 3;
    Goldilocks: BinomialExtensionField<Goldilocks, 5> = 5;
}
