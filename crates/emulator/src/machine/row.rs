//! One word for each lane of a warp. Sets of lanes are masks with a bit for each.

pub(super) const LANES: usize = 32;

/// What a register holds when PTX leaves its value undefined.
pub(super) const POISON: u32 = 0xcdcd_cdcd;

/// A table vectorises where a shift by the lane's number would not.
static LANE_BITS: Row = {
    let mut bits = [0; LANES];
    let mut lane = 0;
    while lane < LANES {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    Row(bits)
};

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Row(pub [u32; LANES]);

impl Row {
    #[inline(always)]
    pub fn splat(value: u32) -> Self {
        Self([value; LANES])
    }

    pub fn from_fn(value: impl FnMut(usize) -> u32) -> Self {
        Self(std::array::from_fn(value))
    }

    /// The lanes in which a predicate holds.
    #[inline(always)]
    pub fn mask(&self) -> u32 {
        let mut mask = 0;
        for lane in 0..LANES {
            mask |= self.0[lane] & LANE_BITS.0[lane];
        }
        mask
    }

    /// Takes the words of `lanes` from `other`.
    #[inline(always)]
    pub fn blend(&mut self, other: &Self, lanes: u32) {
        for lane in 0..LANES {
            let chosen = truth(lanes & LANE_BITS.0[lane] != 0);
            self.0[lane] = other.0[lane] & chosen | self.0[lane] & !chosen;
        }
    }

    /// Whether all of `lanes` hold `value`.
    #[inline(always)]
    pub fn is_uniform(&self, value: u32, lanes: u32) -> bool {
        let mut differing = 0;
        for lane in 0..LANES {
            differing |= truth(self.0[lane] != value) & LANE_BITS.0[lane];
        }
        differing & lanes == 0
    }
}

/// A predicate's word.
#[inline(always)]
pub(super) fn truth(holds: bool) -> u32 {
    u32::from(holds).wrapping_neg()
}

#[inline(always)]
pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

#[inline(always)]
pub(super) fn split(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

pub(super) fn first_lane(lanes: u32) -> usize {
    lanes.trailing_zeros() as usize
}

#[inline(always)]
pub(super) fn each_lane(mut lanes: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| first_lane(lanes) % LANES);
        lanes &= lanes.wrapping_sub(1);
        lane
    })
}
