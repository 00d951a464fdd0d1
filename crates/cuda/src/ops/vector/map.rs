//! Element-wise arithmetic, and moves.

use provium_core::hal::{self, Formula};
use provium_core::{NttField, Result, Slice, SliceMut};
use provium_kernels::KernelName;
use provium_kernels::vector::{Join, MAP, Map, Move, Scalar, Term};

use super::field::{Field, scalar};
use crate::ops::call::{Call, Use};

/// A term of a formula, without its type.
#[derive(Clone, Copy)]
enum Source<'a> {
    Absent,
    Output,
    Vector(Slice<'a, u8>),
    Scalar(Scalar),
}

pub(super) fn formula<F: NttField>(
    call: Call<'_>,
    field: Field,
    formula: Formula<'_, F>,
    output: SliceMut<'_, F>,
) -> Result<()> {
    let sources = formula.terms().map(|term| match term {
        None => Source::Absent,
        Some(hal::Term::Output) => Source::Output,
        Some(hal::Term::Vector(vector)) => Source::Vector(vector.into_bytes()),
        Some(hal::Term::Scalar(value)) => Source::Scalar(scalar(value)),
    });
    let join = formula.last.map_or(Join::None, |(join, _)| match join {
        hal::Join::Add => Join::Add,
        hal::Join::Subtract => Join::Subtract,
        hal::Join::SubtractFrom => Join::SubtractFrom,
    });
    map(call, field, sources, join, output.into_bytes())
}

/// Multiplies any words by `factor`. Both operands must be as long.
pub(super) fn scale(
    call: Call<'_>,
    field: Field,
    input: Slice<'_, u8>,
    factor: Scalar,
    output: SliceMut<'_, u8>,
) -> Result<()> {
    let sources = [Source::Vector(input), Source::Scalar(factor), Source::Absent];
    map(call, field, sources, Join::None, output)
}

fn map(
    call: Call<'_>,
    field: Field,
    sources: [Source<'_>; 3],
    join: Join,
    output: SliceMut<'_, u8>,
) -> Result<()> {
    let len = output.len() / field.bytes;
    let has_factor = (!matches!(sources[1], Source::Absent)).into();
    let is_in_place = sources.iter().any(|source| matches!(source, Source::Output));
    let output = if is_in_place { Use::Update(output) } else { Use::Write(output) };
    let [first, factor, last] = sources.map(|source| match source {
        Source::Vector(vector) => Use::Read(vector),
        _ => Use::Nothing,
    });
    call.submit([first, factor, last, output], |launcher, [vectors @ .., target]| {
        let [first, factor, last] = std::array::from_fn(|i| match sources[i] {
            Source::Output => Term { vector: target, ..Term::default() },
            Source::Scalar(scalar) => Term { vector: 0, scalar },
            Source::Absent | Source::Vector(_) => Term { vector: vectors[i], ..Term::default() },
        });
        let argument = Map { first, factor, last, target, len: len as u64, has_factor, join };
        // SAFETY: the job's vectors are as long as its output.
        unsafe { launcher.launch(MAP.of(field.name), field.tiles(len), &argument) }
    })
}

/// Runs `kernel` on a checked job's source, indices and target. [`Move`] says what the
/// length and the extent are.
pub(super) fn move_values(
    call: Call<'_>,
    field: Field,
    kernel: KernelName<Move>,
    (len, extent): (usize, usize),
    uses: [Use<'_>; 3],
) -> Result<()> {
    call.submit(uses, |launcher, [source, indices, target]| {
        let argument = Move { source, indices, target, len: len as u64, extent: extent as u64 };
        // SAFETY: the job's lengths were checked, and a gather checks its indices.
        unsafe { launcher.launch(kernel.of(field.name), field.tiles(len), &argument) }
    })
}
