//! The three ways in which a pass is dealt into tiles.
//!
//! In each, the tiles partition the source and the target, and a tile is loaded before it is
//! stored. Where source and target are the same memory, a tile stores only what it loaded or what
//! no tile loads. That is why workers never meet.

use super::pass::{Kernel, Pass};
use super::plan::Planner;
use super::transfer::{LINE, Lookahead, Rows, Runs, slots};
use super::view::{Shape, View, reverse_bits};
use super::workers::{Worker, share};
use crate::Order;
use crate::cpu::lanes::{Lanes, MAX_WIDTH};

/// Runs `pass`.
///
/// # Safety
///
/// Nothing else may write its source or use its target meanwhile.
pub(super) unsafe fn run<L: Lanes>(
    lanes: L,
    planner: &Planner,
    pass: &Pass<'_, L::Field>,
    workers: &mut [Worker],
) {
    let keeps_rows = pass.log_blocks() == 0 || pass.source_order == Order::Natural;
    assert!(keeps_rows || !pass.source.is_same(pass.target));
    assert!(pass.log_blocks() + pass.cut.low == 0 || pass.target_order == Order::Natural);
    let tiles = Tiles { lanes, planner, pass, kernel: Kernel::new(lanes, planner, pass) };
    let len = pass.shape.group_len();
    let is_dense = pass.source.stride == len && pass.target.stride == len << pass.log_cosets;
    if !pass.cut.is_transposed {
        tiles.stretches(workers);
    } else if pass.log_blocks() == 0 && is_dense {
        tiles.groups(workers);
    } else {
        tiles.blocks(workers);
    }
}

/// Exists only within [`run`], whose caller vouches for the memory.
struct Tiles<'a, L: Lanes> {
    lanes: L,
    planner: &'a Planner,
    pass: &'a Pass<'a, L::Field>,
    kernel: Kernel<'a, L>,
}

