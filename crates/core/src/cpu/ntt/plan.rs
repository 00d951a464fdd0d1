//! How the stages of a transform are cut into passes that fit the caches.

use smallvec::{SmallVec, smallvec};

use super::twiddles::TABLE_BITS;
use super::view::Shape;
use crate::cpu::lanes::Lanes;

/// The most stages in a pass: the blocks of its last stage must all be in the first table.
pub(super) const MAX_STAGES: u32 = TABLE_BITS + 1;

/// The thresholds of the planner, in bytes. Any values give the same results.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// The largest tile, which should stay in the second-level cache.
    pub(super) tile: usize,
    /// What should stay in the first-level cache. Smaller tiles are not worth their set-up.
    pub(super) leaf: usize,
    /// The shortest stretch of memory that is worth fetching.
    pub(super) stretch: usize,
    /// The least data that is worth waking a worker for.
    pub(super) grain: usize,
    /// The most data that one worker takes through all passes before it goes on.
    pub(super) batch: usize,
    /// The least data that is better written past the caches.
    pub(super) uncached: usize,
    /// The most elements of a small field that are transformed one at a time.
    pub(super) tiny: usize,
}

impl Limits {
    /// The limits for this processor.
    pub(super) fn tuned() -> Self {
        // A quarter of the cache leaves room for a second tile, and for a second thread on the
        // core.
        let tile = if second_level_cache() >= 2 << 20 { 512 << 10 } else { 256 << 10 };
        Self {
            tile,
            leaf: 16 << 10,
            stretch: tile >> 10,
            grain: 64 << 10,
            batch: 512 << 10,
            uncached: 128 << 20,
            tiny: 32,
        }
    }

    /// The scratch of a worker: two tiles. Whatever the limits, a transposed one may need 64 KiB.
    pub(super) fn scratch(&self) -> usize {
        2 * self.tile.max(64 << 10)
    }
}

/// The bytes in a core's second-level cache, or zero if that is unknown.
fn second_level_cache() -> usize {
    #[cfg(target_arch = "x86_64")]
    return (std::arch::x86_64::__cpuid(0x8000_0006).ecx as usize >> 16) << 10;
    #[cfg(not(target_arch = "x86_64"))]
    0
}

/// The stages of one pass: those that pair rows differing in one of `stages` bits above the lowest
/// `low`. The rows that agree in all higher bits are a *block*.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cut {
    pub(super) low: u32,
    pub(super) stages: u32,
    /// Whether each lane takes a block of its own, because rows are too narrow to fill vectors.
    /// Only the bottom pass, whose `low` is zero, needs that.
    pub(super) is_transposed: bool,
}

/// [`Limits`] in vectors of some lanes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Planner {
    lanes: usize,
    pub(super) tile: usize,
    pub(super) leaf: usize,
    stretch: usize,
    /// Whether the data is too large for any cache.
    pub(super) is_uncached: bool,
}

impl Planner {
    /// A planner for `bytes` of data, which must make enough tiles for all `workers`.
    pub(super) fn new<L: Lanes>(limits: &Limits, bytes: usize, workers: usize) -> Self {
        let share = if workers == 1 { usize::MAX } else { bytes / (2 * workers) };
        let tile = share.max(limits.leaf).min(limits.tile);
        Self {
            lanes: L::WIDTH,
            tile: (tile / size_of::<L::Vector>()).max(2),
            leaf: limits.leaf / size_of::<L::Vector>(),
            stretch: limits.stretch.div_ceil(L::WIDTH * size_of::<L::Field>()),
            is_uncached: bytes >= limits.uncached,
        }
    }

    /// The most stages for a tile whose rows have that many vectors.
    fn stages_for(&self, vectors: usize) -> u32 {
        (self.tile / vectors).max(2).ilog2().min(MAX_STAGES)
    }

    /// Whether over a fifth of the lanes would be idle with `count` things to put in them.
    fn is_ragged(&self, count: usize) -> bool {
        count.next_multiple_of(self.lanes) - count > count / 4
    }

    /// The fewest passes for `shape`, from the bottom up.
    pub(super) fn cuts(&self, Shape { groups, log_rows, width }: Shape) -> SmallVec<[Cut; 4]> {
        let log_lanes = self.lanes.ilog2();
        let is_transposed = width == 1 || (self.is_ragged(width) && log_rows > log_lanes + 2);
        let (mut most, mut preferred);
        if is_transposed {
            // Fewer stages than `log_lanes` would leave lanes idle in the pass above.
            most = self.stages_for(width).max(log_lanes).min(log_rows);
            while most > log_lanes && self.is_ragged(groups << (log_rows - most)) {
                most -= 1;
            }
            // Leave room for the same blocks of several groups, which share their twiddles.
            preferred = self.stages_for(width * groups.min(4)).max(log_lanes).min(most);
        } else {
            most = self.stages_for(width.div_ceil(self.lanes).min(self.stretch)).min(log_rows);
            preferred = most;
        }
        let strided = self.stages_for(self.stretch);
        let passes = (log_rows - most).div_ceil(strided);
        preferred = preferred.max(log_rows.saturating_sub(passes * strided));

        let mut cuts: SmallVec<_> = smallvec![Cut { low: 0, stages: preferred, is_transposed }];
        let mut low = preferred;
        for left in (1..=passes).rev() {
            let stages = (log_rows - low).div_ceil(left);
            cuts.push(Cut { low, stages, is_transposed: false });
            low += stages;
        }
        cuts
    }

    /// Into how many tiles of 2^`log_rows` rows to deal `count` columns of tiles, each `vectors`
    /// wide, and the columns in each. Wider tiles share each twiddle more often.
    pub(super) fn deal(&self, log_rows: u32, vectors: usize, count: usize) -> (usize, usize) {
        let wanted = (self.leaf >> log_rows).max(4 * self.stretch).min(self.tile >> log_rows);
        let each = count.div_ceil(count.div_ceil((wanted / vectors).max(1)));
        // Even numbers of AVX2's vectors are whole cache lines.
        let each = if each < count && each > 2 { each & !1 } else { each };
        (count.div_ceil(each), each)
    }
}
