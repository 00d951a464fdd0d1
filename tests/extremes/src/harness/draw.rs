//! The extreme numbers.

use provium::{MatrixLayout, Order};

use super::Case;

/// The logarithm of the least count that no real backend here has room for.
const LOG_HUGE: u32 = 27;

impl Case<'_> {
    pub fn word(&self) -> u64 {
        let mut random = self.random.get();
        let word = random.draw();
        self.random.set(random);
        word
    }

    /// One of the numbers below `bound`.
    pub fn below(&self, bound: usize) -> usize {
        self.word() as usize % bound
    }

    /// True once in `times`.
    pub fn once_in(&self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub fn layout(&self) -> MatrixLayout {
        self.pick(&[MatrixLayout::RowMajor, MatrixLayout::ColumnMajor])
    }

    pub fn order(&self) -> Order {
        self.pick(&[Order::Natural, Order::BitReversed])
    }

    /// 2^`log`, or now and then a neighbour.
    fn near(&self, log: usize) -> usize {
        (1usize << log).wrapping_add_signed(self.pick(&[-1, 0, 0, 0, 0, 1]))
    }

    /// A count of up to 33.
    pub fn tiny(&self) -> usize {
        self.near(self.below(6))
    }

    /// A count of bytes that is more than any address space holds.
    pub fn impossible(&self) -> usize {
        if self.once_in(2) { usize::MAX - self.below(3) } else { self.near(58 + self.below(6)) }
    }

    /// A count that no real buffer has. Those around 2^31 and 2^32 are the most likely.
    pub fn huge(&self) -> usize {
        match self.below(4) {
            0 => self.impossible(),
            1 => self.near(LOG_HUGE as usize + self.below(37)),
            _ => self.near(29 + self.below(5)),
        }
    }

    /// The length of a buffer that the target may have room for.
    pub fn len(&self) -> usize {
        match self.below(8) {
            0..3 if self.target.is_dry() => self.near(self.below(43)),
            3..5 if self.target.is_dry() => self.near(26 + self.below(8)),
            0 => self.near(self.below(11)),
            _ => self.tiny(),
        }
    }

    /// Any count, but on a real backend none that would be much work.
    pub fn count(&self) -> usize {
        if self.once_in(4) { self.huge() } else { self.len() }
    }

    /// Mostly `right`, and otherwise a neighbour or any count.
    pub fn like(&self, right: usize) -> usize {
        match self.below(16) {
            0 => right.wrapping_sub(1),
            1 => right.wrapping_add(1),
            2 => self.count(),
            _ => right,
        }
    }

    /// A logarithm: mostly up to `usual`, and otherwise one whose power fits nowhere.
    pub fn log(&self, usual: usize) -> usize {
        match self.below(16) {
            0 => self.pick(&[31, 32, 33, 63, 64, 65]),
            1 => self.huge(),
            _ => self.below(usual + 1),
        }
    }

    /// Rows and columns. One side may be zero and the other huge, and the product may overflow.
    pub fn shape(&self) -> (usize, usize) {
        let sides = match self.below(8) {
            0 => (0, self.huge()),
            1 => (self.count(), self.count()),
            2 => (self.len(), 1),
            3 | 4 => (self.len(), self.tiny()),
            _ => (self.tiny(), self.tiny()),
        };
        if self.once_in(2) { sides } else { (sides.1, sides.0) }
    }

    /// As [`like`](Self::like), for each side.
    pub fn shape_like(&self, (rows, columns): (usize, usize)) -> (usize, usize) {
        (self.like(rows), self.like(columns))
    }
}
