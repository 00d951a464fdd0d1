//! The stages of one tile: 2^k rows of vectors, in which every lane is a transform of its own.
//!
//! Block j of stage i has the twiddle σ^(2^(k−1−i))·T(j), where σ names the lane's coset. Twiddles
//! are multiplied out as they are needed, and each serves all the vectors of its block.

use super::plan::MAX_STAGES;
use super::transfer::Lookahead;
use crate::cpu::lanes::{Features, Lanes};

/// Which way the stages run.
pub(super) trait Direction {
    /// Whether the stage with the largest blocks comes first.
    const DESCENDS: bool;

    /// Loose vectors stay loose on the way down, and tight ones tight on the way up. `None` is one.
    fn butterfly<L: Lanes>(
        lanes: L,
        a: L::Vector,
        b: L::Vector,
        t: Option<&L::Factor>,
    ) -> [L::Vector; 2];
}

/// From natural to bit-reversed order, by Cooley and Tukey's (DIT) butterflies.
pub(super) struct Down;

/// From bit-reversed to natural order, by Gentleman and Sande's (DIF) butterflies. With inverted
/// twiddles it undoes [`Down`], but for a factor of two in each stage.
pub(super) struct Up;

impl Direction for Down {
    const DESCENDS: bool = true;

    #[inline(always)]
    fn butterfly<L: Lanes>(
        lanes: L,
        a: L::Vector,
        b: L::Vector,
        t: Option<&L::Factor>,
    ) -> [L::Vector; 2] {
        lanes.split(a, twiddled(lanes, b, t))
    }
}

impl Direction for Up {
    const DESCENDS: bool = false;

    #[inline(always)]
    fn butterfly<L: Lanes>(
        lanes: L,
        a: L::Vector,
        b: L::Vector,
        t: Option<&L::Factor>,
    ) -> [L::Vector; 2] {
        let [sum, difference] = lanes.merge(a, b);
        [sum, twiddled(lanes, difference, t)]
    }
}

/// The stages of a tile and their twiddles.
pub(super) struct Stages<'a, L: Lanes> {
    lanes: L,
    count: u32,
    /// The vectors that stay in the first-level cache.
    leaf: usize,
    twiddles: &'a [L::Field],
    /// The powers of σ by stage, or `None` where σ is one.
    bases: [Option<L::Factor>; MAX_STAGES as usize],
}

impl<'a, L: Lanes> Stages<'a, L> {
    pub(super) fn new(lanes: L, count: u32, leaf: usize, twiddles: &'a [L::Field]) -> Self {
        Self { lanes, count, leaf, twiddles, bases: [None; _] }
    }

    /// Sets σ for each lane.
    pub(super) fn set_cosets(&mut self, cosets: &[L::Field]) {
        let lanes = self.lanes;
        lanes.features().enter(
            #[inline(always)]
            || {
                let mut power = lanes.load(cosets);
                for base in self.bases[..self.count as usize].iter_mut().rev() {
                    power = lanes.mul(power, base.insert(lanes.factor(power)));
                }
            },
        );
    }

    pub(super) fn run<D: Direction>(&self, tile: &mut [L::Vector], ahead: &mut Lookahead) {
        if self.count.is_multiple_of(2) {
            return self.recurse::<D>(tile, 0, 0, ahead);
        }
        if D::DESCENDS {
            self.radix2::<D>(tile, ahead);
        }
        for (block, half) in tile.chunks_exact_mut(tile.len() / 2).enumerate() {
            self.recurse::<D>(half, 1, block, ahead);
        }
        if !D::DESCENDS {
            self.radix2::<D>(tile, ahead);
        }
    }

    /// Runs `stage` and the odd number of stages below it on `block`, depth first until it is a
    /// leaf.
    fn recurse<D: Direction>(
        &self,
        data: &mut [L::Vector],
        stage: u32,
        block: usize,
        ahead: &mut Lookahead,
    ) {
        let steps = (self.count - stage) / 2;
        if data.len() <= self.leaf || steps <= 1 {
            for step in 0..steps {
                let depth = 2 * if D::DESCENDS { step } else { steps - 1 - step };
                self.radix4::<D>(data, stage + depth, block << depth, depth, ahead);
            }
            return;
        }
        if D::DESCENDS {
            self.radix4::<D>(data, stage, block, 0, ahead);
        }
        for (i, quarter) in data.chunks_exact_mut(data.len() / 4).enumerate() {
            self.recurse::<D>(quarter, stage + 2, 4 * block + i, ahead);
        }
        if !D::DESCENDS {
            self.radix4::<D>(data, stage, block, 0, ahead);
        }
    }

