//! Moving a tile between a matrix and scratch, where it is rows of vectors, `pitch` apart.

use num_traits::Zero;

use super::view::{Shape, View, reverse_bits};
use crate::cpu::lanes::{Features, Lanes, MAX_WIDTH, finish_streams};
use crate::{Element, Order};

/// The bytes in a cache line.
pub(super) const LINE: usize = 64;

/// A tile whose lanes are neighbours in memory: 2^`log_rows` stretches of `len` elements.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a, F> {
    pub(super) view: View<'a, F>,
    pub(super) start: usize,
    pub(super) stride: usize,
    pub(super) len: usize,
    pub(super) log_rows: u32,
    /// Whether stretch i is row i of the tile.
    pub(super) order: Order,
}

impl<F: Element> Rows<'_, F> {
    #[inline(always)]
    fn row(&self, stretch: usize) -> usize {
        match self.order {
            Order::Natural => stretch,
            Order::BitReversed => reverse_bits(stretch, self.log_rows),
        }
    }

    /// # Safety
    ///
    /// Nothing may write these elements meanwhile.
    pub(super) unsafe fn load<L: Lanes<Field = F>>(
        self,
        lanes: L,
        tile: &mut [L::Vector],
        pitch: usize,
    ) {
        lanes.features().enter(
            #[inline(always)]
            move || {
                for i in 0..1 << self.log_rows {
                    // SAFETY: the caller rules out writes.
                    let from = unsafe { self.view.read(self.start + i * self.stride, self.len) };
                    let from = from.chunks_exact(L::WIDTH);
                    let row = &mut tile[self.row(i) * pitch..];
                    if !from.remainder().is_empty() {
                        row[from.len()] = lanes.load(from.remainder());
                    }
                    for (vector, from) in row.iter_mut().zip(from) {
                        *vector = lanes.load(from);
                    }
                }
            },
        );
    }

    /// With `streams`, aligned vectors are written past the caches.
    ///
    /// # Safety
    ///
    /// Nothing else may use these elements meanwhile.
    pub(super) unsafe fn store<L: Lanes<Field = F>>(
        self,
        lanes: L,
        tile: &[L::Vector],
        pitch: usize,
        streams: bool,
    ) {
        lanes.features().enter(
            #[inline(always)]
            move || {
                for i in 0..1 << self.log_rows {
                    // SAFETY: the caller rules out other uses.
                    let to = unsafe { self.view.write(self.start + i * self.stride, self.len) };
                    let (whole, rest) = to.split_at_mut(self.len - self.len % L::WIDTH);
                    let row = &tile[self.row(i) * pitch..];
                    for (to, &vector) in whole.chunks_exact_mut(L::WIDTH).zip(row) {
                        if streams {
                            // SAFETY: the fence follows below.
                            unsafe { lanes.stream(vector, to) };
                        } else {
                            lanes.store(vector, to);
                        }
                    }
                    if !rest.is_empty() {
                        lanes.store(row[self.len / L::WIDTH], rest);
                    }
                }
            },
        );
        if streams {
            finish_streams();
        }
    }

    pub(super) fn lookahead(self) -> Lookahead {
        Lookahead::new(self.view, self.start, self.stride, self.len, 1 << self.log_rows)
    }
}

/// The row and column of the tile for an element of a run.
pub(super) type Slot = [u16; 2];

/// The slots of a run that holds a matrix of `shape`. Its groups lie side by side in the tile.
pub(super) fn slots(Shape { groups, log_rows, width }: Shape, order: Order) -> Vec<Slot> {
    let mut slots = Vec::with_capacity((groups * width) << log_rows);
    slots.extend((0..width).map(|column| [0, column as u16]));
    let mut repeat = |len: usize, axis: usize, offset: usize| {
        let start = slots.len();
        slots.extend_from_within(..len);
        slots[start..].iter_mut().for_each(|slot| slot[axis] += offset as u16);
    };
    for bit in 0..log_rows {
        let moved = if order == Order::Natural { bit } else { log_rows - 1 - bit };
        repeat(width << bit, 0, 1 << moved);
    }
    let mut done = 1;
    while done < groups {
        repeat((done.min(groups - done) * width) << log_rows, 1, done * width);
        done *= 2;
    }
    slots
}

