//! Element-wise arithmetic, and moves.

use provium_core::hal::{self, Formula};
use provium_core::{NttField, Result, Slice, SliceMut};
use provium_kernels::KernelName;
use provium_kernels::vector::{Join, MAP, Map, Move, Scalar, Term};

use super::field::{Field, scalar};
use crate::ops::call::{Call, Use};

/// A term of a formula, without its type.
#[derive(Clone, Copy)]
enum ErasedTerm<'a> {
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
    let terms = formula.terms().map(|term| match term {
        None => ErasedTerm::Absent,
        Some(hal::Term::Output) => ErasedTerm::Output,
        Some(hal::Term::Vector(vector)) => ErasedTerm::Vector(vector.into_bytes()),
        Some(hal::Term::Scalar(value)) => ErasedTerm::Scalar(scalar(value)),
    });
    let join = formula.last.map_or(Join::None, |(join, _)| match join {
        hal::Join::Add => Join::Add,
        hal::Join::Subtract => Join::Subtract,
        hal::Join::SubtractFrom => Join::SubtractFrom,
    });
    map(call, field, terms, join, output.into_bytes())
}

/// Multiplies any words by `factor`. Both operands must be as long.
pub(super) fn scale(
    call: Call<'_>,
    field: Field,
    input: Slice<'_, u8>,
    factor: Scalar,
    output: SliceMut<'_, u8>,
) -> Result<()> {
    let terms = [ErasedTerm::Vector(input), ErasedTerm::Scalar(factor), ErasedTerm::Absent];
    map(call, field, terms, Join::None, output)
}

fn map(
    call: Call<'_>,
    field: Field,
    terms: [ErasedTerm<'_>; 3],
    join: Join,
    output: SliceMut<'_, u8>,
) -> Result<()> {
    let len = output.len() / field.bytes;
    let has_factor = (!matches!(terms[1], ErasedTerm::Absent)).into();
    let is_in_place = terms.iter().any(|term| matches!(term, ErasedTerm::Output));
    let output = if is_in_place { Use::Update(output) } else { Use::Write(output) };
    let [first, factor, last] = terms.map(|term| match term {
        ErasedTerm::Vector(vector) => Use::Read(vector),
        _ => Use::Nothing,
    });
    call.submit([first, factor, last, output], |launcher, [vectors @ .., target]| {
        let [first, factor, last] = std::array::from_fn(|i| match terms[i] {
            ErasedTerm::Output => Term { vector: target, ..Term::default() },
            ErasedTerm::Scalar(scalar) => Term { vector: 0, scalar },
            ErasedTerm::Absent | ErasedTerm::Vector(_) => {
                Term { vector: vectors[i], ..Term::default() }
            }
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