    /// Runs stage 0.
    fn radix2<D: Direction>(&self, tile: &mut [L::Vector], ahead: &mut Lookahead) {
        let lanes = self.lanes;
        lanes.features().enter(
            #[inline(always)]
            || {
                let t = self.bases[0].as_ref();
                let (low, high) = tile.split_at_mut(tile.len() / 2);
                let mut lookahead = *ahead;
                for (a, b) in low.iter_mut().zip(high) {
                    lookahead.step(lanes);
                    [*a, *b] = D::butterfly(lanes, *a, *b, t);
                }
                *ahead = lookahead;
            },
        );
    }

    /// Runs `stage` and the next on the 2^`log_blocks` blocks from `first` that `data` holds.
    #[inline(never)]
    fn radix4<D: Direction>(
        &self,
        data: &mut [L::Vector],
        stage: u32,
        first: usize,
        log_blocks: u32,
        ahead: &mut Lookahead,
    ) {
        let lanes = self.lanes;
        let len = data.len() >> log_blocks;
        let coarse = self.bases[stage as usize].as_ref();
        let fine = self.bases[stage as usize + 1].as_ref();
        let outer = &self.twiddles[first..][..1 << log_blocks];
        let inner = self.twiddles[2 * first..].as_chunks::<2>().0;
        lanes.features().enter(
            #[inline(always)]
            move || {
                let mut lookahead = *ahead;
                let mut rest = data;
                let mut block;
                let mut twiddles = outer.iter().zip(inner);
                if first == 0 && fine.is_none() {
                    // T(0) is one, which spares two stages' worth of products in all.
                    twiddles.next();
                    (block, rest) = rest.split_at_mut(len);
                    let t1 = times(lanes, None, inner[0][1]);
                    quarters::<L, D>(lanes, block, [None, None, Some(&t1)], &mut lookahead);
                }
                for (&t, &[t0, t1]) in twiddles {
                    (block, rest) = rest.split_at_mut(len);
                    let t = times(lanes, coarse, t);
                    let t0 = times(lanes, fine, t0);
                    let t1 = times(lanes, fine, t1);
                    quarters::<L, D>(
                        lanes,
                        block,
                        [Some(&t), Some(&t0), Some(&t1)],
                        &mut lookahead,
                    );
                }
                *ahead = lookahead;
            },
        );
    }
}

/// Two stages on one block, given its twiddle and those of its halves.
#[inline(always)]
fn quarters<L: Lanes, D: Direction>(
    lanes: L,
    block: &mut [L::Vector],
    [t, t0, t1]: [Option<&L::Factor>; 3],
    ahead: &mut Lookahead,
) {
    let len = block.len() / 4;
    let (a, rest) = block.split_at_mut(len);
    let (b, rest) = rest.split_at_mut(len);
    let (c, rest) = rest.split_at_mut(len);
    let d = &mut rest[..len];
    for i in 0..len {
        ahead.step(lanes);
        if D::DESCENDS {
            let [w, y] = D::butterfly(lanes, a[i], c[i], t);
            let [x, z] = D::butterfly(lanes, b[i], d[i], t);
            [a[i], b[i]] = D::butterfly(lanes, w, x, t0);
            [c[i], d[i]] = D::butterfly(lanes, y, z, t1);
        } else {
            let [w, x] = D::butterfly(lanes, a[i], b[i], t0);
            let [y, z] = D::butterfly(lanes, c[i], d[i], t1);
            [a[i], c[i]] = D::butterfly(lanes, w, y, t);
            [b[i], d[i]] = D::butterfly(lanes, x, z, t);
        }
    }
}

#[inline(always)]
fn twiddled<L: Lanes>(lanes: L, vector: L::Vector, t: Option<&L::Factor>) -> L::Vector {
    match t {
        Some(t) => lanes.mul(vector, t),
        None => lanes.tighten(vector),
    }
}

#[inline(always)]
fn times<L: Lanes>(lanes: L, base: Option<&L::Factor>, value: L::Field) -> L::Factor {
    match base {
        Some(base) => lanes.scaled(base, value),
        None => lanes.factor(lanes.splat(value)),
    }
}

/// Cuts `tile` into one part for each of `by_row`, and multiplies each by that and by `by_lane`.
pub(super) fn scale<L: Lanes>(
    lanes: L,
    tile: &mut [L::Vector],
    by_row: &[L::Field],
    by_lane: Option<&[L::Field]>,
) {
    lanes.features().enter(
        #[inline(always)]
        || {
            let mut base = None;
            if let Some(values) = by_lane {
                base = Some(lanes.factor(lanes.load(values)));
            }
            for (row, &value) in tile.chunks_exact_mut(tile.len() / by_row.len()).zip(by_row) {
                let factor = times(lanes, base.as_ref(), value);
                for vector in row {
                    *vector = lanes.mul(*vector, &factor);
                }
            }
        },
    );
}
