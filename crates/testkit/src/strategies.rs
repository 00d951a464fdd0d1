//! Proptest strategies for the parts of a transform. They shrink towards the plainest choice.
//! [`search`] runs any strategy from a seed.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};
use provium_core::hal::Operation;
use provium_core::{MatrixLayout, NttField, Order};

use crate::{Case, Data, Memory, Placement, Shift, SplitMix64, edge_values};

/// Every operation.
#[doc(hidden)]
pub const OPERATIONS: [Operation; 4] =
    [Operation::Forward, Operation::Inverse, Operation::Extend, Operation::BitReverse];

/// Both layouts.
#[doc(hidden)]
pub const LAYOUTS: [MatrixLayout; 2] = [MatrixLayout::ColumnMajor, MatrixLayout::RowMajor];

/// Both orders.
#[doc(hidden)]
pub const ORDERS: [Order; 2] = [Order::Natural, Order::BitReversed];

/// Runs `check` on `cases` values of `strategy`. The same `seed` gives the same values, and nothing
/// is written to disk.
///
/// # Errors
///
/// A check failed. The message has its error, and the simplest failing value that was found.
pub fn search<S: Strategy>(
    seed: u64,
    cases: u32,
    strategy: S,
    check: impl Fn(S::Value) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut runner = TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        max_shrink_iters: 100,
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let test = |value| check(value).map_err(|error| TestCaseError::fail(format!("{error:#}")));
    runner.run(&strategy, test).map_err(|error| anyhow::anyhow!("{error}"))
}

/// A field element, often an edge value.
pub fn element<F: NttField>() -> impl Strategy<Value = F> {
    prop_oneof![select(edge_values()), any::<u64>().prop_map(|seed| SplitMix64(seed).element())]
}

/// The contents of an input.
pub fn data() -> impl Strategy<Value = Data> {
    prop_oneof![
        1 => (0..16usize).prop_map(Data::Constant),
        2 => any::<u64>().prop_map(Data::Edges),
        5 => any::<u64>().prop_map(Data::Random),
    ]
}

/// A coset shift.
pub fn shift() -> impl Strategy<Value = Shift> {
    prop_oneof![
        2 => Just(Shift::One),
        2 => Just(Shift::Generator),
        1 => Just(Shift::MinusOne),
        2 => any::<u64>().prop_map(Shift::Random),
    ]
}

/// The power of the default top root that gives another. There are few, so that a backend's tables
/// are also used again. The last gives the inverse.
pub fn root_exponent() -> impl Strategy<Value = u64> {
    select(&[1, 1, 1, 0x9e37_79b5, u64::MAX][..])
}

/// A place for an operand: mostly resident, and often unaligned.
pub fn placement() -> impl Strategy<Value = Placement> {
    let memory = prop_oneof![
        4 => Just(Memory::Buffer),
        1 => Just(Memory::Slice),
        1 => Just(Memory::HostBuffer),
    ];
    let offset = prop_oneof![Just(0), 1..=9usize];
    (memory, offset).prop_map(|(memory, offset)| Placement { memory, offset })
}

/// A case of `operation` whose output has at most `max_len` elements, and at most 2^24 rows.
pub fn case(operation: Operation, max_len: usize) -> impl Strategy<Value = Case> {
    let max_len = max_len.max(1);
    let columns = prop_oneof![3 => 1..=5usize, 3 => 1..=70usize, 1 => 1..=3000usize];
    let log_blowup = prop_oneof![3 => 0..=3u32, 1 => 0..=12u32];
    let shape = (0..=max_len.ilog2().min(24), log_blowup, columns, select(&LAYOUTS[..]));
    let options = (select(&ORDERS[..]), select(&ORDERS[..]), shift(), root_exponent());
    let operands = (data(), any::<bool>(), placement(), placement());
    (shape, options, operands).prop_map(move |(shape, options, operands)| {
        let (log_output, log_blowup, columns, layout) = shape;
        let (input_order, output_order, shift, root_exponent) = options;
        let (data, separate, input, output) = operands;
        let is_lde = operation == Operation::Extend;
        let log_blowup = if is_lde { log_blowup.min(log_output) } else { 0 };
        Case {
            operation,
            log_rows: log_output - log_blowup,
            log_blowup,
            columns: columns.min(max_len >> log_output),
            layout,
            input_order,
            output_order,
            shift,
            root_exponent,
            data,
            input: (separate || is_lde).then_some(input),
            output,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_reports_the_simplest_failure() {
        let check =
            |value: u32| if value < 700 { Ok(()) } else { anyhow::bail!("{value} is large") };
        assert!(search(1, 50, 0..700u32, check).is_ok());
        assert!(search(1, 50, 0..1000u32, check).unwrap_err().to_string().contains("700 is large"));
    }
}
