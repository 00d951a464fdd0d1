//! The adapter, and through it each backend, against Plonky3's transforms.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use p3_baby_bear::BabyBear;
use p3_dft::{Layout, Radix2Dit, TwoAdicSubgroupDft};
use p3_field::extension::BinomialExtensionField;
use p3_field::{Field, PrimeCharacteristicRing};
use p3_goldilocks::Goldilocks;
use p3_koala_bear::KoalaBear;
use p3_matrix::Matrix;
use p3_matrix::dense::{RowMajorMatrix, RowMajorMatrixViewMut};
use provium::NttField;
use provium_plonky3::{Dft, Plonky3Field};
use provium_testkit::Data;
use rayon::prelude::*;

use crate::harness::{Rig, Target, Trial, ensure_panics, private};

pub fn trials() -> Vec<Trial> {
    let batches = |field, body: fn(&Rig) -> Result<()>| {
        Trial::new(format!("plonky3/batches/{field}"), Target::VARIANTS, body)
    };
    vec![
        batches("babybear", compare_batches::<BabyBear>),
        batches("koalabear", compare_batches::<KoalaBear>),
        batches("goldilocks", compare_batches::<Goldilocks>),
        Trial::new(
            "plonky3/vectors-and-extension-fields",
            Target::BACKENDS,
            vectors_and_extension_fields,
        ),
        Trial::new("plonky3/callbacks", Target::BACKENDS, callbacks),
        Trial::new("plonky3/from-rayon-workers", Target::BACKENDS, from_rayon_workers),
        Trial::new("plonky3/bad-input-panics", Target::BACKENDS, bad_input_panics),
        Trial::new("plonky3/out-of-memory-panics", Target::DRIVERS, out_of_memory_panics),
    ]
}

fn matrix<F: Plonky3Field>(data: Data, rows: usize, columns: usize) -> RowMajorMatrix<F> {
    let mut values = F::zero_vec(rows * columns);
    F::as_native_mut(&mut values).copy_from_slice(&data.elements(rows * columns));
    RowMajorMatrix::new(values, columns)
}

/// Calls one method on both transforms, and compares the results after `$finish`.
macro_rules! ensure_same {
    ($ours:ident.$method:ident($input:expr $(, $argument:expr)*) $(.$finish:ident())?) => {
        ensure!(
            $ours.$method($input.clone() $(, $argument)*) $(.$finish())?
                == Radix2Dit::default().$method($input.clone() $(, $argument)*),
            "{} differs from Plonky3's",
            stringify!($method),
        )
    };
}

fn compare_batch<F: Plonky3Field>(
    dft: &Dft<F>,
    input: &RowMajorMatrix<F>,
    bits: usize,
) -> Result<()> {
    ensure_same!(dft.dft_batch(input).to_row_major_matrix());
    ensure_same!(dft.coset_dft_batch(input, F::GENERATOR).to_row_major_matrix());
    ensure_same!(dft.idft_batch(input));
    ensure_same!(dft.coset_idft_batch(input, F::GENERATOR));
    ensure_same!(dft.lde_batch(input, bits).to_row_major_matrix());
    ensure_same!(dft.coset_lde_batch(input, bits, F::GENERATOR).to_row_major_matrix());
    Ok(())
}

fn compare_batches<F: Plonky3Field>(rig: &Rig) -> Result<()> {
    let dft = Dft::<F>::new(rig.device()?);
    let max_log_rows = if rig.target.is_emulated() { 7 } else { 13 };
    let shapes = (0..=max_log_rows).flat_map(|log_rows| [1, 4, 19].map(|width| (log_rows, width)));
    for (turn, (log_rows, width)) in shapes.chain([(2, 2633)]).enumerate() {
        let data = if turn % 2 == 0 { Data::Random(rig.seed()) } else { Data::Edges(rig.seed()) };
        compare_batch(&dft, &matrix(data, 1 << log_rows, width), turn % 4).map_err(|error| {
            error.context(format!("{} with 2^{log_rows} rows of {width}", F::Native::NAME))
        })?;
    }
    Ok(())
}

