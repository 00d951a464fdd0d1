//! How scalars are cut into signed digits.

use crate::__private::Multiples;

/// The windows of a scalar.
///
/// A scalar above half the modulus stands for a negative one, whose sign goes to its base or to its
/// digits. Adding the [`bias`](Self::bias)
/// then makes each window its own signed digit plus half its range, so no carry links two windows.
/// The last window has no bias, and its digit is at most half its range.
///
/// The bits that one copy of the bases serves are cut into [`sets`](Self::sets) windows, of which the
/// last may be narrower. Windows at the same place in different copies share a set of buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows {
    width: u32,
    shift: u32,
    bits: u32,
}

impl Windows {
    /// Windows of `width` bits, from 1 to 31, for a modulus of `bits` bits, up to 255, which the
    /// `multiples` cover.
    pub fn new(width: u32, multiples: Multiples, bits: u32) -> Self {
        let shift = multiples.shift().min(bits);
        Self { width: width.min(shift), shift, bits }
    }

    /// The bits of every window but the last of each copy.
    pub fn width(self) -> u32 {
        self.width
    }

    /// The number of windows in each copy.
    pub fn sets(self) -> u32 {
        self.shift.div_ceil(self.width)
    }

    /// The number of windows.
    pub fn count(self) -> u32 {
        self.bits / self.shift * self.sets() + (self.bits % self.shift).div_ceil(self.width)
    }

    /// The first bit of a window.
    pub fn start(self, window: u32) -> u32 {
        window / self.sets() * self.shift + window % self.sets() * self.width
    }

    /// The buckets of a set. Bucket b gathers the digits ±(b + 1).
    pub fn buckets(self) -> usize {
        1 << (self.width - 1)
    }

    /// The top bit of every window but the last. Its sum with a scalar is below 2^255.
    pub fn bias(self) -> [u64; 4] {
        let mut bias = [0; 4];
        for top in (1..self.count()).map(|next| self.start(next) - 1) {
            bias[top as usize / 64] |= 1 << (top % 64);
        }
        bias
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_windows_cover_every_bit_and_stay_within_the_copies() {
        for (bits, shift) in [254, 255].into_iter().flat_map(|b| (16..=256).map(move |s| (b, s))) {
            let multiples = Multiples::new(shift, bits).unwrap();
            for windows in (1..=24).map(|width| Windows::new(width, multiples, bits)) {
                let last = windows.count() - 1;
                assert!(windows.start(last) < bits && windows.start(last + 1) >= bits);
                assert!(last / windows.sets() < multiples.copies());
                assert_eq!(windows.bias().map(u64::count_ones).iter().sum::<u32>(), last);
            }
        }
    }
}
