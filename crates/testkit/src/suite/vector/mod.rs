//! Checks of field vectors, sorting and permutation polynomials, against plain loops.

mod arithmetic;
mod bad_input;
mod moves;
mod permutation;
mod round;
mod sort;

use provium_core::{NttField, PermutationBackend, SortBackend, VectorBackend};
use round::rounds;

use super::{Check, checks};
use crate::Suite;

impl<B> Suite<B> {
    /// The checks of vectors over `F`.
    pub fn vector_checks<F: NttField>() -> Vec<Check<B>>
    where
        B: VectorBackend<F>,
    {
        checks(
            &format!("vector/{}", F::NAME),
            &[
                ("fill", |suite| rounds::<F, B>(suite, arithmetic::fill::<F, B>)),
                ("element-wise", |suite| rounds::<F, B>(suite, arithmetic::element_wise::<F, B>)),
                ("invert", |suite| rounds::<F, B>(suite, arithmetic::invert::<F, B>)),
                ("powers", |suite| rounds::<F, B>(suite, arithmetic::powers::<F, B>)),
                ("reductions", |suite| rounds::<F, B>(suite, arithmetic::reductions::<F, B>)),
                ("divide", |suite| rounds::<F, B>(suite, arithmetic::divide::<F, B>)),
                ("gather", |suite| rounds::<F, B>(suite, moves::gather::<F, B>)),
                ("scatter", |suite| rounds::<F, B>(suite, moves::scatter::<F, B>)),
                ("unpack-bits", |suite| rounds::<F, B>(suite, moves::unpack_bits::<F, B>)),
                ("integers", |suite| rounds::<F, B>(suite, moves::integers::<F, B>)),
                ("bad-input/lengths", bad_input::lengths::<F, B>),
                ("bad-input/owners", bad_input::owners::<F, B>),
                ("bad-input/unreduced", bad_input::unreduced::<F, B>),
            ],
        )
    }

    /// The checks of sorting.
    pub fn sort_checks() -> Vec<Check<B>>
    where
        B: SortBackend,
    {
        checks(
            "vector/sort",
            &[
                ("random", |suite| rounds::<u32, B>(suite, sort::random)),
                ("bad-input", sort::bad_input),
            ],
        )
    }

    /// The checks of permutation polynomials over `F`.
    pub fn permutation_checks<F: NttField>() -> Vec<Check<B>>
    where
        B: PermutationBackend<F>,
    {
        checks(
            &format!("vector/{}/permutation", F::NAME),
            &[
                ("random", |suite| rounds::<F, B>(suite, permutation::random::<F, B>)),
                ("bad-input", permutation::bad_input::<F, B>),
            ],
        )
    }
}
