//! One trip through memory: each tile is loaded, taken through some stages, and stored.

use num_traits::One;

use super::butterflies::{self, Direction, Down, Stages, Up};
use super::plan::{Cut, Planner};
use super::transfer::Lookahead;
use super::twiddles::{Twiddles, products, squares};
use super::view::{Shape, View};
use crate::cpu::lanes::{Lanes, MAX_WIDTH};
use crate::{NttField, Order};

/// The twiddles of a transform whose natural-order side is multiplied by the powers of `shift`.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a, F> {
    pub(super) twiddles: &'a Twiddles<F>,
    pub(super) shift: F,
}

/// Multiplies element i of a transform's bit-reversed side by `first`·`ratio`^i.
#[derive(Clone, Copy)]
pub(super) struct Scale<F> {
    pub(super) first: F,
    pub(super) ratio: F,
}

/// What one pass does to each tile: stages up, stages down, or both in that order.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a, F> {
    pub(super) cut: Cut,
    /// The shape of the source.
    pub(super) shape: Shape,
    pub(super) source: View<'a, F>,
    pub(super) target: View<'a, F>,
    /// Whether the bottom pass reverses the rows as it loads them. In place, it must be the only
    /// one.
    pub(super) source_order: Order,
    /// Whether the only pass reverses the rows as it stores them.
    pub(super) target_order: Order,
    /// For the bottom pass. It comes before `up` if there is that, and otherwise after `down`.
    pub(super) scale: Option<Scale<F>>,
    pub(super) up: Option<Sweep<'a, F>>,
    pub(super) down: Option<Sweep<'a, F>>,
    /// The top pass of an LDE runs `down` for each of 2^`log_cosets` parts of the target.
    pub(super) log_cosets: u32,
}

impl<F> Pass<'_, F> {
    /// The logarithm of the number of blocks in a group.
    pub(super) fn log_blocks(&self) -> u32 {
        self.shape.log_rows - self.cut.low - self.cut.stages
    }
}

/// The arithmetic of a pass. Its methods take the block of each lane, or one block for all of them.
pub(super) struct Kernel<'a, L: Lanes> {
    lanes: L,
    stages: u32,
    leaf: usize,
    /// The shifts are raised to the power that the pass's last stage needs.
    up: Option<Sweep<'a, L::Field>>,
    down: Option<Sweep<'a, L::Field>>,
    /// The scale's factor for each row, or one for all of them, or nothing.
    by_row: Vec<L::Field>,
    /// The scale's factor for each bit of a block's index, or nothing.
    by_bit: Vec<L::Field>,
}

impl<'a, L: Lanes> Kernel<'a, L> {
    pub(super) fn new(lanes: L, planner: &Planner, pass: &Pass<'a, L::Field>) -> Self {
        let Cut { low, stages, .. } = pass.cut;
        let raise = |mut sweep: Sweep<'a, L::Field>| {
            if !sweep.shift.is_one() {
                sweep.shift = sweep.shift.power(1 << low);
            }
            sweep
        };
        let (by_row, by_bit) = match pass.scale {
            Some(Scale { first, ratio }) if !ratio.is_one() => {
                let mut by_bit: Vec<_> =
                    squares(ratio).take(pass.shape.log_rows as usize).collect();
                by_bit.reverse();
                let by_block = by_bit.split_off(stages as usize);
                (products(first, &by_bit), by_block)
            }
            Some(Scale { first, .. }) if !first.is_one() => (vec![first], Vec::new()),
            _ => (Vec::new(), Vec::new()),
        };
        let up = pass.up.map(raise);
        let down = pass.down.map(raise);
        Self { lanes, stages, leaf: planner.leaf, up, down, by_row, by_bit }
    }

    /// Does the part of the work that all cosets share.
    pub(super) fn ascend(&self, tile: &mut [L::Vector], blocks: &[usize], ahead: &mut Lookahead) {
        if let Some(sweep) = &self.up {
            self.scale(tile, blocks);
            self.sweep::<Up>(sweep, tile, blocks, ahead);
        }
    }

    /// Does the rest.
    pub(super) fn descend(&self, tile: &mut [L::Vector], blocks: &[usize], ahead: &mut Lookahead) {
        if let Some(sweep) = &self.down {
            self.sweep::<Down>(sweep, tile, blocks, ahead);
            if self.up.is_none() {
                self.scale(tile, blocks);
            }
        }
    }

    fn sweep<D: Direction>(
        &self,
        &Sweep { twiddles, shift }: &Sweep<'_, L::Field>,
        tile: &mut [L::Vector],
        blocks: &[usize],
        ahead: &mut Lookahead,
    ) {
        let Some(last) = self.stages.checked_sub(1) else { return };
        let mut stages = Stages::new(self.lanes, self.stages, self.leaf, twiddles.head());
        if !shift.is_one() || blocks.iter().any(|&block| block != 0) {
            stages.set_cosets(&by_lane(blocks, |block| twiddles.times(shift, block << last)));
        }
        stages.run::<D>(tile, ahead);
    }

    fn scale(&self, tile: &mut [L::Vector], blocks: &[usize]) {
        if self.by_row.is_empty() {
            return;
        }
        let factor_of = |block: usize| {
            let chosen = self.by_bit.iter().enumerate().filter(|(bit, _)| block >> bit & 1 == 1);
            chosen.fold(L::Field::one(), |product, (_, &factor)| product * factor)
        };
        let factors = (!self.by_bit.is_empty()).then(|| by_lane(blocks, factor_of));
        butterflies::scale(self.lanes, tile, &self.by_row, factors.as_ref().map(|all| &all[..]));
    }
}

fn by_lane<F: NttField>(blocks: &[usize], value_of: impl Fn(usize) -> F) -> [F; MAX_WIDTH] {
    let mut values = [value_of(blocks[0]); MAX_WIDTH];
    values.iter_mut().zip(blocks).skip(1).for_each(|(value, &block)| *value = value_of(block));
    values
}