impl<L: Lanes> Tiles<'_, L> {
    /// The group and block of the block numbered `index` overall. A pass that reverses rows takes
    /// blocks in the order of the source.
    fn locate(&self, index: usize) -> (usize, usize) {
        let log_blocks = self.pass.log_blocks();
        let block = match self.pass.source_order {
            Order::Natural => index % (1 << log_blocks),
            Order::BitReversed => reverse_bits(index, log_blocks),
        };
        (index >> log_blocks, block)
    }

    /// Where `len` elements from `column` of each row of the block numbered `index` are loaded
    /// from.
    fn source_rows(&self, index: usize, column: usize, len: usize) -> Rows<'_, L::Field> {
        let &Pass { cut, shape, source: view, source_order: order, .. } = self.pass;
        let log_blocks = self.pass.log_blocks();
        let row = shape.width << cut.low;
        let (group, place) = (index >> log_blocks, index % (1 << log_blocks));
        let (start, stride) = match order {
            Order::Natural => ((place << cut.stages) * row, row),
            Order::BitReversed => (place * row, row << log_blocks),
        };
        let start = group * view.stride + start + column;
        Rows { view, start, stride, len, log_rows: cut.stages, order }
    }

    /// A tile is a stretch of each row of one block, where the bits below the cut count as columns.
    fn stretches(&self, workers: &mut [Worker]) {
        let &Pass { cut, shape, target: view, target_order: order, log_cosets, .. } = self.pass;
        let row = shape.width << cut.low;
        // Where all rows start alike, a shorter first stretch puts the others on aligned addresses.
        let size = size_of::<L::Field>();
        let is_strided = cut.low != 0;
        let is_regular = (row * size).is_multiple_of(LINE);
        let skew = if is_regular && row * size >= 64 * LINE {
            view.address(0).addr() % LINE / size % L::WIDTH
        } else {
            0
        };
        let (across, vectors) = self.planner.deal(cut.stages, 1, (skew + row).div_ceil(L::WIDTH));
        let count = (shape.groups << self.pass.log_blocks()) * across;
        let edge = |tile: usize| (tile * vectors * L::WIDTH).saturating_sub(skew).min(row);
        let column_of = |tile: usize| edge(tile % across);
        let source_of = |tile: usize| {
            let column = column_of(tile);
            self.source_rows(tile / across, column, edge(tile % across + 1) - column)
        };
        // Strided rows fall into few sets of a cache and evict each other, so an ordinary store
        // would fetch them a second time. A separate target need not be fetched at all.
        let streams = self.planner.is_uncached
            && is_regular
            && (is_strided || !view.is_same(self.pass.source));
        share(workers, count, &|worker, index| {
            let source = source_of(index);
            let (group, block) = self.locate(index / across);
            let mut ahead = self.ahead(index, count, |next| source_of(next).lookahead());
            let pitch = source.len.div_ceil(L::WIDTH);
            let (tile, spare) = worker.vectors::<L>().split_at_mut(pitch << cut.stages);
            // SAFETY: no other tile writes these elements.
            unsafe { source.load(self.lanes, tile, pitch) };
            self.kernel.ascend(tile, &[block], &mut ahead);
            for coset in (0..1 << log_cosets).rev() {
                let tile = if coset == 0 {
                    &mut *tile
                } else {
                    spare[..tile.len()].copy_from_slice(tile);
                    &mut spare[..tile.len()]
                };
                self.kernel.descend(tile, &[block + coset], &mut ahead);
                let (start, stride) = match order {
                    Order::Natural => (((block + coset) << cut.stages) * row, row),
                    Order::BitReversed => {
                        (reverse_bits(coset, log_cosets) * row, row << log_cosets)
                    }
                };
                let start = group * view.stride + start + column_of(index);
                let target = Rows { view, start, stride, order, ..source };
                // SAFETY: no other tile uses these elements.
                unsafe { target.store(self.lanes, tile, pitch, streams) };
            }
        });
    }

    /// Each lane takes a block, and the same blocks of further groups lie beside it.
    fn blocks(&self, workers: &mut [Worker]) {
        let &Pass { cut, shape, source, target, source_order, target_order, .. } = self.pass;
        let log_blocks = self.pass.log_blocks();
        let len = shape.width << cut.stages;
        // With lanes across blocks, reversed rows of one element are neighbours in memory.
        let loads_rows = source_order == Order::BitReversed && log_blocks != 0;
        assert!(self.pass.log_cosets == 0);
        assert!(!loads_rows || (shape.width == 1 && L::WIDTH <= 1 << log_blocks));

        // Blocks whose numbers differ by `period` share their twiddles.
        let total = shape.groups << log_blocks;
        let period = L::WIDTH.max(1 << log_blocks);
        let periods = total.div_ceil(period);
        let across = period / L::WIDTH;
        let (down, sets) = self.planner.deal(cut.stages, shape.width, periods);
        let block_shape = Shape { groups: 1, log_rows: cut.stages, width: shape.width };
        let loads = slots(block_shape, source_order);
        let stores = slots(block_shape, target_order);
        let first_of = |tile: usize| tile / across * sets * period + tile % across * L::WIDTH;
        let sets_of = |tile: usize| sets.min(periods - tile / across * sets);
        let start_of = |view: View<'_, L::Field>, index: usize| {
            let (group, block) = self.locate(index);
            group * view.stride + block * len
        };
        let runs_of = |view, slots, first: usize| {
            let mut runs = Runs { view, starts: [0; _], lens: [0; _], slots };
            for (lane, index) in (first..total).take(L::WIDTH).enumerate() {
                (runs.starts[lane], runs.lens[lane]) = (start_of(view, index), len);
            }
            runs
        };
        share(workers, down * across, &|worker, index| {
            let first = first_of(index);
            let pitch = sets_of(index) * shape.width;
            let mut ahead = self.ahead(index, down * across, |next| {
                if loads_rows {
                    return self.source_rows(first_of(next), 0, L::WIDTH).lookahead();
                }
                let start = start_of(source, first_of(next));
                let stride = start_of(source, period);
                Lookahead::new(source, start, stride, len * L::WIDTH, sets_of(next))
            });
            let tile = &mut worker.vectors::<L>()[..pitch << cut.stages];
            for set in 0..sets_of(index) {
                let first = first + set * period;
                let tile = &mut tile[set * shape.width..];
                // SAFETY: no other tile writes these elements.
                unsafe {
                    if loads_rows {
                        self.source_rows(first, 0, L::WIDTH).load(self.lanes, tile, pitch);
                    } else {
                        runs_of(source, &loads, first).load(self.lanes, tile, pitch);
                    }
                }
            }
            let blocks: [usize; MAX_WIDTH] =
                std::array::from_fn(|lane| self.locate(first + lane).1);
            self.kernel.ascend(tile, &blocks[..L::WIDTH], &mut ahead);
            self.kernel.descend(tile, &blocks[..L::WIDTH], &mut ahead);
            for set in 0..sets_of(index) {
                let runs = runs_of(target, &stores, first + set * period);
                // SAFETY: the runs are different blocks, which no other tile uses.
                unsafe { runs.store(self.lanes, &tile[set * shape.width..], pitch) };
            }
        });
    }

    /// Each lane takes several whole groups that follow each other, and all their cosets.
    fn groups(&self, workers: &mut [Worker]) {
        let &Pass { shape, source, target, source_order, target_order, log_cosets, .. } = self.pass;
        let log_rows = shape.log_rows + log_cosets;
        let (count, sets) =
            self.planner.deal(log_rows, shape.width, shape.groups.div_ceil(L::WIDTH));
        let loads = slots(Shape { groups: sets, ..shape }, source_order);
        let stores = slots(Shape { groups: sets, log_rows, ..shape }, target_order);
        share(workers, count, &|worker, index| {
            let first = index * sets * L::WIDTH;
            let mut ahead = self.ahead(index, count, |next| {
                let len = sets * L::WIDTH * source.stride;
                Lookahead::new(source, next * len, 0, len, 1)
            });
            let sets = sets.min((shape.groups - first).div_ceil(L::WIDTH));
            let runs_of = |view, slots| {
                let mut runs = Runs { view, starts: [0; _], lens: [0; _], slots };
                for (lane, group) in (first..shape.groups).step_by(sets).take(L::WIDTH).enumerate()
                {
                    runs.starts[lane] = group * runs.view.stride;
                    runs.lens[lane] = sets.min(shape.groups - group) * runs.view.stride;
                }
                runs
            };
            let pitch = sets * shape.width;
            let tile = &mut worker.vectors::<L>()[..pitch << log_rows];
            let len = pitch << shape.log_rows;
            // SAFETY: no other tile writes these elements.
            unsafe { runs_of(source, &loads).load(self.lanes, tile, pitch) };
            self.kernel.ascend(&mut tile[..len], &[0], &mut ahead);
            for coset in (0..1 << log_cosets).rev() {
                if coset != 0 {
                    tile.copy_within(..len, coset * len);
                }
                self.kernel.descend(&mut tile[coset * len..][..len], &[coset], &mut ahead);
            }
            // SAFETY: the runs are different groups, which no other tile uses.
            unsafe { runs_of(target, &stores).store(self.lanes, tile, pitch) };
        });
    }

    /// The lookahead for the tile after `index`, which is most likely the same worker's. Strided
    /// rows get none: they would evict each other before they are loaded.
    fn ahead(&self, index: usize, count: usize, of: impl Fn(usize) -> Lookahead) -> Lookahead {
        if index + 1 < count && self.pass.cut.low == 0 { of(index + 1) } else { Lookahead::NONE }
    }
}