fn vectors_and_extension_fields(rig: &Rig) -> Result<()> {
    type Extension = BinomialExtensionField<KoalaBear, 4>;
    let dft = Dft::new(rig.device()?);
    let shift = KoalaBear::GENERATOR;
    let vector = matrix::<KoalaBear>(Data::Random(rig.seed()), 256, 1).values;
    ensure_same!(dft.dft(vector));
    ensure_same!(dft.coset_dft(vector, shift));
    ensure_same!(dft.idft(vector));
    ensure_same!(dft.coset_idft(vector, shift));
    ensure_same!(dft.lde(vector, 2));
    ensure_same!(dft.coset_lde(vector, 2, shift));

    let vector: Vec<Extension> =
        p3_field::BasedVectorSpace::<KoalaBear>::reconstitute_from_base(vector);
    let pairs = RowMajorMatrix::new(vector.clone(), 2);
    macro_rules! ensure_same_algebra {
        ($($method:ident($input:ident $(, $argument:expr)*);)*) => {$(
            let stock = Radix2Dit::<KoalaBear>::default().$method($input.clone() $(, $argument)*);
            let ours = dft.$method($input.clone() $(, $argument)*);
            ensure!(ours == stock, "{} differs from Plonky3's", stringify!($method));
        )*};
    }
    ensure_same_algebra! {
        dft_algebra(vector);
        coset_idft_algebra(vector, shift);
        dft_algebra_batch(pairs);
        coset_dft_algebra_batch(pairs, shift);
        idft_algebra_batch(pairs);
        lde_algebra_batch(pairs, 1);
        coset_lde_algebra_batch(pairs, 1, shift);
    }
    Ok(())
}

fn callbacks(rig: &Rig) -> Result<()> {
    let dft = Dft::new(rig.device()?);
    let shift = KoalaBear::GENERATOR;
    let input = matrix::<KoalaBear>(Data::Random(rig.seed()), 32, 5);
    let add_indices = |coefficients: &mut RowMajorMatrixViewMut<'_, KoalaBear>, layout| {
        assert_eq!(layout, Layout::Natural);
        for (index, coefficient) in coefficients.values.iter_mut().enumerate() {
            *coefficient += KoalaBear::from_usize(index);
        }
    };
    for bits in [0, 2] {
        ensure_same!(
            dft.coset_lde_batch_with_transform(input, bits, shift, add_indices)
                .to_row_major_matrix()
        );
    }

    let rows_seen = &AtomicUsize::new(0);
    let blocks = dft.coset_lde_batch_with_blocks(
        input.clone(),
        1,
        shift,
        |_, _| {},
        |_| {
            move |_, block: p3_matrix::dense::RowMajorMatrixView<'_, KoalaBear>| {
                rows_seen.fetch_add(block.height(), Ordering::Relaxed);
            }
        },
    );
    ensure!(rows_seen.load(Ordering::Relaxed) == 64, "not every row was published once");
    ensure!(blocks.inner == dft.coset_lde_batch(input, 1, shift).inner, "the blocks differ");
    Ok(())
}

/// More workers than cores, so that one steals a call while it is inside another.
fn from_rayon_workers(rig: &Rig) -> Result<()> {
    let dft = Dft::<BabyBear>::new(rig.device()?);
    let max_log_rows = if rig.target.is_emulated() { 6 } else { 14 };
    rayon::ThreadPoolBuilder::new().num_threads(8).build()?.install(|| {
        (0..32u64).into_par_iter().try_for_each(|task| {
            let input = matrix(Data::Random(task), 1 << (max_log_rows - task % 5), 7);
            compare_batch(&dft, &input, 1)
        })
    })
}

fn bad_input_panics(rig: &Rig) -> Result<()> {
    let dft = Dft::<KoalaBear>::new(rig.device()?);
    let input = |rows| matrix(Data::Random(0), rows, 2);
    ensure_panics("3 rows, not a power of two", || dft.dft_batch(input(3)))?;
    ensure_panics("0 rows", || dft.dft_batch(input(0)))?;
    ensure_panics("0 rows", || dft.lde_batch(input(0), 1))?;
    ensure_panics("shift is zero", || dft.coset_idft_batch(input(4), KoalaBear::ZERO))?;
    ensure_panics("too large for koalabear", || dft.lde_batch(input(4), 23))?;
    ensure_panics("too large for koalabear", || dft.lde_batch(input(4), usize::MAX))?;
    let mut ragged = input(4);
    ragged.values.pop();
    ensure_panics("no whole number of rows", || dft.lde_batch(ragged, 1))?;
    // Four pebibytes.
    let wide = Dft::<Goldilocks>::new(rig.device()?);
    let row = matrix(Data::Random(0), 1, 1 << 17);
    ensure_panics("out of memory", || wide.lde_batch(row, 32))?;
    compare_batch(&dft, &input(4), 1)
}

fn out_of_memory_panics(rig: &Rig) -> Result<()> {
    let config = private().max_memory(16 << 20);
    let dft = Dft::<KoalaBear>::new(rig.open(&config)?);
    ensure_panics("out of memory", || dft.dft(KoalaBear::zero_vec(1 << 23)))?;
    compare_batch(&dft, &matrix(Data::Random(0), 4, 2), 1)
}
