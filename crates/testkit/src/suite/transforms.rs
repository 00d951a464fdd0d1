//! Checks of valid transforms.

use anyhow::{Context, Result};
use provium_core::hal::Operation;
use provium_core::{
    Matrix, MatrixLayout, MatrixMut, NttBackend, NttField, NttOptions, Order, Stream, StreamRole,
};

use crate::strategies::{self, LAYOUTS, OPERATIONS, search};
use crate::{Case, Data, Memory, Placement, Shift, Suite, apply, edge_values, ensure_same_words};

pub(super) fn random<F: NttField, B: NttBackend<F>>(
    suite: &Suite<B>,
    operation: Operation,
) -> Result<()> {
    let seed = suite.seed ^ (u64::from(F::ADICITY) << 8 | operation as u64) << 32;
    let max_len = suite.budget.random_bytes / size_of::<F>();
    // Erased, so that the search is compiled once for all fields and backends.
    let check: &dyn Fn(Case) -> Result<()> = &|case| suite.compare::<F>(&case);
    search(seed, suite.budget.random_cases, strategies::case(operation, max_len), check)
}

/// The longest length at which `columns` columns fit the budget of a random case.
fn log_rows_for<F, B>(suite: &Suite<B>, columns: usize) -> u32 {
    (suite.budget.random_bytes / size_of::<F>() / columns).max(1).ilog2()
}

pub(super) fn blow_ups<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let log_output = log_rows_for::<F, B>(suite, 3).min(16);
    for log_blowup in 0..=log_output {
        let turn = log_blowup as usize;
        suite.compare::<F>(&Case {
            log_blowup,
            layout: LAYOUTS[turn % 2],
            output_order: if turn % 3 == 2 { Order::Natural } else { Order::BitReversed },
            shift: Shift::Generator,
            ..Case::new(Operation::Extend, log_output - log_blowup, 3)
        })?;
    }
    Ok(())
}

pub(super) fn edges<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let longest = log_rows_for::<F, B>(suite, 6).min(12);
    let constants =
        (0..edge_values::<F>().len()).map(|index| (Data::Constant(index), longest.min(6)));
    let mixtures = (0..=longest).map(|log_rows| (Data::Edges(suite.seed), log_rows));
    for (turn, (data, log_rows)) in constants.chain(mixtures).enumerate() {
        for operation in OPERATIONS {
            let case = Case::new(operation, log_rows, 3);
            suite.compare::<F>(&Case { data, layout: LAYOUTS[turn % 2], ..case })?;
        }
    }
    Ok(())
}

/// Every pair of kinds of memory, aligned or not.
pub(super) fn operands<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let memories = [Memory::Buffer, Memory::Slice, Memory::HostBuffer];
    let mut turn = 0;
    for operation in OPERATIONS {
        let case = Case::new(operation, 5, 4);
        let in_place = case.input.is_none().then_some(None);
        for input in memories.map(Some).into_iter().chain(in_place) {
            for memory in memories {
                turn += 1;
                suite.compare::<F>(&Case {
                    layout: LAYOUTS[turn % 2],
                    input: input.map(|memory| Placement { memory, offset: turn % 5 }),
                    output: Placement { memory, offset: turn % 4 },
                    ..case
                })?;
            }
        }
    }
    Ok(())
}

/// Many short transforms at the start of a longer, unaligned slice.
pub(super) fn runs<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.stream();
    let log_total = log_rows_for::<F, B>(suite, 1).min(17);
    for log_len in 0..=11.min(log_total) {
        let most = (1 << (log_total - log_len)) + 1;
        let offset = log_len as usize % 4;
        for (operation, count) in [
            (Operation::Forward, 0),
            (Operation::Forward, most),
            (Operation::Inverse, most.min(37)),
        ] {
            let case = Case::new(operation, log_len, count);
            let range = offset..offset + case.output_len();
            let mut wanted = Data::Random(suite.seed).elements::<F>(range.end + 67);
            let mut buffer = stream.upload(&wanted)?;
            let view = MatrixMut::runs(buffer.slice_mut(offset..)?, log_len, count)?;
            apply(&stream, operation, None, view, &NttOptions::new())?;
            let transformed = suite.reference.transform(&case, &wanted[range.clone()])?;
            wanted[range].copy_from_slice(&transformed);
            ensure_same_words("the buffer", &stream.download(&buffer)?, &wanted)
                .with_context(|| format!("{operation:?} of {count} runs of 2^{log_len}"))?;
        }
    }
    Ok(())
}

