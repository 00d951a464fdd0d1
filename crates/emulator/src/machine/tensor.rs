//! A whole warp's operations on fragments. Lane l holds word l % 4 of row l / 4 of a fragment.

use super::row::Row;
use crate::ptx::ir::{MAX_OPERANDS, Tensor};

/// `operands` names the four results, and then the sources.
pub(super) fn run(operation: Tensor, rows: &mut [Row], operands: &[u16; MAX_OPERANDS]) {
    let source = |index: usize, lane: usize| rows[usize::from(operands[4 + index])].0[lane];
    let word = |result: usize, lane: usize| match operation {
        Tensor::ToFragments => source(lane % 4, 8 * result + lane / 4),
        Tensor::ToRows => source(lane / 8, lane % 8 * 4 + result),
        Tensor::Multiply => {
            let column = 2 * (lane % 4) + result % 2;
            let product = |k: usize| {
                let a = source(2 * (k / 4) + result / 2, lane / 4 * 4 + k % 4).to_le_bytes();
                let b = source(4 + k / 4, 4 * column + k % 4).to_le_bytes();
                a.into_iter().zip(b).map(|(a, b)| u32::from(a) * u32::from(b)).sum::<u32>()
            };
            (0..8).map(product).sum()
        }
    };
    let results = [0, 1, 2, 3].map(|result| Row::from_fn(|lane| word(result, lane)));
    for (result, &row) in results.into_iter().zip(operands) {
        rows[usize::from(row)] = result;
    }
}
