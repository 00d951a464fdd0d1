use proptest::prelude::*;

use super::*;
use crate::{Backend, Cpu, MatrixMut, NttBackend, NttOptions, Slice, SliceMut};

fn check_constants<F: NttField>(top_root: &str, shift: u64) {
    let hex: String = F::TOP_ROOT.to_limbs().iter().rev().map(|l| format!("{l:016x}")).collect();
    assert_eq!(hex.trim_start_matches('0'), top_root);
    assert_eq!(F::TOP_ROOT.power(1 << (F::ADICITY - 1)), -F::one());
    assert_eq!(F::COSET_SHIFT, F::from(shift));
    assert_eq!(F::from_limbs(&F::TOP_ROOT.to_limbs()), F::TOP_ROOT);
    assert_eq!(F::TOP_ROOT.reciprocal().unwrap() * F::TOP_ROOT, F::one());
    assert_eq!(F::zero().reciprocal(), None);
    let roots = [0, 1, F::ADICITY, F::ADICITY + 1, u32::MAX].map(F::root_of_unity);
    assert_eq!(roots, [Some(F::one()), Some(-F::one()), Some(F::TOP_ROOT), None, None]);
    let terms = [2, 3, 7].map(F::from).into_iter();
    assert_eq!((terms.clone().sum(), terms.product()), (F::from(12), F::from(42)));
}

#[test]
fn roots_and_shifts_are_the_documented_ones() {
    check_constants::<BabyBear>("1a427a41", 31);
    check_constants::<KoalaBear>("6ac49f88", 3);
    check_constants::<Goldilocks>("185629dcda58878c", 7);
    check_constants::<Bn254Fr>(
        "2a3c09f0a58a7e8500e0a7eb8ef62abc402d111e41112ed49bd61b6e725b19f0",
        5,
    );
    check_constants::<Bls12_381Fr>(
        "16a2a19edfe81f20d09b681922c813b4b63683508c2280b93829971f439f0d2b",
        7,
    );
}

/// `value` in every stored form that is larger than its own by a multiple of p.
fn unreduced_forms<F: NttField>(value: F) -> Vec<F> {
    let mut modulus = (-F::one()).to_limbs();
    modulus[0] += 1;
    let modulus = modulus.map(u64::to_le_bytes);
    let add_modulus = |&value: &F| {
        let mut sum = [value];
        let mut carry = false;
        let bytes = SliceMut::from(&mut sum).into_bytes().into_host().unwrap();
        for (byte, &addend) in bytes.iter_mut().zip(modulus.as_flattened()) {
            (*byte, carry) = byte.carrying_add(addend, carry);
        }
        (!carry).then_some(sum[0])
    };
    std::iter::successors(Some(value), add_modulus).skip(1).collect()
}

#[test]
fn unreduced_words_stand_for_their_residues() {
    fn check<F: NttField>() {
        let cpu = Cpu::new().unwrap();
        let intt = |shift: F| {
            let mut data = [3, 1, 4, 1].map(F::from);
            let matrix = MatrixMut::column_major(&mut data, 4, 1)?;
            cpu.intt(&cpu.stream(), matrix, &NttOptions::new().shift(shift)).map(|()| data)
        };
        let zeros = unreduced_forms(F::zero());
        assert!(!zeros.is_empty());
        for zero in zeros {
            assert_eq!(zero.reciprocal(), None);
            assert_eq!(intt(zero).unwrap_err().to_string(), "intt: the coset shift is zero");
        }
        let bytes = |value: F| Slice::from(&[value]).into_bytes().into_host().unwrap().to_vec();
        for value in (1..200).flat_map(|i| [F::from(i), F::COSET_SHIFT.power(i << 32)]) {
            for form in unreduced_forms(value) {
                assert_eq!(bytes(reduced(form)), bytes(value));
                assert_eq!(intt(form).unwrap(), intt(value).unwrap());
            }
        }
    }
    check::<BabyBear>();
    check::<KoalaBear>();
    check::<Goldilocks>();
    check::<Bn254Fr>();
    check::<Bls12_381Fr>();
}

fn check_arithmetic<F: NttField>(modulus: u64, make: fn(u64) -> F, a: u64, b: u64) {
    let x = make(a);
    let y = make(b);
    let p = u128::from(modulus);
    let a = u128::from(a) % p;
    let b = u128::from(b) % p;
    let results = [x + y, x - y, x * y, -x].map(|result| u128::from(result.to_limbs()[0]));
    assert_eq!(results, [(a + b) % p, (a + p - b) % p, a * b % p, (p - a) % p]);
}

fn word() -> impl Strategy<Value = u64> {
    let edges = vec![0, 0x7800_0000, 0x7f00_0000, u32::MAX.into(), Goldilocks::MODULUS, u64::MAX];
    let near_edge = (prop::sample::select(edges), -2..=2i64);
    prop_oneof![any::<u64>(), near_edge.prop_map(|(edge, by)| edge.wrapping_add_signed(by))]
}

proptest! {
    #![proptest_config(crate::seeded::cases(2000))]

    #[test]
    fn small_fields_agree_with_integers(a in word(), b in word()) {
        check_arithmetic(BabyBear::MODULUS.into(), BabyBear::from, a, b);
        check_arithmetic(KoalaBear::MODULUS.into(), KoalaBear::from, a, b);
        check_arithmetic(Goldilocks::MODULUS, Goldilocks::new, a, b);
        let x = Goldilocks::new(a);
        let y = Goldilocks::new(b);
        prop_assert!([x + y, x - y, x * y].iter().all(|z| z.word() < Goldilocks::MODULUS));
    }
}
