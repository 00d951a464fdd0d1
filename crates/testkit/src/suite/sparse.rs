//! Checks of sparse products, against a plain loop.

use anyhow::{Context, Result};
use provium_core::{NttField, SparseBackend, Stream};

use super::bad_input::stranger;
use super::{Check, checks};
use crate::{Data, SplitMix64, Suite, edge_values, ensure_invalid, ensure_same_words};

impl<B> Suite<B> {
    /// The checks of sparse matrices over `F`.
    #[doc(hidden)]
    pub fn sparse_checks<F: NttField>() -> Vec<Check<B>>
    where
        B: SparseBackend<F>,
    {
        checks(
            &format!("sparse/{}", F::NAME),
            &[("products", products::<F, B>), ("bad-input", bad_input::<F, B>)],
        )
    }
}

/// Empty matrices, rows on both sides of the powers of two, and many short rows among long ones.
fn products<F: NttField, B: SparseBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let mut random = SplitMix64(suite.seed);
    let longest = (suite.budget.sweep_bytes / 128).ilog2();
    let sides = (0..=longest).flat_map(|log| [(1 << log) - 1, 1 << log, (1 << log) + 1]);
    let uneven =
        |_| random.draw() as usize % if random.draw().is_multiple_of(999) { 300 } else { 4 };
    let shapes = [
        (vec![], 0),
        (vec![], 5),
        (vec![0; 3], 0),
        (vec![40], 1),
        (sides.collect(), 1000),
        ((0..suite.budget.sweep_bytes / 30).map(uneven).collect(), 77),
    ];
    for (lengths, columns) in shapes {
        compare::<F, B>(suite, &mut random, &lengths, columns)
            .with_context(|| format!("{} rows and {columns} columns", lengths.len()))?;
    }
    Ok(())
}

/// One matrix, first with resident vectors and then with the host's.
fn compare<F: NttField, B: SparseBackend<F>>(
    suite: &Suite<B>,
    random: &mut SplitMix64,
    lengths: &[usize],
    columns: usize,
) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let edges = edge_values::<F>();
    let mut term = |_| {
        let value = match random.draw() % 4 {
            0 => F::one(),
            1 => -F::one(),
            2 => edges[random.draw() as usize % edges.len()],
            _ => random.element(),
        };
        (value, random.draw() as usize % columns)
    };
    let rows: Vec<Vec<_>> = lengths.iter().map(|&len| (0..len).map(&mut term).collect()).collect();
    let matrix = backend.upload_sparse(&stream, &rows, columns)?;

    for (is_resident, data) in [(true, Data::Random(suite.seed)), (false, Data::Edges(suite.seed))]
    {
        let input = data.elements::<F>(columns);
        let add = |sum, &(value, column): &(F, usize)| sum + value * input[column];
        // The first and the last element lie outside the operand, and must stay as they are.
        let mut found = vec![F::COSET_SHIFT; rows.len() + 2];
        let inner = 1..rows.len() + 1;
        let mut wanted = found.clone();
        wanted.splice(inner.clone(), rows.iter().map(|row| row.iter().fold(F::zero(), add)));
        if is_resident {
            let input = stream.upload(&input)?;
            let mut output = stream.upload(&found)?;
            backend.multiply_sparse(&stream, &matrix, &input, output.slice_mut(inner)?)?;
            found = stream.download(&output)?;
        } else {
            backend.multiply_sparse(&stream, &matrix, &input, &mut found[inner])?;
        }
        ensure_same_words("the product", &found, &wanted)?;
    }
    Ok(())
}

fn bad_input<F: NttField, B: SparseBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let one = F::one();
    let rows = |column| [[(one, 0); 20], [(one, column); 20]];
    for column in [3, 1 << 30, usize::MAX] {
        let cause = format!("row 1 has a term in column {column}");
        ensure_invalid(backend.upload_sparse(&stream, &rows(column), 3), &cause)?;
    }
    ensure_invalid(backend.upload_sparse(&stream, &rows(1 << 30), (1 << 30) + 1), "limits")?;

    let matrix = backend.upload_sparse(&stream, &rows(2), 3)?;
    let input = [one; 3];
    let mut own = stream.upload(&[one; 2])?;
    let mut foreign = stranger()?.upload(&input)?;
    let short = backend.multiply_sparse(&stream, &matrix, &input[1..], &mut own);
    ensure_invalid(short, "the input has 2")?;
    let long = backend.multiply_sparse(&stream, &matrix, &input, &mut [one; 3]);
    ensure_invalid(long, "the output has 3")?;
    let from = backend.multiply_sparse(&stream, &matrix, &foreign, &mut own);
    ensure_invalid(from, "another backend")?;
    let to = backend.multiply_sparse(&stream, &matrix, &input, foreign.slice_mut(..2)?);
    ensure_invalid(to, "another backend")?;
    if let Ok(dry) = backend.dry_run() {
        ensure_invalid(backend.upload_sparse(&dry.stream(), &rows(2), 3), "stream belongs")?;
        let of_dry_run = dry.upload_sparse(&dry.stream(), &rows(2), 3)?;
        let with = backend.multiply_sparse(&stream, &of_dry_run, &input, &mut own);
        ensure_invalid(with, "another backend")?;
        dry.multiply_sparse(&dry.stream(), &matrix, &input, &mut own)?;
    }
    ensure_same_words("the output", &stream.download(&own)?, &[one; 2])
}
