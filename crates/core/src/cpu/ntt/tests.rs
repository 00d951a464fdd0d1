use std::io::Write;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::twiddles::{MAX_ROOTS, invert};
use super::view::reverse_bits;
use super::*;
use crate::{BabyBear, Bls12_381Fr, Bn254Fr, Element, ErrorKind, Goldilocks, KoalaBear, Order};

/// More threads than cores, whatever the machine.
static POOL: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(3).build().unwrap());

/// The levels that this processor has. The others are reported past the test harness's capture.
static LEVELS: LazyLock<Vec<Simd>> = LazyLock::new(|| {
    let (levels, missing): (Vec<_>, Vec<_>) = Simd::ALL.iter().partition(|l| l.is_available());
    for level in missing {
        writeln!(
            std::io::stderr(),
            "skipped: transforms with {level:?}, which this processor lacks"
        )
        .unwrap();
    }
    levels
});

/// A field with a source of elements that favours the edges of their stored words.
trait Sample: NttField {
    fn sample(draw: &mut impl FnMut() -> u64) -> Self {
        let radix = Self::from(256).power(size_of::<Self>() as u64);
        match draw() % 64 {
            0..4 => Self::zero(),
            4..8 => -Self::one(),
            8 => -invert(radix),
            _ => Self::from_limbs(&[draw(), draw(), draw(), draw()]),
        }
    }
}

impl Sample for BabyBear {}
impl Sample for KoalaBear {}
impl Sample for Bn254Fr {}
impl Sample for Bls12_381Fr {}
impl Sample for Goldilocks {
    fn sample(draw: &mut impl FnMut() -> u64) -> Self {
        let edges = [0, 1 << 32, 1 << 63, Self::MODULUS];
        match edges.get(draw() as usize % 8) {
            Some(edge) => Self::new(edge.wrapping_add(draw() % 5).wrapping_sub(2)),
            None => Self::new(draw()),
        }
    }
}

fn draws(mut state: u64) -> impl FnMut() -> u64 {
    move || {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed ^ mixed >> 31
    }
}

/// The stored bytes, which unlike `==` tell Goldilocks' canonical words from the others.
fn bytes<T: Element>(values: &[T]) -> &[u8] {
    // SAFETY: an element has no padding.
    unsafe { values.align_to().1 }
}

/// The values of a polynomial at the powers of `root`: by the definition if it is short, and
/// otherwise from its even and odd coefficients.
fn evaluate<F: NttField>(coefficients: &[F], root: F) -> Vec<F> {
    let powers = std::iter::successors(Some(F::one()), |&power| Some(power * root));
    let powers = powers.take(coefficients.len());
    if coefficients.len() <= 8 {
        let at = |x| coefficients.iter().rev().fold(F::zero(), |sum, &c| sum * x + c);
        return powers.map(at).collect();
    }
    let [even, odd] = [0, 1].map(|parity| {
        evaluate(
            &coefficients[parity..].iter().copied().step_by(2).collect::<Vec<_>>(),
            root * root,
        )
    });
    powers.enumerate().map(|(k, x)| even[k % even.len()] + x * odd[k % odd.len()]).collect()
}

fn scaled<F: NttField>(values: Vec<F>, first: F, ratio: F) -> Vec<F> {
    let factors = std::iter::successors(Some(first), |&factor| Some(factor * ratio));
    values.into_iter().zip(factors).map(|(value, factor)| value * factor).collect()
}

