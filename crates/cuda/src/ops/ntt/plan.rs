//! Splits a transform into passes. This is plain arithmetic on shapes: no field, table or address.
//!
//! Every walk here decimates in time (DIT, not DIF): twiddles multiply a pass's inputs, and their order
//! grows from pass to pass. A walk across reverses the rows in its first pass, and then goes up.

use std::cmp::Reverse;

use provium_core::hal::Operation;
use provium_core::{Error, ErrorKind, Order, Result};

use super::step::{Factor, PassStep, Request, Step, Storage, Walk, Work};
use super::tile::{Machine, PassShape, Place};
use crate::methods::Methods;

pub(super) struct Planner {
    pub machine: Machine,
    /// See [`Limits`](crate::Limits).
    pub max_log_points: u32,
    pub methods: Methods,
}

/// The steps so far, and where the data is.
pub(super) struct Builder<'a> {
    planner: &'a Planner,
    pub request: &'a Request,
    steps: Vec<Step>,
    at: Storage,
}

impl Planner {
    pub fn plan(&self, request: &Request) -> Result<Vec<Step>> {
        let at = if request.in_place { Storage::Output } else { Storage::Input };
        let mut builder = Builder { planner: self, request, steps: Vec::with_capacity(4), at };
        if let Some(steps) = self.plan_pairs(request) {
            return Ok(steps);
        }
        match request.operation {
            Operation::BitReverse => builder.bit_reverse(request.log_rows),
            Operation::Extend => builder.lde()?,
            _ if self.takes_tensor_cores(request) => builder.transform_on_tensor_cores(),
            Operation::Forward | Operation::Inverse => builder.transform()?,
        }
        Ok(builder.steps)
    }

    /// The longest line of a strided pass.
    fn strided_limit(&self) -> u32 {
        self.machine.max_log_points(self.machine.strided_lines()).min(self.max_log_points)
    }

    /// The longest line of the pass over the lowest bits, where a tile can be a few whole columns.
    fn contiguous_limit(&self, width: u32) -> u32 {
        let lines = width.min(self.machine.strided_lines());
        self.machine.max_log_points(lines).min(self.max_log_points)
    }

    /// The stages of each pass of a walk over `bits`, in the order in which they run.
    ///
    /// One pass takes the lowest bits of a row's index, and the others, which are strided, share the
    /// rest evenly. There are as few passes as possible, then as few steps in registers, and then no
    /// line is longer than it must be.
    fn passes(&self, walk: Walk, bits: u32, request: &Request) -> Vec<u32> {
        let Machine { tuning, min_blocks, .. } = self.machine;
        let limit = self.strided_limit();
        let lowest_limit =
            if walk == Walk::Across { limit } else { self.contiguous_limit(request.width) };
        let others = bits.saturating_sub(lowest_limit).div_ceil(limit);
        let shares = |lowest: u32| {
            let rest = bits - lowest;
            std::iter::once(lowest).chain((0..others).map(move |pass| (rest + pass) / others))
        };

        // With narrow rows the lowest pass is contiguous. It needs a few threads on a line to coalesce,
        // and then it is the cheapest. With long, unaligned rows it is the most expensive, and a
        // short line lets it take more of a row at once.
        let is_narrow = !tuning.wide && request.width <= self.machine.strided_lines();
        let discount = match (is_narrow, walk) {
            (true, Walk::Across) => 0,
            (true, _) => 3,
            (false, _) if self.machine.is_aligned(request.width) => 0,
            (false, _) => -2,
        };
        let most = lowest_limit.min(bits - others);
        let coalescing = if is_narrow { tuning.log_radix + 3 } else { 1 };
        let least = bits.saturating_sub(others * limit).max(coalescing.min(most));

        // A matrix that gives each SM only one tile waits for memory, not for steps.
        let elements = (u64::from(request.width) * u64::from(request.columns)) << bits;
        let counts_steps = tuning.wide
            || elements > u64::from(min_blocks * tuning.max_threads) << tuning.log_radix;
        let cost = |&lowest: &u32| {
            let steps: u32 = shares(lowest).map(|share| share.div_ceil(tuning.log_radix)).sum();
            let longest =
                shares(lowest).skip(1).fold(lowest.saturating_add_signed(-discount), u32::max);
            (counts_steps.then_some(steps), longest, Reverse(lowest))
        };
        let mut shares: Vec<_> = shares((least..=most).min_by_key(cost).unwrap_or(most)).collect();
        if walk == Walk::Down {
            shares.reverse();
        }
        shares
    }
}

