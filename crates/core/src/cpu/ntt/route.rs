//! Which passes make up each operation, for each pair of orders.
//!
//! Stages run down from natural to bit-reversed order, or up the other way, with the root or its
//! inverse. A shift on the natural side is part of the twiddles; one on the other side, and 1/n, is
//! a scale in the bottom pass. Equal orders need a reversal as well, which a pass does for nothing
//! if it is the only one, or the first of a transform that is not in place.

use num_traits::One;

use super::pass::{Pass, Scale, Sweep};
use super::plan::{Cut, Limits, Planner};
use super::twiddles::{Roots, invert};
use super::view::{Shape, View};
use super::workers::Worker;
use super::{permute, tiles};
use crate::Order;
use crate::cpu::lanes::Lanes;
use crate::hal::{Operation, Transform};

/// With more cosets than 2^this, a top pass that visits them all has too few tiles for its work.
const MAX_FUSED_LOG_COSETS: u32 = 4;

/// An LDE pads shorter columns with zeros up to 2^this rows, so that its tiles are not tiny.
const MIN_LOG_COSET: u32 = 7;

/// A transform of some groups, and the workers that do it.
pub(super) struct Route<'a, L: Lanes> {
    lanes: L,
    limits: &'a Limits,
    planner: Planner,
    workers: &'a mut [Worker],
    /// The shape of the input.
    shape: Shape,
    /// Where the data is now: the input at first, and then the output.
    source: View<'a, L::Field>,
    target: View<'a, L::Field>,
}

impl<'a, L: Lanes> Route<'a, L> {
    /// # Safety
    ///
    /// Nothing else may write `source` or use `target` while the route lives. They are disjoint or
    /// the same.
    pub(super) unsafe fn new(
        lanes: L,
        limits: &'a Limits,
        workers: &'a mut [Worker],
        shape: Shape,
        (source, target): (View<'a, L::Field>, View<'a, L::Field>),
    ) -> Self {
        let bytes = shape.groups * shape.group_len() * size_of::<L::Field>();
        let planner = Planner::new::<L>(limits, bytes, workers.len());
        Self { lanes, limits, planner, workers, shape, source, target }
    }

    pub(super) fn run(mut self, transform: &Transform<L::Field>, roots: &'a Roots<L::Field>) {
        let &Transform { operation, log_rows, shift, input_order, output_order, .. } = transform;
        let one = L::Field::one();
        let (twiddles, shift, first) = match operation {
            Operation::Forward => (&roots.forward, shift, one),
            Operation::Inverse => {
                (&roots.inverse, invert(shift), roots.halvings[log_rows as usize])
            }
            _ => return self.lde(transform, roots),
        };
        let cuts = self.planner.cuts(self.shape);
        let ascends = match (input_order, output_order) {
            // Keep the coefficients in natural order, where the shift costs nothing.
            _ if cuts.len() == 1 => operation == Operation::Inverse,
            (Order::BitReversed, _) => true,
            (Order::Natural, Order::Natural) => self.can_reverse(cuts[0]),
            (Order::Natural, Order::BitReversed) => false,
        };
        let (sweep, scale) = if ascends == (operation == Operation::Inverse) {
            (Sweep { twiddles, shift }, Scale { first, ratio: one })
        } else {
            (Sweep { twiddles, shift: one }, Scale { first, ratio: shift })
        };

        let (starts, ends) = match ascends {
            true => (Order::BitReversed, Order::Natural),
            false => (Order::Natural, Order::BitReversed),
        };
        let source_order = change(input_order, starts);
        let target_order = change(ends, output_order);
        if let [cut] = cuts[..] {
            let up = ascends.then_some(sweep);
            let down = (!ascends).then_some(sweep);
            let scale = Some(scale);
            return self.pass(Pass {
                source_order,
                target_order,
                scale,
                up,
                down,
                ..self.plain(cut)
            });
        }
        if ascends {
            self.ascend(&cuts, input_order, sweep, scale);
        } else {
            self.descend(&cuts, sweep, Some(scale));
        }
        if target_order == Order::BitReversed {
            self.reverse();
        }
    }