fn expected<F: NttField>(transform: &Transform<F>, input: &[F]) -> Vec<F> {
    let &Transform { operation, log_rows, columns, shift, .. } = transform;
    let log_output = log_rows + transform.log_blowup;
    let index = |log: u32, order: Order, row: usize, column: usize| {
        let row = if order == Order::Natural { row } else { reverse_bits(row, log) };
        match transform.layout {
            MatrixLayout::RowMajor => row * columns + column,
            MatrixLayout::ColumnMajor => (column << log) + row,
        }
    };
    let root = invert(transform.root(log_rows));
    let output_root = transform.root(log_output);
    let one = F::one();
    let by_len = invert(F::from(1 << log_rows));
    let by_shift = invert(shift);
    let mut output = vec![F::zero(); columns << log_output];
    for column in 0..columns {
        let rows =
            (0..1 << log_rows).map(|row| index(log_rows, transform.input_order, row, column));
        let values: Vec<F> = rows.map(|index| input[index]).collect();
        let values = match operation {
            _ if transform.is_identity() => values,
            Operation::BitReverse => {
                (0..values.len()).map(|row| values[reverse_bits(row, log_rows)]).collect()
            }
            Operation::Forward => evaluate(&scaled(values, one, shift), output_root),
            Operation::Inverse => scaled(evaluate(&values, root), by_len, by_shift),
            Operation::Extend => {
                let mut coefficients = scaled(evaluate(&values, root), by_len, shift);
                coefficients.resize(1 << log_output, F::zero());
                evaluate(&coefficients, output_root)
            }
        };
        for (row, value) in values.into_iter().enumerate() {
            output[index(log_output, transform.output_order, row, column)] = value;
        }
    }
    output
}

fn forward<F: NttField>(log_rows: u32, columns: usize) -> Transform<F> {
    Transform {
        operation: Operation::Forward,
        log_rows,
        log_blowup: 0,
        columns,
        layout: MatrixLayout::ColumnMajor,
        input_order: Order::Natural,
        output_order: Order::BitReversed,
        shift: F::one(),
        top_root: F::TOP_ROOT,
    }
}

/// Transforms whose output has at most 2^`log_len` elements.
fn transforms<F: Sample>(log_len: u32) -> impl Strategy<Value = Transform<F>> {
    use Operation::{BitReverse, Extend, Forward, Inverse};
    let order = || select(&[Order::Natural, Order::BitReversed][..]);
    let columns =
        prop_oneof![Just(1), 2..=5usize, 6..=40usize, select(&[16, 64, 100, 263, 2633][..])];
    (
        select(&[Forward, Forward, Inverse, Inverse, Extend, Extend, Extend, BitReverse][..]),
        (columns, 0..=100u32, prop_oneof![3 => 0..=2u32, 1 => 3..=9u32]),
        (select(&[MatrixLayout::RowMajor, MatrixLayout::ColumnMajor][..]), order(), order()),
        (prop_oneof![Just(1), 2..=u64::MAX], prop_oneof![Just(0), 0..3u64]),
    )
        .prop_map(move |(operation, (columns, percent, blowup), placement, (shift, root))| {
            let room = log_len.saturating_sub(columns.ilog2());
            let log_blowup = if operation == Extend { blowup.min(room) } else { 0 };
            let log_rows = (room - log_blowup).min(percent * (room + 3) / 100);
            let (layout, input_order, output_order) = placement;
            let transform =
                Transform { operation, log_blowup, layout, ..forward(log_rows, columns) };
            if operation == BitReverse {
                return Transform { output_order: Order::Natural, ..transform };
            }
            let shift = F::COSET_SHIFT.power(shift - 1);
            let top_root = F::TOP_ROOT.power(2 * root + 1);
            Transform { input_order, output_order, shift, top_root, ..transform }
        })
}

/// Thresholds so low that small inputs take many passes, batches and workers.
fn low_limits() -> impl Strategy<Value = Limits> {
    (7..=15, 6..=12, 2..=8, 7..=16, 8..=15).prop_map(|(tile, leaf, stretch, grain, batch)| Limits {
        tile: 1usize << tile,
        leaf: 1usize << leaf,
        stretch: 1usize << stretch,
        grain: 1usize << grain,
        batch: 1usize << batch,
        uncached: 1usize << (2 * stretch),
        tiny: if leaf == 12 { 64 } else { 0 },
    })
}

