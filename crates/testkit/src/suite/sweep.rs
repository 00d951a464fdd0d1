//! Every length at several widths. A backend has code for each length, which chance alone would miss.

use anyhow::Result;
use provium_core::Order::{self, BitReversed, Natural};
use provium_core::hal::Operation::{self, BitReverse, Extend, Forward, Inverse};
use provium_core::{MatrixLayout, NttBackend, NttField};

use crate::{Budget, Case, Data, Placement, Shift, SplitMix64, Suite};

const WIDTHS: [usize; 4] = [1, 3, 17, 40];

type Variant = (Operation, Order, Order);

/// What every shape gets.
const ALWAYS: [Variant; 3] = [
    (Forward, Natural, BitReversed),
    (Inverse, BitReversed, Natural),
    (Extend, Natural, BitReversed),
];

/// What shapes get in turn, as far as the budget goes.
const IN_TURN: [Variant; 10] = [
    (Forward, Natural, Natural),
    (BitReverse, Natural, Natural),
    (Inverse, Natural, Natural),
    (Forward, BitReversed, Natural),
    (Extend, Natural, Natural),
    (Inverse, Natural, BitReversed),
    (Extend, BitReversed, BitReversed),
    (Forward, BitReversed, BitReversed),
    (Extend, BitReversed, Natural),
    (Inverse, BitReversed, BitReversed),
];

pub(super) fn run<F: NttField, B: NttBackend<F>>(
    suite: &Suite<B>,
    layout: MatrixLayout,
) -> Result<()> {
    let cases = cases(&suite.budget, size_of::<F>(), layout, suite.seed);
    cases.iter().try_for_each(|case| suite.compare::<F>(case))
}

fn cases(budget: &Budget, element_bytes: usize, layout: MatrixLayout, seed: u64) -> Vec<Case> {
    let mut random = SplitMix64(seed);
    let mut in_turn = IN_TURN.into_iter().cycle();
    let mut cases = Vec::new();
    for log_rows in 0..=budget.sweep_log_rows {
        for columns in WIDTHS {
            let bytes = (element_bytes * columns) << log_rows;
            if bytes > budget.sweep_bytes {
                continue;
            }
            let extras = (budget.shape_bytes / bytes).clamp(1, IN_TURN.len());
            let variants = ALWAYS.into_iter().chain(in_turn.by_ref().take(extras));
            for (operation, input_order, output_order) in variants {
                let mut case = Case::new(operation, log_rows, columns);
                if bytes << case.log_blowup > budget.sweep_bytes {
                    case.log_rows -= case.log_blowup.min(log_rows);
                }
                let choices = random.draw();
                cases.push(Case {
                    layout,
                    input_order,
                    output_order,
                    shift: if choices & 1 == 0 { Shift::One } else { Shift::Generator },
                    input: case.input.or((choices & 2 != 0).then_some(Placement::RESIDENT)),
                    data: Data::Random(choices),
                    ..case
                });
            }
        }
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_and_variant_is_reached_within_the_budget() {
        let budget = Budget::SMALL;
        let cases = cases(&budget, 4, MatrixLayout::RowMajor, 0);
        assert!(cases.iter().all(|case| 4 * case.output_len() <= budget.sweep_bytes));
        let has = |variant: Variant, log_rows| {
            let key = |case: &Case| {
                ((case.operation, case.input_order, case.output_order), case.log_rows)
            };
            cases.iter().any(|case| key(case) == (variant, log_rows))
        };
        assert!((0..=16).all(|log_rows| ALWAYS.iter().all(|&variant| has(variant, log_rows))));
        assert!((0..=9).all(|log_rows| IN_TURN.iter().all(|&variant| has(variant, log_rows))));
    }
}
