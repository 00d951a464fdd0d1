use std::ops::Range;

/// Size classes with a hint of their own. Longer requests share the last.
const CLASSES: usize = 16;

/// One bit for each unit of a slab, set while the unit is allocated.
#[derive(Clone, Debug)]
pub(super) struct Bitmap {
    words: Vec<u64>,
    len: usize,
    used: usize,
    /// No free run of 2^k units or more starts before `hints[k]`.
    hints: [usize; CLASSES],
    /// No free run is longer than this.
    bound: usize,
}

impl Bitmap {
    pub fn new(len: usize) -> Self {
        Self { words: vec![0; len.div_ceil(64)], len, used: 0, hints: [0; CLASSES], bound: len }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn used(&self) -> usize {
        self.used
    }

    /// Allocates the first run of `count` free units.
    #[inline]
    pub fn take(&mut self, count: usize) -> Option<usize> {
        if count > self.bound { None } else { self.search(count) }
    }

    fn search(&mut self, count: usize) -> Option<usize> {
        let class = class_of(count);
        let mut first_of_class = self.len;
        let mut found = None;
        for run in self.free_runs(self.hints[class]) {
            if run.len() >> class != 0 {
                first_of_class = first_of_class.min(run.start);
            }
            if run.len() >= count {
                found = Some(run.start);
                break;
            }
        }
        self.hints[class] = first_of_class;
        match found {
            Some(start) => {
                self.flip(start..start + count);
                self.used += count;
            }
            None => self.bound = count - 1,
        }
        found
    }

    /// Frees units that `take` gave.
    pub fn give(&mut self, units: Range<usize>) {
        self.flip(units.clone());
        self.used -= units.len();
        let run = self.run_start(units.start)..self.next(units.end, 0);
        self.bound = self.bound.max(run.len());
        for hint in &mut self.hints[..=class_of(run.len())] {
            *hint = run.start.min(*hint);
        }
    }

    pub fn largest_free_run(&self) -> usize {
        self.free_runs(0).map(|run| run.len()).max().unwrap_or(0)
    }

    fn free_runs(&self, mut from: usize) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.next(from, u64::MAX);
            from = self.next(start, 0);
            (start < self.len).then_some(start..from)
        })
    }

    /// The first unit from `from` on whose bit differs from those of `skip`, or the length.
    fn next(&self, from: usize, skip: u64) -> usize {
        if from >= self.len {
            return self.len;
        }
        let index = from / 64;
        let first = (self.words[index] ^ skip) >> (from % 64);
        let position = if first != 0 {
            from + first.trailing_zeros() as usize
        } else {
            self.words[index + 1..].iter().position(|&word| word != skip).map_or(
                self.len,
                |ahead| {
                    let index = index + 1 + ahead;
                    index * 64 + (self.words[index] ^ skip).trailing_zeros() as usize
                },
            )
        };
        position.min(self.len)
    }

    /// The start of the free run that holds `unit`.
    fn run_start(&self, unit: usize) -> usize {
        let past_top_bit =
            |index: usize, word: u64| index * 64 + 64 - word.leading_zeros() as usize;
        let index = unit / 64;
        match self.words[index] & ((1 << (unit % 64)) - 1) {
            0 => (self.words[..index].iter().rposition(|&word| word != 0))
                .map_or(0, |index| past_top_bit(index, self.words[index])),
            below => past_top_bit(index, below),
        }
    }

    fn flip(&mut self, units: Range<usize>) {
        let (first, last) = (units.start / 64, (units.end - 1) / 64);
        for word in &mut self.words[first..=last] {
            *word = !*word;
        }
        self.words[first] ^= (1 << (units.start % 64)) - 1;
        self.words[last] ^= !1 << ((units.end - 1) % 64);
    }
}

fn class_of(count: usize) -> usize {
    (count.ilog2() as usize).min(CLASSES - 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded::cases(256))]

        #[test]
        fn takes_the_first_fit_as_a_list_of_booleans_does(
            len in 1..700usize,
            steps in prop::collection::vec((any::<bool>(), 0..8u32, 0..1000usize), 0..200),
        ) {
            let mut bitmap = Bitmap::new(len);
            let mut model = vec![false; len];
            let mut live = Vec::<Range<usize>>::new();
            for (frees, scale, choice) in steps {
                if frees && !live.is_empty() {
                    let units = live.swap_remove(choice % live.len());
                    model[units.clone()].fill(false);
                    bitmap.give(units);
                } else {
                    let count = 1 + choice % (1 << scale);
                    let expected = model.windows(count).position(|run| !run.contains(&true));
                    prop_assert_eq!(bitmap.take(count), expected);
                    if let Some(start) = expected {
                        model[start..start + count].fill(true);
                        live.push(start..start + count);
                    }
                }
                let largest = model.split(|&used| used).map(<[bool]>::len).max();
                prop_assert_eq!(Some(bitmap.largest_free_run()), largest);
                prop_assert_eq!(bitmap.used(), model.iter().filter(|&&used| used).count());
            }
        }
    }
}
