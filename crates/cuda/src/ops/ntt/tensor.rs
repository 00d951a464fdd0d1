//! Plans a transform over a 256-bit field for the tensor cores. `kernels/cuda/ntt/tensor.cuh` has the
//! method, and defines the terms.

use provium_core::Order;
use provium_core::hal::Operation;
use provium_kernels::ntt::{
    LEVEL_BITS, TENSOR_SHARED_BYTES, TENSOR_THREADS, TensorPass, WINDOW_BITS,
};

use super::plan::{Builder, Planner};
use super::step::{Factor, Request, Storage, TensorStep, Walk, Work};
use crate::kernels::Grid;

const LANE_BITS: u32 = 5;

/// A tile has 2^this elements.
const TILE_BITS: u32 = WINDOW_BITS + LANE_BITS;

impl Planner {
    /// With less than a tile for each SM, the integer kernels' smaller tiles finish sooner.
    pub(super) fn takes_tensor_cores(&self, request: &Request) -> bool {
        let tiles = u64::from(request.columns) << request.log_rows >> TILE_BITS;
        self.methods.tensor
            && self.machine.tuning.wide
            && request.width == 1
            && request.log_rows >= LEVEL_BITS
            && tiles >= self.machine.min_blocks.into()
    }
}

/// The bits of a row's index at which the passes end, from the lowest pass up. That one has a whole
/// window, and the next must leave the lanes' bits below its own. The others share the rest evenly.
fn pass_tops(log_rows: u32) -> Vec<u32> {
    let mut tops = vec![WINDOW_BITS];
    let mut top = WINDOW_BITS;
    for left in (1..log_rows.div_ceil(WINDOW_BITS)).rev() {
        top = (top + (log_rows - top) / left).max(TILE_BITS);
        tops.push(top);
    }
    tops
}

impl Builder<'_> {
    pub(super) fn transform_on_tensor_cores(&mut self) {
        let &Request { log_rows, input_order, output_order, .. } = self.request;
        let is_down = input_order == Order::Natural;
        let mut passes = self.tensor_passes(is_down);
        if is_down {
            passes.reverse();
        }
        let last = passes.len() - 1;
        for (index, mut step) in passes.into_iter().enumerate() {
            // Starting where the last pass ended finds the end of its output still in L2.
            step.pass.descending = u32::from(index % 2 == 1);
            step.pass.is_last = u32::from(index == last);
            self.add(Storage::Output, Work::Tensor(step));
        }
        if input_order == output_order {
            self.bit_reverse(log_rows);
        }
    }

    /// From the lowest bits up. Each two passes are a level.
    fn tensor_passes(&self, is_down: bool) -> Vec<TensorStep> {
        let &Request { operation, log_rows, columns, shifted, .. } = self.request;
        let inverse = operation == Operation::Inverse;
        let elements = u64::from(columns) << log_rows;
        let tops = pass_tops(log_rows);
        let bottom = |index: usize| index.checked_sub(1).map_or(0, |below| tops[below]);
        // The inverse's 1/n joins a product that is there anyway, if there is one.
        let twist_scales = inverse && !shifted && tops.len() > 2;
        let step = |(index, &top): (usize, &u32)| {
            let level_top = tops[(index | 1).min(tops.len() - 1)];
            let level_bottom = bottom(index & !1);
            let runs = (elements >> level_top) as u32;
            let pass = TensorPass {
                log_rows,
                level_top,
                level_bottom,
                window: top - WINDOW_BITS,
                stages: top - bottom(index),
                runs,
                ..TensorPass::default()
            };
            let blocks = match index {
                0 => (runs.div_ceil(1 << LANE_BITS), 1 << (level_top - WINDOW_BITS)),
                _ => ((elements >> TILE_BITS) as u32, 1),
            };
            let grid = Grid { blocks, threads: TENSOR_THREADS, shared_bytes: TENSOR_SHARED_BYTES };
            let factor = (top == level_top && top < log_rows).then_some(Factor::Twist {
                bits: log_rows - level_bottom,
                scaled: twist_scales && level_bottom == 0,
            });
            let walk = if is_down { Walk::Down } else { Walk::Up };
            TensorStep { pass, grid, inverse, walk, factor }
        };
        let mut steps: Vec<_> = tops.iter().enumerate().map(step).collect();
        if shifted || inverse && !twist_scales {
            // The shift belongs to the coefficients, and the top pass is at the end in natural order.
            let end = if is_down != inverse { steps.len() - 1 } else { 0 };
            steps[end].factor = Some(Factor::Shift { scaled: inverse });
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_has_windows_that_the_kernels_take() {
        for log_rows in LEVEL_BITS..=32 {
            let tops = pass_tops(log_rows);
            assert_eq!((tops[0], tops[tops.len() - 1]), (WINDOW_BITS, log_rows));
            for pair in tops.windows(2) {
                assert!((1..=WINDOW_BITS).contains(&(pair[1] - pair[0])), "{tops:?}");
                assert!(pair[1] >= TILE_BITS, "{tops:?}");
            }
        }
    }
}
