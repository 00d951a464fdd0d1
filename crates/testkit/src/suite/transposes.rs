//! Checks of transposes, against their definition.

use anyhow::{Context, Result};
use provium_core::{Matrix, MatrixLayout, MatrixMut, NttField, Stream, TransposeBackend};

use super::bad_input::stranger;
use super::{Check, checks};
use crate::strategies::LAYOUTS;
use crate::{SplitMix64, Suite, ensure_invalid, ensure_same_words, random_elements};

const SIDES: [usize; 14] = [0, 1, 2, 3, 8, 15, 17, 32, 63, 64, 65, 129, 1000, 4097];

impl<B> Suite<B> {
    /// The checks of transposes over `F`.
    pub fn transpose_checks<F: NttField>() -> Vec<Check<B>>
    where
        B: TransposeBackend<F>,
    {
        checks(
            &format!("transpose/{}", F::NAME),
            &[("shapes", shapes::<F, B>), ("bad-input", bad_input::<F, B>)],
        )
    }
}

fn shapes<F: NttField, B: TransposeBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let budget = (suite.budget.sweep_bytes / size_of::<F>() / 8).min(1 << 18);
    let mut random = SplitMix64(suite.seed);
    for (rows, columns) in SIDES.into_iter().flat_map(|rows| SIDES.map(|columns| (rows, columns))) {
        let size = rows * columns;
        let choices = random.draw();
        if size > 4 * budget {
            continue;
        }
        let count = 1 + (choices >> 8) as usize % (budget / size.max(1)).max(1);
        let layout = LAYOUTS[choices as usize % 2];
        let len = count * size;
        // The first and the last element lie outside the operands, and must stay as they are.
        let input = random_elements::<F>(choices, len + 2);
        let inner = 1..len + 1;
        let mut wanted = input.clone();
        for index in 0..len {
            let first = 1 + index / size * size;
            let row = index / columns % rows;
            let column = index % columns;
            let by_rows = 1 + index;
            let by_columns = first + column * rows + row;
            match layout {
                MatrixLayout::RowMajor => wanted[by_columns] = input[by_rows],
                MatrixLayout::ColumnMajor => wanted[by_rows] = input[by_columns],
            }
        }

        let source = stream.upload(&input)?;
        let mut target = stream.upload(&input)?;
        let mut on_host = input.clone();
        let is_resident = choices & 6 != 0;
        let from = match choices & 24 {
            0 => input[inner.clone()].into(),
            _ => source.slice(inner.clone())?,
        };
        let to = if is_resident { target.slice_mut(inner)? } else { (&mut on_host[inner]).into() };
        if count == 1 {
            let other = LAYOUTS[1 - choices as usize % 2];
            let output = MatrixMut::new(to, rows, columns, other)?;
            backend.transpose(&stream, Matrix::new(from, rows, columns, layout)?, output)?;
        } else {
            backend.transpose_batch(&stream, from, to, rows, columns, layout)?;
        }
        let found = if is_resident { stream.download(&target)? } else { on_host };
        ensure_same_words("the output", &found, &wanted)
            .with_context(|| format!("{count} of {rows} x {columns}, {layout:?}"))?;
    }
    Ok(())
}

fn bad_input<F: NttField, B: TransposeBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = suite.backend.stream();
    let layout = MatrixLayout::RowMajor;
    let elements = random_elements::<F>(1, 12);
    let mut own = stream.upload(&elements)?;
    let foreign = stranger()?.upload(&elements)?;
    for (rows, columns, to) in [(3, 4, layout), (4, 3, MatrixLayout::ColumnMajor)] {
        let input = Matrix::row_major(&elements, 3, 4)?;
        let output = MatrixMut::new(&mut own, rows, columns, to)?;
        ensure_invalid(backend.transpose(&stream, input, output), "does not match")?;
    }
    for (rows, columns) in [(5, 2), (0, 3), (usize::MAX, 2)] {
        let result = backend.transpose_batch(&stream, &elements, &mut own, rows, columns, layout);
        ensure_invalid(result, "not a whole number of matrices")?;
    }
    let result = backend.transpose_batch(&stream, &elements[6..], &mut own, 2, 3, layout);
    ensure_invalid(result, "6 elements")?;
    let result = backend.transpose_batch(&stream, &foreign, &mut own, 2, 3, layout);
    ensure_invalid(result, "another backend")?;
    if let Ok(other) = backend.dry_run() {
        let result = backend.transpose_batch(&other.stream(), &elements, &mut own, 2, 3, layout);
        ensure_invalid(result, "stream belongs")?;
        other.transpose_batch(&other.stream(), &elements, &mut own, 2, 3, layout)?;
    }
    ensure_same_words("the buffer", &stream.download(&own)?, &elements)
}