fn check<F: Sample>(tables: &Tables, transform: &Transform<F>, seed: u64) {
    let mut draw = draws(seed);
    let len = transform.columns << transform.log_rows;
    let input: Vec<F> = (0..len).map(|_| F::sample(&mut draw)).collect();
    let expected = expected(transform, &input);
    for &simd in LEVELS.iter() {
        let mut output = vec![F::from(seed); expected.len()];
        POOL.install(|| run(tables, &tables.idle, simd, transform, Some(&input), &mut output))
            .unwrap();
        assert!(bytes(&output) == bytes(&expected), "{simd:?}, out of place");
        if transform.operation != Operation::Extend {
            output.copy_from_slice(&input);
            POOL.install(|| run(tables, &tables.idle, simd, transform, None, &mut output)).unwrap();
            assert!(bytes(&output) == bytes(&expected), "{simd:?}, in place");
        }
    }
}

fn check_many<F: Sample>(cases: u32, log_len: u32, limits: impl Strategy<Value = Limits>) {
    let tables = std::cell::RefCell::new(Tables::default());
    let strategy = (transforms::<F>(log_len), limits, any::<u64>());
    let outcome =
        TestRunner::new(crate::seeded::cases(cases)).run(&strategy, |(transform, limits, seed)| {
            tables.borrow_mut().limits = limits;
            check(&tables.borrow(), &transform, seed);
            Ok(())
        });
    outcome.unwrap();
}

macro_rules! field_tests {
    ($($name:ident: $field:ty, $cases:literal, $small:literal, $large:literal;)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn every_path_equals_the_oracle() {
                check_many::<$field>($cases, $small, low_limits());
            }

            #[test]
            fn tuned_limits_equal_the_oracle() {
                check_many::<$field>($cases / 25, $large, Just(Limits::tuned()));
            }
        }
    )*};
}
field_tests! {
    babybear: BabyBear, 1500, 12, 17;
    koalabear: KoalaBear, 500, 12, 16;
    goldilocks: Goldilocks, 1000, 11, 16;
    bn254: Bn254Fr, 500, 9, 13;
    bls12_381: Bls12_381Fr, 500, 9, 13;
}

#[test]
fn twiddles_reach_the_largest_length() {
    fn check<F: NttField>() {
        let roots = RootCache::default().get(F::TOP_ROOT);
        let bits = F::ADICITY - 1;
        let mut draw = draws(1);
        for index in (0..50).map(|_| draw() as usize % (1 << bits)).chain([(1 << bits) - 1]) {
            let twiddle = roots.forward.times(F::one(), index);
            assert_eq!(twiddle, F::TOP_ROOT.power(reverse_bits(index, bits) as u64));
            assert_eq!(roots.inverse.times(twiddle, index), F::one());
        }
    }
    check::<BabyBear>();
    check::<KoalaBear>();
    check::<Goldilocks>();
    check::<Bn254Fr>();
    check::<Bls12_381Fr>();
}

#[test]
fn nested_calls_with_ever_new_roots_keep_the_cache_bounded() {
    let tables = Tables::new(Limits { grain: 256, ..Limits::tuned() });
    POOL.install(|| {
        (0..4 * MAX_ROOTS as u64).into_par_iter().for_each(|i| {
            let top_root = BabyBear::TOP_ROOT.power(2 * i + 1);
            let shift = BabyBear::from(i + 1);
            check(&tables, &Transform { top_root, shift, ..forward(10, 3) }, i);
        });
    });
    assert_eq!(tables.roots.len(), MAX_ROOTS);
}

#[test]
fn scratch_that_cannot_be_had_is_an_error_and_leaves_the_data() {
    let tables = Tables::new(Limits { tile: usize::MAX / 8, tiny: 0, ..Limits::tuned() });
    let mut data = [1, 2, 3, 4].map(BabyBear::new);
    let error =
        run(&tables, &tables.idle, Simd::detect(), &forward(2, 1), None, &mut data).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    assert_eq!(data, [1, 2, 3, 4].map(BabyBear::new));
}