impl Builder<'_> {
    fn transform(&mut self) -> Result<()> {
        use Order::{BitReversed, Natural};
        let &Request { log_rows, width, input_order, output_order, in_place, .. } = self.request;
        let inverse = self.request.operation == Operation::Inverse;
        let output = Storage::Output;
        match (input_order, output_order) {
            _ if log_rows <= self.planner.contiguous_limit(width) => {
                let shape = self.shape(log_rows, 0, 0, (input_order, output_order), output);
                self.push(shape, output, inverse, None)?;
            }
            (BitReversed, Natural) => self.walk(Walk::Up, log_rows, 0, inverse, output)?,
            (Natural, Natural) if !in_place || self.request.allow_scratch => {
                let between = if in_place { Storage::Scratch } else { output };
                self.walk(Walk::Across, log_rows, 0, inverse, between)?;
            }
            _ => {
                if input_order == BitReversed {
                    self.bit_reverse(log_rows);
                }
                self.walk(Walk::Down, log_rows, 0, inverse, output)?;
                if output_order == Natural {
                    self.bit_reverse(log_rows);
                }
            }
        }
        self.add_factors(inverse);
        Ok(())
    }

    /// Gives the passes of a transform the coset's shift and the inverse's 1/n. The latter joins a
    /// product that is there anyway, if there is one.
    fn add_factors(&mut self, inverse: bool) {
        let shifted = self.request.shifted;
        let mut passes = self.pass_steps();
        let last = passes.len() - 1;
        match (inverse, shifted, &mut passes[last].before) {
            (false, false, _) => {}
            (false, true, _) => passes[0].before = Some(Factor::Shift { scaled: false }),
            (true, true, _) => passes[last].after = Some(Factor::Shift { scaled: true }),
            (true, false, Some(Factor::Twiddles { scaled, .. })) => *scaled = true,
            (true, false, before) => *before = Some(Factor::Scale),
        }
    }

    /// The inverse transform up to its last pass, one kernel for that pass and the first of the forward
    /// transform on each coset, and then the rest of the forward transform.
    fn lde(&mut self) -> Result<()> {
        let &Request { log_rows, log_blowup, width, input_order, output_order, .. } = self.request;
        let cosets = 1u64 << log_blowup;
        // The stages of the middle kernel.
        let mut top = log_rows;
        let mut shares_cosets = true;
        if log_rows > self.planner.contiguous_limit(width) {
            let walk = if input_order == Order::BitReversed { Walk::Up } else { Walk::Across };
            let mut shares = self.planner.passes(walk, log_rows, self.request);
            top = shares.pop().unwrap_or(0);
            // The data can wait in the first coset's place only if one block writes all the cosets
            // of its tile. With many cosets, scratch is small beside the output.
            shares_cosets = log_blowup >= 3 && self.request.allow_scratch;
            let between = if shares_cosets { Storage::Scratch } else { Storage::Output };
            self.add_passes(walk, &shares, log_rows, 0, true, between)?;
        }

        let done = log_rows - top;
        let order = if done > 0 { Order::BitReversed } else { input_order };
        let shape = self.shape(top, done, 0, (order, Order::BitReversed), Storage::Output);
        let before = (done > 0).then_some(Factor::Twiddles { bits: log_rows, scaled: false });
        let coset_stride = self.row_bytes() << log_rows;
        let busy_blocks = 4 * self.planner.machine.min_blocks;
        let middle = self.push(shape, Storage::Output, true, before)?;
        middle.after = Some(Factor::Shift { scaled: true });
        middle.coset_stride = Some(coset_stride);
        if shares_cosets {
            let wanted = (busy_blocks / middle.grid.blocks.0).clamp(1, u16::MAX.into());
            middle.grid.blocks.1 = cosets.min(wanted.into()) as u32;
        }

        if done > 0 {
            let output = Storage::Output;
            self.walk(Walk::Down, log_rows + log_blowup, log_blowup + top, false, output)?;
        }
        if output_order == Order::Natural && log_rows > 0 {
            self.bit_reverse(log_rows + log_blowup);
        }
        Ok(())
    }

    /// The rest of a transform of 2^`bits` rows, of which `done` stages are done.
    fn walk(
        &mut self,
        walk: Walk,
        bits: u32,
        done: u32,
        inverse: bool,
        between: Storage,
    ) -> Result<()> {
        let shares = self.planner.passes(walk, bits - done, self.request);
        self.add_passes(walk, &shares, bits, done, inverse, between)
    }

    /// Adds a pass for each of `shares`, which are numbers of stages. The one that completes the
    /// transform writes to the output, and the others to `between`.
    fn add_passes(
        &mut self,
        walk: Walk,
        shares: &[u32],
        bits: u32,
        mut done: u32,
        inverse: bool,
        between: Storage,
    ) -> Result<()> {
        use Order::{BitReversed, Natural};
        for &share in shares {
            let rest = bits - done - share;
            let target = if rest == 0 { Storage::Output } else { between };
            let shape = match walk {
                Walk::Down => self.shape(share, rest, done, (Natural, BitReversed), target),
                Walk::Across if done == 0 => PassShape {
                    transposes: true,
                    ..self.shape(share, rest, 0, (Natural, Natural), target)
                },
                Walk::Up | Walk::Across => {
                    self.shape(share, done, rest, (BitReversed, Natural), target)
                }
            };
            let before =
                (done > 0).then_some(Factor::Twiddles { bits: done + share, scaled: false });
            self.push(shape, target, inverse, before)?;
            done += share;
        }
        Ok(())
    }

    fn row_bytes(&self) -> u64 {
        u64::from(self.request.width) * self.planner.machine.tuning.element_bytes as u64
    }

    /// A pass from where the data is to `target`. The orders are those along its lines.
    fn shape(
        &self,
        log_points: u32,
        low_bits: u32,
        high_bits: u32,
        (point_order, result_order): (Order, Order),
        target: Storage,
    ) -> PassShape {
        let &Request { width, columns, log_rows, log_blowup, .. } = self.request;
        let place = |storage, order| {
            let log_rows =
                if storage == Storage::Output { log_rows + log_blowup } else { log_rows };
            Place {
                column_stride: self.row_bytes() << log_rows,
                reversed: order == Order::BitReversed,
            }
        };
        let source = place(self.at, point_order);
        let target = place(target, result_order);
        PassShape {
            width,
            columns,
            log_points,
            low_bits,
            high_bits,
            source,
            target,
            transposes: false,
        }
    }

    fn push(
        &mut self,
        shape: PassShape,
        target: Storage,
        inverse: bool,
        before: Option<Factor>,
    ) -> Result<&mut PassStep> {
        if shape.lines() >= 1 << 31 {
            let message =
                format!("a pass of {} lines is more than the limit of 2^31", shape.lines());
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let (mut pass, grid) = shape.lay_out(&self.planner.machine);
        // Starting where the last pass ended finds the end of its output still in L2.
        pass.descending = u32::from(self.steps.len() % 2 == 1);
        let step = PassStep { pass, grid, inverse, before, after: None, coset_stride: None };
        self.add(target, Work::Pass(Box::new(step)));
        Ok(self.pass_steps().pop().expect("a pass was just added"))
    }

    pub fn bit_reverse(&mut self, log_rows: u32) {
        self.add(Storage::Output, Work::BitReverse { log_rows });
    }

    pub fn add(&mut self, target: Storage, work: Work) {
        self.steps.push(Step { route: [self.at, target, target], work });
        self.at = target;
    }

    fn pass_steps(&mut self) -> Vec<&mut PassStep> {
        let passes = self.steps.iter_mut().filter_map(|step| match &mut step.work {
            Work::Pass(pass) => Some(&mut **pass),
            _ => None,
        });
        passes.collect()
    }
}

