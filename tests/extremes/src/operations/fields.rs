//! The fields' own functions, on words that need not be reduced.

use provium::{BabyBear, Goldilocks, KoalaBear, NttField, Septic, SepticPoint};

use crate::harness::{Case, modulus_of};

pub fn elements(case: &Case<'_>) -> Option<()> {
    let word = case.count();
    case.check("constructors", &word, true, || {
        let small = [BabyBear::new(word as u32), BabyBear::from_word(word as u32)];
        assert!(small.iter().all(|element| element.word() < BabyBear::MODULUS));
        assert!(Goldilocks::new(word as u64).value() < Goldilocks::MODULUS);
        Ok(())
    });
    let modulus = modulus_of::<KoalaBear>();
    let septics = case.words::<Septic>(2, &modulus);
    let points = case.words::<SepticPoint>(2, &modulus);
    let (x, y) = (septics[0], septics[1]);
    case.check("Septic", &septics, true, || Ok((x * y - x + -y, x.reciprocal(), x.sqrt())));
    case.check("SepticPoint", &(&septics, &points), true, || {
        let p = points[0];
        let q = points[1];
        Ok((SepticPoint::new(x, y), SepticPoint::from_x(x), [p + q, p + p, p + -p, p - q]))
    });
    with_field!(case, arithmetic, [BabyBear, KoalaBear, Goldilocks, Bn254Fr, Bls12_381Fr])
}

fn arithmetic<F: NttField>(case: &Case<'_>) -> Option<()> {
    let x = case.element::<F>();
    let y = case.element::<F>();
    let exponent = case.count() as u64;
    let limbs = case.words::<u64>(case.tiny(), &modulus_of::<Goldilocks>());
    case.check("from_limbs", &(F::NAME, &limbs), true, || Ok(F::from_limbs(&limbs)));
    case.check("operators", &(F::NAME, x, y), true, || Ok((x * y - x + -y).to_limbs()));
    let log_order = case.log(33) as u32;
    case.check("root_of_unity", &(F::NAME, log_order), true, || {
        assert_eq!(F::root_of_unity(log_order).is_some(), log_order <= F::ADICITY);
        Ok(())
    });
    case.check("power", &(F::NAME, x, exponent), true, || Ok(x.power(exponent)));
    case.check("reciprocal", &(F::NAME, x), true, || {
        let reduced = F::one() * x;
        assert!(x.reciprocal().map_or(reduced.is_zero(), |inverse| (inverse * reduced).is_one()));
        Ok(())
    })
}
