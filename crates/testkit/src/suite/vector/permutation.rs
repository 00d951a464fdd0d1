use std::collections::HashMap;

use anyhow::Result;
use provium_core::{Buffer, Matrix, MatrixLayout, MatrixMut, NttField, PermutationBackend, Stream};

use super::arithmetic::geometric;
use super::round::Round;
use crate::suite::bad_input::stranger;
use crate::{Suite, ensure_invalid, ensure_same_words};

pub(super) fn random<F: NttField, B: PermutationBackend<F>>(
    round: &mut Round<'_, B>,
) -> Result<()> {
    let widest = [1, 3, 5, 200][round.below(4)];
    let log_rows = (round.len / widest).max(1).ilog2();
    let (rows, columns) = (1 << log_rows, round.len >> log_rows);
    let layout = [MatrixLayout::RowMajor, MatrixLayout::ColumnMajor][round.below(2)];
    let top_root = F::TOP_ROOT.power([1, 3][round.below(2)]);
    let ids = round.keys(rows * columns);
    let cosets = round.elements::<F>(columns);
    let mut variables = round.hold(&ids)?;
    let mut shifts = round.hold(&cosets)?;
    let mut output = round.output(ids.len())?;
    let from = Matrix::new(variables.view(), rows, columns, layout)?;
    let to = MatrixMut::new(output.view(), rows, columns, layout)?;
    round.backend.permutation_polynomials(round.stream, from, shifts.view(), top_root, to)?;

    // Each cell swaps labels with the one before it, which passes the first label on to the last.
    let root = (log_rows..F::ADICITY).fold(top_root, |root, _| root * root);
    let mut wanted = vec![F::zero(); ids.len()];
    let mut latest = HashMap::new();
    for (row, power) in (0..rows).zip(geometric(F::one(), root)) {
        for (column, &coset) in cosets.iter().enumerate() {
            let cell = match layout {
                MatrixLayout::RowMajor => row * columns + column,
                MatrixLayout::ColumnMajor => column * rows + row,
            };
            wanted[cell] = coset * power;
            if let Some(before) = latest.insert(ids[cell], cell).filter(|_| ids[cell] != 0) {
                wanted.swap(before, cell);
            }
        }
    }
    output.expect(&format!("the {layout:?} matrix of {columns} columns"), &wanted)
}

pub(super) fn bad_input<F: NttField, B: PermutationBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let stream = &suite.backend.stream();
    let start = [F::from(9); 8];
    let stranger = stranger()?;
    let ids = [1; 8];
    let root = F::TOP_ROOT;
    let mut own = stream.upload(&start)?;
    let mut foreign = stranger.upload(&start)?;
    let cosets = &start[..2];
    let foreign_ids = stranger.upload(&ids)?;
    let matrix = |rows, columns| Matrix::row_major(&ids, rows, columns);
    let mut refuse = |variables, cosets, root, rows, cause: &str| {
        let output = MatrixMut::row_major(&mut own, rows, 2)?;
        ensure_invalid(
            backend.permutation_polynomials(stream, variables, cosets, root, output),
            cause,
        )
    };
    refuse(matrix(2, 4)?, cosets.into(), root, 4, "do not match")?;
    refuse(Matrix::column_major(&ids, 4, 2)?, cosets.into(), root, 4, "do not match")?;
    refuse(matrix(4, 2)?, start[..3].into(), root, 4, "3 cosets for 2 columns")?;
    refuse(matrix(3, 2)?, cosets.into(), root, 3, "3 rows are not a power of two")?;
    refuse(matrix(4, 2)?, cosets.into(), root * root, 4, "does not have order")?;
    refuse(Matrix::row_major(&foreign_ids, 4, 2)?, cosets.into(), root, 4, "another backend")?;
    refuse(matrix(4, 2)?, foreign.slice(..2)?, root, 4, "another backend")?;

    let run = |backend: &B, stream: &B::Stream, output: &mut Buffer<F>| {
        let output = MatrixMut::row_major(output, 4, 2)?;
        backend.permutation_polynomials(stream, matrix(4, 2)?, cosets, root, output)
    };
    ensure_invalid(run(backend, stream, &mut foreign), "another backend")?;
    if let Ok(dry) = backend.dry_run() {
        ensure_invalid(run(backend, &dry.stream(), &mut own), "stream belongs")?;
        run(&dry, &dry.stream(), &mut own)?;
    }
    ensure_same_words("the buffer", &stream.download(&own)?, &start)
}