    /// Ascends to the coefficients in the first rows of the output, and descends on each coset. The
    /// zeros that pad the coefficients make the first stages mere copies.
    fn lde(mut self, transform: &Transform<L::Field>, roots: &'a Roots<L::Field>) {
        let &Transform { log_rows, log_blowup, shift, input_order, output_order, .. } = transform;
        let one = L::Field::one();
        let up = Sweep { twiddles: &roots.inverse, shift: one };
        let down = Sweep { twiddles: &roots.forward, shift };
        let scale = Scale { first: roots.halvings[log_rows as usize], ratio: one };
        let shape = self.shape;
        let log_output = log_rows + log_blowup;
        let cuts = self.planner.cuts(shape);
        let (&top, lower) = cuts.split_last().expect("a plan has a pass");
        let is_fused = if top.is_transposed {
            let fills_lanes = 2 * shape.groups >= L::WIDTH || log_blowup <= 2;
            fills_lanes && shape.width << log_output <= self.planner.tile
        } else {
            log_blowup <= MAX_FUSED_LOG_COSETS
        };

        if is_fused {
            let turn =
                Pass { up: Some(up), down: Some(down), log_cosets: log_blowup, ..self.plain(top) };
            if lower.is_empty() {
                let source_order = change(input_order, Order::BitReversed);
                let target_order = change(Order::BitReversed, output_order);
                return self.pass(Pass { source_order, target_order, scale: Some(scale), ..turn });
            }
            self.ascend(lower, input_order, up, scale);
            self.pass(Pass { source: self.source, ..turn });
            self.shape.log_rows = log_output;
            self.descend(lower, down, None);
        } else {
            self.ascend(&cuts, input_order, up, scale);
            let log_coset = log_rows.max(MIN_LOG_COSET).min(log_output);
            let data = self.target.words();
            let row = shape.width * size_of::<L::Field>() / 4;
            let lens = (row << log_rows, row << log_coset);
            // SAFETY: the route has the target to itself.
            unsafe { permute::repeat(self.limits, self.workers, (data, data), shape.groups, lens) };
            let groups = shape.groups << (log_output - log_coset);
            let bytes = 4 * shape.groups * data.stride;
            self.planner = Planner::new::<L>(self.limits, bytes, self.workers.len());
            self.shape.log_rows = log_output;
            self.descend(
                &self.planner.cuts(Shape { groups, log_rows: log_coset, ..shape }),
                down,
                None,
            );
        }
        if output_order == Order::Natural {
            self.reverse();
        }
    }

    /// Runs `cuts` from the bottom, on data that is in `order`.
    fn ascend(
        &mut self,
        cuts: &[Cut],
        order: Order,
        sweep: Sweep<'a, L::Field>,
        scale: Scale<L::Field>,
    ) {
        let mut source_order = change(order, Order::BitReversed);
        if source_order == Order::BitReversed && !self.can_reverse(cuts[0]) {
            self.reverse();
            source_order = Order::Natural;
        }
        self.pass(Pass {
            source_order,
            scale: Some(scale),
            up: Some(sweep),
            ..self.plain(cuts[0])
        });
        for &cut in &cuts[1..] {
            self.pass(Pass { up: Some(sweep), ..self.plain(cut) });
        }
    }

    /// Runs `cuts` from the top.
    fn descend(
        &mut self,
        cuts: &[Cut],
        sweep: Sweep<'a, L::Field>,
        scale: Option<Scale<L::Field>>,
    ) {
        for &cut in cuts[1..].iter().rev() {
            self.pass(Pass { down: Some(sweep), ..self.plain(cut) });
        }
        self.pass(Pass { scale, down: Some(sweep), ..self.plain(cuts[0]) });
    }

    /// Whether the pass of `bottom` can reverse the rows as it loads them, in stretches worth
    /// fetching.
    fn can_reverse(&self, bottom: Cut) -> bool {
        let log_blocks = self.shape.log_rows - bottom.stages;
        let has_stretches = !bottom.is_transposed
            || (self.shape.width == 1
                && L::WIDTH <= 1 << log_blocks
                && L::WIDTH * size_of::<L::Field>() >= 32);
        log_blocks == 0 || (has_stretches && !self.source.is_same(self.target))
    }

    /// The pass that does nothing but bring the data to the output.
    fn plain(&self, cut: Cut) -> Pass<'a, L::Field> {
        Pass {
            cut,
            shape: self.shape,
            source: self.source,
            target: self.target,
            source_order: Order::Natural,
            target_order: Order::Natural,
            scale: None,
            up: None,
            down: None,
            log_cosets: 0,
        }
    }

    fn pass(&mut self, pass: Pass<'a, L::Field>) {
        // SAFETY: the pass has the route's views.
        unsafe { tiles::run(self.lanes, &self.planner, &pass, self.workers) };
        self.source = self.target;
    }

    fn reverse(&mut self) {
        let shape = Shape { width: self.shape.width * size_of::<L::Field>() / 4, ..self.shape };
        let views = (self.source.words(), self.target.words());
        // SAFETY: these are the route's views.
        unsafe { permute::reverse(self.limits, self.workers, views, shape) };
        self.source = self.target;
    }
}

/// The permutation that leads from one order to another.
fn change(from: Order, to: Order) -> Order {
    if from == to { Order::Natural } else { Order::BitReversed }
}
