//! The seeded generator behind every scheduling choice (SplitMix64).

pub(crate) struct Rng(u64);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }

    /// Each number below `count` once, without storing them: a stride coprime to the count.
    pub fn permutation(&mut self, count: u64) -> impl Iterator<Item = u64> + use<> {
        let start = self.next() % count;
        let mut stride = self.next() % count;
        while gcd(stride, count) != 1 {
            stride += 1;
        }
        (0..count).scan(start, move |position, _| {
            *position = (*position + stride) % count;
            Some(*position)
        })
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