#[cfg(test)]
mod tests {
    use provium_kernels::LEAST_SHARED_BYTES;
    use provium_kernels::ntt::Tuning;

    use super::*;

    /// Every kind of transform of `2^log_rows` rows of `width` elements.
    fn requests(log_rows: u32, width: u32) -> impl Iterator<Item = Request> {
        let kinds = [(Operation::Forward, 0), (Operation::Extend, 1), (Operation::Extend, 3)];
        let order = |bit: u32| if bit == 0 { Order::Natural } else { Order::BitReversed };
        let all = kinds.into_iter().flat_map(|kind| (0..8).map(move |bits| (kind, bits)));
        all.map(move |((operation, log_blowup), bits)| Request {
            operation,
            log_rows,
            log_blowup,
            width,
            columns: if width == 1 {
                5 << (22u32.saturating_sub(log_rows) * (bits & 1))
            } else {
                1
            },
            input_order: order(bits & 1),
            output_order: order(bits & 2),
            shifted: true,
            in_place: log_blowup == 0,
            allow_scratch: bits & 4 == 0,
            is_aligned: true,
        })
    }

    #[test]
    fn every_pass_fits_its_gpu() {
        let widths = [1, 2, 3, 7, 8, 16, 31, 33, 64, 100, 511, 512, 2633, 1 << 29, u32::MAX / 2];
        let shapes = (1..=27).flat_map(|log_rows| widths.map(|width| (log_rows, width)));
        let shapes = shapes.filter(|&(log_rows, width)| u64::from(width) << log_rows <= 1 << 36);
        // An RTX 4090, an A100 and an H100.
        let gpus = [(LEAST_SHARED_BYTES, 128), (163 << 10, 108), (227 << 10, 132)];
        for request in shapes.flat_map(|(log_rows, width)| requests(log_rows, width)) {
            for (tuning, (shared_bytes, min_blocks)) in
                [4, 8, 32].into_iter().flat_map(|bytes| gpus.map(|gpu| (Tuning::of(bytes), gpu)))
            {
                let machine = Machine { tuning, shared_bytes, min_blocks };
                let methods = if min_blocks == 132 { Methods::ALL } else { Methods::NONE };
                let planner = Planner { machine, max_log_points: u32::MAX, methods };
                let Ok(steps) = planner.plan(&request) else {
                    let output =
                        u64::from(request.width) << (request.log_rows + request.log_blowup);
                    assert!(output >= 1 << 32, "{request:?} has too many lines");
                    continue;
                };
                for Step { work, .. } in steps {
                    let grid = match work {
                        Work::Pass(step) => step.grid,
                        Work::Pair(step) => step.grid,
                        Work::Tensor(step) => step.grid,
                        Work::BitReverse { .. } => continue,
                    };
                    let fits = grid.fits(shared_bytes) && grid.threads <= tuning.max_threads;
                    assert!(fits, "{request:?} on {machine:?}: {grid:?}");
                }
            }
        }
    }
}