/// A transform of length 1 changes no word, whatever the shift.
pub(super) fn one_row<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let row = edge_values::<F>();
    for operation in OPERATIONS {
        let case =
            Case { log_blowup: 0, shift: Shift::Generator, ..Case::new(operation, 0, row.len()) };
        for input in [case.input, Some(Placement::RESIDENT)] {
            let output = Case { input, ..case }.run(&suite.backend.stream(), &row)?;
            ensure_same_words(operation.name(), &output, &row)?;
        }
    }
    Ok(())
}

/// Without columns or rows nothing happens, whether or not the buffer has elements.
pub(super) fn empty<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.stream();
    let options = NttOptions::new();
    for len in [0, 8] {
        let elements = Data::Random(suite.seed).elements::<F>(len);
        let source = stream.zeros::<F>(len)?;
        let mut target = stream.upload(&elements)?;
        for (rows, columns) in [(0, 0), (0, 4), (4, 0), (1 << 20, 0)] {
            for (operation, layout) in
                OPERATIONS.into_iter().flat_map(|op| LAYOUTS.map(|l| (op, l)))
            {
                let input = Matrix::new(&source, rows, columns, layout)?;
                let mut output = MatrixMut::new(&mut target, rows, columns, layout)?;
                suite.backend.prepare_ntt(input, &options)?;
                apply(&stream, operation, Some(input), output.reborrow(), &options)?;
                if operation != Operation::Extend {
                    apply(&stream, operation, None, output, &options)?;
                }
            }
        }
        suite.backend.ntt(&stream, MatrixMut::runs(&mut target, 200, 0)?, &options)?;
        ensure_same_words("the buffer", &stream.download(&target)?, &elements)?;
    }
    Ok(())
}

/// Setting up early touches no data and changes no result.
pub(super) fn prepared<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let stream = suite.backend.stream();
    let case =
        Case { root_exponent: 11, shift: Shift::Random(11), ..Case::new(Operation::Forward, 7, 2) };
    let elements = case.elements::<F>();
    let buffer = stream.upload(&elements)?;
    let matrix = Matrix::column_major(&buffer, case.rows(), case.columns)?;
    suite.backend.prepare_ntt(matrix, &case.options())?;
    ensure_same_words("the buffer", &stream.download(&buffer)?, &elements)?;
    suite.compare::<F>(&case)?;
    suite.compare::<F>(&Case { operation: Operation::Inverse, ..case })
}

/// A chain of transforms, each on another stream and with no event between them.
pub(super) fn across_streams<F: NttField, B: NttBackend<F>>(suite: &Suite<B>) -> Result<()> {
    let backend = &suite.backend;
    let log_rows = log_rows_for::<F, B>(suite, 10);
    let case = Case { layout: MatrixLayout::RowMajor, ..Case::new(Operation::Extend, log_rows, 5) };
    let elements = case.elements::<F>();
    let options = case.options();
    let rows = case.rows();
    let [first, second, third, fourth] = StreamRole::AUXILIARY.map(|role| backend.stream_for(role));

    let mut small = backend.stream_for(StreamRole::Upload).upload(&elements)?;
    let mut large = fourth.zeros::<F>(case.output_len())?;
    backend.intt(&first, MatrixMut::row_major(&mut small, rows, 5)?, &options)?;
    backend.ntt(&second, MatrixMut::row_major(&mut small, rows, 5)?, &options)?;
    let output = MatrixMut::row_major(&mut large, 2 * rows, 5)?;
    backend.lde(&third, Matrix::row_major(&small, rows, 5)?, output, &options)?;
    first.clear(&mut small)?;
    drop(small);
    let found = backend.stream_for(StreamRole::Download).download(&large)?;
    ensure_same_words("the LDE", &found, &suite.reference.transform(&case, &elements)?)
}