/// A tile in which each lane has a run of memory of its own. Lane 0 has the longest.
#[derive(Clone, Copy)]
pub(super) struct Runs<'a, F> {
    pub(super) view: View<'a, F>,
    pub(super) starts: [usize; MAX_WIDTH],
    pub(super) lens: [usize; MAX_WIDTH],
    pub(super) slots: &'a [Slot],
}

impl<F: Element + Zero> Runs<'_, F> {
    /// # Safety
    ///
    /// Nothing may write these elements meanwhile.
    pub(super) unsafe fn load<L: Lanes<Field = F>>(
        &self,
        lanes: L,
        tile: &mut [L::Vector],
        pitch: usize,
    ) {
        let mut runs: [&[F]; MAX_WIDTH] = [&[]; _];
        for (lane, run) in runs[..L::WIDTH].iter_mut().enumerate() {
            // SAFETY: the caller rules out writes.
            *run = unsafe { self.view.read(self.starts[lane], self.lens[lane]) };
        }
        let slots = &self.slots[..self.lens[0]];
        lanes.features().enter(
            #[inline(always)]
            move || {
                let mut square = [lanes.splat(F::zero()); MAX_WIDTH];
                for (i, slots) in slots.chunks(L::WIDTH).enumerate() {
                    for lane in 0..L::WIDTH {
                        square[lane] = lanes.load(runs[lane].get(i * L::WIDTH..).unwrap_or(&[]));
                    }
                    lanes.transpose(&mut square);
                    for (&[row, column], &vector) in slots.iter().zip(&square) {
                        tile[usize::from(row) * pitch + usize::from(column)] = vector;
                    }
                }
            },
        );
    }

    /// # Safety
    ///
    /// The runs must be disjoint, and nothing else may use them meanwhile.
    pub(super) unsafe fn store<L: Lanes<Field = F>>(
        &self,
        lanes: L,
        tile: &[L::Vector],
        pitch: usize,
    ) {
        let mut runs: [&mut [F]; MAX_WIDTH] = Default::default();
        for (lane, run) in runs[..L::WIDTH].iter_mut().enumerate() {
            // SAFETY: the caller rules out other uses.
            *run = unsafe { self.view.write(self.starts[lane], self.lens[lane]) };
        }
        let slots = &self.slots[..self.lens[0]];
        lanes.features().enter(
            #[inline(always)]
            move || {
                let mut square = [lanes.splat(F::zero()); MAX_WIDTH];
                for (i, slots) in slots.chunks(L::WIDTH).enumerate() {
                    for (&[row, column], vector) in slots.iter().zip(&mut square) {
                        *vector = tile[usize::from(row) * pitch + usize::from(column)];
                    }
                    lanes.transpose(&mut square);
                    for lane in 0..L::WIDTH {
                        let to = runs[lane].get_mut(i * L::WIDTH..).unwrap_or_default();
                        lanes.store(square[lane], to);
                    }
                }
            },
        );
    }
}

/// Fetches the next tile a little at a time, while the butterflies of this one keep the core busy.
#[derive(Clone, Copy)]
pub(super) struct Lookahead {
    next: *const u8,
    /// The end of the current stretch.
    end: *const u8,
    /// The stretches after the current one.
    left: usize,
    len: usize,
    stride: usize,
}

impl Lookahead {
    pub(super) const NONE: Self =
        Self { next: std::ptr::null(), end: std::ptr::null(), left: 0, len: 0, stride: 0 };

    /// For `count` stretches of `len` elements, `stride` apart.
    pub(super) fn new<F: Element>(
        view: View<'_, F>,
        start: usize,
        stride: usize,
        len: usize,
        count: usize,
    ) -> Self {
        let next = view.address(start);
        let end = view.address(start + len);
        let len = len * size_of::<F>() + next.addr() % LINE;
        let next = end.wrapping_sub(len);
        Self { next, end, left: count - 1, len, stride: stride * size_of::<F>() }
    }

    /// Asks for as much memory as one vector holds.
    #[inline(always)]
    pub(super) fn step<L: Lanes>(&mut self, lanes: L) {
        if self.next < self.end {
            for _ in 0..(L::WIDTH * size_of::<L::Field>()).div_ceil(LINE) {
                lanes.features().prefetch(self.next);
                self.next = self.next.wrapping_add(LINE);
            }
            if self.next >= self.end && self.left != 0 {
                self.left -= 1;
                self.end = self.end.wrapping_add(self.stride);
                self.next = self.end.wrapping_sub(self.len);
            }
        }
    }
}
